// RUN: xdsl-opt %s -p prepare-quantization | filecheck %s

// CHECK-LABEL: @a_scale_after_a_layer_folds(
// CHECK-NEXT: [[W:%.*]] = prim.constant {{\[}}[2.0, 4.0], [9.0, 12.0]]
// CHECK-NEXT: aten.linear %x, [[W]]
// CHECK-NEXT: return
func.func @a_scale_after_a_layer_folds(%x: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %w = prim.constant [[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>
  %scale = prim.constant [2.0, 3.0] : tensor<2xf32>
  %0 = aten.linear %x, %w : tensor<3x2xf32>
  %1 = aten.mul.Tensor %0, %scale : tensor<3x2xf32>
  return %1 : tensor<3x2xf32>
}

// CHECK-LABEL: @a_scale_before_a_layer_stays(
// CHECK: aten.mul.Tensor %x
// CHECK-NEXT: aten.linear
func.func @a_scale_before_a_layer_stays(%x: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %w = prim.constant [[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>
  %scale = prim.constant [2.0, 3.0] : tensor<2xf32>
  %0 = aten.mul.Tensor %x, %scale : tensor<3x2xf32>
  %1 = aten.linear %0, %w : tensor<3x2xf32>
  return %1 : tensor<3x2xf32>
}
