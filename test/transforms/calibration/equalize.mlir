// The first channel of each layer's input is a hundred times as large as the others, and its weights as much smaller.
// RUN: %python -c 'import sys, torch; torch.manual_seed(0); x = [torch.randn(64, 4)]; torch.save(dict.fromkeys(sys.argv[2:], x), sys.argv[1])' %t.pt into_a_norms_scale through_a_relu a_capped_relu_stays a_second_user_costs_an_op even_channels_stay an_excluded_method_stays
// RUN: xdsl-opt -p 'equalize{scheme="int8-dynamic" inputs="%t.pt" exclude="an_excluded_method_stays"}' %s | filecheck %s

// CHECK-LABEL: @into_a_norms_scale(
// CHECK-NOT: 100.0
// CHECK: aten.mul.Tensor %x
// CHECK-NOT: aten.mul
// CHECK: aten.linear
func.func @into_a_norms_scale(%x: tensor<64x4xf32>) -> tensor<64x1xf32> {
  %scale = prim.constant [100.0, 1.0, 1.0, 1.0] : tensor<4xf32>
  %w = prim.constant [[0.01, 1.0, 1.0, 1.0]] : tensor<1x4xf32>
  %0 = aten.mul.Tensor %x, %scale : tensor<64x4xf32>
  %1 = aten.linear %0, %w : tensor<64x1xf32>
  return %1 : tensor<64x1xf32>
}

// CHECK-LABEL: @through_a_relu(
// CHECK-NOT: 100.0
// CHECK: aten.linear %x
// CHECK-NEXT: aten.clamp
// CHECK-NOT: aten.mul
// CHECK: aten.linear
func.func @through_a_relu(%x: tensor<64x4xf32>) -> tensor<64x1xf32> {
  %first = prim.constant [[100.0, 100.0, 100.0, 100.0], [1.0, -1.0, 1.0, -1.0]] : tensor<2x4xf32>
  %second = prim.constant [[0.01, 1.0]] : tensor<1x2xf32>
  %0 = aten.linear %x, %first : tensor<64x2xf32>
  %1 = aten.clamp %0, min = 0 : tensor<64x2xf32>
  %2 = aten.linear %1, %second : tensor<64x1xf32>
  return %2 : tensor<64x1xf32>
}

// CHECK-LABEL: @a_capped_relu_stays(
// CHECK-NEXT: %first = prim.constant {{\[}}[100.0, 100.0, 100.0, 100.0], [1.0, 1.0, 1.0, -1.0]]
// CHECK-NEXT: %second = prim.constant {{\[}}[0.01, 2.0]]
// CHECK-NEXT: aten.linear %x, %first
// CHECK-NEXT: aten.clamp
// CHECK-NEXT: aten.linear {{%.*}}, %second
func.func @a_capped_relu_stays(%x: tensor<64x4xf32>) -> tensor<64x1xf32> {
  %first = prim.constant [[100.0, 100.0, 100.0, 100.0], [1.0, 1.0, 1.0, -1.0]] : tensor<2x4xf32>
  %second = prim.constant [[0.01, 2.0]] : tensor<1x2xf32>
  %0 = aten.linear %x, %first : tensor<64x2xf32>
  %1 = aten.clamp %0, min = 0, max = 300 : tensor<64x2xf32>
  %2 = aten.linear %1, %second : tensor<64x1xf32>
  return %2 : tensor<64x1xf32>
}

// CHECK-LABEL: @a_second_user_costs_an_op(
// CHECK: [[KEPT:%.*]] = aten.mul.Tensor %x, %scale
// CHECK: [[EVEN:%.*]] = aten.mul.Tensor [[KEPT]]
// CHECK: [[Y:%.*]] = aten.linear [[EVEN]]
// CHECK: return [[KEPT]], [[Y]]
func.func @a_second_user_costs_an_op(%x: tensor<64x4xf32>) -> (tensor<64x4xf32>, tensor<64x1xf32>) {
  %scale = prim.constant [100.0, 1.0, 1.0, 1.0] : tensor<4xf32>
  %w = prim.constant [[0.01, 1.0, -1.0, 1.0]] : tensor<1x4xf32>
  %0 = aten.mul.Tensor %x, %scale : tensor<64x4xf32>
  %1 = aten.linear %0, %w : tensor<64x1xf32>
  return %0, %1 : tensor<64x4xf32>, tensor<64x1xf32>
}

// CHECK-LABEL: @even_channels_stay(
// CHECK-NEXT: %w = prim.constant
// CHECK-NEXT: aten.linear %x, %w
func.func @even_channels_stay(%x: tensor<64x4xf32>) -> tensor<64x1xf32> {
  %w = prim.constant [[1.0, 1.0, -1.0, -1.0]] : tensor<1x4xf32>
  %0 = aten.linear %x, %w : tensor<64x1xf32>
  return %0 : tensor<64x1xf32>
}

// CHECK-LABEL: @an_excluded_method_stays(
// CHECK: [[X:%.*]] = aten.mul.Tensor %x, %scale
// CHECK-NEXT: aten.linear [[X]], %w
func.func @an_excluded_method_stays(%x: tensor<64x4xf32>) -> tensor<64x1xf32> {
  %scale = prim.constant [100.0, 1.0, 1.0, 1.0] : tensor<4xf32>
  %w = prim.constant [[0.01, -1.0, 1.0, 1.0]] : tensor<1x4xf32>
  %0 = aten.mul.Tensor %x, %scale : tensor<64x4xf32>
  %1 = aten.linear %0, %w : tensor<64x1xf32>
  return %1 : tensor<64x1xf32>
}
