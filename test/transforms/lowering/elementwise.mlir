// RUN: xdsl-opt %s -p convert-aten-to-xnnpack | filecheck %s

// CHECK-LABEL: @unary(
// CHECK: [[ABS:%.*]] = xnnpack.abs %x :
// CHECK: [[NEGATE:%.*]] = xnnpack.negate %x :
// CHECK: [[SQRT:%.*]] = xnnpack.sqrt %x :
// CHECK: [[RSQRT:%.*]] = xnnpack.rsqrt %x :
// CHECK: [[EXP:%.*]] = xnnpack.exp %x :
// CHECK: [[LOG:%.*]] = xnnpack.log %x :
// CHECK: [[SIN:%.*]] = xnnpack.sin %x :
// CHECK: [[COS:%.*]] = xnnpack.cos %x :
// CHECK: [[TANH:%.*]] = xnnpack.tanh %x :
// CHECK: [[SIGMOID:%.*]] = xnnpack.sigmoid %x :
// CHECK: [[HARDSWISH:%.*]] = xnnpack.hardswish %x :
// CHECK: [[FLOOR:%.*]] = xnnpack.floor %x :
// CHECK: [[CEIL:%.*]] = xnnpack.ceil %x :
// CHECK: return [[ABS]], [[NEGATE]], [[SQRT]], [[RSQRT]], [[EXP]], [[LOG]], [[SIN]], [[COS]], [[TANH]], [[SIGMOID]], [[HARDSWISH]], [[FLOOR]], [[CEIL]]
func.func @unary(%x: tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>) {
  %0 = aten.abs %x : tensor<8xf32>
  %1 = aten.neg %x : tensor<8xf32>
  %2 = aten.sqrt %x : tensor<8xf32>
  %3 = aten.rsqrt %x : tensor<8xf32>
  %4 = aten.exp %x : tensor<8xf32>
  %5 = aten.log %x : tensor<8xf32>
  %6 = aten.sin %x : tensor<8xf32>
  %7 = aten.cos %x : tensor<8xf32>
  %8 = aten.tanh %x : tensor<8xf32>
  %9 = aten.sigmoid %x : tensor<8xf32>
  %10 = aten.hardswish %x : tensor<8xf32>
  %11 = aten.floor %x : tensor<8xf32>
  %12 = aten.ceil %x : tensor<8xf32>
  return %0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12 : tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>
}

// CHECK-LABEL: @binary_with_broadcasting(
// CHECK: [[ADD:%.*]] = xnnpack.add %x, %y :
// CHECK: [[SUBTRACT:%.*]] = xnnpack.subtract %x, %y :
// CHECK: [[MULTIPLY:%.*]] = xnnpack.multiply %x, %y :
// CHECK: [[DIVIDE:%.*]] = xnnpack.divide %x, %y :
// CHECK: [[MAXIMUM:%.*]] = xnnpack.maximum %x, %y :
// CHECK: [[MINIMUM:%.*]] = xnnpack.minimum %x, %y :
// CHECK: return [[ADD]], [[SUBTRACT]], [[MULTIPLY]], [[DIVIDE]], [[MAXIMUM]], [[MINIMUM]]
func.func @binary_with_broadcasting(%x: tensor<2x3xf32>, %y: tensor<3xf32>) -> (tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>) {
  %0 = aten.add.Tensor %x, %y : tensor<2x3xf32>
  %1 = aten.sub.Tensor %x, %y : tensor<2x3xf32>
  %2 = aten.mul.Tensor %x, %y : tensor<2x3xf32>
  %3 = aten.div.Tensor %x, %y : tensor<2x3xf32>
  %4 = aten.maximum %x, %y : tensor<2x3xf32>
  %5 = aten.minimum %x, %y : tensor<2x3xf32>
  return %0, %1, %2, %3, %4, %5 : tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>
}

// CHECK-LABEL: @product_with_itself(
// CHECK: [[SQUARE:%.*]] = xnnpack.square %x :
// CHECK: return [[SQUARE]]
func.func @product_with_itself(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = aten.mul.Tensor %x, %x : tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @scalar_and_alpha(
// CHECK: [[C:%.*]] = prim.constant 6.0 : tensor<f32>
// CHECK: [[ADD:%.*]] = xnnpack.add %x, [[C]] :
// CHECK: return [[ADD]]
func.func @scalar_and_alpha(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = aten.add.Scalar %x, other = 3, alpha = 2 : tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @integers_stay(
// CHECK: [[ADD:%.*]] = aten.add.Tensor %x, %x {declined = "XNNPACK does not do this in i64"} :
// CHECK: return [[ADD]]
func.func @integers_stay(%x: tensor<4xi64>) -> tensor<4xi64> {
  %0 = aten.add.Tensor %x, %x : tensor<4xi64>
  return %0 : tensor<4xi64>
}

// CHECK-LABEL: @exact_gelu(
// CHECK: [[GELU:%.*]] = xnnpack.gelu %x :
// CHECK: return [[GELU]]
func.func @exact_gelu(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = aten.gelu %x : tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @tanh_gelu_stays(
// CHECK: [[GELU:%.*]] = aten.gelu %x, approximate = "tanh" {declined = "runtime 1.5 has only the exact form"} :
// CHECK: return [[GELU]]
func.func @tanh_gelu_stays(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = aten.gelu %x, approximate = "tanh" : tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @gelu_in_f16_stays(
// CHECK-NEXT: %y = aten.gelu %x {declined = "XNNPACK does not do this in f16"} :
func.func @gelu_in_f16_stays(%x: tensor<4xf16>) -> tensor<4xf16> {
  %y = aten.gelu %x : tensor<4xf16>
  return %y : tensor<4xf16>
}

// CHECK-LABEL: @elu(
// CHECK: [[ELU:%.*]] = xnnpack.elu %x, alpha = 2.0 :
// CHECK: return [[ELU]]
func.func @elu(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = aten.elu %x, alpha = 2 : tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @elu_with_a_negative_alpha_stays(
// CHECK: [[ELU:%.*]] = aten.elu %x, alpha = -1 {declined = "alpha must be positive and finite"} :
// CHECK: return [[ELU]]
func.func @elu_with_a_negative_alpha_stays(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = aten.elu %x, alpha = -1 : tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @elu_in_f16_stays(
// CHECK-NEXT: %y = aten.elu %x {declined = "XNNPACK does not do this in f16"} :
func.func @elu_in_f16_stays(%x: tensor<4xf16>) -> tensor<4xf16> {
  %y = aten.elu %x : tensor<4xf16>
  return %y : tensor<4xf16>
}

// CHECK-LABEL: @scaled_elu_stays(
// CHECK-NEXT: %y = aten.elu %x, scale = 2.0 {declined = "XNNPACK's ELU has no scales"} :
func.func @scaled_elu_stays(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = aten.elu %x, scale = 2.0 : tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @leaky_relu(
// CHECK: [[LEAKY_RELU:%.*]] = xnnpack.leaky_relu %x, negative_slope = 0.25 :
// CHECK: return [[LEAKY_RELU]]
func.func @leaky_relu(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = aten.leaky_relu %x, negative_slope = 0.25 : tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @leaky_relu_in_f64_stays(
// CHECK: [[LEAKY_RELU:%.*]] = aten.leaky_relu %x {declined = "XNNPACK does not do this in f64"} :
// CHECK: return [[LEAKY_RELU]]
func.func @leaky_relu_in_f64_stays(%x: tensor<8xf64>) -> tensor<8xf64> {
  %0 = aten.leaky_relu %x : tensor<8xf64>
  return %0 : tensor<8xf64>
}

// CHECK-LABEL: @prelu_slope_goes_along_axis_1(
// CHECK: [[RESHAPE:%.*]] = xnnpack.reshape %slope, new_shape = [3, 1] :
// CHECK: [[PRELU:%.*]] = xnnpack.prelu %x, [[RESHAPE]] :
// CHECK: return [[PRELU]]
func.func @prelu_slope_goes_along_axis_1(%x: tensor<2x3x4xf32>, %slope: tensor<3xf32>) -> tensor<2x3x4xf32> {
  %0 = aten.prelu %x, %slope : tensor<2x3x4xf32>
  return %0 : tensor<2x3x4xf32>
}

// CHECK-LABEL: @prelu_in_f64_stays(
// CHECK: [[PRELU:%.*]] = aten.prelu %x, %slope {declined = "XNNPACK does not do this in f64"} :
// CHECK: return [[PRELU]]
func.func @prelu_in_f64_stays(%x: tensor<2x3xf64>, %slope: tensor<3xf64>) -> tensor<2x3xf64> {
  %0 = aten.prelu %x, %slope : tensor<2x3xf64>
  return %0 : tensor<2x3xf64>
}

// CHECK-LABEL: @round_to_even(
// CHECK: xnnpack.clamp %x, output_min = -25165824.0, output_max = 25165824.0 :
// CHECK: xnnpack.floor {{%.*}} :
// CHECK-NOT: aten.round
// CHECK: return
func.func @round_to_even(%x: tensor<16xf32>) -> tensor<16xf32> {
  %0 = aten.round %x : tensor<16xf32>
  return %0 : tensor<16xf32>
}

// CHECK-LABEL: @round_in_f64_stays(
// CHECK: [[ROUND:%.*]] = aten.round %x {declined = "XNNPACK does not do this in f64"} :
// CHECK: return [[ROUND]]
func.func @round_in_f64_stays(%x: tensor<4xf64>) -> tensor<4xf64> {
  %0 = aten.round %x : tensor<4xf64>
  return %0 : tensor<4xf64>
}

// CHECK-LABEL: @conversions(
// CHECK: [[CONVERT:%.*]] = xnnpack.convert %x :
// CHECK: [[CONVERT_2:%.*]] = xnnpack.convert [[CONVERT]] :
// CHECK: return [[CONVERT_2]]
func.func @conversions(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = aten._to_copy %x, dtype = f16 : tensor<4xf16>
  %1 = aten._to_copy %0, dtype = f32 : tensor<4xf32>
  return %1 : tensor<4xf32>
}

// XNNPACK would round where torch truncates.
// CHECK-LABEL: @conversion_to_integers_stays(
// CHECK: [[CAST:%.*]] = aten._to_copy %x, dtype = i32 {declined = "XNNPACK does not convert f32 to i32"} :
// CHECK: return [[CAST]]
func.func @conversion_to_integers_stays(%x: tensor<4xf32>) -> tensor<4xi32> {
  %0 = aten._to_copy %x, dtype = i32 : tensor<4xi32>
  return %0 : tensor<4xi32>
}

// CHECK-LABEL: @softmax(
// CHECK: [[SOFTMAX:%.*]] = xnnpack.softmax %x :
// CHECK: return [[SOFTMAX]]
func.func @softmax(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %0 = aten._softmax %x, dim = -1, half_to_float = false : tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}

// CHECK-LABEL: @softmax_over_another_axis_stays(
// CHECK: [[SOFTMAX:%.*]] = aten._softmax %x, dim = 0, half_to_float = false {declined = "XNNPACK's softmax runs over the last axis"} :
// CHECK: return [[SOFTMAX]]
func.func @softmax_over_another_axis_stays(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %0 = aten._softmax %x, dim = 0, half_to_float = false : tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}

// CHECK-LABEL: @softmax_in_f16_stays(
// CHECK-NEXT: %y = aten._softmax %x, dim = 1, half_to_float = false {declined = "XNNPACK does not do this in f16"} :
func.func @softmax_in_f16_stays(%x: tensor<2x3xf16>) -> tensor<2x3xf16> {
  %y = aten._softmax %x, dim = 1, half_to_float = false : tensor<2x3xf16>
  return %y : tensor<2x3xf16>
}

// CHECK-LABEL: @clamp_of_an_input(
// CHECK: [[CLAMP:%.*]] = xnnpack.clamp %x, output_min = 0.0, output_max = 6.0 :
// CHECK: return [[CLAMP]]
func.func @clamp_of_an_input(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = aten.relu6 %x : tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @crossed_bounds_give_the_upper_one(
// CHECK: [[CLAMP:%.*]] = xnnpack.clamp %x, output_min = -1.0, output_max = -1.0 :
// CHECK: return [[CLAMP]]
func.func @crossed_bounds_give_the_upper_one(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = aten.clamp %x, min = 1, max = -1 : tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @clamp_fuses_through_movement(
// CHECK: [[ADD:%.*]] = xnnpack.add %x, %y, output_min = 0.0 :
// CHECK: [[TRANSPOSE:%.*]] = xnnpack.transpose [[ADD]], perm = [1, 0] :
// CHECK-NOT: xnnpack.clamp
// CHECK: return [[TRANSPOSE]]
func.func @clamp_fuses_through_movement(%x: tensor<2x3xf32>, %y: tensor<2x3xf32>) -> tensor<3x2xf32> {
  %0 = aten.add.Tensor %x, %y : tensor<2x3xf32>
  %1 = aten.permute %0, dims = [1, 0] : tensor<3x2xf32>
  %2 = aten.relu %1 : tensor<3x2xf32>
  return %2 : tensor<3x2xf32>
}

// CHECK-LABEL: @clamp_after_a_node_without_a_range(
// CHECK: [[TANH:%.*]] = xnnpack.tanh %x :
// CHECK: [[CLAMP:%.*]] = xnnpack.clamp [[TANH]], output_min = 0.0 :
// CHECK: return [[CLAMP]]
func.func @clamp_after_a_node_without_a_range(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = aten.tanh %x : tensor<8xf32>
  %1 = aten.relu %0 : tensor<8xf32>
  return %1 : tensor<8xf32>
}

// CHECK-LABEL: @nan_bound_stays(
// CHECK: [[CLAMP:%.*]] = aten.clamp %x, min = nan {declined = "a bound is NaN"} :
// CHECK: return [[CLAMP]]
func.func @nan_bound_stays(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = aten.clamp %x, min = nan : tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @bound_that_is_a_size_stays(
// CHECK: %y = aten.clamp %x, max = %n :
func.func @bound_that_is_a_size_stays(%x: tensor<?xf32, #aten.dims<n where n in [2, 8]>>) -> tensor<?xf32, #aten.dims<n where n in [2, 8]>> {
  %n = aten.sym_size.int %x, dim = 0 : !aten.int<n where n in [2, 8]>
  %y = aten.clamp %x, max = %n : tensor<?xf32, #aten.dims<n where n in [2, 8]>>
  return %y : tensor<?xf32, #aten.dims<n where n in [2, 8]>>
}

// CHECK-LABEL: @a_sum_that_is_also_returned_is_not_computed_twice(
// CHECK-NEXT: [[SUM:%.*]] = xnnpack.add %x, %y :
// CHECK-NEXT: xnnpack.clamp [[SUM]]
func.func @a_sum_that_is_also_returned_is_not_computed_twice(%x: tensor<8xf32>, %y: tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>) {
  %0 = aten.add.Tensor %x, %y : tensor<8xf32>
  %1 = aten.relu %0 : tensor<8xf32>
  return %0, %1 : tensor<8xf32>, tensor<8xf32>
}

// CHECK-LABEL: @logarithm_between_integers_stays(
// CHECK: aten.log {{.*}}it computes an integer
func.func @logarithm_between_integers_stays(%x: tensor<4xi64>) -> tensor<4xi64> {
  %one = prim.constant 1.0 : tensor<f32>
  %0 = aten._to_copy %x, dtype = f32 : tensor<4xf32>
  %1 = aten.add.Tensor %0, %one : tensor<4xf32>
  %2 = aten.log %1 : tensor<4xf32>
  %3 = aten._to_copy %2, dtype = i64 : tensor<4xi64>
  return %3 : tensor<4xi64>
}

// CHECK-LABEL: @root_of_floats_is_lowered_before_a_cast(
// CHECK: xnnpack.sqrt
func.func @root_of_floats_is_lowered_before_a_cast(%x: tensor<4xf32>) -> tensor<4xi64> {
  %0 = aten.abs %x : tensor<4xf32>
  %1 = aten.sqrt %0 : tensor<4xf32>
  %2 = aten._to_copy %1, dtype = i64 : tensor<4xi64>
  return %2 : tensor<4xi64>
}
