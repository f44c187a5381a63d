"""Products with a long inner axis, in blocks. XNNPACK adds one term after the other, and so its error grows."""

from ...dialects.aten import AtenOp
from ...dialects.prim.constant import blob_of
from ...dialects.sizes import Sym, bounds, depends_on_data, product
from ...dialects.types import Value, rank, shape
from ..analysis.weights import coherent_depth, is_weight
from ..rewrite import Patterns, Rewriter, matched, producer, require, require_f32

patterns = Patterns()

_DEEPEST, _BLOCK = 4096, 1024
"""At worst, on so many equal terms, the error is 4e-5."""


def _in_blocks(b: Rewriter, left: Value, right: Value) -> Value:
    depth = shape(left)[-1]
    blocks = (depth + _BLOCK - 1) // _BLOCK
    spare, count = blocks * _BLOCK - depth, max(rank(left), rank(right))
    left = b.split_axis(b.pad(b.with_rank(left, count), {-1: (0, spare)}), -1, blocks, _BLOCK)
    right = b.split_axis(b.pad(b.with_rank(right, count), {-2: (0, spare)}), -2, blocks, _BLOCK)
    return b.sum(b.matmul(b.move_axis(left, -2, -3), right), [-3])


@patterns.on("aten.matmul")
def long_matmul(op: AtenOp, b: Rewriter) -> Value:
    left, right = op.operands
    depth = shape(left)[-1]
    matched(min(rank(left), rank(right)) >= 2 and bounds(depth)[1] > _DEEPEST)
    matched(not (is_weight(right) and product(shape(right)[:-2]) == 1) and not depends_on_data(depth))
    require_f32(left)
    require(not (isinstance(depth, Sym) and producer(left, "aten._softmax")), "attention must stay in one subgraph")
    return _in_blocks(b, left, right)


@patterns.on("aten.linear")
def long_linear(op: AtenOp, b: Rewriter) -> Value:
    weight = matched(blob_of(op.weight))
    matched(len(weight.shape) == 2 and weight.shape[1] > _DEEPEST)
    require_f32(op.input)
    require(coherent_depth(weight) > _DEEPEST / 2, "its weights' signs differ, so the rounding errors cancel")
    result = _in_blocks(b, b.with_rank(op.input, max(2, rank(op.input))), b.permute(op.weight, (1, 0)))
    return b.affine(b.reshape(result, shape(op.result)), None, op.bias)
