"""A product's tile in f16, where a register holds the sums of two vectors of columns."""

from collections.abc import Callable, Iterator

from xdsl.dialects import vector

from ....dialects.dtypes import F16, F32
from ..indices import Position
from ..vectors import Vector
from .code import Code
from .memory import Weights
from .tiles import Right

_SHALLOW = 128
"""A sum of more terms gets its bias last, in f32. If it began with the bias, it would lose its small terms."""


def summed_in_half(
    code: Code,
    weights: Weights,
    group: Position,
    starts: list[Position],
    height: int,
    multiply: Callable[[list[Vector], Right], None],
) -> Iterator[Vector]:
    """The sums by rows, each widened when it is asked for."""
    lanes, pairs = code.lanes, starts[::2]
    is_bias_last = weights.biases is not None and weights.packing.depth > _SHALLOW

    def beginning(start: Position) -> Vector:
        low, high = (code.splat(0) if is_bias_last else weights.bias(code, group, start + at) for at in (0, lanes))
        return low.to(F16).picked(high.to(F16), range(2 * lanes))

    def right(depth: Position) -> Iterator[Vector]:
        for start in pairs:
            address = code.index(weights.packing.address(group, depth, start))
            yield Vector(code, code.op(vector.LoadOp, [weights.memory, address], sums[0].value.type), F16)

    sums = list(map(beginning, pairs)) * height
    multiply(sums, right)
    biases = [weights.bias(code, group, start) if is_bias_last else None for start in starts]
    for row in range(height):
        for column, bias in enumerate(biases):
            both, first = sums[row * len(pairs) + column // 2], column % 2 * lanes
            total = both.picked(both, range(first, first + lanes)).to(F32)
            yield total + bias if bias else total
