// RUN: xdsl-opt %s -p 'choose-convolutions{target="avx2"}' | filecheck %s --check-prefixes=CHECK,X86
// RUN: xdsl-opt %s -p 'choose-convolutions{target="neon-dot"}' | filecheck %s --check-prefixes=CHECK,ARM

// CHECK-LABEL: func.func @winograd_pays_on_any_cpu(
// CHECK:         xnnpack.depthwise_conv2d %x
// CHECK-NOT:     kernel = [3, 3]
// CHECK:         aten.clamp {{.*}}, min = 0.0 : tensor<1x24x24x64xf32>
func.func @winograd_pays_on_any_cpu(%x: tensor<1x24x24x64xf32>) -> tensor<1x24x24x64xf32> {
  %w = prim.constant 0.5 : tensor<64x3x3x64xf32>
  %0 = xnnpack.conv2d %x, %w, kernel = [3, 3], padding = [1, 1, 1, 1], group_input_channels = 64, group_output_channels = 64, output_min = 0.0 : tensor<1x24x24x64xf32>
  func.return %0 : tensor<1x24x24x64xf32>
}

// CHECK-LABEL: func.func @patches_pay_on_avx2_alone(
// X86:           [[ROWS:%.*]] = aten.cat {{.*}} : tensor<1x12x12x288xf32>
// X86:           xnnpack.fully_connected [[ROWS]]
// ARM:           xnnpack.conv2d %x
func.func @patches_pay_on_avx2_alone(%x: tensor<1x24x24x32xf32>) -> tensor<1x12x12x64xf32> {
  %w = prim.constant 0.5 : tensor<64x3x3x32xf32>
  %0 = xnnpack.conv2d %x, %w, kernel = [3, 3], stride = [2, 2], padding = [1, 1, 1, 1], group_input_channels = 32, group_output_channels = 64 : tensor<1x12x12x64xf32>
  func.return %0 : tensor<1x12x12x64xf32>
}

// CHECK-LABEL: func.func @depthwise_kernel_above_25_taps_is_cut(
// CHECK-NOT:     kernel = [7, 7]
// CHECK:         aten.add.Tensor
// CHECK:         xnnpack.depthwise_conv2d %x, {{.*}} kernel = [5, 5]
func.func @depthwise_kernel_above_25_taps_is_cut(%x: tensor<1x14x14x16xf32>) -> (tensor<1x14x14x16xf32>, tensor<1x10x10x16xf32>) {
  %w = prim.constant 0.5 : tensor<1x7x7x16xf32>
  %0 = xnnpack.depthwise_conv2d %x, %w, kernel = [7, 7], padding = [3, 3, 3, 3], groups = 16, group_input_channels = 1, group_output_channels = 1 : tensor<1x14x14x16xf32>
  %v = prim.constant 0.5 : tensor<1x5x5x16xf32>
  %1 = xnnpack.depthwise_conv2d %x, %v, kernel = [5, 5], groups = 16, group_input_channels = 1, group_output_channels = 1 : tensor<1x10x10x16xf32>
  func.return %0, %1 : tensor<1x14x14x16xf32>, tensor<1x10x10x16xf32>
}

// CHECK-LABEL: @integer_depthwise_kernel_stays_whole(
// CHECK: xnnpack.depthwise_conv2d %in, %w, kernel = [7, 7]
func.func @integer_depthwise_kernel_stays_whole(%x: tensor<1x14x14x16xf32>) -> tensor<1x14x14x16xf32> {
  %w = prim.constant 1 : tensor<1x7x7x16x!xnnpack.qcint8<axis 3>>
  %scales = prim.constant 1.0 : tensor<16xf32>
  %in = xnnpack.convert %x : tensor<1x14x14x16x!xnnpack.qint8<0.5, 0>>
  %y = xnnpack.depthwise_conv2d %in, %w, kernel = [7, 7], padding = [3, 3, 3, 3], groups = 16, group_input_channels = 1, group_output_channels = 1, scales = %scales : tensor<1x14x14x16x!xnnpack.qint8<0.5, 0>>
  %out = xnnpack.convert %y : tensor<1x14x14x16xf32>
  return %out : tensor<1x14x14x16xf32>
}

// CHECK-LABEL: @depthwise_kernel_in_f16_stays_whole(
// CHECK: xnnpack.depthwise_conv2d %short, %w, kernel = [7, 7]
func.func @depthwise_kernel_in_f16_stays_whole(%x: tensor<1x14x14x16xi64>) -> tensor<1x14x14x16xf16> {
  %w = prim.constant 0.5 : tensor<1x7x7x16xf16>
  %short = aten._to_copy %x, dtype = f16 : tensor<1x14x14x16xf16>
  %y = xnnpack.depthwise_conv2d %short, %w, kernel = [7, 7], padding = [3, 3, 3, 3], groups = 16, group_input_channels = 1, group_output_channels = 1 : tensor<1x14x14x16xf16>
  return %y : tensor<1x14x14x16xf16>
}

// CHECK-LABEL: func.func @transposed_convolution_by_phases_unless_it_has_gaps(
// X86-COUNT-4:   xnnpack.conv2d %x, {{.*}} kernel = [1, 1]
// CHECK:         xnnpack.conv_transpose2d %x, {{.*}} stride = [3, 3]
func.func @transposed_convolution_by_phases_unless_it_has_gaps(%x: tensor<1x12x12x128xf32>) -> (tensor<1x24x24x64xf32>, tensor<1x35x35x64xf32>) {
  %w = prim.constant 0.5 : tensor<64x2x2x128xf32>
  %0 = xnnpack.conv_transpose2d %x, %w, kernel = [2, 2], stride = [2, 2], group_input_channels = 128, group_output_channels = 64 : tensor<1x24x24x64xf32>
  %1 = xnnpack.conv_transpose2d %x, %w, kernel = [2, 2], stride = [3, 3], group_input_channels = 128, group_output_channels = 64 : tensor<1x35x35x64xf32>
  func.return %0, %1 : tensor<1x24x24x64xf32>, tensor<1x35x35x64xf32>
}

// CHECK-LABEL: @transposed_convolution_of_few_channels_stays(
// CHECK: xnnpack.conv_transpose2d %x, %w
func.func @transposed_convolution_of_few_channels_stays(%x: tensor<1x12x12x2xf32>) -> tensor<1x24x24x2xf32> {
  %w = prim.constant 0.5 : tensor<2x2x2x2xf32>
  %y = xnnpack.conv_transpose2d %x, %w, kernel = [2, 2], stride = [2, 2], group_input_channels = 2, group_output_channels = 2 : tensor<1x24x24x2xf32>
  return %y : tensor<1x24x24x2xf32>
}

// CHECK-LABEL: @transposed_convolution_whose_padding_crops_a_phase_stays(
// CHECK: xnnpack.conv_transpose2d %x, %w
func.func @transposed_convolution_whose_padding_crops_a_phase_stays(%x: tensor<1x1x48x128xf32>) -> tensor<1x1x96x64xf32> {
  %w = prim.constant 0.5 : tensor<64x2x2x128xf32>
  %y = xnnpack.conv_transpose2d %x, %w, kernel = [2, 2], stride = [2, 2], padding = [1, 0, 0, 0], group_input_channels = 128, group_output_channels = 64 : tensor<1x1x96x64xf32>
  return %y : tensor<1x1x96x64xf32>
}

// CHECK-LABEL: @transposed_convolution_in_an_exact_branch_stays(
// CHECK: xnnpack.conv_transpose2d %x, %w
func.func @transposed_convolution_in_an_exact_branch_stays(%x: tensor<1x12x12x128xf32>, %fast: tensor<1x24x24x64xf32>, %ok: tensor<i1>) -> tensor<1x24x24x64xf32> {
  %y = prim.cond %ok -> tensor<1x24x24x64xf32> {
    prim.yield %fast
  } else {
    %w = prim.constant 0.5 : tensor<64x2x2x128xf32>
    %exact = xnnpack.conv_transpose2d %x, %w, kernel = [2, 2], stride = [2, 2], group_input_channels = 128, group_output_channels = 64 : tensor<1x24x24x64xf32>
    prim.yield %exact
  } {prim.exact = "mixed"}
  return %y : tensor<1x24x24x64xf32>
}

// XNNPACK would take its narrow kernel for 72 columns on AVX2, and for 76 on Arm.
// CHECK-LABEL: func.func @linear_with_part_of_a_tile_stays_on_the_wide_kernel(
// X86:           [[WIDE:%.*]] = aten.linear {{.*}} : tensor<96x80xf32>
// X86:           aten.slice.Tensor [[WIDE]], dim = 1, start = 0, end = 72
// X86:           aten.linear {{.*}} : tensor<96x76xf32>
// ARM:           aten.linear {{.*}} : tensor<96x72xf32>
// ARM:           xnnpack.conv2d {{.*}} stride = [2, 1], {{.*}} : tensor<1x1x96x76xf32>
func.func @linear_with_part_of_a_tile_stays_on_the_wide_kernel(%x: tensor<96x64xf32>) -> (tensor<96x72xf32>, tensor<96x76xf32>) {
  %w = prim.constant 0.5 : tensor<72x64xf32>
  %0 = aten.linear %x, %w : tensor<96x72xf32>
  %v = prim.constant 0.5 : tensor<76x64xf32>
  %1 = aten.linear %x, %v : tensor<96x76xf32>
  func.return %0, %1 : tensor<96x72xf32>, tensor<96x76xf32>
}

// CHECK-LABEL: @shared_weight_is_not_widened(
// CHECK: %first = aten.linear %x, %w :
// CHECK-NEXT: %second = aten.linear %y, %w :
func.func @shared_weight_is_not_widened(%x: tensor<96x64xf32>, %y: tensor<96x64xf32>) -> (tensor<96x72xf32>, tensor<96x72xf32>) {
  %w = prim.constant 0.5 : tensor<72x64xf32>
  %first = aten.linear %x, %w : tensor<96x72xf32>
  %second = aten.linear %y, %w : tensor<96x72xf32>
  return %first, %second : tensor<96x72xf32>, tensor<96x72xf32>
}
