// RUN: xdsl-opt %s --split-input-file --parsing-diagnostics --verify-diagnostics | filecheck %s

// CHECK: an aten op has one result
func.func @f(%x: tensor<3xf32>) {
  %0, %1 = aten.relu %x : tensor<3xf32>, tensor<3xf32>
  return
}

// -----

// CHECK: the result must be a tensor
func.func @f(%x: tensor<3xf32>) {
  %0 = aten.relu %x : !aten.int
  return
}

// -----

// CHECK: the result must be a tuple of (tensor, tensor)
func.func @f(%x: tensor<3xf32>) {
  %0 = aten.max.dim %x, dim = 0 : tensor<f32>
  return
}

// -----

// CHECK: the result must be a number
func.func @f(%x: tensor<3xf32>) {
  %0 = aten.sym_size.int %x, dim = 0 : tensor<f32>
  return
}

// -----

// CHECK: the shapes [3] and [4] do not broadcast
func.func @f(%x: tensor<3xf32>, %y: tensor<4xf32>) {
  %0 = aten.add.Tensor %x, %y : tensor<3xf32>
  return
}

// -----

// CHECK: expected the shape [3], not [4]
func.func @f(%x: tensor<3xf32>) {
  %0 = aten.relu %x : tensor<4xf32>
  return
}

// -----

// CHECK: expected the shape [n], not [n + 1]
func.func @f(%x: tensor<?xf32, #aten.dims<n where n in [2, 8]>>) {
  %0 = aten.relu %x : tensor<?xf32, #aten.dims<n + 1 where n in [2, 8]>>
  return
}

// -----

// CHECK: expected the element type i1, not f32
func.func @f(%x: tensor<3xf32>) {
  %0 = aten.lt.Scalar %x, other = 0 : tensor<3xf32>
  return
}

// -----

// CHECK: expected the element type f32, not f16
func.func @f(%x: tensor<2x3xf32>) {
  %0 = aten.permute %x, dims = [1, 0] : tensor<3x2xf16>
  return
}

// -----

// CHECK: expected the element type f16, not f32
func.func @f(%x: tensor<3xf32>) {
  %0 = aten._to_copy %x, dtype = f16 : tensor<3xf32>
  return
}

// -----

// CHECK: axis 2 is out of range for rank 2
func.func @f(%x: tensor<2x3xf32>) {
  %0 = aten.amax %x, dim = [2] : tensor<2xf32>
  return
}

// -----

// CHECK: an axis is repeated
func.func @f(%x: tensor<2x3xf32>) {
  %0 = aten.amax %x, dim = [1, -1] : tensor<2xf32>
  return
}

// -----

// CHECK: expected the shape [2, 1], not [2]
func.func @f(%x: tensor<2x3xf32>) {
  %0 = aten.var.dim %x, dim = [1], keepdim = true : tensor<2xf32>
  return
}

// -----

// CHECK: [2, 3] cannot be viewed as [4, 1]
func.func @f(%x: tensor<2x3xf32>) {
  %0 = aten.view %x, size = [4, -1] : tensor<4x1xf32>
  return
}

// -----

// CHECK: only one size can be inferred
func.func @f(%x: tensor<2x3xf32>) {
  %0 = aten.view %x, size = [-1, -1] : tensor<2x3xf32>
  return
}

// -----

// CHECK: is not a permutation of 2 axes
func.func @f(%x: tensor<2x3xf32>) {
  %0 = aten.permute %x, dims = [0, 0] : tensor<2x2xf32>
  return
}

// -----

// CHECK: expected the shape [3, 2]
func.func @f(%x: tensor<2x3xf32>) {
  %0 = aten.transpose.int %x, dim0 = 0, dim1 = 1 : tensor<2x3xf32>
  return
}

// -----

// CHECK: expected the shape [1, 3]
func.func @f(%x: tensor<1x3xf32>) {
  %0 = aten.squeeze.dim %x, dim = 1 : tensor<3xf32>
  return
}

// -----

// CHECK: expected the shape [1, 3]
func.func @f(%x: tensor<3xf32>) {
  %0 = aten.unsqueeze %x, dim = 0 : tensor<3x1xf32>
  return
}

// -----

// CHECK: [2, 4] cannot join [2, 3] along axis 0
func.func @f(%x: tensor<2x3xf32>, %y: tensor<2x4xf32>) {
  %0 = aten.cat [%x, %y] : tensor<4x3xf32>
  return
}

// -----

// CHECK: a positive step
func.func @f(%x: tensor<4xf32>) {
  %0 = aten.slice.Tensor %x, step = 0 : tensor<4xf32>
  return
}

// -----

// CHECK: index 4 is out of range
func.func @f(%x: tensor<4xf32>) {
  %0 = aten.select.int %x, dim = 0, index = 4 : tensor<f32>
  return
}

// -----

// CHECK: expand cannot lower the rank
func.func @f(%x: tensor<2x3xf32>) {
  %0 = aten.expand %x, size = [3] : tensor<3xf32>
  return
}

// -----

// CHECK: [2, 3] cannot be multiplied by [2, 3]
func.func @f(%x: tensor<2x3xf32>) {
  %0 = aten.mm %x, %x : tensor<2x3xf32>
  return
}

// -----

// CHECK: the split size must be positive
func.func @f(%x: tensor<4xf32>) {
  %0 = aten.split.Tensor %x, split_size = 0 : tuple<tensor<4xf32>>
  return
}

// -----

// CHECK: the sizes do not add up to 4
func.func @f(%x: tensor<4xf32>) {
  %0 = aten.split_with_sizes %x, split_sizes = [1, 2] : tuple<tensor<1xf32>, tensor<2xf32>>
  return
}

// -----

// CHECK: expected 2 pieces, not 3
func.func @f(%x: tensor<2xf32>) {
  %0 = aten.chunk %x, chunks = 3 : tuple<tensor<1xf32>, tensor<1xf32>, tensor<0xf32>>
  return
}

// -----

// CHECK: expected 2 pieces, not 1
func.func @f(%x: tensor<2xf32>) {
  %0 = aten.unbind.int %x : tuple<tensor<f32>>
  return
}

// -----

// CHECK: the weight takes 2 channels, not 3
func.func @f(%x: tensor<1x3x4x4xf32>, %w: tensor<2x2x1x1xf32>) {
  %0 = aten.conv2d %x, %w : tensor<1x2x4x4xf32>
  return
}

// -----

// CHECK: the ranks of the input and the weight do not fit
func.func @f(%x: tensor<4x4xf32>, %w: tensor<2x2x1x1xf32>) {
  %0 = aten.conv2d %x, %w : tensor<4x4xf32>
  return
}

// -----

// CHECK: the ranks of the input and the weight do not fit
func.func @f(%x: tensor<1x2x4x4xf32>, %w: tensor<2xf32>) {
  %0 = aten.conv2d %x, %w : tensor<1x2x4x4xf32>
  return
}

// -----

// CHECK: strides and dilations must be positive
func.func @f(%x: tensor<1x2x4x4xf32>, %w: tensor<2x2x1x1xf32>) {
  %0 = aten.conv2d %x, %w, stride = [0, 1] : tensor<1x2x4x4xf32>
  return
}

// -----

// CHECK: expected 1 or 2 numbers
func.func @f(%x: tensor<1x2x4x4xf32>, %w: tensor<2x2x1x1xf32>) {
  %0 = aten.conv2d %x, %w, stride = [1, 1, 1] : tensor<1x2x4x4xf32>
  return
}

// -----

// CHECK: padding must be "same" or "valid"
func.func @f(%x: tensor<1x2x4x4xf32>, %w: tensor<2x2x1x1xf32>) {
  %0 = aten.conv2d.padding %x, %w, padding = "full" : tensor<1x2x4x4xf32>
  return
}

// -----

// CHECK: expected the shape [1, 2, 3, 3]
func.func @f(%x: tensor<1x2x5x5xf32>) {
  %0 = aten.max_pool2d %x, kernel_size = [2, 2], ceil_mode = true : tensor<1x2x2x2xf32>
  return
}

// -----

// CHECK: kernels, strides and dilations must be positive
func.func @f(%x: tensor<1x2x5x5xf32>) {
  %0 = aten.avg_pool2d %x, kernel_size = [0, 2] : tensor<1x2x2x2xf32>
  return
}

// -----

// CHECK: the padding must be pairs
func.func @f(%x: tensor<2x3xf32>) {
  %0 = aten.constant_pad_nd %x, pad = [1] : tensor<2x4xf32>
  return
}

// -----

// CHECK: expected the shape [2, 5]
func.func @f(%x: tensor<2x3xf32>) {
  %0 = aten.constant_pad_nd %x, pad = [1, 1] : tensor<4x3xf32>
  return
}

// -----

// A fourth window would start in the padding.
// CHECK: expected the shape [1, 1, 3], not [1, 1, 4]
func.func @f(%x: tensor<1x1x5xf32>) {
  %0 = aten.avg_pool1d %x, kernel_size = [2], padding = [1], ceil_mode = true : tensor<1x1x4xf32>
  return
}
