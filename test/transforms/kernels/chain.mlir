// RUN: xdsl-opt %s -p 'fuse-kernels,chain-kernels{target="avx2"}' | filecheck %s
// RUN: xdsl-opt %s -p 'fuse-kernels,chain-kernels{target="avx2"}' | xdsl-opt | filecheck %s

!square = tensor<2x4x4xf32>
!thin = tensor<1x96x96x2xf32>
!wide = tensor<1x96x96x32xf32>
!any_thin = tensor<1x?x96x2xf32, #aten.dims<n where n in [90, 96]>>
!any_wide = tensor<1x?x96x32xf32, #aten.dims<n where n in [90, 96]>>

// CHECK-LABEL: @attention_is_one_kernel(
// CHECK-NEXT: gen.fused
// CHECK-NEXT: aten.matmul
// CHECK-NEXT: aten.add.Tensor {{.*}}gen.held
// CHECK-NEXT: aten._softmax {{.*}}gen.held
// CHECK-NEXT: aten.matmul
// CHECK-NEXT: prim.yield
func.func @attention_is_one_kernel(%q: !square, %k: !square, %v: !square, %mask: tensor<4xf32>) -> !square {
  %0 = aten.matmul %q, %k : !square
  %1 = aten.add.Tensor %0, %mask : !square
  %2 = aten._softmax %1, dim = -1, half_to_float = false : !square
  %3 = aten.matmul %2, %v : !square
  return %3 : !square
}

// CHECK-LABEL: @weights_that_are_a_result_too_lie_in_memory(
// CHECK-NOT: gen.held
// CHECK: return
func.func @weights_that_are_a_result_too_lie_in_memory(%x: !square) -> (!square, !square) {
  %0 = aten.matmul %x, %x : !square
  %1 = aten._softmax %0, dim = -1, half_to_float = false : !square
  %2 = aten.matmul %1, %x : !square
  return %1, %2 : !square, !square
}

// CHECK-LABEL: @two_products_without_a_softmax_stay_apart(
// CHECK-NOT: gen.held
// CHECK: return
func.func @two_products_without_a_softmax_stay_apart(%x: !square) -> !square {
  %0 = aten.matmul %x, %x : !square
  %1 = aten.matmul %0, %x : !square
  return %1 : !square
}

// CHECK-LABEL: @weights_that_several_products_share_are_computed_once(
// CHECK-NOT: gen.held
// CHECK: return
func.func @weights_that_several_products_share_are_computed_once(%x: tensor<4x4xf32>, %v: !square) -> !square {
  %0 = aten.matmul %x, %x : tensor<4x4xf32>
  %1 = aten._softmax %0, dim = -1, half_to_float = false : tensor<4x4xf32>
  %2 = aten.matmul %1, %v : !square
  return %2 : !square
}

// CHECK-LABEL: @rows_in_another_order_are_not_passed_on(
// CHECK-NOT: gen.held
// CHECK: return
func.func @rows_in_another_order_are_not_passed_on(%x: tensor<4x4x4xf32>) -> tensor<4x4x4xf32> {
  %0 = aten.matmul %x, %x : tensor<4x4x4xf32>
  %1 = aten.permute %0, dims = [1, 0, 2] : tensor<4x4x4xf32>
  %2 = aten.tanh %1 : tensor<4x4x4xf32>
  %3 = aten._softmax %2, dim = -1, half_to_float = false : tensor<4x4x4xf32>
  %4 = aten.matmul %3, %x : tensor<4x4x4xf32>
  return %4 : tensor<4x4x4xf32>
}

// CHECK-LABEL: @element_wise_work_is_no_chain(
// CHECK-NOT: gen.held
// CHECK: return
func.func @element_wise_work_is_no_chain(%x: !square) -> !square {
  %0 = aten.exp %x : !square
  return %0 : !square
}

// CHECK-LABEL: @a_window_joins_the_convolutions_around_it(
// CHECK: gen.fused
// CHECK-NEXT: xnnpack.conv2d {{.*}}gen.held
// CHECK-NEXT: xnnpack.max_pool2d {{.*}}gen.held
// CHECK-NEXT: xnnpack.conv2d
// CHECK-NEXT: prim.yield
func.func @a_window_joins_the_convolutions_around_it(%x: !thin) -> !thin {
  %up = prim.constant 0.5 : tensor<32x1x1x2xf32>
  %down = prim.constant 0.5 : tensor<2x1x1x32xf32>
  %0 = xnnpack.conv2d %x, %up, kernel = [1, 1], group_input_channels = 2, group_output_channels = 32 : !wide
  %1 = xnnpack.max_pool2d %0, window = [3, 3], stride = [1, 1], padding = [1, 1, 1, 1] : !wide
  %2 = xnnpack.conv2d %1, %down, kernel = [1, 1], group_input_channels = 32, group_output_channels = 2 : !thin
  return %2 : !thin
}

// CHECK-LABEL: @a_small_image_stays_in_the_cache_anyway(
// CHECK-NOT: gen.held
// CHECK: return
func.func @a_small_image_stays_in_the_cache_anyway(%x: tensor<1x8x8x2xf32>) -> tensor<1x8x8x32xf32> {
  %up = prim.constant 0.5 : tensor<32x1x1x2xf32>
  %0 = xnnpack.conv2d %x, %up, kernel = [1, 1], group_input_channels = 2, group_output_channels = 32 : tensor<1x8x8x32xf32>
  %1 = xnnpack.max_pool2d %0, window = [3, 3], stride = [1, 1], padding = [1, 1, 1, 1] : tensor<1x8x8x32xf32>
  return %1 : tensor<1x8x8x32xf32>
}

// CHECK-LABEL: @an_image_whose_size_varies_has_no_ring(
// CHECK-NOT: gen.held
// CHECK: return
func.func @an_image_whose_size_varies_has_no_ring(%x: !any_thin) -> !any_wide {
  %up = prim.constant 0.5 : tensor<32x1x1x2xf32>
  %0 = xnnpack.conv2d %x, %up, kernel = [1, 1], group_input_channels = 2, group_output_channels = 32 : !any_wide
  %1 = xnnpack.max_pool2d %0, window = [3, 3], stride = [1, 1], padding = [1, 1, 1, 1] : !any_wide
  return %1 : !any_wide
}

// CHECK-LABEL: @two_windows_stay_apart(
// CHECK-NOT: gen.held
// CHECK: return
func.func @two_windows_stay_apart(%x: !wide) -> !wide {
  %0 = xnnpack.max_pool2d %x, window = [3, 3], stride = [1, 1], padding = [1, 1, 1, 1] : !wide
  %1 = xnnpack.max_pool2d %0, window = [3, 3], stride = [1, 1], padding = [1, 1, 1, 1] : !wide
  return %1 : !wide
}

// CHECK-LABEL: @two_convolutions_stay_apart(
// CHECK-NOT: gen.held
// CHECK: return
func.func @two_convolutions_stay_apart(%x: !thin) -> !thin {
  %up = prim.constant 0.5 : tensor<32x1x1x2xf32>
  %down = prim.constant 0.5 : tensor<2x1x1x32xf32>
  %0 = xnnpack.conv2d %x, %up, kernel = [1, 1], group_input_channels = 2, group_output_channels = 32 : !wide
  %1 = xnnpack.conv2d %0, %down, kernel = [1, 1], group_input_channels = 32, group_output_channels = 2 : !thin
  return %1 : !thin
}
