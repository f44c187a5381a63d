"""The left factor of an integer layer: a block of rows, made ready once for all panels.

Floats are rounded, and windows that are no runs of whole words are gathered. Then the bytes get the form that the CPU's
dot product takes. Where neither step is needed, a row is read where it lies.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from .....dialects import gen
from .....dialects.dtypes import F32, I8
from ...indices import Coordinates, Position, Variable, flattened, product, stride, unflattened
from ...products import Product
from ...quantized.packing import WORD
from ...vectors import Vector
from ..expressions import Tensors
from ..folds import MAXIMUM, MINIMUM, Fold
from ..memory import Lanes, load_for_all, store, vector_at
from .words import HALVES_OF_A_WORD, Bytes, saturated, unpacked

_LINE = 64
_SIGN_BITS = -0x7F7F7F80
_LEAST_SCALE = 2.0**-126


class Rows:
    def __init__(self, t: Tensors, p: Product, kind: str, most: int):
        """`kind` is that of the dot product, and a block has at `most` so many rows."""
        assert isinstance(p.op, gen.IntegerLayer)
        self.t, self.code, self.p, self.op, self.kind = t, t.code, p, p.op, kind
        self.batch: Position = 0
        self.top: Position = 0
        dense = self._dense_axes()
        self._split, self._is_dense = len(p.depth_axes) - max(dense, 1), dense > 0
        self._run = self.op.depth // _number(product(p.depth_axes[: self._split]))
        is_in_place = self._is_dense and self._run % WORD == 0 and not self.op.is_dynamic
        # Whole vectors are stored, so a row has room for one more. An odd number of lines spreads rows over the cache.
        self._length = (-(-(self.op.depth + WORD * self.code.lanes) // _LINE) | 1) * _LINE
        self._parts = 2 if kind == "halves" else 1
        self._pitch = self._parts * self._length + (self._parts - 1) * _LINE
        is_converted = kind != "bytes"
        self._converted = self.code.scratch("words", most * self._pitch, I8) if is_converted else None
        self._gathered = None if is_in_place else self.code.scratch("bytes", most * self._length, I8)
        self._grids = self.code.scratch("grids", 2 * most) if self.op.is_dynamic else None

    def _dense_axes(self) -> int:
        """How many axes at the end of the depth are one run in memory."""
        axes = self.p.depth_axes
        for split in range(len(axes)):
            along = Variable.below("depth", product(axes[split:]))
            at = (*[0] * split, *unflattened(along.index, axes[split:]))
            row, batch = Variable.below("row", self.p.rows).index, Variable.below("batch", self.p.batch).index
            if along.extent == 1 or stride(self.t.location(self.op.input, self.p.left(batch, row, at))[1], along) == 1:
                return len(axes) - split
        return 0

    @property
    def runs(self) -> tuple[Coordinates, int]:
        """As the tiles read a row: the axes that count its runs, and the words in each."""
        return self._runs(self._converted is None and self._gathered is None)

    def _runs(self, is_in_place: bool) -> tuple[Coordinates, int]:
        return (self.p.depth_axes[: self._split], self._run // WORD) if is_in_place else ((), -(-self.op.depth // WORD))

    def start(self, row: Position, run: Coordinates, part: int = 0) -> Bytes:
        """Of a run as the tiles read it. Halves lie in two parts, for the even and the odd bytes."""
        if self._converted is None:
            return self._bytes(row, run)
        return Bytes(self._converted, (row - self.top) * self._pitch + part * self._length)

    def grid(self, row: Position) -> tuple[Vector, Vector]:
        """The scale of a row that was rounded here, and what to add to its integers to get its steps."""
        assert self._grids is not None
        scale, shift = (load_for_all(self.code, self._grids, 2 * (row - self.top) + at) for at in (0, 1))
        return scale, shift

    @property
    def offset(self) -> int:
        """What was added to each byte, to take its sign away."""
        return 0 if self.kind in ("bytes", "halves") else 128

    def prepare(self, batch: Position, top: Position, end: Position) -> None:
        """Each step takes all rows in turn, as a load of what narrower stores have just written would stall."""
        self.batch, self.top = batch, top
        steps = [self._choose_grid, self._round] if self.op.is_dynamic else [self._gather]
        for step in (steps if self._gathered is not None else []) + [self._convert] * (self._converted is not None):
            for row in self.code.loop("row", top, end, self.p.rows):
                step(row)

    def _element(self, row: Position, run: Coordinates, position: Position) -> Coordinates:
        return self.p.left(self.batch, row, (*run, *unflattened(position, self.p.depth_axes[self._split :])))

    def _read(self, row: Position, run: Coordinates, position: Position, lanes: Lanes) -> Vector:
        return self.t.read(self.op.input, self._element(row, run, position), lanes)

    def _in_place(self, row: Position, run: Coordinates) -> Bytes:
        return Bytes(*self.t.location(self.op.input, self._element(row, run, 0)))

    def _bytes(self, row: Position, run: Coordinates) -> Bytes:
        if self._gathered is None:
            return self._in_place(row, run)
        return Bytes(self._gathered, (row - self.top) * self._length + flattened(run, self.p.depth_axes) * self._run)

    def _each(self, axes: Coordinates) -> Iterator[Coordinates]:
        if not axes:
            yield ()
            return
        for at in self.code.loop("tap", 0, axes[0]):
            yield from ((at, *rest) for rest in self._each(axes[1:]))

    def _vectors(self, first: int) -> Iterator[tuple[Position, Lanes]]:
        """Along a run, from a multiple of the lanes on."""
        code, lanes = self.code, self.code.lanes
        for at in code.loop("column", first // lanes, self._run // lanes):
            yield vector_at(code, at * lanes, lanes, self._run)
        if rest := self._run % lanes:
            yield vector_at(code, self._run - rest, rest, self._run)

    def _gather(self, row: Position) -> None:
        code, size = self.code, WORD * self.code.lanes
        for run in self._each(self.p.depth_axes[: self._split]):
            to = self._bytes(row, run)
            if self._is_dense and self._run >= size:
                for start in self._overlapping(size):
                    to.after(start).store(code, self._in_place(row, run).after(start).load(code))
                continue
            whole = (vector_at(code, start, code.lanes, self._run) for start in self._overlapping(code.lanes))
            for position, lanes in whole if self._run >= code.lanes else self._vectors(0):
                store(code, *to.after(lanes.of(position, 0)), self._read(row, run, position, lanes))

    def _overlapping(self, size: int) -> Iterator[Position]:
        """The starts of pieces that cover a run. The last one ends where the run does."""
        for at in self.code.loop("column", 0, self._run // size):
            yield at * size
        if self._run % size:
            yield self._run - size

    def _choose_grid(self, row: Position) -> None:
        """The 256 steps span the row and 0. A scale that is not finite makes the shift NaN, and with it the results."""
        code = self.code

        def extreme(fold: Fold) -> Vector:
            lanes = fold.along(code, self._run, partial(self._read, row, (0,) * self._split))
            return fold.combine(fold.of_lanes(code, lanes), code.splat(0))

        least, most = extreme(MINIMUM), extreme(MAXIMUM)
        scale = ((most - least) / 255).maximum(_LEAST_SCALE)
        shift = ((least / scale).apply("roundeven") + 128).maximum(-127).minimum(128) + (scale - scale - self.offset)
        assert self._grids is not None and scale.dtype is F32
        for at, each in enumerate((scale, shift)):
            store(code, self._grids, 2 * (row - self.top) + at, each, 1)

    def _round(self, row: Position) -> None:
        scale, shift = self.grid(row)
        inverse, zero_point = 1 / scale, -(shift + self.offset)
        code, run = self.code, (0,) * self._split
        to, whole = self._bytes(row, run), self._run // (WORD * code.lanes)

        def steps(position: Position, lanes: Lanes) -> Vector:
            return (self._read(row, run, position, lanes) * inverse).apply("roundeven") + zero_point

        for at in code.loop("column", 0, whole):
            starts = [(at * WORD + each) * code.lanes for each in range(WORD)]
            vectors = [steps(*vector_at(code, start, code.lanes, self._run)) for start in starts]
            to.after(starts[0]).store(code, saturated(vectors))
        for position, lanes in self._vectors(whole * WORD * code.lanes):
            integers = steps(position, lanes).maximum(-128).minimum(127).rounded_to_byte()
            store(code, *to.after(lanes.of(position, 0)), integers)

    def _convert(self, row: Position) -> None:
        code, lanes = self.code, self.code.lanes
        axes, words = self._runs(self._gathered is None)

        def convert(run: Coordinates, word: Position, count: int) -> None:
            x = self._bytes(row, run).after(word * WORD).load(code, count)
            parts = [unpacked(each, x) for each in HALVES_OF_A_WORD] if self._parts == 2 else [x ^ _SIGN_BITS]
            for part, each in enumerate(parts):
                self.start(row, (), part).after((flattened(run, axes) * words + word) * WORD).store(code, each)

        for run in self._each(axes):
            for at in code.loop("column", 0, words // lanes):
                convert(run, at * lanes, lanes)
            if rest := words % lanes:
                convert(run, words - rest, rest)


def _number(x: Position) -> int:
    assert isinstance(x, int)
    return x
