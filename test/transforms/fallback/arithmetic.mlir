// RUN: xdsl-opt %s -p legalize-kernels | filecheck %s

// CHECK-LABEL: @integers_are_not_rounded(
// CHECK-NEXT: return %x
func.func @integers_are_not_rounded(%x: tensor<4xi64>) -> tensor<4xi64> {
  %0 = aten.floor %x : tensor<4xi64>
  return %0 : tensor<4xi64>
}

// CHECK-LABEL: @doubles_are_rounded(
// CHECK-NEXT: aten.floor %x
func.func @doubles_are_rounded(%x: tensor<4xf64>) -> tensor<4xf64> {
  %0 = aten.floor %x : tensor<4xf64>
  return %0 : tensor<4xf64>
}

// CHECK-LABEL: @integer_remainders(
// CHECK-NOT: {{aten.(fmod|remainder)}}
// CHECK: aten.floor_divide %x
// CHECK-NOT: {{aten.(fmod|remainder)}}
// CHECK: return
func.func @integer_remainders(%x: tensor<4xi64>) -> (tensor<4xi64>, tensor<4xi64>) {
  %0 = aten.remainder.Scalar %x, other = -3 : tensor<4xi64>
  %1 = aten.fmod.Scalar %x, other = -3 : tensor<4xi64>
  return %0, %1 : tensor<4xi64>, tensor<4xi64>
}

// CHECK-LABEL: @float_remainders_stay(
// CHECK-NEXT: aten.remainder.Scalar %x
// CHECK-NEXT: aten.fmod.Scalar %x
func.func @float_remainders_stay(%x: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %0 = aten.remainder.Scalar %x, other = -3 : tensor<4xf32>
  %1 = aten.fmod.Scalar %x, other = -3 : tensor<4xf32>
  return %0, %1 : tensor<4xf32>, tensor<4xf32>
}

// CHECK-LABEL: @integer_powers(
// CHECK-NOT: aten.pow
// CHECK: return
func.func @integer_powers(%x: tensor<4xi64>) -> (tensor<4xi64>, tensor<4xi64>) {
  %0 = aten.pow.Tensor_Scalar %x, exponent = 5 : tensor<4xi64>
  %1 = aten.pow.Scalar self = 3, exponent = %x : tensor<4xi64>
  return %0, %1 : tensor<4xi64>, tensor<4xi64>
}

// CHECK-LABEL: @double_power_stays(
// CHECK-NEXT: aten.pow.Tensor_Scalar %x
func.func @double_power_stays(%x: tensor<4xf64>) -> tensor<4xf64> {
  %0 = aten.pow.Tensor_Scalar %x, exponent = 5 : tensor<4xf64>
  return %0 : tensor<4xf64>
}

// CHECK-LABEL: @double_powers_by_a_tensor_stay(
// CHECK: aten.pow.Tensor_Tensor %base, %y
func.func @double_powers_by_a_tensor_stay(%x: tensor<4xf64>, %y: tensor<4xf64>) -> tensor<4xf64> {
  %base = aten.abs %x : tensor<4xf64>
  %power = aten.pow.Tensor_Tensor %base, %y : tensor<4xf64>
  return %power : tensor<4xf64>
}

// Where to depends on the release of torch, with which test_lit_cases.py compares.
// CHECK-LABEL: @only_a_bound_out_of_range_moves(
// CHECK-NEXT: aten.clamp %x, min = {{(0|253)}}, max = 9
func.func @only_a_bound_out_of_range_moves(%x: tensor<4xui8>) -> tensor<4xui8> {
  %0 = aten.clamp %x, min = -3, max = 9 : tensor<4xui8>
  return %0 : tensor<4xui8>
}

// CHECK-LABEL: @only_floor_division_is_rounded(
// CHECK-NEXT: [[FLOORED:%.*]] = aten.floor_divide %x, %y
// CHECK-NEXT: [[WHOLE:%.*]] = aten.round [[FLOORED]]
// CHECK: [[BY_ZERO:%.*]] = aten.div.Tensor %x, %y
// CHECK-NEXT: [[EITHER:%.*]] = aten.where.self {{%.*}}, [[BY_ZERO]], [[WHOLE]]
// CHECK-NEXT: [[TRUNCATED:%.*]] = aten.div.Tensor_mode %x, %y
// CHECK-NEXT: return [[EITHER]], [[TRUNCATED]]
func.func @only_floor_division_is_rounded(%x: tensor<4xf64>, %y: tensor<4xf64>) -> (tensor<4xf64>, tensor<4xf64>) {
  %0 = aten.floor_divide %x, %y : tensor<4xf64>
  %1 = aten.div.Tensor_mode %x, %y, rounding_mode = "trunc" : tensor<4xf64>
  return %0, %1 : tensor<4xf64>, tensor<4xf64>
}

// CHECK-LABEL: @integers_sum_over_two_axes(
// CHECK-NEXT: [[WIDE:%.*]] = aten.view %x, size = [2, 3, 1]
// CHECK-NEXT: aten.sum.dim_IntList [[WIDE]], dim = [0, 2]
func.func @integers_sum_over_two_axes(%x: tensor<2x3xi64>) -> tensor<3xi64> {
  %0 = aten.sum.dim_IntList %x, dim = [0] : tensor<3xi64>
  return %0 : tensor<3xi64>
}

// CHECK-LABEL: @a_short_count_is_exact_as_it_is(
// CHECK: aten.sum.dim_IntList {{%.*}}, dim = [0]
func.func @a_short_count_is_exact_as_it_is(%x: tensor<2x3xi1>) -> tensor<3xi64> {
  %0 = aten.sum.dim_IntList %x, dim = [0] : tensor<3xi64>
  return %0 : tensor<3xi64>
}

// CHECK-LABEL: @only_a_short_index_is_widened(
// CHECK-NEXT: [[LONG:%.*]] = aten._to_copy %i, dtype = i64
// CHECK-NEXT: aten.gather %x, dim = 0, index = [[LONG]]
// CHECK-NEXT: aten.gather %x, dim = 0, index = %j
func.func @only_a_short_index_is_widened(%x: tensor<4xf32>, %i: tensor<2xi32>, %j: tensor<2xi64>) -> (tensor<2xf32>, tensor<2xf32>) {
  %0 = aten.gather %x, dim = 0, index = %i : tensor<2xf32>
  %1 = aten.gather %x, dim = 0, index = %j : tensor<2xf32>
  return %0, %1 : tensor<2xf32>, tensor<2xf32>
}

// CHECK-LABEL: @cumsum_needs_an_axis(
// CHECK-NEXT: [[SUMS:%.*]] = aten.cumsum %y
// CHECK-NEXT: return %x, [[SUMS]]
func.func @cumsum_needs_an_axis(%x: tensor<f32>, %y: tensor<3xf32>) -> (tensor<f32>, tensor<3xf32>) {
  %0 = aten.cumsum %x, dim = 0 : tensor<f32>
  %1 = aten.cumsum %y, dim = 0 : tensor<3xf32>
  return %0, %1 : tensor<f32>, tensor<3xf32>
}

// CHECK-LABEL: @only_half_is_widened_for_item(
// CHECK-NEXT: [[WIDE:%.*]] = xnnpack.convert %x
// CHECK-NEXT: aten._local_scalar_dense [[WIDE]]
// CHECK-NEXT: aten._local_scalar_dense %y
func.func @only_half_is_widened_for_item(%x: tensor<f16>, %y: tensor<f64>) -> (!aten.float, !aten.float) {
  %0 = aten._local_scalar_dense %x : !aten.float
  %1 = aten._local_scalar_dense %y : !aten.float
  return %0, %1 : !aten.float, !aten.float
}

// CHECK-LABEL: @only_a_bool_is_its_own_sign(
// CHECK-NEXT: [[SIGN:%.*]] = aten.sign %y
// CHECK-NEXT: return %x, [[SIGN]]
func.func @only_a_bool_is_its_own_sign(%x: tensor<3xi1>, %y: tensor<3xi8>) -> (tensor<3xi1>, tensor<3xi8>) {
  %0 = aten.sign %x : tensor<3xi1>
  %1 = aten.sign %y : tensor<3xi8>
  return %0, %1 : tensor<3xi1>, tensor<3xi8>
}
