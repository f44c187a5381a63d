// RUN: xdsl-opt %s -p legalize-kernels | filecheck %s

// CHECK-LABEL: @only_a_long_running_sum_is_taken_in_f64(
// CHECK: aten.cumsum {{.*}} : tensor<600xf64>
// CHECK: aten.cumsum %short{{.*}} : tensor<500xf32>
func.func @only_a_long_running_sum_is_taken_in_f64(%long: tensor<600xf32>, %short: tensor<500xf32>) -> (tensor<600xf32>, tensor<500xf32>) {
  %0 = aten.cumsum %long, dim = 0 : tensor<600xf32>
  %1 = aten.cumsum %short, dim = 0 : tensor<500xf32>
  return %0, %1 : tensor<600xf32>, tensor<500xf32>
}

// CHECK-LABEL: @a_long_mean_on_a_kernel_is_taken_in_f64(
// CHECK: aten.sum.dim_IntList {{.*}} : tensor<2xf64>
func.func @a_long_mean_on_a_kernel_is_taken_in_f64(%x: tensor<2x600xf32>) -> tensor<2xf32> {
  %0 = aten.mean.dim %x, dim = [1] {prim.keeps_subnormals} : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: @a_mean_on_xnnpack_stays_in_f32(
// CHECK-NOT: f64
// CHECK: return
func.func @a_mean_on_xnnpack_stays_in_f32(%x: tensor<2x600xf32>) -> tensor<2xf32> {
  %0 = aten.mean.dim %x, dim = [1] : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: @a_long_log_softmax_is_written_out(
// CHECK-NOT: aten._log_softmax
// CHECK: aten.log {{.*}} : tensor<2x1xf64>
func.func @a_long_log_softmax_is_written_out(%x: tensor<2x600xf32>) -> tensor<2x600xf32> {
  %0 = aten._log_softmax %x, dim = 1, half_to_float = false : tensor<2x600xf32>
  return %0 : tensor<2x600xf32>
}

// CHECK-LABEL: @only_a_long_product_is_taken_in_f64(
// CHECK: aten.prod.dim_int {{.*}} : tensor<2xf64>
// CHECK: aten.prod.dim_int %x, dim = 0 : tensor<600xf32>
func.func @only_a_long_product_is_taken_in_f64(%x: tensor<2x600xf32>) -> (tensor<2xf32>, tensor<600xf32>) {
  %0 = aten.prod.dim_int %x, dim = 1 : tensor<2xf32>
  %1 = aten.prod.dim_int %x, dim = 0 : tensor<600xf32>
  return %0, %1 : tensor<2xf32>, tensor<600xf32>
}
