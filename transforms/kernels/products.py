"""Linear layers, matrix products and convolutions as one thing: a batch of rows × depth times depth × columns."""

from __future__ import annotations

import math
from dataclasses import dataclass

from xdsl.ir import Operation

from ...dialects import aten, gen, xnnpack
from .indices import Coordinates, Position, ceil_div, largest, maximum, minimum, product, unflattened
from .kinds import CONVOLUTIONS, PRODUCTS
from .movement import broadcast, extents

_WINOGRAD_CHANNELS = 16


@dataclass(frozen=True)
class Product:
    op: aten.Linear | aten.Matmul | xnnpack.Conv2d | gen.IntegerLinear | gen.IntegerConv2d
    batch_axes: Coordinates
    row_axes: Coordinates
    columns: Position
    depth_axes: Coordinates

    @staticmethod
    def of(op: Operation | None) -> Product:
        assert isinstance(op, PRODUCTS)
        *leading, columns = extents(op.result)
        if isinstance(op, CONVOLUTIONS):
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
        if isinstance(op, CONVOLUTIONS):
            pixel = (at[1 + dim] * op.stride[dim] + depth[dim] * op.dilation[dim] for dim in (0, 1))
            return at[0], *pixel, batch * op.group_input_channels + depth[2]
        return broadcast((*unflattened(batch, self.batch_axes), *at, *depth), op.input)

    def right(self, batch: Position, depth: Position, column: Position) -> Coordinates:
        """An element of a matrix product's second factor."""
        return broadcast((*unflattened(batch, self.batch_axes), depth, column), self.op.operands[1])

    def result(self, batch: Position, row: Position, column: Position) -> Coordinates:
        at = unflattened(row, self.row_axes)
        if isinstance(self.op, CONVOLUTIONS):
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


def suits_winograd(node: xnnpack.Conv2d) -> bool:
    return (node.stride, node.groups) == ((1, 1), 1) and 1 < max(node.kernel) < WinogradAxis.POINTS


def winograd_pays(node: xnnpack.Conv2d, direct_cost: float) -> bool:
    """`direct_cost` is that of a multiplication in the direct sum, beside one in f32."""
    inputs, outputs, axes = node.group_input_channels, node.group_output_channels, WinogradAxis.of(node)
    tiles = largest(product([extents(node.result)[0], *(each.tiles for each in axes)]))
    # In multiplications. A transform at one point takes as long as about twelve, and the filter's as three.
    at_each_point = tiles * (inputs * outputs + 12 * (inputs + outputs)) + 3 * inputs * outputs * -(-tiles // 48)
    direct = largest(product(extents(node.result))) * math.prod(node.kernel) * inputs * direct_cost
    is_quicker = math.prod(each.points for each in axes) * at_each_point < 0.85 * direct
    return is_quicker and min(inputs, outputs) >= _WINOGRAD_CHANNELS
