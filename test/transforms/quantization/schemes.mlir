// RUN: xdsl-opt %s -p 'quantize{scheme="int8-dynamic"}' | filecheck %s
// RUN: xdsl-opt %s -p 'quantize{scheme=fp16}' | filecheck %s --check-prefix HALF
// RUN: not xdsl-opt %s -p 'quantize{scheme=int8}' 2>&1 | filecheck %s --check-prefix UNCALIBRATED
// RUN: not xdsl-opt %s -p 'quantize{scheme=int3}' 2>&1 | filecheck %s --check-prefix UNKNOWN

// UNCALIBRATED: needs calibration data: {{.*}} run calibrate first
// UNKNOWN: unknown quantization scheme 'int3'; the schemes are int8-dynamic, int4, int8, fp16
// CHECK: prim.quantization = {scheme = "int8-dynamic", layers = 1 : i64, float_layers = 2 : i64

// CHECK-LABEL: @each_row_gets_a_scale(
// CHECK: [[SCALE:%.*]], [[ZERO:%.*]] = prim.choose_qparams %x
// CHECK: [[Q:%.*]] = prim.quantize %x, [[SCALE]], zero_point = [[ZERO]]
// CHECK: [[X:%.*]] = prim.dequantize [[Q]], [[SCALE]], zero_point = [[ZERO]]
// CHECK-DAG: [[INTEGERS:%.*]] = prim.constant {{\[}}[127, -32], [1, 127]] : tensor<2x2xi8>
// CHECK-DAG: [[SCALES:%.*]] = prim.constant {{\[}}[1.0], [2.0]] : tensor<2x1xf32>
// CHECK: [[W:%.*]] = prim.dequantize [[INTEGERS]], [[SCALES]]
// CHECK: aten.linear [[X]], [[W]]
// HALF-LABEL: @each_row_gets_a_scale(
// HALF: [[SHORT:%.*]] = prim.constant {{.*}} : tensor<2x2xf16>
// HALF: [[W:%.*]] = aten._to_copy [[SHORT]], dtype = f32
// HALF: aten.linear %x, [[W]]
func.func @each_row_gets_a_scale(%x: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %w = prim.constant [[127.0, -32.0], [2.0, 254.0]] : tensor<2x2xf32>
  %0 = aten.linear %x, %w : tensor<3x2xf32>
  return %0 : tensor<3x2xf32>
}

// CHECK-LABEL: @a_weight_that_is_an_input_stays(
// CHECK-NEXT: aten.linear %x, %w
func.func @a_weight_that_is_an_input_stays(%x: tensor<3x2xf32>, %w: tensor<2x2xf32>) -> tensor<3x2xf32> {
  %0 = aten.linear %x, %w : tensor<3x2xf32>
  return %0 : tensor<3x2xf32>
}

// CHECK-LABEL: @an_infinite_weight_stays(
// CHECK-NEXT: %w = prim.constant
// CHECK-NEXT: aten.linear %x, %w
func.func @an_infinite_weight_stays(%x: tensor<3x2xf32>) -> tensor<3x1xf32> {
  %w = prim.constant [[1.0, inf]] : tensor<1x2xf32>
  %0 = aten.linear %x, %w : tensor<3x1xf32>
  return %0 : tensor<3x1xf32>
}
