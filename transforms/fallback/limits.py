"""What the runtime's kernels take. Anything else would fail on the device, so it is refused here."""

import math

from xdsl.ir import Operation

from ...dialects import aten, traits, xnnpack
from ...dialects.aten import AtenOp
from ...dialects.prim.constant import blob_of
from ...dialects.sizes import bounds, is_static
from ...dialects.types import MAX_BYTES, MAX_SIZE, IntType, dtype, is_tensor, members, nbytes, rank, shape
from ...ir.stages import DECOMPOSED
from ..rewrite import users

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


def too_large(op: Operation) -> str | None:
    """Why the runtime cannot hold a result. XNNPACK sizes its own memory on each call, and all else is planned."""
    for type in (each for result in op.results for each in members(result.type) if is_tensor(each)):
        most = [bounds(dim)[1] for dim in shape(type)]
        if math.inf in most:
            return (
                "the size of its result depends on data and has no upper bound, and the runtime plans its memory "
                "ahead; give one with torch._check(size <= 1000) on that size"
            )
        if max(most, default=0) > MAX_SIZE:
            return f"its result can be {most}, and the runtime's sizes are at most {MAX_SIZE:,}"
        if nbytes(type) > MAX_BYTES and (is_static(shape(type)) or not _stays_in_xnnpack(op)):
            return f"its result, of up to {most}, takes more than {MAX_BYTES >> 30} GiB; use smaller sizes or bounds"
    return None


def _stays_in_xnnpack(op: Operation) -> bool:
    return all(isinstance(each, xnnpack.Node) for each in (op, *users(op.results[0])))
