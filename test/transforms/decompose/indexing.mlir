// RUN: xdsl-opt %s -p decompose | filecheck %s

// CHECK-LABEL: @constant_grid(
// CHECK: [[SLICE:%.*]] = aten.slice.Tensor %x, start = 1, end = 3 :
// CHECK: [[SLICE_2:%.*]] = aten.slice.Tensor [[SLICE]], dim = 1, start = 3, end = 5 :
// CHECK-NOT: aten.index.Tensor
// CHECK: return [[SLICE_2]]
func.func @constant_grid(%x: tensor<4x5xf32>) -> tensor<2x2xf32> {
  %rows = prim.constant [[1], [2]] : tensor<2x1xi64>
  %columns = prim.constant [-2, -1] : tensor<2xi64>
  %0 = aten.index.Tensor %x, [%rows, %columns] : tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}

// CHECK-LABEL: @constant_pairs_stay(
// CHECK: [[INDEX:%.*]] = aten.index.Tensor %x, [{{%.*}}, {{%.*}}] :
// CHECK: return [[INDEX]]
func.func @constant_pairs_stay(%x: tensor<4x5xf32>) -> tensor<2xf32> {
  %rows = prim.constant [1, 2] : tensor<2xi64>
  %columns = prim.constant [0, 3] : tensor<2xi64>
  %0 = aten.index.Tensor %x, [%rows, %columns] : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// torch then puts the picked axes first.
// CHECK-LABEL: @constant_grid_on_axes_that_are_apart_stays(
// CHECK: %y = aten.index.Tensor %x, [%rows, none, %columns] :
func.func @constant_grid_on_axes_that_are_apart_stays(%x: tensor<2x3x2xf32>) -> tensor<2x2x3xf32> {
  %rows = prim.constant [[1], [0]] : tensor<2x1xi64>
  %columns = prim.constant [1, 0] : tensor<2xi64>
  %y = aten.index.Tensor %x, [%rows, none, %columns] : tensor<2x2x3xf32>
  return %y : tensor<2x2x3xf32>
}

// It must neither wrap round nor be clipped. No call takes the branch.
// CHECK-LABEL: @constant_index_out_of_range_stays(
// CHECK: aten.index_select %x, {{.*}} {declined = "an index is out of range"}
func.func @constant_index_out_of_range_stays(%x: tensor<4xf32>, %y: tensor<1xf32>) -> tensor<1xf32> {
  %size = aten.abs %y : tensor<1xf32>
  %never = aten.lt.Scalar %size, other = 0 : tensor<1xi1>
  %z = prim.cond %never -> tensor<1xf32> {
    %at = prim.constant [5] : tensor<1xi64>
    %beyond = aten.index.Tensor %x, [%at] : tensor<1xf32>
    prim.yield %beyond
  } else {
    prim.yield %y
  }
  return %z : tensor<1xf32>
}

// CHECK-LABEL: @one_axis_counts_negative_indices_from_the_end(
// CHECK: [[C:%.*]] = prim.constant 0 : tensor<i64>
// CHECK: [[LT:%.*]] = aten.lt.Tensor {{%.*}}, [[C]] :
// CHECK: [[C_2:%.*]] = prim.constant 5 : tensor<i64>
// CHECK: [[ADD:%.*]] = aten.add.Tensor {{%.*}}, [[C_2]] :
// CHECK: [[WHERE:%.*]] = aten.where.self [[LT]], [[ADD]], {{%.*}}
// CHECK: [[INDEX_SELECT:%.*]] = aten.index_select %x, dim = 1, index = [[WHERE]]
// CHECK: [[VIEW:%.*]] = aten.view [[INDEX_SELECT]], size = [2, 2, 2] :
// CHECK: return [[VIEW]]
func.func @one_axis_counts_negative_indices_from_the_end(%x: tensor<2x5xf32>, %ids: tensor<2x2xi64>) -> tensor<2x2x2xf32> {
  %0 = aten.index.Tensor %x, [none, %ids] : tensor<2x2x2xf32>
  return %0 : tensor<2x2x2xf32>
}

// CHECK-LABEL: @two_axes_stay(
// CHECK: [[INDEX:%.*]] = aten.index.Tensor %x, [%i, %j] :
// CHECK: return [[INDEX]]
func.func @two_axes_stay(%x: tensor<4x5xf32>, %i: tensor<3xi64>, %j: tensor<3xi64>) -> tensor<3xf32> {
  %0 = aten.index.Tensor %x, [%i, %j] : tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK-LABEL: @one_number_assigned_by_mask(
// CHECK: [[VIEW:%.*]] = aten.view %mask, size = [2, 1] :
// CHECK: [[WHERE:%.*]] = aten.where.self [[VIEW]], %value, %x :
// CHECK: return [[WHERE]]
func.func @one_number_assigned_by_mask(%x: tensor<2x3xf32>, %mask: tensor<2xi1>, %value: tensor<f32>) -> tensor<2x3xf32> {
  %0 = aten.index_put %x, [%mask], %value : tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}

// CHECK-LABEL: @row_assigned_by_mask_stays(
// CHECK: [[INDEX_PUT:%.*]] = aten.index_put %x, [%mask], %row :
// CHECK: return [[INDEX_PUT]]
func.func @row_assigned_by_mask_stays(%x: tensor<2x3xf32>, %mask: tensor<2xi1>, %row: tensor<3xf32>) -> tensor<2x3xf32> {
  %0 = aten.index_put %x, [%mask], %row : tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}

// CHECK-LABEL: @consecutive_positions(
// CHECK: [[SLICE:%.*]] = aten.slice.Tensor %x, start = 2, end = 5 :
// CHECK: return [[SLICE]]
func.func @consecutive_positions(%x: tensor<6xf32>) -> tensor<3xf32> {
  %at = prim.constant [2, 3, 4] : tensor<3xi64>
  %0 = aten.index_select %x, dim = 0, index = %at : tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK-LABEL: @repeated_positions(
// CHECK: [[VIEW:%.*]] = aten.view %x, size = [2, 1] :
// CHECK: [[EXPAND:%.*]] = aten.expand [[VIEW]], size = [2, 3] :
// CHECK: [[VIEW_2:%.*]] = aten.view [[EXPAND]], size = [6] :
// CHECK: return [[VIEW_2]]
func.func @repeated_positions(%x: tensor<2xf32>) -> tensor<6xf32> {
  %at = prim.constant [0, 0, 0, 1, 1, 1] : tensor<6xi64>
  %0 = aten.index_select %x, dim = 0, index = %at : tensor<6xf32>
  return %0 : tensor<6xf32>
}

// CHECK-LABEL: @runs_of_positions(
// CHECK: [[SLICE:%.*]] = aten.slice.Tensor %x, start = 4, end = 6 :
// CHECK: [[SLICE_2:%.*]] = aten.slice.Tensor %x, start = 0, end = 3 :
// CHECK: [[CAT:%.*]] = aten.cat {{\[}}[[SLICE]], [[SLICE_2]]] :
// CHECK: return [[CAT]]
func.func @runs_of_positions(%x: tensor<6xf32>) -> tensor<5xf32> {
  %at = prim.constant [4, 5, 0, 1, 2] : tensor<5xi64>
  %0 = aten.index_select %x, dim = 0, index = %at : tensor<5xf32>
  return %0 : tensor<5xf32>
}

// CHECK-LABEL: @scattered_integers_stay(
// CHECK: [[INDEX_SELECT:%.*]] = aten.index_select %x, dim = 0, index = {{%.*}} {declined = "XNNPACK does not do this in i32"} :
// CHECK: return [[INDEX_SELECT]]
func.func @scattered_integers_stay(%x: tensor<6xi32>) -> tensor<3xi32> {
  %at = prim.constant [4, 5, 0] : tensor<3xi64>
  %0 = aten.index_select %x, dim = 0, index = %at : tensor<3xi32>
  return %0 : tensor<3xi32>
}

// CHECK-LABEL: @too_many_runs_stay(
// CHECK: %y = aten.index_select %x, dim = 0, index = %at {declined = "the positions are too scattered for slices"} :
func.func @too_many_runs_stay(%x: tensor<65xf32>) -> tensor<65xf32> {
  %at = aten.arange.start_step 64, -1, step = -1, dtype = i64 : tensor<65xi64>
  %y = aten.index_select %x, dim = 0, index = %at : tensor<65xf32>
  return %y : tensor<65xf32>
}

// CHECK-LABEL: @positions_known_at_run_time_stay(
// CHECK: [[INDEX_SELECT:%.*]] = aten.index_select %x, dim = 0, index = %at {declined = "the index is not a constant"} :
// CHECK: return [[INDEX_SELECT]]
func.func @positions_known_at_run_time_stay(%x: tensor<6xf32>, %at: tensor<3xi64>) -> tensor<3xf32> {
  %0 = aten.index_select %x, dim = 0, index = %at : tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK-LABEL: @gather_of_the_same_columns_in_each_row(
// CHECK-NOT: aten.gather
// CHECK: return
func.func @gather_of_the_same_columns_in_each_row(%x: tensor<2x4xf32>) -> tensor<2x2xf32> {
  %index = prim.constant [[3, 1], [3, 1]] : tensor<2x2xi64>
  %0 = aten.gather %x, dim = 1, index = %index : tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}

// CHECK-LABEL: @gather_by_distance_from_the_diagonal(
// CHECK-NOT: aten.gather
// CHECK: return
func.func @gather_by_distance_from_the_diagonal(%x: tensor<1x3x5xf32>) -> tensor<1x3x2xf32> {
  %index = prim.constant [[[2, 1], [3, 2], [3, 3]]] : tensor<1x3x2xi64>
  %0 = aten.gather %x, dim = 2, index = %index : tensor<1x3x2xf32>
  return %0 : tensor<1x3x2xf32>
}

// CHECK-LABEL: @gather_of_other_positions_stays(
// CHECK: aten.gather {{.*}}its positions differ from row to row
func.func @gather_of_other_positions_stays(%x: tensor<1x3x5xf32>) -> tensor<1x3x2xf32> {
  %index = prim.constant [[[2, 1], [3, 2], [3, 4]]] : tensor<1x3x2xi64>
  %0 = aten.gather %x, dim = 2, index = %index : tensor<1x3x2xf32>
  return %0 : tensor<1x3x2xf32>
}

// CHECK-LABEL: @gather_at_run_time_positions_stays(
// CHECK-NEXT: %y = aten.gather %x, dim = 1, index = %at {declined = "the index is not a constant"} :
func.func @gather_at_run_time_positions_stays(%x: tensor<2x3xf32>, %at: tensor<2x2xi64>) -> tensor<2x2xf32> {
  %y = aten.gather %x, dim = 1, index = %at : tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}

// CHECK-LABEL: @gather_of_integers_stays(
// CHECK: %y = aten.gather %x, dim = 1, index = %at {declined = "XNNPACK does not do this in i64"} :
func.func @gather_of_integers_stays(%x: tensor<2x3xi64>) -> tensor<2x2xi64> {
  %at = prim.constant [[2, 0], [2, 0]] : tensor<2x2xi64>
  %y = aten.gather %x, dim = 1, index = %at : tensor<2x2xi64>
  return %y : tensor<2x2xi64>
}

// CHECK-LABEL: @gather_from_the_first_rows_alone_stays(
// CHECK: %y = aten.gather %x, dim = 1, index = %at :
func.func @gather_from_the_first_rows_alone_stays(%x: tensor<3x3xf32>) -> tensor<2x2xf32> {
  %at = prim.constant [[2, 0], [2, 0]] : tensor<2x2xi64>
  %y = aten.gather %x, dim = 1, index = %at : tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}

// CHECK-LABEL: @gather_by_diagonals_down_the_columns_stays(
// CHECK: %y = aten.gather %x, dim = 0, index = %at {declined = "its positions differ from row to row"} :
func.func @gather_by_diagonals_down_the_columns_stays(%x: tensor<3x2xf32>) -> tensor<2x2xf32> {
  %at = prim.constant [[1, 2], [0, 1]] : tensor<2x2xi64>
  %y = aten.gather %x, dim = 0, index = %at : tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}

// CHECK-LABEL: @columns_of_a_layer_are_picked_from_its_weight(
// CHECK: [[LAYER:%.*]] = aten.linear {{.*}} : tensor<2x4xf32>
// CHECK-NEXT: return [[LAYER]]
func.func @columns_of_a_layer_are_picked_from_its_weight(%x: tensor<2x2xf32>) -> tensor<2x4xf32> {
  %w = prim.constant [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]] : tensor<3x2xf32>
  %b = prim.constant [1.0, 2.0, 3.0] : tensor<3xf32>
  %index = prim.constant [2, 0, 0, 1] : tensor<4xi64>
  %0 = aten.linear %x, %w, %b : tensor<2x3xf32>
  %1 = aten.index_select %0, dim = 1, index = %index : tensor<2x4xf32>
  return %1 : tensor<2x4xf32>
}

// CHECK-LABEL: @a_layer_with_another_user_stays_whole(
// CHECK: aten.linear {{.*}} : tensor<2x3xf32>
// CHECK-NOT: aten.linear
// CHECK: return
func.func @a_layer_with_another_user_stays_whole(%x: tensor<2x2xf32>) -> (tensor<2x3xf32>, tensor<2x2xf32>) {
  %w = prim.constant [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]] : tensor<3x2xf32>
  %index = prim.constant [2, 0] : tensor<2xi64>
  %0 = aten.linear %x, %w : tensor<2x3xf32>
  %1 = aten.index_select %0, dim = 1, index = %index : tensor<2x2xf32>
  return %0, %1 : tensor<2x3xf32>, tensor<2x2xf32>
}

// CHECK-LABEL: @columns_chosen_at_run_time_leave_the_weight(
// CHECK: %all = aten.linear %x, %w :
// CHECK-NEXT: %y = aten.index_select %all, dim = 1, index = %at {declined = "the index is not a constant"} :
func.func @columns_chosen_at_run_time_leave_the_weight(%x: tensor<3x2xf32>, %at: tensor<1xi64>) -> tensor<3x1xf32> {
  %w = prim.constant [[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>
  %all = aten.linear %x, %w : tensor<3x2xf32>
  %y = aten.index_select %all, dim = 1, index = %at : tensor<3x1xf32>
  return %y : tensor<3x1xf32>
}

// CHECK-LABEL: @rows_of_a_layer_are_not_in_its_weight(
// CHECK: %all = aten.linear %x, %w :
func.func @rows_of_a_layer_are_not_in_its_weight(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %w = prim.constant [[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>
  %at = prim.constant [1, 0] : tensor<2xi64>
  %all = aten.linear %x, %w : tensor<2x2xf32>
  %y = aten.index_select %all, dim = 0, index = %at : tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}

// CHECK-LABEL: @columns_of_a_product_of_inputs_are_picked_after_it(
// CHECK-NEXT: %all = aten.matmul %x, %w :
func.func @columns_of_a_product_of_inputs_are_picked_after_it(%x: tensor<3x2xf32>, %w: tensor<2x2xf32>) -> tensor<3x2xf32> {
  %at = prim.constant [1, 0] : tensor<2xi64>
  %all = aten.matmul %x, %w : tensor<3x2xf32>
  %y = aten.index_select %all, dim = 1, index = %at : tensor<3x2xf32>
  return %y : tensor<3x2xf32>
}

// CHECK-LABEL: @columns_repeated_many_times_do_not_swell_the_weight(
// CHECK: aten.linear %x, {{.*}} : tensor<3x2xf32>
func.func @columns_repeated_many_times_do_not_swell_the_weight(%x: tensor<3x2xf32>) -> tensor<3x6xf32> {
  %w = prim.constant [[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>
  %at = prim.constant [0, 0, 0, 1, 1, 1] : tensor<6xi64>
  %all = aten.linear %x, %w : tensor<3x2xf32>
  %y = aten.index_select %all, dim = 1, index = %at : tensor<3x6xf32>
  return %y : tensor<3x6xf32>
}
