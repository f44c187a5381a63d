"""A product's loops: each panel of the right factor meets a block of rows, one tile of registers after another."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

from ....dialects import aten
from ....dialects.dtypes import F16
from ..indices import Coordinates, Position, Variable, ceil_div, largest, minimum, stride
from ..kinds import Stage
from ..products import Product
from ..schedule import Schedule, vectors_in_register, widens_ahead
from ..vectors import Vector
from ..weights import Packing
from .expressions import Tensors
from .halves import summed_in_half
from .memory import Buffer, Lanes, Weights, load, store, transposed, vector_at
from .tiles import UNROLLED, Left, Location, NextPanel, Right, RowTiles, column_tiles, multiply

Columns = list[tuple[Position, Lanes]]


def starts_of(columns: Columns) -> list[Position]:
    return [lanes.of(column, 0) for column, lanes in columns]


class PanelLoops(ABC):
    def __init__(self, t: Tensors, stage: Stage, into: Buffer, schedule: Schedule, most_rows: int | None = None):
        """`most_rows` are those of a block, if another product's schedule cuts them."""
        self.t, self.code, self.stage, self.into = t, t.code, stage, into
        self.p, self.schedule = Product.of(stage.root), schedule
        self.width = self.schedule.vectors * self.code.lanes
        self.panels = ceil_div(self.p.columns, self.width)
        block = (most_rows or self.schedule.block * self.schedule.rows) * self.width
        self.sums = self.code.scratch("sums", block) if stage.has_long_epilogue else None
        """Where a panel's sums wait, if finishing them would take the registers that the tile needs."""
        self.turns = 1
        """How many tiles a block has at most."""
        self.factor_of_row: Callable[[Position], Vector] | None = None

    def pack(self, batch: Position) -> None:  # noqa: B027
        """What is done once for all rows of a batch."""

    def start_block(self, batch: Position, top: Position, end: Position) -> None:  # noqa: B027
        """What is done once for a block of rows."""

    def start_panel(self, batch: Position, starts: list[Position]) -> None:  # noqa: B027
        """What is done once for a block and a panel, whose vectors start at these columns."""

    @abstractmethod
    def tile(self, batch: Position, rows: list[Position], columns: Columns, turn: Position) -> Iterator[Vector]:
        """The sums by rows. `turn` counts the tiles of a block that meet this panel."""

    def scaled(self, batch: Position, row: Position, start: Position, x: Vector) -> Vector:
        """From a vector of a tile's sums to that of the result."""
        return x

    def whole(self) -> None:
        """This worker's share."""
        code, p, tiles = self.code, self.p, RowTiles(self.p.rows, self.schedule.rows)
        by_columns = self.schedule.split == "columns"
        for batch, start, stop in code.shared("batch", p.batch, self.panels if by_columns else tiles.count):
            own_tiles, own_panels = ((0, tiles.count), (start, stop)) if by_columns else ((start, stop), None)
            self.pack(batch)
            for first, end in blocks(self.t, *own_tiles, self.schedule.block):
                self.block(batch, 0, tiles, first, end, own_panels)

    def block(
        self,
        batch: Position,
        origin: Position,
        tiles: RowTiles,
        first: Position,
        end: Position,
        panels: tuple[Position, Position] | None = None,
    ) -> None:
        """A range of tiles, whose rows are counted from `origin`."""
        code, top = self.code, tiles.start(first)
        self.turns = min(largest(tiles.count), self.schedule.block)
        self.start_block(batch, origin + top, origin + tiles.end(end))
        for starts, columns in column_tiles(
            code, self.p.columns, self.schedule.vectors, *(panels or (0, self.panels)), self.schedule.backwards
        ):
            offsets = range(0, len(starts) * code.lanes, code.lanes)
            self.start_panel(batch, starts)
            for tile, rows in tiles.each(code, first, end):
                sums = self.tile(batch, [origin + row for row in rows], columns, tile - first)
                for row in rows:
                    if self.sums is None:
                        self._finish(batch, origin + row, columns, sums)
                        continue
                    for offset in offsets:
                        store(code, self.sums, (row - top) * self.width + offset, next(sums))
            if self.sums is not None:
                for row in code.loop("row", top, tiles.end(end), tiles.extent):
                    kept = (load(code, self.sums, (row - top) * self.width + offset) for offset in offsets)
                    self._finish(batch, origin + row, columns, kept)

    def _finish(self, batch: Position, row: Position, columns: Columns, sums: Iterator[Vector]) -> None:
        factor = self.factor_of_row and self.factor_of_row(batch * self.p.rows + row)
        for column, lanes in columns:
            total = self.scaled(batch, row, lanes.of(column, 0), next(sums) * factor if factor else next(sums))
            self.t.finish(self.stage, self.into, self.p.result(batch, row, column), lanes, total)


class ProductLoops(PanelLoops):
    """In floats."""

    def __init__(self, t: Tensors, stage: Stage, into: Buffer, most_rows: int | None = None):
        super().__init__(t, stage, into, t.schedule(stage.root), most_rows)
        self.is_packed_here = isinstance(self.p.op, aten.Matmul)
        if self.is_packed_here:
            depth = -(-largest(self.p.depth) // self.code.lanes) * self.code.lanes
            packing = Packing(1, depth, largest(self.p.columns), self.schedule.panel, ())
            self.weights = Weights(packing, self.code.scratch("packed", math.prod(packing.shape)))
        else:
            self.weights = t.weights[self.p.op]
        self.right, self.packing = self.weights.memory, self.weights.packing
        has_pairs = self.packing.dtype is F16 and math.gcd(self.width, self.packing.panel) % (2 * self.code.lanes) == 0
        self.is_in_half = has_pairs and vectors_in_register(self.p.op, self.code.unit) == 2
        is_widened = widens_ahead(self.p.op, self.code.unit)
        self.widened = self.code.scratch("widened", self.packing.depth * self.width) if is_widened else None

    def pack(self, batch: Position) -> None:
        """Lays a right factor that is computed out as weights are."""
        code, p, lanes = self.code, self.p, self.code.lanes
        if not self.is_packed_here:
            return
        factor, probe = p.op.operands[1], Variable.below("depth", p.depth)
        is_transposed = stride(self.t.location(factor, p.right(batch, probe.index, 0))[1], probe) == 1
        squares = p.depth // lanes if is_transposed else 0
        for (start,), ((column, used),) in column_tiles(code, p.columns, 1, 0, ceil_div(p.columns, lanes)):
            for square in code.loop("depth", 0, squares):
                depth, along = vector_at(code, square * lanes, lanes, p.depth)
                rows = [self.t.read(factor, p.right(batch, depth, used.of(column, at)), along) for at in range(lanes)]
                for at, row in enumerate(transposed(rows)):
                    store(code, self.right, self.packing.address(0, square * lanes + at, start), row)
            for depth in code.loop("depth", squares * lanes, p.depth):
                row = self.t.read(factor, p.right(batch, depth, column), used)
                store(code, self.right, self.packing.address(0, depth, start), row)

    def start_panel(self, batch: Position, starts: list[Position]) -> None:
        if self.widened is None:
            return
        for depth in self.code.loop("depth", 0, self.packing.depth):
            for at, start in enumerate(starts):
                weight = self.weights.load(self.code, batch, depth, start)
                store(self.code, self.widened, depth * self.width + at * self.code.lanes, weight)

    def tile(self, batch: Position, rows: list[Position], columns: Columns, turn: Position) -> Iterator[Vector]:
        code, p, packing, turns, starts = self.code, self.p, self.packing, self.turns, starts_of(columns)
        group = 0 if self.is_packed_here else batch

        def left(depth: Coordinates) -> list[Location]:
            return [self.t.location(p.op.input, p.left(batch, row, depth)) for row in rows]

        def right(depth: Position) -> Iterator[Vector]:
            if (widened := self.widened) is not None:
                return (load(code, widened, depth * self.width + at * code.lanes) for at in range(len(starts)))
            return (self.weights.load(code, group, depth, start) for start in starts)

        def ask_ahead(step: Position) -> None:
            start = packing.address(group, -1, starts[0]) + self.width * packing.rows
            ahead = NextPanel(self.right, start, packing.depth, self.width, packing.line)
            ahead.fetch(code, turn, turns, step, UNROLLED)

        def add_to(sums: list[Vector], weights: Right) -> None:
            is_far = not self.is_packed_here and packing.is_large and turns > 1
            multiply(code, sums, *_in_runs(p.depth_axes, left), weights, ask_ahead if is_far else None)

        if self.is_in_half:
            return summed_in_half(code, self.weights, group, starts, len(rows), add_to)
        biases = [code.splat(0) if self.is_packed_here else self.weights.bias(code, group, start) for start in starts]
        sums = biases * len(rows)
        add_to(sums, right)
        return iter(sums)


def blocks(t: Tensors, first: Position, end: Position, size: int) -> Iterator[tuple[Position, Position]]:
    if largest(end - first) <= size:
        yield first, end
        return
    for block in t.code.loop("block", 0, ceil_div(end - first, size)):
        yield first + block * size, minimum(first + (block + 1) * size, end)


def _in_runs(depth: Coordinates, left: Left) -> tuple[Coordinates, Left]:
    """A row of a window is one run in memory, unless it is dilated, in groups or in planes."""
    if len(depth) == 3:
        tap, channel = Variable.below("tap", depth[1]), Variable.below("channel", depth[2])
        _, address = left((0, tap.index, channel.index))[0]
        if stride(address, channel) == 1 and stride(address, tap) == depth[2]:
            return (depth[0], depth[1] * depth[2]), lambda at: [(x, first + at[1]) for x, first in left((at[0], 0, 0))]
    return depth, left
