"""Arithmetic that the runtime's kernels get wrong, mostly by computing integers in floating point."""

import numpy as np
from xdsl.ir import Operation

from ...base.errors import CompileError
from ...dialects import aten
from ...dialects.aten import AtenOp
from ...dialects.dtypes import BOOL, F32, F64, HALVES, I64, INTEGER
from ...dialects.prim.constant import number_of
from ...dialects.sizes import bounds
from ...dialects.types import Value, axis, dtype, numel, rank, shape
from ...ir.locations import Origin
from ...ir.refusals import DECLINED
from ..rewrite import Patterns, Rewriter, matched, producer, users, with_operands

patterns = Patterns()

_EXACT_IN_F32 = 1 << 24


def inheriting_reason(op: AtenOp, result: Value) -> Value:
    """The report should say why the op that the user wrote was not lowered."""
    if DECLINED in op.attributes and isinstance(result.owner, Operation):
        result.owner.attributes[DECLINED] = op.attributes[DECLINED]
    return result


def _require_integers(op: AtenOp) -> None:
    matched(dtype(op.result).category == INTEGER)


@patterns.on("aten.floor", "aten.ceil", "aten.trunc", "aten.round")
def integers_are_whole(op: AtenOp, b: Rewriter) -> Value:
    """The kernels would round them to f32 on the way."""
    _require_integers(op)
    return op.input


def _truncated_quotient(b: Rewriter, x: Value, divisor: Value) -> Value:
    floored = b.binary("floor_divide", x, divisor)
    rounded_down = b.binary("logical_and", b.compare("lt", floored, 0), b.compare("ne", b.mul(floored, divisor), x))
    return b.add(floored, rounded_down)


@patterns.on("aten.div.Tensor_mode", "aten.fmod.Tensor", "aten.fmod.Scalar")
def integer_division(op: AtenOp, b: Rewriter) -> Value:
    """From floor_divide, the one kernel that divides integers exactly."""
    _require_integers(op)
    x, divisor = op.input, b.tensor(op.argument("other"), dtype(op.result))
    if op.family == "fmod":
        return b.sub(x, b.mul(_truncated_quotient(b, x, divisor), divisor))
    return b.binary("floor_divide", x, divisor) if op.rounding_mode == "floor" else _truncated_quotient(b, x, divisor)


@patterns.on("aten.pow.Tensor_Scalar")
def integer_power(op: AtenOp, b: Rewriter) -> Value:
    """By squaring, since the kernel's floating-point power loses the low bits."""
    _require_integers(op)
    if not isinstance(exponent := op.argument("exponent"), int):
        return b.binary("pow.Tensor_Tensor", op.input, b.tensor(exponent, dtype(op.result)))
    result = op.input if exponent else b.full(shape(op.result), 1, dtype(op.result))
    for bit in bin(exponent)[3:]:
        result = b.mul(b.square(result), op.input) if bit == "1" else b.square(result)
    return result


@patterns.on("aten.pow.Tensor_Tensor", "aten.pow.Scalar")
def integer_power_by_tensor(op: AtenOp, b: Rewriter) -> Value:
    """One squaring for each bit. Outside [0, 64) only the parity counts: larger bases overflow there, or give 0."""
    _require_integers(op)
    element = dtype(op.result)
    base, exponent = b.tensor(op.argument("self"), element), b.cast(op.exponent, I64)
    negative = b.compare("lt", exponent, 0)
    outside = b.binary("logical_or", negative, b.compare("ge", exponent, 64))
    exponent = b.where(outside, b.add(b.binary("bitwise_and.Tensor", exponent, 1), 62), exponent, I64)
    vanishes = b.binary("logical_and", negative, b.compare("gt", b.unary("abs", base), 1))
    result = b.where(vanishes, 0, 1, element)
    for bit in range(6):
        used = b.cast(b.binary("bitwise_and.Tensor", exponent, 1 << bit), BOOL)
        result, base = b.where(used, b.mul(result, base), result, element), b.square(base)
    return result


@patterns.on("aten.clamp")
def clamp_within_dtype(op: AtenOp, b: Rewriter) -> Value:
    """The kernel rejects a bound that its integers cannot hold."""
    _require_integers(op)
    given = op.argument("min"), op.argument("max")
    sides = zip(("min", "max"), given)
    low, high = (_as_torch_takes(op, side, bound) if isinstance(bound, int) else bound for side, bound in sides)
    matched((low, high) != given)
    return b.clamp(op.input, low, high)


def _as_torch_takes(op: AtenOp, side: str, bound: int) -> int:
    """Its releases differ: 2.14 wraps a negative bound of unsigned integers around, and 2.15 ignores it."""
    limits = np.iinfo(dtype(op.result).numpy)
    if limits.min <= bound <= limits.max:
        return bound
    import torch

    extreme = torch.from_numpy(np.array(getattr(limits, side), limits.dtype))
    try:
        return int(extreme.clamp(**{side: bound}))
    except RuntimeError as error:
        raise CompileError(f"{op.name} at {Origin.of(op)} fails in torch on the bound {bound}: {error}") from error


@patterns.on("aten.remainder.Tensor", "aten.remainder.Scalar")
def remainder_with_sign_of_divisor(op: AtenOp, b: Rewriter) -> Value:
    """The kernel gives integers the sign of the dividend, and rounds doubles to floats."""
    x, element = op.input, dtype(op.result)
    matched(element is F64 or not element.is_float)
    divisor = b.tensor(op.argument("other"), element)
    if element is not F64:
        return b.sub(x, b.mul(b.binary("floor_divide", x, divisor), divisor))
    rest = b.binary("fmod.Tensor", x, divisor)
    opposed = b.compare("lt", b.mul(rest, b.unary("sign", divisor)), 0)
    return b.where(opposed, b.add(rest, divisor), rest, element)


@patterns.on("aten.floor_divide", "aten.div.Tensor_mode")
def floor_division_to_whole_numbers(op: AtenOp, b: Rewriter) -> Value:
    """The kernel's quotient can fall a last bit short of a whole number, which a cast would then truncate."""
    matched(dtype(op.result).is_float and getattr(op, "rounding_mode", "floor") == "floor")
    matched(any(not isinstance(user, aten.Round) for user in users(op.result)))
    whole = b.unary("round", inheriting_reason(op, with_operands(b, op, op.result.type, op.operands)))
    if number_of(op.other):
        return whole
    return b.where(b.compare("eq", op.other, 0), b.div(op.input, op.other), whole, dtype(whole))  # 0 // 0 is NaN


@patterns.on("aten.sum.dim_IntList")
def sum_in_full_precision(op: AtenOp, b: Rewriter) -> Value:
    """Over one axis the kernel adds in f32, whatever the dtype. Over two it does not, so one of size 1 is added."""
    x, cast = op.input, producer(op.input, "aten._to_copy")
    matched(dtype(x) not in (F32, *HALVES) and len(op.dim or ()) == 1)
    counts = cast and dtype(cast.input) is BOOL and bounds(numel(x))[1] <= _EXACT_IN_F32
    matched(not counts)
    if not rank(x):
        return x
    total = b.sum(b.unsqueeze(x, -1), [axis(op.dim[0], rank(x)), rank(x)])
    return b.reshape(inheriting_reason(op, total), shape(op.result))
