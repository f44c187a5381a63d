"""Ways round what an older version of the runtime lacks or gets wrong."""

from ...dialects import xnnpack
from ...dialects.aten import BROADCASTING_KERNELS, AtenOp
from ...dialects.schema import SchemaOp
from ...dialects.types import Value, rank
from ..rewrite import Patterns, Rewriter, matched, with_operands
from .arithmetic import inheriting_reason

patterns = Patterns()


def _lacks(b: Rewriter, op: SchemaOp, feature: str) -> bool:
    return feature in op.runtime_features() and not b.options.offers(feature)


@patterns.on(xnnpack.Conv2d, xnnpack.DepthwiseConv2d, xnnpack.ConvTranspose2d)
def bias_after_half_filter(node: xnnpack.Convolution, b: Rewriter) -> Value:
    """Runtime 1.4 misreads or refuses the f32 bias of an f16 filter. A separate sum keeps the file small."""
    matched(_lacks(b, node, "half_filter_with_float_bias"))
    unbiased = b.node(type(node), **{**node.arguments(), "bias": None, "output_min": None, "output_max": None})
    return b.node(xnnpack.Add, unbiased, node.bias, output_min=node.output_min, output_max=node.output_max)


@patterns.on(*BROADCASTING_KERNELS)
def operands_of_one_rank(op: AtenOp, b: Rewriter) -> Value:
    """The kernels of runtime 1.4 fail if the result has more axes than the larger operand."""
    matched(_lacks(b, op, "broadcast_to_higher_rank"))
    operands = [b.with_rank(each, rank(op.result)) for each in op.operands]
    return inheriting_reason(op, with_operands(b, op, op.result.type, operands))
