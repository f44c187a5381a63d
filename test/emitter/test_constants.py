"""Where constants lie and what they are named, with XNNPACK's weights cache on and off and under every loader."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, Region

import xdsl_xnnpack
from support import assert_close, check, export, function, instructions, run_file, run_files
from support.runtime import read_program
from xdsl_xnnpack.backends.xnnpack import subgraphs
from xdsl_xnnpack.dialects import xnnpack
from xdsl_xnnpack.dialects.constants.blob import Blob
from xdsl_xnnpack.dialects.dtypes import F32
from xdsl_xnnpack.dialects.types import tensor_type
from xdsl_xnnpack.emitter import emit
from xdsl_xnnpack.interpreter import interpret
from xdsl_xnnpack.ir.builder import Builder
from xdsl_xnnpack.transforms.lowering import partition

every_loader = pytest.mark.devices("wheel", "no-cache", "app", "app-mmap", "app-buffer", "runtime-1.6", "sme")
ONE_STEP = 2e-2
"""Against the interpreter on the same integers, where a rounding may fall on the other side."""


def assert_as_interpreted(results, x):
    """All files in one process, twice over, so that each runs once the others are loaded."""
    order = [*range(len(results))] * 2
    outputs = run_files([each.buffer for each in results], [(index, "forward", (x,)) for index in order])
    for index, got in zip(order, outputs):
        assert_close(got, interpret(results[index].module, x), ONE_STEP, f"file {index}")


@every_loader
@pytest.mark.parametrize("width", [4, 128], ids=["inline", "argument"])
def test_constants_that_are_read_on_every_call(width, device):
    def body(m, x):
        return x.tanh() + m.c, x * m.c, m.c - x, F.prelu(x, m.c[0]), m.c.T @ x, torch.cat([x, m.c]), F.linear(m.c, x)

    check(function(body, c=torch.randn(4, width)), torch.randn(4, width), kernels=(), each_pass=False)


@every_loader
def test_one_tensor_as_filter_addend_and_both_sides_of_a_product(device):
    def body(m, x):
        return F.linear(x, m.w) + m.w, F.linear(x, m.w, m.w[0]), m.w @ x, x.expand(2, 16, 16) @ m.w.expand(2, 16, 16)

    check(function(body, w=torch.randn(16, 16)), torch.randn(16, 16), kernels=(), each_pass=False)


@every_loader
def test_equal_bytes_in_filters_of_other_shapes_and_kinds(device):
    def body(m, x):
        filter, depthwise = m.w.view(4, 4, 2, 2), m.w[:4].view(4, 1, 1, 1)
        return [
            *(F.conv_transpose2d(x, filter, stride=stride) for stride in (1, 2, (1, 2))),
            *(F.conv2d(x, m.w.view(4, 4, *kernel)) for kernel in ((2, 2), (1, 4), (4, 1))),
            *(F.conv2d(x, depthwise, stride=stride, padding=padding, groups=4) for stride, padding in ((1, 0), (2, 1))),
            *(F.linear(x.view(-1, depth), m.w.view(-1, depth)) for depth in (4, 16)),
        ]

    # With one value throughout, every layout of the filter has the same bytes.
    check(function(body, w=torch.full((64,), 0.5)), torch.randn(1, 4, 6, 6), kernels=(), each_pass=False)


@every_loader
def test_int8_filters_at_several_scales(device):
    def body(m, x):
        first = F.avg_pool2d(m.conv(x), 2)
        return F.avg_pool2d(m.conv(first * 9).relu(), 2), first

    model, x = function(body, conv=nn.Conv2d(8, 8, 3, padding=1, bias=False)), torch.randn(1, 8, 8, 8)
    assert_as_interpreted([xdsl_xnnpack.compile(model, (x,), quantize="int8", calibration=[(x,)])], x)


@every_loader
@pytest.mark.parametrize("scheme", ["int8-dynamic", "int4", "fp16"])
def test_one_filter_with_other_scales_and_biases(scheme, device):
    """Twice a weight has the same integers, and XNNPACK's cache does not see the bias of these kernels."""
    weight, x = torch.randn(64, 64), torch.randn(3, 64)
    model = function(
        lambda m, x: (F.linear(x, m.w, m.a), F.linear(x, m.w, m.b), F.linear(x, m.twice, m.a), F.linear(x, m.w)),
        w=weight,
        twice=2 * weight,
        a=torch.randn(64) * 8,
        b=torch.randn(64) * 8,
    )
    assert_as_interpreted([xdsl_xnnpack.compile(model, (x,), quantize=scheme)], x)


@every_loader
def test_several_quantizations_of_one_model_in_one_process(device):
    model = nn.Sequential(nn.Conv2d(8, 16, 3, bias=False), nn.ReLU(), nn.Flatten(), nn.Linear(64, 32, bias=False))
    program = export(model.eval(), [x := torch.randn(1, 8, 4, 4)])
    results = [
        xdsl_xnnpack.compile(program, quantize="int8", calibration=[(x * gain + gain,), (x,)]) for gain in (1, 3)
    ]
    results += [xdsl_xnnpack.compile(program, quantize=scheme) for scheme in (None, "int8-dynamic", "int4", "fp16")]
    assert_as_interpreted(results, x)


def test_what_packs_alike_is_stored_once():
    """A filter under other biases, paddings and strides, and an addend in three subgraphs."""

    def body(m, x):
        y = F.conv2d(x, m.w, m.a, padding=1) + m.c, F.conv2d(x, m.w, m.b, stride=2), F.conv2d(x, m.w).relu()
        return ((y[0].atan() + m.c).atan() + m.c).flatten(), *y[1:]

    parts = {"w": torch.randn(32, 32, 3, 3), "a": torch.randn(32), "b": torch.randn(32), "c": torch.randn(16, 16)}
    checked = check(function(body, **parts), torch.randn(1, 32, 16, 16), optimize="size", target="arm64")
    assert (checked.delegates, checked.ops["xnnpack.conv2d"]) == (3, 3)
    assert checked.buffer.count(parts["w"].permute(0, 2, 3, 1).contiguous().numpy().tobytes()) == 1
    assert checked.buffer.count(parts["c"].numpy().tobytes()) == 1


def sum_of_constants(count, length):
    """A method that adds so many different constants to its input, lowered and not yet partitioned."""
    type = tensor_type((length,), F32)
    b = Builder(Block(arg_types=[type]))
    total = b.block.args[0]
    for index in range(count):
        total = b.node(xnnpack.Add, total, b.constant(Blob.of(torch.full((1,), index).expand(length), F32)))
    b.insert(ReturnOp(total))
    return ModuleOp([FuncOp("forward", ([type], [type]), Region(b.block))])


@pytest.mark.parametrize("counted", [True, False], ids=["split", "as 0.1 partitioned it"])
def test_more_large_constants_than_a_call_has_arguments(counted, monkeypatch):
    if not counted:
        monkeypatch.setattr(subgraphs, "large_unpacked_constants", lambda nodes: [])
    partition.Partition().apply(None, module := sum_of_constants(4200, 80))
    buffer = emit(module)
    assert instructions(buffer)[0] == (2 if counted else 1)
    assert run_file(buffer, [(torch.zeros(80),)])[0][0].tolist() == [sum(range(4200))] * 80


def test_only_packed_operands_are_named():
    model = function(lambda m, x: m.fc(x) * m.small + m.large, fc=nn.Linear(8, 128), small=torch.randn(4, 1))
    model.register_buffer("large", torch.randn(4, 128))
    from executorch.exir._serialize._program import deserialize_pte_binary

    file = deserialize_pte_binary(buffer := check(model, torch.randn(4, 8), each_pass=False).buffer)
    assert len(file.named_data.pte_data) == 3  # the filter, the bias and the signature
    calls = (each.instr_args for each in read_program(buffer).execution_plan[0].chains[0].instructions)
    (call,) = (each for each in calls if hasattr(each, "delegate_index"))
    assert len(call.args) == 5  # the input, the large constant and the output; the check's view and its sum


@pytest.mark.large
@pytest.mark.devices("wheel", "app")
def test_unpacked_constants_above_two_gigabytes(device):
    partition.Partition().apply(None, module := sum_of_constants(9, 2**26))
    buffer = emit(module)
    assert len(buffer) > 2**31
    assert run_file(buffer, [(torch.zeros(2**26),)])[0][0].unique().tolist() == [36]
