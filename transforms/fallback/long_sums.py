"""Long sums on the runtime's kernels, which add one term after the other in f32, and so drift where torch does not."""

from ...dialects import aten
from ...dialects.aten import AtenOp
from ...dialects.dtypes import F32, F64
from ...dialects.sizes import Dim, bounds, product
from ...dialects.types import Value, dtype, numel, rank, shape, tensor_type
from ..analysis.axes import reduced_axes
from ..decompose.reductions import log_softmax_by_its_terms
from ..rewrite import Patterns, Rewriter, matched
from .arithmetic import inheriting_reason

patterns = Patterns()

_MOST_TERMS = 512
"""At worst, on so many equal numbers, the error is 1e-5."""


def _require_long(x: Value, count: Dim) -> None:
    matched(dtype(x) is F32 and bounds(count)[1] > _MOST_TERMS)


@patterns.on("aten.cumsum", "aten._softmax")
def along_one_axis_in_f64(op: AtenOp, b: Rewriter) -> Value:
    _require_long(op.input, shape(op.input)[op.dim] if rank(op.input) else 1)
    wide = b.cast(op.input, F64)
    result = b.softmax(wide, op.dim) if isinstance(op, aten._Softmax) else b.unary("cumsum", wide, dim=op.dim)
    return b.cast(inheriting_reason(op, result), F32)


@patterns.on("aten.sum.dim_IntList", "aten.mean.dim")
def reduction_in_f64(op: AtenOp, b: Rewriter) -> Value:
    over = reduced_axes(op)
    _require_long(op.input, count := product(shape(op.input)[dim] for dim in over))
    total = inheriting_reason(op, b.sum(b.cast(op.input, F64), over, op.keepdim))
    return b.cast(b.div(total, count) if isinstance(op, aten.MeanDim) else total, F32)


@patterns.on("aten.prod", "aten.prod.dim_int")
def product_in_f64(op: AtenOp, b: Rewriter) -> Value:
    has_axis = isinstance(op, aten.ProdDimInt) and rank(op.input)
    _require_long(op.input, shape(op.input)[op.dim] if has_axis else numel(op.input))
    arguments = {**op.arguments(), "self": b.cast(op.input, F64), "dtype": None}
    return b.cast(inheriting_reason(op, b.aten(type(op), tensor_type(shape(op.result), F64), **arguments)), F32)


@patterns.on("aten._log_softmax")
def log_softmax_by_its_sum(op: AtenOp, b: Rewriter) -> Value:
    """The kernel takes no f64."""
    x = op.input
    _require_long(x, shape(x)[op.dim] if rank(x) else 1)
    return b.cast(log_softmax_by_its_terms(b, b.cast(x, F64), op.dim), F32)
