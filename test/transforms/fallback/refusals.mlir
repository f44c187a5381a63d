// RUN: not xdsl-opt %s -p aten-to-xnnpack-pipeline 2>&1 | filecheck %s

// CHECK: 4 ops cannot be compiled:
// CHECK-NEXT: aten.dropout at model.py:7 in encoder: the model is in training mode
// CHECK-NEXT: mylib.op at model.py:8 in encoder: it has no decomposition
// CHECK-NEXT: aten.erf at model.py:9 in head: {{.*}}f8E5M2
// CHECK-NEXT: aten.softshrink at model.py:10 in head: lambd is negative
func.func @forward(%x: tensor<2xf32>, %y: tensor<2xf8E5M2>) -> (tensor<2xf32>, tensor<2xf8E5M2>) {
  %0 = aten.dropout %x, p = 0.5, train = true : tensor<2xf32> loc("dropout"("encoder"("model.py":7:0)))
  %1 = prim.unsupported "mylib.op", "it has no decomposition", inputs = [%0] : tensor<2xf32> loc("op"("encoder"("model.py":8:0)))
  %2 = aten.erf %y : tensor<2xf8E5M2> loc("erf"("head"("model.py":9:0)))
  %dead = prim.unsupported "mylib.unused", "nothing needs it" : tensor<2xf32>
  %3 = aten.softshrink %1, lambd = -0.5 : tensor<2xf32> loc("shrink"("head"("model.py":10:0)))
  return %3, %2 : tensor<2xf32>, tensor<2xf8E5M2>
}
