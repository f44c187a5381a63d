// RUN: XDSL_ROUNDTRIP

// CHECK-LABEL: @reductions(
func.func @reductions(%x: tensor<2x3x4xf32>) {
  // CHECK-NEXT: aten.sum %x, dtype = f32 : tensor<f32>
  %0 = aten.sum %x, dtype = f32 : tensor<f32>
  // CHECK-NEXT: aten.sum.dim_IntList %x, dim = [0, -1], keepdim = true, dtype = f32 : tensor<1x3x1xf32>
  %1 = aten.sum.dim_IntList %x, dim = [0, -1], keepdim = true, dtype = f32 : tensor<1x3x1xf32>
  // CHECK-NEXT: aten.mean %x, dtype = f32 : tensor<f32>
  %2 = aten.mean %x, dtype = f32 : tensor<f32>
  // CHECK-NEXT: aten.mean.dim %x, dim = [0, -1], keepdim = true, dtype = f32 : tensor<1x3x1xf32>
  %3 = aten.mean.dim %x, dim = [0, -1], keepdim = true, dtype = f32 : tensor<1x3x1xf32>
  // CHECK-NEXT: aten.amax %x, dim = [0, -1], keepdim = true : tensor<1x3x1xf32>
  %4 = aten.amax %x, dim = [0, -1], keepdim = true : tensor<1x3x1xf32>
  // CHECK-NEXT: aten.amin %x, dim = [0, -1], keepdim = true : tensor<1x3x1xf32>
  %5 = aten.amin %x, dim = [0, -1], keepdim = true : tensor<1x3x1xf32>
  // CHECK-NEXT: aten.max %x : tensor<f32>
  %6 = aten.max %x : tensor<f32>
  // CHECK-NEXT: aten.min %x : tensor<f32>
  %7 = aten.min %x : tensor<f32>
  // CHECK-NEXT: aten.max.dim %x, dim = -1, keepdim = true : tuple<tensor<2x3x1xf32>, tensor<2x3x1xi64>>
  %8 = aten.max.dim %x, dim = -1, keepdim = true : tuple<tensor<2x3x1xf32>, tensor<2x3x1xi64>>
  // CHECK-NEXT: aten.min.dim %x, dim = -1, keepdim = true : tuple<tensor<2x3x1xf32>, tensor<2x3x1xi64>>
  %9 = aten.min.dim %x, dim = -1, keepdim = true : tuple<tensor<2x3x1xf32>, tensor<2x3x1xi64>>
  // CHECK-NEXT: aten.argmax %x, dim = -1, keepdim = true : tensor<2x3x1xi64>
  %10 = aten.argmax %x, dim = -1, keepdim = true : tensor<2x3x1xi64>
  // CHECK-NEXT: aten.argmin %x, dim = -1, keepdim = true : tensor<2x3x1xi64>
  %11 = aten.argmin %x, dim = -1, keepdim = true : tensor<2x3x1xi64>
  // CHECK-NEXT: aten.prod %x, dtype = f32 : tensor<f32>
  %12 = aten.prod %x, dtype = f32 : tensor<f32>
  // CHECK-NEXT: aten.prod.dim_int %x, dim = -1, keepdim = true, dtype = f32 : tensor<2x3x1xf32>
  %13 = aten.prod.dim_int %x, dim = -1, keepdim = true, dtype = f32 : tensor<2x3x1xf32>
  // CHECK-NEXT: aten.any %x : tensor<i1>
  %14 = aten.any %x : tensor<i1>
  // CHECK-NEXT: aten.any.dim %x, dim = -1, keepdim = true : tensor<2x3x1xi1>
  %15 = aten.any.dim %x, dim = -1, keepdim = true : tensor<2x3x1xi1>
  // CHECK-NEXT: aten.any.dims %x, dim = [0, -1], keepdim = true : tensor<1x3x1xi1>
  %16 = aten.any.dims %x, dim = [0, -1], keepdim = true : tensor<1x3x1xi1>
  // CHECK-NEXT: aten.var %x, unbiased = false : tensor<f32>
  %17 = aten.var %x, unbiased = false : tensor<f32>
  // CHECK-NEXT: aten.var.dim %x, dim = [0, -1], unbiased = false, keepdim = true : tensor<1x3x1xf32>
  %18 = aten.var.dim %x, dim = [0, -1], unbiased = false, keepdim = true : tensor<1x3x1xf32>
  // CHECK-NEXT: aten.var.correction %x, dim = [0, -1], correction = 0.5, keepdim = true : tensor<1x3x1xf32>
  %19 = aten.var.correction %x, dim = [0, -1], correction = 0.5, keepdim = true : tensor<1x3x1xf32>
  // CHECK-NEXT: aten.std %x, unbiased = false : tensor<f32>
  %20 = aten.std %x, unbiased = false : tensor<f32>
  // CHECK-NEXT: aten.std.dim %x, dim = [0, -1], unbiased = false, keepdim = true : tensor<1x3x1xf32>
  %21 = aten.std.dim %x, dim = [0, -1], unbiased = false, keepdim = true : tensor<1x3x1xf32>
  // CHECK-NEXT: aten.std.correction %x, dim = [0, -1], correction = 0.5, keepdim = true : tensor<1x3x1xf32>
  %22 = aten.std.correction %x, dim = [0, -1], correction = 0.5, keepdim = true : tensor<1x3x1xf32>
  // CHECK-NEXT: aten.var_mean %x, unbiased = false : tuple<tensor<f32>, tensor<f32>>
  %23 = aten.var_mean %x, unbiased = false : tuple<tensor<f32>, tensor<f32>>
  // CHECK-NEXT: aten.var_mean.dim %x, dim = [0, -1], unbiased = false, keepdim = true : tuple<tensor<1x3x1xf32>, tensor<1x3x1xf32>>
  %24 = aten.var_mean.dim %x, dim = [0, -1], unbiased = false, keepdim = true : tuple<tensor<1x3x1xf32>, tensor<1x3x1xf32>>
  // CHECK-NEXT: aten.var_mean.correction %x, dim = [0, -1], correction = 0.5, keepdim = true : tuple<tensor<1x3x1xf32>, tensor<1x3x1xf32>>
  %25 = aten.var_mean.correction %x, dim = [0, -1], correction = 0.5, keepdim = true : tuple<tensor<1x3x1xf32>, tensor<1x3x1xf32>>
  // CHECK-NEXT: aten.std_mean %x, unbiased = false : tuple<tensor<f32>, tensor<f32>>
  %26 = aten.std_mean %x, unbiased = false : tuple<tensor<f32>, tensor<f32>>
  // CHECK-NEXT: aten.std_mean.dim %x, dim = [0, -1], unbiased = false, keepdim = true : tuple<tensor<1x3x1xf32>, tensor<1x3x1xf32>>
  %27 = aten.std_mean.dim %x, dim = [0, -1], unbiased = false, keepdim = true : tuple<tensor<1x3x1xf32>, tensor<1x3x1xf32>>
  // CHECK-NEXT: aten.std_mean.correction %x, dim = [0, -1], correction = 0.5, keepdim = true : tuple<tensor<1x3x1xf32>, tensor<1x3x1xf32>>
  %28 = aten.std_mean.correction %x, dim = [0, -1], correction = 0.5, keepdim = true : tuple<tensor<1x3x1xf32>, tensor<1x3x1xf32>>
  // CHECK-NEXT: aten.linalg_vector_norm %x, ord = -inf, dim = [0, -1], keepdim = true, dtype = f32 : tensor<1x3x1xf32>
  %29 = aten.linalg_vector_norm %x, ord = -inf, dim = [0, -1], keepdim = true, dtype = f32 : tensor<1x3x1xf32>
  // CHECK-NEXT: aten.cumsum %x, dim = 1 : tensor<2x3x4xf32>
  %30 = aten.cumsum %x, dim = 1 : tensor<2x3x4xf32>
  // CHECK-NEXT: aten.topk %x, k = 2, largest = false : tuple<tensor<2x3x2xf32>, tensor<2x3x2xi64>>
  %31 = aten.topk %x, k = 2, largest = false : tuple<tensor<2x3x2xf32>, tensor<2x3x2xi64>>
  return
}

// CHECK-LABEL: @softmax(
func.func @softmax(%x: tensor<2x4xf32>) {
  // CHECK-NEXT: aten.softmax.int %x, dim = 1 : tensor<2x4xf32>
  %0 = aten.softmax.int %x, dim = 1 : tensor<2x4xf32>
  // CHECK-NEXT: aten.log_softmax.int %x, dim = 0, dtype = f32 : tensor<2x4xf32>
  %1 = aten.log_softmax.int %x, dim = 0, dtype = f32 : tensor<2x4xf32>
  // CHECK-NEXT: aten._softmax %x, dim = 1, half_to_float = false : tensor<2x4xf32>
  %2 = aten._softmax %x, dim = 1, half_to_float = false : tensor<2x4xf32>
  // CHECK-NEXT: aten._log_softmax %x, dim = 1, half_to_float = false : tensor<2x4xf32>
  %3 = aten._log_softmax %x, dim = 1, half_to_float = false : tensor<2x4xf32>
  // CHECK-NEXT: aten._safe_softmax %x, dim = -1 : tensor<2x4xf32>
  %4 = aten._safe_softmax %x, dim = -1 : tensor<2x4xf32>
  // CHECK-NEXT: aten.glu %x, dim = 0 : tensor<1x4xf32>
  %5 = aten.glu %x, dim = 0 : tensor<1x4xf32>
  return
}
