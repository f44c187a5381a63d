// RUN: xdsl-opt %s -p guard-special-values,guard-special-values | filecheck %s
// RUN: xdsl-opt %s -p 'guard-special-values{exact_nonfinite=true}' | filecheck %s --check-prefix EXACT

// EXACT-NOT: prim.assert

// CHECK-LABEL: @a_small_model_is_repeated_on_kernels(
// CHECK: [[FAST:%.*]] = aten.linear %x
// CHECK: [[SQUARES:%.*]] = prim.sum_of_squares %x
// CHECK-NEXT: [[OK:%.*]] = aten.lt.Scalar [[SQUARES]]
// CHECK-NEXT: prim.cond [[OK]]
// CHECK-NEXT: prim.yield [[FAST]]
// CHECK: aten.linear %x
// CHECK: {prim.exact = "kernels"}
// CHECK-NOT: prim.cond
// CHECK: return
func.func @a_small_model_is_repeated_on_kernels(%x: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %w = prim.constant [[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>
  %0 = aten.linear %x, %w : tensor<3x2xf32>
  return %0 : tensor<3x2xf32>
}

// CHECK-LABEL: @one_check_on_the_input_covers_a_large_model(
// CHECK-NEXT: prim.sum_of_squares %x
// CHECK: prim.assert {{%.*}}, "input 0 holds NaN
// CHECK-NOT: prim.sum_of_squares
// CHECK: return
// EXACT-LABEL: @one_check_on_the_input_covers_a_large_model(
// EXACT: {prim.exact = "mixed"}
// EXACT-NOT: prim.assert
func.func @one_check_on_the_input_covers_a_large_model(%x: tensor<1x160xf32>) -> tensor<1xf32> {
  %w = prim.constant 0.01 : tensor<160x160xf32>
  %0 = aten.neg %x : tensor<1x160xf32>
  %1 = aten.linear %0, %w : tensor<1x160xf32>
  %2 = aten.add.Tensor %1, %x : tensor<1x160xf32>
  %3 = aten.linear %2, %w : tensor<1x160xf32>
  %4 = aten.amax %3, dim = [1] : tensor<1xf32>
  return %4 : tensor<1xf32>
}

// CHECK-LABEL: @columns_that_no_layer_reads_may_hold_anything(
// CHECK: [[USED:%.*]] = aten.slice.Tensor %x
// CHECK: prim.sum_of_squares [[USED]]
func.func @columns_that_no_layer_reads_may_hold_anything(%x: tensor<1x200xf32>) -> tensor<1x160xf32> {
  %w = prim.constant 0.01 : tensor<160x160xf32>
  %0 = aten.slice.Tensor %x, dim = 1, end = 160 : tensor<1x160xf32>
  %1 = aten.linear %0, %w : tensor<1x160xf32>
  return %1 : tensor<1x160xf32>
}

// CHECK-LABEL: @slices_that_cover_an_input_share_a_check(
// CHECK-NEXT: prim.sum_of_squares %x
// CHECK-NOT: prim.sum_of_squares
// CHECK: return
func.func @slices_that_cover_an_input_share_a_check(%x: tensor<2x160xf32>) -> (tensor<1x160xf32>, tensor<1x160xf32>) {
  %w = prim.constant 0.01 : tensor<160x160xf32>
  %0 = aten.slice.Tensor %x, dim = 0, end = 1 : tensor<1x160xf32>
  %1 = aten.slice.Tensor %x, dim = 0, start = 1 : tensor<1x160xf32>
  %2 = aten.linear %0, %w : tensor<1x160xf32>
  %3 = aten.linear %1, %w : tensor<1x160xf32>
  return %2, %3 : tensor<1x160xf32>, tensor<1x160xf32>
}

// CHECK-LABEL: @a_model_that_tests_for_nan_gets_results(
// CHECK-NOT: prim.assert
// CHECK: {prim.exact = "mixed"}
func.func @a_model_that_tests_for_nan_gets_results(%x: tensor<1x160xf32>) -> tensor<1x160xi1> {
  %w = prim.constant 0.01 : tensor<160x160xf32>
  %0 = aten.linear %x, %w : tensor<1x160xf32>
  %1 = aten.isnan %0 : tensor<1x160xi1>
  return %1 : tensor<1x160xi1>
}

// CHECK-LABEL: @token_ids_and_a_causal_mask_need_no_check(
// CHECK-NOT: prim.sum_of_squares
// CHECK: return
func.func @token_ids_and_a_causal_mask_need_no_check(%ids: tensor<2xi64>) -> tensor<2x2xf32> {
  %table = prim.constant [[1.0, 2.0], [3.0, -4.0]] : tensor<2x2xf32>
  %mask = prim.constant [[0.0, -inf], [0.0, 0.0]] : tensor<2x2xf32>
  %0 = aten.embedding %table, %ids : tensor<2x2xf32>
  %1 = aten.matmul %0, %0 : tensor<2x2xf32>
  %2 = aten.add.Tensor %1, %mask : tensor<2x2xf32>
  %3 = aten._softmax %2, dim = 1, half_to_float = false : tensor<2x2xf32>
  %4 = aten.matmul %3, %0 : tensor<2x2xf32>
  return %4 : tensor<2x2xf32>
}

// CHECK-LABEL: @a_mask_that_may_hide_a_row_is_checked_after_the_product(
// CHECK: aten._softmax
// CHECK-NEXT: [[MIXED:%.*]] = aten.matmul
// CHECK: prim.sum_of_squares [[MIXED]]
// CHECK: prim.cond
func.func @a_mask_that_may_hide_a_row_is_checked_after_the_product(%ids: tensor<2xi64>) -> tensor<2x2xf32> {
  %table = prim.constant [[1.0, 2.0], [3.0, -4.0]] : tensor<2x2xf32>
  %mask = prim.constant [[-inf, -inf], [0.0, 0.0]] : tensor<2x2xf32>
  %0 = aten.embedding %table, %ids : tensor<2x2xf32>
  %1 = aten.add.Tensor %0, %mask : tensor<2x2xf32>
  %2 = aten._softmax %1, dim = 1, half_to_float = false : tensor<2x2xf32>
  %3 = aten.matmul %2, %0 : tensor<2x2xf32>
  return %3 : tensor<2x2xf32>
}

// CHECK-LABEL: @in_a_large_model_only_what_may_underflow_is_repeated(
// CHECK: prim.assert
// CHECK: } else {
// CHECK-NEXT: [[PROBABILITIES:%.*]] = aten._softmax
// CHECK-NEXT: aten.log [[PROBABILITIES]]
// CHECK: {prim.exact = "kernels"}
func.func @in_a_large_model_only_what_may_underflow_is_repeated(%x: tensor<1x160xf32>) -> tensor<1x160xf32> {
  %w = prim.constant 0.01 : tensor<160x160xf32>
  %0 = aten.linear %x, %w : tensor<1x160xf32>
  %1 = aten._softmax %0, dim = 1, half_to_float = false : tensor<1x160xf32>
  %2 = aten.log %1 : tensor<1x160xf32>
  return %2 : tensor<1x160xf32>
}

// CHECK-LABEL: @only_an_angle_that_may_be_large_is_checked(
// CHECK-NOT: prim.cond
// CHECK: aten.sin %small
// CHECK: } else {
// CHECK-NEXT: aten.cos %any
// CHECK-NEXT: prim.yield
func.func @only_an_angle_that_may_be_large_is_checked(%x: tensor<4xi16>, %y: tensor<4xi64>) -> (tensor<4xf32>, tensor<4xf32>) {
  %small = aten._to_copy %x, dtype = f32 : tensor<4xf32>
  %any = aten._to_copy %y, dtype = f32 : tensor<4xf32>
  %0 = aten.sin %small : tensor<4xf32>
  %1 = aten.cos %any : tensor<4xf32>
  return %0, %1 : tensor<4xf32>, tensor<4xf32>
}

// CHECK-LABEL: @a_branch_ends_before_an_index_is_used(
// CHECK: [[INDEX:%.*]] = prim.cond
// CHECK: prim.exact
// CHECK-NEXT: aten.index_select %table, dim = 0, index = [[INDEX]]
func.func @a_branch_ends_before_an_index_is_used(%x: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %table = prim.constant [[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>
  %0 = aten.linear %x, %table : tensor<3x2xf32>
  %1 = aten.argmax %0, dim = 1 : tensor<3xi64>
  %2 = aten.index_select %table, dim = 0, index = %1 : tensor<3x2xf32>
  return %2 : tensor<3x2xf32>
}

// CHECK-LABEL: @state_that_only_layers_write_needs_no_check(
// CHECK-NOT: prim.sum_of_squares
// CHECK: return
func.func @state_that_only_layers_write_needs_no_check() -> tensor<1x2xf32> {
  %w = prim.constant [[0.5, 0.25], [-0.5, 0.5]] : tensor<2x2xf32>
  %first = prim.constant 1.0 : tensor<1x2xf32>
  %state = prim.read_state "bounded", %first : tensor<1x2xf32>
  %0 = aten.linear %state, %w : tensor<1x2xf32>
  prim.write_state %state, %0
  return %0 : tensor<1x2xf32>
}

// CHECK-LABEL: @state_that_holds_an_input_is_checked(
// CHECK: prim.sum_of_squares %state
// CHECK: prim.assert
func.func @state_that_holds_an_input_is_checked(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %w = prim.constant [[0.5, 0.25], [-0.5, 0.5]] : tensor<2x2xf32>
  %first = prim.constant 1.0 : tensor<1x2xf32>
  %state = prim.read_state "unbounded", %first : tensor<1x2xf32>
  %0 = aten.linear %state, %w : tensor<1x2xf32>
  prim.write_state %state, %x
  return %0 : tensor<1x2xf32>
}

// CHECK-LABEL: @a_large_model_may_pool_its_own_mask(
// CHECK: } else {
// CHECK-NEXT: aten.avg_pool2d
func.func @a_large_model_may_pool_its_own_mask(%x: tensor<1x1x2x160xf32>) -> tensor<1x1x1x80xf32> {
  %w = prim.constant 0.01 : tensor<160x160xf32>
  %mask = prim.constant [[0.0], [-1.0e+30]] : tensor<2x1xf32>
  %0 = aten.linear %x, %w : tensor<1x1x2x160xf32>
  %1 = aten.add.Tensor %0, %mask : tensor<1x1x2x160xf32>
  %2 = aten.avg_pool2d %1, kernel_size = [2, 2] : tensor<1x1x1x80xf32>
  return %2 : tensor<1x1x1x80xf32>
}

// CHECK-LABEL: @many_keys_are_checked_by_their_few_scores(
// CHECK-NEXT: [[SCORES:%.*]] = aten.matmul %query, %keys
// CHECK-NOT: prim.sum_of_squares %keys
// CHECK: prim.sum_of_squares [[SCORES]]
func.func @many_keys_are_checked_by_their_few_scores(%query: tensor<1x16xf32>, %keys: tensor<16x50xf32>) -> tensor<1x50xf32> {
  %0 = aten.matmul %query, %keys : tensor<1x50xf32>
  return %0 : tensor<1x50xf32>
}

// CHECK-LABEL: @a_sum_before_a_layer_is_checked_and_not_repaired(
// CHECK: [[SUM:%.*]] = aten.sum.dim_IntList
// CHECK-NEXT: prim.sum_of_squares [[SUM]]
// CHECK-NOT: prim.sum_of_squares
// CHECK: return
func.func @a_sum_before_a_layer_is_checked_and_not_repaired(%x: tensor<9x160xf32>) -> tensor<160xf32> {
  %w = prim.constant 0.01 : tensor<160x160xf32>
  %0 = aten.exp %x : tensor<9x160xf32>
  %1 = aten.sum.dim_IntList %0, dim = [0] : tensor<160xf32>
  %2 = aten.linear %1, %w : tensor<160xf32>
  return %2 : tensor<160xf32>
}

// CHECK-LABEL: @a_branch_yields_the_members_of_a_tuple_however_late_they_are_taken(
// CHECK: aten.max_pool2d_with_indices
// CHECK-NEXT: prim.getitem {{.*}}, 0
// CHECK-NEXT: [[INDICES:%.*]] = prim.getitem {{.*}}, 1
// CHECK: [[COUNT:%.*]] = aten._to_copy
// CHECK: prim.cond
// CHECK-NEXT: prim.yield [[INDICES]], [[COUNT]]
func.func @a_branch_yields_the_members_of_a_tuple_however_late_they_are_taken(%x: tensor<1x2x4x4xf32>) -> (tensor<1x2x2x2xi64>, tensor<1x2x2x2xi64>) {
  %pooled = aten.max_pool2d_with_indices %x, kernel_size = [2, 2] : tuple<tensor<1x2x2x2xf32>, tensor<1x2x2x2xi64>>
  %values = prim.getitem %pooled, 0 : tensor<1x2x2x2xf32>
  %positive = aten.gt.Scalar %values, other = 0.0 : tensor<1x2x2x2xi1>
  %count = aten._to_copy %positive, dtype = i64 : tensor<1x2x2x2xi64>
  %y = aten.neg %count : tensor<1x2x2x2xi64>
  %indices = prim.getitem %pooled, 1 : tensor<1x2x2x2xi64>
  return %y, %indices : tensor<1x2x2x2xi64>, tensor<1x2x2x2xi64>
}

// CHECK-LABEL: @a_branch_yields_the_members_of_an_unpacked_tuple(
// CHECK: [[VALUES:%.*]], [[INDICES:%.*]] = prim.list_unpack
// CHECK: prim.cond
// CHECK-NEXT: prim.yield [[VALUES]], [[INDICES]]
func.func @a_branch_yields_the_members_of_an_unpacked_tuple(%x: tensor<1x2x4x4xf32>) -> (tensor<1x2x2x2xf32>, tensor<1x2x2x2xi64>) {
  %pooled = aten.max_pool2d_with_indices %x, kernel_size = [2, 2] : tuple<tensor<1x2x2x2xf32>, tensor<1x2x2x2xi64>>
  %values, %indices = prim.list_unpack %pooled : tensor<1x2x2x2xf32>, tensor<1x2x2x2xi64>
  return %values, %indices : tensor<1x2x2x2xf32>, tensor<1x2x2x2xi64>
}
