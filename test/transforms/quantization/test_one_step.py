"""compile(..., quantize=...) on float models."""

import re

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.export import Dim

import xdsl_xnnpack
from support import assert_close, devices, error, export, function, instructions, run_file
from xdsl_xnnpack import CompileError

pytestmark = pytest.mark.usefixtures("device")


def run(result, *args):
    return run_file(result.buffer, [args])[0][0]


def cosine(a, b):
    return float(F.cosine_similarity(a.flatten().float(), b.detach().flatten().float(), 0))


def cnn():
    def forward(m, x):
        y = F.max_pool2d(m.norm(m.stem(x)).relu(), 2)
        y = (y + m.point(F.relu6(m.depthwise(y)))).relu()
        y = F.avg_pool2d(torch.cat([m.left(y).relu(), m.up(y)[:, :, :8, :8]], 1), 2)
        return m.head(y.mean((2, 3)))

    norm = nn.BatchNorm2d(16)
    nn.init.uniform_(norm.running_var, 0.1, 2), nn.init.normal_(norm.running_mean, 0, 0.3)
    parts = {"depthwise": nn.Conv2d(16, 16, 3, 1, 1, groups=16), "up": nn.ConvTranspose2d(16, 8, 2, 2, groups=2)}
    parts |= {"point": nn.Conv2d(16, 16, 1), "left": nn.Conv2d(16, 24, 3, 1, 1), "head": nn.Linear(32, 10)}
    return function(forward, stem=nn.Conv2d(3, 16, 3, 1, 1, bias=False), norm=norm, **parts)


def test_static_int8_keeps_a_network_on_integers(layers, float_nodes):
    model, batches = cnn(), [torch.randn(2, 3, 16, 16) for _ in range(4)]
    result = xdsl_xnnpack.compile(model, (batches[0],), quantize="int8", calibration=iter(batches))
    assert (layers(result), float_nodes(result)) == ({"qint8 qcint8": 7}, ["convert"])  # one is the average pool
    x = torch.randn(2, 3, 16, 16)
    assert error(run(result, x), model(x)) < 0.05
    assert "6 of 6 layers, calibrated on 4 batches" in str(result.report)


@pytest.mark.parametrize(
    ("scheme", "forms", "tolerance"),
    [
        ("int8-dynamic", {"qdint8 qcint8": 5, "f32 f32": 1}, 0.02),
        ("int4", {"qdint8 qcint8": 4, "qdint8 qcint4": 1, "f32 f32": 1}, 0.15),
    ],
)
def test_dynamic_schemes_on_convolutions(scheme, forms, tolerance, layers):
    model, x = cnn(), torch.randn(2, 3, 16, 16)
    result = xdsl_xnnpack.compile(model, (x,), quantize=scheme, target="arm64")
    assert layers(result) == forms
    assert error(run(result, x), model(x)) < tolerance


class Tied(nn.Module):
    """A language model in small: a mask of integers, attention, and an output layer that shares the table."""

    def __init__(self):
        super().__init__()
        self.table, self.norm = nn.Embedding(2048, 64), nn.LayerNorm(64)
        self.qkv, self.up, self.down = nn.Linear(64, 192), nn.Linear(64, 1024), nn.Linear(1024, 64)

    def forward(self, tokens, mask):
        x = self.table(tokens)
        query, key, value = self.qkv(self.norm(x)).chunk(3, -1)
        x = x + F.scaled_dot_product_attention(query, key, value, (mask * 2 - 1 > 0)[:, None])
        return F.linear(x + self.down(F.gelu(self.up(x))), self.table.weight)


@pytest.mark.parametrize(
    ("scheme", "least_cosine", "bytes_each"),
    [
        ("int8-dynamic", 0.9995, 1.2),
        ("int8", 0.9995, 1.2),
        ("int4", 0.998, 1.0),
        ("int4-rotated", 0.998, 1.0),
        ("fp16", 0.999999, 2.15),
    ],
)
def test_transformer_with_a_varying_length(scheme, least_cosine, bytes_each):
    def inputs(length):
        return torch.randint(0, 2048, (1, length)), (torch.arange(length) < length - 2).long()[None]

    model, length = Tied().eval(), {1: Dim("length", min=3, max=32)}
    result = xdsl_xnnpack.compile(
        export(model, inputs(8), (length, length)),
        quantize=scheme,
        calibration=[inputs(5), inputs(32)] if scheme == "int8" else None,
        quantize_embeddings=True,
        target="x86-64" if scheme == "fp16" else "host",  # for a Cortex-A53, a layer's f16 weight is a copy of its own
    )
    args = inputs(19)
    assert cosine(run(result, *args), model(*args)) > least_cosine
    assert len(result.buffer) < bytes_each * sum(each.numel() for each in model.parameters())  # one copy of the table


def test_the_report_measures_the_error():
    model, x = nn.Sequential(nn.Linear(64, 32)).eval(), torch.randn(5, 64)
    result = xdsl_xnnpack.compile(model, (x,), quantize="int4")
    first, second = result.report.quantization.splitlines()
    assert first == "quantized to int4: 1 of 1 layer"
    reported = [float(each) for each in re.findall(r"\d\.\d+", second)]
    got = run(result, x)
    relative = float((got - model(x)).norm() / model(x).norm())
    assert reported == [pytest.approx(cosine(got, model(x)), abs=2e-4), pytest.approx(relative, rel=0.05)]
    assert 0.99 < reported[0] < 0.9995


def test_a_norms_scale_is_not_rounded_into_the_next_layer():
    """Folded in, the one large scale would leave the other 31 weights of each group no steps."""
    model, x = nn.Sequential(nn.RMSNorm(64), nn.Linear(64, 64, bias=False)).eval(), torch.randn(5, 64)
    with torch.no_grad():
        model[0].weight[::32], x[:, ::32] = 100, 0
    assert cosine(run(xdsl_xnnpack.compile(model, (x,), quantize="int4"), x), model(x)) > 0.99


def test_embeddings_can_be_left_alone():
    model, tokens = nn.Sequential(nn.Embedding(2048, 64)), torch.tensor([3, 9])
    result = xdsl_xnnpack.compile(model, (tokens,), quantize="int8-dynamic", quantize_embeddings=False)
    assert "table" not in result.report.quantization
    assert torch.equal(run(result, tokens), model(tokens))


def test_state_and_several_methods(layers):
    layer, x = nn.Linear(32, 32), torch.randn(2, 32)
    counter = function(lambda m, x: m.total.add_(m.layer(x)) * 1, layer=layer, total=torch.zeros(2, 32))
    programs = {"forward": export(counter, (x,)), "once": export(layer, (x,))}
    result = xdsl_xnnpack.compile(programs, quantize="int8", calibration=[x])
    first, second, once = run_file(result.buffer, [(x,), (x,), ("once", (x,))])
    assert_close([first, second, once], [layer(x), 2 * layer(x), layer(x)], 0.03)
    assert layers(result) == {"qdint8 qcint8": 2}


def test_dead_channels_and_zero_weights_stay_on_integers(layers):
    model, x = nn.Sequential(nn.Conv2d(4, 4, 3), nn.ReLU(), nn.Conv2d(4, 2, 1)).eval(), torch.randn(1, 4, 6, 6)
    with torch.no_grad():
        model[0].weight[0], model[0].weight[1], model[0].bias[:2] = 0, 1e-12, 0.5
    result = xdsl_xnnpack.compile(model, (x,), quantize="int8", calibration=x)
    assert layers(result) == {"qint8 qcint8": 2} and error(run(result, x), model(x)) < 0.03


@pytest.mark.parametrize(("scheme", "weight"), [("fp16", 1e6), ("int8-dynamic", float("inf"))])
def test_weights_that_the_scheme_cannot_hold_stay_float(scheme, weight):
    model, x = nn.Linear(4, 2), torch.rand(1, 4)
    with torch.no_grad():
        model.weight[0, 0] = weight
    result = xdsl_xnnpack.compile(model, (x,), quantize=scheme)
    assert_close(run(result, x), model(x))
    assert "0 of 1 layer" in str(result.report)


def test_fp16_convolutions_are_stored_short(layers):
    convolutions = nn.Conv2d(3, 128, 3), nn.Conv2d(128, 128, 3, groups=128), nn.ConvTranspose2d(128, 2, 3)
    model, x = nn.Sequential(*convolutions, nn.BatchNorm2d(2)).eval(), torch.randn(1, 3, 9, 9)
    result = xdsl_xnnpack.compile(model, (x,), quantize="fp16", optimize="size", runtime=devices.current.runtime)
    assert set(layers(result)) == {"f32 f16"} and error(run(result, x), model(x)) < 2e-3


@pytest.mark.parametrize(
    ("scheme", "calibration", "message"),
    [
        ("int3", None, "quantize must be one of 'int8-dynamic', 'int4', 'int8', 'fp16', .*, not 'int3'"),
        ("int8", None, "needs calibration data"),
        ("int8", [], "needs calibration data"),
        ("int4", [], "the calibration data is empty"),
        ("auto", None, '"auto" needs calibration data'),
        ("auto", [], "the calibration data is empty"),
        ("auto", [torch.ones(2, 4)], "at least 2 calibration batches"),
        ("auto", [torch.ones(2, 4), torch.ones(3, 4)], "input 0 of calibration batch 2"),
        ("int8", {"decode": [torch.ones(2, 4)]}, r"methods for keys \(forward\)"),
        ("int8", [torch.ones(2, 4), torch.ones(2, 5)], r"input 0 of calibration batch 2 is torch.float32 \[2, 5\]"),
        ("int8", [torch.ones(2, 4).double()], "is torch.float64"),
        ("int8", [(torch.ones(2, 4), torch.ones(2))], "has 2 inputs, and the model takes 1"),
        ("int8", ["photo.png"], "is a str, not a tensor"),
        ("int8", [torch.full((2, 4), torch.nan)], "holds a NaN"),
    ],
)
def test_bad_requests_name_the_cause(scheme, calibration, message):
    with pytest.raises(ValueError if scheme == "int3" else CompileError, match=message):
        xdsl_xnnpack.compile(nn.Linear(4, 2), (torch.ones(2, 4),), quantize=scheme, calibration=calibration)


@pytest.mark.large
def test_pretrained_minilm_is_small_and_close():
    from transformers import AutoModel, AutoTokenizer

    name = "sentence-transformers/all-MiniLM-L6-v2"
    sentences = ["The ferry leaves at dawn.", "How do I reset a forgotten password?", "Rain is likely on Tuesday."]
    batch = AutoTokenizer.from_pretrained(name)(sentences, padding=True, return_tensors="pt")

    def embed(m, tokens, mask):
        return (m.bert(tokens, attention_mask=mask).last_hidden_state * mask[..., None]).sum(1)

    model, args = function(embed, bert=AutoModel.from_pretrained(name)), (batch.input_ids, batch.attention_mask)
    result = xdsl_xnnpack.compile(model, args, quantize="int8-dynamic")
    assert len(result.buffer) < 30e6 and instructions(result.buffer)[0] <= 2
    assert F.cosine_similarity(run(result, *args), model(*args)).min() > 0.995
