// RUN: xdsl-opt %s -p fold-permutations | filecheck %s

// CHECK-LABEL: func.func @flatten_reads_memory_as_it_is(
// CHECK-NOT:     aten.permute
// CHECK:         prim.constant {{\[\[1.0, 3.0, 5.0, 2.0, 4.0, 6.0\]\]}}
func.func @flatten_reads_memory_as_it_is(%x: tensor<4x2x3xf32>) -> tensor<4x1xf32> {
  %w = prim.constant [[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]] : tensor<1x6xf32>
  %0 = aten.permute %x, dims = [0, 2, 1] : tensor<4x3x2xf32>
  %1 = aten.view %0, size = [4, 6] : tensor<4x6xf32>
  %2 = aten.linear %1, %w : tensor<4x1xf32>
  func.return %2 : tensor<4x1xf32>
}

// CHECK-LABEL: func.func @permute_that_mixes_rows_stays(
// CHECK:         aten.permute
func.func @permute_that_mixes_rows_stays(%x: tensor<2x4x3xf32>) -> tensor<4x1xf32> {
  %w = prim.constant [[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]] : tensor<1x6xf32>
  %0 = aten.permute %x, dims = [1, 2, 0] : tensor<4x3x2xf32>
  %1 = aten.view %0, size = [4, 6] : tensor<4x6xf32>
  %2 = aten.linear %1, %w : tensor<4x1xf32>
  func.return %2 : tensor<4x1xf32>
}

// CHECK-LABEL: @shared_weight_keeps_its_columns(
// CHECK: %first = aten.linear %flat, %w :
// CHECK-NEXT: %second = aten.linear %y, %w :
func.func @shared_weight_keeps_its_columns(%x: tensor<4x2x3xf32>, %y: tensor<4x6xf32>) -> (tensor<4x1xf32>, tensor<4x1xf32>) {
  %w = prim.constant [[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]] : tensor<1x6xf32>
  %turned = aten.permute %x, dims = [0, 2, 1] : tensor<4x3x2xf32>
  %flat = aten.view %turned, size = [4, 6] : tensor<4x6xf32>
  %first = aten.linear %flat, %w : tensor<4x1xf32>
  %second = aten.linear %y, %w : tensor<4x1xf32>
  return %first, %second : tensor<4x1xf32>, tensor<4x1xf32>
}

// CHECK-LABEL: func.func @channel_shuffle_goes_into_the_filter(
// CHECK-NEXT:    [[W:%.*]] = prim.constant {{\[\[\[\[1.0, 3.0, 5.0, 2.0, 4.0, 6.0\]\]\]\]}}
// CHECK-NEXT:    xnnpack.conv2d %x, [[W]]
func.func @channel_shuffle_goes_into_the_filter(%x: tensor<1x2x2x6xf32>) -> tensor<1x2x2x1xf32> {
  %w = prim.constant [[[[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]]]] : tensor<1x1x1x6xf32>
  %0 = aten.view %x, size = [1, 2, 2, 2, 3] : tensor<1x2x2x2x3xf32>
  %1 = aten.permute %0, dims = [0, 1, 2, 4, 3] : tensor<1x2x2x3x2xf32>
  %2 = aten.view %1, size = [1, 2, 2, 6] : tensor<1x2x2x6xf32>
  %3 = xnnpack.conv2d %2, %w, kernel = [1, 1], group_input_channels = 6, group_output_channels = 1 : tensor<1x2x2x1xf32>
  func.return %3 : tensor<1x2x2x1xf32>
}

// CHECK-LABEL: func.func @shuffle_that_is_returned_stays(
// CHECK:         prim.constant {{\[\[\[\[1.0, 2.0, 3.0, 4.0, 5.0, 6.0\]\]\]\]}}
func.func @shuffle_that_is_returned_stays(%x: tensor<1x2x2x6xf32>) -> (tensor<1x2x2x1xf32>, tensor<1x2x2x6xf32>) {
  %w = prim.constant [[[[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]]]] : tensor<1x1x1x6xf32>
  %0 = aten.view %x, size = [1, 2, 2, 2, 3] : tensor<1x2x2x2x3xf32>
  %1 = aten.permute %0, dims = [0, 1, 2, 4, 3] : tensor<1x2x2x3x2xf32>
  %2 = aten.view %1, size = [1, 2, 2, 6] : tensor<1x2x2x6xf32>
  %3 = xnnpack.conv2d %2, %w, kernel = [1, 1], group_input_channels = 6, group_output_channels = 1 : tensor<1x2x2x1xf32>
  func.return %3, %2 : tensor<1x2x2x1xf32>, tensor<1x2x2x6xf32>
}

// CHECK-LABEL: @shuffle_before_groups_stays(
// CHECK: %shuffled = aten.view %turned, size = [1, 2, 2, 6] :
// CHECK-NEXT: %y = xnnpack.conv2d %shuffled, %w, kernel = [1, 1], groups = 2, group_input_channels = 3, group_output_channels = 1 :
func.func @shuffle_before_groups_stays(%x: tensor<1x2x2x6xf32>) -> tensor<1x2x2x2xf32> {
  %w = prim.constant [[[[1.0, 2.0, 3.0]]], [[[4.0, 5.0, 6.0]]]] : tensor<2x1x1x3xf32>
  %groups = aten.view %x, size = [1, 2, 2, 2, 3] : tensor<1x2x2x2x3xf32>
  %turned = aten.permute %groups, dims = [0, 1, 2, 4, 3] : tensor<1x2x2x3x2xf32>
  %shuffled = aten.view %turned, size = [1, 2, 2, 6] : tensor<1x2x2x6xf32>
  %y = xnnpack.conv2d %shuffled, %w, kernel = [1, 1], groups = 2, group_input_channels = 3, group_output_channels = 1 : tensor<1x2x2x2xf32>
  return %y : tensor<1x2x2x2xf32>
}

// CHECK-LABEL: @channels_from_too_many_places_stay_shuffled(
// CHECK: %turned = aten.permute %groups, dims = [0, 1, 2, 4, 3] :
// CHECK: %y = xnnpack.conv2d %even, %w, kernel = [1, 1], group_input_channels = 17, group_output_channels = 1 :
func.func @channels_from_too_many_places_stay_shuffled(%x: tensor<1x2x2x34xf32>) -> tensor<1x2x2x1xf32> {
  %w = prim.constant 0.5 : tensor<1x1x1x17xf32>
  %groups = aten.view %x, size = [1, 2, 2, 17, 2] : tensor<1x2x2x17x2xf32>
  %turned = aten.permute %groups, dims = [0, 1, 2, 4, 3] : tensor<1x2x2x2x17xf32>
  %shuffled = aten.view %turned, size = [1, 2, 2, 34] : tensor<1x2x2x34xf32>
  %even = aten.slice.Tensor %shuffled, dim = 3, end = 17 : tensor<1x2x2x17xf32>
  %y = xnnpack.conv2d %even, %w, kernel = [1, 1], group_input_channels = 17, group_output_channels = 1 : tensor<1x2x2x1xf32>
  return %y : tensor<1x2x2x1xf32>
}

// CHECK-LABEL: func.func @pooling_precedes_a_join_of_channels_only(
// CHECK-NEXT:    [[A:%.*]] = xnnpack.max_pool2d %x
// CHECK-NEXT:    [[B:%.*]] = xnnpack.max_pool2d %y
// CHECK-NEXT:    aten.cat {{\[}}[[A]], [[B]]], dim = 3
// CHECK-NEXT:    [[ROWS:%.*]] = aten.cat [%x, %y], dim = 1
// CHECK-NEXT:    xnnpack.max_pool2d [[ROWS]]
func.func @pooling_precedes_a_join_of_channels_only(%x: tensor<1x3x2x1xf32>, %y: tensor<1x3x2x1xf32>) -> (tensor<1x1x1x2xf32>, tensor<1x3x1x1xf32>) {
  %0 = aten.cat [%x, %y], dim = 3 : tensor<1x3x2x2xf32>
  %1 = xnnpack.max_pool2d %0, window = [2, 2], stride = [2, 2] : tensor<1x1x1x2xf32>
  %2 = aten.cat [%x, %y], dim = 1 : tensor<1x6x2x1xf32>
  %3 = xnnpack.max_pool2d %2, window = [2, 2], stride = [2, 2] : tensor<1x3x1x1xf32>
  func.return %1, %3 : tensor<1x1x1x2xf32>, tensor<1x3x1x1xf32>
}

// CHECK-LABEL: func.func @narrow_convolution_takes_each_part_by_itself(
// CHECK-NOT:     aten.cat
// CHECK:         [[FIRST:%.*]] = xnnpack.conv2d %x, {{.*}}, %bias,
// CHECK:         [[SECOND:%.*]] = xnnpack.conv2d %y, {{%[0-9]+}}, kernel
// CHECK:         aten.add.Tensor [[FIRST]], [[SECOND]]
func.func @narrow_convolution_takes_each_part_by_itself(%x: tensor<1x3x3x1xf32>, %y: tensor<1x3x3x3xf32>) -> tensor<1x3x3x1xf32> {
  %0 = aten.cat [%x, %y], dim = 3 : tensor<1x3x3x4xf32>
  %w = prim.constant [[[[1.0, 2.0, 3.0, 4.0]]]] : tensor<1x1x1x4xf32>
  %bias = prim.constant [0.5] : tensor<1xf32>
  %1 = xnnpack.conv2d %0, %w, %bias, kernel = [1, 1], group_input_channels = 4, group_output_channels = 1 : tensor<1x3x3x1xf32>
  func.return %1 : tensor<1x3x3x1xf32>
}

// CHECK-LABEL: func.func @wide_convolution_takes_the_joined_channels(
// CHECK:         aten.cat
func.func @wide_convolution_takes_the_joined_channels(%x: tensor<1x3x3x1xf32>, %y: tensor<1x3x3x3xf32>) -> tensor<1x3x3x2xf32> {
  %0 = aten.cat [%x, %y], dim = 3 : tensor<1x3x3x4xf32>
  %w = prim.constant 0.5 : tensor<2x1x1x4xf32>
  %1 = xnnpack.conv2d %0, %w, kernel = [1, 1], group_input_channels = 4, group_output_channels = 2 : tensor<1x3x3x2xf32>
  func.return %1 : tensor<1x3x3x2xf32>
}

// CHECK-LABEL: @convolution_of_joined_rows_stays_whole(
// CHECK: %rows = aten.cat [%x, %y], dim = 1 :
// CHECK-NEXT: %z = xnnpack.conv2d %rows, %w, kernel = [1, 1], group_input_channels = 4, group_output_channels = 1 :
func.func @convolution_of_joined_rows_stays_whole(%x: tensor<1x1x3x4xf32>, %y: tensor<1x2x3x4xf32>) -> tensor<1x3x3x1xf32> {
  %w = prim.constant [[[[1.0, 2.0, 3.0, 4.0]]]] : tensor<1x1x1x4xf32>
  %rows = aten.cat [%x, %y], dim = 1 : tensor<1x3x3x4xf32>
  %z = xnnpack.conv2d %rows, %w, kernel = [1, 1], group_input_channels = 4, group_output_channels = 1 : tensor<1x3x3x1xf32>
  return %z : tensor<1x3x3x1xf32>
}

// CHECK-LABEL: @output_range_is_for_the_whole_sum(
// CHECK: %joined = aten.cat [%x, %y], dim = 3 :
// CHECK-NEXT: %z = xnnpack.conv2d %joined, %w, kernel = [1, 1], group_input_channels = 4, group_output_channels = 1, output_min = 0.0 :
func.func @output_range_is_for_the_whole_sum(%x: tensor<1x3x3x1xf32>, %y: tensor<1x3x3x3xf32>) -> tensor<1x3x3x1xf32> {
  %w = prim.constant [[[[1.0, 2.0, 3.0, 4.0]]]] : tensor<1x1x1x4xf32>
  %joined = aten.cat [%x, %y], dim = 3 : tensor<1x3x3x4xf32>
  %z = xnnpack.conv2d %joined, %w, kernel = [1, 1], group_input_channels = 4, group_output_channels = 1, output_min = 0.0 : tensor<1x3x3x1xf32>
  return %z : tensor<1x3x3x1xf32>
}
