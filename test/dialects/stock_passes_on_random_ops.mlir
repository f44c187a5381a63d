// RUN: xdsl-opt %s -p canonicalize,cse,dce > %t
// RUN: filecheck %s < %t

// CHECK-LABEL: @two_draws_stay_two(
// CHECK-COUNT-2: aten.rand size
func.func @two_draws_stay_two() -> tensor<2xf32> {
  %0 = aten.rand size = [2], dtype = f32 : tensor<2xf32>
  %1 = aten.rand size = [2], dtype = f32 : tensor<2xf32>
  %2 = aten.sub.Tensor %0, %1 : tensor<2xf32>
  return %2 : tensor<2xf32>
}
