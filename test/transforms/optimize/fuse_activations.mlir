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

// CHECK-LABEL: @a_gate_that_starts_below_zero_is_no_hardswish(
// CHECK: %gate = aten.clamp %ramp, min = -1, max = 6 :
// CHECK-NEXT: %gated = aten.mul.Tensor %x, %gate :
// CHECK-NEXT: %y = aten.div.Tensor %gated, %six :
func.func @a_gate_that_starts_below_zero_is_no_hardswish(%x: tensor<4xf32>) -> tensor<4xf32> {
  %three = prim.constant 3.0 : tensor<f32>
  %six = prim.constant 6.0 : tensor<f32>
  %ramp = aten.add.Tensor %x, %three : tensor<4xf32>
  %gate = aten.clamp %ramp, min = -1, max = 6 : tensor<4xf32>
  %gated = aten.mul.Tensor %x, %gate : tensor<4xf32>
  %y = aten.div.Tensor %gated, %six : tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @a_gate_with_another_shift_is_no_hardswish(
// CHECK: %gate = aten.clamp %ramp, min = 0, max = 6 :
// CHECK-NEXT: %gated = aten.mul.Tensor %x, %gate :
// CHECK-NEXT: %y = aten.div.Tensor %gated, %six :
func.func @a_gate_with_another_shift_is_no_hardswish(%x: tensor<4xf32>) -> tensor<4xf32> {
  %two = prim.constant 2.0 : tensor<f32>
  %six = prim.constant 6.0 : tensor<f32>
  %ramp = aten.add.Tensor %x, %two : tensor<4xf32>
  %gate = aten.clamp %ramp, min = 0, max = 6 : tensor<4xf32>
  %gated = aten.mul.Tensor %x, %gate : tensor<4xf32>
  %y = aten.div.Tensor %gated, %six : tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @a_gate_on_a_square_is_no_hardswish(
// CHECK: %gate = aten.clamp %square, min = 0, max = 6 :
// CHECK-NEXT: %y = aten.mul.Tensor %x, %gate :
func.func @a_gate_on_a_square_is_no_hardswish(%x: tensor<4xf32>) -> tensor<4xf32> {
  %square = aten.mul.Tensor %x, %x : tensor<4xf32>
  %gate = aten.clamp %square, min = 0, max = 6 : tensor<4xf32>
  %y = aten.mul.Tensor %x, %gate : tensor<4xf32>
  return %y : tensor<4xf32>
}
