// RUN: xdsl-opt %s -p aten-to-xnnpack-pipeline | filecheck %s

// One change of layout on the way in, and none after it. The batch norm and the relu end up in the convolution.
// CHECK-LABEL: @image_model_is_one_subgraph(
// CHECK: xnnpack.subgraph
// CHECK-NEXT: [[NHWC:%.*]] = xnnpack.transpose %x, perm = [0, 2, 3, 1]
// CHECK-NEXT: [[CONV:%.*]] = xnnpack.depthwise_conv2d [[NHWC]], {{.*}} output_min = 0.0
// CHECK-NEXT: [[POOL:%.*]] = xnnpack.max_pool2d [[CONV]]
// CHECK-NEXT: xnnpack.global_avg_pool2d [[POOL]]
// CHECK-NOT: xnnpack.transpose
// CHECK-NOT: xnnpack.subgraph
// CHECK: prim.cond
// CHECK-NOT: xnnpack.
// CHECK: return
func.func @image_model_is_one_subgraph(%x: tensor<1x2x6x6xf32>) -> tensor<1x2xf32> {
  %w = prim.constant [[[[1.0, -2.0]]], [[[3.0, 0.5]]]] : tensor<2x1x1x2xf32>
  %mean = prim.constant [0.5, -1.0] : tensor<2xf32>
  %variance = prim.constant [3.0, 8.0] : tensor<2xf32>
  %0 = aten.conv2d %x, %w, groups = 2 : tensor<1x2x6x5xf32>
  %1 = aten.batch_norm %0, none, none, %mean, %variance, training = false, momentum = 0.1, eps = 1.0 : tensor<1x2x6x5xf32>
  %2 = aten.relu %1 : tensor<1x2x6x5xf32>
  %3 = aten.max_pool2d_with_indices %2, kernel_size = [2, 2] : tuple<tensor<1x2x3x2xf32>, tensor<1x2x3x2xi64>>
  %4 = prim.getitem %3, 0 : tensor<1x2x3x2xf32>
  %5 = aten.mean.dim %4, dim = [2, 3] : tensor<1x2xf32>
  return %5 : tensor<1x2xf32>
}

// CHECK-LABEL: @used_indices_come_from_a_kernel(
// CHECK: [[BOTH:%.*]] = aten.max_pool2d_with_indices %x
// CHECK: [[INDICES:%.*]] = prim.getitem [[BOTH]], 1
// CHECK: xnnpack.tanh
// CHECK: prim.cond
// CHECK-NEXT: prim.yield {{.*}}[[INDICES]]
func.func @used_indices_come_from_a_kernel(%x: tensor<1x2x4x4xf32>) -> (tensor<1x2x2x2xf32>, tensor<1x2x2x2xi64>) {
  %0 = aten.max_pool2d_with_indices %x, kernel_size = [2, 2] : tuple<tensor<1x2x2x2xf32>, tensor<1x2x2x2xi64>>
  %1 = prim.getitem %0, 0 : tensor<1x2x2x2xf32>
  %2 = prim.getitem %0, 1 : tensor<1x2x2x2xi64>
  %3 = aten.tanh %1 : tensor<1x2x2x2xf32>
  return %3, %2 : tensor<1x2x2x2xf32>, tensor<1x2x2x2xi64>
}
