"""dequantize -> node -> quantize, as one integer node."""

import math
from typing import Any

import numpy as np
from xdsl.dialects.builtin import StringAttr

from ...base.errors import Declined
from ...dialects import prim, xnnpack
from ...dialects.aten import AtenOp
from ...dialects.constants.blob import Blob
from ...dialects.dtypes import F32, I8, U8
from ...dialects.prim.constant import blob_of
from ...dialects.shapes import RuntimeLimit
from ...dialects.sizes import static
from ...dialects.types import Value, dtype, shape, tensor_type, with_shape
from ...dialects.xnnpack import Convert, QCInt8, QInt8, element_of, grid_of
from ...ir.refusals import DECLINED
from ..analysis.quantized_activations import round_trip, static_type
from ..analysis.quantized_constants import quantized_constant
from ..convolution.problem import DEPTHWISE_TAPS
from ..lowering.movement import reshape
from ..rewrite import Patterns, Rewriter, matched, producer, require, sole_producer, users, with_operands

converting = Patterns()
fusing = Patterns()
tidying = Patterns()

_MOVES = (xnnpack.Reshape, xnnpack.Transpose, xnnpack.Slice, xnnpack.Pad, xnnpack.MaxPool2d)
_ARITHMETIC = (xnnpack.Add, xnnpack.Subtract, xnnpack.Multiply, xnnpack.GlobalAvgPool2d)
_NO_RANGE = {"output_min": None, "output_max": None}


@converting.on(prim.Dequantize)
def round_trip_as_converts(op: prim.Dequantize, b: Rewriter) -> Value:
    """A quantize and its dequantize are two conversions."""
    x, element = matched(round_trip(op.result))
    return b.node(Convert, b.node(Convert, x, element=element), element=F32)


@converting.on("aten._to_copy")
def widen_bytes(op: AtenOp, b: Rewriter) -> Value:
    """The cast from 8 bits to f32 is a dequantization with a scale of 1."""
    matched(dtype(op.input) in (I8, U8) and dtype(op.result) is F32 and not blob_of(op.input))
    return b.node(Convert, op.input, element=F32)


def _integers(x: Value) -> Value | None:
    """The qint8 tensor that x dequantizes."""
    convert = producer(x, "xnnpack.convert")
    return convert.input if convert and grid_of(convert.input) and dtype(x) is F32 else None


@fusing.on(*_MOVES)
def move_before_dequantizing(op: Any, b: Rewriter) -> Value:
    """Moving or picking elements gives the same on integers, which are a quarter of the bytes."""
    integers = matched(_integers(op.input))
    matched(getattr(op, "value", 0) == 0 and all(getattr(op, bound, None) is None for bound in _NO_RANGE))
    if isinstance(op, xnnpack.Reshape):
        return b.node(Convert, reshape(b, integers, shape(op.result)), element=F32)
    return b.node(Convert, with_operands(b, op, with_shape(integers, shape(op.result)), [integers]), element=F32)


@fusing.on(Convert)
def quantize_at_the_source(op: Convert, b: Rewriter) -> Value:
    """The float nodes between a dequantization and this quantization become integer nodes."""
    matched(grid_of(op.result) and dtype(op.input) is F32)
    return _on_grid(b, op.input, element_of(op.result))


def _on_grid(b: Rewriter, x: Value, element: QInt8) -> Value:
    """x quantized, by integer nodes alone. Declines unless x comes from integers in a way that they can follow."""
    if integers := _integers(x):
        return _requantized(b, integers, element)
    node: Any = x.owner
    matched(isinstance(node, xnnpack.Node) and len(users(x)) == 1)
    if isinstance(node, xnnpack.Clamp):
        result = _on_grid(b, node.input, element)
    elif isinstance(node, _MOVES):
        result = _like(b, node, [_on_grid(b, node.input, element)], element)
    elif isinstance(node, xnnpack.Concatenate):
        result = _like(b, node, _parts_on_grid(b, node.inputs, element), element)
    else:
        matched(isinstance(node, (*_ARITHMETIC, xnnpack.ResizeBilinear2d, xnnpack.AvgPool2d)))
        matched(any(map(_integers, node.operands)))
        result = _computed(b, node, [_exactly(b, each) for each in node.operands], element)
    return _clamped(b, result, *node.output_range) if isinstance(node, xnnpack.Clamping) else result


def _computed(b: Rewriter, node: Any, operands: list[Value], element: QInt8) -> Value:
    try:
        if isinstance(node, xnnpack.AvgPool2d):
            return _average_by_convolution(b, node, operands[0], element)
        if isinstance(node, xnnpack.ResizeBilinear2d):
            return _resized(b, node, operands[0], element)
        return _like(b, node, operands, element)
    except (Declined, RuntimeLimit) as reason:
        node.attributes[DECLINED] = StringAttr(f"it runs in float, because {reason}")
        raise


def _resized(b: Rewriter, node: xnnpack.ResizeBilinear2d, image: Value, element: QInt8) -> Value:
    """The node keeps its input's grid, so its result is as coarse as that."""
    source = element_of(image)
    require(source.data.scale <= 2 * element.data.scale, "its result has a much finer scale than its input")
    return _requantized(b, _like(b, node, [image], source), element)


def _like(b: Rewriter, node: xnnpack.Node, operands: list[Value], element: QInt8) -> Value:
    """The same node on integers, without its output range."""
    unbounded = _NO_RANGE if isinstance(node, xnnpack.Clamping) else {}
    result = b.node(type(node), element=element, **{**node.arguments(operands), **unbounded})
    b.created[-1].location = node.location
    return result


def _requantized(b: Rewriter, integers: Value, element: QInt8) -> Value:
    return integers if element_of(integers) == element else b.node(Convert, integers, element=element)


def _exactly(b: Rewriter, x: Value) -> Value:
    """An operand of an integer node, on its own grid."""
    element, constant = static_type(producer(x, "prim.dequantize")), quantized_constant(x)
    if element is None or constant is None:
        return matched(_integers(x))
    # At load, XNNPACK simplifies arithmetic with a constant of one value as if it had no scale.
    matched(constant.values.splat is None)
    return b.constant(constant.values, tensor_type(shape(x), element))


def _parts_on_grid(b: Rewriter, parts: tuple[Value, ...], element: QInt8) -> list[Value]:
    found: list[Value | None] = []
    for part in parts:
        try:
            found.append(_on_grid(b, part, element))
        except (Declined, RuntimeLimit):
            found.append(None)
    matched(any(found))
    return [integers or b.node(Convert, part, element=element) for integers, part in zip(found, parts)]


def _average_by_convolution(b: Rewriter, node: xnnpack.AvgPool2d, image: Value, element: QInt8) -> Value:
    """XNNPACK's average pooling is float only. A depthwise filter of ones does the same on integers."""
    require(not any(node.padding), "its windows at the border hold fewer elements than the others")
    if shape(image)[1:3] == node.window:
        return b.node(xnnpack.GlobalAvgPool2d, image, True, element=element)
    require(math.prod(node.window) <= max(DEPTHWISE_TAPS), "its window is too large for a quick integer kernel")
    (channels,) = static(shape(image)[3:])
    ones = Blob.of(np.ones((1, *node.window, channels), np.int8))
    result = b.node(
        xnnpack.DepthwiseConv2d,
        image,
        b.constant(ones, tensor_type(ones.shape, QCInt8(3))),
        kernel=node.window,
        stride=node.stride,
        groups=channels,
        group_input_channels=1,
        group_output_channels=1,
        scales=b.array(np.full(channels, 1 / math.prod(node.window)), F32),
        element=element,
    )
    b.created[-1].location = node.location
    return result


def _clamped(b: Rewriter, integers: Value, low: float, high: float) -> Value:
    """Most activations need no work: the grid of a ReLU's result starts at 0."""
    grid = element_of(integers).data
    lower, upper = low if grid.step_of(low) > -128 else None, high if grid.step_of(high) < 127 else None
    bounds: dict[str, Any] = {"output_min": lower, "output_max": upper}
    return integers if bounds == _NO_RANGE else b.node(xnnpack.Clamp, integers, **bounds)


@tidying.on(xnnpack.Clamp)
def clamp_in_producer(op: xnnpack.Clamp, b: Rewriter) -> Value:
    """An integer node limits its own result."""
    node: Any = op.input.owner
    matched(grid_of(op.input) and isinstance(node, xnnpack.Clamping) and sole_producer(op.input, node.name))
    low, high = op.output_range
    bounds = [min(max(each, low), high) for each in node.output_range]
    limits = {name: bound if math.isfinite(bound) else None for name, bound in zip(_NO_RANGE, bounds)}
    b.location = node.location
    return b.node(type(node), element=element_of(op.input), **{**node.arguments(), **limits})


@tidying.on(prim.Dequantize)
def dequantize_constant(op: prim.Dequantize, b: Rewriter) -> Value:
    """A quantized constant that no integer node took is stored as f32."""
    return b.constant(matched(quantized_constant(op.result)).real())
