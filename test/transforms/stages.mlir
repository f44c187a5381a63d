// What may appear at each stage, and what a pass says when it runs too early.
// RUN: xdsl-opt %s -p 'verify-stage{stage=imported},decompose,verify-stage{stage=decomposed},convert-aten-to-xnnpack,legalize-kernels,verify-stage{stage=lowered},partition,verify-stage{stage=partitioned}' | filecheck %s
// RUN: not xdsl-opt %s -p 'verify-stage{stage=decomposed}' 2>&1 | filecheck %s --check-prefix DECOMPOSED
// RUN: not xdsl-opt %s -p 'decompose,verify-stage{stage=lowered}' 2>&1 | filecheck %s --check-prefix LOWERED
// RUN: not xdsl-opt %s -p 'decompose,convert-aten-to-xnnpack,verify-stage{stage=imported}' 2>&1 | filecheck %s --check-prefix IMPORTED
// RUN: not xdsl-opt %s -p 'decompose,convert-aten-to-xnnpack' -t 'pte{path="%t.pte"}' 2>&1 | filecheck %s --check-prefix PARTITIONED
// RUN: not xdsl-opt %s -p 'quantize{scheme=fp16}' 2>&1 | filecheck %s --check-prefix QUANTIZE
// RUN: xdsl-opt %s -p sink-transposes 2>&1 | filecheck %s --check-prefix WARNING

// CHECK: xnnpack.subgraph
// DECOMPOSED: verify-stage needs decomposed IR, and aten.silu at model.py:3 is not; run decompose first
// LOWERED: verify-stage needs lowered IR, and aten.matmul at model.py:4 is not; run convert-aten-to-xnnpack and legalize-kernels first
// IMPORTED: verify-stage needs imported IR, and xnnpack.sigmoid at model.py:3 is not
// PARTITIONED: writing a .pte needs partitioned IR, and xnnpack.sigmoid at model.py:3 is not; run aten-to-xnnpack-pipeline first
// QUANTIZE: quantize needs decomposed IR, and aten.silu at model.py:3 is not; run decompose first
// WARNING: sink-transposes needs decomposed IR, and aten.silu at model.py:3 is not; run decompose first
// WARNING: aten.silu %x
func.func @forward(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %0 = aten.silu %x : tensor<2x2xf32> loc("model.py":3:0)
  %1 = aten.matmul %0, %x : tensor<2x2xf32> loc("model.py":4:0)
  return %1 : tensor<2x2xf32>
}
