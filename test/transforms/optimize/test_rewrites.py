"""Rewrites that move work into weights or drop it. Each test asserts the numbers and what is left to run."""

import copy
import math

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import xdsl_xnnpack
from support import assert_close, check, devices, function, run_file

pytestmark = pytest.mark.usefixtures("device")


def batch_norm(kind, channels):
    norm = kind(channels).eval()
    for tensor in (norm.weight.data, norm.bias.data, norm.running_mean):
        tensor.normal_()
    norm.running_var.uniform_(0.5, 2)
    return norm


def layer_norm(width):
    norm = nn.LayerNorm(width)
    nn.init.normal_(norm.weight), nn.init.normal_(norm.bias)
    return norm


def count(checked, *names):
    return sum(checked.ops[f"xnnpack.{name}"] for name in names)


@pytest.mark.parametrize(
    ("layer", "norm", "shape"),
    [
        (nn.Conv2d(4, 6, 3, groups=2), nn.BatchNorm2d, (2, 4, 5, 5)),
        (nn.Conv2d(4, 6, 1, bias=False), nn.BatchNorm2d, (2, 4, 6, 6)),
        (nn.ConvTranspose2d(4, 6, 2, 3, groups=2), nn.BatchNorm2d, (1, 4, 3, 3)),
        (nn.Conv1d(4, 6, 2), nn.BatchNorm1d, (2, 4, 7)),
        (nn.Linear(4, 6), nn.BatchNorm1d, (3, 4)),
    ],
)
def test_batch_norm_folds(layer, norm, shape):
    checked = check(nn.Sequential(layer, batch_norm(norm, 6)), torch.randn(shape), kernels=())
    assert count(checked, "multiply", "add") == 0


def test_batch_norm_over_another_axis_stays():
    checked = check(nn.Sequential(nn.Linear(4, 6), batch_norm(nn.BatchNorm1d, 6)), torch.randn(2, 6, 4), kernels=())
    assert count(checked, "multiply", "add") == 2


def test_layer_norm_affine_folds_into_all_its_layers():
    model = function(
        lambda m, x: m.a(y := m.norm(x)) * m.b(y), norm=layer_norm(8), a=nn.Linear(8, 4), b=nn.Linear(8, 4)
    )
    assert count(check(model, torch.randn(3, 8), kernels=()), "multiply") == 2


def test_layer_norm_affine_stays_for_a_residual():
    model = function(lambda m, x: m.a(y := m.norm(x)) + y, norm=layer_norm(8), a=nn.Linear(8, 8))
    assert count(check(model, torch.randn(3, 8), kernels=()), "multiply") == 2


def test_shift_of_a_large_input_is_not_folded():
    """W · x - W · 1e4 would cancel every digit that x - 1e4 has."""
    model = function(lambda m, x: m.fc(x + m.shift), fc=nn.Linear(8, 4), shift=torch.full((8,), -1e4))
    assert count(check(model, torch.randn(3, 8) + 1e4, kernels=()), "add") == 1


def test_scale_before_grouped_convolutions_folds():
    model = function(
        lambda m, x: m.up(m.conv(x * m.a).relu() * m.b),
        conv=nn.Conv2d(4, 6, 3, padding=1, groups=2),
        up=nn.ConvTranspose2d(6, 4, 2, 3, groups=2),
        a=torch.randn(4, 1, 1),
        b=torch.randn(6, 1, 1),
    )
    assert count(check(model, torch.randn(1, 4, 5, 5), kernels=()), "multiply") == 0


def test_fused_qkv_is_split_and_takes_the_scale():
    def attention(m, x):
        q, k, v = m.qkv(x).reshape(1, 10, 3, 2, 16).permute(2, 0, 3, 1, 4).unbind()
        return ((q @ k.mT) / 4).softmax(-1) @ v

    checked = check(function(attention, qkv=nn.Linear(32, 96)), torch.randn(1, 10, 32), kernels=())
    assert (count(checked, "fully_connected"), count(checked, "slice", "multiply", "divide")) == (3, 0)


def test_only_the_kept_token_is_computed():
    block = nn.TransformerEncoderLayer(32, 2, 64, batch_first=True, norm_first=True)
    checked = check(function(lambda m, x: m.block(x)[:, 0], block=block), torch.randn(1, 9, 32), kernels=())
    (softmax,) = (op for op in checked.module.walk() if op.name == "xnnpack.softmax")
    assert softmax.result.type.get_shape()[-2:] == (1, 9)


def test_last_position_of_a_varying_length_is_sliced_first():
    model, length = (
        function(lambda m, x: m.fc(x).tanh()[:, -1], fc=nn.Linear(8, 32)),
        torch.export.Dim("n", min=2, max=9),
    )
    checked = check(model, torch.randn(1, 5, 8), more=[(torch.randn(1, 9, 8),)], dynamic_shapes=[{1: length}])
    (product,) = (op for op in checked.module.walk() if op.name == "xnnpack.fully_connected")
    assert product.result.type.get_shape() == (1, 1, 32)


def test_joined_linears_merge():
    model = function(lambda m, x: torch.cat([m.a(x), m.b(x)], -1), a=nn.Linear(8, 3), b=nn.Linear(8, 5, bias=False))
    checked = check(model, torch.randn(2, 8), kernels=())
    assert (count(checked, "fully_connected"), count(checked, "concatenate")) == (1, 0)


def test_flatten_after_convolution_needs_no_transpose():
    model = nn.Sequential(nn.Conv2d(3, 4, 1), nn.ReLU(), nn.Flatten(), nn.Linear(24, 2))
    assert count(check(model, torch.randn(2, 3, 2, 3), kernels=()), "transpose") == 1


class Shuffling(nn.Module):
    def __init__(self, returns_shuffled):
        super().__init__()
        self.returns_shuffled = returns_shuffled
        self.stem, self.halves = nn.Conv2d(3, 12, 1), nn.ModuleList(nn.Conv2d(6, 6, 1) for _ in range(3))
        self.down = nn.Sequential(nn.Conv2d(12, 12, 3, 2, groups=12), nn.Conv2d(12, 5, 1))

    def forward(self, x):
        x = self.stem(x)
        for half in self.halves:
            kept, changed = x.chunk(2, 1)
            x = F.channel_shuffle(torch.cat([kept, half(changed).relu()], 1), 2)
        return (self.down(x), x) if self.returns_shuffled else self.down(x)


@pytest.mark.parametrize(("returns_shuffled", "transposes"), [(False, 2), (True, 6)])
def test_channel_shuffles_fold_unless_their_order_is_seen(returns_shuffled, transposes):
    checked = check(Shuffling(returns_shuffled), torch.randn(2, 3, 5, 5), kernels=())
    assert count(checked, "transpose") in (transposes, transposes - returns_shuffled)


def test_pooling_moves_before_a_join():
    model = function(
        lambda m, x: F.max_pool2d(torch.cat([m.a(x), m.b(x)], 1), 2), a=nn.Conv2d(3, 2, 1), b=nn.Conv2d(3, 4, 1)
    )
    assert count(check(model, torch.randn(1, 3, 4, 4), kernels=()), "max_pool2d") == 2


@pytest.mark.parametrize(
    ("formula", "node"),
    [
        (lambda x: 0.5 * x * (1 + torch.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))), "sigmoid"),
        (lambda x: x * (0.5 * (torch.tanh(0.7978845608 * x * (1 + 0.044715 * x * x)) + 1)), "sigmoid"),
        (lambda x: 0.5 * x * (1 + torch.tanh(0.8 * (x + 0.044715 * x**3))), "tanh"),
        (lambda x: x * 0.5 * (1 + torch.erf(x / math.sqrt(2))), "gelu"),
        (lambda x: x * F.relu6(x + 3) / 6, "hardswish"),
        (lambda x: x * F.hardsigmoid(x), "hardswish"),
        (lambda x: x * F.relu6(x + 2) / 6, "multiply"),
    ],
)
def test_written_out_activations(formula, node):
    node = "approx_gelu" if node == "sigmoid" and devices.current.runtime == "1.6" else node
    assert count(check(formula, torch.linspace(-6, 6, 49), kernels=()), node) >= 1


@pytest.mark.parametrize("mask", ["none", "causal", "padding"])
def test_long_attention_runs_in_blocks(mask):
    def attention(q, k, v, padding):
        return F.scaled_dot_product_attention(
            q, k, v, padding if mask == "padding" else None, is_causal=mask == "causal"
        )

    q, k, v = torch.randn(3, 1, 3, 800, 8)
    checked = check(attention, q, k, v, torch.rand(1, 1, 1, 800) > 0.3)
    scores = [op.result.type.get_shape() for op in checked.module.walk() if op.name == "xnnpack.softmax"]
    share = sum(map(math.prod, scores)) / (3 * 800 * 800)
    assert len(scores) >= 3
    assert share < 0.7 if mask == "causal" else share == 1


def test_short_attention_stays_whole():
    assert count(check(F.scaled_dot_product_attention, *torch.randn(3, 1, 3, 64, 8), kernels=()), "softmax") == 1


def test_unrolled_recurrence_does_not_pack_its_weight_for_each_step():
    def body(m, x):
        for _ in range(17):
            x = m.cell(x).tanh()
        return x

    checked = check(function(body, cell=nn.Linear(1024, 1024)), torch.randn(2, 1024), each_pass=False, kernels=())
    assert (count(checked, "batch_matrix_multiply"), count(checked, "fully_connected")) == (17, 0)


@pytest.mark.parametrize("dim", [1, -1])
def test_softmax_by_planes_keeps_what_is_not_finite(dim):
    x = torch.randn(2, 5, 30, 6) * 30
    x[0, 0, 0, 0], x[0, 1, 1, 1], x[0, 2, 2, 2], x[0, 3, 3, 3] = torch.nan, torch.inf, -torch.inf, -1e30
    x[1, :, 0, :] = -torch.inf
    assert count(check(lambda x: x.softmax(dim), x, kernels=()), "softmax") == 0


@pytest.mark.devices("wheel", "cortex-a76")  # not SME, whose products turn NaN into -inf
@pytest.mark.parametrize("width", [96, 128, 576, 768])
def test_folded_rows_keep_their_nan_to_themselves(width):
    x = torch.randn(3, 11, width)
    x[0, 1, 0], x[1, 1, -1], x[2, 2, 5] = torch.nan, torch.inf, -torch.inf
    assert count(check(lambda x: x.mean(-1), x, kernels=(), exact_nonfinite=True), "depthwise_conv2d") >= 1


@pytest.mark.parametrize(
    ("norm", "shape"),
    [
        (nn.LayerNorm(768), (4, 768)),
        (nn.LayerNorm(768), (40, 768)),
        (nn.LayerNorm((8, 32, 32)), (2, 8, 32, 32)),
        (nn.GroupNorm(2, 8), (1, 8, 96, 96)),
        (nn.InstanceNorm2d(8), (1, 8, 96, 96)),
    ],
)
def test_wide_norms_keep_their_digits_under_a_large_mean(norm, shape):
    x = torch.randn(shape) + 1000
    (got,) = run_file(xdsl_xnnpack.compile(norm, (x,)).buffer, [(x,)])[0]
    assert_close(got, copy.deepcopy(norm).double()(x.double()).float(), 5e-5)
