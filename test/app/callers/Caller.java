import java.io.File;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Arrays;
import org.example.net.Net;

/** Caller WEIGHTS INPUT OUTPUT SIZE...: also prints how wrong weights and wrong sizes are refused. */
public final class Caller {
  public static void main(String[] arguments) throws Exception {
    byte[] bytes = Files.readAllBytes(Paths.get(arguments[1]));
    FloatBuffer floats = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).asFloatBuffer();
    float[] input = new float[floats.remaining()];
    floats.get(input);
    long[] sizes = Arrays.stream(arguments).skip(3).mapToLong(Long::parseLong).toArray();

    Net net = new Net(new File(arguments[0]));
    try {
      new Net(new File(arguments[1]));
    } catch (IllegalArgumentException refusal) {
      System.out.println(refusal.getMessage());
    }
    try {
      net.forward(input, input.length);
    } catch (IllegalArgumentException refusal) {
      System.out.println(refusal.getMessage());
    }
    System.gc();

    float[] output = net.forward(input, sizes);
    ByteBuffer written = ByteBuffer.allocate(4 * output.length).order(ByteOrder.LITTLE_ENDIAN);
    written.asFloatBuffer().put(output);
    Files.write(Paths.get(arguments[2]), written.array());
  }
}
