"""Element types, each with its names in torch, MLIR, NumPy and ExecuTorch, and torch's promotion rules."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from typing import Any

import numpy as np
from xdsl.dialects import builtin
from xdsl.dialects.builtin import ComplexType, IntegerType, Signedness
from xdsl.ir import Attribute

BOOLEAN, INTEGER, FLOATING, COMPLEX = range(4)


@dataclass(frozen=True, eq=False, repr=False)
class DType:
    name: str
    """The attribute of the torch module."""
    element: Attribute
    category: int
    scalar_type: int | None
    """ExecuTorch's code, if it has the type."""

    @property
    def is_extension(self) -> bool:
        """Whether NumPy has the type only through ml_dtypes, which is slow to import and which torch does not know."""
        return self.name.startswith(("bfloat", "float8"))

    @cached_property
    def numpy(self) -> np.dtype[Any]:
        return np.dtype(getattr(import_module("ml_dtypes"), self.name) if self.is_extension else self.name)

    @property
    def is_float(self) -> bool:
        return self.category == FLOATING

    @cached_property
    def itemsize(self) -> int:
        bits = re.search(r"\d+", self.name)
        return int(bits[0]) // 8 if bits else 1

    @cached_property
    def _text(self) -> str:
        return str(self.element)

    def __repr__(self) -> str:
        return self._text


def _unsigned(bits: int) -> IntegerType:
    return IntegerType(bits, Signedness.UNSIGNED)


ALL = (
    BOOL := DType("bool", builtin.i1, BOOLEAN, 11),
    U8 := DType("uint8", _unsigned(8), INTEGER, 0),
    I8 := DType("int8", builtin.i8, INTEGER, 1),
    I16 := DType("int16", builtin.i16, INTEGER, 2),
    I32 := DType("int32", builtin.i32, INTEGER, 3),
    I64 := DType("int64", builtin.i64, INTEGER, 4),
    U16 := DType("uint16", _unsigned(16), INTEGER, 27),
    U32 := DType("uint32", _unsigned(32), INTEGER, 28),
    U64 := DType("uint64", _unsigned(64), INTEGER, 29),
    F16 := DType("float16", builtin.Float16Type(), FLOATING, 5),
    BF16 := DType("bfloat16", builtin.BFloat16Type(), FLOATING, 15),
    F32 := DType("float32", builtin.f32, FLOATING, 6),
    F64 := DType("float64", builtin.f64, FLOATING, 7),
    C64 := DType("complex64", ComplexType(builtin.f32), COMPLEX, 9),
    C128 := DType("complex128", ComplexType(builtin.f64), COMPLEX, 10),
    DType("float8_e5m2", builtin.Float8E5M2Type(), FLOATING, 23),
    DType("float8_e4m3fn", builtin.Float8E4M3FNType(), FLOATING, 24),
    DType("float8_e5m2fnuz", builtin.Float8E5M2FNUZType(), FLOATING, 25),
    DType("float8_e4m3fnuz", builtin.Float8E4M3FNUZType(), FLOATING, 26),
    DType("float8_e8m0fnu", builtin.Float8E8M0FNUType(), FLOATING, None),
)
HALVES = (F16, BF16)
BY_NAME = {each.name: each for each in ALL}
BY_ELEMENT = {each.element: each for each in ALL}


def of_array(array: np.ndarray[Any, Any]) -> DType:
    return _of_numpy(array.dtype)


@cache
def _of_numpy(dtype: np.dtype[Any]) -> DType:
    return BY_NAME[dtype.name]  # NumPy builds the name anew each time


def of_number(number: object) -> DType:
    """The type that a Python number takes when no tensor decides."""
    return BOOL if isinstance(number, bool) else F32 if isinstance(number, float) else I64


def promote(a: DType, b: DType) -> DType:
    """torch.promote_types."""
    if a is b:
        return a
    low, high = sorted((a, b), key=lambda each: (each.category, each.itemsize))
    if high is C64 and low is F64:
        return C128
    if low.category == high.category and low.itemsize == high.itemsize:
        return F32 if low.is_float else I16
    return high


def result_type(tensors: Iterable[tuple[DType, int]], numbers: Iterable[DType] = ()) -> DType:
    """torch.result_type of (dtype, rank) pairs and numbers: lower ranks count only if their category is higher."""
    tensors = list(tensors)
    result: DType | None = None
    for group in ([t for t, rank in tensors if rank], [t for t, rank in tensors if not rank], list(numbers)):
        floor = -1 if result is None else result.category
        for each in group:
            if each.category > floor:
                result = each if result is None else promote(result, each)
    assert result is not None
    return result
