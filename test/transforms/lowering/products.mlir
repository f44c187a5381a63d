// RUN: xdsl-opt %s -p convert-aten-to-xnnpack | filecheck %s

// CHECK-LABEL: @linear_with_its_relu(
// CHECK: [[C:%.*]] = prim.constant {{\[}}[5.0, -1.0, -2.0], [3.0, 3.0, 5.0]] : tensor<2x3xf32>
// CHECK: [[C_2:%.*]] = prim.constant [3.0, -3.0] : tensor<2xf32>
// CHECK: [[FC:%.*]] = xnnpack.fully_connected %x, [[C]], [[C_2]], output_min = 0.0 :
// CHECK: return [[FC]]
func.func @linear_with_its_relu(%x: tensor<2x5x3xf32>) -> tensor<2x5x2xf32> {
  %w = prim.constant [[5.0, -1.0, -2.0], [3.0, 3.0, 5.0]] : tensor<2x3xf32>
  %b = prim.constant [3.0, -3.0] : tensor<2xf32>
  %0 = aten.linear %x, %w, %b : tensor<2x5x2xf32>
  %1 = aten.relu %0 : tensor<2x5x2xf32>
  return %1 : tensor<2x5x2xf32>
}

// CHECK-LABEL: @half_precision_weight_stays_short(
// CHECK: [[C:%.*]] = prim.constant 0.5 : tensor<64x64xf16>
// CHECK: [[FC:%.*]] = xnnpack.fully_connected %x, [[C]] :
// CHECK-NOT: xnnpack.convert
// CHECK: return [[FC]]
func.func @half_precision_weight_stays_short(%x: tensor<2x64xf32>) -> tensor<2x64xf32> {
  %w = prim.constant 0.5 : tensor<64x64xf16>
  %0 = aten._to_copy %w, dtype = f32 : tensor<64x64xf32>
  %1 = aten.linear %x, %0 : tensor<2x64xf32>
  return %1 : tensor<2x64xf32>
}

// CHECK-LABEL: @weight_computed_at_run_time_stays(
// CHECK: [[LINEAR:%.*]] = aten.linear %x, %w {declined = "the weight is not a constant"} :
// CHECK: return [[LINEAR]]
func.func @weight_computed_at_run_time_stays(%x: tensor<2x3xf32>, %w: tensor<4x3xf32>) -> tensor<2x4xf32> {
  %0 = aten.linear %x, %w : tensor<2x4xf32>
  return %0 : tensor<2x4xf32>
}

// CHECK-LABEL: @batches_broadcast(
// CHECK: [[BMM:%.*]] = xnnpack.batch_matrix_multiply %x, %y : tensor<2x5x2x4xf32>
// CHECK: return [[BMM]]
func.func @batches_broadcast(%x: tensor<2x1x2x3xf32>, %y: tensor<5x3x4xf32>) -> tensor<2x5x2x4xf32> {
  %0 = aten.matmul %x, %y : tensor<2x5x2x4xf32>
  return %0 : tensor<2x5x2x4xf32>
}

// CHECK-LABEL: @transposed_right_side_is_read_in_place(
// CHECK: [[BMM:%.*]] = xnnpack.batch_matrix_multiply %x, %y, transpose_b = true :
// CHECK-NOT: xnnpack.transpose
// CHECK: return [[BMM]]
func.func @transposed_right_side_is_read_in_place(%x: tensor<2x5x3xf32>, %y: tensor<2x4x3xf32>) -> tensor<2x5x4xf32> {
  %0 = aten.permute %y, dims = [0, 2, 1] : tensor<2x3x4xf32>
  %1 = aten.bmm %x, %0 : tensor<2x5x4xf32>
  return %1 : tensor<2x5x4xf32>
}

// CHECK-LABEL: @integers_stay(
// CHECK: [[MM:%.*]] = aten.mm %x, %y {declined = "XNNPACK does not do this in i64"} :
// CHECK: return [[MM]]
func.func @integers_stay(%x: tensor<2x3xi64>, %y: tensor<3x2xi64>) -> tensor<2x2xi64> {
  %0 = aten.mm %x, %y : tensor<2x2xi64>
  return %0 : tensor<2x2xi64>
}
