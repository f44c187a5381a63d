"""`where` and comparisons between layers. XN01 has neither, but a mask can be numbers, and PReLU selects."""

import math

from ...dialects import aten, traits, xnnpack
from ...dialects.aten import AtenOp
from ...dialects.dtypes import BOOL, F32
from ...dialects.prim.constant import number_of
from ...dialects.sizes import bounds
from ...dialects.types import Value, dtype, is_tensor, nbytes, shape, tensor_type
from ...ir.builder import Operand
from ..analysis.axes import reduced_axes
from ..analysis.magnitudes import is_ordinary
from ..rewrite import Patterns, Rewriter, matched, producer, require, require_f32, require_inexact, with_operands

patterns = Patterns()

_RELATIONS = ("gt", "lt", "ge", "le", "eq", "ne")
_NEGATIONS = ("aten.logical_not", "aten.bitwise_not")
_LARGEST_TRIANGLE = 256 * 256


def is_computed(x: Value) -> bool:
    """Whether XNNPACK makes the value, so that a kernel that read it would end the subgraph."""
    while view := producer(x, "aten.view", "aten.expand"):
        x = view.input
    return isinstance(x.owner, xnnpack.Node)


def _compares_computed(mask: Value, depth: int = 8) -> bool:
    op = mask.owner
    if not (isinstance(op, AtenOp) and depth):
        return False
    operands = list(filter(is_tensor, op.operands))
    return any(_compares_computed(x, depth - 1) if dtype(x) is BOOL else is_computed(x) for x in operands)


def _as_numbers(b: Rewriter, mask: Value) -> Value:
    """1.0 where a mask is true and 0.0 elsewhere. One that follows from the inputs alone is cast ahead of the call."""
    op = mask.owner
    if not (isinstance(op, AtenOp) and _compares_computed(mask)):
        return b.cast(mask, F32)
    if op.family in _RELATIONS:
        return _comparison(b, op.family, op.input, op.argument("other"))
    if isinstance(op, aten._ToCopy):
        return _comparison(b, "ne", op.input, 0.0)
    require(all(dtype(each) is BOOL for each in op.operands if is_tensor(each)), "a kernel computes its mask")
    operands = [_as_numbers(b, each) if is_tensor(each) else each for each in op.operands]
    if op.name in _NEGATIONS:
        return b.sub(1.0, *operands)
    if isinstance(op, aten.LogicalAnd | aten.LogicalOr):
        return b.mul(*operands) if isinstance(op, aten.LogicalAnd) else b.maximum(*operands)
    if isinstance(op, aten.AnyDims | aten.AnyDim):
        return b.clamp(b.sum(operands[0], reduced_axes(op), op.keepdim), 0, 1)
    require(op.has_trait(traits.Selects) or isinstance(op, aten.Expand), "a kernel computes its mask")
    return with_operands(b, op, tensor_type(shape(mask), F32), operands)


def _comparison(b: Rewriter, relation: str, left: Value, other: Operand) -> Value:
    """The ceiling of a difference is 1 or more exactly if that is positive."""
    require_f32(left)
    require_inexact(b)
    right = b.tensor(other, F32)
    is_finite_number = (number := number_of(right)) is not None and math.isfinite(number)
    is_safe = left is not right and is_ordinary(b, left) and (is_finite_number or is_ordinary(b, right))
    require(is_safe, "it compares what may be NaN or infinite")
    difference = b.sub(right, left) if relation in ("lt", "ge") else b.sub(left, right)
    difference = b.unary("abs", difference) if relation in ("eq", "ne") else difference
    holds = b.clamp(b.unary("ceil", difference), 0, 1)
    return b.sub(1.0, holds) if relation in ("ge", "le", "eq") else holds


@patterns.on("aten.where.self")
def where_by_prelu(op: AtenOp, b: Rewriter) -> Value:
    """prelu(-1, x) is -x, and prelu(+0, x) is 0 whatever x holds, so a NaN that is not chosen stays out."""
    require_f32(op.result)
    mask, compares = op.condition, _compares_computed(op.condition)
    require(compares or is_computed(op.self) or is_computed(op.other), "XNNPACK computes none of its operands")
    chosen = _as_numbers(b, mask)

    def negated(x: Value, if_true: bool) -> Value:
        if number_of(x) is not None and not compares:
            return b.where(mask, *((b.unary("neg", x), 0.0) if if_true else (0.0, b.unary("neg", x))), F32)
        # A subtraction never gives -0, which would count as negative.
        return b.node(xnnpack.Prelu, b.sub(0.0, chosen) if if_true else b.sub(chosen, 1.0), x)

    parts = [negated(x, if_true) for x, if_true in ((op.self, True), (op.other, False)) if number_of(x) != 0]
    first, *others = sorted(matched(parts), key=nbytes)
    result = b.unary("neg", first)
    return b.expand(b.sub(result, *others) if others else result, shape(op.result))


@patterns.on("aten._to_copy")
def mask_as_numbers(op: AtenOp, b: Rewriter) -> Value:
    matched((dtype(op.input), dtype(op.result)) == (BOOL, F32) and _compares_computed(op.input))
    return _as_numbers(b, op.input)


@patterns.on("aten.tril")
def tril_as_where(op: AtenOp, b: Rewriter) -> Value:
    require_f32(op.input)
    require(is_computed(op.input), "XNNPACK computes none of its operands")
    rows, columns = shape(op.input)[-2:]
    require(bounds(rows * columns)[1] <= _LARGEST_TRIANGLE, "its mask would be too large")
    reach = b.add(b.unsqueeze(b.arange(rows), 1), op.diagonal)
    return b.where(b.compare("le", b.arange(columns), reach), op.input, 0.0, F32)
