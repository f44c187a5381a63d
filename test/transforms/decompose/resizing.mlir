// RUN: xdsl-opt %s -p decompose | filecheck %s

!t_1x2xnx3 = tensor<1x2x?x3xf32, #aten.dims<n where n in [2, 8]>>
!t_1x2xnx4 = tensor<1x2x?x4xf32, #aten.dims<n where n in [2, 8]>>

// CHECK-LABEL: @nearest_by_a_whole_factor(
// CHECK: [[VIEW:%.*]] = aten.view %x, size = [1, 2, 2, 1, 3] :
// CHECK: [[EXPAND:%.*]] = aten.expand [[VIEW]], size = [1, 2, 2, 2, 3] :
// CHECK: [[VIEW_2:%.*]] = aten.view [[EXPAND]], size = [1, 2, 4, 3] :
// CHECK: return [[VIEW_2]]
func.func @nearest_by_a_whole_factor(%x: tensor<1x2x2x3xf32>) -> tensor<1x2x4x3xf32> {
  %0 = aten.upsample_nearest2d.vec %x, output_size = none, scale_factors = [2.0, 1.0] : tensor<1x2x4x3xf32>
  return %0 : tensor<1x2x4x3xf32>
}

// CHECK-LABEL: @nearest_to_any_size(
// CHECK: [[SLICE:%.*]] = aten.slice.Tensor %x, dim = 2, start = 0, end = 1 :
// CHECK: [[CAT:%.*]] = aten.cat {{\[}}[[SLICE]], %x], dim = 2 :
// CHECK: return [[CAT]]
func.func @nearest_to_any_size(%x: tensor<1x2x3xf32>) -> tensor<1x2x4xf32> {
  %0 = aten.upsample_nearest1d.vec %x, output_size = [4], scale_factors = none : tensor<1x2x4xf32>
  return %0 : tensor<1x2x4xf32>
}

// CHECK-LABEL: @nearest_from_a_symbolic_size_stays(
// CHECK: [[UPSAMPLE_NEAREST2D:%.*]] = aten.upsample_nearest2d.vec %x, output_size = [5, 3], scale_factors = none {declined = "the size n varies at run time"} :
// CHECK: return [[UPSAMPLE_NEAREST2D]]
func.func @nearest_from_a_symbolic_size_stays(%x: !t_1x2xnx3) -> tensor<1x2x5x3xf32> {
  %0 = aten.upsample_nearest2d.vec %x, output_size = [5, 3], scale_factors = none : tensor<1x2x5x3xf32>
  return %0 : tensor<1x2x5x3xf32>
}

// CHECK-LABEL: @linear_is_bilinear_of_height_1(
// CHECK: [[VIEW:%.*]] = aten.view %x, size = [1, 2, 1, 3] :
// CHECK: [[UPSAMPLE_BILINEAR2D:%.*]] = aten.upsample_bilinear2d.vec [[VIEW]], output_size = [1, 5], align_corners = true, scale_factors = none :
// CHECK: [[VIEW_2:%.*]] = aten.view [[UPSAMPLE_BILINEAR2D]], size = [1, 2, 5] :
// CHECK: return [[VIEW_2]]
func.func @linear_is_bilinear_of_height_1(%x: tensor<1x2x3xf32>) -> tensor<1x2x5xf32> {
  %0 = aten.upsample_linear1d.vec %x, output_size = [5], align_corners = true, scale_factors = none : tensor<1x2x5xf32>
  return %0 : tensor<1x2x5xf32>
}

// CHECK-LABEL: @global_pooling_is_a_mean(
// CHECK: [[MEAN:%.*]] = aten.mean.dim %x, dim = [2, 3], keepdim = true :
// CHECK: return [[MEAN]]
func.func @global_pooling_is_a_mean(%x: tensor<1x2x3x3xf32>) -> tensor<1x2x1x1xf32> {
  %0 = aten.adaptive_avg_pool2d %x, output_size = [1, 1] : tensor<1x2x1x1xf32>
  return %0 : tensor<1x2x1x1xf32>
}

// CHECK-LABEL: @even_windows(
// CHECK: [[AVG_POOL2D:%.*]] = aten.avg_pool2d %x, kernel_size = [2, 3] :
// CHECK: return [[AVG_POOL2D]]
func.func @even_windows(%x: tensor<1x2x4x6xf32>) -> tensor<1x2x2x2xf32> {
  %0 = aten.adaptive_avg_pool2d %x, output_size = [2, 2] : tensor<1x2x2x2xf32>
  return %0 : tensor<1x2x2x2xf32>
}

// CHECK-LABEL: @uneven_windows_overlap(
// CHECK: [[SLICE:%.*]] = aten.slice.Tensor %x, dim = 2, start = 0, end = 3 :
// CHECK: [[SLICE_2:%.*]] = aten.slice.Tensor %x, dim = 2, start = 2, end = 5 :
// CHECK: [[MEAN:%.*]] = aten.mean.dim [[SLICE]], dim = [2], keepdim = true :
// CHECK: [[MEAN_2:%.*]] = aten.mean.dim [[SLICE_2]], dim = [2], keepdim = true :
// CHECK: [[CAT:%.*]] = aten.cat {{\[}}[[MEAN]], [[MEAN_2]]], dim = 2 :
// CHECK: return [[CAT]]
func.func @uneven_windows_overlap(%x: tensor<1x2x5xf32>) -> tensor<1x2x2xf32> {
  %0 = aten.adaptive_avg_pool1d %x, output_size = [2] : tensor<1x2x2xf32>
  return %0 : tensor<1x2x2xf32>
}

// CHECK-LABEL: @symbolic_windows_stay(
// CHECK: [[ADAPTIVE_AVG_POOL2D:%.*]] = aten.adaptive_avg_pool2d %x, output_size = [2, 2] {declined = "its windows vary at run time"} :
// CHECK: return [[ADAPTIVE_AVG_POOL2D]]
func.func @symbolic_windows_stay(%x: !t_1x2xnx4) -> tensor<1x2x2x2xf32> {
  %0 = aten.adaptive_avg_pool2d %x, output_size = [2, 2] : tensor<1x2x2x2xf32>
  return %0 : tensor<1x2x2x2xf32>
}
