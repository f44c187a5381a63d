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

// CHECK-LABEL: @short_attention_stays_whole(
// CHECK-NEXT: %scores = aten.matmul %q, %k :
// CHECK-NEXT: %weights = aten._softmax %scores, dim = 2, half_to_float = false :
// CHECK-NEXT: %y = aten.matmul %weights, %q :
func.func @short_attention_stays_whole(%q: tensor<2x600x2xf32>, %k: tensor<2x2x600xf32>) -> tensor<2x600x2xf32> {
  %scores = aten.matmul %q, %k : tensor<2x600x600xf32>
  %weights = aten._softmax %scores, dim = 2, half_to_float = false : tensor<2x600x600xf32>
  %y = aten.matmul %weights, %q : tensor<2x600x2xf32>
  return %y : tensor<2x600x2xf32>
}

// CHECK-LABEL: @attention_in_f64_stays_whole(
// CHECK-NEXT: %scores = aten.matmul %q, %k :
// CHECK-NEXT: %weights = aten._softmax %scores, dim = 2, half_to_float = false :
// CHECK-NEXT: %y = aten.matmul %weights, %q :
func.func @attention_in_f64_stays_whole(%q: tensor<2x640x2xf64>, %k: tensor<2x2x640xf64>) -> tensor<2x640x2xf64> {
  %scores = aten.matmul %q, %k : tensor<2x640x640xf64>
  %weights = aten._softmax %scores, dim = 2, half_to_float = false : tensor<2x640x640xf64>
  %y = aten.matmul %weights, %q : tensor<2x640x2xf64>
  return %y : tensor<2x640x2xf64>
}

// CHECK-LABEL: @softmax_across_heads_stays_whole(
// CHECK-NEXT: %scores = aten.matmul %q, %k :
// CHECK-NEXT: %weights = aten._softmax %scores, dim = 0, half_to_float = false :
// CHECK-NEXT: %y = aten.matmul %weights, %q :
func.func @softmax_across_heads_stays_whole(%q: tensor<4x?x2xf32, #aten.dims<n where n in [2, 700]>>, %k: tensor<4x2x?xf32, #aten.dims<n where n in [2, 700]>>) -> tensor<4x?x2xf32, #aten.dims<n where n in [2, 700]>> {
  %scores = aten.matmul %q, %k : tensor<4x?x?xf32, #aten.dims<n, n where n in [2, 700]>>
  %weights = aten._softmax %scores, dim = 0, half_to_float = false : tensor<4x?x?xf32, #aten.dims<n, n where n in [2, 700]>>
  %y = aten.matmul %weights, %q : tensor<4x?x2xf32, #aten.dims<n where n in [2, 700]>>
  return %y : tensor<4x?x2xf32, #aten.dims<n where n in [2, 700]>>
}

// CHECK-LABEL: @scores_that_no_product_makes_stay_whole(
// CHECK-NEXT: %weights = aten._softmax %scores, dim = 2, half_to_float = false :
// CHECK-NEXT: %y = aten.matmul %weights, %v :
func.func @scores_that_no_product_makes_stay_whole(%scores: tensor<4x?x?xf32, #aten.dims<n, n where n in [2, 700]>>, %v: tensor<4x?x2xf32, #aten.dims<n where n in [2, 700]>>) -> tensor<4x?x2xf32, #aten.dims<n where n in [2, 700]>> {
  %weights = aten._softmax %scores, dim = 2, half_to_float = false : tensor<4x?x?xf32, #aten.dims<n, n where n in [2, 700]>>
  %y = aten.matmul %weights, %v : tensor<4x?x2xf32, #aten.dims<n where n in [2, 700]>>
  return %y : tensor<4x?x2xf32, #aten.dims<n where n in [2, 700]>>
}

// CHECK-LABEL: @scores_from_a_vector_stay_whole(
// CHECK-NEXT: %scores = aten.matmul %pairs, %direction :
// CHECK-NEXT: %weights = aten._softmax %scores, dim = 2, half_to_float = false :
// CHECK-NEXT: %y = aten.matmul %weights, %v :
func.func @scores_from_a_vector_stay_whole(%pairs: tensor<4x?x?x2xf32, #aten.dims<n, n where n in [2, 700]>>, %direction: tensor<2xf32>, %v: tensor<4x?x2xf32, #aten.dims<n where n in [2, 700]>>) -> tensor<4x?x2xf32, #aten.dims<n where n in [2, 700]>> {
  %scores = aten.matmul %pairs, %direction : tensor<4x?x?xf32, #aten.dims<n, n where n in [2, 700]>>
  %weights = aten._softmax %scores, dim = 2, half_to_float = false : tensor<4x?x?xf32, #aten.dims<n, n where n in [2, 700]>>
  %y = aten.matmul %weights, %v : tensor<4x?x2xf32, #aten.dims<n where n in [2, 700]>>
  return %y : tensor<4x?x2xf32, #aten.dims<n where n in [2, 700]>>
}

// CHECK-LABEL: @weights_that_serve_several_batches_of_values_stay_whole(
// CHECK-NEXT: %scores = aten.matmul %q, %k :
// CHECK-NEXT: %weights = aten._softmax %scores, dim = 2, half_to_float = false :
// CHECK-NEXT: %y = aten.matmul %weights, %v :
func.func @weights_that_serve_several_batches_of_values_stay_whole(%q: tensor<4x?x2xf32, #aten.dims<n where n in [2, 700]>>, %k: tensor<4x2x?xf32, #aten.dims<n where n in [2, 700]>>, %v: tensor<3x4x?x2xf32, #aten.dims<n where n in [2, 700]>>) -> tensor<3x4x?x2xf32, #aten.dims<n where n in [2, 700]>> {
  %scores = aten.matmul %q, %k : tensor<4x?x?xf32, #aten.dims<n, n where n in [2, 700]>>
  %weights = aten._softmax %scores, dim = 2, half_to_float = false : tensor<4x?x?xf32, #aten.dims<n, n where n in [2, 700]>>
  %y = aten.matmul %weights, %v : tensor<3x4x?x2xf32, #aten.dims<n where n in [2, 700]>>
  return %y : tensor<3x4x?x2xf32, #aten.dims<n where n in [2, 700]>>
}

// CHECK-LABEL: @one_head_of_varying_length_has_nothing_to_cut(
// CHECK-NEXT: %scores = aten.matmul %q, %k :
// CHECK-NEXT: %weights = aten._softmax %scores, dim = 1, half_to_float = false :
// CHECK-NEXT: %y = aten.matmul %weights, %q :
func.func @one_head_of_varying_length_has_nothing_to_cut(%q: tensor<?x2xf32, #aten.dims<n where n in [2, 1400]>>, %k: tensor<2x?xf32, #aten.dims<n where n in [2, 1400]>>) -> tensor<?x2xf32, #aten.dims<n where n in [2, 1400]>> {
  %scores = aten.matmul %q, %k : tensor<?x?xf32, #aten.dims<n, n where n in [2, 1400]>>
  %weights = aten._softmax %scores, dim = 1, half_to_float = false : tensor<?x?xf32, #aten.dims<n, n where n in [2, 1400]>>
  %y = aten.matmul %weights, %q : tensor<?x2xf32, #aten.dims<n where n in [2, 1400]>>
  return %y : tensor<?x2xf32, #aten.dims<n where n in [2, 1400]>>
}
