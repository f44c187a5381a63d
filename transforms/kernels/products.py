"""Linear layers, matrix products and convolutions as one thing: a batch of rows × depth times depth × columns."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.ir import Operation

from ...dialects import aten, xnnpack
from .indices import Coordinates, Position, product, unflattened
from .movement import broadcast, extents


@dataclass(frozen=True)
class Product:
    op: aten.Linear | aten.Matmul | xnnpack.Conv2d
    batch_axes: Coordinates
    row_axes: Coordinates
    columns: Position
    depth_axes: Coordinates

    @staticmethod
    def of(op: Operation | None) -> Product:
        assert isinstance(op, aten.Linear | aten.Matmul | xnnpack.Conv2d)
        *leading, columns = extents(op.result)
        if isinstance(op, xnnpack.Conv2d):
            depth = (*op.kernel, op.group_input_channels)
            return Product(op, (op.groups,), tuple(leading), op.group_output_channels, depth)
        batched = len(leading) - 1 if isinstance(op, aten.Matmul) else 0
        return Product(op, tuple(leading[:batched]), tuple(leading[batched:]), columns, extents(op.input)[-1:])

    @property
    def batch(self) -> Position:
        return product(self.batch_axes)

    @property
    def rows(self) -> Position:
        return product(self.row_axes)

    @property
    def depth(self) -> Position:
        return product(self.depth_axes)

    def left(self, batch: Position, row: Position, depth: Coordinates) -> Coordinates:
        """An element of the op's input. A convolution has no padding."""
        op, at = self.op, unflattened(row, self.row_axes)
        if isinstance(op, xnnpack.Conv2d):
            pixel = (at[1 + dim] * op.stride[dim] + depth[dim] * op.dilation[dim] for dim in (0, 1))
            return at[0], *pixel, batch * op.group_input_channels + depth[2]
        return broadcast((*unflattened(batch, self.batch_axes), *at, *depth), op.input)

    def right(self, batch: Position, depth: Position, column: Position) -> Coordinates:
        """An element of a matrix product's second factor."""
        return broadcast((*unflattened(batch, self.batch_axes), depth, column), self.op.operands[1])

    def result(self, batch: Position, row: Position, column: Position) -> Coordinates:
        at = unflattened(row, self.row_axes)
        if isinstance(self.op, xnnpack.Conv2d):
            return *at, batch * self.columns + column
        return *unflattened(batch, self.batch_axes), *at, column
