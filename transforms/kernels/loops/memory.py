"""Loading and storing vectors."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from xdsl.dialects import memref, vector

from ....dialects import gen
from ....dialects.dtypes import BOOL, F32, I8, DType
from ....dialects.types import Value
from ..indices import Coordinates, Position, Variable, flattened, largest, minimum, stride, substituted, variables
from ..vectors import Vector
from ..weights import Packing
from .code import Code


@dataclass(frozen=True)
class Lanes:
    """The lanes that are in use. In lane i the variable is `first + i`, so coordinates that have it name a vector."""

    variable: Variable
    count: Position
    first: Position = 0

    def of(self, x: Position, lane: int) -> Position:
        """A lane beyond the count repeats the last one."""
        return substituted(x, self.variable, self.first + minimum(lane, self.count - 1))

    def vary(self, at: Coordinates) -> bool:
        return any(self.variable in variables(each) for each in at)


ONE = Lanes(Variable("lane", 0, 0), 1)


def vector_at(code: Code, first: Position, count: Position, extent: Position = 0) -> tuple[Position, Lanes]:
    """The positions from `first` on along an axis. If its extent varies, that they lie within it must be kept."""
    if count == 1:
        return first, ONE
    if isinstance(count, int) and isinstance(extent, int):
        lane = Variable("lane", 0, count - 1, serial=-count)
        code.bind_everywhere(lane)
        return first + lane.index, Lanes(lane, count)
    position = Variable.below("lane", extent)
    return code.bind(position), Lanes(position, count, first)


def vectors_along(
    code: Code, extent: Position, width: int | None = None, carried: list[Vector] | None = None
) -> Iterator[tuple[Position, Lanes]]:
    """A loop over an axis in whole vectors, and then what is left. Only a fixed extent can carry values."""
    width = width or code.lanes
    whole = extent // width
    for at in code.loop("column", 0, whole, carried=carried):
        yield vector_at(code, at * width, width, extent)
    yield from last_vector(code, whole * width, extent)


def last_vector(code: Code, first: Position, extent: Position) -> Iterator[tuple[Position, Lanes]]:
    if isinstance(rest := extent - first, int):
        yield from [vector_at(code, first, rest, extent)] if rest else ()
        return
    with code.only_if(code.less(first, extent)):
        count = code.bind(Variable("count", 1, code.lanes), code.index(rest))
        yield vector_at(code, first, count, extent)


@dataclass(frozen=True)
class Buffer:
    """Where the elements of a tensor lie."""

    memory: Value
    address: Callable[[Coordinates], Position]
    dtype: DType = F32

    @staticmethod
    def dense(memory: Value, dims: Coordinates, element: DType = F32) -> Buffer:
        return Buffer(memory, lambda at: flattened(at, dims), element)

    def shifted(self, dim: int, start: Position) -> Buffer:
        """The part from a position on along an axis."""
        return replace(self, address=lambda at: self.address((*at[:dim], at[dim] + start, *at[dim + 1 :])))

    def load(self, code: Code, at: Coordinates, lanes: Lanes) -> Vector:
        """Lanes beyond the count hold any numbers."""
        address, stored = self.address(at), stored_as(self.dtype)
        step = stride(address, lanes.variable)
        if step == 1:
            return load(code, self.memory, lanes.of(address, 0), lanes.count, stored).to(self.dtype)
        result = load_for_all(code, self.memory, lanes.of(address, 0), stored)
        for lane in range(1, 1 if step == 0 else largest(lanes.count)):
            scalar = code.op(memref.LoadOp, [self.memory, code.index(lanes.of(address, lane))], stored.element)
            result = result.insert(scalar, lane)
        return result.to(self.dtype)

    def store(self, code: Code, at: Coordinates, lanes: Lanes, x: Vector) -> None:
        address, x = self.address(at), x.to(stored_as(self.dtype))
        if stride(address, lanes.variable) == 1:
            return store(code, self.memory, lanes.of(address, 0), x, lanes.count)
        for lane in reversed(range(largest(lanes.count))):  # so the last lane in use overwrites those that repeat it
            code.effect(memref.StoreOp, x.extract(lane), self.memory, code.index(lanes.of(address, lane)))


@dataclass(frozen=True)
class Weights:
    """Where a layer's packed weights lie. They are read as f32, a vector of columns at a time."""

    packing: Packing
    memory: Value
    biases: Value | None = None
    """Those that lie apart."""

    def load(self, code: Code, group: Position, depth: Position, column: Position) -> Vector:
        return load(code, self.memory, self.packing.address(group, depth, column), None, self.packing.dtype).to(F32)

    def bias(self, code: Code, group: Position, column: Position) -> Vector:
        if self.biases is not None:
            return load(code, self.biases, self.packing.of_bias.address(group, -1, column))
        return self.load(code, group, -1, column) if self.packing.has_bias else code.splat(0)


def stored_as(element: DType) -> DType:
    return I8 if element is BOOL else element


def load(code: Code, memory: Value, address: Position, count: Position | None = None, element: DType = F32) -> Vector:
    operands, type = [memory, code.index(address)], code.vector_type(element)
    if count in (None, code.lanes):
        return Vector(code, code.op(vector.LoadOp, operands, type), element)
    assert count is not None
    operands += [code.first_lanes(count).value, code.splat(0, element).value]
    return Vector(code, code.op(vector.MaskedLoadOp, operands, type), element)


def load_for_all(code: Code, memory: Value, address: Position, element: DType = F32) -> Vector:
    return code.broadcast(code.op(memref.LoadOp, [memory, code.index(address)], element.element), element)


def store(code: Code, memory: Value, address: Position, x: Vector, count: Position | None = None) -> None:
    if count in (None, code.lanes):
        return code.effect(vector.StoreOp, x.value, memory, code.index(address))
    assert count is not None
    code.effect(vector.MaskedStoreOp, memory, code.index(address), code.first_lanes(count).value, x.value)


def prefetch(code: Code, memory: Value, address: Position) -> None:
    code.effect(gen.Prefetch, memory, code.index(address))


def transposed(rows: list[Vector]) -> list[Vector]:
    """A square, by swapping the off-diagonal blocks of each size in turn."""
    rows, count = list(rows), len(rows)
    for size in (1 << power for power in range(count.bit_length() - 1)):
        upper = [count + lane - size if lane & size else lane for lane in range(count)]
        for at in (row for row in range(count) if not row & size):
            one, other = rows[at], rows[at + size]
            rows[at], rows[at + size] = one.shuffle(other, upper), one.shuffle(other, [lane + size for lane in upper])
    return rows
