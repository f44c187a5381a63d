"""Writing the ops on words, each of which holds four bytes."""

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import IntegerAttr, StringAttr
from xdsl.ir import Operation

from .....dialects import gen
from .....dialects.dtypes import I32
from .....dialects.types import Value
from ...indices import Position
from ...vectors import Vector
from ..code import Code

HALVES_OF_A_WORD = ("even_bytes", "odd_bytes")
# The pairs of shuffles of two vectors for which NEON has an instruction each.
ZIPPED = (0, 4, 1, 5), (2, 6, 3, 7)
UNZIPPED = (0, 2, 4, 6), (1, 3, 5, 7)
TRANSPOSED = (0, 4, 2, 6), (1, 5, 3, 7)


class Bytes(NamedTuple):
    """A place in memory of i8."""

    memory: Value
    address: Position

    def after(self, count: Position) -> "Bytes":
        return Bytes(self.memory, self.address + count)

    def load(self, code: Code, words: int | None = None) -> Vector:
        """A whole vector by default. One word fills all lanes."""
        operands, count = [self.memory, code.index(self.address)], {"count": IntegerAttr(words or code.lanes, 64)}
        return Vector(code, code.op(gen.LoadWords, operands, code.vector_type(I32), count), I32)

    def store(self, code: Code, words: Vector) -> None:
        code.effect(gen.StoreWords, words.value, self.memory, code.index(self.address))


def dot(kind: str, *operands: Vector) -> Vector:
    return _computed(gen.Dot, operands, kind=kind)


def accumulated(parts: str, total: Vector, term: Vector) -> Vector:
    return _computed(gen.Accumulate, (total, term), parts=parts)


def widened(halves: Vector) -> Vector:
    """The sum of each word's halves."""
    return dot("halves", halves, halves.like(0x00010001))


def unpacked(part: str, x: Vector) -> Vector:
    return _computed(gen.Unpack, (x,), part=part)


def saturated(floats: Sequence[Vector]) -> Vector:
    return _computed(gen.Saturate, floats)


def _computed(op: type[Operation], operands: Sequence[Vector], **names: str) -> Vector:
    code, properties = operands[0].code, {name: StringAttr(each) for name, each in names.items()}
    return Vector(code, code.op(op, [each.value for each in operands], code.vector_type(I32), properties), I32)
