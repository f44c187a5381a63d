// RUN: xdsl-opt %s -p 'legalize-kernels{runtime="1.4"}' | filecheck %s --check-prefixes CHECK,OLD
// RUN: xdsl-opt %s -p 'legalize-kernels{runtime="1.5"}' | filecheck %s --check-prefixes CHECK,NEW

// CHECK-LABEL: @bias_of_a_half_filter(
// OLD: [[PRODUCT:%.*]] = xnnpack.conv2d %x, %filter, kernel = [2, 2], group_input_channels = 2, group_output_channels = 2 :
// OLD-NEXT: xnnpack.add [[PRODUCT]], %bias, output_min = 0.0 :
// NEW: xnnpack.conv2d %x, %filter, %bias,
func.func @bias_of_a_half_filter(%x: tensor<1x3x3x2xf32>) -> tensor<1x2x2x2xf32> {
  %filter = prim.constant 0.5 : tensor<2x2x2x2xf16>
  %bias = prim.constant [1.0, -1.0] : tensor<2xf32>
  %0 = xnnpack.conv2d %x, %filter, %bias, kernel = [2, 2], group_input_channels = 2, group_output_channels = 2, output_min = 0.0 : tensor<1x2x2x2xf32>
  return %0 : tensor<1x2x2x2xf32>
}

// CHECK-LABEL: @bias_of_a_float_filter_stays(
// CHECK: xnnpack.conv2d %x, %filter, %bias,
func.func @bias_of_a_float_filter_stays(%x: tensor<1x3x3x2xf32>) -> tensor<1x2x2x2xf32> {
  %filter = prim.constant 0.5 : tensor<2x2x2x2xf32>
  %bias = prim.constant [1.0, -1.0] : tensor<2xf32>
  %0 = xnnpack.conv2d %x, %filter, %bias, kernel = [2, 2], group_input_channels = 2, group_output_channels = 2 : tensor<1x2x2x2xf32>
  return %0 : tensor<1x2x2x2xf32>
}

// CHECK-LABEL: @larger_operand_has_fewer_axes(
// OLD: [[X:%.*]] = aten.view %x, size = [1, 3, 4]
// OLD-NEXT: aten.mul.Tensor [[X]], %y
// NEW: aten.mul.Tensor %x, %y
func.func @larger_operand_has_fewer_axes(%x: tensor<3x4xi64>, %y: tensor<1x1x4xi64>) -> tensor<1x3x4xi64> {
  %0 = aten.mul.Tensor %x, %y : tensor<1x3x4xi64>
  return %0 : tensor<1x3x4xi64>
}

// CHECK-LABEL: @smaller_operand_with_fewer_axes_stays(
// CHECK-NEXT: aten.mul.Tensor %x, %y
func.func @smaller_operand_with_fewer_axes_stays(%x: tensor<1x3x4xi64>, %y: tensor<3x1xi64>) -> tensor<1x3x4xi64> {
  %0 = aten.mul.Tensor %x, %y : tensor<1x3x4xi64>
  return %0 : tensor<1x3x4xi64>
}
