// RUN: XDSL_ROUNDTRIP

!t_u = tensor<?xf32, #aten.dims<u where u in [0, 4]>>
!t_vx1_i64 = tensor<?x1xi64, #aten.dims<v where v in [0, 4]>>
!t_w_i64 = tensor<?xi64, #aten.dims<w where w in [0, inf]>>

// CHECK-LABEL: @views(
func.func @views(%x: tensor<2x1x6xf32>) {
  // CHECK-NEXT: aten.view %x, size = [3, -1] : tensor<3x4xf32>
  %0 = aten.view %x, size = [3, -1] : tensor<3x4xf32>
  // CHECK-NEXT: aten.reshape %x, shape = [12] : tensor<12xf32>
  %1 = aten.reshape %x, shape = [12] : tensor<12xf32>
  // CHECK-NEXT: aten.flatten.using_ints %x, start_dim = 1 : tensor<2x6xf32>
  %2 = aten.flatten.using_ints %x, start_dim = 1 : tensor<2x6xf32>
  // CHECK-NEXT: aten.unflatten.int %x, dim = 2, sizes = [2, 3] : tensor<2x1x2x3xf32>
  %3 = aten.unflatten.int %x, dim = 2, sizes = [2, 3] : tensor<2x1x2x3xf32>
  // CHECK-NEXT: aten.squeeze %x : tensor<2x6xf32>
  %4 = aten.squeeze %x : tensor<2x6xf32>
  // CHECK-NEXT: aten.squeeze.dim %x, dim = 1 : tensor<2x6xf32>
  %5 = aten.squeeze.dim %x, dim = 1 : tensor<2x6xf32>
  // CHECK-NEXT: aten.squeeze.dims %x, dim = [0, 1] : tensor<2x6xf32>
  %6 = aten.squeeze.dims %x, dim = [0, 1] : tensor<2x6xf32>
  // CHECK-NEXT: aten.unsqueeze %x, dim = -1 : tensor<2x1x6x1xf32>
  %7 = aten.unsqueeze %x, dim = -1 : tensor<2x1x6x1xf32>
  // CHECK-NEXT: aten.expand %x, size = [-1, 4, 6] : tensor<2x4x6xf32>
  %8 = aten.expand %x, size = [-1, 4, 6] : tensor<2x4x6xf32>
  // CHECK-NEXT: aten.as_strided %x, size = [2, 2], stride = [1, 2], storage_offset = 1 : tensor<2x2xf32>
  %9 = aten.as_strided %x, size = [2, 2], stride = [1, 2], storage_offset = 1 : tensor<2x2xf32>
  return
}

// CHECK-LABEL: @reinterpreted(
func.func @reinterpreted(%x: tensor<3x2xf32>, %bytes: tensor<4xui8>) {
  // CHECK-NEXT: aten.view.dtype %bytes, dtype = i32 : tensor<1xi32>
  %0 = aten.view.dtype %bytes, dtype = i32 : tensor<1xi32>
  // CHECK-NEXT: aten.view_as_complex %x : tensor<3xcomplex<f32>>
  %z = aten.view_as_complex %x : tensor<3xcomplex<f32>>
  // CHECK-NEXT: aten.view_as_real %z : tensor<3x2xf32>
  %1 = aten.view_as_real %z : tensor<3x2xf32>
  return
}

// CHECK-LABEL: @axes(
func.func @axes(%x: tensor<2x3xf32>, %image: tensor<1x4x4x4xf32>) {
  // CHECK-NEXT: aten.permute %x, dims = [-1, 0] : tensor<3x2xf32>
  %0 = aten.permute %x, dims = [-1, 0] : tensor<3x2xf32>
  // CHECK-NEXT: aten.transpose.int %x, dim0 = 0, dim1 = 1 : tensor<3x2xf32>
  %1 = aten.transpose.int %x, dim0 = 0, dim1 = 1 : tensor<3x2xf32>
  // CHECK-NEXT: aten.t %x : tensor<3x2xf32>
  %2 = aten.t %x : tensor<3x2xf32>
  // CHECK-NEXT: aten.flip %x, dims = [1] : tensor<2x3xf32>
  %3 = aten.flip %x, dims = [1] : tensor<2x3xf32>
  // CHECK-NEXT: aten.roll %x, shifts = [1], dims = [1] : tensor<2x3xf32>
  %4 = aten.roll %x, shifts = [1], dims = [1] : tensor<2x3xf32>
  // CHECK-NEXT: aten.diagonal %x, offset = 1 : tensor<2xf32>
  %5 = aten.diagonal %x, offset = 1 : tensor<2xf32>
  // CHECK-NEXT: aten.tril %x, diagonal = -1 : tensor<2x3xf32>
  %6 = aten.tril %x, diagonal = -1 : tensor<2x3xf32>
  // CHECK-NEXT: aten.unfold %x, dimension = 1, size = 2, step = 1 : tensor<2x2x2xf32>
  %7 = aten.unfold %x, dimension = 1, size = 2, step = 1 : tensor<2x2x2xf32>
  // CHECK-NEXT: aten.pixel_shuffle %image, upscale_factor = 2 : tensor<1x1x8x8xf32>
  %8 = aten.pixel_shuffle %image, upscale_factor = 2 : tensor<1x1x8x8xf32>
  // CHECK-NEXT: aten.pixel_unshuffle %image, downscale_factor = 2 : tensor<1x16x2x2xf32>
  %9 = aten.pixel_unshuffle %image, downscale_factor = 2 : tensor<1x16x2x2xf32>
  // CHECK-NEXT: aten.channel_shuffle %image, groups = 2 : tensor<1x4x4x4xf32>
  %10 = aten.channel_shuffle %image, groups = 2 : tensor<1x4x4x4xf32>
  return
}

// CHECK-LABEL: @pieces(
func.func @pieces(%x: tensor<2x5xf32>) {
  // CHECK-NEXT: aten.slice.Tensor %x, dim = 1, start = -4, end = 9223372036854775807, step = 2 : tensor<2x2xf32>
  %0 = aten.slice.Tensor %x, dim = 1, start = -4, end = 9223372036854775807, step = 2 : tensor<2x2xf32>
  // CHECK-NEXT: aten.select.int %x, dim = 1, index = -1 : tensor<2xf32>
  %1 = aten.select.int %x, dim = 1, index = -1 : tensor<2xf32>
  // CHECK-NEXT: aten.narrow %x, dim = 1, start = 1, length = 2 : tensor<2x2xf32>
  %2 = aten.narrow %x, dim = 1, start = 1, length = 2 : tensor<2x2xf32>
  // CHECK-NEXT: aten.split.Tensor %x, split_size = 3, dim = 1 : tuple<tensor<2x3xf32>, tensor<2x2xf32>>
  %3 = aten.split.Tensor %x, split_size = 3, dim = 1 : tuple<tensor<2x3xf32>, tensor<2x2xf32>>
  // CHECK-NEXT: aten.split_with_sizes %x, split_sizes = [1, 4], dim = 1 : tuple<tensor<2x1xf32>, tensor<2x4xf32>>
  %4 = aten.split_with_sizes %x, split_sizes = [1, 4], dim = 1 : tuple<tensor<2x1xf32>, tensor<2x4xf32>>
  // CHECK-NEXT: aten.chunk %x, chunks = 2 : tuple<tensor<1x5xf32>, tensor<1x5xf32>>
  %5 = aten.chunk %x, chunks = 2 : tuple<tensor<1x5xf32>, tensor<1x5xf32>>
  // CHECK-NEXT: aten.unbind.int %x : tuple<tensor<5xf32>, tensor<5xf32>>
  %6 = aten.unbind.int %x : tuple<tensor<5xf32>, tensor<5xf32>>
  // CHECK-NEXT: aten.cat [%x, %x], dim = 1 : tensor<2x10xf32>
  %7 = aten.cat [%x, %x], dim = 1 : tensor<2x10xf32>
  // CHECK-NEXT: aten.stack [%x, %x] : tensor<2x2x5xf32>
  %8 = aten.stack [%x, %x] : tensor<2x2x5xf32>
  // CHECK-NEXT: aten.repeat %x, repeats = [2, 1] : tensor<4x5xf32>
  %9 = aten.repeat %x, repeats = [2, 1] : tensor<4x5xf32>
  // CHECK-NEXT: aten.repeat_interleave.self_int %x, repeats = 2, dim = 0 : tensor<4x5xf32>
  %10 = aten.repeat_interleave.self_int %x, repeats = 2, dim = 0 : tensor<4x5xf32>
  return
}

// CHECK-LABEL: @padding(
func.func @padding(%x: tensor<1x3x3xf32>, %volume: tensor<1x3x3x3xf32>) {
  // CHECK-NEXT: aten.pad %x, pad = [1, 1], mode = "reflect" : tensor<1x3x5xf32>
  %0 = aten.pad %x, pad = [1, 1], mode = "reflect" : tensor<1x3x5xf32>
  // CHECK-NEXT: aten.constant_pad_nd %x, pad = [1, -1], value = -inf : tensor<1x3x3xf32>
  %1 = aten.constant_pad_nd %x, pad = [1, -1], value = -inf : tensor<1x3x3xf32>
  // CHECK-NEXT: aten.reflection_pad1d %x, padding = [1, 2] : tensor<1x3x6xf32>
  %2 = aten.reflection_pad1d %x, padding = [1, 2] : tensor<1x3x6xf32>
  // CHECK-NEXT: aten.reflection_pad2d %x, padding = [1, 1, 0, 0] : tensor<1x3x5xf32>
  %3 = aten.reflection_pad2d %x, padding = [1, 1, 0, 0] : tensor<1x3x5xf32>
  // CHECK-NEXT: aten.reflection_pad3d %volume, padding = [1, 1, 0, 0, 1, 0] : tensor<1x4x3x5xf32>
  %4 = aten.reflection_pad3d %volume, padding = [1, 1, 0, 0, 1, 0] : tensor<1x4x3x5xf32>
  // CHECK-NEXT: aten.replication_pad1d %x, padding = [1, 2] : tensor<1x3x6xf32>
  %5 = aten.replication_pad1d %x, padding = [1, 2] : tensor<1x3x6xf32>
  // CHECK-NEXT: aten.replication_pad2d %x, padding = [1, 1, 0, 0] : tensor<1x3x5xf32>
  %6 = aten.replication_pad2d %x, padding = [1, 1, 0, 0] : tensor<1x3x5xf32>
  // CHECK-NEXT: aten.replication_pad3d %volume, padding = [1, 1, 0, 0, 1, 0] : tensor<1x4x3x5xf32>
  %7 = aten.replication_pad3d %volume, padding = [1, 1, 0, 0, 1, 0] : tensor<1x4x3x5xf32>
  return
}

// CHECK-LABEL: @indexing(
func.func @indexing(%x: tensor<4x3xf32>, %at: tensor<2xi64>, %grid: tensor<2x3xi64>, %rows: tensor<2x3xf32>, %row: tensor<3xf32>, %mask: tensor<4x3xi1>) {
  // CHECK-NEXT: aten.embedding %x, %at : tensor<2x3xf32>
  %0 = aten.embedding %x, %at : tensor<2x3xf32>
  // CHECK-NEXT: aten.index.Tensor %x, [none, %at] : tensor<4x2xf32>
  %1 = aten.index.Tensor %x, [none, %at] : tensor<4x2xf32>
  // CHECK-NEXT: aten.index_select %x, dim = 0, index = %at : tensor<2x3xf32>
  %2 = aten.index_select %x, dim = 0, index = %at : tensor<2x3xf32>
  // CHECK-NEXT: aten.gather %x, dim = 0, index = %grid : tensor<2x3xf32>
  %3 = aten.gather %x, dim = 0, index = %grid : tensor<2x3xf32>
  // CHECK-NEXT: aten.index_put %x, [%at], %rows, accumulate = true : tensor<4x3xf32>
  %4 = aten.index_put %x, [%at], %rows, accumulate = true : tensor<4x3xf32>
  // CHECK-NEXT: aten.scatter.src %x, dim = 0, index = %grid, src = %rows : tensor<4x3xf32>
  %5 = aten.scatter.src %x, dim = 0, index = %grid, src = %rows : tensor<4x3xf32>
  // CHECK-NEXT: aten.scatter.value %x, dim = 0, index = %grid, value = 1.5 : tensor<4x3xf32>
  %6 = aten.scatter.value %x, dim = 0, index = %grid, value = 1.5 : tensor<4x3xf32>
  // CHECK-NEXT: aten.scatter_add %x, dim = 0, index = %grid, src = %rows : tensor<4x3xf32>
  %7 = aten.scatter_add %x, dim = 0, index = %grid, src = %rows : tensor<4x3xf32>
  // CHECK-NEXT: aten.slice_scatter %x, %rows, start = 1, end = 3 : tensor<4x3xf32>
  %8 = aten.slice_scatter %x, %rows, start = 1, end = 3 : tensor<4x3xf32>
  // CHECK-NEXT: aten.select_scatter %x, %row, dim = 0, index = 1 : tensor<4x3xf32>
  %9 = aten.select_scatter %x, %row, dim = 0, index = 1 : tensor<4x3xf32>
  // CHECK-NEXT: aten.masked_scatter %x, %mask, %x : tensor<4x3xf32>
  %10 = aten.masked_scatter %x, %mask, %x : tensor<4x3xf32>
  return
}

// CHECK-LABEL: @sizes_that_depend_on_data(
func.func @sizes_that_depend_on_data(%x: tensor<4xf32>, %mask: tensor<4xi1>, %counts: tensor<2xi64>) {
  // CHECK-NEXT: aten.masked_select %x, %mask : tensor<?xf32, #aten.dims<u where u in [0, 4]>>
  %0 = aten.masked_select %x, %mask : !t_u
  // CHECK-NEXT: aten.nonzero %x : tensor<?x1xi64, #aten.dims<v where v in [0, 4]>>
  %1 = aten.nonzero %x : !t_vx1_i64
  // CHECK-NEXT: aten.repeat_interleave.Tensor %counts : tensor<?xi64, #aten.dims<w where w in [0, inf]>>
  %2 = aten.repeat_interleave.Tensor %counts : !t_w_i64
  return
}

// CHECK-LABEL: @new_tensors(
func.func @new_tensors() {
  // CHECK-NEXT: aten.full size = [2, 3], fill_value = true, dtype = i1 : tensor<2x3xi1>
  %0 = aten.full size = [2, 3], fill_value = true, dtype = i1 : tensor<2x3xi1>
  // CHECK-NEXT: aten.scalar_tensor s = 1.0e-07, dtype = f64 : tensor<f64>
  %1 = aten.scalar_tensor s = 1.0e-07, dtype = f64 : tensor<f64>
  // CHECK-NEXT: aten.arange.start_step start = 0, end = 5, step = 2, dtype = i64 : tensor<3xi64>
  %2 = aten.arange.start_step start = 0, end = 5, step = 2, dtype = i64 : tensor<3xi64>
  // CHECK-NEXT: aten.rand size = [2], dtype = f32 : tensor<2xf32>
  %3 = aten.rand size = [2], dtype = f32 : tensor<2xf32>
  // CHECK-NEXT: aten.randn size = [], dtype = f32 : tensor<f32>
  %4 = aten.randn size = [], dtype = f32 : tensor<f32>
  return
}
