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
            y = x.igamma(x)
            return y.matrix_exp() + 1

    message, line = refusal(Model(), X[:, :3]), Model.forward.__code__.co_firstlineno
    assert message.startswith("2 ops cannot")
    first, second = message.splitlines()[1:]
    assert "aten.igamma" in first and f"test_refusals.py:{line + 1}" in first
    assert "aten.matrix_exp" in second and f"test_refusals.py:{line + 2}" in second


def test_an_unused_op_is_no_obstacle():
    assert compile(export(lambda x: (x.igamma(x), x + 1)[1], (X,))).buffer


@pytest.mark.parametrize(
    ("model", "x", "cause"),
    [
        (nn.Dropout(0.5), X, "model.eval()"),
        (nn.BatchNorm1d(4), X, "model.eval()"),
        (torch.linalg.svdvals, X, "no kernel for aten._linalg_svd, and it has no decomposition; write it in other ops"),
        (lambda x: torch.eye(100_000) @ x, torch.ones(100_000), "takes more than 32 GiB"),
        (lambda x: x.t().as_strided((2,), (1,)), X, "must be contiguous"),
        (lambda x: x[:1].as_strided((8,), (1,)), X, "past the end"),
        (lambda x: F.interpolate(x, (3, 3), mode="bilinear"), torch.ones(1, 1, 2, 2).byte(), "does not take ui8"),
        (lambda x: x.to(torch.float8_e4m3fn), X, "does not take f8E4M3FN"),
        (lambda x: x.repeat_interleave(x), torch.tensor([1, 2]), "give one with torch._check"),
    ],
)
def test_cause_is_named(model, x, cause):
    assert cause in refusal(model, x)


def test_a_constant_index_out_of_range():
    assert "out of" in refusal(lambda x: x[:, torch.tensor([1, 9])], X)


def test_a_size_without_a_bound_shows_how_to_give_one():
    assert "max=" in refusal(lambda x: x + 1, X, dynamic_shapes=[{0: torch.export.Dim("n")}])


@pytest.mark.parametrize("most", [2**31, 2**32, 2**40])
def test_a_bound_past_the_runtimes_sizes(most):
    shapes = [{0: torch.export.Dim("n", max=most)}]
    assert "no bound up to 2,147,483,647" in refusal(lambda x: x + 1, X, dynamic_shapes=shapes)


def test_a_size_from_data_without_a_bound_names_only_where_it_starts():
    message = refusal(lambda x: x.repeat_interleave(x).float().tanh().sum(), torch.tensor([1, 2]))
    assert message.startswith("1 op cannot") and "aten.repeat_interleave.Tensor at " in message


@pytest.mark.parametrize("view", [lambda x: (x[0], x[:2]), lambda x: (x.unfold(1, 2, 1), x + 1)])
def test_a_branch_that_writes_to_overlapping_memory(view):
    def body(x):
        sides = lambda a, b: (a.add_(1).sum() + b.sum(),), lambda a, b: (a.sum() + b.sum(),)
        return torch.ops.higher_order.cond(x.sum() > 0, *sides, view(x * 2))

    with torch.no_grad():
        assert "overlaps another or itself; clone it" in refusal(body, X)
