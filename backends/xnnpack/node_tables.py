"""The XN01 table of each xnnpack node."""

from collections.abc import Callable, Sequence
from itertools import count

from ...dialects import xnnpack
from ...dialects.types import Value
from ...targets.formats import XN01
from ...targets.formats.tables import Table

NO_VALUE = 0xFFFFFFFF
_TO_THE_END = 1 << 31
_CONCATENATE = {2: 32, 3: 33, 4: 34, 5: 38}
_TRANSPOSED, _ALIGN_CORNERS, _KEEP_DIMS = 0x1, 0x8, 0x40


def node_table(node: xnnpack.Node, handle: int, id_of: Callable[[Value | None, int | None], int]) -> Table:
    """`id_of` takes an operand with its position, or a result with None."""
    operands = (node.input, node.filter, node.bias) if isinstance(node, xnnpack.Weighted) else node.operands
    inputs, outputs = list(map(id_of, operands, count())), [id_of(each, None) for each in node.results]
    table = _parameters(node)
    ids = [name for name in table.type.fields if name.endswith("_id")]
    table.values.update(zip((name for name in ids if not name.startswith("output")), inputs))
    table.values.update(zip((name for name in ids if name.startswith("output")), outputs, strict=True))
    limits = None
    if isinstance(node, xnnpack.Clamping) and (node.output_min, node.output_max) != (None, None):
        limits = XN01.OutputMinMax(output_min=node.output_range[0], output_max=node.output_range[1])
    code = _CONCATENATE[len(operands)] if isinstance(node, xnnpack.Concatenate) else node.code
    return XN01.XNode(xnode_union_type=code, xnode_union=table, debug_handle=handle, output_min_max=limits)


def _parameters(node: xnnpack.Node) -> Table:
    """The node's table, still without the ids of its values."""
    match node:
        case xnnpack.Concatenate():
            return XN01._XNNCat(axis=node.axis)
        case xnnpack.FullyConnected():
            return XN01.XNNFullyConnected(flags=_TRANSPOSED * node.transpose_weights)
        case xnnpack.BatchMatrixMultiply():
            return XN01._XNNNode2x1(flags=_TRANSPOSED * node.transpose_b)
        case xnnpack.Convolution():
            sizes = _sizes(kernel=node.kernel, subsampling=node.stride, dilation=node.dilation)
            sizes |= _sizes(adjustment=node.adjustment)
            channels = {name: getattr(node, name) for name in ("group_input_channels", "group_output_channels")}
            return XN01._XNNNodeConv(**_padding(node.padding), **sizes, **channels, groups=node.groups)
        case xnnpack.Pooling():
            sizes = _sizes(pooling=node.window, stride=node.stride, dilation=node.dilation)
            return XN01._XNNPooling2D(**_padding(node.padding), **sizes)
        case xnnpack.ArgmaxPool2d():
            return XN01.XNNArgMaxPooling2d(**_padding(node.padding), **_sizes(pooling=node.window))
        case xnnpack.GlobalAvgPool2d():
            return XN01._XNNNode1x1(flags=_KEEP_DIMS * node.keep_dims)
        case xnnpack.ResizeBilinear2d():
            return XN01.XNNStaticResizeBilinear2D(**_sizes(new=node.size), flags=_ALIGN_CORNERS * node.align_corners)
        case xnnpack.Reshape():
            return XN01.XNNStaticReshape(num_dims=len(node.new_shape), new_shape=node.new_shape)
        case xnnpack.Transpose():
            return XN01.XNNStaticTranspose(num_dims=len(node.perm), perm=node.perm)
        case xnnpack.Slice():
            sizes = [_TO_THE_END if size < 0 else size for size in node.sizes]
            return XN01.XNNStaticSlice(num_dims=len(sizes), offsets=node.offsets, sizes=sizes)
        case xnnpack.Pad():
            amounts = {"pre_paddings": node.before, "post_paddings": node.after}
            return XN01.XNNStaticConstantPad(**amounts, padding_value=node.value)
        case xnnpack.Elu():
            return XN01.XNNELU(alpha=node.alpha)
        case xnnpack.LeakyRelu():
            return XN01.XNNLeakyReLU(negative_slope=node.negative_slope)
    return XN01._XNNNode2x1() if len(node.operands) == 2 else XN01._XNNNode1x1()


def _sizes(**pairs: Sequence[int]) -> dict[str, int]:
    return {f"{name}_{axis}": size for name, pair in pairs.items() for axis, size in zip(("height", "width"), pair)}


def _padding(amounts: Sequence[int]) -> dict[str, int]:
    return {f"padding_{side}": amount for side, amount in zip(("top", "right", "bottom", "left"), amounts)}
