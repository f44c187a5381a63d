// RUN: xdsl-opt %s -p convert-aten-to-xnnpack | filecheck %s

!t_2xnx3 = tensor<2x?x3xf32, #aten.dims<n where n in [2, 8]>>
!t_nx3 = tensor<?x3xf32, #aten.dims<n where n in [2, 8]>>

// CHECK-LABEL: @mean_of_an_image(
// CHECK: [[POOL:%.*]] = xnnpack.global_avg_pool2d %x, keep_dims = true :
// CHECK: return [[POOL]]
func.func @mean_of_an_image(%x: tensor<1x3x3x2xf32>) -> tensor<1x1x1x2xf32> {
  %0 = aten.mean.dim %x, dim = [1, 2], keepdim = true : tensor<1x1x1x2xf32>
  return %0 : tensor<1x1x1x2xf32>
}

// CHECK-LABEL: @mean_of_rows(
// CHECK: [[C:%.*]] = prim.constant 0.25 : tensor<1x4xf32>
// CHECK: [[FC:%.*]] = xnnpack.fully_connected %x, [[C]] :
// CHECK: return [[FC]]
func.func @mean_of_rows(%x: tensor<2x4xf32>) -> tensor<2x1xf32> {
  %0 = aten.mean.dim %x, dim = [-1], keepdim = true : tensor<2x1xf32>
  return %0 : tensor<2x1xf32>
}

// CHECK-LABEL: @mean_over_axes_that_are_apart(
// CHECK: xnnpack.global_avg_pool2d {{%.*}}, keep_dims = true :
// CHECK: xnnpack.global_avg_pool2d {{%.*}}, keep_dims = true :
// CHECK-NOT: aten.mean
// CHECK: return
func.func @mean_over_axes_that_are_apart(%x: tensor<2x3x5x2xf32>) -> tensor<3x2xf32> {
  %0 = aten.mean.dim %x, dim = [0, 2] : tensor<3x2xf32>
  return %0 : tensor<3x2xf32>
}

// CHECK-LABEL: @mean_over_a_symbolic_axis(
// CHECK: xnnpack.global_avg_pool2d {{%.*}}, keep_dims = true :
// CHECK-NOT: aten.mean
// CHECK: return
func.func @mean_over_a_symbolic_axis(%x: !t_2xnx3) -> tensor<2x3xf32> {
  %0 = aten.mean.dim %x, dim = [1] : tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}

// CHECK-LABEL: @mean_in_f64_stays(
// CHECK: [[MEAN:%.*]] = aten.mean.dim %x, dim = [1] {declined = "XNNPACK does not do this in f64"} :
// CHECK: return [[MEAN]]
func.func @mean_in_f64_stays(%x: tensor<2x3xf64>) -> tensor<2xf64> {
  %0 = aten.mean.dim %x, dim = [1] : tensor<2xf64>
  return %0 : tensor<2xf64>
}

// A mean times 3 would not give whole numbers exactly.
// CHECK-LABEL: @sum_is_a_product_with_ones(
// CHECK: [[C:%.*]] = prim.constant 1.0 : tensor<1x3xf32>
// CHECK: [[FC:%.*]] = xnnpack.fully_connected %x, [[C]] :
// CHECK: return [[FC]]
func.func @sum_is_a_product_with_ones(%x: tensor<2x3xf32>) -> tensor<2x1xf32> {
  %0 = aten.sum.dim_IntList %x, dim = [1], keepdim = true : tensor<2x1xf32>
  return %0 : tensor<2x1xf32>
}

// CHECK-LABEL: @sum_of_columns(
// CHECK: [[C:%.*]] = prim.constant 1.0 : tensor<1x3xf32>
// CHECK: [[BMM:%.*]] = xnnpack.batch_matrix_multiply [[C]], %x :
// CHECK: return [[BMM]]
func.func @sum_of_columns(%x: tensor<3x2xf32>) -> tensor<1x2xf32> {
  %0 = aten.sum.dim_IntList %x, dim = [0], keepdim = true : tensor<1x2xf32>
  return %0 : tensor<1x2xf32>
}

// CHECK-LABEL: @sum_of_integers_stays(
// CHECK: [[SUM:%.*]] = aten.sum.dim_IntList %x, dim = [1] {declined = "XNNPACK does not do this in i64"} :
// CHECK: return [[SUM]]
func.func @sum_of_integers_stays(%x: tensor<2x3xi64>) -> tensor<2xi64> {
  %0 = aten.sum.dim_IntList %x, dim = [1] : tensor<2xi64>
  return %0 : tensor<2xi64>
}

// CHECK-LABEL: @amax_is_a_pooling(
// CHECK: [[RESHAPE:%.*]] = xnnpack.reshape %x, new_shape = [2, 1, 5, 3] :
// CHECK: [[MAX_POOL2D:%.*]] = xnnpack.max_pool2d [[RESHAPE]], window = [1, 5] :
// CHECK: [[RESHAPE_2:%.*]] = xnnpack.reshape [[MAX_POOL2D]], new_shape = [2, 3] :
// CHECK: return [[RESHAPE_2]]
func.func @amax_is_a_pooling(%x: tensor<2x5x3xf32>) -> tensor<2x3xf32> {
  %0 = aten.amax %x, dim = [1] : tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}

// CHECK-LABEL: @amax_over_a_symbolic_axis_stays(
// CHECK: [[AMAX:%.*]] = aten.amax %x, dim = [0] {declined = "the size n varies at run time"} :
// CHECK: return [[AMAX]]
func.func @amax_over_a_symbolic_axis_stays(%x: !t_nx3) -> tensor<3xf32> {
  %0 = aten.amax %x, dim = [0] : tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK-LABEL: @long_sum_goes_by_blocks(
// CHECK: xnnpack.depthwise_conv2d {{.*}} : tensor<1x1x175x16xf32>
// CHECK: xnnpack.fully_connected
func.func @long_sum_goes_by_blocks(%x: tensor<69999xf32>) -> tensor<f32> {
  %0 = aten.sum.dim_IntList %x, dim = [0] : tensor<f32>
  return %0 : tensor<f32>
}

// CHECK-LABEL: @large_image_is_not_copied_for_its_blocks(
// CHECK: xnnpack.depthwise_conv2d %x, {{.*}} : tensor<1x14x13x2xf32>
func.func @large_image_is_not_copied_for_its_blocks(%x: tensor<1x66x65x2xf32>) -> tensor<1x1x1x2xf32> {
  %0 = aten.mean.dim %x, dim = [1, 2], keepdim = true : tensor<1x1x1x2xf32>
  return %0 : tensor<1x1x1x2xf32>
}

// CHECK-LABEL: @running_sum_between_nodes(
// CHECK-COUNT-3: xnnpack.add
// CHECK-NOT: aten.cumsum
// CHECK: return
func.func @running_sum_between_nodes(%x: tensor<2x5xf32>) -> tensor<2x5xf32> {
  %0 = aten.neg %x : tensor<2x5xf32>
  %1 = aten.cumsum %0, dim = -1 : tensor<2x5xf32>
  return %1 : tensor<2x5xf32>
}

// CHECK-LABEL: @long_running_sum_stays(
// CHECK: aten.cumsum {{.*}}its axis is too long
func.func @long_running_sum_stays(%x: tensor<300xf32>) -> tensor<300xf32> {
  %0 = aten.neg %x : tensor<300xf32>
  %1 = aten.cumsum %0, dim = 0 : tensor<300xf32>
  return %1 : tensor<300xf32>
}
