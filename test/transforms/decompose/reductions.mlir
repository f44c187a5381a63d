// RUN: xdsl-opt %s -p decompose | filecheck %s

!t_2xn = tensor<2x?xf32, #aten.dims<n where n in [2, 8]>>

// CHECK-LABEL: @over_all_axes(
// CHECK: [[SUM:%.*]] = aten.sum.dim_IntList %x, dim = [0, 1] :
// CHECK: [[MEAN:%.*]] = aten.mean.dim %x, dim = [0, 1] :
// CHECK: [[AMAX:%.*]] = aten.amax %x, dim = [0, 1] :
// CHECK: return [[SUM]], [[MEAN]], [[AMAX]]
func.func @over_all_axes(%x: tensor<2x3xf32>) -> (tensor<f32>, tensor<f32>, tensor<f32>) {
  %0 = aten.sum %x : tensor<f32>
  %1 = aten.mean %x : tensor<f32>
  %2 = aten.max %x : tensor<f32>
  return %0, %1, %2 : tensor<f32>, tensor<f32>, tensor<f32>
}

// CHECK-LABEL: @integer_sum_widens_first(
// CHECK: [[CAST:%.*]] = aten._to_copy %x, dtype = i64 :
// CHECK: [[SUM:%.*]] = aten.sum.dim_IntList [[CAST]], dim = [0, 1] :
// CHECK: return [[SUM]]
func.func @integer_sum_widens_first(%x: tensor<2x3xi32>) -> tensor<i64> {
  %0 = aten.sum %x : tensor<i64>
  return %0 : tensor<i64>
}

// CHECK-LABEL: @over_one_element(
// CHECK: [[VIEW:%.*]] = aten.view %x, size = [2] :
// CHECK: return [[VIEW]]
func.func @over_one_element(%x: tensor<2x1xf32>) -> tensor<2xf32> {
  %0 = aten.amax %x, dim = [1] : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: @mean_of_nothing_is_nan(
// CHECK: [[C:%.*]] = prim.constant nan : tensor<2xf32>
// CHECK: return [[C]]
func.func @mean_of_nothing_is_nan(%x: tensor<2x0xf32>) -> tensor<2xf32> {
  %0 = aten.mean.dim %x, dim = [1] : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: @over_two_elements_stays(
// CHECK: [[MEAN:%.*]] = aten.mean.dim %x, dim = [1] :
// CHECK: return [[MEAN]]
func.func @over_two_elements_stays(%x: tensor<2x2xf32>) -> tensor<2xf32> {
  %0 = aten.mean.dim %x, dim = [1] : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: @amin_by_amax(
// CHECK: [[NEG:%.*]] = aten.neg %x :
// CHECK: [[AMAX:%.*]] = aten.amax [[NEG]], dim = [1] :
// CHECK: [[NEG_2:%.*]] = aten.neg [[AMAX]] :
// CHECK: return [[NEG_2]]
func.func @amin_by_amax(%x: tensor<2x3xf32>) -> tensor<2xf32> {
  %0 = aten.amin %x, dim = [1] : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: @amin_of_integers_stays(
// CHECK: [[AMIN:%.*]] = aten.amin %x, dim = [1] {declined = "XNNPACK does not do this in i32"} :
// CHECK: return [[AMIN]]
func.func @amin_of_integers_stays(%x: tensor<2x3xi32>) -> tensor<2xi32> {
  %0 = aten.amin %x, dim = [1] : tensor<2xi32>
  return %0 : tensor<2xi32>
}

// CHECK-LABEL: @euclidean_norm(
// CHECK: [[MUL:%.*]] = aten.mul.Tensor %x, %x :
// CHECK: [[SUM:%.*]] = aten.sum.dim_IntList [[MUL]], dim = [1] :
// CHECK: [[SQRT:%.*]] = aten.sqrt [[SUM]] :
// CHECK: return [[SQRT]]
func.func @euclidean_norm(%x: tensor<2x3xf32>) -> tensor<2xf32> {
  %0 = aten.linalg_vector_norm %x, dim = [1] : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: @norm_that_counts(
// CHECK: [[CAST:%.*]] = aten._to_copy %x, dtype = i1 :
// CHECK: [[CAST_2:%.*]] = aten._to_copy [[CAST]], dtype = f32 :
// CHECK: [[SUM:%.*]] = aten.sum.dim_IntList [[CAST_2]], dim = [0, 1] :
// CHECK: return [[SUM]]
func.func @norm_that_counts(%x: tensor<2x3xf32>) -> tensor<f32> {
  %0 = aten.linalg_vector_norm %x, ord = 0 : tensor<f32>
  return %0 : tensor<f32>
}

// CHECK-LABEL: @maximum_norm(
// CHECK: [[ABS:%.*]] = aten.abs %x :
// CHECK: [[AMAX:%.*]] = aten.amax [[ABS]], dim = [0], keepdim = true :
// CHECK: return [[AMAX]]
func.func @maximum_norm(%x: tensor<2x3xf32>) -> tensor<1x3xf32> {
  %0 = aten.linalg_vector_norm %x, ord = inf, dim = [0], keepdim = true : tensor<1x3xf32>
  return %0 : tensor<1x3xf32>
}

// CHECK-LABEL: @cubic_norm(
// CHECK: aten.abs %x :
// CHECK: [[SUM:%.*]] = aten.sum.dim_IntList {{%.*}}, dim = [1] :
// CHECK: [[POW:%.*]] = aten.pow.Tensor_Scalar [[SUM]], exponent = 0.33333{{.*}}
// CHECK: return [[POW]]
func.func @cubic_norm(%x: tensor<2x3xf32>) -> tensor<2xf32> {
  %0 = aten.linalg_vector_norm %x, ord = 3, dim = [1] : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: @softmax_over_the_first_axis(
// CHECK: [[PERMUTE:%.*]] = aten.permute %x, dims = [1, 0] :
// CHECK: [[SOFTMAX:%.*]] = aten._softmax [[PERMUTE]], dim = 1, half_to_float = false :
// CHECK: [[PERMUTE_2:%.*]] = aten.permute [[SOFTMAX]], dims = [1, 0] :
// CHECK: return [[PERMUTE_2]]
func.func @softmax_over_the_first_axis(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %0 = aten.softmax.int %x, dim = 0 : tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}

// CHECK-LABEL: @softmax_over_the_last_axis_stays(
// CHECK: [[SOFTMAX:%.*]] = aten._softmax %x, dim = 1, half_to_float = false :
// CHECK: return [[SOFTMAX]]
func.func @softmax_over_the_last_axis_stays(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %0 = aten._softmax %x, dim = 1, half_to_float = false : tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}

// CHECK-LABEL: @softmax_in_f64_keeps_its_axis(
// CHECK-NEXT: %y = aten._softmax %x, dim = 0, half_to_float = false {declined = "XNNPACK does not do this in f64"} :
func.func @softmax_in_f64_keeps_its_axis(%x: tensor<2x3xf64>) -> tensor<2x3xf64> {
  %y = aten._softmax %x, dim = 0, half_to_float = false : tensor<2x3xf64>
  return %y : tensor<2x3xf64>
}

// CHECK-LABEL: @log_softmax_cannot_underflow(
// CHECK: [[AMAX:%.*]] = aten.amax %x, dim = [1], keepdim = true :
// CHECK: [[SUB:%.*]] = aten.sub.Tensor %x, [[AMAX]] :
// CHECK: [[EXP:%.*]] = aten.exp [[SUB]] :
// CHECK: [[SUM:%.*]] = aten.sum.dim_IntList [[EXP]], dim = [1], keepdim = true :
// CHECK: [[LOG:%.*]] = aten.log [[SUM]] :
// CHECK: [[SUB_2:%.*]] = aten.sub.Tensor [[SUB]], [[LOG]] :
// CHECK: return [[SUB_2]]
func.func @log_softmax_cannot_underflow(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %0 = aten.log_softmax.int %x, dim = -1 : tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}

// CHECK-LABEL: @log_softmax_over_a_symbolic_axis_stays(
// CHECK: [[LOG_SOFTMAX:%.*]] = aten._log_softmax %x, dim = 1, half_to_float = false :
// CHECK: return [[LOG_SOFTMAX]]
func.func @log_softmax_over_a_symbolic_axis_stays(%x: !t_2xn) -> !t_2xn {
  %0 = aten._log_softmax %x, dim = 1, half_to_float = false : !t_2xn
  return %0 : !t_2xn
}
