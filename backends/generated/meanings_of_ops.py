"""What each op in a kernel's loops computes, as a function of its operands on numpy. No array is changed but memory."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from xdsl.dialects import arith, math, memref, vector
from xdsl.ir import Operation

from ...base.errors import CompileError
from ...dialects import gen
from .printer_words import HALVES, PAIR

Array = NDArray[Any]

DTYPES: dict[str, type[np.generic]] = {"f32": np.float32, "i64": np.int64, "i32": np.int32, "i8": np.int8}
DTYPES |= {"i1": np.bool_, **{kind: each.numpy.type for kind, each in HALVES.items()}}
SIGNS: dict[type[Operation], str] = {arith.AddiOp: "+", arith.SubiOp: "-", arith.MuliOp: "*"}
"""Of arithmetic on indices, which needs no call."""
_UNWRITTEN = 0x7FD5_A5C3
"""A NaN with a payload of its own, which arithmetic hands on."""


class OutOfBounds(RuntimeError):
    """A kernel has a bug. An IndexError, in contrast, is for bad input."""


def meaning(op: Operation, kind: str, lanes: int) -> Callable[..., Any]:
    """`kind` is that of the result."""
    kind, lanes = ("vf16", 2 * lanes) if kind == PAIR else (kind, lanes)
    element = DTYPES.get(kind.removeprefix("v"), int)
    match op:
        case arith.MinSIOp() | arith.MaxSIOp() if kind == "index":
            return min if isinstance(op, arith.MinSIOp) else max
        case arith.IndexCastOp():
            return int if kind == "index" else lambda index: np.int64(index).astype(element)
        case arith.CmpiOp() if (name := arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data])[0] != "u":
            return getattr(operator, name.removeprefix("s"))
        case gen.Compare():
            return getattr(operator, op.relation.data)
        case gen.Apply():
            return _FUNCTIONS[op.function.data]
        case gen.Convert():
            return partial(_convert, element)
        case gen.Dot() if op.kind.data == "matrices":
            return _dot_matrices
        case gen.Dot():
            return partial(_dot, _DOT_TYPES[op.kind.data])
        case gen.Accumulate():
            part = np.int16 if op.parts.data == "halves" else np.int32
            return lambda total, term: (total.view(part) + term.view(part)).view(np.int32)
        case gen.Unpack():
            return _PARTS[op.part.data]
        case gen.LoadWords():
            return partial(_load_words, op.count.value.data, lanes)
        case vector.LoadOp():
            return partial(_load, lanes)
        case vector.CreateMaskOp():
            return partial(np.less, np.arange(lanes))
        case vector.BroadcastOp():
            return np.ones(lanes, element).__mul__
        case vector.ExtractOp() if not op.dynamic_position:
            return operator.itemgetter(op.static_position.get_values()[0])
        case vector.InsertOp() if not op.dynamic_position:
            return partial(np.where, np.arange(lanes) == op.static_position.get_values()[0])
        case vector.ShuffleOp():
            picks = np.maximum(op.mask.get_values(), 0)
            return lambda first, second: np.concatenate((first, second))[picks]
        case vector.ReductionOp() if op.acc is None and op.kind.data.value in _COMBINATIONS:
            return partial(_fold, _COMBINATIONS[op.kind.data.value])
    if type(op) not in _PLAIN:
        raise CompileError(f"{op.name} is not an op of kernels")
    return _PLAIN[type(op)]


def scratch(size: int, element: type[np.generic]) -> Array:
    return np.full(size, _UNWRITTEN, np.int32).view(element)[:size]


def comes_from_unwritten_scratch(values: Array) -> bool:
    return bool((np.abs(values).view(np.int32) == _UNWRITTEN).any())


def _outside(memory: Array, start: int, count: int) -> OutOfBounds:
    return OutOfBounds(f"a kernel touches the elements [{start}, {start + count}) of a memref that has {len(memory)}")


def _load(count: int, memory: Array, start: int) -> Array:
    if not 0 <= start <= len(memory) - count:
        raise _outside(memory, start, count)
    return memory[start : start + count].copy()


def _store(values: Array, memory: Array, start: int) -> None:
    if not 0 <= start <= len(memory) - len(values):
        raise _outside(memory, start, len(values))
    memory[start : start + len(values)] = values


def _load_scalar(memory: Array, index: int) -> np.generic:
    if not 0 <= index < len(memory):
        raise _outside(memory, index, 1)
    return memory[index]


def _store_scalar(value: np.generic, memory: Array, index: int) -> None:
    if not 0 <= index < len(memory):
        raise _outside(memory, index, 1)
    memory[index] = value


def _load_first(memory: Array, start: int, mask: Array, others: Array) -> Array:
    count = int(np.count_nonzero(mask))
    return np.concatenate((_load(count, memory, start), others[count:]))


def _store_first(memory: Array, start: int, mask: Array, values: Array) -> None:
    _store(values[mask], memory, start)


def _load_words(count: int, lanes: int, memory: Array, start: int) -> Array:
    words = _load(4 * count, memory, start).view(np.int32)
    return np.repeat(words, lanes) if count == 1 else np.pad(words, (0, lanes - count))


def _dot(types: tuple[type[np.generic], ...], a: Array, b: Array, addend: Array | int = 0) -> Array:
    left, right, result = types
    sums = (a.view(left).astype(np.int64) * b.view(right).astype(np.int64)).reshape(len(a.view(result)), -1).sum(1)
    if result is np.int16 and (sums != sums.astype(result)).any():
        raise RuntimeError("a kernel adds two products that do not fit a half")
    return sums.astype(result).view(np.int32) + addend


def _dot_matrices(a: Array, b: Array, addend: Array) -> Array:
    left, right = (each.view(np.int8).reshape(-1, 2, 8).astype(np.int32) for each in (a, b))
    return (left @ right.swapaxes(1, 2)).reshape(-1) + addend


def _require(index: int, size: int) -> None:
    if not 0 <= index < size:
        raise IndexError(f"index {index} is out of range for a size of {size}")


def _quotient(dividend: int, divisor: int) -> int:
    if dividend < 0 or divisor <= 0:
        raise RuntimeError(f"a kernel divides {dividend} by {divisor} as integers without a sign")
    return dividend // divisor


def _fma(a: Array, b: Array, addend: Array) -> Array:
    """The product is exact in doubles."""
    return (a.astype(np.float64) * b + addend).astype(a.dtype)


def _fold(combine: Callable[[Array, Array], Array], values: Array) -> np.generic:
    """In the order of the C, which shows in a sum's rounding."""
    while half := len(values) // 2:
        values = combine(values[:half], values[half:])
    return values[0]


def _convert(element: Any, values: Array) -> Array:
    """NaN and floats that do not fit give the least i64 or i32, and an i8 is cut from the i32."""
    if values.dtype == np.float32 and np.issubdtype(element, np.integer):
        wide = np.int64 if element is np.int64 else np.int32
        least = np.float32(np.iinfo(wide).min)
        values = np.where(np.abs(values) < -least, values, least).astype(wide)
    return values.astype(element)


def _in_doubles(function: Callable[[Array], Array]) -> Callable[[Array], Array]:
    return lambda values: function(values.astype(np.float64)).astype(np.float32)


_FUNCTIONS: dict[str, Callable[..., Array]] = {
    "gate": lambda x, factor: factor / (1 + _in_doubles(np.exp)(-x)),
    "normal_cdf": _in_doubles(lambda x: torch.special.ndtr(torch.from_numpy(x)).numpy()),
    "decay": _in_doubles(np.exp),
}
_DOT_TYPES = {
    "bytes": (np.int8, np.int8, np.int32),
    "unsigned_bytes": (np.uint8, np.int8, np.int32),
    "halves": (np.int16, np.int16, np.int32),
    "into_halves": (np.uint8, np.int8, np.int16),
}
_PARTS: dict[str, Callable[[Array], Array]] = {
    "even_bytes": lambda x: (x.view(np.int16) << 8 >> 8).view(np.int32),
    "odd_bytes": lambda x: (x.view(np.int16) >> 8).view(np.int32),
    "low_nibbles": lambda x: (x.view(np.int8) << 4 >> 4).view(np.int32),
    "high_nibbles": lambda x: (x.view(np.int8) >> 4).view(np.int32),
}
_COMBINATIONS = {"add": np.add, "maximumf": np.maximum, "minimumf": np.minimum, "or": np.logical_or}
_PLAIN: dict[type[Operation], Callable[..., Any]] = {
    memref.LoadOp: _load_scalar,
    memref.StoreOp: _store_scalar,
    vector.StoreOp: _store,
    vector.MaskedLoadOp: _load_first,
    vector.MaskedStoreOp: _store_first,
    vector.FMAOp: _fma,
    gen.Require: _require,
    gen.StoreWords: lambda words, memory, start: _store(words.view(np.int8), memory, start),
    gen.RoundToByte: lambda values: np.nan_to_num(np.rint(values)).astype(np.int8),
    gen.Saturate: lambda *parts: np.nan_to_num(np.concatenate(parts)).clip(-128, 127).astype(np.int8).view(np.int32),
    gen.Select: np.where,
    arith.DivUIOp: _quotient,
    arith.AddfOp: np.add,
    arith.SubfOp: np.subtract,
    arith.MulfOp: np.multiply,
    arith.DivfOp: np.divide,
    arith.NegfOp: np.negative,
    arith.MaximumfOp: np.maximum,
    arith.MinimumfOp: np.minimum,
    arith.AddiOp: np.add,
    arith.SubiOp: np.subtract,
    arith.MuliOp: np.multiply,
    arith.MaxSIOp: np.maximum,
    arith.MinSIOp: np.minimum,
    arith.AndIOp: operator.and_,
    arith.OrIOp: operator.or_,
    arith.XOrIOp: operator.xor,
    math.AbsFOp: np.abs,
    math.SqrtOp: np.sqrt,
    math.FloorOp: np.floor,
    math.CeilOp: np.ceil,
    math.TruncOp: np.trunc,
    math.RoundEvenOp: np.rint,
    math.ExpOp: _in_doubles(np.exp),
    math.LogOp: _in_doubles(np.log),
    math.TanhOp: _in_doubles(np.tanh),
    math.SinOp: _in_doubles(np.sin),
    math.CosOp: _in_doubles(np.cos),
    math.ErfOp: _in_doubles(lambda values: torch.from_numpy(values).erf().numpy()),
}
