"""Indexing: constant positions become slices, and the rest takes the form that the quickest kernel has."""

import operator

import numpy as np

from ...dialects import aten
from ...dialects.aten import AtenOp
from ...dialects.dtypes import BOOL, I32, I64
from ...dialects.prim.constant import blob_of, known
from ...dialects.shapes import replaced
from ...dialects.sizes import static
from ...dialects.types import Value, axis, dtype, is_encoded, numel, rank, shape
from ..analysis.weights import data_of
from ..canonicalize.fold_constants import without_repeats
from ..canonicalize.state import non_negative
from ..rewrite import Patterns, Rewriter, matched, producer, require, require_f32, sole_producer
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
        positions, size = data_of(each).array().reshape(-1), operator.index(shape(x)[dim])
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
    return b.reshape(b.index_select(x, dim, flat), shape(op.result))


@patterns.on("aten.index_put")
def assignment_by_mask(op: AtenOp, b: Rewriter) -> Value:
    """`x[mask] = v` with one number is a `where`, which needs no count of the selected elements."""
    given = [(dim, each) for dim, each in enumerate(op.indices) if each is not None]
    matched(len(given) == 1 and dtype(given[0][1]) is BOOL and numel(op.values) == 1)
    (dim, mask), x = given[0], op.input
    mask = b.reshape(mask, (*shape(mask), *[1] * (rank(x) - dim - rank(mask))))
    value = b.cast(b.reshape(op.values, []), dtype(x))
    return b.where(mask, b.add(x, value) if op.accumulate else value, x, dtype(x))


@patterns.on("aten.gather")
def gather_at_constant_positions(op: AtenOp, b: Rewriter) -> Value:
    """If they are the same along all other axes, or if they follow the distance from the diagonal, as in DeBERTa."""
    expand = producer(op.index, "aten.expand")
    x, index = op.input, known(expand.input if expand else op.index, "the index").array()
    require_f32(x)
    dim, dims = axis(op.dim, rank(x)), shape(op.result)
    matched(rank(x) and replaced(shape(x), dim) == replaced(dims, dim))
    index = without_repeats(index.reshape((1,) * (rank(x) - index.ndim) + index.shape))
    if index.size == index.shape[dim]:
        return b.expand(b.take(x, dim, index.reshape(-1)), dims)
    require(dim == rank(x) - 1 and index.size == dims[-2] * dims[-1], "its positions differ from row to row")
    matrix = index.reshape(static(dims[-2:]))
    require((matrix[1:, 1:] == matrix[:-1, :-1]).all(), "its positions differ from row to row")
    rows, columns = matrix.shape
    # With one column for each diagonal, each row of the result starts one place earlier than the row before.
    diagonals = b.merge_axes(b.take(x, dim, np.concatenate([matrix[:0:-1, 0], matrix[0]])), -2, -1)
    width = rows + columns - 2
    return b.narrow(b.split_axis(b.narrow(diagonals, -1, rows - 1, rows * width), -1, rows, width), -1, 0, columns)


@patterns.on("aten.index_select")
def index_select_into_weight(op: AtenOp, b: Rewriter) -> Value:
    """Picking a product's columns is picking those of its constant side, which happens at compile time."""
    made, positions = matched(sole_producer(op.input, "aten.linear", "aten.matmul")), known(op.index, "the index")
    matched(axis(op.dim, rank(op.input)) == rank(op.input) - 1 and rank(op.index) == 1 and rank(made.operands[1]) >= 2)
    matched(all(blob_of(each) and not is_encoded(each) for each in made.operands[1:]))
    matched(positions.size <= 2 * shape(op.input)[-1])
    if isinstance(made, aten.Matmul):
        return b.matmul(made.input, b.index_select(made.other, -1, op.index))
    weight = b.index_select(made.weight, 0, op.index)
    if made.bias is None:
        return b.linear(made.input, weight)
    by_column = b.expand(made.bias, (*shape(made.bias)[:-1], shape(op.input)[-1]))
    return b.linear(made.input, weight, b.index_select(by_column, -1, op.index))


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
