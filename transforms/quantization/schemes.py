"""Putting quantize and dequantize ops into a float model, after it has been decomposed and its norms folded."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ...dialects.aten import AtenOp
from ...dialects.dtypes import F16, F32, HALVES
from ...dialects.prim.constant import blob_of
from ...dialects.types import Value, dtype, shape, tensor_type
from ...dialects.xnnpack import QInt8
from ...ir.builder import Builder
from ...ir.constants.blob import Array, Blob
from ...ir.liveness import erase_dead
from ..analysis import geometry
from ..analysis.geometry import CONVOLUTIONS
from ..analysis.quantized_activations import dynamically_rounded, rounded, type_before
from ..analysis.quantized_constants import QuantizedConstant, dequantize_op, quantized_constant
from ..analysis.weights import converted, is_weight, stored_weight
from ..optimize.fold_into_weights import FoldIntoWeights, scale_into_layers_after, shift_into_layers_after
from ..rewrite.patterns import Options, Patterns, producer, users
from . import rounding

SCHEMES = ("int8-dynamic", "int4", "int8", "fp16")

Range = tuple[float, float]

_LAYERS = ("aten.linear", *CONVOLUTIONS)
_MOVES = ("aten.view", "aten.permute", "aten.slice.Tensor")
_STAYING_INTEGER = frozenset(
    f"aten.{name}"
    for name in (
        *("add.Tensor", "sub.Tensor", "mul.Tensor", "mean.dim", "avg_pool2d", "upsample_bilinear2d.vec", "cat"),
        *("clamp", "sigmoid", "tanh", "hardswish", "leaky_relu", "elu"),
    )
)
"""Ops that get a quantized result when all their operands are quantized. XNNPACK makes a table of an activation."""
_SMALLEST_TABLE = 1 << 16
"""Smaller embedding tables, such as BERT's token types, cost more in error than they save in bytes."""
_BIAS_STEPS = 2.0**29


class Counts(NamedTuple):
    layers: int
    float_layers: int
    tables: int


def fold_before_rounding(module: ModuleOp, options: Options) -> None:
    """Batch norms must be inside the weights before those are rounded.

    A norm's scale stays out of the layers after it: it would spread the weights that share a scale over a wider range.
    """
    left_out, patterns = (scale_into_layers_after, shift_into_layers_after), Patterns()
    for name, found in FoldIntoWeights.patterns.by_op.items():
        patterns.by_op[name] = [each for each in found if each not in left_out]
    patterns.apply(module, options, merge=True)


def apply_scheme(module: ModuleOp, scheme: str, ranges: Mapping[Value, Range], embeddings: bool) -> Counts:
    """`ranges` holds what calibration saw, for "int8"."""
    quantizer, ops = _Quantizer(scheme, ranges), [op for op in module.walk() if isinstance(op, AtenOp)]
    tables = [op for op in ops if op.name == "aten.embedding" and embeddings and quantizer.table(op)]
    layers: list[bool] = []
    for op in ops:
        if op.name in _LAYERS and not quantized_constant(op.weight):
            layers.append(quantizer.layer(op))
        elif op.name in _STAYING_INTEGER and scheme == "int8" and all(map(type_before, op.operands)):
            quantizer.round_result(op)
    erase_dead(list(module.walk()))
    return Counts(sum(layers), layers.count(False), len(tables))


def _stored(value: Value) -> Blob | None:
    """A float constant as the model holds it."""
    cast = producer(value, "aten._to_copy")
    blob = blob_of(cast.input if cast else value)
    return blob if blob and blob.size and blob.dtype in (F32, *HALVES) else None


def _set_operand(op: AtenOp, index: int, value: Value) -> None:
    op.operands = [value if i == index else each for i, each in enumerate(op.operands)]


def _before(op: Operation) -> Builder:
    assert op.parent is not None
    return Builder(op.parent, op, op.location)


class _Quantizer:
    def __init__(self, scheme: str, ranges: Mapping[Value, Range]):
        self.scheme, self.ranges = scheme, dict(ranges)
        self._tables: dict[Blob, QuantizedConstant] = {}
        self._weights: dict[tuple[Blob, int | None], QuantizedConstant] = {}

    def table(self, op: AtenOp) -> bool:
        """8 bits a row under each integer scheme. A linear layer with the same weight shares the result."""
        blob, b = _stored(op.weight), _before(op)
        if blob is None or blob.size < _SMALLEST_TABLE or not _fits(data := blob.array(), self.scheme):
            return False
        if self.scheme == "fp16":
            if blob.dtype is F32:
                rows = b.aten(
                    "embedding", tensor_type(shape(op.result), F16), b.constant(converted(blob, F16)), op.indices
                )
                op.result.replace_all_uses_with(b.cast(rows, dtype(op.result)))
            return True
        if blob not in self._tables:
            self._tables[blob] = rounding.per_channel(data.astype(np.float32, copy=False), 0)
        _set_operand(op, 0, b.cast(dequantize_op(b, self._tables[blob]), dtype(op.weight)))
        return True

    def layer(self, op: AtenOp) -> bool:
        blob, b, linear = _stored(op.weight), _before(op), op.name == "aten.linear"
        if blob is None or dtype(op.input) is not F32 or not (op.bias is None or is_weight(op.bias)):
            return False
        if not _fits(data := blob.array().astype(np.float32, copy=False), self.scheme):
            return False
        if self.scheme == "fp16":
            _set_operand(op, 1, b.cast(b.constant(converted(blob, F16)), F32) if blob.dtype is F32 else op.weight)
            return True
        g = None if linear else geometry.of_convolution(op)
        if g and g.count > 2:
            return False
        # The scales of a grouped transposed filter would not lie along one axis.
        axis = 0 if not (g and g.transposed) else 1 if g.groups == 1 else None
        source = type_before(op.input) or self._type_of(op.input)
        # A linear layer amid float ops gains nothing from fixed scales, and is far more accurate without them.
        among_integers = not linear or type_before(op.input) or _feeds_layer(op.result)
        if source and among_integers and (target := self._type_of(_end(op.result)[1])):
            weight = self._tables.get(blob) or rounding.per_channel(data, axis, _least_scale(op, source, target))
            x = op.input if type_before(op.input) else rounded(b, op.input, source)
            self.round_result(op)
        elif g and g.groups > 1 and not g.transposed and blob.shape[1] == 1:
            return False  # XNNPACK has no dynamic depthwise convolution, and such a filter is small
        else:
            weight = self._tables.get(blob) or self._dynamic_weight(blob, data, axis)
            x = dynamically_rounded(b, op.input, 1 + (g.count if g else 0))
        _set_operand(op, 0, x)
        _set_operand(op, 1, dequantize_op(b, weight))
        return True

    def _dynamic_weight(self, blob: Blob, data: Array, axis: int | None) -> QuantizedConstant:
        if (blob, axis) not in self._weights:
            grouped = self.scheme == "int4" and data.ndim == 2 and data.shape[1] % rounding.GROUP == 0
            self._weights[blob, axis] = rounding.per_group(data) if grouped else rounding.per_channel(data, axis)
        return self._weights[blob, axis]

    def _type_of(self, value: Value) -> QInt8 | None:
        low, high = self.ranges.get(value, (-math.inf, math.inf))
        return rounding.spanning(low, high) if math.isfinite(high - low) else None

    def round_result(self, op: AtenOp) -> None:
        value, measured = _end(op.result)
        element, last = self._type_of(measured), value.owner
        if element and dtype(value) is F32 and isinstance(last, Operation) and last.parent:
            uses = set(value.uses)
            result = rounded(Builder(last.parent, last.next_op, last.location), value, element)
            value.replace_uses_with_if(result, lambda use: use in uses)


def _fits(data: Array, scheme: str) -> bool:
    """Whether all of the data is finite, and stays so."""
    limit = 65504.0 if scheme == "fp16" else 1e30
    return bool(-limit <= float(data.min()) and float(data.max()) <= limit)


def _sole_user(value: Value, *names: str) -> Any:
    found = users(value)
    return found[0] if len(found) == 1 and found[0].name in names else None


def _end(value: Value) -> tuple[Value, Value]:
    """Where to round a result, and whose range to take: the parts of a cat share one, so none is rounded twice."""
    while clamp := _sole_user(value, "aten.clamp"):
        value = clamp.result
    measured = value
    while cat := _sole_user(measured, "aten.cat"):
        measured = cat.result
    return value, measured


def _feeds_layer(value: Value) -> bool:
    while step := _sole_user(value, "aten.clamp", *_MOVES):
        value = step.result
    return all(user.name in _LAYERS for user in users(value))


def _least_scale(op: AtenOp, source: QInt8, target: QInt8) -> Array | float:
    """A channel that training has all but switched off needs a coarser scale, or its bias would overflow int32."""
    least = 2.0**-30 * target.data.scale / source.data.scale
    if op.bias is None:
        return least
    return np.maximum(
        np.abs(stored_weight(op.bias, "the bias").array().astype(np.float64)) / source.data.scale / _BIAS_STEPS, least
    )
