"""What cannot run is a CompileError that names the op, the user's line and the cause."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from support import export
from xdsl_xnnpack import CompileError, compile

X = torch.ones(3, 4)


def refusal(model, *args, **keywords):
    program = export(model, args, **keywords)
    with pytest.raises(CompileError) as raised:
        compile(program)
    return str(raised.value)


def test_one_error_lists_every_op_with_its_line():
    class Model(nn.Module):
        def forward(self, x):
            y = x.lgamma()
            return y.erfinv() + 1

    message, line = refusal(Model(), X), Model.forward.__code__.co_firstlineno
    assert message.startswith("2 ops cannot")
    first, second = message.splitlines()[1:]
    assert "aten.lgamma" in first and f"test_refusals.py:{line + 1}" in first
    assert "aten.erfinv" in second and f"test_refusals.py:{line + 2}" in second


def test_an_unused_op_is_no_obstacle():
    assert compile(export(lambda x: (x.lgamma(), x + 1)[1], (X,))).buffer


@pytest.mark.parametrize(
    ("model", "x", "cause"),
    [
        (nn.Dropout(0.5), X, "model.eval()"),
        (nn.BatchNorm1d(4), X, "model.eval()"),
        (lambda x: torch.linalg.inv(x[:, :3]), X, "no kernel for aten.linalg_inv_ex"),
        (lambda x: torch.fft.rfft(x).abs(), torch.ones(4096), "at most 2048 points"),
        (lambda x: x.t().as_strided((2,), (1,)), X, "must be contiguous"),
        (lambda x: x[:1].as_strided((8,), (1,)), X, "past the end"),
        (lambda x: F.interpolate(x, (3, 3), mode="bilinear"), torch.ones(1, 1, 2, 2).byte(), "does not take ui8"),
        (lambda x: x.to(torch.float8_e4m3fn), X, "does not take f8E4M3FN"),
        (lambda x: x.repeat_interleave(x), torch.tensor([1, 2]), "upper bound"),
        (lambda x: torch.while_loop(lambda v: v.sum() < 99, lambda v: (v * 2,), (x,)), X, "only control flow"),
    ],
)
def test_cause_is_named(model, x, cause):
    assert cause in refusal(model, x)


def test_a_constant_index_out_of_range():
    assert "out of" in refusal(lambda x: x[:, torch.tensor([1, 9])], X)


def test_a_size_without_a_bound_shows_how_to_give_one():
    assert "max=" in refusal(lambda x: x + 1, X, dynamic_shapes=[{0: torch.export.Dim("n")}])
