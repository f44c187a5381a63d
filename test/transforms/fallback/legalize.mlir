// RUN: xdsl-opt %s -p legalize-kernels | filecheck %s

// CHECK-LABEL: @convolution_in_its_general_form(
// CHECK: aten.convolution {{%.*}}, %w, none, stride = [1, 1], padding = [0, 1], dilation = [1, 1], transposed = false, output_padding = [0, 0], groups = 1
// CHECK: return
func.func @convolution_in_its_general_form(%x: tensor<2x4x4xf32>, %w: tensor<3x2x2x3xf32>) -> tensor<3x4x4xf32> {
  %0 = aten.conv2d.padding %x, %w, padding = "same" : tensor<3x4x4xf32>
  return %0 : tensor<3x4x4xf32>
}

// CHECK-LABEL: @general_convolution_stays(
// CHECK: [[CONVOLUTION:%.*]] = aten.convolution %x, %w, none, stride = [1, 1], padding = [0, 0], dilation = [1, 1], transposed = false, output_padding = [0, 0], groups = 1 {declined = "the filter is not a constant"} :
// CHECK: return [[CONVOLUTION]]
func.func @general_convolution_stays(%x: tensor<1x2x4x4xf32>, %w: tensor<3x2x2x2xf32>) -> tensor<1x3x3x3xf32> {
  %0 = aten.convolution %x, %w, none, stride = [1, 1], padding = [0, 0], dilation = [1, 1], transposed = false, output_padding = [0, 0], groups = 1 : tensor<1x3x3x3xf32>
  return %0 : tensor<1x3x3x3xf32>
}

// CHECK-LABEL: @max_pool_has_a_kernel_only_with_indices(
// CHECK: [[BOTH:%.*]] = aten.max_pool2d_with_indices %x, kernel_size = [2, 2], stride = [2, 2]
// CHECK: [[GETITEM:%.*]] = prim.getitem [[BOTH]], 0 :
// CHECK: return [[GETITEM]]
func.func @max_pool_has_a_kernel_only_with_indices(%x: tensor<1x2x4x4xi64>) -> tensor<1x2x2x2xi64> {
  %0 = aten.max_pool2d %x, kernel_size = [2] : tensor<1x2x2x2xi64>
  return %0 : tensor<1x2x2x2xi64>
}

// CHECK-LABEL: @linear_by_bmm(
// CHECK: aten.permute %w, dims = [1, 0]
// CHECK: aten.bmm {{%.*}}, {{%.*}}
// CHECK: [[ADD:%.*]] = aten.add.Tensor {{%.*}}, %b
// CHECK: return [[ADD]]
func.func @linear_by_bmm(%x: tensor<2x3xf64>, %w: tensor<4x3xf64>, %b: tensor<4xf64>) -> tensor<2x4xf64> {
  %0 = aten.linear %x, %w, %b : tensor<2x4xf64>
  return %0 : tensor<2x4xf64>
}

// CHECK-LABEL: @matmul_broadcasts_before_bmm(
// CHECK: [[EXPAND:%.*]] = aten.expand %y, size = [2, 3, 4]
// CHECK: [[BMM:%.*]] = aten.bmm %x, [[EXPAND]]
// CHECK: return [[BMM]]
func.func @matmul_broadcasts_before_bmm(%x: tensor<2x2x3xi64>, %y: tensor<3x4xi64>) -> tensor<2x2x4xi64> {
  %0 = aten.matmul %x, %y : tensor<2x2x4xi64>
  return %0 : tensor<2x2x4xi64>
}

// CHECK-LABEL: @a_vector_is_a_matrix_for_bmm(
// CHECK: aten.bmm {{.*}} : tensor<1x3x1xf64>
func.func @a_vector_is_a_matrix_for_bmm(%x: tensor<3x2xf64>, %v: tensor<2xf64>) -> tensor<3xf64> {
  %y = aten.matmul %x, %v : tensor<3xf64>
  return %y : tensor<3xf64>
}

// CHECK-LABEL: @prelu_by_where(
// CHECK: [[C:%.*]] = prim.constant 0.0 : tensor<f64>
// CHECK: [[GT:%.*]] = aten.gt.Tensor %x, [[C]] :
// CHECK: [[MUL:%.*]] = aten.mul.Tensor %x, %slope
// CHECK: [[WHERE:%.*]] = aten.where.self [[GT]], %x, [[MUL]] {
// CHECK: return [[WHERE]]
func.func @prelu_by_where(%x: tensor<2x3xf64>, %slope: tensor<3xf64>) -> tensor<2x3xf64> {
  %0 = aten.prelu %x, %slope : tensor<2x3xf64>
  return %0 : tensor<2x3xf64>
}

// CHECK-LABEL: @op_with_a_kernel_stays(
// CHECK: [[ERF:%.*]] = aten.erf %x :
// CHECK: return [[ERF]]
func.func @op_with_a_kernel_stays(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = aten.erf %x : tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @gather_needs_i64_indices(
// CHECK: [[CAST:%.*]] = aten._to_copy %at, dtype = i64
// CHECK: [[GATHER:%.*]] = aten.gather %x, dim = 1, index = [[CAST]] :
// CHECK: return [[GATHER]]
func.func @gather_needs_i64_indices(%x: tensor<2x3xf32>, %at: tensor<2x2xi32>) -> tensor<2x2xf32> {
  %0 = aten.gather %x, dim = 1, index = %at : tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}

// CHECK-LABEL: @gather_with_i64_indices_stays(
// CHECK: [[GATHER:%.*]] = aten.gather %x, dim = 1, index = %at :
// CHECK: return [[GATHER]]
func.func @gather_with_i64_indices_stays(%x: tensor<2x3xf32>, %at: tensor<2x2xi64>) -> tensor<2x2xf32> {
  %0 = aten.gather %x, dim = 1, index = %at : tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}

// CHECK-LABEL: @cumsum_of_rank_0(
// CHECK-NOT: aten.cumsum
// CHECK: return %x
func.func @cumsum_of_rank_0(%x: tensor<f32>) -> tensor<f32> {
  %0 = aten.cumsum %x, dim = 0 : tensor<f32>
  return %0 : tensor<f32>
}

// CHECK-LABEL: @cumsum_of_a_vector_stays(
// CHECK: [[CUMSUM:%.*]] = aten.cumsum %x, dim = 0 {
// CHECK: return [[CUMSUM]]
func.func @cumsum_of_a_vector_stays(%x: tensor<3xf32>) -> tensor<3xf32> {
  %0 = aten.cumsum %x, dim = 0 : tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK-LABEL: @item_of_half_precision(
// CHECK: [[CONVERT:%.*]] = xnnpack.convert %x :
// CHECK: [[LOCAL_SCALAR_DENSE:%.*]] = aten._local_scalar_dense [[CONVERT]] :
// CHECK: return [[LOCAL_SCALAR_DENSE]]
func.func @item_of_half_precision(%x: tensor<f16>) -> !aten.float {
  %0 = aten._local_scalar_dense %x : !aten.float
  return %0 : !aten.float
}

// CHECK-LABEL: @item_of_f32_stays(
// CHECK: [[LOCAL_SCALAR_DENSE:%.*]] = aten._local_scalar_dense %x :
// CHECK: return [[LOCAL_SCALAR_DENSE]]
func.func @item_of_f32_stays(%x: tensor<f32>) -> !aten.float {
  %0 = aten._local_scalar_dense %x : !aten.float
  return %0 : !aten.float
}

// CHECK-LABEL: @sign_of_a_bool(
// CHECK-NOT: aten.sign
// CHECK: return %x
func.func @sign_of_a_bool(%x: tensor<4xi1>) -> tensor<4xi1> {
  %0 = aten.sign %x : tensor<4xi1>
  return %0 : tensor<4xi1>
}

// CHECK-LABEL: @sign_of_an_integer_stays(
// CHECK: [[SIGN:%.*]] = aten.sign %x :
// CHECK: return [[SIGN]]
func.func @sign_of_an_integer_stays(%x: tensor<4xi32>) -> tensor<4xi32> {
  %0 = aten.sign %x : tensor<4xi32>
  return %0 : tensor<4xi32>
}

// CHECK-LABEL: @f32_matmul_needs_no_kernel(
// CHECK-NEXT:    xnnpack.batch_matrix_multiply %x, %y
func.func @f32_matmul_needs_no_kernel(%x: tensor<2x3xf32>, %y: tensor<3x4xf32>) -> tensor<2x4xf32> {
  %0 = aten.matmul %x, %y : tensor<2x4xf32>
  return %0 : tensor<2x4xf32>
}

// CHECK-LABEL: @maximum_over_what_may_be_empty(
// CHECK-NEXT: [[PADDED:%.*]] = aten.constant_pad_nd %x, pad = [0, 1], value = -inf
// CHECK-NEXT: aten.amax [[PADDED]]
func.func @maximum_over_what_may_be_empty(%x: tensor<?xf64, #aten.dims<n where n in [0, 4]>>) -> tensor<f64> {
  %0 = aten.amax %x, dim = [0] : tensor<f64>
  return %0 : tensor<f64>
}

// CHECK-LABEL: @maximum_over_what_is_never_empty(
// CHECK-NEXT: aten.amax %x
func.func @maximum_over_what_is_never_empty(%x: tensor<?xf64, #aten.dims<n where n in [1, 4]>>) -> tensor<f64> {
  %0 = aten.amax %x, dim = [0] : tensor<f64>
  return %0 : tensor<f64>
}
