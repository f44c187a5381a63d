"""The prim ops that quantize, and integer nodes as: dequantize, compute in float, quantize."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ..dialects import gen, prim, xnnpack
from ..dialects.prim.quantization import blocked
from ..dialects.sizes import static
from ..dialects.types import Value, dtype, shape
from ..ir.torch_bridge import to_torch_dtype


def run(op: Any, operands: Sequence[Any]) -> list[Tensor]:
    x, given = operands[0], op.arguments(operands)
    if isinstance(op, prim.ChooseQparams):
        counts = [count if isinstance(count, int) else size for count, size in zip(shape(op.result), x.shape)]
        return list(_choose(x, counts, op.quant_min, op.quant_max, op.eps, op.symmetric))
    data, scale, zero_point = _broadcasting(x, given["scale"], given["zero_point"])
    if isinstance(op, prim.Dequantize):
        return [((data - zero_point) * scale).reshape(x.shape)]
    integers = _quantized(data, scale, zero_point, *op.limits)
    return [integers.reshape(x.shape).to(to_torch_dtype(dtype(op.result)))]


def unrounded(op: prim.Quantize, operands: Sequence[Any]) -> Tensor:
    """The result of a quantize op before it is rounded to integers."""
    given = op.arguments(operands)
    data, scale, zero_point = _broadcasting(operands[0], given["scale"], given["zero_point"])
    return (data / scale + zero_point).clamp(*op.limits).reshape(operands[0].shape)


def integer_layer(op: gen.IntegerLayer, x: Tensor, weight: Tensor, scales: Tensor, bias: Tensor) -> Tensor:
    real = (weight.reshape(*scales.shape, -1) * scales[..., None]).flatten(1)
    if isinstance(op, gen.IntegerConv2d):
        for dim, (taps, stride, dilation) in enumerate(zip(op.kernel, op.stride, op.dilation), 1):
            x = x.unfold(dim, (taps - 1) * dilation + 1, stride)[..., ::dilation]
        rows = x.unflatten(3, (op.groups, -1)).movedim(4, -1).flatten(4)
    else:
        rows = x.unsqueeze(-2)
    rows = rounded_dynamically(rows, 1) if op.is_dynamic else rows.float() - op.zero_point
    return torch.einsum("...gk,gnk->...gn", rows, real.unflatten(0, (rows.shape[-2], -1))).flatten(-2) + bias


def decoded(node: xnnpack.Node, operands: Sequence[Tensor]) -> list[Tensor]:
    """A node's operands as real numbers, without the table of scales."""
    grids = map(xnnpack.grid_of, node.operands)
    real = [(x.float() - grid.zero_point) * grid.scale if grid else x for grid, x in zip(grids, operands)]
    if not isinstance(node, xnnpack.Weighted) or node.scales is None:
        return real
    given = node.arguments(real)
    filter, bias, scales = given["filter"], given["bias"], given["scales"].float()
    if bias is not None and (grid := xnnpack.grid_of(node.input)):
        bias = bias * (scales * grid.scale)
    if scales.dim() == 1:
        scales = scales.reshape([-1 if axis == node.channel_axis else 1 for axis in range(filter.dim())])
    data, scales, _ = _broadcasting(filter, scales, 0)
    return [real[0], (data * scales).reshape(filter.shape), *([] if bias is None else [bias])]


def encoded(value: Value, real: Tensor) -> Tensor:
    """What `value` holds for these numbers. A dynamically quantized tensor is rounded, and stays float."""
    if grid := xnnpack.grid_of(value):
        return _quantized(real, grid.scale, grid.zero_point, -128, 127).to(torch.int8)
    if isinstance(element := xnnpack.element_of(value), xnnpack.QDInt8):
        return rounded_dynamically(real, element.data)
    return real


def dynamic_grid(x: Tensor, axes: int) -> tuple[Tensor, Tensor]:
    """The scales and zero points that XNNPACK chooses over the last axes."""
    return _choose(x, [*x.shape[:-axes], *[1] * axes], -128, 127, torch.finfo(torch.float32).tiny, False)


def rounded_dynamically(x: Tensor, axes: int) -> Tensor:
    scale, zero_point = dynamic_grid(x, axes)
    return (_quantized(x, scale, zero_point, -128, 127) - zero_point) * scale


def _broadcasting(x: Tensor, *parameters: Any) -> list[Any]:
    """x and its scale and zero point in f32, in shapes that broadcast."""
    tables = [each for each in parameters if isinstance(each, Tensor)]
    if not tables:
        return [x.float(), *parameters]
    dims, counts = map(static, blocked(tuple(x.shape), tuple(tables[0].shape)))
    reshaped = [each.float().reshape(counts) if isinstance(each, Tensor) else each for each in parameters]
    return [x.float().reshape(dims), *reshaped]


def _quantized(x: Tensor, scale: Any, zero_point: Any, low: int, high: int) -> Tensor:
    return ((x * (1.0 / scale)).round() + zero_point).clamp(low, high)


def _choose(x: Tensor, counts: list[int], low: int, high: int, eps: float, symmetric: bool) -> tuple[Tensor, Tensor]:
    blocks = x.reshape([n for size, count in zip(x.shape, counts) for n in (count, size // count)])
    within = list(range(1, blocks.dim(), 2))
    least, most = blocks.amin(within).clamp(max=0), blocks.amax(within).clamp(min=0)
    if symmetric:
        scale = (torch.maximum(-least, most) / ((high - low) / 2)).clamp(min=eps)
        return scale, torch.full_like(scale, int((high + low + 1) / 2))
    scale = ((most - least) / (high - low)).clamp(min=eps)
    return scale, (low - (least / scale).round()).clamp(low, high)
