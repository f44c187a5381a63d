"""Linear layers and convolutions whose weights and inputs are both quantized, as layers on integers."""

from typing import Any

import numpy as np
from xdsl.dialects.builtin import UnitAttr

from ....dialects import gen, prim, traits, xnnpack
from ....dialects.aten import AtenOp
from ....dialects.constants.blob import Array, Blob
from ....dialects.dtypes import F16, F32, I8
from ....dialects.gen.layers import DEEPEST, SPAN
from ....dialects.prim.constant import number_of
from ....dialects.shapes import windows
from ....dialects.types import Value, dtype, numel, rank, shape, tensor_type
from ....targets.vector_units import units_for
from ...analysis import geometry
from ...analysis.geometry import Geometry
from ...analysis.quantized_activations import dynamic_source, dynamically_quantized, static_type, type_before
from ...analysis.quantized_constants import QuantizedConstant, quantized_constant
from ...analysis.weights import converted, data_of, stored_weight
from ...lowering.convolution import arrange_filter, convolve
from ...lowering.nhwc import from_nhwc, to_nhwc
from ...rewrite import Patterns, Rewriter, matched, producer, require, sole_producer, with_operands
from ..coverage import require_plain_values
from ..kinds import IN_BYTES, WINOGRAD
from ..products import suits_winograd, winograd_pays
from .packing import fits

patterns, folding = Patterns(), Patterns()

_COST_ON_AVX2 = {8: 0.65, 7: 0.53}
"""Of a multiplication, beside one in f32, by the bits of the weight."""


@patterns.on("aten.linear")
def linear_on_integers(op: AtenOp, b: Rewriter) -> Value:
    weight: QuantizedConstant = matched(quantized_constant(op.weight))
    matched(rank(op.weight) == 2)
    require_plain_values(op)
    (outputs, depth), (rows, groups) = weight.values.shape, weight.scales.shape
    require(groups == 1 or depth // groups % SPAN == 0, f"its groups are no multiple of {SPAN}")
    x, scale, zero_point = _input(b, op.input, 1)
    scales = np.repeat(weight.scales.array().astype(np.float32), outputs // rows, 0) * scale
    bits = 4 if depth % SPAN == 0 and weight.fits_four_bits else _bits(weight)
    constants = _constants(b, op, weight.centred, scales)
    return b.create(gen.IntegerLinear, [op.result.type], x, *constants, zero_point, bits=bits).result


@patterns.on(traits.Convolution)
def convolution_on_integers(op: AtenOp, b: Rewriter) -> Value:
    weight: QuantizedConstant = matched(quantized_constant(op.weight))
    g = geometry.of_convolution(op)
    matched(g.count <= 2 and not g.transposed and (g.groups == 1 or weight.values.shape[1] > 1))
    require_plain_values(op)
    x, scale, zero_point = _input(b, op.input, g.count + 1)
    if result := _by_winograd(op, b, op.input if dtype(x) is I8 else x, weight, g):
        return result
    (node, filter), axes, g = arrange_filter(weight.centred, g), g.count, g.as_2d()
    filter = filter.permute((3, 1, 2, 0)) if node is xnnpack.DepthwiseConv2d else filter  # of a grey image
    scales = weight.channel_scales(0, filter.shape[0]).array()[:, None] * scale
    image = b.pad(to_nhwc(b, x, axes), {dim + 1: (g.before[dim], g.after[dim]) for dim in (0, 1)}, zero_point)
    batch, *size, _ = shape(image)
    type = tensor_type((batch, *map(windows, size, g.kernel, g.stride, (0, 0), g.dilation), filter.shape[0]), F32)
    steps: dict[str, Any] = {"stride": g.stride, "dilation": g.dilation, "groups": g.groups, "bits": _bits(weight)}
    constants = _constants(b, op, filter, scales)
    if dtype(x) is I8 or (g.kernel, g.groups) == ((1, 1), 1):
        result = b.create(gen.IntegerConv2d, [type], image, *constants, zero_point, **steps).result
        return from_nhwc(b, result, op.result, axes)

    # Windows overlap, so each image is rounded beforehand. The result is then moved and scaled by that grid.
    integers, step, shift = dynamically_quantized(b, image, 3)
    no_bias = b.array(np.zeros(len(scales)), F32)
    sums = b.create(gen.IntegerConv2d, [type], integers, *constants[:2], no_bias, **steps).result
    totals = b.array(filter.array().sum((1, 2, 3), np.int32) * scales[:, 0], F32)
    shift = b.add(shift, b.sub(step, step))  # NaN if the step is not finite, as all that it stands for is
    return from_nhwc(b, b.affine(b.sub(sums, b.mul(shift, totals)), step, constants[2]), op.result, axes)


def _by_winograd(op: AtenOp, b: Rewriter, x: Value, weight: QuantizedConstant, g: Geometry) -> Value | None:
    """AVX2 multiplies bytes so little more quickly than floats that Winograd's algorithm gains more.

    An input that would be rounded on each call is then taken as it is.
    """
    node, filter = arrange_filter(converted(weight.centred, F16), g)
    if [unit.name for unit in units_for(b.options.target)] != ["avx2"] or node is not xnnpack.Conv2d:
        return None
    sums = convolve(b, node, to_nhwc(b, x, g.count), b.constant(filter), None, g)
    layer = producer(sums, xnnpack.Conv2d)
    if not (layer and suits_winograd(layer) and winograd_pays(layer, _COST_ON_AVX2[_bits(weight)])):
        return None
    layer.attributes.update({WINOGRAD: UnitAttr(), IN_BYTES: UnitAttr()})
    _, scales, bias = _constants(b, op, filter, weight.channel_scales(0, filter.shape[0]).array())
    return from_nhwc(b, b.affine(sums, scales, bias), op.result, g.count)


def _bits(weight: QuantizedConstant) -> int:
    return 7 if fits(weight.centred.array(), 7) else 8


def _input(b: Rewriter, x: Value, axes: int) -> tuple[Value, np.float32, int]:
    """With its scale and zero point. One that is rounded on each call stays f32, as the layer does that."""
    if (unrounded := dynamic_source(b, x, axes)) is not None:
        return unrounded, np.float32(1), 0
    grid = type_before(x)
    require(grid, "its input is not quantized to 8 bits, per tensor or on each call")
    assert grid is not None
    if static_type(dequantize := producer(x, "prim.dequantize")):
        integers = dequantize.input
    else:  # it was only moved since, so this rounds nothing
        integers = b.create(prim.Quantize, [tensor_type(shape(x), I8)], x, *grid.data).result
    return integers, np.float32(grid.data.scale), grid.data.zero_point


def _constants(b: Rewriter, op: AtenOp, weight: Blob, scales: Array) -> list[Value]:
    outputs = weight.shape[0]
    require(weight.size // outputs <= DEEPEST, "its sums could overflow 32 bits")
    bias = np.zeros(()) if op.bias is None else stored_weight(op.bias, "the bias").array()
    require(bias.ndim <= 1 and _are_finite(scales, bias), "its bias is no vector, or it or a scale is not finite")
    return [b.constant(weight), b.array(scales, F32), b.array(np.broadcast_to(bias, outputs), F32)]


def _are_finite(*arrays: Array) -> bool:
    return all(np.isfinite(each.astype(np.float32)).all() for each in arrays)


@folding.on("aten.mul.Tensor", "aten.add.Tensor")
def number_into_integer_layer(op: AtenOp, b: Rewriter) -> Value:
    """So the way to the next grid costs nothing. A group's scales stay, as they may then be stored in 16 bits."""
    layer = matched(sole_producer(op.input, gen.IntegerLinear.name, gen.IntegerConv2d.name))
    number = number_of(op.other) if numel(op.other) == 1 else None
    matched(number is not None and op.result.type == op.input.type and layer.scale_groups == 1)
    assert number is not None
    factor, shift = (number, 0) if op.family == "mul" else (1, number * op.alpha)
    with np.errstate(all="ignore"):
        scales, bias = data_of(layer.scales).array() * factor, data_of(layer.bias).array() * factor + shift
    require(_are_finite(scales, bias), "a scale or the bias would not be finite")
    return with_operands(b, layer, op.result.type, [*layer.operands[:2], b.array(scales, F32), b.array(bias, F32)])
