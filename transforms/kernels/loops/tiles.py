"""Cutting rows and columns into tiles, and multiplying one tile in registers."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from ....dialects.dtypes import F32
from ....dialects.types import Value
from ..indices import Coordinates, Position, Variable, ceil_div, flattened, maximum, minimum, stride
from ..vectors import Vector
from .code import Code
from .memory import Lanes, load, load_for_all, prefetch, vector_at

Location = tuple[Value, Position]
Left = Callable[[Coordinates], Sequence[Location]]
Right = Callable[[Position], Iterator[Vector]]
UNROLLED = 4


@dataclass(frozen=True)
class RowTiles:
    """A fixed extent is cut evenly, so that no tile is much shorter than the others."""

    extent: Position
    most: int

    @property
    def count(self) -> Position:
        return ceil_div(self.extent, self.most)

    @property
    def _tall(self) -> tuple[int, Position]:
        """The height of the first tiles, and their number. The others are one row shorter."""
        if not isinstance(self.extent, int):
            return self.most, self.count
        height = -(-self.extent // (count := -(-self.extent // self.most)))
        return height, self.extent - count * (height - 1)

    def start(self, tile: Position) -> Position:
        height, tall = self._tall
        return tile * height if tall == self.count else tile * height - maximum(tile - tall, 0)

    def end(self, tile: Position) -> Position:
        """Of the tiles before this one."""
        return minimum(self.start(tile), self.extent)

    def each(self, code: Code, first: Position, end: Position) -> Iterator[tuple[Position, list[Position]]]:
        """The tiles of a range, with their rows. Past an extent that varies, the last row is repeated."""
        height, tall = self._tall
        for tile in code.loop("tile", first, end if tall == self.count else minimum(end, tall), tall):
            rows = [tile * height + row for row in range(height)]
            yield tile, rows if isinstance(self.extent, int) else [self._clamped(code, row) for row in rows]
        for tile in code.loop("tile", maximum(first, tall), end, self.count) if tall != self.count else ():
            yield tile, [tall + tile * (height - 1) + row for row in range(height - 1)]

    def _clamped(self, code: Code, row: Position) -> Position:
        return code.bind(Variable.below("row", self.extent), code.index(minimum(row, self.extent - 1)))


def column_tiles(
    code: Code, extent: Position, vectors: int, first: Position, end: Position, backwards: bool = False
) -> Iterator[tuple[list[Position], list[tuple[Position, Lanes]]]]:
    """For each tile of a range: where its vectors start, and their positions and lanes."""
    lanes = code.lanes
    whole = extent // (vectors * lanes)
    is_even = whole * vectors * lanes == extent
    last = end if is_even else minimum(end, whole)
    for tile in code.loop("panel", first, last, whole):
        tile = code.bind(Variable.below("panel", whole), code.index(first + last - 1 - tile)) if backwards else tile
        starts = [(tile * vectors + at) * lanes for at in range(vectors)]
        yield starts, [vector_at(code, start, lanes, extent) for start in starts]
    for _ in () if is_even else code.loop("panel", maximum(first, whole), end, whole + 1):
        if isinstance(extent, int) and isinstance(whole, int):
            rest = range(whole * vectors * lanes, extent, lanes)
            yield list(rest), [vector_at(code, start, min(lanes, extent - start)) for start in rest]
            continue
        # A vector that would lie wholly past the end repeats the last one.
        starts = [minimum(whole * vectors + at, (extent - 1) // lanes) for at in range(vectors)]
        starts = [code.bind(Variable.below("vector", ceil_div(extent, lanes)), code.index(at)) * lanes for at in starts]
        counts = [code.bind(Variable("count", 1, lanes), code.index(minimum(extent - at, lanes))) for at in starts]
        yield starts, [vector_at(code, start, count, extent) for start, count in zip(starts, counts)]


@dataclass(frozen=True)
class NextPanel:
    """The tiles of a block take turns to fetch a part of it, as each reads the panel before."""

    memory: Value
    start: Position
    depth: int
    """In steps."""
    per_step: int
    """The elements of the memory that a step reads."""
    line: int
    """The elements in a line of the cache."""

    def fetch(self, code: Code, turn: Position, turns: int, step: Position, steps: int) -> None:
        """A tile's share, for so many steps from `step` on."""
        share = -(-steps * self.per_step // (self.line * turns)) * self.line
        for line in range(0, share, self.line):
            prefetch(code, self.memory, self.start + (turn * self.depth + step) * (share // steps) + line)


def multiply(
    code: Code,
    sums: list[Vector],
    depth: Coordinates,
    left: Left,
    right: Right,
    each_round: Callable[[Position], None] | None = None,
) -> None:
    """Adds to a tile, whose sums are listed by rows. `left` has an element of each row, and `right` loads vectors."""
    probe = Variable.below("depth", depth[-1])
    is_dense = all(stride(address, probe) == 1 for _, address in left((*[0] * (len(depth) - 1), probe.index)))
    by_lane = code.unit.multiplies_by_lane and is_dense
    element = sums[0].dtype

    def step(at: Coordinates) -> None:
        """The weights stay in registers, and one factor after another is broadcast."""
        weights = list(right(flattened(at, depth)))
        for row, location in enumerate(left(at)):
            factor = load_for_all(code, *location)
            factor = factor if element is F32 else sums[0].filled(factor.to(element).extract(0))
            for column, weight in enumerate(weights, row * len(weights)):
                sums[column] = factor.fma(weight, sums[column])

    def steps_by_lane(outer: Coordinates, first: Position) -> None:
        """The factors stay in registers, and one weight after another is loaded."""
        factors = [load(code, *each).to(element) for each in left((*outer, first))]
        for lane in range(code.lanes):
            for column, weight in enumerate(right(flattened((*outer, first + lane), depth))):
                for at, factor in zip(range(column, len(sums), len(sums) // len(factors)), factors):
                    sums[at] = weight.filled(factor.extract(lane)).fma(weight, sums[at])

    def steps(outer: Coordinates, first: Position, count: int) -> None:
        if by_lane and count == code.lanes:
            return steps_by_lane(outer, first)
        for at in range(count):
            step((*outer, first + at))

    def nest(outer: Coordinates) -> None:
        size = depth[len(outer)]
        if len(outer) < len(depth) - 1:
            for at in code.loop("tap", 0, size, carried=sums):
                nest((*outer, at))
            return
        rounds = size // UNROLLED
        for at in code.loop("depth", 0, rounds, carried=sums):
            if each_round:
                each_round(flattened((*outer, at * UNROLLED), depth))
            steps(outer, at * UNROLLED, UNROLLED)
        if isinstance(size, int) and not (by_lane and rounds):
            return steps(outer, size - size % UNROLLED, size % UNROLLED)
        for at in code.loop("depth", rounds * UNROLLED, size, carried=sums):
            steps(outer, at, 1)

    nest(())
