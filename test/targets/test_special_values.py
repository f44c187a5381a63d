"""With no option, a file gives eager's numbers on NaN, infinities and extreme values, or fails; on every processor."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import xdsl_xnnpack
from support import assert_close, check, devices, function, run_file
from support.numeric import ops_of
from xdsl_xnnpack.dialects.prim.checks import EXACT

EVERYWHERE = pytest.mark.devices("wheel", "cortex-a76", "sme")
SPECIAL = (math.nan, math.inf, -math.inf)
EDGES = torch.tensor([*SPECIAL, 0.0, -1.0, 1.0, 88.6, 1e30, -1e30, 1e38, 3.4e38])


def image_with_special_pixels(channels=20):
    """Apart from each other, and in several lanes of a vector."""
    image = torch.randn(1, channels, 12, 12)
    for channel in range(20):
        image[0, channel, 3 + channel % 5, 2 + channel % 7] = SPECIAL[channel % 3]
    return image


def with_one(x, number):
    x = x.clone()
    x[tuple(size // 2 for size in x.shape)] = number
    return x


def branches(checked):
    return [op.attributes[EXACT].data for op in checked.module.walk() if EXACT in op.attributes]


def each(results):
    """One result for each element, so that a huge one does not excuse the others."""
    return [element for result in results for element in result.unbind()]


@EVERYWHERE
def test_repairs_need_no_check(device):
    def body(x):
        pairs = torch.stack(torch.broadcast_tensors(x.clamp(-5, math.inf), -x[:, None].abs().clamp(min=0.5)), -1)
        unary = x.exp(), x.sqrt(), x.sigmoid(), x.clamp(min=1e-5).log(), (x.abs() + 1).rsqrt(), x.expm1()
        return *each(unary), x.maximum(x[:, None]), x.minimum(x[:, None]), pairs.sum(-1).relu().clamp(max=9)

    assert not branches(check(body, EDGES, kernels=(), each_pass=False))


@EVERYWHERE
def test_windows_keep_special_values_to_themselves(device):
    layers = nn.ModuleList(nn.Conv2d(20, 20, size, groups=20) for size in ((1, 2), 2, 3, 4))

    def body(m, x):
        pools = F.max_pool2d(x, 3, 2, 1), F.avg_pool2d(x, 2), x.amax(1), x.amin((2, 3))
        resized = F.interpolate(x, scale_factor=2.0, mode="bilinear")
        return *pools, resized, *F.max_pool2d(x, 2, return_indices=True), *(layer(x).relu() for layer in m.layers)

    ordinary = torch.randn(1, 20, 12, 12)
    checked = check(function(body, layers=layers), ordinary, more=[(image_with_special_pixels(),)], each_pass=False)
    assert branches(checked) == ["kernels"]


@pytest.mark.parametrize("kernels", [None, "generated"])
@pytest.mark.parametrize("element", [torch.float16, torch.bfloat16])
def test_a_pool_keeps_its_indices_when_its_values_are_narrowed_before_they_are_taken(element, kernels):
    ordinary, special = torch.randn(1, 20, 12, 12).to(element), image_with_special_pixels().to(element)
    pool = function(lambda x: F.max_pool2d(x, 3, return_indices=True))
    assert branches(check(pool, ordinary, more=[(special,)], kernels=kernels)) == ["kernels"]


@EVERYWHERE
def test_a_large_model_that_tests_for_nan_shares_its_weights_with_the_exact_branch(device):
    layers = nn.Sequential(nn.Linear(256, 256), nn.BatchNorm1d(256), nn.ReLU(), nn.Linear(256, 64)).eval()
    layers[1].running_var.uniform_(0.5, 2)
    layers[3].bias.data[5] = -math.inf
    model, x = function(lambda m, x: m.layers(x).nan_to_num(-9.0, 8.0, -8.0), layers=layers), torch.randn(6, 256)
    checked = check(model, x, more=[(with_one(x, each),) for each in SPECIAL], each_pass=False)
    assert branches(checked) == ["mixed"]
    assert len(checked.buffer) < 1.1 * sum(each.nbytes for each in layers.parameters())


@pytest.mark.devices("app", "sme")
def test_a_large_model_fails_rather_than_lose_a_nan(device):
    model = nn.Sequential(nn.Conv2d(64, 64, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)).eval()
    x = torch.randn(1, 64, 12, 12)
    checked = check(model, x, more=[(x * 1e10,)], kernels=(), each_pass=False, tolerance=1e-4)  # Winograd's
    assert checked.delegates == 1 and not branches(checked)
    for number in (*SPECIAL, 1e30):
        with pytest.raises((RuntimeError, AssertionError)):
            run_file(checked.buffer, [(with_one(x, number),)])
    more = [(image_with_special_pixels(64),)]
    assert branches(check(model, x, more=more, exact_nonfinite=True, each_pass=False)) == ["mixed"]


def test_the_loader_says_why_a_call_failed():
    x = torch.randn(2, 256)
    model = xdsl_xnnpack.load(xdsl_xnnpack.compile(layer := nn.Linear(256, 256), (x,)).buffer)
    with pytest.raises(RuntimeError, match=r"input 0 holds NaN.*exact_nonfinite=True"):
        model(with_one(x, math.nan))
    assert_close(model(x), layer(x))


@pytest.mark.devices("wheel")
def test_a_quantized_model_fails_on_nan_and_saturates_infinities(device):
    x = torch.randn(1, 8, 6, 6)
    buffer = xdsl_xnnpack.compile(nn.Conv2d(8, 8, 3), (x,), quantize="int8", calibration=[x]).buffer
    infinite, large = run_file(buffer, [(with_one(x, math.inf),), (with_one(x, 1e6),)])
    assert_close(infinite, large)
    with pytest.raises(RuntimeError):
        run_file(buffer, [(with_one(x, math.nan),)])


def test_a_file_for_arm_is_right_here_too():
    buffer = xdsl_xnnpack.compile(function(lambda x: (x.rsqrt(), x.amax())), (EDGES,), target="arm64").buffer
    for x in (EDGES, torch.tensor([0.0] + [4.0] * 10)):
        assert_close(run_file(buffer, [(x,)]), [x.rsqrt(), x.amax()])


TINY = {
    "log": (torch.log, torch.tensor([1e-39, 1e-42, 0.0, 0.5])),
    "log of softmax": (lambda x: x.softmax(-1).log(), torch.tensor([95.0, 0.0, 3.0, 90.0])),
    "log of sigmoid": (lambda x: x.sigmoid().log(), torch.tensor([-88.0, 0.0, 3.0, 9.0])),
    "log of a sum of powers": (lambda x: x.exp().sum().log(), torch.tensor([-90.0, -91.0, -92.0, -93.0])),
    "direction": (lambda x: x / x.square().sum().sqrt(), torch.tensor([3e-20, 4e-20, 0.0, 0.0])),
    "rsqrt": (torch.rsqrt, torch.tensor([1e-39, 1e-38, 0.0, 1e-37])),
    "scaled up": (lambda x: x * 1e37, torch.tensor([1e-39, 1e-38, 0.0, 3e-39])),
    "angles": (lambda x: x.sin() + x.cos(), torch.tensor([1.7e9, 3e38, -2e7, 1.0])),
}


@pytest.mark.parametrize("is_large", [False, True], ids=["small", "large"])
@pytest.mark.parametrize("name", TINY)
def test_extreme_finite_inputs_give_results(name, is_large):
    body, extreme = TINY[name]
    width = 256 if is_large else 4
    model, y = function(lambda m, x, y: (body(x), m.layer(y)), layer=nn.Linear(width, width)), torch.randn(width)
    assert branches(check(model, torch.rand(4) + 1, y, more=[(extreme, y)], kernels=(), each_pass=False))


@EVERYWHERE
def test_masks_hide_nan_and_padded_queries_get_it(device):
    def body(m, x, hidden):
        scores = m.query(x) @ x.mT / 16
        return m.out(scores.masked_fill(hidden, -math.inf).softmax(-1) @ x.nan_to_num()).relu()

    model, x = function(body, query=nn.Linear(160, 160), out=nn.Linear(160, 8)), torch.randn(5, 160)
    keys = (torch.arange(5) == 2).expand(5, 5).clone()
    check(model, x, keys, more=[(with_one(x, math.nan), keys), (x, keys | keys.mT)], each_pass=False)


def test_causal_attention_does_not_read_later_keys():
    q, k, v = torch.randn(3, 1, 2, 6, 4)
    late = k.clone()
    late[..., 4, 0] = math.nan
    check(lambda *x: F.scaled_dot_product_attention(*x, is_causal=True), q, k, v, more=[(q, late, v)], each_pass=False)


@pytest.mark.parametrize("size", [(5, 7), (21, 31)])
def test_antialiased_resizing_keeps_special_values_in_their_windows(size):
    x = torch.randn(1, 2, 16, 18)
    more = [(with_one(x, each),) for each in SPECIAL]
    checked = check(lambda x: F.interpolate(x, size, mode="bicubic", antialias=True), x, more=more, each_pass=False)
    (choice,) = (op for op in checked.module.walk() if op.name == "prim.cond" and EXACT not in op.attributes)
    usual = {op.name for op in ops_of(checked.module) if choice.if_true.is_ancestor(op)}
    assert "xnnpack.fully_connected" in usual and not any(name.startswith("aten.index") for name in usual)


def test_kernels_agree_with_torch_where_they_had_their_own_ways():
    x, y = torch.tensor([0.0, 1.0, -1.0, math.nan, 3e30]), torch.tensor([0.0, 0.0, 0.0, 2.0, 4e30])
    check(lambda x, y: each([x // y, x.sign(), torch.complex(x, y).abs()]), x, y, each_pass=False)


@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
def test_sampling_and_distances_with_special_coordinates(padding):
    def body(x, grid):
        volume = F.grid_sample(x[None], F.pad(grid, (0, 1))[None], padding_mode=padding, align_corners=False)
        planes = [F.grid_sample(x, grid, mode, padding, False) for mode in ("bilinear", "nearest")]
        return volume, *planes, F.pdist(grid[0, 0], 0), F.pdist(grid[0, 0], math.inf)

    grid = torch.tensor([[special, 0.3] for special in SPECIAL] + [[0.3, special] for special in SPECIAL])
    check(body, torch.randn(1, 2, 3, 3), grid.view(1, 1, -1, 2), each_pass=False)


def test_a_failed_call_leaves_the_state_as_it_was():
    def body(m, x):
        m.last.copy_(m.layer(x + m.last).tanh())
        return m.last * 1

    model, x = function(body, layer=nn.Linear(4, 4), last=torch.zeros(4)), torch.randn(4)
    loaded = xdsl_xnnpack.load(xdsl_xnnpack.compile(model, (x,)).buffer)
    with torch.no_grad():
        assert_close(loaded(x), model(x))
        with pytest.raises(RuntimeError, match="NaN"):
            loaded(with_one(x, math.nan))
        assert_close(loaded(x), model(x))


def test_a_model_with_state_may_have_infinite_weights():
    def body(m, x):
        return m.layer(m.total.add_(x).tanh()).softmax(-1)

    layer = nn.Linear(4, 4)
    layer.bias.data[1] = -math.inf
    check(function(body, layer=layer, total=torch.zeros(4)), torch.randn(4), more=[(torch.randn(4),)])


LONG_SUMS = {
    "cumsum": (lambda x: x.cumsum(0), (100_000,)),
    "rank seven": (lambda x: (x.sum((0, 2, 4, 6)), x.mean((0, 2, 4, 6))), (12, 2, 12, 2, 12, 2, 12)),
    "factors": (lambda x: ((factors := x.clamp(min=1 + 2**-17)).cumprod(0), factors.prod()), (50_000,)),
    "product": (lambda x: x.mT @ (x * 7), (100_000, 2)),
    "layer": (lambda x: F.linear(x, torch.full((2, 100_000), 0.7).to(x.dtype)), (100_000,)),
}


@pytest.mark.parametrize("name", LONG_SUMS)
def test_long_sums_do_not_drift(name):
    """Against f64: for narrow matrices, torch's own product drifts on some processors."""
    body, dims = LONG_SUMS[name]
    x = torch.full(dims, 0.1)
    (got,) = run_file(xdsl_xnnpack.compile(function(body), (x,)).buffer, [(x,)])
    want = body(x.double())
    assert_close(got, [each.float() for each in (want if isinstance(want, tuple) else [want])])


@pytest.mark.devices("cortex-a76")
def test_half_models_neither_overflow_nor_stall_in_sums(device):
    def body(m, x, y):
        return F.scaled_dot_product_attention(*m.qkv(x).chunk(3, -1)), m.total(y), m.words(y[:, :8]).softmax(-1)

    layers = {"qkv": nn.Linear(16, 48), "total": nn.Linear(4096, 4), "words": nn.Linear(8, 8000)}
    nn.init.uniform_(layers["total"].weight, 0, 0.01)
    x, y = (torch.randn(1, 1, 4, 16) * 600).half(), torch.rand(2, 4096).half()
    assert devices.current.target == "arm64"
    check(function(body, **layers).half(), x, y, each_pass=False, tolerance=4e-3)  # a few roundings to f16
