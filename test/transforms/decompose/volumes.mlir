// RUN: xdsl-opt %s -p decompose | filecheck %s

// CHECK-LABEL: @depth_joins_the_batch_and_the_channels(
// CHECK: aten.cat [{{%.*}}, {{%.*}}], dim = 2 :
// CHECK: aten.convolution {{%.*}}, {{%.*}}, none, stride = [1, 1], padding = [0, 0], dilation = [1, 1], transposed = false, output_padding = [0, 0], groups = 1 : tensor<5x2x3x2xf32>
// CHECK-NOT: aten.conv3d
// CHECK: return
func.func @depth_joins_the_batch_and_the_channels(%x: tensor<1x2x4x3x3xf32>) -> tensor<1x2x5x3x2xf32> {
  %w = prim.constant [[[[[2.0, -1.0]], [[-4.0, 4.0]]], [[[-4.0, -2.0]], [[3.0, 3.0]]]], [[[[-4.0, 4.0]], [[2.0, -1.0]]], [[[-1.0, 1.0]], [[-3.0, 3.0]]]]] : tensor<2x2x2x1x2xf32>
  %0 = aten.conv3d %x, %w, padding = [1, 0, 0] : tensor<1x2x5x3x2xf32>
  return %0 : tensor<1x2x5x3x2xf32>
}

// CHECK-LABEL: @transposed_with_a_stride_in_depth(
// CHECK: aten.convolution {{%.*}}, {{%.*}}, none, stride = [1, 2], padding = [0, 0], dilation = [1, 1], transposed = true, output_padding = [0, 0], groups = 1 : tensor<5x1x3x6xf32>
// CHECK: return
func.func @transposed_with_a_stride_in_depth(%x: tensor<1x2x2x3x3xf32>) -> tensor<1x1x5x3x6xf32> {
  %w = prim.constant [[[[[2.0, 2.0]], [[5.0, -4.0]]]], [[[[-2.0, 4.0]], [[-3.0, 5.0]]]]] : tensor<2x1x2x1x2xf32>
  %0 = aten.conv_transpose3d.input %x, %w, stride = [2, 1, 2], output_padding = [1, 0, 0] : tensor<1x1x5x3x6xf32>
  return %0 : tensor<1x1x5x3x6xf32>
}

// CHECK-LABEL: @two_spatial_axes_stay(
// CHECK: [[CONV2D:%.*]] = aten.conv2d %x, {{%.*}} :
// CHECK: return [[CONV2D]]
func.func @two_spatial_axes_stay(%x: tensor<1x2x3x3xf32>) -> tensor<1x2x3x2xf32> {
  %w = prim.constant [[[[-2.0, 2.0]], [[5.0, -4.0]]], [[[1.0, -3.0]], [[1.0, -2.0]]]] : tensor<2x2x1x2xf32>
  %0 = aten.conv2d %x, %w : tensor<1x2x3x2xf32>
  return %0 : tensor<1x2x3x2xf32>
}

// CHECK-LABEL: @max_pool1d(
// CHECK: [[VIEW:%.*]] = aten.view %x, size = [1, 2, 1, 7] :
// CHECK: [[MAX_POOL2D:%.*]] = aten.max_pool2d [[VIEW]], kernel_size = [1, 3], stride = [1, 2], ceil_mode = true :
// CHECK: [[VIEW_2:%.*]] = aten.view [[MAX_POOL2D]], size = [1, 2, 3] :
// CHECK: return [[VIEW_2]]
func.func @max_pool1d(%x: tensor<1x2x7xf32>) -> tensor<1x2x3xf32> {
  %0 = aten.max_pool1d %x, kernel_size = [3], stride = [2], ceil_mode = true : tensor<1x2x3xf32>
  return %0 : tensor<1x2x3xf32>
}

// CHECK-LABEL: @avg_pool1d(
// CHECK: [[VIEW:%.*]] = aten.view %x, size = [2, 1, 6] :
// CHECK: [[AVG_POOL2D:%.*]] = aten.avg_pool2d [[VIEW]], kernel_size = [1, 3], stride = [1, 3], padding = [0, 1], count_include_pad = false :
// CHECK: [[VIEW_2:%.*]] = aten.view [[AVG_POOL2D]], size = [2, 2] :
// CHECK: return [[VIEW_2]]
func.func @avg_pool1d(%x: tensor<2x6xf32>) -> tensor<2x2xf32> {
  %0 = aten.avg_pool1d %x, kernel_size = [3], padding = [1], count_include_pad = false : tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}

// CHECK-LABEL: @max_pool3d_by_planes_and_then_depth(
// CHECK: aten.max_pool2d {{%.*}}, kernel_size = [2, 3], stride = [2, 3] : tensor<4x2x2x2xf32>
// CHECK: aten.max_pool2d {{%.*}}, kernel_size = [2, 1], stride = [2, 1] : tensor<1x2x2x4xf32>
// CHECK: return
func.func @max_pool3d_by_planes_and_then_depth(%x: tensor<1x2x4x4x6xf32>) -> tensor<1x2x2x2x2xf32> {
  %0 = aten.max_pool3d %x, kernel_size = [2, 2, 3] : tensor<1x2x2x2x2xf32>
  return %0 : tensor<1x2x2x2x2xf32>
}

// CHECK-LABEL: @avg_pool3d_divides_once(
// CHECK: aten.avg_pool2d {{%.*}}, kernel_size = [2, 2], stride = [2, 2], divisor_override = 1 :
// CHECK: [[AVG_POOL2D:%.*]] = aten.avg_pool2d {{%.*}}, kernel_size = [2, 1], stride = [2, 1], divisor_override = 1 :
// CHECK: [[C:%.*]] = prim.constant 3.0 : tensor<f32>
// CHECK: aten.div.Tensor [[AVG_POOL2D]], [[C]] :
// CHECK: return
func.func @avg_pool3d_divides_once(%x: tensor<1x2x4x4x4xf32>) -> tensor<1x2x2x2x2xf32> {
  %0 = aten.avg_pool3d %x, kernel_size = [2, 2, 2], divisor_override = 3 : tensor<1x2x2x2x2xf32>
  return %0 : tensor<1x2x2x2x2xf32>
}

// CHECK-LABEL: @integers_are_divided_once(
// CHECK-COUNT-2: aten.avg_pool2d {{.*}} divisor_override = 1
// CHECK: aten.div.Tensor_mode {{.*}} "trunc"
func.func @integers_are_divided_once(%x: tensor<1x2x4x4x4xi64>) -> tensor<1x2x3x3x3xi64> {
  %0 = aten.avg_pool3d %x, kernel_size = [2], padding = [1], count_include_pad = false : tensor<1x2x3x3x3xi64>
  return %0 : tensor<1x2x3x3x3xi64>
}

// CHECK-LABEL: @a_sum_of_integers_is_not_divided(
// CHECK-NOT: aten.div
// CHECK: return
func.func @a_sum_of_integers_is_not_divided(%x: tensor<1x2x4x4x4xi64>) -> tensor<1x2x2x2x2xi64> {
  %0 = aten.avg_pool3d %x, kernel_size = [2], divisor_override = 1 : tensor<1x2x2x2x2xi64>
  return %0 : tensor<1x2x2x2x2xi64>
}
