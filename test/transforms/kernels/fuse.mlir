// RUN: xdsl-opt %s -p fuse-kernels | filecheck %s
// RUN: xdsl-opt %s -p fuse-kernels | xdsl-opt | filecheck %s

!rows = tensor<?x4xf32, #aten.dims<n where n in [1, 8]>>

// CHECK-LABEL: @a_product_takes_the_ops_after_it_but_not_those_before(
// CHECK: gen.fused
// CHECK-NEXT: aten.exp
// CHECK-NEXT: prim.yield
// CHECK: gen.fused
// CHECK-NEXT: aten.matmul
// CHECK-NEXT: aten.tanh
// CHECK-NEXT: aten.add.Tensor
// CHECK-NEXT: prim.yield
func.func @a_product_takes_the_ops_after_it_but_not_those_before(%x: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %0 = aten.exp %x : tensor<4x4xf32>
  %1 = aten.matmul %0, %x : tensor<4x4xf32>
  %2 = aten.tanh %1 : tensor<4x4xf32>
  %3 = aten.add.Tensor %2, %x : tensor<4x4xf32>
  return %3 : tensor<4x4xf32>
}

// CHECK-LABEL: @a_result_that_is_needed_outside_ends_its_kernel(
// CHECK: aten.matmul
// CHECK-NEXT: prim.yield
// CHECK: gen.fused
// CHECK-NEXT: aten.tanh
func.func @a_result_that_is_needed_outside_ends_its_kernel(%x: tensor<4x4xf32>) -> (tensor<4x4xf32>, tensor<4x4xf32>) {
  %0 = aten.matmul %x, %x : tensor<4x4xf32>
  %1 = aten.tanh %0 : tensor<4x4xf32>
  return %0, %1 : tensor<4x4xf32>, tensor<4x4xf32>
}

// CHECK-LABEL: @a_product_writes_its_rows_in_any_order(
// CHECK: aten.matmul
// CHECK-NEXT: aten.permute
func.func @a_product_writes_its_rows_in_any_order(%x: tensor<2x4x4xf32>) -> tensor<4x2x4xf32> {
  %0 = aten.matmul %x, %x : tensor<2x4x4xf32>
  %1 = aten.permute %0, dims = [1, 0, 2] : tensor<4x2x4xf32>
  return %1 : tensor<4x2x4xf32>
}

// CHECK-LABEL: @a_product_does_not_write_columns(
// CHECK: aten.matmul
// CHECK-NEXT: prim.yield
func.func @a_product_does_not_write_columns(%x: tensor<2x4x4xf32>) -> tensor<2x4x4xf32> {
  %0 = aten.matmul %x, %x : tensor<2x4x4xf32>
  %1 = aten.permute %0, dims = [0, 2, 1] : tensor<2x4x4xf32>
  return %1 : tensor<2x4x4xf32>
}

// CHECK-LABEL: @a_mean_of_rows_joins_what_uses_it(
// CHECK-NEXT: gen.fused
// CHECK-NEXT: aten.mean.dim
// CHECK-NEXT: aten.sub.Tensor
func.func @a_mean_of_rows_joins_what_uses_it(%x: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %0 = aten.mean.dim %x, dim = [1], keepdim = true : tensor<3x1xf32>
  %1 = aten.sub.Tensor %x, %0 : tensor<3x4xf32>
  return %1 : tensor<3x4xf32>
}

// CHECK-LABEL: @a_mean_of_columns_is_not_taken_again_for_each_row(
// CHECK: aten.mean.dim
// CHECK-NEXT: prim.yield
func.func @a_mean_of_columns_is_not_taken_again_for_each_row(%x: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %0 = aten.mean.dim %x, dim = [0], keepdim = true : tensor<1x4xf32>
  %1 = aten.sub.Tensor %x, %0 : tensor<3x4xf32>
  return %1 : tensor<3x4xf32>
}

// CHECK-LABEL: @the_parts_of_a_join_are_computed_in_place(
// CHECK-NEXT: gen.fused
// CHECK-NEXT: aten.matmul
// CHECK-NEXT: aten.exp
// CHECK-NEXT: aten.cat
func.func @the_parts_of_a_join_are_computed_in_place(%x: tensor<4x4xf32>) -> tensor<4x8xf32> {
  %0 = aten.matmul %x, %x : tensor<4x4xf32>
  %1 = aten.exp %x : tensor<4x4xf32>
  %2 = aten.cat [%0, %1], dim = 1 : tensor<4x8xf32>
  return %2 : tensor<4x8xf32>
}

// CHECK-LABEL: @a_part_that_is_joined_twice_is_computed_once(
// CHECK: aten.exp
// CHECK-NEXT: prim.yield
func.func @a_part_that_is_joined_twice_is_computed_once(%x: tensor<4x4xf32>) -> tensor<4x8xf32> {
  %0 = aten.exp %x : tensor<4x4xf32>
  %1 = aten.cat [%0, %0], dim = 1 : tensor<4x8xf32>
  return %1 : tensor<4x8xf32>
}

// CHECK-LABEL: @a_number_goes_into_the_kernel(
// CHECK-NEXT: gen.fused({{%[^ ]*}} = %x) ->
// CHECK-NEXT: prim.constant 2.0
func.func @a_number_goes_into_the_kernel(%x: tensor<4xf32>) -> tensor<4xf32> {
  %two = prim.constant 2.0 : tensor<1xf32>
  %0 = aten.mul.Tensor %x, %two : tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @a_number_that_is_a_bias_too_stays_an_operand(
// CHECK: gen.fused({{.*}} = %two
// CHECK-NOT: prim.constant
// CHECK: prim.yield
func.func @a_number_that_is_a_bias_too_stays_an_operand(%x: tensor<3x1xf32>) -> tensor<3x1xf32> {
  %two = prim.constant 2.0 : tensor<1xf32>
  %w = prim.constant 0.5 : tensor<1x1xf32>
  %0 = aten.mul.Tensor %x, %two : tensor<3x1xf32>
  %1 = aten.linear %x, %w, %two : tensor<3x1xf32>
  %2 = aten.add.Tensor %0, %1 : tensor<3x1xf32>
  return %2 : tensor<3x1xf32>
}

// CHECK-LABEL: @a_size_that_varies_is_an_operand(
// CHECK-NEXT: [[N:%.*]] = aten.sym_size.int %x
// CHECK-NEXT: gen.fused({{.*}} = %x, {{.*}} = [[N]])
func.func @a_size_that_varies_is_an_operand(%x: !rows) -> !rows {
  %0 = aten.exp %x : !rows
  return %0 : !rows
}

// CHECK-LABEL: @a_view_at_the_end_is_free_outside(
// CHECK: prim.yield
// CHECK-NEXT: }
// CHECK-NEXT: aten.view
func.func @a_view_at_the_end_is_free_outside(%x: tensor<2x4xf32>) -> tensor<8xf32> {
  %0 = aten.exp %x : tensor<2x4xf32>
  %1 = aten.view %0, size = [8] : tensor<8xf32>
  return %1 : tensor<8xf32>
}

// CHECK-LABEL: @a_lookup_joins_what_uses_all_of_it(
// CHECK: aten.embedding
// CHECK-NEXT: aten.exp
func.func @a_lookup_joins_what_uses_all_of_it(%table: tensor<3x4xf32>, %ids: tensor<5xi64>) -> tensor<5x4xf32> {
  %0 = aten.embedding %table, %ids : tensor<5x4xf32>
  %1 = aten.exp %0 : tensor<5x4xf32>
  return %1 : tensor<5x4xf32>
}

// CHECK-LABEL: @a_lookup_tests_the_positions_that_a_slice_drops(
// CHECK: aten.embedding
// CHECK-NEXT: prim.yield
func.func @a_lookup_tests_the_positions_that_a_slice_drops(%table: tensor<3x4xf32>, %ids: tensor<5xi64>) -> tensor<2x4xf32> {
  %0 = aten.embedding %table, %ids : tensor<5x4xf32>
  %1 = aten.slice.Tensor %0, dim = 0, start = 0, end = 2 : tensor<2x4xf32>
  return %1 : tensor<2x4xf32>
}
