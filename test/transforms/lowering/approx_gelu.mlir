// RUN: xdsl-opt %s -p 'aten-to-xnnpack-pipeline{runtime="1.6"}' | filecheck %s --check-prefixes CHECK,NEW
// RUN: xdsl-opt %s -p 'aten-to-xnnpack-pipeline{runtime="1.5"}' | filecheck %s --check-prefixes CHECK,OLD

// CHECK-LABEL: @tanh_form(
// NEW: xnnpack.approx_gelu %x
// OLD-NOT: gelu
// OLD: xnnpack.sigmoid
func.func @tanh_form(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = aten.gelu %x, approximate = "tanh" : tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @exact_form_keeps_its_node(
// CHECK: xnnpack.gelu %x
func.func @exact_form_keeps_its_node(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = aten.gelu %x : tensor<4xf32>
  return %0 : tensor<4xf32>
}
