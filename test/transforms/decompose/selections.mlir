// RUN: xdsl-opt %s -p decompose,convert-aten-to-xnnpack | filecheck %s

!rows = tensor<?x3xf32, #aten.dims<u0 where u0 in [0, 4]>>
!columns = tensor<3x?xf32, #aten.dims<u0 where u0 in [0, 4]>>
!given = tensor<?x?xf32, #aten.dims<n, n where n in [0, 4]>>
!line = tensor<1x2x?xf32, #aten.dims<n where n in [2, 9]>>

// CHECK-LABEL: @one_number_by_mask(
// CHECK-NOT: aten.index_put
// CHECK: aten.where.self
func.func @one_number_by_mask(%x: tensor<3x2xf32>, %mask: tensor<3xi1>, %v: tensor<f32>) -> tensor<3x2xf32> {
  %0 = aten.index_put %x, [%mask], %v : tensor<3x2xf32>
  return %0 : tensor<3x2xf32>
}

// CHECK-LABEL: @a_row_by_mask_stays(
// CHECK-NEXT: aten.index_put
func.func @a_row_by_mask_stays(%x: tensor<3x2xf32>, %mask: tensor<3xi1>, %v: tensor<2xf32>) -> tensor<3x2xf32> {
  %0 = aten.index_put %x, [%mask], %v : tensor<3x2xf32>
  return %0 : tensor<3x2xf32>
}

// CHECK-LABEL: @depth_that_data_may_empty(
// CHECK-NEXT: [[LEFT:%.*]] = xnnpack.pad %x, before = [0, 0], after = [0, 1]
// CHECK-NEXT: [[RIGHT:%.*]] = xnnpack.pad %y, before = [0, 0], after = [1, 0]
// CHECK-NEXT: xnnpack.batch_matrix_multiply [[LEFT]], [[RIGHT]]
func.func @depth_that_data_may_empty(%x: !columns, %y: !rows) -> tensor<3x3xf32> {
  %0 = aten.matmul %x, %y : tensor<3x3xf32>
  return %0 : tensor<3x3xf32>
}

// CHECK-LABEL: @depth_that_the_caller_gives(
// CHECK-NEXT: xnnpack.batch_matrix_multiply %x, %x
func.func @depth_that_the_caller_gives(%x: !given) -> !given {
  %0 = aten.matmul %x, %x : !given
  return %0 : !given
}

// CHECK-LABEL: @varying_line_as_image(
// CHECK: aten.upsample_nearest2d.vec
func.func @varying_line_as_image(%x: !line) -> tensor<1x2x5xf32> {
  %0 = aten.upsample_nearest1d.vec %x, output_size = [5], scale_factors = none : tensor<1x2x5xf32>
  return %0 : tensor<1x2x5xf32>
}

// CHECK-LABEL: @static_line_needs_no_kernel(
// CHECK-NOT: aten.
// CHECK: return
func.func @static_line_needs_no_kernel(%x: tensor<1x2x3xf32>) -> tensor<1x2x5xf32> {
  %0 = aten.upsample_nearest1d.vec %x, output_size = [5], scale_factors = none : tensor<1x2x5xf32>
  return %0 : tensor<1x2x5xf32>
}
