"""One form for arithmetic: tensor operands of one dtype, no alpha, and no op that does nothing."""

from ...dialects import aten, traits
from ...dialects.aten import AtenOp
from ...dialects.dtypes import BOOL, F32, F64, HALVES
from ...dialects.prim.constant import number_of
from ...dialects.sizes import bounds
from ...dialects.types import Value, dtype, is_tensor, shape, tensor_type
from ...ir.builder import common_dtype
from ..rewrite import Patterns, Rewriter, matched, producer, with_operands

patterns = Patterns()


@patterns.on(aten.FoldsToInput)
def identity(op: AtenOp, b: Rewriter) -> Value:
    """A copy, cast or move that changes nothing, by the op's own folder."""
    return matched(aten.FoldsToInput.fold(op))[0]


@patterns.on("aten.add.Scalar", "aten.sub.Scalar", "aten.mul.Scalar", "aten.div.Scalar", "aten.div.Scalar_mode")
@patterns.on("aten.rsub.Scalar", "aten.rsub.Tensor")
def scalar_as_tensor(op: AtenOp, b: Rewriter) -> Value:
    arguments, element = op.arguments(), dtype(op.result)
    element = F32 if element in HALVES else element  # torch does not round the number to half precision
    x, other = b.cast(op.input, element), b.tensor(arguments["other"], element)
    if op.family == "rsub":
        form, arguments["self"], arguments["other"] = aten.SubTensor, other, x
    else:
        form = aten.DivTensorMode if "rounding_mode" in arguments else op.overload("Tensor")
        arguments["self"], arguments["other"] = x, other
    return b.cast(b.aten(form, tensor_type(shape(op.result), element), **arguments), dtype(op.result))


@patterns.on(traits.Promotes)
def promote_operands(op: AtenOp, b: Rewriter) -> Value:
    """With casts written out, neither XNNPACK nor a kernel has to agree with torch on promotion."""
    skipped = int(isinstance(op, aten.WhereSelf))
    promoted = [each for each in op.operands[skipped:] if is_tensor(each)]
    element = common_dtype(*promoted) if op.has_trait(traits.Predicate) else dtype(op.result)
    matched(any(dtype(each) is not element for each in promoted))
    operands = [b.cast(each, element) if is_tensor(each) else each for each in op.operands[skipped:]]
    return with_operands(b, op, op.result.type, [*op.operands[:skipped], *operands])


@patterns.on("aten.add.Tensor", "aten.sub.Tensor")
def alpha_as_mul(op: AtenOp, b: Rewriter) -> Value:
    """torch does not round the product, so only the sum can overflow. A product that may grow is added in halves."""
    alpha, element = op.argument("alpha"), dtype(op.result)
    matched(isinstance(alpha, bool) or alpha != 1)
    if not element.is_float or not _may_overflow(op.other, alpha):
        return b.binary(type(op), op.input, b.mul(op.other, b.tensor(alpha, element)))
    factor = alpha / 2 if isinstance(alpha, int | float) else b.scale(b.tensor(alpha, element), 0.5)
    half = b.scale(op.other, factor)
    return b.binary(type(op), b.binary(type(op), op.input, half), half)


def _may_overflow(x: Value, factor: Value | float) -> bool:
    if not isinstance(factor, int | float):
        return True
    number = number_of(x)
    return abs(factor) > 1 and (number is None or abs(number * factor) > 1e38)


@patterns.on("aten.div.Tensor_mode")
def division_without_rounding(op: AtenOp, b: Rewriter) -> Value:
    matched(op.rounding_mode is None)
    return b.div(op.input, op.other)


@patterns.on("add.Tensor", "mul.Tensor", "maximum", "minimum", "bitwise_and.Tensor", "bitwise_or.Tensor")
def boolean_arithmetic_as_logic(op: AtenOp, b: Rewriter) -> Value:
    matched(dtype(op.result) is BOOL)
    is_union = op.family in ("add", "maximum", "bitwise_or")
    return b.binary("logical_or" if is_union else "logical_and", op.input, op.other)


@patterns.on("add.Tensor", "sub.Tensor", "mul.Tensor", "div.Tensor", "logical_and", "logical_or")
def drop_neutral_operand(op: AtenOp, b: Rewriter) -> Value:
    identity = int(op.family in ("mul", "div", "logical_and"))
    for x, neutral in [(op.input, op.other), (op.other, op.input)][: 1 + op.commutes]:
        if dtype(x) is dtype(op.result) and number_of(neutral) == identity:
            return b.expand(x, shape(op.result))
    return matched(None)


@patterns.on("aten._to_copy")
def merge_casts(op: AtenOp, b: Rewriter) -> Value:
    """If the first of two loses nothing."""
    source = matched(producer(op.input, "aten._to_copy")).input
    exact = dtype(source) is BOOL or (dtype(source) in (*HALVES, F32) and dtype(op.input) in (F32, F64))
    matched(exact)
    return b.cast(source, dtype(op.result))


@patterns.on("aten.ge.Scalar")
def positions_are_not_negative(op: AtenOp, b: Rewriter) -> Value:
    """`arange(n) >= 0` is how transformers spells a mask that hides no query."""
    source = producer(op.input, "aten.view")
    positions = matched(producer(source.input if source else op.input, "aten.arange.start_step"))
    matched(positions.step > 0 and bounds(positions.start)[0] >= op.other and not dtype(op.input).is_float)
    return b.full(shape(op.result), True, BOOL)
