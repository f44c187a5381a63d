// RUN: xdsl-opt -p 'aten-to-xnnpack-pipeline{target="neon-dot"}' %s | filecheck %s
// RUN: xdsl-opt -p 'aten-to-xnnpack-pipeline{target=arm64}' %s | filecheck %s --check-prefix FAMILY
// RUN: xdsl-opt -p 'aten-to-xnnpack-pipeline{target=neon}' %s | filecheck %s --check-prefix WIDE
// RUN: xdsl-opt -p 'aten-to-xnnpack-pipeline{target=arm64 precision=fp32}' %s | filecheck %s --check-prefix WIDE

// FAMILY: @a_layer_and_what_follows_it({{.*}}xnnpack.for_plain_neon
// FAMILY: xnnpack.fully_connected %x, {{.*}} : tensor<3x2xf16>

// WIDE-NOT: xnnpack.fully_connected {{.*}}xf16>

// CHECK-LABEL: @a_layer_and_what_follows_it(
// CHECK-NOT: for_plain_neon
// CHECK: xnnpack.fully_connected %x
// CHECK-NEXT: [[SHORT:%.*]] = xnnpack.tanh {{.*}} : tensor<3x2xf16>
// CHECK: xnnpack.yield {{.*}}[[SHORT]]
func.func @a_layer_and_what_follows_it(%x: tensor<3x2xf16>) -> tensor<3x2xf16> {
  %w = prim.constant [[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf16>
  %0 = aten.linear %x, %w : tensor<3x2xf16>
  %1 = aten.tanh %0 : tensor<3x2xf16>
  return %1 : tensor<3x2xf16>
}

// CHECK-LABEL: @a_norm_stays_wide(
// CHECK: xnnpack.fully_connected %x, {{.*}} : tensor<3x2xf16>
// CHECK: xnnpack.square {{.*}} : tensor<3x2xf32>
// CHECK: xnnpack.rsqrt {{.*}} : tensor<3x1xf32>
// CHECK: xnnpack.multiply {{.*}} : tensor<3x2xf32>
func.func @a_norm_stays_wide(%x: tensor<3x2xf16>) -> tensor<3x2xf16> {
  %w = prim.constant [[100.0, 200.0], [300.0, 400.0]] : tensor<2x2xf16>
  %0 = aten.linear %x, %w : tensor<3x2xf16>
  %1 = aten.rms_norm %0, normalized_shape = [2], eps = 1.0e-06 : tensor<3x2xf16>
  return %1 : tensor<3x2xf16>
}

// CHECK-LABEL: @what_the_model_widens_stays_wide(
// CHECK: xnnpack.fully_connected %x, {{.*}} : tensor<3x2xf16>
// CHECK: xnnpack.add {{.*}} : tensor<3x2xf32>
func.func @what_the_model_widens_stays_wide(%x: tensor<3x2xf16>) -> tensor<3x2xf32> {
  %w = prim.constant [[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf16>
  %0 = aten.linear %x, %w : tensor<3x2xf16>
  %1 = aten._to_copy %0, dtype = f32 : tensor<3x2xf32>
  %2 = aten.add.Tensor %1, %1 : tensor<3x2xf32>
  return %2 : tensor<3x2xf32>
}

// CHECK-LABEL: @a_weight_that_is_only_stored_short_stays_wide(
// CHECK: xnnpack.fully_connected %x, {{.*}} : tensor<3x2xf32>
func.func @a_weight_that_is_only_stored_short_stays_wide(%x: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %w = prim.constant [[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf16>
  %0 = aten._to_copy %w, dtype = f32 : tensor<2x2xf32>
  %1 = aten.linear %x, %0 : tensor<3x2xf32>
  return %1 : tensor<3x2xf32>
}

// CHECK-LABEL: @scores_stay_wide(
// CHECK: xnnpack.fully_connected %x, {{.*}} : tensor<3x2xf16>
// CHECK: xnnpack.batch_matrix_multiply {{.*}} : tensor<3x3xf32>
// CHECK: xnnpack.softmax {{.*}} : tensor<3x3xf32>
func.func @scores_stay_wide(%x: tensor<3x2xf16>) -> tensor<3x3xf16> {
  %w = prim.constant [[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf16>
  %0 = aten.linear %x, %w : tensor<3x2xf16>
  %1 = aten.t %0 : tensor<2x3xf16>
  %2 = aten.matmul %0, %1 : tensor<3x3xf16>
  %3 = aten.softmax.int %2, dim = 1 : tensor<3x3xf16>
  return %3 : tensor<3x3xf16>
}

// CHECK-LABEL: @a_long_sum_of_one_sign_stays_wide(
// CHECK: xnnpack.fully_connected {{.*}} : tensor<3x2xf32>
func.func @a_long_sum_of_one_sign_stays_wide(%x: tensor<3x512xf16>) -> tensor<3x2xf16> {
  %w = prim.constant 0.25 : tensor<2x512xf16>
  %0 = aten.linear %x, %w : tensor<3x2xf16>
  return %0 : tensor<3x2xf16>
}

// CHECK-LABEL: @a_scale_that_would_overflow_the_weight_stays_apart(
// CHECK: prim.constant {{\[}}[400.0, 1.0]]
// CHECK: xnnpack.fully_connected
// CHECK-NEXT: xnnpack.multiply
func.func @a_scale_that_would_overflow_the_weight_stays_apart(%x: tensor<3x2xf16>) -> tensor<3x1xf16> {
  %w = prim.constant [[400.0, 1.0]] : tensor<1x2xf16>
  %scale = prim.constant [256.0] : tensor<1xf16>
  %small = aten.clamp %x, min = -0.25, max = 0.25 : tensor<3x2xf16>
  %y = aten.linear %small, %w : tensor<3x1xf16>
  %scaled = aten.mul.Tensor %y, %scale : tensor<3x1xf16>
  return %scaled : tensor<3x1xf16>
}

// CHECK-LABEL: @a_filter_from_the_caller_takes_no_scale(
// CHECK: aten.convolution
// CHECK: xnnpack.multiply
func.func @a_filter_from_the_caller_takes_no_scale(%x: tensor<1x2x2xf16>, %filter: tensor<1x2x1xf16>) -> tensor<1x1x2xf16> {
  %w = prim.constant [[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf16>
  %scale = prim.constant [4.0] : tensor<1xf16>
  %y = aten.linear %x, %w : tensor<1x2x2xf16>
  %z = aten.conv1d %y, %filter : tensor<1x1x2xf16>
  %scaled = aten.mul.Tensor %z, %scale : tensor<1x1x2xf16>
  return %scaled : tensor<1x1x2xf16>
}
