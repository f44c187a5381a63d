# RUN: rm -rf %t && mkdir -p %t && %python %s %t
# RUN: xdsl-opt %t/model.pt2 -p remove-getitem,decompose-var --print-debuginfo -o %t/model.mlir
# RUN: filecheck %s --input-file %t/model.mlir
# RUN: xdsl-opt %t/model.pt2 -p aten-to-xnnpack-pipeline -t 'pte{path="%t/direct.pte"}'
# RUN: xdsl-opt %t/model.mlir -p aten-to-xnnpack-pipeline -t 'pte{path="%t/through_text.pte"}'
# RUN: cmp %t/direct.pte %t/through_text.pte
# RUN: %python %s %t direct.pte
"""Stock xdsl-opt reads a .pt2 and writes a .pte, which is the same file if the IR goes through text on the way."""

import sys
from pathlib import Path

import torch

import xdsl_xnnpack


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(16, 8)

    def forward(self, x):
        y = self.linear(x)
        return y.max(1).values + y.var(1)


# CHECK: %linear.weight = prim.constant "model.{{.*}}.safetensors"["{{.*}}"] : tensor<8x16xf32>
# CHECK: [[Y:%.*]] = aten.linear %x, %linear.weight, %linear.bias
# CHECK-NEXT: aten.amax [[Y]], dim = [1]
# CHECK-NEXT: aten.mean.dim [[Y]], dim = [1], keepdim = true
# CHECK-NOT: aten.var
torch.manual_seed(0)
folder, model, x = Path(sys.argv[1]), Model(), torch.randn(2, 16)
if len(sys.argv) == 2:
    torch.export.save(torch.export.export(model, (x,)), folder / "model.pt2")
else:
    torch.testing.assert_close(xdsl_xnnpack.load(folder / sys.argv[2])(x), model(x))
