"""The right factor of an integer layer: a panel of weights, in the form that the CPU's dot product takes.

If enough rows meet it, it is brought into that form once for all of them. Else each tile unpacks what it reads.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from .....dialects.dtypes import I8, I32
from .....dialects.types import Value
from ...indices import Position
from ...quantized.packing import WORD, IntegerPacking
from ...vectors import Vector
from ..code import Code
from ..memory import prefetch
from ..tiles import NextPanel
from .words import HALVES_OF_A_WORD, TRANSPOSED, Bytes, unpacked

_LINE, _AHEAD = 64, 8192
"""In bytes. One core reads so much while it waits for memory twice."""


@dataclass
class Panel:
    code: Code
    packing: IntegerPacking
    words: Value
    width: int
    parts: int
    """Two, if a word is split into its even and its odd bytes."""
    by_matrices: bool
    has_many_rows: bool
    is_streamed: bool
    """Whether each weight comes from memory for a single use, and so is asked for ahead."""

    def __post_init__(self) -> None:
        is_worth_it = (self.parts == 2 or self.packing.bits == 4 or self.by_matrices) and self.has_many_rows
        size = (self.packing.quads + self.code.lanes) * self.parts * self.width * WORD
        self._unpacked = self.code.scratch("unpacked", size, I8) if is_worth_it else None

    def prepare(self, batch: Position, starts: list[Position]) -> None:
        if self._unpacked is None:
            return
        if self.by_matrices:
            return self._pair_words(batch, starts)
        each = self.packing.quads_in_word
        for word in self.code.loop("depth", 0, self.packing.quads // each):
            for at, start in enumerate(starts):
                for quad in (word * each + step for step in range(each)):
                    for part in range(self.parts):
                        self._unpacked_at(quad, part, at).store(self.code, self._stored(batch, quad, part, start))

    def vectors(self, batch: Position, starts: list[Position], quad: Position, part: int) -> Iterator[Vector]:
        """Across the panel, for one word of the depth."""
        for at, start in enumerate(starts):
            if self._unpacked is not None:
                yield self._unpacked_at(quad, part, at).load(self.code)
                continue
            address = self.packing.address(batch, quad, start)
            if self.is_streamed and address % _LINE == 0 and quad % self.packing.quads_in_word == 0:
                prefetch(self.code, self.words, address + _AHEAD)
            yield self._stored(batch, quad, part, start)

    def ask_ahead(
        self, batch: Position, first: Position, turn: Position, turns: int, quad: Position, count: int
    ) -> None:
        """For the next panel, as a tile reads `count` words of this one."""
        packing = self.packing
        if turns == 1 or not packing.is_large:
            return
        per_quad = self.width * WORD // packing.quads_in_word
        start = packing.address(batch, 0, first) + per_quad * packing.quads
        NextPanel(self.words, start, packing.quads, per_quad, _LINE).fetch(self.code, turn, turns, quad, count)

    def _pair_words(self, batch: Position, starts: list[Position]) -> None:
        """Words two apart in the depth become a matrix for a vector's even columns, and one for the odd ones."""
        code, quads, lanes = self.code, self.packing.quads, self.code.lanes

        def pair(first: Position, count: int) -> None:
            for at, start in enumerate(starts):
                words = [self._stored(batch, first + i, 0, start) for i in range(count)]
                words += [code.splat(0, I32)] * (lanes - count)
                for step in range(lanes):
                    matrix = words[step // 2].shuffle(words[step // 2 + 2], TRANSPOSED[step % 2])
                    self._unpacked_at(first + step, 0, at).store(code, matrix)

        for at in code.loop("depth", 0, quads // lanes):
            pair(lanes * at, lanes)
        if rest := quads % lanes:
            pair(quads - rest, rest)

    def _unpacked_at(self, quad: Position, part: int, vector: int) -> Bytes:
        assert self._unpacked is not None
        return Bytes(self._unpacked, ((quad * self.parts + part) * self.width + vector * self.code.lanes) * WORD)

    def _stored(self, group: Position, quad: Position, part: int, column: Position) -> Vector:
        place = Bytes(self.words, self.packing.address(group, quad, column))
        words = self.code.recall(place) or self.code.remember(place, place.load(self.code))
        if self.packing.bits == 4:
            assert quad % 2 in (0, 1)
            return unpacked("high_nibbles" if quad % 2 == 1 else "low_nibbles", words)
        return unpacked(HALVES_OF_A_WORD[part], words) if self.parts == 2 else words
