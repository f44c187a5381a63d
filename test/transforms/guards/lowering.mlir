// RUN: xdsl-opt %s -p convert-aten-to-xnnpack,legalize-kernels | filecheck %s

// CHECK-LABEL: @squares_are_summed_in_one_pass_in_any_layout(
// CHECK-NOT: xnnpack.transpose
// CHECK: [[SQUARES:%.*]] = xnnpack.square
// CHECK-NEXT: xnnpack.global_avg_pool2d [[SQUARES]]
func.func @squares_are_summed_in_one_pass_in_any_layout(%x: tensor<2x3x4x5xf32>) -> tensor<f32> {
  %0 = aten.tanh %x : tensor<2x3x4x5xf32>
  %1 = aten.permute %0, dims = [0, 3, 1, 2] : tensor<2x5x3x4xf32>
  %2 = prim.sum_of_squares %1 : tensor<f32>
  return %2 : tensor<f32>
}

// CHECK-LABEL: @an_exact_branch_keeps_to_kernels(
// CHECK: xnnpack.hardswish %x
// CHECK: } else {
// CHECK-NOT: xnnpack.
// CHECK: aten.clamp {{%.*}}, min = 0, max = 6
// CHECK-NOT: xnnpack.
// CHECK: return
func.func @an_exact_branch_keeps_to_kernels(%x: tensor<4xf32>, %ok: tensor<i1>) -> tensor<4xf32> {
  %0 = aten.hardswish %x : tensor<4xf32>
  %1 = prim.cond %ok -> tensor<4xf32> {
    prim.yield %0
  } else {
    %2 = aten.hardswish %x : tensor<4xf32>
    prim.yield %2
  } {prim.exact = "kernels"}
  return %1 : tensor<4xf32>
}

// CHECK-LABEL: @a_mixed_branch_takes_the_nodes_that_are_always_right(
// CHECK: } else {
// CHECK-NEXT: xnnpack.tanh
// CHECK-NEXT: aten.mul.Tensor
// CHECK-NEXT: aten.log
func.func @a_mixed_branch_takes_the_nodes_that_are_always_right(%x: tensor<4xf32>, %ok: tensor<i1>) -> tensor<4xf32> {
  %0 = prim.cond %ok -> tensor<4xf32> {
    prim.yield %x
  } else {
    %1 = aten.tanh %x : tensor<4xf32>
    %2 = aten.mul.Tensor %1, %1 {prim.keeps_subnormals} : tensor<4xf32>
    %3 = aten.log %2 : tensor<4xf32>
    prim.yield %3
  } {prim.exact = "mixed"}
  return %0 : tensor<4xf32>
}
