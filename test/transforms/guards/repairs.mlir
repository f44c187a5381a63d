// RUN: xdsl-opt %s -p guard-special-values | filecheck %s

// CHECK-LABEL: @exp_reaches_the_largest_float_and_keeps_nan(
// CHECK: [[HALF:%.*]] = aten.mul.Tensor %x
// CHECK-NEXT: [[ROOT:%.*]] = aten.exp [[HALF]]
// CHECK-NEXT: [[POWER:%.*]] = aten.mul.Tensor [[ROOT]], [[ROOT]]
// CHECK-NEXT: [[NANS:%.*]] = aten.clamp %x, min = 0, max = 0
// CHECK-NEXT: aten.add.Tensor [[POWER]], [[NANS]]
func.func @exp_reaches_the_largest_float_and_keeps_nan(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = aten.exp %x : tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @exp_and_log_of_a_log_softmax_stay(
// CHECK: [[SHIFTED:%.*]] = aten.sub.Tensor
// CHECK-NEXT: [[POWERS:%.*]] = aten.exp [[SHIFTED]]
// CHECK-NEXT: [[SUM:%.*]] = aten.sum.dim_IntList [[POWERS]]
// CHECK-NEXT: [[LOG:%.*]] = aten.log [[SUM]]
// CHECK-NEXT: return [[LOG]]
func.func @exp_and_log_of_a_log_softmax_stay(%counts: tensor<2x4xi32>) -> tensor<2x1xf32> {
  %x = aten._to_copy %counts, dtype = f32 : tensor<2x4xf32>
  %0 = aten.amax %x, dim = [1], keepdim = true : tensor<2x1xf32>
  %1 = aten.sub.Tensor %x, %0 : tensor<2x4xf32>
  %2 = aten.exp %1 : tensor<2x4xf32>
  %3 = aten.sum.dim_IntList %2, dim = [1], keepdim = true : tensor<2x1xf32>
  %4 = aten.log %3 : tensor<2x1xf32>
  return %4 : tensor<2x1xf32>
}

// CHECK-LABEL: @log_of_what_may_be_huge_is_taken_in_two_parts(
// CHECK-COUNT-2: aten.log
// CHECK-NOT: prim.cond
// CHECK: return
func.func @log_of_what_may_be_huge_is_taken_in_two_parts(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = aten.clamp %x, min = 1.0e-05 : tensor<4xf32>
  %1 = aten.log %0 : tensor<4xf32>
  return %1 : tensor<4xf32>
}

// CHECK-LABEL: @root_of_what_may_be_huge_is_scaled(
// CHECK: [[SMALLER:%.*]] = aten.clamp {{%.*}}, max = 2.1{{.*}}e+37
// CHECK-NEXT: aten.sqrt [[SMALLER]]
func.func @root_of_what_may_be_huge_is_scaled(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = aten.abs %x : tensor<4xf32>
  %1 = aten.sqrt %0 : tensor<4xf32>
  return %1 : tensor<4xf32>
}

// CHECK-LABEL: @rsqrt_of_a_count_may_meet_zero(
// CHECK: [[ROOT:%.*]] = aten.sqrt %x
// CHECK: aten.div.Tensor {{%.*}}, [[ROOT]]
// CHECK-NOT: prim.cond
// CHECK: return
func.func @rsqrt_of_a_count_may_meet_zero(%counts: tensor<4xi32>) -> tensor<4xf32> {
  %x = aten._to_copy %counts, dtype = f32 : tensor<4xf32>
  %0 = aten.rsqrt %x : tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @rsqrt_of_a_square_plus_epsilon_stays(
// CHECK: [[SUM:%.*]] = aten.add.Tensor
// CHECK-NEXT: [[ROOT:%.*]] = aten.rsqrt [[SUM]]
// CHECK-NEXT: return [[ROOT]]
func.func @rsqrt_of_a_square_plus_epsilon_stays(%counts: tensor<4xi32>) -> tensor<4xf32> {
  %eps = prim.constant 1.0e-05 : tensor<f32>
  %x = aten._to_copy %counts, dtype = f32 : tensor<4xf32>
  %0 = aten.mul.Tensor %x, %x : tensor<4xf32>
  %1 = aten.add.Tensor %0, %eps : tensor<4xf32>
  %2 = aten.rsqrt %1 : tensor<4xf32>
  return %2 : tensor<4xf32>
}

// CHECK-LABEL: @sigmoid_is_clamped_after_a_mask_alone(
// CHECK: aten.sigmoid %x
// CHECK: [[CLAMPED:%.*]] = aten.clamp {{%.*}}, min = -128.0, max = 128.0
// CHECK-NEXT: aten.sigmoid [[CLAMPED]]
func.func @sigmoid_is_clamped_after_a_mask_alone(%counts: tensor<2xi32>) -> (tensor<2xf32>, tensor<2xf32>) {
  %mask = prim.constant [0.0, -1.0e+30] : tensor<2xf32>
  %x = aten._to_copy %counts, dtype = f32 : tensor<2xf32>
  %0 = aten.sigmoid %x : tensor<2xf32>
  %1 = aten.add.Tensor %x, %mask : tensor<2xf32>
  %2 = aten.sigmoid %1 : tensor<2xf32>
  return %0, %2 : tensor<2xf32>, tensor<2xf32>
}

// CHECK-LABEL: @maximum_gets_the_nans_of_the_operand_that_has_any(
// CHECK: [[MAXIMUM:%.*]] = aten.maximum %x, %floor
// CHECK-NEXT: [[NANS:%.*]] = aten.clamp %x, min = 0, max = 0
// CHECK-NEXT: [[SUM:%.*]] = aten.add.Tensor [[MAXIMUM]], [[NANS]]
// CHECK-NEXT: return [[SUM]]
func.func @maximum_gets_the_nans_of_the_operand_that_has_any(%x: tensor<2xf32>) -> tensor<2xf32> {
  %floor = prim.constant [0.0, 1.0] : tensor<2xf32>
  %0 = aten.maximum %x, %floor : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: @sum_of_any_numbers_is_taken_with_both_signs(
// CHECK: aten.sum.dim_IntList %x
// CHECK-NEXT: [[NEGATED:%.*]] = aten.neg %x
// CHECK-NEXT: aten.sum.dim_IntList [[NEGATED]]
func.func @sum_of_any_numbers_is_taken_with_both_signs(%x: tensor<2x3xf32>) -> tensor<2xf32> {
  %0 = aten.sum.dim_IntList %x, dim = [1] : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: @sum_of_magnitudes_is_never_truly_minus_infinity(
// CHECK: [[SUM:%.*]] = aten.sum.dim_IntList
// CHECK-NEXT: [[NEGATIVE:%.*]] = aten.clamp [[SUM]], max = 0
// CHECK-NEXT: aten.sub.Tensor [[SUM]], [[NEGATIVE]]
func.func @sum_of_magnitudes_is_never_truly_minus_infinity(%x: tensor<2x3xf32>) -> tensor<2xf32> {
  %0 = aten.abs %x : tensor<2x3xf32>
  %1 = aten.sum.dim_IntList %0, dim = [1] : tensor<2xf32>
  return %1 : tensor<2xf32>
}

// CHECK-LABEL: @a_scale_that_is_always_one_goes(
// CHECK-NEXT: return %x
func.func @a_scale_that_is_always_one_goes(%x: tensor<4xf32>, %flags: tensor<4xi1>) -> tensor<4xf32> {
  %0 = aten._to_copy %flags, dtype = f32 : tensor<4xf32>
  %1 = aten.clamp %0, min = 1 : tensor<4xf32>
  %2 = aten.div.Tensor %x, %1 : tensor<4xf32>
  return %2 : tensor<4xf32>
}

// CHECK-LABEL: @masked_scores_need_no_kernel_on_the_scores(
// CHECK: [[MINIMUM:%.*]] = aten.minimum {{%.*}}, %x :
// CHECK: [[MAXIMUM:%.*]] = aten.maximum {{%.*}}, [[MINIMUM]] :
// CHECK: aten._softmax [[MAXIMUM]]
func.func @masked_scores_need_no_kernel_on_the_scores(%counts: tensor<2x4x4xi32>, %mask: tensor<4x4xi1>) -> tensor<2x4x4xf32> {
  %fill = prim.constant -1000.0 : tensor<f32>
  %x = aten._to_copy %counts, dtype = f32 : tensor<2x4x4xf32>
  %0 = aten.where.self %mask, %fill, %x : tensor<2x4x4xf32>
  %1 = aten._softmax %0, dim = -1, half_to_float = false : tensor<2x4x4xf32>
  return %1 : tensor<2x4x4xf32>
}

// CHECK-LABEL: @a_mask_that_may_hide_nan_stays(
// CHECK: aten.where.self %mask, %fill, %x :
func.func @a_mask_that_may_hide_nan_stays(%x: tensor<2x4x4xf32>, %mask: tensor<4x4xi1>) -> tensor<2x4x4xf32> {
  %fill = prim.constant -1000.0 : tensor<f32>
  %0 = aten.where.self %mask, %fill, %x : tensor<2x4x4xf32>
  %1 = aten._softmax %0, dim = -1, half_to_float = false : tensor<2x4x4xf32>
  return %1 : tensor<2x4x4xf32>
}
