"""Weights in the order that a kernel reads them: in panels of columns, each with its bias as the first row."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from xdsl.ir import Operation

from ...dialects import aten, xnnpack
from ...dialects.constants.blob import Array, Blob
from ...dialects.dtypes import F32
from ...dialects.sizes import static
from ...dialects.types import shape
from .indices import Position
from .kinds import WINOGRAD

WEIGHTED = (aten.Linear, xnnpack.Conv2d, xnnpack.DepthwiseConv2d)


@dataclass(frozen=True)
class Packing:
    groups: int
    depth: int
    columns: int
    panel: int
    order: tuple[int, ...]
    """Of the filter's axes, so that the columns come first and the depth follows."""

    @staticmethod
    def of(op: Operation, panel: int) -> Packing:
        dims = static(shape(op.operands[1]))
        if isinstance(op, xnnpack.DepthwiseConv2d):
            return Packing(1, dims[1] * dims[2], dims[3], panel, (3, 0, 1, 2))
        groups = op.groups if isinstance(op, xnnpack.Conv2d) else 1
        order = (0, 3, 1, 2) if WINOGRAD in op.attributes else tuple(range(len(dims)))
        return Packing(groups, int(np.prod(dims[1:])), dims[0] // groups, panel, order)

    @property
    def panels(self) -> int:
        return -(-self.columns // self.panel)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.groups, self.panels, self.depth + 1, self.panel

    @property
    def is_large(self) -> bool:
        """Whether the weights come from far enough away to be asked for early."""
        return self.depth * self.columns > 1 << 15

    def address(self, group: Position, depth: Position, column: Position) -> Position:
        """The bias is at depth -1."""
        return (
            (group * self.panels + column // self.panel) * (self.depth + 1) + depth + 1
        ) * self.panel + column % self.panel

    def pack(self, filter: Blob, bias: Blob | None = None) -> Blob:
        def packed(weights: Array, shifts: Array | None = None) -> Array:
            rows = weights.transpose(self.order).reshape(self.groups, self.columns, self.depth)
            result = np.zeros(self.shape, np.float32)
            for at in range(self.panels):
                part = slice(at * self.panel, (at + 1) * self.panel)
                columns = rows[:, part].swapaxes(1, 2)
                result[:, at, 1:, : columns.shape[2]] = columns
                if shifts is not None:
                    result[:, at, 0, : columns.shape[2]] = shifts.reshape(self.groups, -1)[:, part]
            return result

        return Blob.derive(self.shape, F32, packed, filter, *[bias] * (bias is not None))  # pyright: ignore[reportArgumentType]
