"""Tensors with more axes than XNNPACK allows, whose axes are merged where the op treats them alike."""

import itertools
from collections.abc import Callable, Hashable

from ...dialects import aten, traits
from ...dialects.aten import AtenOp
from ...dialects.sizes import product
from ...dialects.types import Value, axis, is_tensor, rank, shape, with_shape
from ...dialects.xnnpack import MAX_RANK
from ..analysis.axes import order, padding_by_axis, window
from ..rewrite import Patterns, Rewriter, matched, require, require_f32, with_operands

patterns = Patterns()


def _require_too_many_axes(op: AtenOp) -> None:
    matched(rank(op.result) > MAX_RANK and 0 not in shape(op.result))
    require_f32(op.result)


def _runs(x: Value, kind: Callable[[int], Hashable]) -> list[list[int]]:
    """Adjacent axes of one kind. Axes of size 1 are left out."""
    axes = [dim for dim in range(rank(x)) if shape(x)[dim] != 1]
    runs = [list(run) for _, run in itertools.groupby(axes, kind)]
    require(len(runs) <= MAX_RANK, f"its axes do not merge into {MAX_RANK}")
    return runs


def _merged(b: Rewriter, x: Value, runs: list[list[int]], count: int) -> Value:
    dims = (1,) * (count - rank(x)) + shape(x)
    return b.reshape(x, [product(dims[dim] for dim in run) for run in runs])


def _around(b: Rewriter, x: Value, dim: int) -> Value:
    dims = shape(x)
    return b.reshape(x, (product(dims[:dim]), dims[dim], product(dims[dim + 1 :])))


@patterns.on(traits.Elementwise, "aten.expand")
def pointwise(op: AtenOp, b: Rewriter) -> Value:
    _require_too_many_axes(op)
    count = rank(op.result)
    padded = [(1,) * (count - rank(each)) + shape(each) for each in op.operands if is_tensor(each)]
    runs = _runs(op.result, lambda dim: tuple(dims[dim] == 1 for dims in padded))
    dims = [product(shape(op.result)[dim] for dim in run) for run in runs]
    operands = [_merged(b, each, runs, count) if is_tensor(each) else each for each in op.operands]
    if isinstance(op, aten.Expand):
        return b.reshape(b.expand(operands[0], dims), shape(op.result))
    return b.reshape(with_operands(b, op, with_shape(op.result, dims), operands), shape(op.result))


@patterns.on("aten.permute")
def permute(op: AtenOp, b: Rewriter) -> Value:
    """Axes that stay neighbours move as one. If that leaves too many, they are put in place one at a time."""
    _require_too_many_axes(op)
    x = op.input
    kept = [dim for dim in range(rank(x)) if shape(x)[dim] != 1]
    wanted = [dim for dim in order(op) if dim in kept]
    runs = [list(run) for _, run in itertools.groupby(kept, lambda dim: wanted.index(dim) - kept.index(dim))]
    places = sorted(range(len(runs)), key=lambda i: wanted.index(runs[i][0]))
    merged = _merged(b, x, runs, rank(x))
    if len(runs) <= MAX_RANK:
        return b.reshape(b.permute(merged, places), shape(op.result))
    now = list(range(len(runs)))
    for target, run in enumerate(places):
        merged = b.move_axis(merged, now.index(run), target)
        now.insert(target, now.pop(now.index(run)))
    return b.reshape(merged, shape(op.result))


@patterns.on("aten.slice.Tensor")
def slice_(op: AtenOp, b: Rewriter) -> Value:
    _require_too_many_axes(op)
    dim, *rest = window(op)
    return b.reshape(b.narrow(_around(b, op.input, dim), 1, *rest), shape(op.result))  # pyright: ignore[reportArgumentType]


@patterns.on("aten.cat")
def cat(op: AtenOp, b: Rewriter) -> Value:
    _require_too_many_axes(op)
    dim = axis(op.dim, rank(op.result))
    return b.reshape(b.cat([_around(b, part, dim) for part in op.tensors], 1), shape(op.result))


@patterns.on("aten.constant_pad_nd")
def pad(op: AtenOp, b: Rewriter) -> Value:
    _require_too_many_axes(op)
    x = op.input
    for dim, amounts in padding_by_axis(op.pad, rank(x)).items():
        x = b.reshape(b.pad(_around(b, x, dim), {1: amounts}, op.value), (*shape(x)[:dim], *shape(op.result)[dim:]))
    return x


@patterns.on("aten._softmax", "aten.linear")
def on_last_axis(op: AtenOp, b: Rewriter) -> Value:
    _require_too_many_axes(op)
    rows = b.merge_axes(op.input, 0, -2)
    if isinstance(op, aten.Linear):
        return b.reshape(b.linear(rows, op.weight, op.bias), shape(op.result))
    matched(axis(op.dim, rank(op.input)) == rank(op.input) - 1)
    return b.reshape(b.softmax(rows), shape(op.result))


@patterns.on("aten.matmul")
def matmul(op: AtenOp, b: Rewriter) -> Value:
    _require_too_many_axes(op)
    batch = shape(op.result)[:-2]
    left, right = (b.merge_axes(b.expand(x, (*batch, *shape(x)[-2:])), 0, -3) for x in op.operands)
    return b.reshape(b.matmul(left, right), shape(op.result))
