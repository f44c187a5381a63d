"""Layers on integers against eager PyTorch, as C for each vector unit."""

import pytest
import torch
from torch import nn

import xdsl_xnnpack
from support import assert_close, check, function, run_file
from support.kernels import Cases, check_kernels, libraries_of, lowered
from support.kernels.quantized import q, qw
from xdsl_xnnpack.backends.generated.library import Kernels

_LINEAR = [
    # Rows that are no whole words, few or many of them, and a last vector that is not full.
    "F.linear(q(x(n, 37)), qw(w(19, 37)), w(19))",
    "q(F.linear(q(x(30, 64)), qw(w(40, 64), 7)).relu(), 2**-4, -128)",
    "F.linear(rounded(x(m, 2, 64)), qw(w(21, 64), 4), w(21))",
    "F.linear(rounded(x(m, 128)), qw(w(18, 128), 4, 64)).tanh()",
    "F.linear(q(x(25, 64)), qw(w(17, 64), 8, 32))",
    # Matrices whose last round has one, two and three words.
    *(f"F.linear(rounded(x(25, {depth})), qw(w(5, {depth})))" for depth in (67, 21, 44)),
    # The largest products, which must not saturate.
    *(f"F.linear(q(x(2, 96).sign() * 9 + 20), qw(w(9, 96) - 5, {bits}))" for bits in (4, 7, 8)),
]
_IMAGES = [
    "q(F.max_pool2d(q(F.conv2d(q(x(1, 3, 9, k)), qw(w(10, 3, 3, 3)), stride=2, padding=1).relu()), 2))",
    "q(q(F.conv2d(y := q(x(2, 8, 5, 4)), qw(w(8, 8, 3, 3), 7), padding=1), 2**-4) + y, 2**-4, 3)",
    "F.conv2d(rounded(x(2, 5, 6, 7), 3), qw(w(9, 5, 3, 2)), w(9), padding=1).tanh()",
    "q(q(F.conv2d(q(x(1, 23, 4, 5)), qw(w(6, 23, 2, 3)))).clamp(-0.3, 0.6))",
    "F.conv1d(q(x(1, 10, h)), qw(w(6, 5, 3)), w(6), dilation=2, groups=2)",
    "F.conv2d(q(F.conv2d(q(x(1, 5, 4, 6)), qw(w(5, 1, 3, 3)), padding=1, groups=5).clamp(0, 2)), qw(w(7, 5, 1, 1)))",
]
_ALL_UNITS = {"x86-64": ["avx2", "avx512", "avx512_vnni"], "arm64": ["neon", "neon_dot", "neon_i8mm"]}


@pytest.mark.parametrize(("target", "any_schedule"), [("avx2", False), ("x86-64", True), ("arm64", False)])
@pytest.mark.parametrize("texts", [_LINEAR, _IMAGES], ids=["linear", "images"])
def test_layers(texts, target, any_schedule):
    names = check_kernels(texts, target, any_schedule=any_schedule)
    assert sum("integer" in each for each in names) == len(texts)


@pytest.mark.parametrize("target", _ALL_UNITS)
def test_a_family_has_kernels_for_its_dot_products(target):
    module, _ = lowered(Cases(_LINEAR[-1:]).exported(), target)
    assert [each.cpu.data for each in libraries_of(module)] == _ALL_UNITS[target]


def test_a_layer_with_one_row_has_a_kernel_for_dot_products():
    module, _ = lowered(Cases(["F.linear(q(x(1, 64)), qw(w(16, 64)))"]).exported(), "neon-dot")
    plain, with_dot = Kernels.of(module).program.variants
    assert with_dot.kernels == {"integer_linear_0": plain.kernels["integer_linear_0"]}


def test_winograd_reads_a_filter_of_bytes():
    assert "winograd_0" in check_kernels(["F.conv2d(q(x(1, 65, 14, 14)), qw(w(64, 65, 3, 3)), w(64))"], "avx2")


def test_a_large_image_goes_row_by_row():
    expanded = "q(F.conv2d(q(x(1, 8, 45, 47)), qw(w(40, 8, 1, 1))).relu())"
    text = f"F.conv2d(q(F.conv2d({expanded}, qw(w(40, 1, 3, 3)), padding=1, groups=40)), qw(w(8, 40, 1, 1)))"
    assert "integer_conv_depthwise_conv_0" in check_kernels([text], "avx2")


@pytest.mark.devices("wheel", "cortex-a53", "cortex-a76")
def test_a_file_runs_after_each_pass_and_on_each_cpu(device):
    def forward(m, x):
        y = q(nn.functional.conv2d(q(x), qw(m.filter), padding=1).relu())
        return nn.functional.linear(y.flatten(1), qw(m.matrix, 4))

    model = function(forward, filter=torch.randn(8, 3, 3, 3) / 4, matrix=torch.randn(5, 128) / 4)
    assert check(model, torch.randn(2, 3, 4, 4), kernels="generated", stock_kernels=()).delegates == 1


def test_a_table_that_a_layer_shares_is_stored_once():
    class Tied(nn.Module):
        def __init__(self):
            super().__init__()
            self.table = nn.Embedding(1030, 66)

        def forward(self, tokens):
            return nn.functional.linear(self.table(tokens), self.table.weight)

    model, tokens = Tied().eval(), torch.tensor([0, 17, 1029])
    stock, result = (
        xdsl_xnnpack.compile(model, (tokens,), quantize="int8-dynamic", kernels=k) for k in ("stock", "generated")
    )
    assert len(result.buffer) < 1.5 * 1030 * 66
    got = run_file(result.buffer, [(tokens,)], libraries=(Kernels.of(result.module).built(),))
    assert_close(got[0], run_file(stock.buffer, [(tokens,)])[0], 1 / 255)


@pytest.mark.parametrize("scheme", ["int7", "int7-dynamic"])
def test_a_scheme_of_seven_bits_verifies(scheme):
    layers = nn.Conv2d(3, 8, 3), nn.ReLU(), nn.Conv2d(8, 5, 1, stride=2)
    x, model = torch.randn(1, 3, 6, 6), nn.Sequential(*layers).eval()
    result = xdsl_xnnpack.compile(model, (x,), quantize=scheme, calibration=[x], kernels="generated")
    assert {each.scheme for each in result.report.layers} == {scheme}
    assert result.verify().quantized_nodes and result.report.output_errors[0].error < 3 / 63
