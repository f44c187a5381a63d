// RUN: xdsl-opt %s -p widen-half | filecheck %s

// CHECK-LABEL: @chain_is_narrowed_only_at_its_end(
// CHECK: [[CAST:%.*]] = aten._to_copy %x, dtype = f32 :
// CHECK: [[CAST_2:%.*]] = aten._to_copy %y, dtype = f32 :
// CHECK: [[ADD:%.*]] = aten.add.Tensor [[CAST]], [[CAST_2]] : tensor<3xf32>
// CHECK: [[TANH:%.*]] = aten.tanh [[ADD]] : tensor<3xf32>
// CHECK: [[CAST_3:%.*]] = aten._to_copy [[TANH]], dtype = f16 :
// CHECK: return [[CAST_3]]
func.func @chain_is_narrowed_only_at_its_end(%x: tensor<3xf16>, %y: tensor<3xf16>) -> tensor<3xf16> {
  %0 = aten.add.Tensor %x, %y : tensor<3xf16>
  %1 = aten.tanh %0 : tensor<3xf16>
  return %1 : tensor<3xf16>
}

// CHECK-LABEL: @cast_that_the_model_asks_for_still_rounds(
// CHECK: [[CAST:%.*]] = aten._to_copy %x, dtype = bf16 :
// CHECK: [[CAST_2:%.*]] = aten._to_copy [[CAST]], dtype = f32 :
// CHECK: [[EXP:%.*]] = aten.exp [[CAST_2]] :
// CHECK: [[CAST_3:%.*]] = aten._to_copy [[EXP]], dtype = bf16 :
// CHECK: return [[CAST_3]]
func.func @cast_that_the_model_asks_for_still_rounds(%x: tensor<3xf32>) -> tensor<3xbf16> {
  %0 = aten._to_copy %x, dtype = bf16 : tensor<3xbf16>
  %1 = aten.exp %0 : tensor<3xbf16>
  return %1 : tensor<3xbf16>
}

// CHECK-LABEL: @dtype_argument(
// CHECK: [[CAST:%.*]] = aten._to_copy %x, dtype = f32 :
// CHECK: [[SUM:%.*]] = aten.sum.dim_IntList [[CAST]], dim = [1], dtype = f32 :
// CHECK: [[CAST_2:%.*]] = aten._to_copy [[SUM]], dtype = bf16 :
// CHECK: return [[CAST_2]]
func.func @dtype_argument(%x: tensor<2x3xbf16>) -> tensor<2xbf16> {
  %0 = aten.sum.dim_IntList %x, dim = [1], dtype = bf16 : tensor<2xbf16>
  return %0 : tensor<2xbf16>
}

// CHECK-LABEL: @indices_keep_their_type(
// CHECK: [[CAST:%.*]] = aten._to_copy %x, dtype = f32 :
// CHECK: [[MAX:%.*]] = aten.max.dim [[CAST]], dim = 1 :
// CHECK: [[GETITEM:%.*]] = prim.getitem [[MAX]], 0 :
// CHECK: [[CAST_2:%.*]] = aten._to_copy [[GETITEM]], dtype = f16 :
// CHECK: [[GETITEM_2:%.*]] = prim.getitem [[MAX]], 1 :
// CHECK: return [[CAST_2]], [[GETITEM_2]]
func.func @indices_keep_their_type(%x: tensor<2x3xf16>) -> (tensor<2xf16>, tensor<2xi64>) {
  %0 = aten.max.dim %x, dim = 1 : tuple<tensor<2xf16>, tensor<2xi64>>
  %v, %i = prim.list_unpack %0 : tensor<2xf16>, tensor<2xi64>
  return %v, %i : tensor<2xf16>, tensor<2xi64>
}

// CHECK-LABEL: @table_is_not_widened(
// CHECK: [[EMBEDDING:%.*]] = aten.embedding %table, %ids :
// CHECK: return [[EMBEDDING]]
func.func @table_is_not_widened(%table: tensor<4x2xf16>, %ids: tensor<3xi64>) -> tensor<3x2xf16> {
  %0 = aten.embedding %table, %ids : tensor<3x2xf16>
  return %0 : tensor<3x2xf16>
}

// CHECK-LABEL: @f32_stays(
// CHECK: [[EXP:%.*]] = aten.exp %x :
// CHECK: return [[EXP]]
func.func @f32_stays(%x: tensor<3xf32>) -> tensor<3xf32> {
  %0 = aten.exp %x : tensor<3xf32>
  return %0 : tensor<3xf32>
}
