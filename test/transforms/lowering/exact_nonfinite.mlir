// RUN: xdsl-opt %s -p 'decompose{exact_nonfinite=true},convert-aten-to-xnnpack{exact_nonfinite=true}' | filecheck %s

// CHECK-LABEL: @nodes_that_differ_on_nan_stay(
// CHECK: [[EXP:%.*]] = aten.exp %x {declined = "XNNPACK differs from torch on NaN and infinity"} :
// CHECK: [[LOG:%.*]] = aten.log %x {declined = "XNNPACK differs from torch on NaN and infinity"} :
// CHECK: [[RSQRT:%.*]] = aten.rsqrt %x {declined = "XNNPACK differs from torch on NaN and infinity"} :
// CHECK: [[MAXIMUM:%.*]] = aten.maximum %x, %y {declined = "XNNPACK differs from torch on NaN and infinity"} :
// CHECK: return [[EXP]], [[LOG]], [[RSQRT]], [[MAXIMUM]]
func.func @nodes_that_differ_on_nan_stay(%x: tensor<4xf32>, %y: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) {
  %0 = aten.exp %x : tensor<4xf32>
  %1 = aten.log %x : tensor<4xf32>
  %2 = aten.rsqrt %x : tensor<4xf32>
  %3 = aten.maximum %x, %y : tensor<4xf32>
  return %0, %1, %2, %3 : tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>
}

// CHECK-LABEL: @rounding_stays(
// CHECK-NEXT: %y = aten.round %x {declined = "XNNPACK differs from torch on NaN and infinity"} :
func.func @rounding_stays(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = aten.round %x : tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @maxima_stay(
// CHECK: [[MAX_POOL2D:%.*]] = aten.max_pool2d %x, kernel_size = [2, 2] {declined = "XNNPACK differs from torch on NaN and infinity"} :
// CHECK: [[AMAX:%.*]] = aten.amax %x, dim = [1] {declined = "XNNPACK differs from torch on NaN and infinity"} :
// CHECK: [[OF_NEGATED:%.*]] = aten.amax {{%.*}}, dim = [1] {declined = "XNNPACK differs from torch on NaN and infinity"} :
// CHECK: [[AMIN:%.*]] = xnnpack.negate [[OF_NEGATED]]
// CHECK: return [[MAX_POOL2D]], [[AMAX]], [[AMIN]]
func.func @maxima_stay(%x: tensor<1x2x4x4xf32>) -> (tensor<1x2x2x2xf32>, tensor<1x4x4xf32>, tensor<1x4x4xf32>) {
  %0 = aten.max_pool2d %x, kernel_size = [2, 2] : tensor<1x2x2x2xf32>
  %1 = aten.amax %x, dim = [1] : tensor<1x4x4xf32>
  %2 = aten.amin %x, dim = [1] : tensor<1x4x4xf32>
  return %0, %1, %2 : tensor<1x2x2x2xf32>, tensor<1x4x4xf32>, tensor<1x4x4xf32>
}

// CHECK-LABEL: @averages_and_resizing_stay(
// CHECK-NEXT: %pooled = aten.avg_pool2d %x, kernel_size = [2, 2] {declined = "XNNPACK differs from torch on NaN and infinity"} :
// CHECK-NEXT: %resized = aten.upsample_bilinear2d.vec %x, output_size = [8, 8], align_corners = false, scale_factors = none {declined = "XNNPACK differs from torch on NaN and infinity"} :
func.func @averages_and_resizing_stay(%x: tensor<1x2x4x4xf32>) -> (tensor<1x2x2x2xf32>, tensor<1x2x8x8xf32>) {
  %pooled = aten.avg_pool2d %x, kernel_size = [2, 2] : tensor<1x2x2x2xf32>
  %resized = aten.upsample_bilinear2d.vec %x, [8, 8], false, none : tensor<1x2x8x8xf32>
  return %pooled, %resized : tensor<1x2x2x2xf32>, tensor<1x2x8x8xf32>
}

// CHECK-LABEL: @comparison_stays(
// CHECK: %y = aten._to_copy %positive, dtype = f32 {declined = "XNNPACK differs from torch on NaN and infinity"} :
func.func @comparison_stays(%x: tensor<4xi64>) -> tensor<4xf32> {
  %numbers = aten._to_copy %x, dtype = f32 : tensor<4xf32>
  %bounded = aten.tanh %numbers : tensor<4xf32>
  %positive = aten.gt.Scalar %bounded, other = 0 : tensor<4xi1>
  %y = aten._to_copy %positive, dtype = f32 : tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @arithmetic_is_still_lowered(
// CHECK: [[ADD:%.*]] = xnnpack.add %x, %y :
// CHECK: return [[ADD]]
func.func @arithmetic_is_still_lowered(%x: tensor<4xf32>, %y: tensor<4xf32>) -> tensor<4xf32> {
  %0 = aten.add.Tensor %x, %y : tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @depthwise_window_with_spare_taps_stays(
// CHECK: aten.conv2d {{.*}}{declined = "XNNPACK differs from torch on NaN and infinity"}
// CHECK: xnnpack.depthwise_conv2d {{.*}}kernel = [3, 3]
func.func @depthwise_window_with_spare_taps_stays(%x: tensor<1x2x4x4xf32>) -> (tensor<1x2x4x3xf32>, tensor<1x2x2x2xf32>) {
  %two = prim.constant 0.5 : tensor<2x1x1x2xf32>
  %nine = prim.constant 0.5 : tensor<2x1x3x3xf32>
  %0 = aten.conv2d %x, %two, groups = 2 : tensor<1x2x4x3xf32>
  %1 = aten.conv2d %x, %nine, groups = 2 : tensor<1x2x2x2xf32>
  return %0, %1 : tensor<1x2x4x3xf32>, tensor<1x2x2x2xf32>
}

// CHECK-LABEL: @a_product_is_done_twice_to_tell_nan_from_minus_infinity(
// CHECK: [[PLAIN:%.*]] = xnnpack.fully_connected %x, [[W:%[a-z0-9_]*]]
// CHECK: [[NEGATED:%.*]] = xnnpack.negate %x
// CHECK: [[OPPOSITE:%.*]] = xnnpack.fully_connected [[NEGATED]], [[W]]
// CHECK: [[FLAG:%.*]] = xnnpack.add [[OPPOSITE]], {{.*}}output_max = 0.0
// CHECK: xnnpack.subtract [[PLAIN]], [[FLAG]], output_min = 0.0
func.func @a_product_is_done_twice_to_tell_nan_from_minus_infinity(%x: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %w = prim.constant [[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>
  %0 = aten.linear %x, %w : tensor<3x2xf32>
  %1 = aten.relu %0 : tensor<3x2xf32>
  return %1 : tensor<3x2xf32>
}

// CHECK-LABEL: @behind_guards_nodes_serve(
// CHECK: [[PRODUCT:%.*]] = xnnpack.fully_connected %x
// CHECK-NEXT: xnnpack.exp [[PRODUCT]]
func.func @behind_guards_nodes_serve(%x: tensor<3x2xf32>) -> tensor<3x2xf32> attributes {prim.guarded} {
  %w = prim.constant [[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>
  %0 = aten.linear %x, %w : tensor<3x2xf32>
  %1 = aten.exp %0 : tensor<3x2xf32>
  return %1 : tensor<3x2xf32>
}
