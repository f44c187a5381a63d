"""Every algorithm that the cost model may pick, whatever the rates say today."""

import random
from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, Region

import xdsl_xnnpack
from support import assert_close, check, export, run_file
from support.numeric import ops_of
from xdsl_xnnpack.dialects.constants.blob import Blob
from xdsl_xnnpack.dialects.dtypes import F32
from xdsl_xnnpack.dialects.types import tensor_type
from xdsl_xnnpack.emitter import emit
from xdsl_xnnpack.ir.builder import Builder
from xdsl_xnnpack.targets.cpus import profile
from xdsl_xnnpack.transforms.convolution.cost import algorithms
from xdsl_xnnpack.transforms.convolution.im2col import Im2col, PlanarIm2col
from xdsl_xnnpack.transforms.convolution.problem import Problem
from xdsl_xnnpack.transforms.convolution.splitting import Bands, Channels
from xdsl_xnnpack.transforms.registry import pass_class

pytestmark = pytest.mark.usefixtures("device")


def random_problem(rng):
    groups, inputs, outputs = rng.choice([(1, 3, 16), (1, 4, 20), (1, 1, 5), (2, 3, 16), (5, 1, 1), (3, 1, 2)])
    kernel = tuple(rng.choice([1, 2, 3, 3, 3, 4, 5, 7] if outputs > 1 else [1, 6, 7, 9, 27]) for _ in "hw")
    stride = rng.choice([(1, 1), (1, 1), (2, 2), (1, 3), (2, 1), kernel])
    dilation = rng.choice([(1, 1), (1, 1), (1, 1), (2, 1), (2, 3)])
    reach = [d * (k - 1) + 1 for k, d in zip(kernel, dilation)]
    before, after = ([rng.randint(0, r // 2 + 1) for r in reach] for _ in "ba")
    image = tuple(max(r - b - a, 1) + rng.randint(0, 9) for r, b, a in zip(reach, before, after))
    size = tuple((n + b + a - r) // s + 1 for n, b, a, r, s in zip(image, before, after, reach, stride))
    return Problem(
        rng.choice([1, 2]), image, size, inputs, outputs, groups, kernel, stride, dilation, tuple(before)
    ), after


@pytest.mark.parametrize("seed", range(60))
def test_algorithms_agree_with_torch(seed):
    rng = random.Random(seed)
    p, after = random_problem(rng)
    x = torch.randn(p.batch, *p.image, p.groups * p.inputs)
    filter, bias = torch.randn(p.groups * p.outputs, *p.kernel, p.inputs), torch.randn(p.groups * p.outputs)
    padded = F.pad(x.permute(0, 3, 1, 2), (p.before[1], after[1], p.before[0], after[0]))
    want = F.conv2d(padded, filter.permute(0, 3, 1, 2), bias, p.stride, 0, p.dilation, p.groups).permute(0, 2, 3, 1)

    candidates = list(algorithms(p, [profile("avx2").tile]))
    candidates = candidates[:1] + rng.sample(candidates[1:], min(len(candidates) - 1, 4))
    if p.groups == 1 and p.size[0] >= 3 and Bands(3, Im2col()).applies(p):
        candidates.append(Bands(3, Im2col()))
    if PlanarIm2col.applies(replace(p, is_planar=True)):
        candidates.append(PlanarIm2col())
    if p.is_depthwise:
        candidates.append(Channels(2, candidates[-1]))
    block = Block(arg_types=[tensor_type(x.shape, F32)])
    b = Builder(block)
    results = [each.build(b, p, block.args[0], Blob.of(filter.numpy()), Blob.of(bias.numpy())) for each in candidates]
    b.insert(ReturnOp(*results))
    module = ModuleOp([FuncOp("forward", (block.arg_types, [each.type for each in results]), Region(block))])
    for name in ("convert-aten-to-xnnpack", "partition"):
        pass_class(name)().apply(Context(), module)
    module.verify()
    for algorithm, got in zip(candidates, run_file(emit(module), [(x,)])[0]):
        assert_close(got, want, 3e-5, f"{algorithm} on {p}")


def layers(checked):
    names = ("conv2d", "depthwise_conv2d", "conv_transpose2d", "fully_connected")
    return {name: checked.ops[f"xnnpack.{name}"] for name in names if checked.ops[f"xnnpack.{name}"]}


def dense_block():
    return nn.Sequential(nn.Conv2d(64, 64, 3, padding=1), nn.ReLU()).eval(), torch.randn(1, 64, 28, 28)


@pytest.mark.parametrize("target", ["x86-64", "avx2", "avx512", "neon", "neon-dot", "i8mm"])
def test_dense_3x3_uses_winograd_on_any_cpu_without_sme(target):
    assert layers(check(*dense_block(), kernels=(), target=target))["depthwise_conv2d"] >= 4


@pytest.mark.parametrize(("target", "node"), [("avx2", "fully_connected"), ("avx512", "conv2d"), ("arm64", "conv2d")])
def test_patches_only_work_round_the_avx2_kernel(target, node):
    checked = check(nn.Conv2d(32, 64, 3, 2, 1), torch.randn(1, 32, 28, 28), kernels=(), target=target)
    assert layers(checked) == {node: 1}


@pytest.mark.devices("wheel", "cortex-a76")  # not SME, whose products turn NaN into -inf
def test_exact_nonfinite_keeps_a_nan_in_its_window():
    model, x = dense_block()
    x[0, 3, 10, 10] = float("nan")
    assert "depthwise_conv2d" not in layers(check(model, x, kernels=(), exact_nonfinite=True, target="avx2"))


def weight_bytes(model):
    return sum(each.nbytes for each in model.parameters())


def test_optimize_for_size_grows_no_weight():
    model = nn.Sequential(nn.Conv2d(64, 64, 3, padding=1), nn.Conv2d(64, 72, 1)).eval()
    checked = check(model, torch.randn(1, 64, 28, 28), kernels=(), optimize="size", target="avx2")
    stored = {op.blob.digest: op.blob.nbytes for op in ops_of(checked.module) if op.name == "prim.constant"}
    assert sum(stored.values()) == weight_bytes(model)


def test_growth_stays_within_the_allowance():
    model = nn.Sequential(*(nn.Conv2d(256, 256, 3, padding=1) for _ in range(4))).eval()
    size = len(xdsl_xnnpack.compile(export(model, [torch.randn(1, 256, 28, 28)]), target="avx2").buffer)
    assert weight_bytes(model) + 4e6 < size <= weight_bytes(model) + 8e6


def test_varying_batch_is_tuned_and_varying_image_is_not():
    model, x = dense_block()
    batch, side = torch.export.Dim("batch", min=1, max=4), torch.export.Dim("side", min=8, max=32)
    x = x.repeat(2, 1, 1, 1)
    checked = check(model, x, more=[(x[:1],)], dynamic_shapes=[{0: batch}], kernels=(), target="avx2")
    assert "depthwise_conv2d" in layers(checked)
    shorter = x[:, :, :9].contiguous()
    assert layers(check(model, x, more=[(shorter,)], dynamic_shapes=[{2: side}], kernels=())) == {"conv2d": 1}


@pytest.mark.parametrize(
    "arguments",
    [(3, 2, 1, 1), (2, 2), (4, 2, 1), (3, 1, 1), ((5, 3), (3, 2), (2, 0), (1, 0)), (3, 2, 2), (4, 2, 0, 1)],
    ids=str,
)
def test_transposed_convolution_by_phases(arguments):
    model = nn.Sequential(nn.ConvTranspose2d(128, 64, *arguments), nn.ReLU())
    assert "conv_transpose2d" not in layers(check(model, torch.randn(2, 128, 9, 12), kernels=(), target="avx2"))


def test_transposed_convolution_with_gaps_stays():
    checked = check(nn.ConvTranspose2d(64, 64, 2, 3), torch.randn(1, 64, 8, 8), kernels=(), target="avx2")
    assert layers(checked) == {"conv_transpose2d": 1}


def test_large_depthwise_kernel_is_cut_into_blocks():
    checked = check(nn.Conv2d(16, 16, 7, padding=3, groups=16), torch.randn(1, 16, 14, 14), kernels=())
    assert list(layers(checked)) == ["depthwise_conv2d"] and layers(checked)["depthwise_conv2d"] >= 3


def test_patch_embedding_is_one_transpose_and_one_product():
    model = nn.Sequential(nn.Conv2d(3, 64, 8, 8), nn.Flatten(2))
    checked = check(lambda x: model(x).mT, torch.randn(1, 3, 64, 64), kernels=(), target="avx2")
    assert (layers(checked), checked.ops["xnnpack.transpose"]) == ({"fully_connected": 1}, 1)


@pytest.mark.parametrize(("target", "columns"), [("avx2", 80), ("arm64", 72)])
def test_linear_is_widened_to_whole_tiles(target, columns):
    checked = check(nn.Linear(96, 72), torch.randn(100, 96), kernels=(), target=target)
    (product,) = (op for op in checked.module.walk() if op.name == "xnnpack.fully_connected")
    assert np.shape(product.filter.owner.blob.array()) == (columns, 96)


def test_stem_gathers_planes_before_it_transposes():
    checked = check(nn.Conv2d(3, 64, 3, 2, 1), torch.randn(1, 3, 96, 96), kernels=(), target="avx2")
    joins = [op.result.type.get_shape() for op in checked.module.walk() if op.name == "xnnpack.concatenate"]
    assert (layers(checked), joins[-1]) == ({"fully_connected": 1}, (1, 3, 3, 3, 48, 48))


@pytest.mark.parametrize("dims", [(2, 58, 9, 7), (100, 58), (2, 3, 20, 58)], ids=str)
def test_ragged_product_runs_on_the_convolution_kernel(dims):
    layer = nn.Linear(58, 58) if dims[-1] == 58 else nn.Conv2d(58, 58, 1)
    checked = check(nn.Sequential(layer, nn.ReLU()), torch.randn(dims), kernels=(), target="neon-dot")
    assert [op.stride for op in checked.module.walk() if op.name == "xnnpack.conv2d"] == [(2, 1)]


def test_ragged_product_with_a_varying_batch():
    x, shapes = torch.randn(3, 58, 9, 7), [{0: torch.export.Dim("batch", min=1, max=4)}]
    checked = check(nn.Conv2d(58, 58, 1), x, more=[(x[:1],)], dynamic_shapes=shapes, kernels=(), target="neon-dot")
    assert [op.stride for op in checked.module.walk() if op.name == "xnnpack.conv2d"] == [(2, 1)]
