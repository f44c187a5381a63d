"""Stages that go along rows: element-wise work and norms, softmax, and reductions down columns."""

import math
from collections.abc import Iterator

from xdsl.dialects.vector import CombiningKindFlag

from ....dialects import aten
from ....dialects.aten import AtenOp
from ....dialects.prim.checks import OF_ATTENTION
from ....dialects.types import Value, dtype, numel
from ...analysis.axes import reduced_axes
from .. import kinds
from ..indices import Coordinates, Position, Variable, largest, product, stride, unflattened
from ..kinds import Stage, is_row_reduction, keeps_rows, tensors_of
from ..movement import MOVES, broadcast, extents, source
from ..vectors import Vector
from .code import Code
from .expressions import Tensors, averaged, element_before, placed
from .folds import SUM, Fold
from .memory import Buffer, Lanes, last_vector, load, store, vector_at, vectors_along
from .tiles import column_tiles

_COLUMN_VECTORS = 8
_LARGEST_NUMBER = Fold(lambda a, b: a.compare("gt", b).select(a, b), -math.inf, CombiningKindFlag.MAXIMUMF)
"""It may drop a NaN, and is quicker for that. A softmax meets the NaN again when it subtracts."""


def compute(t: Tensors, x: Value, into: Buffer) -> None:
    """This worker's share of a tensor without a root."""
    dims = extents(x)
    split = _row_axes(t, x, into)
    width = 1 if _has_reduction_in_step(t, x) else t.code.lanes
    with t.hoisting():
        for at, lanes in _elements(t.code, dims, split, width):
            into.store(t.code, at, lanes, t.read(x, at, lanes))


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


def softmax_rows(t: Tensors, stage: Stage, into: Buffer, first: Position, end: Position) -> None:
    op, code = stage.root, t.code
    assert isinstance(op, kinds.SOFTMAXES)
    *leading, length = extents(op.input)
    kept = code.scratch("exponents", largest(length) + code.lanes)
    is_only_summed = kinds.HELD in op.attributes or isinstance(op, aten._LogSoftmax)
    is_in_memory = op.input in t.buffers

    for row in code.loop("row", first, end, product(leading)):
        start = unflattened(row, leading)

        def score(column: Position, lanes: Lanes, start: Coordinates = start) -> Vector:
            x = t.read(op.input, (*start, column), lanes)
            if not is_in_memory:
                store(code, kept, lanes.of(column, 0), x)
            return x

        def score_again(column: Position, lanes: Lanes) -> Vector:
            return score(column, lanes) if is_in_memory else load(code, kept, lanes.of(column, 0))

        peak = _LARGEST_NUMBER.of_lanes(code, _LARGEST_NUMBER.along(code, length, score))
        if is_zero_if_hidden := OF_ATTENTION in op.attributes:
            peak = peak.compare("eq", -math.inf).select(code.splat(0), peak)

        def exponent(column: Position, lanes: Lanes, peak: Vector = peak) -> Vector:
            shifted = score_again(column, lanes) - peak
            result = shifted.apply("decay" if is_only_summed else "exp")
            store(code, kept, lanes.of(column, 0), result if isinstance(op, aten._Softmax) else shifted)
            return result

        total = SUM.of_lanes(code, SUM.along(code, length, exponent))
        total = total.maximum(1) if is_zero_if_hidden else total
        norm = 1 / total if isinstance(op, aten._Softmax) else total.apply("log")
        for column, lanes in vectors_along(code, length):
            x = load(code, kept, lanes.of(column, 0))
            t.finish(stage, into, (*start, column), lanes, x * norm if isinstance(op, aten._Softmax) else x - norm)


def softmax(t: Tensors, stage: Stage, into: Buffer) -> None:
    assert stage.root is not None
    softmax_rows(t, stage, into, *t.code.share(product(extents(stage.root.input)[:-1])))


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
