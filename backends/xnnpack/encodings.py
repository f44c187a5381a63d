"""How an XN01 value says that it is quantized."""

from collections.abc import Callable
from typing import NamedTuple

from ...base.errors import CompileError
from ...dialects import xnnpack
from ...dialects.constants.blob import Array, Blob
from ...dialects.dtypes import F32, I8, U8
from ...dialects.prim.constant import known
from ...dialects.types import Value, dtype
from ...dialects.xnnpack.quantized import packed
from ...targets.formats import XN01
from ...targets.formats.tables import Table

_QINT8, _QUINT8, _QCINT8, _QCINT32, _QCINT4, _QDINT8, _QBINT4 = 3, 4, 6, 7, 8, 9, 10


class Encoding(NamedTuple):
    datatype: int
    parameters: Table


def encoding(value: Value) -> Encoding | None:
    """For a value whose type says all. None for a plain value."""
    if isinstance(element := xnnpack.element_of(value), xnnpack.QDInt8):
        return Encoding(_QDINT8, XN01.PerTokenDynamicQuant(num_nonbatch_dims=element.data))
    if dtype(value) not in (I8, U8):
        return None
    scale, zero_point = xnnpack.grid_of(value) or (1.0, 0)
    return Encoding(_QINT8 if dtype(value) is I8 else _QUINT8, XN01.PerTensorQuant(scale=scale, zero_point=zero_point))


def weight_encoding(value: Value, node: xnnpack.Node, index_of: Callable[[Blob], int]) -> Encoding | None:
    """For a filter or bias that takes its scales from its node. `index_of` stores a table of scales."""
    if not isinstance(node, xnnpack.Weighted) or node.scales is None:
        return None
    scales = known(node.scales, "the scales")

    def stored(scales: Blob) -> dict[str, object]:
        return {"scale": [], "scale_buffer_idx": index_of(scales), "num_scales": scales.size}

    def per_channel(scales: Blob, axis: int) -> Table:
        return XN01.PerChannelQuant(channel_dim=axis, **stored(scales))

    if value is node.bias and (grid := xnnpack.grid_of(node.input)):
        return Encoding(_QCINT32, per_channel(Blob.derive(scales.shape, F32, lambda a: a * grid.scale, scales), 0))
    match element := xnnpack.element_of(value):
        case xnnpack.QCInt8():
            return Encoding(_QCINT8, per_channel(scales, element.data))
        case xnnpack.QCInt4():
            return Encoding(_QCINT4, per_channel(scales, element.data))
        case xnnpack.QBInt4():
            return Encoding(_QBINT4, XN01.PerChannelGroupQuant(group_size=element.data, **stored(scales)))
    return None


def stored_form(value: Value, data: Blob) -> Blob:
    """A constant's bytes as the runtime reads them: 4-bit values go two to a byte."""

    def pack(values: Array) -> Array:
        if values.min() < -8 or values.max() > 7:
            raise CompileError("a 4-bit filter holds a value outside [-8, 7]")
        return packed(values)

    if not isinstance(xnnpack.element_of(value), xnnpack.QCInt4 | xnnpack.QBInt4):
        return data
    return Blob.derive((data.shape[0], data.shape[1] // 2), U8, pack, data)
