// RUN: xdsl-opt %s -p partition | filecheck %s

// CHECK-LABEL: @independent_kernel_does_not_cut_the_subgraph(
// CHECK-NEXT: [[ERF:%.*]] = aten.erf %y
// CHECK-NEXT: [[RESULT:%.*]] = xnnpack.subgraph
// CHECK-NEXT: [[ABS:%.*]] = xnnpack.abs %x
// CHECK-NEXT: [[SUM:%.*]] = xnnpack.add [[ABS]], [[ERF]]
// CHECK-NEXT: xnnpack.yield [[SUM]]
// CHECK: return [[RESULT]]
func.func @independent_kernel_does_not_cut_the_subgraph(%x: tensor<4xf32>, %y: tensor<4xf32>) -> tensor<4xf32> {
  %0 = xnnpack.abs %x : tensor<4xf32>
  %1 = aten.erf %y : tensor<4xf32>
  %2 = xnnpack.add %0, %1 : tensor<4xf32>
  return %2 : tensor<4xf32>
}

// One subgraph would both feed the kernel and wait for it.
// CHECK-LABEL: @kernel_on_the_path_cuts_it(
// CHECK-NEXT: [[FIRST:%.*]] = xnnpack.subgraph
// CHECK: [[ERF:%.*]] = aten.erf [[FIRST]]
// CHECK-NEXT: xnnpack.subgraph
// CHECK-NEXT: xnnpack.add [[FIRST]], [[ERF]]
func.func @kernel_on_the_path_cuts_it(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = xnnpack.abs %x : tensor<4xf32>
  %1 = aten.erf %0 : tensor<4xf32>
  %2 = xnnpack.add %0, %1 : tensor<4xf32>
  return %2 : tensor<4xf32>
}

// CHECK-LABEL: @reshapes_at_the_boundary_are_free_views(
// CHECK-NEXT: aten.view %x, size = [6]
// CHECK-NEXT: [[RESULT:%.*]] = xnnpack.subgraph
// CHECK-NEXT: xnnpack.abs
// CHECK-NEXT: xnnpack.reshape
// CHECK-NEXT: xnnpack.softmax
// CHECK-NEXT: xnnpack.yield
// CHECK: aten.view [[RESULT]], size = [2, 3]
func.func @reshapes_at_the_boundary_are_free_views(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %0 = xnnpack.reshape %x, new_shape = [6] : tensor<6xf32>
  %1 = xnnpack.abs %0 : tensor<6xf32>
  %2 = xnnpack.reshape %1, new_shape = [3, 2] : tensor<3x2xf32>
  %3 = xnnpack.softmax %2 : tensor<3x2xf32>
  %4 = xnnpack.reshape %3, new_shape = [2, 3] : tensor<2x3xf32>
  return %4 : tensor<2x3xf32>
}

// CHECK-LABEL: @state_is_written_after_its_last_reader(
// CHECK: [[STATE:%.*]] = prim.read_state
// CHECK: xnnpack.add [[STATE]], %x
// CHECK: prim.write_state [[STATE]], %x
func.func @state_is_written_after_its_last_reader(%x: tensor<4xf32>) -> tensor<4xf32> {
  %zeros = prim.constant 0.0 : tensor<4xf32>
  %state = prim.read_state "last", %zeros : tensor<4xf32>
  prim.write_state %state, %x
  %0 = xnnpack.add %state, %x : tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @each_branch_has_its_own_subgraph(
// CHECK-NEXT: prim.cond
// CHECK-NEXT: xnnpack.subgraph
// CHECK-NEXT: xnnpack.abs %x
// CHECK: else
// CHECK-NEXT: prim.yield %x
func.func @each_branch_has_its_own_subgraph(%flag: !aten.bool, %x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = prim.cond %flag -> tensor<4xf32> {
    %1 = xnnpack.abs %x : tensor<4xf32>
    prim.yield %1
  } else {
    prim.yield %x
  }
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @an_assertion_does_not_cut_the_subgraph(
// CHECK: xnnpack.abs
// CHECK-NEXT: xnnpack.negate
// CHECK: prim.assert
// CHECK-NEXT: return
func.func @an_assertion_does_not_cut_the_subgraph(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = xnnpack.abs %x : tensor<4xf32>
  %fine = aten.ge.Scalar %0, other = 0 : tensor<4xi1>
  prim.assert %fine, "NaN"
  %1 = xnnpack.negate %0 : tensor<4xf32>
  return %1 : tensor<4xf32>
}

// CHECK-LABEL: @settled_assertions_go(
// CHECK-NEXT: aten.eq.Tensor
// CHECK-NEXT: prim.assert %fine, "first"
// CHECK-NEXT: return
func.func @settled_assertions_go(%x: tensor<4xf32>) -> tensor<4xf32> {
  %true = prim.constant true : tensor<i1>
  prim.assert %true, "folded"
  %fine = aten.eq.Tensor %x, %x : tensor<4xi1>
  prim.assert %fine, "first"
  prim.assert %fine, "again"
  return %x : tensor<4xf32>
}
