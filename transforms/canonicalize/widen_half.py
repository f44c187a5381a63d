"""f16 and bf16 models are rewritten in f32, and keep their inputs, outputs, state and weights short."""

from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute

from ...dialects import aten, traits
from ...dialects.aten import AtenOp
from ...dialects.dtypes import F16, F32, HALVES
from ...dialects.prim.constant import blob_of
from ...dialects.types import Value, dtype, is_tensor, members, shape, tensor_type, tuple_type
from ...ir.methods import methods
from ..analysis.layers import LAYERS
from ..analysis.weights import WAS_HALF, can_compute_in_half
from ..rewrite import Options, PatternPass, Patterns, Rewriter, matched, per_sweep, producer
from .state import is_state

patterns = Patterns()

_PRODUCTS = (*LAYERS, "aten.addmm", "aten.mm", "aten.matmul")


@per_sweep
def _wide(b: Rewriter) -> dict[Value, Value]:
    """The f32 value behind each result that this sweep has narrowed."""
    return {}


def _is_half(of: Value | Attribute) -> bool:
    return is_tensor(of) and dtype(of) in HALVES


@patterns.on(*(op for op in aten.OPS.values() if op.leading or op in (aten.Cat, aten.Stack)))
def compute_in_f32(op: AtenOp, b: Rewriter) -> Value | list[Value]:
    """A result is narrowed only for users that need it so; a cast that the model itself asks for still rounds."""
    types = members(op.result.type)
    matched(any(map(_is_half, types)))
    matched(not isinstance(op, aten._ToCopy | aten.ViewDtype))
    matched(not op.has_trait(traits.Indexes) or op.input in _wide(b))  # or a whole table would be converted
    matched(not (op.family in ("slice", "narrow") and is_state(op.input)))  # or a whole cache
    operands = [_wide(b).get(x) or b.cast(x, F32) if _is_half(x) else x for x in op.operands]
    arguments = op.arguments(operands)
    if arguments.get("dtype") in HALVES:
        arguments["dtype"] = F32
    wide = [tensor_type(shape(each), F32) if dtype(each) in HALVES else each for each in types]

    def narrowed(value: Value, index: int) -> Value:
        short = b.cast(value, dtype(types[index]))
        _wide(b)[short] = value
        return short

    if is_tensor(op.result):
        return narrowed(b.aten(type(op), wide[0], **arguments), 0)
    result = b.aten(type(op), tuple_type(wide), **arguments)
    return [narrowed(b.item(result, index), index) for index in range(len(types))]


def _has_half_layers(method: FuncOp) -> bool:
    """A model that itself widens some f16 weight means that product to be in f32, and none is then narrowed."""
    products = [op for op in method.walk() if op.name in _PRODUCTS]
    return any(dtype(op.results[0]) is F16 for op in products) and not any(
        _is_widened_weight(operand) for op in products for operand in op.operands
    )


def _is_widened_weight(value: Value) -> bool:
    source = value
    while step := producer(source, "aten._to_copy", "aten.t", "aten.permute", "aten.transpose.int"):
        source = step.input
    return bool(blob_of(source)) and (dtype(source), dtype(value)) == (F16, F32)


class WidenHalf(PatternPass):
    """Makes ops on f16 and bf16 compute in f32, which every CPU runs natively and which cannot overflow midway."""

    name = "widen-half"
    patterns = patterns

    def rewrite(self, module: ModuleOp, options: Options) -> None:
        for method in methods(module) if can_compute_in_half(options) and options.precision == "model" else ():
            if _has_half_layers(method):
                method.attributes[WAS_HALF] = UnitAttr()
        super().rewrite(module, options)
