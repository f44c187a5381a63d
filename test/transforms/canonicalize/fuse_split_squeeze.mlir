// RUN: xdsl-opt %s -p fuse-split-squeeze | filecheck %s

!t_nx2 = tensor<?x2xf32, #aten.dims<n where n in [2, 8]>>
!t_n = tensor<?xf32, #aten.dims<n where n in [2, 8]>>
!t_nx1 = tensor<?x1xf32, #aten.dims<n where n in [2, 8]>>

// CHECK-LABEL: @through_getitem(
// CHECK: [[PIECE:%.*]], [[PIECE_2:%.*]] = prim.fused_split_and_squeeze %x : tensor<3xf32>, tensor<3xf32>
// CHECK-NOT: aten.split.Tensor
// CHECK-NOT: prim.getitem
// CHECK-NOT: aten.squeeze
// CHECK: return [[PIECE]], [[PIECE_2]]
func.func @through_getitem(%x: tensor<2x3xf32>) -> (tensor<3xf32>, tensor<3xf32>) {
  %parts = aten.split.Tensor %x, split_size = 1 : tuple<tensor<1x3xf32>, tensor<1x3xf32>>
  %0 = prim.getitem %parts, 0 : tensor<1x3xf32>
  %1 = aten.squeeze.dim %0, dim = 0 : tensor<3xf32>
  %2 = prim.getitem %parts, 1 : tensor<1x3xf32>
  %3 = aten.squeeze.dim %2, dim = 0 : tensor<3xf32>
  return %1, %3 : tensor<3xf32>, tensor<3xf32>
}

// CHECK-LABEL: @through_list_unpack(
// CHECK: [[PIECE:%.*]], [[PIECE_2:%.*]] = prim.fused_split_and_squeeze %x, dim = 1 : tensor<3xf32>, tensor<3xf32>
// CHECK-NOT: aten.split_with_sizes
// CHECK-NOT: prim.list_unpack
// CHECK-NOT: aten.squeeze
// CHECK: return [[PIECE_2]], [[PIECE]]
func.func @through_list_unpack(%x: tensor<3x2xf32>) -> (tensor<3xf32>, tensor<3xf32>) {
  %0 = aten.split_with_sizes %x, split_sizes = [1, 1], dim = 1 : tuple<tensor<3x1xf32>, tensor<3x1xf32>>
  %a, %b = prim.list_unpack %0 : tensor<3x1xf32>, tensor<3x1xf32>
  %1 = aten.squeeze.dim %b, dim = 1 : tensor<3xf32>
  %2 = aten.squeeze.dims %a, dim = [1] : tensor<3xf32>
  return %1, %2 : tensor<3xf32>, tensor<3xf32>
}

// CHECK-LABEL: @axes_compare_after_normalising(
// CHECK: [[PIECE:%.*]], [[PIECE_2:%.*]] = prim.fused_split_and_squeeze %x, dim = 1 :
// CHECK-NOT: aten.squeeze
// CHECK: return [[PIECE]], [[PIECE_2]]
func.func @axes_compare_after_normalising(%x: tensor<3x2xf32>) -> (tensor<3xf32>, tensor<3xf32>) {
  %0 = aten.split.Tensor %x, split_size = 1, dim = -1 : tuple<tensor<3x1xf32>, tensor<3x1xf32>>
  %a, %b = prim.list_unpack %0 : tensor<3x1xf32>, tensor<3x1xf32>
  %1 = aten.squeeze.dim %a, dim = 1 : tensor<3xf32>
  %2 = aten.squeeze.dim %b, dim = -1 : tensor<3xf32>
  return %1, %2 : tensor<3xf32>, tensor<3xf32>
}

// CHECK-LABEL: @squeeze_of_all_axes_that_finds_only_this_one(
// CHECK: [[PIECE:%.*]], [[PIECE_2:%.*]] = prim.fused_split_and_squeeze %x, dim = 1 :
// CHECK-NOT: aten.squeeze
// CHECK: return [[PIECE]], [[PIECE_2]]
func.func @squeeze_of_all_axes_that_finds_only_this_one(%x: tensor<3x2xf32>) -> (tensor<3xf32>, tensor<3xf32>) {
  %0 = aten.split.Tensor %x, split_size = 1, dim = 1 : tuple<tensor<3x1xf32>, tensor<3x1xf32>>
  %a, %b = prim.list_unpack %0 : tensor<3x1xf32>, tensor<3x1xf32>
  %1 = aten.squeeze %a : tensor<3xf32>
  %2 = aten.squeeze %b : tensor<3xf32>
  return %1, %2 : tensor<3xf32>, tensor<3xf32>
}

// CHECK-LABEL: @unused_pieces(
// CHECK: [[PIECE:%.*]], [[PIECE_2:%.*]], [[PIECE_3:%.*]] = prim.fused_split_and_squeeze %x :
// CHECK-NOT: aten.squeeze
// CHECK: return [[PIECE_3]]
func.func @unused_pieces(%x: tensor<3x2xf32>) -> tensor<2xf32> {
  %parts = aten.split.Tensor %x, split_size = 1 : tuple<tensor<1x2xf32>, tensor<1x2xf32>, tensor<1x2xf32>>
  %0 = prim.getitem %parts, -1 : tensor<1x2xf32>
  %1 = aten.squeeze.dim %0, dim = 0 : tensor<2xf32>
  return %1 : tensor<2xf32>
}

// CHECK-LABEL: @symbolic_size_on_another_axis(
// CHECK: [[PIECE:%.*]], [[PIECE_2:%.*]] = prim.fused_split_and_squeeze %x, dim = 1 :
// CHECK-NOT: aten.squeeze
// CHECK: return [[PIECE]], [[PIECE_2]]
func.func @symbolic_size_on_another_axis(%x: !t_nx2) -> (!t_n, !t_n) {
  %0 = aten.split.Tensor %x, split_size = 1, dim = 1 : tuple<!t_nx1, !t_nx1>
  %a, %b = prim.list_unpack %0 : !t_nx1, !t_nx1
  %1 = aten.squeeze.dim %a, dim = 1 : !t_n
  %2 = aten.squeeze.dim %b, dim = 1 : !t_n
  return %1, %2 : !t_n, !t_n
}

// CHECK-LABEL: @another_axis_stays(
// CHECK: [[SPLIT:%.*]] = aten.split.Tensor %x, split_size = 1 :
// CHECK: [[PIECE:%.*]], [[PIECE_2:%.*]] = prim.list_unpack [[SPLIT]] :
// CHECK: [[SQUEEZE:%.*]] = aten.squeeze.dim [[PIECE]], dim = 0 :
// CHECK: [[SQUEEZE_2:%.*]] = aten.squeeze.dim [[PIECE_2]], dim = 1 :
// CHECK: return [[SQUEEZE]], [[SQUEEZE_2]]
func.func @another_axis_stays(%x: tensor<2x1xf32>) -> (tensor<1xf32>, tensor<1xf32>) {
  %0 = aten.split.Tensor %x, split_size = 1 : tuple<tensor<1x1xf32>, tensor<1x1xf32>>
  %a, %b = prim.list_unpack %0 : tensor<1x1xf32>, tensor<1x1xf32>
  %1 = aten.squeeze.dim %a, dim = 0 : tensor<1xf32>
  %2 = aten.squeeze.dim %b, dim = 1 : tensor<1xf32>
  return %1, %2 : tensor<1xf32>, tensor<1xf32>
}

// CHECK-LABEL: @squeeze_of_one_more_axis_stays(
// CHECK: [[SPLIT:%.*]] = aten.split.Tensor %x, split_size = 1 :
// CHECK: [[PIECE:%.*]], [[PIECE_2:%.*]] = prim.list_unpack [[SPLIT]] :
// CHECK: [[SQUEEZE:%.*]] = aten.squeeze [[PIECE]] :
// CHECK: [[SQUEEZE_2:%.*]] = aten.squeeze [[PIECE_2]] :
// CHECK: return [[SQUEEZE]], [[SQUEEZE_2]]
func.func @squeeze_of_one_more_axis_stays(%x: tensor<2x1xf32>) -> (tensor<f32>, tensor<f32>) {
  %0 = aten.split.Tensor %x, split_size = 1 : tuple<tensor<1x1xf32>, tensor<1x1xf32>>
  %a, %b = prim.list_unpack %0 : tensor<1x1xf32>, tensor<1x1xf32>
  %1 = aten.squeeze %a : tensor<f32>
  %2 = aten.squeeze %b : tensor<f32>
  return %1, %2 : tensor<f32>, tensor<f32>
}

// CHECK-LABEL: @second_user_stays(
// CHECK: [[SPLIT:%.*]] = aten.split.Tensor %x, split_size = 1 :
// CHECK: [[PIECE:%.*]], [[PIECE_2:%.*]] = prim.list_unpack [[SPLIT]] :
// CHECK: [[SQUEEZE:%.*]] = aten.squeeze.dim [[PIECE]], dim = 0 :
// CHECK: [[SQUEEZE_2:%.*]] = aten.squeeze.dim [[PIECE_2]], dim = 0 :
// CHECK: [[RELU:%.*]] = aten.relu [[PIECE_2]] :
// CHECK: return [[SQUEEZE]], [[SQUEEZE_2]], [[RELU]]
func.func @second_user_stays(%x: tensor<2x3xf32>) -> (tensor<3xf32>, tensor<3xf32>, tensor<1x3xf32>) {
  %0 = aten.split.Tensor %x, split_size = 1 : tuple<tensor<1x3xf32>, tensor<1x3xf32>>
  %a, %b = prim.list_unpack %0 : tensor<1x3xf32>, tensor<1x3xf32>
  %1 = aten.squeeze.dim %a, dim = 0 : tensor<3xf32>
  %2 = aten.squeeze.dim %b, dim = 0 : tensor<3xf32>
  %3 = aten.relu %b : tensor<1x3xf32>
  return %1, %2, %3 : tensor<3xf32>, tensor<3xf32>, tensor<1x3xf32>
}

// CHECK-LABEL: @second_user_through_another_getitem_stays(
// CHECK: [[SPLIT:%.*]] = aten.split.Tensor %x, split_size = 1 :
// CHECK: [[GETITEM:%.*]] = prim.getitem [[SPLIT]], 0 :
// CHECK: [[SQUEEZE:%.*]] = aten.squeeze.dim [[GETITEM]], dim = 0 :
// CHECK: [[GETITEM_2:%.*]] = prim.getitem [[SPLIT]], 0 :
// CHECK: [[SQUEEZE_2:%.*]] = aten.squeeze.dim [[GETITEM_2]], dim = 0 :
// CHECK: return [[SQUEEZE]], [[SQUEEZE_2]]
func.func @second_user_through_another_getitem_stays(%x: tensor<1x3xf32>) -> (tensor<3xf32>, tensor<3xf32>) {
  %parts = aten.split.Tensor %x, split_size = 1 : tuple<tensor<1x3xf32>>
  %0 = prim.getitem %parts, 0 : tensor<1x3xf32>
  %1 = aten.squeeze.dim %0, dim = 0 : tensor<3xf32>
  %2 = prim.getitem %parts, 0 : tensor<1x3xf32>
  %3 = aten.squeeze.dim %2, dim = 0 : tensor<3xf32>
  return %1, %3 : tensor<3xf32>, tensor<3xf32>
}

// CHECK-LABEL: @user_that_is_no_squeeze_stays(
// CHECK: [[SPLIT:%.*]] = aten.split.Tensor %x, split_size = 1 :
// CHECK: [[PIECE:%.*]], [[PIECE_2:%.*]] = prim.list_unpack [[SPLIT]] :
// CHECK: [[SQUEEZE:%.*]] = aten.squeeze.dim [[PIECE]], dim = 0 :
// CHECK: [[RELU:%.*]] = aten.relu [[PIECE_2]] :
// CHECK: return [[SQUEEZE]], [[RELU]]
func.func @user_that_is_no_squeeze_stays(%x: tensor<2x3xf32>) -> (tensor<3xf32>, tensor<1x3xf32>) {
  %0 = aten.split.Tensor %x, split_size = 1 : tuple<tensor<1x3xf32>, tensor<1x3xf32>>
  %a, %b = prim.list_unpack %0 : tensor<1x3xf32>, tensor<1x3xf32>
  %1 = aten.squeeze.dim %a, dim = 0 : tensor<3xf32>
  %2 = aten.relu %b : tensor<1x3xf32>
  return %1, %2 : tensor<3xf32>, tensor<1x3xf32>
}

// CHECK-LABEL: @split_axis_known_at_run_time_stays(
// CHECK: [[SPLIT:%.*]] = aten.split.Tensor %x, split_size = 1, dim = %dim :
// CHECK: [[PIECE:%.*]], [[PIECE_2:%.*]] = prim.list_unpack [[SPLIT]] :
// CHECK: [[SQUEEZE:%.*]] = aten.squeeze.dim [[PIECE]], dim = 1 :
// CHECK: [[SQUEEZE_2:%.*]] = aten.squeeze.dim [[PIECE_2]], dim = 1 :
// CHECK: return [[SQUEEZE]], [[SQUEEZE_2]]
func.func @split_axis_known_at_run_time_stays(%x: tensor<2x2xf32>, %dim: !aten.int) -> (tensor<2xf32>, tensor<2xf32>) {
  %0 = aten.split.Tensor %x, split_size = 1, dim = %dim : tuple<tensor<2x1xf32>, tensor<2x1xf32>>
  %a, %b = prim.list_unpack %0 : tensor<2x1xf32>, tensor<2x1xf32>
  %1 = aten.squeeze.dim %a, dim = 1 : tensor<2xf32>
  %2 = aten.squeeze.dim %b, dim = 1 : tensor<2xf32>
  return %1, %2 : tensor<2xf32>, tensor<2xf32>
}

// CHECK-LABEL: @squeeze_axis_known_at_run_time_stays(
// CHECK: [[SPLIT:%.*]] = aten.split.Tensor %x, split_size = 1, dim = 1 :
// CHECK: [[PIECE:%.*]], [[PIECE_2:%.*]] = prim.list_unpack [[SPLIT]] :
// CHECK: [[SQUEEZE:%.*]] = aten.squeeze.dim [[PIECE]], dim = 1 :
// CHECK: [[SQUEEZE_2:%.*]] = aten.squeeze.dim [[PIECE_2]], dim = %dim :
// CHECK: return [[SQUEEZE]], [[SQUEEZE_2]]
func.func @squeeze_axis_known_at_run_time_stays(%x: tensor<2x2xf32>, %dim: !aten.int) -> (tensor<2xf32>, tensor<2xf32>) {
  %0 = aten.split.Tensor %x, split_size = 1, dim = 1 : tuple<tensor<2x1xf32>, tensor<2x1xf32>>
  %a, %b = prim.list_unpack %0 : tensor<2x1xf32>, tensor<2x1xf32>
  %1 = aten.squeeze.dim %a, dim = 1 : tensor<2xf32>
  %2 = aten.squeeze.dim %b, dim = %dim : tensor<2xf32>
  return %1, %2 : tensor<2xf32>, tensor<2xf32>
}

// CHECK-LABEL: @piece_of_size_two_stays(
// CHECK: [[SPLIT:%.*]] = aten.split.Tensor %x, split_size = 2 :
// CHECK: [[PIECE:%.*]], [[PIECE_2:%.*]] = prim.list_unpack [[SPLIT]] :
// CHECK: [[SQUEEZE:%.*]] = aten.squeeze.dim [[PIECE]], dim = 0 :
// CHECK: [[SQUEEZE_2:%.*]] = aten.squeeze.dim [[PIECE_2]], dim = 0 :
// CHECK: return [[SQUEEZE]], [[SQUEEZE_2]]
func.func @piece_of_size_two_stays(%x: tensor<3x2xf32>) -> (tensor<2x2xf32>, tensor<2xf32>) {
  %0 = aten.split.Tensor %x, split_size = 2 : tuple<tensor<2x2xf32>, tensor<1x2xf32>>
  %a, %b = prim.list_unpack %0 : tensor<2x2xf32>, tensor<1x2xf32>
  %1 = aten.squeeze.dim %a, dim = 0 : tensor<2x2xf32>
  %2 = aten.squeeze.dim %b, dim = 0 : tensor<2xf32>
  return %1, %2 : tensor<2x2xf32>, tensor<2xf32>
}
