"""Linear layers and matrix products."""

import math

import numpy as np
from xdsl.dialects.builtin import UnitAttr

from ...dialects import xnnpack
from ...dialects.aten import AtenOp
from ...dialects.dtypes import F32
from ...dialects.prim.constant import blob_of
from ...dialects.types import Value, dtype, rank
from ..analysis.intervals import LARGEST
from ..analysis.weights import converted, stored_weight
from ..rewrite import Patterns, Rewriter, matched, producer, require_f32
from .elementwise import clamped

patterns = Patterns()

_KEEPS_NAN = "xnnpack.keeps_nan"


@patterns.on("aten.linear")
def linear(op: AtenOp, b: Rewriter) -> Value:
    require_f32(op.input)
    filter = b.constant(stored_weight(op.weight, "the weight"))
    bias = op.bias and b.constant(converted(stored_weight(op.bias, "the bias"), F32))
    return b.node(xnnpack.FullyConnected, op.input, filter, bias)


@patterns.on(xnnpack.FullyConnected, xnnpack.BatchMatrixMultiply)
@patterns.on(xnnpack.Conv2d, xnnpack.DepthwiseConv2d, xnnpack.ConvTranspose2d)
def product_that_keeps_nan(op: xnnpack.Node, b: Rewriter) -> Value:
    """With SME a NaN result is -inf. So is the result for the negated input then, which for a true -inf is +inf."""
    matched(b.is_exact and _KEEPS_NAN not in op.attributes and dtype(op.input) is F32 and dtype(op.result) is F32)
    limits = op.output_range if isinstance(op, xnnpack.Clamping) else (-math.inf, math.inf)
    arguments = {name: each for name, each in op.arguments().items() if not name.startswith("output_")}
    bias = blob_of(arguments.get("bias"))
    late_bias = arguments.pop("bias") if bias and not np.isfinite(bias.array()).all() else None

    def product(x: Value) -> Value:
        result = b.node(type(op), **{**arguments, "input": x})
        b.created[-1].attributes[_KEEPS_NAN] = UnitAttr()
        return result

    result, opposite = product(op.input), product(b.node(xnnpack.Negate, op.input))
    infinity_or_zero = b.node(xnnpack.Add, opposite, b.tensor(LARGEST, F32), output_max=0.0)
    result = b.node(xnnpack.Subtract, result, infinity_or_zero)
    return clamped(b, b.node(xnnpack.Add, result, late_bias) if late_bias else result, *limits)


@patterns.on("aten.matmul", "aten.mm", "aten.bmm")
def matmul(op: AtenOp, b: Rewriter) -> Value:
    left, right = op.operands
    require_f32(left)
    transpose, count = producer(right, "xnnpack.transpose"), rank(right)
    if transpose and transpose.perm[-2] == count - 1:
        # The depth is the last axis in memory, which the product reads as it is.
        swapped = (*transpose.perm[:-2], transpose.perm[-1], transpose.perm[-2])
        return b.node(xnnpack.BatchMatrixMultiply, left, b.permute(transpose.input, swapped), True)
    return b.node(xnnpack.BatchMatrixMultiply, left, right)
