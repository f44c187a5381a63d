// RUN: xdsl-opt %s --split-input-file --parsing-diagnostics --verify-diagnostics | filecheck %s

// CHECK: at most 6 axes
func.func @f(%x: tensor<1x1x1x1x1x1x2xf32>) {
  %0 = xnnpack.abs %x : tensor<1x1x1x1x1x1x2xf32>
  return
}

// -----

// CHECK: does not take empty tensors
func.func @f(%x: tensor<0xf32>) {
  %0 = xnnpack.abs %x : tensor<0xf32>
  return
}

// -----

// CHECK: XNNPACK does not do this in f64
func.func @f(%x: tensor<2xf64>) {
  %0 = xnnpack.abs %x : tensor<2xf64>
  return
}

// -----

// CHECK: one element type
func.func @f(%x: tensor<2xf32>, %y: tensor<2xf16>) {
  %0 = xnnpack.add %x, %y : tensor<2xf32>
  return
}

// -----

// CHECK: expected the shape [2]
func.func @f(%x: tensor<2xf32>) {
  %0 = xnnpack.abs %x : tensor<3xf32>
  return
}

// -----

// CHECK: the node has one result
func.func @f(%x: tensor<2xf32>) {
  %0, %1 = xnnpack.abs %x : tensor<2xf32>, tensor<2xf32>
  return
}

// -----

// CHECK: output_min must not exceed output_max
func.func @f(%x: tensor<2xf32>) {
  %0 = xnnpack.clamp %x, output_min = 1.0, output_max = 0.0 : tensor<2xf32>
  return
}

// -----

// CHECK: an integer bound must not be a one-element constant
func.func @f(%x: tensor<2xi32>) {
  %0 = prim.constant 1 : tensor<i32>
  %1 = xnnpack.maximum %x, %0 : tensor<2xi32>
  return
}

// -----

// CHECK: alpha must be positive and finite
func.func @f(%x: tensor<2xf32>) {
  %0 = xnnpack.elu %x, alpha = 0.0 : tensor<2xf32>
  return
}

// -----

// CHECK: the slope must be finite
func.func @f(%x: tensor<2xf32>) {
  %0 = xnnpack.leaky_relu %x, negative_slope = inf : tensor<2xf32>
  return
}

// -----

// CHECK: one side must be f32
func.func @f(%x: tensor<2xf16>) {
  %0 = xnnpack.convert %x : tensor<2xbf16>
  return
}

// -----

// CHECK: softmax needs an axis
func.func @f(%x: tensor<f32>) {
  %0 = xnnpack.softmax %x : tensor<f32>
  return
}

// -----

// CHECK: infers only one size
func.func @f(%x: tensor<2x3xf32>) {
  %0 = xnnpack.reshape %x, new_shape = [0, 0] : tensor<2x3xf32>
  return
}

// -----

// CHECK: a transpose needs an axis
func.func @f(%x: tensor<f32>) {
  %0 = xnnpack.transpose %x, perm = [] : tensor<f32>
  return
}

// -----

// CHECK: is not a permutation
func.func @f(%x: tensor<2x3xf32>) {
  %0 = xnnpack.transpose %x, perm = [-1, 0] : tensor<3x2xf32>
  return
}

// -----

// CHECK: the slice leaves the tensor
func.func @f(%x: tensor<4xf32>) {
  %0 = xnnpack.slice %x, offsets = [3], sizes = [2] : tensor<2xf32>
  return
}

// -----

// CHECK: before must be
func.func @f(%x: tensor<4xf32>) {
  %0 = xnnpack.pad %x, before = [-1], after = [0] : tensor<3xf32>
  return
}

// -----

// CHECK: pads integers with zero only
func.func @f(%x: tensor<4xi32>) {
  %0 = xnnpack.pad %x, before = [1], after = [0], value = 1.0 : tensor<5xi32>
  return
}

// -----

// CHECK: joins 2 to 5 tensors
func.func @f(%x: tensor<1xf32>) {
  %0 = xnnpack.concatenate [%x, %x, %x, %x, %x, %x], axis = 0 : tensor<6xf32>
  return
}

// -----

// CHECK: axis -1 is out of range
func.func @f(%x: tensor<1xf32>) {
  %0 = xnnpack.concatenate [%x, %x], axis = -1 : tensor<2xf32>
  return
}

// -----

// CHECK: the filter must be a matrix
func.func @f(%x: tensor<2x3xf32>, %w: tensor<3xf32>) {
  %0 = xnnpack.fully_connected %x, %w : tensor<2xf32>
  return
}

// -----

// CHECK: must both be constants, or neither
func.func @f(%x: tensor<2x3xf32>, %b: tensor<4xf32>) {
  %w = prim.constant 1.0 : tensor<4x3xf32>
  %0 = xnnpack.fully_connected %x, %w, %b : tensor<2x4xf32>
  return
}

// -----

// CHECK: the bias must have the shape [4]
func.func @f(%x: tensor<2x3xf32>, %w: tensor<4x3xf32>, %b: tensor<3xf32>) {
  %0 = xnnpack.fully_connected %x, %w, %b : tensor<2x4xf32>
  return
}

// -----

// CHECK: the filter must have the input's type
func.func @f(%x: tensor<2x3xf32>, %w: tensor<4x3xf16>) {
  %0 = xnnpack.fully_connected %x, %w : tensor<2x4xf32>
  return
}

// -----

// CHECK: both sides need at least two axes
func.func @f(%x: tensor<2x3xf32>, %y: tensor<3xf32>) {
  %0 = xnnpack.batch_matrix_multiply %x, %y : tensor<2xf32>
  return
}

// -----

// CHECK: the filter and the bias must be constants
func.func @f(%x: tensor<1x4x4x2xf32>, %w: tensor<3x1x1x2xf32>) {
  %0 = xnnpack.conv2d %x, %w, kernel = [1, 1], group_input_channels = 2, group_output_channels = 3 : tensor<1x4x4x3xf32>
  return
}

// -----

// CHECK: the filter must have the shape [3, 1, 1, 2]
func.func @f(%x: tensor<1x4x4x2xf32>) {
  %w = prim.constant 1.0 : tensor<3x2x1x1xf32>
  %0 = xnnpack.conv2d %x, %w, kernel = [1, 1], group_input_channels = 2, group_output_channels = 3 : tensor<1x4x4x3xf32>
  return
}

// -----

// CHECK: the groups do not add up to the input
func.func @f(%x: tensor<1x4x4x4xf32>) {
  %w = prim.constant 1.0 : tensor<3x1x1x2xf32>
  %0 = xnnpack.conv2d %x, %w, kernel = [1, 1], group_input_channels = 2, group_output_channels = 3 : tensor<1x4x4x3xf32>
  return
}

// -----

// CHECK: only a transposed convolution has an adjustment
func.func @f(%x: tensor<1x4x4x2xf32>) {
  %w = prim.constant 1.0 : tensor<3x1x1x2xf32>
  %0 = xnnpack.conv2d %x, %w, kernel = [1, 1], adjustment = [1, 0], group_input_channels = 2, group_output_channels = 3 : tensor<1x4x4x3xf32>
  return
}

// -----

// CHECK: the adjustment must be below the stride
func.func @f(%x: tensor<1x4x4x2xf32>) {
  %w = prim.constant 1.0 : tensor<3x1x1x2xf32>
  %0 = xnnpack.conv_transpose2d %x, %w, kernel = [1, 1], adjustment = [1, 0], group_input_channels = 2, group_output_channels = 3 : tensor<1x5x4x3xf32>
  return
}

// -----

// CHECK: a depthwise group has one input channel
func.func @f(%x: tensor<1x4x4x2xf32>) {
  %w = prim.constant 1.0 : tensor<1x1x1x3xf32>
  %0 = xnnpack.depthwise_conv2d %x, %w, kernel = [1, 1], group_input_channels = 2, group_output_channels = 3 : tensor<1x4x4x3xf32>
  return
}

// -----

// CHECK: the input must be NHWC
func.func @f(%x: tensor<4x4x2xf32>) {
  %0 = xnnpack.max_pool2d %x, window = [2, 2] : tensor<3x3x2xf32>
  return
}

// -----

// CHECK: window must be 2 constants of at least 1
func.func @f(%x: tensor<1x4x4x2xf32>) {
  %0 = xnnpack.avg_pool2d %x, window = [2] : tensor<1x3x3x2xf32>
  return
}

// -----

// CHECK: at least three axes
func.func @f(%x: tensor<4x2xf32>) {
  %0 = xnnpack.global_avg_pool2d %x : tensor<2xf32>
  return
}

// -----

// CHECK: more than one element
func.func @f(%x: tensor<1x4x4x2xf32>) {
  %0, %1 = xnnpack.argmax_pool2d %x, window = [1, 1] : tensor<1x4x4x2xf32>, tensor<1x4x4x2xi32>
  return
}

// -----

// CHECK: size must be 2 constants of at least 1
func.func @f(%x: tensor<1x4x4x2xf32>) {
  %0 = xnnpack.resize_bilinear2d %x, size = [0, 2] : tensor<1x2x2x2xf32>
  return
}

// -----

// CHECK: a subgraph holds xnnpack nodes only
func.func @f(%x: tensor<2xf32>) {
  %0 = xnnpack.subgraph -> tensor<2xf32> {
  %1 = aten.relu %x : tensor<2xf32>
  xnnpack.yield %1
  }
  return
}

// -----

// CHECK: each output must be a distinct result of a node
func.func @f(%x: tensor<2xf32>) {
  %0 = xnnpack.subgraph -> tensor<2xf32> { xnnpack.yield %x }
  return
}

// -----

// CHECK: sym_name = "twice"
// CHECK: each output must be a distinct result of a node
func.func @twice(%x: tensor<2xf32>) {
  %0, %1 = xnnpack.subgraph -> tensor<2xf32>, tensor<2xf32> {
    %y = xnnpack.abs %x : tensor<2xf32>
    xnnpack.yield %y, %y
  }
  return
}
