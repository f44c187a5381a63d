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

// CHECK-LABEL: @part_of_each_head_is_no_run_of_the_row(
// CHECK-NEXT: %heads = aten.view %x, size = [3, 2, 4] :
// CHECK-NEXT: %first = aten.slice.Tensor %heads, dim = 2, end = 1 :
func.func @part_of_each_head_is_no_run_of_the_row(%x: tensor<3x8xf32>) -> tensor<3x2x1xf32> {
  %heads = aten.view %x, size = [3, 2, 4] : tensor<3x2x4xf32>
  %first = aten.slice.Tensor %heads, dim = 2, end = 1 : tensor<3x2x1xf32>
  return %first : tensor<3x2x1xf32>
}

// CHECK-LABEL: @product_with_a_vector_stays_whole(
// CHECK-NEXT: %product = aten.matmul %x, %v :
// CHECK-NEXT: %first = aten.slice.Tensor %product, end = 1 :
func.func @product_with_a_vector_stays_whole(%x: tensor<4x4xf32>, %v: tensor<4xf32>) -> tensor<1xf32> {
  %product = aten.matmul %x, %v : tensor<4xf32>
  %first = aten.slice.Tensor %product, end = 1 : tensor<1xf32>
  return %first : tensor<1xf32>
}

// CHECK-LABEL: @layer_in_f64_stays_whole(
// CHECK: %y = aten.linear %x, %w :
// CHECK-NEXT: %first = aten.slice.Tensor %y, dim = 1, end = 1 :
func.func @layer_in_f64_stays_whole(%x: tensor<3x2xf64>) -> tensor<3x1xf64> {
  %w = prim.constant [[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf64>
  %y = aten.linear %x, %w : tensor<3x2xf64>
  %first = aten.slice.Tensor %y, dim = 1, end = 1 : tensor<3x1xf64>
  return %first : tensor<3x1xf64>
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

// CHECK-LABEL: @halves_of_what_no_layer_makes_stay(
// CHECK-NEXT: %y = aten.tanh %x :
// CHECK-NEXT: %left = aten.slice.Tensor %y, dim = 1, end = 32 :
// CHECK-NEXT: %right = aten.slice.Tensor %y, dim = 1, start = 32 :
func.func @halves_of_what_no_layer_makes_stay(%x: tensor<3x64xf32>) -> (tensor<3x32xf32>, tensor<3x32xf32>) {
  %y = aten.tanh %x : tensor<3x64xf32>
  %left = aten.slice.Tensor %y, dim = 1, end = 32 : tensor<3x32xf32>
  %right = aten.slice.Tensor %y, dim = 1, start = 32 : tensor<3x32xf32>
  return %left, %right : tensor<3x32xf32>, tensor<3x32xf32>
}

// CHECK-LABEL: @halves_of_the_rows_stay_one_layer(
// CHECK: %y = aten.linear %x, %w :
// CHECK-NEXT: %top = aten.slice.Tensor %y, end = 2 :
// CHECK-NEXT: %bottom = aten.slice.Tensor %y, start = 2 :
func.func @halves_of_the_rows_stay_one_layer(%x: tensor<4x2xf32>) -> (tensor<2x64xf32>, tensor<2x64xf32>) {
  %w = prim.constant 0.5 : tensor<64x2xf32>
  %y = aten.linear %x, %w : tensor<4x64xf32>
  %top = aten.slice.Tensor %y, end = 2 : tensor<2x64xf32>
  %bottom = aten.slice.Tensor %y, start = 2 : tensor<2x64xf32>
  return %top, %bottom : tensor<2x64xf32>, tensor<2x64xf32>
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

// CHECK-LABEL: @joined_layers_stay_apart_if_a_weight_is_shared(
// CHECK: %left = aten.linear %x, %a :
// CHECK-NEXT: %right = aten.linear %x, %b :
// CHECK-NEXT: %joined = aten.cat [%left, %right], dim = 1 :
func.func @joined_layers_stay_apart_if_a_weight_is_shared(%x: tensor<3x2xf32>, %y: tensor<3x2xf32>) -> (tensor<3x2xf32>, tensor<3x1xf32>) {
  %a = prim.constant [[1.0, 2.0]] : tensor<1x2xf32>
  %b = prim.constant [[3.0, 4.0]] : tensor<1x2xf32>
  %left = aten.linear %x, %a : tensor<3x1xf32>
  %right = aten.linear %x, %b : tensor<3x1xf32>
  %joined = aten.cat [%left, %right], dim = 1 : tensor<3x2xf32>
  %other = aten.linear %y, %a : tensor<3x1xf32>
  return %joined, %other : tensor<3x2xf32>, tensor<3x1xf32>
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

// CHECK-LABEL: @a_convolution_needs_the_neighbours_of_a_slice(
// CHECK: %y = aten.conv1d %x, %w, padding = [1] :
// CHECK-NEXT: %first = aten.slice.Tensor %y, dim = 2, end = 2 :
func.func @a_convolution_needs_the_neighbours_of_a_slice(%x: tensor<1x1x4xf32>) -> tensor<1x1x2xf32> {
  %w = prim.constant [[[1.0, 2.0, 3.0]]] : tensor<1x1x3xf32>
  %y = aten.conv1d %x, %w, padding = [1] : tensor<1x1x4xf32>
  %first = aten.slice.Tensor %y, dim = 2, end = 2 : tensor<1x1x2xf32>
  return %first : tensor<1x1x2xf32>
}

// CHECK-LABEL: @a_slice_after_a_dropped_axis_stays(
// CHECK-NEXT: [[MEAN:%.*]] = aten.mean.dim %x
// CHECK-NEXT: aten.slice.Tensor [[MEAN]]
func.func @a_slice_after_a_dropped_axis_stays(%x: tensor<4x4x4xf32>) -> tensor<4x1xf32> {
  %0 = aten.mean.dim %x, dim = [0] : tensor<4x4xf32>
  %1 = aten.slice.Tensor %0, dim = 1, end = 1 : tensor<4x1xf32>
  return %1 : tensor<4x1xf32>
}
