"""Finding out how the tensors around an op are quantized."""

from typing import Any

from ...dialects import aten, prim, traits
from ...dialects.dtypes import F32, I8
from ...dialects.prim.quantization import Affine
from ...dialects.shapes import RuntimeLimit
from ...dialects.types import Value, dtype, rank, shape, tensor_type
from ...dialects.xnnpack import QInt8
from ...ir.builder import Builder
from ..rewrite import producer, users

_SELECTING = aten.having(traits.Selects)
_COMMUTING = (*_SELECTING, "aten.clamp", "aten.cat", "aten.constant_pad_nd")
"""Quantizing before one of these as well as after it changes nothing."""


def static_type(op: Any) -> QInt8 | None:
    """The element type for a quantize or dequantize op that is int8 over its whole range, with one fixed scale."""
    if not isinstance(op, Affine) or len(op.operands) > 1:
        return None
    quantizes = isinstance(op, prim.Quantize)
    if dtype(op.result if quantizes else op.input) is not I8 or (quantizes and op.limits != (-128, 127)):
        return None
    try:
        return QInt8.of(op.scale, op.zero_point)
    except RuntimeLimit:
        return None


def round_trip(value: Value) -> tuple[Value, QInt8] | None:
    """For a value that is dequantize(quantize(x)) on one static grid: x, and that grid."""
    dequantize = producer(value, "prim.dequantize")
    quantize, element = producer(dequantize and dequantize.input, "prim.quantize"), static_type(dequantize)
    return (quantize.input, element) if element and static_type(quantize) == element else None


def rounded(b: Builder, x: Value, element: QInt8) -> Value:
    """dequantize(quantize(x))."""
    integers = b.create(prim.Quantize, [tensor_type(shape(x), I8)], x, *element.data).result
    return b.create(prim.Dequantize, [tensor_type(shape(x), F32)], integers, *element.data).result


def type_before(value: Value) -> QInt8 | None:
    """The grid on which all elements of a float tensor are known to lie."""
    while op := producer(value, *_SELECTING, "aten.constant_pad_nd"):
        if isinstance(op, aten.ConstantPadNd) and op.argument("value") != 0:
            return None
        value = op.input
    return static_type(producer(value, "prim.dequantize"))


def type_after(value: Value) -> QInt8 | None:
    """The grid to which every use of a float tensor rounds it."""
    found: set[QInt8 | None] = set()
    pending, seen = [value], {value}
    while pending and None not in found:
        for user in users(pending.pop()):
            if user.name not in _COMMUTING:
                found.add(static_type(user) if isinstance(user, prim.Quantize) else None)
            elif user.result not in seen:
                seen.add(user.result)
                pending.append(user.result)
    return found.pop() if len(found) == 1 else None


def dynamically_quantized(b: Builder, x: Value, axes: int) -> tuple[Value, Value, Value]:
    """The integers, with the scale and zero point that are chosen over the last axes on each call."""
    table = tensor_type((*shape(x)[:-axes], *[1] * axes), F32)
    scale, zero_point = b.create(prim.ChooseQparams, [table, table], x, -128, 127, 2.0**-126).results
    return b.create(prim.Quantize, [tensor_type(shape(x), I8)], x, scale, zero_point).result, scale, zero_point


def dynamically_rounded(b: Builder, x: Value, axes: int) -> Value:
    """dequantize(quantize(x)), on such a grid."""
    return b.create(prim.Dequantize, [x.type], *dynamically_quantized(b, x, axes)).result


def dynamic_source(b: Builder, value: Value, axes: int) -> Value | None:
    """The tensor that `value` rounds to 8 bits at run time, if each scale serves at least the last `axes` axes.

    XNNPACK then chooses a scale for just those axes, which is as fine as the graph's choice or finer.
    """
    view = producer(value, "aten.view")
    dequantize = producer(view.input if view else value, "prim.dequantize")
    quantize = producer(dequantize and dequantize.input, "prim.quantize")
    choose = producer(quantize.operands[-1] if quantize else None, "prim.choose_qparams")
    if not choose or any((op.scale, op.zero_point) != tuple(choose.results) for op in (quantize, dequantize)):
        return None
    x, counts = quantize.input, shape(choose.result)
    eight_bits = choose.quant_max - choose.quant_min >= 254 and quantize.limits == (choose.quant_min, choose.quant_max)
    same_rows = set(counts) <= {1} or (rank(x) >= axes and shape(x)[-axes:] == shape(value)[-axes:])
    fits = choose.input is x and eight_bits and dtype(quantize.result).itemsize == 1 and set(counts[-axes:]) <= {1}
    return b.reshape(x, shape(value)) if fits and same_rows else None
