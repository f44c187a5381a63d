// RUN: XDSL_ROUNDTRIP

// CHECK-LABEL: @products(
func.func @products(%x: tensor<2x3xf32>, %w: tensor<4x3xf32>, %b: tensor<4xf32>, %y: tensor<3x4xf32>, %left: tensor<5x2x3xf32>, %right: tensor<5x3x4xf32>) {
  // CHECK-NEXT: aten.linear %x, %w, %b : tensor<2x4xf32>
  %0 = aten.linear %x, %w, %b : tensor<2x4xf32>
  // CHECK-NEXT: aten.matmul %left, %y : tensor<5x2x4xf32>
  %1 = aten.matmul %left, %y : tensor<5x2x4xf32>
  // CHECK-NEXT: aten.mm %x, %y : tensor<2x4xf32>
  %2 = aten.mm %x, %y : tensor<2x4xf32>
  // CHECK-NEXT: aten.bmm %left, %right : tensor<5x2x4xf32>
  %3 = aten.bmm %left, %right : tensor<5x2x4xf32>
  // CHECK-NEXT: aten.addmm %b, %x, %y, beta = 0.5 : tensor<2x4xf32>
  %4 = aten.addmm %b, %x, %y, beta = 0.5 : tensor<2x4xf32>
  // CHECK-NEXT: aten.baddbmm %b, %left, %right, alpha = 2 : tensor<5x2x4xf32>
  %5 = aten.baddbmm %b, %left, %right, alpha = 2 : tensor<5x2x4xf32>
  // CHECK-NEXT: aten.scaled_dot_product_attention %left, %left, %left, is_causal = true, scale = 0.25 : tensor<5x2x3xf32>
  %6 = aten.scaled_dot_product_attention %left, %left, %left, is_causal = true, scale = 0.25 : tensor<5x2x3xf32>
  // CHECK-NEXT: aten._cdist_forward %x, %w, p = 2.0, compute_mode = none : tensor<2x4xf32>
  %7 = aten._cdist_forward %x, %w, p = 2.0, compute_mode = none : tensor<2x4xf32>
  // CHECK-NEXT: aten._pdist_forward %w, p = 1.0 : tensor<6xf32>
  %8 = aten._pdist_forward %w, p = 1.0 : tensor<6xf32>
  return
}

// CHECK-LABEL: @sequences(
func.func @sequences(%x: tensor<1x2x6xf32>, %w: tensor<2x2x3xf32>, %b: tensor<2xf32>) {
  // CHECK-NEXT: aten.conv1d %x, %w, %b, stride = [2] : tensor<1x2x2xf32>
  %0 = aten.conv1d %x, %w, %b, stride = [2] : tensor<1x2x2xf32>
  // CHECK-NEXT: aten.conv1d.padding %x, %w, %b, padding = "same" : tensor<1x2x6xf32>
  %1 = aten.conv1d.padding %x, %w, %b, padding = "same" : tensor<1x2x6xf32>
  // CHECK-NEXT: aten.conv_transpose1d %x, %w, %b, stride = [2], output_padding = [1] : tensor<1x2x14xf32>
  %2 = aten.conv_transpose1d %x, %w, %b, stride = [2], output_padding = [1] : tensor<1x2x14xf32>
  // CHECK-NEXT: aten.max_pool1d %x, kernel_size = [2] : tensor<1x2x3xf32>
  %3 = aten.max_pool1d %x, kernel_size = [2] : tensor<1x2x3xf32>
  // CHECK-NEXT: aten.avg_pool1d %x, kernel_size = [4], ceil_mode = true : tensor<1x2x2xf32>
  %4 = aten.avg_pool1d %x, kernel_size = [4], ceil_mode = true : tensor<1x2x2xf32>
  // CHECK-NEXT: aten.adaptive_avg_pool1d %x, output_size = [2] : tensor<1x2x2xf32>
  %5 = aten.adaptive_avg_pool1d %x, output_size = [2] : tensor<1x2x2xf32>
  // CHECK-NEXT: aten.upsample_nearest1d.vec %x, output_size = [9], scale_factors = none : tensor<1x2x9xf32>
  %6 = aten.upsample_nearest1d.vec %x, output_size = [9], scale_factors = none : tensor<1x2x9xf32>
  // CHECK-NEXT: aten.upsample_linear1d.vec %x, output_size = none, align_corners = true, scale_factors = [1.5] : tensor<1x2x9xf32>
  %7 = aten.upsample_linear1d.vec %x, output_size = none, align_corners = true, scale_factors = [1.5] : tensor<1x2x9xf32>
  // CHECK-NEXT: aten.prelu %x, %b : tensor<1x2x6xf32>
  %8 = aten.prelu %x, %b : tensor<1x2x6xf32>
  return
}

// CHECK-LABEL: @images(
func.func @images(%x: tensor<1x2x6x6xf32>, %w: tensor<2x1x3x3xf32>, %b: tensor<2xf32>, %grid: tensor<1x3x3x2xf32>) {
  // CHECK-NEXT: aten.conv2d %x, %w, %b, padding = [1, 0], groups = 2 : tensor<1x2x6x4xf32>
  %0 = aten.conv2d %x, %w, %b, padding = [1, 0], groups = 2 : tensor<1x2x6x4xf32>
  // CHECK-NEXT: aten.conv2d.padding %x, %w, %b, groups = 2 : tensor<1x2x4x4xf32>
  %1 = aten.conv2d.padding %x, %w, %b, groups = 2 : tensor<1x2x4x4xf32>
  // CHECK-NEXT: aten.conv_transpose2d.input %x, %w, %b, groups = 2, dilation = [2, 1] : tensor<1x2x10x8xf32>
  %2 = aten.conv_transpose2d.input %x, %w, %b, groups = 2, dilation = [2, 1] : tensor<1x2x10x8xf32>
  // CHECK-NEXT: aten.convolution %x, %w, %b, stride = [1], padding = [0], dilation = [1], transposed = true, output_padding = [0], groups = 2 : tensor<1x2x8x8xf32>
  %3 = aten.convolution %x, %w, %b, stride = [1], padding = [0], dilation = [1], transposed = true, output_padding = [0], groups = 2 : tensor<1x2x8x8xf32>
  // CHECK-NEXT: aten.max_pool2d %x, kernel_size = [3, 3], stride = [2, 2] : tensor<1x2x2x2xf32>
  %4 = aten.max_pool2d %x, kernel_size = [3, 3], stride = [2, 2] : tensor<1x2x2x2xf32>
  // CHECK-NEXT: aten.max_pool2d_with_indices %x, kernel_size = [2, 2] : tuple<tensor<1x2x3x3xf32>, tensor<1x2x3x3xi64>>
  %5 = aten.max_pool2d_with_indices %x, kernel_size = [2, 2] : tuple<tensor<1x2x3x3xf32>, tensor<1x2x3x3xi64>>
  // CHECK-NEXT: aten.avg_pool2d %x, kernel_size = [2, 2], divisor_override = 3 : tensor<1x2x3x3xf32>
  %6 = aten.avg_pool2d %x, kernel_size = [2, 2], divisor_override = 3 : tensor<1x2x3x3xf32>
  // CHECK-NEXT: aten.adaptive_avg_pool2d %x, output_size = [1, 1] : tensor<1x2x1x1xf32>
  %7 = aten.adaptive_avg_pool2d %x, output_size = [1, 1] : tensor<1x2x1x1xf32>
  // CHECK-NEXT: aten.upsample_nearest2d.vec %x, output_size = none, scale_factors = [2.0, 2.0] : tensor<1x2x12x12xf32>
  %8 = aten.upsample_nearest2d.vec %x, output_size = none, scale_factors = [2.0, 2.0] : tensor<1x2x12x12xf32>
  // CHECK-NEXT: aten.upsample_bilinear2d.vec %x, output_size = [3, 4], align_corners = false, scale_factors = none : tensor<1x2x3x4xf32>
  %9 = aten.upsample_bilinear2d.vec %x, output_size = [3, 4], align_corners = false, scale_factors = none : tensor<1x2x3x4xf32>
  // CHECK-NEXT: aten._upsample_bilinear2d_aa %x, output_size = [3, 3], align_corners = false : tensor<1x2x3x3xf32>
  %10 = aten._upsample_bilinear2d_aa %x, output_size = [3, 3], align_corners = false : tensor<1x2x3x3xf32>
  // CHECK-NEXT: aten.grid_sampler_2d %x, %grid, interpolation_mode = 0, padding_mode = 0, align_corners = false : tensor<1x2x3x3xf32>
  %11 = aten.grid_sampler_2d %x, %grid, interpolation_mode = 0, padding_mode = 0, align_corners = false : tensor<1x2x3x3xf32>
  return
}

// CHECK-LABEL: @volumes(
func.func @volumes(%x: tensor<1x2x4x4x4xf32>, %w: tensor<2x2x1x2x3xf32>) {
  // CHECK-NEXT: aten.conv3d %x, %w : tensor<1x2x4x3x2xf32>
  %0 = aten.conv3d %x, %w : tensor<1x2x4x3x2xf32>
  // CHECK-NEXT: aten.conv3d.padding %x, %w, padding = "same" : tensor<1x2x4x4x4xf32>
  %1 = aten.conv3d.padding %x, %w, padding = "same" : tensor<1x2x4x4x4xf32>
  // CHECK-NEXT: aten.conv_transpose3d.input %x, %w : tensor<1x2x4x5x6xf32>
  %2 = aten.conv_transpose3d.input %x, %w : tensor<1x2x4x5x6xf32>
  // CHECK-NEXT: aten.max_pool3d %x, kernel_size = [2, 2, 2] : tensor<1x2x2x2x2xf32>
  %3 = aten.max_pool3d %x, kernel_size = [2, 2, 2] : tensor<1x2x2x2x2xf32>
  // CHECK-NEXT: aten.avg_pool3d %x, kernel_size = [2, 2, 2] : tensor<1x2x2x2x2xf32>
  %4 = aten.avg_pool3d %x, kernel_size = [2, 2, 2] : tensor<1x2x2x2x2xf32>
  // CHECK-NEXT: aten.adaptive_avg_pool3d %x, output_size = [1, 2, 3] : tensor<1x2x1x2x3xf32>
  %5 = aten.adaptive_avg_pool3d %x, output_size = [1, 2, 3] : tensor<1x2x1x2x3xf32>
  // CHECK-NEXT: aten.upsample_nearest3d.vec %x, output_size = [5, 5, 5], scale_factors = none : tensor<1x2x5x5x5xf32>
  %6 = aten.upsample_nearest3d.vec %x, output_size = [5, 5, 5], scale_factors = none : tensor<1x2x5x5x5xf32>
  return
}

// CHECK-LABEL: @norms(
func.func @norms(%x: tensor<2x4x4xf32>, %v: tensor<4xf32>) {
  // CHECK-NEXT: aten.batch_norm %x, none, none, %v, %v, training = false, momentum = 0.1, eps = 1.0e-05 : tensor<2x4x4xf32>
  %0 = aten.batch_norm %x, none, none, %v, %v, training = false, momentum = 0.1, eps = 1.0e-05 : tensor<2x4x4xf32>
  // CHECK-NEXT: aten._native_batch_norm_legit_no_training %x, %v, %v, %v, %v, momentum = 0.1, eps = 0.001 : tuple<tensor<2x4x4xf32>, tensor<0xf32>, tensor<0xf32>>
  %1 = aten._native_batch_norm_legit_no_training %x, %v, %v, %v, %v, momentum = 0.1, eps = 0.001 : tuple<tensor<2x4x4xf32>, tensor<0xf32>, tensor<0xf32>>
  // CHECK-NEXT: aten.layer_norm %x, normalized_shape = [4], weight = %v, bias = %v : tensor<2x4x4xf32>
  %2 = aten.layer_norm %x, normalized_shape = [4], weight = %v, bias = %v : tensor<2x4x4xf32>
  // CHECK-NEXT: aten.native_layer_norm %x, normalized_shape = [4], weight = none, bias = none, eps = 0.001 : tuple<tensor<2x4x4xf32>, tensor<2x4x1xf32>, tensor<2x4x1xf32>>
  %3 = aten.native_layer_norm %x, normalized_shape = [4], weight = none, bias = none, eps = 0.001 : tuple<tensor<2x4x4xf32>, tensor<2x4x1xf32>, tensor<2x4x1xf32>>
  // CHECK-NEXT: aten.rms_norm %x, normalized_shape = [4] : tensor<2x4x4xf32>
  %4 = aten.rms_norm %x, normalized_shape = [4] : tensor<2x4x4xf32>
  // CHECK-NEXT: aten.group_norm %x, num_groups = 2, bias = %v : tensor<2x4x4xf32>
  %5 = aten.group_norm %x, num_groups = 2, bias = %v : tensor<2x4x4xf32>
  // CHECK-NEXT: aten.instance_norm %x, %v, %v, none, none, use_input_stats = true, momentum = 0.1, eps = 0.001 : tensor<2x4x4xf32>
  %6 = aten.instance_norm %x, %v, %v, none, none, use_input_stats = true, momentum = 0.1, eps = 0.001 : tensor<2x4x4xf32>
  return
}

// CHECK-LABEL: @experts(
func.func @experts(%x: tensor<4x3xf32>, %w: tensor<2x3x5xf32>, %ends: tensor<2xi32>) {
  // CHECK-NEXT: aten._grouped_mm %x, %w, %ends : tensor<4x5xf32>
  %0 = aten._grouped_mm %x, %w, %ends : tensor<4x5xf32>
  return
}
