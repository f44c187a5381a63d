// RUN: xdsl-opt %s -p decompose | filecheck %s

// CHECK-LABEL: @bmm(
// CHECK: [[MATMUL:%.*]] = aten.matmul %x, %y :
// CHECK: return [[MATMUL]]
func.func @bmm(%x: tensor<2x2x3xf32>, %y: tensor<2x3x4xf32>) -> tensor<2x2x4xf32> {
  %0 = aten.bmm %x, %y : tensor<2x2x4xf32>
  return %0 : tensor<2x2x4xf32>
}

// CHECK-LABEL: @addmm_with_weights_is_linear(
// CHECK: [[C:%.*]] = prim.constant [-2.0, 2.0] : tensor<2xf32>
// CHECK: [[C_2:%.*]] = prim.constant {{\[}}[5.0, -4.0, -4.0], [-1.0, 4.0, 4.0]] : tensor<2x3xf32>
// CHECK: [[LINEAR:%.*]] = aten.linear %x, [[C_2]], [[C]] :
// CHECK: return [[LINEAR]]
func.func @addmm_with_weights_is_linear(%x: tensor<2x3xf32>) -> tensor<2x2xf32> {
  %w = prim.constant [[5.0, -1.0], [-4.0, 4.0], [-4.0, 4.0]] : tensor<3x2xf32>
  %b = prim.constant [-2.0, 2.0] : tensor<2xf32>
  %0 = aten.addmm %b, %x, %w : tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}

// CHECK-LABEL: @addmm_with_scales(
// CHECK: [[MATMUL:%.*]] = aten.matmul %x, %y :
// CHECK: [[C:%.*]] = prim.constant 2.0 : tensor<f32>
// CHECK: [[MUL:%.*]] = aten.mul.Tensor [[MATMUL]], [[C]] :
// CHECK: [[C_2:%.*]] = prim.constant 0.5 : tensor<f32>
// CHECK: [[MUL_2:%.*]] = aten.mul.Tensor %c, [[C_2]] :
// CHECK: [[ADD:%.*]] = aten.add.Tensor [[MUL]], [[MUL_2]] :
// CHECK: return [[ADD]]
func.func @addmm_with_scales(%c: tensor<4xf32>, %x: tensor<2x3xf32>, %y: tensor<3x4xf32>) -> tensor<2x4xf32> {
  %0 = aten.addmm %c, %x, %y, beta = 0.5, alpha = 2 : tensor<2x4xf32>
  return %0 : tensor<2x4xf32>
}

// CHECK-LABEL: @beta_zero_ignores_a_nan(
// CHECK: [[MATMUL:%.*]] = aten.matmul %x, %y :
// CHECK-NOT: aten.add.Tensor
// CHECK: return [[MATMUL]]
func.func @beta_zero_ignores_a_nan(%x: tensor<2x2x3xf32>, %y: tensor<2x3x4xf32>) -> tensor<2x2x4xf32> {
  %c = prim.constant nan : tensor<4xf32>
  %0 = aten.baddbmm %c, %x, %y, beta = 0 : tensor<2x2x4xf32>
  return %0 : tensor<2x2x4xf32>
}

// CHECK-LABEL: @vectors_become_matrices(
// CHECK: [[VIEW:%.*]] = aten.view %x, size = [1, 3] :
// CHECK: [[VIEW_2:%.*]] = aten.view %y, size = [3, 1] :
// CHECK: [[MATMUL:%.*]] = aten.matmul [[VIEW]], [[VIEW_2]] :
// CHECK: [[VIEW_3:%.*]] = aten.view [[MATMUL]], size = [] :
// CHECK: return [[VIEW_3]]
func.func @vectors_become_matrices(%x: tensor<3xf32>, %y: tensor<3xf32>) -> tensor<f32> {
  %0 = aten.matmul %x, %y : tensor<f32>
  return %0 : tensor<f32>
}

// CHECK-LABEL: @product_with_a_weight_is_linear(
// CHECK: [[C:%.*]] = prim.constant {{\[}}[-4.0, 4.0, 2.0], [-2.0, 3.0, -4.0]] : tensor<2x3xf32>
// CHECK: [[LINEAR:%.*]] = aten.linear %x, [[C]] :
// CHECK: return [[LINEAR]]
func.func @product_with_a_weight_is_linear(%x: tensor<5x2x3xf32>) -> tensor<5x2x2xf32> {
  %w = prim.constant [[-4.0, -2.0], [4.0, 3.0], [2.0, -4.0]] : tensor<3x2xf32>
  %0 = aten.matmul %x, %w : tensor<5x2x2xf32>
  return %0 : tensor<5x2x2xf32>
}

// CHECK-LABEL: @product_with_a_batch_of_weights_stays(
// CHECK: [[MATMUL:%.*]] = aten.matmul %x, {{%.*}} :
// CHECK: return [[MATMUL]]
func.func @product_with_a_batch_of_weights_stays(%x: tensor<2x2x3xf32>) -> tensor<2x2x2xf32> {
  %w = prim.constant [[[3.0, 3.0], [4.0, -1.0], [-1.0, -4.0]], [[-4.0, -2.0], [4.0, 4.0], [-3.0, -1.0]]] : tensor<2x3x2xf32>
  %0 = aten.matmul %x, %w : tensor<2x2x2xf32>
  return %0 : tensor<2x2x2xf32>
}

// CHECK-LABEL: @linear_without_a_weight_is_matmul(
// CHECK: [[PERMUTE:%.*]] = aten.permute %w, dims = [1, 0] :
// CHECK: [[MATMUL:%.*]] = aten.matmul %x, [[PERMUTE]] :
// CHECK: [[ADD:%.*]] = aten.add.Tensor [[MATMUL]], %b :
// CHECK: return [[ADD]]
func.func @linear_without_a_weight_is_matmul(%x: tensor<2x3xf32>, %w: tensor<4x3xf32>, %b: tensor<4xf32>) -> tensor<2x4xf32> {
  %0 = aten.linear %x, %w, %b : tensor<2x4xf32>
  return %0 : tensor<2x4xf32>
}

// CHECK-LABEL: @bias_computed_at_run_time_is_added_apart(
// CHECK: [[C:%.*]] = prim.constant {{\[}}[-3.0, -3.0, 2.0], [-2.0, 4.0, 2.0]] : tensor<2x3xf32>
// CHECK: [[LINEAR:%.*]] = aten.linear %x, [[C]] :
// CHECK: [[ADD:%.*]] = aten.add.Tensor [[LINEAR]], %b :
// CHECK: return [[ADD]]
func.func @bias_computed_at_run_time_is_added_apart(%x: tensor<2x3xf32>, %b: tensor<2xf32>) -> tensor<2x2xf32> {
  %w = prim.constant [[-3.0, -3.0, 2.0], [-2.0, 4.0, 2.0]] : tensor<2x3xf32>
  %0 = aten.linear %x, %w, %b : tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}

// CHECK-LABEL: @plain_linear_stays(
// CHECK: [[LINEAR:%.*]] = aten.linear %x, {{%.*}}, {{%.*}} :
// CHECK: return [[LINEAR]]
func.func @plain_linear_stays(%x: tensor<2x3xf32>) -> tensor<2x2xf32> {
  %w = prim.constant [[5.0, -3.0, -3.0], [2.0, -1.0, -2.0]] : tensor<2x3xf32>
  %b = prim.constant [4.0, 2.0] : tensor<2xf32>
  %0 = aten.linear %x, %w, %b : tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}

// CHECK-LABEL: @views_around_linear_go(
// CHECK: [[C:%.*]] = prim.constant {{\[}}[-2.0, 4.0, 5.0], [3.0, 3.0, -2.0]] : tensor<2x3xf32>
// CHECK: [[LINEAR:%.*]] = aten.linear %x, [[C]] : tensor<2x5x2xf32>
// CHECK-NOT: aten.view
// CHECK: return [[LINEAR]]
func.func @views_around_linear_go(%x: tensor<2x5x3xf32>) -> tensor<2x5x2xf32> {
  %w = prim.constant [[-2.0, 4.0, 5.0], [3.0, 3.0, -2.0]] : tensor<2x3xf32>
  %0 = aten.view %x, size = [10, 3] : tensor<10x3xf32>
  %1 = aten.linear %0, %w : tensor<10x2xf32>
  %2 = aten.view %1, size = [2, 5, 2] : tensor<2x5x2xf32>
  return %2 : tensor<2x5x2xf32>
}

// CHECK-LABEL: @view_that_changes_the_rows_stays(
// CHECK: [[VIEW:%.*]] = aten.view %x, size = [5, 4] :
// CHECK: [[LINEAR:%.*]] = aten.linear [[VIEW]], {{%.*}} :
// CHECK: return [[LINEAR]]
func.func @view_that_changes_the_rows_stays(%x: tensor<2x5x2xf32>) -> tensor<5x2xf32> {
  %w = prim.constant [[-1.0, -3.0, 5.0, 3.0], [-1.0, 5.0, 5.0, 5.0]] : tensor<2x4xf32>
  %0 = aten.view %x, size = [5, 4] : tensor<5x4xf32>
  %1 = aten.linear %0, %w : tensor<5x2xf32>
  return %1 : tensor<5x2xf32>
}

// CHECK-LABEL: @expanded_batch_goes(
// CHECK: [[MATMUL:%.*]] = aten.matmul %x, %y :
// CHECK-NOT: aten.expand
// CHECK: return [[MATMUL]]
func.func @expanded_batch_goes(%x: tensor<5x2x3xf32>, %y: tensor<1x3x4xf32>) -> tensor<5x2x4xf32> {
  %0 = aten.expand %y, size = [5, 3, 4] : tensor<5x3x4xf32>
  %1 = aten.matmul %x, %0 : tensor<5x2x4xf32>
  return %1 : tensor<5x2x4xf32>
}

// CHECK-LABEL: @expanded_matrix_stays(
// CHECK: [[EXPAND:%.*]] = aten.expand %y, size = [3, 4] :
// CHECK: [[MATMUL:%.*]] = aten.matmul %x, [[EXPAND]] :
// CHECK: return [[MATMUL]]
func.func @expanded_matrix_stays(%x: tensor<2x3xf32>, %y: tensor<1x4xf32>) -> tensor<2x4xf32> {
  %0 = aten.expand %y, size = [3, 4] : tensor<3x4xf32>
  %1 = aten.matmul %x, %0 : tensor<2x4xf32>
  return %1 : tensor<2x4xf32>
}

// CHECK-LABEL: @views_around_bmm_go(
// CHECK: [[MATMUL:%.*]] = aten.matmul %x, %y : tensor<2x5x2x4xf32>
// CHECK-NOT: aten.view
// CHECK: return [[MATMUL]]
func.func @views_around_bmm_go(%x: tensor<2x5x2x3xf32>, %y: tensor<2x5x3x4xf32>) -> tensor<2x5x2x4xf32> {
  %left = aten.view %x, size = [10, 2, 3] : tensor<10x2x3xf32>
  %right = aten.view %y, size = [10, 3, 4] : tensor<10x3x4xf32>
  %0 = aten.bmm %left, %right : tensor<10x2x4xf32>
  %1 = aten.view %0, size = [2, 5, 2, 4] : tensor<2x5x2x4xf32>
  return %1 : tensor<2x5x2x4xf32>
}

// CHECK-LABEL: @views_of_different_batches_stay(
// CHECK: [[VIEW:%.*]] = aten.view %x, size = [10, 2, 3] :
// CHECK: [[VIEW_2:%.*]] = aten.view %y, size = [10, 3, 4] :
// CHECK: [[MATMUL:%.*]] = aten.matmul [[VIEW]], [[VIEW_2]] :
// CHECK: return [[MATMUL]]
func.func @views_of_different_batches_stay(%x: tensor<2x5x2x3xf32>, %y: tensor<5x2x3x4xf32>) -> tensor<10x2x4xf32> {
  %left = aten.view %x, size = [10, 2, 3] : tensor<10x2x3xf32>
  %right = aten.view %y, size = [10, 3, 4] : tensor<10x3x4xf32>
  %0 = aten.matmul %left, %right : tensor<10x2x4xf32>
  return %0 : tensor<10x2x4xf32>
}

// CHECK-LABEL: @views_that_make_the_batches_broadcast_stay(
// CHECK: %product = aten.matmul %down, %across :
func.func @views_that_make_the_batches_broadcast_stay(%x: tensor<2x3x1x2x2xf32>, %y: tensor<2x3x1x2x2xf32>) -> tensor<6x6x2x2xf32> {
  %down = aten.view %x, size = [6, 1, 2, 2] : tensor<6x1x2x2xf32>
  %across = aten.view %y, size = [1, 6, 2, 2] : tensor<1x6x2x2xf32>
  %product = aten.matmul %down, %across : tensor<6x6x2x2xf32>
  return %product : tensor<6x6x2x2xf32>
}

// CHECK-LABEL: @repeated_heads_are_not_copied(
// CHECK: aten.matmul {{%.*}}, {{%.*}} : tensor<1x2x10x6xf32>
// CHECK-NOT: aten.expand
// CHECK: return
func.func @repeated_heads_are_not_copied(%x: tensor<1x4x5x3xf32>, %v: tensor<1x2x1x3x6xf32>) -> tensor<1x4x5x6xf32> {
  %0 = aten.expand %v, size = [1, 2, 2, 3, 6] : tensor<1x2x2x3x6xf32>
  %1 = aten.view %0, size = [1, 4, 3, 6] : tensor<1x4x3x6xf32>
  %2 = aten.matmul %x, %1 : tensor<1x4x5x6xf32>
  return %2 : tensor<1x4x5x6xf32>
}

// CHECK-LABEL: @interleaved_heads_stay(
// CHECK: [[EXPAND:%.*]] = aten.expand %v, size = [1, 2, 2, 3, 6] :
// CHECK: [[VIEW:%.*]] = aten.view [[EXPAND]], size = [1, 4, 3, 6] :
// CHECK: [[MATMUL:%.*]] = aten.matmul %x, [[VIEW]] :
// CHECK: return [[MATMUL]]
func.func @interleaved_heads_stay(%x: tensor<1x4x5x3xf32>, %v: tensor<1x1x2x3x6xf32>) -> tensor<1x4x5x6xf32> {
  %0 = aten.expand %v, size = [1, 2, 2, 3, 6] : tensor<1x2x2x3x6xf32>
  %1 = aten.view %0, size = [1, 4, 3, 6] : tensor<1x4x3x6xf32>
  %2 = aten.matmul %x, %1 : tensor<1x4x5x6xf32>
  return %2 : tensor<1x4x5x6xf32>
}

// CHECK-LABEL: @repeated_heads_between_two_varying_lengths_stay(
// CHECK: %scores = aten.matmul %q, %keys :
func.func @repeated_heads_between_two_varying_lengths_stay(%q: tensor<4x?x2xf32, #aten.dims<n where n in [2, 8]>>, %k: tensor<2x1x2x?xf32, #aten.dims<m where m in [2, 8]>>) -> tensor<4x?x?xf32, #aten.dims<n, m where n in [2, 8], m in [2, 8]>> {
  %repeated = aten.expand %k, size = [2, 2, 2, -1] : tensor<2x2x2x?xf32, #aten.dims<m where m in [2, 8]>>
  %keys = aten.view %repeated, size = [4, 2, -1] : tensor<4x2x?xf32, #aten.dims<m where m in [2, 8]>>
  %scores = aten.matmul %q, %keys : tensor<4x?x?xf32, #aten.dims<n, m where n in [2, 8], m in [2, 8]>>
  return %scores : tensor<4x?x?xf32, #aten.dims<n, m where n in [2, 8], m in [2, 8]>>
}
