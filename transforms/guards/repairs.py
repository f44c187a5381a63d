"""Ops rewritten so that XNNPACK's nodes give torch's results over their operands' whole ranges.

Each gives None where the plain node is right. Every clamp passes NaN on, so `clamp(x, 0, 0)` carries x's NaNs alone.
"""

import math
from collections.abc import Callable

from xdsl.ir import Operation

from ...dialects import shapes
from ...dialects.aten import AtenOp
from ...dialects.dtypes import F32
from ...dialects.prim.constant import number_of
from ...dialects.types import Value, shape
from ...ir.builder import Builder
from ..analysis.intervals import LARGEST, Range
from ..rewrite import users, with_operands

Repair = Callable[..., Value | None]
BY_OP: dict[str, Repair] = {}

_LARGEST_EXPONENT = 88.0
_LARGEST_RADICAND = 2.0**124
_LARGEST_LOGIT, _SIGMOID_SATURATES = 2.0**80, 128.0


def _repairs(*names: str) -> Callable[[Repair], Repair]:
    def register(repair: Repair) -> Repair:
        BY_OP.update(dict.fromkeys(names, repair))
        return repair

    return register


def _with_nans(b: Builder, result: Value, x: Value, found: Range) -> Value:
    return b.add(result, b.clamp(x, 0, 0)) if found.nan else result


def _beyond_finite(b: Builder, x: Value) -> Value:
    """NaN and +inf as they are, and 0 for all else."""
    return b.clamp(b.sub(x, LARGEST), 0)


@_repairs("aten.exp")
def exp(op: AtenOp, b: Builder, x: Range) -> Value | None:
    """The node overflows at 88.4, where torch does at 88.7, so eˣ = (e^(x/2))². On x86 it turns NaN into 0."""
    if x.high > _LARGEST_EXPONENT:
        return _with_nans(b, b.square(b.unary("exp", b.mul(op.input, 0.5))), op.input, x)
    return _with_nans(b, b.unary("exp", op.input), op.input, x) if x.nan else None


@_repairs("aten.log")
def log(op: AtenOp, b: Builder, x: Range) -> Value | None:
    """The node is wrong from 2.4e38 on, and on NaN. What lies above a limit gets a logarithm of its own."""
    if x.high <= _LARGEST_RADICAND:
        return _with_nans(b, b.unary("log", op.input), op.input, x) if x.nan else None
    lower = b.clamp(op.input, None, _LARGEST_RADICAND)
    upper = b.clamp(b.mul(op.input, 1 / _LARGEST_RADICAND), 1, 16)
    return b.add(b.add(b.unary("log", lower), b.unary("log", upper)), _beyond_finite(b, op.input))


@_repairs("aten.sqrt")
def sqrt(op: AtenOp, b: Builder, x: Range) -> Value | None:
    """On x86 the node is wrong from 8.5e37 on, and gives NaN for +inf."""
    if x.high <= _LARGEST_RADICAND:
        return None
    smaller = b.clamp(b.mul(op.input, 1 / 16), None, _LARGEST_RADICAND)
    return b.add(b.mul(b.unary("sqrt", smaller), 4.0), _beyond_finite(b, op.input))


@_repairs("aten.rsqrt")
def rsqrt(op: AtenOp, b: Builder, x: Range) -> Value | None:
    """On x86 the node gives NaN for 0, and is wrong from 8.5e37 on."""
    if x.has_zero or (x.high > _LARGEST_RADICAND and x.least < 1 / _LARGEST_RADICAND * 4):
        return b.div(1.0, sqrt(op, b, x) or b.unary("sqrt", op.input))
    return b.mul(b.unary("rsqrt", b.mul(op.input, 1 / 16)), 0.25) if x.high > _LARGEST_RADICAND else None


@_repairs("aten.sigmoid")
def sigmoid(op: AtenOp, b: Builder, x: Range) -> Value | None:
    """With AVX-512 the node gives NaN for a number as large as a mask of -1e30."""
    if x.magnitude <= _LARGEST_LOGIT:
        return None
    return b.unary("sigmoid", b.clamp(op.input, -_SIGMOID_SATURATES, _SIGMOID_SATURATES))


@_repairs("aten.maximum", "aten.minimum")
def extreme(op: AtenOp, b: Builder, left: Range, right: Range) -> Value | None:
    """On x86 the node keeps the NaN of one operand only."""
    if not (left.nan or right.nan):
        return None
    result = b.binary(type(op), op.input, op.other)
    return _with_nans(b, _with_nans(b, result, op.input, left), op.other, right)


@_repairs("aten.sum.dim_IntList", "aten.mean.dim")
def total(op: AtenOp, b: Builder, x: Range) -> Value | None:
    """Most sums are products with ones, whose NaN becomes -inf with SME."""
    if x.is_within(LARGEST):
        return None
    result = with_operands(b, op, op.result.type, [op.input])
    if x.low >= 0:
        return b.sub(result, b.clamp(result, None, 0))
    opposite = with_operands(b, op, op.result.type, [b.unary("neg", op.input)])
    return b.sub(result, b.clamp(b.add(opposite, LARGEST), None, 0))


@_repairs("aten.mul.Tensor", "aten.div.Tensor")
def scale_of_one(op: AtenOp, b: Builder, _: Range, scale: Range) -> Value | None:
    """A formula's own precaution against overflow goes where the ranges show that it does nothing."""
    return op.input if scale[:3] == (1, 1, False) and op.input.type == op.result.type else None


@_repairs("aten.where.self")
def mask_scores_by_bounds(op: AtenOp, b: Builder, _: Range, if_true: Range, if_false: Range) -> Value | None:
    """No repair, but a gain where no score is NaN: masked_fill as min and max against bounds from the mask alone."""
    fills = [number_of(op.self), number_of(op.other)]
    if if_true.nan or if_false.nan or fills.count(None) != 1 or not _feeds_softmax(op.result):
        return None
    x, fill = (op.self, fills[1]) if fills[0] is None else (op.other, fills[0])
    if not fill < 0 or shapes.broadcast(shape(op.condition), shape(x)) != shape(op.result):
        return None

    def bound(elsewhere: float) -> Value:
        return b.where(op.condition, *((elsewhere, fill) if x is op.self else (fill, elsewhere)), F32)

    lowered = b.minimum(bound(math.inf), x)
    return lowered if fill == -math.inf else b.maximum(bound(-math.inf), lowered)


def _feeds_softmax(scores: Value, steps: int = 4) -> bool:
    def passes_on(user: Operation) -> bool:
        family = getattr(user, "family", None)
        through = family in ("add", "sub", "mul", "div", "view", "permute", "where", "minimum", "maximum", "_to_copy")
        softmax = family in ("_softmax", "_log_softmax", "amax", "exp")
        return softmax or (through and steps > 0 and _feeds_softmax(user.results[0], steps - 1))

    return all(map(passes_on, users(scores)))
