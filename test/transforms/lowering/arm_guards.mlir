// RUN: xdsl-opt %s -p 'aten-to-xnnpack-pipeline{target="arm64"}' | filecheck %s --check-prefixes CHECK,ARM
// RUN: xdsl-opt %s -p 'aten-to-xnnpack-pipeline{target="arm64" exact_nonfinite=true}' | filecheck %s --check-prefixes CHECK,EXACT
// RUN: xdsl-opt %s -p 'aten-to-xnnpack-pipeline{target="x86-64"}' | filecheck %s --check-prefixes CHECK,X86

// CHECK-LABEL: @rsqrt_of_zero_is_guarded_on_x86_alone(
// ARM: xnnpack.rsqrt %x
// EXACT: aten.rsqrt %x {declined
// X86: xnnpack.sqrt %x
// X86-NEXT: xnnpack.divide
func.func @rsqrt_of_zero_is_guarded_on_x86_alone(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = aten.rsqrt %x : tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @rsqrt_of_a_norm_needs_no_guard(
// CHECK: xnnpack.rsqrt
func.func @rsqrt_of_a_norm_needs_no_guard(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = aten.add.Scalar %x, other = 0.00001 : tensor<4xf32>
  %1 = aten.rsqrt %0 : tensor<4xf32>
  return %1 : tensor<4xf32>
}

// CHECK-LABEL: @exp_reaches_the_largest_float(
// ARM: xnnpack.exp %x
// EXACT: [[HALF:%.*]] = xnnpack.multiply %x
// EXACT-NEXT: [[ROOT:%.*]] = xnnpack.exp [[HALF]]
// EXACT-NEXT: xnnpack.square [[ROOT]]
func.func @exp_reaches_the_largest_float(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = aten.exp %x : tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @maxima_keep_nan_on_arm(
// EXACT: xnnpack.maximum %x, %y
// EXACT: xnnpack.max_pool2d
func.func @maxima_keep_nan_on_arm(%x: tensor<3x4xf32>, %y: tensor<3x4xf32>) -> tensor<3xf32> {
  %0 = aten.maximum %x, %y : tensor<3x4xf32>
  %1 = aten.amax %0, dim = [1] : tensor<3xf32>
  return %1 : tensor<3xf32>
}

// CHECK-LABEL: @log_differs_everywhere(
// EXACT: aten.log %x {declined = "XNNPACK differs from torch on NaN and infinity"}
func.func @log_differs_everywhere(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = aten.log %x : tensor<4xf32>
  return %0 : tensor<4xf32>
}
