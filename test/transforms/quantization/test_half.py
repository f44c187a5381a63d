"""Computing in f16, on a target that can."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import xdsl_xnnpack
from support import assert_close, function, run_file
from support.numeric import ops_of
from xdsl_xnnpack.backends.xnnpack.payload import payload
from xdsl_xnnpack.dialects import xnnpack
from xdsl_xnnpack.emitter.segments import Segments

pytestmark = pytest.mark.devices("wheel", "cortex-a76", "cortex-a53")
HALF = 1e-2
"""Each sum of some hundred terms is rounded to 11 bits at every step."""


def compiled(model, *args, **keywords):
    return xdsl_xnnpack.compile(model, args, target="arm64", **keywords)


def network():
    def forward(m, x):
        y = F.max_pool2d(m.norm(m.stem(x)).relu(), 2)
        y = y + m.point(F.hardswish(m.depthwise(y)))
        return m.head(torch.cat([y, y.sigmoid() * y], 1).mean((2, 3)))

    norm = nn.BatchNorm2d(16)
    nn.init.uniform_(norm.running_var, 0.5, 2), nn.init.normal_(norm.running_mean, 0, 0.3)
    parts = {
        "depthwise": nn.Conv2d(16, 16, 3, 1, 1, groups=16),
        "point": nn.Conv2d(16, 16, 1),
        "head": nn.Linear(32, 8),
    }
    return function(forward, stem=nn.Conv2d(3, 16, 3, 1, 1), norm=norm, **parts)


def test_a_half_model_stays_half_and_its_batch_norm_folds(device, layers):
    model, x = network().half(), torch.randn(1, 3, 16, 16).half()
    result = compiled(model, x)
    names = [op.name for op in ops_of(result.module)]
    assert layers(result) == {"f16 f16": 4} and "xnnpack.convert" not in names and names.count("xnnpack.multiply") == 1
    assert_close(run_file(result.buffer, [(x,)])[0], [model(x)], HALF)
    assert "f16 f16" not in layers(compiled(model, x, precision="fp32"))


def test_a_float_model_is_narrowed_on_request_but_for_what_is_excluded(device, layers):
    model, x = network(), torch.randn(1, 3, 16, 16)
    result = compiled(model, x, precision="fp16", quantize_exclude="head")
    assert layers(result) == {"f16 f16": 3, "f32 f32": 1} and "compute in f16" in str(result.report)
    assert_close(run_file(result.buffer, [(x,)])[0], [model(x)], HALF)
    assert "f16 f16" not in layers(compiled(model, x, quantize="fp16"))
    assert "no f16 arithmetic" in str(xdsl_xnnpack.compile(model, (x,), target="x86-64", precision="fp16").report)


def test_norms_and_masks_do_not_overflow(device, layers):
    def forward(m, x, mask):
        y = m.norm(m.first(x))  # its squares are far beyond 65,504, and the first row has no variance
        return m.last(F.scaled_dot_product_attention(y, y, y, mask) + (m.last(y) - 1e9).clamp(min=0))

    model = function(forward, first=nn.Linear(64, 64, bias=False), norm=nn.LayerNorm(64, 1e-12), last=nn.Linear(64, 64))
    x, mask = torch.randn(1, 6, 64) * 3000, torch.ones(6, 6).tril().bool()
    x[0, 0] = 0
    result = compiled(model, x, mask, precision="fp16")
    assert layers(result)["f16 f16"] == 2  # the one with -1e9 in its bias stays wide
    assert_close(run_file(result.buffer, [(x, mask)])[0], [model(x, mask)], HALF)


def test_a_transposed_convolution_stays_wide(device, layers):
    model, x = nn.Sequential(nn.Conv2d(8, 64, 3), nn.ConvTranspose2d(64, 64, 2, 2, dilation=2)), torch.randn(1, 8, 6, 6)
    result = compiled(model, x, precision="fp16")
    assert layers(result) == {"f16 f16": 1, "f32 f16": 1}
    assert_close(run_file(result.buffer, [(x,)])[0], [model(x)], HALF)


def test_weights_that_are_only_stored_short_load_without_f16_arithmetic(device, layers):
    model, x = nn.Sequential(nn.Conv2d(64, 64, 3), nn.Flatten(), nn.Linear(256, 64)), torch.randn(1, 64, 4, 4)
    result = compiled(model, x, quantize={"0": "fp16", "2": "int8-dynamic"}, optimize="size")
    assert layers(result) == {"f32 f16": 1, "qdint8 qcint8": 1}
    assert_close(run_file(result.buffer, [(x,)])[0], [model(x)], 2 / 127)


def test_an_f16_model_with_no_option_loads_without_f16_arithmetic(device):
    model, x = nn.Sequential(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 8)).half(), torch.randn(3, 64).half()
    assert_close(run_file(xdsl_xnnpack.compile(model, (x,)).buffer, [(x,)])[0], [model(x)], HALF)


@pytest.mark.parametrize(
    ("layer", "is_cached"),
    [
        (lambda: nn.Conv2d(40, 48, 3, stride=2, bias=False), False),
        (lambda: nn.ConvTranspose2d(40, 48, 3, stride=2, dilation=2, bias=False), False),
        (lambda: nn.Linear(5, 6), True),
    ],
)
def test_a_filter_that_x86_widens_stays_out_of_the_weights_cache(layer, is_cached):
    """Whether the runtime crashes on it there depends on what was in its memory before."""
    model, x = layer().half(), torch.randn(1, 40, 5, 5).half()
    result, names = xdsl_xnnpack.compile(model, (x,), target="x86-64"), Segments()
    for subgraph in (op for op in result.module.walk() if isinstance(op, xnnpack.Subgraph)):
        payload(subgraph, names)
    assert bool(names.named) == is_cached
    assert_close(run_file(result.buffer, [(x,)])[0], [model(x)], HALF)


def test_padding_with_a_number(device):
    model, x = function(lambda m, x: F.pad(m.layer(x), (1, 2), value=1.5), layer=nn.Linear(8, 8)), torch.randn(3, 8)
    assert_close(run_file(compiled(model, x, precision="fp16").buffer, [(x,)])[0], [model(x)], HALF)


def test_a_wide_output_whose_source_has_other_users(device):
    model, x = (
        function(lambda m, x: (y := m.layer(x), y.reshape(4, 16).exp()), layer=nn.Linear(8, 8)),
        torch.randn(8, 8),
    )
    assert_close(run_file(compiled(model, x, precision="fp16").buffer, [(x,)])[0], model(x), HALF)


def test_more_f16_weights_than_the_program_holds_are_refused(monkeypatch):
    monkeypatch.setattr("xdsl_xnnpack.emitter.container._MOST_INLINE", 20_000)
    model, x = nn.Linear(128, 128), torch.randn(4, 128)
    assert xdsl_xnnpack.compile(model, (x,), quantize="fp16", target="x86-64").buffer
    with pytest.raises(xdsl_xnnpack.CompileError, match="name another target"):
        xdsl_xnnpack.compile(model, (x,), quantize="fp16")
