// RUN: xdsl-opt %s -p decompose | filecheck %s

// CHECK-LABEL: @layer_norm_centres_before_it_squares(
// CHECK: [[MEAN:%.*]] = aten.mean.dim %x, dim = [1], keepdim = true :
// CHECK: aten.sub.Tensor %x, [[MEAN]] :
// CHECK: aten.mean.dim {{%.*}}, dim = [1], keepdim = true :
// CHECK: aten.rsqrt {{%.*}} :
// CHECK: [[ADD:%.*]] = aten.add.Tensor {{%.*}}, %b :
// CHECK-NOT: aten.layer_norm
// CHECK: return [[ADD]]
func.func @layer_norm_centres_before_it_squares(%x: tensor<2x4xf32>, %w: tensor<4xf32>, %b: tensor<4xf32>) -> tensor<2x4xf32> {
  %0 = aten.layer_norm %x, normalized_shape = [4], weight = %w, bias = %b : tensor<2x4xf32>
  return %0 : tensor<2x4xf32>
}

// CHECK-LABEL: @layer_norm_with_its_statistics(
// CHECK: [[MEAN:%.*]] = aten.mean.dim %x, dim = [1, 2], keepdim = true :
// CHECK: [[RSQRT:%.*]] = aten.rsqrt {{%.*}} :
// CHECK: [[MUL:%.*]] = aten.mul.Tensor {{%.*}}, [[RSQRT]] :
// CHECK: return [[MUL]], [[MEAN]], [[RSQRT]]
func.func @layer_norm_with_its_statistics(%x: tensor<2x3x4xf32>) -> (tensor<2x3x4xf32>, tensor<2x1x1xf32>, tensor<2x1x1xf32>) {
  %0 = aten.native_layer_norm %x, normalized_shape = [3, 4], weight = none, bias = none, eps = 0.5 : tuple<tensor<2x3x4xf32>, tensor<2x1x1xf32>, tensor<2x1x1xf32>>
  %y, %mean, %inverse = prim.list_unpack %0 : tensor<2x3x4xf32>, tensor<2x1x1xf32>, tensor<2x1x1xf32>
  return %y, %mean, %inverse : tensor<2x3x4xf32>, tensor<2x1x1xf32>, tensor<2x1x1xf32>
}

// CHECK-LABEL: @rms_norm(
// CHECK: [[MEAN:%.*]] = aten.mean.dim {{%.*}}, dim = [1], keepdim = true :
// CHECK: [[C:%.*]] = prim.constant 0.5 : tensor<f32>
// CHECK: [[ADD:%.*]] = aten.add.Tensor [[MEAN]], [[C]] :
// CHECK: aten.rsqrt [[ADD]] :
// CHECK-NOT: aten.sub.Tensor
// CHECK: return
func.func @rms_norm(%x: tensor<2x4xf32>, %w: tensor<4xf32>) -> tensor<2x4xf32> {
  %0 = aten.rms_norm %x, normalized_shape = [4], weight = %w, eps = 0.5 : tensor<2x4xf32>
  return %0 : tensor<2x4xf32>
}

// CHECK-LABEL: @group_norm(
// CHECK: aten.mean.dim %x, dim = [2, 3], keepdim = true :
// CHECK: aten.sub.Tensor %x, {{%.*}} :
// CHECK: aten.rsqrt {{%.*}} :
// CHECK-NOT: aten.group_norm
// CHECK: return
func.func @group_norm(%x: tensor<2x4x3x3xf32>, %w: tensor<4xf32>, %b: tensor<4xf32>) -> tensor<2x4x3x3xf32> {
  %0 = aten.group_norm %x, num_groups = 2, weight = %w, bias = %b : tensor<2x4x3x3xf32>
  return %0 : tensor<2x4x3x3xf32>
}

// CHECK-LABEL: @batch_norm_folds_to_a_scale_and_a_shift(
// CHECK: [[C:%.*]] = prim.constant {{\[}}[1.0], [2.0]] : tensor<2x1xf32>
// CHECK: [[C_2:%.*]] = prim.constant {{\[}}[-1.0], [2.0]] : tensor<2x1xf32>
// CHECK: [[MUL:%.*]] = aten.mul.Tensor %x, [[C]] :
// CHECK: [[ADD:%.*]] = aten.add.Tensor [[MUL]], [[C_2]] :
// CHECK: return [[ADD]]
func.func @batch_norm_folds_to_a_scale_and_a_shift(%x: tensor<2x2x3xf32>) -> tensor<2x2x3xf32> {
  %w = prim.constant [2.0, 6.0] : tensor<2xf32>
  %mean = prim.constant [1.0, -1.0] : tensor<2xf32>
  %variance = prim.constant [3.0, 8.0] : tensor<2xf32>
  %0 = aten.batch_norm %x, %w, none, %mean, %variance, training = false, momentum = 0.1, eps = 1.0 : tensor<2x2x3xf32>
  return %0 : tensor<2x2x3xf32>
}

// CHECK-LABEL: @instance_norm(
// CHECK: [[MEAN:%.*]] = aten.mean.dim %x, dim = [2], keepdim = true :
// CHECK: aten.sub.Tensor %x, [[MEAN]] :
// CHECK: aten.rsqrt {{%.*}} :
// CHECK: return
func.func @instance_norm(%x: tensor<2x2x5xf32>) -> tensor<2x2x5xf32> {
  %0 = aten.instance_norm %x, none, none, none, none, use_input_stats = true, momentum = 0.1, eps = 0.5 : tensor<2x2x5xf32>
  return %0 : tensor<2x2x5xf32>
}

// CHECK-LABEL: @batch_norm_in_training_stays(
// CHECK: [[BATCH_NORM:%.*]] = aten.batch_norm %x, none, none, %mean, %variance, training = true, momentum = 0.1, eps = 1.0 {declined = "the model is in training mode; call model.eval() before exporting"} :
// CHECK: return [[BATCH_NORM]]
func.func @batch_norm_in_training_stays(%x: tensor<2x2x3xf32>, %mean: tensor<2xf32>, %variance: tensor<2xf32>) -> tensor<2x2x3xf32> {
  %0 = aten.batch_norm %x, none, none, %mean, %variance, training = true, momentum = 0.1, eps = 1.0 : tensor<2x2x3xf32>
  return %0 : tensor<2x2x3xf32>
}

// CHECK-LABEL: @batch_norm_whose_statistics_are_used_stays(
// CHECK-NEXT: %all = aten._native_batch_norm_legit_no_training %x, none, none, %mean, %variance, momentum = 0.1, eps = 1.0e-05 {declined = "its result 1 is used"} :
func.func @batch_norm_whose_statistics_are_used_stays(%x: tensor<2x2xf32>, %mean: tensor<2xf32>, %variance: tensor<2xf32>) -> tensor<0xf32> {
  %all = aten._native_batch_norm_legit_no_training %x, none, none, %mean, %variance, 0.1, 1.0e-05 : tuple<tensor<2x2xf32>, tensor<0xf32>, tensor<0xf32>>
  %saved = prim.getitem %all, 1 : tensor<0xf32>
  return %saved : tensor<0xf32>
}
