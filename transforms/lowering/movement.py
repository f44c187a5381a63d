"""Views, permutes, slices, cats, pads and expands."""

import math
import operator

import numpy as np

from ...dialects import xnnpack
from ...dialects.aten import AtenOp
from ...dialects.dtypes import F32, HALVES
from ...dialects.prim.constant import blob_of
from ...dialects.shapes import replaced
from ...dialects.sizes import Shape, Sym, bounds, is_static, may_be_empty_by_data, product, static
from ...dialects.types import Value, axis, dtype, is_encoded, rank, shape
from ..analysis.axes import order, padding_by_axis, window
from ..analysis.geometry import Geometry
from ..analysis.magnitudes import is_ordinary
from ..rewrite import Patterns, Rewriter, matched, producer, require, require_f32
from .convolution import convolve
from .selection import is_computed

patterns = Patterns()

_MOST_ONES = 4096
_FEWEST_CHANNELS = 8


def _require_movable(x: Value) -> None:
    if not is_encoded(x) and dtype(x) not in HALVES:
        require_f32(x)


def reshape(b: Rewriter, x: Value, dims: Shape) -> Value:
    while earlier := producer(x, "xnnpack.reshape", "aten.view"):
        x = earlier.input
    if shape(x) == dims:
        return x
    require(len(dims) <= xnnpack.MAX_RANK, f"XNNPACK's tensors have at most {xnnpack.MAX_RANK} axes")
    require(sum(isinstance(dim, Sym) for dim in dims) <= 1, "XNNPACK infers only one size of a reshape")
    require(0 not in dims, "XNNPACK does not take empty tensors")
    return b.node(xnnpack.Reshape, x, [0 if isinstance(dim, Sym) else dim for dim in dims])


@patterns.on("aten.view", "aten.reshape")
def view(op: AtenOp, b: Rewriter) -> Value:
    _require_movable(op.input)
    return reshape(b, op.input, shape(op.result))


@patterns.on("aten.permute")
def permute(op: AtenOp, b: Rewriter) -> Value:
    x, axes = op.input, order(op)
    _require_movable(x)
    if earlier := producer(x, "xnnpack.transpose"):
        x, axes = earlier.input, tuple(earlier.perm[i] for i in axes)
    moved = [i for i in axes if shape(x)[i] != 1]
    if moved == sorted(moved) and (axes == tuple(range(rank(x))) or sum(isinstance(n, Sym) for n in shape(x)) <= 1):
        return reshape(b, x, shape(op.result))
    return b.node(xnnpack.Transpose, x, axes)


def _is_open(op: AtenOp) -> bool:
    return op.end is None or (isinstance(op.end, int) and op.end >= bounds(shape(op.input)[op.dim])[1])


@patterns.on("aten.slice.Tensor")
def slice_(op: AtenOp, b: Rewriter) -> Value:
    x, (dim, start, length, step) = op.input, window(op)
    _require_movable(x)
    require(step == 1, "XNNPACK's slices have no step")
    require(isinstance(start, int), "the start varies at run time")
    to_end = isinstance(shape(x)[dim], Sym) and (_is_open(op) or start + length == shape(x)[dim])
    # XNNPACK clips a slice to the tensor as Python does, so a constant end serves for a varying size too.
    end = op.end if isinstance(op.end, int) else 0
    clipped = isinstance(length, Sym) and end > start
    require(to_end or clipped or isinstance(length, int), "the end varies at run time")
    size = -1 if to_end else min(end, 2**31 - 1) - start if clipped else length
    offsets, sizes = [0] * rank(x), [each if isinstance(each, int) else -1 for each in shape(x)]
    if (earlier := producer(x, "xnnpack.slice")) and x.has_one_use() and is_static(shape(x)):
        x, offsets = earlier.input, list(earlier.offsets)
    return b.node(xnnpack.Slice, x, replaced(offsets, dim, offsets[dim] + start), replaced(sizes, dim, size))


@patterns.on("aten.slice.Tensor")
def all_but_the_last_rows(op: AtenOp, b: Rewriter) -> Value:
    """XNNPACK cannot count from the end of a varying axis. A convolution with the taps 1 and 0 stops short of it."""
    x, (dim, start, length, step) = op.input, window(op)
    rest = shape(x)[dim] - start - length, product(shape(x)[dim + 1 :])
    matched(isinstance(length, Sym) and is_static([start, *rest]))
    dropped, channels = static(rest)
    matched(step == 1 and dtype(x) is F32 and dropped > 0 and channels >= _FEWEST_CHANNELS)
    matched(not b.is_exact and is_computed(x) and is_ordinary(b, x) and not may_be_empty_by_data(length))
    taps = b.array(np.repeat([1, 0], channels).reshape(1, 1, 2, -1), F32)
    g = Geometry((1, 2), (1, 1), (1, dropped), (0, 0), (0, 0), (0, 0), groups=channels)
    image = reshape(b, x, (product(shape(x)[:dim]), 1, shape(x)[dim], channels))
    rows = b.narrow(convolve(b, xnnpack.DepthwiseConv2d, image, taps, None, g), 2, start, length)
    return b.reshape(rows, shape(op.result))


@patterns.on("aten.cat")
def cat(op: AtenOp, b: Rewriter) -> Value:
    parts, dim, most = list(op.tensors), axis(op.dim, rank(op.result)), xnnpack.MAX_CONCATENATED
    for part in parts:
        _require_movable(part)
    while len(parts) > 1:
        # Each level of the tree copies what it joins, so join no more than brings the rest within one node.
        joined: list[Value] = []
        while len(parts) > 1 and (len(joined) + len(parts) > most or not joined):
            count = most if len(parts) <= most and not joined else min(most, len(joined) + len(parts) - most + 1)
            joined.append(b.node(xnnpack.Concatenate, parts[:count], dim))
            parts = parts[count:]
        parts = joined + parts
    return parts[0]


@patterns.on("aten.constant_pad_nd")
def pad(op: AtenOp, b: Rewriter) -> Value:
    x = op.input
    _require_movable(x)
    amounts = padding_by_axis(static(op.pad), rank(x))
    require(min(op.pad, default=0) >= 0, "XNNPACK's padding cannot crop")
    before, after = (list(side) for side in zip(*(amounts.get(dim, (0, 0)) for dim in range(rank(x)))))
    value = float(op.value)
    if (earlier := producer(x, "xnnpack.pad")) and x.has_one_use() and earlier.value == value:
        before, after = list(map(operator.add, before, earlier.before)), list(map(operator.add, after, earlier.after))
        x = earlier.input
    return b.node(xnnpack.Pad, x, before, after, value)


@patterns.on("aten.matmul")
def pad_sum_that_may_be_empty(op: AtenOp, b: Rewriter) -> Value:
    """XNNPACK's product fails on a depth of 0, which a selection by mask can have. One more zero changes no sum."""
    left, right = op.operands
    matched(min(rank(left), rank(right)) >= 2 and may_be_empty_by_data(shape(left)[-1]))
    return b.matmul(b.pad(left, {-1: (0, 1)}), b.pad(right, {-2: (0, 1)}))


@patterns.on("aten.expand")
def expand(op: AtenOp, b: Rewriter) -> Value:
    """XN01 has no broadcast, but a product with ones broadcasts."""
    x, dims = op.input, shape(op.result)
    require_f32(x)
    require(is_static(dims) or not blob_of(x), "the size varies at run time")
    old = (1,) * (len(dims) - rank(x)) + shape(x)
    ones = tuple(1 if new == size else new for new, size in zip(dims, old))
    if not is_static(ones):
        return b.node(xnnpack.Multiply, x, b.full(ones, 1.0, F32))
    if product(ones) <= _MOST_ONES:
        return b.node(xnnpack.Multiply, x, b.array(np.ones(static(ones)), F32))
    # Many ones would swell the file: broadcast axis by axis, and a long axis from a square of ones.
    for dim, count in enumerate(static(ones)):
        side = math.isqrt(count - 1) + 1 if count > _MOST_ONES else count
        line = b.array(np.ones(side), F32)
        if side < count:
            line = b.narrow(b.reshape(b.node(xnnpack.Multiply, line, b.unsqueeze(line, 1)), [-1]), 0, 0, count)
        if count > 1:
            x = b.node(xnnpack.Multiply, x, b.reshape(line, replaced([1] * len(dims), dim, count)))
    return x
