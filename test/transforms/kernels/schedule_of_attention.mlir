// RUN: xdsl-opt %s -p 'fuse-kernels{target="avx512"},chain-kernels,schedule-kernels' | filecheck %s

!queries = tensor<?x4xf32, #aten.dims<n where n in [1, 48]>>
!scores = tensor<?x48xf32, #aten.dims<n where n in [1, 48]>>
!result = tensor<?x64xf32, #aten.dims<n where n in [1, 48]>>

// The second product takes the first one's rows, and eight of them would not fit beside its four vectors.
// CHECK-LABEL: @both_products_fit_the_registers(
// CHECK: aten.matmul {{.*}}rows = 6,
// CHECK: aten.matmul {{.*}}rows = 6, vectors = 4
func.func @both_products_fit_the_registers(%q: !queries, %k: tensor<4x48xf32>, %v: tensor<48x64xf32>) -> !result {
  %0 = aten.matmul %q, %k : !scores
  %1 = aten._softmax %0, dim = -1, half_to_float = false : !scores
  %2 = aten.matmul %1, %v : !result
  return %2 : !result
}

// CHECK-LABEL: @alone_the_first_is_taller(
// CHECK: aten.matmul {{.*}}rows = 8, vectors = 3
func.func @alone_the_first_is_taller(%q: !queries, %k: tensor<4x48xf32>) -> !scores {
  %0 = aten.matmul %q, %k : !scores
  return %0 : !scores
}
