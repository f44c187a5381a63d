// RUN: xdsl-opt %s -p fold-into-weights | filecheck %s

// CHECK-LABEL: func.func @scale_and_shift_after_a_convolution(
// CHECK-DAG:     [[W:%.*]] = prim.constant {{\[\[\[\[2.0\]\]\], \[\[\[-6.0\]\]\]\]}}
// CHECK-DAG:     [[B:%.*]] = prim.constant [3.0, -4.0]
// CHECK:         [[Y:%.*]] = aten.conv2d %x, [[W]], [[B]]
// CHECK-NEXT:    func.return [[Y]]
func.func @scale_and_shift_after_a_convolution(%x: tensor<1x1x2x2xf32>) -> tensor<1x2x2x2xf32> {
  %w = prim.constant [[[[1.0]]], [[[2.0]]]] : tensor<2x1x1x1xf32>
  %b = prim.constant [1.0, 1.0] : tensor<2xf32>
  %scale = prim.constant [[[2.0]], [[-3.0]]] : tensor<2x1x1xf32>
  %shift = prim.constant [[[1.0]], [[-1.0]]] : tensor<2x1x1xf32>
  %0 = aten.conv2d %x, %w, %b : tensor<1x2x2x2xf32>
  %1 = aten.mul.Tensor %0, %scale : tensor<1x2x2x2xf32>
  %2 = aten.add.Tensor %1, %shift : tensor<1x2x2x2xf32>
  func.return %2 : tensor<1x2x2x2xf32>
}

// CHECK-LABEL: func.func @constants_along_the_width_stay(
// CHECK:         aten.mul.Tensor
// CHECK:         aten.add.Tensor
func.func @constants_along_the_width_stay(%x: tensor<1x1x2x2xf32>) -> (tensor<1x2x2x2xf32>, tensor<1x2x2x2xf32>) {
  %v = prim.constant [[[[1.0]]], [[[2.0]]]] : tensor<2x1x1x1xf32>
  %w = prim.constant [[[[3.0]]], [[[4.0]]]] : tensor<2x1x1x1xf32>
  %c = prim.constant [2.0, -3.0] : tensor<2xf32>
  %0 = aten.conv2d %x, %v : tensor<1x2x2x2xf32>
  %1 = aten.mul.Tensor %0, %c : tensor<1x2x2x2xf32>
  %2 = aten.conv2d %x, %w : tensor<1x2x2x2xf32>
  %3 = aten.add.Tensor %2, %c : tensor<1x2x2x2xf32>
  func.return %1, %3 : tensor<1x2x2x2xf32>, tensor<1x2x2x2xf32>
}

// CHECK-LABEL: @a_constant_that_adds_rows_stays(
// CHECK: %y = aten.linear %x, %w :
// CHECK-NEXT: %scaled = aten.mul.Tensor %y, %scale :
func.func @a_constant_that_adds_rows_stays(%x: tensor<2xf32>) -> tensor<1x2xf32> {
  %w = prim.constant [[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>
  %scale = prim.constant [[2.0, 3.0]] : tensor<1x2xf32>
  %y = aten.linear %x, %w : tensor<2xf32>
  %scaled = aten.mul.Tensor %y, %scale : tensor<1x2xf32>
  return %scaled : tensor<1x2xf32>
}

// CHECK-LABEL: @a_bias_from_the_caller_takes_no_scale(
// CHECK: %y = aten.linear %x, %w, %bias :
// CHECK-NEXT: %scaled = aten.mul.Tensor %y, %scale :
func.func @a_bias_from_the_caller_takes_no_scale(%x: tensor<3x2xf32>, %bias: tensor<2xf32>) -> tensor<3x2xf32> {
  %w = prim.constant [[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>
  %scale = prim.constant [2.0, 3.0] : tensor<2xf32>
  %y = aten.linear %x, %w, %bias : tensor<3x2xf32>
  %scaled = aten.mul.Tensor %y, %scale : tensor<3x2xf32>
  return %scaled : tensor<3x2xf32>
}

// CHECK-LABEL: @a_large_shared_weight_is_not_stored_twice(
// CHECK: %first = aten.linear %x, %w :
// CHECK-NEXT: %after = aten.mul.Tensor %first, %scale :
// CHECK-NEXT: %before = aten.mul.Tensor %y, %scale :
// CHECK-NEXT: %second = aten.linear %before, %w :
func.func @a_large_shared_weight_is_not_stored_twice(%x: tensor<1x130xf32>, %y: tensor<1x130xf32>) -> (tensor<1x130xf32>, tensor<1x130xf32>) {
  %w = prim.constant 0.5 : tensor<130x130xf32>
  %scale = prim.constant 3.0 : tensor<f32>
  %first = aten.linear %x, %w : tensor<1x130xf32>
  %after = aten.mul.Tensor %first, %scale : tensor<1x130xf32>
  %before = aten.mul.Tensor %y, %scale : tensor<1x130xf32>
  %second = aten.linear %before, %w : tensor<1x130xf32>
  return %after, %second : tensor<1x130xf32>, tensor<1x130xf32>
}

// CHECK-LABEL: func.func @attention_scale_reaches_the_query_weight(
// CHECK:         [[W:%.*]] = prim.constant {{\[\[0.5, 1.0\], \[1.5, 2.0\]\]}}
// CHECK:         aten.linear %x, [[W]]
// CHECK-NOT:     aten.mul
func.func @attention_scale_reaches_the_query_weight(%x: tensor<3x2xf32>, %k: tensor<2x1x3xf32>) -> tensor<2x3x3xf32> {
  %w = prim.constant [[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>
  %half = prim.constant 0.5 : tensor<f32>
  %0 = aten.linear %x, %w : tensor<3x2xf32>
  %1 = aten.view %0, size = [3, 2, 1] : tensor<3x2x1xf32>
  %2 = aten.permute %1, dims = [1, 0, 2] : tensor<2x3x1xf32>
  %3 = aten.matmul %2, %k : tensor<2x3x3xf32>
  %4 = aten.mul.Tensor %3, %half : tensor<2x3x3xf32>
  func.return %4 : tensor<2x3x3xf32>
}

// CHECK-LABEL: func.func @values_that_are_also_returned_are_not_scaled(
// CHECK:         [[P:%.*]] = aten.permute
// CHECK:         aten.mul.Tensor [[P]]
// CHECK:         [[S:%.*]] = aten.matmul
// CHECK:         aten.mul.Tensor [[S]]
func.func @values_that_are_also_returned_are_not_scaled(%x: tensor<2x2xf32>) -> (tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x2xf32>) {
  %w = prim.constant [[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>
  %half = prim.constant 0.5 : tensor<f32>
  %0 = aten.linear %x, %w : tensor<2x2xf32>
  %1 = aten.permute %0, dims = [1, 0] : tensor<2x2xf32>
  %2 = aten.mul.Tensor %1, %half : tensor<2x2xf32>
  %3 = aten.matmul %2, %x : tensor<2x2xf32>
  %4 = aten.mul.Tensor %3, %half : tensor<2x2xf32>
  func.return %0, %3, %4 : tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x2xf32>
}

// CHECK-LABEL: @a_scale_by_head_stays_after_the_view(
// CHECK: %heads = aten.view %y, size = [3, 2, 2] :
// CHECK-NEXT: %scaled = aten.mul.Tensor %heads, %scale :
func.func @a_scale_by_head_stays_after_the_view(%x: tensor<3x2xf32>) -> tensor<3x2x2xf32> {
  %w = prim.constant [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0], [7.0, 8.0]] : tensor<4x2xf32>
  %scale = prim.constant [[2.0], [3.0]] : tensor<2x1xf32>
  %y = aten.linear %x, %w : tensor<3x4xf32>
  %heads = aten.view %y, size = [3, 2, 2] : tensor<3x2x2xf32>
  %scaled = aten.mul.Tensor %heads, %scale : tensor<3x2x2xf32>
  return %scaled : tensor<3x2x2xf32>
}

// CHECK-LABEL: @an_extreme_scale_stays_on_the_scores(
// CHECK: %scores = aten.matmul %q, %k :
// CHECK-NEXT: %scaled = aten.mul.Tensor %scores, %scale :
func.func @an_extreme_scale_stays_on_the_scores(%q: tensor<3x2xf32>, %k: tensor<2x3xf32>) -> tensor<3x3xf32> {
  %scale = prim.constant 1.0e-20 : tensor<f32>
  %scores = aten.matmul %q, %k : tensor<3x3xf32>
  %scaled = aten.mul.Tensor %scores, %scale : tensor<3x3xf32>
  return %scaled : tensor<3x3xf32>
}

// CHECK-LABEL: func.func @affine_of_a_norm_goes_into_the_next_layer(
// CHECK:         [[N:%.*]] = aten.mul.Tensor %x
// CHECK-DAG:     [[W:%.*]] = prim.constant {{\[\[2.0, 6.0\], \[6.0, 12.0\]\]}}
// CHECK-DAG:     [[B:%.*]] = prim.constant [8.0, 18.0]
// CHECK:         aten.linear [[N]], [[W]], [[B]]
func.func @affine_of_a_norm_goes_into_the_next_layer(%x: tensor<3x2xf32>, %v: tensor<3x1xf32>) -> tensor<3x2xf32> {
  %w = prim.constant [[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>
  %c = prim.constant [2.0, 3.0] : tensor<2xf32>
  %0 = aten.exp %v : tensor<3x1xf32>
  %1 = aten.rsqrt %0 : tensor<3x1xf32>
  %2 = aten.mul.Tensor %x, %1 : tensor<3x2xf32>
  %3 = aten.mul.Tensor %2, %c : tensor<3x2xf32>
  %4 = aten.add.Tensor %3, %c : tensor<3x2xf32>
  %5 = aten.linear %4, %w : tensor<3x2xf32>
  func.return %5 : tensor<3x2xf32>
}

// The input may be large beside the shifted value, so only the scale after the shift is safe to fold.
// CHECK-LABEL: func.func @shift_of_an_unknown_input_stays(
// CHECK:         [[S:%.*]] = aten.add.Tensor %x
// CHECK:         [[W:%.*]] = prim.constant {{\[\[2.0, 6.0\], \[6.0, 12.0\]\]}}
// CHECK:         aten.linear [[S]], [[W]] :
func.func @shift_of_an_unknown_input_stays(%x: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %w = prim.constant [[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>
  %c = prim.constant [2.0, 3.0] : tensor<2xf32>
  %0 = aten.add.Tensor %x, %c : tensor<3x2xf32>
  %1 = aten.mul.Tensor %0, %c : tensor<3x2xf32>
  %2 = aten.linear %1, %w : tensor<3x2xf32>
  func.return %2 : tensor<3x2xf32>
}

// CHECK-LABEL: func.func @scale_with_another_user_stays(
// CHECK:         [[S:%.*]] = aten.mul.Tensor %x
// CHECK:         aten.linear [[S]]
func.func @scale_with_another_user_stays(%x: tensor<3x2xf32>) -> (tensor<3x2xf32>, tensor<3x2xf32>) {
  %w = prim.constant [[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>
  %c = prim.constant [2.0, 3.0] : tensor<2xf32>
  %0 = aten.mul.Tensor %x, %c : tensor<3x2xf32>
  %1 = aten.linear %0, %w : tensor<3x2xf32>
  func.return %0, %1 : tensor<3x2xf32>, tensor<3x2xf32>
}

// CHECK-LABEL: @a_scale_before_a_transpose_stays(
// CHECK: %scaled = aten.mul.Tensor %x, %scale :
// CHECK-NEXT: %turned = aten.permute %scaled, dims = [1, 0] :
// CHECK-NEXT: %y = aten.linear %turned, %w :
func.func @a_scale_before_a_transpose_stays(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %w = prim.constant [[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>
  %scale = prim.constant [2.0, 3.0] : tensor<2xf32>
  %scaled = aten.mul.Tensor %x, %scale : tensor<2x2xf32>
  %turned = aten.permute %scaled, dims = [1, 0] : tensor<2x2xf32>
  %y = aten.linear %turned, %w : tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}

// CHECK-LABEL: @a_scale_before_a_move_of_channels_stays(
// CHECK: %scaled = aten.mul.Tensor %x, %scale :
// CHECK-NEXT: %moved = aten.permute %scaled, dims = [1, 0, 2] :
// CHECK-NEXT: %y = aten.conv1d %moved, %w :
func.func @a_scale_before_a_move_of_channels_stays(%x: tensor<2x2x3xf32>) -> tensor<2x1x3xf32> {
  %w = prim.constant [[[1.0], [2.0]]] : tensor<1x2x1xf32>
  %scale = prim.constant [[2.0], [3.0]] : tensor<2x1xf32>
  %scaled = aten.mul.Tensor %x, %scale : tensor<2x2x3xf32>
  %moved = aten.permute %scaled, dims = [1, 0, 2] : tensor<2x2x3xf32>
  %y = aten.conv1d %moved, %w : tensor<2x1x3xf32>
  return %y : tensor<2x1x3xf32>
}

// CHECK-LABEL: @a_scale_stays_out_of_a_branch(
// CHECK: %scaled = aten.mul.Tensor %x, %scale :
// CHECK: %inner = aten.linear %scaled, %w :
func.func @a_scale_stays_out_of_a_branch(%x: tensor<3x2xf32>, %flag: tensor<i1>) -> tensor<3x2xf32> {
  %scale = prim.constant [2.0, 3.0] : tensor<2xf32>
  %scaled = aten.mul.Tensor %x, %scale : tensor<3x2xf32>
  %y = prim.cond %flag -> tensor<3x2xf32> {
    %w = prim.constant [[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>
    %inner = aten.linear %scaled, %w : tensor<3x2xf32>
    prim.yield %inner
  } else {
    prim.yield %x
  }
  return %y : tensor<3x2xf32>
}

// CHECK-LABEL: @a_shift_before_a_padded_convolution_stays(
// CHECK: [[SHIFTED:%.*]] = aten.add.Tensor
// CHECK: aten.conv1d [[SHIFTED]]
func.func @a_shift_before_a_padded_convolution_stays(%x: tensor<1x2x2xf32>, %v: tensor<1x2x1xf32>) -> tensor<1x1x2xf32> {
  %shift = prim.constant [1.0, 2.0] : tensor<2xf32>
  %w = prim.constant [[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]] : tensor<1x2x3xf32>
  %size = aten.abs %v : tensor<1x2x1xf32>
  %inverse = aten.rsqrt %size : tensor<1x2x1xf32>
  %0 = aten.mul.Tensor %x, %inverse : tensor<1x2x2xf32>
  %1 = aten.add.Tensor %0, %shift : tensor<1x2x2xf32>
  %2 = aten.conv1d %1, %w, padding = [1] : tensor<1x1x2xf32>
  return %2 : tensor<1x1x2xf32>
}

// In the weights it would meet terms of both signs, and give NaN.
// CHECK-LABEL: @an_infinite_scale_stays(
// CHECK: aten.mul.Tensor
func.func @an_infinite_scale_stays(%x: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %w = prim.constant [[1.0, -2.0], [3.0, 4.0]] : tensor<2x2xf32>
  %scale = prim.constant [inf, 2.0] : tensor<2xf32>
  %0 = aten.linear %x, %w : tensor<3x2xf32>
  %1 = aten.mul.Tensor %0, %scale : tensor<3x2xf32>
  return %1 : tensor<3x2xf32>
}

// CHECK-LABEL: @a_divisor_whose_inverse_would_overflow_the_weight_stays(
// CHECK: %y = aten.linear %x, %w :
// CHECK-NEXT: %quotient = aten.div.Tensor %y, %divisor :
func.func @a_divisor_whose_inverse_would_overflow_the_weight_stays(%x: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %w = prim.constant [[1.0, -2.0], [3.0, 4.0]] : tensor<2x2xf32>
  %divisor = prim.constant [1.0e-31, 2.0] : tensor<2xf32>
  %y = aten.linear %x, %w : tensor<3x2xf32>
  %quotient = aten.div.Tensor %y, %divisor : tensor<3x2xf32>
  return %quotient : tensor<3x2xf32>
}

// CHECK-LABEL: @only_the_rows_of_a_short_table_are_widened(
// CHECK: [[ROWS:%.*]] = aten.embedding %table, %ids : tensor<3x512xbf16>
// CHECK-NEXT: aten._to_copy [[ROWS]], dtype = f32
func.func @only_the_rows_of_a_short_table_are_widened(%ids: tensor<3xi64>) -> tensor<3x512xf32> {
  %table = prim.constant 0.5 : tensor<1024x512xbf16>
  %wide = aten._to_copy %table, dtype = f32 : tensor<1024x512xf32>
  %rows = aten.embedding %wide, %ids : tensor<3x512xf32>
  return %rows : tensor<3x512xf32>
}

// CHECK-LABEL: @a_table_that_is_an_input_stays(
// CHECK: aten.embedding %wide, %ids
func.func @a_table_that_is_an_input_stays(%table: tensor<4x2xbf16>, %ids: tensor<3xi64>) -> tensor<3x2xf32> {
  %wide = aten._to_copy %table, dtype = f32 : tensor<4x2xf32>
  %rows = aten.embedding %wide, %ids : tensor<3x2xf32>
  return %rows : tensor<3x2xf32>
}
