// RUN: xdsl-opt %s -p convert-aten-to-xnnpack | filecheck %s

// CHECK-LABEL: @axes_that_broadcast_alike_merge(
// CHECK: xnnpack.add {{%.*}}, {{%.*}} : tensor<64x3xf32>
// CHECK: return
func.func @axes_that_broadcast_alike_merge(%x: tensor<2x2x2x2x2x2x3xf32>, %y: tensor<3xf32>) -> tensor<2x2x2x2x2x2x3xf32> {
  %0 = aten.add.Tensor %x, %y : tensor<2x2x2x2x2x2x3xf32>
  return %0 : tensor<2x2x2x2x2x2x3xf32>
}

// CHECK-LABEL: @axes_that_alternate_stay(
// CHECK: [[ADD:%.*]] = aten.add.Tensor %x, %y {declined = "XNNPACK's tensors have at most 6 axes"} :
// CHECK: return [[ADD]]
func.func @axes_that_alternate_stay(%x: tensor<2x2x2x2x2x2x2xf32>, %y: tensor<2x1x2x1x2x1x2xf32>) -> tensor<2x2x2x2x2x2x2xf32> {
  %0 = aten.add.Tensor %x, %y : tensor<2x2x2x2x2x2x2xf32>
  return %0 : tensor<2x2x2x2x2x2x2xf32>
}

// CHECK-LABEL: @six_axes_need_no_merging(
// CHECK: [[TANH:%.*]] = xnnpack.tanh %x :
// CHECK: return [[TANH]]
func.func @six_axes_need_no_merging(%x: tensor<2x2x2x2x2x3xf32>) -> tensor<2x2x2x2x2x3xf32> {
  %0 = aten.tanh %x : tensor<2x2x2x2x2x3xf32>
  return %0 : tensor<2x2x2x2x2x3xf32>
}

// CHECK-LABEL: @neighbours_move_as_one(
// CHECK: xnnpack.transpose {{%.*}}, perm = [1, 0] : tensor<6x32xf32>
// CHECK: return
func.func @neighbours_move_as_one(%x: tensor<2x2x2x2x2x2x3xf32>) -> tensor<2x3x2x2x2x2x2xf32> {
  %0 = aten.permute %x, dims = [5, 6, 0, 1, 2, 3, 4] : tensor<2x3x2x2x2x2x2xf32>
  return %0 : tensor<2x3x2x2x2x2x2xf32>
}

// CHECK-LABEL: @reversal_of_seven_axes(
// CHECK: xnnpack.transpose {{%.*}}, perm = [1, 0] :
// CHECK: xnnpack.transpose {{%.*}}, perm = [0, 2, 1] :
// CHECK-NOT: aten.permute
// CHECK: return
func.func @reversal_of_seven_axes(%x: tensor<2x2x2x2x2x2x3xf32>) -> tensor<3x2x2x2x2x2x2xf32> {
  %0 = aten.permute %x, dims = [6, 5, 4, 3, 2, 1, 0] : tensor<3x2x2x2x2x2x2xf32>
  return %0 : tensor<3x2x2x2x2x2x2xf32>
}

// CHECK-LABEL: @slice(
// CHECK: xnnpack.slice {{%.*}}, offsets = [0, 1, 0], sizes = [8, 2, 8] : tensor<8x2x8xf32>
// CHECK: return
func.func @slice(%x: tensor<2x2x2x3x2x2x2xf32>) -> tensor<2x2x2x2x2x2x2xf32> {
  %0 = aten.slice.Tensor %x, dim = 3, start = 1 : tensor<2x2x2x2x2x2x2xf32>
  return %0 : tensor<2x2x2x2x2x2x2xf32>
}

// CHECK-LABEL: @cat(
// CHECK: xnnpack.concatenate [{{%.*}}, {{%.*}}], axis = 1 : tensor<8x6x8xf32>
// CHECK: return
func.func @cat(%x: tensor<2x2x2x3x2x2x2xf32>) -> tensor<2x2x2x6x2x2x2xf32> {
  %0 = aten.cat [%x, %x], dim = 3 : tensor<2x2x2x6x2x2x2xf32>
  return %0 : tensor<2x2x2x6x2x2x2xf32>
}

// CHECK-LABEL: @pad(
// CHECK: xnnpack.pad {{%.*}}, before = [0, 1, 0], after = [0, 0, 0] : tensor<32x3x3xf32>
// CHECK: return
func.func @pad(%x: tensor<2x2x2x2x2x2x3xf32>) -> tensor<2x2x2x2x2x3x3xf32> {
  %0 = aten.constant_pad_nd %x, pad = [0, 0, 1, 0] : tensor<2x2x2x2x2x3x3xf32>
  return %0 : tensor<2x2x2x2x2x3x3xf32>
}

// CHECK-LABEL: @softmax(
// CHECK: xnnpack.softmax {{%.*}} : tensor<64x3xf32>
// CHECK: return
func.func @softmax(%x: tensor<2x2x2x2x2x2x3xf32>) -> tensor<2x2x2x2x2x2x3xf32> {
  %0 = aten._softmax %x, dim = -1, half_to_float = false : tensor<2x2x2x2x2x2x3xf32>
  return %0 : tensor<2x2x2x2x2x2x3xf32>
}

// CHECK-LABEL: @softmax_over_another_axis_stays(
// CHECK: [[SOFTMAX:%.*]] = aten._softmax %x, dim = 0, half_to_float = false {declined = "XNNPACK's softmax runs over the last axis"} :
// CHECK: return [[SOFTMAX]]
func.func @softmax_over_another_axis_stays(%x: tensor<2x2x2x2x2x2x3xf32>) -> tensor<2x2x2x2x2x2x3xf32> {
  %0 = aten._softmax %x, dim = 0, half_to_float = false : tensor<2x2x2x2x2x2x3xf32>
  return %0 : tensor<2x2x2x2x2x2x3xf32>
}

// CHECK-LABEL: @linear(
// CHECK: [[C:%.*]] = prim.constant {{\[}}[-2.0, 4.0, 1.0], [1.0, 4.0, -2.0]] : tensor<2x3xf32>
// CHECK: xnnpack.fully_connected {{%.*}}, [[C]] : tensor<64x2xf32>
// CHECK: return
func.func @linear(%x: tensor<2x2x2x2x2x2x3xf32>) -> tensor<2x2x2x2x2x2x2xf32> {
  %w = prim.constant [[-2.0, 4.0, 1.0], [1.0, 4.0, -2.0]] : tensor<2x3xf32>
  %0 = aten.linear %x, %w : tensor<2x2x2x2x2x2x2xf32>
  return %0 : tensor<2x2x2x2x2x2x2xf32>
}

// CHECK-LABEL: @matmul(
// CHECK: xnnpack.batch_matrix_multiply {{%.*}}, {{%.*}} : tensor<32x2x4xf32>
// CHECK: return
func.func @matmul(%x: tensor<2x2x2x2x2x2x3xf32>, %y: tensor<2x2x2x2x2x3x4xf32>) -> tensor<2x2x2x2x2x2x4xf32> {
  %0 = aten.matmul %x, %y : tensor<2x2x2x2x2x2x4xf32>
  return %0 : tensor<2x2x2x2x2x2x4xf32>
}

// CHECK-LABEL: @integers_stay(
// CHECK: [[NEG:%.*]] = aten.neg %x {declined = "XNNPACK does not do this in i64"} :
// CHECK: return [[NEG]]
func.func @integers_stay(%x: tensor<2x2x2x2x2x2x3xi64>) -> tensor<2x2x2x2x2x2x3xi64> {
  %0 = aten.neg %x : tensor<2x2x2x2x2x2x3xi64>
  return %0 : tensor<2x2x2x2x2x2x3xi64>
}
