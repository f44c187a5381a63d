"""Reductions and softmax."""

import math

from ...dialects import aten
from ...dialects.aten import AtenOp
from ...dialects.dtypes import BOOL, F32, F64
from ...dialects.types import Value, axis, dtype, rank, shape
from ..analysis.axes import reduced_axes
from ..rewrite import Patterns, Rewriter, matched, require_f32

patterns = Patterns()

REDUCTIONS = ("aten.mean.dim", "aten.sum.dim_IntList", "aten.amax", "aten.amin")
_OVER_ALL_AXES = {"sum": "sum.dim_IntList", "mean": "mean.dim", "max": "amax", "min": "amin"}


@patterns.on(*_OVER_ALL_AXES)
def reduction_over_all_axes(op: AtenOp, b: Rewriter) -> Value:
    return b.reduce(_OVER_ALL_AXES[op.family], b.cast(op.input, dtype(op.result)), range(rank(op.input)))


@patterns.on(*REDUCTIONS)
def reduction_of_one_or_no_element(op: AtenOp, b: Rewriter) -> Value:
    sizes = [shape(op.input)[each] for each in reduced_axes(op)]
    if 0 in sizes:
        return b.full(shape(op.result), math.nan if isinstance(op, aten.MeanDim) else 0, dtype(op.result))
    matched(all(size == 1 for size in sizes))
    return b.reshape(op.input, shape(op.result))


@patterns.on("aten.amin")
def amin_by_amax(op: AtenOp, b: Rewriter) -> Value:
    require_f32(op.input)
    return b.unary("neg", b.reduce("amax", b.unary("neg", op.input), reduced_axes(op), op.keepdim))


@patterns.on("aten.linalg_vector_norm")
def vector_norm(op: AtenOp, b: Rewriter) -> Value:
    x, over, power = b.cast(op.input, dtype(op.result)), reduced_axes(op), op.ord
    if power == 2:
        return b.unary("sqrt", b.sum(b.square(x), over, op.keepdim))
    if power == 0:
        return b.sum(b.cast(b.cast(x, BOOL), dtype(x)), over, op.keepdim)
    if math.isinf(power):
        return b.reduce("amax" if power > 0 else "amin", b.unary("abs", x), over, op.keepdim)
    total = b.sum(b.unary("pow.Tensor_Scalar", b.unary("abs", x), exponent=power), over, op.keepdim)
    # A zero makes the sum of negative powers infinite, and XNNPACK has no root of that.
    return b.unary("pow.Tensor_Scalar", total if power > 0 else b.div(1.0, total), exponent=1 / abs(power))


@patterns.on("aten.softmax.int", "aten.log_softmax.int")
def softmax_in_core_form(op: AtenOp, b: Rewriter) -> Value:
    x = b.cast(op.input, dtype(op.result))
    return b.unary("_softmax" if op.family == "softmax" else "_log_softmax", x, dim=op.dim, half_to_float=False)


@patterns.on("aten._softmax")
def softmax_over_last_axis(op: AtenOp, b: Rewriter) -> Value:
    x, dim = op.input, axis(op.dim, rank(op.input))
    require_f32(x)
    if not rank(x):
        return b.reshape(b.softmax(b.reshape(x, [1])), [])
    matched(dim != rank(x) - 1)
    return b.move_axis(b.softmax(b.move_axis(x, dim, -1)), -1, dim)


@patterns.on("aten._log_softmax")
def log_softmax(op: AtenOp, b: Rewriter) -> Value:
    x = op.input
    if dtype(x) is not F64:  # the kernel does not take doubles
        matched(dtype(x) is F32 and rank(x) and isinstance(shape(x)[op.dim], int))
    return log_softmax_by_its_terms(b, x, op.dim)


def log_softmax_by_its_terms(b: Rewriter, x: Value, dim: int) -> Value:
    """Not log(softmax(x)), which underflows."""
    shifted = b.sub(x, b.reduce("amax", x, [dim], keepdim=True))
    return b.sub(shifted, b.unary("log", b.sum(b.unary("exp", shifted), [dim], keepdim=True)))
