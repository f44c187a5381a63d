// RUN: xdsl-opt %s -p 'prepare-kernels{target="avx2"}' | filecheck %s --check-prefixes=CHECK,AVX2
// RUN: xdsl-opt %s -p 'prepare-kernels{target="arm64"}' | xdsl-opt | filecheck %s --check-prefixes=CHECK,ARM

!selected = tensor<?xi8, #aten.dims<u0 where u0 in [1, 4]>>
!selected_floats = tensor<?xf32, #aten.dims<u0 where u0 in [1, 4]>>
!selected_rows = tensor<?x1x1xf32, #aten.dims<u0 where u0 in [1, 4]>>

// The relu is the lower end of the range, and the next scale and zero point are in the layer's own.
// CHECK-LABEL: @a_static_layer_ends_on_the_next_grid(
// CHECK-DAG: [[SCALES:%.*]] = prim.constant 0.25 : tensor<2x1xf32>
// CHECK-DAG: [[BIAS:%.*]] = prim.constant [6.0, 8.0] : tensor<2xf32>
// CHECK: [[SUMS:%.*]] = gen.integer_linear %x, {{%.*}}, [[SCALES]], [[BIAS]], zero_point = -3 :
// CHECK-NEXT: [[CLAMP:%.*]] = aten.clamp [[SUMS]], min = 4.0, max = 127.0 :
// CHECK-NEXT: [[ROUND:%.*]] = aten.round [[CLAMP]] :
// CHECK-NEXT: aten._to_copy [[ROUND]], dtype = i8 :
func.func @a_static_layer_ends_on_the_next_grid(%x: tensor<3x2xi8>) -> tensor<3x2xi8> {
  %integers = prim.constant [[100, -2], [3, 4]] : tensor<2x2xi8>
  %b = prim.constant [1.0, 2.0] : tensor<2xf32>
  %w = prim.dequantize %integers, 0.25 : tensor<2x2xf32>
  %0 = prim.dequantize %x, 0.5, -3 : tensor<3x2xf32>
  %1 = aten.linear %0, %w, %b : tensor<3x2xf32>
  %2 = aten.clamp %1, min = 0.0 : tensor<3x2xf32>
  %3 = prim.quantize %2, 0.5, 4 : tensor<3x2xi8>
  return %3 : tensor<3x2xi8>
}

// CHECK-LABEL: @a_dynamic_layer_rounds_its_own_input(
// CHECK-NOT: prim.choose_qparams
// CHECK: [[SUMS:%.*]] = gen.integer_linear %x, {{.*}}bits = 4 :
// CHECK: aten.mul.Tensor [[SUMS]]
func.func @a_dynamic_layer_rounds_its_own_input(%x: tensor<3x64xf32>) -> tensor<3x1xf32> {
  %integers = prim.constant -8 : tensor<1x64xi8>
  %scales = prim.constant [[0.5, 0.25]] : tensor<1x2xf32>
  %w = prim.dequantize %integers, %scales : tensor<1x64xf32>
  %scale, %zero = prim.choose_qparams %x, -128, 127, 1.0e-30 : tensor<3x1xf32>, tensor<3x1xf32>
  %0 = prim.quantize %x, %scale, %zero : tensor<3x64xi8>
  %1 = prim.dequantize %0, %scale, %zero : tensor<3x64xf32>
  %2 = aten.linear %1, %w : tensor<3x1xf32>
  %third = prim.constant 0.3 : tensor<f32>
  %3 = aten.mul.Tensor %2, %third : tensor<3x1xf32>
  return %3 : tensor<3x1xf32>
}

// CHECK-LABEL: @a_convolution_is_padded_with_the_zero_point(
// CHECK: aten.constant_pad_nd {{.*}}value = 5 : tensor<{{.*}}xi8>
// CHECK: gen.integer_conv2d {{.*}}zero_point = 5, bits = 7, stride = [2, 2] :
func.func @a_convolution_is_padded_with_the_zero_point(%x: tensor<1x2x4x4xi8>) -> tensor<1x3x2x2xf32> {
  %integers = prim.constant 63 : tensor<3x2x3x3xi8>
  %w = prim.dequantize %integers, 0.25 : tensor<3x2x3x3xf32>
  %0 = prim.dequantize %x, 0.5, 5 : tensor<1x2x4x4xf32>
  %1 = aten.conv2d %0, %w, stride = [2, 2], padding = [1, 1] : tensor<1x3x2x2xf32>
  return %1 : tensor<1x3x2x2xf32>
}

// CHECK-LABEL: @winograd_beats_bytes_only_on_avx2(
// AVX2: xnnpack.conv2d {{.*}}{gen.winograd, gen.in_bytes}
// ARM: gen.integer_conv2d
func.func @winograd_beats_bytes_only_on_avx2(%x: tensor<1x64x14x14xi8>) -> tensor<1x64x12x12xf32> {
  %integers = prim.constant 100 : tensor<64x64x3x3xi8>
  %w = prim.dequantize %integers, 0.25 : tensor<64x64x3x3xf32>
  %0 = prim.dequantize %x, 0.5 : tensor<1x64x14x14xf32>
  %1 = aten.conv2d %0, %w : tensor<1x64x12x12xf32>
  return %1 : tensor<1x64x12x12xf32>
}

// CHECK-LABEL: @a_depthwise_layer_and_its_rounding_stay_float(
// CHECK: xnnpack.depthwise_conv2d
// CHECK-NOT: dtype = i8
// CHECK: aten.round
// CHECK-NOT: dtype = i8
// CHECK: return
func.func @a_depthwise_layer_and_its_rounding_stay_float(%x: tensor<1x2x4x4xi8>) -> tensor<1x2x2x2xf32> {
  %integers = prim.constant 3 : tensor<2x1x3x3xi8>
  %w = prim.dequantize %integers, 0.25 : tensor<2x1x3x3xf32>
  %0 = prim.dequantize %x, 0.5 : tensor<1x2x4x4xf32>
  %1 = aten.conv2d %0, %w, groups = 2 : tensor<1x2x2x2xf32>
  %2 = prim.quantize %1, 0.5, 2 : tensor<1x2x2x2xi8>
  %3 = prim.dequantize %2, 0.5, 2 : tensor<1x2x2x2xf32>
  return %3 : tensor<1x2x2x2xf32>
}

// CHECK-LABEL: @one_grid_before_and_after_a_clamp_rounds_once(
// CHECK: [[SUMS:%.*]] = gen.integer_linear
// CHECK-NEXT: [[CLAMP:%.*]] = aten.clamp [[SUMS]], min = 4.0, max = 16.0 :
// CHECK-NEXT: [[ROUND:%.*]] = aten.round [[CLAMP]] :
// CHECK-NEXT: aten._to_copy [[ROUND]], dtype = i8 :
func.func @one_grid_before_and_after_a_clamp_rounds_once(%x: tensor<3x2xi8>) -> tensor<3x2xi8> {
  %integers = prim.constant [[100, -2], [3, 4]] : tensor<2x2xi8>
  %w = prim.dequantize %integers, 0.25 : tensor<2x2xf32>
  %0 = prim.dequantize %x, 0.125 : tensor<3x2xf32>
  %1 = aten.linear %0, %w : tensor<3x2xf32>
  %2 = prim.quantize %1, 0.5, 4 : tensor<3x2xi8>
  %3 = prim.dequantize %2, 0.5, 4 : tensor<3x2xf32>
  %4 = aten.clamp %3, min = 0.0, max = 6.0 : tensor<3x2xf32>
  %5 = prim.quantize %4, 0.5, 4 : tensor<3x2xi8>
  return %5 : tensor<3x2xi8>
}

// CHECK-LABEL: @two_grids_round_twice(
// CHECK: gen.integer_linear
// CHECK: aten.round
// CHECK: aten.mul.Tensor
// CHECK: aten.round
// CHECK: return
func.func @two_grids_round_twice(%x: tensor<3x2xi8>) -> tensor<3x2xi8> {
  %integers = prim.constant [[100, -2], [3, 4]] : tensor<2x2xi8>
  %w = prim.dequantize %integers, 0.25 : tensor<2x2xf32>
  %0 = prim.dequantize %x, 0.125 : tensor<3x2xf32>
  %1 = aten.linear %0, %w : tensor<3x2xf32>
  %2 = prim.quantize %1, 0.5, 4 : tensor<3x2xi8>
  %3 = prim.dequantize %2, 0.5, 4 : tensor<3x2xf32>
  %4 = aten.clamp %3, min = 0.0, max = 6.0 : tensor<3x2xf32>
  %5 = prim.quantize %4, 0.03125, 4 : tensor<3x2xi8>
  return %5 : tensor<3x2xi8>
}

// CHECK-LABEL: @what_may_be_nan_passes_through_integers(
// CHECK: aten.round
// CHECK: aten.add.Tensor
// CHECK: aten._to_copy {{.*}}dtype = i8
// CHECK: aten._to_copy {{.*}}dtype = f32
func.func @what_may_be_nan_passes_through_integers(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = prim.quantize %x, 0.5, 3 : tensor<4xi8>
  %1 = prim.dequantize %0, 0.5, 3 : tensor<4xf32>
  return %1 : tensor<4xf32>
}

// CHECK-LABEL: @rounding_on_each_call_without_a_layer(
// CHECK: aten.amax
// CHECK-NOT: prim.quantize
// CHECK: return
func.func @rounding_on_each_call_without_a_layer(%x: tensor<2x4xf32>) -> tensor<2x4xi8> {
  %scale, %zero = prim.choose_qparams %x, -128, 127, 1.0e-30 : tensor<2x1xf32>, tensor<2x1xf32>
  %0 = prim.quantize %x, %scale, %zero : tensor<2x4xi8>
  return %0 : tensor<2x4xi8>
}

// CHECK-LABEL: @a_float_input_stays(
// CHECK: prim.dequantize
// CHECK: aten.linear {{.*}}gen.declined = "its input is not quantized to 8 bits, per tensor or on each call"
func.func @a_float_input_stays(%x: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %integers = prim.constant [[100, -2], [3, 4]] : tensor<2x2xi8>
  %w = prim.dequantize %integers, 0.25 : tensor<2x2xf32>
  %0 = aten.linear %x, %w : tensor<3x2xf32>
  return %0 : tensor<3x2xf32>
}

// CHECK-LABEL: @short_groups_stay(
// CHECK: aten.linear {{.*}}gen.declined = "its groups are no multiple of 32"
func.func @short_groups_stay(%x: tensor<3x4xi8>) -> tensor<3x1xf32> {
  %integers = prim.constant [[1, -2, 3, 4]] : tensor<1x4xi8>
  %scales = prim.constant [[0.5, 0.25]] : tensor<1x2xf32>
  %w = prim.dequantize %integers, %scales : tensor<1x4xf32>
  %0 = prim.dequantize %x, 0.5 : tensor<3x4xf32>
  %1 = aten.linear %0, %w : tensor<3x1xf32>
  return %1 : tensor<3x1xf32>
}

// CHECK-LABEL: @a_sum_that_could_overflow_stays(
// CHECK: aten.linear {{.*}}gen.declined = "its sums could overflow 32 bits"
func.func @a_sum_that_could_overflow_stays(%x: tensor<1x65537xi8>) -> tensor<1x1xf32> {
  %integers = prim.constant 1 : tensor<1x65537xi8>
  %w = prim.dequantize %integers, 1.0 : tensor<1x65537xf32>
  %0 = prim.dequantize %x, 1.0 : tensor<1x65537xf32>
  %1 = aten.linear %0, %w : tensor<1x1xf32>
  return %1 : tensor<1x1xf32>
}

// CHECK-LABEL: @an_infinite_bias_stays(
// CHECK: aten.linear {{.*}}gen.declined = "its bias is no vector, or it or a scale is not finite"
func.func @an_infinite_bias_stays(%x: tensor<3x2xi8>) -> tensor<3x2xf32> {
  %integers = prim.constant [[100, -2], [3, 4]] : tensor<2x2xi8>
  %b = prim.constant [1.0, -inf] : tensor<2xf32>
  %w = prim.dequantize %integers, 0.25 : tensor<2x2xf32>
  %0 = prim.dequantize %x, 0.5 : tensor<3x2xf32>
  %1 = aten.linear %0, %w, %b : tensor<3x2xf32>
  return %1 : tensor<3x2xf32>
}

// CHECK-LABEL: @a_factor_that_would_overflow_a_scale_stays(
// CHECK: [[SUMS:%.*]] = gen.integer_linear
// CHECK: aten.mul.Tensor [[SUMS]]
func.func @a_factor_that_would_overflow_a_scale_stays(%x: tensor<3x2xi8>) -> tensor<3x1xf32> {
  %integers = prim.constant 0 : tensor<1x2xi8>
  %w = prim.dequantize %integers, 1.0e+20 : tensor<1x2xf32>
  %0 = prim.dequantize %x, 1.0 : tensor<3x2xf32>
  %1 = aten.linear %0, %w : tensor<3x1xf32>
  %factor = prim.constant 1.0e+20 : tensor<f32>
  %2 = aten.mul.Tensor %1, %factor : tensor<3x1xf32>
  return %2 : tensor<3x1xf32>
}

// CHECK-LABEL: @a_vector_of_weights_stays(
// CHECK-NOT: gen.integer_linear
// CHECK: return
func.func @a_vector_of_weights_stays(%x: tensor<3x2xi8>) -> tensor<3xf32> {
  %integers = prim.constant [100, -2] : tensor<2xi8>
  %w = prim.dequantize %integers, 0.25 : tensor<2xf32>
  %0 = prim.dequantize %x, 0.5 : tensor<3x2xf32>
  %1 = aten.linear %0, %w : tensor<3xf32>
  return %1 : tensor<3xf32>
}

// CHECK-LABEL: @selected_elements_stay(
// CHECK: prim.choose_qparams
// CHECK: prim.quantize
// CHECK: prim.dequantize
func.func @selected_elements_stay(%x: tensor<4xf32>) -> !selected_floats {
  %mask = aten.eq.Tensor %x, %x : tensor<4xi1>
  %0 = aten.masked_select %x, %mask : !selected_floats
  %scale, %zero = prim.choose_qparams %0, -128, 127, 1.0e-30 : tensor<1xf32>, tensor<1xf32>
  %1 = prim.quantize %0, %scale, %zero : !selected
  %2 = prim.dequantize %1, %scale, %zero : !selected_floats
  return %2 : !selected_floats
}

// CHECK-LABEL: @layers_with_float_weights_stay(
// CHECK: xnnpack.conv2d
// CHECK: aten.linear
func.func @layers_with_float_weights_stay(%x: tensor<1x2x2x2xi8>) -> tensor<1x2x2x2xf32> {
  %filter = prim.constant 0.3 : tensor<2x2x1x1xf32>
  %matrix = prim.constant 0.3 : tensor<2x2xf32>
  %0 = prim.dequantize %x, 0.5 : tensor<1x2x2x2xf32>
  %1 = aten.conv2d %0, %filter : tensor<1x2x2x2xf32>
  %2 = aten.linear %1, %matrix : tensor<1x2x2x2xf32>
  return %2 : tensor<1x2x2x2xf32>
}

// CHECK-LABEL: @layers_on_selected_rows_stay(
// CHECK: aten.conv1d {{.*}}gen.declined = "a size depends on the data"
// CHECK: aten.linear {{.*}}gen.declined = "a size depends on the data"
func.func @layers_on_selected_rows_stay(%x: tensor<4xf32>) -> !selected_rows {
  %taps = prim.constant 3 : tensor<1x1x1xi8>
  %rows = prim.constant 3 : tensor<1x1xi8>
  %filter = prim.dequantize %taps, 0.25 : tensor<1x1x1xf32>
  %matrix = prim.dequantize %rows, 0.25 : tensor<1x1xf32>
  %mask = aten.eq.Tensor %x, %x : tensor<4xi1>
  %selected = aten.masked_select %x, %mask : !selected_floats
  %0 = aten.view %selected, size = [-1, 1, 1] : !selected_rows
  %1 = aten.conv1d %0, %filter : !selected_rows
  %2 = aten.linear %1, %matrix : !selected_rows
  return %2 : !selected_rows
}
