// RUN: xdsl-opt %s -p 'prepare-kernels,fuse-kernels' | filecheck %s --check-prefixes=CHECK,WIDE
// RUN: xdsl-opt %s -p 'prepare-kernels{target="arm64" precision="fp16"},fuse-kernels' | xdsl-opt | filecheck %s --check-prefixes=CHECK,HALF

// CHECK-LABEL: @each_layer_widens_the_weight_that_it_reads(
// CHECK: [[WEIGHT:%.*]] = prim.constant {{.*}} : tensor<40x40xf16>
// CHECK-NEXT: gen.fused({{%.*}} = [[WEIGHT]], {{%.*}} = %x)
// CHECK-NEXT: aten._to_copy
// WIDE-NEXT: aten.linear
// WIDE-NOT: gen.in_half
// HALF-NEXT: aten.linear {{.*}}gen.in_half
// CHECK: gen.fused({{%.*}} = [[WEIGHT]],
// CHECK-NEXT: aten._to_copy
// WIDE-NEXT: aten.linear
// WIDE-NOT: gen.in_half
// HALF-NEXT: aten.linear {{.*}}gen.in_half
func.func @each_layer_widens_the_weight_that_it_reads(%x: tensor<2x40xf32>) -> tensor<2x40xf32> {
  %w = prim.constant 0.5 : tensor<40x40xf16>
  %0 = aten._to_copy %w, dtype = f32 : tensor<40x40xf32>
  %1 = aten.linear %x, %0 : tensor<2x40xf32>
  %2 = aten.linear %1, %0 : tensor<2x40xf32>
  return %2 : tensor<2x40xf32>
}

// CHECK-LABEL: @bf16_becomes_f16_only_for_arithmetic_in_f16(
// WIDE: prim.constant {{.*}} : tensor<40x40xbf16>
// HALF: prim.constant {{.*}} : tensor<40x40xf16>
// HALF: gen.in_half
func.func @bf16_becomes_f16_only_for_arithmetic_in_f16(%x: tensor<2x40xf32>) -> tensor<2x40xf32> {
  %w = prim.constant 0.5 : tensor<40x40xbf16>
  %0 = aten._to_copy %w, dtype = f32 : tensor<40x40xf32>
  %1 = aten.linear %x, %0 : tensor<2x40xf32>
  return %1 : tensor<2x40xf32>
}

// CHECK-LABEL: @bf16_that_f16_cannot_hold_stays(
// CHECK: prim.constant {{.*}} : tensor<40x40xbf16>
// CHECK-NOT: gen.in_half
func.func @bf16_that_f16_cannot_hold_stays(%x: tensor<2x40xf32>) -> tensor<2x40xf32> {
  %w = prim.constant 131072.0 : tensor<40x40xbf16>
  %0 = aten._to_copy %w, dtype = f32 : tensor<40x40xf32>
  %1 = aten.linear %x, %0 : tensor<2x40xf32>
  return %1 : tensor<2x40xf32>
}

// CHECK-LABEL: @a_large_bias_keeps_a_layer_in_f32(
// CHECK: gen.fused
// CHECK-NOT: gen.in_half
func.func @a_large_bias_keeps_a_layer_in_f32(%x: tensor<2x40xf32>) -> tensor<2x40xf32> {
  %w = prim.constant 0.5 : tensor<40x40xf16>
  %b = prim.constant 100000.0 : tensor<40xf32>
  %0 = aten._to_copy %w, dtype = f32 : tensor<40x40xf32>
  %1 = aten.linear %x, %0, bias = %b : tensor<2x40xf32>
  return %1 : tensor<2x40xf32>
}

// CHECK-LABEL: @a_long_row_of_one_sign_keeps_a_layer_in_f32(
// CHECK: gen.fused
// CHECK-NOT: gen.in_half
func.func @a_long_row_of_one_sign_keeps_a_layer_in_f32(%x: tensor<2x129xf32>) -> tensor<2x9xf32> {
  %w = prim.constant 0.5 : tensor<9x129xf16>
  %0 = aten._to_copy %w, dtype = f32 : tensor<9x129xf32>
  %1 = aten.linear %x, %0 : tensor<2x9xf32>
  return %1 : tensor<2x9xf32>
}

// CHECK-LABEL: @a_padded_convolution_keeps_its_short_filter(
// CHECK: prim.constant {{.*}} : tensor<12x3x3x12xf16>
// HALF: xnnpack.conv2d {{.*}}gen.in_half
func.func @a_padded_convolution_keeps_its_short_filter(%x: tensor<1x12x4x4xf32>) -> tensor<1x12x4x4xf32> {
  %w = prim.constant 0.5 : tensor<12x12x3x3xf16>
  %0 = aten._to_copy %w, dtype = f32 : tensor<12x12x3x3xf32>
  %1 = aten.conv2d %x, %0, padding = [1, 1] : tensor<1x12x4x4xf32>
  return %1 : tensor<1x12x4x4xf32>
}

// CHECK-LABEL: @a_transposed_convolution_stays_in_f32(
// CHECK: prim.constant {{.*}} : tensor<12x3x3x12xf16>
// CHECK: xnnpack.conv2d
// CHECK-NOT: gen.in_half
func.func @a_transposed_convolution_stays_in_f32(%x: tensor<1x12x2x2xf32>) -> tensor<1x12x4x4xf32> {
  %w = prim.constant 0.5 : tensor<12x12x3x3xf16>
  %0 = aten._to_copy %w, dtype = f32 : tensor<12x12x3x3xf32>
  %1 = aten.conv_transpose2d.input %x, %0 : tensor<1x12x4x4xf32>
  return %1 : tensor<1x12x4x4xf32>
}

// CHECK-LABEL: @a_left_factor_is_widened_first(
// CHECK: gen.fused
// CHECK-NEXT: aten._to_copy
// CHECK-NEXT: prim.yield
func.func @a_left_factor_is_widened_first(%x: tensor<40x2xf32>) -> tensor<40x2xf32> {
  %w = prim.constant 0.5 : tensor<40x40xf16>
  %0 = aten._to_copy %w, dtype = f32 : tensor<40x40xf32>
  %1 = aten.matmul %0, %x : tensor<40x2xf32>
  return %1 : tensor<40x2xf32>
}

// CHECK-LABEL: @an_op_outside_kernels_keeps_the_cast_of_its_weight(
// CHECK: [[WEIGHT:%.*]] = aten._to_copy %w{{.*}}gen.declined = "no kernel needs the whole constant widened"
// CHECK: aten.conv_transpose2d.input %x, [[WEIGHT]]
func.func @an_op_outside_kernels_keeps_the_cast_of_its_weight(%x: tensor<1x12x2x2xf32>) -> tensor<1x12x6x6xf32> {
  %w = prim.constant 0.5 : tensor<12x12x3x3xf16>
  %0 = aten._to_copy %w, dtype = f32 : tensor<12x12x3x3xf32>
  %1 = aten.conv_transpose2d.input %x, %0, dilation = [2, 2] : tensor<1x12x6x6xf32>
  return %1 : tensor<1x12x6x6xf32>
}

// CHECK-LABEL: @a_weight_that_is_a_vector_is_no_layer(
// CHECK-NOT: gen.in_half
// CHECK: return
func.func @a_weight_that_is_a_vector_is_no_layer(%x: tensor<2x3xf32>, %w: tensor<3xf32>) -> tensor<2xf32> {
  %0 = aten.linear %x, %w : tensor<2xf32>
  return %0 : tensor<2xf32>
}
