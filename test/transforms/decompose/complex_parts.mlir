// RUN: xdsl-opt %s -p decompose | filecheck %s

// CHECK-LABEL: @no_complex_value_remains(
// CHECK-NOT: complex
// CHECK: return
func.func @no_complex_value_remains(%x: tensor<3x2xf32>, %y: tensor<3xf32>) -> (tensor<2x2xf32>, tensor<3xf32>) {
  %0 = aten.view_as_complex %x : tensor<3xcomplex<f32>>
  %1 = aten.exp %0 : tensor<3xcomplex<f32>>
  %2 = aten.mul.Tensor %0, %1 : tensor<3xcomplex<f32>>
  %3 = aten.add.Tensor %2, %y : tensor<3xcomplex<f32>>
  %4 = aten.slice.Tensor %3, dim = -1, start = 1 : tensor<2xcomplex<f32>>
  %5 = aten.view_as_real %4 : tensor<2x2xf32>
  %6 = aten.abs %3 : tensor<3xf32>
  return %5, %6 : tensor<2x2xf32>, tensor<3xf32>
}

// CHECK-LABEL: @a_complex_signature_keeps_its_views(
// CHECK-NEXT: [[PAIRS:%.*]] = aten.view_as_real %z
// CHECK-NEXT: [[NEGATED:%.*]] = aten.neg [[PAIRS]]
// CHECK-NEXT: aten.view_as_complex [[NEGATED]]
func.func @a_complex_signature_keeps_its_views(%z: tensor<3xcomplex<f32>>) -> tensor<3xcomplex<f32>> {
  %0 = aten.neg %z : tensor<3xcomplex<f32>>
  return %0 : tensor<3xcomplex<f32>>
}

// CHECK-LABEL: @a_function_without_a_formula_stays(
// CHECK-NEXT: aten.tanh %z
func.func @a_function_without_a_formula_stays(%z: tensor<3xcomplex<f32>>) -> tensor<3xcomplex<f32>> {
  %0 = aten.tanh %z : tensor<3xcomplex<f32>>
  return %0 : tensor<3xcomplex<f32>>
}
