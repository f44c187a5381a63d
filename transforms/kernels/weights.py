"""Weights in the order that a kernel reads them: in panels of columns.

A panel of f32 has its bias as the first row. Weights of 16 or 8 bits stay so, and their bias lies apart.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from xdsl.ir import Operation, Use

from ...base.errors import CompileError
from ...dialects import aten, xnnpack
from ...dialects.constants.blob import Array, Blob
from ...dialects.dtypes import F32, HALVES, I8, DType
from ...dialects.sizes import static
from ...dialects.types import Value, dtype, shape
from .indices import Coordinates, Position
from .kinds import IN_BYTES, INTEGER_LAYERS, WINOGRAD

WEIGHTED = (aten.Linear, xnnpack.Conv2d, xnnpack.DepthwiseConv2d, *INTEGER_LAYERS)
_LINE_BYTES = 64


def as_stored(x: Value) -> Value:
    """The tensor of 16 bits that x is widened from, or else x."""
    is_widened = isinstance(cast := x.owner, aten._ToCopy) and dtype(cast.input) in HALVES and dtype(x) is F32
    return cast.operands[0] if is_widened and isinstance(cast, Operation) else x


def uses_as_stored(x: Value) -> list[Use]:
    """With the uses of what x is widened to in place of the casts."""
    widened = {use: wide for use in x.uses for wide in use.operation.results if as_stored(wide) is x}
    return [each for use in x.uses for each in (widened[use].uses if use in widened else [use])]


@dataclass(frozen=True)
class Packing:
    groups: int
    depth: int
    columns: int
    panel: int
    order: tuple[int, ...]
    """Of the filter's axes, so that the columns come first and the depth follows."""
    dtype: DType = F32

    @staticmethod
    def of(op: Operation, panel: int) -> Packing:
        dims, element = static(shape(op.operands[1])), dtype(as_stored(op.operands[1]))
        if isinstance(op, xnnpack.DepthwiseConv2d):
            return Packing(1, dims[1] * dims[2], dims[3], panel, (3, 0, 1, 2), element)
        groups = op.groups if isinstance(op, xnnpack.Conv2d) else 1
        order = (0, 3, 1, 2) if WINOGRAD in op.attributes else tuple(range(len(dims)))
        element = I8 if IN_BYTES in op.attributes else element
        return Packing(groups, int(np.prod(dims[1:])), dims[0] // groups, panel, order, element)

    @property
    def panels(self) -> int:
        return -(-self.columns // self.panel)

    @property
    def has_bias(self) -> bool:
        return self.dtype is F32

    @property
    def rows(self) -> int:
        """Of a panel."""
        return self.depth + self.has_bias

    @property
    def line(self) -> int:
        """The weights in a cache line."""
        return _LINE_BYTES // self.dtype.itemsize

    @property
    def shape(self) -> tuple[int, ...]:
        return self.groups, self.panels, self.rows, self.panel

    @property
    def of_bias(self) -> Packing:
        """Where it lies apart."""
        return replace(self, depth=0, dtype=F32)

    @property
    def is_large(self) -> bool:
        """Whether the weights come from far enough away to be asked for early."""
        return self.depth * self.columns > 1 << 15

    def address(self, group: Position, depth: Position, column: Position) -> Position:
        """The bias is at depth -1."""
        row = (group * self.panels + column // self.panel) * self.rows + depth + int(self.has_bias)
        return row * self.panel + column % self.panel

    def address_in_matrix(self, at: Coordinates) -> Position:
        """Of an element of a linear layer's weight."""
        return self.address(0, at[1], at[0])

    def pack(self, filter: Blob, bias: Blob | None = None) -> list[Blob]:
        if self.has_bias or bias is None:
            return [self._packed(filter, bias)]
        nothing = Blob.of(np.empty((0,) * len(self.order), np.float32))
        return [self._packed(filter, None), self.of_bias._packed(nothing, bias)]

    def _packed(self, filter: Blob, bias: Blob | None) -> Blob:
        def packed(weights: Array, shifts: Array | None = None) -> Array:
            rows = weights.transpose(self.order).reshape(self.groups, self.columns, self.depth)
            if self.dtype is I8 and (rows.astype(np.int8) != rows).any():
                raise CompileError(f"a filter that is marked {IN_BYTES} holds a number that is no i8")
            result = np.zeros(self.shape, self.dtype.numpy)
            for at in range(self.panels):
                part = slice(at * self.panel, (at + 1) * self.panel)
                columns = rows[:, part].swapaxes(1, 2)
                result[:, at, int(self.has_bias) :, : columns.shape[2]] = columns
                if shifts is not None:
                    result[:, at, 0, : columns.shape[2]] = shifts.reshape(self.groups, -1)[:, part]
            return result

        return Blob.derive(self.shape, self.dtype, packed, filter, *[bias] * (bias is not None))  # pyright: ignore[reportArgumentType]
