"""A bound on which torch itself fails, which no lit case can hold: the interpreter runs them all."""

import pytest
from xdsl.parser import Parser
from xdsl.xdsl_opt_main import xDSLOptMain

from xdsl_xnnpack import CompileError

CLAMP = """
func.func @forward(%x: tensor<4xui8>) -> tensor<4xui8> {
  %0 = aten.clamp %x, min = 300 : tensor<4xui8> loc("clamp"("head"("model.py":7:0)))
  return %0 : tensor<4xui8>
}
"""


def test_a_lower_bound_above_the_dtype_is_refused_and_not_wrapped():
    tool = xDSLOptMain(args=["-p", "legalize-kernels"])
    with pytest.raises(CompileError, match=r"aten\.clamp at model\.py:7 .* the bound 300"):
        tool.apply_passes(Parser(tool.ctx, CLAMP).parse_module())
