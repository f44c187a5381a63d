import pytest
import torch
import torch.nn.functional as F
from torch import nn

from support import case, check, check_cases, function

pytestmark = pytest.mark.usefixtures("device")

torch.manual_seed(0)
AXES = ([0], [1], [-1], [0, 2], [1, 2], [])
TIES = torch.tensor([[2.0, 5.0, 5.0, 1.0], [3.0, 3.0, 1.0, 1.0]])


def trained(norm):
    """Statistics and scales far from the identity."""
    with torch.no_grad():
        for name, tensor in norm.state_dict().items():
            if tensor.is_floating_point():
                tensor.uniform_(0.3, 3) if "var" in name else tensor.normal_()
    return norm.eval()


test_on_xnnpack = check_cases(
    *(
        case(name, lambda x, name=name: [getattr(x, name)(axes, keepdim=len(axes) == 2) for axes in AXES], (3, 4, 5))
        for name in ("sum", "mean", "amax", "amin")
    ),
    case("values of a maximum", lambda x: (x.max(), x.min(1).values, x.max(0, keepdim=True).values), (3, 4)),
    case("whole numbers sum exactly", lambda x: (x.sum(0) - 15, x.sum(1) - 21), torch.full((5, 7), 3.0)),
    case("variance", lambda x: (x.var(), x.var(1, False), x.std((0, 1), keepdim=True), *torch.var_mean(x, 0)), (4, 4)),
    case("variance under a large mean", lambda x: x.var(1), torch.randn(2, 32) + 1000),
    case(
        "no degrees of freedom", lambda x: (x.var(1, correction=4), x[:, :1].var(1), x.var(0, correction=0.5)), (2, 3)
    ),
    case("norms", lambda x: [x.norm(p, 1) for p in (1, 2, float("inf"))] + [F.normalize(x)], (3, 4)),
    case("softmax", lambda x: [x.softmax(0), x.softmax(1), x.log_softmax(1), x.logsumexp(-1)], (3, 3, 3)),
    case("log softmax does not underflow", lambda x: x.log_softmax(0), torch.tensor([150.0, -150.0, 0.0])),
    case("of nothing", lambda x: (x.sum(0), x.mean(0), x.sum(1)), (0, 2)),
    case("layer norm", trained(nn.LayerNorm((3, 4))), (2, 3, 4)),
    case("layer norm under a large mean", nn.LayerNorm(8), torch.randint(9, (2, 8)) / 4 + 4096, tolerance=5e-4),
    case("rms norm", trained(nn.RMSNorm(6)), (2, 6)),
    case("group norm", trained(nn.GroupNorm(2, 6)), (2, 6, 3, 2)),
    case("group norm, decomposed", trained(nn.GroupNorm(2, 6)), (2, 6, 3, 2), decomposed=True),
    case("instance norm", trained(nn.InstanceNorm1d(3, affine=True)), (2, 3, 5)),
    case(
        "one filter, two batch norms",
        function(
            lambda m, x: m.a(m.conv(x)) - m.b(m.conv(-x)),
            conv=nn.Conv2d(2, 3, 1, bias=False),
            a=trained(nn.BatchNorm2d(3)),
            b=trained(nn.BatchNorm2d(3, affine=False)),
        ),
        (1, 2, 3, 4),
    ),
    case("running product", lambda x: x.cumprod(1), (2, 7)),
)

test_on_kernels = check_cases(
    case("the first of equals wins", lambda x: (*x.max(1), *x.min(1), x.argmax(), x.argmin(0)), TIES),
    case("stable order", lambda x: (*x.sort(stable=True), *x.sort(dim=0, descending=True, stable=True)), TIES),
    case("ranks", lambda x: (*x.topk(2), *x.kthvalue(2), *x.median(1)), (3, 5)),
    case("running", lambda x: (x.cumsum(1), *x.cummax(1), *x.cummin(0), x.logcumsumexp(1), x[0, 0].cumsum(0)), TIES),
    case("integers", lambda x: (x.sum(), x.prod(1), x.amax(0), x.any(), x.all(1), x.cumsum(0)), TIES.int() - 1),
    case("of nothing", lambda x: (x.prod(0), x.any(0), x.all(), *x.max(1), *x.topk(1), x.logsumexp(0)), (0, 2)),
    case(
        "losses",
        lambda x, y: (F.cross_entropy(x, y, ignore_index=1), F.smooth_l1_loss(x, x.flip(0)), F.kl_div(x, x.abs())),
        (3, 4),
        torch.tensor([3, 1, 0]),
    ),
    case(
        "bags with padding counted from the end",
        lambda i, w: [
            F.embedding_bag(i, w, mode=m, padding_idx=p) for m in ("sum", "mean", "max") for p in (-1, -3, 0)
        ],
        torch.tensor([[0, 2, 1], [2, 2, 2]]),
        (3, 2),
    ),
    *(
        case(
            f"bags by {mode}{', last offset' * last}",
            nn.EmbeddingBag(6, 3, mode=mode, include_last_offset=last),
            torch.tensor([5, 0, 2, 2, 1, 4]),
            torch.tensor([0, 2, 2, 5]),
        )
        for mode in ("sum", "mean", "max")
        for last in (False, True)
    ),
    kernels=None,
)


@pytest.mark.parametrize(("shape", "axes"), [((200_003,), 0), ((32_003, 8), 0), ((1, 3, 300, 301), (2, 3))])
@pytest.mark.parametrize("varying", [None, 0, -1])
def test_long_sums_do_not_drift(shape, axes, varying):
    """Equal numbers round the same way at each addition, so their errors add up."""
    shapes = (
        None
        if varying is None or shape[varying] == 1
        else [{varying % len(shape): torch.export.Dim("n", max=shape[varying])}]
    )
    check(lambda x: (x.mean(axes), x.sum(axes)), torch.full(shape, 0.1), dynamic_shapes=shapes, each_pass=False)
