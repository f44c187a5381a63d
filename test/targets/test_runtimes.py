"""Files for other versions of the runtime, run on those versions."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from xdsl.dialects.builtin import ModuleOp

import xdsl_xnnpack
from support import assert_close, check, export, function, run_file
from xdsl_xnnpack import CompileError
from xdsl_xnnpack.targets import runtimes


def tanh_gelu(x):
    return F.gelu(x, approximate="tanh")


def spelled_gelu(x):
    return 0.5 * x * (1 + torch.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


def half_convolution(layer):
    return layer.half().eval(), torch.randn(1, 128, 5, 5).half()


def broadcasts():
    def body(x, y):
        return x + y, y - x, x * y, x.double() / y.double(), x <= y

    return function(body), torch.arange(12).view(3, 4), torch.arange(1, 5).view(1, 1, 4)


@pytest.mark.devices("runtime-1.4")
@pytest.mark.parametrize(
    "build",
    [
        pytest.param(lambda: half_convolution(nn.Sequential(nn.Conv2d(128, 8, 3), nn.ReLU())), id="dense"),
        pytest.param(lambda: half_convolution(nn.Conv2d(128, 128, 3, groups=128)), id="depthwise"),
        pytest.param(lambda: half_convolution(nn.ConvTranspose2d(128, 8, 2, dilation=2)), id="transposed"),
        broadcasts,
    ],
)
def test_faults_of_1_4_are_worked_round(build, device):
    model, *args = build()
    assert runtimes.oldest_for(check(model, *args, optimize="size").module).name == "1.4"
    for_1_5 = xdsl_xnnpack.compile(export(model, args), optimize="size")
    assert for_1_5.report.runtime == "1.5"
    with pytest.raises((AssertionError, RuntimeError)):  # so the report is right to say so
        assert_close(run_file(for_1_5.buffer, [args]), model(*args))


@pytest.mark.devices("runtime-1.6")
@pytest.mark.parametrize("gelu", [tanh_gelu, spelled_gelu])
def test_1_6_has_a_node_for_the_tanh_gelu(gelu, device):
    checked = check(gelu, torch.linspace(-9, 9, 181), kernels=(), tolerance=1e-6)
    assert [name for name in checked.ops if name.startswith("xnnpack.")] == [
        *("xnnpack.subgraph", "xnnpack.approx_gelu", "xnnpack.yield")
    ]


@pytest.mark.parametrize(("asked", "needed"), [("1.4", "1.4"), ("1.5", "1.4"), ("1.6", "1.6")])
def test_the_report_names_the_oldest_runtime_that_the_file_needs(asked, needed):
    report = xdsl_xnnpack.compile(export(tanh_gelu, [torch.ones(4)]), runtime=asked).report
    assert report.runtime == needed and f"for ExecuTorch {needed} or later" in str(report)


def test_what_needs_a_later_runtime_is_refused_with_its_version(monkeypatch):
    result = xdsl_xnnpack.compile(export(tanh_gelu, [torch.ones(4)]), runtime="1.6")
    without_options = ModuleOp([each.clone() for each in result.module.ops])
    with pytest.raises(CompileError, match=r"approx_gelu at .*\.py:\d+.*: runtime 1.5 cannot .*; runtime 1.6 can"):
        xdsl_xnnpack.compile(without_options)
    monkeypatch.setattr("xdsl_xnnpack.runtime.releases.version", {"executorch": "1.5.1", "torch": "2.14.1"}.get)
    for use in (result.verify, lambda: xdsl_xnnpack.load(result.buffer)):
        with pytest.raises(ValueError, match=r"needs ExecuTorch 1.6, and 1.5.\d+ is installed.*--runtime 1.5"):
            use()


@pytest.mark.parametrize("name", ["1.3", "1.5.1", 1.5, None])
def test_an_unknown_version_lists_the_known_ones(name):
    with pytest.raises(ValueError, match=r"runtime must be one of '1.4', '1.5', '1.6', not"):
        xdsl_xnnpack.compile(nn.ReLU(), (torch.ones(1),), runtime=name)
