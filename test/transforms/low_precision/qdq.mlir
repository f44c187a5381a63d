// RUN: xdsl-opt %s -p sink-transposes | filecheck %s

// CHECK-LABEL: @weight_is_permuted_with_its_scales(
// CHECK: [[C:%.*]] = prim.constant {{\[}}[0.00195{{.*}}, 0.00097{{.*}}]] : tensor<1x2xf32>
// CHECK: [[C_2:%.*]] = prim.constant {{\[}}[-74, 81], [-23, -60], [-19, 0]] : tensor<3x2xi8>
// CHECK: [[DEQUANTIZE:%.*]] = prim.dequantize [[C_2]], [[C]] : tensor<3x2xf32>
// CHECK-NOT: aten.permute
// CHECK: return [[DEQUANTIZE]]
func.func @weight_is_permuted_with_its_scales() -> tensor<3x2xf32> {
  %values = prim.constant [[-74, -23, -19], [81, -60, 0]] : tensor<2x3xi8>
  %scales = prim.constant [[0.001953125], [0.0009765625]] : tensor<2x1xf32>
  %weight = prim.dequantize %values, %scales : tensor<2x3xf32>
  %0 = aten.permute %weight, dims = [1, 0] : tensor<3x2xf32>
  return %0 : tensor<3x2xf32>
}

// CHECK-LABEL: @weight_is_sliced_with_its_scales(
// CHECK: [[C:%.*]] = prim.constant {{\[}}[0.00097{{.*}}], [0.00585{{.*}}]] : tensor<2x1xf32>
// CHECK: [[C_2:%.*]] = prim.constant {{\[}}[-44, 0], [-3, -77]] : tensor<2x2xi8>
// CHECK: [[DEQUANTIZE:%.*]] = prim.dequantize [[C_2]], [[C]] : tensor<2x2xf32>
// CHECK-NOT: prim.slice
// CHECK: return [[DEQUANTIZE]]
func.func @weight_is_sliced_with_its_scales() -> tensor<2x2xf32> {
  %values = prim.constant [[50, -88], [-44, 0], [-3, -77], [97, 50]] : tensor<4x2xi8>
  %scales = prim.constant [[0.0068359375], [0.0009765625], [0.005859375], [0.0029296875]] : tensor<4x1xf32>
  %weight = prim.dequantize %values, %scales : tensor<4x2xf32>
  %0 = aten.slice.Tensor %weight, dim = 0, start = 1, end = 3 : tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}

// CHECK-LABEL: @slice_through_groups_stays(
// CHECK: [[DEQUANTIZE:%.*]] = prim.dequantize {{%.*}}, {{%.*}} :
// CHECK: [[SLICE:%.*]] = aten.slice.Tensor [[DEQUANTIZE]], dim = 1, start = 1, end = 3 :
// CHECK: return [[SLICE]]
func.func @slice_through_groups_stays() -> tensor<2x2xf32> {
  %values = prim.constant [[8, 85, -45, 45], [-68, -36, 94, -16]] : tensor<2x4xi8>
  %scales = prim.constant [[0.00390625, 0.0029296875], [0.0009765625, 0.0029296875]] : tensor<2x2xf32>
  %weight = prim.dequantize %values, %scales : tensor<2x4xf32>
  %0 = aten.slice.Tensor %weight, dim = 1, start = 1, end = 3 : tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}

// CHECK-LABEL: @view_keeps_the_channel_axis(
// CHECK: [[C:%.*]] = prim.constant {{\[}}{{\[}}[0.00390625], [0.00292{{.*}}], [0.00097{{.*}}]]] : tensor<1x3x1xf32>
// CHECK: [[C_2:%.*]] = prim.constant {{\[}}{{\[}}[25, -9, 56, -28], [23, 55, 84, -15], [-93, 44, 6, 75]]] : tensor<1x3x4xi8>
// CHECK: [[DEQUANTIZE:%.*]] = prim.dequantize [[C_2]], [[C]] : tensor<1x3x4xf32>
// CHECK-NOT: aten.view
// CHECK: return [[DEQUANTIZE]]
func.func @view_keeps_the_channel_axis() -> tensor<1x3x4xf32> {
  %values = prim.constant [[[25, -9], [56, -28]], [[23, 55], [84, -15]], [[-93, 44], [6, 75]]] : tensor<3x2x2xi8>
  %scales = prim.constant [[[0.00390625]], [[0.0029296875]], [[0.0009765625]]] : tensor<3x1x1xf32>
  %weight = prim.dequantize %values, %scales : tensor<3x2x2xf32>
  %0 = aten.view %weight, size = [1, 3, 4] : tensor<1x3x4xf32>
  return %0 : tensor<1x3x4xf32>
}

// CHECK-LABEL: @view_that_merges_channels_stays(
// CHECK: [[DEQUANTIZE:%.*]] = prim.dequantize {{%.*}}, {{%.*}} :
// CHECK: [[VIEW:%.*]] = aten.view [[DEQUANTIZE]], size = [6] :
// CHECK: return [[VIEW]]
func.func @view_that_merges_channels_stays() -> tensor<6xf32> {
  %values = prim.constant [[-9, 28], [54, 71], [-57, 19]] : tensor<3x2xi8>
  %scales = prim.constant [[0.005859375], [0.001953125], [0.0029296875]] : tensor<3x1xf32>
  %weight = prim.dequantize %values, %scales : tensor<3x2xf32>
  %0 = aten.view %weight, size = [6] : tensor<6xf32>
  return %0 : tensor<6xf32>
}

// CHECK-LABEL: @permutes_cancel_across_a_round_trip(
// CHECK: [[QUANTIZE:%.*]] = prim.quantize %x, 0.05000{{.*}} : tensor<2x3xi8>
// CHECK: [[DEQUANTIZE:%.*]] = prim.dequantize [[QUANTIZE]], 0.05000{{.*}} : tensor<2x3xf32>
// CHECK-NOT: aten.permute
// CHECK: return [[DEQUANTIZE]]
func.func @permutes_cancel_across_a_round_trip(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %0 = aten.permute %x, dims = [1, 0] : tensor<3x2xf32>
  %1 = prim.quantize %0, 0.05, 0 : tensor<3x2xi8>
  %y = prim.dequantize %1, 0.05, 0 : tensor<3x2xf32>
  %2 = aten.permute %y, dims = [1, 0] : tensor<2x3xf32>
  return %2 : tensor<2x3xf32>
}

// CHECK-LABEL: @permute_stays_before_per_channel_scales(
// CHECK: [[PERMUTE:%.*]] = aten.permute %x, dims = [1, 0] :
// CHECK: [[QUANTIZE:%.*]] = prim.quantize [[PERMUTE]], {{%.*}} :
// CHECK: [[DEQUANTIZE:%.*]] = prim.dequantize [[QUANTIZE]], {{%.*}} :
// CHECK: return [[DEQUANTIZE]]
func.func @permute_stays_before_per_channel_scales(%x: tensor<2x3xf32>) -> tensor<3x2xf32> {
  %s = prim.constant [[0.09375], [0.078125], [0.0625]] : tensor<3x1xf32>
  %0 = aten.permute %x, dims = [1, 0] : tensor<3x2xf32>
  %1 = prim.quantize %0, %s : tensor<3x2xi8>
  %2 = prim.dequantize %1, %s : tensor<3x2xf32>
  return %2 : tensor<3x2xf32>
}
