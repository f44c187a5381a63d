"""Indexing: constant positions become slices, and the rest takes the form that the quickest kernel has."""

import operator

import numpy as np

from ...dialects.aten import AtenOp
from ...dialects.dtypes import BOOL, I32, I64
from ...dialects.prim.constant import blob_of, known
from ...dialects.shapes import replaced
from ...dialects.types import Value, axis, dtype, numel, rank, shape, with_shape
from ...ir.sizes import static
from ..canonicalize.state import non_negative
from ..rewrite import Patterns, Rewriter, matched, require, require_f32
from .rearranging import MAX_PIECES, repeat_elements

patterns = Patterns()


@patterns.on("aten.index.Tensor")
def index_by_constant_grid(op: AtenOp, b: Rewriter) -> Value:
    """x[rows[:, None], columns] with constant rows and columns picks along one axis after the other."""
    given = [(dim, each) for dim, each in enumerate(op.indices) if each is not None]
    matched(all(blob_of(each) and dtype(each) in (I32, I64) for _, each in given))
    matched([dim for dim, _ in given] == list(range(given[0][0], given[-1][0] + 1)))
    count, x, last_axis = max(rank(each) for _, each in given), op.input, -1
    for dim, each in given:
        varying = [i for i, size in enumerate(shape(each), count - rank(each)) if size != 1]
        matched(min(varying, default=count) > last_axis)
        last_axis = max(varying, default=last_axis)
        positions, size = known(each, "the index").array().reshape(-1), operator.index(shape(x)[dim])
        require(positions.min() >= -size and positions.max() < size, "an index is out of range")
        x = b.take(x, dim, positions % size)
    return b.reshape(x, shape(op.result))


@patterns.on("aten.index.Tensor")
def index_on_one_axis(op: AtenOp, b: Rewriter) -> Value:
    """index_select copies whole rows, where index computes an address for each element."""
    given = [(dim, each) for dim, each in enumerate(op.indices) if each is not None]
    matched(len(given) == 1 and dtype(given[0][1]) in (I32, I64))
    (dim, indices), x = given[0], op.input
    flat = non_negative(b, b.reshape(b.cast(indices, I64), [numel(indices)]), shape(x)[dim])
    picked = b.aten("index_select", with_shape(x, replaced(shape(x), dim, numel(indices))), x, dim, flat)
    return b.reshape(picked, shape(op.result))


@patterns.on("aten.index_put")
def assignment_by_mask(op: AtenOp, b: Rewriter) -> Value:
    """`x[mask] = v` with one number is a `where`, which needs no count of the selected elements."""
    given = [(dim, each) for dim, each in enumerate(op.indices) if each is not None]
    matched(len(given) == 1 and dtype(given[0][1]) is BOOL and numel(op.values) == 1)
    (dim, mask), x = given[0], op.input
    mask = b.reshape(mask, (*shape(mask), *[1] * (rank(x) - dim - rank(mask))))
    value = b.cast(b.reshape(op.values, []), dtype(x))
    return b.where(mask, b.add(x, value) if op.accumulate else value, x, dtype(x))


@patterns.on("aten.index_select")
def index_select_as_slices(op: AtenOp, b: Rewriter) -> Value:
    x, positions = op.input, known(op.index, "the index").array().reshape(-1).astype(np.int64)
    if not rank(x):
        return x
    dim, count = axis(op.dim, rank(x)), len(positions)
    (size,) = static([shape(x)[dim]])
    require(positions.min() >= 0 and positions.max() < size, "an index is out of range")
    first, steps = int(positions[0]), np.diff(positions)
    if count == 1 or (steps[0] > 0 and (steps == steps[0]).all()):
        return b.narrow(x, dim, first, count, int(steps[0]) if count > 1 else 1)
    require_f32(x)
    times = int(np.argmax(positions != first)) or count
    if times > 1 and count % times == 0 and (positions == positions[::times].repeat(times)).all():
        return repeat_elements(b, b.take(x, dim, positions[::times]), dim, times)
    runs = np.split(positions, np.flatnonzero(steps != 1) + 1)
    require(len(runs) <= MAX_PIECES, "the positions are too scattered for slices")
    return b.cat([b.narrow(x, dim, int(run[0]), len(run)) for run in runs], dim)
