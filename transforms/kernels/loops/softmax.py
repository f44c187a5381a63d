"""Softmax along rows: their largest element, the sum of the powers, and the division."""

import math
from collections.abc import Callable
from functools import partial

from xdsl.dialects.vector import CombiningKindFlag
from xdsl.ir import Operation

from ....dialects import aten
from ....dialects.prim.checks import OF_ATTENTION
from .. import kinds
from ..indices import Coordinates, Position, largest, product, unflattened
from ..kinds import Stage
from ..movement import extents
from ..vectors import Vector
from .code import Code
from .expressions import Tensors
from .folds import SUM, Fold
from .memory import Buffer, Lanes, load, store, vectors_along

Row = Callable[[Position, Lanes], Vector]
_LARGEST_NUMBER = Fold(lambda a, b: a.compare("gt", b).select(a, b), -math.inf, CombiningKindFlag.MAXIMUMF)
"""It may drop a NaN, and is quicker for that. A softmax meets the NaN again when it subtracts."""


def _peak(code: Code, op: Operation, scores: Row) -> Vector:
    """In attention, a row that is hidden wholly gives zeros."""
    peak = _LARGEST_NUMBER.of_lanes(code, _LARGEST_NUMBER.along(code, extents(op.results[0])[-1], scores))
    return peak.compare("eq", -math.inf).select(code.splat(0), peak) if OF_ATTENTION in op.attributes else peak


def _total(code: Code, op: Operation, powers: Row) -> Vector:
    """One sum keeps up with the powers. Their constants leave room for a second only among 32 registers."""
    total = SUM.of_lanes(code, SUM.along(code, extents(op.results[0])[-1], powers, code.unit.registers // 16))
    return total.maximum(1) if OF_ATTENTION in op.attributes else total


def whole(t: Tensors, stage: Stage, into: Buffer) -> None:
    """This worker's share."""
    assert stage.root is not None
    rows(t, stage, into, *t.code.share(product(extents(stage.root.input)[:-1])))


def rows(t: Tensors, stage: Stage, into: Buffer, first: Position, end: Position) -> None:
    op, code = stage.root, t.code
    assert isinstance(op, kinds.SOFTMAXES)
    *leading, length = extents(op.input)
    kept, is_logarithm = code.scratch("row", largest(length) + code.lanes), isinstance(op, aten._LogSoftmax)

    def score(start: Coordinates, column: Position, lanes: Lanes) -> Vector:
        x = t.read(op.input, (*start, column), lanes)
        store(code, kept, lanes.of(column, 0), x)
        return x

    def power(peak: Vector, column: Position, lanes: Lanes) -> Vector:
        shifted = load(code, kept, lanes.of(column, 0)) - peak
        result = shifted.apply("decay" if is_logarithm else "exp")
        store(code, kept, lanes.of(column, 0), shifted if is_logarithm else result)
        return result

    for row in code.loop("row", first, end, product(leading)):
        start = unflattened(row, leading)
        total = _total(code, op, partial(power, _peak(code, op, partial(score, start))))
        norm = total.apply("log") if is_logarithm else 1 / total
        for column, lanes in vectors_along(code, length):
            x = load(code, kept, lanes.of(column, 0))
            t.finish(stage, into, (*start, column), lanes, x - norm if is_logarithm else x * norm)


def undivided_rows(t: Tensors, stage: Stage, first: Position, end: Position, most: int) -> Callable[[Position], Vector]:
    """The powers alone, for a product that multiplies its own rows by the factors that this gives.

    The buffer's rows are padded to whole vectors. Each step has a loop of its own, so that rows overlap in the CPU.
    """
    op = stage.root
    assert op is not None
    code, leading, into = t.code, extents(op.input)[:-1], t.buffers[stage.output]
    kept = code.scratch("of_rows", most * code.lanes)

    def score(row: Position, column: Position, lanes: Lanes) -> Vector:
        memory, address = t.location(op.input, (*unflattened(row, leading), column))
        return load(code, memory, lanes.of(address, 0))

    def power(row: Position, peak: Vector, column: Position, lanes: Lanes) -> Vector:
        result = (score(row, column, lanes) - peak).apply("decay")
        at = stage.destination((*unflattened(row, leading), column))
        store(code, into.memory, lanes.of(into.address(at), 0), result)
        return result

    def of_row(row: Position) -> Vector:
        return load(code, kept, (row - first) * code.lanes)

    for row in code.loop("row", first, end, product(leading)):
        store(code, kept, (row - first) * code.lanes, _peak(code, op, partial(score, row)))
    for row in code.loop("row", first, end, product(leading)):
        store(code, kept, (row - first) * code.lanes, 1 / _total(code, op, partial(power, row, of_row(row))))
    return of_row
