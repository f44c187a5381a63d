"""How quantize and dequantize ops take part in simplification and in the sinking of transposes."""

from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from ...dialects import prim
from ...dialects.aten import AtenOp
from ...dialects.constants.blob import Array, Blob
from ...dialects.dtypes import F32, HALVES
from ...dialects.prim.constant import blob_of
from ...dialects.prim.quantization import Affine
from ...dialects.sizes import static
from ...dialects.types import Value, dtype, shape
from ...dialects.xnnpack import QInt8
from ..analysis import quantized_constants
from ..analysis.axes import order, window
from ..analysis.quantized_activations import round_trip, rounded, static_type
from ..analysis.quantized_constants import QuantizedConstant, broadcasting, dequantize_op, quantized_constant
from ..rewrite import Patterns, Rewriter, matched, producer
from . import qdq_arithmetic

canonical = Patterns()
_through_weights = Patterns()
sinking = Patterns()


def _parameter(b: Rewriter, given: Any) -> Any:
    """A constant table as a number if all its entries are equal, and without the importer's view otherwise."""
    if not isinstance(given, SSAValue):
        return given
    view = producer(given, "aten.view")
    blob = blob_of(view.input if view else given)
    if blob is not None and blob.splat is not None:
        return blob.splat.item()
    return b.constant(blob.reshape(static(shape(given)))) if view and blob else given


@canonical.on(prim.Quantize, prim.Dequantize)
def constant_tables(op: Affine, b: Rewriter) -> Value:
    """A constant scale or zero point becomes a number if all its entries are equal."""
    scale, zero_point = _parameter(b, op.scale), _parameter(b, op.zero_point)
    matched(scale is not op.scale or zero_point is not op.zero_point)
    return b.create(type(op), op.result_types, **{**op.arguments(), "scale": scale, "zero_point": zero_point}).result


@canonical.on(prim.Quantize)
def quantize_constant(op: prim.Quantize, b: Rewriter) -> Value:
    """A weight that the graph quantizes on each call is stored as integers."""
    data, tables, (low, high) = (
        matched(blob_of(op.input)),
        matched(quantized_constants.constant_parameters(op)),
        op.limits,
    )

    def compute(*arrays: Array) -> Array:
        real, scales, zero_points = broadcasting(*arrays)
        return np.clip((np.rint(real * (1 / scales)) + zero_points).astype(np.float64), low, high)

    return b.constant(Blob.derive(data.shape, dtype(op.result), compute, data, *tables))


@canonical.on(prim.ChooseQparams)
def choose_for_constant(op: prim.ChooseQparams, b: Rewriter) -> list[Value]:
    """A weight's scales are computed at compile time."""
    matched(blob_of(op.input))
    return qdq_arithmetic.choose_qparams(op, b)


@canonical.on(prim.Dequantize)
def round_trip_as_int8(op: prim.Dequantize, b: Rewriter) -> Value:
    """XNNPACK's activations span all of int8. Any grid of at most 256 steps is a part of such a one."""
    quantize = matched(producer(op.input, "prim.quantize"))
    matched(len(op.operands) == 1 and (quantize.scale, quantize.zero_point) == (op.scale, op.zero_point))
    (low, high), scale, zero_point = quantize.limits, op.scale, op.zero_point
    matched(not static_type(quantize) and high - low <= 255 and zero_point in range(low, high + 1))
    x = quantize.input if high - low == 255 else b.clamp(quantize.input, None, (high - zero_point) * scale)
    return rounded(b, x, QInt8.of(scale, zero_point - low - 128))


@canonical.on("aten._to_copy")
def dequantize_straight_to_f32(op: AtenOp, b: Rewriter) -> Value:
    """A half-precision model computes in f32, so its dequantized numbers need not pass through half."""
    short = matched(producer(op.input, "aten._to_copy"))
    matched(dtype(op.result) is F32 and dtype(short.result) in HALVES and producer(short.input, "prim.dequantize"))
    return short.input


def _dequantize(b: Rewriter, *parts: Blob) -> Value:
    return dequantize_op(b, QuantizedConstant(*parts))


def _parts(weight: QuantizedConstant) -> tuple[Blob, Blob, Blob]:
    return weight.values, weight.scales, weight.zero_points


@_through_weights.on("aten.permute")
def permute_weight(op: AtenOp, b: Rewriter) -> Value:
    """A quantized weight is permuted together with its scales, and stays integer."""
    return _dequantize(b, *(each.permute(order(op)) for each in _parts(matched(quantized_constant(op.input)))))


@_through_weights.on("aten.slice.Tensor")
def slice_weight(op: AtenOp, b: Rewriter) -> Value:
    """Likewise for a slice, unless it cuts an axis that is in groups."""
    values, *tables = _parts(matched(quantized_constant(op.input)))
    dim, start, length, step = static(window(op))
    count, stop = tables[0].shape[dim], start + length * step
    matched(length and count in (1, values.shape[dim]))
    tables = [each if count == 1 else each.slice(dim, start, stop, step) for each in tables]
    return _dequantize(b, values.slice(dim, start, stop, step), *tables)


@_through_weights.on("aten.view")
def reshape_weight(op: AtenOp, b: Rewriter) -> Value:
    """For a view that keeps each axis along which the scales vary."""
    values, *tables = _parts(matched(quantized_constant(op.input)))
    old, new = values.shape, static(shape(op.result))
    varying = {(np.prod(old[:dim]), old[dim]): count for dim, count in enumerate(tables[0].shape) if count != 1}
    counts = [varying.pop((np.prod(new[:dim]), size), 1) for dim, size in enumerate(new)]
    matched(not varying)
    return _dequantize(b, values.reshape(new), *(each.reshape(counts) for each in tables))


@sinking.on(prim.Dequantize)
def through_round_trip(op: prim.Dequantize, b: Rewriter) -> Value:
    """One scale for all elements suits any layout."""
    x, element = matched(round_trip(op.result))
    permute = matched(producer(x, "aten.permute"))
    return b.permute(rounded(b, permute.input, element), order(permute))


simplifying = Patterns(canonical, _through_weights)
