"""f16 and bf16 models compute in f32, and keep their inputs, outputs, state and weights short."""

from dataclasses import dataclass

from ...dialects import aten
from ...dialects.aten import AtenOp
from ...dialects.dtypes import F32, HALVES
from ...dialects.types import Value, dtype, is_tensor, members, shape, tensor_type, tuple_type
from ..rewrite.patterns import PatternPass, Patterns, Rewriter, matched

patterns = Patterns()

_ON_STORED_DATA = ("embedding", "index.Tensor", "index_select", "gather", "index_put", "slice_scatter", "copy")
"""Widening the operand of these would convert a whole table or cache to touch a few rows."""


def _is_half(of: Value) -> bool:
    return is_tensor(of) and dtype(of) in HALVES


@patterns.on(*(op for op in aten.OPS.values() if op.leading or op.short_name in ("cat", "stack")))
def compute_in_f32(op: AtenOp, b: Rewriter) -> Value | list[Value]:
    """A result is narrowed only for users that need it so; a cast that the model itself asks for still rounds."""
    types = members(op.result.type)
    matched(any(is_tensor(each) and dtype(each) in HALVES for each in types))
    matched(op.short_name not in ("_to_copy", "view.dtype"))
    matched(op.short_name not in _ON_STORED_DATA or (compute_in_f32, op.input) in b.memo)
    operands = [b.memo.get((compute_in_f32, x)) or b.cast(x, F32) if _is_half(x) else x for x in op.operands]
    arguments = op.arguments(operands)
    if arguments.get("dtype") in HALVES:
        arguments["dtype"] = F32
    wide = [tensor_type(shape(each), F32) if dtype(each) in HALVES else each for each in types]

    def narrowed(value: Value, index: int) -> Value:
        short = b.cast(value, dtype(types[index]))
        b.memo[compute_in_f32, short] = value
        return short

    if is_tensor(op.result):
        return narrowed(b.aten(op.short_name, wide[0], **arguments), 0)
    result = b.aten(op.short_name, tuple_type(wide), **arguments)
    return [narrowed(b.item(result, index), index) for index in range(len(types))]


@dataclass(frozen=True)
class WidenHalf(PatternPass):
    """Makes ops on f16 and bf16 compute in f32, which every CPU runs natively and which cannot overflow midway."""

    name = "widen-half"
    patterns = patterns
