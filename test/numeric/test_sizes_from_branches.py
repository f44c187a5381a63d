"""Control flow whose results have a size that depends on the way that it took."""

import pytest
import torch
from torch import nn
from torch.export import Dim

from support import check, function

pytestmark = pytest.mark.usefixtures("device")


def either(one, other, after=lambda y: y):
    return lambda x: after(torch.cond(x.sum() > 0, one, other, (x,)))


def nested(x):
    return torch.cond(x[0, 0] > 0.5, lambda x: x[:1] + 1, lambda x: x[:3] * 2, (x,))


@pytest.mark.parametrize(
    "model",
    [
        pytest.param(either(lambda x: x[:2] * 2, lambda x: x + 1), id="fewer rows"),
        pytest.param(either(lambda x: x + 1, lambda x: x[:1].clone(), lambda y: y.mean(0)), id="one row"),
        pytest.param(either(lambda x: x[:0] + 1, torch.neg, lambda y: y.softmax(1).sum(0)), id="no row"),
        pytest.param(either(lambda x: x.sum(0), lambda x: x.sum(1), lambda y: y / y.shape[0]), id="size as a number"),
        pytest.param(
            either(lambda x: x[:2] * 2, lambda x: (x * 3).reshape(3, 5), lambda y: y.flatten().cumsum(0)), id="two axes"
        ),
        pytest.param(either(lambda x: x[x > 0.5], lambda x: x[x < -0.3], torch.tanh), id="selections"),
        pytest.param(either(nested, lambda x: x[1:].neg(), lambda y: y.sort(0)[0]), id="nested"),
    ],
)
def test_branches_of_different_sizes(model):
    x = torch.rand(5, 3)
    check(model, x, more=[(-x,), (1 - x,), (-x,)])


def test_a_layer_after_branches_of_varying_sizes():
    def run(m, x):
        return m.fc(either(lambda x: x[:2] * 2, lambda x: torch.cat([x, x]))(x)).mean(0)

    more = [(-torch.rand(8, 3),), (torch.rand(3, 3),), (-torch.rand(3, 3),)]
    check(function(run, fc=nn.Linear(3, 4)), torch.rand(5, 3), more=more, dynamic_shapes=[{0: Dim("n", min=3, max=8)}])
