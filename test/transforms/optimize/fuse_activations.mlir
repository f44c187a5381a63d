// RUN: xdsl-opt %s -p fuse-activations | filecheck %s

// CHECK-LABEL: func.func @gelu_by_erf(
// CHECK-NEXT:    [[Y:%.*]] = aten.gelu %x
// CHECK-NEXT:    func.return [[Y]]
func.func @gelu_by_erf(%x: tensor<4xf32>) -> tensor<4xf32> {
  %half = prim.constant 0.5 : tensor<f32>
  %one = prim.constant 1.0 : tensor<f32>
  %root = prim.constant 1.4142135 : tensor<f32>
  %0 = aten.div.Tensor %x, %root : tensor<4xf32>
  %1 = aten.erf %0 : tensor<4xf32>
  %2 = aten.add.Tensor %1, %one : tensor<4xf32>
  %3 = aten.mul.Tensor %x, %half : tensor<4xf32>
  %4 = aten.mul.Tensor %3, %2 : tensor<4xf32>
  func.return %4 : tensor<4xf32>
}

// CHECK-LABEL: func.func @a_rounded_constant_is_another_function(
// CHECK:         aten.erf
func.func @a_rounded_constant_is_another_function(%x: tensor<4xf32>) -> tensor<4xf32> {
  %half = prim.constant 0.5 : tensor<f32>
  %one = prim.constant 1.0 : tensor<f32>
  %root = prim.constant 1.41 : tensor<f32>
  %0 = aten.div.Tensor %x, %root : tensor<4xf32>
  %1 = aten.erf %0 : tensor<4xf32>
  %2 = aten.add.Tensor %1, %one : tensor<4xf32>
  %3 = aten.mul.Tensor %x, %half : tensor<4xf32>
  %4 = aten.mul.Tensor %3, %2 : tensor<4xf32>
  func.return %4 : tensor<4xf32>
}

// CHECK-LABEL: func.func @hardswish_needs_the_gate_of_its_own_input(
// CHECK:         [[Y:%.*]] = aten.hardswish %x
// CHECK:         [[Z:%.*]] = aten.div.Tensor
// CHECK-NEXT:    func.return [[Y]], [[Z]]
func.func @hardswish_needs_the_gate_of_its_own_input(%x: tensor<4xf32>, %y: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %three = prim.constant 3.0 : tensor<f32>
  %six = prim.constant 6.0 : tensor<f32>
  %0 = aten.add.Tensor %x, %three : tensor<4xf32>
  %1 = aten.clamp %0, min = 0, max = 6 : tensor<4xf32>
  %2 = aten.mul.Tensor %x, %1 : tensor<4xf32>
  %3 = aten.div.Tensor %2, %six : tensor<4xf32>
  %4 = aten.mul.Tensor %y, %1 : tensor<4xf32>
  %5 = aten.div.Tensor %4, %six : tensor<4xf32>
  func.return %3, %5 : tensor<4xf32>, tensor<4xf32>
}
