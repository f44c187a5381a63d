// RUN: xdsl-opt %s -p convert-aten-to-xnnpack | filecheck %s

!t_nx6 = tensor<?x6xf32, #aten.dims<n where n in [2, 8]>>
!t_nx2x3 = tensor<?x2x3xf32, #aten.dims<n where n in [2, 8]>>
!t_nxmx6 = tensor<?x?x6xf32, #aten.dims<n, m where n in [2, 8], m in [2, 8]>>
!t_nxmx2x3 = tensor<?x?x2x3xf32, #aten.dims<n, m where n in [2, 8], m in [2, 8]>>
!t_nx3 = tensor<?x3xf32, #aten.dims<n where n in [2, 8]>>
!t_n_less_1x3 = tensor<?x3xf32, #aten.dims<n - 1 where n in [2, 8]>>

// CHECK-LABEL: @reshapes_merge(
// CHECK: [[RESHAPE:%.*]] = xnnpack.reshape %x, new_shape = [3, 4] :
// CHECK: return [[RESHAPE]]
func.func @reshapes_merge(%x: tensor<2x6xf32>) -> tensor<3x4xf32> {
  %0 = aten.view %x, size = [12] : tensor<12xf32>
  %1 = aten.reshape %0, shape = [3, 4] : tensor<3x4xf32>
  return %1 : tensor<3x4xf32>
}

// CHECK-LABEL: @symbolic_size_is_inferred(
// CHECK: [[RESHAPE:%.*]] = xnnpack.reshape %x, new_shape = [0, 2, 3] :
// CHECK: return [[RESHAPE]]
func.func @symbolic_size_is_inferred(%x: !t_nx6) -> !t_nx2x3 {
  %0 = aten.view %x, size = [-1, 2, 3] : !t_nx2x3
  return %0 : !t_nx2x3
}

// CHECK-LABEL: @two_symbolic_sizes_stay(
// CHECK: [[VIEW:%.*]] = aten.view %x, size = [%n, -1, 2, 3] {declined = "XNNPACK infers only one size of a reshape"} :
// CHECK: return [[VIEW]]
func.func @two_symbolic_sizes_stay(%x: !t_nxmx6, %n: !aten.int<n where n in [2, 8]>) -> !t_nxmx2x3 {
  %0 = aten.view %x, size = [%n, -1, 2, 3] : !t_nxmx2x3
  return %0 : !t_nxmx2x3
}

// CHECK-LABEL: @view_of_no_elements_stays(
// CHECK-NEXT: %y = aten.view %x, size = [0, 0] {declined = "XNNPACK does not take empty tensors"} :
func.func @view_of_no_elements_stays(%x: tensor<0x2xf32>) -> tensor<0x0xf32> {
  %y = aten.view %x, size = [0, 0] : tensor<0x0xf32>
  return %y : tensor<0x0xf32>
}

// CHECK-LABEL: @transposes_merge(
// CHECK: [[TRANSPOSE:%.*]] = xnnpack.transpose %x, perm = [1, 2, 0] :
// CHECK: return [[TRANSPOSE]]
func.func @transposes_merge(%x: tensor<2x3x4xf32>) -> tensor<3x4x2xf32> {
  %0 = aten.permute %x, dims = [1, 0, 2] : tensor<3x2x4xf32>
  %1 = aten.permute %0, dims = [0, -1, 1] : tensor<3x4x2xf32>
  return %1 : tensor<3x4x2xf32>
}

// CHECK-LABEL: @moving_a_unit_axis_is_a_reshape(
// CHECK: [[RESHAPE:%.*]] = xnnpack.reshape %x, new_shape = [3, 1, 4] :
// CHECK: return [[RESHAPE]]
func.func @moving_a_unit_axis_is_a_reshape(%x: tensor<1x3x4xf32>) -> tensor<3x1x4xf32> {
  %0 = aten.permute %x, dims = [1, 0, 2] : tensor<3x1x4xf32>
  return %0 : tensor<3x1x4xf32>
}

// CHECK-LABEL: @integers_stay(
// CHECK: [[PERMUTE:%.*]] = aten.permute %x, dims = [1, 0] {declined = "XNNPACK does not do this in i64"} :
// CHECK: return [[PERMUTE]]
func.func @integers_stay(%x: tensor<2x3xi64>) -> tensor<3x2xi64> {
  %0 = aten.permute %x, dims = [1, 0] : tensor<3x2xi64>
  return %0 : tensor<3x2xi64>
}

// CHECK-LABEL: @slices_of_two_axes_merge(
// CHECK: [[SLICE:%.*]] = xnnpack.slice %x, offsets = [1, 2], sizes = [3, 2] :
// CHECK: return [[SLICE]]
func.func @slices_of_two_axes_merge(%x: tensor<4x5xf32>) -> tensor<3x2xf32> {
  %0 = aten.slice.Tensor %x, start = 1 : tensor<3x5xf32>
  %1 = aten.slice.Tensor %0, dim = 1, start = -3, end = -1 : tensor<3x2xf32>
  return %1 : tensor<3x2xf32>
}

// CHECK-LABEL: @slice_to_a_symbolic_end(
// CHECK: [[SLICE:%.*]] = xnnpack.slice %x, offsets = [1, 0], sizes = [-1, 3] :
// CHECK: return [[SLICE]]
func.func @slice_to_a_symbolic_end(%x: !t_nx3) -> !t_n_less_1x3 {
  %0 = aten.slice.Tensor %x, start = 1 : !t_n_less_1x3
  return %0 : !t_n_less_1x3
}

// CHECK-LABEL: @slice_from_a_symbolic_end_stays(
// CHECK: [[SLICE:%.*]] = aten.slice.Tensor %x, start = -1 {declined = "the start varies at run time"} :
// CHECK: return [[SLICE]]
func.func @slice_from_a_symbolic_end_stays(%x: !t_nx3) -> tensor<1x3xf32> {
  %0 = aten.slice.Tensor %x, start = -1 : tensor<1x3xf32>
  return %0 : tensor<1x3xf32>
}

// CHECK-LABEL: @strided_slice_stays(
// CHECK: [[SLICE:%.*]] = aten.slice.Tensor %x, step = 2 {declined = "XNNPACK's slices have no step"} :
// CHECK: return [[SLICE]]
func.func @strided_slice_stays(%x: tensor<6xf32>) -> tensor<3xf32> {
  %0 = aten.slice.Tensor %x, step = 2 : tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK-LABEL: @slice_of_integers_stays(
// CHECK-NEXT: %y = aten.slice.Tensor %x, start = 1 {declined = "XNNPACK does not do this in i32"} :
func.func @slice_of_integers_stays(%x: tensor<4xi32>) -> tensor<3xi32> {
  %y = aten.slice.Tensor %x, start = 1 : tensor<3xi32>
  return %y : tensor<3xi32>
}

// CHECK-LABEL: @cat(
// CHECK: [[CAT:%.*]] = xnnpack.concatenate [%x, %y], axis = 1 :
// CHECK: return [[CAT]]
func.func @cat(%x: tensor<2x1xf32>, %y: tensor<2x3xf32>) -> tensor<2x4xf32> {
  %0 = aten.cat [%x, %y], dim = -1 : tensor<2x4xf32>
  return %0 : tensor<2x4xf32>
}

// CHECK-LABEL: @seven_parts_copy_as_little_as_they_can(
// CHECK: [[CAT:%.*]] = xnnpack.concatenate [%x, %y, %x], axis = 0 :
// CHECK: [[CAT_2:%.*]] = xnnpack.concatenate {{\[}}[[CAT]], %y, %x, %y, %x], axis = 0 :
// CHECK: return [[CAT_2]]
func.func @seven_parts_copy_as_little_as_they_can(%x: tensor<1xf32>, %y: tensor<2xf32>) -> tensor<10xf32> {
  %0 = aten.cat [%x, %y, %x, %y, %x, %y, %x] : tensor<10xf32>
  return %0 : tensor<10xf32>
}

// CHECK-LABEL: @cat_of_integers_stays(
// CHECK: [[CAT:%.*]] = aten.cat [%x, %x] {declined = "XNNPACK does not do this in i64"} :
// CHECK: return [[CAT]]
func.func @cat_of_integers_stays(%x: tensor<2xi64>) -> tensor<4xi64> {
  %0 = aten.cat [%x, %x] : tensor<4xi64>
  return %0 : tensor<4xi64>
}

// CHECK-LABEL: @pads_merge(
// CHECK: [[PAD:%.*]] = xnnpack.pad %x, before = [1, 1], after = [0, 2] :
// CHECK: return [[PAD]]
func.func @pads_merge(%x: tensor<2x3xf32>) -> tensor<3x6xf32> {
  %0 = aten.constant_pad_nd %x, pad = [1, 0] : tensor<2x4xf32>
  %1 = aten.constant_pad_nd %0, pad = [0, 2, 1, 0] : tensor<3x6xf32>
  return %1 : tensor<3x6xf32>
}

// CHECK-LABEL: @pads_with_two_values_stay_apart(
// CHECK: [[PAD:%.*]] = xnnpack.pad %x, before = [1], after = [0] :
// CHECK: [[PAD_2:%.*]] = xnnpack.pad [[PAD]], before = [0], after = [2], value = -inf :
// CHECK: return [[PAD_2]]
func.func @pads_with_two_values_stay_apart(%x: tensor<3xf32>) -> tensor<6xf32> {
  %0 = aten.constant_pad_nd %x, pad = [1, 0] : tensor<4xf32>
  %1 = aten.constant_pad_nd %0, pad = [0, 2], value = -inf : tensor<6xf32>
  return %1 : tensor<6xf32>
}

// CHECK-LABEL: @negative_padding_stays(
// CHECK: [[PAD:%.*]] = aten.constant_pad_nd %x, pad = [-1, 0] {declined = "XNNPACK's padding cannot crop"} :
// CHECK: return [[PAD]]
func.func @negative_padding_stays(%x: tensor<3xf32>) -> tensor<2xf32> {
  %0 = aten.constant_pad_nd %x, pad = [-1, 0] : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: @expand_is_a_product_with_ones(
// CHECK: [[C:%.*]] = prim.constant 1.0 : tensor<4x1xf32>
// CHECK: [[MULTIPLY:%.*]] = xnnpack.multiply %x, [[C]] :
// CHECK: return [[MULTIPLY]]
func.func @expand_is_a_product_with_ones(%x: tensor<1x3xf32>) -> tensor<4x3xf32> {
  %0 = aten.expand %x, size = [4, 3] : tensor<4x3xf32>
  return %0 : tensor<4x3xf32>
}

// CHECK-LABEL: @large_expand_stores_few_ones(
// CHECK: [[C:%.*]] = prim.constant 1.0 : tensor<100x1xf32>
// CHECK: [[MULTIPLY:%.*]] = xnnpack.multiply %x, [[C]] :
// CHECK: [[C_2:%.*]] = prim.constant 1.0 : tensor<1x90xf32>
// CHECK: [[MULTIPLY_2:%.*]] = xnnpack.multiply [[MULTIPLY]], [[C_2]] :
// CHECK: return [[MULTIPLY_2]]
func.func @large_expand_stores_few_ones(%x: tensor<1x1xf32>) -> tensor<100x90xf32> {
  %0 = aten.expand %x, size = [100, 90] : tensor<100x90xf32>
  return %0 : tensor<100x90xf32>
}

// CHECK-LABEL: @expand_of_booleans_stays(
// CHECK: [[EXPAND:%.*]] = aten.expand %x, size = [4] {declined = "XNNPACK does not do this in i1"} :
// CHECK: return [[EXPAND]]
func.func @expand_of_booleans_stays(%x: tensor<1xi1>) -> tensor<4xi1> {
  %0 = aten.expand %x, size = [4] : tensor<4xi1>
  return %0 : tensor<4xi1>
}

// CHECK-LABEL: @constant_expanded_to_a_varying_size_stays(
// CHECK: %y = aten.expand %row, size = [%n, 2] {declined = "the size varies at run time"} :
func.func @constant_expanded_to_a_varying_size_stays(%x: tensor<?xf32, #aten.dims<n where n in [2, 8]>>) -> tensor<?x2xf32, #aten.dims<n where n in [2, 8]>> {
  %n = aten.sym_size.int %x, dim = 0 : !aten.int<n where n in [2, 8]>
  %row = prim.constant [1.0, 2.0] : tensor<2xf32>
  %y = aten.expand %row, size = [%n, 2] : tensor<?x2xf32, #aten.dims<n where n in [2, 8]>>
  return %y : tensor<?x2xf32, #aten.dims<n where n in [2, 8]>>
}

// CHECK-LABEL: @all_but_the_last_rows_of_a_layer(
// CHECK: xnnpack.depthwise_conv2d {{.*}}dilation = [1, 2]
// CHECK-NOT: aten.slice
// CHECK: return
func.func @all_but_the_last_rows_of_a_layer(%x: tensor<?x3xf32, #aten.dims<n where n in [3, 8]>>) -> tensor<?x8xf32, #aten.dims<n - 2 where n in [3, 8]>> {
  %w = prim.constant [[1.0, 2.0, 3.0], [0.5, 0.5, 0.5], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0], [1.0, 1.0, 0.0], [0.0, 1.0, 1.0], [1.0, 0.0, 1.0]] : tensor<8x3xf32>
  %0 = aten.linear %x, %w : tensor<?x8xf32, #aten.dims<n where n in [3, 8]>>
  %1 = aten.slice.Tensor %0, dim = 0, end = -2 : tensor<?x8xf32, #aten.dims<n - 2 where n in [3, 8]>>
  return %1 : tensor<?x8xf32, #aten.dims<n - 2 where n in [3, 8]>>
}

// CHECK-LABEL: @last_rows_that_may_be_infinite_need_the_kernel(
// CHECK: aten.slice.Tensor {{.*}}the end varies at run time
func.func @last_rows_that_may_be_infinite_need_the_kernel(%x: tensor<?x8xf32, #aten.dims<n where n in [3, 8]>>) -> tensor<?x8xf32, #aten.dims<n - 2 where n in [3, 8]>> {
  %0 = aten.neg %x : tensor<?x8xf32, #aten.dims<n where n in [3, 8]>>
  %1 = aten.slice.Tensor %0, dim = 0, end = -2 : tensor<?x8xf32, #aten.dims<n - 2 where n in [3, 8]>>
  return %1 : tensor<?x8xf32, #aten.dims<n - 2 where n in [3, 8]>>
}

// CHECK-LABEL: @last_rows_of_few_channels_need_the_kernel(
// CHECK: %y = aten.slice.Tensor %all, end = -2 {declined = "the end varies at run time"} :
func.func @last_rows_of_few_channels_need_the_kernel(%x: tensor<?x2xf32, #aten.dims<n where n in [3, 8]>>) -> tensor<?x2xf32, #aten.dims<n - 2 where n in [3, 8]>> {
  %w = prim.constant [[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>
  %all = aten.linear %x, %w : tensor<?x2xf32, #aten.dims<n where n in [3, 8]>>
  %y = aten.slice.Tensor %all, end = -2 : tensor<?x2xf32, #aten.dims<n - 2 where n in [3, 8]>>
  return %y : tensor<?x2xf32, #aten.dims<n - 2 where n in [3, 8]>>
}
