// RUN: xdsl-opt %s -p widen-half,block-attention | filecheck %s

// CHECK-LABEL: func.func @each_head_reads_its_filled_rows_in_place(
// CHECK:         [[CACHE:%.*]] = aten.index_put
// CHECK-DAG:     prim.subview [[CACHE]], 0, [1, {{%.*}}, 2] : tensor<1x?x2xf16
// CHECK-DAG:     prim.subview [[CACHE]], 16, [1, {{%.*}}, 2] : tensor<1x?x2xf16
// CHECK-NOT:     aten.slice.Tensor [[CACHE]]
// CHECK:         aten.cat
func.func @each_head_reads_its_filled_rows_in_place(%new: tensor<2x?x2xf16, #aten.dims<n where n in [1, 8]>>, %q: tensor<2x3x2xf32>) -> tensor<2x3x2xf32> {
  %zeros = prim.constant 0.0 : tensor<2x8x2xf16>
  %old = prim.read_state "cache", %zeros : tensor<2x8x2xf16>
  %n = aten.sym_size.int %new, dim = 1 : !aten.int<n where n in [1, 8]>
  %at = aten.arange.start_step 0, %n, dtype = i64 : tensor<?xi64, #aten.dims<n where n in [1, 8]>>
  %cache = aten.index_put %old, [none, %at], %new : tensor<2x8x2xf16>
  prim.write_state %old, %cache
  %short = aten.slice.Tensor %cache, dim = 1, start = 0, end = %n : tensor<2x?x2xf16, #aten.dims<n where n in [1, 8]>>
  %rows = aten._to_copy %short, dtype = f32 : tensor<2x?x2xf32, #aten.dims<n where n in [1, 8]>>
  %keys = aten.permute %rows, dims = [0, 2, 1] : tensor<2x2x?xf32, #aten.dims<n where n in [1, 8]>>
  %0 = aten.matmul %q, %keys : tensor<2x3x?xf32, #aten.dims<n where n in [1, 8]>>
  %1 = aten._softmax %0, dim = 2, half_to_float = false : tensor<2x3x?xf32, #aten.dims<n where n in [1, 8]>>
  %2 = aten.matmul %1, %rows : tensor<2x3x2xf32>
  func.return %2 : tensor<2x3x2xf32>
}

// CHECK-LABEL: @two_heads_of_the_filled_rows_are_not_one_run(
// CHECK: %filled = aten.slice.Tensor %cache, dim = 1, end = %n :
// CHECK-NEXT: %heads = aten.slice.Tensor %filled, end = 2 :
func.func @two_heads_of_the_filled_rows_are_not_one_run(%cache: tensor<3x8x2xf32>, %new: tensor<?xf32, #aten.dims<n where n in [2, 8]>>) -> tensor<2x?x2xf32, #aten.dims<n where n in [2, 8]>> {
  %n = aten.sym_size.int %new, dim = 0 : !aten.int<n where n in [2, 8]>
  %filled = aten.slice.Tensor %cache, dim = 1, end = %n : tensor<3x?x2xf32, #aten.dims<n where n in [2, 8]>>
  %heads = aten.slice.Tensor %filled, end = 2 : tensor<2x?x2xf32, #aten.dims<n where n in [2, 8]>>
  return %heads : tensor<2x?x2xf32, #aten.dims<n where n in [2, 8]>>
}

// CHECK-LABEL: @first_column_of_the_filled_rows_is_no_head(
// CHECK-NOT: prim.subview
// CHECK: return
func.func @first_column_of_the_filled_rows_is_no_head(%cache: tensor<2x8x2xf32>, %new: tensor<?xf32, #aten.dims<n where n in [2, 8]>>) -> tensor<1x?x2xf32, #aten.dims<n where n in [2, 8]>> {
  %n = aten.sym_size.int %new, dim = 0 : !aten.int<n where n in [2, 8]>
  %filled = aten.slice.Tensor %cache, dim = 1, end = %n : tensor<2x?x2xf32, #aten.dims<n where n in [2, 8]>>
  %columns = aten.permute %filled, dims = [2, 1, 0] : tensor<2x?x2xf32, #aten.dims<n where n in [2, 8]>>
  %first = aten.slice.Tensor %columns, end = 1 : tensor<1x?x2xf32, #aten.dims<n where n in [2, 8]>>
  return %first : tensor<1x?x2xf32, #aten.dims<n where n in [2, 8]>>
}

// CHECK-LABEL: func.func @a_view_of_old_rows_keeps_them(
// CHECK:         prim.subview %old, 0, [{{%.*}}, 2]
func.func @a_view_of_old_rows_keeps_them(%new: tensor<?x2xf32, #aten.dims<n where n in [1, 8]>>) -> tensor<?x2xf32, #aten.dims<n where n in [1, 8]>> {
  %ones = prim.constant 1.0 : tensor<8x2xf32>
  %old = prim.read_state "rows", %ones : tensor<8x2xf32>
  %n = aten.sym_size.int %new, dim = 0 : !aten.int<n where n in [1, 8]>
  %before = aten.slice.Tensor %old, dim = 0, start = 0, end = %n : tensor<?x2xf32, #aten.dims<n where n in [1, 8]>>
  %at = aten.arange.start_step 0, %n, dtype = i64 : tensor<?xi64, #aten.dims<n where n in [1, 8]>>
  %rows = aten.index_put %old, [%at], %new {prim.indices_not_negative} : tensor<8x2xf32>
  prim.write_state %old, %rows
  func.return %before : tensor<?x2xf32, #aten.dims<n where n in [1, 8]>>
}

// CHECK-LABEL: func.func @a_large_run_of_an_input(
// CHECK-NEXT:    prim.subview %x, 65536, [1, 65536]
func.func @a_large_run_of_an_input(%x: tensor<3x65536xf32>) -> tensor<1x65536xf32> {
  %0 = aten.slice.Tensor %x, dim = 0, start = 1, end = 2 : tensor<1x65536xf32>
  %1 = aten.neg %0 : tensor<1x65536xf32>
  func.return %1 : tensor<1x65536xf32>
}

// CHECK-LABEL: func.func @scattered_small_and_computed_slices_stay(
// CHECK-NOT:     prim.subview
// CHECK:         return
func.func @scattered_small_and_computed_slices_stay(%x: tensor<2x65536xf32>) -> (tensor<2x32768xf32>, tensor<1x2xf32>, tensor<1x65536xf32>, tensor<2x65536xf32>) {
  %0 = aten.slice.Tensor %x, dim = 1, start = 0, end = 32768 : tensor<2x32768xf32>
  %flat = aten.view %x, size = [65536, 2] : tensor<65536x2xf32>
  %1 = aten.slice.Tensor %flat, dim = 0, start = 0, end = 1 : tensor<1x2xf32>
  %y = aten.neg %x : tensor<2x65536xf32>
  %2 = aten.slice.Tensor %y, dim = 0, start = 0, end = 1 : tensor<1x65536xf32>
  func.return %0, %1, %2, %y : tensor<2x32768xf32>, tensor<1x2xf32>, tensor<1x65536xf32>, tensor<2x65536xf32>
}
