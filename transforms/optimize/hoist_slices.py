"""Slices moved ahead of the work whose result they drop, and into the weights whose outputs they divide."""

from collections.abc import Callable

import numpy as np

from ...dialects import aten, traits
from ...dialects.aten import AtenOp
from ...dialects.constants.blob import Blob
from ...dialects.dtypes import F32
from ...dialects.shapes import replaced
from ...dialects.sizes import product, static
from ...dialects.types import Value, axis, is_tensor, nbytes, rank, shape, with_shape
from ...ir.stages import DECOMPOSED
from ..analysis.axes import Window, order, reduced_axes, segments, window
from ..analysis.layers import LAYERS, Layer
from ..canonicalize import simplify
from ..decompose.reductions import REDUCTIONS
from ..rewrite import PatternPass, Patterns, Rewriter, matched, require, sole_producer, users, with_operands

patterns = Patterns()

_NARROWEST_PIECE = 32
"""A product works on 16 output channels at a time, so narrower layers waste too much."""
_POINTWISE = tuple(name for name in aten.having(traits.Elementwise) if name not in ("aten.copy", "aten.dropout"))
_MOVES = ("aten.view", "aten.permute")
_ACTIVATIONS = aten.having(traits.Activation)

Hoist = Callable[[AtenOp, Window, Rewriter], Value]
"""Gives a slice of an op's result by running the op on slices."""


def _through_permute(op: AtenOp, cut: Window, b: Rewriter) -> Value:
    return b.permute(b.narrow(op.input, *cut._replace(dim=order(op)[cut.dim])), order(op))


def _through_view(op: AtenOp, cut: Window, b: Rewriter) -> Value:
    old, new = shape(op.input), shape(op.result)
    (part,) = (each for each in segments(old, new) if cut.dim in each.targets)
    sources, targets = [i for i in part.sources if old[i] != 1], [i for i in part.targets if new[i] != 1]
    matched(sources and targets[0] == cut.dim and cut.step == 1)
    unit, inner = product(new[i] for i in targets[1:]), product(old[i] for i in sources[1:])
    matched(cut.start * unit % inner == 0 and cut.length * unit % inner == 0)
    piece = b.narrow(op.input, sources[0], cut.start * unit // inner, cut.length * unit // inner)
    return b.reshape(piece, replaced(new, cut.dim, cut.length))


def narrowed(b: Rewriter, x: Value, cut: Window, count: int) -> Value:
    """The part of an operand, broadcast to `count` axes, that the slice needs."""
    dim = cut.dim - count + rank(x) if is_tensor(x) else -1
    return x if dim < 0 or shape(x)[dim] == 1 else b.narrow(x, *cut._replace(dim=dim))


def _on_narrowed(op: AtenOp, cut: Window, b: Rewriter, count: int | None = None) -> Value:
    """The op on slices of its first `count` operands, or of all."""
    operands = list(op.operands)
    operands[:count] = [narrowed(b, each, cut, rank(op.result)) for each in operands[:count]]
    return with_operands(b, op, with_shape(op.result, replaced(shape(op.result), cut.dim, cut.length)), operands)


def _through_softmax(op: AtenOp, cut: Window, b: Rewriter) -> Value:
    matched(cut.dim != axis(op.dim, rank(op.input)))
    return _on_narrowed(op, cut, b)


def _through_reduction(op: AtenOp, cut: Window, b: Rewriter) -> Value:
    matched(op.keepdim and cut.dim not in reduced_axes(op))
    return _on_narrowed(op, cut, b)


def _through_matmul(op: AtenOp, cut: Window, b: Rewriter) -> Value:
    count = rank(op.result)
    matched(min(map(rank, op.operands)) >= 2)
    left = op.input if cut.dim == count - 1 else narrowed(b, op.input, cut, count)
    return b.matmul(left, op.other if cut.dim == count - 2 else narrowed(b, op.other, cut, count))


def _through_layer(op: AtenOp, cut: Window, b: Rewriter) -> Value:
    layer = Layer.of(op)
    if cut.dim - rank(op.result) != layer.channel_axis:
        matched(isinstance(op, aten.Linear))
        return _on_narrowed(op, cut, b, 1)
    matched(layer.groups == 1 and not layer.transposed)
    _, start, length, step = static(cut)
    rows = (0, start, start + length * step, step)
    dims = replaced(shape(op.result), cut.dim, length)
    return layer.rebuilt(b, op.input, layer.weight.slice(*rows), layer.bias and layer.bias.slice(*rows), dims)


_HOISTS: dict[str, Hoist] = {
    "aten.permute": _through_permute,
    "aten.view": _through_view,
    "aten._softmax": _through_softmax,
    "aten.matmul": _through_matmul,
    **dict.fromkeys(_POINTWISE, _on_narrowed),
    **dict.fromkeys(REDUCTIONS, _through_reduction),
    **dict.fromkeys(LAYERS, _through_layer),
}


def _divides_a_product(op: AtenOp, slices: list[AtenOp]) -> bool:
    """Whether the slices share out the result of a linear layer or 1x1 convolution, as with a fused q, k and v."""
    while op.name in (*_MOVES, *_ACTIVATIONS):
        op = matched(sole_producer(op.input, *_MOVES, *_ACTIVATIONS, *LAYERS))
    layer = Layer.of(op)
    narrowest = min(nbytes(each.result) for each in slices) * layer.outputs // nbytes(op.result)
    return layer.weight.size == layer.inputs * layer.outputs and narrowest >= _NARROWEST_PIECE


@patterns.on("aten.slice.Tensor")
def hoist_slices(op: AtenOp, b: Rewriter) -> list[Value]:
    """Moves all slices of a value above the op that makes it, if they drop half of it or divide a layer's outputs."""
    source = op.input.owner
    matched(isinstance(source, AtenOp) and source.name in _HOISTS and source.parent is op.parent)
    assert isinstance(source, AtenOp)
    slices = users(op.input)
    matched(all(each.name == op.name for each in slices))
    kept, whole = sum(nbytes(each.result) for each in slices), nbytes(op.input)
    if 2 * kept > whole:
        require(kept <= whole and _divides_a_product(source, slices), "most of the result is used")
        if source.name in LAYERS:
            matched(all(window(each).dim - rank(each.input) == Layer.of(source).channel_axis for each in slices))
    b.before, b.location = source, source.location
    for each in slices:
        b.replace(each.result, _HOISTS[source.name](source, window(each), b))
    return []


@patterns.on("aten.cat")
def merge_concatenated_linears(op: AtenOp, b: Rewriter) -> Value:
    """Linear layers on one input whose results are joined are one layer, and the copy goes."""
    layers = [Layer.of(sole_producer(part, "aten.linear")) for part in op.tensors]
    matched(axis(op.dim, rank(op.result)) == rank(op.result) - 1 and len({each.op.input for each in layers}) == 1)
    matched(all(each.op.weight.has_one_use() for each in layers))
    dims = (sum(each.outputs for each in layers), layers[0].inputs)
    weight = Blob.derive(dims, F32, lambda *parts: np.concatenate(parts), *(each.weight for each in layers))
    bias = Blob.of(np.concatenate([each.bias_array() for each in layers]))
    return layers[0].rebuilt(b, layers[0].op.input, weight, bias, shape(op.result))


class HoistSlices(PatternPass):
    """Computes only what slices keep, splits layers whose result is only sliced, and merges those that are joined."""

    name = "hoist-slices"
    needs = DECOMPOSED
    patterns = Patterns(simplify.patterns, patterns)
    merge = True
