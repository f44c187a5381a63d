// RUN: xdsl-opt %s --split-input-file -p 'fuse-kernels,schedule-kernels{target="arm64"},lower-kernels-to-loops{target="arm64"}' | filecheck %s

// CHECK-LABEL: @a_large_table_is_stored_once(
// CHECK-NOT: tensor<1024x33xbf16>
// CHECK: gen.call @to_copy_embedding_0(%at,
// CHECK: func.func @to_copy_embedding_0({{.*}}, %weights: memref<33792xbf16>
func.func @a_large_table_is_stored_once(%at: tensor<1xi64>) -> tensor<1x1024xf32> {
  %w = prim.constant 0.5 : tensor<1024x33xbf16>
  %0 = aten._to_copy %w, dtype = f32 : tensor<1024x33xf32>
  %1 = aten.embedding %0, %at : tensor<1x33xf32>
  %2 = aten.linear %1, %0 : tensor<1x1024xf32>
  return %2 : tensor<1x1024xf32>
}

// -----

// CHECK-LABEL: @a_small_table_is_read_by_rows_and_the_bias_lies_apart(
// CHECK: gen.call @to_copy_embedding_0(%w, %at)
// CHECK: func.func @linear_0({{.*}}: memref<4xf32>, {{.*}}: memref<32xf16>, {{.*}}: memref<8xf32>, %result
// CHECK-NOT: %widened
func.func @a_small_table_is_read_by_rows_and_the_bias_lies_apart(%at: tensor<1xi64>) -> tensor<1x8xf32> {
  %w = prim.constant 0.5 : tensor<8x4xf16>
  %b = prim.constant 0.1 : tensor<8xf32>
  %0 = aten._to_copy %w, dtype = f32 : tensor<8x4xf32>
  %1 = aten.embedding %0, %at : tensor<1x4xf32>
  %2 = aten.linear %1, %0, bias = %b : tensor<1x8xf32>
  return %2 : tensor<1x8xf32>
}

// -----

// CHECK-LABEL: @many_rows_share_a_widened_panel(
// CHECK: %widened = {{.*}}memref.alloca
func.func @many_rows_share_a_widened_panel(%x: tensor<24x4xf32>) -> tensor<24x8xf32> {
  %w = prim.constant 0.5 : tensor<8x4xf16>
  %0 = aten._to_copy %w, dtype = f32 : tensor<8x4xf32>
  %1 = aten.linear %x, %0 : tensor<24x8xf32>
  return %1 : tensor<24x8xf32>
}
