"""`verify` compares each quantized node with its reference."""

from dataclasses import dataclass

import pytest
import torch
from torch import nn
from xdsl.passes import ModulePass

import xdsl_xnnpack
from support import function
from xdsl_xnnpack import MismatchError
from xdsl_xnnpack.dialects import xnnpack
from xdsl_xnnpack.dialects.constants.blob import Blob
from xdsl_xnnpack.dialects.prim.constant import blob_of
from xdsl_xnnpack.ir.builder import Builder
from xdsl_xnnpack.ir.locations import Origin


@dataclass(frozen=True)
class SpoilOneScale(ModulePass):
    """Makes the scale of one output channel of the layer `4` two percent too large."""

    name = "spoil-one-scale"

    def apply(self, ctx, op):
        (node,) = (each for each in op.walk() if isinstance(each, xnnpack.Weighted) and Origin.of(each).module == "4")
        scales = blob_of(node.scales).array().copy()
        scales[3] *= 1.02
        spoiled = Builder(node.parent, node).constant(Blob.of(scales))
        node.operands = [spoiled if each is node.scales else each for each in node.operands]


def deep(scheme):
    if scheme == "int8":
        layers, x = (
            [each for _ in range(6) for each in (nn.Conv2d(8, 8, 3, 1, 1), nn.Hardswish())],
            torch.randn(1, 8, 12, 12),
        )
    else:
        layers, x = [each for _ in range(6) for each in (nn.Linear(64, 64), nn.LayerNorm(64))], torch.randn(32, 64)
    return nn.Sequential(*layers).eval(), (x,), {"quantize": scheme, "calibration": [x] if scheme == "int8" else None}


@pytest.mark.parametrize("scheme", ["int8", "int8-dynamic", "int4"])
def test_two_percent_in_one_scale_is_found(scheme, tmp_path):
    model, args, keywords = deep(scheme)
    spoiled = xdsl_xnnpack.compile(model, args, passes={"lower-quantized-ops": SpoilOneScale()}, **keywords)
    with pytest.raises(MismatchError, match=r"(?s)^aten.(conv2d|linear) at .* in 4 differs.*pass: spoil-one-scale"):
        spoiled.verify(reproducer=tmp_path / "small.mlir")
    assert sum(map((tmp_path / "small.mlir").read_text().count, ("aten.linear", "aten.conv2d"))) == 1


def test_a_model_that_magnifies_rounding_is_held_to_the_float_tolerance():
    def forward(m, x):
        y = (m.first(x) * 300).sin()
        return m.sequence(m.pixels(y[None]).flatten(2)[..., :64].reshape(1, 2, -1)), m.last(y.round() / 2)

    parts = {"first": nn.Linear(32, 32), "last": nn.Linear(32, 32), "pixels": nn.Conv2d(4, 4, 1)}
    model = function(forward, sequence=nn.Conv1d(2, 8, 4, 4), **parts)
    checked = xdsl_xnnpack.compile(model, (torch.randn(4, 16, 32),), quantize="int8-dynamic").verify()
    assert (checked.tolerance, checked.quantized_nodes) == (1e-4, 4) and "4 quantized nodes to one step" in str(checked)


def test_lowered_ir_and_a_file_that_is_not_its_own(with_buffer):
    model, args, keywords = deep("int8")
    lowered = xdsl_xnnpack.compile(xdsl_xnnpack.compile(model, args, **keywords).module)
    assert lowered.verify(args).quantized_nodes >= 6
    with torch.no_grad():
        model[10].bias *= 1.18
    other = xdsl_xnnpack.compile(model, args, **keywords).buffer
    with pytest.raises(MismatchError, match="output 0 of forward differs"):
        with_buffer(lowered, other).verify(args)


def test_layers_in_a_loop():
    model = function(lambda m, x: m.head(m.cell(x)[0]), cell=nn.GRU(32, 32), head=nn.Linear(32, 4))
    result = xdsl_xnnpack.compile(model, (torch.randn(40, 2, 32),), quantize="int8-dynamic")
    assert "prim.while_loop" in str(result.module) and result.verify().quantized_nodes == 2


def test_an_output_that_flips_does_not_excuse_the_others(with_buffer):
    def forward(m, x):
        y = m.first(x)
        return y, (y * 1e9).long()  # the last digits of a float differ from the interpreter's

    result = xdsl_xnnpack.compile(function(forward, first=nn.Linear(64, 256)), (torch.randn(64, 64),), quantize="int4")
    other = xdsl_xnnpack.compile(function(forward, first=nn.Linear(64, 256)), (torch.randn(64, 64),), quantize="int4")
    with pytest.raises(MismatchError, match="output 0 of forward differs"):
        with_buffer(result, other.buffer).verify()
