// RUN: xdsl-opt %s --split-input-file --parsing-diagnostics --verify-diagnostics | filecheck %s

// CHECK: the literal has shape [2], the type [3]
func.func @f() {
  %0 = prim.constant [1.0, 2.0] : tensor<3xf32>
  return
}

// -----

// CHECK: 1.5 is not a value of i32
func.func @f() {
  %0 = prim.constant 1.5 : tensor<i32>
  return
}

// -----

// CHECK: 2 is not a value of i1
func.func @f() {
  %0 = prim.constant 2 : tensor<i1>
  return
}

// -----

// CHECK: 300
func.func @f() {
  %0 = prim.constant 300 : tensor<i8>
  return
}

// -----

// CHECK: 0x3F800000 is not a NaN of f32
func.func @f() {
  %0 = prim.constant nan(0x3F800000) : tensor<f32>
  return
}

// -----

// CHECK: the rows of the literal differ in length
func.func @f() {
  %0 = prim.constant [[1.0], [2.0, 3.0]] : tensor<2x2xf32>
  return
}

// -----

// CHECK: the size n varies at run time
func.func @f() {
  %0 = prim.constant 1.0 : tensor<?xf32, #aten.dims<n where n in [2, 8]>>
  return
}

// -----

// CHECK: lies outside the folder
func.func @f() {
  %0 = prim.constant "../weights.safetensors"["key"] : tensor<100xf32>
  return
}

// -----

// CHECK: the data is not a tensor<3xf32>
func.func @f() {
  %0 = "prim.constant"() <{value = #prim.blob<1.0 : tensor<2xf32>>}> : () -> tensor<3xf32>
  return
}

// -----

// CHECK: the string is not UTF-8
func.func @f() {
  %0 = prim.literal : !prim.literal<"\FF">
  return
}

// -----

// CHECK: the operand must be a tuple
func.func @f(%x: tensor<2xf32>) {
  %0 = prim.getitem %x, 0 : tensor<f32>
  return
}

// -----

// CHECK: index 1 is out of range for 1 elements
func.func @f(%t: tuple<!aten.int>) {
  %0 = prim.getitem %t, 1 : !aten.int
  return
}

// -----

// CHECK: expected the result !aten.int, not !aten.bool
func.func @f(%t: tuple<!aten.int>) {
  %0 = prim.getitem %t, 0 : !aten.bool
  return
}

// -----

// CHECK: expected 1 results, not 2
func.func @f(%t: tuple<!aten.int>) {
  %0, %1 = prim.list_unpack %t : !aten.int, !aten.int
  return
}

// -----

// CHECK: expected 2 results, not 3
func.func @f(%x: tensor<2xf32>) {
  %0, %1, %2 = prim.constant_chunk %x, chunks = 3 : tensor<1xf32>, tensor<1xf32>, tensor<0xf32>
  return
}

// -----

// CHECK: chunks must be positive
func.func @f(%x: tensor<2xf32>) {
  %0 = prim.constant_chunk %x, chunks = 0 : tensor<2xf32>
  return
}

// -----

// CHECK: expected the result tensor<3xf32>
func.func @f(%x: tensor<1x3xf32>) {
  %0 = prim.fused_split_and_squeeze %x : tensor<1x3xf32>
  return
}

// -----

// CHECK: a tensor of rank 0 cannot be split
func.func @f(%x: tensor<f32>) {
  %0 = prim.fused_split_and_squeeze %x : tensor<f32>
  return
}

// -----

// CHECK: the result must be a !prim.literal
func.func @f() {
  %0 = prim.literal : !aten.int
  return
}

// -----

// CHECK: the initial value must be a constant
func.func @f(%x: tensor<2xf32>) {
  %0 = prim.read_state "s", %x : tensor<2xf32>
  return
}

// -----

// CHECK: the state must come from prim.read_state
func.func @f(%x: tensor<2xf32>) {
  prim.write_state %x, %x
  return
}

// -----

// CHECK: a tensor<3xf32> cannot replace a tensor<2xf32>
func.func @f(%x: tensor<3xf32>) {
  %0 = prim.constant 0.0 : tensor<2xf32>
  %1 = prim.read_state "s", %0 : tensor<2xf32>
  prim.write_state %1, %x
  return
}

// -----

// CHECK: the result must be one number
func.func @f(%a: !aten.int) {
  %0 = prim.add %a, 1 : tensor<f32>
  return
}

// -----

// CHECK: the predicate must be a bool
func.func @f(%x: tensor<2xf32>) {
  %0 = prim.cond %x -> tensor<2xf32> { prim.yield %x } else { prim.yield %x }
  return
}

// -----

// CHECK: expected the result tensor<3xf32>
func.func @f(%flag: !aten.bool, %x: tensor<2xf32>, %y: tensor<3xf32>) {
  %0 = prim.cond %flag -> tensor<2xf32> { prim.yield %x } else { prim.yield %y }
  return
}

// -----

// CHECK: the region must end with prim.yield
func.func @f(%flag: !aten.bool, %x: tensor<2xf32>) {
  %0 = prim.cond %flag -> tensor<2xf32> { prim.yield %x } else { xnnpack.yield %x }
  return
}

// -----

// CHECK: a branch or a loop cannot write state
func.func @f(%flag: !aten.bool, %x: tensor<2xf32>) {
  %zeros = prim.constant 0.0 : tensor<2xf32>
  %old = prim.read_state "last", %zeros : tensor<2xf32>
  prim.cond %flag {
    prim.write_state %old, %x
    prim.yield
  } else {
    prim.yield
  }
  return
}

// -----

// CHECK: the condition must yield a bool
func.func @f(%x: tensor<2xf32>) {
  %0 = prim.while_loop %x -> tensor<2xf32> {
  ^bb0(%a: tensor<2xf32>):
    prim.yield %a
  } do {
  ^bb0(%a: tensor<2xf32>):
    prim.yield %a
  }
  return
}

// -----

// CHECK: expected the result tensor<3xf32>, not tensor<2xf32>
func.func @f(%flag: !aten.bool, %x: tensor<2xf32>, %y: tensor<3xf32>) {
  %0 = prim.while_loop %x -> tensor<2xf32> {
  ^bb0(%a: tensor<2xf32>):
    prim.yield %flag
  } do {
  ^bb0(%a: tensor<2xf32>):
    prim.yield %y
  }
  return
}

// -----

// CHECK: expected argument1: int, not 0.5
func.func @f(%x: tensor<2xf32>) {
  %0 = prim.call_kernel "my.op", "my.op.out", [%x, 0.5], ["tensor", "int"] : tensor<2xf32>
  return
}

// -----

// CHECK: the condition must be a bool or a tensor of bools
func.func @f(%x: tensor<1xf32>) {
  prim.assert %x, "a float"
  return
}

// -----

// CHECK: each output must be a distinct result
func.func @a_delegate_cannot_pass_its_input_on(%x: tensor<4xf32>) {
  %y = prim.delegate "my-back-end" -> tensor<4xf32> {
    prim.yield %x
  }
  return
}
