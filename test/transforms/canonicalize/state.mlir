// RUN: xdsl-opt %s -p simplify | filecheck %s

// CHECK-LABEL: @slice_of_state_becomes_rows(
// CHECK: [[C:%.*]] = prim.constant 0.0 : tensor<2x5xf32>
// CHECK: [[READ_STATE:%.*]] = prim.read_state "cache", [[C]] :
// CHECK: [[C_2:%.*]] = prim.constant [1, 2] : tensor<2xi64>
// CHECK: [[INDEX_PUT:%.*]] = aten.index_put [[READ_STATE]], [none, [[C_2]]], %new {prim.indices_not_negative} :
// CHECK: prim.write_state [[READ_STATE]], [[INDEX_PUT]]
// CHECK: return [[INDEX_PUT]]
func.func @slice_of_state_becomes_rows(%new: tensor<2x2xf32>) -> tensor<2x5xf32> {
  %zeros = prim.constant 0.0 : tensor<2x5xf32>
  %cache = prim.read_state "cache", %zeros : tensor<2x5xf32>
  %r = aten.slice_scatter %cache, %new, dim = 1, start = 1, end = 3 : tensor<2x5xf32>
  prim.write_state %cache, %r
  return %r : tensor<2x5xf32>
}

// CHECK-LABEL: @index_put_of_state_counts_from_the_front(
// CHECK: [[C:%.*]] = prim.constant 0.0 : tensor<5x2xf32>
// CHECK: [[READ_STATE:%.*]] = prim.read_state "cache", [[C]] :
// CHECK: [[C_2:%.*]] = prim.constant 5 : tensor<i64>
// CHECK: [[ADD:%.*]] = aten.add.Tensor %at, [[C_2]] :
// CHECK: [[UNLESS_TOO_LOW:%.*]] = aten.where.self {{%.*}}, %at, [[ADD]] :
// CHECK: [[WHERE:%.*]] = aten.where.self {{%.*}}, [[UNLESS_TOO_LOW]], %at :
// CHECK: [[INDEX_PUT:%.*]] = aten.index_put [[READ_STATE]], {{\[}}[[WHERE]]], %new {prim.indices_not_negative} :
// CHECK: prim.write_state [[READ_STATE]], [[INDEX_PUT]]
// CHECK: return [[INDEX_PUT]]
func.func @index_put_of_state_counts_from_the_front(%at: tensor<1xi64>, %new: tensor<1x2xf32>) -> tensor<5x2xf32> {
  %zeros = prim.constant 0.0 : tensor<5x2xf32>
  %cache = prim.read_state "cache", %zeros : tensor<5x2xf32>
  %r = aten.index_put %cache, [%at], %new : tensor<5x2xf32>
  prim.write_state %cache, %r
  return %r : tensor<5x2xf32>
}

// CHECK-LABEL: @accumulation_stays(
// CHECK: [[READ_STATE:%.*]] = prim.read_state "cache", {{%.*}} :
// CHECK: [[INDEX_PUT:%.*]] = aten.index_put [[READ_STATE]], [%at], %new, accumulate = true :
// CHECK: prim.write_state [[READ_STATE]], [[INDEX_PUT]]
// CHECK: return [[INDEX_PUT]]
func.func @accumulation_stays(%at: tensor<1xi64>, %new: tensor<1x2xf32>) -> tensor<5x2xf32> {
  %zeros = prim.constant 0.0 : tensor<5x2xf32>
  %cache = prim.read_state "cache", %zeros : tensor<5x2xf32>
  %r = aten.index_put %cache, [%at], %new, accumulate = true : tensor<5x2xf32>
  prim.write_state %cache, %r
  return %r : tensor<5x2xf32>
}

// torch fails on them, so no call takes the branch.
// CHECK-LABEL: @values_with_more_axes_than_the_tensor_stay(
// CHECK: %written = aten.index_put %x, [%at], %new :
func.func @values_with_more_axes_than_the_tensor_stay(%x: tensor<4x2xf32>, %at: tensor<1xi64>, %new: tensor<1x1x2xf32>) -> tensor<4x2xf32> {
  %never = aten.lt.Scalar %at, other = 0 : tensor<1xi1>
  %y = prim.cond %never -> tensor<4x2xf32> {
    %written = aten.index_put %x, [%at], %new : tensor<4x2xf32>
    prim.yield %written
  } else {
    prim.yield %x
  }
  return %y : tensor<4x2xf32>
}

// CHECK-LABEL: @rows_of_any_tensor_take_the_quick_kernel(
// CHECK: [[INDEX_PUT:%.*]] = aten.index_put %x, [{{%.*}}], %new {prim.indices_not_negative}
// CHECK: return [[INDEX_PUT]]
func.func @rows_of_any_tensor_take_the_quick_kernel(%x: tensor<5x2xf32>, %at: tensor<1xi64>, %new: tensor<1x2xf32>) -> tensor<5x2xf32> {
  %0 = aten.index_put %x, [%at], %new : tensor<5x2xf32>
  return %0 : tensor<5x2xf32>
}
