// RUN: xdsl-opt %s -p convert-aten-to-xnnpack | filecheck %s

// CHECK-LABEL: @max_pool(
// CHECK: [[TRANSPOSE:%.*]] = xnnpack.transpose %x, perm = [0, 2, 3, 1] :
// CHECK: [[MAX_POOL2D:%.*]] = xnnpack.max_pool2d [[TRANSPOSE]], window = [3, 3], stride = [2, 2], padding = [1, 0, 1, 0] :
// CHECK: [[TRANSPOSE_2:%.*]] = xnnpack.transpose [[MAX_POOL2D]], perm = [0, 3, 1, 2] :
// CHECK: return [[TRANSPOSE_2]]
func.func @max_pool(%x: tensor<1x2x6x6xf32>) -> tensor<1x2x3x2xf32> {
  %0 = aten.max_pool2d %x, kernel_size = [3, 3], stride = [2, 2], padding = [1, 0] : tensor<1x2x3x2xf32>
  return %0 : tensor<1x2x3x2xf32>
}

// CHECK-LABEL: @ceil_mode_pads_the_end(
// CHECK: xnnpack.max_pool2d {{%.*}}, window = [2, 2], stride = [2, 2], padding = [0, 0, 1, 0] : tensor<1x3x3x2xf32>
// CHECK: return
func.func @ceil_mode_pads_the_end(%x: tensor<1x2x5x6xf32>) -> tensor<1x2x3x3xf32> {
  %0 = aten.max_pool2d %x, kernel_size = [2, 2], ceil_mode = true : tensor<1x2x3x3xf32>
  return %0 : tensor<1x2x3x3xf32>
}

// CHECK-LABEL: @ceil_mode_that_may_drop_a_window_needs_a_static_size(
// CHECK-NEXT: %y = aten.max_pool2d %x, kernel_size = [2, 2], stride = [3, 2], ceil_mode = true {declined = "its ceil_mode needs a static size"} :
func.func @ceil_mode_that_may_drop_a_window_needs_a_static_size(%x: tensor<1x1x?x2xf32, #aten.dims<n where n in [3, 9]>>) -> tensor<1x1x?x1xf32, #aten.dims<floordiv(n + 2, 3) where n in [3, 9]>> {
  %y = aten.max_pool2d %x, kernel_size = [2, 2], stride = [3, 2], ceil_mode = true : tensor<1x1x?x1xf32, #aten.dims<floordiv(n + 2, 3) where n in [3, 9]>>
  return %y : tensor<1x1x?x1xf32, #aten.dims<floordiv(n + 2, 3) where n in [3, 9]>>
}

// CHECK-LABEL: @dilated_window_is_padded_beforehand(
// CHECK: [[PAD:%.*]] = xnnpack.pad {{%.*}}, before = [0, 1, 1, 0], after = [0, 1, 1, 0], value = -inf :
// CHECK: xnnpack.max_pool2d [[PAD]], window = [2, 2], stride = [2, 2], dilation = [2, 2] :
// CHECK: return
func.func @dilated_window_is_padded_beforehand(%x: tensor<1x2x5x5xf32>) -> tensor<1x2x3x3xf32> {
  %0 = aten.max_pool2d %x, kernel_size = [2, 2], padding = [1, 1], dilation = [2, 2] : tensor<1x2x3x3xf32>
  return %0 : tensor<1x2x3x3xf32>
}

// CHECK-LABEL: @max_pool_in_f64_stays(
// CHECK: [[MAX_POOL2D:%.*]] = aten.max_pool2d %x, kernel_size = [2, 2] {declined = "XNNPACK does not do this in f64"} :
// CHECK: return [[MAX_POOL2D]]
func.func @max_pool_in_f64_stays(%x: tensor<1x2x4x4xf64>) -> tensor<1x2x2x2xf64> {
  %0 = aten.max_pool2d %x, kernel_size = [2, 2] : tensor<1x2x2x2xf64>
  return %0 : tensor<1x2x2x2xf64>
}

// CHECK-LABEL: @counted_padding_is_added_beforehand(
// CHECK: [[PAD:%.*]] = xnnpack.pad {{%.*}}, before = [0, 1, 1, 0], after = [0, 1, 1, 0] :
// CHECK: xnnpack.avg_pool2d [[PAD]], window = [3, 3], stride = [3, 3] :
// CHECK: return
func.func @counted_padding_is_added_beforehand(%x: tensor<1x2x4x4xf32>) -> tensor<1x2x2x2xf32> {
  %0 = aten.avg_pool2d %x, kernel_size = [3, 3], padding = [1, 1] : tensor<1x2x2x2xf32>
  return %0 : tensor<1x2x2x2xf32>
}

// CHECK-LABEL: @uncounted_padding(
// CHECK: xnnpack.avg_pool2d {{%.*}}, window = [3, 3], stride = [3, 3], padding = [1, 1, 1, 1] :
// CHECK-NOT: xnnpack.pad
// CHECK: return
func.func @uncounted_padding(%x: tensor<1x2x4x4xf32>) -> tensor<1x2x2x2xf32> {
  %0 = aten.avg_pool2d %x, kernel_size = [3, 3], padding = [1, 1], count_include_pad = false : tensor<1x2x2x2xf32>
  return %0 : tensor<1x2x2x2xf32>
}

// CHECK-LABEL: @divisor(
// CHECK: [[PAD:%.*]] = xnnpack.pad {{%.*}}, before = [0, 0, 0, 0], after = [0, 1, 1, 0] :
// CHECK: [[AVG_POOL2D:%.*]] = xnnpack.avg_pool2d [[PAD]], window = [2, 2], stride = [2, 2] :
// CHECK: [[C:%.*]] = prim.constant 0.5 : tensor<f32>
// CHECK: xnnpack.multiply [[AVG_POOL2D]], [[C]] :
// CHECK: return
func.func @divisor(%x: tensor<1x2x5x5xf32>) -> tensor<1x2x3x3xf32> {
  %0 = aten.avg_pool2d %x, kernel_size = [2, 2], ceil_mode = true, divisor_override = 8 : tensor<1x2x3x3xf32>
  return %0 : tensor<1x2x3x3xf32>
}

// CHECK-LABEL: @avg_pool_in_f64_stays(
// CHECK: [[AVG_POOL2D:%.*]] = aten.avg_pool2d %x, kernel_size = [2, 2] {declined = "XNNPACK does not do this in f64"} :
// CHECK: return [[AVG_POOL2D]]
func.func @avg_pool_in_f64_stays(%x: tensor<1x2x4x4xf64>) -> tensor<1x2x2x2xf64> {
  %0 = aten.avg_pool2d %x, kernel_size = [2, 2] : tensor<1x2x2x2xf64>
  return %0 : tensor<1x2x2x2xf64>
}

// CHECK-LABEL: @bilinear(
// CHECK: [[TRANSPOSE:%.*]] = xnnpack.transpose %x, perm = [0, 2, 3, 1] :
// CHECK: [[RESIZE_BILINEAR2D:%.*]] = xnnpack.resize_bilinear2d [[TRANSPOSE]], size = [4, 6] :
// CHECK: [[TRANSPOSE_2:%.*]] = xnnpack.transpose [[RESIZE_BILINEAR2D]], perm = [0, 3, 1, 2] :
// CHECK: return [[TRANSPOSE_2]]
func.func @bilinear(%x: tensor<1x2x2x3xf32>) -> tensor<1x2x4x6xf32> {
  %0 = aten.upsample_bilinear2d.vec %x, output_size = none, align_corners = false, scale_factors = [2.0, 2.0] : tensor<1x2x4x6xf32>
  return %0 : tensor<1x2x4x6xf32>
}

// CHECK-LABEL: @factor_that_the_sizes_do_not_give_stays(
// CHECK: [[UPSAMPLE_BILINEAR2D:%.*]] = aten.upsample_bilinear2d.vec %x, output_size = none, align_corners = false, scale_factors = [1.5, 1.5] {declined = "XNNPACK takes its scale from the sizes, and torch from the given factor"} :
// CHECK: return [[UPSAMPLE_BILINEAR2D]]
func.func @factor_that_the_sizes_do_not_give_stays(%x: tensor<1x2x3x3xf32>) -> tensor<1x2x4x4xf32> {
  %0 = aten.upsample_bilinear2d.vec %x, output_size = none, align_corners = false, scale_factors = [1.5, 1.5] : tensor<1x2x4x4xf32>
  return %0 : tensor<1x2x4x4xf32>
}

// CHECK-LABEL: @bilinear_in_f16_stays(
// CHECK-NEXT: %y = aten.upsample_bilinear2d.vec %x, output_size = [4, 4], align_corners = false, scale_factors = none {declined = "XNNPACK does not do this in f16"} :
func.func @bilinear_in_f16_stays(%x: tensor<1x2x2x2xf16>) -> tensor<1x2x4x4xf16> {
  %y = aten.upsample_bilinear2d.vec %x, [4, 4], false, none : tensor<1x2x4x4xf16>
  return %y : tensor<1x2x4x4xf16>
}

// CHECK-LABEL: @prelu_on_an_image_runs_in_nhwc(
// CHECK: [[TRANSPOSE:%.*]] = xnnpack.transpose %x, perm = [0, 2, 3, 1] :
// CHECK: [[PRELU:%.*]] = xnnpack.prelu [[TRANSPOSE]], %slope :
// CHECK: [[TRANSPOSE_2:%.*]] = xnnpack.transpose [[PRELU]], perm = [0, 3, 1, 2] :
// CHECK: return [[TRANSPOSE_2]]
func.func @prelu_on_an_image_runs_in_nhwc(%x: tensor<1x2x3x3xf32>, %slope: tensor<2xf32>) -> tensor<1x2x3x3xf32> {
  %0 = aten.prelu %x, %slope : tensor<1x2x3x3xf32>
  return %0 : tensor<1x2x3x3xf32>
}

// CHECK-LABEL: @prelu_on_an_image_in_f16_stays(
// CHECK-NEXT: %y = aten.prelu %x, %slope {declined = "XNNPACK does not do this in f16"} :
func.func @prelu_on_an_image_in_f16_stays(%x: tensor<1x2x2x2xf16>, %slope: tensor<2xf16>) -> tensor<1x2x2x2xf16> {
  %y = aten.prelu %x, %slope : tensor<1x2x2x2xf16>
  return %y : tensor<1x2x2x2xf16>
}
