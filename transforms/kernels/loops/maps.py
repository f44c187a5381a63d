"""Stages that go along rows: element-wise work and norms, and reductions and running sums down columns."""

from collections.abc import Iterator

from ....dialects import aten
from ....dialects.aten import AtenOp
from ....dialects.dtypes import F32
from ....dialects.types import Value, axis, dtype, numel
from ...analysis.axes import reduced_axes
from .. import kinds
from ..indices import Coordinates, Position, Variable, ceil_div, largest, product, stride, unflattened
from ..kinds import Stage, is_row_reduction, keeps_rows, tensors_of
from ..movement import MOVES, broadcast, extents, lookup, replaced, source
from ..vectors import Vector
from .code import Code
from .expressions import Tensors, averaged, element_before, placed
from .folds import Fold
from .memory import Buffer, Lanes, last_vector, transposed, vector_at, vectors_along
from .tiles import column_tiles

_COLUMN_VECTORS = 8


def compute(t: Tensors, x: Value, into: Buffer) -> None:
    """This worker's share of a tensor without a root."""
    dims = extents(x)
    split = _row_axes(t, x, into)
    width = 1 if _has_reduction_in_step(t, x) else t.code.lanes
    if width > 1 and (dim := _transposed_axis(t, x)) is not None:
        return _by_squares(t, x, into, dim)
    with t.hoisting():
        for at, lanes in _elements(t.code, dims, split, width):
            into.store(t.code, at, lanes, t.read(x, at, lanes))


def _transposed_axis(t: Tensors, x: Value) -> int | None:
    """An axis along which the operands are adjacent, if they are not along the last."""
    dims = extents(x)
    along = [Variable.below("position", size) for size in dims]
    at = tuple(0 if each.extent == 1 else each.index for each in along)
    long = [dim for dim, size in enumerate(dims) if largest(size) > t.code.lanes // 2]
    if long[-1:] != [len(dims) - 1] or dtype(x) is not F32 or _is_steady(t, x, at, along[-1], set()):
        return None
    return next((dim for dim in long if _is_steady(t, x, at, along[dim], set())), None)


def _by_squares(t: Tensors, x: Value, into: Buffer, dim: int) -> None:
    """Vectors are computed along that axis, and transposed in registers."""
    code, dims = t.code, extents(x)
    others = replaced(dims, dim, 1)[:-1]
    for row, first, end in code.shared("row", product(others), ceil_div(dims[-1], code.lanes)):
        start = unflattened(row, others)
        for _, ((column, across),) in column_tiles(code, dims[-1], 1, first, end):
            for position, down in vectors_along(code, dims[dim]):
                columns = [across.of(column, lane) for lane in range(code.lanes)]
                square = transposed([t.read(x, (*replaced(start, dim, position), each), down) for each in columns])
                for lane in reversed(range(largest(down.count))):
                    into.store(code, (*replaced(start, dim, down.of(position, lane)), column), across, square[lane])


def fill(code: Code, dims: Coordinates, into: Buffer, number: float) -> None:
    for at, lanes in _elements(code, dims, max(len(dims) - 1, 0), code.lanes):
        into.store(code, at, lanes, code.splat(number, into.dtype))


def _elements(code: Code, dims: Coordinates, split: int, width: int) -> Iterator[tuple[Coordinates, Lanes]]:
    """The axes from `split` on form a row. Workers share the rows, or the vectors if there is only one."""
    rows, length = product(dims[:split]), product(dims[split:])
    if rows != 1:
        for row in code.loop("row", *code.share(rows), rows):
            for column, lanes in vectors_along(code, length, width):
                yield (*unflattened(row, dims[:split]), *unflattened(column, dims[split:])), lanes
        return
    whole = length // width
    for at in code.loop("column", *code.share(whole), whole):
        column, lanes = vector_at(code, at * width, width, length)
        yield unflattened(column, dims), lanes
    for _ in code.loop("once", *code.share(1), 1) if length != whole * width else ():
        for column, lanes in last_vector(code, whole * width, length):
            yield unflattened(column, dims), lanes


def _row_axes(t: Tensors, x: Value, into: Buffer) -> int:
    """The first of the axes that can be read as one, with every operand adjacent or constant along them."""
    dims = extents(x)
    last = max((dim for dim, size in enumerate(dims) if size != 1), default=0)
    for split in range(last):
        along = Variable.below("column", product(dims[split:]))
        leading = (Variable.below("row", size).index for size in dims[:split])
        at = (*leading, *unflattened(along.index, dims[split:]))
        if stride(into.address(at), along) == 1 and _is_steady(t, x, at, along, set()):
            return split
    return last


def _is_steady(t: Tensors, x: Value, at: Coordinates, along: Variable, seen: set[tuple[Value, Coordinates]]) -> bool:
    op = x.owner
    if (x, at) in seen or not Lanes(along, 1).vary(at):
        return True
    seen.add((x, at))
    if x in t.buffers:
        return stride(t.buffers[x].address(at), along) in (0, 1)
    if isinstance(op, MOVES):
        return _is_steady(t, op.input, source(op, at), along, seen)
    assert isinstance(op, AtenOp)
    if isinstance(op, kinds.LOOKUPS):
        choice, dim, rest = lookup(op, at)
        return not Lanes(along, 1).vary(choice) and _is_steady(t, op.input, replaced(rest, dim, 0), along, seen)
    if not (kinds.is_elementwise(op) or isinstance(op, aten.Full)):
        return False
    return all(_is_steady(t, each, broadcast(at, each), along, seen) for each in tensors_of(op))


def _has_reduction_in_step(t: Tensors, x: Value) -> bool:
    """Whether each element needs a row reduced, so that the vectors belong to that reduction."""
    pending, seen = [x], {x}
    while pending:
        op = (value := pending.pop()).owner
        if value not in t.buffers and isinstance(op, AtenOp):
            if is_row_reduction(op):
                return True
            earlier = [each for each in tensors_of(op) if each not in seen and keeps_rows(op, each)]
            seen.update(earlier)
            pending += earlier
    return False


def reduce_columns(t: Tensors, stage: Stage, into: Buffer) -> None:
    """Vectors run along the axes after the last reduced one."""
    op, code = stage.root, t.code
    assert isinstance(op, kinds.REDUCTIONS) and numel(op.result) != 1 and dtype(op.result) is Fold.of(op).dtype
    dims, over = extents(op.input), [dim for dim in reduced_axes(op) if extents(op.input)[dim] != 1]
    kept = extents(op.result)
    split = len(kept) - sum(
        op.keepdim or dim not in reduced_axes(op) for dim in range(max(over, default=-1) + 1, len(dims))
    )
    length, steps = product(kept[split:]), [dims[dim] for dim in over]
    count = -(-largest(length) // (_COLUMN_VECTORS * code.lanes))
    vectors = -(-largest(length) // (count * code.lanes))
    tiles = (length + vectors * code.lanes - 1) // (vectors * code.lanes)
    for row, first, end in code.shared("row", product(kept[:split]), tiles):
        for _, columns in column_tiles(code, length, vectors, first, end):
            points = [
                ((*unflattened(row, kept[:split]), *unflattened(at, kept[split:])), lanes) for at, lanes in columns
            ]

            def terms(step: Position, points: list[tuple[Coordinates, Lanes]] = points) -> list[Vector]:
                along = unflattened(step, steps)
                return [t.read(op.input, placed(element_before(op, at), over, along), lanes) for at, lanes in points]

            for (at, lanes), total in zip(points, Fold.of(op).over(code, product(steps), len(points), terms)):
                t.finish(stage, into, at, lanes, averaged(op, total))


def running_sums(t: Tensors, stage: Stage, into: Buffer) -> None:
    """Vectors run along the axes after the summed one. torch sums in f64, so what each step rounds away is kept."""
    op, code = stage.root, t.code
    assert isinstance(op, aten.Cumsum)
    dims, element = extents(op.input), dtype(op.result)
    dim = axis(op.dim, len(dims))
    before, after = dims[:dim], dims[dim + 1 :]
    for row, first, end in code.shared("row", product(before), ceil_div(product(after), code.lanes)):
        for _, ((column, lanes),) in column_tiles(code, product(after), 1, first, end):
            carried = [code.splat(0, element)] * 2
            for step in code.loop("step", 0, dims[dim], carried=carried):
                at = (*unflattened(row, before), step, *unflattened(column, after))
                (earlier, lost), x = carried, t.read(op.input, at, lanes).to(element)
                total = earlier + x
                if element is F32:
                    added = total - earlier
                    error = (earlier - (total - added)) + (x - added)
                    lost = lost + error.compare("eq", error).select(error, 0)
                carried[:] = total, lost
                t.finish(stage, into, at, lanes, total + lost)
