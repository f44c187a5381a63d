// RUN: xdsl-opt %s --split-input-file --parsing-diagnostics --verify-diagnostics | filecheck %s

// CHECK: aten.relu takes (self: tensor)
func.func @f(%x: tensor<3xf32>) {
  %0 = aten.relu %x, %x : tensor<3xf32>
  return
}

// -----

// CHECK: aten.cumsum takes (self: tensor, dim: int, dtype: dtype? = None)
func.func @f(%x: tensor<3xf32>) {
  %0 = aten.cumsum %x, axis = 0 : tensor<3xf32>
  return
}

// -----

// CHECK: aten.softmax.int takes (
func.func @f(%x: tensor<3xf32>) {
  %0 = aten.softmax.int %x, dim = 0, dim = 0 : tensor<3xf32>
  return
}

// -----

// CHECK: aten.add.Tensor needs a tensor as other
func.func @f(%x: tensor<3xf32>) {
  %0 = aten.add.Tensor %x, 1.0 : tensor<3xf32>
  return
}

// -----

// CHECK: the argument dim is missing
func.func @f(%x: tensor<3xf32>) {
  %0 = aten.cumsum %x : tensor<3xf32>
  return
}

// -----

// CHECK: expected dim: int, not 0.5
func.func @f(%x: tensor<3xf32>) {
  %0 = aten.cumsum %x, dim = 0.5 : tensor<3xf32>
  return
}

// -----

// CHECK: expected dim: int, not true
func.func @f(%x: tensor<3xf32>) {
  %0 = aten.cumsum %x, dim = true : tensor<3xf32>
  return
}

// -----

// CHECK: expected dims: int[], not [tensor<3xf32>]
func.func @f(%x: tensor<3xf32>) {
  %0 = aten.flip %x, dims = [%x] : tensor<3xf32>
  return
}

// -----

// CHECK: expected a number after '-'
func.func @f(%x: tensor<3xf32>) {
  %0 = aten.mul.Scalar %x, other = -true : tensor<3xf32>
  return
}

// -----

// CHECK: %1 is used before its definition
func.func @f(%x: tensor<3xf32>) {
  %0 = aten.relu %1 : tensor<3xf32>
  %1 = aten.relu %x : tensor<3xf32>
  return
}

// -----

// CHECK: tuple index out of bounds
func.func @f(%x: tensor<3xf32>) {
  %0 = aten.relu %x#1 : tensor<3xf32>
  return
}

// -----

// xDSL's own verifier accepts the next three.
// CHECK: aten.relu uses a value before its definition
func.func @f(%x: tensor<3xf32>) {
  %0 = "aten.relu"(%1) : (tensor<3xf32>) -> tensor<3xf32>
  %1 = "aten.neg"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  return
}

// -----

// CHECK: aten.neg uses a value before its definition
func.func @f() {
  %0 = "aten.neg"(%0) : (tensor<3xf32>) -> tensor<3xf32>
  return
}

// -----

// CHECK: xnnpack.abs uses a value before its definition
func.func @f() {
  %0 = xnnpack.subgraph -> tensor<3xf32> {
  %1 = "xnnpack.abs"(%late) : (tensor<3xf32>) -> tensor<3xf32>
  xnnpack.yield %1
  }
  %late = prim.constant 1.0 : tensor<3xf32>
  return
}

// -----

// CHECK: the argument other is missing
func.func @f(%x: tensor<3xf32>) {
  %0 = "aten.add.Tensor"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  return
}

// -----

// CHECK: operand 1 belongs to no argument
func.func @f(%x: tensor<3xf32>) {
  %0 = "aten.relu"(%x, %x) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  return
}

// -----

// CHECK: an argument names an operand that the op does not have
func.func @f(%x: tensor<3xf32>) {
  %0 = "aten.clamp.Tensor"(%x) <{min = #prim.argument<operand 1>}> : (tensor<3xf32>) -> tensor<3xf32>
  return
}

// -----

// CHECK: property 'dim' is not defined
func.func @f(%x: tensor<3xf32>) {
  %0 = "aten.relu"(%x) <{dim = #prim.argument<1>}> : (tensor<3xf32>) -> tensor<3xf32>
  return
}

// -----

// CHECK: needs one size for each `?`
func.func @f(%x: tensor<?xf32>) {
  %0 = aten.relu %x : tensor<?xf32>
  return
}

// -----

// CHECK: torch has no dtype i7
func.func @f(%x: tensor<3xi7>) {
  %0 = aten.relu %x : tensor<3xi7>
  return
}

// -----

// CHECK: the size n needs a range
func.func @f(%n: !aten.int<n + 1>) {
  
  return
}

// -----

// CHECK: the range of n is empty
func.func @f(%n: !aten.int<n where n in [3, 2]>) {
  
  return
}

// -----

// CHECK: a size is divided by zero
func.func @f(%n: !aten.int<floordiv(n, 0) where n in [1, 2]>) {
  
  return
}

// -----

// CHECK: an integer has one size expression
func.func @f(%n: !aten.int<1, 2>) {
  
  return
}
