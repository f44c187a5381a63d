"""The XN01 table of each xnnpack node."""

from __future__ import annotations

from collections.abc import Callable
from itertools import count
from typing import Any

from ..dialects import xnnpack
from ..dialects.types import Value
from ..targets.formats.tables import ABSENT, Field, Table, union

NO_VALUE = 0xFFFFFFFF
_TO_THE_END = 1 << 31
_CONCATENATE = {2: 32, 3: 33, 4: 34, 5: 38}
_TRANSPOSED, _ALIGN_CORNERS, _KEEP_DIMS = 0x1, 0x8, 0x40


def node_table(node: xnnpack.Node, handle: int, id_of: Callable[[Value | None, int | None], int]) -> Table:
    """Most tables are the node's own fields, then the ids of its inputs and outputs, then flags.

    `id_of` takes an operand with its position, or a result with None.
    """
    operands: list[Any] = list(node.operands)
    own: list[Field] = []
    flags = 0
    match node:
        case xnnpack.Concatenate():
            *first, fifth = [*map(id_of, operands, count()), 0, 0, 0][:5]
            table = Table(*_uints(node.axis, *first, id_of(node.result, None), 0, fifth))
            return Table(*union(_CONCATENATE[len(operands)], table), ("I", handle))
        case xnnpack.FullyConnected():
            operands, flags = [node.input, node.filter, node.bias], _TRANSPOSED * node.transpose_weights
        case xnnpack.BatchMatrixMultiply():
            flags = _TRANSPOSED * node.transpose_b
        case xnnpack.Convolution():
            channels = (node.group_input_channels, node.group_output_channels, node.groups)
            own = _uints(*node.padding, *node.kernel, *node.stride, *node.dilation, *channels, *node.adjustment)
            operands = [node.input, node.filter, node.bias]
        case xnnpack.Pooling():
            own = _uints(*node.padding, *node.window, *node.stride, *node.dilation)
        case xnnpack.ArgmaxPool2d():
            own = _uints(*node.padding, *node.window)
        case xnnpack.GlobalAvgPool2d():
            flags = _KEEP_DIMS * node.keep_dims
        case xnnpack.ResizeBilinear2d():
            own, flags = _uints(*node.size), _ALIGN_CORNERS * node.align_corners
        case xnnpack.Reshape():
            own = _lists(node.new_shape)
        case xnnpack.Transpose():
            own = _lists(node.perm)
        case xnnpack.Slice():
            own = _lists(node.offsets, [_TO_THE_END if size < 0 else size for size in node.sizes])
        case xnnpack.Pad():
            own = [("[I]", node.before), ("[I]", node.after), ("f", float(node.value))]
        case xnnpack.Elu():
            own = [("f", float(node.alpha))]
        case xnnpack.LeakyRelu():
            own = [("f", float(node.negative_slope))]
    table = Table(*own, *_uints(*map(id_of, operands, count()), *(id_of(each, None) for each in node.results), flags))
    limits = ABSENT
    if isinstance(node, xnnpack.Clamping) and (node.output_min, node.output_max) != (None, None):
        limits = ("", Table(*(("f", float(bound)) for bound in node.output_range)))
    return Table(*union(node.code, table), ("I", handle), limits)


def _uints(*numbers: int) -> list[Field]:
    return [("I", number) for number in numbers]


def _lists(*lists: Any) -> list[Field]:
    return [("I", len(lists[0])), *(("[I]", each) for each in lists)]
