"""Integer weights in the order that a kernel reads them: in panels of columns, with a word for each column in turn.

A word has four steps of the depth. With 4 bits it has eight: four in its low nibbles, and the next in its high ones.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ....base.errors import CompileError
from ....dialects import gen
from ....dialects.constants.blob import Array, Blob
from ....dialects.dtypes import BF16, F32, I8
from ....dialects.sizes import static
from ....dialects.types import shape
from ...analysis.weights import is_exact_in_bf16
from ..indices import Coordinates, Position

WORD = 4
SCALE, BIAS, TOTAL = _FIELDS = range(3)
"""What each column has. The total is the sum of its real weights, of which the zero point takes its multiple."""


def fits(weight: Array, bits: int) -> bool:
    return bool(-(1 << bits - 1) <= weight.min() and weight.max() < 1 << bits - 1)


@dataclass(frozen=True)
class IntegerPacking:
    groups: int
    depth: int
    columns: int
    panel: int
    bits: int
    scale_groups: int
    has_short_scales: bool
    """Whether the scales of groups are bf16, which holds them exactly."""

    @staticmethod
    def of(op: gen.IntegerLinear | gen.IntegerConv2d, panel: int, scales: Blob) -> IntegerPacking:
        groups, outputs = op.groups if isinstance(op, gen.IntegerConv2d) else 1, static(shape(op.weight))[0]
        is_short = op.scale_groups > 1 and is_exact_in_bf16(scales)
        return IntegerPacking(groups, op.depth, outputs // groups, panel, op.bits, op.scale_groups, is_short)

    @property
    def panels(self) -> int:
        return -(-self.columns // self.panel)

    @property
    def quads(self) -> int:
        """Of the depth, which is filled up with zeros."""
        return -(-self.depth // WORD)

    @property
    def quads_in_word(self) -> int:
        return 8 // self.bits

    @property
    def is_large(self) -> bool:
        return self.depth * self.columns > 1 << 15

    def _place(self, count: int, group: Position, at: Position, column: Position) -> Position:
        """In a table that has `count` entries for each column."""
        return ((group * self.panels + column // self.panel) * count + at) * self.panel + column % self.panel

    def address(self, group: Position, quad: Position, column: Position) -> Position:
        """Of a word's first byte."""
        return WORD * self._place(self.quads // self.quads_in_word, group, quad // self.quads_in_word, column)

    def address_in_matrix(self, at: Coordinates) -> Position:
        """Of an element of a linear layer's 8-bit weight."""
        return self.address(0, at[1] // WORD, at[0]) + at[1] % WORD

    def field(self, group: Position, which: int, column: Position) -> Position:
        return self._place(len(_FIELDS), group, which, column)

    def scale_of(self, scale_group: Position, column: Position) -> Position:
        return self._place(self.scale_groups, 0, scale_group, column)

    def pack(self, weight: Blob, scales: Blob, bias: Blob) -> list[Blob]:
        """The words, the fields of the columns, and any scales of groups."""
        leading = self.groups, self.panels
        words = Blob.derive((*leading, self.quads // self.quads_in_word, self.panel, WORD), I8, self._words, weight)
        fields = Blob.derive((*leading, len(_FIELDS), self.panel), F32, self._fields, weight, scales, bias)
        if self.scale_groups == 1:
            return [words, fields]
        element = BF16 if self.has_short_scales else F32
        return [words, fields, Blob.derive((*leading, self.scale_groups, self.panel), element, self._in_panels, scales)]

    def _in_panels(self, table: Array) -> Array:
        """From a row for each output."""
        rows = table.reshape(self.groups, self.columns, -1)
        if spare := self.panels * self.panel - self.columns:
            rows = np.concatenate([rows, np.zeros((self.groups, spare, rows.shape[2]), rows.dtype)], 1)
        return np.ascontiguousarray(rows.reshape(self.groups, self.panels, self.panel, -1).swapaxes(2, 3))

    def _words(self, weight: Array) -> Array:
        rows = np.pad(weight.reshape(-1, self.depth), ((0, 0), (0, self.quads * WORD - self.depth)))
        if not fits(rows, self.bits):
            raise CompileError(f"an integer layer with {self.bits} bits has a weight that needs more")
        if self.bits == 4:
            low, high = rows.reshape(len(rows), -1, 2, WORD).transpose(2, 0, 1, 3)
            rows = (low & 15) | (high << 4)
        return self._in_panels(np.ascontiguousarray(rows).view(np.int32)).view(np.int8)

    def _fields(self, weight: Array, scales: Array, bias: Array) -> Array:
        sums = weight.reshape(len(weight), self.scale_groups, -1).sum(2, np.int32)
        totals = (sums * scales.astype(np.float64)).sum(1)
        return self._in_panels(np.stack([scales[:, 0], bias, totals], 1).astype(np.float32))
