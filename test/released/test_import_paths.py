"""A pass as the first release's manual wrote it, with that release's import paths."""

from dataclasses import dataclass

import torch

import xdsl_xnnpack
from support import function
from xdsl_xnnpack.dialects.errors import require
from xdsl_xnnpack.dialects.types import dtype
from xdsl_xnnpack.transforms.patterns import PatternPass, Patterns, matched, sole_producer

patterns = Patterns()


@patterns.on("aten.div.Tensor")
def divide_by_root(op, b):
    root = matched(sole_producer(op.other, "aten.sqrt"))
    require(dtype(root.input) is dtype(op.result), "the root is of another type")
    return b.mul(op.input, b.unary("rsqrt", root.input))


@dataclass(frozen=True)
class UseRsqrt(PatternPass):
    name = "use-rsqrt"
    patterns = patterns


def test_the_pass_still_runs():
    result = xdsl_xnnpack.compile(function(lambda x: x / (x * x + 1).sqrt()), (torch.randn(4),), passes=[UseRsqrt()])
    assert "xnnpack.rsqrt" in [op.name for op in result.module.walk()]
    assert result.verify().error < 1e-6
