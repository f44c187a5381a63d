"""Reorderings of a layer's input channels, done to its weights at compile time instead."""

import functools
import itertools
from typing import Any

import numpy as np

from ...dialects import aten, xnnpack
from ...dialects.aten import AtenOp
from ...dialects.constants.blob import Blob
from ...dialects.dtypes import F32
from ...dialects.sizes import product, static
from ...dialects.types import Value, axis, dtype, is_encoded, rank, shape
from ...ir.stages import DECOMPOSED
from ..analysis.axes import order, window
from ..analysis.layers import Layer
from ..analysis.weights import data_of
from ..canonicalize import simplify
from ..rewrite import PatternPass, Patterns, Rewriter, matched, per_sweep, producer, require, sole_producer, users

patterns = Patterns()

_MOST_PIECES = 16
Channel = tuple[Value, int]
"""A tensor and an index along its last axis."""


@patterns.on("aten.linear")
def flattened_permute_into_weight(op: AtenOp, b: Rewriter) -> Value:
    """A flatten after a convolution reads NHWC memory as it is, if the weight's columns are in that order."""
    layer, view = Layer.of(op), matched(sole_producer(op.input, "aten.view"))
    permute = matched(sole_producer(view.input, "aten.permute"))
    kept = rank(op.input) - 1
    matched(order(permute)[:kept] == tuple(range(kept)) and product(shape(view.input)[kept:]) == layer.inputs)
    require(op.weight.has_one_use(), "the weight is shared, and would be stored twice")
    columns = layer.weight.reshape((layer.outputs, *static(shape(view.input)[kept:])))
    weight = columns.permute([0, *(1 + np.argsort(order(permute)[kept:])).tolist()]).reshape(layer.weight.shape)
    return layer.rebuilt(b, b.reshape(permute.input, shape(op.input)), weight, layer.bias)


def _shuffle(x: Value) -> tuple[Value, int] | None:
    """The source and the number of groups, if x is a channel shuffle of an NHWC image."""
    merge = producer(x, "aten.view")
    permute = producer(merge and merge.input, "aten.permute")
    split = producer(permute and permute.input, "aten.view")
    if not split or rank(x) != 4 or order(permute) != (0, 1, 2, 4, 3) or shape(split.input) != shape(x):
        return None
    return (split.input, int(shape(split.result)[3])) if shape(split.result)[:3] == shape(x)[:3] else None


def _on_channels(op: AtenOp) -> bool:
    return isinstance(op, aten.Cat | aten.SliceTensor) and axis(op.dim, rank(op.result)) == 3 == rank(op.result) - 1


@per_sweep
def _channels(b: Rewriter, x: Value) -> tuple[list[Channel], bool]:
    """Where each channel comes from, and whether a shuffle lies on the way. Only shuffles that can go are followed."""
    op = x.owner
    if (shuffle := _shuffle(x)) and _only_feeds_convolutions(b, x):
        source = _channels(b, shuffle[0])[0]
        return [source[i] for i in np.arange(len(source)).reshape(shuffle[1], -1).T.flat], True
    if not (isinstance(op, AtenOp) and _on_channels(op)):
        return [(x, index) for index in range(shape(x)[3])], False
    if isinstance(op, aten.Cat):
        parts = [_channels(b, each) for each in op.tensors]
        return [channel for channels, _ in parts for channel in channels], any(shuffled for _, shuffled in parts)
    (channels, shuffled), (_, start, length, step) = _channels(b, op.input), static(window(op))
    return channels[start::step][:length], shuffled


def _is_dense(op: Any) -> bool:
    plain = isinstance(op, xnnpack.Conv2d) and not any(map(is_encoded, (*op.operands, op.result)))
    return plain and op.groups == 1


def _is_per_channel(op: Any) -> bool:
    """A depthwise convolution that passes its order of channels on to one dense convolution."""
    plain = isinstance(op, xnnpack.DepthwiseConv2d) and dtype(op.input) is F32 and op.group_output_channels == 1
    return plain and len(users(op.result)) == 1 and _is_dense(users(op.result)[0])


@per_sweep
def _only_feeds_convolutions(b: Rewriter, x: Value) -> bool:
    """If anything else needs the true order, the shuffle stays, and gathering channels anew would only add copies."""

    def follows(user: Any) -> bool:
        if _is_dense(user) or _is_per_channel(user):
            return True
        if isinstance(user, AtenOp) and _on_channels(user):
            return _only_feeds_convolutions(b, user.result)
        for _ in range(2):
            user = users(user.result)[0] if isinstance(user, AtenOp) and len(users(user.result)) == 1 else None
        return isinstance(user, AtenOp) and bool(_shuffle(user.result)) and _only_feeds_convolutions(b, user.result)

    return all(map(follows, users(x)))


@patterns.on(xnnpack.Conv2d)
def channel_shuffle_into_filter(op: xnnpack.Conv2d, b: Rewriter) -> Value:
    """The convolution takes its channels in the order in which they were made, from the tensors that hold them."""
    matched(_is_dense(op))
    depthwise: Any = op.input.owner if _is_per_channel(op.input.owner) else None
    channels, shuffled = _channels(b, (depthwise or op).input)
    matched(shuffled)
    sources = list(dict.fromkeys(source for source, _ in channels))
    places = sorted(range(len(channels)), key=lambda i: (sources.index(channels[i][0]), channels[i][1]))
    numbered = enumerate(channels[i] for i in places)
    runs = [[c for _, c in run] for _, run in itertools.groupby(numbered, lambda n: (n[1][0], n[1][1] - n[0]))]
    require(len(runs) <= _MOST_PIECES, "the channels come from too many places")
    x = b.cat([b.narrow(run[0][0], 3, run[0][1], len(run)) for run in runs], 3)

    def reordered(constant: Value) -> Value:
        blob = data_of(constant)
        return b.constant(Blob.derive(blob.shape, blob.dtype, lambda array: array[..., places], blob))

    if depthwise:
        weights = {"filter": reordered(depthwise.filter), "bias": depthwise.bias and reordered(depthwise.bias)}
        x = b.node(xnnpack.DepthwiseConv2d, **{**depthwise.arguments(), **weights, "input": x})
    return b.node(xnnpack.Conv2d, **{**op.arguments(), "input": x, "filter": reordered(op.filter)})


@patterns.on(xnnpack.MaxPool2d, xnnpack.AvgPool2d)
def pool_before_joining_channels(op: xnnpack.Pooling, b: Rewriter) -> Value:
    """Pooling treats channels alike, so the copy can be made of its smaller result."""
    cat = matched(sole_producer(op.input, "aten.cat"))
    matched(_on_channels(cat) and op.stride != (1, 1) and not is_encoded(op.input))
    return b.cat([b.node(type(op), **{**op.arguments(), "input": part}) for part in cat.tensors], 3)


@patterns.on(xnnpack.Conv2d)
def narrow_product_of_each_part(op: xnnpack.Conv2d, b: Rewriter) -> Value:
    """A 1x1 convolution of joined channels is a sum of one for each part, which is less to write if it is narrow."""
    cat = matched(sole_producer(op.input, "aten.cat"))
    matched(_is_dense(op) and _on_channels(cat) and op.kernel == op.stride == (1, 1) and not any(op.padding))
    matched(dtype(op.input) is F32 and (op.output_min, op.output_max) == (None, None))
    require(2 * len(cat.tensors) * op.group_output_channels <= op.group_input_channels, "the sums would cost more")
    filter, start, terms = data_of(op.filter), 0, []
    for part in cat.tensors:
        width = int(shape(part)[3])
        weights = {"filter": b.constant(filter.slice(3, start, start + width)), "bias": None if terms else op.bias}
        terms.append(
            b.node(xnnpack.Conv2d, **op.arguments() | weights | {"input": part, "group_input_channels": width})
        )
        b.created[-1].attributes.update(op.attributes)
        start += width
    return functools.reduce(b.add, terms)


class FoldPermutations(PatternPass):
    """Folds channel shuffles and the transposes before a flatten into weights, and saves joining channels."""

    name = "fold-permutations"
    needs = DECOMPOSED
    patterns = Patterns(simplify.patterns, patterns)
    merge = True
