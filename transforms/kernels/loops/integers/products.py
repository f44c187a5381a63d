"""An integer layer's loops. They are those of any product, but a tile sums words and is scaled to f32 at its end."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import replace

from .....dialects.dtypes import BF16, F32, I8, I32
from .....dialects.gen.layers import SPAN
from .....dialects.gen.words import DOTS
from ...indices import Coordinates, Position, bounds, flattened, largest
from ...kinds import Stage
from ...products import Product
from ...quantized.packing import BIAS, SCALE, TOTAL, WORD, IntegerPacking
from ...schedule import MANY_ROWS, Schedule, dot_kind
from ...vectors import Vector
from ..expressions import Tensors
from ..memory import Buffer, load, store
from ..products import Columns, PanelLoops, starts_of
from .panels import Panel
from .rows import Rows
from .words import UNZIPPED, ZIPPED, Bytes, accumulated, dot, widened

_FEW_ROWS = 2
_UNROLLED = 4
"""In steps, of which a word takes two if it is split into halves."""


def whole(t: Tensors, stage: Stage, into: Buffer) -> None:
    """This worker's share. Where the rows vary, one or two get loops of their own, as a step of decoding needs."""
    rows, schedule = Product.of(stage.root).rows, t.schedule(stage.root)
    if isinstance(rows, int) or bounds(rows)[0] > _FEW_ROWS or largest(rows) <= _FEW_ROWS:
        return IntegerLoops(t, stage, into, schedule).whole()
    with t.code.only_if(t.code.less(rows, _FEW_ROWS + 1)):
        IntegerLoops(t, stage, into, replace(schedule, rows=1, block=_FEW_ROWS, split="columns")).whole()
    with t.code.only_if(t.code.less(_FEW_ROWS, rows)):
        IntegerLoops(t, stage, into, schedule).whole()


class IntegerLoops(PanelLoops):
    def __init__(self, t: Tensors, stage: Stage, into: Buffer, schedule: Schedule):
        super().__init__(t, stage, into, schedule)
        code, op, most = self.code, self.p.op, schedule.block * schedule.rows
        packing, (weights, self.fields, *self.scales) = t.integer_weights[op]
        self.packing: IntegerPacking = packing
        self.sums = self.sums or code.scratch("sums", most * self.width)  # scaling them takes registers too
        self.kind = dot_kind(op, code.unit)
        self.rows = Rows(t, self.p, self.kind, most)
        self.parts = 2 if self.kind == "halves" else 1
        has_many_rows, (axes, words) = min(most, largest(self.p.rows)) >= MANY_ROWS, self.rows.runs
        self.by_matrices = code.unit.multiplies_matrices and has_many_rows and not (axes and words % code.lanes)
        is_streamed = packing.is_large and schedule.rows <= _FEW_ROWS
        self.panel = Panel(code, packing, weights, self.width, self.parts, self.by_matrices, has_many_rows, is_streamed)
        self.sums_halves = self.kind == "into_halves" and packing.bits == 4
        """Halves hold the sums of a span of such small weights."""
        self.span = SPAN // WORD if self.sums_halves else packing.quads // packing.scale_groups
        """The words of the depth after which sums are added to totals."""
        count = len(self._zeros(schedule.rows, schedule.vectors))
        has_totals = self.sums_halves or packing.scale_groups > 1
        for_weights = 4 if self.by_matrices else schedule.vectors + 3
        for_rows = schedule.rows if code.unit.multiplies_by_lane else 1
        is_crowded = has_totals and 2 * count + for_rows + for_weights > code.unit.registers
        element, size = (F32, 1) if self.scales else (I8, WORD)
        self.totals = code.scratch("totals", count * code.lanes * size, element) if is_crowded else None
        self.has_totals = has_totals

    def start_block(self, batch: Position, top: Position, end: Position) -> None:
        self.rows.prepare(batch, top, end)

    def start_panel(self, batch: Position, starts: list[Position]) -> None:
        self.panel.prepare(batch, starts)

    def _zeros(self, rows: int, width: int) -> list[Vector]:
        """Matrices take rows in pairs."""
        return [self.code.splat(0, I32)] * ((rows + rows % 2 * self.by_matrices) * width)

    def _by_rows(self, sums: list[Vector], width: int) -> Iterator[Vector]:
        """The sum of a matrix has two columns of both rows."""
        for at, each in enumerate(sums):
            first, row = at - at // width % 2 * width, at // width % 2
            yield sums[first].shuffle(sums[first + width], ZIPPED[row]) if self.by_matrices else each

    def tile(self, batch: Position, rows: list[Position], columns: Columns, turn: Position) -> Iterator[Vector]:
        code, (axes, words), starts = self.code, self.rows.runs, starts_of(columns)
        if self.has_totals:
            return (each.to(F32) for each in self._by_spans(rows, starts, turn))
        sums = self._zeros(len(rows), len(starts))

        def nest(run: Coordinates) -> None:
            if len(run) == len(axes):
                return self._add(sums, batch, rows, starts, turn, run, 0, words)
            for at in code.loop("tap", 0, axes[len(run)], carried=sums):
                nest((*run, at))

        nest(())
        return (each.to(F32) for each in self._by_rows(sums, len(starts)))

    def _by_spans(self, rows: list[Position], starts: list[Position], turn: Position) -> Iterator[Vector]:
        """The totals are f32 if each group has a scale. Where registers are short, they wait in memory."""
        code, packing, count = self.code, self.packing, len(self._zeros(len(rows), len(starts)))
        zero = code.splat(0, F32 if self.scales else I32)
        held = [] if self.totals else [zero] * count

        def total(at: int) -> Vector:
            if self.totals is None:
                return held[at]
            start = at * code.lanes
            return load(code, self.totals, start) if self.scales else Bytes(self.totals, start * WORD).load(code)

        def keep(at: int, x: Vector) -> None:
            if self.totals is None:
                held[at] = x
            elif self.scales:
                store(code, self.totals, at * code.lanes, x)
            else:
                Bytes(self.totals, at * code.lanes * WORD).store(code, x)

        for at in range(count):
            keep(at, zero)
        for span in code.loop("span", 0, packing.quads // self.span, carried=held):
            sums = self._zeros(len(rows), len(starts))
            self._add(sums, 0, rows, starts, turn, (), span * self.span, self.span)
            group, element = (
                span * self.span // (packing.quads // packing.scale_groups),
                BF16 if packing.has_short_scales else F32,
            )
            for column, start in enumerate(starts):
                scales = [
                    load(code, each, packing.scale_of(group, start), None, element).to(F32) for each in self.scales
                ]
                if self.by_matrices:
                    scales = [scales[0].shuffle(scales[0], lanes) for lanes in UNZIPPED]
                for row, at in enumerate(range(column, count, len(starts))):
                    x = widened(sums[at]) if self.sums_halves else sums[at]
                    if scales:
                        keep(at, x.to(F32).fma(scales[row % len(scales)], total(at)))
                    else:
                        keep(at, accumulated("words", total(at), x))
        totals = map(total, range(count))
        return self._by_rows(list(totals), len(starts)) if self.by_matrices else totals

    def _add(
        self,
        sums: list[Vector],
        batch: Position,
        rows: list[Position],
        starts: list[Position],
        turn: Position,
        run: Coordinates,
        first: Position,
        count: int,
    ) -> None:
        """So many words of a run, from `first` on. The sums are listed by rows."""
        code, (axes, words), width = self.code, self.rows.runs, len(starts)
        before = flattened(run, axes) * words

        def right(word: Position, part: int) -> Iterator[Vector]:
            return self.panel.vectors(batch, starts, before + word, part)

        def left(word: Position, part: int, count: int) -> Iterator[Vector]:
            return (self.rows.start(row, run, part).after(word * WORD).load(code, count) for row in rows)

        def in_pairs(word: Position) -> Iterator[tuple[int, Vector]]:
            """Two neighbours are one load."""
            weights = enumerate(right(word, 0))
            while pair := list(itertools.islice(weights, 2)):
                yield from pair

        def by_lane(word: Position, count: int) -> None:
            factors = list(left(word, 0, count))
            for lane in range(count):
                for column, weight in in_pairs(word + lane):
                    for at, factor in zip(range(column, len(sums), width), factors):
                        sums[at] = dot(self.kind, factor.filled(factor.extract(lane)), weight, sums[at])

        def by_matrices(word: Position, count: int) -> None:
            """An odd last row is paired with itself."""
            loaded = list(left(word, 0, count))
            pairs = zip(loaded[::2], [*loaded[1::2], loaded[-1]])
            factors = [[one.shuffle(other, lanes) for lanes in UNZIPPED] for one, other in pairs]
            for step in range(2 * min(count, 2)):
                for column, weight in in_pairs(word + step):
                    for at, factor in zip(range(step % 2 * width + column, len(sums), 2 * width), factors):
                        sums[at] = dot("matrices", factor[step // 2], weight, sums[at])

        def steps(word: Position, count: int) -> None:
            if self.by_matrices:
                return by_matrices(word, count) if count else None
            if code.unit.multiplies_by_lane and count > 1:
                return by_lane(word, count)
            for step, part in ((step, part) for step in range(count) for part in range(self.parts)):
                weights = list(right(word + step, part))
                for row, factor in enumerate(left(word + step, part, 1)):
                    for column in range(0, width, 2):  # two products ahead of their sums keep the multipliers busy
                        at, pair = row * width + column, weights[column : column + 2]
                        sums[at : at + len(pair)] = self._added(sums[at : at + len(pair)], factor, pair)

        unrolled = self.span if self.sums_halves else _UNROLLED // self.parts
        rounds = count // unrolled
        together = 2 if self.kind == "bytes" and rounds % 2 == 0 else 1  # on Arm a loop's own steps count
        for at in code.loop("depth", 0, rounds // together, carried=sums):
            if not code.unit.multiplies_by_lane:  # on Arm each request takes the place of a multiplication
                self.panel.ask_ahead(batch, starts[0], turn, self.turns, before + first + at * unrolled, unrolled)
            for each in range(together):
                steps(first + (at * together + each) * unrolled, unrolled)
        steps(first + count - count % unrolled, count % unrolled)

    def _added(self, sums: list[Vector], factor: Vector, weights: list[Vector]) -> list[Vector]:
        if DOTS[self.kind] == 3:
            return [dot(self.kind, factor, *each) for each in zip(weights, sums)]
        terms = [dot(self.kind, factor, weight) for weight in weights]
        terms = list(map(widened, terms)) if self.kind == "into_halves" and not self.sums_halves else terms
        return [accumulated("halves" if self.sums_halves else "words", *each) for each in zip(sums, terms)]

    def scaled(self, batch: Position, row: Position, start: Position, x: Vector) -> Vector:
        code, op = self.code, self.rows.op

        def field(which: int) -> Vector:
            place = self.fields, self.packing.field(batch, which, start)
            return code.recall(place) or code.remember(place, load(code, *place))

        if op.is_dynamic:
            scale, shift = self.rows.grid(row)
            return field(TOTAL).fma(shift, x if self.scales else x * field(SCALE)).fma(scale, field(BIAS))
        bias = field(TOTAL).fma(-op.zero_point - self.rows.offset, field(BIAS))
        return x + bias if self.scales else x.fma(field(SCALE), bias)
