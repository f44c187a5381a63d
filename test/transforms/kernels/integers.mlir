// RUN: xdsl-opt %s -p 'fuse-kernels{target="x86-64"},partition,schedule-kernels,lower-kernels-to-loops' | filecheck %s --check-prefix X86
// RUN: xdsl-opt %s -p 'fuse-kernels{target="arm64"},partition,schedule-kernels,lower-kernels-to-loops' | filecheck %s --check-prefix ARM
// RUN: xdsl-opt %s -p 'fuse-kernels{target="neon"},partition,schedule-kernels,lower-kernels-to-loops' | xdsl-opt | filecheck %s --check-prefix PLAIN

// X86-LABEL: @eight_bits(
// X86: prim.constant {{.*}} : tensor<1x1x1x16x4xi8>
func.func @eight_bits(%x: tensor<2x3xi8>) -> tensor<2x2xf32> {
  %w = prim.constant [[127, -128, 1], [2, 3, 4]] : tensor<2x3xi8>
  %scales = prim.constant [[0.5], [0.25]] : tensor<2x1xf32>
  %b = prim.constant [1.0, 2.0] : tensor<2xf32>
  %0 = gen.integer_linear %x, %w, %scales, %b, zero_point = -1 : tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}

// Eight weights take a word, and the scales of the groups are short as that loses nothing.
// X86-LABEL: @four_bits_in_groups(
// X86: prim.constant {{.*}} : tensor<1x1x8x16x4xi8>
// X86: prim.constant {{.*}} : tensor<1x1x2x16xbf16>
func.func @four_bits_in_groups(%x: tensor<1x64xf32>) -> tensor<1x1xf32> {
  %w = prim.constant -8 : tensor<1x64xi8>
  %scales = prim.constant [[0.5, 0.25]] : tensor<1x2xf32>
  %b = prim.constant 0.0 : tensor<1xf32>
  %0 = gen.integer_linear %x, %w, %scales, %b, bits = 4 : tensor<1x1xf32>
  return %0 : tensor<1x1xf32>
}

// X86-LABEL: @other_scales_stay_wide(
// X86: prim.constant {{.*}} : tensor<1x1x2x16xf32>
func.func @other_scales_stay_wide(%x: tensor<1x64xi8>) -> tensor<1x1xf32> {
  %w = prim.constant 63 : tensor<1x64xi8>
  %scales = prim.constant [[0.1, 0.25]] : tensor<1x2xf32>
  %b = prim.constant 0.0 : tensor<1xf32>
  %0 = gen.integer_linear %x, %w, %scales, %b, bits = 7 : tensor<1x1xf32>
  return %0 : tensor<1x1xf32>
}

// X86-LABEL: @a_window(
// X86: gen.call @integer_conv_0(
func.func @a_window(%x: tensor<1x3x2x2xi8>) -> tensor<1x2x1x1xf32> {
  %w = prim.constant 5 : tensor<1x2x2x2xi8>
  %scales = prim.constant 0.5 : tensor<1x1xf32>
  %b = prim.constant 1.0 : tensor<1xf32>
  %0 = gen.integer_conv2d %x, %w, %scales, %b, zero_point = 2 : tensor<1x2x1x1xf32>
  return %0 : tensor<1x2x1x1xf32>
}

// X86-LABEL: gen.library "avx2"
// X86: func.func @integer_linear_0
// X86-NOT: into_halves
// X86: gen.unpack "even_bytes"
// X86: gen.dot "halves"
// X86-NOT: into_halves
// X86: func.func @integer_linear_1
// X86: gen.saturate
// X86: gen.unpack "low_nibbles"
// X86: gen.dot "into_halves"
// X86-NEXT: gen.accumulate "halves"
// X86: func.func @integer_linear_2
// X86: gen.dot "into_halves"
// X86: gen.dot "halves"
// X86-NEXT: gen.accumulate "words"
// X86-LABEL: gen.library "avx512_vnni"
// X86: gen.dot "unsigned_bytes"

// ARM: gen.library "neon"
// ARM: gen.library "neon_dot"
// ARM: gen.dot "bytes"
// ARM: gen.library "neon_i8mm"

// PLAIN: gen.library "neon"
// PLAIN-NOT: gen.library
