"""What the runtime's kernels take. Anything else would fail on the device, so it is refused here."""

from __future__ import annotations

from ...dialects import dtypes
from ...dialects.aten import REINTERPRETING, AtenOp
from ...dialects.dtypes import BF16, BOOL, C64, C128, F16, F32, F64, I8, I16, I32, I64, U8, DType
from ...dialects.prim.constant import blob_of
from ...dialects.types import IntType, dtype, is_tensor, members, rank, shape
from ...ir.sizes import bounds, is_static

MAX_RANK = 16

_FLOATS = (F16, BF16, F32, F64)
_INTEGERS = (U8, I8, I16, I32, I64)
_NUMBERS = (*_INTEGERS, *_FLOATS)
_REAL = (BOOL, *_NUMBERS)
_ANY = tuple(each for each in dtypes.ALL if each.scalar_type is not None)

_TAKES: dict[str, tuple[DType, ...]] = {
    name: takes
    for takes, names in (
        (_ANY, "view sym_size.int"),
        ((C64, C128), "view_as_real"),
        ((BOOL, *_INTEGERS, F32, F64), "_local_scalar_dense"),
        (_NUMBERS, "argmax argmin topk sign neg relu hardtanh round floor ceil trunc abs bmm convolution sub.Tensor"),
        (_NUMBERS, "floor_divide div.Tensor_mode fmod.Tensor fmod.Scalar remainder.Tensor remainder.Scalar"),
        (_NUMBERS, "pow.Tensor_Tensor pow.Tensor_Scalar pow.Scalar max_pool2d_with_indices upsample_nearest2d.vec"),
        ((*_FLOATS, I64), "avg_pool2d"),
        ((F16, BF16, F32), "_log_softmax"),
        (_FLOATS, "_softmax gelu elu leaky_relu glu rand randn adaptive_avg_pool2d grid_sampler_2d"),
        # On bytes, torch resizes in fixed point and the kernels do not.
        (_FLOATS, "_cdist_forward _pdist_forward upsample_bilinear2d.vec _upsample_bilinear2d_aa"),
    )
    for name in names.split()
}


def takes(op: AtenOp) -> tuple[DType, ...]:
    """The dtypes that the kernel accepts for its first tensor."""
    return _TAKES.get(op.short_name, _REAL)


def obstacle(op: AtenOp) -> str | None:
    """Why no kernel can run an op, or None if one can."""
    tensors = [type for value in (*op.operands, op.result) for type in members(value.type) if is_tensor(type)]
    if op.short_name in REINTERPRETING and is_static(shape(op.input)):
        accepted = _ANY
    elif op.kernel is None:
        return "the runtime has no kernel for it"
    else:
        accepted = takes(op)
    for index, type in enumerate(tensors):
        if dtype(type) not in (accepted if index == 0 else (*accepted, *_REAL)):
            return f"the runtime's kernel does not take {dtype(type)}"
        if rank(type) > MAX_RANK:
            return f"the runtime's tensors have at most {MAX_RANK} axes"
    if op.short_name.endswith(("pad_nd", "pad1d", "pad2d", "pad3d")):
        amounts = op.argument("pad" if op.short_name == "constant_pad_nd" else "padding")
        if not all(map(_never_negative, amounts)):
            return "the runtime's kernel does not take negative padding"
    if op.short_name == "index_select" and rank(op.input) and (index := blob_of(op.index)) and index.size:
        positions = index.array()
        if positions.min() < 0 or positions.max() >= bounds(shape(op.input)[op.dim])[1]:
            return "an index is out of range"
    return None


def _never_negative(amount: object) -> bool:
    if isinstance(amount, int):
        return amount >= 0
    type = getattr(amount, "type", None)
    return isinstance(type, IntType) and type.data is not None and bounds(type.data)[0] >= 0
