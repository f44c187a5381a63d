// RUN: xdsl-opt %s -p block-attention | filecheck %s

// CHECK-LABEL:   func.func @long_attention_goes_head_by_head(
// CHECK-COUNT-4:   aten._softmax {{.*}} : tensor<1x700x700xf32>
// CHECK:           aten.cat {{.*}} : tensor<4x700x2xf32>
func.func @long_attention_goes_head_by_head(%q: tensor<4x700x2xf32>, %k: tensor<4x2x700xf32>, %mask: tensor<700xf32>) -> tensor<4x700x2xf32> {
  %0 = aten.matmul %q, %k : tensor<4x700x700xf32>
  %1 = aten.add.Tensor %0, %mask : tensor<4x700x700xf32>
  %2 = aten._softmax %1, dim = 2, half_to_float = false : tensor<4x700x700xf32>
  %3 = aten.matmul %2, %q : tensor<4x700x2xf32>
  func.return %3 : tensor<4x700x2xf32>
}

// CHECK-LABEL: func.func @weights_that_are_returned_stay_whole(
// CHECK-NOT:     aten.slice
func.func @weights_that_are_returned_stay_whole(%q: tensor<4x700x2xf32>, %k: tensor<4x2x700xf32>) -> (tensor<4x700x2xf32>, tensor<4x700x700xf32>) {
  %0 = aten.matmul %q, %k : tensor<4x700x700xf32>
  %1 = aten._softmax %0, dim = 2, half_to_float = false : tensor<4x700x700xf32>
  %2 = aten.matmul %1, %q : tensor<4x700x2xf32>
  func.return %2, %1 : tensor<4x700x2xf32>, tensor<4x700x700xf32>
}
