"""What the runtime's kernels take. Anything else would fail on the device, so it is refused here."""

from __future__ import annotations

from ..dialects import dtypes
from ..dialects.aten import AtenOp
from ..dialects.dtypes import BF16, BOOL, F16, F32, F64, I8, I16, I32, I64, U8, DType
from ..dialects.types import dtype, is_tensor, members, rank

MAX_RANK = 16

_FLOATS = (F16, BF16, F32, F64)
_NUMBERS = (U8, I8, I16, I32, I64, *_FLOATS)
_REAL = (BOOL, *_NUMBERS)
_ANY = tuple(each for each in dtypes.ALL if each.scalar_type is not None)

_TAKES: dict[str, tuple[DType, ...]] = {
    **dict.fromkeys(("view",), _ANY),
}
"""The dtypes of the first operand, for kernels that differ from the usual: all real types."""


def obstacle(op: AtenOp) -> str | None:
    """Why no kernel can run an op, or None if one can."""
    if op.kernel is None:
        return "the runtime has no kernel for it"
    tensors = [type for value in (*op.operands, op.result) for type in members(value.type) if is_tensor(type)]
    takes = _TAKES.get(op.short_name, _REAL)
    for index, type in enumerate(tensors):
        if dtype(type) not in (takes if index == 0 else (*takes, *_REAL)):
            return f"the runtime's kernel does not take {dtype(type)}"
        if rank(type) > MAX_RANK:
            return f"the runtime's tensors have at most {MAX_RANK} axes"
    return None
