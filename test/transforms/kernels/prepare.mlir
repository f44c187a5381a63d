// RUN: xdsl-opt %s -p prepare-kernels | filecheck %s
// RUN: xdsl-opt %s -p prepare-kernels | xdsl-opt | filecheck %s

!any_width = tensor<1x2x4x?xf32, #aten.dims<n where n in [4, 9]>>
!twice_as_wide = tensor<1x2x8x?xf32, #aten.dims<2*n where n in [4, 9]>>

// CHECK-LABEL: @a_convolution_reads_pixels(
// CHECK: [[IMAGE:%.*]] = aten.permute %x, dims = [0, 2, 3, 1]
// CHECK: [[RESULT:%.*]] = xnnpack.conv2d [[IMAGE]]
// CHECK-NEXT: aten.permute [[RESULT]], dims = [0, 3, 1, 2]
func.func @a_convolution_reads_pixels(%x: tensor<1x2x4x4xf32>) -> tensor<1x3x3x3xf32> {
  %w = prim.constant 0.5 : tensor<3x2x2x2xf32>
  %0 = aten.conv2d %x, %w : tensor<1x3x3x3xf32>
  return %0 : tensor<1x3x3x3xf32>
}

// No kernel would take these nodes, and on XNNPACK they would have had no guard.
// CHECK-LABEL: @a_convolution_and_a_pool_in_f64_stay(
// CHECK-NOT: xnnpack
// CHECK: aten.conv2d
// CHECK-NEXT: aten.max_pool2d
func.func @a_convolution_and_a_pool_in_f64_stay(%x: tensor<1x2x4x4xf64>) -> tensor<1x3x1x1xf64> {
  %w = prim.constant 0.5 : tensor<3x2x2x2xf64>
  %0 = aten.conv2d %x, %w : tensor<1x3x3x3xf64>
  %1 = aten.max_pool2d %0, kernel_size = [2, 2] : tensor<1x3x1x1xf64>
  return %1 : tensor<1x3x1x1xf64>
}

// CHECK-LABEL: @permutes_between_pools_cancel(
// CHECK: xnnpack.max_pool2d
// CHECK-NEXT: aten.tanh
// CHECK-NEXT: xnnpack.avg_pool2d
func.func @permutes_between_pools_cancel(%x: tensor<1x2x8x8xf32>) -> tensor<1x2x2x2xf32> {
  %0 = aten.max_pool2d %x, kernel_size = [2, 2] : tensor<1x2x4x4xf32>
  %1 = aten.tanh %0 : tensor<1x2x4x4xf32>
  %2 = aten.avg_pool2d %1, kernel_size = [2, 2] : tensor<1x2x2x2xf32>
  return %2 : tensor<1x2x2x2xf32>
}

// CHECK-LABEL: @a_few_planes_are_padded_before_they_become_pixels(
// CHECK: [[PADDED:%.*]] = aten.constant_pad_nd %x, pad = [1, 1, 1, 1]
// CHECK-NEXT: [[IMAGE:%.*]] = aten.permute [[PADDED]]
// CHECK: xnnpack.conv2d [[IMAGE]]
// CHECK-NOT: padding
// CHECK: return
func.func @a_few_planes_are_padded_before_they_become_pixels(%x: tensor<1x2x4x4xf32>) -> tensor<1x3x4x4xf32> {
  %w = prim.constant 0.5 : tensor<3x2x3x3xf32>
  %0 = aten.conv2d %x, %w, padding = [1, 1] : tensor<1x3x4x4xf32>
  return %0 : tensor<1x3x4x4xf32>
}

// CHECK-LABEL: @more_channels_are_padded_as_pixels(
// CHECK: [[IMAGE:%.*]] = aten.permute %x
// CHECK: [[PADDED:%.*]] = aten.constant_pad_nd [[IMAGE]], pad = [0, 0, 1, 1, 1, 1]
// CHECK: xnnpack.conv2d [[PADDED]]
// CHECK-NOT: gen.winograd
// CHECK: return
func.func @more_channels_are_padded_as_pixels(%x: tensor<1x8x4x4xf32>) -> tensor<1x3x4x4xf32> {
  %w = prim.constant 0.5 : tensor<3x8x3x3xf32>
  %0 = aten.conv2d %x, %w, padding = [1, 1] : tensor<1x3x4x4xf32>
  return %0 : tensor<1x3x4x4xf32>
}

// CHECK-LABEL: @a_wide_convolution_is_left_to_winograd_with_its_padding(
// CHECK: xnnpack.conv2d {{.*}}padding = [1, 1, 1, 1]{{.*}}gen.winograd
func.func @a_wide_convolution_is_left_to_winograd_with_its_padding(%x: tensor<1x64x16x16xf32>) -> tensor<1x64x16x16xf32> {
  %w = prim.constant 0.5 : tensor<64x64x3x3xf32>
  %0 = aten.conv2d %x, %w, padding = [1, 1] : tensor<1x64x16x16xf32>
  return %0 : tensor<1x64x16x16xf32>
}

// CHECK-LABEL: @a_stride_rules_winograd_out(
// CHECK-NOT: gen.winograd
// CHECK: return
func.func @a_stride_rules_winograd_out(%x: tensor<1x64x16x16xf32>) -> tensor<1x64x7x7xf32> {
  %w = prim.constant 0.5 : tensor<64x64x3x3xf32>
  %0 = aten.conv2d %x, %w, stride = [2, 2] : tensor<1x64x7x7xf32>
  return %0 : tensor<1x64x7x7xf32>
}

// CHECK-LABEL: @a_window_over_a_varying_width_gets_margins_at_the_sides(
// CHECK: aten.constant_pad_nd {{.*}}value = -inf
// CHECK: xnnpack.max_pool2d {{.*}}padding = [1, 0, 1, 0]
func.func @a_window_over_a_varying_width_gets_margins_at_the_sides(%x: !any_width) -> !any_width {
  %0 = aten.max_pool2d %x, kernel_size = [3, 3], stride = [1, 1], padding = [1, 1] : !any_width
  return %0 : !any_width
}

// CHECK-LABEL: @a_window_over_a_fixed_width_keeps_its_padding(
// CHECK-NOT: aten.constant_pad_nd
// CHECK: xnnpack.max_pool2d {{.*}}padding = [1, 1, 1, 1]
func.func @a_window_over_a_fixed_width_keeps_its_padding(%x: tensor<1x2x4x4xf32>) -> tensor<1x2x4x4xf32> {
  %0 = aten.max_pool2d %x, kernel_size = [3, 3], stride = [1, 1], padding = [1, 1] : tensor<1x2x4x4xf32>
  return %0 : tensor<1x2x4x4xf32>
}

// CHECK-LABEL: @a_transposed_convolution_is_a_plain_one_for_each_phase(
// CHECK-COUNT-2: xnnpack.conv2d
// CHECK: aten.cat
// CHECK-NOT: conv_transpose
// CHECK: return
func.func @a_transposed_convolution_is_a_plain_one_for_each_phase(%x: tensor<1x2x2x3xf32>) -> tensor<1x1x2x7xf32> {
  %w = prim.constant [[[[1.0, 2.0, 3.0]]], [[[-4.0, 5.0, 0.5]]]] : tensor<2x1x1x3xf32>
  %0 = aten.conv_transpose2d.input %x, %w, stride = [1, 2] : tensor<1x1x2x7xf32>
  return %0 : tensor<1x1x2x7xf32>
}

// CHECK-LABEL: @one_with_a_phase_that_has_no_taps_stays(
// CHECK-NOT: xnnpack
// CHECK: aten.conv_transpose2d.input
func.func @one_with_a_phase_that_has_no_taps_stays(%x: tensor<1x2x2x3xf32>) -> tensor<1x1x2x5xf32> {
  %w = prim.constant 0.5 : tensor<2x1x1x1xf32>
  %0 = aten.conv_transpose2d.input %x, %w, stride = [1, 2] : tensor<1x1x2x5xf32>
  return %0 : tensor<1x1x2x5xf32>
}

// CHECK-LABEL: @resizing_looks_up_both_neighbours_along_each_axis(
// CHECK-COUNT-4: aten.index_select
// CHECK-NOT: aten.upsample_bilinear2d
// CHECK: return
func.func @resizing_looks_up_both_neighbours_along_each_axis(%x: tensor<1x2x3x3xf32>) -> tensor<1x2x6x6xf32> {
  %0 = aten.upsample_bilinear2d.vec %x, output_size = none, align_corners = false, scale_factors = [2.0, 2.0] : tensor<1x2x6x6xf32>
  return %0 : tensor<1x2x6x6xf32>
}

// CHECK-LABEL: @resizing_a_varying_width_stays(
// CHECK-NEXT: aten.upsample_bilinear2d.vec %x
func.func @resizing_a_varying_width_stays(%x: !any_width) -> !twice_as_wide {
  %0 = aten.upsample_bilinear2d.vec %x, output_size = none, align_corners = false, scale_factors = [2.0, 2.0] : !twice_as_wide
  return %0 : !twice_as_wide
}

// CHECK-LABEL: @prelu_is_a_selection(
// CHECK: aten.where.self
func.func @prelu_is_a_selection(%x: tensor<2x3x4xf32>) -> tensor<2x3x4xf32> {
  %slope = prim.constant [0.5, -1.0, 2.0] : tensor<3xf32>
  %0 = aten.prelu %x, %slope : tensor<2x3x4xf32>
  return %0 : tensor<2x3x4xf32>
}

// CHECK-LABEL: @prelu_and_resizing_in_f64_stay(
// CHECK: aten.prelu
// CHECK-NEXT: aten.upsample_bilinear2d.vec
func.func @prelu_and_resizing_in_f64_stay(%x: tensor<1x3x2x2xf64>) -> tensor<1x3x4x4xf64> {
  %slope = prim.constant [0.5, -1.0, 2.0] : tensor<3xf64>
  %0 = aten.prelu %x, %slope : tensor<1x3x2x2xf64>
  %1 = aten.upsample_bilinear2d.vec %0, output_size = none, align_corners = false, scale_factors = [2.0, 2.0] : tensor<1x3x4x4xf64>
  return %1 : tensor<1x3x4x4xf64>
}

// CHECK-LABEL: @a_softmax_down_columns_becomes_one_along_rows(
// CHECK-NEXT: aten.permute %x, dims = [1, 0]
// CHECK-NEXT: aten._softmax {{.*}} : tensor<3x2xf32>
// CHECK-NEXT: aten.permute
func.func @a_softmax_down_columns_becomes_one_along_rows(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %0 = aten._softmax %x, dim = 0, half_to_float = false : tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}

// CHECK-LABEL: @a_softmax_along_rows_stays(
// CHECK-NEXT: aten._softmax %x
func.func @a_softmax_along_rows_stays(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %0 = aten._softmax %x, dim = 1, half_to_float = false : tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}

// CHECK-LABEL: @a_vector_in_a_product_becomes_a_matrix(
// CHECK: aten.matmul {{.*}} : tensor<2x1xf32>
func.func @a_vector_in_a_product_becomes_a_matrix(%x: tensor<2x3xf32>, %y: tensor<3xf32>) -> tensor<2xf32> {
  %0 = aten.matmul %x, %y : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: @a_layer_with_computed_weights_is_a_product(
// CHECK-NEXT: [[RIGHT:%.*]] = aten.permute %w
// CHECK-NEXT: [[PRODUCT:%.*]] = aten.matmul %x, [[RIGHT]]
// CHECK-NEXT: aten.add.Tensor [[PRODUCT]], %b
func.func @a_layer_with_computed_weights_is_a_product(%x: tensor<2x3xf32>, %w: tensor<4x3xf32>, %b: tensor<4xf32>) -> tensor<2x4xf32> {
  %0 = aten.linear %x, %w, %b : tensor<2x4xf32>
  return %0 : tensor<2x4xf32>
}

// CHECK-LABEL: @a_layer_with_constant_weights_stays(
// CHECK: aten.linear %x, %w
func.func @a_layer_with_constant_weights_stays(%x: tensor<2x3xf32>) -> tensor<2x4xf32> {
  %w = prim.constant 0.5 : tensor<4x3xf32>
  %0 = aten.linear %x, %w : tensor<2x4xf32>
  return %0 : tensor<2x4xf32>
}

// CHECK-LABEL: @argmax_is_the_least_position_that_holds_the_maximum(
// CHECK: aten.amax
// CHECK: aten.amin
// CHECK-NOT: aten.argmax
// CHECK: return
func.func @argmax_is_the_least_position_that_holds_the_maximum(%x: tensor<3x5xf32>) -> tensor<3xi64> {
  %0 = aten.argmax %x, dim = 1 : tensor<3xi64>
  return %0 : tensor<3xi64>
}

// CHECK-LABEL: @argmax_of_integers_stays(
// CHECK: aten.argmax %x, dim = 1 {gen.declined
func.func @argmax_of_integers_stays(%x: tensor<3x5xi64>) -> tensor<3xi64> {
  %0 = aten.argmax %x, dim = 1 : tensor<3xi64>
  return %0 : tensor<3xi64>
}

// CHECK-LABEL: @argmin_of_a_number_stays(
// CHECK: aten.argmin %x, dim = 0 {gen.declined = "its axis is too long, or it has none"}
func.func @argmin_of_a_number_stays(%x: tensor<f32>) -> tensor<i64> {
  %0 = aten.argmin %x, dim = 0 : tensor<i64>
  return %0 : tensor<i64>
}

// CHECK-LABEL: @argmax_of_selected_elements_stays(
// CHECK: aten.argmax {{.*}}gen.declined = "a size depends on the data"
func.func @argmax_of_selected_elements_stays(%x: tensor<4xf32>) -> tensor<i64> {
  %mask = aten.eq.Tensor %x, %x : tensor<4xi1>
  %0 = aten.masked_select %x, %mask : tensor<?xf32, #aten.dims<u0 where u0 in [1, 4]>>
  %1 = aten.argmax %0, dim = 0 : tensor<i64>
  return %1 : tensor<i64>
}
