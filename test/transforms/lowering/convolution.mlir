// RUN: xdsl-opt %s -p convert-aten-to-xnnpack | filecheck %s

!t_nx2x3x3 = tensor<?x2x3x3xf32, #aten.dims<n where n in [2, 8]>>
!t_nx2x3x2 = tensor<?x2x3x2xf32, #aten.dims<n where n in [2, 8]>>

// The filter [outputs, inputs, h, w] becomes [outputs, h, w, inputs].
// CHECK-LABEL: @nhwc_with_a_rearranged_filter(
// CHECK: [[C:%.*]] = prim.constant 0.5 : tensor<1xf32>
// CHECK: [[TRANSPOSE:%.*]] = xnnpack.transpose %x, perm = [0, 2, 3, 1] :
// CHECK: [[C_2:%.*]] = prim.constant {{\[}}{{\[}}{{\[}}[1.0, 3.0], [2.0, 4.0]]]] : tensor<1x1x2x2xf32>
// CHECK: xnnpack.conv2d [[TRANSPOSE]], [[C_2]], [[C]], kernel = [1, 2], group_input_channels = 2, group_output_channels = 1 : tensor<1x4x4x1xf32>
// CHECK: return
func.func @nhwc_with_a_rearranged_filter(%x: tensor<1x2x4x5xf32>) -> tensor<1x1x4x4xf32> {
  %w = prim.constant [[[[1.0, 2.0]], [[3.0, 4.0]]]] : tensor<1x2x1x2xf32>
  %b = prim.constant 0.5 : tensor<1xf32>
  %0 = aten.conv2d %x, %w, %b : tensor<1x1x4x4xf32>
  return %0 : tensor<1x1x4x4xf32>
}

// CHECK-LABEL: @padding_is_top_right_bottom_left(
// CHECK: [[CONV2D:%.*]] = xnnpack.conv2d {{%.*}}, {{%.*}}, kernel = [2, 2], stride = [2, 1], padding = [1, 2, 1, 2], dilation = [1, 2], group_input_channels = 2, group_output_channels = 2 : tensor<1x4x9x2xf32>
// CHECK: [[TRANSPOSE:%.*]] = xnnpack.transpose [[CONV2D]], perm = [0, 3, 1, 2] :
// CHECK: return [[TRANSPOSE]]
func.func @padding_is_top_right_bottom_left(%x: tensor<1x2x6x7xf32>) -> tensor<1x2x4x9xf32> {
  %w = prim.constant [[[[4.0, 4.0], [-3.0, 4.0]], [[5.0, 4.0], [-3.0, -3.0]]], [[[3.0, 1.0], [4.0, -1.0]], [[2.0, -2.0], [-4.0, -1.0]]]] : tensor<2x2x2x2xf32>
  %0 = aten.conv2d %x, %w, stride = [2, 1], padding = [1, 2], dilation = [1, 2] : tensor<1x2x4x9xf32>
  return %0 : tensor<1x2x4x9xf32>
}

// CHECK-LABEL: @one_element_lists(
// CHECK: xnnpack.conv2d {{%.*}}, {{%.*}}, kernel = [2, 2], stride = [2, 2], padding = [1, 1, 1, 1], group_input_channels = 2, group_output_channels = 2 :
// CHECK: return
func.func @one_element_lists(%x: tensor<1x2x5x5xf32>) -> tensor<1x2x3x3xf32> {
  %w = prim.constant [[[[2.0, 1.0], [-3.0, 2.0]], [[3.0, 3.0], [-2.0, -1.0]]], [[[-3.0, 1.0], [-4.0, -1.0]], [[5.0, -1.0], [4.0, -4.0]]]] : tensor<2x2x2x2xf32>
  %0 = aten.convolution %x, %w, none, stride = [2], padding = [1], dilation = [1], transposed = false, output_padding = [0], groups = 1 : tensor<1x2x3x3xf32>
  return %0 : tensor<1x2x3x3xf32>
}

// CHECK-LABEL: @same_padding_puts_the_odd_element_last(
// CHECK: xnnpack.conv2d {{%.*}}, {{%.*}}, kernel = [2, 3], padding = [0, 1, 1, 1], group_input_channels = 2, group_output_channels = 2 : tensor<1x4x4x2xf32>
// CHECK: return
func.func @same_padding_puts_the_odd_element_last(%x: tensor<1x2x4x4xf32>) -> tensor<1x2x4x4xf32> {
  %w = prim.constant [[[[-3.0, -2.0, 2.0], [-2.0, -1.0, 5.0]], [[1.0, 4.0, -4.0], [-3.0, 3.0, -3.0]]], [[[5.0, 3.0, 2.0], [3.0, 3.0, -4.0]], [[4.0, -1.0, -1.0], [1.0, 1.0, 1.0]]]] : tensor<2x2x2x3xf32>
  %0 = aten.conv2d.padding %x, %w, padding = "same" : tensor<1x2x4x4xf32>
  return %0 : tensor<1x2x4x4xf32>
}

// CHECK-LABEL: @groups(
// CHECK: xnnpack.conv2d {{%.*}}, {{%.*}}, kernel = [1, 2], groups = 2, group_input_channels = 2, group_output_channels = 1 :
// CHECK: return
func.func @groups(%x: tensor<1x4x3x3xf32>) -> tensor<1x2x3x2xf32> {
  %w = prim.constant [[[[-1.0, 2.0]], [[4.0, -4.0]]], [[[5.0, -3.0]], [[1.0, 2.0]]]] : tensor<2x2x1x2xf32>
  %0 = aten.conv2d %x, %w, groups = 2 : tensor<1x2x3x2xf32>
  return %0 : tensor<1x2x3x2xf32>
}

// CHECK-LABEL: @depthwise_with_a_multiplier(
// CHECK: [[C:%.*]] = prim.constant {{\[}}{{\[}}{{\[}}[1.0, 3.0, 5.0, 7.0], [2.0, 4.0, 6.0, 8.0]]]] : tensor<1x1x2x4xf32>
// CHECK: xnnpack.depthwise_conv2d {{%.*}}, [[C]], kernel = [1, 2], groups = 2, group_input_channels = 1, group_output_channels = 2 :
// CHECK: return
func.func @depthwise_with_a_multiplier(%x: tensor<1x2x3x3xf32>) -> tensor<1x4x3x2xf32> {
  %w = prim.constant [[[[1.0, 2.0]]], [[[3.0, 4.0]]], [[[5.0, 6.0]]], [[[7.0, 8.0]]]] : tensor<4x1x1x2xf32>
  %0 = aten.conv2d %x, %w, groups = 2 : tensor<1x4x3x2xf32>
  return %0 : tensor<1x4x3x2xf32>
}

// CHECK-LABEL: @sequence_is_an_image_of_height_1(
// CHECK: xnnpack.conv2d {{%.*}}, {{%.*}}, kernel = [1, 3], stride = [1, 2], padding = [0, 1, 0, 1], group_input_channels = 2, group_output_channels = 3 : tensor<2x1x4x3xf32>
// CHECK: return
func.func @sequence_is_an_image_of_height_1(%x: tensor<2x2x7xf32>) -> tensor<2x3x4xf32> {
  %w = prim.constant [[[3.0, 2.0, 5.0], [2.0, -1.0, 5.0]], [[3.0, -1.0, 1.0], [3.0, -3.0, 3.0]], [[-4.0, -4.0, 1.0], [3.0, 3.0, -3.0]]] : tensor<3x2x3xf32>
  %0 = aten.conv1d %x, %w, stride = [2], padding = [1] : tensor<2x3x4xf32>
  return %0 : tensor<2x3x4xf32>
}

// CHECK-LABEL: @unbatched(
// CHECK: xnnpack.conv2d {{%.*}}, {{%.*}}, kernel = [1, 2], group_input_channels = 2, group_output_channels = 3 : tensor<1x4x3x3xf32>
// CHECK: return
func.func @unbatched(%x: tensor<2x4x4xf32>) -> tensor<3x4x3xf32> {
  %w = prim.constant [[[[-1.0, -2.0]], [[-4.0, 1.0]]], [[[2.0, -4.0]], [[1.0, 1.0]]], [[[-1.0, -3.0]], [[1.0, -2.0]]]] : tensor<3x2x1x2xf32>
  %0 = aten.conv2d %x, %w : tensor<3x4x3xf32>
  return %0 : tensor<3x4x3xf32>
}

// CHECK-LABEL: @output_padding_is_the_adjustment(
// CHECK: [[C:%.*]] = prim.constant [-4.0, 5.0, 4.0] : tensor<3xf32>
// CHECK: xnnpack.conv_transpose2d {{%.*}}, {{%.*}}, [[C]], kernel = [2, 2], stride = [2, 2], padding = [1, 0, 1, 0], adjustment = [1, 0], group_input_channels = 2, group_output_channels = 3 : tensor<1x5x6x3xf32>
// CHECK: return
func.func @output_padding_is_the_adjustment(%x: tensor<1x2x3x3xf32>) -> tensor<1x3x5x6xf32> {
  %w = prim.constant [[[[2.0, 1.0], [1.0, -1.0]], [[-4.0, 5.0], [1.0, -1.0]], [[1.0, 2.0], [-3.0, 2.0]]], [[[4.0, 2.0], [-2.0, 2.0]], [[-2.0, 2.0], [1.0, -3.0]], [[5.0, -1.0], [-3.0, 3.0]]]] : tensor<2x3x2x2xf32>
  %b = prim.constant [-4.0, 5.0, 4.0] : tensor<3xf32>
  %0 = aten.conv_transpose2d.input %x, %w, %b, stride = [2, 2], padding = [1, 0], output_padding = [1, 0] : tensor<1x3x5x6xf32>
  return %0 : tensor<1x3x5x6xf32>
}

// CHECK-LABEL: @grouped_transposed_filter(
// CHECK: [[C:%.*]] = prim.constant {{\[}}{{\[}}{{\[}}[1.0, 3.0]]], {{\[}}{{\[}}[2.0, 4.0]]], {{\[}}{{\[}}[5.0, 7.0]]], {{\[}}{{\[}}[6.0, 8.0]]]] : tensor<4x1x1x2xf32>
// CHECK: xnnpack.conv_transpose2d {{%.*}}, [[C]], kernel = [1, 1], groups = 2, group_input_channels = 2, group_output_channels = 2 :
// CHECK: return
func.func @grouped_transposed_filter(%x: tensor<1x4x3xf32>) -> tensor<1x4x3xf32> {
  %w = prim.constant [[[1.0], [2.0]], [[3.0], [4.0]], [[5.0], [6.0]], [[7.0], [8.0]]] : tensor<4x2x1xf32>
  %0 = aten.conv_transpose1d %x, %w, groups = 2 : tensor<1x4x3xf32>
  return %0 : tensor<1x4x3xf32>
}

// CHECK-LABEL: @transposed_is_never_depthwise(
// CHECK: xnnpack.conv_transpose2d {{%.*}}, {{%.*}}, kernel = [2, 2], stride = [2, 2], groups = 2, group_input_channels = 1, group_output_channels = 1 :
// CHECK: return
func.func @transposed_is_never_depthwise(%x: tensor<1x2x3x3xf32>) -> tensor<1x2x6x6xf32> {
  %w = prim.constant [[[[3.0, -1.0], [2.0, 5.0]]], [[[5.0, 2.0], [-2.0, -2.0]]]] : tensor<2x1x2x2xf32>
  %0 = aten.conv_transpose2d.input %x, %w, stride = [2, 2], groups = 2 : tensor<1x2x6x6xf32>
  return %0 : tensor<1x2x6x6xf32>
}

// CHECK-LABEL: @output_padding_beyond_the_stride(
// CHECK: [[PAD:%.*]] = xnnpack.pad {{%.*}}, before = [0, 0, 0, 0], after = [0, 1, 1, 0] :
// CHECK: xnnpack.conv_transpose2d [[PAD]], {{%.*}}, kernel = [2, 2], dilation = [2, 2], group_input_channels = 2, group_output_channels = 2 :
// CHECK: return
func.func @output_padding_beyond_the_stride(%x: tensor<1x2x3x3xf32>) -> tensor<1x2x6x6xf32> {
  %w = prim.constant [[[[4.0, -4.0], [3.0, -2.0]], [[4.0, 5.0], [-4.0, -3.0]]], [[[-2.0, 4.0], [1.0, 1.0]], [[3.0, 5.0], [3.0, 4.0]]]] : tensor<2x2x2x2xf32>
  %0 = aten.conv_transpose2d.input %x, %w, output_padding = [1, 1], dilation = [2, 2] : tensor<1x2x6x6xf32>
  return %0 : tensor<1x2x6x6xf32>
}

// CHECK-LABEL: @symbolic_batch(
// CHECK: xnnpack.conv2d {{%.*}}, {{%.*}}, kernel = [1, 2], group_input_channels = 2, group_output_channels = 2 : tensor<?x3x2x2xf32, #aten.dims<n where n in [2, 8]>>
// CHECK: return
func.func @symbolic_batch(%x: !t_nx2x3x3) -> !t_nx2x3x2 {
  %w = prim.constant [[[[1.0, 3.0]], [[4.0, -3.0]]], [[[-3.0, -2.0]], [[-4.0, 4.0]]]] : tensor<2x2x1x2xf32>
  %0 = aten.conv2d %x, %w : !t_nx2x3x2
  return %0 : !t_nx2x3x2
}

// CHECK-LABEL: @relu_is_the_output_range(
// CHECK: [[CONV2D:%.*]] = xnnpack.conv2d {{%.*}}, {{%.*}}, kernel = [1, 2], group_input_channels = 2, group_output_channels = 2, output_min = 0.0 :
// CHECK: [[TRANSPOSE:%.*]] = xnnpack.transpose [[CONV2D]], perm = [0, 3, 1, 2] :
// CHECK-NOT: xnnpack.clamp
// CHECK: return [[TRANSPOSE]]
func.func @relu_is_the_output_range(%x: tensor<1x2x3x3xf32>) -> tensor<1x2x3x2xf32> {
  %w = prim.constant [[[[-1.0, -1.0]], [[-3.0, 4.0]]], [[[3.0, -4.0]], [[5.0, -3.0]]]] : tensor<2x2x1x2xf32>
  %0 = aten.conv2d %x, %w : tensor<1x2x3x2xf32>
  %1 = aten.relu %0 : tensor<1x2x3x2xf32>
  return %1 : tensor<1x2x3x2xf32>
}

// CHECK-LABEL: @hardtanh_and_clamp_intersect(
// CHECK: [[C:%.*]] = prim.constant {{\[}}{{\[}}{{\[}}[3.0, 4.0], [-2.0, 5.0]]]] : tensor<1x1x2x2xf32>
// CHECK: [[DEPTHWISE_CONV2D:%.*]] = xnnpack.depthwise_conv2d {{%.*}}, [[C]], kernel = [1, 2], groups = 2, group_input_channels = 1, group_output_channels = 1, output_min = -1.0, output_max = 3.0 :
// CHECK: [[TRANSPOSE:%.*]] = xnnpack.transpose [[DEPTHWISE_CONV2D]], perm = [0, 3, 1, 2] :
// CHECK-NOT: xnnpack.clamp
// CHECK: return [[TRANSPOSE]]
func.func @hardtanh_and_clamp_intersect(%x: tensor<1x2x3x3xf32>) -> tensor<1x2x3x2xf32> {
  %w = prim.constant [[[[3.0, -2.0]]], [[[4.0, 5.0]]]] : tensor<2x1x1x2xf32>
  %0 = aten.conv2d %x, %w, groups = 2 : tensor<1x2x3x2xf32>
  %1 = aten.hardtanh %0, min_val = -2, max_val = 3 : tensor<1x2x3x2xf32>
  %2 = aten.clamp %1, min = -1 : tensor<1x2x3x2xf32>
  return %2 : tensor<1x2x3x2xf32>
}

// CHECK-LABEL: @relu_of_a_result_with_another_user_stays_apart(
// CHECK: [[C:%.*]] = prim.constant {{\[}}{{\[}}{{\[}}[3.0, -1.0], [3.0, 5.0]]], {{\[}}{{\[}}[2.0, 1.0], [4.0, -2.0]]]] : tensor<2x1x2x2xf32>
// CHECK: [[CONV2D:%.*]] = xnnpack.conv2d {{%.*}}, [[C]], kernel = [1, 2], group_input_channels = 2, group_output_channels = 2 :
// CHECK: [[TRANSPOSE:%.*]] = xnnpack.transpose [[CONV2D]], perm = [0, 3, 1, 2] :
// CHECK: [[CLAMP:%.*]] = xnnpack.clamp [[TRANSPOSE]], output_min = 0.0 :
// CHECK: return [[TRANSPOSE]], [[CLAMP]]
func.func @relu_of_a_result_with_another_user_stays_apart(%x: tensor<1x2x3x3xf32>) -> (tensor<1x2x3x2xf32>, tensor<1x2x3x2xf32>) {
  %w = prim.constant [[[[3.0, 3.0]], [[-1.0, 5.0]]], [[[2.0, 4.0]], [[1.0, -2.0]]]] : tensor<2x2x1x2xf32>
  %y = aten.conv2d %x, %w : tensor<1x2x3x2xf32>
  %r = aten.relu %y : tensor<1x2x3x2xf32>
  return %y, %r : tensor<1x2x3x2xf32>, tensor<1x2x3x2xf32>
}

// CHECK-LABEL: @filter_computed_at_run_time_stays(
// CHECK: [[CONV2D:%.*]] = aten.conv2d %x, %w {declined = "the filter is not a constant"} :
// CHECK: return [[CONV2D]]
func.func @filter_computed_at_run_time_stays(%x: tensor<1x2x3x3xf32>, %w: tensor<2x2x1x2xf32>) -> tensor<1x2x3x2xf32> {
  %0 = aten.conv2d %x, %w : tensor<1x2x3x2xf32>
  return %0 : tensor<1x2x3x2xf32>
}

// CHECK-LABEL: @f64_stays(
// CHECK: [[CONV2D:%.*]] = aten.conv2d %x, {{%.*}} {declined = "XNNPACK does not do this in f64"} :
// CHECK: return [[CONV2D]]
func.func @f64_stays(%x: tensor<1x2x3x3xf64>) -> tensor<1x2x3x2xf64> {
  %w = prim.constant [[[[-1.0, 1.0]], [[4.0, 3.0]]], [[[1.0, 5.0]], [[1.0, -3.0]]]] : tensor<2x2x1x2xf64>
  %0 = aten.conv2d %x, %w : tensor<1x2x3x2xf64>
  return %0 : tensor<1x2x3x2xf64>
}

// CHECK-LABEL: @volume_stays(
// CHECK: %y = aten.conv3d %x, %w {declined = "XNNPACK has no 3-D convolution"} :
func.func @volume_stays(%x: tensor<1x1x2x2x2xf32>) -> tensor<1x1x1x2x2xf32> {
  %w = prim.constant 0.5 : tensor<1x1x2x1x1xf32>
  %y = aten.conv3d %x, %w : tensor<1x1x1x2x2xf32>
  return %y : tensor<1x1x1x2x2xf32>
}
