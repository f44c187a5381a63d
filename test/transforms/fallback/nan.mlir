// RUN: xdsl-opt %s -p legalize-kernels | filecheck %s

// CHECK-LABEL: @a_second_pooling_finds_the_nan_that_the_kernel_drops(
// CHECK: aten.max_pool2d_with_indices %x
// CHECK: aten.ne.Tensor %x, %x
// CHECK: aten.max_pool2d_with_indices {{.*}}tuple<tensor<1x2x2x2xi64>, tensor<1x2x2x2xi64>>
// CHECK: [[NAN:%.*]] = prim.constant nan
// CHECK: aten.where.self {{%.*}}, [[NAN]]
func.func @a_second_pooling_finds_the_nan_that_the_kernel_drops(%x: tensor<1x2x4x4xf64>) -> tensor<1x2x2x2xf64> {
  %0 = aten.max_pool2d %x, kernel_size = [2] : tensor<1x2x2x2xf64>
  return %0 : tensor<1x2x2x2xf64>
}

// CHECK-LABEL: @log_softmax_of_one_number_keeps_nan(
// CHECK: xnnpack.multiply %x
// CHECK: aten._log_softmax %row
func.func @log_softmax_of_one_number_keeps_nan(%x: tensor<f32>, %row: tensor<3xf32>) -> (tensor<f32>, tensor<3xf32>) {
  %0 = aten._log_softmax %x, dim = 0, half_to_float = false : tensor<f32>
  %1 = aten._log_softmax %row, dim = 0, half_to_float = false : tensor<3xf32>
  return %0, %1 : tensor<f32>, tensor<3xf32>
}

// CHECK-LABEL: @only_the_sign_of_a_float_can_meet_nan(
// CHECK: aten.gt.Tensor %x
// CHECK-NOT: aten.sign %x
// CHECK: aten.sign %n
func.func @only_the_sign_of_a_float_can_meet_nan(%x: tensor<4xf32>, %n: tensor<4xi64>) -> (tensor<4xf32>, tensor<4xi64>) {
  %0 = aten.sign %x : tensor<4xf32>
  %1 = aten.sign %n : tensor<4xi64>
  return %0, %1 : tensor<4xf32>, tensor<4xi64>
}

// CHECK-LABEL: @only_a_count_of_differences_needs_their_sum_too(
// CHECK: aten._pdist_forward %x, p = 0.0
// CHECK-NEXT: aten._pdist_forward %x, p = 1.0
// CHECK: aten._pdist_forward %x, p = 3.0
// CHECK-NEXT: return
func.func @only_a_count_of_differences_needs_their_sum_too(%x: tensor<3x2xf32>) -> (tensor<3xf32>, tensor<3xf32>) {
  %0 = aten._pdist_forward %x, p = 0.0 : tensor<3xf32>
  %1 = aten._pdist_forward %x, p = 3.0 : tensor<3xf32>
  return %0, %1 : tensor<3xf32>, tensor<3xf32>
}

// CHECK-LABEL: @a_nan_coordinate_reads_the_border_or_stays_outside(
// CHECK: [[PLACES:%.*]] = aten.where.self {{%.*}}, %grid
// CHECK-NEXT: aten.grid_sampler_2d %x, [[PLACES]]
// CHECK-NEXT: aten.grid_sampler_2d %x, %grid, interpolation_mode = 1
// CHECK-NEXT: return
func.func @a_nan_coordinate_reads_the_border_or_stays_outside(%x: tensor<1x1x3x3xf32>, %grid: tensor<1x2x2x2xf32>) -> (tensor<1x1x2x2xf32>, tensor<1x1x2x2xf32>) {
  %0 = aten.grid_sampler_2d %x, %grid, interpolation_mode = 0, padding_mode = 1, align_corners = false : tensor<1x1x2x2xf32>
  %1 = aten.grid_sampler_2d %x, %grid, interpolation_mode = 1, padding_mode = 0, align_corners = false : tensor<1x1x2x2xf32>
  return %0, %1 : tensor<1x1x2x2xf32>, tensor<1x1x2x2xf32>
}
