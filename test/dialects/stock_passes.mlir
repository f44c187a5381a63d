// xDSL's own passes, with none of ours.
// RUN: xdsl-opt %s -p canonicalize,cse,dce | filecheck %s
// RUN: xdsl-opt %s -p cse | filecheck %s --check-prefix CSE

// CHECK-LABEL: @constants_fold(
// CHECK-NEXT: [[SUM:%.*]] = prim.constant [4.0, 6.0] : tensor<2xf32>
// CHECK-NEXT: aten.mul.Tensor %x, [[SUM]]
// CHECK-NEXT: return
func.func @constants_fold(%x: tensor<2xf32>) -> tensor<2xf32> {
  %a = prim.constant [1.0, 2.0] : tensor<2xf32>
  %b = prim.constant [3.0, 4.0] : tensor<2xf32>
  %sum = aten.add.Tensor %a, %b : tensor<2xf32>
  %0 = aten.mul.Tensor %x, %sum : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: @moves_that_cancel(
// CHECK-NEXT: return %x
func.func @moves_that_cancel(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %0 = aten.transpose.int %x, dim0 = 0, dim1 = 1 : tensor<3x2xf32>
  %1 = aten.clone %0 : tensor<3x2xf32>
  %2 = aten.permute %1, dims = [1, 0] : tensor<2x3xf32>
  %3 = aten.view %2, size = [6] : tensor<6xf32>
  %4 = aten.reshape %3, shape = [2, 3] : tensor<2x3xf32>
  %5 = aten.mul.Scalar %4, other = 1 : tensor<2x3xf32>
  return %5 : tensor<2x3xf32>
}

// CHECK-LABEL: @a_transpose_of_a_square_stays(
// CHECK-NEXT: aten.permute %x, dims = [1, 0]
func.func @a_transpose_of_a_square_stays(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %0 = aten.permute %x, dims = [1, 0] : tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}

// CHECK-LABEL: @equal_ops_merge_and_dead_ones_go(
// CHECK-NEXT: [[TANH:%.*]] = aten.tanh %x
// CHECK-NEXT: aten.add.Tensor [[TANH]], [[TANH]]
// CHECK-NEXT: return
// CSE-LABEL: @equal_ops_merge_and_dead_ones_go(
// CSE: [[TANH:%.*]] = aten.tanh %x
// CSE-NEXT: aten.add.Tensor [[TANH]], [[TANH]]
func.func @equal_ops_merge_and_dead_ones_go(%x: tensor<2xf32>) -> tensor<2xf32> {
  %dead = aten.sin %x : tensor<2xf32>
  %0 = aten.tanh %x : tensor<2xf32>
  %1 = aten.tanh %x : tensor<2xf32>
  %2 = aten.add.Tensor %0, %1 : tensor<2xf32>
  return %2 : tensor<2xf32>
}

// CSE-LABEL: @equal_constants_merge_and_zeros_of_two_signs_stay(
// CSE-NEXT: %a = prim.constant 0.0
// CSE-NEXT: %c = prim.constant -0.0
// CSE-NEXT: return %a, %a, %c
func.func @equal_constants_merge_and_zeros_of_two_signs_stay() -> (tensor<f32>, tensor<f32>, tensor<f32>) {
  %a = prim.constant 0.0 : tensor<f32>
  %b = prim.constant 0.0 : tensor<f32>
  %c = prim.constant -0.0 : tensor<f32>
  return %a, %b, %c : tensor<f32>, tensor<f32>, tensor<f32>
}

// CHECK-LABEL: @a_write_to_state_stays(
// CHECK: prim.write_state
func.func @a_write_to_state_stays(%x: tensor<2xf32>) -> tensor<2xf32> {
  %zeros = prim.constant 0.0 : tensor<2xf32>
  %old = prim.read_state "last", %zeros : tensor<2xf32>
  prim.write_state %old, %x
  return %old : tensor<2xf32>
}
