// RUN: xdsl-opt %s --split-input-file --parsing-diagnostics --verify-diagnostics | filecheck %s

// CHECK: the relation is one of eq, ne, lt, le, gt, ge
func.func @f(%x: vector<8xf32>) {
  %0 = gen.compare "olt", %x, %x : vector<8xf32> -> vector<8xi1>
  return
}

// -----

// CHECK: the function is one of gate, normal_cdf, decay, with its own number of operands
func.func @f(%x: vector<8xf32>) {
  %0 = gen.apply "gate"(%x) : vector<8xf32>
  return
}

// -----

// CHECK: a library holds functions with distinct names
gen.library "neon" lanes 4 {
  func.func @twice() {
    return
  }
  func.func @twice() {
    return
  }
}

// -----

// CHECK: the region must end with prim.yield
func.func @f(%x: tensor<8xf32>) {
  %0 = gen.fused(%a = %x) -> tensor<8xf32> {
    "test.termop"() : () -> ()
  }
  return
}
