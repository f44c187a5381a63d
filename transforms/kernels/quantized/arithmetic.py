"""Quantize and dequantize ops as element-wise arithmetic, which then joins the kernels around it."""

import numpy as np

from ....dialects import aten, gen, prim, traits, xnnpack
from ....dialects.dtypes import I8
from ....dialects.prim.constant import blob_of
from ....dialects.types import Value
from ...analysis.quantized_activations import round_trip, static_type, type_after
from ...analysis.quantized_constants import quantized_constant
from ...canonicalize import qdq_arithmetic
from ...rewrite import Patterns, Rewriter, matched, per_sweep, producer, users
from ..coverage import require_plain_values
from ..kinds import tensors_of

patterns = Patterns()

_LAYERS = (gen.IntegerLinear.name, gen.IntegerConv2d.name, xnnpack.Conv2d.name, *aten.having(traits.Convolution))
_KEEPING_NUMBERS = (
    *_LAYERS,
    *aten.having(traits.Selects),
    *("aten.add.Tensor", "aten.sub.Tensor", "aten.mul.Tensor", "aten.clamp", "aten.cat", "aten.hardswish"),
    *("aten.sigmoid", "aten.mean.dim", "aten.avg_pool2d"),
)
_FURTHEST = 6


@per_sweep
def _on_a_grid(b: Rewriter) -> set[Value]:
    return set()


def _is_number(b: Rewriter, x: Value, steps: int = _FURTHEST) -> bool:
    """Whether it follows from integers and finite constants in a few steps that make no NaN."""
    if x in _on_a_grid(b):
        return True
    if blob := blob_of(x):
        return blob.dtype is I8 or bool(np.isfinite(blob.array().astype(np.float32)).all())
    if isinstance(layer := x.owner, gen.IntegerLayer):
        return not layer.is_dynamic
    op = producer(x, *_KEEPING_NUMBERS)
    return bool(steps and op) and all(_is_number(b, each, steps - 1) for each in tensors_of(op))


def _stays_float(b: Rewriter, op: prim.Quantize) -> bool:
    """A NaN must pass through the integers, which turn it into one of them."""
    is_undone = all(isinstance(user, prim.Dequantize) and round_trip(user.result) for user in users(op.result))
    return is_undone and _is_number(b, op.input)


def _before_clamps(op: prim.Quantize) -> tuple[Value, float, float]:
    """A clamp only narrows the range of the integers."""
    x, (low, high) = op.input, op.limits
    while (clamp := producer(x, "aten.clamp")) and len(clamp.operands) == 1:
        with np.errstate(all="ignore"):
            bounds = np.array([-np.inf if clamp.min is None else clamp.min, np.inf if clamp.max is None else clamp.max])
            least, most = np.rint(bounds.astype(np.float32) * np.float32(1 / op.scale)) + op.zero_point
        if not least <= most:
            break
        x, low, high = clamp.input, float(np.clip(least, low, high)), float(np.clip(most, low, high))
    return x, low, high


def _is_sum(x: Value) -> bool:
    """Whether it comes from a layer, and so lies halfway between two steps only by chance."""
    while op := producer(x, "aten.permute", "aten.view"):
        x = op.input
    return producer(x, *_LAYERS) is not None


@patterns.on(prim.Quantize)
def quantize(op: prim.Quantize, b: Rewriter) -> Value:
    """After a layer the zero point is added before the rounding, so that it can join the bias."""
    require_plain_values(op)
    if not static_type(op):
        return qdq_arithmetic.quantize(op, b)
    matched(not _stays_float(b, op))
    x, low, high = _before_clamps(op)
    steps = b.mul(x, 1 / op.scale)
    steps = steps if _is_sum(x) else b.unary("round", steps)
    return b.cast(b.unary("round", b.clamp(b.add(steps, float(op.zero_point)), low, high)), I8)


@patterns.on(prim.Dequantize)
def dequantize(op: prim.Dequantize, b: Rewriter) -> Value:
    """Integers that no layer reads are never made, and what is rounded to the same grid again is rounded only then.

    A linear layer that is left to XNNPACK keeps its weight short.
    """
    require_plain_values(op)
    if constant := quantized_constant(op.result):
        matched(not any(isinstance(user, aten.Linear) and user.weight is op.result for user in users(op.result)))
        return b.constant(constant.real())
    if trip := round_trip(op.result):
        if type_after(op.result) == trip[1] and op.input.has_one_use():
            return trip[0]
        x, low, high = _before_clamps(producer(op.input, "prim.quantize"))
        steps = b.clamp(b.mul(x, 1 / op.scale), low - op.zero_point, high - op.zero_point)
        result = b.mul(b.unary("round", steps), op.scale)
    else:
        result = qdq_arithmetic.dequantized(b, op.input, op.scale, op.zero_point)
    _on_a_grid(b).update([result] if static_type(op) else ())
    return result


@patterns.on(prim.ChooseQparams)
def choose_qparams(op: prim.ChooseQparams, b: Rewriter) -> list[Value]:
    """For what is rounded on each call, but not by a layer."""
    require_plain_values(op)
    return qdq_arithmetic.choose_qparams(op, b)
