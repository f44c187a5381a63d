// RUN: XDSL_ROUNDTRIP

!t_nx6 = tensor<?x6xf32, #aten.dims<n where n in [2, 8]>>
!t_nx2x3 = tensor<?x2x3xf32, #aten.dims<n where n in [2, 8]>>
!t_6xn = tensor<6x?xf32, #aten.dims<n where n in [2, 8]>>
!t_nx2 = tensor<?x2xf32, #aten.dims<n where n in [2, 8]>>
!t_nx9 = tensor<?x9xf32, #aten.dims<n where n in [2, 8]>>
!t_nx18 = tensor<?x18xf32, #aten.dims<n where n in [2, 8]>>

// CHECK-LABEL: @binary(
func.func @binary(%x: tensor<2x3xf32>, %y: tensor<3xf32>) {
  // CHECK-NEXT: xnnpack.add %x, %y, output_min = 0.0, output_max = 6.0 : tensor<2x3xf32>
  %0 = xnnpack.add %x, %y, output_min = 0.0, output_max = 6.0 : tensor<2x3xf32>
  // CHECK-NEXT: xnnpack.subtract %x, %y : tensor<2x3xf32>
  %1 = xnnpack.subtract %x, %y : tensor<2x3xf32>
  // CHECK-NEXT: xnnpack.multiply %x, %y, output_max = 1.0 : tensor<2x3xf32>
  %2 = xnnpack.multiply %x, %y, output_max = 1.0 : tensor<2x3xf32>
  // CHECK-NEXT: xnnpack.divide %x, %y : tensor<2x3xf32>
  %3 = xnnpack.divide %x, %y : tensor<2x3xf32>
  // CHECK-NEXT: xnnpack.minimum %x, %y : tensor<2x3xf32>
  %4 = xnnpack.minimum %x, %y : tensor<2x3xf32>
  // CHECK-NEXT: xnnpack.maximum %x, %y : tensor<2x3xf32>
  %5 = xnnpack.maximum %x, %y : tensor<2x3xf32>
  // CHECK-NEXT: xnnpack.prelu %x, %y : tensor<2x3xf32>
  %6 = xnnpack.prelu %x, %y : tensor<2x3xf32>
  return
}

// CHECK-LABEL: @unary(
func.func @unary(%x: tensor<4xf32>) {
  // CHECK-NEXT: xnnpack.abs %x : tensor<4xf32>
  %0 = xnnpack.abs %x : tensor<4xf32>
  // CHECK-NEXT: xnnpack.negate %x : tensor<4xf32>
  %1 = xnnpack.negate %x : tensor<4xf32>
  // CHECK-NEXT: xnnpack.square %x : tensor<4xf32>
  %2 = xnnpack.square %x : tensor<4xf32>
  // CHECK-NEXT: xnnpack.sqrt %x : tensor<4xf32>
  %3 = xnnpack.sqrt %x : tensor<4xf32>
  // CHECK-NEXT: xnnpack.rsqrt %x : tensor<4xf32>
  %4 = xnnpack.rsqrt %x : tensor<4xf32>
  // CHECK-NEXT: xnnpack.exp %x : tensor<4xf32>
  %5 = xnnpack.exp %x : tensor<4xf32>
  // CHECK-NEXT: xnnpack.log %x : tensor<4xf32>
  %6 = xnnpack.log %x : tensor<4xf32>
  // CHECK-NEXT: xnnpack.sin %x : tensor<4xf32>
  %7 = xnnpack.sin %x : tensor<4xf32>
  // CHECK-NEXT: xnnpack.cos %x : tensor<4xf32>
  %8 = xnnpack.cos %x : tensor<4xf32>
  // CHECK-NEXT: xnnpack.tanh %x : tensor<4xf32>
  %9 = xnnpack.tanh %x : tensor<4xf32>
  // CHECK-NEXT: xnnpack.sigmoid %x : tensor<4xf32>
  %10 = xnnpack.sigmoid %x : tensor<4xf32>
  // CHECK-NEXT: xnnpack.gelu %x : tensor<4xf32>
  %11 = xnnpack.gelu %x : tensor<4xf32>
  // CHECK-NEXT: xnnpack.approx_gelu %x : tensor<4xf32>
  %approx = xnnpack.approx_gelu %x : tensor<4xf32>
  // CHECK-NEXT: xnnpack.hardswish %x : tensor<4xf32>
  %12 = xnnpack.hardswish %x : tensor<4xf32>
  // CHECK-NEXT: xnnpack.floor %x : tensor<4xf32>
  %13 = xnnpack.floor %x : tensor<4xf32>
  // CHECK-NEXT: xnnpack.ceil %x : tensor<4xf32>
  %14 = xnnpack.ceil %x : tensor<4xf32>
  // CHECK-NEXT: xnnpack.copy %x : tensor<4xf32>
  %15 = xnnpack.copy %x : tensor<4xf32>
  // CHECK-NEXT: xnnpack.clamp %x, output_min = -1.0 : tensor<4xf32>
  %16 = xnnpack.clamp %x, output_min = -1.0 : tensor<4xf32>
  // CHECK-NEXT: xnnpack.elu %x, alpha = 0.5 : tensor<4xf32>
  %17 = xnnpack.elu %x, alpha = 0.5 : tensor<4xf32>
  // CHECK-NEXT: xnnpack.leaky_relu %x, negative_slope = 0.01 : tensor<4xf32>
  %18 = xnnpack.leaky_relu %x, negative_slope = 0.01 : tensor<4xf32>
  // CHECK-NEXT: xnnpack.softmax %x : tensor<4xf32>
  %19 = xnnpack.softmax %x : tensor<4xf32>
  // CHECK-NEXT: xnnpack.convert %x : tensor<4xf16>
  %20 = xnnpack.convert %x : tensor<4xf16>
  return
}

// CHECK-LABEL: @movement(
func.func @movement(%x: !t_nx6) {
  // CHECK-NEXT: xnnpack.reshape %x, new_shape = [0, 2, 3] : tensor<?x2x3xf32, #aten.dims<n where n in [2, 8]>>
  %0 = xnnpack.reshape %x, new_shape = [0, 2, 3] : !t_nx2x3
  // CHECK-NEXT: xnnpack.transpose %x, perm = [1, 0] : tensor<6x?xf32, #aten.dims<n where n in [2, 8]>>
  %1 = xnnpack.transpose %x, perm = [1, 0] : !t_6xn
  // CHECK-NEXT: xnnpack.slice %x, offsets = [0, 1], sizes = [-1, 2] : tensor<?x2xf32, #aten.dims<n where n in [2, 8]>>
  %2 = xnnpack.slice %x, offsets = [0, 1], sizes = [-1, 2] : !t_nx2
  // CHECK-NEXT: xnnpack.pad %x, before = [0, 1], after = [0, 2], value = -inf : tensor<?x9xf32, #aten.dims<n where n in [2, 8]>>
  %3 = xnnpack.pad %x, before = [0, 1], after = [0, 2], value = -inf : !t_nx9
  // CHECK-NEXT: xnnpack.concatenate [%x, %x, %x], axis = 1 : tensor<?x18xf32, #aten.dims<n where n in [2, 8]>>
  %4 = xnnpack.concatenate [%x, %x, %x], axis = 1 : !t_nx18
  return
}

// CHECK-LABEL: @products(
func.func @products(%x: tensor<2x3xf32>, %y: tensor<5x4x3xf32>) {
  // CHECK-NEXT: prim.constant 0.5 : tensor<4x3xf32>
  %w = prim.constant 0.5 : tensor<4x3xf32>
  // CHECK-NEXT: prim.constant 1.0 : tensor<4xf32>
  %b = prim.constant 1.0 : tensor<4xf32>
  // CHECK-NEXT: xnnpack.fully_connected %x, %w, %b, output_min = 0.0 : tensor<2x4xf32>
  %0 = xnnpack.fully_connected %x, %w, %b, output_min = 0.0 : tensor<2x4xf32>
  // CHECK-NEXT: xnnpack.batch_matrix_multiply %x, %y, transpose_b = true : tensor<5x2x4xf32>
  %1 = xnnpack.batch_matrix_multiply %x, %y, transpose_b = true : tensor<5x2x4xf32>
  return
}

// CHECK-LABEL: @convolutions(
func.func @convolutions(%x: tensor<1x8x8x4xf32>) {
  // CHECK-NEXT: prim.constant 0.5 : tensor<6x3x3x2xf32>
  %w = prim.constant 0.5 : tensor<6x3x3x2xf32>
  // CHECK-NEXT: prim.constant 0.5 : tensor<1x3x3x8xf32>
  %depthwise = prim.constant 0.5 : tensor<1x3x3x8xf32>
  // CHECK-NEXT: prim.constant 1.0 : tensor<6xf32>
  %b = prim.constant 1.0 : tensor<6xf32>
  // CHECK-NEXT: xnnpack.conv2d %x, %w, %b, kernel = [3, 3], stride = [2, 1], padding = [1, 0, 1, 0], dilation = [1, 2], groups = 2, group_input_channels = 2, group_output_channels = 3, output_min = 0.0, output_max = 6.0 : tensor<1x4x4x6xf32>
  %0 = xnnpack.conv2d %x, %w, %b, kernel = [3, 3], stride = [2, 1], padding = [1, 0, 1, 0], dilation = [1, 2], groups = 2, group_input_channels = 2, group_output_channels = 3, output_min = 0.0, output_max = 6.0 : tensor<1x4x4x6xf32>
  // CHECK-NEXT: xnnpack.depthwise_conv2d %x, %depthwise, kernel = [3, 3], groups = 4, group_input_channels = 1, group_output_channels = 2 : tensor<1x6x6x8xf32>
  %1 = xnnpack.depthwise_conv2d %x, %depthwise, kernel = [3, 3], groups = 4, group_input_channels = 1, group_output_channels = 2 : tensor<1x6x6x8xf32>
  // CHECK-NEXT: xnnpack.conv_transpose2d %x, %w, kernel = [3, 3], stride = [2, 2], adjustment = [1, 0], groups = 2, group_input_channels = 2, group_output_channels = 3 : tensor<1x18x17x6xf32>
  %2 = xnnpack.conv_transpose2d %x, %w, kernel = [3, 3], stride = [2, 2], adjustment = [1, 0], groups = 2, group_input_channels = 2, group_output_channels = 3 : tensor<1x18x17x6xf32>
  return
}

// CHECK-LABEL: @pooling(
func.func @pooling(%x: tensor<1x8x8x4xf32>) {
  // CHECK-NEXT: xnnpack.max_pool2d %x, window = [3, 3], stride = [2, 2], padding = [1, 1, 1, 1] : tensor<1x4x4x4xf32>
  %0 = xnnpack.max_pool2d %x, window = [3, 3], stride = [2, 2], padding = [1, 1, 1, 1] : tensor<1x4x4x4xf32>
  // CHECK-NEXT: xnnpack.avg_pool2d %x, window = [2, 2], output_min = 0.0 : tensor<1x7x7x4xf32>
  %1 = xnnpack.avg_pool2d %x, window = [2, 2], output_min = 0.0 : tensor<1x7x7x4xf32>
  // CHECK-NEXT: xnnpack.global_avg_pool2d %x, keep_dims = true : tensor<1x1x1x4xf32>
  %2 = xnnpack.global_avg_pool2d %x, keep_dims = true : tensor<1x1x1x4xf32>
  // CHECK-NEXT: xnnpack.resize_bilinear2d %x, size = [5, 9], align_corners = true : tensor<1x5x9x4xf32>
  %3 = xnnpack.resize_bilinear2d %x, size = [5, 9], align_corners = true : tensor<1x5x9x4xf32>
  // CHECK-NEXT: xnnpack.argmax_pool2d %x, window = [2, 2] : tensor<1x4x4x4xf32>, tensor<1x4x4x4xi32>
  %values, %positions = xnnpack.argmax_pool2d %x, window = [2, 2] : tensor<1x4x4x4xf32>, tensor<1x4x4x4xi32>
  return
}

// CHECK-LABEL: @subgraph(
// CHECK-NEXT: [[OUTSIDE:%.*]] = xnnpack.subgraph -> tensor<2xf32> {
// CHECK-NEXT: [[INSIDE:%.*]] = xnnpack.abs %x
// CHECK-NEXT: xnnpack.yield [[INSIDE]]
// CHECK: return [[OUTSIDE]]
func.func @subgraph(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = xnnpack.subgraph -> tensor<2xf32> {
    %1 = xnnpack.abs %x : tensor<2xf32>
    xnnpack.yield %1
  }
  return %0 : tensor<2xf32>
}
