"""A weight that many layers use, as in an unrolled LSTM, kept in memory once."""

from ...dialects.aten import AtenOp
from ...dialects.sizes import product
from ...dialects.types import Value, shape
from ...ir.stages import DECOMPOSED
from ..analysis.layers import Layer
from ..rewrite import PatternPass, Patterns, Rewriter, per_sweep, require

patterns = Patterns()

_MOST_PACKED_BYTES = 64 << 20
_FEWEST_USES = 16


@per_sweep
def _use_count(b: Rewriter, weight: Value) -> int:
    return weight.uses.get_length()


@patterns.on("aten.linear")
def reused_weight_on_the_left(op: AtenOp, b: Rewriter) -> Value:
    """XNNPACK packs a copy of a filter for each node that uses it, but reads the left side of a product in place."""
    layer = Layer.of(op)
    uses = _use_count(b, op.weight)
    wasteful = uses >= _FEWEST_USES and uses * layer.weight.nbytes > _MOST_PACKED_BYTES
    require(wasteful, "the packed copies are few or small")
    rows = b.reshape(op.input, (product(shape(op.input)[:-1]), layer.inputs))
    result = b.permute(b.matmul(op.weight, b.permute(rows, (1, 0))), (1, 0))
    return b.affine(b.reshape(result, shape(op.result)), None, op.bias)


class ShareWeights(PatternPass):
    """Keeps a recurrent layer's weight from being packed once for every step."""

    name = "share-weights"
    needs = DECOMPOSED
    patterns = patterns
