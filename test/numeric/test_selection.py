"""Masks, comparisons and running sums between layers, which stay in one delegate call."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.export import Dim

from support import case, check, check_cases, function

pytestmark = pytest.mark.usefixtures("device")

_SPECIAL = torch.tensor([math.nan, math.inf, -math.inf, 0, -1, 3e38, 1e-30, 2])
_DISTANCES = (torch.arange(8)[:, None] - torch.arange(8)).clamp(-3, 3)[None] + 8


def between_layers(middle):
    return function(lambda m, x: m.second(middle(m.first(x))), first=nn.Linear(16, 16), second=nn.LazyLinear(4))


@pytest.mark.parametrize(
    "middle",
    [
        lambda y: torch.where(y > 0, y * y, y.clamp(max=0).expm1() - y),
        lambda y: y * ((y >= y.mean(-1, keepdim=True)) | (y < -1)),
        lambda y: y.masked_fill(y.floor() == 0, 3.0),
        lambda y: (y @ y.mT).tril(-1) + (y @ y.mT).triu(2),
        lambda y: y.cumsum(-1) + y.cumsum(1),
        lambda y: y.gather(-1, _DISTANCES),
        lambda y: F.fold(y, (5, 5), 2),
    ],
)
def test_one_call(middle):
    model, x = between_layers(middle), torch.randn(1, 8, 16)
    model(x)
    assert check(model, x, kernels=()).delegates == 1


@pytest.mark.parametrize("shape", [(8, 8), (8, 1), (8,), ()])
@pytest.mark.parametrize("exact_nonfinite", [False, True])
def test_where_keeps_what_is_chosen_and_nothing_else(shape, exact_nonfinite):
    def body(mask, x, y):
        return torch.where(mask, -x, y), (-x).masked_fill(mask, 0), (-x).masked_fill(mask, -math.inf), y.where(mask, -x)

    x, y = _SPECIAL.repeat(8, 1), _SPECIAL[:, None].clone()
    mask = torch.rand(shape) < 0.5
    checked = check(body, mask, x, y, more=[(~mask, x, y)], exact_nonfinite=exact_nonfinite, tolerance=1e-38)
    assert checked.delegates == 1 and checked.ops["xnnpack.prelu"] >= 4


def test_a_comparison_still_removes_nans():
    check(lambda x: torch.where(x / x.abs() > 0, x, 0.0), torch.tensor([0.0, 1, -1]))


def test_an_infinity_does_not_reach_back_through_a_running_sum():
    check(lambda x: (-x).cumsum(0), torch.tensor([1, 2, math.inf, 3, 4]), kernels=())


_ANY_LENGTH = {"dynamic_shapes": [{1: Dim("n", min=2, max=20)}], "more": [[(1, 20, 16)], [(1, 2, 16)]]}


def _scores_with_a_batch_axis(x):
    count, heads = x.shape[1], x.view(-1, 2, 8).transpose(0, 1)
    scores = torch.bmm(heads, heads.mT).view(1, 2, count, count) + x[:, None, None, :, 0]
    return torch.bmm(scores.softmax(-1).view(2, count, count), heads)


test_varying_lengths = check_cases(
    case("scores", _scores_with_a_batch_axis, (1, 8, 16), **_ANY_LENGTH),
    case(
        "causal convolution",
        function(
            lambda m, x: m.conv(x.mT)[..., : x.shape[1]].mT.tanh(), conv=nn.Conv1d(16, 16, 3, padding=2, groups=16)
        ),
        (1, 8, 16),
        kernels={"sym_size"},  # for the exact branch
        **_ANY_LENGTH,
    ),
)

test_magnitudes = check_cases(
    case("sigmoid", lambda x: (x.sigmoid(), F.silu(x - 1)), torch.tensor([-1e30, 1e30, -1e20, -3e38, 0.5] * 8)),
    case("log1p", lambda x: x.log1p() / x, torch.tensor([1e-10, -1e-10, 1e-4, -1e-4, 0.3, -0.3, -0.999, 1e6])),
    case("log1p_at_its_pole", torch.log1p, torch.tensor([-1.0, -2.0, 0.0, 1e38])),
    case(
        "hypot", torch.hypot, torch.tensor([3e38, torch.inf, torch.nan]), torch.tensor([1, torch.nan, 1]), kernels=None
    ),
    case("expm1", lambda x: x.expm1() / x, torch.tensor([1e-10, -1e-10, 1e-4, -1e-4, 0.3, -0.3])),
    case("norm of negative order", lambda x: x.norm(-2, 1), torch.tensor([[0.0, 1], [1, 2]])),
)
