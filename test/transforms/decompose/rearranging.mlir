// RUN: xdsl-opt %s -p decompose | filecheck %s

!t_n = tensor<?xf32, #aten.dims<n where n in [2, 8]>>

// CHECK-LABEL: @constant_padding(
// CHECK: [[PAD:%.*]] = aten.constant_pad_nd %x, pad = [1, 2], value = 0.5 :
// CHECK: return [[PAD]]
func.func @constant_padding(%x: tensor<2x3xf32>) -> tensor<2x6xf32> {
  %0 = aten.pad %x, pad = [1, 2], value = 0.5 : tensor<2x6xf32>
  return %0 : tensor<2x6xf32>
}

// CHECK-LABEL: @circular_padding(
// CHECK: [[SLICE:%.*]] = aten.slice.Tensor %x, dim = 2, start = 3, end = 4 :
// CHECK: [[SLICE_2:%.*]] = aten.slice.Tensor %x, dim = 2, start = 0, end = 2 :
// CHECK: [[CAT:%.*]] = aten.cat {{\[}}[[SLICE]], %x, [[SLICE_2]]], dim = 2 :
// CHECK: return [[CAT]]
func.func @circular_padding(%x: tensor<1x2x4xf32>) -> tensor<1x2x7xf32> {
  %0 = aten.pad %x, pad = [1, 2], mode = "circular" : tensor<1x2x7xf32>
  return %0 : tensor<1x2x7xf32>
}

// CHECK-LABEL: @negative_padding_crops(
// CHECK: [[SLICE:%.*]] = aten.slice.Tensor %x, dim = 1, start = 2, end = 5 :
// CHECK: [[PAD:%.*]] = aten.constant_pad_nd [[SLICE]], pad = [0, 1] :
// CHECK: return [[PAD]]
func.func @negative_padding_crops(%x: tensor<2x5xf32>) -> tensor<2x4xf32> {
  %0 = aten.constant_pad_nd %x, pad = [-2, 1] : tensor<2x4xf32>
  return %0 : tensor<2x4xf32>
}

// CHECK-LABEL: @positive_padding_stays(
// CHECK: [[PAD:%.*]] = aten.constant_pad_nd %x, pad = [2, 1] :
// CHECK: return [[PAD]]
func.func @positive_padding_stays(%x: tensor<2x5xf32>) -> tensor<2x8xf32> {
  %0 = aten.constant_pad_nd %x, pad = [2, 1] : tensor<2x8xf32>
  return %0 : tensor<2x8xf32>
}

// CHECK-LABEL: @reflection(
// CHECK: [[SLICE:%.*]] = aten.slice.Tensor %x, dim = 2, start = 1, end = 2 :
// CHECK: [[SLICE_2:%.*]] = aten.slice.Tensor %x, dim = 2, start = 2, end = 3 :
// CHECK: [[CAT:%.*]] = aten.cat {{\[}}[[SLICE]], %x, [[SLICE_2]]], dim = 2 :
// CHECK: return [[CAT]]
func.func @reflection(%x: tensor<1x2x4xf32>) -> tensor<1x2x6xf32> {
  %0 = aten.pad %x, pad = [1, 1], mode = "reflect" : tensor<1x2x6xf32>
  return %0 : tensor<1x2x6xf32>
}

// CHECK-LABEL: @replication(
// CHECK: [[SLICE:%.*]] = aten.slice.Tensor %x, dim = 2, start = 0, end = 1 :
// CHECK: [[EXPAND:%.*]] = aten.expand [[SLICE]], size = [1, 2, 2] :
// CHECK: [[SLICE_2:%.*]] = aten.slice.Tensor %x, dim = 2, start = 3, end = 4 :
// CHECK: [[CAT:%.*]] = aten.cat {{\[}}[[EXPAND]], %x, [[SLICE_2]]], dim = 2 :
// CHECK: return [[CAT]]
func.func @replication(%x: tensor<1x2x4xf32>) -> tensor<1x2x7xf32> {
  %0 = aten.replication_pad1d %x, padding = [2, 1] : tensor<1x2x7xf32>
  return %0 : tensor<1x2x7xf32>
}

// CHECK-LABEL: @reflection_on_two_axes_with_a_crop(
// CHECK: [[CAT:%.*]] = aten.cat [{{%.*}}, {{%.*}}], dim = 1 : tensor<1x7x6xf32>
// CHECK-NOT: aten.reflection_pad2d
// CHECK: return [[CAT]]
func.func @reflection_on_two_axes_with_a_crop(%x: tensor<1x4x5xf32>) -> tensor<1x7x6xf32> {
  %0 = aten.reflection_pad2d %x, padding = [2, -1, 0, 3] : tensor<1x7x6xf32>
  return %0 : tensor<1x7x6xf32>
}

// CHECK-LABEL: @padding_known_at_run_time_stays(
// CHECK: [[REPLICATION_PAD1D:%.*]] = aten.replication_pad1d %x, padding = [%amount, 1] {declined = "padding is known only at run time"} :
// CHECK: return [[REPLICATION_PAD1D]]
func.func @padding_known_at_run_time_stays(%x: tensor<1x2x4xf32>, %amount: !aten.int) -> tensor<1x2x6xf32> {
  %0 = aten.replication_pad1d %x, padding = [%amount, 1] : tensor<1x2x6xf32>
  return %0 : tensor<1x2x6xf32>
}

// CHECK-LABEL: @wide_reflection_of_a_symbolic_axis_stays(
// CHECK-NEXT: %y = aten.reflection_pad1d %x, padding = [33, 33] {declined = "the padding is too wide"} :
func.func @wide_reflection_of_a_symbolic_axis_stays(%x: tensor<1x?xf32, #aten.dims<n where n in [40, 50]>>) -> tensor<1x?xf32, #aten.dims<n + 66 where n in [40, 50]>> {
  %y = aten.reflection_pad1d %x, padding = [33, 33] : tensor<1x?xf32, #aten.dims<n + 66 where n in [40, 50]>>
  return %y : tensor<1x?xf32, #aten.dims<n + 66 where n in [40, 50]>>
}

// CHECK-LABEL: @strided_slice(
// CHECK: [[SLICE:%.*]] = aten.slice.Tensor %x, dim = 1, start = 1, end = 7 :
// CHECK: [[VIEW:%.*]] = aten.view [[SLICE]], size = [2, 3, 2] :
// CHECK: [[SLICE_2:%.*]] = aten.slice.Tensor [[VIEW]], dim = 2, start = 1, end = 2 :
// CHECK: [[VIEW_2:%.*]] = aten.view [[SLICE_2]], size = [2, 3] :
// CHECK: return [[VIEW_2]]
func.func @strided_slice(%x: tensor<2x7xf32>) -> tensor<2x3xf32> {
  %0 = aten.slice.Tensor %x, dim = 1, start = 2, step = 2 : tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}

// CHECK-LABEL: @strided_slice_that_ends_early(
// CHECK: [[PAD:%.*]] = aten.constant_pad_nd %x, pad = [0, 1] :
// CHECK: [[VIEW:%.*]] = aten.view [[PAD]], size = [3, 2] :
// CHECK: [[SLICE:%.*]] = aten.slice.Tensor [[VIEW]], dim = 1, start = 0, end = 1 :
// CHECK: [[VIEW_2:%.*]] = aten.view [[SLICE]], size = [3] :
// CHECK: return [[VIEW_2]]
func.func @strided_slice_that_ends_early(%x: tensor<5xf32>) -> tensor<3xf32> {
  %0 = aten.slice.Tensor %x, step = 2 : tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK-LABEL: @strided_slice_of_integers_stays(
// CHECK: [[SLICE:%.*]] = aten.slice.Tensor %x, step = 2 {declined = "XNNPACK does not do this in i64"} :
// CHECK: return [[SLICE]]
func.func @strided_slice_of_integers_stays(%x: tensor<6xi64>) -> tensor<3xi64> {
  %0 = aten.slice.Tensor %x, step = 2 : tensor<3xi64>
  return %0 : tensor<3xi64>
}

// CHECK-LABEL: @short_flip(
// CHECK: [[SLICE:%.*]] = aten.slice.Tensor %x, start = 2, end = 3 :
// CHECK: [[SLICE_2:%.*]] = aten.slice.Tensor %x, start = 1, end = 2 :
// CHECK: [[SLICE_3:%.*]] = aten.slice.Tensor %x, start = 0, end = 1 :
// CHECK: [[CAT:%.*]] = aten.cat {{\[}}[[SLICE]], [[SLICE_2]], [[SLICE_3]]] :
// CHECK: return [[CAT]]
func.func @short_flip(%x: tensor<3xf32>) -> tensor<3xf32> {
  %0 = aten.flip %x, dims = [0] : tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK-LABEL: @long_flip_goes_by_rows_and_columns(
// CHECK: aten.view %x, size = [6, 2] : tensor<6x2xf32>
// CHECK: aten.cat [{{%.*}}, {{%.*}}, {{%.*}}, {{%.*}}, {{%.*}}, {{%.*}}] :
// CHECK: [[CAT:%.*]] = aten.cat [{{%.*}}, {{%.*}}], dim = 1 :
// CHECK: [[VIEW:%.*]] = aten.view [[CAT]], size = [12] :
// CHECK-NOT: aten.flip
// CHECK: return [[VIEW]]
func.func @long_flip_goes_by_rows_and_columns(%x: tensor<12xf32>) -> tensor<12xf32> {
  %0 = aten.flip %x, dims = [-1] : tensor<12xf32>
  return %0 : tensor<12xf32>
}

// CHECK-LABEL: @flip_of_a_symbolic_axis_stays(
// CHECK: [[FLIP:%.*]] = aten.flip %x, dims = [0] {declined = "the size n varies at run time"} :
// CHECK: return [[FLIP]]
func.func @flip_of_a_symbolic_axis_stays(%x: !t_n) -> !t_n {
  %0 = aten.flip %x, dims = [0] : !t_n
  return %0 : !t_n
}

// CHECK-LABEL: @flip_of_integers_stays(
// CHECK-NEXT: %y = aten.flip %x, dims = [0] {declined = "XNNPACK does not do this in i64"} :
func.func @flip_of_integers_stays(%x: tensor<3xi64>) -> tensor<3xi64> {
  %y = aten.flip %x, dims = [0] : tensor<3xi64>
  return %y : tensor<3xi64>
}

// CHECK-LABEL: @roll(
// CHECK: [[SLICE:%.*]] = aten.slice.Tensor %x, dim = 1, start = 2, end = 5 :
// CHECK: [[SLICE_2:%.*]] = aten.slice.Tensor %x, dim = 1, start = 0, end = 2 :
// CHECK: [[CAT:%.*]] = aten.cat {{\[}}[[SLICE]], [[SLICE_2]]], dim = 1 :
// CHECK: return [[CAT]]
func.func @roll(%x: tensor<2x5xf32>) -> tensor<2x5xf32> {
  %0 = aten.roll %x, shifts = [-2], dims = [1] : tensor<2x5xf32>
  return %0 : tensor<2x5xf32>
}

// CHECK-LABEL: @roll_without_axes_flattens(
// CHECK: aten.view %x, size = [6] :
// CHECK: [[CAT:%.*]] = aten.cat [{{%.*}}, {{%.*}}] :
// CHECK: [[VIEW:%.*]] = aten.view [[CAT]], size = [2, 3] :
// CHECK: return [[VIEW]]
func.func @roll_without_axes_flattens(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %0 = aten.roll %x, shifts = [1] : tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}

// CHECK-LABEL: @roll_of_a_symbolic_axis_stays(
// CHECK: [[ROLL:%.*]] = aten.roll %x, shifts = [1], dims = [0] {declined = "the size n varies at run time"} :
// CHECK: return [[ROLL]]
func.func @roll_of_a_symbolic_axis_stays(%x: !t_n) -> !t_n {
  %0 = aten.roll %x, shifts = [1], dims = [0] : !t_n
  return %0 : !t_n
}

// CHECK-LABEL: @few_repeats(
// CHECK: [[EXPAND:%.*]] = aten.expand %x, size = [3, 2] :
// CHECK: [[CAT:%.*]] = aten.cat {{\[}}[[EXPAND]], [[EXPAND]]], dim = 1 :
// CHECK: return [[CAT]]
func.func @few_repeats(%x: tensor<1x2xf32>) -> tensor<3x4xf32> {
  %0 = aten.repeat %x, repeats = [3, 2] : tensor<3x4xf32>
  return %0 : tensor<3x4xf32>
}

// CHECK-LABEL: @many_repeats(
// CHECK: [[VIEW:%.*]] = aten.view %x, size = [1, 2] :
// CHECK: [[EXPAND:%.*]] = aten.expand [[VIEW]], size = [7, 2] :
// CHECK: [[VIEW_2:%.*]] = aten.view [[EXPAND]], size = [14] :
// CHECK: return [[VIEW_2]]
func.func @many_repeats(%x: tensor<2xf32>) -> tensor<14xf32> {
  %0 = aten.repeat %x, repeats = [7] : tensor<14xf32>
  return %0 : tensor<14xf32>
}

// CHECK-LABEL: @repeat_interleave(
// CHECK: [[VIEW:%.*]] = aten.view %x, size = [2, 1, 3] :
// CHECK: [[EXPAND:%.*]] = aten.expand [[VIEW]], size = [2, 2, 3] :
// CHECK: [[VIEW_2:%.*]] = aten.view [[EXPAND]], size = [4, 3] :
// CHECK: return [[VIEW_2]]
func.func @repeat_interleave(%x: tensor<2x3xf32>) -> tensor<4x3xf32> {
  %0 = aten.repeat_interleave.self_int %x, repeats = 2, dim = 0 : tensor<4x3xf32>
  return %0 : tensor<4x3xf32>
}

// CHECK-LABEL: @windows_that_do_not_overlap(
// CHECK: [[SLICE:%.*]] = aten.slice.Tensor %x, start = 0, end = 6 :
// CHECK: [[VIEW:%.*]] = aten.view [[SLICE]], size = [2, 3] :
// CHECK: return [[VIEW]]
func.func @windows_that_do_not_overlap(%x: tensor<7xf32>) -> tensor<2x3xf32> {
  %0 = aten.unfold %x, dimension = 0, size = 3, step = 3 : tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}

// CHECK-LABEL: @few_long_windows(
// CHECK: aten.slice.Tensor %x, start = 0, end = 4 :
// CHECK: aten.slice.Tensor %x, start = 1, end = 5 :
// CHECK: [[CAT:%.*]] = aten.cat [{{%.*}}, {{%.*}}] :
// CHECK: [[PERMUTE:%.*]] = aten.permute [[CAT]], dims = [0, 2, 1] :
// CHECK: return [[PERMUTE]]
func.func @few_long_windows(%x: tensor<5x2xf32>) -> tensor<2x2x4xf32> {
  %0 = aten.unfold %x, dimension = 0, size = 4, step = 1 : tensor<2x2x4xf32>
  return %0 : tensor<2x2x4xf32>
}

// CHECK-LABEL: @many_short_windows(
// CHECK: aten.slice.Tensor %x, start = 0, end = 5 :
// CHECK: aten.slice.Tensor %x, start = 1, end = 6 :
// CHECK: [[CAT:%.*]] = aten.cat [{{%.*}}, {{%.*}}], dim = 1 :
// CHECK: return [[CAT]]
func.func @many_short_windows(%x: tensor<6xf32>) -> tensor<5x2xf32> {
  %0 = aten.unfold %x, dimension = 0, size = 2, step = 1 : tensor<5x2xf32>
  return %0 : tensor<5x2xf32>
}

// CHECK-LABEL: @windows_of_integers_stay(
// CHECK: [[UNFOLD:%.*]] = aten.unfold %x, dimension = 0, size = 2, step = 1 {declined = "XNNPACK does not do this in i32"} :
// CHECK: return [[UNFOLD]]
func.func @windows_of_integers_stay(%x: tensor<6xi32>) -> tensor<5x2xi32> {
  %0 = aten.unfold %x, dimension = 0, size = 2, step = 1 : tensor<5x2xi32>
  return %0 : tensor<5x2xi32>
}

// CHECK-LABEL: @too_many_long_windows_stay(
// CHECK-NEXT: %long = aten.unfold %x, dimension = 0, size = 67, step = 1 {declined = "it has too many windows"} :
// CHECK-NEXT: %many = aten.unfold %x, dimension = 0, size = 65, step = 1 {declined = "its windows are too long"} :
func.func @too_many_long_windows_stay(%x: tensor<131xf32>) -> (tensor<65x67xf32>, tensor<67x65xf32>) {
  %long = aten.unfold %x, dimension = 0, size = 67, step = 1 : tensor<65x67xf32>
  %many = aten.unfold %x, dimension = 0, size = 65, step = 1 : tensor<67x65xf32>
  return %long, %many : tensor<65x67xf32>, tensor<67x65xf32>
}

// CHECK-LABEL: @pixel_shuffle(
// CHECK: [[VIEW:%.*]] = aten.view %x, size = [1, 2, 2, 2, 2, 3] :
// CHECK: [[PERMUTE:%.*]] = aten.permute [[VIEW]], dims = [0, 1, 4, 2, 5, 3] :
// CHECK: [[VIEW_2:%.*]] = aten.view [[PERMUTE]], size = [1, 2, 4, 6] :
// CHECK: return [[VIEW_2]]
func.func @pixel_shuffle(%x: tensor<1x8x2x3xf32>) -> tensor<1x2x4x6xf32> {
  %0 = aten.pixel_shuffle %x, upscale_factor = 2 : tensor<1x2x4x6xf32>
  return %0 : tensor<1x2x4x6xf32>
}

// CHECK-LABEL: @pixel_unshuffle(
// CHECK: [[VIEW:%.*]] = aten.view %x, size = [1, 2, 2, 2, 3, 2] :
// CHECK: [[PERMUTE:%.*]] = aten.permute [[VIEW]], dims = [0, 1, 3, 5, 2, 4] :
// CHECK: [[VIEW_2:%.*]] = aten.view [[PERMUTE]], size = [1, 8, 2, 3] :
// CHECK: return [[VIEW_2]]
func.func @pixel_unshuffle(%x: tensor<1x2x4x6xf32>) -> tensor<1x8x2x3xf32> {
  %0 = aten.pixel_unshuffle %x, downscale_factor = 2 : tensor<1x8x2x3xf32>
  return %0 : tensor<1x8x2x3xf32>
}

// CHECK-LABEL: @channel_shuffle(
// CHECK: [[VIEW:%.*]] = aten.view %x, size = [1, 2, 3, 2, 2] :
// CHECK: [[PERMUTE:%.*]] = aten.permute [[VIEW]], dims = [0, 2, 1, 3, 4] :
// CHECK: [[VIEW_2:%.*]] = aten.view [[PERMUTE]], size = [1, 6, 2, 2] :
// CHECK: return [[VIEW_2]]
func.func @channel_shuffle(%x: tensor<1x6x2x2xf32>) -> tensor<1x6x2x2xf32> {
  %0 = aten.channel_shuffle %x, groups = 2 : tensor<1x6x2x2xf32>
  return %0 : tensor<1x6x2x2xf32>
}

// CHECK-LABEL: @every_third_element_is_replaced(
// CHECK-NOT: aten.slice_scatter
// CHECK: return
func.func @every_third_element_is_replaced(%x: tensor<2x8xf32>, %y: tensor<2x3xf32>) -> tensor<2x8xf32> {
  %0 = aten.slice_scatter %x, %y, dim = 1, start = 1, end = 8, step = 3 : tensor<2x8xf32>
  return %0 : tensor<2x8xf32>
}

// CHECK-LABEL: @every_third_integer_is_left_to_the_kernel(
// CHECK-NEXT: aten.slice_scatter
func.func @every_third_integer_is_left_to_the_kernel(%x: tensor<2x8xi64>, %y: tensor<2x3xi64>) -> tensor<2x8xi64> {
  %0 = aten.slice_scatter %x, %y, dim = 1, start = 1, end = 8, step = 3 : tensor<2x8xi64>
  return %0 : tensor<2x8xi64>
}

// CHECK-LABEL: @consecutive_elements_at_a_varying_position_stay(
// CHECK-NEXT: %y = aten.slice_scatter %x, %new, start = -1 {declined = "the position varies at run time"} :
func.func @consecutive_elements_at_a_varying_position_stay(%x: tensor<?xf32, #aten.dims<n where n in [2, 8]>>, %new: tensor<1xf32>) -> tensor<?xf32, #aten.dims<n where n in [2, 8]>> {
  %y = aten.slice_scatter %x, %new, start = -1 : tensor<?xf32, #aten.dims<n where n in [2, 8]>>
  return %y : tensor<?xf32, #aten.dims<n where n in [2, 8]>>
}
