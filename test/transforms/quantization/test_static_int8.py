"""Graphs with fixed scales: right to within a step or two, and on integer nodes from end to end."""

import random

import pytest
import torch
import torch.ao.quantization.fx._decomposed  # registers quantized_decomposed
import torch.nn.functional as F
from torch import nn
from torch.export import Dim

from support import check, function

pytestmark = pytest.mark.usefixtures("device")

ops = torch.ops.quantized_decomposed
STEPS = 2e-2
STATIC = "qint8 qcint8"


def grid(x, scale=0.03, zero_point=0, low=-128, high=127, dtype=torch.int8):
    arguments = (scale, zero_point, low, high, dtype)
    return ops.dequantize_per_tensor(ops.quantize_per_tensor(x, *arguments), *arguments)


def weighted(body, *dims, axis=0, scale=0.002, zero_point=0, bias=None):
    """A module that calls body(x, weight, bias), where the weight has a different scale along `axis`."""

    def forward(m, x):
        return body(x, ops.dequantize_per_channel(m.values, m.scales, m.zeros, axis, -128, 127, torch.int8), m.bias)

    scales, zeros = scale * (0.3 + torch.rand(dims[axis])), torch.full([dims[axis]], zero_point)
    values = torch.randint(-127, 128, dims, dtype=torch.int8)
    return function(forward, values=values, scales=scales, zeros=zeros, bias=bias)


@pytest.mark.parametrize(
    ("layer", "dims", "per_channel"),
    [
        (lambda: nn.Conv2d(4, 6, (2, 3), dilation=2, groups=2, bias=False), (1, 4, 7, 8), True),
        (lambda: nn.Conv2d(3, 6, 3, padding=1, groups=3), (1, 3, 5, 6), True),
        (lambda: nn.Conv2d(2, 3, (4, 1), padding="same"), (1, 2, 6, 3), False),
        (lambda: nn.Conv1d(4, 6, 3, 2), (2, 4, 9), True),
        (lambda: nn.ConvTranspose2d(4, 3, 3, 2, 1, 1), (1, 4, 3, 4), True),
        (lambda: nn.Linear(9, 5), (2, 3, 9), False),
    ],
)
def test_layers_run_on_integers(layer, dims, per_channel, pt2e, layers, float_nodes):
    x = torch.randn(dims)
    model = pt2e(nn.Sequential(layer(), nn.ReLU()), x, per_channel=per_channel)
    result = check(model, x, tolerance=STEPS, kernels=())
    assert (layers(result), float_nodes(result)) == ({STATIC: 1}, ["convert"])


def test_a_network_never_returns_to_float(pt2e, layers, float_nodes):
    def forward(m, x):
        y = F.max_pool2d(m.stem(x).relu(), 2)
        y = (m.depthwise(F.hardtanh(m.point(y), 0, 6)) + y).relu()
        y = torch.cat([y, y * m.gate(y)], 1)
        return m.head(F.adaptive_avg_pool2d(y, 1).flatten(1))

    parts = {"point": nn.Conv2d(8, 8, 1), "depthwise": nn.Conv2d(8, 8, 3, 1, 1, groups=8), "gate": nn.Conv2d(8, 8, 1)}
    x = torch.randn(2, 3, 12, 12)
    model = pt2e(function(forward, stem=nn.Conv2d(3, 8, 3, 1, 1), head=nn.Linear(16, 4), **parts), x)
    for decomposed in (False, True):
        result = check(model, x, tolerance=STEPS, kernels=(), decomposed=decomposed)
        assert (layers(result), float_nodes(result)) == ({STATIC: 5}, ["convert"])
        assert result.ops["xnnpack.transpose"] == 1 and not result.ops["xnnpack.clamp"]


BETWEEN = {
    "add": lambda x, y: x + y,
    "subtract with broadcast": lambda x, y: x - y[:, :1],
    "add and clamp": lambda x, y: (x + y).clamp(-0.5, 1.0),
    "multiply": lambda x, y: x * y,
    "subtract itself": lambda x, y: grid(x - x) + y,
    "max pool": lambda x, y: F.max_pool2d(x, 3, 2, 1),
    "average pool": lambda x, y: F.avg_pool2d(x, 3, 2, 1),
    "mean by one window": lambda x, y: F.avg_pool2d(x, (6, 5)),
    "mean of the image": lambda x, y: x.mean((2, 3)),
    "mean of the last axis": lambda x, y: x.mean(-1, keepdim=True),
    "mean of the channels": lambda x, y: x.mean(1),
    "cat": lambda x, y: torch.cat([x, y, x, y, x, y], 2),
    "pad": lambda x, y: F.pad(x, (1, 0, 2, 1), value=0.5),
    "pad with zero": lambda x, y: F.pad(y, (1, 1)),
    "resize": lambda x, y: F.interpolate(x, (9, 7), mode="bilinear"),
    "clamp": lambda x, y: F.hardtanh(x, -0.4, 0.9),
    "slice and transpose": lambda x, y: y[:, 1:].transpose(1, 3),
}


@pytest.mark.parametrize("name", BETWEEN)
def test_ops_between_grids_are_integer_nodes(name, float_nodes):
    def forward(x, y):
        return grid(BETWEEN[name](grid(x, 0.0251, 7), grid(y, 0.0403, -20)), 0.0293, 3)

    x, y = torch.randn(2, 2, 3, 6, 5)
    x = x + 2 * torch.randn(2, 3, 1, 1) if "mean" in name else x
    one_step = 0.0294 / float(forward(x, y).abs().max())
    assert float_nodes(check(forward, x, y, tolerance=one_step, kernels=())) == ["convert"]


@pytest.mark.parametrize("op", [torch.sigmoid, F.hardswish, F.silu, F.gelu, lambda x: x * x, lambda x: 2 * x + 1])
def test_activations_that_xnnpack_makes_a_table_of(op):
    def forward(x):
        y = op(grid(x, 0.03, 9))
        return grid(y, 0.02, -50), grid(op(grid(-x)), 0.04), y

    check(forward, torch.linspace(-4, 4, 300), tolerance=STEPS, kernels=())


@pytest.mark.parametrize(("fill", "integer"), [(None, True), (0, False), (1, False)])
def test_arithmetic_with_a_quantized_constant(fill, integer, float_nodes):
    def forward(m, x):
        constant = ops.dequantize_per_tensor(m.c, 0.02, -30, -128, 127, torch.int8)
        return grid(grid(x) + constant, 0.05), grid(grid(x) * constant, 0.05)

    c = torch.randint(-99, 99, [6], dtype=torch.int8) if fill is None else torch.full([6], fill, dtype=torch.int8)
    result = check(function(forward, c=c), torch.randn(4, 6), tolerance=STEPS, kernels=())
    assert (set(float_nodes(result)) == {"convert"}) == integer


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (lambda x: grid(grid(x * 900, 30.0) + grid(x, 1e-3), 30.0), "outside XNNPACK's range [2^-10, 2^8)"),
        (lambda x: grid(grid(x, 1e-3) * grid(-x, 1e-3), 0.5) + x, "outside XNNPACK's range [2^-16, 2^8)"),
        (lambda x: grid(F.avg_pool2d(grid(x), 3, 1, 1, count_include_pad=False), 0.00731), "windows at the border"),
    ],
)
def test_past_a_limit_an_op_runs_in_float(body, reason, reasons):
    assert reason in reasons(check(body, torch.randn(1, 2, 4, 5), tolerance=STEPS, kernels=()))


FLOAT_LAYERS = {
    "along axis 0": lambda: weighted(lambda x, w, b: grid(F.conv2d(grid(x), w, groups=4).relu()), 4, 1, 3, 3, axis=2),
    "along axis 1": lambda: weighted(lambda x, w, b: grid(F.conv_transpose2d(grid(x), w)), 4, 4, 2, 2),
    "needs groups = 1": lambda: weighted(
        lambda x, w, b: grid(F.conv_transpose2d(grid(x), w, groups=2)), 4, 3, 2, 2, axis=1
    ),
    "over output scale": lambda: weighted(lambda x, w, b: grid(F.conv2d(grid(x), w), 1e-8), 2, 4, 1, 1),
    "does not fit int32": lambda: weighted(
        lambda x, w, b: grid(F.conv2d(grid(x), w, b)), 2, 4, 3, 3, scale=1e-9, bias=torch.ones(2)
    ),
    "not symmetric": lambda: weighted(lambda x, w, b: grid(F.linear(grid(x), w)), 9, 5, zero_point=100),
    "its result is not": lambda: weighted(lambda x, w, b: F.linear(grid(x), w, b), 3, 5, bias=torch.randn(3)),
    "its input is not": lambda: weighted(lambda x, w, b: F.conv2d(x, w, b), 3, 4, 2, 2, bias=torch.randn(3)),
}


@pytest.mark.parametrize("reason", FLOAT_LAYERS)
def test_a_layer_that_breaks_a_rule_runs_in_float_and_says_why(reason, layers, reasons):
    result = check(FLOAT_LAYERS[reason](), torch.randn(1, 4, 5, 5), tolerance=STEPS, kernels=())
    assert reason in reasons(result)
    assert STATIC not in layers(result)


def test_a_result_that_is_also_used_unrounded_is_not_rounded():
    def body(x, w, b):
        y = F.conv2d(grid(x), w)
        return y + 0 * grid(y, 0.5)

    check(weighted(body, 3, 4, 2, 2), torch.randn(1, 4, 5, 5), tolerance=1e-4)


def test_transposed_convolution_with_groups_and_one_scale(layers):
    def forward(m, x):
        weight = ops.dequantize_per_tensor(m.w, 0.003, 0, -127, 127, torch.int8)
        return grid(F.conv_transpose2d(grid(x, 0.03, 11), weight, m.b, 1, 0, 1, 2, 2))

    model = function(forward, w=torch.randint(-127, 128, (4, 3, 2, 2), dtype=torch.int8), b=torch.randn(6))
    assert layers(check(model, torch.randn(1, 4, 3, 4), tolerance=STEPS, kernels=())) == {STATIC: 1}


def test_a_bias_that_the_graph_holds_as_int32(layers):
    steps = torch.randint(-9000, 9000, [3], dtype=torch.int32)

    def body(x, w, b):
        return grid(F.linear(grid(x), w, ops.dequantize_per_tensor(b, 1e-4, 0, -(2**31), 2**31 - 1, torch.int32)))

    assert layers(check(weighted(body, 3, 8, bias=steps), torch.randn(4, 8), tolerance=STEPS)) == {STATIC: 1}


@pytest.mark.parametrize("limits", [(120, 0, 255, torch.uint8), (40, 0, 127, torch.uint8), (0, -8, 7, torch.int8)])
def test_unsigned_and_narrow_activations_use_the_int8_kernels(limits, layers):
    model = weighted(lambda x, w, b: grid(F.linear(grid(x, 0.03, *limits), w), 0.004), 6, 8)
    assert layers(check(model, 2 * torch.randn(9, 8), tolerance=STEPS, kernels=())) == {STATIC: 1}


def test_what_no_node_can_quantize_needs_no_quantized_kernel():
    def forward(m, x, integers):
        arguments = (m.scales, m.zeros, 1, -128, 127, torch.int8)
        per_channel = ops.dequantize_per_channel(ops.quantize_per_channel(x, *arguments), *arguments)
        wide = grid(x, 1e-3, 5, -(2**15), 2**15 - 1, torch.int16)
        given = ops.dequantize_per_tensor(integers, 0.1, 3, 0, 255, torch.uint8)
        return per_channel, wide, given, ops.quantize_per_tensor(x, 0.02, -4, -128, 127, torch.int8)

    model = function(forward, scales=torch.tensor([0.01, 0.02, 0.5]), zeros=torch.tensor([0, 9, -3]))
    check(model, torch.randn(4, 3), torch.randint(0, 256, [7], dtype=torch.uint8), kernels=["_to_copy"])


def test_integers_cross_a_kernel_call(layers):
    def body(x, w, b):
        y = grid(F.linear(grid(x), w))
        return grid(y + grid(y.double().cumsum(0).float(), 0.1), 0.1)

    result = check(weighted(body, 6, 8), torch.randn(4, 8), tolerance=3e-2, kernels=["_to_copy", "cumsum"])
    assert (result.delegates, layers(result)) == (2, {STATIC: 1})


@pytest.mark.parametrize("seed", range(8))
def test_random_convolutions_under_every_plan(seed, monkeypatch, layers):
    from xdsl_xnnpack.transforms.low_precision import widening

    pick = random.Random(seed).randint
    kernel, stride, padding = (pick(1, 4), pick(2, 7)), (pick(1, 2), pick(1, 4)), (pick(0, 1), pick(0, 3))
    x = torch.randn(pick(1, 2), pick(1, 3), pick(4, 6), stride[1] * pick(7, 8))

    def body(x, w, b):
        return grid(F.conv2d(grid(x, 0.03, -17), w, b, stride, padding))

    model = weighted(body, 5, x.shape[1], *kernel, bias=torch.randn(5))
    for index in (1, -1):

        def nth(image, outputs, g, target, index=index):
            return list(widening.plans((*x.shape[2:], x.shape[1]), outputs, g))[index]

        monkeypatch.setattr(widening, "quickest", nth)
        assert layers(check(model, x, tolerance=STEPS, kernels=(), each_pass=False)) == {STATIC: 1}


@pytest.mark.parametrize(("target", "channels"), [("x86-64", 6), ("arm64", 3)])
def test_a_stem_is_widened_only_where_that_was_measured(target, channels):
    model = weighted(lambda x, w, b: grid(F.conv2d(grid(x), w, None, 2, 3), 0.1), 32, 3, 7, 7)
    result = check(model, torch.randn(1, 3, 16, 16), tolerance=STEPS, target=target)
    assert [op.group_input_channels for op in result.module.walk() if op.name == "xnnpack.conv2d"] == [channels]


STEPS_OF_A_GRAPH = [
    *(torch.relu, torch.sigmoid, torch.neg, F.hardswish, lambda x: x.clamp(-0.5, 1.0), lambda x: x * x),
    *(lambda x: x + 0.5, lambda x: F.max_pool2d(x, 3, 1, 1), lambda x: F.avg_pool2d(x, 3, 1, 1), lambda x: x),
    *(lambda x: F.pad(x[..., 1:], (1, 0), value=0.3), lambda x: x - x.mean((2, 3), keepdim=True)),
]
JOINS = [torch.add, torch.sub, torch.mul, torch.maximum, lambda x, y: torch.cat([x[:, :1], y[:, 1:]], 1)]


@pytest.mark.parametrize("seed", range(10))
def test_random_graphs_survive_what_xnnpack_rewrites_at_load(seed):
    """Values have several users or none, leave the graph or not, and vary in size."""

    def body(x, w, b):
        pick, values = random.Random(seed), [x, grid(x, 0.0313, 4)]
        for _ in range(7):
            first, second, kind = pick.choice(values[-2:]), pick.choice(values), pick.random()
            if kind < 0.2:
                value = F.conv2d(first, w, b, padding=1)
            else:
                value = pick.choice(JOINS)(first, second) if kind < 0.5 else pick.choice(STEPS_OF_A_GRAPH)(first)
            scale, zero_point = pick.uniform(0.01, 0.04), pick.choice([-128, -20, 0, 33])
            values.append(grid(value, scale, zero_point) if pick.random() < 0.75 else value)
        # The input is added so that a step is small beside each result, whatever its range.
        return values[-1] + x, pick.choice(values) + x

    model, sizes = weighted(body, 3, 3, 3, 3, bias=torch.randn(3)), ({2: Dim("height", min=3, max=9)},)
    more = [(torch.randn(2, 3, 9, 5),)]
    check(model, torch.randn(2, 3, 4, 5), more=more, dynamic_shapes=sizes, tolerance=4e-2, each_pass=False)
