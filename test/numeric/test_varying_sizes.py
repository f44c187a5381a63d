"""Each model runs at its example's sizes and at the bounds."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.export import Dim

from support import case, check, check_cases

pytestmark = pytest.mark.usefixtures("device")

torch.manual_seed(0)
BATCH, LENGTH, HEIGHT, WIDTH = (
    Dim("b", min=1, max=4),
    Dim("n", min=3, max=9),
    Dim("h", min=6, max=12),
    Dim("w", min=6, max=11),
)


def sequence(name, model, **keywords):
    return case(name, model, (2, 5, 4), dynamic_shapes=[{1: LENGTH}], more=[[(2, 3, 4)], [(2, 9, 4)]], **keywords)


def batch(name, model, **keywords):
    shapes = [{0: BATCH, 1: LENGTH}]
    return case(name, model, (2, 5, 4), dynamic_shapes=shapes, more=[[(1, 3, 4)], [(4, 9, 4)]], **keywords)


def image(name, model, **keywords):
    more = [[(1, 2, 6, 11)], [(1, 2, 12, 7)]]
    return case(name, model, (1, 2, 8, 9), dynamic_shapes=[{2: HEIGHT, 3: WIDTH}], more=more, **keywords)


def arithmetic_on_sizes(x):
    n = x.shape[1]
    return x / n**0.5, x + (3 - n) % 4, x * (n // 2), x + torch.sym_min(n * 0.5, 3.0), n * 2


test_stays_on_xnnpack = check_cases(
    sequence("heads", lambda x: x.view(2, -1, 2, 2).transpose(1, 2).softmax(-1)[:, :, 1:]),
    sequence("attention", lambda x: F.scaled_dot_product_attention(x, x, x).mean(1)),
    batch("layers", nn.Sequential(nn.Linear(4, 6), nn.LayerNorm(6), nn.GELU())),
    image("convolutions", nn.Sequential(nn.Conv2d(2, 3, 3, 2, 1), nn.ReLU(), nn.AvgPool2d(2, 1, 1))),
    kernels=("sym_size", "et_view"),
)

test_with_kernels = check_cases(
    sequence("reductions", lambda x: (x.var(1), x.amax(1), x.sum(1), x.log_softmax(1), x.argmax(1))),
    sequence("counted from the end", lambda x: (x[:, -1], x[:, -2:], x[:, :-1], x.flip(1), x.roll(1, 1))),
    sequence("arithmetic on sizes", arithmetic_on_sizes),
    sequence("pad to a fixed length", lambda x: F.pad(x, (0, 0, 0, 10 - x.shape[1]), value=1)),
    sequence("crop", lambda x: F.pad(x, (1, 0, -1, 2))),
    sequence("selection", lambda x: x[x > 0] + 1),
    batch("two free sizes", lambda x: x.exp().view(*x.shape[:2], 2, 2).transpose(1, 2).flatten(2) + 1),
    batch("sizes change places", lambda x: (y := x[..., :1].exp()).reshape(y.shape[::-1])),
    batch("causal", lambda x: F.scaled_dot_product_attention(x, x, x, is_causal=True)),
    image("pooling", lambda x: (F.max_pool2d(x, 3, 2, 1), F.adaptive_avg_pool2d(x, 1), F.adaptive_max_pool2d(x, 1))),
    image("adaptive", lambda x: (F.adaptive_avg_pool2d(x, (2, 3)), F.adaptive_max_pool2d(x, (2, 3)))),
    image("volumes", lambda x: (F.interpolate(x[None], scale_factor=1.5), F.adaptive_avg_pool3d(x, (1, 4, 3)))),
    image("resizing", lambda x: [F.interpolate(x, scale_factor=2, mode=mode) for mode in ("nearest", "bilinear")]),
    image("to a fixed size", lambda x: [F.interpolate(x, (5, 4), mode=mode) for mode in ("nearest-exact", "bicubic")]),
    kernels=None,
)


def test_a_write_to_a_slice_of_one_element_leaves_the_size_free():
    def body(x):
        y = x.long()
        y[1::3, ::2].add_(1)
        return y.clamp(min=1), x.tanh()

    shapes = [{1: torch.export.Dim.DYNAMIC(min=2, max=4)}]
    check(body, torch.randn(1, 2), more=[(torch.randn(1, 4),)], dynamic_shapes=shapes)
