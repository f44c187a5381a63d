"""What an op does to the axes of its input."""

from typing import NamedTuple

from ...dialects import aten, shapes
from ...dialects.aten import AtenOp
from ...dialects.shapes import slice_bounds
from ...dialects.sizes import Dim, Shape, largest
from ...dialects.types import axis, rank, shape
from ..rewrite import matched, users


class Window(NamedTuple):
    """A slice, counted from the front and clipped. The arguments of `Builder.narrow`."""

    dim: int
    start: Dim
    length: Dim
    step: int


def window(op: AtenOp) -> Window:
    dim = axis(op.dim, rank(op.input))
    # A start beyond a varying size gives an empty slice whether it is clipped or not.
    plain = isinstance(op.start, int) and op.start >= 0 and not isinstance(shape(op.input)[dim], int)
    start = op.start if plain else slice_bounds(shape(op.input)[dim], op.start, None)[0]
    return Window(dim, start, shape(op.result)[dim], int(op.step))


def order(op: AtenOp) -> tuple[int, ...]:
    """A permute's axes, counted from the front."""
    return tuple(axis(dim, rank(op.input)) for dim in op.dims)


def reduced_axes(op: AtenOp) -> tuple[int, ...]:
    return shapes.axes(op.dim, rank(op.input))


def only_centres(mean: AtenOp) -> bool:
    """Whether a mean serves for nothing but to be subtracted from its own input, as in a norm."""
    is_subtracted = all(isinstance(user, aten.SubTensor) and user.input is mean.input for user in users(mean.result))
    return is_subtracted and mean.keepdim


def padding_by_axis(amounts: tuple[Dim, ...], count: int) -> dict[int, tuple[Dim, Dim]]:
    """torch lists (before, after) pairs from the last axis backwards."""
    return {count - 1 - i // 2: (amounts[i], amounts[i + 1]) for i in range(0, len(amounts), 2)}


class Segment(NamedTuple):
    """Axes of a view's input that hold the same elements as some axes of its result."""

    sources: list[int]
    targets: list[int]


def segments(old: Shape, new: Shape) -> list[Segment]:
    """The finest such division. A new axis of size 1 joins the segment before it; a dropped one is in none."""
    found: list[Segment] = []
    i = j = 0
    while j < len(new):
        if new[j] == 1 and not (i < len(old) and old[i] == 1):
            if not found:
                found.append(Segment([], []))
            found[-1].targets.append(j)
            j += 1
        elif i < len(old) and old[i] == 1 and new[j] != 1:
            i += 1
        else:
            segment = Segment([], [])
            left: Dim = 1
            right: Dim = 1
            while not (segment.sources and segment.targets and left == right):
                if not segment.sources or (segment.targets and largest(left) < largest(right)):
                    matched(i < len(old))
                    segment.sources.append(i)
                    left, i = left * old[i], i + 1
                else:
                    matched(j < len(new))
                    segment.targets.append(j)
                    right, j = right * new[j], j + 1
            found.append(segment)
    return found
