// RUN: xdsl-opt %s -p decompose | filecheck %s

// CHECK-LABEL: @clamps(
// CHECK: [[CLAMP:%.*]] = aten.clamp %x, min = 0 :
// CHECK: [[CLAMP_2:%.*]] = aten.clamp %x, min = 0, max = 6 :
// CHECK: [[CLAMP_3:%.*]] = aten.clamp %x, min = -1, max = 1 :
// CHECK: [[CLAMP_4:%.*]] = aten.clamp %x, min = 0.5 :
// CHECK: [[CLAMP_5:%.*]] = aten.clamp %x, max = 0.5 :
// CHECK: return [[CLAMP]], [[CLAMP_2]], [[CLAMP_3]], [[CLAMP_4]], [[CLAMP_5]]
func.func @clamps(%x: tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>) {
  %0 = aten.relu %x : tensor<8xf32>
  %1 = aten.relu6 %x : tensor<8xf32>
  %2 = aten.hardtanh %x : tensor<8xf32>
  %3 = aten.clamp_min %x, min = 0.5 : tensor<8xf32>
  %4 = aten.clamp_max %x, max = 0.5 : tensor<8xf32>
  return %0, %1, %2, %3, %4 : tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>
}

// CHECK-LABEL: @integer_hardtanh_keeps_its_type(
// CHECK: [[CLAMP:%.*]] = aten.clamp %x, min = -1, max = 0 : tensor<8xi32>
// CHECK: return [[CLAMP]]
func.func @integer_hardtanh_keeps_its_type(%x: tensor<8xi32>) -> tensor<8xi32> {
  %0 = aten.hardtanh %x, min_val = -1.5, max_val = 0.5 : tensor<8xi32>
  return %0 : tensor<8xi32>
}

// CHECK-LABEL: @clamp_by_tensors(
// CHECK: [[MAXIMUM:%.*]] = aten.maximum %low, %x :
// CHECK: [[MINIMUM:%.*]] = aten.minimum %high, [[MAXIMUM]] :
// CHECK: return [[MINIMUM]]
func.func @clamp_by_tensors(%x: tensor<4xf32>, %low: tensor<4xf32>, %high: tensor<4xf32>) -> tensor<4xf32> {
  %0 = aten.clamp.Tensor %x, %low, %high : tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @hardsigmoid(
// CHECK: [[C:%.*]] = prim.constant 3.0 : tensor<f32>
// CHECK: [[ADD:%.*]] = aten.add.Tensor %x, [[C]] :
// CHECK: [[C_2:%.*]] = prim.constant 0.16666667 : tensor<f32>
// CHECK: [[MUL:%.*]] = aten.mul.Tensor [[ADD]], [[C_2]] :
// CHECK: [[CLAMP:%.*]] = aten.clamp [[MUL]], min = 0, max = 1 :
// CHECK: return [[CLAMP]]
func.func @hardsigmoid(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = aten.hardsigmoid %x : tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @hardswish_in_f64(
// CHECK: [[CLAMP:%.*]] = aten.clamp {{%.*}}, min = 0, max = 1 :
// CHECK: [[MUL:%.*]] = aten.mul.Tensor %x, [[CLAMP]] :
// CHECK: return [[MUL]]
func.func @hardswish_in_f64(%x: tensor<8xf64>) -> tensor<8xf64> {
  %0 = aten.hardswish %x : tensor<8xf64>
  return %0 : tensor<8xf64>
}

// CHECK-LABEL: @hardswish_that_xnnpack_has_stays(
// CHECK: [[HARDSWISH:%.*]] = aten.hardswish %x :
// CHECK: return [[HARDSWISH]]
func.func @hardswish_that_xnnpack_has_stays(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = aten.hardswish %x : tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @silu(
// CHECK: [[SIGMOID:%.*]] = aten.sigmoid %x :
// CHECK: [[MUL:%.*]] = aten.mul.Tensor %x, [[SIGMOID]] :
// CHECK: return [[MUL]]
func.func @silu(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = aten.silu %x : tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @tanh_gelu_by_sigmoid(
// CHECK: [[SIGMOID:%.*]] = aten.sigmoid {{%.*}} :
// CHECK: [[MUL:%.*]] = aten.mul.Tensor [[SIGMOID]], %x :
// CHECK-NOT: aten.gelu
// CHECK: return [[MUL]]
func.func @tanh_gelu_by_sigmoid(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = aten.gelu %x, approximate = "tanh" : tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @exact_gelu_stays(
// CHECK: [[GELU:%.*]] = aten.gelu %x :
// CHECK: return [[GELU]]
func.func @exact_gelu_stays(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = aten.gelu %x : tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @tanh_gelu_in_f64_stays(
// CHECK-NEXT: %y = aten.gelu %x, approximate = "tanh" {declined = "XNNPACK does not do this in f64"} :
func.func @tanh_gelu_in_f64_stays(%x: tensor<4xf64>) -> tensor<4xf64> {
  %y = aten.gelu %x, approximate = "tanh" : tensor<4xf64>
  return %y : tensor<4xf64>
}

// CHECK-LABEL: @mish_cannot_overflow(
// CHECK: [[CLAMP:%.*]] = aten.clamp %x, max = 20.0 :
// CHECK: aten.exp [[CLAMP]] :
// CHECK: [[DIV:%.*]] = aten.div.Tensor {{%.*}}, {{%.*}} :
// CHECK: [[MUL:%.*]] = aten.mul.Tensor [[DIV]], %x :
// CHECK: return [[MUL]]
func.func @mish_cannot_overflow(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = aten.mish %x : tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @softplus_cannot_overflow(
// CHECK: [[ABS:%.*]] = aten.abs {{%.*}} :
// CHECK: [[NEG:%.*]] = aten.neg [[ABS]] :
// CHECK: aten.exp [[NEG]] :
// CHECK: aten.log {{%.*}} :
// CHECK-NOT: aten.where.self
// CHECK: return
func.func @softplus_cannot_overflow(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = aten.softplus %x, beta = 2 : tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @softplus_with_a_low_threshold(
// CHECK: [[C:%.*]] = prim.constant 0.5 : tensor<f32>
// CHECK: [[GT:%.*]] = aten.gt.Tensor %x, [[C]] :
// CHECK: [[WHERE:%.*]] = aten.where.self [[GT]], %x, {{%.*}} :
// CHECK: return [[WHERE]]
func.func @softplus_with_a_low_threshold(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = aten.softplus %x, threshold = 0.5 : tensor<8xf32>
  return %0 : tensor<8xf32>
}

// At 10, the smooth curve is still 5e-5 above x.
// CHECK-LABEL: @softplus_with_a_threshold_that_still_shows(
// CHECK: aten.where.self
func.func @softplus_with_a_threshold_that_still_shows(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = aten.softplus %x, threshold = 10 : tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @log_sigmoid(
// CHECK: [[CLAMP:%.*]] = aten.clamp %x, max = 0 :
// CHECK: aten.abs %x :
// CHECK: aten.log {{%.*}} :
// CHECK: [[SUB:%.*]] = aten.sub.Tensor [[CLAMP]], {{%.*}} :
// CHECK: return [[SUB]]
func.func @log_sigmoid(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = aten.log_sigmoid %x : tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @selu(
// CHECK: [[ELU:%.*]] = aten.elu %x, alpha = 1.5 :
// CHECK: [[C:%.*]] = prim.constant 2.0 : tensor<f32>
// CHECK: [[MUL:%.*]] = aten.mul.Tensor [[ELU]], [[C]] :
// CHECK: return [[MUL]]
func.func @selu(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = aten.elu %x, alpha = 1.5, scale = 2.0 : tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @celu(
// CHECK: [[C:%.*]] = prim.constant 0.5 : tensor<f32>
// CHECK: [[MUL:%.*]] = aten.mul.Tensor %x, [[C]] :
// CHECK: [[ELU:%.*]] = aten.elu [[MUL]], alpha = 1.0 :
// CHECK: [[C_2:%.*]] = prim.constant 2.0 : tensor<f32>
// CHECK: [[MUL_2:%.*]] = aten.mul.Tensor [[ELU]], [[C_2]] :
// CHECK: return [[MUL_2]]
func.func @celu(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = aten.elu %x, alpha = 2.0, input_scale = 0.5 : tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @steep_celu_scales_only_what_is_negative(
// CHECK: [[BELOW:%.*]] = aten.clamp %x, max = 0 :
// CHECK: [[MUL:%.*]] = aten.mul.Tensor [[BELOW]],
// CHECK: [[ELU:%.*]] = aten.elu [[MUL]], alpha = 0.5 :
// CHECK: [[ABOVE:%.*]] = aten.clamp %x, min = 0 :
// CHECK: [[ADD:%.*]] = aten.add.Tensor [[ABOVE]], [[ELU]] :
// CHECK: return [[ADD]]
func.func @steep_celu_scales_only_what_is_negative(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = aten.elu %x, alpha = 0.5, input_scale = 2.0 : tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @plain_elu_stays(
// CHECK: [[ELU:%.*]] = aten.elu %x, alpha = 2.0 :
// CHECK: return [[ELU]]
func.func @plain_elu_stays(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = aten.elu %x, alpha = 2.0 : tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @elu_with_a_negative_input_scale_stays(
// CHECK: [[ELU:%.*]] = aten.elu %x, input_scale = -1 {declined = "the input scale is not positive"} :
// CHECK: return [[ELU]]
func.func @elu_with_a_negative_input_scale_stays(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = aten.elu %x, input_scale = -1 : tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @scaled_elu_in_f64_stays(
// CHECK-NEXT: %y = aten.elu %x, alpha = 1.5, scale = 2.0 {declined = "XNNPACK does not do this in f64"} :
func.func @scaled_elu_in_f64_stays(%x: tensor<4xf64>) -> tensor<4xf64> {
  %y = aten.elu %x, alpha = 1.5, scale = 2.0 : tensor<4xf64>
  return %y : tensor<4xf64>
}

// CHECK-LABEL: @glu(
// CHECK: [[SLICE:%.*]] = aten.slice.Tensor %x, dim = 1, start = 0, end = 2 :
// CHECK: [[SLICE_2:%.*]] = aten.slice.Tensor %x, dim = 1, start = 2, end = 4 :
// CHECK: [[SIGMOID:%.*]] = aten.sigmoid [[SLICE_2]] :
// CHECK: [[MUL:%.*]] = aten.mul.Tensor [[SLICE]], [[SIGMOID]] :
// CHECK: return [[MUL]]
func.func @glu(%x: tensor<2x4xf32>) -> tensor<2x2xf32> {
  %0 = aten.glu %x : tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}

// CHECK-LABEL: @threshold_that_is_a_clamp(
// CHECK: [[CLAMP:%.*]] = aten.clamp %x, min = 0.5 :
// CHECK: return [[CLAMP]]
func.func @threshold_that_is_a_clamp(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = aten.threshold %x, threshold = 0.5, value = 0.5 : tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @threshold_with_a_jump(
// CHECK: [[C:%.*]] = prim.constant 0.5 : tensor<f32>
// CHECK: [[LE:%.*]] = aten.le.Tensor %x, [[C]] :
// CHECK: [[C_2:%.*]] = prim.constant -2.0 : tensor<f32>
// CHECK: [[WHERE:%.*]] = aten.where.self [[LE]], [[C_2]], %x :
// CHECK: return [[WHERE]]
func.func @threshold_with_a_jump(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = aten.threshold %x, threshold = 0.5, value = -2 : tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @masked_fill(
// CHECK: [[C:%.*]] = prim.constant 3.0 : tensor<f32>
// CHECK: [[WHERE:%.*]] = aten.where.self %mask, [[C]], %x :
// CHECK: return [[WHERE]]
func.func @masked_fill(%x: tensor<4xf32>, %mask: tensor<4xi1>) -> tensor<4xf32> {
  %0 = aten.masked_fill.Scalar %x, %mask, value = 3 : tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @where_on_a_uniform_condition(
// CHECK-NOT: aten.where.self
// CHECK: return %y
func.func @where_on_a_uniform_condition(%x: tensor<3xf32>, %y: tensor<3xf32>) -> tensor<3xf32> {
  %c = prim.constant false : tensor<3xi1>
  %0 = aten.where.self %c, %x, %y : tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK-LABEL: @where_on_a_mixed_condition_stays(
// CHECK: [[WHERE:%.*]] = aten.where.self {{%.*}}, %x, %y :
// CHECK: return [[WHERE]]
func.func @where_on_a_mixed_condition_stays(%x: tensor<2xf32>, %y: tensor<2xf32>) -> tensor<2xf32> {
  %c = prim.constant [true, false] : tensor<2xi1>
  %0 = aten.where.self %c, %x, %y : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: @prelu_is_recognised(
// CHECK: [[VIEW:%.*]] = aten.view %slope, size = [3] :
// CHECK: [[PRELU:%.*]] = aten.prelu %x, [[VIEW]] :
// CHECK-NOT: aten.where.self
// CHECK: return [[PRELU]]
func.func @prelu_is_recognised(%x: tensor<2x3x4xf32>, %slope: tensor<3x1xf32>) -> tensor<2x3x4xf32> {
  %positive = aten.gt.Scalar %x, other = 0 : tensor<2x3x4xi1>
  %0 = aten.mul.Tensor %slope, %x : tensor<2x3x4xf32>
  %1 = aten.where.self %positive, %x, %0 : tensor<2x3x4xf32>
  return %1 : tensor<2x3x4xf32>
}

// CHECK-LABEL: @slope_along_another_axis_stays(
// CHECK: [[GT:%.*]] = aten.gt.Scalar %x, other = 0 :
// CHECK: [[MUL:%.*]] = aten.mul.Tensor %slope, %x :
// CHECK: [[WHERE:%.*]] = aten.where.self [[GT]], %x, [[MUL]] :
// CHECK: return [[WHERE]]
func.func @slope_along_another_axis_stays(%x: tensor<2x3x4xf32>, %slope: tensor<4xf32>) -> tensor<2x3x4xf32> {
  %positive = aten.gt.Scalar %x, other = 0 : tensor<2x3x4xi1>
  %0 = aten.mul.Tensor %slope, %x : tensor<2x3x4xf32>
  %1 = aten.where.self %positive, %x, %0 : tensor<2x3x4xf32>
  return %1 : tensor<2x3x4xf32>
}

// CHECK-LABEL: @prelu_in_f64_stays_a_where(
// CHECK: %y = aten.where.self %positive, %x, %scaled {declined = "XNNPACK does not do this in f64"} :
func.func @prelu_in_f64_stays_a_where(%x: tensor<2x3xf64>, %slope: tensor<3xf64>) -> tensor<2x3xf64> {
  %positive = aten.gt.Scalar %x, other = 0 : tensor<2x3xi1>
  %scaled = aten.mul.Tensor %slope, %x : tensor<2x3xf64>
  %y = aten.where.self %positive, %x, %scaled : tensor<2x3xf64>
  return %y : tensor<2x3xf64>
}

// CHECK-LABEL: @square(
// CHECK: [[MUL:%.*]] = aten.mul.Tensor %x, %x :
// CHECK: return [[MUL]]
func.func @square(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = aten.square %x : tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @reciprocal(
// CHECK: [[C:%.*]] = prim.constant 1.0 : tensor<f32>
// CHECK: [[DIV:%.*]] = aten.div.Tensor [[C]], %x :
// CHECK: return [[DIV]]
func.func @reciprocal(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = aten.reciprocal %x : tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @log2(
// CHECK: [[LOG:%.*]] = aten.log %x :
// CHECK: [[C:%.*]] = prim.constant 0.6931472 : tensor<f32>
// CHECK: [[DIV:%.*]] = aten.div.Tensor [[LOG]], [[C]] :
// CHECK: return [[DIV]]
func.func @log2(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = aten.log2 %x : tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @log2_that_is_rounded_stays(
// CHECK: [[LOG2:%.*]] = aten.log2 %x {declined = "its result is rounded, so it must be exact at powers of the base"} :
// CHECK: [[FLOOR:%.*]] = aten.floor [[LOG2]] :
// CHECK: return [[FLOOR]]
func.func @log2_that_is_rounded_stays(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = aten.log2 %x : tensor<8xf32>
  %1 = aten.floor %0 : tensor<8xf32>
  return %1 : tensor<8xf32>
}

// CHECK-LABEL: @log2_in_f64_stays(
// CHECK-NEXT: %y = aten.log2 %x {declined = "XNNPACK does not do this in f64"} :
func.func @log2_in_f64_stays(%x: tensor<4xf64>) -> tensor<4xf64> {
  %y = aten.log2 %x : tensor<4xf64>
  return %y : tensor<4xf64>
}

// CHECK-LABEL: @power_by_squaring(
// CHECK: [[MUL:%.*]] = aten.mul.Tensor %x, %x :
// CHECK: [[MUL_2:%.*]] = aten.mul.Tensor [[MUL]], [[MUL]] :
// CHECK: [[MUL_3:%.*]] = aten.mul.Tensor [[MUL_2]], %x :
// CHECK: return [[MUL_3]]
func.func @power_by_squaring(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = aten.pow.Tensor_Scalar %x, exponent = 5 : tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @negative_power(
// CHECK: [[MUL:%.*]] = aten.mul.Tensor %x, %x :
// CHECK: [[C:%.*]] = prim.constant 1.0 : tensor<f32>
// CHECK: [[DIV:%.*]] = aten.div.Tensor [[C]], [[MUL]] :
// CHECK: return [[DIV]]
func.func @negative_power(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = aten.pow.Tensor_Scalar %x, exponent = -2.0 : tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @square_root(
// CHECK: [[SQRT:%.*]] = aten.sqrt %x :
// CHECK: return [[SQRT]]
func.func @square_root(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = aten.pow.Tensor_Scalar %x, exponent = 0.5 : tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @power_of_zero(
// CHECK: [[C:%.*]] = prim.constant 1.0 : tensor<4xf32>
// CHECK-NOT: aten.pow.Tensor_Scalar
// CHECK: return [[C]]
func.func @power_of_zero(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = aten.pow.Tensor_Scalar %x, exponent = 0 : tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @fractional_power_stays(
// CHECK: [[POW:%.*]] = aten.pow.Tensor_Scalar %x, exponent = 1.5 {declined = "the exponent is not a small whole number, 0.5 or -0.5"} :
// CHECK: return [[POW]]
func.func @fractional_power_stays(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = aten.pow.Tensor_Scalar %x, exponent = 1.5 : tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @power_in_f64_stays(
// CHECK-NEXT: %y = aten.pow.Tensor_Scalar %x, exponent = 3 {declined = "XNNPACK does not do this in f64"} :
func.func @power_in_f64_stays(%x: tensor<4xf64>) -> tensor<4xf64> {
  %y = aten.pow.Tensor_Scalar %x, exponent = 3 : tensor<4xf64>
  return %y : tensor<4xf64>
}

// CHECK-LABEL: @trunc(
// CHECK: [[CLAMP:%.*]] = aten.clamp %x, min = 0 :
// CHECK: [[FLOOR:%.*]] = aten.floor [[CLAMP]] :
// CHECK: [[CLAMP_2:%.*]] = aten.clamp %x, max = 0 :
// CHECK: [[CEIL:%.*]] = aten.ceil [[CLAMP_2]] :
// CHECK: [[ADD:%.*]] = aten.add.Tensor [[FLOOR]], [[CEIL]] :
// CHECK: return [[ADD]]
func.func @trunc(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = aten.trunc %x : tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @trunc_in_f64_stays(
// CHECK: [[TRUNC:%.*]] = aten.trunc %x {declined = "XNNPACK does not do this in f64"} :
// CHECK: return [[TRUNC]]
func.func @trunc_in_f64_stays(%x: tensor<8xf64>) -> tensor<8xf64> {
  %0 = aten.trunc %x : tensor<8xf64>
  return %0 : tensor<8xf64>
}

// CHECK-LABEL: @expm1_keeps_its_digits_on_both_sides(
// CHECK-COUNT-2: aten.elu
// CHECK: aten.exp
func.func @expm1_keeps_its_digits_on_both_sides(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = aten.expm1 %x : tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @expm1_of_what_is_not_positive_is_elu(
// CHECK: [[ELU:%.*]] = aten.elu
// CHECK-NEXT: return [[ELU]]
func.func @expm1_of_what_is_not_positive_is_elu(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = aten.clamp %x, max = 0 : tensor<8xf32>
  %1 = aten.expm1 %0 : tensor<8xf32>
  return %1 : tensor<8xf32>
}

// CHECK-LABEL: @log1p_of_floats_is_a_series_near_zero(
// CHECK: aten.clamp {{.*}} min = -0.25, max = 0.25
// CHECK: aten.log {{.*}} : tensor<8xf32>
// CHECK: aten.log1p {{.*}} : tensor<8xf64>
func.func @log1p_of_floats_is_a_series_near_zero(%x: tensor<8xf32>, %y: tensor<8xf64>) -> (tensor<8xf32>, tensor<8xf64>) {
  %0 = aten.abs %x : tensor<8xf32>
  %1 = aten.log1p %0 : tensor<8xf32>
  %2 = aten.log1p %y : tensor<8xf64>
  return %1, %2 : tensor<8xf32>, tensor<8xf64>
}

// CHECK-LABEL: @expm1_of_doubles_stays(
// CHECK-NEXT: aten.expm1
func.func @expm1_of_doubles_stays(%x: tensor<8xf64>) -> tensor<8xf64> {
  %0 = aten.expm1 %x : tensor<8xf64>
  return %0 : tensor<8xf64>
}
