"""A kernel that was edited into one that cannot be written gets an error that names its op."""

import pytest
from xdsl.parser import Parser
from xdsl.xdsl_opt_main import xDSLOptMain

from xdsl_xnnpack import CompileError

_KERNEL = """
func.func @forward(%x: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %0 = gen.fused(%left = %x, %right = %x) -> tensor<4x4xf32> {
    %1 = OP %left, %right {gen.schedule = #prim.record<{SCHEDULE}>} : tensor<4x4xf32>
    prim.yield %1
  }
  return %0 : tensor<4x4xf32>
}
"""


@pytest.mark.parametrize(
    ("op", "schedule", "reason"),
    [
        ("aten.matmul", "avx2 = {rows = 2, vectors = 1, panel = 8}", "no schedule for neon; run schedule-kernels"),
        ("aten.matmul", "neon = {rows = 2, vectors = 1, panel = 4, depth = 2}", "needs rows, vectors and panel"),
        ("aten.matmul", "neon = {rows = 0, vectors = 1, panel = 4}", "must have positive numbers"),
        ("aten.matmul", "neon = {rows = 100, vectors = 1, panel = 4}", "vectors in a tile"),
        ("aten.matmul", "neon = {rows = 2, vectors = 1, panel = 6}", "of whole vectors"),
        ("aten.linear", "neon = {rows = 2, vectors = 1, panel = 4}", "must be constants"),
    ],
)
def test_refusals(op, schedule, reason):
    tool = xDSLOptMain(args=["-p", 'lower-kernels-to-loops{target="arm64"}'])
    module = Parser(tool.ctx, _KERNEL.replace("OP", op).replace("SCHEDULE", schedule)).parse_module()
    with pytest.raises(CompileError, match=f"{op} at .*{reason}"):
        tool.apply_passes(module)
