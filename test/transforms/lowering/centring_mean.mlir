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

// CHECK-LABEL: @mean_of_a_short_row_is_one_sum(
// CHECK: xnnpack.fully_connected %x, {{.*}} : tensor<3x1xf32>
func.func @mean_of_a_short_row_is_one_sum(%x: tensor<3x32xf32>) -> tensor<3x32xf32> {
  %mean = aten.mean.dim %x, dim = [1], keepdim = true : tensor<3x1xf32>
  %y = aten.sub.Tensor %x, %mean : tensor<3x32xf32>
  return %y : tensor<3x32xf32>
}

// CHECK-LABEL: @mean_in_f64_stays(
// CHECK-NEXT: %mean = aten.mean.dim %x, dim = [1], keepdim = true {declined = "XNNPACK does not do this in f64"} :
func.func @mean_in_f64_stays(%x: tensor<3x40xf64>) -> tensor<3x40xf64> {
  %mean = aten.mean.dim %x, dim = [1], keepdim = true : tensor<3x1xf64>
  %y = aten.sub.Tensor %x, %mean : tensor<3x40xf64>
  return %y : tensor<3x40xf64>
}

// CHECK-LABEL: func.func @many_long_rows_are_folded_first(
// CHECK:         xnnpack.depthwise_conv2d {{.*}} kernel = [1, 4], {{.*}} : tensor<1x8x5x144xf32>
// CHECK:         xnnpack.depthwise_conv2d {{.*}} kernel = [1, 3], {{.*}} : tensor<1x8x5x48xf32>
// CHECK:         xnnpack.fully_connected {{.*}} : tensor<1x8x5x1xf32>
func.func @many_long_rows_are_folded_first(%x: tensor<40x576xf32>) -> tensor<40xf32> {
  %0 = aten.mean.dim %x, dim = [1] : tensor<40xf32>
  func.return %0 : tensor<40xf32>
}

// A kernel of 5 taps would read into the next row, and pass its NaN on.
// CHECK-LABEL: func.func @row_of_five_parts_is_one_sum(
// CHECK-NOT:     xnnpack.depthwise_conv2d
// CHECK:         xnnpack.fully_connected %x
func.func @row_of_five_parts_is_one_sum(%x: tensor<40x160xf32>) -> tensor<40xf32> {
  %0 = aten.mean.dim %x, dim = [1] : tensor<40xf32>
  func.return %0 : tensor<40xf32>
}
