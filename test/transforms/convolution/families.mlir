// RUN: xdsl-opt %s -p 'choose-convolutions{target="avx2"}' | filecheck %s --check-prefixes=CHECK,AVX2
// RUN: xdsl-opt %s -p 'choose-convolutions{target="avx512"}' | filecheck %s --check-prefixes=CHECK,AVX512
// RUN: xdsl-opt %s -p 'choose-convolutions{target="x86-64"}' | filecheck %s --check-prefixes=CHECK,X86
// RUN: xdsl-opt %s -p 'choose-convolutions{target="neon-dot"}' | filecheck %s --check-prefixes=CHECK,NEON
// RUN: xdsl-opt %s -p 'choose-convolutions{target="arm64"}' | filecheck %s --check-prefixes=CHECK,ARM

// A family takes only what loses on none of its members: here AVX-512 would.
// CHECK-LABEL: func.func @strided_3x3(
// AVX2:          xnnpack.fully_connected
// AVX512:        xnnpack.conv2d %x
// X86:           xnnpack.conv2d %x
func.func @strided_3x3(%x: tensor<1x24x24x32xf32>) -> tensor<1x12x12x64xf32> {
  %w = prim.constant 0.5 : tensor<64x3x3x32xf32>
  %0 = xnnpack.conv2d %x, %w, kernel = [3, 3], stride = [2, 2], padding = [1, 1, 1, 1], group_input_channels = 32, group_output_channels = 64 : tensor<1x12x12x64xf32>
  func.return %0 : tensor<1x12x12x64xf32>
}

// And here SME, whose products are so cheap that Winograd's transforms do not pay.
// CHECK-LABEL: func.func @thin_3x3(
// NEON:          xnnpack.depthwise_conv2d
// ARM:           xnnpack.conv2d %x, {{.*}} kernel = [3, 3]
func.func @thin_3x3(%x: tensor<1x24x24x32xf32>) -> tensor<1x24x24x128xf32> {
  %w = prim.constant 0.5 : tensor<128x3x3x32xf32>
  %0 = xnnpack.conv2d %x, %w, kernel = [3, 3], padding = [1, 1, 1, 1], group_input_channels = 32, group_output_channels = 128 : tensor<1x24x24x128xf32>
  func.return %0 : tensor<1x24x24x128xf32>
}

// CHECK-LABEL:    func.func @wide_depthwise_in_parts_that_stay_in_cache(
// AVX512-COUNT-3:   xnnpack.depthwise_conv2d {{.*}} : tensor<1x14x14x224xf32>
// NEON:             xnnpack.depthwise_conv2d %x
func.func @wide_depthwise_in_parts_that_stay_in_cache(%x: tensor<1x14x14x672xf32>) -> tensor<1x14x14x672xf32> {
  %w = prim.constant 0.5 : tensor<1x5x5x672xf32>
  %0 = xnnpack.depthwise_conv2d %x, %w, kernel = [5, 5], padding = [2, 2, 2, 2], groups = 672, group_input_channels = 1, group_output_channels = 1 : tensor<1x14x14x672xf32>
  func.return %0 : tensor<1x14x14x672xf32>
}
