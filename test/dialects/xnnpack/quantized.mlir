// RUN: XDSL_ROUNDTRIP

// CHECK-LABEL: @prim(
func.func @prim(%x: tensor<2x64xf32>, %s: tensor<2x2xf32>) {
  // CHECK-NEXT: prim.choose_qparams %x, -128, 127, 0.5, symmetric = true : tensor<2x1xf32>, tensor<2x1xf32>
  %scale, %zero = prim.choose_qparams %x, -128, 127, 0.5, symmetric = true : tensor<2x1xf32>, tensor<2x1xf32>
  // CHECK-NEXT: prim.quantize %x, %scale, zero_point = %zero, quant_min = -8, quant_max = 7 : tensor<2x64xi8>
  %q = prim.quantize %x, %scale, zero_point = %zero, quant_min = -8, quant_max = 7 : tensor<2x64xi8>
  // CHECK-NEXT: prim.dequantize %q, 0.05, zero_point = -3 : tensor<2x64xf32>
  %a = prim.dequantize %q, 0.05, zero_point = -3 : tensor<2x64xf32>
  // CHECK-NEXT: prim.dequantize %q, %s : tensor<2x64xf32>
  %b = prim.dequantize %q, %s : tensor<2x64xf32>
  return
}

// CHECK-LABEL: @static(
func.func @static(%x: tensor<2x4xf32>) {
  // CHECK-NEXT: xnnpack.convert %x : tensor<2x4x!xnnpack.qint8<0.030809136, -128>>
  %q = xnnpack.convert %x : tensor<2x4x!xnnpack.qint8<0.030809136, -128>>
  // CHECK-NEXT: prim.constant 3 : tensor<2x4x!xnnpack.qcint8<axis 0>>
  %f = prim.constant 3 : tensor<2x4x!xnnpack.qcint8<axis 0>>
  // CHECK-NEXT: prim.constant [0.5, 0.25] : tensor<2xf32>
  %s = prim.constant [0.5, 0.25] : tensor<2xf32>
  // CHECK-NEXT: prim.constant [7, -9] : tensor<2xi32>
  %b = prim.constant [7, -9] : tensor<2xi32>
  // CHECK-NEXT: xnnpack.fully_connected %q, %f, %b, scales = %s : tensor<2x2x!xnnpack.qint8<0.1, 3>>
  %y = xnnpack.fully_connected %q, %f, %b, scales = %s : tensor<2x2x!xnnpack.qint8<0.1, 3>>
  return
}

// CHECK-LABEL: @dynamic(
func.func @dynamic(%x: tensor<2x32xf32>) {
  // CHECK-NEXT: xnnpack.convert %x : tensor<2x32x!xnnpack.qdint8<axes 1>>
  %q = xnnpack.convert %x : tensor<2x32x!xnnpack.qdint8<axes 1>>
  // CHECK-NEXT: prim.constant 3 : tensor<2x32x!xnnpack.qcint4<axis 0>>
  %f = prim.constant 3 : tensor<2x32x!xnnpack.qcint4<axis 0>>
  // CHECK-NEXT: prim.constant [0.5, 0.25] : tensor<2xf32>
  %s = prim.constant [0.5, 0.25] : tensor<2xf32>
  // CHECK-NEXT: xnnpack.fully_connected %q, %f, scales = %s : tensor<2x2xf32>
  %a = xnnpack.fully_connected %q, %f, scales = %s : tensor<2x2xf32>
  // CHECK-NEXT: prim.constant -8 : tensor<2x32x!xnnpack.qbint4<group 32>>
  %g = prim.constant -8 : tensor<2x32x!xnnpack.qbint4<group 32>>
  // CHECK-NEXT: prim.constant 0.5 : tensor<2x1xbf16>
  %t = prim.constant 0.5 : tensor<2x1xbf16>
  // CHECK-NEXT: xnnpack.fully_connected %q, %g, scales = %t : tensor<2x2xf32>
  %b = xnnpack.fully_connected %q, %g, scales = %t : tensor<2x2xf32>
  return
}
