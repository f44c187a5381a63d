"""Variance and standard deviation."""

import math
from collections.abc import Sequence

from ...dialects import shapes
from ...dialects.aten import AtenOp
from ...dialects.dtypes import F32, HALVES, DType
from ...dialects.sizes import Dim, largest, product
from ...dialects.types import Value, dtype, rank, shape
from ...ir.builder import Operand
from ..rewrite import PatternPass, Patterns, Rewriter, require

patterns = Patterns()

_FAMILIES = ("var", "std", "var_mean", "std_mean")
_HUGE, _LEAST_UNIT = 2.0**64, 2.0**-100


@patterns.on(*(f"aten.{family}{overload}" for family in _FAMILIES for overload in ("", ".dim", ".correction")))
def decompose_var(op: AtenOp, b: Rewriter) -> Value | list[Value]:
    """var(x) = sum((x - mean(x))²) / max(0, n - correction), in two passes so that a large mean cancels."""
    element = dtype(op.input)
    require(element.is_float, "the input is not real")
    x = b.cast(op.input, F32) if element in HALVES else op.input  # the sum of squares would overflow
    over, keepdim = shapes.axes(getattr(op, "dim", None), rank(x)), getattr(op, "keepdim", False)
    correction = int(op.unbiased) if "unbiased" in op.parameters else op.argument("correction")
    count = product(shape(x)[axis] for axis in over)
    share = _inverse_freedom(b, count, 1 if correction is None else correction, dtype(x))

    if op.family in ("std", "std_mean"):
        spread, mean = _deviation(b, x, over, keepdim, share)
    else:
        spread, mean = _variance(b, x, over, keepdim, share)
    spread = b.cast(spread, element)
    return [spread, b.cast(b.reshape(mean, shape(spread)), element)] if len(op.returns) == 2 else spread


def _variance(b: Rewriter, x: Value, over: Sequence[int], keepdim: bool, share: Value | float) -> tuple[Value, Value]:
    """torch adds f32 in f64. Here a power of two near 1 / √n keeps the sum finite wherever the result is."""
    count = largest(product(shape(x)[axis] for axis in over))
    shrink = 0.5 ** math.ceil(math.log2(max(count, 1)) / 2) if dtype(x) is F32 else 1
    mean = b.mean(x, over, keepdim=True)
    squares = b.sum(b.square(b.scale(b.sub(x, mean), shrink)), over, keepdim)
    return b.mul(squares, share / shrink**2 if isinstance(share, int | float) else b.scale(share, shrink**-2)), mean


def _deviation(b: Rewriter, x: Value, over: Sequence[int], keepdim: bool, share: Value | float) -> tuple[Value, Value]:
    """The root fits f32 where the squares do not, so these are taken in units of the mean distance."""
    if dtype(x) is not F32:
        variance, mean = _variance(b, x, over, keepdim, share)
        return b.unary("sqrt", variance), mean

    def mean_size(value: Value) -> Value:
        return b.mean(b.unary("abs", value), over, keepdim=True)

    shrink = b.clamp(b.sub(_HUGE, mean_size(x)), 1 / _HUGE, 1)  # always one of the bounds, so it rounds nothing
    x = b.mul(x, shrink)
    mean = b.mean(x, over, keepdim=True)
    distance = b.sub(x, mean)
    unit = b.clamp(mean_size(distance), _LEAST_UNIT)
    squares = b.sum(b.square(b.div(distance, unit)), over, keepdim=True)
    deviation = b.div(b.mul(b.unary("sqrt", b.mul(squares, share)), unit), shrink)
    kept = [size for axis, size in enumerate(shape(deviation)) if keepdim or axis not in over]
    return b.reshape(deviation, kept), b.div(mean, shrink)


def _inverse_freedom(b: Rewriter, count: Dim, correction: Operand, element: DType) -> Value | float:
    if count == 0:
        return math.nan  # even for a negative correction
    if isinstance(count, int) and isinstance(correction, int | float):
        return 1 / (count - correction) if count > correction else math.inf
    return b.div(1.0, b.clamp(b.sub(b.tensor(count, element), correction), 0))


class DecomposeVar(PatternPass):
    """Writes var, std, var_mean and std_mean as mean, sub, mul and sum."""

    name = "decompose-var"
    leaves_claimed = True
    patterns = patterns
