// RUN: xdsl-opt %s -p simplify | filecheck %s

!t_n = tensor<?xf32, #aten.dims<n where n in [2, 8]>>
!t_n_i1 = tensor<?xi1, #aten.dims<n where n in [2, 8]>>
!t_n_i64 = tensor<?xi64, #aten.dims<n where n in [2, 8]>>

// CHECK-LABEL: @scalar_becomes_a_constant(
// CHECK: [[C:%.*]] = prim.constant 2.0 : tensor<f32>
// CHECK: [[ADD:%.*]] = aten.add.Tensor %x, [[C]] :
// CHECK: return [[ADD]]
func.func @scalar_becomes_a_constant(%x: tensor<3xf32>) -> tensor<3xf32> {
  %0 = aten.add.Scalar %x, other = 2 : tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK-LABEL: @rsub_swaps_its_operands(
// CHECK: [[C:%.*]] = prim.constant 1.0 : tensor<f32>
// CHECK: [[SUB:%.*]] = aten.sub.Tensor [[C]], %x :
// CHECK: return [[SUB]]
func.func @rsub_swaps_its_operands(%x: tensor<3xf32>) -> tensor<3xf32> {
  %0 = aten.rsub.Scalar %x, other = 1 : tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK-LABEL: @scalar_is_not_rounded_to_half_precision(
// CHECK: [[CAST:%.*]] = aten._to_copy %x, dtype = f32 :
// CHECK: [[C:%.*]] = prim.constant 0.1 : tensor<f32>
// CHECK: [[MUL:%.*]] = aten.mul.Tensor [[CAST]], [[C]] :
// CHECK: [[CAST_2:%.*]] = aten._to_copy [[MUL]], dtype = f16 :
// CHECK: return [[CAST_2]]
func.func @scalar_is_not_rounded_to_half_precision(%x: tensor<3xf16>) -> tensor<3xf16> {
  %0 = aten.mul.Scalar %x, other = 0.1 : tensor<3xf16>
  return %0 : tensor<3xf16>
}

// CHECK-LABEL: @promotion_is_written_out(
// CHECK: [[CAST:%.*]] = aten._to_copy %i, dtype = f32 :
// CHECK: [[MUL:%.*]] = aten.mul.Tensor %x, [[CAST]] :
// CHECK: return [[MUL]]
func.func @promotion_is_written_out(%x: tensor<3xf32>, %i: tensor<3xi32>) -> tensor<3xf32> {
  %0 = aten.mul.Tensor %x, %i : tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK-LABEL: @comparison_promotes_to_the_operands_type(
// CHECK: [[CAST:%.*]] = aten._to_copy %i, dtype = f32 :
// CHECK: [[LT:%.*]] = aten.lt.Tensor [[CAST]], %x :
// CHECK: return [[LT]]
func.func @comparison_promotes_to_the_operands_type(%x: tensor<3xf32>, %i: tensor<3xi64>) -> tensor<3xi1> {
  %0 = aten.lt.Tensor %i, %x : tensor<3xi1>
  return %0 : tensor<3xi1>
}

// CHECK-LABEL: @condition_is_not_promoted(
// CHECK: [[WHERE:%.*]] = aten.where.self %c, %x, %y :
// CHECK: return [[WHERE]]
func.func @condition_is_not_promoted(%c: tensor<3xi1>, %x: tensor<3xf32>, %y: tensor<3xf32>) -> tensor<3xf32> {
  %0 = aten.where.self %c, %x, %y : tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK-LABEL: @alpha_is_a_product(
// CHECK: [[C:%.*]] = prim.constant 0.5 : tensor<f32>
// CHECK: [[MUL:%.*]] = aten.mul.Tensor %y, [[C]] :
// CHECK: [[SUB:%.*]] = aten.sub.Tensor %x, [[MUL]] :
// CHECK: return [[SUB]]
func.func @alpha_is_a_product(%x: tensor<3xf32>, %y: tensor<3xf32>) -> tensor<3xf32> {
  %0 = aten.sub.Tensor %x, %y, alpha = 0.5 : tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK-LABEL: @a_product_that_could_overflow_is_taken_in_halves(
// CHECK: [[C:%.*]] = prim.constant 1.5 : tensor<f32>
// CHECK: [[HALF:%.*]] = aten.mul.Tensor %y, [[C]] :
// CHECK: [[MIDWAY:%.*]] = aten.sub.Tensor %x, [[HALF]] :
// CHECK: [[SUB:%.*]] = aten.sub.Tensor [[MIDWAY]], [[HALF]] :
// CHECK: return [[SUB]]
func.func @a_product_that_could_overflow_is_taken_in_halves(%x: tensor<3xf32>, %y: tensor<3xf32>) -> tensor<3xf32> {
  %0 = aten.sub.Tensor %x, %y, alpha = 3 : tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK-LABEL: @no_rounding_mode(
// CHECK: [[DIV:%.*]] = aten.div.Tensor %x, %y :
// CHECK: return [[DIV]]
func.func @no_rounding_mode(%x: tensor<3xf32>, %y: tensor<3xf32>) -> tensor<3xf32> {
  %0 = aten.div.Tensor_mode %x, %y, rounding_mode = none : tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK-LABEL: @rounding_mode_stays(
// CHECK: [[DIV:%.*]] = aten.div.Tensor_mode %x, %y, rounding_mode = "trunc" :
// CHECK: return [[DIV]]
func.func @rounding_mode_stays(%x: tensor<3xf32>, %y: tensor<3xf32>) -> tensor<3xf32> {
  %0 = aten.div.Tensor_mode %x, %y, rounding_mode = "trunc" : tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK-LABEL: @boolean_sum_is_or(
// CHECK: [[LOGICAL_OR:%.*]] = aten.logical_or %p, %q :
// CHECK: return [[LOGICAL_OR]]
func.func @boolean_sum_is_or(%p: tensor<4xi1>, %q: tensor<4xi1>) -> tensor<4xi1> {
  %0 = aten.add.Tensor %p, %q : tensor<4xi1>
  return %0 : tensor<4xi1>
}

// CHECK-LABEL: @integer_bits_stay(
// CHECK: [[BITWISE_AND:%.*]] = aten.bitwise_and.Tensor %p, %q :
// CHECK: return [[BITWISE_AND]]
func.func @integer_bits_stay(%p: tensor<4xi32>, %q: tensor<4xi32>) -> tensor<4xi32> {
  %0 = aten.bitwise_and.Tensor %p, %q : tensor<4xi32>
  return %0 : tensor<4xi32>
}

// CHECK-LABEL: @neutral_operands(
// CHECK-NOT: aten.mul.Tensor
// CHECK-NOT: aten.div.Tensor
// CHECK: return %x
func.func @neutral_operands(%x: tensor<3xf32>) -> tensor<3xf32> {
  %one = prim.constant 1.0 : tensor<3xf32>
  %0 = aten.mul.Tensor %one, %x : tensor<3xf32>
  %1 = aten.div.Tensor %0, %one : tensor<3xf32>
  return %1 : tensor<3xf32>
}

// CHECK-LABEL: @neutral_operand_still_broadcasts(
// CHECK: [[EXPAND:%.*]] = aten.expand %x, size = [2, 3] :
// CHECK: return [[EXPAND]]
func.func @neutral_operand_still_broadcasts(%x: tensor<3xf32>) -> tensor<2x3xf32> {
  %one = prim.constant 1.0 : tensor<2x3xf32>
  %0 = aten.mul.Tensor %x, %one : tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}

// CHECK-LABEL: @zero_minus_x_stays(
// CHECK: [[SUB:%.*]] = aten.sub.Tensor {{%.*}}, %x :
// CHECK: return [[SUB]]
func.func @zero_minus_x_stays(%x: tensor<3xf32>) -> tensor<3xf32> {
  %zero = prim.constant 0.0 : tensor<f32>
  %0 = aten.sub.Tensor %zero, %x : tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK-LABEL: @widening_and_back(
// CHECK-NOT: aten._to_copy
// CHECK: return %x
func.func @widening_and_back(%x: tensor<3xf16>) -> tensor<3xf16> {
  %0 = aten._to_copy %x, dtype = f32 : tensor<3xf32>
  %1 = aten._to_copy %0, dtype = f16 : tensor<3xf16>
  return %1 : tensor<3xf16>
}

// CHECK-LABEL: @narrowing_and_back_still_rounds(
// CHECK: [[CAST:%.*]] = aten._to_copy %x, dtype = f16 :
// CHECK: [[CAST_2:%.*]] = aten._to_copy [[CAST]], dtype = f32 :
// CHECK: return [[CAST_2]]
func.func @narrowing_and_back_still_rounds(%x: tensor<3xf32>) -> tensor<3xf32> {
  %0 = aten._to_copy %x, dtype = f16 : tensor<3xf16>
  %1 = aten._to_copy %0, dtype = f32 : tensor<3xf32>
  return %1 : tensor<3xf32>
}

// CHECK-LABEL: @positions_are_not_negative(
// CHECK: [[C:%.*]] = prim.constant true : tensor<i1>
// CHECK: [[EXPAND:%.*]] = aten.expand [[C]], size = [{{%.*}}] :
// CHECK-NOT: aten.ge.Scalar
// CHECK: return [[EXPAND]]
func.func @positions_are_not_negative(%x: !t_n) -> !t_n_i1 {
  %n = aten.sym_size.int %x, dim = 0 : !aten.int<n where n in [2, 8]>
  %0 = aten.arange.start_step start = 0, end = %n, dtype = i64 : !t_n_i64
  %1 = aten.ge.Scalar %0, other = 0 : !t_n_i1
  return %1 : !t_n_i1
}

// CHECK-LABEL: @positions_below_one_stay(
// CHECK: [[SYM_SIZE:%.*]] = aten.sym_size.int %x, dim = 0 :
// CHECK: [[ARANGE:%.*]] = aten.arange.start_step start = 0, end = [[SYM_SIZE]], dtype = i64 :
// CHECK: [[GE:%.*]] = aten.ge.Scalar [[ARANGE]], other = 1 :
// CHECK: return [[GE]]
func.func @positions_below_one_stay(%x: !t_n) -> !t_n_i1 {
  %n = aten.sym_size.int %x, dim = 0 : !aten.int<n where n in [2, 8]>
  %0 = aten.arange.start_step start = 0, end = %n, dtype = i64 : !t_n_i64
  %1 = aten.ge.Scalar %0, other = 1 : !t_n_i1
  return %1 : !t_n_i1
}

// CHECK-LABEL: @an_input_may_be_negative(
// CHECK-NEXT: %test = aten.ge.Scalar %x, other = 0 :
func.func @an_input_may_be_negative(%x: tensor<4xi64>) -> tensor<4xi1> {
  %test = aten.ge.Scalar %x, other = 0 : tensor<4xi1>
  return %test : tensor<4xi1>
}

// CHECK-LABEL: @equal_ops_merge(
// CHECK: [[EXP:%.*]] = aten.exp %x :
// CHECK: return [[EXP]], [[EXP]]
func.func @equal_ops_merge(%x: tensor<3xf32>) -> (tensor<3xf32>, tensor<3xf32>) {
  %0 = aten.exp %x : tensor<3xf32>
  %1 = aten.exp %x : tensor<3xf32>
  return %0, %1 : tensor<3xf32>, tensor<3xf32>
}

// CHECK-LABEL: @one_and_one_point_zero_do_not_merge(
// CHECK: [[EQ:%.*]] = aten.eq.Scalar %x, other = 1 :
// CHECK: [[EQ_2:%.*]] = aten.eq.Scalar %x, other = 1.0 :
// CHECK: return [[EQ]], [[EQ_2]]
func.func @one_and_one_point_zero_do_not_merge(%x: tensor<3xi32>) -> (tensor<3xi1>, tensor<3xi1>) {
  %0 = aten.eq.Scalar %x, other = 1 : tensor<3xi1>
  %1 = aten.eq.Scalar %x, other = 1.0 : tensor<3xi1>
  return %0, %1 : tensor<3xi1>, tensor<3xi1>
}

// CHECK-LABEL: @random_ops_neither_merge_nor_fold(
// CHECK: [[RAND:%.*]] = aten.rand size = [3], dtype = f32 :
// CHECK: [[RAND_2:%.*]] = aten.rand size = [3], dtype = f32 :
// CHECK: return [[RAND]], [[RAND_2]]
func.func @random_ops_neither_merge_nor_fold() -> (tensor<3xf32>, tensor<3xf32>) {
  %0 = aten.rand size = [3], dtype = f32 : tensor<3xf32>
  %1 = aten.rand size = [3], dtype = f32 : tensor<3xf32>
  return %0, %1 : tensor<3xf32>, tensor<3xf32>
}

// CHECK-LABEL: @falling_positions_stay(
// CHECK: aten.ge.Scalar
func.func @falling_positions_stay(%x: !t_n) -> !t_n_i1 {
  %n = aten.sym_size.int %x, dim = 0 : !aten.int<n where n in [2, 8]>
  %end = prim.neg %n : !aten.int<-n where n in [2, 8]>
  %0 = aten.arange.start_step start = 0, end = %end, step = -1, dtype = i64 : !t_n_i64
  %1 = aten.ge.Scalar %0, other = 0 : !t_n_i1
  return %1 : !t_n_i1
}
