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

// CHECK-LABEL: func.func @transposed_convolution_by_phases_unless_it_has_gaps(
// X86-COUNT-4:   xnnpack.conv2d %x, {{.*}} kernel = [1, 1]
// CHECK:         xnnpack.conv_transpose2d %x, {{.*}} stride = [3, 3]
func.func @transposed_convolution_by_phases_unless_it_has_gaps(%x: tensor<1x12x12x128xf32>) -> (tensor<1x24x24x64xf32>, tensor<1x35x35x64xf32>) {
  %w = prim.constant 0.5 : tensor<64x2x2x128xf32>
  %0 = xnnpack.conv_transpose2d %x, %w, kernel = [2, 2], stride = [2, 2], group_input_channels = 128, group_output_channels = 64 : tensor<1x24x24x64xf32>
  %1 = xnnpack.conv_transpose2d %x, %w, kernel = [2, 2], stride = [3, 3], group_input_channels = 128, group_output_channels = 64 : tensor<1x35x35x64xf32>
  func.return %0, %1 : tensor<1x24x24x64xf32>, tensor<1x35x35x64xf32>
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
