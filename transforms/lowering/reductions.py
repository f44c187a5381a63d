"""Means, sums and maxima over any axes, from XN01's one reduction, its products and its pooling."""

import itertools
import operator
from collections.abc import Callable

import numpy as np
from xdsl.ir import Block

from ...dialects import xnnpack
from ...dialects.aten import AtenOp
from ...dialects.constants.blob import Blob
from ...dialects.dtypes import F32
from ...dialects.prim import checks
from ...dialects.shapes import reduced
from ...dialects.sizes import Dim, Sym, bounds, depends_on_data, is_static, largest, may_be_empty, product, static
from ...dialects.types import Value, rank, shape
from ..analysis.axes import only_centres, reduced_axes
from ..analysis.geometry import Geometry
from ..rewrite import Patterns, Rewriter, matched, per_sweep, producer, require, require_f32, require_inexact
from .convolution import convolve
from .selection import is_computed

patterns = Patterns()

_REORDERS = ("aten.permute", "aten.view", "xnnpack.transpose", "xnnpack.reshape")
_MOST_COLUMNS = 64
_SHARES = 16
_BLOCK = 5
"""XNNPACK's widest depthwise kernel has the square of this many taps."""
_LONGEST_RUNNING_SUM = 256
_LONGEST_PRODUCT = 4096
"""Longer rows are not summed by a product with ones: its error and its constant grow with the length."""
_NARROWEST_FOLD, _WIDEST_UNFOLDED, _FEWEST_FOLDED_ROWS = 32, 64, 32


def _by_runs(op: AtenOp, b: Rewriter, reduce: Callable[[Rewriter, Value, range], Value]) -> Value:
    """Reduces each run of adjacent axes in turn. `reduce` keeps the axes, with size 1."""
    require_f32(x := op.input)
    over = reduced_axes(op)
    for is_reduced, group in itertools.groupby(range(rank(x)), lambda dim: dim in over or shape(op.input)[dim] == 1):
        run = [dim for dim in group if shape(x)[dim] != 1]
        if is_reduced and run:
            x = reduce(b, x, range(run[0], run[-1] + 1))
    return b.reshape(x, shape(op.result))


def _sizes(x: Value, run: range) -> tuple[Dim, Dim, Dim]:
    """The number of elements before, within and after a run of axes."""
    dims = shape(x)
    return product(dims[: run.start]), product(dims[run.start : run.stop]), product(dims[run.stop :])


def _kept(b: Rewriter, result: Value, x: Value, run: range) -> Value:
    return b.reshape(result, reduced(shape(x), run, keepdim=True))


def _pooled_mean(b: Rewriter, x: Value, run: range) -> Value:
    outer, count, inner = _sizes(x, run)
    axes = {rank(x) - 3, rank(x) - 2}
    in_place = rank(x) >= 3 and set(run) <= axes and all(shape(x)[dim] == 1 for dim in axes - set(run))
    pooled = b.node(xnnpack.GlobalAvgPool2d, x if in_place else b.reshape(x, (outer, 1, count, inner)), True)
    return _kept(b, pooled, x, run)


def _sum_by_product(b: Rewriter, x: Value, run: range, weight: float = 1.0) -> Value:
    """Needs no reshape for either of the last two axes, so any number of sizes may vary."""
    for dim in run:
        x = b.pad(x, {dim: (0, 1)}) if may_be_empty(shape(x)[dim]) else x  # the product fails on a depth of 0
    outer, count, inner = _sizes(x, run)
    if inner == 1:
        rows = x if run == range(rank(x) - 1, rank(x)) else b.reshape(x, (outer, count))
        if isinstance(count, Sym):
            return _kept(b, b.matmul(b.with_rank(rows, max(2, rank(rows))), b.full((count, 1), weight, F32)), x, run)
        return _kept(b, b.node(xnnpack.FullyConnected, rows, b.array(np.full((1, count), weight), F32)), x, run)
    columns = x if run == range(rank(x) - 2, rank(x) - 1) else b.reshape(x, (outer, count, inner))
    return _kept(b, b.matmul(b.full((1, count), weight, F32), columns), x, run)


def _sum_in_blocks(b: Rewriter, x: Value, run: range) -> Value:
    """XNNPACK adds one element after the other, so its error grows with their number: to 1% for a million.

    A strided depthwise convolution with ones adds up blocks first, and needs no copy of an image.
    """
    outer, count, inner = _sizes(x, run)
    if isinstance(inner, Sym):  # its number of channels is fixed
        rows = b.permute(x, [*range(run.start), *range(run.stop, rank(x)), *run])
        return _kept(b, _sum_in_blocks(b, rows, range(rank(x) - len(run), rank(x))), x, run)
    if inner == 1 and isinstance(count, int):  # a row is folded into columns, so that the kernel's vectors are full
        grid = b.reshape(b.pad(b.reshape(x, (outer, count)), {1: (0, -count % _SHARES)}), (outer, -1, _SHARES))
        return _kept(b, _sum(b, _sum(b, grid, range(1, 2)), range(2, 3)), x, run)
    is_image = rank(x) == 4 and run == range(1, 3) and min(bounds(size)[1] for size in shape(x)[1:3]) >= _BLOCK
    is_image = is_image and not depends_on_data(count)
    if is_image:
        image = x
    else:  # XNNPACK would fuse the zero that keeps it from being empty, if no reshape came between
        rows = b.pad(b.reshape(x, (outer, count, inner)), {1: (0, int(may_be_empty(count)))})
        image = b.unsqueeze(rows, 1)
    kernel, channels = (_BLOCK, _BLOCK) if is_image else (1, _BLOCK * _BLOCK), inner
    g = Geometry(kernel, kernel, (1, 1), (0, 0), tuple(each - 1 for each in kernel), (0, 0), groups=channels)
    blocks = convolve(b, xnnpack.DepthwiseConv2d, image, b.array(np.ones((1, *kernel, channels)), F32), None, g)
    return _kept(b, _sum(b, blocks, range(1 if is_image else 2, 3)), x, run)


def _mean(b: Rewriter, x: Value, run: range) -> Value:
    outer, count, inner = _sizes(x, run)
    if largest(count) > _LONGEST_PRODUCT:
        return b.div(_sum_in_blocks(b, x, run), count)
    # Pooling along the last axis is slow, and needs a reshape that is a copy whenever x has a second user.
    if inner == 1 and isinstance(count, int):
        if count & (count - 1):
            return b.div(_sum_by_product(b, x, run), float(count))
        return _sum_by_product(b, x, run, 1 / count)  # exact for a power of two
    if sum(isinstance(size, Sym) for size in (outer, count, inner)) > 1 and len(run) == 1 and run.start >= rank(x) - 2:
        return b.div(_sum_by_product(b, x, run), count)
    return _pooled_mean(b, x, run)


def _sum(b: Rewriter, x: Value, run: range) -> Value:
    """Sums of whole numbers must be exact, since a model may cast them. A mean times n is so only for n = 2ᵏ."""
    _, count, inner = _sizes(x, run)
    if largest(count) > _LONGEST_PRODUCT:
        return _sum_in_blocks(b, x, run)
    if isinstance(count, Sym) or inner == 1 or count & (count - 1):
        return _sum_by_product(b, x, run)
    return b.mul(_pooled_mean(b, x, run), float(count))


def _maximum(b: Rewriter, x: Value, run: range) -> Value:
    outer, count, inner = _sizes(x, run)
    image = b.reshape(x, (outer, 1, operator.index(count), inner))
    return _kept(b, b.node(xnnpack.MaxPool2d, image, (1, count)), x, run)


@per_sweep
def _shares(b: Rewriter, count: int) -> Blob:
    return Blob.of(np.arange(count) % _SHARES == np.arange(_SHARES)[:, None], F32)


def _in_shares(b: Rewriter, x: Value) -> Value:
    """A product computes a whole tile of columns anyway, so each column sums a share of the row."""
    return b.node(xnnpack.FullyConnected, x, b.constant(_shares(b, operator.index(shape(x)[-1]))))


def _only_centres(op: AtenOp, b: Rewriter) -> bool:
    """Then `_in_shares` may be used: its zeros turn an infinity into NaN, as the subtraction would in that element."""
    return only_centres(op) and not b.is_exact


def _fold(length: int) -> int | None:
    """Into how many parts a row can be cut: the sizes of depthwise kernels that read no spare tap."""
    parts = (count for count in (4, 3) if length % (count * _SHARES) == 0 and length // count >= _NARROWEST_FOLD)
    return next(parts, None) if length > _WIDEST_UNFOLDED else None


@patterns.on("aten.mean.dim")
def mean_of_folded_rows(op: AtenOp, b: Rewriter) -> Value:
    """A product computes a whole tile of columns for one sum. A depthwise convolution first adds the row's parts."""
    x, last = op.input, rank(op.input) - 1
    matched(reduced_axes(op) == (last,) and is_static(shape(x)))
    require_f32(x)
    rows, count, _ = static(_sizes(x, range(last, last + 1)))
    matched(rows >= _FEWEST_FOLDED_ROWS and count <= _LONGEST_PRODUCT and _fold(count))
    height = max(each for each in range(1, 9) if rows % each == 0)  # threads share out the lines of an image
    length = count
    while parts := _fold(length):
        length //= parts
        g = Geometry((1, parts), (1, parts), (1, 1), (0, 0), (0, 0), (0, 0), groups=length)
        image, ones = b.reshape(x, (1, height, -1, length)), b.array(np.ones((1, 1, parts, length)), F32)
        x = convolve(b, xnnpack.DepthwiseConv2d, image, ones, None, g)
    x = _in_shares(b, x) if _only_centres(op, b) else x
    return b.reshape(b.div(_sum_by_product(b, x, range(3, 4)), float(count)), shape(op.result))


@patterns.on("aten.mean.dim")
def mean_that_centres_rows(op: AtenOp, b: Rewriter) -> Value:
    """A large mean must be right to its last digits before it is subtracted, which one long sum is not."""
    x, last = op.input, rank(op.input) - 1
    matched(reduced_axes(op) == (last,) and _only_centres(op, b))
    count = operator.index(shape(x)[last])
    matched(2 * _SHARES < count <= _LONGEST_PRODUCT)
    return b.div(_sum_by_product(b, _in_shares(b, x), range(last, last + 1)), float(count))


@patterns.on("aten.mean.dim")
def mean(op: AtenOp, b: Rewriter) -> Value:
    return _by_runs(op, b, _mean)


@patterns.on("aten.sum.dim_IntList")
def sum_(op: AtenOp, b: Rewriter) -> Value:
    return _by_runs(op, b, _sum)


@patterns.on("aten.amax")
def amax(op: AtenOp, b: Rewriter) -> Value:
    require_inexact(b)
    return _by_runs(op, b, _maximum)


def _in_columns(b: Rewriter, x: Value) -> Value:
    """[1, rows, columns]. XNNPACK adds up one column an element at a time, and many in whole vectors."""
    fixed = product(size for size in shape(x) if isinstance(size, int))
    columns = max(each for each in range(1, _MOST_COLUMNS + 1) if fixed % each == 0)
    return b.reshape(x, (1, product(shape(x)) // columns, columns))


@patterns.on(checks.SumOfSquares)
def sum_of_squares(op: checks.SumOfSquares, b: Rewriter) -> Value:
    """XNNPACK fuses a square with the mean after it into one pass, which keeps NaN on every CPU."""
    x = op.input
    while (move := producer(x, *_REORDERS)) and rank(move.input) <= xnnpack.MAX_RANK:
        x = move.input
    is_free_to_view = isinstance(x.owner, Block) and is_static(shape(x))
    squares = b.node(xnnpack.Square, _in_columns(b, x) if is_free_to_view else x)
    if may_be_empty(product(shape(x))):  # a mean needs an element
        squares = b.pad(_in_columns(b, squares), {1: (0, 1)})
    elif rank(squares) < 3:
        squares = _in_columns(b, squares)
    count = largest(product(shape(squares)))
    squares = b.node(xnnpack.GlobalAvgPool2d, squares, True)
    if shape(squares) != (1, 1, 1):
        squares = b.node(xnnpack.GlobalAvgPool2d, b.reshape(squares, (1, -1, 1)), True)
    return b.reshape(b.mul(squares, float(count)), ())


@patterns.on("aten.cumsum")
def cumsum_by_shifts(op: AtenOp, b: Rewriter) -> Value:
    """Adds the tensor to itself, moved along by 1, 2, 4... A product with a triangle would spread an infinity back."""
    require_f32(x := op.input)
    require(is_computed(x) and rank(x), "XNNPACK computes none of its operands")
    count = operator.index(shape(x)[op.dim])
    require(count <= _LONGEST_RUNNING_SUM, "its axis is too long")
    rows = b.move_axis(x, op.dim, 0)  # so that each shift moves one block
    for step in (1 << power for power in range((count - 1).bit_length())):
        rows = b.add(rows, b.pad(b.narrow(rows, 0, 0, count - step), {0: (step, 0)}))
    return b.move_axis(rows, 0, op.dim)
