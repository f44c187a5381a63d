"""Activations and other element-wise functions."""

import math

from xdsl.dialects.builtin import UnitAttr

from ...dialects import aten
from ...dialects.aten import AtenOp
from ...dialects.dtypes import F32
from ...dialects.prim.checks import NOT_NEGATIVE
from ...dialects.prim.constant import number_of
from ...dialects.sizes import Sym
from ...dialects.types import Value, dtype, rank, shape
from ..rewrite import Patterns, Rewriter, matched, producer, require, require_f32, users

patterns = Patterns()

CLAMPS = ("aten.relu", "aten.relu6", "aten.hardtanh", "aten.clamp_min", "aten.clamp_max")
_LARGEST_UNROLLED_POWER = 16
_EXP_SATURATES = 20.0
"""From here on, softplus(x) is x in f32."""


def clamp_bounds(op: AtenOp) -> tuple[float | Sym | None, float | Sym | None]:
    if isinstance(op, aten.Relu | aten.Relu6):
        return 0, 6 if isinstance(op, aten.Relu6) else None
    if isinstance(op, aten.Hardtanh):
        return op.min_val, op.max_val
    return getattr(op, "min", None), getattr(op, "max", None)


@patterns.on(*CLAMPS)
def activation_as_clamp(op: AtenOp, b: Rewriter) -> Value:
    given = op.arguments()
    one_sided = isinstance(op, aten.ClampMin | aten.ClampMax)
    low, high = (given.get("min"), given.get("max")) if one_sided else clamp_bounds(op)
    if not dtype(op.result).is_float and isinstance(op, aten.Hardtanh):
        low, high = int(op.min_val), int(op.max_val)
    return b.clamp(b.cast(op.input, dtype(op.result)), low, high)


@patterns.on("aten.clamp.Tensor")
def clamp_by_tensors(op: AtenOp, b: Rewriter) -> Value:
    x = op.input if op.min is None else b.maximum(op.min, op.input)
    return x if op.max is None else b.minimum(op.max, x)


@patterns.on("aten.hardsigmoid")
def hardsigmoid(op: AtenOp, b: Rewriter) -> Value:
    return b.clamp(b.mul(b.add(op.input, 3.0), 1 / 6), 0, 1)


@patterns.on("aten.hardswish")
def hardswish_outside_xnnpack(op: AtenOp, b: Rewriter) -> Value:
    matched(dtype(op.input) is not F32)
    return b.mul(op.input, b.unary("hardsigmoid", op.input))


@patterns.on("aten.silu")
def silu(op: AtenOp, b: Rewriter) -> Value:
    return b.mul(op.input, b.unary("sigmoid", op.input))


@patterns.on("aten.gelu")
def tanh_gelu(op: AtenOp, b: Rewriter) -> Value:
    matched(op.approximate == "tanh" and not b.options.offers("approx_gelu"))
    require_f32(op.input)
    return gelu_by_sigmoid(b, op.input)


def gelu_by_sigmoid(b: Rewriter, x: Value) -> Value:
    """x · (1 + tanh(u)) / 2 = x · sigmoid(2u), which takes fewer passes and keeps its digits for negative x."""
    k = 2 * math.sqrt(2 / math.pi)
    return b.mul(b.unary("sigmoid", b.mul(b.add(b.mul(b.square(x), 0.044715 * k), k), x)), x)


@patterns.on("aten.mish")
def mish(op: AtenOp, b: Rewriter) -> Value:
    """tanh(softplus(x)) = n / (n + 2), with n = eˣ · (eˣ + 2)."""
    e = b.unary("exp", b.clamp(op.input, None, _EXP_SATURATES))
    n = b.mul(b.add(e, 2.0), e)
    return b.mul(b.div(n, b.add(n, 2.0)), op.input)


def _softplus_excess(b: Rewriter, x: Value) -> Value:
    """log(1 + exp(-|x|)). One Newton step, with ELU as expm1, lets a tiny result keep its digits."""
    e = b.unary("exp", b.unary("neg", b.unary("abs", x)))
    u = b.add(e, 1.0)
    rough = b.unary("log", u)
    excess = b.add(rough, b.add(b.mul(b.unary("elu", b.unary("neg", rough)), u), e))
    b.created[-1].attributes[NOT_NEGATIVE] = UnitAttr()
    return excess


@patterns.on("aten.softplus")
def softplus(op: AtenOp, b: Rewriter) -> Value:
    x = b.scale(op.input, op.beta)
    smooth = b.scale(b.add(b.clamp(x, 0), _softplus_excess(b, x)), 1 / op.beta if op.beta else math.inf)
    if op.threshold >= 15 and dtype(x) is F32:  # past 15 the excess is below the rounding of x
        return smooth
    return b.where(b.compare("gt", x, op.threshold), op.input, smooth, dtype(x))


@patterns.on("aten.log_sigmoid")
def log_sigmoid(op: AtenOp, b: Rewriter) -> Value:
    return b.sub(b.clamp(op.input, None, 0), _softplus_excess(b, op.input))


@patterns.on("aten.elu")
def scaled_elu(op: AtenOp, b: Rewriter) -> Value:
    """SELU and CELU."""
    matched((op.scale, op.input_scale) != (1, 1))
    require_f32(op.input)
    require(op.input_scale > 0, "the input scale is not positive")
    if op.input_scale > 1:  # it could make a positive input overflow
        below = b.unary("elu", b.scale(b.clamp(op.input, None, 0), op.input_scale), alpha=op.alpha)
        return b.scale(b.add(b.clamp(op.input, 0), below), op.scale)
    plain = b.unary("elu", b.scale(op.input, op.input_scale), alpha=op.alpha * op.input_scale)
    return b.scale(plain, op.scale / op.input_scale)


@patterns.on("aten.expm1")
def expm1_by_elu(op: AtenOp, b: Rewriter) -> Value:
    """ELU is expm1 below 0, and keeps its digits there. Above, eˣ - 1 = -(e⁻ˣ - 1) · eˣ."""
    require_f32(x := op.input)
    least, clamp = producer(x, "aten.minimum"), producer(x, "aten.clamp")
    limits = map(number_of, least.operands) if least else [clamp and clamp.argument("max")]
    if any(isinstance(each, int | float) and each <= 0 for each in limits):
        return b.unary("elu", x)
    above = b.clamp(x, 0)
    return b.sub(
        b.unary("elu", b.clamp(x, None, 0)), b.mul(b.unary("elu", b.unary("neg", above)), b.unary("exp", above))
    )


@patterns.on("aten.log1p")
def log1p_by_log(op: AtenOp, b: Rewriter) -> Value:
    """XNNPACK's log loses digits near 1. So up to a quarter this is the series of 2 · atanh(x / (2 + x))."""
    require_f32(x := op.input)
    near = b.clamp(x, -0.25, 0.25)
    s = b.div(near, b.add(near, 2.0))
    square, series = b.square(s), b.tensor(2 / 7, F32)
    for coefficient in (2 / 5, 2 / 3, 2.0):
        series = b.add(b.mul(square, series), coefficient)
    return b.add(b.mul(series, s), b.unary("log", b.div(b.add(x, 1.0), b.add(near, 1.0))))


@patterns.on("aten.glu")
def glu(op: AtenOp, b: Rewriter) -> Value:
    half = shape(op.result)[op.dim]
    return b.mul(b.narrow(op.input, op.dim, 0, half), b.unary("sigmoid", b.narrow(op.input, op.dim, half, half)))


@patterns.on("aten.threshold")
def threshold(op: AtenOp, b: Rewriter) -> Value:
    if op.threshold == op.value and dtype(op.input).is_float:
        return b.clamp(op.input, op.threshold)
    return b.where(b.compare("le", op.input, op.threshold), op.value, op.input, dtype(op.result))


@patterns.on("aten.masked_fill.Scalar", "aten.masked_fill.Tensor")
def masked_fill_as_where(op: AtenOp, b: Rewriter) -> Value:
    return b.where(op.mask, op.argument("value"), op.input, dtype(op.result))


@patterns.on("aten.where.self")
def where_on_constant_condition(op: AtenOp, b: Rewriter) -> Value:
    condition = number_of(op.condition)
    matched(condition is not None)
    return b.expand(op.self if condition else op.other, shape(op.result))


@patterns.on("aten.where.self")
def where_as_prelu(op: AtenOp, b: Rewriter) -> Value:
    """where(x > 0, x, w · x), which is what run_decompositions makes of prelu."""
    test, scaled, x = producer(op.condition, "aten.gt.Scalar"), producer(op.other, "aten.mul.Tensor"), op.self
    matched(test and scaled and test.input is x and test.other == 0 and x in scaled.operands)
    slope = scaled.other if scaled.input is x else scaled.input
    require_f32(x)
    dims = (1,) * (rank(x) - rank(slope)) + shape(slope)
    matched(shape(x) == shape(op.result) and all(size == 1 for i, size in enumerate(dims) if i != 1))
    return b.aten("prelu", x.type, x, b.reshape(slope, [-1]))


@patterns.on("aten.square")
def square(op: AtenOp, b: Rewriter) -> Value:
    return b.square(op.input)


@patterns.on("aten.reciprocal")
def reciprocal(op: AtenOp, b: Rewriter) -> Value:
    return b.div(1.0, op.input)


@patterns.on("aten.log2", "aten.log10")
def log_to_another_base(op: AtenOp, b: Rewriter) -> Value:
    """A division gives whole numbers at more powers of the base than a product does, but not at all."""
    require_f32(op.input)
    rounded = any(isinstance(user, aten.Floor | aten.Ceil | aten.Trunc | aten._ToCopy) for user in users(op.result))
    require(not rounded, "its result is rounded, so it must be exact at powers of the base")
    return b.div(b.unary("log", op.input), math.log(2 if isinstance(op, aten.Log2) else 10))


@patterns.on("aten.pow.Tensor_Scalar")
def small_power(op: AtenOp, b: Rewriter) -> Value:
    x, exponent = op.input, op.exponent
    require_f32(x)
    if exponent in (0.5, -0.5):
        return b.unary("sqrt" if exponent > 0 else "rsqrt", x)
    whole = isinstance(exponent, int | float) and float(exponent).is_integer()
    require(whole and abs(exponent) <= _LARGEST_UNROLLED_POWER, "the exponent is not a small whole number, 0.5 or -0.5")
    if exponent == 0:
        return b.full(shape(x), 1, dtype(x))
    result = x
    for bit in bin(abs(int(exponent)))[3:]:
        result = b.mul(b.square(result), x) if bit == "1" else b.square(result)
    return result if exponent > 0 else b.div(1.0, result)


@patterns.on("aten.trunc")
def trunc(op: AtenOp, b: Rewriter) -> Value:
    require_f32(op.input)
    return b.add(b.unary("floor", b.clamp(op.input, 0)), b.unary("ceil", b.clamp(op.input, None, 0)))
