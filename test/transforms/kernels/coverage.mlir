// RUN: xdsl-opt %s -p fuse-kernels | filecheck %s
// RUN: xdsl-opt %s -p 'fuse-kernels{target="sme"}' | filecheck %s --check-prefix=SME

// SME: gen.declined = "XNNPACK's products use SME, which generated kernels do not"
// SME-NOT: gen.fused

// What no kernel is generated for stays as it is, with the reason.

!found = tensor<?x1xi64, #aten.dims<u0 where u0 in [0, 4]>>

// CHECK-LABEL: @an_op_without_a_kernel(
// CHECK-NEXT: gen.declined = "the generator has no kernel for this op"
func.func @an_op_without_a_kernel(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = aten.atan %x : tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @doubles(
// CHECK-NEXT: gen.declined = "kernels are not generated for f64"
func.func @doubles(%x: tensor<4xf64>) -> tensor<4xf64> {
  %0 = aten.exp %x : tensor<4xf64>
  return %0 : tensor<4xf64>
}

// CHECK-LABEL: @an_empty_tensor(
// CHECK-NEXT: gen.declined = "a tensor is empty"
func.func @an_empty_tensor(%x: tensor<0x4xf32>) -> tensor<0x4xf32> {
  %0 = aten.exp %x : tensor<0x4xf32>
  return %0 : tensor<0x4xf32>
}

// CHECK-LABEL: @a_number_from_outside(
// CHECK-NEXT: gen.declined = "an argument is known only at run time"
func.func @a_number_from_outside(%x: tensor<4xf32>, %low: !aten.float) -> tensor<4xf32> {
  %0 = aten.clamp %x, min = %low : tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @a_test_of_floats(
// CHECK-NEXT: gen.declined = "only a mask is tested"
func.func @a_test_of_floats(%x: tensor<2x4xf32>) -> tensor<2xi1> {
  %0 = aten.any.dims %x, dim = [1] : tensor<2xi1>
  return %0 : tensor<2xi1>
}

// CHECK-LABEL: @a_sum_of_integers(
// CHECK-NEXT: gen.declined = "products and reductions are generated for f32 alone"
func.func @a_sum_of_integers(%x: tensor<2x4xi64>) -> tensor<2xi64> {
  %0 = aten.sum.dim_IntList %x, dim = [1] : tensor<2xi64>
  return %0 : tensor<2xi64>
}

// CHECK-LABEL: @a_layer_with_computed_weights(
// CHECK-NEXT: gen.declined = "its weights are not a constant matrix and vector"
func.func @a_layer_with_computed_weights(%x: tensor<2x4xf32>, %w: tensor<3x4xf32>) -> tensor<2x3xf32> {
  %0 = aten.linear %x, %w : tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}

// CHECK-LABEL: @a_product_with_a_vector(
// CHECK-NEXT: gen.declined = "a factor is a vector"
func.func @a_product_with_a_vector(%x: tensor<2x4xf32>, %y: tensor<4xf32>) -> tensor<2xf32> {
  %0 = aten.matmul %x, %y : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: @a_softmax_down_columns(
// CHECK-NEXT: gen.declined = "it is not along the last axis"
func.func @a_softmax_down_columns(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %0 = aten._softmax %x, dim = 0, half_to_float = false : tensor<2x4xf32>
  return %0 : tensor<2x4xf32>
}

// CHECK-LABEL: @a_flip_of_a_number(
// CHECK-NEXT: gen.declined = "its input has no axis"
func.func @a_flip_of_a_number(%x: tensor<f32>) -> tensor<f32> {
  %0 = aten.flip %x, dims = [0] : tensor<f32>
  return %0 : tensor<f32>
}

// CHECK-LABEL: @a_join_of_two_dtypes(
// CHECK-NEXT: gen.declined = "its parts differ in dtype"
func.func @a_join_of_two_dtypes(%x: tensor<4xf32>, %y: tensor<4xi64>) -> tensor<8xf32> {
  %0 = aten.cat [%x, %y] : tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @negative_padding(
// CHECK-NEXT: gen.declined = "it crops"
func.func @negative_padding(%x: tensor<4xf32>) -> tensor<5xf32> {
  %0 = aten.constant_pad_nd %x, pad = [2, -1] : tensor<5xf32>
  return %0 : tensor<5xf32>
}

// CHECK-LABEL: @a_range_in_fractions(
// CHECK-NEXT: gen.declined = "its steps are fractions"
func.func @a_range_in_fractions() -> tensor<4xf32> {
  %0 = aten.arange.start_step start = 0, end = 2, step = 0.5, dtype = f32 : tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @a_sum_of_masks(
// CHECK-NEXT: gen.declined = "the generator does not do this in {{.*}}"
func.func @a_sum_of_masks(%x: tensor<4xi1>) -> tensor<4xi1> {
  %0 = aten.add.Tensor %x, %x : tensor<4xi1>
  return %0 : tensor<4xi1>
}

// CHECK-LABEL: @a_comparison_of_two_dtypes(
// CHECK-NEXT: gen.declined = "it compares tensors of two dtypes"
func.func @a_comparison_of_two_dtypes(%x: tensor<4xi64>, %y: tensor<4xf32>) -> tensor<4xi1> {
  %0 = aten.lt.Tensor %x, %y : tensor<4xi1>
  return %0 : tensor<4xi1>
}

// CHECK-LABEL: @integers_beside_a_fraction(
// CHECK-NEXT: gen.declined = "a number is no i64"
func.func @integers_beside_a_fraction(%x: tensor<4xi64>) -> tensor<4xi1> {
  %0 = aten.lt.Scalar %x, other = 0.5 : tensor<4xi1>
  return %0 : tensor<4xi1>
}

// CHECK-LABEL: @an_unusual_power(
// CHECK-NEXT: gen.declined = "the generator has no kernel for this exponent"
func.func @an_unusual_power(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = aten.pow.Tensor_Scalar %x, exponent = 5 : tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @a_size_that_no_input_has(
// CHECK: aten.neg {{.*}}gen.declined = "a size depends on the data"
func.func @a_size_that_no_input_has(%x: tensor<4xi1>) -> !found {
  %0 = aten.nonzero %x : !found
  %1 = aten.neg %0 : !found
  return %1 : !found
}

// CHECK-LABEL: @a_running_sum_is_a_kernel(
// CHECK-NEXT: gen.fused
// CHECK-NEXT: aten.cumsum
func.func @a_running_sum_is_a_kernel(%x: tensor<3x5xf32>) -> tensor<3x5xf32> {
  %0 = aten.cumsum %x, dim = 1 : tensor<3x5xf32>
  return %0 : tensor<3x5xf32>
}

// CHECK-LABEL: @a_running_sum_in_i32_stays(
// CHECK-NEXT: aten.cumsum {{.*}}gen.declined = "running sums are generated for f32 and i64 alone"
func.func @a_running_sum_in_i32_stays(%x: tensor<3x5xi32>) -> tensor<3x5xi32> {
  %0 = aten.cumsum %x, dim = 1, dtype = i32 : tensor<3x5xi32>
  return %0 : tensor<3x5xi32>
}

// CHECK-LABEL: @a_logarithm_between_integers_stays(
// CHECK-NOT: gen.fused
// CHECK: aten.log {{.*}}gen.declined = "it computes an integer, which a last bit of error would change"
// CHECK-NOT: gen.fused
// CHECK: return
func.func @a_logarithm_between_integers_stays(%x: tensor<5xi64>) -> tensor<5xi64> {
  %two = prim.constant 2.0 : tensor<f32>
  %0 = aten._to_copy %x, dtype = f32 : tensor<5xf32>
  %1 = aten.add.Tensor %0, %two : tensor<5xf32>
  %2 = aten.log %1 : tensor<5xf32>
  %3 = aten._to_copy %2, dtype = i64 : tensor<5xi64>
  return %3 : tensor<5xi64>
}

// CHECK-LABEL: @a_node_with_an_output_range_stays(
// CHECK-NEXT: xnnpack.max_pool2d {{.*}}gen.declined = "it has an output range or a padding that only XNNPACK's node takes"
func.func @a_node_with_an_output_range_stays(%x: tensor<1x2x2x3xf32>) -> tensor<1x1x1x3xf32> {
  %0 = xnnpack.max_pool2d %x, window = [2, 2], output_max = 0.5 : tensor<1x1x1x3xf32>
  return %0 : tensor<1x1x1x3xf32>
}

// CHECK-LABEL: @a_partitioned_method_stays(
// CHECK-SAME: gen.declined = "it is already partitioned for XNNPACK"
// CHECK-NOT: gen.fused
// CHECK: return
func.func @a_partitioned_method_stays(%x: tensor<1x2x2x3xf32>) -> tensor<1x1x1x3xf32> {
  %0 = xnnpack.subgraph -> tensor<1x1x1x3xf32> {
    %1 = xnnpack.max_pool2d %x, window = [2, 2] : tensor<1x1x1x3xf32>
    xnnpack.yield %1
  }
  return %0 : tensor<1x1x1x3xf32>
}
