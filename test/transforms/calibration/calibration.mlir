// The ranges pass from calibrate to quantize as text.
// RUN: %python -c 'import sys, torch; torch.save([(torch.tensor([[[[-1., 2.]]]]),), (torch.tensor([[[[0., 4.]]]]),)], sys.argv[1])' %t.pt
// RUN: xdsl-opt -p 'prepare-quantization,calibrate{inputs="%t.pt"}' %s -o %t.mlir
// RUN: filecheck %s --check-prefix RANGES < %t.mlir
// RUN: xdsl-opt -p 'quantize{scheme=int8},aten-to-xnnpack-pipeline' %t.mlir | filecheck %s
// RUN: not xdsl-opt -p calibrate %s 2>&1 | filecheck %s --check-prefix NO-DATA

// RANGES: prim.calibration_batches = 2
// RANGES: func.func @forward({{.*}} attributes {prim.ranges = #prim.argument<{{\[}}[-1.0, 4.0]]>}
// RANGES: aten.conv2d {{.*}} {prim.ranges = #prim.argument<{{\[}}[-6.0, 24.0]]>}
// RANGES-NEXT: aten.clamp {{.*}} {prim.ranges = #prim.argument<{{\[}}[0.0, 24.0]]>}

// CHECK: xnnpack.convert {{.*}}!xnnpack.qint8<0.0196
// CHECK: xnnpack.fully_connected {{.*}}!xnnpack.qint8<0.0941
// CHECK-NOT: prim.ranges

// NO-DATA: needs calibration data
func.func @forward(%x: tensor<1x1x1x2xf32>) -> tensor<1x1x1x2xf32> {
  %w = prim.constant 2.0 : tensor<1x1x1x1xf32>
  %three = prim.constant 3.0 : tensor<f32>
  %0 = aten.conv2d %x, %w : tensor<1x1x1x2xf32>
  %1 = aten.mul.Tensor %0, %three : tensor<1x1x1x2xf32>
  %2 = aten.clamp %1, min = 0 : tensor<1x1x1x2xf32>
  return %2 : tensor<1x1x1x2xf32>
}
