// RUN: xdsl-opt %s -p fuse-quantization | filecheck %s

// CHECK-LABEL: @add_and_relu(
// CHECK: [[CONVERT:%.*]] = xnnpack.convert %x :
// CHECK: [[CONVERT_2:%.*]] = xnnpack.convert %y :
// CHECK: [[ADD:%.*]] = xnnpack.add [[CONVERT]], [[CONVERT_2]] :
// CHECK: [[CONVERT_3:%.*]] = xnnpack.convert [[ADD]] :
// CHECK: return [[CONVERT_3]]
func.func @add_and_relu(%x: tensor<8xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  %0 = prim.quantize %x, 0.05, 0 : tensor<8xi8>
  %a = prim.dequantize %0, 0.05, 0 : tensor<8xf32>
  %1 = prim.quantize %y, 0.071, 5 : tensor<8xi8>
  %b = prim.dequantize %1, 0.071, 5 : tensor<8xf32>
  %2 = xnnpack.add %a, %b, output_min = 0.0 : tensor<8xf32>
  %3 = prim.quantize %2, 0.043, -128 : tensor<8xi8>
  %out = prim.dequantize %3, 0.043, -128 : tensor<8xf32>
  return %out : tensor<8xf32>
}

// CHECK-LABEL: @add_of_distant_scales_stays_float(
// CHECK: [[ADD:%.*]] = xnnpack.add {{%.*}}, {{%.*}} {declined = "it runs in float, because an operand's scale over the result's is 0.0002, outside XNNPACK's range [2^-10, 2^8)"} : tensor<8xf32>
// CHECK: xnnpack.convert [[ADD]] : tensor<8x!xnnpack.qint8<0.05, 0>>
// CHECK: return
func.func @add_of_distant_scales_stays_float(%x: tensor<8xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  %0 = prim.quantize %x, 0.05, 0 : tensor<8xi8>
  %a = prim.dequantize %0, 0.05, 0 : tensor<8xf32>
  %1 = prim.quantize %y, 1.0e-05, 0 : tensor<8xi8>
  %b = prim.dequantize %1, 1.0e-05, 0 : tensor<8xf32>
  %2 = xnnpack.add %a, %b : tensor<8xf32>
  %3 = prim.quantize %2, 0.05, 0 : tensor<8xi8>
  %out = prim.dequantize %3, 0.05, 0 : tensor<8xf32>
  return %out : tensor<8xf32>
}

// CHECK-LABEL: @add_of_a_float_stays_float(
// CHECK: [[ADD:%.*]] = xnnpack.add {{%.*}}, %y : tensor<8xf32>
// CHECK: xnnpack.convert [[ADD]] : tensor<8x!xnnpack.qint8<0.05, 0>>
// CHECK: return
func.func @add_of_a_float_stays_float(%x: tensor<8xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  %0 = prim.quantize %x, 0.05, 0 : tensor<8xi8>
  %a = prim.dequantize %0, 0.05, 0 : tensor<8xf32>
  %1 = xnnpack.add %a, %y : tensor<8xf32>
  %2 = prim.quantize %1, 0.05, 0 : tensor<8xi8>
  %out = prim.dequantize %2, 0.05, 0 : tensor<8xf32>
  return %out : tensor<8xf32>
}

// CHECK-LABEL: @add_that_is_also_returned_stays_float(
// CHECK: [[ADD:%.*]] = xnnpack.add {{%.*}}, {{%.*}} : tensor<8xf32>
// CHECK: xnnpack.convert [[ADD]] : tensor<8x!xnnpack.qint8<0.05, 0>>
// CHECK: return [[ADD]], {{%.*}}
func.func @add_that_is_also_returned_stays_float(%x: tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>) {
  %0 = prim.quantize %x, 0.05, 0 : tensor<8xi8>
  %a = prim.dequantize %0, 0.05, 0 : tensor<8xf32>
  %sum = xnnpack.add %a, %a : tensor<8xf32>
  %1 = prim.quantize %sum, 0.05, 0 : tensor<8xi8>
  %out = prim.dequantize %1, 0.05, 0 : tensor<8xf32>
  return %sum, %out : tensor<8xf32>, tensor<8xf32>
}

// CHECK-LABEL: @sigmoid_has_no_integer_node(
// CHECK: xnnpack.sigmoid {{%[a-z0-9_]*}} : tensor<8xf32>
func.func @sigmoid_has_no_integer_node(%x: tensor<8xf32>) -> tensor<8xf32> {
  %steps = prim.quantize %x, 0.05 : tensor<8xi8>
  %in = prim.dequantize %steps, 0.05 : tensor<8xf32>
  %y = xnnpack.sigmoid %in : tensor<8xf32>
  %rounded = prim.quantize %y, 0.01 : tensor<8xi8>
  %out = prim.dequantize %rounded, 0.01 : tensor<8xf32>
  return %out : tensor<8xf32>
}

// CHECK-LABEL: @clamp_joins_the_integer_node(
// CHECK: xnnpack.multiply {{%.*}}, {{%.*}}, output_max = 2.0 : tensor<8x!xnnpack.qint8<0.031, 0>>
// CHECK-NOT: xnnpack.clamp
// CHECK: return
func.func @clamp_joins_the_integer_node(%x: tensor<8xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  %0 = prim.quantize %x, 0.05, 0 : tensor<8xi8>
  %a = prim.dequantize %0, 0.05, 0 : tensor<8xf32>
  %1 = prim.quantize %y, 0.071, 0 : tensor<8xi8>
  %b = prim.dequantize %1, 0.071, 0 : tensor<8xf32>
  %2 = xnnpack.multiply %a, %b, output_max = 2.0 : tensor<8xf32>
  %3 = prim.quantize %2, 0.031, 0 : tensor<8xi8>
  %out = prim.dequantize %3, 0.031, 0 : tensor<8xf32>
  return %out : tensor<8xf32>
}

// CHECK-LABEL: @clamp_of_an_input_stays(
// CHECK: [[CONVERT:%.*]] = xnnpack.convert %x :
// CHECK: [[CLAMP:%.*]] = xnnpack.clamp [[CONVERT]], output_min = -1.0 :
// CHECK: [[CONVERT_2:%.*]] = xnnpack.convert [[CLAMP]] :
// CHECK: return [[CONVERT_2]]
func.func @clamp_of_an_input_stays(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = prim.quantize %x, 0.05, 0 : tensor<8xi8>
  %a = prim.dequantize %0, 0.05, 0 : tensor<8xf32>
  %1 = xnnpack.clamp %a, output_min = -1.0 : tensor<8xf32>
  %2 = prim.quantize %1, 0.05, 0 : tensor<8xi8>
  %out = prim.dequantize %2, 0.05, 0 : tensor<8xf32>
  return %out : tensor<8xf32>
}

// CHECK-LABEL: @constant_operand(
// CHECK: [[C:%.*]] = prim.constant [14, -27, -71, -78] : tensor<4x!xnnpack.qint8<0.02, 0>>
// CHECK: xnnpack.add {{%.*}}, [[C]] : tensor<4x!xnnpack.qint8<0.061, 0>>
// CHECK: return
func.func @constant_operand(%x: tensor<4xf32>) -> tensor<4xf32> {
  %values = prim.constant [14, -27, -71, -78] : tensor<4xi8>
  %c = prim.dequantize %values, 0.02 : tensor<4xf32>
  %0 = prim.quantize %x, 0.05, 0 : tensor<4xi8>
  %a = prim.dequantize %0, 0.05, 0 : tensor<4xf32>
  %1 = xnnpack.add %a, %c : tensor<4xf32>
  %2 = prim.quantize %1, 0.061, 0 : tensor<4xi8>
  %out = prim.dequantize %2, 0.061, 0 : tensor<4xf32>
  return %out : tensor<4xf32>
}

// At load, XNNPACK would drop the addition of a stored 0, whatever its zero point.
// CHECK-LABEL: @constant_of_one_value_stays_float(
// CHECK: [[C:%.*]] = prim.constant 1.0 : tensor<4xf32>
// CHECK: xnnpack.add {{%.*}}, [[C]] : tensor<4xf32>
// CHECK: return
func.func @constant_of_one_value_stays_float(%x: tensor<4xf32>) -> tensor<4xf32> {
  %values = prim.constant 0 : tensor<4xi8>
  %c = prim.dequantize %values, 0.02, -50 : tensor<4xf32>
  %0 = prim.quantize %x, 0.05, 0 : tensor<4xi8>
  %a = prim.dequantize %0, 0.05, 0 : tensor<4xf32>
  %1 = xnnpack.add %a, %c : tensor<4xf32>
  %2 = prim.quantize %1, 0.061, 0 : tensor<4xi8>
  %out = prim.dequantize %2, 0.061, 0 : tensor<4xf32>
  return %out : tensor<4xf32>
}

// CHECK-LABEL: @add_of_two_constants_stays_float(
// CHECK: xnnpack.add {{.*}} : tensor<2xf32>
func.func @add_of_two_constants_stays_float() -> tensor<2xf32> {
  %values = prim.constant [14, -27] : tensor<2xi8>
  %a = prim.dequantize %values, 0.02 : tensor<2xf32>
  %b = prim.dequantize %values, 0.03 : tensor<2xf32>
  %sum = xnnpack.add %a, %b : tensor<2xf32>
  %rounded = prim.quantize %sum, 0.061 : tensor<2xi8>
  %out = prim.dequantize %rounded, 0.061 : tensor<2xf32>
  return %out : tensor<2xf32>
}

// CHECK-LABEL: @integers_of_an_input_are_no_constant(
// CHECK: %real = prim.dequantize %integers, 0.5 :
func.func @integers_of_an_input_are_no_constant(%x: tensor<4xf32>, %integers: tensor<4xi8>) -> (tensor<4xf32>, tensor<4xf32>) {
  %steps = prim.quantize %x, 0.05 : tensor<4xi8>
  %in = prim.dequantize %steps, 0.05 : tensor<4xf32>
  %real = prim.dequantize %integers, 0.5 : tensor<4xf32>
  return %in, %real : tensor<4xf32>, tensor<4xf32>
}

// CHECK-LABEL: @moves_happen_on_integers(
// CHECK: [[CONVERT:%.*]] = xnnpack.convert %x :
// CHECK: [[TRANSPOSE:%.*]] = xnnpack.transpose [[CONVERT]], perm = [1, 0] : tensor<3x2x!xnnpack.qint8<0.05, 0>>
// CHECK: [[CONVERT_2:%.*]] = xnnpack.convert [[TRANSPOSE]] : tensor<3x2xf32>
// CHECK: return [[CONVERT_2]]
func.func @moves_happen_on_integers(%x: tensor<2x3xf32>) -> tensor<3x2xf32> {
  %0 = prim.quantize %x, 0.05, 0 : tensor<2x3xi8>
  %a = prim.dequantize %0, 0.05, 0 : tensor<2x3xf32>
  %1 = xnnpack.transpose %a, perm = [1, 0] : tensor<3x2xf32>
  return %1 : tensor<3x2xf32>
}

// CHECK-LABEL: @padding_with_another_number_stays_float(
// CHECK: [[PAD:%.*]] = xnnpack.pad {{%.*}}, before = [1], after = [0], value = 0.123 : tensor<4xf32>
// CHECK: return [[PAD]]
func.func @padding_with_another_number_stays_float(%x: tensor<3xf32>) -> tensor<4xf32> {
  %0 = prim.quantize %x, 0.05, 0 : tensor<3xi8>
  %a = prim.dequantize %0, 0.05, 0 : tensor<3xf32>
  %1 = xnnpack.pad %a, before = [1], after = [0], value = 0.123 : tensor<4xf32>
  return %1 : tensor<4xf32>
}

// CHECK-LABEL: @parts_of_a_cat_move_to_its_grid(
// CHECK: [[CAT:%.*]] = xnnpack.concatenate [{{%.*}}, {{%.*}}], axis = 0 : tensor<8x!xnnpack.qint8<0.05, 0>>
// CHECK: [[CONVERT:%.*]] = xnnpack.convert [[CAT]] : tensor<8xf32>
// CHECK: return [[CONVERT]]
func.func @parts_of_a_cat_move_to_its_grid(%x: tensor<4xf32>, %y: tensor<4xf32>) -> tensor<8xf32> {
  %0 = prim.quantize %x, 0.05, 0 : tensor<4xi8>
  %a = prim.dequantize %0, 0.05, 0 : tensor<4xf32>
  %1 = prim.quantize %y, 0.071, 0 : tensor<4xi8>
  %b = prim.dequantize %1, 0.071, 0 : tensor<4xf32>
  %2 = xnnpack.concatenate [%a, %b], axis = 0 : tensor<8xf32>
  %3 = prim.quantize %2, 0.05, 0 : tensor<8xi8>
  %out = prim.dequantize %3, 0.05, 0 : tensor<8xf32>
  return %out : tensor<8xf32>
}

// CHECK-LABEL: @cat_of_floats_is_quantized_once(
// CHECK-NEXT: %both = xnnpack.concatenate [%x, %y], axis = 0 :
func.func @cat_of_floats_is_quantized_once(%x: tensor<4xf32>, %y: tensor<4xf32>) -> tensor<8xf32> {
  %both = xnnpack.concatenate [%x, %y], axis = 0 : tensor<8xf32>
  %rounded = prim.quantize %both, 0.05 : tensor<8xi8>
  %out = prim.dequantize %rounded, 0.05 : tensor<8xf32>
  return %out : tensor<8xf32>
}

// CHECK-LABEL: @resizing_to_a_finer_grid_stays_float(
// CHECK: xnnpack.resize_bilinear2d {{.*}} a much finer scale than its input"} : tensor<1x4x4x1xf32>
func.func @resizing_to_a_finer_grid_stays_float(%x: tensor<1x2x2x1xf32>) -> tensor<1x4x4x1xf32> {
  %steps = prim.quantize %x, 0.5 : tensor<1x2x2x1xi8>
  %in = prim.dequantize %steps, 0.5 : tensor<1x2x2x1xf32>
  %y = xnnpack.resize_bilinear2d %in, size = [4, 4] : tensor<1x4x4x1xf32>
  %rounded = prim.quantize %y, 0.03125 : tensor<1x4x4x1xi8>
  %out = prim.dequantize %rounded, 0.03125 : tensor<1x4x4x1xf32>
  return %out : tensor<1x4x4x1xf32>
}

// CHECK-LABEL: @average_pool_is_a_filter_of_ones(
// CHECK: [[C:%.*]] = prim.constant 1 : tensor<1x2x2x2x!xnnpack.qcint8<axis 3>>
// CHECK: [[C_2:%.*]] = prim.constant 0.25 : tensor<2xf32>
// CHECK: xnnpack.depthwise_conv2d {{%.*}}, [[C]], kernel = [2, 2], groups = 2, group_input_channels = 1, group_output_channels = 1, scales = [[C_2]] : tensor<1x3x3x2x!xnnpack.qint8<0.0217, 0>>
// CHECK-NOT: xnnpack.avg_pool2d
// CHECK: return
func.func @average_pool_is_a_filter_of_ones(%x: tensor<1x4x4x2xf32>) -> tensor<1x3x3x2xf32> {
  %0 = prim.quantize %x, 0.05, 0 : tensor<1x4x4x2xi8>
  %a = prim.dequantize %0, 0.05, 0 : tensor<1x4x4x2xf32>
  %1 = xnnpack.avg_pool2d %a, window = [2, 2] : tensor<1x3x3x2xf32>
  %2 = prim.quantize %1, 0.0217, 0 : tensor<1x3x3x2xi8>
  %out = prim.dequantize %2, 0.0217, 0 : tensor<1x3x3x2xf32>
  return %out : tensor<1x3x3x2xf32>
}

// CHECK-LABEL: @average_pool_that_skips_padding_stays_float(
// CHECK: xnnpack.avg_pool2d {{%.*}}, window = [2, 2], padding = [1, 0, 0, 0] {declined = "it runs in float, because its windows at the border hold fewer elements than the others"} : tensor<1x4x3x2xf32>
// CHECK: return
func.func @average_pool_that_skips_padding_stays_float(%x: tensor<1x4x4x2xf32>) -> tensor<1x4x3x2xf32> {
  %0 = prim.quantize %x, 0.05, 0 : tensor<1x4x4x2xi8>
  %a = prim.dequantize %0, 0.05, 0 : tensor<1x4x4x2xf32>
  %1 = xnnpack.avg_pool2d %a, window = [2, 2], padding = [1, 0, 0, 0] : tensor<1x4x3x2xf32>
  %2 = prim.quantize %1, 0.0217, 0 : tensor<1x4x3x2xi8>
  %out = prim.dequantize %2, 0.0217, 0 : tensor<1x4x3x2xf32>
  return %out : tensor<1x4x3x2xf32>
}

// CHECK-LABEL: @average_pool_with_a_large_window_stays_float(
// CHECK: xnnpack.avg_pool2d {{.*}} too large for a quick integer kernel"} : tensor<1x2x2x1xf32>
func.func @average_pool_with_a_large_window_stays_float(%x: tensor<1x7x7x1xf32>) -> tensor<1x2x2x1xf32> {
  %steps = prim.quantize %x, 0.05 : tensor<1x7x7x1xi8>
  %in = prim.dequantize %steps, 0.05 : tensor<1x7x7x1xf32>
  %y = xnnpack.avg_pool2d %in, window = [6, 6] : tensor<1x2x2x1xf32>
  %rounded = prim.quantize %y, 0.0217 : tensor<1x2x2x1xi8>
  %out = prim.dequantize %rounded, 0.0217 : tensor<1x2x2x1xf32>
  return %out : tensor<1x2x2x1xf32>
}

// CHECK-LABEL: @bytes_are_widened_by_a_node(
// CHECK: [[CONVERT:%.*]] = xnnpack.convert %x :
// CHECK: return [[CONVERT]]
func.func @bytes_are_widened_by_a_node(%x: tensor<4xui8>) -> tensor<4xf32> {
  %0 = aten._to_copy %x, dtype = f32 : tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @wider_integers_stay(
// CHECK: [[CAST:%.*]] = aten._to_copy %x, dtype = f32 :
// CHECK: return [[CAST]]
func.func @wider_integers_stay(%x: tensor<4xi16>) -> tensor<4xf32> {
  %0 = aten._to_copy %x, dtype = f32 : tensor<4xf32>
  return %0 : tensor<4xf32>
}
