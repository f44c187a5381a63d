import CNet
import Foundation

public struct NetError: Error {
  public let reason: String
}

/// A model with one float input and one float output. It takes one call at a time.
public final class Net {
  private let library = net_library().pointee
  private let weights: NSData
  private var model = xdsl_model()

  public init(weights file: URL, workers: Int = 1) throws {
    weights = try NSData(contentsOf: file, options: .alwaysMapped)
    let method = library.methods.pointee
    guard method.input_count == 1, method.output_count == 1, method.outputs.pointee.type == XDSL_TYPE_FLOAT32 else {
      throw NetError(reason: "this wrapper is for one float input and one float output")
    }
    model.weights = weights.bytes
    model.weights_bytes = weights.length
    model.workers = Int32(max(workers, 1))
    model.parallel_for = { _, task, context, count in
      DispatchQueue.concurrentPerform(iterations: Int(count)) { task?(context, Int32($0)) }
    }
    model.state_bytes = Int(library.state_bytes)
    model.state = .allocate(byteCount: model.state_bytes, alignment: 64)
    model.workspace_bytes = Int(library.workspace_bytes + library.worker_bytes * UInt64(model.workers))
    model.workspace = .allocate(byteCount: model.workspace_bytes, alignment: 64)
    try check(net_init(&model))
  }

  deinit {
    model.state?.deallocate()
    model.workspace?.deallocate()
  }

  public func forward(_ floats: [Float], sizes: [Int64]) throws -> [Float] {
    guard sizes.count <= XDSL_MAX_RANK else { throw NetError(reason: "the input has too many axes") }
    let method = library.methods.pointee
    var result = [Float](repeating: 0, count: Int(method.outputs.pointee.most_bytes) / MemoryLayout<Float>.size)
    var input = xdsl_tensor()
    var output = xdsl_tensor()
    input.type = XDSL_TYPE_FLOAT32
    input.rank = Int32(sizes.count)
    // Swift sees an array of C as a tuple.
    withUnsafeMutableBytes(of: &input.sizes) { tuple in sizes.withUnsafeBytes(tuple.copyMemory) }

    try floats.withUnsafeBytes { given in
      try result.withUnsafeMutableBytes { room in
        (input.data, input.bytes) = (UnsafeMutableRawPointer(mutating: given.baseAddress), given.count)
        (output.data, output.bytes) = (room.baseAddress, room.count)
        try check(method.call(&model, &input, &output))
      }
    }
    let count = withUnsafeBytes(of: output.sizes) { $0.bindMemory(to: Int64.self).prefix(Int(output.rank)).reduce(1, *) }
    return Array(result.prefix(Int(count)))
  }

  private func check(_ status: xdsl_status) throws {
    if status != XDSL_OK { throw NetError(reason: String(cString: model.error)) }
  }
}
