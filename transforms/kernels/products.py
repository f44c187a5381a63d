"""Linear layers, matrix products and convolutions as one thing: a batch of rows × depth times depth × columns."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.ir import Operation

from ...dialects import aten, xnnpack
from .indices import Coordinates, Position, ceil_div, maximum, minimum, product, unflattened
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


@dataclass(frozen=True)
class WinogradAxis:
    """How an axis of a convolution with a stride of 1 is cut into tiles. Those of a dilated one interleave."""

    taps: int
    dilation: int
    before: int
    size: Position
    result_size: Position

    POINTS = 6

    @staticmethod
    def of(op: xnnpack.Conv2d) -> tuple[WinogradAxis, ...]:
        dilation = [step if taps > 1 else 1 for step, taps in zip(op.dilation, op.kernel)]
        sizes = extents(op.input)[1:3], extents(op.result)[1:3]
        return tuple(map(WinogradAxis, op.kernel, dilation, op.padding[::3], *sizes))

    @property
    def points(self) -> int:
        return self.POINTS if self.taps > 1 else 1

    @property
    def outputs(self) -> int:
        """Of one tile."""
        return self.points - self.taps + 1

    @property
    def tiles(self) -> Position:
        return ceil_div(self.result_size, self.outputs * self.dilation) * self.dilation

    def first(self, tile: Position) -> Position:
        """Its first output."""
        return tile // self.dilation * self.outputs * self.dilation + tile % self.dilation

    def outputs_in(self, tile: Position) -> Position:
        """How many of its outputs lie in the result."""
        if self.result_size % (self.outputs * self.dilation) == 0:
            return self.outputs
        return minimum(ceil_div(maximum(self.result_size - self.first(tile), 0), self.dilation), self.outputs)
