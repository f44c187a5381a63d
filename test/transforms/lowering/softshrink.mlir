// RUN: xdsl-opt %s -p convert-aten-to-xnnpack | filecheck %s
// RUN: xdsl-opt %s -p lower-image-ops,sink-transposes | filecheck %s --check-prefix SUNK
// RUN: %python -c 'import sys, torch; torch.save(torch.randn(1, 2, 4, 4), sys.argv[1])' %t.pt
// RUN: xdsl-opt -p 'calibrate{inputs="%t.pt"},quantize{scheme=int8}' %s | filecheck %s --check-prefix INT8

// CHECK-LABEL: @softshrink(
// CHECK-NEXT: [[INSIDE:%.*]] = xnnpack.clamp %x, output_min = -0.25, output_max = 0.25
// CHECK-NEXT: xnnpack.subtract %x, [[INSIDE]]
func.func @softshrink(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = aten.softshrink %x, lambd = 0.25 : tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @doubles_stay_on_kernels(
// CHECK-NOT: xnnpack.
// CHECK: return
func.func @doubles_stay_on_kernels(%x: tensor<8xf64>) -> tensor<8xf64> {
  %0 = aten.softshrink %x : tensor<8xf64>
  return %0 : tensor<8xf64>
}

// The op's traits are enough for these two.
// SUNK-LABEL: @forward(
// SUNK: [[IMAGE:%.*]] = xnnpack.conv2d
// SUNK-NEXT: [[SHRUNK:%.*]] = aten.softshrink [[IMAGE]]
// SUNK-NOT: aten.permute
// SUNK: xnnpack.conv2d [[SHRUNK]]
// INT8-LABEL: @forward(
// INT8: aten.conv2d
// INT8-NEXT: prim.quantize
// INT8-NEXT: [[IMAGE:%.*]] = prim.dequantize
// INT8-NEXT: [[SHRUNK:%.*]] = aten.softshrink [[IMAGE]]
// INT8-NEXT: prim.quantize [[SHRUNK]]
func.func @forward(%x: tensor<1x2x4x4xf32>) -> tensor<1x2x2x2xf32> {
  %w = prim.constant 0.5 : tensor<2x2x2x2xf32>
  %0 = aten.conv2d %x, %w : tensor<1x2x3x3xf32>
  %1 = aten.softshrink %0 : tensor<1x2x3x3xf32>
  %2 = aten.conv2d %1, %w : tensor<1x2x2x2xf32>
  return %2 : tensor<1x2x2x2xf32>
}
