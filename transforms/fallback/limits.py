"""What the runtime's kernels take. Anything else would fail on the device, so it is refused here."""

from ...dialects import aten, traits
from ...dialects.aten import AtenOp
from ...dialects.prim.constant import blob_of
from ...dialects.types import IntType, dtype, is_tensor, members, rank, shape
from ...ir.sizes import bounds, is_static
from ...ir.stages import DECOMPOSED

MAX_RANK = 16
_REAL = tuple(each for group in ("bool", "integers", "floats") for each in aten.DTYPE_GROUPS[group])


def obstacle(op: AtenOp) -> str | None:
    """Why no kernel can run an op, or None if one can."""
    tensors = [type for value in (*op.operands, op.result) for type in members(value.type) if is_tensor(type)]
    if op.has_trait(traits.Reinterprets) and is_static(shape(op.input)):
        accepted = aten.DTYPE_GROUPS["any"]
    elif op.kernel is None:
        return "the runtime has no kernel for it" + "; run decompose first" * (not DECOMPOSED.allows(op))
    else:
        accepted = op.kernel.takes
    for index, type in enumerate(tensors):
        if dtype(type) not in (accepted if index == 0 else (*accepted, *_REAL)):
            return f"the runtime's kernel does not take {dtype(type)}"
        if rank(type) > MAX_RANK:
            return f"the runtime's tensors have at most {MAX_RANK} axes"
    padding = op.arguments().get("pad" if isinstance(op, aten.ConstantPadNd) else "padding")
    if op.has_trait(traits.Pads) and not all(map(_never_negative, padding or ())):
        return "the runtime's kernel does not take negative padding"
    if isinstance(op, aten.IndexSelect) and rank(op.input) and (index := blob_of(op.index)) and index.size:
        positions = index.array()
        if positions.min() < 0 or positions.max() >= bounds(shape(op.input)[op.dim])[1]:
            return "an index is out of range"
    return None


def _never_negative(amount: object) -> bool:
    if isinstance(amount, int):
        return amount >= 0
    type = getattr(amount, "type", None)
    return isinstance(type, IntType) and type.data is not None and bounds(type.data)[0] >= 0
