// RUN: xdsl-opt %s -p decompose | filecheck %s

// CHECK-LABEL: @views_cancel(
// CHECK-NOT: prim.view_as
// CHECK: return %x
func.func @views_cancel(%x: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %0 = aten.view_as_complex %x : tensor<3xcomplex<f32>>
  %1 = aten.view_as_real %0 : tensor<3x2xf32>
  return %1 : tensor<3x2xf32>
}

// CHECK-LABEL: @view_of_a_complex_input_stays(
// CHECK: [[VIEW_AS_REAL:%.*]] = aten.view_as_real %z :
// CHECK: return [[VIEW_AS_REAL]]
func.func @view_of_a_complex_input_stays(%z: tensor<3xcomplex<f32>>) -> tensor<3x2xf32> {
  %0 = aten.view_as_real %z : tensor<3x2xf32>
  return %0 : tensor<3x2xf32>
}

// CHECK-LABEL: @movement_gets_one_more_axis(
// CHECK: [[VIEW_AS_REAL:%.*]] = aten.view_as_real %z :
// CHECK: [[PERMUTE:%.*]] = aten.permute [[VIEW_AS_REAL]], dims = [1, 0, 2] :
// CHECK: [[SLICE:%.*]] = aten.slice.Tensor [[PERMUTE]], dim = 1, start = 1 :
// CHECK: [[VIEW_AS_COMPLEX:%.*]] = aten.view_as_complex [[SLICE]] :
// CHECK: return [[VIEW_AS_COMPLEX]]
func.func @movement_gets_one_more_axis(%z: tensor<2x3xcomplex<f32>>) -> tensor<3x1xcomplex<f32>> {
  %0 = aten.permute %z, dims = [1, 0] : tensor<3x2xcomplex<f32>>
  %1 = aten.slice.Tensor %0, dim = -1, start = 1 : tensor<3x1xcomplex<f32>>
  return %1 : tensor<3x1xcomplex<f32>>
}

// CHECK-LABEL: @sum_over_all_axes_keeps_the_parts_apart(
// CHECK: [[VIEW_AS_REAL:%.*]] = aten.view_as_real %z :
// CHECK: [[SUM:%.*]] = aten.sum.dim_IntList [[VIEW_AS_REAL]], dim = [0, 1] :
// CHECK: [[VIEW_AS_COMPLEX:%.*]] = aten.view_as_complex [[SUM]] :
// CHECK: return [[VIEW_AS_COMPLEX]]
func.func @sum_over_all_axes_keeps_the_parts_apart(%z: tensor<2x3xcomplex<f32>>) -> tensor<complex<f32>> {
  %0 = aten.sum %z : tensor<complex<f32>>
  return %0 : tensor<complex<f32>>
}

// CHECK-LABEL: @sum_of_one_number_does_not_add_its_parts(
// CHECK-NEXT: return %x
func.func @sum_of_one_number_does_not_add_its_parts(%x: tensor<2xf32>) -> tensor<2xf32> {
  %z = aten.view_as_complex %x : tensor<complex<f32>>
  %sum = aten.sum.dim_IntList %z, dim = [0] : tensor<complex<f32>>
  %parts = aten.view_as_real %sum : tensor<2xf32>
  return %parts : tensor<2xf32>
}

// CHECK-LABEL: @padding_with_a_real_number_stays(
// CHECK: [[PAD:%.*]] = aten.constant_pad_nd %z, pad = [1, 0], value = 2 :
// CHECK: return [[PAD]]
func.func @padding_with_a_real_number_stays(%z: tensor<3xcomplex<f32>>) -> tensor<4xcomplex<f32>> {
  %0 = aten.constant_pad_nd %z, pad = [1, 0], value = 2 : tensor<4xcomplex<f32>>
  return %0 : tensor<4xcomplex<f32>>
}

// CHECK-LABEL: @difference(
// CHECK: [[VIEW_AS_REAL:%.*]] = aten.view_as_real %z :
// CHECK: [[VIEW_AS_REAL_2:%.*]] = aten.view_as_real %w :
// CHECK: [[SUB:%.*]] = aten.sub.Tensor [[VIEW_AS_REAL]], [[VIEW_AS_REAL_2]] :
// CHECK: [[VIEW_AS_COMPLEX:%.*]] = aten.view_as_complex [[SUB]] :
// CHECK: return [[VIEW_AS_COMPLEX]]
func.func @difference(%z: tensor<3xcomplex<f32>>, %w: tensor<3xcomplex<f32>>) -> tensor<3xcomplex<f32>> {
  %0 = aten.sub.Tensor %z, %w : tensor<3xcomplex<f32>>
  return %0 : tensor<3xcomplex<f32>>
}

// CHECK-LABEL: @rotary_product_never_becomes_complex(
// CHECK: aten.sub.Tensor {{%.*}}, {{%.*}} :
// CHECK: aten.add.Tensor {{%.*}}, {{%.*}} :
// CHECK: [[CAT:%.*]] = aten.cat [{{%.*}}, {{%.*}}], dim = 1 :
// CHECK-NOT: prim.view_as
// CHECK: return [[CAT]]
func.func @rotary_product_never_becomes_complex(%x: tensor<3x2xf32>, %y: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %z = aten.view_as_complex %x : tensor<3xcomplex<f32>>
  %w = aten.view_as_complex %y : tensor<3xcomplex<f32>>
  %0 = aten.mul.Tensor %z, %w : tensor<3xcomplex<f32>>
  %1 = aten.view_as_real %0 : tensor<3x2xf32>
  return %1 : tensor<3x2xf32>
}

// CHECK-LABEL: @quotient(
// CHECK: [[CAT:%.*]] = aten.cat [{{%.*}}, {{%.*}}], dim = 1 :
// CHECK: [[VIEW_AS_COMPLEX:%.*]] = aten.view_as_complex [[CAT]] :
// CHECK: return [[VIEW_AS_COMPLEX]]
func.func @quotient(%z: tensor<3xcomplex<f32>>, %w: tensor<3xcomplex<f32>>) -> tensor<3xcomplex<f32>> {
  %0 = aten.div.Tensor %z, %w : tensor<3xcomplex<f32>>
  return %0 : tensor<3xcomplex<f32>>
}

// CHECK-LABEL: @magnitude(
// CHECK: [[SCALE:%.*]] = aten.clamp {{%.*}}, min = 1, max =
// CHECK: [[SQRT:%.*]] = aten.sqrt {{%.*}} :
// CHECK-NEXT: [[SCALED:%.*]] = aten.mul.Tensor [[SQRT]], [[SCALE]]
// CHECK-NEXT: return [[SCALED]]
func.func @magnitude(%z: tensor<3xcomplex<f32>>) -> tensor<3xf32> {
  %0 = aten.abs %z : tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK-LABEL: @exponential(
// CHECK: aten.exp {{%.*}} :
// CHECK: aten.cos {{%.*}} :
// CHECK: aten.sin {{%.*}} :
// CHECK: [[CAT:%.*]] = aten.cat [{{%.*}}, {{%.*}}], dim = 1 :
// CHECK: [[VIEW_AS_COMPLEX:%.*]] = aten.view_as_complex [[CAT]] :
// CHECK: return [[VIEW_AS_COMPLEX]]
func.func @exponential(%z: tensor<3xcomplex<f32>>) -> tensor<3xcomplex<f32>> {
  %0 = aten.exp %z : tensor<3xcomplex<f32>>
  return %0 : tensor<3xcomplex<f32>>
}

// CHECK-LABEL: @real_number_gets_a_zero(
// CHECK: [[VIEW:%.*]] = aten.view %x, size = [3, 1] :
// CHECK: [[PAD:%.*]] = aten.constant_pad_nd [[VIEW]], pad = [0, 1] :
// CHECK: [[VIEW_AS_COMPLEX:%.*]] = aten.view_as_complex [[PAD]] :
// CHECK: return [[VIEW_AS_COMPLEX]]
func.func @real_number_gets_a_zero(%x: tensor<3xf32>) -> tensor<3xcomplex<f32>> {
  %0 = aten._to_copy %x, dtype = complex<f32> : tensor<3xcomplex<f32>>
  return %0 : tensor<3xcomplex<f32>>
}

// CHECK-LABEL: @real_ops_stay(
// CHECK: [[MUL:%.*]] = aten.mul.Tensor %x, %y :
// CHECK: [[ABS:%.*]] = aten.abs [[MUL]] :
// CHECK: [[EXP:%.*]] = aten.exp [[ABS]] :
// CHECK: return [[EXP]]
func.func @real_ops_stay(%x: tensor<3xf32>, %y: tensor<3xf32>) -> tensor<3xf32> {
  %0 = aten.mul.Tensor %x, %y : tensor<3xf32>
  %1 = aten.abs %0 : tensor<3xf32>
  %2 = aten.exp %1 : tensor<3xf32>
  return %2 : tensor<3xf32>
}
