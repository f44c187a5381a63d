"""Convolutions, with their filters rearranged at compile time."""

from typing import Any

from ...dialects import traits, xnnpack
from ...dialects.constants.blob import Blob
from ...dialects.dtypes import F32
from ...dialects.sizes import static
from ...dialects.types import Value, shape
from ..analysis import geometry
from ..analysis.geometry import Geometry
from ..analysis.weights import converted, stored_weight
from ..rewrite import Patterns, Rewriter, require, require_f32, require_inexact
from .nhwc import from_nhwc, to_nhwc

patterns = Patterns()

_DEPTHWISE_TAPS = (3, 4, 9, 25)


@patterns.on(traits.Convolution)
def convolution(op: Any, b: Rewriter) -> Value:
    g = geometry.of_convolution(op)
    require(g.count <= 2, "XNNPACK has no 3-D convolution")
    require_f32(op.input)
    node, filter = arrange_filter(stored_weight(op.weight, "the filter"), g)
    if node is xnnpack.DepthwiseConv2d and _reads_spare_taps(filter, g):
        require_inexact(b)
    bias = op.bias and b.constant(converted(stored_weight(op.bias, "the bias"), F32))
    image = convolve(b, node, to_nhwc(b, op.input, g.count), b.constant(filter), bias, g)
    return from_nhwc(b, image, op.result, g.count)


def _reads_spare_taps(depthwise: Blob, g: Geometry) -> bool:
    """A window is filled up to a kernel's size with its neighbours times zero, which spreads NaN and infinity."""
    _, height, width, outputs = depthwise.shape
    return outputs == g.groups and height * width < max(_DEPTHWISE_TAPS) and height * width not in _DEPTHWISE_TAPS


def arrange_filter(weight: Blob, g: Geometry) -> tuple[type[xnnpack.Convolution], Blob]:
    """The node for a convolution, and torch's weight in the layout that the node takes."""
    (first, second), kernel = weight.shape[:2], g.as_2d().kernel
    if g.transposed:  # [groups · inputs, outputs, h, w]
        grouped = weight.reshape((g.groups, first // g.groups, second, *kernel)).permute((0, 2, 3, 4, 1))
        return xnnpack.ConvTranspose2d, grouped.reshape((g.groups * second, *kernel, first // g.groups))
    weight = weight.reshape((first, second, *kernel))
    if second == 1:
        return xnnpack.DepthwiseConv2d, weight.permute((1, 2, 3, 0))
    return xnnpack.Conv2d, weight.permute((0, 2, 3, 1))


def convolve(
    b: Rewriter,
    node: type[xnnpack.Convolution],
    image: Value,
    filter: Value,
    bias: Value | None,
    g: Geometry,
    **more: Any,
) -> Value:
    """The node itself, on an NHWC image and an arranged filter."""
    g, dims = g.as_2d(), static(shape(filter))
    outputs, inputs = (dims[3], 1) if node is xnnpack.DepthwiseConv2d else (dims[0], dims[3])
    # torch allows an output padding up to the dilation. Each whole stride of it is one more row of zeros in the input.
    rows, adjustment = zip(*map(divmod, g.output_padding, g.stride))
    return b.node(
        node,
        b.pad(image, {1: (0, rows[0]), 2: (0, rows[1])}),
        filter,
        bias,
        kernel=g.kernel,
        stride=g.stride,
        padding=(g.before[0], g.after[1], g.after[0], g.before[1]),
        dilation=g.dilation,
        adjustment=adjustment,
        groups=g.groups,
        group_input_channels=inputs,
        group_output_channels=outputs // g.groups,
        **more,
    )
