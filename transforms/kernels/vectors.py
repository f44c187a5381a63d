"""A vector in a register, with the arithmetic that writes its ops."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Protocol

from xdsl.dialects import arith, math, vector
from xdsl.dialects.builtin import DenseArrayBase, StringAttr, VectorType, i64
from xdsl.ir import Attribute, Operation

from ...dialects import gen
from ...dialects.dtypes import BOOL, F32, HALVES, I8, DType
from ...dialects.types import Value
from .indices import Index

NO_FAST_MATH: Mapping[str, Attribute] = {"fastmath": arith.FastMathFlagsAttr("none")}
NO_OVERFLOW_FLAGS: Mapping[str, Attribute] = {"overflowFlags": arith.IntegerOverflowAttr("none")}
_FUNCTIONS = {op.name.removeprefix("math."): op for op in math.Math.operations}


class Writer(Protocol):
    """What a vector needs of the code that it is part of."""

    def op(
        self, op: type[Operation], operands: Sequence[Value], type: Attribute, properties: Mapping[str, Attribute] = ...
    ) -> Value: ...

    def vector_type(self, element: DType) -> Attribute: ...

    def splat(self, number: float | Index, element: DType = ...) -> Vector: ...


class Vector:
    """A number that meets it is taken to be in every lane."""

    __slots__ = ("code", "dtype", "value")

    def __init__(self, code: Writer, value: Value, element: DType):
        self.code, self.value, self.dtype = code, value, element

    def like(self, other: Operand) -> Vector:
        return other if isinstance(other, Vector) else self.code.splat(other, self.dtype)

    def _with(self, op: type[Operation], *others: Operand, properties: Mapping[str, Attribute]) -> Vector:
        operands = [self.value, *(self.like(each).value for each in others)]
        return Vector(self.code, self.code.op(op, operands, self.value.type, properties), self.dtype)

    def _arithmetic(self, of_floats: type[Operation], of_integers: type[Operation], other: Operand) -> Vector:
        if self.dtype is F32:
            return self._with(of_floats, other, properties=NO_FAST_MATH)
        wraps = of_integers in (arith.AddiOp, arith.SubiOp, arith.MuliOp)
        return self._with(of_integers, other, properties=NO_OVERFLOW_FLAGS if wraps else {})

    def __add__(self, other: Operand) -> Vector:
        return self._arithmetic(arith.AddfOp, arith.AddiOp, other)

    def __sub__(self, other: Operand) -> Vector:
        return self._arithmetic(arith.SubfOp, arith.SubiOp, other)

    def __mul__(self, other: Operand) -> Vector:
        return self._arithmetic(arith.MulfOp, arith.MuliOp, other)

    def __truediv__(self, other: Operand) -> Vector:
        return self._with(arith.DivfOp, other, properties=NO_FAST_MATH)

    def __rtruediv__(self, other: float) -> Vector:
        return self.like(other) / self

    def __neg__(self) -> Vector:
        return self._with(arith.NegfOp, properties=NO_FAST_MATH) if self.dtype is F32 else self.like(0) - self

    def __and__(self, other: Operand) -> Vector:
        return self._with(arith.AndIOp, other, properties={})

    def __or__(self, other: Operand) -> Vector:
        return self._with(arith.OrIOp, other, properties={})

    def __xor__(self, other: Operand) -> Vector:
        return self._with(arith.XOrIOp, other, properties={})

    def __invert__(self) -> Vector:
        return self ^ (True if self.dtype is BOOL else -1)

    def maximum(self, other: Operand) -> Vector:
        return self._arithmetic(arith.MaximumfOp, arith.MaxSIOp, other)

    def minimum(self, other: Operand) -> Vector:
        return self._arithmetic(arith.MinimumfOp, arith.MinSIOp, other)

    def fma(self, factor: Operand, addend: Operand) -> Vector:
        """self · factor + addend, rounded once."""
        return self._with(vector.FMAOp, factor, addend, properties={})

    def apply(self, function: str, *others: Operand) -> Vector:
        """A function of the math dialect or of `gen.apply`."""
        if function in gen.vectors.FUNCTIONS:
            return self._with(gen.Apply, *others, properties={"function": StringAttr(function)})
        return self._with(_FUNCTIONS[function], properties=NO_FAST_MATH)

    def compare(self, relation: str, other: Operand) -> Vector:
        if self.dtype in HALVES:  # a number is rounded first, as in torch
            return self.to(F32).compare(relation, self.like(other).to(F32))
        operands, type = [self.value, self.like(other).value], self.code.vector_type(BOOL)
        return Vector(self.code, self.code.op(gen.Compare, operands, type, {"relation": StringAttr(relation)}), BOOL)

    def select(self, if_true: Vector, if_false: Operand) -> Vector:
        operands = [self.value, if_true.value, if_true.like(if_false).value]
        return Vector(self.code, self.code.op(gen.Select, operands, if_true.value.type), if_true.dtype)

    def to(self, element: DType) -> Vector:
        if element is self.dtype:
            return self
        if F32 not in (self.dtype, element) and (self.dtype in HALVES or element in HALVES):
            return self.to(F32).to(element)
        return Vector(self.code, self.code.op(gen.Convert, [self.value], self.code.vector_type(element)), element)

    def rounded_to_byte(self) -> Vector:
        return Vector(self.code, self.code.op(gen.RoundToByte, [self.value], self.code.vector_type(I8)), I8)

    def shuffle(self, other: Vector, lanes: Sequence[int]) -> Vector:
        """The lanes of `other` are counted after its own."""
        return self._with(vector.ShuffleOp, other, properties={"mask": DenseArrayBase.from_list(i64, lanes)})

    def picked(self, other: Vector, lanes: Sequence[int]) -> Vector:
        """As `shuffle`, into a vector of any length. A register holds twice the usual lanes of f16."""
        type, mask = VectorType(self.dtype.element, [len(lanes)]), {"mask": DenseArrayBase.from_list(i64, lanes)}
        return Vector(self.code, self.code.op(vector.ShuffleOp, [self.value, other.value], type, mask), self.dtype)

    def filled(self, scalar: Value) -> Vector:
        """A vector of this one's type."""
        return Vector(self.code, self.code.op(vector.BroadcastOp, [scalar], self.value.type), self.dtype)

    def extract(self, lane: int) -> Value:
        return self.code.op(vector.ExtractOp, [self.value], self.dtype.element, _position(lane))

    def insert(self, scalar: Value, lane: int) -> Vector:
        inserted = self.code.op(vector.InsertOp, [scalar, self.value], self.value.type, _position(lane))
        return Vector(self.code, inserted, self.dtype)

    def reduce(self, kind: vector.CombiningKindFlag) -> Value:
        properties = {"kind": vector.CombiningKindAttr(kind), **NO_FAST_MATH}
        return self.code.op(vector.ReductionOp, [self.value], self.dtype.element, properties)


Operand = Vector | Index | float


def _position(lane: int) -> dict[str, Attribute]:
    return {"static_position": DenseArrayBase.from_list(i64, [lane])}
