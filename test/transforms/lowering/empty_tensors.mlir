// RUN: xdsl-opt %s -p convert-aten-to-xnnpack,partition | filecheck %s

!selected = tensor<2x?xf32, #aten.dims<u0 where u0 in [0, 4]>>
!given = tensor<2x?xf32, #aten.dims<n where n in [0, 4]>>
!never_empty = tensor<2x?xf32, #aten.dims<n where n in [1, 4]>>

// CHECK-LABEL: @nodes_on_a_selection_have_a_call_of_their_own(
// CHECK: [[SOME:%.*]] = prim.gt
// CHECK-NEXT: prim.cond [[SOME]]
// CHECK-NEXT: xnnpack.subgraph
// CHECK-NEXT: xnnpack.softmax
// CHECK-NEXT: xnnpack.yield
// CHECK: } else {
// CHECK: prim.empty [2, {{%.*}}]
// CHECK: xnnpack.subgraph
// CHECK-NEXT: xnnpack.tanh
func.func @nodes_on_a_selection_have_a_call_of_their_own(%x: !selected, %y: tensor<3xf32>) -> (!selected, tensor<3xf32>) {
  %0 = aten._softmax %x, dim = 1, half_to_float = false : !selected
  %1 = aten.tanh %y : tensor<3xf32>
  return %0, %1 : !selected, tensor<3xf32>
}

// CHECK-LABEL: @kernel_with_two_results_is_skipped_too(
// CHECK: prim.cond
// CHECK-NEXT: aten.topk
// CHECK-COUNT-2: prim.empty
func.func @kernel_with_two_results_is_skipped_too(%x: !selected) -> (!selected, tensor<2x?xi64, #aten.dims<u0 where u0 in [0, 4]>>) {
  %0 = aten.topk %x, k = 2, dim = 0 : tuple<!selected, tensor<2x?xi64, #aten.dims<u0 where u0 in [0, 4]>>>
  %1 = prim.getitem %0, 0 : !selected
  %2 = prim.getitem %0, 1 : tensor<2x?xi64, #aten.dims<u0 where u0 in [0, 4]>>
  return %1, %2 : !selected, tensor<2x?xi64, #aten.dims<u0 where u0 in [0, 4]>>
}

// CHECK-LABEL: @call_whose_results_vanish_with_an_input(
// CHECK-NOT: prim.assumes
// CHECK: prim.cond
func.func @call_whose_results_vanish_with_an_input(%x: !given) -> !given {
  %0 = aten._softmax %x, dim = 1, half_to_float = false : !given
  return %0 : !given
}

// CHECK-LABEL: @call_with_another_result_states_the_bound(
// CHECK-SAME: condition = "x.shape[1] > 0"
// CHECK-NEXT: xnnpack.subgraph
func.func @call_with_another_result_states_the_bound(%x: !given, %y: tensor<3xf32>) -> (!given, tensor<3xf32>) {
  %0 = aten._softmax %x, dim = 1, half_to_float = false : !given
  %1 = aten.tanh %y : tensor<3xf32>
  return %0, %1 : !given, tensor<3xf32>
}

// CHECK-LABEL: @size_that_is_never_zero_needs_no_branch(
// CHECK-NOT: prim.
// CHECK: return
func.func @size_that_is_never_zero_needs_no_branch(%x: !never_empty) -> !never_empty {
  %0 = aten._softmax %x, dim = 1, half_to_float = false : !never_empty
  return %0 : !never_empty
}
