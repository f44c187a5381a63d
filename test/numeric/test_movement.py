import pytest
import torch
import torch.nn.functional as F
from torch import nn

from support import case, check_cases, function

pytestmark = pytest.mark.usefixtures("device")

torch.manual_seed(0)


def after_conv(body):
    """The result of a convolution lies in NHWC, so every axis has to follow."""
    return function(lambda m, x: body(m.conv(x)), conv=nn.Conv2d(2, 4, 1))


IMAGE = (2, 2, 4, 6)

test_on_xnnpack = check_cases(
    case("joins", after_conv(lambda y: [torch.cat([y, y * 2], d) for d in (0, 1, -2, 3)]), IMAGE),
    case("many parts", lambda x: torch.cat([x + i for i in range(27)], 1), (2, 2)),
    case("empty part", function(lambda m, x: torch.cat([x, m.none, -x], -1), none=torch.empty(0)), (2, 3)),
    case("pads", after_conv(lambda y: (F.pad(y, (1, 0, 0, 2, 1, 1), value=-1), F.pad(y, (-1, 2, 1, -2)))), IMAGE),
    case(
        "edges", after_conv(lambda y: [F.pad(y, (2, 1, 0, 3), m) for m in ("reflect", "replicate", "circular")]), IMAGE
    ),
    case("slices", after_conv(lambda y: (y[:, 1::2, -99:3, ::4], y[1, :, -1], y[..., 2:99])), IMAGE),
    case("chunks", lambda x: [p * 2 for n in (3, 4, 9) for p in x.chunk(n, 1)], (2, 7)),
    case("pieces", lambda x: [p.squeeze(1) + 1 for p in (*x.split(1, 1), *x.split(2, 1), *x.unbind(0))], (2, 3, 2)),
    case("shuffles", after_conv(lambda y: (F.pixel_shuffle(y, 2), F.pixel_unshuffle(y, 2), y.flatten(1))), IMAGE),
    case("channels", after_conv(lambda y: F.channel_shuffle(y, 2)), IMAGE),
    case("turns", lambda x: (x.flip(0, 1), x.roll((1, -4), (0, 1)), x.roll(5), x.unfold(1, 3, 2)), (3, 12)),
    case("repeats", lambda x: (x.repeat(2, 7, 2), x.repeat_interleave(3, 1), x[:1].expand(5000, -1) + 0), (2, 3)),
    case("rank 8", lambda x: x.permute(7, 6, 5, 4, 3, 2, 1, 0)[:, 1:].abs(), (2,) * 8),
    case("strided constant", function(lambda m, x: x + m.c, c=torch.randn(3, 4).t()), (4, 3)),
    case("constant indices", lambda x: (x[:, [0, 1, -1]], x[[1, 1, 0]]), (2, 5)),
    case("channels last", after_conv(F.relu), torch.randn(IMAGE).to(memory_format=torch.channels_last)),
    case("channels last, flattened", lambda x: x.flatten(1), torch.randn(IMAGE).to(memory_format=torch.channels_last)),
)

INDEX = torch.tensor([[2, 0, 1], [1, 1, 0]])


def assign(x, index):
    y = x.clone()
    y[x > 0.5] = 7
    y[:, index[0] - 3] += 1
    y[x[:, 0] > 0] = x[0]
    return y


test_on_kernels = check_cases(
    case("negative indices", lambda x, i: (x[:, i - 3], x[i[1] - 2, i[0] - 3], x.take(i - 6)), (2, 3), INDEX),
    case("32-bit indices", lambda x, i: (x.gather(1, i), x.scatter(1, i[:1], 1.0), x[:, i]), (2, 3), INDEX.int()),
    case("along a dim", lambda x, i: (x.take_along_dim(i - 3, 1), x.scatter_add(1, i, x)), (2, 3), INDEX),
    case("scattered mean", lambda x, i: x.scatter_reduce(1, i, x * 2, "mean", include_self=False), (2, 3), INDEX),
    case("assignment", assign, (2, 3), INDEX),
    case("one hot", lambda i: F.one_hot(i, 4), INDEX),
    case("integers", lambda i: (F.pad(i, (1, -1), value=9), i.t().flip(0), i.repeat(2, 2), i[:, ::2], i.triu()), INDEX),
    case("bools", lambda m: (torch.cat([m, ~m]), m.roll(1, 1), F.pad(m, (1, 1), value=True), m.t()), INDEX > 0),
    case("diagonals", lambda x: (x.diagonal(1), x.diagonal_scatter(x[0]), x[0].diag_embed(), x.tril(-1)), (3, 3)),
    case(
        "steps between tensors",
        lambda a, b: [
            *(torch.linspace(a, b, n, dtype=t) for n in (0, 1, 2, 7, 50) for t in (torch.int64, torch.float32)),
            torch.linspace(4.3, b, 51, dtype=torch.int32),
            torch.linspace(a, -7.9, 11, dtype=torch.int64),
        ],
        torch.tensor(4.7),
        torch.tensor(-20),
    ),
    case("patches", lambda x: F.fold(F.unfold(x, 2, padding=1), (4, 6), 2, padding=1), IMAGE),
    case("search", lambda x, i: (torch.searchsorted(x[0].sort()[0], x), torch.isin(i, i[1])), (2, 3), INDEX),
    case("empty", lambda x: (x + 1, x.t(), F.pad(x, (0, 0, 1, 1), value=2), torch.cat([x, x])), (0, 3)),
    kernels=None,
)


def selections(x):
    return (
        x[x > 0] * 2,
        x.masked_select(x[0] > 0),
        x[0].masked_select(x > 0),
        x[:, :1].masked_select(x[0] > 0),
        (x > 0).nonzero(),
        x[x[:, 0] > 0].relu(),
        x[x > 0].sum(),
        (rows := x[x[:, 0] > 0]).t() @ rows,
        (rows @ rows.t(), rows @ x.t(), x @ rows.t()),
        (rows.softmax(0), rows.softmax(1), rows.log_softmax(0), rows.log_softmax(1)),
    )


test_sizes_that_depend_on_data = check_cases(
    case("some, all and none", selections, (3, 4)),
    case("exact", selections, (3, 4), exact_nonfinite=True),
    more=[[torch.ones(3, 4)], [-torch.ones(3, 4)]],
    kernels=None,
)
