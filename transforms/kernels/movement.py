"""Where the ops that only move elements take each of them from."""

from xdsl.ir import Operation

from ...dialects import aten
from ...dialects.aten import AtenOp
from ...dialects.shapes import inverse
from ...dialects.types import Value, axis, rank, shape
from ..analysis.axes import order, window
from .indices import Coordinates, Position, Variable, flattened, of_size, stride, unflattened

MOVES = (aten.View, aten.Permute, aten.SliceTensor, aten.Expand, aten.Flip, aten.Clone)


def extents(x: Value) -> Coordinates:
    return tuple(map(of_size, shape(x)))


def reshaped(at: Coordinates, old: Coordinates, new: Coordinates) -> Coordinates:
    """The same element in another shape. Axes that both shapes have at either end keep their coordinates."""
    if old and new and old[-1] == new[-1]:
        return *reshaped(at[:-1], old[:-1], new[:-1]), at[-1]
    if old and new and old[0] == new[0]:
        return at[0], *reshaped(at[1:], old[1:], new[1:])
    return unflattened(flattened(at, old), new)


def broadcast(at: Coordinates, x: Value) -> Coordinates:
    """The element of x that an element of a larger shape meets."""
    return tuple(0 if size == 1 else position for position, size in zip(at[len(at) - rank(x) :], shape(x)))


def replaced(at: Coordinates, dim: int, *positions: Position) -> Coordinates:
    return *at[:dim], *positions, *at[dim + 1 :]


def source(op: Operation, at: Coordinates) -> Coordinates:
    """From an element of the result of one of `MOVES` to that of its input."""
    match op:
        case aten.View():
            return reshaped(at, extents(op.result), extents(op.input))
        case aten.Permute():
            return tuple(at[dim] for dim in inverse(order(op)))
        case aten.SliceTensor():
            dim, start, _, step = window(op)
            return replaced(at, dim, of_size(start) + at[dim] * step)
        case aten.Flip():
            dims = {axis(dim, rank(op.input)) for dim in op.dims}
            pairs = enumerate(zip(at, extents(op.input)))
            return tuple(size - 1 - position if dim in dims else position for dim, (position, size) in pairs)
    return broadcast(at, op.operands[0])


def target(op: Operation, operand: Value, at: Coordinates) -> Coordinates:
    """The other way, for a permute, or an op that keeps the operand's elements in their order."""
    if isinstance(op, aten.Permute):
        return tuple(at[dim] for dim in order(op))
    return reshaped(at, extents(operand), extents(op.results[0]))


def lookup(op: AtenOp, at: Coordinates) -> tuple[Coordinates, int, Coordinates]:
    """For an element of its result: that of the positions, and the table's axis and element which that is put into."""
    table, positions = op.operands
    if isinstance(op, aten.Embedding):
        return at[:-1], 0, (0, at[-1])
    dim = axis(op.dim, rank(table))
    return at if isinstance(op, aten.Gather) else at[dim : dim + rank(positions)], dim, at


def traced(x: Value, at: Coordinates) -> tuple[Value, Coordinates]:
    """The tensor that an element comes from through any moves, and its coordinates there."""
    while isinstance(op := x.owner, MOVES):
        x, at = op.input, source(op, at)
    return x, at


def step_in_memory(x: Value, dim: int) -> Position | None:
    """How far apart neighbours along an axis lie in the tensor that x is moved from, if that is always the same."""
    along = [Variable.below("position", size) for size in extents(x)]
    base, at = traced(x, tuple(0 if each.extent == 1 else each.index for each in along))
    return stride(flattened(at, extents(base)), along[dim])
