// RUN: xdsl-opt %s -p convert-aten-to-xnnpack | filecheck %s

// CHECK-LABEL: func.func @mean_that_is_subtracted_sums_in_shares(
// CHECK:         [[SHARES:%.*]] = xnnpack.fully_connected %x, {{.*}} : tensor<3x16xf32>
// CHECK:         xnnpack.fully_connected [[SHARES]], {{.*}} : tensor<3x1xf32>
func.func @mean_that_is_subtracted_sums_in_shares(%x: tensor<3x40xf32>) -> tensor<3x40xf32> {
  %0 = aten.mean.dim %x, dim = [1], keepdim = true : tensor<3x1xf32>
  %1 = aten.sub.Tensor %x, %0 : tensor<3x40xf32>
  func.return %1 : tensor<3x40xf32>
}

// The zeros between the shares would turn an infinite mean into NaN.
// CHECK-LABEL: func.func @mean_that_is_returned_is_one_sum(
// CHECK:         xnnpack.fully_connected %x, {{.*}} : tensor<3x1xf32>
func.func @mean_that_is_returned_is_one_sum(%x: tensor<3x40xf32>) -> tensor<3x1xf32> {
  %0 = aten.mean.dim %x, dim = [1], keepdim = true : tensor<3x1xf32>
  func.return %0 : tensor<3x1xf32>
}
