// RUN: xdsl-opt %s -p hoist-slices | filecheck %s

// CHECK-LABEL: func.func @only_the_kept_row_is_computed(
// CHECK:         [[ROW:%.*]] = aten.slice.Tensor %x, start = 3, end = 4 : tensor<1x2xf32>
// CHECK:         [[Y:%.*]] = aten.linear [[ROW]]
// CHECK:         [[Z:%.*]] = aten._softmax [[Y]]
// CHECK-NEXT:    func.return [[Z]]
func.func @only_the_kept_row_is_computed(%x: tensor<4x2xf32>) -> tensor<1x2xf32> {
  %w = prim.constant [[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>
  %0 = aten.linear %x, %w : tensor<4x2xf32>
  %1 = aten._softmax %0, dim = 1, half_to_float = false : tensor<4x2xf32>
  %2 = aten.slice.Tensor %1, start = -1 : tensor<1x2xf32>
  func.return %2 : tensor<1x2xf32>
}

// CHECK-LABEL: func.func @softmax_needs_its_whole_axis(
// CHECK-NEXT:    aten._softmax %x
func.func @softmax_needs_its_whole_axis(%x: tensor<4x2xf32>) -> tensor<1x2xf32> {
  %0 = aten._softmax %x, dim = 0, half_to_float = false : tensor<4x2xf32>
  %1 = aten.slice.Tensor %0, end = 1 : tensor<1x2xf32>
  func.return %1 : tensor<1x2xf32>
}

// CHECK-LABEL: func.func @fused_layer_is_split_at_compile_time(
// CHECK-NOT:     aten.slice
// CHECK:         aten.linear %x, {{.*}} : tensor<3x32xf32>
// CHECK-NOT:     aten.slice
// CHECK:         aten.linear %x, {{.*}} : tensor<3x64xf32>
// CHECK-NOT:     aten.slice
func.func @fused_layer_is_split_at_compile_time(%x: tensor<3x2xf32>) -> (tensor<3x32xf32>, tensor<3x64xf32>) {
  %w = prim.constant 0.5 : tensor<96x2xf32>
  %0 = aten.linear %x, %w : tensor<3x96xf32>
  %1 = aten.slice.Tensor %0, dim = 1, end = 64 : tensor<3x64xf32>
  %2 = aten.slice.Tensor %0, dim = 1, start = 64 : tensor<3x32xf32>
  func.return %2, %1 : tensor<3x32xf32>, tensor<3x64xf32>
}

// CHECK-LABEL: func.func @narrow_pieces_stay_one_layer(
// CHECK:         aten.linear %x, {{.*}} : tensor<3x8xf32>
func.func @narrow_pieces_stay_one_layer(%x: tensor<3x2xf32>) -> (tensor<3x4xf32>, tensor<3x4xf32>) {
  %w = prim.constant 0.5 : tensor<8x2xf32>
  %0 = aten.linear %x, %w : tensor<3x8xf32>
  %1 = aten.slice.Tensor %0, dim = 1, end = 4 : tensor<3x4xf32>
  %2 = aten.slice.Tensor %0, dim = 1, start = 4 : tensor<3x4xf32>
  func.return %1, %2 : tensor<3x4xf32>, tensor<3x4xf32>
}

// CHECK-LABEL: func.func @layers_joined_on_columns_merge_and_on_rows_do_not(
// CHECK:         prim.constant {{\[\[1.0, 2.0\], \[3.0, 4.0\]\]}}
// CHECK:         aten.linear %x, {{.*}} : tensor<3x2xf32>
// CHECK:         aten.cat {{.*}} : tensor<6x1xf32>
func.func @layers_joined_on_columns_merge_and_on_rows_do_not(%x: tensor<3x2xf32>) -> (tensor<3x2xf32>, tensor<6x1xf32>) {
  %a = prim.constant [[1.0, 2.0]] : tensor<1x2xf32>
  %b = prim.constant [[3.0, 4.0]] : tensor<1x2xf32>
  %0 = aten.linear %x, %a : tensor<3x1xf32>
  %1 = aten.linear %x, %b : tensor<3x1xf32>
  %2 = aten.cat [%0, %1], dim = 1 : tensor<3x2xf32>
  %c = prim.constant [[5.0, 6.0]] : tensor<1x2xf32>
  %d = prim.constant [[7.0, 8.0]] : tensor<1x2xf32>
  %3 = aten.linear %x, %c : tensor<3x1xf32>
  %4 = aten.linear %x, %d : tensor<3x1xf32>
  %5 = aten.cat [%3, %4] : tensor<6x1xf32>
  func.return %2, %5 : tensor<3x2xf32>, tensor<6x1xf32>
}

// CHECK-LABEL: @channels_of_a_grouped_convolution_stay(
// CHECK: [[ALL:%.*]] = aten.conv1d
// CHECK-NEXT: aten.slice.Tensor [[ALL]]
func.func @channels_of_a_grouped_convolution_stay(%x: tensor<1x2x3xf32>) -> tensor<1x2x3xf32> {
  %w = prim.constant [[[1.0]], [[2.0]], [[3.0]], [[4.0]]] : tensor<4x1x1xf32>
  %0 = aten.conv1d %x, %w, groups = 2 : tensor<1x4x3xf32>
  %1 = aten.slice.Tensor %0, dim = 1, end = 2 : tensor<1x2x3xf32>
  return %1 : tensor<1x2x3xf32>
}

// CHECK-LABEL: @a_slice_after_a_dropped_axis_stays(
// CHECK-NEXT: [[MEAN:%.*]] = aten.mean.dim %x
// CHECK-NEXT: aten.slice.Tensor [[MEAN]]
func.func @a_slice_after_a_dropped_axis_stays(%x: tensor<4x4x4xf32>) -> tensor<4x1xf32> {
  %0 = aten.mean.dim %x, dim = [0] : tensor<4x4xf32>
  %1 = aten.slice.Tensor %0, dim = 1, end = 1 : tensor<4x1xf32>
  return %1 : tensor<4x1xf32>
}
