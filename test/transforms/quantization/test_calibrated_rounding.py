"""What sample inputs gain: equalization, ranges by error, compensated rounding and corrected biases."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn

import xdsl_xnnpack
from support import assert_close, export, function, run_file
from xdsl_xnnpack.interpreter import interpret
from xdsl_xnnpack.transforms.pipeline import Pipeline
from xdsl_xnnpack.transforms.quantization import rounding


def error_of(model, batches, **keywords):
    """On the last batch, which calibration does not see."""
    *seen, new = batches
    result = xdsl_xnnpack.compile(model, (new,), calibration=seen if keywords.pop("calibrated") else None, **keywords)
    got, want = run_file(result.buffer, [(new,)])[0][0], model(new).detach()
    return float((got - want).norm() / want.norm())


def with_outliers(layer):
    """One channel is 50 times as large as the others."""
    with torch.no_grad():
        for each in layer.parameters():
            each[1] = each[1] * 50 + 1
    return layer


def muted(layer):
    """It makes up for `with_outliers`."""
    with torch.no_grad():
        layer.weight[:, 1] /= 50
    return layer


def gated(m, x):
    return m.down(F.silu(m.gate(x)) * m.up(x))


def beside_a_residual(m, x):
    y = m.norm(x)
    return m.layer(y) + y[:, :1] * 0.01


UNEVEN = {
    "norm": lambda: (nn.Sequential(with_outliers(nn.LayerNorm(64)), muted(nn.Linear(64, 64))), (32, 64)),
    "residual": lambda: (
        function(beside_a_residual, norm=with_outliers(nn.LayerNorm(64)), layer=muted(nn.Linear(64, 64))),
        (32, 64),
    ),
    "gate": lambda: (
        function(gated, gate=nn.Linear(32, 64), up=with_outliers(nn.Linear(32, 64)), down=muted(nn.Linear(64, 32))),
        (32, 32),
    ),
    "convolutions": lambda: (
        nn.Sequential(with_outliers(nn.Conv2d(4, 8, 3)), nn.ReLU(), nn.MaxPool2d(2), muted(nn.Conv2d(8, 8, 3, 1, 1))),
        (1, 4, 14, 14),
    ),
}


@pytest.mark.parametrize("name", UNEVEN)
def test_equalizing_changes_no_float_result_and_halves_the_error(name):
    model, shape = UNEVEN[name]()
    batches = [torch.randn(shape) for _ in range(5)]
    module = xdsl_xnnpack.import_model(model.eval(), (batches[0],), quantize="int8-dynamic", calibration=batches[:4])
    for step in Pipeline.of(module).steps:
        step.apply(module)
        if step.name == "equalize":
            break
    module.verify()
    assert_close(interpret(module, batches[4]), [model(batches[4])])
    plain, calibrated = (error_of(model, batches, quantize="int8-dynamic", calibrated=each) for each in (False, True))
    assert calibrated < plain / 2


@pytest.mark.parametrize("layer", [nn.Linear(64, 64, bias=False), nn.Linear(2048, 8)], ids=["narrow", "in_blocks"])
def test_four_bits_gain_from_inputs_that_go_together(layer):
    mixing = torch.randn(8, layer.in_features)
    batches = [torch.randn(512, 8) @ mixing + 0.1 * torch.randn(512, layer.in_features) for _ in range(5)]
    plain, calibrated = (error_of(layer, batches, quantize="int4", calibrated=each) for each in (False, True))
    assert calibrated < plain / 2


def test_the_bias_puts_back_what_rounding_takes_on_average():
    layer, batches = nn.Linear(64, 64, bias=False), [torch.randn(64, 64) * 0.05 + 1 for _ in range(3)]
    plain, calibrated = (error_of(layer, batches, quantize="int4", calibrated=each) for each in (False, True))
    assert calibrated < plain / 5


def test_searched_scales_beat_those_that_span_each_group():
    weight = np.random.default_rng(0).standard_normal((64, 128), np.float32)
    groups = weight.reshape(-1, 32)
    scales = np.maximum(groups.max(1) / 7, groups.min(1) / -8)[:, None]
    spanning = np.linalg.norm(np.rint(groups / scales) * scales - groups)
    assert np.linalg.norm(rounding.per_group(weight).real().array() - weight) < 0.95 * spanning


def test_a_rare_outlier_is_clipped_but_not_in_an_output():
    model, batches = nn.Conv2d(1, 1, 1, bias=False), [torch.randn(1, 1, 1024, 1024) for _ in range(2)]
    nn.init.ones_(model.weight)
    batches[0][0, 0, 0, 0] = 100
    module = xdsl_xnnpack.compile(model, (batches[0],), quantize="int8", calibration=batches).module
    grids = [each.type.element_type.data for op in module.walk() for each in op.results if "qint8" in str(each.type)]
    assert grids[0].scale * 255 < 98 < 104 < grids[-1].scale * 255


def test_methods_that_share_weights_keep_one_copy(layers):
    model = nn.Sequential(with_outliers(nn.LayerNorm(256)), muted(nn.Linear(256, 256))).eval()
    many, one = torch.randn(64, 256), torch.randn(1, 256)
    programs = {"prefill": export(model, (many,)), "decode": export(model, (one,))}
    result = xdsl_xnnpack.compile(programs, quantize="int4", calibration={"prefill": [many], "decode": [one, one * 2]})
    alone = xdsl_xnnpack.compile(programs["prefill"], quantize="int4", calibration=[many])
    assert layers(result)["qdint8 qbint4"] == 2 and len(result.buffer) - len(alone.buffer) < 256 * 256 / 2
    assert_close(run_file(result.buffer, [("decode", (one,))])[0], [model(one)], 0.15)


def test_every_method_is_calibrated_and_state_passes_between_them(layers):
    def read(m, x):
        return m.layer(m.total + x)

    state = {"total": torch.zeros(1, 4, 8, 8), "layer": nn.Conv2d(4, 4, 3)}
    x, programs = torch.rand(1, 4, 8, 8), {}
    for name, body in {"add": lambda m, x: m.total.add_(x) * 1, "read": read}.items():
        programs[name] = export(function(body, **state), (x,))
    calls = [("add", (x * 50,)), ("read", (x,)), ("add", (x * 50,)), ("read", (x,))]
    result = xdsl_xnnpack.compile(programs, quantize="int8", calibration=[{name: args} for name, args in calls])
    assert layers(result) == {"qint8 qcint8": 1}
    model = xdsl_xnnpack.load(result.buffer)
    model.add(x * 100)
    assert_close(model.read(x), state["layer"](x * 101), 0.02)


def test_a_convolution_before_a_norm_gets_no_fixed_scales(layers):
    stem = function(
        lambda m, x: m.norm(m.patches(x).flatten(2).mT), patches=nn.Conv2d(3, 32, 4, 4), norm=nn.LayerNorm(32)
    )
    x = torch.randn(1, 3, 16, 16)
    assert layers(xdsl_xnnpack.compile(stem, (x,), quantize="int8", calibration=[x]))["qdint8 qcint8"] == 1
