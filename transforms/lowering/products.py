"""Linear layers and matrix products."""

from ...dialects import xnnpack
from ...dialects.aten import AtenOp
from ...dialects.dtypes import F32
from ...dialects.types import Value, rank
from ..analysis.weights import converted, stored_weight
from ..rewrite import Patterns, Rewriter, producer, require_f32

patterns = Patterns()


@patterns.on("aten.linear")
def linear(op: AtenOp, b: Rewriter) -> Value:
    require_f32(op.input)
    filter = b.constant(stored_weight(op.weight, "the weight"))
    bias = op.bias and b.constant(converted(stored_weight(op.bias, "the bias"), F32))
    return b.node(xnnpack.FullyConnected, op.input, filter, bias)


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
