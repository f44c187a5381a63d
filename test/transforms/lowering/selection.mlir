// RUN: xdsl-opt %s -p convert-aten-to-xnnpack | filecheck %s

// CHECK-LABEL: @mask_from_an_input_is_cast_ahead(
// CHECK: aten._to_copy %mask
// CHECK-COUNT-2: xnnpack.prelu
// CHECK-NOT: aten.where
// CHECK: return
func.func @mask_from_an_input_is_cast_ahead(%x: tensor<4x3xf32>, %mask: tensor<3xi1>) -> tensor<4x3xf32> {
  %0 = aten.log %x : tensor<4x3xf32>
  %1 = aten.where.self %mask, %0, %x : tensor<4x3xf32>
  return %1 : tensor<4x3xf32>
}

// CHECK-LABEL: @where_on_inputs_alone_stays(
// CHECK-NEXT: aten.where.self {{.*}}XNNPACK computes none of its operands
func.func @where_on_inputs_alone_stays(%x: tensor<3xf32>, %y: tensor<3xf32>, %mask: tensor<3xi1>) -> tensor<3xf32> {
  %0 = aten.where.self %mask, %x, %y : tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK-LABEL: @choice_between_two_zeros_stays(
// CHECK: %z = aten.where.self %positive, %zero, %zero :
func.func @choice_between_two_zeros_stays(%x: tensor<4x2xf32>) -> tensor<4x2xf32> {
  %w = prim.constant [[1.0, 2.0], [3.0, -4.0]] : tensor<2x2xf32>
  %zero = prim.constant 0.0 : tensor<f32>
  %y = aten.linear %x, %w : tensor<4x2xf32>
  %positive = aten.gt.Scalar %y, other = 0 : tensor<4x2xi1>
  %z = aten.where.self %positive, %zero, %zero : tensor<4x2xf32>
  return %z : tensor<4x2xf32>
}

// CHECK-LABEL: @comparisons_of_a_layer_become_numbers(
// CHECK-NOT: aten.
// CHECK: return
func.func @comparisons_of_a_layer_become_numbers(%x: tensor<4x2xf32>) -> (tensor<4x2xf32>, tensor<4xf32>) {
  %w = prim.constant [[1.0, 2.0], [3.0, -4.0]] : tensor<2x2xf32>
  %fill = prim.constant 7.0 : tensor<f32>
  %y = aten.linear %x, %w : tensor<4x2xf32>
  %z = aten.tanh %y : tensor<4x2xf32>
  %0 = aten.le.Scalar %y, other = 1 : tensor<4x2xi1>
  %1 = aten.gt.Tensor %z, %y : tensor<4x2xi1>
  %2 = aten.logical_not %1 : tensor<4x2xi1>
  %3 = aten.logical_and %0, %2 : tensor<4x2xi1>
  %4 = aten.where.self %3, %fill, %y : tensor<4x2xf32>
  %5 = aten.any.dim %1, dim = 1 : tensor<4xi1>
  %6 = aten._to_copy %5, dtype = f32 : tensor<4xf32>
  return %4, %6 : tensor<4x2xf32>, tensor<4xf32>
}

// CHECK-LABEL: @comparison_that_removes_nans_stays(
// CHECK: aten.where.self {{.*}}it compares what may be NaN or infinite
func.func @comparison_that_removes_nans_stays(%x: tensor<8xf32>) -> tensor<8xf32> {
  %zero = prim.constant 0.0 : tensor<f32>
  %0 = aten.log %x : tensor<8xf32>
  %1 = aten.gt.Scalar %0, other = 0 : tensor<8xi1>
  %2 = aten.where.self %1, %0, %zero : tensor<8xf32>
  return %2 : tensor<8xf32>
}

// CHECK-LABEL: @logic_on_floats_stays(
// CHECK: %is_zero = aten.logical_not %y :
// CHECK-NEXT: %z = aten._to_copy %is_zero, dtype = f32 {declined = "a kernel computes its mask"} :
func.func @logic_on_floats_stays(%x: tensor<4x2xf32>) -> tensor<4x2xf32> {
  %w = prim.constant [[1.0, 2.0], [3.0, -4.0]] : tensor<2x2xf32>
  %y = aten.linear %x, %w : tensor<4x2xf32>
  %is_zero = aten.logical_not %y : tensor<4x2xi1>
  %z = aten._to_copy %is_zero, dtype = f32 : tensor<4x2xf32>
  return %z : tensor<4x2xf32>
}

// CHECK-LABEL: @exclusive_or_of_comparisons_stays(
// CHECK: %outside = aten.logical_xor %above, %below :
// CHECK-NEXT: %z = aten._to_copy %outside, dtype = f32 {declined = "a kernel computes its mask"} :
func.func @exclusive_or_of_comparisons_stays(%x: tensor<4x2xf32>) -> tensor<4x2xf32> {
  %w = prim.constant [[1.0, 2.0], [3.0, -4.0]] : tensor<2x2xf32>
  %y = aten.linear %x, %w : tensor<4x2xf32>
  %above = aten.gt.Scalar %y, other = 0 : tensor<4x2xi1>
  %below = aten.lt.Scalar %y, other = 1 : tensor<4x2xi1>
  %outside = aten.logical_xor %above, %below : tensor<4x2xi1>
  %z = aten._to_copy %outside, dtype = f32 : tensor<4x2xf32>
  return %z : tensor<4x2xf32>
}

// CHECK-LABEL: @comparison_of_integers_with_a_layer_stays(
// CHECK: %below = aten.gt.Tensor %limit, %y :
// CHECK-NEXT: %z = aten._to_copy %below, dtype = f32 {declined = "XNNPACK does not do this in i64"} :
func.func @comparison_of_integers_with_a_layer_stays(%x: tensor<4x2xf32>, %limit: tensor<4x2xi64>) -> tensor<4x2xf32> {
  %w = prim.constant [[1.0, 2.0], [3.0, -4.0]] : tensor<2x2xf32>
  %y = aten.linear %x, %w : tensor<4x2xf32>
  %below = aten.gt.Tensor %limit, %y : tensor<4x2xi1>
  %z = aten._to_copy %below, dtype = f32 : tensor<4x2xf32>
  return %z : tensor<4x2xf32>
}

// CHECK-LABEL: @triangle_between_nodes(
// CHECK: xnnpack.prelu
// CHECK-NOT: aten.
// CHECK: return
func.func @triangle_between_nodes(%x: tensor<2x3x4xf32>) -> tensor<2x3x4xf32> {
  %0 = aten.log %x : tensor<2x3x4xf32>
  %1 = aten.tril %0, diagonal = -1 : tensor<2x3x4xf32>
  return %1 : tensor<2x3x4xf32>
}

// CHECK-LABEL: @large_triangle_stays(
// CHECK: aten.tril {{.*}}its mask would be too large
func.func @large_triangle_stays(%x: tensor<300x300xf32>) -> tensor<300x300xf32> {
  %0 = aten.neg %x : tensor<300x300xf32>
  %1 = aten.tril %0 : tensor<300x300xf32>
  return %1 : tensor<300x300xf32>
}

// CHECK-LABEL: @triangle_of_an_input_stays(
// CHECK-NEXT: %y = aten.tril %x {declined = "XNNPACK computes none of its operands"} :
func.func @triangle_of_an_input_stays(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %y = aten.tril %x : tensor<3x3xf32>
  return %y : tensor<3x3xf32>
}

// CHECK-LABEL: @triangle_in_f16_stays(
// CHECK: %y = aten.tril %short {declined = "XNNPACK does not do this in f16"} :
func.func @triangle_in_f16_stays(%x: tensor<3x3xf32>) -> tensor<3x3xf16> {
  %short = aten._to_copy %x, dtype = f16 : tensor<3x3xf16>
  %y = aten.tril %short : tensor<3x3xf16>
  return %y : tensor<3x3xf16>
}
