// RUN: xdsl-opt %s -p canonicalize-quantization | filecheck %s

// CHECK-LABEL: @uniform_tables_become_numbers(
// CHECK: [[DEQUANTIZE:%.*]] = prim.dequantize %x, 0.5 :
// CHECK: return [[DEQUANTIZE]]
func.func @uniform_tables_become_numbers(%x: tensor<2x3xi8>) -> tensor<2x3xf32> {
  %s = prim.constant 0.5 : tensor<2x1xf32>
  %z = prim.constant 0 : tensor<2x1xi64>
  %0 = prim.dequantize %x, %s, %z : tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}

// CHECK-LABEL: @tables_known_at_run_time_stay(
// CHECK: [[DEQUANTIZE:%.*]] = prim.dequantize %x, %s :
// CHECK: return [[DEQUANTIZE]]
func.func @tables_known_at_run_time_stay(%x: tensor<2x3xi8>, %s: tensor<2x1xf32>) -> tensor<2x3xf32> {
  %0 = prim.dequantize %x, %s : tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}

// CHECK-LABEL: @weight_is_quantized_now(
// CHECK: [[C:%.*]] = prim.constant [4, -128] : tensor<2xi8>
// CHECK: return [[C]]
func.func @weight_is_quantized_now() -> tensor<2xi8> {
  %w = prim.constant [0.26, -100.0] : tensor<2xf32>
  %0 = prim.quantize %w, 0.1, 1 : tensor<2xi8>
  return %0 : tensor<2xi8>
}

// CHECK-LABEL: @weight_with_a_run_time_scale_stays(
// CHECK: %steps = prim.quantize %w, %scale :
func.func @weight_with_a_run_time_scale_stays(%scale: tensor<1x1xf32>) -> tensor<1x2xi8> {
  %w = prim.constant [[1.0, -2.0]] : tensor<1x2xf32>
  %steps = prim.quantize %w, %scale : tensor<1x2xi8>
  return %steps : tensor<1x2xi8>
}

// CHECK-LABEL: @scales_of_a_weight_are_chosen_now(
// CHECK: aten.amax {{%.*}}, dim = [1], keepdim = true :
// CHECK-NOT: prim.choose_qparams
// CHECK: return
func.func @scales_of_a_weight_are_chosen_now() -> (tensor<2x1xf32>, tensor<2x1xf32>) {
  %w = prim.constant [[0.5, -1.0], [2.0, 0.25]] : tensor<2x2xf32>
  %s, %z = prim.choose_qparams %w, -128, 127, 1.0e-06 : tensor<2x1xf32>, tensor<2x1xf32>
  return %s, %z : tensor<2x1xf32>, tensor<2x1xf32>
}

// CHECK-LABEL: @scales_of_an_input_stay(
// CHECK: [[CHOOSE_QPARAMS:%.*]], [[CHOOSE_QPARAMS_2:%.*]] = prim.choose_qparams %x, -128, 127, 1.0e-06 :
// CHECK: return [[CHOOSE_QPARAMS]], [[CHOOSE_QPARAMS_2]]
func.func @scales_of_an_input_stay(%x: tensor<2x2xf32>) -> (tensor<2x1xf32>, tensor<2x1xf32>) {
  %s, %z = prim.choose_qparams %x, -128, 127, 1.0e-06 : tensor<2x1xf32>, tensor<2x1xf32>
  return %s, %z : tensor<2x1xf32>, tensor<2x1xf32>
}

// CHECK-LABEL: @unsigned_round_trip_becomes_int8(
// CHECK: [[QUANTIZE:%.*]] = prim.quantize %x, 0.05000{{.*}}, zero_point = -8 :
// CHECK: [[DEQUANTIZE:%.*]] = prim.dequantize [[QUANTIZE]], 0.05000{{.*}}, zero_point = -8 :
// CHECK: return [[DEQUANTIZE]]
func.func @unsigned_round_trip_becomes_int8(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = prim.quantize %x, 0.05, 120 : tensor<8xui8>
  %1 = prim.dequantize %0, 0.05, 120 : tensor<8xf32>
  return %1 : tensor<8xf32>
}

// CHECK-LABEL: @narrow_range_becomes_a_clamp(
// CHECK: [[CLAMP:%.*]] = aten.clamp %x, max = 1.75 :
// CHECK: [[QUANTIZE:%.*]] = prim.quantize [[CLAMP]], 0.25, zero_point = -120 :
// CHECK: [[DEQUANTIZE:%.*]] = prim.dequantize [[QUANTIZE]], 0.25, zero_point = -120 :
// CHECK: return [[DEQUANTIZE]]
func.func @narrow_range_becomes_a_clamp(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = prim.quantize %x, 0.25, quant_min = -8, quant_max = 7 : tensor<8xi8>
  %1 = prim.dequantize %0, 0.25 : tensor<8xf32>
  return %1 : tensor<8xf32>
}

// CHECK-LABEL: @sixteen_bits_stay(
// CHECK: [[QUANTIZE:%.*]] = prim.quantize %x, 0.05 :
// CHECK: [[DEQUANTIZE:%.*]] = prim.dequantize [[QUANTIZE]], 0.05 :
// CHECK: return [[DEQUANTIZE]]
func.func @sixteen_bits_stay(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = prim.quantize %x, 0.05 : tensor<8xi16>
  %1 = prim.dequantize %0, 0.05 : tensor<8xf32>
  return %1 : tensor<8xf32>
}

// CHECK-LABEL: @subnormal_scale_stays(
// CHECK-NEXT: %steps = prim.quantize %x, 1.0e-38, zero_point = 3 :
// CHECK-NEXT: %y = prim.dequantize %steps, 1.0e-38, zero_point = 3 :
func.func @subnormal_scale_stays(%x: tensor<4xf32>) -> tensor<4xf32> {
  %steps = prim.quantize %x, 1.0e-38, 3 : tensor<4xui8>
  %y = prim.dequantize %steps, 1.0e-38, 3 : tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @another_scale_on_the_way_back_stays(
// CHECK: [[QUANTIZE:%.*]] = prim.quantize %x, 0.05, zero_point = 120 :
// CHECK: [[DEQUANTIZE:%.*]] = prim.dequantize [[QUANTIZE]], 0.1, zero_point = 120 :
// CHECK: return [[DEQUANTIZE]]
func.func @another_scale_on_the_way_back_stays(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = prim.quantize %x, 0.05, 120 : tensor<8xui8>
  %1 = prim.dequantize %0, 0.1, 120 : tensor<8xf32>
  return %1 : tensor<8xf32>
}

// CHECK-LABEL: @dequantized_numbers_skip_half_precision(
// CHECK: [[DEQUANTIZE:%.*]] = prim.dequantize %x, 0.5 :
// CHECK-NOT: aten._to_copy
// CHECK: return [[DEQUANTIZE]]
func.func @dequantized_numbers_skip_half_precision(%x: tensor<4xi8>) -> tensor<4xf32> {
  %0 = prim.dequantize %x, 0.5 : tensor<4xf32>
  %1 = aten._to_copy %0, dtype = bf16 : tensor<4xbf16>
  %2 = aten._to_copy %1, dtype = f32 : tensor<4xf32>
  return %2 : tensor<4xf32>
}

// CHECK-LABEL: @rows_are_dequantized_after_the_lookup(
// CHECK: [[C:%.*]] = prim.constant {{\[}}[-5, 2, 51, 91], [-93, -72, 65, 90], [-50, -38, 74, -15]] : tensor<3x4xi8>
// CHECK: [[EMBEDDING:%.*]] = aten.embedding [[C]], %i : tensor<3x4xi8>
// CHECK: [[CAST:%.*]] = aten._to_copy [[EMBEDDING]], dtype = f32 :
// CHECK: [[C_2:%.*]] = prim.constant {{\[}}[0.00195{{.*}}], [0.00585{{.*}}], [0.00195{{.*}}]] : tensor<3x1xbf16>
// CHECK: aten.embedding [[C_2]], %i : tensor<3x1xbf16>
// CHECK: [[MUL:%.*]] = aten.mul.Tensor [[CAST]], {{%.*}} :
// CHECK-NOT: prim.dequantize
// CHECK: return [[MUL]]
func.func @rows_are_dequantized_after_the_lookup(%i: tensor<3xi64>) -> tensor<3x4xf32> {
  %values = prim.constant [[-5, 2, 51, 91], [-93, -72, 65, 90], [-50, -38, 74, -15]] : tensor<3x4xi8>
  %scales = prim.constant [[0.001953125], [0.005859375], [0.001953125]] : tensor<3x1xf32>
  %weight = prim.dequantize %values, %scales : tensor<3x4xf32>
  %0 = aten.embedding %weight, %i : tensor<3x4xf32>
  return %0 : tensor<3x4xf32>
}

// CHECK-LABEL: @four_bit_table_is_packed(
// CHECK: [[C:%.*]] = prim.constant {{\[}}[166, 24], [208, 220], [216, 117]] : tensor<3x2xui8>
// CHECK: aten.embedding [[C]], %i : tensor<3x2xui8>
// CHECK: [[FLOOR:%.*]] = aten.floor {{%.*}} :
// CHECK: aten.cat [{{%.*}}, [[FLOOR]]], dim = 2 :
// CHECK: aten.embedding {{%.*}}, %i : tensor<3x2xbf16>
// CHECK: aten.mul.Tensor {{%.*}}, {{%.*}} :
// CHECK-NOT: prim.dequantize
// CHECK: return
func.func @four_bit_table_is_packed(%i: tensor<3xi64>) -> tensor<3x4xf32> {
  %values = prim.constant [[-2, 2, 0, -7], [-8, 5, 4, 5], [0, 5, -3, -1]] : tensor<3x4xi8>
  %scales = prim.constant [[0.09375, 0.015625], [0.046875, 0.015625], [0.0625, 0.109375]] : tensor<3x2xf32>
  %weight = prim.dequantize %values, %scales : tensor<3x4xf32>
  %0 = aten.embedding %weight, %i : tensor<3x4xf32>
  return %0 : tensor<3x4xf32>
}

// CHECK-LABEL: @table_of_run_time_integers_stays(
// CHECK: [[DEQUANTIZE:%.*]] = prim.dequantize %t, 0.5 :
// CHECK: [[EMBEDDING:%.*]] = aten.embedding [[DEQUANTIZE]], %i :
// CHECK: return [[EMBEDDING]]
func.func @table_of_run_time_integers_stays(%t: tensor<3x4xi8>, %i: tensor<3xi64>) -> tensor<3x4xf32> {
  %0 = prim.dequantize %t, 0.5 : tensor<3x4xf32>
  %1 = aten.embedding %0, %i : tensor<3x4xf32>
  return %1 : tensor<3x4xf32>
}

// CHECK-LABEL: @table_whose_rows_share_scales_stays(
// CHECK: %table = prim.dequantize %values, %scales :
// CHECK-NEXT: %rows = aten.embedding %table, %i :
func.func @table_whose_rows_share_scales_stays(%i: tensor<3xi64>) -> tensor<3x2xf32> {
  %values = prim.constant [[10, 20], [30, 40], [50, 60], [70, 80]] : tensor<4x2xi8>
  %scales = prim.constant [[0.5], [0.25]] : tensor<2x1xf32>
  %table = prim.dequantize %values, %scales : tensor<4x2xf32>
  %rows = aten.embedding %table, %i : tensor<3x2xf32>
  return %rows : tensor<3x2xf32>
}
