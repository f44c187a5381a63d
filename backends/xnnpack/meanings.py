"""What each xnnpack node computes, in torch."""

import math
from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ...dialects import xnnpack
from ...dialects.types import dtype, is_encoded
from ...interpreter import quantization
from ...ir.torch_bridge import overload_of, to_torch_dtype

_ELEMENTWISE: dict[type[xnnpack.Node], Callable[..., Tensor]] = {
    **{node: overload_of(node.equals) for node in xnnpack.NODES if node.equals},
    xnnpack.Prelu: lambda x, slope: torch.where(x < 0, x * slope, x),
    xnnpack.Square: torch.square,
    xnnpack.Gelu: F.gelu,
    xnnpack.ApproxGelu: lambda x: F.gelu(x, approximate="tanh"),
    xnnpack.Copy: torch.clone,
    xnnpack.Clamp: torch.clone,
    xnnpack.Softmax: lambda x: x.softmax(-1),
}


def run(node: xnnpack.Node, operands: Sequence[Tensor]) -> list[Tensor]:
    if isinstance(node, xnnpack.ArgmaxPool2d):
        return _argmax_pool(node, operands[0])
    result = _compute(node, quantization.decoded(node, operands))
    if isinstance(node, xnnpack.Clamping) and node.output_range != (-math.inf, math.inf):
        result = result.clamp(node.output_min, node.output_max).to(result.dtype)
    return [quantization.encoded(node.result, result)]


def _compute(node: xnnpack.Node, operands: Sequence[Tensor]) -> Tensor:
    x = operands[0]
    match node:
        case xnnpack.Elu():
            return F.elu(x, node.alpha)
        case xnnpack.LeakyRelu():
            return F.leaky_relu(x, node.negative_slope)
        case xnnpack.Convert() if is_encoded(node.result):
            return x
        case xnnpack.Convert():
            return (x if dtype(node.result).is_float else x.round()).to(to_torch_dtype(dtype(node.result)))
        case xnnpack.Reshape():
            return x.reshape([size or -1 for size in node.new_shape])
        case xnnpack.Transpose():
            return x.permute(node.perm)
        case xnnpack.Slice():
            return x[tuple(slice(at, None if size < 0 else at + size) for at, size in zip(node.offsets, node.sizes))]
        case xnnpack.Pad():
            pairs = reversed(list(zip(node.before, node.after)))
            return F.pad(x, [amount for pair in pairs for amount in pair], value=node.value)
        case xnnpack.Concatenate():
            return torch.cat(list(operands), node.axis)
        case xnnpack.FullyConnected():
            filter = operands[1].to(x.dtype)
            return F.linear(x, filter.T if node.transpose_weights else filter, *operands[2:])
        case xnnpack.BatchMatrixMultiply():
            return x @ (operands[1].mT if node.transpose_b else operands[1])
        case xnnpack.GlobalAvgPool2d():
            return x.mean((-3, -2), keepdim=node.keep_dims)
        case xnnpack.Convolution():
            return _nhwc(_convolve(node, _nchw(x), operands[1].to(x.dtype), operands[2] if node.bias else None))
        case xnnpack.MaxPool2d():
            return _nhwc(F.max_pool2d(_padded(x, node.padding, -math.inf), node.window, node.stride, 0, node.dilation))
        case xnnpack.AvgPool2d():
            sums = F.avg_pool2d(_padded(x, node.padding), node.window, node.stride)
            counts = F.avg_pool2d(_padded(torch.ones_like(x), node.padding), node.window, node.stride)
            return _nhwc(sums / counts)
        case xnnpack.ResizeBilinear2d():
            return _nhwc(F.interpolate(_nchw(x), node.size, mode="bilinear", align_corners=node.align_corners))
    return _ELEMENTWISE[type(node)](*operands)


def _nchw(x: Tensor) -> Tensor:
    return x.permute(0, 3, 1, 2)


def _nhwc(x: Tensor) -> Tensor:
    return x.permute(0, 2, 3, 1)


def _padded(image: Tensor, padding: Sequence[int], value: float = 0.0) -> Tensor:
    top, right, bottom, left = padding
    return F.pad(_nchw(image), (left, right, top, bottom), value=value)


def _convolve(node: xnnpack.Convolution, x: Tensor, filter: Tensor, bias: Tensor | None) -> Tensor:
    top, right, bottom, left = node.padding
    if isinstance(node, xnnpack.ConvTranspose2d):
        weight = filter.unflatten(0, (node.groups, -1)).permute(0, 4, 1, 2, 3).flatten(0, 1)
        whole = F.conv_transpose2d(x, weight, bias, node.stride, 0, node.adjustment, node.groups, node.dilation)
        return F.pad(whole, (-left, -right, -top, -bottom))
    weight = filter.permute(3, 0, 1, 2) if isinstance(node, xnnpack.DepthwiseConv2d) else _nchw(filter)
    return F.conv2d(F.pad(x, (left, right, top, bottom)), weight, bias, node.stride, 0, node.dilation, node.groups)


def _argmax_pool(node: xnnpack.ArgmaxPool2d, x: Tensor) -> list[Tensor]:
    (height, width), padded = node.window, _padded(x, node.padding, -math.inf)
    windows = padded.unfold(2, height, height).unfold(3, width, width)
    values, positions = windows.mT.flatten(-2).max(-1)
    return [_nhwc(values), _nhwc(positions).int()]
