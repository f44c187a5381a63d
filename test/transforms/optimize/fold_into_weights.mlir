// RUN: xdsl-opt %s -p fold-into-weights | filecheck %s

// CHECK-LABEL: func.func @scale_and_shift_after_a_convolution(
// CHECK-DAG:     [[W:%.*]] = prim.constant {{\[\[\[\[2.0\]\]\], \[\[\[-6.0\]\]\]\]}}
// CHECK-DAG:     [[B:%.*]] = prim.constant [3.0, -4.0]
// CHECK:         [[Y:%.*]] = aten.conv2d %x, [[W]], [[B]]
// CHECK-NEXT:    func.return [[Y]]
func.func @scale_and_shift_after_a_convolution(%x: tensor<1x1x2x2xf32>) -> tensor<1x2x2x2xf32> {
  %w = prim.constant [[[[1.0]]], [[[2.0]]]] : tensor<2x1x1x1xf32>
  %b = prim.constant [1.0, 1.0] : tensor<2xf32>
  %scale = prim.constant [[[2.0]], [[-3.0]]] : tensor<2x1x1xf32>
  %shift = prim.constant [[[1.0]], [[-1.0]]] : tensor<2x1x1xf32>
  %0 = aten.conv2d %x, %w, %b : tensor<1x2x2x2xf32>
  %1 = aten.mul.Tensor %0, %scale : tensor<1x2x2x2xf32>
  %2 = aten.add.Tensor %1, %shift : tensor<1x2x2x2xf32>
  func.return %2 : tensor<1x2x2x2xf32>
}

// CHECK-LABEL: func.func @constants_along_the_width_stay(
// CHECK:         aten.mul.Tensor
// CHECK:         aten.add.Tensor
func.func @constants_along_the_width_stay(%x: tensor<1x1x2x2xf32>) -> (tensor<1x2x2x2xf32>, tensor<1x2x2x2xf32>) {
  %v = prim.constant [[[[1.0]]], [[[2.0]]]] : tensor<2x1x1x1xf32>
  %w = prim.constant [[[[3.0]]], [[[4.0]]]] : tensor<2x1x1x1xf32>
  %c = prim.constant [2.0, -3.0] : tensor<2xf32>
  %0 = aten.conv2d %x, %v : tensor<1x2x2x2xf32>
  %1 = aten.mul.Tensor %0, %c : tensor<1x2x2x2xf32>
  %2 = aten.conv2d %x, %w : tensor<1x2x2x2xf32>
  %3 = aten.add.Tensor %2, %c : tensor<1x2x2x2xf32>
  func.return %1, %3 : tensor<1x2x2x2xf32>, tensor<1x2x2x2xf32>
}

// CHECK-LABEL: func.func @attention_scale_reaches_the_query_weight(
// CHECK:         [[W:%.*]] = prim.constant {{\[\[0.5, 1.0\], \[1.5, 2.0\]\]}}
// CHECK:         aten.linear %x, [[W]]
// CHECK-NOT:     aten.mul
func.func @attention_scale_reaches_the_query_weight(%x: tensor<3x2xf32>, %k: tensor<2x1x3xf32>) -> tensor<2x3x3xf32> {
  %w = prim.constant [[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>
  %half = prim.constant 0.5 : tensor<f32>
  %0 = aten.linear %x, %w : tensor<3x2xf32>
  %1 = aten.view %0, size = [3, 2, 1] : tensor<3x2x1xf32>
  %2 = aten.permute %1, dims = [1, 0, 2] : tensor<2x3x1xf32>
  %3 = aten.matmul %2, %k : tensor<2x3x3xf32>
  %4 = aten.mul.Tensor %3, %half : tensor<2x3x3xf32>
  func.return %4 : tensor<2x3x3xf32>
}

// CHECK-LABEL: func.func @values_that_are_also_returned_are_not_scaled(
// CHECK:         [[P:%.*]] = aten.permute
// CHECK:         aten.mul.Tensor [[P]]
// CHECK:         [[S:%.*]] = aten.matmul
// CHECK:         aten.mul.Tensor [[S]]
func.func @values_that_are_also_returned_are_not_scaled(%x: tensor<2x2xf32>) -> (tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x2xf32>) {
  %w = prim.constant [[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>
  %half = prim.constant 0.5 : tensor<f32>
  %0 = aten.linear %x, %w : tensor<2x2xf32>
  %1 = aten.permute %0, dims = [1, 0] : tensor<2x2xf32>
  %2 = aten.mul.Tensor %1, %half : tensor<2x2xf32>
  %3 = aten.matmul %2, %x : tensor<2x2xf32>
  %4 = aten.mul.Tensor %3, %half : tensor<2x2xf32>
  func.return %0, %3, %4 : tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x2xf32>
}

// CHECK-LABEL: func.func @affine_of_a_norm_goes_into_the_next_layer(
// CHECK:         [[N:%.*]] = aten.mul.Tensor %x
// CHECK-DAG:     [[W:%.*]] = prim.constant {{\[\[2.0, 6.0\], \[6.0, 12.0\]\]}}
// CHECK-DAG:     [[B:%.*]] = prim.constant [8.0, 18.0]
// CHECK:         aten.linear [[N]], [[W]], [[B]]
func.func @affine_of_a_norm_goes_into_the_next_layer(%x: tensor<3x2xf32>, %v: tensor<3x1xf32>) -> tensor<3x2xf32> {
  %w = prim.constant [[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>
  %c = prim.constant [2.0, 3.0] : tensor<2xf32>
  %0 = aten.exp %v : tensor<3x1xf32>
  %1 = aten.rsqrt %0 : tensor<3x1xf32>
  %2 = aten.mul.Tensor %x, %1 : tensor<3x2xf32>
  %3 = aten.mul.Tensor %2, %c : tensor<3x2xf32>
  %4 = aten.add.Tensor %3, %c : tensor<3x2xf32>
  %5 = aten.linear %4, %w : tensor<3x2xf32>
  func.return %5 : tensor<3x2xf32>
}

// The input may be large beside the shifted value, so only the scale after the shift is safe to fold.
// CHECK-LABEL: func.func @shift_of_an_unknown_input_stays(
// CHECK:         [[S:%.*]] = aten.add.Tensor %x
// CHECK:         [[W:%.*]] = prim.constant {{\[\[2.0, 6.0\], \[6.0, 12.0\]\]}}
// CHECK:         aten.linear [[S]], [[W]] :
func.func @shift_of_an_unknown_input_stays(%x: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %w = prim.constant [[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>
  %c = prim.constant [2.0, 3.0] : tensor<2xf32>
  %0 = aten.add.Tensor %x, %c : tensor<3x2xf32>
  %1 = aten.mul.Tensor %0, %c : tensor<3x2xf32>
  %2 = aten.linear %1, %w : tensor<3x2xf32>
  func.return %2 : tensor<3x2xf32>
}

// CHECK-LABEL: func.func @scale_with_another_user_stays(
// CHECK:         [[S:%.*]] = aten.mul.Tensor %x
// CHECK:         aten.linear [[S]]
func.func @scale_with_another_user_stays(%x: tensor<3x2xf32>) -> (tensor<3x2xf32>, tensor<3x2xf32>) {
  %w = prim.constant [[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>
  %c = prim.constant [2.0, 3.0] : tensor<2xf32>
  %0 = aten.mul.Tensor %x, %c : tensor<3x2xf32>
  %1 = aten.linear %0, %w : tensor<3x2xf32>
  func.return %0, %1 : tensor<3x2xf32>, tensor<3x2xf32>
}

// CHECK-LABEL: @a_shift_before_a_padded_convolution_stays(
// CHECK: [[SHIFTED:%.*]] = aten.add.Tensor
// CHECK: aten.conv1d [[SHIFTED]]
func.func @a_shift_before_a_padded_convolution_stays(%x: tensor<1x2x2xf32>, %v: tensor<1x2x1xf32>) -> tensor<1x1x2xf32> {
  %shift = prim.constant [1.0, 2.0] : tensor<2xf32>
  %w = prim.constant [[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]] : tensor<1x2x3xf32>
  %size = aten.abs %v : tensor<1x2x1xf32>
  %inverse = aten.rsqrt %size : tensor<1x2x1xf32>
  %0 = aten.mul.Tensor %x, %inverse : tensor<1x2x2xf32>
  %1 = aten.add.Tensor %0, %shift : tensor<1x2x2xf32>
  %2 = aten.conv1d %1, %w, padding = [1] : tensor<1x1x2xf32>
  return %2 : tensor<1x1x2xf32>
}

// In the weights it would meet terms of both signs, and give NaN.
// CHECK-LABEL: @an_infinite_scale_stays(
// CHECK: aten.mul.Tensor
func.func @an_infinite_scale_stays(%x: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %w = prim.constant [[1.0, -2.0], [3.0, 4.0]] : tensor<2x2xf32>
  %scale = prim.constant [inf, 2.0] : tensor<2xf32>
  %0 = aten.linear %x, %w : tensor<3x2xf32>
  %1 = aten.mul.Tensor %0, %scale : tensor<3x2xf32>
  return %1 : tensor<3x2xf32>
}
