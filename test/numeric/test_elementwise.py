import math

import pytest
import torch
import torch.nn.functional as F

from support import case, check, check_cases, function

pytestmark = pytest.mark.usefixtures("device")

torch.manual_seed(0)
WIDE = torch.linspace(-30, 30, 121)
EDGES = torch.tensor([math.nan, math.inf, -math.inf, 0.0, -0.0, -1.0, 1e-40, 3e38, 100.0])
LARGE = torch.tensor([2**60 + 1, -(2**55) - 3, 2**25 + 1, -21])
HALVES = torch.tensor([-2.5, -1.5, -0.5, -0.50000006, 0.49999997, 0.5, 1.5, 2.5, 8388607.5, -8388609.0])


def each(*functions):
    return lambda x: [f(x) for f in functions]


test_on_xnnpack = check_cases(
    case("clamps", each(F.relu, F.relu6, F.hardtanh, lambda x: x.clamp(2, -2), lambda x: x.clamp_max(1)), WIDE),
    case("gates", each(F.silu, F.mish, F.hardswish, F.hardsigmoid, F.gelu, torch.sigmoid, torch.tanh), WIDE),
    case("tanh gelu is not the exact one", lambda x: F.gelu(x, approximate="tanh"), WIDE / 10, tolerance=1e-5),
    case("soft", each(F.softplus, F.logsigmoid, F.selu, F.celu, F.leaky_relu, lambda x: F.softplus(x, 2)), WIDE),
    case("softplus keeps tiny results", lambda x: F.softplus(x) / x.exp(), torch.linspace(-40, -10, 7)),
    case("powers", lambda x: [x**n for n in (0, 1, 2, 3, 7, -1, -2, 0.5, -0.5)], torch.rand(9) + 0.5),
    case("rounding", lambda x: [f(x) - x for f in (torch.round, torch.trunc, torch.floor, torch.ceil)], HALVES),
    case("alpha", lambda x, y: (x.add(y, alpha=0.25), torch.rsub(x, y, alpha=3), 1 - x, 2 / y), (2, 3), (3,)),
    case("activation after a product", lambda x, y: F.relu6(x * y + 1), (4, 5), (4, 1)),
    case("rank 0", lambda x, y: (x - y).tanh() * 2, (), ()),
    case("rank 7", lambda x, y: (x * y).sigmoid(), (2, 1, 2, 2, 1, 2, 3), (2, 1, 1, 3)),
    case("slopes", function(lambda m, x: (F.prelu(x, m.w), F.prelu(x[0].t(), m.w)), w=torch.randn(3)), (2, 3, 4)),
    case("glu", lambda x: F.glu(x, 0), (4, 3)),
    case("half", lambda x, y: F.silu(x) * 3 + y, torch.randn(2, 5).half(), torch.randn(5).half()),
    case("bfloat16 meets float", lambda x, y: x * y, torch.randn(2, 5).bfloat16(), (5,)),
    case("last bit", function(lambda m, x: (x * m.a - x) * 2.0**23, a=torch.tensor([1 + 2**-23, 1])), torch.ones(2)),
)

test_integers_and_mixed_types = check_cases(
    case("past 24 bits", lambda x: (x * 5 - 1, x // 3, x % 7, x >> 2, -x), torch.tensor([2**40 + 1, -(2**25) - 1])),
    case("no digit lost", lambda x: (x.sum(), x.floor(), x.fmod(7), x.div(3, rounding_mode="trunc")), LARGE),
    case("powers", lambda x: (x**21, 3 ** (x * 5), x ** (x - 3), (x % 3 - 1) ** (x + 99)), torch.arange(8)),
    case("floor division is whole", lambda x: (x // 0.1).long(), torch.arange(-99, 99) * 0.1),
    case("true division", lambda x, y: (x / y, x / 2), torch.tensor([9, -9]), torch.tensor([2, 4], dtype=torch.int32)),
    case("rounding modes", lambda x: [x.div(-2, rounding_mode=m) for m in ("floor", "trunc")], torch.arange(-3, 4)),
    case("sign of a remainder", lambda x: (x % -3, x % 3, x.fmod(-3), x % (x * 0 - 3)), torch.arange(-7, 8)),
    case("bytes wrap", lambda x: (x + 200, x * 3, x - 7, x / 255), torch.tensor([0, 3, 255], dtype=torch.uint8)),
    case("bounds out of range", lambda x: x.clamp(-3, 9), torch.tensor([0, 3, 255], dtype=torch.uint8)),
    case("bools", lambda x, m: (m + (x < 0), m * x, m.sum(), ~m, m.sign(), m.max()), (6,), torch.rand(6) > 0.5),
    case("a fraction beside integers", lambda x: (x > 0.5, x == 1.5, x.clamp(0.5, 1.5)), torch.arange(-1, 3)),
    case("a number out of range", lambda x: (x < 300, x > -1, x == 256), torch.tensor([0, 200], dtype=torch.uint8)),
    case("a double of rank 0", lambda x, n, c: (x * c, n * c), (3,), torch.arange(3), torch.tensor(0.3).double()),
    case("doubles", lambda x: (F.silu(x), x.log_softmax(0), F.hardswish(x), x.mean()), WIDE.double(), tolerance=1e-12),
    case("casts truncate", lambda x: (x.long(), x.to(torch.int8), x.bool()), WIDE / 4),
    case("bits of a float", lambda x: (x.view(torch.int32) >> 23, (x * 1).view(torch.int16)), WIDE),
    case("bits as half", lambda x: x.view(torch.float16) * 2, WIDE.half().view(torch.int16)),
    case("signs", lambda x, y: (x.signbit(), y.copysign(x), x.fmax(y), y.fmin(x)), EDGES[1:], (8,)),
    kernels=None,
)

test_nonfinite_by_default = check_cases(
    case("clamps pass NaN", each(F.relu, F.hardtanh, torch.abs, torch.floor, torch.tanh, torch.sigmoid), EDGES),
    case("constants", function(lambda m, x: x * m.c, c=EDGES[:4].clone()), (2, 4)),
    case("zero", each(torch.log, torch.sqrt, torch.rsqrt, torch.reciprocal), torch.tensor([0.0, 1.0])),
    case("no overflow midway", each(F.softplus, F.mish, F.silu, F.logsigmoid), torch.tensor([-1e30, -99, 99, 1e30])),
)

test_exact_nonfinite = check_cases(
    case("functions", each(torch.exp, torch.log, torch.sqrt, torch.rsqrt, torch.log2, torch.round, torch.sin), EDGES),
    case("activations", each(F.softplus, F.silu, F.mish, F.logsigmoid, F.elu, F.hardsigmoid, F.leaky_relu), EDGES),
    case("extremes", lambda x: (x.maximum(x.flip(0)), x.minimum(x.flip(0)), x.clamp(x.flip(0))), EDGES),
    case("reductions", lambda x: (x.amax(1), x.amin(0), x.argmax(1), x.argmin(1), x.logsumexp(1)), EDGES.view(3, 3)),
    case("order", lambda x: (*x.topk(3), *x.sort(stable=True), *x.cummax(0), *x.max(0), x.median()), EDGES.roll(3)),
    case("division by zero", lambda x: x // 0, torch.tensor([0.0, -1.0, 2.0])),
    case("pooling", lambda x: (F.max_pool2d(x, 2, 1), F.avg_pool2d(x, 2, 1)), EDGES.view(1, 1, 3, 3)),
    case("softmax", lambda x: (x.softmax(1), x.log_softmax(1), x.softmax(0)), EDGES.roll(1).view(3, 3)),
    kernels=None,
    exact_nonfinite=True,
)


@pytest.mark.devices("wheel", "app", "cortex-a76")  # not SME, whose products turn NaN into -inf
def test_exact_nonfinite_convolution():
    layers = {"a": torch.nn.Conv2d(1, 2, 2), "b": torch.nn.Conv2d(2, 2, 2)}
    model = function(lambda m, x: (m.a(x), m.b(x.repeat(1, 2, 1, 1))), **layers)
    check(model, torch.arange(16.0).sub(5).abs().log().view(1, 1, 4, 4), exact_nonfinite=True)
