// RUN: xdsl-opt %s --split-input-file --parsing-diagnostics --verify-diagnostics | filecheck %s

// CHECK: does not divide [2, 6] into blocks
func.func @f(%x: tensor<2x6xf32>, %s: tensor<2x4xf32>) {
  %0 = prim.quantize %x, %s : tensor<2x6xi8>
  return
}

// -----

// CHECK: [-128, 200] is not a range of i8
func.func @f(%x: tensor<2xf32>) {
  %0 = prim.quantize %x, 0.5, quant_max = 200 : tensor<2xi8>
  return
}

// -----

// CHECK: the quantized side must be an integer tensor
func.func @f(%x: tensor<2xf32>) {
  %0 = prim.dequantize %x, 0.5 : tensor<2xf32>
  return
}

// -----

// CHECK: a scale must be a positive normal f32
func.func @f(%x: tensor<2xf32>) {
  %0 = xnnpack.convert %x : tensor<2x!xnnpack.qint8<0.0, 0>>
  return
}

// -----

// CHECK: the zero point must be an int8
func.func @f(%x: tensor<2xf32>) {
  %0 = xnnpack.convert %x : tensor<2x!xnnpack.qint8<0.5, 128>>
  return
}

// -----

// CHECK: operands and result must have one scale and zero point
func.func @f(%x: tensor<2x!xnnpack.qint8<0.05, 0>>) {
  %0 = xnnpack.reshape %x, new_shape = [1, 2] : tensor<1x2x!xnnpack.qint8<0.1, 0>>
  return
}

// -----

// CHECK: outside XNNPACK's range [2^-10, 2^8)
func.func @f(%x: tensor<2x!xnnpack.qint8<0.05, 0>>) {
  %0 = xnnpack.add %x, %x : tensor<2x!xnnpack.qint8<100.0, 0>>
  return
}

// -----

// CHECK: XNNPACK does not do this in i8
func.func @f(%x: tensor<2x!xnnpack.qint8<0.05, 0>>) {
  %0 = xnnpack.divide %x, %x : tensor<2x!xnnpack.qint8<0.05, 0>>
  return
}

// -----

// CHECK: input scale times filter scale over output scale is 500
func.func @f(%x: tensor<1x2x!xnnpack.qint8<0.05, 0>>) {
  %f = prim.constant 1 : tensor<2x2x!xnnpack.qcint8<axis 0>>
  %s = prim.constant 1.0 : tensor<2xf32>
  %0 = xnnpack.fully_connected %x, %f, scales = %s : tensor<1x2x!xnnpack.qint8<0.0001, 0>>
  return
}

// -----

// CHECK: the bias must be i32
func.func @f(%x: tensor<1x2x!xnnpack.qint8<0.05, 0>>) {
  %f = prim.constant 1 : tensor<2x2x!xnnpack.qcint8<axis 0>>
  %s = prim.constant 1.0 : tensor<2xf32>
  %0 = xnnpack.fully_connected %x, %f, %s, scales = %s : tensor<1x2x!xnnpack.qint8<0.05, 0>>
  return
}

// -----

// CHECK: the scales must lie along axis 0
func.func @f(%x: tensor<1x2x!xnnpack.qint8<0.05, 0>>) {
  %f = prim.constant 1 : tensor<2x2x!xnnpack.qcint8<axis 1>>
  %s = prim.constant 1.0 : tensor<2xf32>
  %0 = xnnpack.fully_connected %x, %f, scales = %s : tensor<1x2x!xnnpack.qint8<0.05, 0>>
  return
}

// -----

// CHECK: XNNPACK would multiply the bias by the filter's scale
func.func @f(%x: tensor<1x2xf32>) {
  %f = prim.constant 1 : tensor<2x2x!xnnpack.qcint8<axis 0>>
  %s = prim.constant 1.0 : tensor<2xf32>
  %0 = xnnpack.fully_connected %x, %f, %s, scales = %s : tensor<1x2xf32>
  return
}

// -----

// CHECK: a group must be a multiple of 32 that divides the row, not 16
func.func @f(%x: tensor<1x32xf32>) {
  %q = xnnpack.convert %x : tensor<1x32x!xnnpack.qdint8<axes 1>>
  %f = prim.constant 1 : tensor<2x32x!xnnpack.qbint4<group 16>>
  %s = prim.constant 1.0 : tensor<2x2xbf16>
  %0 = xnnpack.fully_connected %q, %f, scales = %s : tensor<1x2xf32>
  return
}
