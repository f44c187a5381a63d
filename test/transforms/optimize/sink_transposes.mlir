// RUN: xdsl-opt %s -p sink-transposes | filecheck %s

// CHECK-LABEL: @through_pointwise_ops(
// CHECK: [[ADD:%.*]] = aten.add.Tensor %x, %y :
// CHECK: [[TANH:%.*]] = aten.tanh [[ADD]] :
// CHECK-NOT: aten.permute
// CHECK: return [[TANH]]
func.func @through_pointwise_ops(%x: tensor<1x3x4x2xf32>, %y: tensor<1x3x4x2xf32>) -> tensor<1x3x4x2xf32> {
  %a = aten.permute %x, dims = [0, 3, 1, 2] : tensor<1x2x3x4xf32>
  %b = aten.permute %y, dims = [0, 3, 1, 2] : tensor<1x2x3x4xf32>
  %0 = aten.add.Tensor %a, %b : tensor<1x2x3x4xf32>
  %1 = aten.tanh %0 : tensor<1x2x3x4xf32>
  %2 = aten.permute %1, dims = [0, 2, 3, 1] : tensor<1x3x4x2xf32>
  return %2 : tensor<1x3x4x2xf32>
}

// CHECK-LABEL: @constant_operand_is_permuted_at_compile_time(
// CHECK: [[C:%.*]] = prim.constant {{\[}}{{\[}}{{\[}}[2.0, 3.0]]]] : tensor<1x1x1x2xf32>
// CHECK: [[MUL:%.*]] = aten.mul.Tensor %x, [[C]] :
// CHECK-NOT: aten.permute
// CHECK: return [[MUL]]
func.func @constant_operand_is_permuted_at_compile_time(%x: tensor<1x3x4x2xf32>) -> tensor<1x3x4x2xf32> {
  %scale = prim.constant [[[2.0]], [[3.0]]] : tensor<2x1x1xf32>
  %0 = aten.permute %x, dims = [0, 3, 1, 2] : tensor<1x2x3x4xf32>
  %1 = aten.mul.Tensor %0, %scale : tensor<1x2x3x4xf32>
  %2 = aten.permute %1, dims = [0, 2, 3, 1] : tensor<1x3x4x2xf32>
  return %2 : tensor<1x3x4x2xf32>
}

// CHECK-LABEL: @sinking_that_saves_nothing_stays(
// CHECK: [[PERMUTE:%.*]] = aten.permute %x, dims = [1, 0] :
// CHECK: [[ADD:%.*]] = aten.add.Tensor [[PERMUTE]], %y :
// CHECK: return [[ADD]]
func.func @sinking_that_saves_nothing_stays(%x: tensor<2x3xf32>, %y: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %0 = aten.permute %x, dims = [1, 0] : tensor<3x2xf32>
  %1 = aten.add.Tensor %0, %y : tensor<3x2xf32>
  return %1 : tensor<3x2xf32>
}

// CHECK-LABEL: @through_cat(
// CHECK: [[CAT:%.*]] = aten.cat [%x, %y] :
// CHECK: [[PERMUTE:%.*]] = aten.permute [[CAT]], dims = [1, 0] :
// CHECK: return [[PERMUTE]]
func.func @through_cat(%x: tensor<2x3xf32>, %y: tensor<4x3xf32>) -> tensor<3x6xf32> {
  %a = aten.permute %x, dims = [1, 0] : tensor<3x2xf32>
  %b = aten.permute %y, dims = [1, 0] : tensor<3x4xf32>
  %0 = aten.cat [%a, %b], dim = 1 : tensor<3x6xf32>
  return %0 : tensor<3x6xf32>
}

// CHECK-LABEL: @cat_with_a_larger_plain_part_stays(
// CHECK: [[PERMUTE:%.*]] = aten.permute %x, dims = [1, 0] :
// CHECK: [[CAT:%.*]] = aten.cat {{\[}}[[PERMUTE]], %y], dim = 1 :
// CHECK: return [[CAT]]
func.func @cat_with_a_larger_plain_part_stays(%x: tensor<2x3xf32>, %y: tensor<3x8xf32>) -> tensor<3x10xf32> {
  %0 = aten.permute %x, dims = [1, 0] : tensor<3x2xf32>
  %1 = aten.cat [%0, %y], dim = 1 : tensor<3x10xf32>
  return %1 : tensor<3x10xf32>
}

// CHECK-LABEL: @through_slice(
// CHECK: [[SLICE:%.*]] = aten.slice.Tensor %x, dim = 1, start = 1 :
// CHECK: [[PERMUTE:%.*]] = aten.permute [[SLICE]], dims = [1, 0] :
// CHECK: return [[PERMUTE]]
func.func @through_slice(%x: tensor<2x5xf32>) -> tensor<4x2xf32> {
  %0 = aten.permute %x, dims = [1, 0] : tensor<5x2xf32>
  %1 = aten.slice.Tensor %0, start = 1 : tensor<4x2xf32>
  return %1 : tensor<4x2xf32>
}

// CHECK-LABEL: @through_pad(
// CHECK: [[PAD:%.*]] = aten.constant_pad_nd %x, pad = [0, 0, 1, 2] :
// CHECK-NOT: aten.permute
// CHECK: return [[PAD]]
func.func @through_pad(%x: tensor<2x5xf32>) -> tensor<5x5xf32> {
  %0 = aten.permute %x, dims = [1, 0] : tensor<5x2xf32>
  %1 = aten.constant_pad_nd %0, pad = [1, 2] : tensor<5x5xf32>
  %2 = aten.permute %1, dims = [1, 0] : tensor<5x5xf32>
  return %2 : tensor<5x5xf32>
}

// CHECK-LABEL: @through_expand(
// CHECK: [[EXPAND:%.*]] = aten.expand %x, size = [2, 4, 3] :
// CHECK-NOT: aten.permute
// CHECK: return [[EXPAND]]
func.func @through_expand(%x: tensor<2x1x3xf32>) -> tensor<2x4x3xf32> {
  %0 = aten.permute %x, dims = [2, 1, 0] : tensor<3x1x2xf32>
  %1 = aten.expand %0, size = [3, 4, 2] : tensor<3x4x2xf32>
  %2 = aten.permute %1, dims = [2, 1, 0] : tensor<2x4x3xf32>
  return %2 : tensor<2x4x3xf32>
}

// CHECK-LABEL: @expand_without_a_later_permute_stays(
// CHECK: [[PERMUTE:%.*]] = aten.permute %x, dims = [2, 1, 0] :
// CHECK: [[EXPAND:%.*]] = aten.expand [[PERMUTE]], size = [3, 4, 2] :
// CHECK: return [[EXPAND]]
func.func @expand_without_a_later_permute_stays(%x: tensor<2x1x3xf32>) -> tensor<3x4x2xf32> {
  %0 = aten.permute %x, dims = [2, 1, 0] : tensor<3x1x2xf32>
  %1 = aten.expand %0, size = [3, 4, 2] : tensor<3x4x2xf32>
  return %1 : tensor<3x4x2xf32>
}

// CHECK-LABEL: @through_reduction(
// CHECK: [[MEAN:%.*]] = aten.mean.dim %x, dim = [1, 2], keepdim = true :
// CHECK: [[VIEW:%.*]] = aten.view [[MEAN]], size = [1, 2] :
// CHECK-NOT: aten.permute
// CHECK: return [[VIEW]]
func.func @through_reduction(%x: tensor<1x3x4x2xf32>) -> tensor<1x2xf32> {
  %0 = aten.permute %x, dims = [0, 3, 1, 2] : tensor<1x2x3x4xf32>
  %1 = aten.mean.dim %0, dim = [2, 3] : tensor<1x2xf32>
  return %1 : tensor<1x2xf32>
}

// CHECK-LABEL: @through_linear(
// CHECK: [[C:%.*]] = prim.constant {{\[}}[-2.0, -3.0, 2.0], [5.0, 2.0, 5.0]] : tensor<2x3xf32>
// CHECK: [[LINEAR:%.*]] = aten.linear %x, [[C]] :
// CHECK: [[PERMUTE:%.*]] = aten.permute [[LINEAR]], dims = [1, 0, 2] :
// CHECK: return [[PERMUTE]]
func.func @through_linear(%x: tensor<2x5x3xf32>) -> tensor<5x2x2xf32> {
  %w = prim.constant [[-2.0, -3.0, 2.0], [5.0, 2.0, 5.0]] : tensor<2x3xf32>
  %0 = aten.permute %x, dims = [1, 0, 2] : tensor<5x2x3xf32>
  %1 = aten.linear %0, %w : tensor<5x2x2xf32>
  return %1 : tensor<5x2x2xf32>
}

// CHECK-LABEL: @linear_on_a_moved_last_axis_stays(
// CHECK: [[PERMUTE:%.*]] = aten.permute %x, dims = [1, 0] :
// CHECK: [[LINEAR:%.*]] = aten.linear [[PERMUTE]], {{%.*}} :
// CHECK: return [[LINEAR]]
func.func @linear_on_a_moved_last_axis_stays(%x: tensor<3x5xf32>) -> tensor<5x2xf32> {
  %w = prim.constant [[1.0, -4.0, -3.0], [2.0, 2.0, 1.0]] : tensor<2x3xf32>
  %0 = aten.permute %x, dims = [1, 0] : tensor<5x3xf32>
  %1 = aten.linear %0, %w : tensor<5x2xf32>
  return %1 : tensor<5x2xf32>
}

// CHECK-LABEL: @through_view(
// CHECK: [[VIEW:%.*]] = aten.view %x, size = [1, 12, 2] :
// CHECK-NOT: aten.permute
// CHECK: return [[VIEW]]
func.func @through_view(%x: tensor<1x3x4x2xf32>) -> tensor<1x12x2xf32> {
  %0 = aten.permute %x, dims = [0, 3, 1, 2] : tensor<1x2x3x4xf32>
  %1 = aten.view %0, size = [1, 2, 12] : tensor<1x2x12xf32>
  %2 = aten.permute %1, dims = [0, 2, 1] : tensor<1x12x2xf32>
  return %2 : tensor<1x12x2xf32>
}

// CHECK-LABEL: @view_that_merges_moved_axes_stays(
// CHECK: [[PERMUTE:%.*]] = aten.permute %x, dims = [1, 0] :
// CHECK: [[VIEW:%.*]] = aten.view [[PERMUTE]], size = [6] :
// CHECK: return [[VIEW]]
func.func @view_that_merges_moved_axes_stays(%x: tensor<2x3xf32>) -> tensor<6xf32> {
  %0 = aten.permute %x, dims = [1, 0] : tensor<3x2xf32>
  %1 = aten.view %0, size = [6] : tensor<6xf32>
  return %1 : tensor<6xf32>
}

// CHECK-LABEL: @view_by_sizes_that_are_equal_only_at_run_time_stays(
// CHECK: %like_y = aten.view %rows_of_x, size = [2, %m] :
// CHECK: %like_x = aten.view %rows_of_y, size = [2, %n] :
func.func @view_by_sizes_that_are_equal_only_at_run_time_stays(%x: tensor<2x?xf32, #aten.dims<n where n in [2, 5]>>, %y: tensor<2x?xf32, #aten.dims<m where m in [2, 8]>>) -> (tensor<2x?xf32, #aten.dims<m where m in [2, 8]>>, tensor<2x?xf32, #aten.dims<n where n in [2, 5]>>) {
  %n = aten.sym_size.int %x, dim = 1 : !aten.int<n where n in [2, 5]>
  %m = aten.sym_size.int %y, dim = 1 : !aten.int<m where m in [2, 8]>
  %rows_of_x = aten.permute %x, dims = [1, 0] : tensor<?x2xf32, #aten.dims<n where n in [2, 5]>>
  %like_y = aten.view %rows_of_x, size = [2, %m] : tensor<2x?xf32, #aten.dims<m where m in [2, 8]>>
  %rows_of_y = aten.permute %y, dims = [1, 0] : tensor<?x2xf32, #aten.dims<m where m in [2, 8]>>
  %like_x = aten.view %rows_of_y, size = [2, %n] : tensor<2x?xf32, #aten.dims<n where n in [2, 5]>>
  return %like_y, %like_x : tensor<2x?xf32, #aten.dims<m where m in [2, 8]>>, tensor<2x?xf32, #aten.dims<n where n in [2, 5]>>
}

// CHECK-LABEL: @permutes_around_a_view_merge(
// CHECK: [[PERMUTE:%.*]] = aten.permute %x, dims = [2, 1, 0] :
// CHECK: [[VIEW:%.*]] = aten.view [[PERMUTE]], size = [12, 2] :
// CHECK: return [[VIEW]]
func.func @permutes_around_a_view_merge(%x: tensor<2x3x4xf32>) -> tensor<12x2xf32> {
  %0 = aten.permute %x, dims = [0, 2, 1] : tensor<2x4x3xf32>
  %1 = aten.view %0, size = [2, 12] : tensor<2x12xf32>
  %2 = aten.permute %1, dims = [1, 0] : tensor<12x2xf32>
  return %2 : tensor<12x2xf32>
}

// CHECK-LABEL: @one_permute_after_a_view_stays(
// CHECK-NEXT: %merged = aten.view %x, size = [6, 4] :
// CHECK-NEXT: %y = aten.permute %merged, dims = [1, 0] :
func.func @one_permute_after_a_view_stays(%x: tensor<2x3x4xf32>) -> tensor<4x6xf32> {
  %merged = aten.view %x, size = [6, 4] : tensor<6x4xf32>
  %y = aten.permute %merged, dims = [1, 0] : tensor<4x6xf32>
  return %y : tensor<4x6xf32>
}

// CHECK-LABEL: @permutes_around_a_view_that_splits_axes_stay(
// CHECK-NEXT: %turned = aten.permute %x, dims = [1, 0] :
// CHECK-NEXT: %regrouped = aten.view %turned, size = [2, 3] :
// CHECK-NEXT: %y = aten.permute %regrouped, dims = [1, 0] :
func.func @permutes_around_a_view_that_splits_axes_stay(%x: tensor<2x3xf32>) -> tensor<3x2xf32> {
  %turned = aten.permute %x, dims = [1, 0] : tensor<3x2xf32>
  %regrouped = aten.view %turned, size = [2, 3] : tensor<2x3xf32>
  %y = aten.permute %regrouped, dims = [1, 0] : tensor<3x2xf32>
  return %y : tensor<3x2xf32>
}

// CHECK-LABEL: @permutes_around_a_view_of_two_varying_sizes_stay(
// CHECK: %turned = aten.permute %x, dims = [0, 1, 3, 2] :
// CHECK-NEXT: %merged = aten.view %turned, size = [%n, %m, 6] :
// CHECK-NEXT: %y = aten.permute %merged, dims = [1, 0, 2] :
func.func @permutes_around_a_view_of_two_varying_sizes_stay(%x: tensor<?x?x2x3xf32, #aten.dims<n, m where n in [2, 8], m in [2, 8]>>) -> tensor<?x?x6xf32, #aten.dims<m, n where m in [2, 8], n in [2, 8]>> {
  %n = aten.sym_size.int %x, dim = 0 : !aten.int<n where n in [2, 8]>
  %m = aten.sym_size.int %x, dim = 1 : !aten.int<m where m in [2, 8]>
  %turned = aten.permute %x, dims = [0, 1, 3, 2] : tensor<?x?x3x2xf32, #aten.dims<n, m where n in [2, 8], m in [2, 8]>>
  %merged = aten.view %turned, size = [%n, %m, 6] : tensor<?x?x6xf32, #aten.dims<n, m where n in [2, 8], m in [2, 8]>>
  %y = aten.permute %merged, dims = [1, 0, 2] : tensor<?x?x6xf32, #aten.dims<m, n where m in [2, 8], n in [2, 8]>>
  return %y : tensor<?x?x6xf32, #aten.dims<m, n where m in [2, 8], n in [2, 8]>>
}

// CHECK-LABEL: func.func @softmax_of_many_short_rows_runs_on_planes(
// CHECK:         [[PLANES:%.*]] = aten.permute %x, dims = [1, 0]
// CHECK:         aten.amax [[PLANES]], dim = [0]
// CHECK-NOT:     aten._softmax
func.func @softmax_of_many_short_rows_runs_on_planes(%x: tensor<300x3xf32>) -> tensor<300x3xf32> {
  %0 = aten._softmax %x, dim = 1, half_to_float = false : tensor<300x3xf32>
  func.return %0 : tensor<300x3xf32>
}

// CHECK-LABEL: func.func @softmax_of_longer_rows_stays(
// CHECK-NEXT:    aten._softmax %x
func.func @softmax_of_longer_rows_stays(%x: tensor<300x32xf32>) -> tensor<300x32xf32> {
  %0 = aten._softmax %x, dim = 1, half_to_float = false : tensor<300x32xf32>
  func.return %0 : tensor<300x32xf32>
}

// CHECK-LABEL: @softmax_down_many_short_rows_stays(
// CHECK-NEXT: %y = aten._softmax %x, dim = 0, half_to_float = false :
func.func @softmax_down_many_short_rows_stays(%x: tensor<256x3xf32>) -> tensor<256x3xf32> {
  %y = aten._softmax %x, dim = 0, half_to_float = false : tensor<256x3xf32>
  return %y : tensor<256x3xf32>
}

// CHECK-LABEL: @softmax_of_short_rows_in_f64_stays(
// CHECK-NEXT: %y = aten._softmax %x, dim = 1, half_to_float = false :
func.func @softmax_of_short_rows_in_f64_stays(%x: tensor<256x3xf64>) -> tensor<256x3xf64> {
  %y = aten._softmax %x, dim = 1, half_to_float = false : tensor<256x3xf64>
  return %y : tensor<256x3xf64>
}

// CHECK-LABEL: @softmax_of_short_rows_in_an_exact_branch_stays(
// CHECK: %exact = aten._softmax %x, dim = 1, half_to_float = false :
func.func @softmax_of_short_rows_in_an_exact_branch_stays(%x: tensor<256x3xf32>, %ok: tensor<i1>) -> tensor<256x3xf32> {
  %y = prim.cond %ok -> tensor<256x3xf32> {
    prim.yield %x
  } else {
    %exact = aten._softmax %x, dim = 1, half_to_float = false : tensor<256x3xf32>
    prim.yield %exact
  } {prim.exact = "mixed"}
  return %y : tensor<256x3xf32>
}
