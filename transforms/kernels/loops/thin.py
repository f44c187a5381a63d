"""A matrix product with few rows, as in a step of decoding. Its right factor is read where it lies."""

from __future__ import annotations

from collections.abc import Iterator

from ..indices import Position, Variable, bounds, stride
from ..kinds import Stage
from ..products import Product
from ..schedule import Schedule
from ..vectors import Vector
from .expressions import Tensors
from .memory import ONE, Buffer, Lanes, vectors_along
from .products import Columns, PanelLoops

FEW_ROWS = 8
_TALLEST, _WIDEST = 4, 8


def is_possible(t: Tensors, stage: Stage) -> bool:
    p = Product.of(stage.root)
    has_runs = _is_along_columns(t, p) or (isinstance(p.depth, int) and _step(t, p, along_depth=True) == 1)
    return bounds(p.rows)[0] <= FEW_ROWS and has_runs


def _step(t: Tensors, p: Product, along_depth: bool) -> Position | None:
    depth, column = Variable.below("depth", p.depth), Variable.below("column", p.columns)
    _, address = t.location(
        p.op.operands[1], p.right(Variable.below("batch", p.batch).index, depth.index, column.index)
    )
    return stride(address, depth if along_depth else column)


def _is_along_columns(t: Tensors, p: Product) -> bool:
    return _step(t, p, along_depth=False) == 1


def schedule_of(t: Tensors, stage: Stage) -> Schedule:
    """A tile has the fewest rows that there can be, as that is the usual case. One block has all rows."""
    p = Product.of(stage.root)
    rows = min(max(int(bounds(p.rows)[0]), 1), _TALLEST)
    most = min((t.code.unit.registers - rows - 1) // rows, _WIDEST) if _is_along_columns(t, p) else 1
    return Schedule(rows, most, t.code.lanes, -(-FEW_ROWS // rows))


class ThinLoops(PanelLoops):
    def __init__(self, t: Tensors, stage: Stage, into: Buffer):
        super().__init__(t, stage, into, schedule_of(t, stage))
        self.is_along_columns = _is_along_columns(t, self.p)

    def tile(self, batch: Position, rows: list[Position], columns: Columns, turn: Position) -> Iterator[Vector]:
        if self.is_along_columns:
            return iter(self._by_columns(batch, rows, columns))
        return (self._by_depth(batch, row, *each) for row in rows for each in columns)

    def _by_columns(self, batch: Position, rows: list[Position], columns: Columns) -> list[Vector]:
        t, p = self.t, self.p
        sums = [self.code.splat(0)] * (len(rows) * len(columns))
        for depth in self.code.loop("depth", 0, p.depth, carried=sums):
            factors = [t.read(p.op.input, p.left(batch, row, (depth,)), ONE) for row in rows]
            for first, (column, lanes) in enumerate(columns):
                right = t.read(p.op.operands[1], p.right(batch, depth, column), lanes)
                for at, factor in zip(range(first, len(sums), len(columns)), factors):
                    sums[at] = factor.fma(right, sums[at])
        return sums

    def _by_depth(self, batch: Position, row: Position, column: Position, used: Lanes) -> Vector:
        """Each column has a vector of sums along the depth, whose lanes are added up at the end."""
        t, p, code = self.t, self.p, self.code
        sums = [code.splat(0)] * code.lanes
        for depth, lanes in vectors_along(code, p.depth, carried=sums):
            left = t.read(p.op.input, p.left(batch, row, (depth,)), lanes)
            for at, total in enumerate(sums):
                added = left.fma(t.read(p.op.operands[1], p.right(batch, depth, used.of(column, at)), lanes), total)
                sums[at] = added if lanes.count == code.lanes else code.first_lanes(lanes.count).select(added, total)
        return _sums_of_lanes(sums)


def _sums_of_lanes(vectors: list[Vector]) -> Vector:
    """Lane i is the sum of vector i. Each round halves the vectors, and the lanes that one of them has left."""
    count, size = len(vectors), 1
    while len(vectors) > 1:
        own = [lane + count if lane & size else lane for lane in range(count)]
        pairs = zip(vectors[::2], vectors[1::2])
        vectors = [a.shuffle(b, own) + a.shuffle(b, [lane ^ size for lane in own]) for a, b in pairs]
        size *= 2
    return vectors[0]
