"""Quantization written out in plain aten ops, so that a file never needs the runtime's quantized kernel library."""

from typing import Any

from xdsl.ir import SSAValue

from ...dialects import prim
from ...dialects.dtypes import F32
from ...dialects.prim.quantization import Affine, blocked
from ...dialects.types import Value, dtype, shape
from ...ir.builder import Builder
from ..analysis.quantized_activations import round_trip, static_type
from ..analysis.quantized_constants import quantized_constant
from ..rewrite import Patterns, Rewriter, matched, per_sweep, producer, users

patterns = Patterns()

_ON_INTEGERS = ("aten.add.Tensor", "aten.sub.Tensor", "aten.mul.Tensor")


def _broadcasting(b: Builder, x: Value, *parameters: Any) -> list[Any]:
    """x and its scale and zero point in f32, in shapes that broadcast."""
    tables = [each for each in parameters if isinstance(each, SSAValue)]
    dims, counts = blocked(shape(x), shape(tables[0])) if tables else (shape(x), ())
    moved = [b.reshape(b.cast(each, F32), counts) if isinstance(each, SSAValue) else float(each) for each in parameters]
    return [b.reshape(b.cast(x, F32), dims), *moved]


def _steps(b: Builder, op: prim.Quantize) -> Value:
    """The result of a quantize op, still in f32."""
    x, scale, zero_point = _broadcasting(b, op.input, op.scale, op.zero_point)
    inverse = b.div(1.0, scale) if isinstance(scale, SSAValue) else 1 / scale if scale else float("inf")
    return b.reshape(b.clamp(b.add(b.unary("round", b.mul(x, inverse)), zero_point), *op.limits), shape(op.input))


def dequantized(b: Builder, integers: Value, scale: Any, zero_point: Any) -> Value:
    x, scale, zero_point = _broadcasting(b, integers, scale, zero_point)
    return b.reshape(b.mul(x if zero_point == 0 else b.sub(x, zero_point), scale), shape(integers))


@per_sweep
def _whole_numbers(b: Rewriter) -> set[Value]:
    """The floats that this sweep has just cast to integers. A cast back cancels that."""
    return set()


@patterns.on(prim.Quantize)
def quantize(op: prim.Quantize, b: Rewriter) -> Value:
    """clamp(round(x / scale) + zero_point) and a cast, unless it is only dequantized again on one int8 grid."""
    matched(not all(isinstance(user, Affine) and round_trip(user.result) for user in users(op.result)))
    steps = _steps(b, op)
    _whole_numbers(b).add(steps)
    return b.cast(steps, dtype(op.result))


@patterns.on(prim.Dequantize)
def dequantize(op: prim.Dequantize, b: Rewriter) -> Value:
    """(x - zero_point) · scale, unless it ends a round trip or is a constant that an integer node may take."""
    matched(not round_trip(op.result))
    if constant := quantized_constant(op.result):
        matched(not (static_type(op) and all(user.name in _ON_INTEGERS for user in users(op.result))))
        return b.constant(constant.real())
    cast = producer(op.input, "aten._to_copy")
    integers = cast.input if cast and cast.input in _whole_numbers(b) else op.input
    return dequantized(b, integers, op.scale, op.zero_point)


@patterns.on(prim.ChooseQparams)
def choose_qparams(op: prim.ChooseQparams, b: Rewriter) -> list[Value]:
    """From each block's least and greatest element, as torchao does it."""
    dims, counts = blocked(shape(op.input), shape(op.result))
    x, over = b.reshape(op.input, dims), [dim for dim, count in enumerate(counts) if count == 1]
    below, above = (b.clamp(b.reduce("amax", each, over, keepdim=True), 0) for each in (b.unary("neg", x), x))
    low, high = op.quant_min, op.quant_max
    if op.symmetric:
        scale = b.clamp(b.div(b.maximum(below, above), (high - low) / 2), op.eps)
        zero_point = b.full(shape(scale), int((high + low + 1) / 2), F32)
    else:
        scale = b.clamp(b.div(b.add(above, below), float(high - low)), op.eps)
        zero_point = b.clamp(b.add(b.unary("round", b.div(below, scale)), float(low)), low, high)
    return [b.reshape(each, shape(op.result)) for each in (scale, zero_point)]
