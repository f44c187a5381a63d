"""Max pooling on the runtime's one kernel for it, which also gives indices, and which passes over NaN."""

import math

from xdsl.dialects.builtin import UnitAttr

from ...dialects import aten
from ...dialects.aten import AtenOp
from ...dialects.dtypes import F32, I64
from ...dialects.types import Value, dtype, members, shape, tensor_type, tuple_type, with_shape
from ..analysis import geometry
from ..rewrite import Patterns, Rewriter, matched
from .arithmetic import inheriting_reason

patterns = Patterns()

_MENDED = "prim.nan_is_added"


def _pool(b: Rewriter, op: AtenOp, x: Value) -> Value:
    g, dims = geometry.of_pooling(op), shape(members(op.result.type)[0])
    type = tuple_type([with_shape(x, dims), tensor_type(dims, I64)])
    both = b.aten("max_pool2d_with_indices", type, x, g.kernel, g.stride, g.before, g.dilation, op.ceil_mode)
    return inheriting_reason(op, both)


@patterns.on("aten.max_pool2d")
def max_pool_kernel(op: AtenOp, b: Rewriter) -> Value:
    return b.item(_pool(b, op, op.input), 0)


@patterns.on(aten.MaxPool2dWithIndices)
def max_pool_that_keeps_nan(op: AtenOp, b: Rewriter) -> list[Value]:
    """In torch the last NaN of a window wins. A second pooling finds it. Guards keep NaN from other poolings of f32."""
    x = op.input
    matched(_MENDED not in op.attributes and dtype(x).is_float and (b.is_exact or dtype(x) is not F32))
    plain = _pool(b, op, x)
    b.created[-1].attributes[_MENDED] = UnitAttr()
    height, width = shape(x)[-2:]
    positions = b.add(b.mul(b.unsqueeze(b.arange(height), 1), width), b.arange(width))
    last = b.item(_pool(b, op, b.where(b.compare("ne", x, x), positions, -1, I64)), 0)
    has_nan = b.compare("ge", last, 0)
    return [b.where(has_nan, math.nan, b.item(plain, 0), dtype(x)), b.where(has_nan, last, b.item(plain, 1), I64)]
