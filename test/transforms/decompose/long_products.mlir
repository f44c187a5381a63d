// RUN: xdsl-opt %s -p decompose | filecheck %s

// CHECK-LABEL: @a_long_product_is_summed_in_blocks(
// CHECK: [[BLOCKS:%.*]] = aten.matmul {{.*}} : tensor<5x2x3xf32>
// CHECK-NEXT: aten.sum.dim_IntList [[BLOCKS]], dim = [0]
func.func @a_long_product_is_summed_in_blocks(%x: tensor<2x5000xf32>, %y: tensor<5000x3xf32>) -> tensor<2x3xf32> {
  %0 = aten.matmul %x, %y : tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}

// CHECK-LABEL: @a_product_of_usual_depth_stays(
// CHECK-NEXT: aten.matmul %x, %y
func.func @a_product_of_usual_depth_stays(%x: tensor<2x4096xf32>, %y: tensor<4096x3xf32>) -> tensor<2x3xf32> {
  %0 = aten.matmul %x, %y : tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}

// CHECK-LABEL: @a_long_product_in_f64_stays(
// CHECK-NEXT: %product = aten.matmul %x, %y {declined = "XNNPACK does not do this in f64"} :
func.func @a_long_product_in_f64_stays(%x: tensor<2x5000xf64>, %y: tensor<5000x3xf64>) -> tensor<2x3xf64> {
  %product = aten.matmul %x, %y : tensor<2x3xf64>
  return %product : tensor<2x3xf64>
}

// CHECK-LABEL: @attention_over_a_growing_cache_stays(
// CHECK: %product = aten.matmul %weights, %values {declined = "attention must stay in one subgraph"} :
func.func @attention_over_a_growing_cache_stays(%scores: tensor<2x?xf32, #aten.dims<n where n in [2, 5000]>>, %values: tensor<?x3xf32, #aten.dims<n where n in [2, 5000]>>) -> tensor<2x3xf32> {
  %weights = aten._softmax %scores, dim = 1, half_to_float = false : tensor<2x?xf32, #aten.dims<n where n in [2, 5000]>>
  %product = aten.matmul %weights, %values : tensor<2x3xf32>
  return %product : tensor<2x3xf32>
}

// CHECK-LABEL: @a_long_layer_with_weights_of_one_sign_is_summed_in_blocks(
// CHECK-NOT: aten.linear
// CHECK: aten.sum.dim_IntList
func.func @a_long_layer_with_weights_of_one_sign_is_summed_in_blocks(%x: tensor<2x5000xf32>) -> tensor<2x3xf32> {
  %w = prim.constant 0.1 : tensor<3x5000xf32>
  %0 = aten.linear %x, %w : tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}

// CHECK-LABEL: @a_long_layer_whose_signs_differ_stays(
// CHECK: aten.linear %x
func.func @a_long_layer_whose_signs_differ_stays(%x: tensor<2x5000xf32>) -> tensor<2x1xf32> {
  %plus = prim.constant 0.1 : tensor<1x2500xf32>
  %minus = prim.constant -0.1 : tensor<1x2500xf32>
  %w = aten.cat [%plus, %minus], dim = 1 : tensor<1x5000xf32>
  %0 = aten.linear %x, %w : tensor<2x1xf32>
  return %0 : tensor<2x1xf32>
}

// CHECK-LABEL: @a_long_product_with_a_weight_is_judged_as_a_layer(
// CHECK: aten.linear %x
func.func @a_long_product_with_a_weight_is_judged_as_a_layer(%x: tensor<2x5000xf32>) -> tensor<2x1xf32> {
  %plus = prim.constant 0.1 : tensor<2500x1xf32>
  %minus = prim.constant -0.1 : tensor<2500x1xf32>
  %w = aten.cat [%plus, %minus] : tensor<5000x1xf32>
  %product = aten.matmul %x, %w : tensor<2x1xf32>
  return %product : tensor<2x1xf32>
}

// CHECK-LABEL: @a_long_layer_in_f64_stays(
// CHECK: %y = aten.linear %x, %w {declined = "XNNPACK does not do this in f64"} :
func.func @a_long_layer_in_f64_stays(%x: tensor<2x5000xf64>) -> tensor<2x3xf64> {
  %w = prim.constant 0.1 : tensor<3x5000xf64>
  %y = aten.linear %x, %w : tensor<2x3xf64>
  return %y : tensor<2x3xf64>
}
