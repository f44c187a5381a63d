// RUN: XDSL_ROUNDTRIP

// CHECK-LABEL: @arithmetic(
func.func @arithmetic(%x: tensor<2x3xf32>, %y: tensor<3xf32>) {
  // CHECK-NEXT: aten.add.Tensor %x, %y, alpha = 2 : tensor<2x3xf32>
  %0 = aten.add.Tensor %x, %y, alpha = 2 : tensor<2x3xf32>
  // CHECK-NEXT: aten.add.Scalar %x, other = 2, alpha = 2 : tensor<2x3xf32>
  %1 = aten.add.Scalar %x, other = 2, alpha = 2 : tensor<2x3xf32>
  // CHECK-NEXT: aten.sub.Tensor %x, %y, alpha = 2 : tensor<2x3xf32>
  %2 = aten.sub.Tensor %x, %y, alpha = 2 : tensor<2x3xf32>
  // CHECK-NEXT: aten.sub.Scalar %x, other = 2, alpha = 2 : tensor<2x3xf32>
  %3 = aten.sub.Scalar %x, other = 2, alpha = 2 : tensor<2x3xf32>
  // CHECK-NEXT: aten.rsub.Tensor %x, %y, alpha = 2 : tensor<2x3xf32>
  %4 = aten.rsub.Tensor %x, %y, alpha = 2 : tensor<2x3xf32>
  // CHECK-NEXT: aten.rsub.Scalar %x, other = 2, alpha = 2 : tensor<2x3xf32>
  %5 = aten.rsub.Scalar %x, other = 2, alpha = 2 : tensor<2x3xf32>
  // CHECK-NEXT: aten.mul.Tensor %x, %y : tensor<2x3xf32>
  %6 = aten.mul.Tensor %x, %y : tensor<2x3xf32>
  // CHECK-NEXT: aten.mul.Scalar %x, other = 2 : tensor<2x3xf32>
  %7 = aten.mul.Scalar %x, other = 2 : tensor<2x3xf32>
  // CHECK-NEXT: aten.div.Tensor %x, %y : tensor<2x3xf32>
  %8 = aten.div.Tensor %x, %y : tensor<2x3xf32>
  // CHECK-NEXT: aten.div.Scalar %x, other = 2 : tensor<2x3xf32>
  %9 = aten.div.Scalar %x, other = 2 : tensor<2x3xf32>
  // CHECK-NEXT: aten.div.Tensor_mode %x, %y, rounding_mode = "floor" : tensor<2x3xf32>
  %10 = aten.div.Tensor_mode %x, %y, rounding_mode = "floor" : tensor<2x3xf32>
  // CHECK-NEXT: aten.div.Scalar_mode %x, other = 2, rounding_mode = "floor" : tensor<2x3xf32>
  %11 = aten.div.Scalar_mode %x, other = 2, rounding_mode = "floor" : tensor<2x3xf32>
  // CHECK-NEXT: aten.floor_divide %x, %y : tensor<2x3xf32>
  %12 = aten.floor_divide %x, %y : tensor<2x3xf32>
  // CHECK-NEXT: aten.fmod.Tensor %x, %y : tensor<2x3xf32>
  %13 = aten.fmod.Tensor %x, %y : tensor<2x3xf32>
  // CHECK-NEXT: aten.fmod.Scalar %x, other = 2 : tensor<2x3xf32>
  %14 = aten.fmod.Scalar %x, other = 2 : tensor<2x3xf32>
  // CHECK-NEXT: aten.remainder.Tensor %x, %y : tensor<2x3xf32>
  %15 = aten.remainder.Tensor %x, %y : tensor<2x3xf32>
  // CHECK-NEXT: aten.remainder.Scalar %x, other = 2 : tensor<2x3xf32>
  %16 = aten.remainder.Scalar %x, other = 2 : tensor<2x3xf32>
  // CHECK-NEXT: aten.pow.Tensor_Tensor %x, %y : tensor<2x3xf32>
  %17 = aten.pow.Tensor_Tensor %x, %y : tensor<2x3xf32>
  // CHECK-NEXT: aten.pow.Tensor_Scalar %x, exponent = 2 : tensor<2x3xf32>
  %18 = aten.pow.Tensor_Scalar %x, exponent = 2 : tensor<2x3xf32>
  // CHECK-NEXT: aten.pow.Scalar self = 2, exponent = %x : tensor<2x3xf32>
  %19 = aten.pow.Scalar self = 2, exponent = %x : tensor<2x3xf32>
  // CHECK-NEXT: aten.maximum %x, %y : tensor<2x3xf32>
  %20 = aten.maximum %x, %y : tensor<2x3xf32>
  // CHECK-NEXT: aten.minimum %x, %y : tensor<2x3xf32>
  %21 = aten.minimum %x, %y : tensor<2x3xf32>
  // CHECK-NEXT: aten.atan2 %x, %y : tensor<2x3xf32>
  %22 = aten.atan2 %x, %y : tensor<2x3xf32>
  // CHECK-NEXT: aten.clamp %x, min = -2.5, max = 2 : tensor<2x3xf32>
  %23 = aten.clamp %x, min = -2.5, max = 2 : tensor<2x3xf32>
  // CHECK-NEXT: aten.clamp.Tensor %x, %y, %y : tensor<2x3xf32>
  %24 = aten.clamp.Tensor %x, %y, %y : tensor<2x3xf32>
  // CHECK-NEXT: aten.clamp_min %x, min = -2.5 : tensor<2x3xf32>
  %25 = aten.clamp_min %x, min = -2.5 : tensor<2x3xf32>
  // CHECK-NEXT: aten.clamp_max %x, max = 2 : tensor<2x3xf32>
  %26 = aten.clamp_max %x, max = 2 : tensor<2x3xf32>
  // CHECK-NEXT: aten.abs %x : tensor<2x3xf32>
  %27 = aten.abs %x : tensor<2x3xf32>
  // CHECK-NEXT: aten.neg %x : tensor<2x3xf32>
  %28 = aten.neg %x : tensor<2x3xf32>
  // CHECK-NEXT: aten.sign %x : tensor<2x3xf32>
  %29 = aten.sign %x : tensor<2x3xf32>
  // CHECK-NEXT: aten.reciprocal %x : tensor<2x3xf32>
  %30 = aten.reciprocal %x : tensor<2x3xf32>
  // CHECK-NEXT: aten.square %x : tensor<2x3xf32>
  %31 = aten.square %x : tensor<2x3xf32>
  // CHECK-NEXT: aten.sqrt %x : tensor<2x3xf32>
  %32 = aten.sqrt %x : tensor<2x3xf32>
  // CHECK-NEXT: aten.rsqrt %x : tensor<2x3xf32>
  %33 = aten.rsqrt %x : tensor<2x3xf32>
  // CHECK-NEXT: aten.exp %x : tensor<2x3xf32>
  %34 = aten.exp %x : tensor<2x3xf32>
  // CHECK-NEXT: aten.expm1 %x : tensor<2x3xf32>
  %35 = aten.expm1 %x : tensor<2x3xf32>
  // CHECK-NEXT: aten.log %x : tensor<2x3xf32>
  %36 = aten.log %x : tensor<2x3xf32>
  // CHECK-NEXT: aten.log2 %x : tensor<2x3xf32>
  %37 = aten.log2 %x : tensor<2x3xf32>
  // CHECK-NEXT: aten.log10 %x : tensor<2x3xf32>
  %38 = aten.log10 %x : tensor<2x3xf32>
  // CHECK-NEXT: aten.log1p %x : tensor<2x3xf32>
  %39 = aten.log1p %x : tensor<2x3xf32>
  // CHECK-NEXT: aten.logit %x, eps = 0.5 : tensor<2x3xf32>
  %40 = aten.logit %x, eps = 0.5 : tensor<2x3xf32>
  // CHECK-NEXT: aten.erf %x : tensor<2x3xf32>
  %41 = aten.erf %x : tensor<2x3xf32>
  // CHECK-NEXT: aten.sin %x : tensor<2x3xf32>
  %42 = aten.sin %x : tensor<2x3xf32>
  // CHECK-NEXT: aten.cos %x : tensor<2x3xf32>
  %43 = aten.cos %x : tensor<2x3xf32>
  // CHECK-NEXT: aten.tan %x : tensor<2x3xf32>
  %44 = aten.tan %x : tensor<2x3xf32>
  // CHECK-NEXT: aten.asin %x : tensor<2x3xf32>
  %45 = aten.asin %x : tensor<2x3xf32>
  // CHECK-NEXT: aten.acos %x : tensor<2x3xf32>
  %46 = aten.acos %x : tensor<2x3xf32>
  // CHECK-NEXT: aten.atan %x : tensor<2x3xf32>
  %47 = aten.atan %x : tensor<2x3xf32>
  // CHECK-NEXT: aten.sinh %x : tensor<2x3xf32>
  %48 = aten.sinh %x : tensor<2x3xf32>
  // CHECK-NEXT: aten.cosh %x : tensor<2x3xf32>
  %49 = aten.cosh %x : tensor<2x3xf32>
  // CHECK-NEXT: aten.tanh %x : tensor<2x3xf32>
  %50 = aten.tanh %x : tensor<2x3xf32>
  // CHECK-NEXT: aten.asinh %x : tensor<2x3xf32>
  %51 = aten.asinh %x : tensor<2x3xf32>
  // CHECK-NEXT: aten.acosh %x : tensor<2x3xf32>
  %52 = aten.acosh %x : tensor<2x3xf32>
  // CHECK-NEXT: aten.atanh %x : tensor<2x3xf32>
  %53 = aten.atanh %x : tensor<2x3xf32>
  // CHECK-NEXT: aten.floor %x : tensor<2x3xf32>
  %54 = aten.floor %x : tensor<2x3xf32>
  // CHECK-NEXT: aten.ceil %x : tensor<2x3xf32>
  %55 = aten.ceil %x : tensor<2x3xf32>
  // CHECK-NEXT: aten.round %x : tensor<2x3xf32>
  %56 = aten.round %x : tensor<2x3xf32>
  // CHECK-NEXT: aten.trunc %x : tensor<2x3xf32>
  %57 = aten.trunc %x : tensor<2x3xf32>
  return
}

// CHECK-LABEL: @activations(
func.func @activations(%x: tensor<2x3xf32>, %y: tensor<3xf32>) {
  // CHECK-NEXT: aten.relu %x : tensor<2x3xf32>
  %0 = aten.relu %x : tensor<2x3xf32>
  // CHECK-NEXT: aten.relu6 %x : tensor<2x3xf32>
  %1 = aten.relu6 %x : tensor<2x3xf32>
  // CHECK-NEXT: aten.hardtanh %x, min_val = -2.5, max_val = 2 : tensor<2x3xf32>
  %2 = aten.hardtanh %x, min_val = -2.5, max_val = 2 : tensor<2x3xf32>
  // CHECK-NEXT: aten.sigmoid %x : tensor<2x3xf32>
  %3 = aten.sigmoid %x : tensor<2x3xf32>
  // CHECK-NEXT: aten.hardsigmoid %x : tensor<2x3xf32>
  %4 = aten.hardsigmoid %x : tensor<2x3xf32>
  // CHECK-NEXT: aten.hardswish %x : tensor<2x3xf32>
  %5 = aten.hardswish %x : tensor<2x3xf32>
  // CHECK-NEXT: aten.silu %x : tensor<2x3xf32>
  %6 = aten.silu %x : tensor<2x3xf32>
  // CHECK-NEXT: aten.mish %x : tensor<2x3xf32>
  %7 = aten.mish %x : tensor<2x3xf32>
  // CHECK-NEXT: aten.gelu %x, approximate = "tanh" : tensor<2x3xf32>
  %8 = aten.gelu %x, approximate = "tanh" : tensor<2x3xf32>
  // CHECK-NEXT: aten.elu %x, alpha = 2, scale = 2, input_scale = 2 : tensor<2x3xf32>
  %9 = aten.elu %x, alpha = 2, scale = 2, input_scale = 2 : tensor<2x3xf32>
  // CHECK-NEXT: aten.leaky_relu %x, negative_slope = 2 : tensor<2x3xf32>
  %10 = aten.leaky_relu %x, negative_slope = 2 : tensor<2x3xf32>
  // CHECK-NEXT: aten.softplus %x, beta = 2 : tensor<2x3xf32>
  %11 = aten.softplus %x, beta = 2 : tensor<2x3xf32>
  // CHECK-NEXT: aten.log_sigmoid %x : tensor<2x3xf32>
  %12 = aten.log_sigmoid %x : tensor<2x3xf32>
  // CHECK-NEXT: aten.threshold %x, threshold = 2, value = 2 : tensor<2x3xf32>
  %13 = aten.threshold %x, threshold = 2, value = 2 : tensor<2x3xf32>
  return
}

// CHECK-LABEL: @comparisons(
func.func @comparisons(%x: tensor<2x3xf32>, %y: tensor<3xf32>) {
  // CHECK-NEXT: aten.eq.Tensor %x, %y : tensor<2x3xi1>
  %0 = aten.eq.Tensor %x, %y : tensor<2x3xi1>
  // CHECK-NEXT: aten.eq.Scalar %x, other = 2 : tensor<2x3xi1>
  %1 = aten.eq.Scalar %x, other = 2 : tensor<2x3xi1>
  // CHECK-NEXT: aten.ne.Tensor %x, %y : tensor<2x3xi1>
  %2 = aten.ne.Tensor %x, %y : tensor<2x3xi1>
  // CHECK-NEXT: aten.ne.Scalar %x, other = 2 : tensor<2x3xi1>
  %3 = aten.ne.Scalar %x, other = 2 : tensor<2x3xi1>
  // CHECK-NEXT: aten.lt.Tensor %x, %y : tensor<2x3xi1>
  %4 = aten.lt.Tensor %x, %y : tensor<2x3xi1>
  // CHECK-NEXT: aten.lt.Scalar %x, other = 2 : tensor<2x3xi1>
  %5 = aten.lt.Scalar %x, other = 2 : tensor<2x3xi1>
  // CHECK-NEXT: aten.le.Tensor %x, %y : tensor<2x3xi1>
  %6 = aten.le.Tensor %x, %y : tensor<2x3xi1>
  // CHECK-NEXT: aten.le.Scalar %x, other = 2 : tensor<2x3xi1>
  %7 = aten.le.Scalar %x, other = 2 : tensor<2x3xi1>
  // CHECK-NEXT: aten.gt.Tensor %x, %y : tensor<2x3xi1>
  %8 = aten.gt.Tensor %x, %y : tensor<2x3xi1>
  // CHECK-NEXT: aten.gt.Scalar %x, other = 2 : tensor<2x3xi1>
  %9 = aten.gt.Scalar %x, other = 2 : tensor<2x3xi1>
  // CHECK-NEXT: aten.ge.Tensor %x, %y : tensor<2x3xi1>
  %10 = aten.ge.Tensor %x, %y : tensor<2x3xi1>
  // CHECK-NEXT: aten.ge.Scalar %x, other = 2 : tensor<2x3xi1>
  %11 = aten.ge.Scalar %x, other = 2 : tensor<2x3xi1>
  // CHECK-NEXT: aten.logical_and %x, %y : tensor<2x3xi1>
  %12 = aten.logical_and %x, %y : tensor<2x3xi1>
  // CHECK-NEXT: aten.logical_or %x, %y : tensor<2x3xi1>
  %13 = aten.logical_or %x, %y : tensor<2x3xi1>
  // CHECK-NEXT: aten.logical_xor %x, %y : tensor<2x3xi1>
  %14 = aten.logical_xor %x, %y : tensor<2x3xi1>
  // CHECK-NEXT: aten.logical_not %x : tensor<2x3xi1>
  %15 = aten.logical_not %x : tensor<2x3xi1>
  // CHECK-NEXT: aten.isnan %x : tensor<2x3xi1>
  %16 = aten.isnan %x : tensor<2x3xi1>
  // CHECK-NEXT: aten.isinf %x : tensor<2x3xi1>
  %17 = aten.isinf %x : tensor<2x3xi1>
  return
}

// CHECK-LABEL: @bits(
func.func @bits(%i: tensor<2x3xi32>, %j: tensor<3xi32>) {
  // CHECK-NEXT: aten.bitwise_and.Tensor %i, %j : tensor<2x3xi32>
  %0 = aten.bitwise_and.Tensor %i, %j : tensor<2x3xi32>
  // CHECK-NEXT: aten.bitwise_and.Scalar %i, other = 2 : tensor<2x3xi32>
  %1 = aten.bitwise_and.Scalar %i, other = 2 : tensor<2x3xi32>
  // CHECK-NEXT: aten.bitwise_or.Tensor %i, %j : tensor<2x3xi32>
  %2 = aten.bitwise_or.Tensor %i, %j : tensor<2x3xi32>
  // CHECK-NEXT: aten.bitwise_or.Scalar %i, other = 2 : tensor<2x3xi32>
  %3 = aten.bitwise_or.Scalar %i, other = 2 : tensor<2x3xi32>
  // CHECK-NEXT: aten.bitwise_xor.Tensor %i, %j : tensor<2x3xi32>
  %4 = aten.bitwise_xor.Tensor %i, %j : tensor<2x3xi32>
  // CHECK-NEXT: aten.bitwise_xor.Scalar %i, other = 2 : tensor<2x3xi32>
  %5 = aten.bitwise_xor.Scalar %i, other = 2 : tensor<2x3xi32>
  // CHECK-NEXT: aten.bitwise_not %i : tensor<2x3xi32>
  %6 = aten.bitwise_not %i : tensor<2x3xi32>
  // CHECK-NEXT: aten.bitwise_left_shift.Tensor %i, %j : tensor<2x3xi32>
  %7 = aten.bitwise_left_shift.Tensor %i, %j : tensor<2x3xi32>
  // CHECK-NEXT: aten.bitwise_left_shift.Tensor_Scalar %i, other = 2 : tensor<2x3xi32>
  %8 = aten.bitwise_left_shift.Tensor_Scalar %i, other = 2 : tensor<2x3xi32>
  // CHECK-NEXT: aten.bitwise_right_shift.Tensor %i, %j : tensor<2x3xi32>
  %9 = aten.bitwise_right_shift.Tensor %i, %j : tensor<2x3xi32>
  // CHECK-NEXT: aten.bitwise_right_shift.Tensor_Scalar %i, other = 2 : tensor<2x3xi32>
  %10 = aten.bitwise_right_shift.Tensor_Scalar %i, other = 2 : tensor<2x3xi32>
  return
}

// CHECK-LABEL: @selection_and_copies(
func.func @selection_and_copies(%x: tensor<2x3xf32>, %y: tensor<3xf32>, %s: tensor<f32>, %mask: tensor<3xi1>) {
  // CHECK-NEXT: aten.where.self %mask, %x, %y : tensor<2x3xf32>
  %0 = aten.where.self %mask, %x, %y : tensor<2x3xf32>
  // CHECK-NEXT: aten.masked_fill.Scalar %x, %mask, value = 2 : tensor<2x3xf32>
  %1 = aten.masked_fill.Scalar %x, %mask, value = 2 : tensor<2x3xf32>
  // CHECK-NEXT: aten.masked_fill.Tensor %x, %mask, %s : tensor<2x3xf32>
  %2 = aten.masked_fill.Tensor %x, %mask, %s : tensor<2x3xf32>
  // CHECK-NEXT: aten.alias %x : tensor<2x3xf32>
  %3 = aten.alias %x : tensor<2x3xf32>
  // CHECK-NEXT: aten.clone %x : tensor<2x3xf32>
  %4 = aten.clone %x : tensor<2x3xf32>
  // CHECK-NEXT: aten._to_copy %x, dtype = f16 : tensor<2x3xf16>
  %5 = aten._to_copy %x, dtype = f16 : tensor<2x3xf16>
  // CHECK-NEXT: aten.dropout %x, p = 0.5, train = false : tensor<2x3xf32>
  %6 = aten.dropout %x, p = 0.5, train = false : tensor<2x3xf32>
  // CHECK-NEXT: aten.copy %x, %y : tensor<2x3xf32>
  %7 = aten.copy %x, %y : tensor<2x3xf32>
  return
}
