// RUN: xdsl-opt %s -p canonicalize-fuser-ops | filecheck %s

// CHECK-LABEL: @add_and_sub_keep_alpha(
// CHECK: [[ADD:%.*]] = aten.add.Scalar %x, other = 2.5, alpha = 2 :
// CHECK: [[SUB:%.*]] = aten.sub.Scalar [[ADD]], other = 2.5, alpha = -0.5 :
// CHECK-NOT: prim.constant
// CHECK: return [[SUB]]
func.func @add_and_sub_keep_alpha(%x: tensor<3xf32>) -> tensor<3xf32> {
  %c = prim.constant 2.5 : tensor<f32>
  %0 = aten.add.Tensor %x, %c, alpha = 2 : tensor<3xf32>
  %1 = aten.sub.Tensor %0, %c, alpha = -0.5 : tensor<3xf32>
  return %1 : tensor<3xf32>
}

// CHECK-LABEL: @mul_and_div(
// CHECK: [[MUL:%.*]] = aten.mul.Scalar %x, other = 4 :
// CHECK: [[DIV:%.*]] = aten.div.Scalar [[MUL]], other = 4 :
// CHECK: return [[DIV]]
func.func @mul_and_div(%x: tensor<3xf32>) -> tensor<3xf32> {
  %c = prim.constant 4 : tensor<i64>
  %0 = aten.mul.Tensor %x, %c : tensor<3xf32>
  %1 = aten.div.Tensor %0, %c : tensor<3xf32>
  return %1 : tensor<3xf32>
}

// CHECK-LABEL: @div_keeps_its_rounding_mode(
// CHECK: [[DIV:%.*]] = aten.div.Scalar_mode %x, other = -2, rounding_mode = "floor" : tensor<3xi32>
// CHECK: return [[DIV]]
func.func @div_keeps_its_rounding_mode(%x: tensor<3xi32>) -> tensor<3xi32> {
  %c = prim.constant -2 : tensor<i64>
  %0 = aten.div.Tensor_mode %x, %c, rounding_mode = "floor" : tensor<3xi32>
  return %0 : tensor<3xi32>
}

// What torch.tensor(2.0) inside forward becomes.
// CHECK-LABEL: @copied_constant(
// CHECK: [[MUL:%.*]] = aten.mul.Scalar %x, other = 2.0 :
// CHECK-NOT: aten.clone
// CHECK: return [[MUL]]
func.func @copied_constant(%x: tensor<3xf32>) -> tensor<3xf32> {
  %c = prim.constant 2.0 : tensor<f32>
  %0 = aten.clone %c : tensor<f32>
  %1 = aten.alias %0 : tensor<f32>
  %2 = aten.mul.Tensor %x, %1 : tensor<3xf32>
  return %2 : tensor<3xf32>
}

// CHECK-LABEL: @negative_zero_keeps_its_sign(
// CHECK: [[MUL:%.*]] = aten.mul.Scalar %x, other = -0.0 :
// CHECK: return [[MUL]]
func.func @negative_zero_keeps_its_sign(%x: tensor<3xf32>) -> tensor<3xf32> {
  %c = prim.constant -0.0 : tensor<f32>
  %0 = aten.mul.Tensor %x, %c : tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK-LABEL: @f64_constant_that_does_not_promote(
// CHECK: [[ADD:%.*]] = aten.add.Scalar %x, other = 0.1 : tensor<3xf32>
// CHECK: return [[ADD]]
func.func @f64_constant_that_does_not_promote(%x: tensor<3xf32>) -> tensor<3xf32> {
  %c = prim.constant 0.1 : tensor<f64>
  %0 = aten.add.Tensor %x, %c : tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK-LABEL: @half_precision_with_an_exact_constant(
// CHECK: [[MUL:%.*]] = aten.mul.Scalar %x, other = 0.5 :
// CHECK: return [[MUL]]
func.func @half_precision_with_an_exact_constant(%x: tensor<3xf16>) -> tensor<3xf16> {
  %c = prim.constant 0.5 : tensor<f32>
  %0 = aten.mul.Tensor %x, %c : tensor<3xf16>
  return %0 : tensor<3xf16>
}

// CHECK-LABEL: @half_precision_that_rounds_the_constant_stays(
// CHECK: [[ADD:%.*]] = aten.add.Tensor %x, {{%.*}} :
// CHECK: return [[ADD]]
func.func @half_precision_that_rounds_the_constant_stays(%x: tensor<3xf16>) -> tensor<3xf16> {
  %c = prim.constant 0.1 : tensor<f32>
  %0 = aten.add.Tensor %x, %c : tensor<3xf16>
  return %0 : tensor<3xf16>
}

// CHECK-LABEL: @constant_that_promotes_integers_stays(
// CHECK: [[MUL:%.*]] = aten.mul.Tensor %x, {{%.*}} :
// CHECK: return [[MUL]]
func.func @constant_that_promotes_integers_stays(%x: tensor<3xi32>) -> tensor<3xf64> {
  %c = prim.constant 0.5 : tensor<f64>
  %0 = aten.mul.Tensor %x, %c : tensor<3xf64>
  return %0 : tensor<3xf64>
}

// CHECK-LABEL: @constant_that_promotes_a_rank_0_input_stays(
// CHECK: [[ADD:%.*]] = aten.add.Tensor %x, {{%.*}} :
// CHECK: return [[ADD]]
func.func @constant_that_promotes_a_rank_0_input_stays(%x: tensor<f32>) -> tensor<f64> {
  %c = prim.constant 0.5 : tensor<f64>
  %0 = aten.add.Tensor %x, %c : tensor<f64>
  return %0 : tensor<f64>
}

// CHECK-LABEL: @constant_too_large_for_a_scalar_stays(
// CHECK: %product = aten.mul.Tensor %x, %large :
func.func @constant_too_large_for_a_scalar_stays(%x: tensor<2xf32>) -> tensor<2xf32> {
  %large = prim.constant 18446744073709551615 : tensor<ui64>
  %product = aten.mul.Tensor %x, %large : tensor<2xf32>
  return %product : tensor<2xf32>
}

// CHECK-LABEL: @one_element_of_rank_1_stays(
// CHECK: [[ADD:%.*]] = aten.add.Tensor %x, {{%.*}} :
// CHECK: return [[ADD]]
func.func @one_element_of_rank_1_stays(%x: tensor<3xf32>) -> tensor<3xf32> {
  %c = prim.constant 2.0 : tensor<1xf32>
  %0 = aten.add.Tensor %x, %c : tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK-LABEL: @first_operand_stays(
// CHECK: [[SUB:%.*]] = aten.sub.Tensor {{%.*}}, %x :
// CHECK: return [[SUB]]
func.func @first_operand_stays(%x: tensor<3xf32>) -> tensor<3xf32> {
  %c = prim.constant 2.0 : tensor<f32>
  %0 = aten.sub.Tensor %c, %x : tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK-LABEL: @rank_0_input_stays(
// CHECK: [[MUL:%.*]] = aten.mul.Tensor %x, %y :
// CHECK: return [[MUL]]
func.func @rank_0_input_stays(%x: tensor<3xf32>, %y: tensor<f32>) -> tensor<3xf32> {
  %0 = aten.mul.Tensor %x, %y : tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK-LABEL: @written_buffer_stays(
// CHECK: [[READ_STATE:%.*]] = prim.read_state "count", {{%.*}} :
// CHECK: [[ADD:%.*]] = aten.add.Tensor %x, [[READ_STATE]] :
// CHECK: prim.write_state [[READ_STATE]], [[ADD]]
// CHECK: return [[ADD]]
func.func @written_buffer_stays(%x: tensor<f32>) -> tensor<f32> {
  %c = prim.constant 2.0 : tensor<f32>
  %s = prim.read_state "count", %c : tensor<f32>
  %sum = aten.add.Tensor %x, %s : tensor<f32>
  prim.write_state %s, %sum
  return %sum : tensor<f32>
}

// CHECK-LABEL: @chunk_through_getitem(
// CHECK: [[PIECE:%.*]], [[PIECE_2:%.*]], [[PIECE_3:%.*]] = prim.constant_chunk %x, chunks = 3, dim = 1 : tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x2xf32>
// CHECK-NOT: prim.getitem
// CHECK: return [[PIECE_3]], [[PIECE]]
func.func @chunk_through_getitem(%x: tensor<2x6xf32>) -> (tensor<2x2xf32>, tensor<2x2xf32>) {
  %parts = aten.chunk %x, chunks = 3, dim = -1 : tuple<tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x2xf32>>
  %0 = prim.getitem %parts, 2 : tensor<2x2xf32>
  %1 = prim.getitem %parts, 0 : tensor<2x2xf32>
  return %0, %1 : tensor<2x2xf32>, tensor<2x2xf32>
}

// CHECK-LABEL: @chunk_unpacked_whole(
// CHECK: [[PIECE:%.*]], [[PIECE_2:%.*]] = prim.constant_chunk %x, chunks = 2 : tensor<3xf32>, tensor<2xf32>
// CHECK-NOT: prim.list_unpack
// CHECK: return [[PIECE]], [[PIECE_2]]
func.func @chunk_unpacked_whole(%x: tensor<5xf32>) -> (tensor<3xf32>, tensor<2xf32>) {
  %0 = aten.chunk %x, chunks = 2 : tuple<tensor<3xf32>, tensor<2xf32>>
  %a, %b = prim.list_unpack %0 : tensor<3xf32>, tensor<2xf32>
  return %a, %b : tensor<3xf32>, tensor<2xf32>
}

// CHECK-LABEL: @fewer_pieces_than_asked(
// CHECK: [[PIECE:%.*]], [[PIECE_2:%.*]], [[PIECE_3:%.*]] = prim.constant_chunk %x, chunks = 4 : tensor<2xf32>, tensor<2xf32>, tensor<1xf32>
// CHECK: return [[PIECE_3]]
func.func @fewer_pieces_than_asked(%x: tensor<5xf32>) -> tensor<1xf32> {
  %parts = aten.chunk %x, chunks = 4 : tuple<tensor<2xf32>, tensor<2xf32>, tensor<1xf32>>
  %0 = prim.getitem %parts, -1 : tensor<1xf32>
  return %0 : tensor<1xf32>
}

// CHECK-LABEL: @chunk_count_known_at_run_time_stays(
// CHECK: [[CHUNK:%.*]] = aten.chunk %x, chunks = %count :
// CHECK: [[GETITEM:%.*]] = prim.getitem [[CHUNK]], 0 :
// CHECK: return [[GETITEM]]
func.func @chunk_count_known_at_run_time_stays(%x: tensor<4xf32>, %count: !aten.int) -> tensor<4xf32> {
  %0 = aten.chunk %x, chunks = %count : tuple<tensor<4xf32>>
  %1 = prim.getitem %0, 0 : tensor<4xf32>
  return %1 : tensor<4xf32>
}

// CHECK-LABEL: @chunk_axis_known_at_run_time_stays(
// CHECK: [[CHUNK:%.*]] = aten.chunk %x, chunks = 2, dim = %dim :
// CHECK: [[GETITEM:%.*]] = prim.getitem [[CHUNK]], 0 :
// CHECK: return [[GETITEM]]
func.func @chunk_axis_known_at_run_time_stays(%x: tensor<4x4xf32>, %dim: !aten.int) -> tensor<4x2xf32> {
  %0 = aten.chunk %x, chunks = 2, dim = %dim : tuple<tensor<4x2xf32>, tensor<4x2xf32>>
  %1 = prim.getitem %0, 0 : tensor<4x2xf32>
  return %1 : tensor<4x2xf32>
}

// CHECK-LABEL: @index_known_at_run_time_stays(
// CHECK: [[CHUNK:%.*]] = aten.chunk %x, chunks = 2 :
// CHECK: [[GETITEM:%.*]] = prim.getitem [[CHUNK]], %i :
// CHECK: return [[GETITEM]]
func.func @index_known_at_run_time_stays(%x: tensor<4xf32>, %i: !aten.int) -> tensor<2xf32> {
  %0 = aten.chunk %x, chunks = 2 : tuple<tensor<2xf32>, tensor<2xf32>>
  %1 = prim.getitem %0, %i : tensor<2xf32>
  return %1 : tensor<2xf32>
}

// CHECK-LABEL: @index_that_is_a_size_stays(
// CHECK: %pieces = aten.chunk %x, chunks = 3 :
// CHECK-NEXT: %piece = prim.getitem %pieces, %n :
func.func @index_that_is_a_size_stays(%x: tensor<6xf32>, %y: tensor<?xf32, #aten.dims<n where n in [1, 2]>>) -> tensor<2xf32> {
  %n = aten.sym_size.int %y, dim = 0 : !aten.int<n where n in [1, 2]>
  %pieces = aten.chunk %x, chunks = 3 : tuple<tensor<2xf32>, tensor<2xf32>, tensor<2xf32>>
  %piece = prim.getitem %pieces, %n : tensor<2xf32>
  return %piece : tensor<2xf32>
}

// CHECK-LABEL: @list_used_whole_stays(
// CHECK: [[CHUNK:%.*]] = aten.chunk %x, chunks = 2 :
// CHECK: return [[CHUNK]]
func.func @list_used_whole_stays(%x: tensor<4xf32>) -> tuple<tensor<2xf32>, tensor<2xf32>> {
  %0 = aten.chunk %x, chunks = 2 : tuple<tensor<2xf32>, tensor<2xf32>>
  return %0 : tuple<tensor<2xf32>, tensor<2xf32>>
}

// CHECK-LABEL: @dead_code_goes(
// CHECK: [[RELU:%.*]] = aten.relu %x :
// CHECK: return [[RELU]]
func.func @dead_code_goes(%x: tensor<3xf32>) -> tensor<3xf32> {
  %0 = aten.exp %x : tensor<3xf32>
  %1 = aten.neg %0 : tensor<3xf32>
  %r = aten.relu %x : tensor<3xf32>
  return %r : tensor<3xf32>
}

// CHECK-LABEL: @nested_regions(
// CHECK-NOT: prim.constant 2.0
// CHECK: prim.cond
// CHECK-NEXT: [[A:%.*]], [[B:%.*]] = prim.constant_chunk %x, chunks = 2 :
// CHECK-NEXT: prim.yield [[B]]
// CHECK-NEXT: else
// CHECK-NEXT: [[PRODUCT:%.*]] = aten.mul.Scalar %y, other = 2.0 :
// CHECK-NEXT: prim.yield [[PRODUCT]]
func.func @nested_regions(%flag: tensor<i1>, %x: tensor<4xf32>, %y: tensor<2xf32>) -> tensor<2xf32> {
  %c = prim.constant 2.0 : tensor<f32>
  %result = prim.cond %flag -> tensor<2xf32> {
    %parts = aten.chunk %x, chunks = 2 : tuple<tensor<2xf32>, tensor<2xf32>>
    %second = prim.getitem %parts, 1 : tensor<2xf32>
    prim.yield %second
  } else {
    %dead = aten.relu %y : tensor<2xf32>
    %product = aten.mul.Tensor %y, %c : tensor<2xf32>
    prim.yield %product
  }
  return %result : tensor<2xf32>
}
