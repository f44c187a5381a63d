// RUN: xdsl-opt %s -p partition | filecheck %s

// 6 MB of weights are loaded in two parts, which meet at the narrowest tensor.
// CHECK-LABEL: func.func @many_weights_load_in_parts(
// CHECK:         xnnpack.subgraph -> tensor<2x256xf32>
// CHECK:         xnnpack.subgraph -> tensor<2x2560xf32>
// CHECK-NEXT:      xnnpack.fully_connected {{.*}}cut_for_memory
func.func @many_weights_load_in_parts(%x: tensor<2x512xf32>) -> tensor<2x2560xf32> {
  %u = prim.constant 0.25 : tensor<1024x512xf32>
  %v = prim.constant 0.5 : tensor<256x1024xf32>
  %w = prim.constant 0.75 : tensor<2560x256xf32>
  %0 = xnnpack.fully_connected %x, %u : tensor<2x1024xf32>
  %1 = xnnpack.fully_connected %0, %v : tensor<2x256xf32>
  %2 = xnnpack.fully_connected %1, %w : tensor<2x2560xf32>
  func.return %2 : tensor<2x2560xf32>
}

// CHECK-LABEL: func.func @few_weights_load_at_once(
// CHECK:         xnnpack.subgraph
// CHECK-NOT:     xnnpack.subgraph
func.func @few_weights_load_at_once(%x: tensor<2x512xf32>) -> tensor<2x256xf32> {
  %u = prim.constant 0.25 : tensor<1024x512xf32>
  %v = prim.constant 0.5 : tensor<256x1024xf32>
  %0 = xnnpack.fully_connected %x, %u : tensor<2x1024xf32>
  %1 = xnnpack.fully_connected %0, %v : tensor<2x256xf32>
  func.return %1 : tensor<2x256xf32>
}
