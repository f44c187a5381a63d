"""Activations that are quantized on each call, beside 8-bit and 4-bit weights, and quantized embedding tables."""

import subprocess
import sys

import pytest
import torch
from torch import nn
from torch.export import Dim
from torchao.quantization import Int8DynamicActivationIntxWeightConfig, IntxWeightOnlyConfig, MappingType, quantize_
from torchao.quantization.granularity import PerAxis, PerGroup

import xdsl_xnnpack
from support import assert_close, check, export, function, run_file

pytestmark = pytest.mark.usefixtures("device")

NOISE = 3e-2


def with_intx(model, bits, granularity, **more):
    config = Int8DynamicActivationIntxWeightConfig(weight_dtype=bits, weight_granularity=granularity, **more)
    quantize_(model, config)
    return model.eval()


@pytest.mark.parametrize(
    ("layer", "dims"),
    [
        (lambda: nn.Linear(9, 5, bias=False), (9,)),
        (lambda: nn.Conv2d(3, 4, 3, 2, 1), (2, 3, 8, 8)),
        (lambda: nn.Conv2d(4, 6, 3, groups=2), (2, 4, 5, 5)),
    ],
)
def test_pt2e_layers(layer, dims, pt2e, layers):
    x = torch.randn(dims)
    result = check(pt2e(nn.Sequential(layer()), x, dynamic=True), x, tolerance=NOISE, kernels=())
    assert layers(result) == {"qdint8 qcint8": 1}


def test_layers_share_an_input_across_a_kernel_call(pt2e, layers):
    parts = {"a": nn.Linear(8, 8), "b": nn.Linear(8, 4), "c": nn.Linear(8, 4)}
    x = torch.randn(2, 3, 8)
    model = pt2e(function(lambda m, x: m.c(m.a(x).cumsum(-1)) + m.b(x), **parts), x, dynamic=True)
    for decomposed in (False, True):
        result = check(model, x, tolerance=NOISE, kernels=["cumsum"], decomposed=decomposed)
        assert layers(result) == {"qdint8 qcint8": 3}


@pytest.mark.parametrize(
    ("bits", "granularity", "form"),
    [
        (torch.int8, PerAxis(0), "qcint8"),
        (torch.int4, PerAxis(0), "qcint4"),
        (torch.int4, PerGroup(32), "qbint4"),
        (torch.int4, PerGroup(64), "qbint4"),
        (torch.int2, PerGroup(32), "qbint4"),
    ],
)
def test_torchao_weights(bits, granularity, form, layers):
    model = with_intx(nn.Sequential(nn.Linear(128, 37), nn.ReLU()), bits, granularity)
    sizes, more = ({0: Dim("n", max=9), 1: Dim("length", max=20)},), [(torch.randn(9, 2, 128),)]
    result = check(model, torch.randn(2, 5, 128), more=more, dynamic_shapes=sizes, tolerance=1e-2, kernels=())
    assert layers(result) == {f"qdint8 {form}": 1}


def test_four_bits_of_odd_length_stay_in_bytes(layers):
    model = with_intx(nn.Sequential(nn.Linear(33, 5)), torch.int4, PerAxis(0))
    assert layers(check(model, torch.randn(3, 33), tolerance=1e-2)) == {"qdint8 qcint8": 1}


def test_a_bf16_model_uses_the_integer_kernels(layers):
    model = with_intx(nn.Sequential(nn.Linear(64, 8)).bfloat16(), torch.int4, PerGroup(32))
    assert layers(check(model, torch.randn(3, 64).bfloat16(), kernels=())) == {"qdint8 qbint4": 1}


@pytest.mark.parametrize(
    ("arguments", "more", "reason"),
    [
        ((torch.int4, PerGroup(16)), {}, "multiple of 32"),
        ((torch.int8, PerGroup(32)), {}, "only if they are symmetric 4-bit"),
        ((torch.int4, PerGroup(32)), {"weight_mapping_type": MappingType.ASYMMETRIC}, "symmetric 4-bit"),
    ],
)
def test_groups_without_a_kernel_run_in_float(arguments, more, reason, layers, reasons):
    result = check(with_intx(nn.Sequential(nn.Linear(64, 8)), *arguments, **more), torch.randn(3, 64), tolerance=NOISE)
    assert layers(result) == {"f32 f32": 1} and reason in reasons(result)


@pytest.mark.parametrize(("bits", "form"), [(torch.int8, "qcint8"), (torch.int4, "qcint4")])
def test_weights_alone_stay_small_and_the_bias_is_not_scaled(bits, form, layers):
    model = nn.Sequential(nn.Linear(64, 8), nn.ReLU())
    quantize_(model, IntxWeightOnlyConfig(weight_dtype=bits, granularity=PerAxis(0)))
    assert layers(check(model, torch.randn(3, 64), kernels=())) == {f"f32 {form}": 1}


@pytest.mark.parametrize(
    ("bits", "granularity", "mapping", "bytes_each"),
    [
        (torch.int8, PerAxis(0), MappingType.SYMMETRIC, 1.1),
        (torch.int4, PerGroup(32), MappingType.SYMMETRIC, 0.7),
        (torch.int4, PerGroup(32), MappingType.ASYMMETRIC, 0.75),
    ],
)
def test_embedding_tables_stay_small(bits, granularity, mapping, bytes_each):
    model = nn.Sequential(nn.Embedding(2000, 64))
    config = IntxWeightOnlyConfig(weight_dtype=bits, granularity=granularity, mapping_type=mapping)
    quantize_(model, config, lambda module, _: isinstance(module, nn.Embedding))
    result = check(model, torch.randint(0, 2000, (2, 7)), kernels=["embedding"])
    assert len(result.buffer) < bytes_each * 2000 * 64


@pytest.mark.parametrize("mapping", [MappingType.SYMMETRIC, MappingType.ASYMMETRIC])
def test_run_time_scales_without_a_layer_are_computed_exactly(mapping):
    from torchao.quantization import choose_qparams_affine, dequantize_affine, quantize_affine

    def forward(x):
        scale, zero_point = choose_qparams_affine(x, mapping, (1, 4), torch.int8, -8, 7)
        integers = quantize_affine(x, (1, 4), scale, zero_point, torch.int8, -8, 7)
        return dequantize_affine(integers, (1, 4), scale, zero_point, torch.int8, -8, 7), scale, zero_point

    check(forward, torch.randn(3, 8), kernels=["_to_copy"])


def test_saved_programs_compile_without_any_import_by_the_user(tmp_path, pt2e):
    x = torch.randn(3, 64)
    models = {
        "pt2e": pt2e(nn.Sequential(nn.Linear(64, 8)), x),
        "subclass": with_intx(nn.Sequential(nn.Linear(64, 8)), torch.int4, PerGroup(32)),
    }
    for name, model in models.items():
        torch.export.save(export(model, (x,)), tmp_path / f"{name}.pt2")
    script = "import sys, xdsl_xnnpack\nfor n in sys.argv[1:]: xdsl_xnnpack.compile(f'{n}.pt2').save(f'{n}.pte')"
    subprocess.run([sys.executable, "-c", script, *models], cwd=tmp_path, check=True)
    for name, model in models.items():
        assert_close(run_file((tmp_path / f"{name}.pte").read_bytes(), [(x,)])[0], model(x), NOISE)


def test_float8_is_refused_with_the_reason():
    def forward(x):
        return torch.ops.quantized_decomposed.quantize_per_tensor(x, 0.1, 0, -448, 448, torch.float8_e4m3fn)

    with pytest.raises(xdsl_xnnpack.CompileError, match="only integers are supported"):
        xdsl_xnnpack.compile(export(forward, (torch.randn(4),)))


def test_convolutions_on_images_of_varying_size(layers):
    model = nn.Sequential(
        nn.Conv2d(3, 4, 3, 2, 1), nn.Conv2d(4, 4, 1), nn.ConvTranspose2d(4, 2, 2, 1, 0, 1, dilation=2)
    )
    sizes = ({0: Dim("batch", min=1, max=4), 2: Dim("height", min=4, max=16)},)
    result = xdsl_xnnpack.compile(export(model, (torch.randn(2, 3, 8, 8),), sizes), quantize="int8-dynamic")
    calls = [(torch.randn(dims),) for dims in ((1, 3, 4, 8), (4, 3, 16, 8), (2, 3, 7, 8))]
    assert_close(run_file(result.buffer, calls), [model(*call) for call in calls], NOISE)
    assert layers(result) == {"qdint8 qcint8": 3}


def test_the_older_per_token_and_per_group_ops(layers):
    ops, limits = torch.ops.quantized_decomposed, (-128, 127, torch.int8)

    def forward(m, x):
        chosen = ops.choose_qparams_per_token_asymmetric(x, torch.int8)
        x = ops.dequantize_per_token(ops.quantize_per_token(x, *chosen, *limits), *chosen, *limits, torch.float32)
        weight = ops.dequantize_per_channel_group(m.values, m.scales, None, -8, 7, torch.int8, 32, torch.float32)
        return x @ weight.T, ops.choose_qparams_symmetric.tensor(x, -128, 127, 1e-6, torch.int8)[0].float()

    model = function(forward, values=torch.randint(-8, 8, (5, 64), dtype=torch.int8), scales=torch.rand(5, 2) + 0.1)
    assert layers(check(model, torch.randn(3, 64), tolerance=1e-2)) == {"qdint8 qbint4": 1}
