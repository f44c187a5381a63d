"""Linear layers and convolutions with quantized weights, on the integer kernel that fits what surrounds them.

Each node is put between conversions from and to f32, so the ops around it stay as they are. `fusion` removes the
conversions that turn out to be needless.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Attribute

from ...base.errors import Declined
from ...dialects import traits, xnnpack
from ...dialects.aten import AtenOp
from ...dialects.constants.blob import Blob
from ...dialects.dtypes import BF16, F32, I32
from ...dialects.shapes import RuntimeLimit, axes
from ...dialects.sizes import product
from ...dialects.types import Value, rank, shape, tensor_type
from ...dialects.xnnpack import QBInt4, QCInt4, QCInt8, QDInt8, QInt8
from ...ir.refusals import DECLINED
from ...targets.cpus import resolve
from ..analysis import geometry
from ..analysis.geometry import Geometry
from ..analysis.quantized_activations import dynamic_source, type_after, type_before
from ..analysis.quantized_constants import QuantizedConstant, quantized_constant
from ..analysis.weights import converted, stored_weight
from ..lowering.convolution import arrange_filter, convolve
from ..lowering.nhwc import from_nhwc, to_nhwc
from ..rewrite import Patterns, Rewriter, matched, require
from . import widening

patterns = Patterns()

_LARGEST_BIAS = 2**30
"""The bias starts an int32 sum, and must leave room for the products."""


def _constant(b: Rewriter, blob: Blob, element: Attribute) -> Value:
    return b.constant(blob, tensor_type(blob.shape, element))


def _float_bias(b: Rewriter, op: AtenOp) -> Value | None:
    return op.bias and b.constant(converted(stored_weight(op.bias, "the bias"), F32))


def _integer_bias(b: Rewriter, op: AtenOp, source: QInt8, scales: Blob) -> Value | None:
    if op.bias is None:
        return None
    bias = stored_weight(op.bias, "the bias").array().astype(np.float32)
    with np.errstate(all="ignore"):  # in f32 and by the inverse, as torch's own quantize op rounds
        steps = np.rint(bias * (1 / (scales.array() * np.float32(source.data.scale))))
    require(np.abs(steps).max() <= _LARGEST_BIAS, "its bias does not fit int32 at input scale times filter scale")
    return b.constant(Blob.of(steps.astype(np.int32), I32))


def _static_types(op: AtenOp) -> tuple[QInt8, QInt8]:
    source, target = type_before(op.input), type_after(op.result)
    require(source, "its input is not quantized to 8 bits per tensor")
    require(target, "its input is quantized with a fixed scale, but its result is not")
    assert source is not None and target is not None
    return source, target


def _or_in_float(b: Rewriter, on_integers: Callable[[], Value], in_float: Callable[[], Value]) -> Value:
    """The float node is marked with the reason."""
    try:
        return on_integers()
    except (Declined, RuntimeLimit) as reason:
        result = in_float()
        node = next(each for each in reversed(b.created) if isinstance(each, xnnpack.Weighted))
        node.attributes[DECLINED] = StringAttr(f"it runs in float, because {reason}")
        return result


def _matrix(b: Rewriter, weight: QuantizedConstant) -> dict[str, Any]:
    """A linear layer's filter and scales for an input that is not qint8, in the fewest bits that hold it."""
    (outputs, depth), (rows, groups) = weight.values.shape, weight.scales.shape
    if groups == 1:
        element, scales = QCInt4(0) if weight.fits_four_bits else QCInt8(0), weight.channel_scales(0, outputs)
    else:
        require(weight.fits_four_bits, "XNNPACK takes weights in groups only if they are symmetric 4-bit")
        table = np.repeat(weight.scales.array(), outputs // rows, 0)
        element, scales = QBInt4(depth // groups), Blob.of(table.astype(np.float32).astype(BF16.numpy))
    return {"filter": _constant(b, weight.centred, element), "scales": b.constant(scales)}


@patterns.on("aten.linear")
def linear(op: AtenOp, b: Rewriter) -> Value:
    """A static or dynamic integer product, or else a float one with the reason."""
    weight: QuantizedConstant = matched(quantized_constant(op.weight))
    matched(rank(op.weight) == 2 and weight.values.size)
    unrounded = dynamic_source(b, op.input, 1)

    def on_integers() -> Value:
        if unrounded is not None:
            x = b.node(xnnpack.Convert, unrounded, element=QDInt8(1))
            return b.node(xnnpack.FullyConnected, x, bias=_float_bias(b, op), element=F32, **_matrix(b, weight))
        (source, target), scales = _static_types(op), weight.channel_scales(0, weight.values.shape[0])
        x, filter = b.node(xnnpack.Convert, op.input, element=source), _constant(b, weight.centred, QCInt8(0))
        bias = _integer_bias(b, op, source, scales)
        result = b.node(xnnpack.FullyConnected, x, filter, bias, scales=b.constant(scales), element=target)
        return b.node(xnnpack.Convert, result, element=F32)

    def in_float() -> Value:
        x = unrounded or op.input
        try:  # XNNPACK can widen per-channel weights as it goes, which keeps them small in the file
            return b.affine(b.node(xnnpack.FullyConnected, x, **_matrix(b, weight)), None, _float_bias(b, op))
        except (Declined, RuntimeLimit):
            return b.node(xnnpack.FullyConnected, x, b.constant(weight.real()), _float_bias(b, op))

    return _or_in_float(b, on_integers, in_float)


@patterns.on(traits.Convolution)
def convolution(op: AtenOp, b: Rewriter) -> Value:
    """A static or dynamic integer convolution, or else a float one with the reason."""
    weight: QuantizedConstant = matched(quantized_constant(op.weight))
    g = geometry.of_convolution(op)
    matched(g.count <= 2 and weight.values.size)
    unrounded = dynamic_source(b, op.input, g.count + 1)
    image = to_nhwc(b, unrounded or op.input, g.count)

    def on_integers() -> Value:
        per_tensor = weight.scales.size == 1
        require(per_tensor or not g.transposed or g.groups == 1, "a per-channel transposed filter needs groups = 1")
        outputs = weight.values.shape[1] * g.groups if g.transposed else weight.values.shape[0]
        scales = weight.channel_scales(int(g.transposed), outputs)
        if unrounded is not None:
            return _convolve(b, image, weight.centred, _float_bias(b, op), g, scales=b.constant(scales), element=F32)
        source, target = _static_types(op)
        x, bias = b.node(xnnpack.Convert, image, element=source), _integer_bias(b, op, source, scales)
        result = _convolve(b, x, weight.centred, bias, g, scales=b.constant(scales), element=target)
        return b.node(xnnpack.Convert, result, element=F32)

    def in_float() -> Value:
        node, filter = arrange_filter(weight.real(), g)
        return convolve(b, node, image, b.constant(filter), _float_bias(b, op), g)

    return from_nhwc(b, _or_in_float(b, on_integers, in_float), op.result, g.count)


def _convolve(b: Rewriter, image: Value, weight: Blob, bias: Value | None, g: Geometry, **more: Any) -> Value:
    """An integer convolution of an image that is qint8, or is f32 and to be quantized on each call."""
    (node, filter), g, dynamic = arrange_filter(weight, g), g.as_2d(), not xnnpack.grid_of(image)
    if node is xnnpack.DepthwiseConv2d and g.groups == 1:  # a grey image
        node, filter = xnnpack.Conv2d, filter.permute((3, 1, 2, 0))
    if node is xnnpack.Conv2d and (plan := widening.quickest(image, filter.shape[0], g, resolve(b.options.target))):
        (image, filter), g = plan.apply(b, image, filter), plan.geometry
    if node is xnnpack.Conv2d and (g.kernel, g.stride, g.groups) == ((1, 1), (1, 1), 1) and not any(g.before + g.after):
        rows = b.node(xnnpack.Convert, image, element=QDInt8(1)) if dynamic else image
        matrix = _constant(b, filter.reshape((filter.shape[0], filter.shape[3])), QCInt8(0))
        return b.node(xnnpack.FullyConnected, rows, matrix, bias, **more)
    if dynamic:  # nothing can pad a qdint8 image, so the rows that `convolve` would add come first
        rows, adjustment = zip(*map(divmod, g.output_padding, g.stride))
        image = b.node(xnnpack.Convert, b.pad(image, {1: (0, rows[0]), 2: (0, rows[1])}), element=QDInt8(3))
        g = replace(g, output_padding=adjustment)
    return convolve(b, node, image, _constant(b, filter, QCInt8(node.channel_axis)), bias, g, **more)


@patterns.on("aten.mean.dim")
def mean_of_last_axes(op: AtenOp, b: Rewriter) -> Value:
    """As pooling, which `fusion` can make an integer node; the float lowering would choose a matrix product."""
    x, over = op.input, sorted(axes(op.dim, rank(op.input)))
    matched(type_before(x) and type_after(op.result) and over and over == list(range(over[0], rank(x))))
    first = over[0]
    if first >= 2:  # the axis before is likely to hold channels, and to be the last in memory already
        x, first = b.move_axis(x, first - 1, -1), first - 1
    dims, stop = shape(x), first + len(over)
    if (rank(x), first, stop) != (4, 1, 3):
        x = b.reshape(x, (product(dims[:first]), 1, product(dims[first:stop]), product(dims[stop:])))
    return b.reshape(b.node(xnnpack.GlobalAvgPool2d, x), shape(op.result))
