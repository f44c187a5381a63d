// RUN: xdsl-opt %s -p fold-constants | filecheck %s

!t_n_i64 = tensor<?xi64, #aten.dims<n where n in [2, 8]>>

// CHECK-LABEL: @chain(
// CHECK: [[C:%.*]] = prim.constant [-1.0, -2.0] : tensor<2xf32>
// CHECK: [[ADD:%.*]] = aten.add.Tensor %x, [[C]] :
// CHECK-NOT: aten.sqrt
// CHECK: return [[ADD]]
func.func @chain(%x: tensor<2xf32>) -> tensor<2xf32> {
  %c = prim.constant [1.0, 4.0] : tensor<2xf32>
  %0 = aten.sqrt %c : tensor<2xf32>
  %1 = aten.neg %0 : tensor<2xf32>
  %2 = aten.add.Tensor %x, %1 : tensor<2xf32>
  return %2 : tensor<2xf32>
}

// CHECK-LABEL: @movement(
// CHECK: [[C:%.*]] = prim.constant [1, 4, 3, 6] : tensor<4xi64>
// CHECK: return [[C]]
func.func @movement() -> tensor<4xi64> {
  %c = prim.constant [[1, 2, 3], [4, 5, 6]] : tensor<2x3xi64>
  %0 = aten.permute %c, dims = [1, 0] : tensor<3x2xi64>
  %1 = aten.slice.Tensor %0, step = 2 : tensor<2x2xi64>
  %2 = aten.view %1, size = [4] : tensor<4xi64>
  return %2 : tensor<4xi64>
}

// CHECK-LABEL: @several_results(
// CHECK: [[C:%.*]] = prim.constant [5.0, 3.0] : tensor<2xf32>
// CHECK: [[C_2:%.*]] = prim.constant [1, 2] : tensor<2xi64>
// CHECK: return [[C]], [[C_2]]
func.func @several_results() -> (tensor<2xf32>, tensor<2xi64>) {
  %c = prim.constant [1.0, 5.0, 3.0] : tensor<3xf32>
  %0 = aten.topk %c, k = 2 : tuple<tensor<2xf32>, tensor<2xi64>>
  %v, %i = prim.list_unpack %0 : tensor<2xf32>, tensor<2xi64>
  return %v, %i : tensor<2xf32>, tensor<2xi64>
}

// CHECK-LABEL: @shared_constant_is_not_changed(
// CHECK: [[C:%.*]] = prim.constant [1.0, 2.0] : tensor<2xf32>
// CHECK: [[C_2:%.*]] = prim.constant [-1.0, -2.0] : tensor<2xf32>
// CHECK: return [[C]], [[C_2]]
func.func @shared_constant_is_not_changed() -> (tensor<2xf32>, tensor<2xf32>) {
  %c = prim.constant [1.0, 2.0] : tensor<2xf32>
  %r = aten.neg %c : tensor<2xf32>
  return %c, %r : tensor<2xf32>, tensor<2xf32>
}

// CHECK-LABEL: @op_without_operands(
// CHECK: [[C:%.*]] = prim.constant [1, 3, 5] : tensor<3xi64>
// CHECK: return [[C]]
func.func @op_without_operands() -> tensor<3xi64> {
  %0 = aten.arange.start_step start = 1, end = 7, step = 2, dtype = i64 : tensor<3xi64>
  return %0 : tensor<3xi64>
}

// CHECK-LABEL: @broadcast_that_would_swell_the_file_stays(
// CHECK: [[EXPAND:%.*]] = aten.expand {{%.*}}, size = [4096, 2] :
// CHECK: return [[EXPAND]]
func.func @broadcast_that_would_swell_the_file_stays() -> tensor<4096x2xf32> {
  %c = prim.constant [1.0, 2.0] : tensor<2xf32>
  %0 = aten.expand %c, size = [4096, 2] : tensor<4096x2xf32>
  return %0 : tensor<4096x2xf32>
}

// CHECK-LABEL: @broadcast_that_a_user_shrinks_again(
// CHECK: [[C:%.*]] = prim.constant [4096.0, 8192.0] : tensor<2xf32>
// CHECK-NOT: aten.expand
// CHECK: return [[C]]
func.func @broadcast_that_a_user_shrinks_again() -> tensor<2xf32> {
  %c = prim.constant [1.0, 2.0] : tensor<2xf32>
  %0 = aten.expand %c, size = [4096, 2] : tensor<4096x2xf32>
  %1 = aten.sum.dim_IntList %0, dim = [0] : tensor<2xf32>
  return %1 : tensor<2xf32>
}

// CHECK-LABEL: @huge_broadcast_is_not_computed_for_a_small_part(
// CHECK: %huge = aten.expand %row, size = [40000000, 2] :
// CHECK-NEXT: %part = aten.slice.Tensor %huge, end = 1 :
func.func @huge_broadcast_is_not_computed_for_a_small_part() -> tensor<1x2xf32> {
  %row = prim.constant [1.0, 2.0] : tensor<2xf32>
  %huge = aten.expand %row, size = [40000000, 2] : tensor<40000000x2xf32>
  %part = aten.slice.Tensor %huge, end = 1 : tensor<1x2xf32>
  return %part : tensor<1x2xf32>
}

// CHECK-LABEL: @pieces_of_a_large_broadcast_are_not_stored(
// CHECK: %large = aten.expand %row, size = [2200000, 2] :
// CHECK-NEXT: %pieces = aten.split.Tensor %large, split_size = 2199999 :
func.func @pieces_of_a_large_broadcast_are_not_stored() -> tensor<1x2xf32> {
  %row = prim.constant [1.0, 2.0] : tensor<2xf32>
  %large = aten.expand %row, size = [2200000, 2] : tensor<2200000x2xf32>
  %pieces = aten.split.Tensor %large, split_size = 2199999 : tuple<tensor<2199999x2xf32>, tensor<1x2xf32>>
  %last = prim.getitem %pieces, 1 : tensor<1x2xf32>
  return %last : tensor<1x2xf32>
}

// CHECK-LABEL: @repeats_in_a_result_are_stored_once(
// CHECK: [[C:%.*]] = prim.constant {{\[}}[1.0, 2.0]] : tensor<1x2xf32>
// CHECK: [[EXPAND:%.*]] = aten.expand [[C]], size = [4096, 2] :
// CHECK-NOT: aten.sqrt
// CHECK: return [[EXPAND]]
func.func @repeats_in_a_result_are_stored_once() -> tensor<4096x2xf32> {
  %c = prim.constant [1.0, 4.0] : tensor<2xf32>
  %0 = aten.expand %c, size = [4096, 2] : tensor<4096x2xf32>
  %1 = aten.sqrt %0 : tensor<4096x2xf32>
  return %1 : tensor<4096x2xf32>
}

// CHECK-LABEL: @short_weight_stays_short(
// CHECK: [[CAST:%.*]] = aten._to_copy {{%.*}}, dtype = f32 :
// CHECK: return [[CAST]]
func.func @short_weight_stays_short() -> tensor<64x64xf32> {
  %w = prim.constant 1.5 : tensor<64x64xf16>
  %0 = aten._to_copy %w, dtype = f32 : tensor<64x64xf32>
  return %0 : tensor<64x64xf32>
}

// CHECK-LABEL: @state_stays(
// CHECK: [[READ_STATE:%.*]] = prim.read_state "s", {{%.*}} :
// CHECK: [[NEG:%.*]] = aten.neg [[READ_STATE]] :
// CHECK: prim.write_state [[READ_STATE]], [[NEG]]
// CHECK: return [[NEG]]
func.func @state_stays() -> tensor<2xf32> {
  %c = prim.constant [1.0, 2.0] : tensor<2xf32>
  %s = prim.read_state "s", %c : tensor<2xf32>
  %r = aten.neg %s : tensor<2xf32>
  prim.write_state %s, %r
  return %r : tensor<2xf32>
}

// CHECK-LABEL: @symbolic_result_stays(
// CHECK: [[ARANGE:%.*]] = aten.arange.start_step start = 0, end = %n, dtype = i64 :
// CHECK: return [[ARANGE]]
func.func @symbolic_result_stays(%n: !aten.int<n where n in [2, 8]>) -> !t_n_i64 {
  %0 = aten.arange.start_step start = 0, end = %n, dtype = i64 : !t_n_i64
  return %0 : !t_n_i64
}

// CHECK-LABEL: @result_whose_size_follows_from_the_data_stays(
// CHECK: %found = aten.nonzero %flags :
func.func @result_whose_size_follows_from_the_data_stays() -> tensor<?x1xi64, #aten.dims<u0 where u0 in [0, 3]>> {
  %flags = prim.constant [true, false, true] : tensor<3xi1>
  %found = aten.nonzero %flags : tensor<?x1xi64, #aten.dims<u0 where u0 in [0, 3]>>
  return %found : tensor<?x1xi64, #aten.dims<u0 where u0 in [0, 3]>>
}
