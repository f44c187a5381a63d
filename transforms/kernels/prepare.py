"""Brings a method into the forms that kernels are generated from.

This comes before the guards, which generated kernels do not need: they give eager's results for any numbers.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Operation

from ...dialects import aten, sizes, traits, xnnpack
from ...dialects.aten import AtenOp
from ...dialects.constants.blob import Blob
from ...dialects.dtypes import F16, F32, I64
from ...dialects.gen.kernels import DECLINED
from ...dialects.prim.constant import blob_of
from ...dialects.prim.quantization import Affine
from ...dialects.sizes import is_static, static
from ...dialects.types import Value, axis, dtype, rank, shape
from ...ir import refusals
from ...ir.liveness import all_ops
from ...ir.methods import methods
from ...ir.settings import settle
from ...ir.stages import DECOMPOSED
from ..analysis.axes import order
from ..analysis.quantized_constants import quantized_constant
from ..analysis.weights import computes_in_half, data_of, stored_weight
from ..canonicalize import simplify
from ..low_precision.half import fits_half, rows_would_stall
from ..lowering import convolution, pooling
from ..lowering.nhwc import from_nhwc, to_nhwc
from ..optimize import fold_permutations, sink_transposes
from ..optimize.fold_into_weights import FoldIntoWeights
from ..rewrite import CompilerPass, Options, Patterns, Rewriter, driver, matched, producer, require, require_f32
from ..rewrite import with_operands as rebuilt
from .coverage import has_constant_weights, require_plain_values, why_not_method
from .fuse import FEW_CHANNELS
from .kinds import IN_HALF, SOFTMAXES, WINOGRAD
from .products import suits_winograd, winograd_pays
from .quantized import arithmetic, layers
from .weights import as_stored

before_layout, after_layout = Patterns(), Patterns()
"""Around the sweeps that move transposes until they cancel."""
in_half = Patterns()
"""These come before a transposed convolution is taken apart, which XNNPACK too computes in f32."""

_HALF_COST = 0.55
"""Of a direct sum in f16, beside one in f32. Winograd's transforms need the digits of f32."""
_TO_NHWC = (0, 2, 3, 1)


@before_layout.on(traits.Convolution)
def convolution_on_pixels(op: AtenOp, b: Rewriter) -> Value:
    require_plain_values(op)
    result = convolution.convolution(op, b)
    for node in [each for each in b.created if isinstance(each, xnnpack.ConvTranspose2d)]:
        has_taps = node.dilation == (1, 1) and all(taps >= step for taps, step in zip(node.kernel, node.stride))
        require(has_taps, "it is dilated, or some of its outputs meet no tap")
    return result


@before_layout.on("aten.max_pool2d", "aten.avg_pool2d")
def pool_on_pixels(op: AtenOp, b: Rewriter) -> Value:
    require_plain_values(op)
    return pooling.max_pool(op, b) if isinstance(op, aten.MaxPool2d) else pooling.avg_pool(op, b)


@before_layout.on("aten.upsample_bilinear2d.vec")
def bilinear_as_lookups(op: AtenOp, b: Rewriter) -> Value:
    """Each axis in turn, with positions and weights that are computed in f32 as torch's are."""
    require_f32(op.input)
    image = to_nhwc(b, op.input)
    for dim in (2, 1):
        old, new = static((shape(op.input)[dim + 1], shape(op.result)[dim + 1]))
        outputs = np.arange(new, dtype=np.float32)
        if op.align_corners or old == new:
            positions = outputs * np.float32((old - 1) / max(new - 1, 1))
        else:
            scale = np.float32(1 / op.scale_factors[dim - 1] if op.scale_factors else old / new)
            positions = np.maximum(scale * (outputs + 0.5) - 0.5, 0)
        lower = np.minimum(positions.astype(np.int64), old - 1)
        upper = lower if old == new else np.minimum(lower + 1, old - 1)
        share = np.clip(positions - lower, 0, 1).reshape(-1, *[1] * (3 - dim))
        parts = [b.mul(b.take(image, dim, at), b.array(w, F32)) for at, w in ((lower, 1 - share), (upper, share))]
        image = b.add(*parts)
    return from_nhwc(b, image, op.result)


@before_layout.on("aten.prelu")
def prelu_as_selection(op: AtenOp, b: Rewriter) -> Value:
    require_f32(x := op.input)
    slope = b.reshape(op.weight, [-1, *[1] * (rank(x) - 2)] if rank(x) else [])
    return b.where(b.compare("gt", x, 0), x, b.mul(x, slope), F32)


@before_layout.on("aten.argmax", "aten.argmin")
def position_of_the_extreme(op: AtenOp, b: Rewriter) -> Value:
    """The first that holds it, or that holds NaN. Positions are f32, which is exact for so many."""
    require_f32(op.input)
    require_plain_values(op)
    x, dim = (b.reshape(op.input, [-1]), 0) if op.dim is None else (op.input, axis(op.dim, rank(op.input)))
    require(rank(x) and sizes.largest(shape(x)[dim]) <= 1 << 24, "its axis is too long, or it has none")
    extreme = b.reduce("amax" if isinstance(op, aten.Argmax) else "amin", x, [dim], keepdim=True)
    holds = b.binary("logical_or", b.compare("eq", x, extreme), b.compare("ne", x, x))
    positions = b.reshape(b.cast(b.arange(shape(x)[dim]), F32), [-1, *[1] * (rank(x) - 1 - dim)])
    first = b.reduce("amin", b.where(holds, positions, math.inf, F32), [dim], keepdim=True)
    return b.reshape(b.cast(first, I64), shape(op.result))


@before_layout.on(*SOFTMAXES)
def softmax_of_rows(op: AtenOp, b: Rewriter) -> Value:
    dim = axis(op.dim, rank(op.input))
    matched(dim < rank(op.input) - 1)
    rows = b.unary(type(op), b.move_axis(op.input, dim, -1), dim=-1, half_to_float=op.half_to_float)
    b.created[-1].attributes.update(op.attributes)
    return b.move_axis(rows, -1, dim)


@in_half.on("aten.linear", xnnpack.Conv2d)
def layer_in_half(op: AtenOp | xnnpack.Conv2d, b: Rewriter) -> Value:
    """Those that XNNPACK would run so."""
    x, weight, *bias = op.operands
    matched(computes_in_half(op, b.options) and op.attributes.keys().isdisjoint((IN_HALF, WINOGRAD)))
    matched(blob_of(as_stored(weight)) and rank(weight) > 1 and dtype(x) is F32)
    filter = stored_weight(weight, "the weight") if isinstance(op, aten.Linear) else data_of(weight)
    matched(filter.dtype is F16 and filter.size)
    require(all((blob := blob_of(each)) and fits_half(blob) for each in bias), "f16 cannot hold its bias")
    require(not rows_would_stall(filter), "its sums would outgrow their terms")
    if dtype(as_stored(weight)) is not F16:
        weight = b.cast(b.constant(filter), F32)
    result = rebuilt(b, op, op.result.type, [x, weight, *bias])
    b.created[-1].attributes[IN_HALF] = UnitAttr()
    return result


@after_layout.on("aten.matmul")
def product_of_matrices(op: AtenOp, b: Rewriter) -> Value:
    left, right = op.operands
    matched(min(rank(left), rank(right)) == 1)
    right = b.unsqueeze(right, 1) if rank(right) == 1 else right
    return b.reshape(b.matmul(b.with_rank(left, max(rank(left), 2)), right), shape(op.result))


@after_layout.on("aten.linear")
def linear_with_computed_weights(op: AtenOp, b: Rewriter) -> Value:
    matched(not has_constant_weights(op) and rank(op.weight) == 2 and not quantized_constant(op.weight))
    is_constant = blob_of(as_stored(op.weight))
    result = b.linear(op.input, op.weight) if is_constant else b.matmul(op.input, b.permute(op.weight, (1, 0)))
    return b.affine(result, None, op.bias)


@after_layout.on(xnnpack.ConvTranspose2d)
def transposed_convolution_in_phases(node: xnnpack.ConvTranspose2d, b: Rewriter) -> Value:
    """The outputs at one position modulo the stride are a plain convolution with every stride-th tap, reversed."""
    batch, *size, channels = shape(node.result)
    counts = [(each + step - 1) // step for each, step in zip(size, node.stride)]
    whole_filter, phases = data_of(node.filter), []
    for position in itertools.product(*map(range, node.stride)):
        image, taps = node.input, []
        for dim, before in enumerate((node.padding[0], node.padding[3])):
            shift, first = divmod(position[dim] + before, node.stride[dim])
            taps.append(list(range(first, node.kernel[dim], node.stride[dim]))[::-1])
            start, length = shift + 1 - len(taps[-1]), counts[dim] + len(taps[-1]) - 1
            beyond = max(start + length - shape(image)[dim + 1], 0)
            image = b.narrow(b.pad(image, {dim + 1: (max(-start, 0), beyond)}), dim + 1, max(start, 0), length)
        kernel = tuple(map(len, taps))
        dims = (whole_filter.shape[0], *kernel, whole_filter.shape[3])
        part = Blob.derive(dims, whole_filter.dtype, lambda w, t=taps: w[:, t[0]][:, :, t[1]], whole_filter)
        filter = b.constant(part)
        groups = {name: node.argument(name) for name in node.parameters if name.startswith("group")}
        phases.append(b.unsqueeze(b.node(xnnpack.Conv2d, image, filter, node.bias, kernel=kernel, **groups), 3))
    down, across = node.stride
    rows = [b.cat(phases[row * across : (row + 1) * across], 3) for row in range(down)]
    whole = b.reshape(b.cat(rows, 2), (batch, counts[0] * down, counts[1] * across, channels))
    return b.narrow(b.narrow(whole, 1, 0, size[0]), 2, 0, size[1])


@after_layout.on(xnnpack.Conv2d)
def convolution_by_winograd(node: xnnpack.Conv2d, b: Rewriter) -> Value:
    """The filter is transformed as it is read, so the file does not grow."""
    matched(suits_winograd(node) and WINOGRAD not in node.attributes)
    require(winograd_pays(node, _HALF_COST if IN_HALF in node.attributes else 1), "the transforms would not pay")
    result = rebuilt(b, node, node.result.type, node.operands)
    b.created[-1].attributes[WINOGRAD] = UnitAttr()
    return result


@after_layout.on(xnnpack.Conv2d)
def convolution_of_a_padded_image(node: xnnpack.Conv2d, b: Rewriter) -> Value:
    """What makes the image can write it straight between the margins, and a product then tests no bounds."""
    matched(any(node.padding) and WINOGRAD not in node.attributes)
    result = _with_margins(b, node, 0.0, lambda dim: True)
    b.created[-1].attributes.update({IN_HALF: UnitAttr()} if IN_HALF in node.attributes else {})
    return result


@after_layout.on(xnnpack.DepthwiseConv2d, xnnpack.MaxPool2d)
def window_over_a_varying_width(node: xnnpack.DepthwiseConv2d | xnnpack.MaxPool2d, b: Rewriter) -> Value:
    """Which taps meet the padding at either end of a row is settled when the kernel is written."""
    matched(any(node.padding[1::2]) and not is_static(shape(node.input)[2:3]))
    return _with_margins(b, node, -math.inf if isinstance(node, xnnpack.MaxPool2d) else 0.0, lambda dim: dim == 2)


def _with_margins(b: Rewriter, node: xnnpack.Node, fill: float, is_padded: Callable[[int], bool]) -> Value:
    top, right, bottom, left = node.argument("padding")
    amounts = {dim: pair for dim, pair in {1: (top, bottom), 2: (left, right)}.items() if is_padded(dim)}
    planes = producer(node.input, "aten.permute")
    if planes and order(planes) == _TO_NHWC and shape(node.input)[3] in range(FEW_CHANNELS + 1):
        image = b.permute(b.pad(planes.input, {dim + 1: pair for dim, pair in amounts.items()}, fill), _TO_NHWC)
    else:
        image = b.pad(node.input, amounts, fill)
    rest = (0, 0, 0, 0) if is_padded(1) else (top, 0, bottom, 0)
    return b.node(type(node), **{**node.arguments(), "input": image, "padding": rest})


def _sweeps(method: Operation) -> tuple[Patterns, ...]:
    is_quantized = any(isinstance(op, Affine) for op in all_ops(method))
    return (
        *((layers.patterns, arithmetic.patterns) if is_quantized else ()),
        FoldIntoWeights.patterns,
        before_layout,
        Patterns(simplify.patterns, sink_transposes.sinking),
        Patterns(simplify.patterns, sink_transposes.merging, fold_permutations.patterns),
        in_half,
        Patterns(simplify.patterns, after_layout, layers.folding),
    )


@dataclass(frozen=True)
class PrepareKernels(CompilerPass):
    """Folds constants into weights, puts images into NHWC, and leaves each op in a form that has a generated kernel."""

    name = "prepare-kernels"
    patterns: ClassVar = Patterns(
        before_layout, after_layout, in_half, layers.patterns, layers.folding, arithmetic.patterns
    )
    """Its own. It also runs those of the passes that fold weights and move transposes."""

    def rewrite(self, module: ModuleOp, options: Options) -> None:
        DECOMPOSED.advise(module, self.name)
        settle(module, {"kernels": "generated"})  # what it leaves can be compiled in no other way
        # That option keeps an op off an XNNPACK node that would be inexact. These nodes will not run there.
        run = driver.Run(self.name, replace(options, exact_nonfinite=False))
        generated: list[Operation] = [method for method in methods(module) if not why_not_method(method, options)]
        for method, patterns in [(each, sweep) for each in generated for sweep in _sweeps(each)]:
            fresh = replace(run, explain=patterns in (before_layout, layers.patterns), analyses={})
            driver.sweep(patterns.by_op, method, fresh, merge=True, claimants=())
        explained = {*before_layout.by_op, *layers.patterns.by_op}
        for op in (op for method in generated for op in all_ops(method) if op.name in explained):
            if reason := op.attributes.pop(refusals.DECLINED, None):
                op.attributes[DECLINED] = reason
