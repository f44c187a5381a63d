package org.example.net;

import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;

/** A model with one float input and one float output. Its memory is in buffers, so there is nothing to close. */
public final class Net {
  static {
    System.loadLibrary("net_jni");
  }

  private final ByteBuffer weights;
  private final ByteBuffer memory = ByteBuffer.allocateDirect(memoryBytes());

  /** Throws IllegalArgumentException if these are not the model's weights, or if this CPU cannot run it. */
  public Net(File file) throws IOException {
    try (FileInputStream stream = new FileInputStream(file)) {
      weights = stream.getChannel().map(FileChannel.MapMode.READ_ONLY, 0, file.length());
    }
    init(memory, weights);
  }

  /** Throws IllegalArgumentException if the model does not take an input of these sizes. */
  public synchronized float[] forward(float[] input, long... sizes) {
    return forward(memory, input, sizes);
  }

  private static native int memoryBytes();

  private static native void init(ByteBuffer memory, ByteBuffer weights);

  private native float[] forward(ByteBuffer memory, float[] input, long[] sizes);
}
