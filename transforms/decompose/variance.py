"""Variance and standard deviation."""

import math

from ...dialects import shapes
from ...dialects.aten import AtenOp
from ...dialects.dtypes import F32, HALVES, DType
from ...dialects.sizes import Dim, product
from ...dialects.types import Value, dtype, rank, shape
from ...ir.builder import Operand
from ..rewrite import PatternPass, Patterns, Rewriter, require

patterns = Patterns()

_FAMILIES = ("var", "std", "var_mean", "std_mean")


@patterns.on(*(f"aten.{family}{overload}" for family in _FAMILIES for overload in ("", ".dim", ".correction")))
def decompose_var(op: AtenOp, b: Rewriter) -> Value | list[Value]:
    """var(x) = sum((x - mean(x))²) / max(0, n - correction), in two passes so that a large mean cancels."""
    element = dtype(op.input)
    require(element.is_float, "the input is not real")
    x = b.cast(op.input, F32) if element in HALVES else op.input  # the sum of squares would overflow
    over, keepdim = shapes.axes(getattr(op, "dim", None), rank(x)), getattr(op, "keepdim", False)
    correction = int(op.unbiased) if "unbiased" in op.parameters else op.argument("correction")
    count = product(shape(x)[axis] for axis in over)

    mean = b.mean(x, over, keepdim=True)
    squares = b.sum(b.square(b.sub(x, mean)), over, keepdim)
    spread = b.mul(squares, _inverse_freedom(b, count, 1 if correction is None else correction, dtype(x)))
    spread = b.cast(b.unary("sqrt", spread) if op.family in ("std", "std_mean") else spread, element)
    return [spread, b.cast(b.reshape(mean, shape(spread)), element)] if len(op.returns) == 2 else spread


def _inverse_freedom(b: Rewriter, count: Dim, correction: Operand, element: DType) -> Operand:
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
