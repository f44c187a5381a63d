// RUN: xdsl-opt %s -p decompose | filecheck %s

// CHECK-LABEL: @each_expert_has_a_branch_with_its_own_layer(
// CHECK: [[FIRST:%.*]] = prim.cond
// CHECK: [[ROWS:%.*]] = aten.index_select %x
// CHECK: aten.linear [[ROWS]]
// CHECK: } else {
// CHECK: prim.cond
// CHECK: aten.linear
// CHECK: aten.index_put [[FIRST]]
// CHECK: } else {
// CHECK-NEXT: prim.yield [[FIRST]]
func.func @each_expert_has_a_branch_with_its_own_layer(%x: tensor<3x2xf32>, %counts: tensor<2xi32>) -> tensor<3x2xf32> {
  %w = prim.constant [[[1.0, 2.0], [3.0, 4.0]], [[5.0, 6.0], [7.0, 8.0]]] : tensor<2x2x2xf32>
  %ends = aten.cumsum %counts, dim = 0, dtype = i32 : tensor<2xi32>
  %0 = aten._grouped_mm %x, %w, %ends : tensor<3x2xf32>
  return %0 : tensor<3x2xf32>
}

// CHECK-LABEL: @weights_that_are_inputs_stay_a_matmul(
// CHECK: aten.matmul
// CHECK-NOT: aten.linear
func.func @weights_that_are_inputs_stay_a_matmul(%x: tensor<3x2xf32>, %w: tensor<1x2x4xf32>, %ends: tensor<1xi32>) -> tensor<3x4xf32> {
  %0 = aten._grouped_mm %x, %w, %ends : tensor<3x4xf32>
  return %0 : tensor<3x4xf32>
}
