// RUN: xdsl-opt %s -p simplify | filecheck %s

!t_nx2x3 = tensor<?x2x3xf32, #aten.dims<n where n in [2, 8]>>
!t_2nx3 = tensor<?x3xf32, #aten.dims<2 * n where n in [2, 8]>>

// CHECK-LABEL: @empty_result_needs_no_input(
// CHECK: [[C:%.*]] = prim.constant [] : tensor<0x3xf32>
// CHECK-NOT: aten.exp
// CHECK: return [[C]]
func.func @empty_result_needs_no_input(%x: tensor<0x3xf32>) -> tensor<0x3xf32> {
  %0 = aten.exp %x : tensor<0x3xf32>
  return %0 : tensor<0x3xf32>
}

// CHECK-LABEL: @copies_go(
// CHECK-NOT: aten.alias
// CHECK-NOT: aten.clone
// CHECK: return %x
func.func @copies_go(%x: tensor<3xf32>) -> tensor<3xf32> {
  %0 = aten.alias %x : tensor<3xf32>
  %1 = aten.clone %0 : tensor<3xf32>
  return %1 : tensor<3xf32>
}

// CHECK-LABEL: @dropout_at_inference(
// CHECK-NOT: aten.dropout
// CHECK: return %x
func.func @dropout_at_inference(%x: tensor<3xf32>) -> tensor<3xf32> {
  %0 = aten.dropout %x, p = 0.5, train = false : tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK-LABEL: @dropout_in_training_stays(
// CHECK: [[DROPOUT:%.*]] = aten.dropout %x, p = 0.5, train = true :
// CHECK: return [[DROPOUT]]
func.func @dropout_in_training_stays(%x: tensor<3xf32>) -> tensor<3xf32> {
  %0 = aten.dropout %x, p = 0.5, train = true : tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK-LABEL: @copy_casts_and_broadcasts(
// CHECK: [[CAST:%.*]] = aten._to_copy %y, dtype = f32 :
// CHECK: [[EXPAND:%.*]] = aten.expand [[CAST]], size = [2, 3] :
// CHECK: return [[EXPAND]]
func.func @copy_casts_and_broadcasts(%x: tensor<2x3xf32>, %y: tensor<3xi32>) -> tensor<2x3xf32> {
  %0 = aten.copy %x, %y : tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}

// CHECK-LABEL: @large_fill_is_not_stored(
// CHECK: [[C:%.*]] = prim.constant 7.0 : tensor<f32>
// CHECK: [[EXPAND:%.*]] = aten.expand [[C]], size = [100, 100] :
// CHECK: return [[EXPAND]]
func.func @large_fill_is_not_stored() -> tensor<100x100xf32> {
  %0 = aten.full size = [100, 100], fill_value = 7, dtype = f32 : tensor<100x100xf32>
  return %0 : tensor<100x100xf32>
}

// CHECK-LABEL: @reshapes_become_one_view(
// CHECK: [[VIEW:%.*]] = aten.view %x, size = [4, 3] :
// CHECK: return [[VIEW]]
func.func @reshapes_become_one_view(%x: tensor<2x1x6xf32>) -> tensor<4x3xf32> {
  %0 = aten.squeeze.dim %x, dim = 1 : tensor<2x6xf32>
  %1 = aten.unflatten.int %0, dim = 1, sizes = [2, 3] : tensor<2x2x3xf32>
  %2 = aten.unsqueeze %1, dim = 0 : tensor<1x2x2x3xf32>
  %3 = aten.flatten.using_ints %2, end_dim = 2 : tensor<4x3xf32>
  return %3 : tensor<4x3xf32>
}

// CHECK-LABEL: @views_that_cancel(
// CHECK-NOT: aten.view
// CHECK: return %x
func.func @views_that_cancel(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %0 = aten.view %x, size = [6] : tensor<6xf32>
  %1 = aten.reshape %0, shape = [2, 3] : tensor<2x3xf32>
  return %1 : tensor<2x3xf32>
}

// CHECK-LABEL: @one_symbolic_size_is_inferred(
// CHECK: [[VIEW:%.*]] = aten.view %x, size = [-1, 3] :
// CHECK: return [[VIEW]]
func.func @one_symbolic_size_is_inferred(%x: !t_nx2x3) -> !t_2nx3 {
  %0 = aten.flatten.using_ints %x, end_dim = 1 : !t_2nx3
  return %0 : !t_2nx3
}

// CHECK-LABEL: @transposes_become_one_permute(
// CHECK: [[PERMUTE:%.*]] = aten.permute %x, dims = [1, 2, 0] :
// CHECK: return [[PERMUTE]]
func.func @transposes_become_one_permute(%x: tensor<2x3x4xf32>) -> tensor<3x4x2xf32> {
  %0 = aten.transpose.int %x, dim0 = 0, dim1 = -1 : tensor<4x3x2xf32>
  %1 = aten.permute %0, dims = [1, 0, 2] : tensor<3x4x2xf32>
  return %1 : tensor<3x4x2xf32>
}

// CHECK-LABEL: @transposes_that_cancel(
// CHECK-NOT: aten.permute
// CHECK: return %x
func.func @transposes_that_cancel(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %0 = aten.t %x : tensor<3x2xf32>
  %1 = aten.t %0 : tensor<2x3xf32>
  return %1 : tensor<2x3xf32>
}

// CHECK-LABEL: @permutes_around_another_op_stay(
// CHECK: [[PERMUTE:%.*]] = aten.permute %x, dims = [1, 0] :
// CHECK: [[EXP:%.*]] = aten.exp [[PERMUTE]] :
// CHECK: [[PERMUTE_2:%.*]] = aten.permute [[EXP]], dims = [1, 0] :
// CHECK: return [[PERMUTE_2]]
func.func @permutes_around_another_op_stay(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %0 = aten.permute %x, dims = [1, 0] : tensor<3x2xf32>
  %1 = aten.exp %0 : tensor<3x2xf32>
  %2 = aten.permute %1, dims = [1, 0] : tensor<2x3xf32>
  return %2 : tensor<2x3xf32>
}

// CHECK-LABEL: @short_weight_is_rearranged_before_it_is_widened(
// CHECK: [[C:%.*]] = prim.constant 1.5 : tensor<64x32xf16>
// CHECK: [[CAST:%.*]] = aten._to_copy [[C]], dtype = f32 :
// CHECK-NOT: aten.permute
// CHECK: return [[CAST]]
func.func @short_weight_is_rearranged_before_it_is_widened() -> tensor<64x32xf32> {
  %w = prim.constant 1.5 : tensor<32x64xf16>
  %0 = aten._to_copy %w, dtype = f32 : tensor<32x64xf32>
  %1 = aten.permute %0, dims = [1, 0] : tensor<64x32xf32>
  return %1 : tensor<64x32xf32>
}

// CHECK-LABEL: @cast_of_an_input_stays_first(
// CHECK: [[CAST:%.*]] = aten._to_copy %x, dtype = f32 :
// CHECK: [[PERMUTE:%.*]] = aten.permute [[CAST]], dims = [1, 0] :
// CHECK: return [[PERMUTE]]
func.func @cast_of_an_input_stays_first(%x: tensor<2x3xf16>) -> tensor<3x2xf32> {
  %0 = aten._to_copy %x, dtype = f32 : tensor<2x3xf32>
  %1 = aten.permute %0, dims = [1, 0] : tensor<3x2xf32>
  return %1 : tensor<3x2xf32>
}

// CHECK-LABEL: @select_from_the_end(
// CHECK: [[SLICE:%.*]] = aten.slice.Tensor %x, dim = 1, start = 2, end = 3 :
// CHECK: [[VIEW:%.*]] = aten.view [[SLICE]], size = [2] :
// CHECK: return [[VIEW]]
func.func @select_from_the_end(%x: tensor<2x3xf32>) -> tensor<2xf32> {
  %0 = aten.select.int %x, dim = 1, index = -1 : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: @narrow_from_the_end(
// CHECK: [[SLICE:%.*]] = aten.slice.Tensor %x, dim = 1, start = 2, end = 4 :
// CHECK: return [[SLICE]]
func.func @narrow_from_the_end(%x: tensor<2x5xf32>) -> tensor<2x2xf32> {
  %0 = aten.narrow %x, dim = 1, start = -3, length = 2 : tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}

// CHECK-LABEL: @uneven_split(
// CHECK: [[SLICE:%.*]] = aten.slice.Tensor %x, start = 0, end = 3 :
// CHECK: [[SLICE_2:%.*]] = aten.slice.Tensor %x, start = 3, end = 5 :
// CHECK: return [[SLICE]], [[SLICE_2]]
func.func @uneven_split(%x: tensor<5xf32>) -> (tensor<3xf32>, tensor<2xf32>) {
  %0 = aten.split.Tensor %x, split_size = 3 : tuple<tensor<3xf32>, tensor<2xf32>>
  %a, %b = prim.list_unpack %0 : tensor<3xf32>, tensor<2xf32>
  return %a, %b : tensor<3xf32>, tensor<2xf32>
}

// CHECK-LABEL: @unbind_makes_only_the_used_piece(
// CHECK: [[SLICE:%.*]] = aten.slice.Tensor %x, start = 1, end = 2 :
// CHECK: [[VIEW:%.*]] = aten.view [[SLICE]], size = [2] :
// CHECK: return [[VIEW]]
func.func @unbind_makes_only_the_used_piece(%x: tensor<3x2xf32>) -> tensor<2xf32> {
  %0 = aten.unbind.int %x : tuple<tensor<2xf32>, tensor<2xf32>, tensor<2xf32>>
  %1 = prim.getitem %0, 1 : tensor<2xf32>
  return %1 : tensor<2xf32>
}

// CHECK-LABEL: @fused_splits(
// CHECK: [[SLICE:%.*]] = aten.slice.Tensor %x, start = 0, end = 2 :
// CHECK: [[SLICE_2:%.*]] = aten.slice.Tensor %x, start = 2, end = 4 :
// CHECK: [[SLICE_3:%.*]] = aten.slice.Tensor [[SLICE_2]], dim = 1, start = 1, end = 2 :
// CHECK: [[VIEW:%.*]] = aten.view [[SLICE_3]], size = [2] :
// CHECK: return [[SLICE]], [[VIEW]]
func.func @fused_splits(%x: tensor<4x2xf32>) -> (tensor<2x2xf32>, tensor<2xf32>) {
  %a, %b = prim.constant_chunk %x, chunks = 2 : tensor<2x2xf32>, tensor<2x2xf32>
  %c, %d = prim.fused_split_and_squeeze %b, dim = 1 : tensor<2xf32>, tensor<2xf32>
  return %a, %d : tensor<2x2xf32>, tensor<2xf32>
}

// CHECK-LABEL: @split_indexed_at_run_time_stays(
// CHECK: [[SPLIT:%.*]] = aten.split.Tensor %x, split_size = 2 :
// CHECK: [[GETITEM:%.*]] = prim.getitem [[SPLIT]], %i :
// CHECK: return [[GETITEM]]
func.func @split_indexed_at_run_time_stays(%x: tensor<4xf32>, %i: !aten.int) -> tensor<2xf32> {
  %0 = aten.split.Tensor %x, split_size = 2 : tuple<tensor<2xf32>, tensor<2xf32>>
  %1 = prim.getitem %0, %i : tensor<2xf32>
  return %1 : tensor<2xf32>
}

// CHECK-LABEL: @split_into_no_pieces_stays(
// CHECK-NEXT: %pieces = aten.unbind.int %x :
func.func @split_into_no_pieces_stays(%x: tensor<0x2xf32>) -> tuple<> {
  %pieces = aten.unbind.int %x : tuple<>
  return %pieces : tuple<>
}

// CHECK-LABEL: @slices_of_one_axis_merge(
// CHECK: [[SLICE:%.*]] = aten.slice.Tensor %x, start = 5, end = 18, step = 6 :
// CHECK: return [[SLICE]]
func.func @slices_of_one_axis_merge(%x: tensor<20xf32>) -> tensor<3xf32> {
  %0 = aten.slice.Tensor %x, start = 1, step = 2 : tensor<10xf32>
  %1 = aten.slice.Tensor %0, start = 2, end = -1, step = 3 : tensor<3xf32>
  return %1 : tensor<3xf32>
}

// CHECK-LABEL: @whole_slice_goes(
// CHECK-NOT: aten.slice.Tensor
// CHECK: return %x
func.func @whole_slice_goes(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = aten.slice.Tensor %x, start = 0, end = 9223372036854775807 : tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @slices_of_two_axes_stay(
// CHECK: [[SLICE:%.*]] = aten.slice.Tensor %x, start = 1 :
// CHECK: [[SLICE_2:%.*]] = aten.slice.Tensor [[SLICE]], dim = 1, start = 1 :
// CHECK: return [[SLICE_2]]
func.func @slices_of_two_axes_stay(%x: tensor<3x3xf32>) -> tensor<2x2xf32> {
  %0 = aten.slice.Tensor %x, start = 1 : tensor<2x3xf32>
  %1 = aten.slice.Tensor %0, dim = 1, start = 1 : tensor<2x2xf32>
  return %1 : tensor<2x2xf32>
}

// CHECK-LABEL: @slice_within_one_part(
// CHECK: [[SLICE:%.*]] = aten.slice.Tensor %y, start = 1, end = 3 :
// CHECK-NOT: aten.cat
// CHECK: return [[SLICE]]
func.func @slice_within_one_part(%x: tensor<2xf32>, %y: tensor<4xf32>) -> tensor<2xf32> {
  %0 = aten.cat [%x, %y] : tensor<6xf32>
  %1 = aten.slice.Tensor %0, start = 3, end = 5 : tensor<2xf32>
  return %1 : tensor<2xf32>
}

// CHECK-LABEL: @slice_across_parts_stays(
// CHECK: [[CAT:%.*]] = aten.cat [%x, %y] :
// CHECK: [[SLICE:%.*]] = aten.slice.Tensor [[CAT]], start = 1, end = 5 :
// CHECK: return [[SLICE]]
func.func @slice_across_parts_stays(%x: tensor<2xf32>, %y: tensor<4xf32>) -> tensor<4xf32> {
  %0 = aten.cat [%x, %y] : tensor<6xf32>
  %1 = aten.slice.Tensor %0, start = 1, end = 5 : tensor<4xf32>
  return %1 : tensor<4xf32>
}

// CHECK-LABEL: @stack(
// CHECK: [[VIEW:%.*]] = aten.view %x, size = [3, 1] :
// CHECK: [[VIEW_2:%.*]] = aten.view %y, size = [3, 1] :
// CHECK: [[CAT:%.*]] = aten.cat {{\[}}[[VIEW]], [[VIEW_2]]], dim = 1 :
// CHECK: return [[CAT]]
func.func @stack(%x: tensor<3xf32>, %y: tensor<3xf32>) -> tensor<3x2xf32> {
  %0 = aten.stack [%x, %y], dim = -1 : tensor<3x2xf32>
  return %0 : tensor<3x2xf32>
}

// CHECK-LABEL: @cat_promotes_and_drops_empty_parts(
// CHECK: [[CAST:%.*]] = aten._to_copy %i, dtype = f32 :
// CHECK: [[CAT:%.*]] = aten.cat [%x, [[CAST]]] :
// CHECK: return [[CAT]]
func.func @cat_promotes_and_drops_empty_parts(%x: tensor<2x3xf32>, %e: tensor<0xf32>, %i: tensor<1x3xi32>) -> tensor<3x3xf32> {
  %0 = aten.cat [%x, %e, %i] : tensor<3x3xf32>
  return %0 : tensor<3x3xf32>
}

// CHECK-LABEL: @select_scatter(
// CHECK: [[VIEW:%.*]] = aten.view %y, size = [1, 2] :
// CHECK: [[SLICE:%.*]] = aten.slice.Tensor %x, start = 0, end = 2 :
// CHECK: [[CAT:%.*]] = aten.cat {{\[}}[[SLICE]], [[VIEW]]] :
// CHECK: return [[CAT]]
func.func @select_scatter(%x: tensor<3x2xf32>, %y: tensor<2xf32>) -> tensor<3x2xf32> {
  %0 = aten.select_scatter %x, %y, dim = 0, index = -1 : tensor<3x2xf32>
  return %0 : tensor<3x2xf32>
}

// CHECK-LABEL: @slice_scatter(
// CHECK: [[SLICE:%.*]] = aten.slice.Tensor %x, start = 0, end = 1 :
// CHECK: [[SLICE_2:%.*]] = aten.slice.Tensor %x, start = 3, end = 5 :
// CHECK: [[CAT:%.*]] = aten.cat {{\[}}[[SLICE]], %y, [[SLICE_2]]] :
// CHECK: return [[CAT]]
func.func @slice_scatter(%x: tensor<5xf32>, %y: tensor<2xf32>) -> tensor<5xf32> {
  %0 = aten.slice_scatter %x, %y, start = 1, end = 3 : tensor<5xf32>
  return %0 : tensor<5xf32>
}

// CHECK-LABEL: @strided_slice_scatter_stays(
// CHECK: [[SLICE_SCATTER:%.*]] = aten.slice_scatter %x, %y, step = 2 :
// CHECK: return [[SLICE_SCATTER]]
func.func @strided_slice_scatter_stays(%x: tensor<4xf32>, %y: tensor<2xf32>) -> tensor<4xf32> {
  %0 = aten.slice_scatter %x, %y, step = 2 : tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @slice_scatter_at_a_varying_position_stays(
// CHECK-NEXT: %written = aten.slice_scatter %x, %new, start = -1 :
func.func @slice_scatter_at_a_varying_position_stays(%x: tensor<?xf32, #aten.dims<n where n in [2, 8]>>, %new: tensor<1xf32>) -> tensor<?xf32, #aten.dims<n where n in [2, 8]>> {
  %written = aten.slice_scatter %x, %new, start = -1 : tensor<?xf32, #aten.dims<n where n in [2, 8]>>
  return %written : tensor<?xf32, #aten.dims<n where n in [2, 8]>>
}

// CHECK-LABEL: @expands_merge(
// CHECK: [[EXPAND:%.*]] = aten.expand %x, size = [2, 3] :
// CHECK: return [[EXPAND]]
func.func @expands_merge(%x: tensor<1x1xf32>) -> tensor<2x3xf32> {
  %0 = aten.expand %x, size = [1, 3] : tensor<1x3xf32>
  %1 = aten.expand %0, size = [2, 3] : tensor<2x3xf32>
  return %1 : tensor<2x3xf32>
}

// CHECK-LABEL: @expand_that_adds_unit_axes(
// CHECK: [[VIEW:%.*]] = aten.view %x, size = [1, 3] :
// CHECK: return [[VIEW]]
func.func @expand_that_adds_unit_axes(%x: tensor<3xf32>) -> tensor<1x3xf32> {
  %0 = aten.expand %x, size = [1, 3] : tensor<1x3xf32>
  return %0 : tensor<1x3xf32>
}

// CHECK-LABEL: @pointwise_op_broadcasts_by_itself(
// CHECK: [[ADD:%.*]] = aten.add.Tensor %x, %y :
// CHECK-NOT: aten.expand
// CHECK: return [[ADD]]
func.func @pointwise_op_broadcasts_by_itself(%x: tensor<1x3xf32>, %y: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %0 = aten.expand %x, size = [2, 3] : tensor<2x3xf32>
  %1 = aten.add.Tensor %0, %y : tensor<2x3xf32>
  return %1 : tensor<2x3xf32>
}

// CHECK-LABEL: @pointwise_op_runs_on_the_small_tensor(
// CHECK: [[EXP:%.*]] = aten.exp %x :
// CHECK: [[EXPAND:%.*]] = aten.expand [[EXP]], size = [2, 3] :
// CHECK: return [[EXPAND]]
func.func @pointwise_op_runs_on_the_small_tensor(%x: tensor<1x3xf32>) -> tensor<2x3xf32> {
  %0 = aten.expand %x, size = [2, 3] : tensor<2x3xf32>
  %1 = aten.exp %0 : tensor<2x3xf32>
  return %1 : tensor<2x3xf32>
}

// At rank 0 the operand would count for less in promotion.
// CHECK-LABEL: @expand_beside_another_dtype_stays(
// CHECK: [[EXPAND:%.*]] = aten.expand %x, size = [3] :
// CHECK: [[LOGICAL_AND:%.*]] = aten.logical_and [[EXPAND]], %y :
// CHECK: return [[LOGICAL_AND]]
func.func @expand_beside_another_dtype_stays(%x: tensor<f64>, %mask: tensor<3xi1>, %y: tensor<3xf32>) -> tensor<3xi1> {
  %0 = aten.expand %x, size = [3] : tensor<3xf64>
  %1 = aten.logical_and %0, %y : tensor<3xi1>
  return %1 : tensor<3xi1>
}

// CHECK-LABEL: @slice_of_an_expanded_axis(
// CHECK: [[EXPAND:%.*]] = aten.expand %x, size = [2, 3] :
// CHECK-NOT: aten.slice.Tensor
// CHECK: return [[EXPAND]]
func.func @slice_of_an_expanded_axis(%x: tensor<1x3xf32>) -> tensor<2x3xf32> {
  %0 = aten.expand %x, size = [4, 3] : tensor<4x3xf32>
  %1 = aten.slice.Tensor %0, start = 2 : tensor<2x3xf32>
  return %1 : tensor<2x3xf32>
}

// CHECK-LABEL: @slice_moves_before_expand(
// CHECK: [[SLICE:%.*]] = aten.slice.Tensor %x, dim = 1, start = 1, end = 3 :
// CHECK: [[EXPAND:%.*]] = aten.expand [[SLICE]], size = [4, 2] :
// CHECK: return [[EXPAND]]
func.func @slice_moves_before_expand(%x: tensor<1x3xf32>) -> tensor<4x2xf32> {
  %0 = aten.expand %x, size = [4, 3] : tensor<4x3xf32>
  %1 = aten.slice.Tensor %0, dim = 1, start = 1 : tensor<4x2xf32>
  return %1 : tensor<4x2xf32>
}

// CHECK-LABEL: @unit_axis_moves_before_expand(
// CHECK: [[VIEW:%.*]] = aten.view %x, size = [1, 1, 3] :
// CHECK: [[EXPAND:%.*]] = aten.expand [[VIEW]], size = [4, 1, 3] :
// CHECK: return [[EXPAND]]
func.func @unit_axis_moves_before_expand(%x: tensor<1x3xf32>) -> tensor<4x1x3xf32> {
  %0 = aten.expand %x, size = [4, 3] : tensor<4x3xf32>
  %1 = aten.view %0, size = [4, 1, 3] : tensor<4x1x3xf32>
  return %1 : tensor<4x1x3xf32>
}

// CHECK-LABEL: @view_that_merges_an_expanded_axis_stays(
// CHECK: [[EXPAND:%.*]] = aten.expand %x, size = [4, 3] :
// CHECK: [[VIEW:%.*]] = aten.view [[EXPAND]], size = [12] :
// CHECK: return [[VIEW]]
func.func @view_that_merges_an_expanded_axis_stays(%x: tensor<1x3xf32>) -> tensor<12xf32> {
  %0 = aten.expand %x, size = [4, 3] : tensor<4x3xf32>
  %1 = aten.view %0, size = [12] : tensor<12xf32>
  return %1 : tensor<12xf32>
}

// CHECK-LABEL: @embedding_of_expanded_indices(
// CHECK: [[EMBEDDING:%.*]] = aten.embedding %table, %ids :
// CHECK: [[EXPAND:%.*]] = aten.expand [[EMBEDDING]], size = [5, 3, 2] :
// CHECK: return [[EXPAND]]
func.func @embedding_of_expanded_indices(%table: tensor<4x2xf32>, %ids: tensor<1x3xi64>) -> tensor<5x3x2xf32> {
  %0 = aten.expand %ids, size = [5, 3] : tensor<5x3xi64>
  %1 = aten.embedding %table, %0 : tensor<5x3x2xf32>
  return %1 : tensor<5x3x2xf32>
}

// CHECK-LABEL: @embedding_of_plain_indices_stays(
// CHECK: [[EMBEDDING:%.*]] = aten.embedding %table, %ids :
// CHECK: return [[EMBEDDING]]
func.func @embedding_of_plain_indices_stays(%table: tensor<4x2xf32>, %ids: tensor<5x3xi64>) -> tensor<5x3x2xf32> {
  %0 = aten.embedding %table, %ids : tensor<5x3x2xf32>
  return %0 : tensor<5x3x2xf32>
}

// CHECK-LABEL: @a_slice_in_steps_of_a_cat_stays(
// CHECK-NEXT: [[CAT:%.*]] = aten.cat
// CHECK-NEXT: aten.slice.Tensor [[CAT]]
func.func @a_slice_in_steps_of_a_cat_stays(%x: tensor<3xf32>, %y: tensor<3xf32>) -> tensor<3xf32> {
  %0 = aten.cat [%x, %y] : tensor<6xf32>
  %1 = aten.slice.Tensor %0, step = 2 : tensor<3xf32>
  return %1 : tensor<3xf32>
}

// CHECK-LABEL: @leading_one_around_scores_of_two_lengths(
// CHECK-NEXT: [[WEIGHTS:%.*]] = aten._softmax %x
// CHECK-NEXT: return [[WEIGHTS]]
func.func @leading_one_around_scores_of_two_lengths(%x: tensor<1x?x?xf32, #aten.dims<n, n where n in [2, 8]>>, %y: tensor<?x?xf32, #aten.dims<n, n where n in [2, 8]>>) -> tensor<1x?x?xf32, #aten.dims<n, n where n in [2, 8]>> {
  %n = aten.sym_size.int %y, dim = 0 : !aten.int<n where n in [2, 8]>
  %0 = aten.view %x, size = [%n, %n] : tensor<?x?xf32, #aten.dims<n, n where n in [2, 8]>>
  %1 = aten._softmax %0, dim = 1, half_to_float = false : tensor<?x?xf32, #aten.dims<n, n where n in [2, 8]>>
  %2 = aten.view %1, size = [1, %n, %n] : tensor<1x?x?xf32, #aten.dims<n, n where n in [2, 8]>>
  return %2 : tensor<1x?x?xf32, #aten.dims<n, n where n in [2, 8]>>
}

// CHECK-LABEL: @leading_one_stays_before_a_softmax_over_rows(
// CHECK: [[VIEW:%.*]] = aten.view %x
// CHECK-NEXT: aten._softmax [[VIEW]], dim = 0
func.func @leading_one_stays_before_a_softmax_over_rows(%x: tensor<1x?x?xf32, #aten.dims<n, n where n in [2, 8]>>) -> tensor<?x?xf32, #aten.dims<n, n where n in [2, 8]>> {
  %n = aten.sym_size.int %x, dim = 1 : !aten.int<n where n in [2, 8]>
  %0 = aten.view %x, size = [%n, %n] : tensor<?x?xf32, #aten.dims<n, n where n in [2, 8]>>
  %1 = aten._softmax %0, dim = 0, half_to_float = false : tensor<?x?xf32, #aten.dims<n, n where n in [2, 8]>>
  return %1 : tensor<?x?xf32, #aten.dims<n, n where n in [2, 8]>>
}

// CHECK-LABEL: @leading_one_stays_before_a_product_with_a_vector(
// CHECK: %product = aten.matmul %batch, %v :
func.func @leading_one_stays_before_a_product_with_a_vector(%x: tensor<?x?xf32, #aten.dims<n, m where n in [2, 8], m in [2, 8]>>, %v: tensor<?xf32, #aten.dims<m where m in [2, 8]>>) -> tensor<1x?xf32, #aten.dims<n where n in [2, 8]>> {
  %n = aten.sym_size.int %x, dim = 0 : !aten.int<n where n in [2, 8]>
  %m = aten.sym_size.int %x, dim = 1 : !aten.int<m where m in [2, 8]>
  %batch = aten.view %x, size = [1, %n, %m] : tensor<1x?x?xf32, #aten.dims<n, m where n in [2, 8], m in [2, 8]>>
  %product = aten.matmul %batch, %v : tensor<1x?xf32, #aten.dims<n where n in [2, 8]>>
  return %product : tensor<1x?xf32, #aten.dims<n where n in [2, 8]>>
}
