// RUN: xdsl-opt %s -p remove-getitem | filecheck %s

!t_nx3 = tensor<?x3xf32, #aten.dims<n where n in [2, 8]>>
!t_n = tensor<?xf32, #aten.dims<n where n in [2, 8]>>
!t_n_i64 = tensor<?xi64, #aten.dims<n where n in [2, 8]>>

// CHECK-LABEL: @pool_keeps_its_arguments(
// CHECK: [[MAX_POOL2D:%.*]] = aten.max_pool2d %x, kernel_size = [3, 3], stride = [2, 2], padding = [1, 1], dilation = [2, 1], ceil_mode = true : tensor<1x2x3x4xf32>
// CHECK-NOT: prim.getitem
// CHECK: return [[MAX_POOL2D]]
func.func @pool_keeps_its_arguments(%x: tensor<1x2x7x7xf32>) -> tensor<1x2x3x4xf32> {
  %both = aten.max_pool2d_with_indices %x, kernel_size = [3, 3], stride = [2, 2], padding = [1, 1], dilation = [2, 1], ceil_mode = true : tuple<tensor<1x2x3x4xf32>, tensor<1x2x3x4xi64>>
  %0 = prim.getitem %both, 0 : tensor<1x2x3x4xf32>
  return %0 : tensor<1x2x3x4xf32>
}

// CHECK-LABEL: @pool_with_used_indices_stays(
// CHECK: [[BOTH:%.*]] = aten.max_pool2d_with_indices %x, kernel_size = [2, 2] :
// CHECK: [[GETITEM:%.*]] = prim.getitem [[BOTH]], 0 :
// CHECK: [[GETITEM_2:%.*]] = prim.getitem [[BOTH]], 1 :
// CHECK: return [[GETITEM]], [[GETITEM_2]]
func.func @pool_with_used_indices_stays(%x: tensor<1x2x4x4xf32>) -> (tensor<1x2x2x2xf32>, tensor<1x2x2x2xi64>) {
  %both = aten.max_pool2d_with_indices %x, kernel_size = [2, 2] : tuple<tensor<1x2x2x2xf32>, tensor<1x2x2x2xi64>>
  %0 = prim.getitem %both, 0 : tensor<1x2x2x2xf32>
  %1 = prim.getitem %both, 1 : tensor<1x2x2x2xi64>
  return %0, %1 : tensor<1x2x2x2xf32>, tensor<1x2x2x2xi64>
}

// CHECK-LABEL: @max_becomes_amax(
// CHECK: [[AMAX:%.*]] = aten.amax %x, dim = [-1] : tensor<2xf32>
// CHECK-NOT: prim.getitem
// CHECK: return [[AMAX]]
func.func @max_becomes_amax(%x: tensor<2x3xf32>) -> tensor<2xf32> {
  %both = aten.max.dim %x, dim = -1 : tuple<tensor<2xf32>, tensor<2xi64>>
  %0 = prim.getitem %both, 0 : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: @min_becomes_amin_and_keeps_the_axis(
// CHECK: [[AMIN:%.*]] = aten.amin %x, dim = [0], keepdim = true : tensor<1x3xi64>
// CHECK-NOT: prim.getitem
// CHECK: return [[AMIN]]
func.func @min_becomes_amin_and_keeps_the_axis(%x: tensor<2x3xi64>) -> tensor<1x3xi64> {
  %both = aten.min.dim %x, dim = 0, keepdim = true : tuple<tensor<1x3xi64>, tensor<1x3xi64>>
  %0 = prim.getitem %both, 0 : tensor<1x3xi64>
  return %0 : tensor<1x3xi64>
}

// CHECK-LABEL: @several_getitems_of_the_values(
// CHECK: [[AMAX:%.*]] = aten.amax %x, dim = [1] :
// CHECK-NOT: prim.getitem
// CHECK: return [[AMAX]], [[AMAX]]
func.func @several_getitems_of_the_values(%x: tensor<2x3xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  %both = aten.max.dim %x, dim = 1 : tuple<tensor<2xf32>, tensor<2xi64>>
  %0 = prim.getitem %both, 0 : tensor<2xf32>
  %1 = prim.getitem %both, -2 : tensor<2xf32>
  return %0, %1 : tensor<2xf32>, tensor<2xf32>
}

// CHECK-LABEL: @dead_use_of_the_indices(
// CHECK: [[AMAX:%.*]] = aten.amax %x, dim = [1] :
// CHECK-NOT: prim.getitem
// CHECK-NOT: aten.neg
// CHECK: return [[AMAX]]
func.func @dead_use_of_the_indices(%x: tensor<2x3xf32>) -> tensor<2xf32> {
  %both = aten.max.dim %x, dim = 1 : tuple<tensor<2xf32>, tensor<2xi64>>
  %v = prim.getitem %both, 0 : tensor<2xf32>
  %0 = prim.getitem %both, 1 : tensor<2xi64>
  %1 = aten.neg %0 : tensor<2xi64>
  return %v : tensor<2xf32>
}

// CHECK-LABEL: @unpacked_with_dead_indices(
// CHECK: [[AMAX:%.*]] = aten.amax %x, dim = [1] :
// CHECK-NOT: prim.list_unpack
// CHECK: return [[AMAX]]
func.func @unpacked_with_dead_indices(%x: tensor<2x3xf32>) -> tensor<2xf32> {
  %both = aten.max.dim %x, dim = 1 : tuple<tensor<2xf32>, tensor<2xi64>>
  %v, %i = prim.list_unpack %both : tensor<2xf32>, tensor<2xi64>
  return %v : tensor<2xf32>
}

// CHECK-LABEL: @rank_0(
// CHECK: [[AMAX:%.*]] = aten.amax %x, dim = [0] :
// CHECK: return [[AMAX]]
func.func @rank_0(%x: tensor<f32>) -> tensor<f32> {
  %both = aten.max.dim %x, dim = 0 : tuple<tensor<f32>, tensor<i64>>
  %0 = prim.getitem %both, 0 : tensor<f32>
  return %0 : tensor<f32>
}

// CHECK-LABEL: @symbolic_size(
// CHECK: [[AMAX:%.*]] = aten.amax %x, dim = [1] : tensor<?xf32, #aten.dims<n where n in [2, 8]>>
// CHECK: return [[AMAX]]
func.func @symbolic_size(%x: !t_nx3) -> !t_n {
  %both = aten.max.dim %x, dim = 1 : tuple<!t_n, !t_n_i64>
  %0 = prim.getitem %both, 0 : !t_n
  return %0 : !t_n
}

// CHECK-LABEL: @indices_alone_stay(
// CHECK: [[MAX:%.*]] = aten.max.dim %x, dim = 1 :
// CHECK: [[GETITEM:%.*]] = prim.getitem [[MAX]], 1 :
// CHECK: return [[GETITEM]]
func.func @indices_alone_stay(%x: tensor<2x3xf32>) -> tensor<2xi64> {
  %both = aten.max.dim %x, dim = 1 : tuple<tensor<2xf32>, tensor<2xi64>>
  %0 = prim.getitem %both, 1 : tensor<2xi64>
  return %0 : tensor<2xi64>
}

// CHECK-LABEL: @negative_index_of_the_indices_stays(
// CHECK: [[MIN:%.*]] = aten.min.dim %x, dim = 1 :
// CHECK: [[GETITEM:%.*]] = prim.getitem [[MIN]], -1 :
// CHECK: return [[GETITEM]]
func.func @negative_index_of_the_indices_stays(%x: tensor<2x3xf32>) -> tensor<2xi64> {
  %both = aten.min.dim %x, dim = 1 : tuple<tensor<2xf32>, tensor<2xi64>>
  %0 = prim.getitem %both, -1 : tensor<2xi64>
  return %0 : tensor<2xi64>
}

// CHECK-LABEL: @tuple_used_whole_stays(
// CHECK: [[MAX:%.*]] = aten.max.dim %x, dim = 1 :
// CHECK: return [[MAX]]
func.func @tuple_used_whole_stays(%x: tensor<2x3xf32>) -> tuple<tensor<2xf32>, tensor<2xi64>> {
  %both = aten.max.dim %x, dim = 1 : tuple<tensor<2xf32>, tensor<2xi64>>
  return %both : tuple<tensor<2xf32>, tensor<2xi64>>
}

// CHECK-LABEL: @other_ops_with_indices_stay(
// CHECK: [[TOPK:%.*]] = aten.topk %x, k = 2 :
// CHECK: [[GETITEM:%.*]] = prim.getitem [[TOPK]], 0 :
// CHECK: return [[GETITEM]]
func.func @other_ops_with_indices_stay(%x: tensor<2x3xf32>) -> tensor<2x2xf32> {
  %both = aten.topk %x, k = 2 : tuple<tensor<2x2xf32>, tensor<2x2xi64>>
  %0 = prim.getitem %both, 0 : tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}
