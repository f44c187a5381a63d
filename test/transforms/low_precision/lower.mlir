// RUN: xdsl-opt %s -p lower-quantized-ops | filecheck %s

// CHECK-LABEL: @static_linear_gets_an_int32_bias(
// CHECK: [[CONVERT:%.*]] = xnnpack.convert {{%.*}} : tensor<2x4x!xnnpack.qint8<0.05, 0>>
// CHECK: [[C:%.*]] = prim.constant {{\[}}[35, 2, 97, 51], [-90, -71, 9, 64], [-87, 37, 52, 58]] : tensor<3x4x!xnnpack.qcint8<axis 0>>
// CHECK: [[C_2:%.*]] = prim.constant [1463, -10240, 1280] : tensor<3xi32>
// CHECK: [[C_3:%.*]] = prim.constant [0.00683{{.*}}, 0.00195{{.*}}, 0.00390625] : tensor<3xf32>
// CHECK: [[FC:%.*]] = xnnpack.fully_connected [[CONVERT]], [[C]], [[C_2]], scales = [[C_3]] : tensor<2x3x!xnnpack.qint8<0.07, -3>>
// CHECK: [[CONVERT_2:%.*]] = xnnpack.convert [[FC]] : tensor<2x3xf32>
// CHECK: prim.quantize [[CONVERT_2]], 0.07, zero_point = -3 :
// CHECK-NOT: aten.linear
// CHECK: return
func.func @static_linear_gets_an_int32_bias(%x: tensor<2x4xf32>) -> tensor<2x3xf32> {
  %values = prim.constant [[35, 2, 97, 51], [-90, -71, 9, 64], [-87, 37, 52, 58]] : tensor<3x4xi8>
  %scales = prim.constant [[0.0068359375], [0.001953125], [0.00390625]] : tensor<3x1xf32>
  %weight = prim.dequantize %values, %scales : tensor<3x4xf32>
  %bias = prim.constant [0.5, -1.0, 0.25] : tensor<3xf32>
  %0 = prim.quantize %x, 0.05, 0 : tensor<2x4xi8>
  %in = prim.dequantize %0, 0.05, 0 : tensor<2x4xf32>
  %1 = aten.linear %in, %weight, %bias : tensor<2x3xf32>
  %2 = prim.quantize %1, 0.07, -3 : tensor<2x3xi8>
  %out = prim.dequantize %2, 0.07, -3 : tensor<2x3xf32>
  return %out : tensor<2x3xf32>
}

// CHECK-LABEL: @depthwise_scales_move_to_the_last_axis(
// CHECK: [[C:%.*]] = prim.constant [0.00683{{.*}}, 0.00585{{.*}}] : tensor<2xf32>
// CHECK: [[C_2:%.*]] = prim.constant {{\[}}{{\[}}{{\[}}[61, -84], [-29, -56]], {{\[}}[-62, 71], [-4, 34]]]] : tensor<1x2x2x2x!xnnpack.qcint8<axis 3>>
// CHECK: xnnpack.depthwise_conv2d {{%.*}}, [[C_2]], kernel = [2, 2], groups = 2, group_input_channels = 1, group_output_channels = 1, scales = [[C]] : tensor<1x3x3x2x!xnnpack.qint8<0.07, 0>>
// CHECK-NOT: aten.conv2d
// CHECK: return
func.func @depthwise_scales_move_to_the_last_axis(%x: tensor<1x2x4x4xf32>) -> tensor<1x2x3x3xf32> {
  %values = prim.constant [[[[61, -29], [-62, -4]]], [[[-84, -56], [71, 34]]]] : tensor<2x1x2x2xi8>
  %scales = prim.constant [[[[0.0068359375]]], [[[0.005859375]]]] : tensor<2x1x1x1xf32>
  %weight = prim.dequantize %values, %scales : tensor<2x1x2x2xf32>
  %0 = prim.quantize %x, 0.05, 0 : tensor<1x2x4x4xi8>
  %in = prim.dequantize %0, 0.05, 0 : tensor<1x2x4x4xf32>
  %1 = aten.conv2d %in, %weight, groups = 2 : tensor<1x2x3x3xf32>
  %2 = prim.quantize %1, 0.07, 0 : tensor<1x2x3x3xi8>
  %out = prim.dequantize %2, 0.07, 0 : tensor<1x2x3x3xf32>
  return %out : tensor<1x2x3x3xf32>
}

// CHECK-LABEL: @transposed_filter_is_quantized_on_axis_1(
// CHECK: [[C:%.*]] = prim.constant [0.00195{{.*}}, 0.00097{{.*}}, 0.00390625] : tensor<3xf32>
// CHECK: xnnpack.conv_transpose2d {{%.*}}, {{%.*}}, kernel = [2, 2], group_input_channels = 2, group_output_channels = 3, scales = [[C]] : tensor<1x5x5x3x!xnnpack.qint8<0.07, 0>>
// CHECK: return
func.func @transposed_filter_is_quantized_on_axis_1(%x: tensor<1x2x4x4xf32>) -> tensor<1x3x5x5xf32> {
  %values = prim.constant [[[[76, -38], [-6, 24]], [[-45, 84], [-99, 68]], [[29, -50], [44, -17]]], [[[67, 100], [-44, -6]], [[-57, 39], [28, 69]], [[61, 96], [93, 79]]]] : tensor<2x3x2x2xi8>
  %scales = prim.constant [[[[0.001953125]], [[0.0009765625]], [[0.00390625]]]] : tensor<1x3x1x1xf32>
  %weight = prim.dequantize %values, %scales : tensor<2x3x2x2xf32>
  %0 = prim.quantize %x, 0.05, 0 : tensor<1x2x4x4xi8>
  %in = prim.dequantize %0, 0.05, 0 : tensor<1x2x4x4xf32>
  %1 = aten.conv_transpose2d.input %in, %weight : tensor<1x3x5x5xf32>
  %2 = prim.quantize %1, 0.07, 0 : tensor<1x3x5x5xi8>
  %out = prim.dequantize %2, 0.07, 0 : tensor<1x3x5x5xf32>
  return %out : tensor<1x3x5x5xf32>
}

// CHECK-LABEL: @dynamic_linear(
// CHECK: [[CONVERT:%.*]] = xnnpack.convert %x : tensor<2x4x!xnnpack.qdint8<axes 1>>
// CHECK: [[C:%.*]] = prim.constant {{\[}}[-31, 79, 60, -16], [15, 18, 79, -96], [-2, 35, -9, 84]] : tensor<3x4x!xnnpack.qcint8<axis 0>>
// CHECK: [[C_2:%.*]] = prim.constant [0.00683{{.*}}, 0.00585{{.*}}, 0.00390625] : tensor<3xf32>
// CHECK: [[FC:%.*]] = xnnpack.fully_connected [[CONVERT]], [[C]], scales = [[C_2]] : tensor<2x3xf32>
// CHECK-NOT: prim.choose_qparams
// CHECK: return [[FC]]
func.func @dynamic_linear(%x: tensor<2x4xf32>) -> tensor<2x3xf32> {
  %values = prim.constant [[-31, 79, 60, -16], [15, 18, 79, -96], [-2, 35, -9, 84]] : tensor<3x4xi8>
  %scales = prim.constant [[0.0068359375], [0.005859375], [0.00390625]] : tensor<3x1xf32>
  %weight = prim.dequantize %values, %scales : tensor<3x4xf32>
  %scale, %zero = prim.choose_qparams %x, -128, 127, 1.0e-06 : tensor<2x1xf32>, tensor<2x1xf32>
  %0 = prim.quantize %x, %scale, %zero : tensor<2x4xi8>
  %in = prim.dequantize %0, %scale, %zero : tensor<2x4xf32>
  %1 = aten.linear %in, %weight : tensor<2x3xf32>
  return %1 : tensor<2x3xf32>
}

// CHECK-LABEL: @dynamic_convolution(
// CHECK: [[C:%.*]] = prim.constant [0.00097{{.*}}, 0.00585{{.*}}, 0.00585{{.*}}] : tensor<3xf32>
// CHECK: [[CONVERT:%.*]] = xnnpack.convert {{%.*}} : tensor<1x4x4x2x!xnnpack.qdint8<axes 3>>
// CHECK: xnnpack.conv2d [[CONVERT]], {{%.*}}, kernel = [2, 1], group_input_channels = 2, group_output_channels = 3, scales = [[C]] : tensor<1x3x4x3xf32>
// CHECK-NOT: prim.choose_qparams
// CHECK: return
func.func @dynamic_convolution(%x: tensor<1x2x4x4xf32>) -> tensor<1x3x3x4xf32> {
  %values = prim.constant [[[[77], [-86]], [[32], [-47]]], [[[-51], [36]], [[54], [78]]], [[[-58], [75]], [[67], [-37]]]] : tensor<3x2x2x1xi8>
  %scales = prim.constant [[[[0.0009765625]]], [[[0.005859375]]], [[[0.005859375]]]] : tensor<3x1x1x1xf32>
  %weight = prim.dequantize %values, %scales : tensor<3x2x2x1xf32>
  %scale, %zero = prim.choose_qparams %x, -128, 127, 1.0e-06 : tensor<1x1x1x1xf32>, tensor<1x1x1x1xf32>
  %0 = prim.quantize %x, %scale, %zero : tensor<1x2x4x4xi8>
  %in = prim.dequantize %0, %scale, %zero : tensor<1x2x4x4xf32>
  %1 = aten.conv2d %in, %weight : tensor<1x3x3x4xf32>
  return %1 : tensor<1x3x3x4xf32>
}

// CHECK-LABEL: @mean_of_the_last_axes_is_pooling(
// CHECK: xnnpack.global_avg_pool2d {{%.*}} :
// CHECK-NOT: aten.mean
// CHECK: return
func.func @mean_of_the_last_axes_is_pooling(%x: tensor<1x2x4x4xf32>) -> tensor<1x2xf32> {
  %0 = prim.quantize %x, 0.05, 0 : tensor<1x2x4x4xi8>
  %in = prim.dequantize %0, 0.05, 0 : tensor<1x2x4x4xf32>
  %1 = aten.mean.dim %in, dim = [2, 3] : tensor<1x2xf32>
  %2 = prim.quantize %1, 0.0031, 0 : tensor<1x2xi8>
  %out = prim.dequantize %2, 0.0031, 0 : tensor<1x2xf32>
  return %out : tensor<1x2xf32>
}

// CHECK-LABEL: @mean_with_a_float_result_stays(
// CHECK: [[QUANTIZE:%.*]] = prim.quantize %x, 0.05 :
// CHECK: [[DEQUANTIZE:%.*]] = prim.dequantize [[QUANTIZE]], 0.05 :
// CHECK: [[MEAN:%.*]] = aten.mean.dim [[DEQUANTIZE]], dim = [2, 3] :
// CHECK: return [[MEAN]]
func.func @mean_with_a_float_result_stays(%x: tensor<1x2x4x4xf32>) -> tensor<1x2xf32> {
  %0 = prim.quantize %x, 0.05, 0 : tensor<1x2x4x4xi8>
  %in = prim.dequantize %0, 0.05, 0 : tensor<1x2x4x4xf32>
  %1 = aten.mean.dim %in, dim = [2, 3] : tensor<1x2xf32>
  return %1 : tensor<1x2xf32>
}

// CHECK-LABEL: @integer_result_is_arithmetic(
// CHECK: [[C:%.*]] = prim.constant 2.0 : tensor<f32>
// CHECK: [[MUL:%.*]] = aten.mul.Tensor %x, [[C]] :
// CHECK: [[ROUND:%.*]] = aten.round [[MUL]] :
// CHECK: [[C_2:%.*]] = prim.constant 3.0 : tensor<f32>
// CHECK: [[ADD:%.*]] = aten.add.Tensor [[ROUND]], [[C_2]] :
// CHECK: [[CLAMP:%.*]] = aten.clamp [[ADD]], min = -128, max = 127 :
// CHECK: [[CAST:%.*]] = aten._to_copy [[CLAMP]], dtype = i8 :
// CHECK-NOT: prim.quantize
// CHECK: return [[CAST]]
func.func @integer_result_is_arithmetic(%x: tensor<4xf32>) -> tensor<4xi8> {
  %0 = prim.quantize %x, 0.5, 3 : tensor<4xi8>
  return %0 : tensor<4xi8>
}

// CHECK-LABEL: @integer_input_is_arithmetic(
// CHECK: [[CAST:%.*]] = aten._to_copy %x, dtype = f32 :
// CHECK: [[C:%.*]] = prim.constant 3.0 : tensor<f32>
// CHECK: [[SUB:%.*]] = aten.sub.Tensor [[CAST]], [[C]] :
// CHECK: [[C_2:%.*]] = prim.constant 0.5 : tensor<f32>
// CHECK: [[MUL:%.*]] = aten.mul.Tensor [[SUB]], [[C_2]] :
// CHECK-NOT: prim.dequantize
// CHECK: return [[MUL]]
func.func @integer_input_is_arithmetic(%x: tensor<4xi8>) -> tensor<4xf32> {
  %0 = prim.dequantize %x, 0.5, 3 : tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @run_time_scales_without_a_layer_are_arithmetic(
// CHECK: aten.amax {{%.*}}, dim = [1], keepdim = true :
// CHECK: aten.round {{%.*}} :
// CHECK-NOT: prim.choose_qparams
// CHECK-NOT: aten._to_copy
// CHECK: return
func.func @run_time_scales_without_a_layer_are_arithmetic(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %scale, %zero = prim.choose_qparams %x, -128, 127, 1.0e-06 : tensor<2x1xf32>, tensor<2x1xf32>
  %0 = prim.quantize %x, %scale, %zero : tensor<2x4xi8>
  %in = prim.dequantize %0, %scale, %zero : tensor<2x4xf32>
  return %in : tensor<2x4xf32>
}

// CHECK-LABEL: @round_trip_stays_for_fusion(
// CHECK: [[QUANTIZE:%.*]] = prim.quantize %x, 0.05 :
// CHECK: [[DEQUANTIZE:%.*]] = prim.dequantize [[QUANTIZE]], 0.05 :
// CHECK: return [[DEQUANTIZE]]
func.func @round_trip_stays_for_fusion(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = prim.quantize %x, 0.05, 0 : tensor<4xi8>
  %y = prim.dequantize %0, 0.05, 0 : tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @constant_of_a_sum_stays_integer_for_fusion(
// CHECK: %addend = prim.dequantize %values, 0.5 :
// CHECK-NEXT: %sum = aten.add.Tensor %x, %addend :
func.func @constant_of_a_sum_stays_integer_for_fusion(%x: tensor<2xf32>) -> tensor<2xf32> {
  %values = prim.constant [14, -27] : tensor<2xi8>
  %addend = prim.dequantize %values, 0.5 : tensor<2xf32>
  %sum = aten.add.Tensor %x, %addend : tensor<2xf32>
  return %sum : tensor<2xf32>
}

// CHECK-LABEL: @float_weights_stay(
// CHECK: [[QUANTIZE:%.*]] = prim.quantize %x, 0.05 :
// CHECK: [[DEQUANTIZE:%.*]] = prim.dequantize [[QUANTIZE]], 0.05 :
// CHECK: [[LINEAR:%.*]] = aten.linear [[DEQUANTIZE]], {{%.*}} :
// CHECK: return [[LINEAR]]
func.func @float_weights_stay(%x: tensor<2x4xf32>) -> tensor<2x3xf32> {
  %weight = prim.constant [[4.0, -1.0, 1.0, -2.0], [-1.0, -4.0, -3.0, -2.0], [3.0, -3.0, -2.0, -2.0]] : tensor<3x4xf32>
  %0 = prim.quantize %x, 0.05, 0 : tensor<2x4xi8>
  %in = prim.dequantize %0, 0.05, 0 : tensor<2x4xf32>
  %1 = aten.linear %in, %weight : tensor<2x3xf32>
  return %1 : tensor<2x3xf32>
}

// CHECK-LABEL: @run_time_filter_stays(
// CHECK: [[QUANTIZE:%.*]] = prim.quantize %x, 0.05 :
// CHECK: [[DEQUANTIZE:%.*]] = prim.dequantize [[QUANTIZE]], 0.05 :
// CHECK: [[CONV2D:%.*]] = aten.conv2d [[DEQUANTIZE]], %weight :
// CHECK: return [[CONV2D]]
func.func @run_time_filter_stays(%x: tensor<1x2x4x4xf32>, %weight: tensor<3x2x1x1xf32>) -> tensor<1x3x4x4xf32> {
  %0 = prim.quantize %x, 0.05, 0 : tensor<1x2x4x4xi8>
  %in = prim.dequantize %0, 0.05, 0 : tensor<1x2x4x4xf32>
  %1 = aten.conv2d %in, %weight : tensor<1x3x4x4xf32>
  return %1 : tensor<1x3x4x4xf32>
}

// CHECK-LABEL: @weight_that_is_a_vector_stays(
// CHECK: aten.linear %x
func.func @weight_that_is_a_vector_stays(%x: tensor<3x2xf32>) -> tensor<3xf32> {
  %values = prim.constant [14, -27] : tensor<2xi8>
  %weight = prim.dequantize %values, 0.5 : tensor<2xf32>
  %y = aten.linear %x, %weight : tensor<3xf32>
  return %y : tensor<3xf32>
}

// CHECK-LABEL: @filter_of_a_volume_stays(
// CHECK: aten.conv3d %x
func.func @filter_of_a_volume_stays(%x: tensor<1x1x2x2x2xf32>) -> tensor<1x1x2x2x1xf32> {
  %values = prim.constant [[[[[14, -27]]]]] : tensor<1x1x1x1x2xi8>
  %weight = prim.dequantize %values, 0.5 : tensor<1x1x1x1x2xf32>
  %y = aten.conv3d %x, %weight : tensor<1x1x2x2x1xf32>
  return %y : tensor<1x1x2x2x1xf32>
}

// These run in float, and say why.
// CHECK-LABEL: @depthwise_scales_on_another_axis(
// CHECK: xnnpack.depthwise_conv2d {{%.*}}, {{%.*}}, kernel = [2, 2], groups = 2, group_input_channels = 1, group_output_channels = 1 {declined = "it runs in float, because its weights are not quantized per tensor or along axis 0"} : tensor<1x3x3x2xf32>
// CHECK: return
func.func @depthwise_scales_on_another_axis(%x: tensor<1x2x4x4xf32>) -> tensor<1x2x3x3xf32> {
  %values = prim.constant [[[[-8, -67], [-71, -25]]], [[[52, -37], [-94, 38]]]] : tensor<2x1x2x2xi8>
  %scales = prim.constant [[[[0.005859375], [0.001953125]]]] : tensor<1x1x2x1xf32>
  %weight = prim.dequantize %values, %scales : tensor<2x1x2x2xf32>
  %0 = prim.quantize %x, 0.05, 0 : tensor<1x2x4x4xi8>
  %in = prim.dequantize %0, 0.05, 0 : tensor<1x2x4x4xf32>
  %1 = aten.conv2d %in, %weight, groups = 2 : tensor<1x2x3x3xf32>
  %2 = prim.quantize %1, 0.07, 0 : tensor<1x2x3x3xi8>
  %out = prim.dequantize %2, 0.07, 0 : tensor<1x2x3x3xf32>
  return %out : tensor<1x2x3x3xf32>
}

// CHECK-LABEL: @grouped_transposed_filter_per_channel(
// CHECK: xnnpack.conv_transpose2d {{%.*}}, {{%.*}}, kernel = [2, 2], groups = 2, group_input_channels = 1, group_output_channels = 2 {declined = "it runs in float, because a per-channel transposed filter needs groups = 1"} : tensor<1x5x5x4xf32>
// CHECK: return
func.func @grouped_transposed_filter_per_channel(%x: tensor<1x2x4x4xf32>) -> tensor<1x4x5x5xf32> {
  %values = prim.constant [[[[12, -21], [0, -99]], [[27, -48], [11, -16]]], [[[22, -79], [-27, 27]], [[54, -24], [-96, 45]]]] : tensor<2x2x2x2xi8>
  %scales = prim.constant [[[[0.00390625]], [[0.0048828125]]]] : tensor<1x2x1x1xf32>
  %weight = prim.dequantize %values, %scales : tensor<2x2x2x2xf32>
  %0 = prim.quantize %x, 0.05, 0 : tensor<1x2x4x4xi8>
  %in = prim.dequantize %0, 0.05, 0 : tensor<1x2x4x4xf32>
  %1 = aten.conv_transpose2d.input %in, %weight, groups = 2 : tensor<1x4x5x5xf32>
  %2 = prim.quantize %1, 0.07, 0 : tensor<1x4x5x5xi8>
  %out = prim.dequantize %2, 0.07, 0 : tensor<1x4x5x5xf32>
  return %out : tensor<1x4x5x5xf32>
}

// CHECK-LABEL: @float_result(
// CHECK: [[FC:%.*]] = xnnpack.fully_connected {{%.*}}, {{%.*}}, scales = {{%.*}} {declined = "it runs in float, because its input is quantized with a fixed scale, but its result is not"} : tensor<2x3xf32>
// CHECK: [[ADD:%.*]] = aten.add.Tensor [[FC]], {{%.*}} :
// CHECK: return [[ADD]]
func.func @float_result(%x: tensor<2x4xf32>) -> tensor<2x3xf32> {
  %values = prim.constant [[-68, -14, 77, 74], [-37, 27, -84, 62], [-47, -32, 94, 9]] : tensor<3x4xi8>
  %scales = prim.constant [[0.0068359375], [0.001953125], [0.005859375]] : tensor<3x1xf32>
  %weight = prim.dequantize %values, %scales : tensor<3x4xf32>
  %bias = prim.constant [0.5, -1.0, 0.25] : tensor<3xf32>
  %0 = prim.quantize %x, 0.05, 0 : tensor<2x4xi8>
  %in = prim.dequantize %0, 0.05, 0 : tensor<2x4xf32>
  %1 = aten.linear %in, %weight, %bias : tensor<2x3xf32>
  return %1 : tensor<2x3xf32>
}

// CHECK-LABEL: @four_bit_activations_are_not_qdint8(
// CHECK: aten.round {{%.*}} :
// CHECK: [[FC:%.*]] = xnnpack.fully_connected {{%.*}}, {{%.*}}, scales = {{%.*}} {declined = "it runs in float, because its input is not quantized to 8 bits per tensor"} : tensor<2x3xf32>
// CHECK: return [[FC]]
func.func @four_bit_activations_are_not_qdint8(%x: tensor<2x4xf32>) -> tensor<2x3xf32> {
  %values = prim.constant [[100, -85, -52, -71], [-49, -38, -86, 80], [-49, 85, 53, -66]] : tensor<3x4xi8>
  %scales = prim.constant [[0.0048828125], [0.005859375], [0.0009765625]] : tensor<3x1xf32>
  %weight = prim.dequantize %values, %scales : tensor<3x4xf32>
  %scale, %zero = prim.choose_qparams %x, -8, 7, 1.0e-06 : tensor<2x1xf32>, tensor<2x1xf32>
  %0 = prim.quantize %x, %scale, %zero, quant_min = -8, quant_max = 7 : tensor<2x4xi8>
  %in = prim.dequantize %0, %scale, %zero : tensor<2x4xf32>
  %1 = aten.linear %in, %weight : tensor<2x3xf32>
  return %1 : tensor<2x3xf32>
}

// CHECK-LABEL: @groups_of_two(
// CHECK: [[FC:%.*]] = xnnpack.fully_connected %x, {{%.*}} {declined = "it runs in float, because a group must be a multiple of 32 that divides the row, not 2"} : tensor<2x3xf32>
// CHECK: return [[FC]]
func.func @groups_of_two(%x: tensor<2x4xf32>) -> tensor<2x3xf32> {
  %values = prim.constant [[-6, -2, -7, -2], [-1, 2, 1, -1], [-5, 1, -1, 5]] : tensor<3x4xi8>
  %scales = prim.constant [[0.078125, 0.09375], [0.078125, 0.046875], [0.03125, 0.0625]] : tensor<3x2xf32>
  %weight = prim.dequantize %values, %scales : tensor<3x4xf32>
  %scale, %zero = prim.choose_qparams %x, -128, 127, 1.0e-06 : tensor<2x1xf32>, tensor<2x1xf32>
  %0 = prim.quantize %x, %scale, %zero : tensor<2x4xi8>
  %in = prim.dequantize %0, %scale, %zero : tensor<2x4xf32>
  %1 = aten.linear %in, %weight : tensor<2x3xf32>
  return %1 : tensor<2x3xf32>
}

// CHECK-LABEL: @weights_that_leave_int8_when_centred(
// CHECK: prim.constant {{\[}}[60.5, -67.0]] : tensor<1x2xf32>
// CHECK-NEXT: xnnpack.fully_connected %x
func.func @weights_that_leave_int8_when_centred(%x: tensor<3x2xf32>) -> tensor<3x1xf32> {
  %values = prim.constant [[127, -128]] : tensor<1x2xi8>
  %weight = prim.dequantize %values, 0.5, 6 : tensor<1x2xf32>
  %y = aten.linear %x, %weight : tensor<3x1xf32>
  return %y : tensor<3x1xf32>
}

// CHECK-LABEL: @eight_bit_weights_in_groups(
// CHECK: xnnpack.fully_connected {{.*}} because XNNPACK takes weights in groups only if they are symmetric 4-bit
func.func @eight_bit_weights_in_groups(%bits: tensor<3x64xi64>) -> tensor<3x1xf32> {
  %x = aten._to_copy %bits, dtype = f32 : tensor<3x64xf32>
  %values = prim.constant 100 : tensor<1x64xi8>
  %scales = prim.constant [[0.5, 0.25]] : tensor<1x2xf32>
  %weight = prim.dequantize %values, %scales : tensor<1x64xf32>
  %scale, %zero = prim.choose_qparams %x, -128, 127, 1.0e-06 : tensor<3x1xf32>, tensor<3x1xf32>
  %steps = prim.quantize %x, %scale, %zero : tensor<3x64xi8>
  %in = prim.dequantize %steps, %scale, %zero : tensor<3x64xf32>
  %y = aten.linear %in, %weight : tensor<3x1xf32>
  return %y : tensor<3x1xf32>
}

// CHECK-LABEL: @bias_beyond_int32(
// CHECK: xnnpack.fully_connected {{.*}} because its bias does not fit int32
func.func @bias_beyond_int32(%x: tensor<3x2xf32>) -> tensor<3x1xf32> {
  %values = prim.constant [[14, -27]] : tensor<1x2xi8>
  %weight = prim.dequantize %values, 1.0e-06 : tensor<1x2xf32>
  %bias = prim.constant [1000.0] : tensor<1xf32>
  %steps = prim.quantize %x, 0.05 : tensor<3x2xi8>
  %in = prim.dequantize %steps, 0.05 : tensor<3x2xf32>
  %y = aten.linear %in, %weight, %bias : tensor<3x1xf32>
  %rounded = prim.quantize %y, 10.0 : tensor<3x1xi8>
  %out = prim.dequantize %rounded, 10.0 : tensor<3x1xf32>
  return %out : tensor<3x1xf32>
}
