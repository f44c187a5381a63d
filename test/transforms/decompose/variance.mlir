// RUN: xdsl-opt %s -p decompose-var | filecheck %s

!t_nx3 = tensor<?x3xf32, #aten.dims<n where n in [2, 8]>>
!t_n = tensor<?xf32, #aten.dims<n where n in [2, 8]>>

// CHECK-LABEL: @two_passes_so_that_a_large_mean_cancels(
// CHECK: [[MEAN:%.*]] = aten.mean.dim %x, dim = [1], keepdim = true :
// CHECK: [[SUB:%.*]] = aten.sub.Tensor %x, [[MEAN]] :
// CHECK: [[SHRINK:%.*]] = prim.constant 0.25 : tensor<f32>
// CHECK: [[SMALL:%.*]] = aten.mul.Tensor [[SUB]], [[SHRINK]] :
// CHECK: [[MUL:%.*]] = aten.mul.Tensor [[SMALL]], [[SMALL]] :
// CHECK: [[SUM:%.*]] = aten.sum.dim_IntList [[MUL]], dim = [1] : tensor<2xf32>
// CHECK: [[C:%.*]] = prim.constant 4.0 : tensor<f32>
// CHECK: [[MUL_2:%.*]] = aten.mul.Tensor [[SUM]], [[C]] :
// CHECK-NOT: aten.var
// CHECK: return [[MUL_2]]
func.func @two_passes_so_that_a_large_mean_cancels(%x: tensor<2x5xf32>) -> tensor<2xf32> {
  %0 = aten.var.correction %x, dim = [1], correction = 1 : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: @keepdim_and_negative_axes(
// CHECK: aten.mean.dim %x, dim = [0, 2], keepdim = true :
// CHECK: [[SUM:%.*]] = aten.sum.dim_IntList {{%.*}}, dim = [0, 2], keepdim = true : tensor<1x3x1xf32>
// CHECK: [[C:%.*]] = prim.constant 2.0 : tensor<f32>
// CHECK: [[MUL:%.*]] = aten.mul.Tensor [[SUM]], [[C]] :
// CHECK: return [[MUL]]
func.func @keepdim_and_negative_axes(%x: tensor<2x3x4xf32>) -> tensor<1x3x1xf32> {
  %0 = aten.var.correction %x, dim = [-1, 0], correction = 0, keepdim = true : tensor<1x3x1xf32>
  return %0 : tensor<1x3x1xf32>
}

// CHECK-LABEL: @missing_dim_and_correction_mean_all_axes_and_one(
// CHECK: [[SUM:%.*]] = aten.sum.dim_IntList {{%.*}}, dim = [0, 1] : tensor<f32>
// CHECK: [[C:%.*]] = prim.constant 2.0 : tensor<f32>
// CHECK: [[MUL:%.*]] = aten.mul.Tensor [[SUM]], [[C]] :
// CHECK: return [[MUL]]
func.func @missing_dim_and_correction_mean_all_axes_and_one(%x: tensor<3x3xf32>) -> tensor<f32> {
  %0 = aten.var.correction %x : tensor<f32>
  return %0 : tensor<f32>
}

// CHECK-LABEL: @dim_none_means_all_axes(
// CHECK: [[SUM:%.*]] = aten.sum.dim_IntList {{%.*}}, dim = [0, 1] : tensor<f32>
// CHECK: [[C:%.*]] = prim.constant 2.0 : tensor<f32>
// CHECK: [[MUL:%.*]] = aten.mul.Tensor [[SUM]], [[C]] :
// CHECK: return [[MUL]]
func.func @dim_none_means_all_axes(%x: tensor<3x3xf32>) -> tensor<f32> {
  %0 = aten.var.dim %x, dim = none : tensor<f32>
  return %0 : tensor<f32>
}

// CHECK-LABEL: @empty_dim_means_all_axes(
// CHECK: [[SUM:%.*]] = aten.sum.dim_IntList {{%.*}}, dim = [0, 1], keepdim = true : tensor<1x1xf32>
// CHECK: [[C:%.*]] = prim.constant 2.0 : tensor<f32>
// CHECK: [[MUL:%.*]] = aten.mul.Tensor [[SUM]], [[C]] :
// CHECK: return [[MUL]]
func.func @empty_dim_means_all_axes(%x: tensor<3x3xf32>) -> tensor<1x1xf32> {
  %0 = aten.var.dim %x, dim = [], keepdim = true : tensor<1x1xf32>
  return %0 : tensor<1x1xf32>
}

// CHECK-LABEL: @default_overload_is_unbiased(
// CHECK: [[SUM:%.*]] = aten.sum.dim_IntList {{%.*}}, dim = [0] :
// CHECK: [[C:%.*]] = prim.constant 4.0 : tensor<f32>
// CHECK: [[MUL:%.*]] = aten.mul.Tensor [[SUM]], [[C]] :
// CHECK: return [[MUL]]
func.func @default_overload_is_unbiased(%x: tensor<5xf32>) -> tensor<f32> {
  %0 = aten.var %x : tensor<f32>
  return %0 : tensor<f32>
}

// CHECK-LABEL: @biased(
// CHECK: [[SUM:%.*]] = aten.sum.dim_IntList {{%.*}}, dim = [1] :
// CHECK: [[C:%.*]] = prim.constant 1.0 : tensor<f32>
// CHECK: [[MUL:%.*]] = aten.mul.Tensor [[SUM]], [[C]] :
// CHECK: return [[MUL]]
func.func @biased(%x: tensor<2x4xf32>) -> tensor<2xf32> {
  %0 = aten.var.dim %x, dim = [1], unbiased = false : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: @fractional_correction(
// CHECK: [[SUM:%.*]] = aten.sum.dim_IntList {{%.*}}, dim = [0] :
// CHECK: [[C:%.*]] = prim.constant 1.6 : tensor<f32>
// CHECK: [[MUL:%.*]] = aten.mul.Tensor [[SUM]], [[C]] :
// CHECK: return [[MUL]]
func.func @fractional_correction(%x: tensor<3xf32>) -> tensor<f32> {
  %0 = aten.var.correction %x, correction = 0.5 : tensor<f32>
  return %0 : tensor<f32>
}

// CHECK-LABEL: @negative_correction(
// CHECK: [[SUM:%.*]] = aten.sum.dim_IntList {{%.*}}, dim = [0] :
// CHECK: [[C:%.*]] = prim.constant 1.0 : tensor<f32>
// CHECK: [[MUL:%.*]] = aten.mul.Tensor [[SUM]], [[C]] :
// CHECK: return [[MUL]]
func.func @negative_correction(%x: tensor<3xf32>) -> tensor<f32> {
  %0 = aten.var.correction %x, correction = -1 : tensor<f32>
  return %0 : tensor<f32>
}

// torch divides by zero here: inf, or NaN where all elements are equal.
// CHECK-LABEL: @correction_equal_to_the_count(
// CHECK: [[SUM:%.*]] = aten.sum.dim_IntList {{%.*}}, dim = [1] :
// CHECK: [[C:%.*]] = prim.constant inf : tensor<f32>
// CHECK: [[MUL:%.*]] = aten.mul.Tensor [[SUM]], [[C]] :
// CHECK: return [[MUL]]
func.func @correction_equal_to_the_count(%x: tensor<2x3xf32>) -> tensor<2xf32> {
  %0 = aten.var.correction %x, dim = [1], correction = 3 : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: @correction_above_the_count_is_not_negative(
// CHECK: [[SUM:%.*]] = aten.sum.dim_IntList {{%.*}}, dim = [1] :
// CHECK: [[C:%.*]] = prim.constant inf : tensor<f32>
// CHECK: [[MUL:%.*]] = aten.mul.Tensor [[SUM]], [[C]] :
// CHECK: return [[MUL]]
func.func @correction_above_the_count_is_not_negative(%x: tensor<2x3xf32>) -> tensor<2xf32> {
  %0 = aten.var.correction %x, dim = [1], correction = 7 : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: @rank_0_is_nan(
// CHECK: [[SUB:%.*]] = aten.sub.Tensor %x, %x :
// CHECK: [[MUL:%.*]] = aten.mul.Tensor [[SUB]], [[SUB]] :
// CHECK: [[C:%.*]] = prim.constant inf : tensor<f32>
// CHECK: [[MUL_2:%.*]] = aten.mul.Tensor [[MUL]], [[C]] :
// CHECK: return [[MUL_2]]
func.func @rank_0_is_nan(%x: tensor<f32>) -> tensor<f32> {
  %0 = aten.var %x : tensor<f32>
  return %0 : tensor<f32>
}

// CHECK-LABEL: @rank_0_without_correction_is_zero(
// CHECK: [[SUB:%.*]] = aten.sub.Tensor %x, %x :
// CHECK: [[MUL:%.*]] = aten.mul.Tensor [[SUB]], [[SUB]] :
// CHECK: [[C:%.*]] = prim.constant 1.0 : tensor<f32>
// CHECK: [[MUL_2:%.*]] = aten.mul.Tensor [[MUL]], [[C]] :
// CHECK: return [[MUL_2]]
func.func @rank_0_without_correction_is_zero(%x: tensor<f32>) -> tensor<f32> {
  %0 = aten.var.correction %x, dim = [0], correction = 0 : tensor<f32>
  return %0 : tensor<f32>
}

// CHECK-LABEL: @no_elements_is_nan(
// CHECK: [[SUM:%.*]] = aten.sum.dim_IntList {{%.*}}, dim = [1] :
// CHECK: [[C:%.*]] = prim.constant nan : tensor<f32>
// CHECK: [[MUL:%.*]] = aten.mul.Tensor [[SUM]], [[C]] :
// CHECK: return [[MUL]]
func.func @no_elements_is_nan(%x: tensor<2x0xf32>) -> tensor<2xf32> {
  %0 = aten.var.correction %x, dim = [1], correction = -1 : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: @std_squares_in_units_of_the_mean_distance(
// CHECK: [[SHRINK:%.*]] = aten.clamp {{.*}}max = 1 :
// CHECK: [[X:%.*]] = aten.mul.Tensor %x, [[SHRINK]] :
// CHECK: [[DISTANCE:%.*]] = aten.sub.Tensor [[X]],
// CHECK: [[UNIT:%.*]] = aten.clamp
// CHECK: [[DIV:%.*]] = aten.div.Tensor [[DISTANCE]], [[UNIT]] :
// CHECK: aten.mul.Tensor [[DIV]], [[DIV]] :
// CHECK: [[SQRT:%.*]] = aten.sqrt
// CHECK: [[MUL:%.*]] = aten.mul.Tensor [[SQRT]], [[UNIT]] :
// CHECK: aten.div.Tensor [[MUL]], [[SHRINK]] :
func.func @std_squares_in_units_of_the_mean_distance(%x: tensor<2x5xf32>) -> tensor<2xf32> {
  %0 = aten.std.dim %x, dim = [1] : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: @std_in_f64_is_the_plain_root(
// CHECK: [[SUB:%.*]] = aten.sub.Tensor %x,
// CHECK-NEXT: aten.mul.Tensor [[SUB]], [[SUB]] :
// CHECK: [[SQRT:%.*]] = aten.sqrt
// CHECK: return [[SQRT]]
func.func @std_in_f64_is_the_plain_root(%x: tensor<2x5xf64>) -> tensor<2xf64> {
  %0 = aten.std.dim %x, dim = [1] : tensor<2xf64>
  return %0 : tensor<2xf64>
}

// CHECK-LABEL: @var_mean_shares_the_mean(
// CHECK: [[MEAN:%.*]] = aten.mean.dim %x, dim = [1], keepdim = true :
// CHECK: aten.sub.Tensor %x, [[MEAN]] :
// CHECK: [[C:%.*]] = prim.constant 4.0 : tensor<f32>
// CHECK: [[MUL:%.*]] = aten.mul.Tensor {{%.*}}, [[C]] :
// CHECK: [[VIEW:%.*]] = aten.view [[MEAN]], size = [2] :
// CHECK-NOT: prim.list_unpack
// CHECK: return [[MUL]], [[VIEW]]
func.func @var_mean_shares_the_mean(%x: tensor<2x5xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  %0 = aten.var_mean.correction %x, dim = [1] : tuple<tensor<2xf32>, tensor<2xf32>>
  %v, %m = prim.list_unpack %0 : tensor<2xf32>, tensor<2xf32>
  return %v, %m : tensor<2xf32>, tensor<2xf32>
}

// CHECK-LABEL: @std_mean_of_which_only_the_mean_is_used(
// CHECK: [[MEAN:%.*]] = aten.div.Tensor
// CHECK-NEXT: [[VIEW:%.*]] = aten.view [[MEAN]], size = [] :
// CHECK-NOT: aten.sqrt
// CHECK: return [[VIEW]]
func.func @std_mean_of_which_only_the_mean_is_used(%x: tensor<2x5xf32>) -> tensor<f32> {
  %0 = aten.std_mean %x : tuple<tensor<f32>, tensor<f32>>
  %1 = prim.getitem %0, 1 : tensor<f32>
  return %1 : tensor<f32>
}

// CHECK-LABEL: @half_precision_sums_in_f32(
// CHECK: aten._to_copy %x, dtype = f32 :
// CHECK: aten.sum.dim_IntList {{%.*}}, dim = [1] : tensor<2xf32>
// CHECK: [[CAST:%.*]] = aten._to_copy {{%.*}}, dtype = f16 :
// CHECK: return [[CAST]]
func.func @half_precision_sums_in_f32(%x: tensor<2x5xf16>) -> tensor<2xf16> {
  %0 = aten.var.dim %x, dim = [1] : tensor<2xf16>
  return %0 : tensor<2xf16>
}

// CHECK-LABEL: @symbolic_count(
// CHECK: [[SYM_SIZE:%.*]] = aten.sym_size.int %x, dim = 0 :
// CHECK: [[SCALAR_TENSOR:%.*]] = aten.scalar_tensor s = [[SYM_SIZE]], dtype = f32 :
// CHECK: [[C:%.*]] = prim.constant 2.0 : tensor<f32>
// CHECK: [[SUB:%.*]] = aten.sub.Tensor [[SCALAR_TENSOR]], [[C]] :
// CHECK: [[CLAMP:%.*]] = aten.clamp [[SUB]], min = 0 :
// CHECK: [[C_2:%.*]] = prim.constant 1.0 : tensor<f32>
// CHECK: [[DIV:%.*]] = aten.div.Tensor [[C_2]], [[CLAMP]] :
// CHECK: [[SUM:%.*]] = aten.sum.dim_IntList {{%.*}}, dim = [0] :
// CHECK: [[SHARE:%.*]] = aten.mul.Tensor [[DIV]],
// CHECK: [[MUL:%.*]] = aten.mul.Tensor [[SUM]], [[SHARE]] :
// CHECK: return [[MUL]]
func.func @symbolic_count(%x: !t_nx3) -> tensor<3xf32> {
  %0 = aten.var.correction %x, dim = [0], correction = 2 : tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK-LABEL: @symbolic_size_that_is_not_reduced(
// CHECK: [[SUM:%.*]] = aten.sum.dim_IntList {{%.*}}, dim = [1] :
// CHECK: [[C:%.*]] = prim.constant 2.0 : tensor<f32>
// CHECK: [[MUL:%.*]] = aten.mul.Tensor [[SUM]], [[C]] :
// CHECK-NOT: aten.sym_size.int
// CHECK: return [[MUL]]
func.func @symbolic_size_that_is_not_reduced(%x: !t_nx3) -> !t_n {
  %0 = aten.var.dim %x, dim = [1] : !t_n
  return %0 : !t_n
}

// CHECK-LABEL: @correction_known_at_run_time(
// CHECK: [[C:%.*]] = prim.constant 3.0 : tensor<f32>
// CHECK: [[SCALAR_TENSOR:%.*]] = aten.scalar_tensor s = %c, dtype = f32 :
// CHECK: [[SUB:%.*]] = aten.sub.Tensor [[C]], [[SCALAR_TENSOR]] :
// CHECK: [[CLAMP:%.*]] = aten.clamp [[SUB]], min = 0 :
// CHECK: [[C_2:%.*]] = prim.constant 1.0 : tensor<f32>
// CHECK: [[DIV:%.*]] = aten.div.Tensor [[C_2]], [[CLAMP]] :
// CHECK: [[SHARE:%.*]] = aten.mul.Tensor [[DIV]],
// CHECK: [[MUL:%.*]] = aten.mul.Tensor {{%.*}}, [[SHARE]] :
// CHECK: return [[MUL]]
func.func @correction_known_at_run_time(%x: tensor<2x3xf32>, %c: !aten.float) -> tensor<2xf32> {
  %0 = aten.var.correction %x, dim = [1], correction = %c : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: @axis_known_at_run_time_stays(
// CHECK: [[VAR:%.*]] = aten.var.dim %x, dim = [%dim] :
// CHECK: return [[VAR]]
func.func @axis_known_at_run_time_stays(%x: tensor<3x3xf32>, %dim: !aten.int) -> tensor<3xf32> {
  %0 = aten.var.dim %x, dim = [%dim] : tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK-LABEL: @complex_input_stays(
// CHECK: [[VAR:%.*]] = aten.var %x :
// CHECK: return [[VAR]]
func.func @complex_input_stays(%x: tensor<3xcomplex<f32>>) -> tensor<f32> {
  %0 = aten.var %x : tensor<f32>
  return %0 : tensor<f32>
}
