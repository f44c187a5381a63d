"""One form for arithmetic: tensor operands of one dtype, no alpha, and no op that does nothing."""

from __future__ import annotations

from typing import Any

from ...dialects.aten import AtenOp
from ...dialects.dtypes import BOOL, F32, F64, HALVES
from ...dialects.prim.constant import number_of
from ...dialects.types import Value, dtype, is_tensor, shape, tensor_type
from ...ir.builder import common_dtype
from ...ir.sizes import bounds
from ..rewrite.patterns import Patterns, Rewriter, matched, producer, with_operands

patterns = Patterns()

_RELATIONS = ("eq", "ne", "lt", "le", "gt", "ge")
_TO_FLOAT = (
    *("sqrt", "rsqrt", "exp", "expm1", "log", "log2", "log10", "log1p", "logit", "erf", "reciprocal", "sigmoid"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "atan2"),
)
_PROMOTING = (
    *("add.Tensor", "sub.Tensor", "mul.Tensor", "div.Tensor", "div.Tensor_mode", "floor_divide", "maximum", "minimum"),
    *("fmod.Tensor", "fmod.Scalar", "remainder.Tensor", "remainder.Scalar", "clamp", "clamp.Tensor", "square"),
    *("pow.Tensor_Tensor", "pow.Tensor_Scalar", "pow.Scalar", "cumsum", "sum.dim_IntList", "mean.dim", "prod"),
    *("prod.dim_int", "bitwise_and.Tensor", "bitwise_or.Tensor", "bitwise_xor.Tensor", "bitwise_and.Scalar"),
    *("bitwise_or.Scalar", "bitwise_xor.Scalar", "bitwise_left_shift.Tensor", "bitwise_right_shift.Tensor"),
)


@patterns.on("aten.add.Scalar", "aten.sub.Scalar", "aten.mul.Scalar", "aten.div.Scalar", "aten.div.Scalar_mode")
@patterns.on("aten.rsub.Scalar", "aten.rsub.Tensor")
def scalar_as_tensor(op: AtenOp, b: Rewriter) -> Value:
    arguments, element = op.arguments(), dtype(op.result)
    element = F32 if element in HALVES else element  # torch does not round the number to half precision
    x, other = b.cast(op.input, element), b.tensor(arguments["other"], element)
    arguments["self"], arguments["other"] = (other, x) if op.short_name.startswith("rsub") else (x, other)
    name = op.short_name.removeprefix("r").replace("Scalar", "Tensor")
    return b.cast(b.aten(name, tensor_type(shape(op.result), element), **arguments), dtype(op.result))


@patterns.on(*_PROMOTING, *_TO_FLOAT, "aten.where.self", *(f"{name}.Tensor" for name in _RELATIONS))
def promote_operands(op: AtenOp, b: Rewriter) -> Value:
    """With casts written out, neither XNNPACK nor a kernel has to agree with torch on promotion."""
    skipped = int(op.short_name == "where.self")
    promoted = [each for each in op.operands[skipped:] if is_tensor(each)]
    element = (
        common_dtype(*promoted) if op.short_name[:2] in _RELATIONS and op.short_name[2] == "." else dtype(op.result)
    )
    matched(any(dtype(each) is not element for each in promoted))
    operands = [
        b.cast(each, element) if i >= skipped and is_tensor(each) else each for i, each in enumerate(op.operands)
    ]
    return with_operands(b, op, op.result.type, operands)


@patterns.on("aten.add.Tensor", "aten.sub.Tensor")
def alpha_as_mul(op: AtenOp, b: Rewriter) -> Value:
    alpha = op.argument("alpha")
    matched(isinstance(alpha, bool) or alpha != 1)
    return b.binary(op.short_name, op.input, b.mul(op.other, b.tensor(alpha, dtype(op.result))))


@patterns.on("aten.div.Tensor_mode")
def division_without_rounding(op: AtenOp, b: Rewriter) -> Value:
    matched(op.rounding_mode is None)
    return b.div(op.input, op.other)


_ON_BOOLEANS = {"add": "or", "maximum": "or", "bitwise_or": "or", "mul": "and", "minimum": "and", "bitwise_and": "and"}


@patterns.on("add.Tensor", "mul.Tensor", "maximum", "minimum", "bitwise_and.Tensor", "bitwise_or.Tensor")
def boolean_arithmetic_as_logic(op: AtenOp, b: Rewriter) -> Value:
    matched(dtype(op.result) is BOOL)
    return b.binary(f"logical_{_ON_BOOLEANS[op.short_name.split('.')[0]]}", op.input, op.other)


_NEUTRAL: dict[str, Any] = {"add": 0, "sub": 0, "mul": 1, "div": 1, "logical_and": True, "logical_or": False}


@patterns.on("add.Tensor", "sub.Tensor", "mul.Tensor", "div.Tensor", "logical_and", "logical_or")
def drop_neutral_operand(op: AtenOp, b: Rewriter) -> Value:
    name = op.short_name.split(".")[0]
    for x, neutral in [(op.input, op.other), (op.other, op.input)][: 1 if name in ("sub", "div") else 2]:
        if dtype(x) is dtype(op.result) and number_of(neutral) == _NEUTRAL[name]:
            return b.expand(x, shape(op.result))
    return matched(None)


@patterns.on("aten._to_copy")
def drop_needless_cast(op: AtenOp, b: Rewriter) -> Value:
    if dtype(op.input) is dtype(op.result):
        return op.input
    source = matched(producer(op.input, "aten._to_copy")).input
    exact = dtype(source) is BOOL or (dtype(source) in (*HALVES, F32) and dtype(op.input) in (F32, F64))
    matched(exact)
    return b.cast(source, dtype(op.result))


@patterns.on("aten.ge.Scalar")
def positions_are_not_negative(op: AtenOp, b: Rewriter) -> Value:
    """`arange(n) >= 0` is how transformers spells a mask that hides no query."""
    source = producer(op.input, "aten.view")
    positions = matched(producer(source.input if source else op.input, "aten.arange.start_step"))
    matched(positions.step > 0 and bounds(positions.start)[0] >= op.other and not dtype(op.input).is_float)
    return b.full(shape(op.result), True, BOOL)
