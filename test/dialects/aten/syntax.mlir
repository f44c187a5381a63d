// RUN: XDSL_ROUNDTRIP

!t_nx3 = tensor<?x3xf32, #aten.dims<n where n in [2, 8]>>
!t_3xn = tensor<3x?xf32, #aten.dims<n where n in [2, 8]>>
!t_n_i1 = tensor<?xi1, #aten.dims<n where n in [2, 8]>>
!t_tbx3xt_plus_2_plus_t = tensor<?x3x?xf32, #aten.dims<t * b, t + 2 + t where t in [0, inf], b in [1, 4]>>

// CHECK-LABEL: @names_are_optional_and_defaults_are_dropped(
// CHECK-NEXT: aten.sum.dim_IntList %x, dim = [1], keepdim = true : tensor<2x1xf32>
// CHECK-NEXT: aten.sum.dim_IntList %x, dim = [1] : tensor<2xf32>
// CHECK-NEXT: aten.clamp.Tensor %x, max = %x : tensor<2x3xf32>
func.func @names_are_optional_and_defaults_are_dropped(%x: tensor<2x3xf32>) {
  %0 = aten.sum.dim_IntList %x, [1], true : tensor<2x1xf32>
  %1 = aten.sum.dim_IntList keepdim = false, dim = [1], self = %x : tensor<2xf32>
  %2 = aten.clamp.Tensor %x, none, %x : tensor<2x3xf32>
  return
}

// torch promotes 1, 1.0 and true differently, so none of them is another's default.
// CHECK-LABEL: @numbers_keep_their_kind(
func.func @numbers_keep_their_kind(%x: tensor<3xf32>) {
  // CHECK-NEXT: aten.add.Scalar %x, other = 1, alpha = 1.0 : tensor<3xf32>
  %0 = aten.add.Scalar %x, other = 1, alpha = 1.0 : tensor<3xf32>
  // CHECK-NEXT: aten.mul.Scalar %x, other = true : tensor<3xf32>
  %1 = aten.mul.Scalar %x, other = true : tensor<3xf32>
  // CHECK-NEXT: aten.mul.Scalar %x, other = -0.0 : tensor<3xf32>
  %2 = aten.mul.Scalar %x, other = -0.0 : tensor<3xf32>
  // CHECK-NEXT: aten.mul.Scalar %x, other = nan : tensor<3xf32>
  %3 = aten.mul.Scalar %x, other = nan : tensor<3xf32>
  // CHECK-NEXT: aten.mul.Scalar %x, other = 5.0e-324 : tensor<3xf32>
  %4 = aten.mul.Scalar %x, other = 5.0e-324 : tensor<3xf32>
  // CHECK-NEXT: aten.mul.Scalar %x, other = -9223372036854775808 : tensor<3xf32>
  %5 = aten.mul.Scalar %x, other = -9223372036854775808 : tensor<3xf32>
  return
}

// CHECK-LABEL: @run_time_numbers(
func.func @run_time_numbers(%x: !t_nx3, %one: tensor<i64>, %flag: !aten.bool) {
  // CHECK-NEXT: aten.sym_size.int %x, dim = 0 : !aten.int<n where n in [2, 8]>
  %n = aten.sym_size.int %x, dim = 0 : !aten.int<n where n in [2, 8]>
  // CHECK-NEXT: aten.view %x, size = [3, %n] : tensor<3x?xf32, #aten.dims<n where n in [2, 8]>>
  %0 = aten.view %x, size = [3, %n] : !t_3xn
  // CHECK-NEXT: aten._local_scalar_dense %one : !aten.int
  %item = aten._local_scalar_dense %one : !aten.int
  // CHECK-NEXT: aten.mul.Scalar %x, other = %item : tensor<?x3xf32, #aten.dims<n where n in [2, 8]>>
  %1 = aten.mul.Scalar %x, other = %item : !t_nx3
  // CHECK-NEXT: aten.full size = [%n], fill_value = %flag, dtype = i1 : tensor<?xi1, #aten.dims<n where n in [2, 8]>>
  %2 = aten.full size = [%n], fill_value = %flag, dtype = i1 : !t_n_i1
  return
}

// CHECK-LABEL: @sizes_have_one_spelling(
// CHECK-SAME: tensor<?x3x?xf32, #aten.dims<b * t, 2 * t + 2 where b in [1, 4], t in [0, inf]>>
// CHECK-SAME: !aten.int<floordiv(t + 1, 2) where t in [2, 64]>
// CHECK-SAME: !aten.int<min(16, t) where t in [2, 64]>
// CHECK-SAME: !aten.int<t where t in [2, 64]>
// CHECK-SAME: !aten.int<-u where u in [-inf, inf]>
func.func private @sizes_have_one_spelling(
  !t_tbx3xt_plus_2_plus_t,
  !aten.int<floordiv(t - 1, 2) + 1 where t in [2, 64]>,
  !aten.int<min(t, 16) where t in [2, 64]>,
  !aten.int<max(t, 1) where t in [2, 64]>,
  !aten.int<-u where u in [-inf, inf]>
)
