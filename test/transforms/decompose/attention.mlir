// RUN: xdsl-opt %s -p decompose | filecheck %s

// CHECK-LABEL: @plain(
// CHECK: [[MATMUL:%.*]] = aten.matmul {{%.*}}, {{%.*}} :
// CHECK: [[SOFTMAX:%.*]] = aten._softmax [[MATMUL]], dim = 3, half_to_float = false {prim.of_attention} :
// CHECK: [[MATMUL_2:%.*]] = aten.matmul [[SOFTMAX]], %v :
// CHECK: return [[MATMUL_2]]
func.func @plain(%q: tensor<1x2x3x4xf32>, %k: tensor<1x2x5x4xf32>, %v: tensor<1x2x5x6xf32>) -> tensor<1x2x3x6xf32> {
  %0 = aten.scaled_dot_product_attention %q, %k, %v : tensor<1x2x3x6xf32>
  return %0 : tensor<1x2x3x6xf32>
}

// CHECK-LABEL: @causal_mask_is_a_constant(
// CHECK: [[MATMUL:%.*]] = aten.matmul {{%.*}}, {{%.*}} :
// CHECK: [[C:%.*]] = prim.constant {{\[}}[0.0, -inf], [0.0, 0.0]] : tensor<2x2xf32>
// CHECK: [[ADD:%.*]] = aten.add.Tensor [[MATMUL]], [[C]] {prim.hides_nan} :
// CHECK: [[SOFTMAX:%.*]] = aten._softmax [[ADD]], dim = 3, half_to_float = false {prim.of_attention} :
// CHECK: [[MATMUL_2:%.*]] = aten.matmul [[SOFTMAX]], %v :
// CHECK: return [[MATMUL_2]]
func.func @causal_mask_is_a_constant(%q: tensor<1x2x2x4xf32>, %k: tensor<1x2x2x4xf32>, %v: tensor<1x2x2x4xf32>) -> tensor<1x2x2x4xf32> {
  %0 = aten.scaled_dot_product_attention %q, %k, %v, is_causal = true : tensor<1x2x2x4xf32>
  return %0 : tensor<1x2x2x4xf32>
}

// CHECK-LABEL: @row_that_a_boolean_mask_hides_gives_zeros(
// CHECK: [[ADD:%.*]] = aten.add.Tensor {{%.*}}, {{%.*}} :
// CHECK: [[SOFTMAX:%.*]] = aten._softmax [[ADD]], dim = 3, half_to_float = false {prim.of_attention} :
// CHECK: [[MATMUL:%.*]] = aten.matmul [[SOFTMAX]], %v :
// CHECK: [[MUL:%.*]] = aten.mul.Tensor [[MATMUL]], {{%.*}} :
// CHECK: return [[MUL]]
func.func @row_that_a_boolean_mask_hides_gives_zeros(%q: tensor<1x2x6x4xf32>, %k: tensor<1x2x2x4xf32>, %v: tensor<1x2x2x4xf32>, %mask: tensor<6x2xi1>) -> tensor<1x2x6x4xf32> {
  %0 = aten.scaled_dot_product_attention %q, %k, %v, %mask : tensor<1x2x6x4xf32>
  return %0 : tensor<1x2x6x4xf32>
}

// CHECK-LABEL: @row_that_an_additive_mask_hides_gives_zeros(
// CHECK: [[C:%.*]] = prim.constant {{\[}}[1.0], [0.0]] : tensor<2x1xf32>
// CHECK: [[C_2:%.*]] = prim.constant {{\[}}[0.0, -inf], [-0.0, -0.0]] : tensor<2x2xf32>
// CHECK: [[ADD:%.*]] = aten.add.Tensor {{%.*}}, [[C_2]] :
// CHECK: [[SOFTMAX:%.*]] = aten._softmax [[ADD]], dim = 3, half_to_float = false {prim.of_attention} :
// CHECK: [[MATMUL:%.*]] = aten.matmul [[SOFTMAX]], %v :
// CHECK: [[MUL:%.*]] = aten.mul.Tensor [[MATMUL]], [[C]] :
// CHECK: return [[MUL]]
func.func @row_that_an_additive_mask_hides_gives_zeros(%q: tensor<1x2x2x4xf32>, %k: tensor<1x2x2x4xf32>, %v: tensor<1x2x2x4xf32>) -> tensor<1x2x2x4xf32> {
  %mask = prim.constant [[0.0, -inf], [-inf, -inf]] : tensor<2x2xf32>
  %0 = aten.scaled_dot_product_attention %q, %k, %v, %mask : tensor<1x2x2x4xf32>
  return %0 : tensor<1x2x2x4xf32>
}

// CHECK-LABEL: @grouped_queries_share_their_keys(
// CHECK: aten.matmul {{%.*}}, {{%.*}} : tensor<1x2x6x5xf32>
// CHECK: aten._softmax {{%.*}}, dim = 3, half_to_float = false {prim.of_attention} :
// CHECK: aten.matmul {{%.*}}, %v : tensor<1x2x6x4xf32>
// CHECK-NOT: aten.expand
// CHECK: return
func.func @grouped_queries_share_their_keys(%q: tensor<1x4x3x4xf32>, %k: tensor<1x2x5x4xf32>, %v: tensor<1x2x5x4xf32>) -> tensor<1x4x3x4xf32> {
  %0 = aten.scaled_dot_product_attention %q, %k, %v, enable_gqa = true : tensor<1x4x3x4xf32>
  return %0 : tensor<1x4x3x4xf32>
}

// CHECK-LABEL: @dropout_in_attention_stays(
// CHECK: [[SCALED_DOT_PRODUCT_ATTENTION:%.*]] = aten.scaled_dot_product_attention %q, %q, %q, dropout_p = 0.5 {declined = "the model is in training mode; call model.eval() before exporting"} :
// CHECK: return [[SCALED_DOT_PRODUCT_ATTENTION]]
func.func @dropout_in_attention_stays(%q: tensor<1x2x3x4xf32>) -> tensor<1x2x3x4xf32> {
  %0 = aten.scaled_dot_product_attention %q, %q, %q, dropout_p = 0.5 : tensor<1x2x3x4xf32>
  return %0 : tensor<1x2x3x4xf32>
}

// CHECK-LABEL: @safe_softmax(
// CHECK: [[MAXIMUM:%.*]] = aten.maximum {{%.*}}, {{%.*}} :
// CHECK: [[SOFTMAX:%.*]] = aten._softmax [[MAXIMUM]], dim = 1, half_to_float = false {prim.of_attention} :
// CHECK: [[MUL:%.*]] = aten.mul.Tensor [[SOFTMAX]], {{%.*}} :
// CHECK: return [[MUL]]
func.func @safe_softmax(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %mask = prim.constant [[0.0], [-inf]] : tensor<2x1xf32>
  %0 = aten.add.Tensor %x, %mask : tensor<2x3xf32>
  %1 = aten._safe_softmax %0, dim = -1 : tensor<2x3xf32>
  return %1 : tensor<2x3xf32>
}

// CHECK-LABEL: @decomposed_safe_softmax_is_recognised(
// CHECK: [[SOFTMAX:%.*]] = aten._softmax {{%.*}}, dim = 1, half_to_float = false {prim.of_attention} :
// CHECK: [[MUL:%.*]] = aten.mul.Tensor [[SOFTMAX]], {{%.*}} :
// CHECK-NOT: aten.where.self
// CHECK-NOT: aten.any
// CHECK: return [[MUL]]
func.func @decomposed_safe_softmax_is_recognised(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %zero = prim.constant 0.0 : tensor<f32>
  %weights = aten._softmax %x, dim = -1, half_to_float = false : tensor<2x3xf32>
  %0 = aten.eq.Scalar %x, other = -inf : tensor<2x3xi1>
  %1 = aten.logical_not %0 : tensor<2x3xi1>
  %2 = aten.any.dim %1, dim = -1, keepdim = true : tensor<2x1xi1>
  %3 = aten.logical_not %2 : tensor<2x1xi1>
  %4 = aten.where.self %3, %zero, %weights : tensor<2x3xf32>
  return %4 : tensor<2x3xf32>
}

// CHECK-LABEL: @test_along_another_axis_stays(
// CHECK: [[SOFTMAX:%.*]] = aten._softmax %x, dim = -1, half_to_float = false :
// CHECK: [[EQ:%.*]] = aten.eq.Scalar %x, other = -inf :
// CHECK: [[LOGICAL_NOT:%.*]] = aten.logical_not [[EQ]] :
// CHECK: [[ANY:%.*]] = aten.any.dim [[LOGICAL_NOT]], dim = 0, keepdim = true :
// CHECK: [[LOGICAL_NOT_2:%.*]] = aten.logical_not [[ANY]] :
// CHECK: [[WHERE:%.*]] = aten.where.self [[LOGICAL_NOT_2]], {{%.*}}, [[SOFTMAX]] :
// CHECK: return [[WHERE]]
func.func @test_along_another_axis_stays(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %zero = prim.constant 0.0 : tensor<f32>
  %weights = aten._softmax %x, dim = -1, half_to_float = false : tensor<3x3xf32>
  %0 = aten.eq.Scalar %x, other = -inf : tensor<3x3xi1>
  %1 = aten.logical_not %0 : tensor<3x3xi1>
  %2 = aten.any.dim %1, dim = 0, keepdim = true : tensor<1x3xi1>
  %3 = aten.logical_not %2 : tensor<1x3xi1>
  %4 = aten.where.self %3, %zero, %weights : tensor<3x3xf32>
  return %4 : tensor<3x3xf32>
}

// Each mask is the test for hidden rows with one more step left out.
// CHECK-LABEL: @masks_that_test_no_scores_stay(
// CHECK: %a = aten.where.self %none_shown, %zero, %weights :
// CHECK: %b = aten.where.self %none_masked, %zero, %weights :
// CHECK-NEXT: %c = aten.where.self %shown, %zero, %weights :
// CHECK-NEXT: %d = aten.where.self %mask, %zero, %weights :
func.func @masks_that_test_no_scores_stay(%x: tensor<2x3xf32>, %mask: tensor<2x3xi1>) -> (tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>) {
  %zero = prim.constant 0.0 : tensor<f32>
  %weights = aten._softmax %x, dim = 1, half_to_float = false : tensor<2x3xf32>
  %shown = aten.logical_not %mask : tensor<2x3xi1>
  %some_shown = aten.any.dim %shown, dim = 1, keepdim = true : tensor<2x1xi1>
  %none_shown = aten.logical_not %some_shown : tensor<2x1xi1>
  %a = aten.where.self %none_shown, %zero, %weights : tensor<2x3xf32>
  %some_masked = aten.any.dim %mask, dim = 1, keepdim = true : tensor<2x1xi1>
  %none_masked = aten.logical_not %some_masked : tensor<2x1xi1>
  %b = aten.where.self %none_masked, %zero, %weights : tensor<2x3xf32>
  %c = aten.where.self %shown, %zero, %weights : tensor<2x3xf32>
  %d = aten.where.self %mask, %zero, %weights : tensor<2x3xf32>
  return %a, %b, %c, %d : tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>
}

// CHECK-LABEL: @hidden_rows_filled_with_ones_stay(
// CHECK: %y = aten.where.self %none, %one, %weights :
func.func @hidden_rows_filled_with_ones_stay(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %one = prim.constant 1.0 : tensor<f32>
  %weights = aten._softmax %x, dim = 1, half_to_float = false : tensor<2x3xf32>
  %hidden = aten.eq.Scalar %x, other = -inf : tensor<2x3xi1>
  %shown = aten.logical_not %hidden : tensor<2x3xi1>
  %some = aten.any.dim %shown, dim = 1, keepdim = true : tensor<2x1xi1>
  %none = aten.logical_not %some : tensor<2x1xi1>
  %y = aten.where.self %none, %one, %weights : tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}
