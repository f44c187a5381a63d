"""Putting quantize and dequantize ops into a float model, after it has been decomposed and its norms folded."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from xdsl.context import Context
from xdsl.dialects.builtin import DictionaryAttr, IntegerAttr, ModuleOp, StringAttr
from xdsl.ir import Attribute, Operation
from xdsl.passes import ModulePass

from ...dialects import aten, prim, traits
from ...dialects.aten import AtenOp
from ...dialects.dtypes import F16, F32, HALVES
from ...dialects.errors import CompileError
from ...dialects.prim.constant import blob_of
from ...dialects.types import Value, dtype, shape, tensor_type
from ...dialects.xnnpack import QInt8
from ...ir.builder import Builder
from ...ir.constants.blob import Array, Blob
from ...ir.liveness import erase_dead
from ...ir.refusals import refuse
from ...ir.stages import DECOMPOSED
from ..analysis import geometry
from ..analysis.layers import LAYERS
from ..analysis.quantized_activations import dynamically_rounded, rounded, type_before
from ..analysis.quantized_constants import QuantizedConstant, dequantize_op, quantized_constant
from ..analysis.weights import converted, is_weight, stored_weight
from ..canonicalize import simplify
from ..optimize import fold_into_weights
from ..rewrite import PatternPass, Patterns, producer, users
from . import rounding
from .ranges import BATCHES, NEEDS_DATA, Range, take_ranges

SCHEMES = ("int8-dynamic", "int4", "int8", "fp16")


_MOVES = ("aten.view", "aten.permute", "aten.slice.Tensor")
_SMALLEST_TABLE = 1 << 16
"""Smaller embedding tables, such as BERT's token types, cost more in error than they save in bytes."""
_BIAS_STEPS = 2.0**29


SUMMARY = "prim.quantization"
"""On the module: the scheme, and how much it took."""


class PrepareQuantization(PatternPass):
    """Folds batch norms into the weights that are about to be rounded.

    A norm's scale stays out of the layers after it: it would spread the weights that share a scale over a wider range.
    """

    name = "prepare-quantization"
    needs = DECOMPOSED
    patterns = Patterns(simplify.patterns, fold_into_weights.into_layer_before)
    merge = True

    def rewrite(self, module: ModuleOp) -> None:
        super().rewrite(module)
        refuse((op, op.reason) for op in module.walk() if isinstance(op, prim.Unsupported))


@dataclass(frozen=True)
class Quantize(ModulePass):
    """Rounds the weights of f32 layers and tables, and puts quantize and dequantize ops around the layers."""

    name = "quantize"
    scheme: str
    embeddings: bool = True

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if self.scheme not in SCHEMES:
            raise CompileError(f"unknown quantization scheme {self.scheme!r}; the schemes are {', '.join(SCHEMES)}")
        DECOMPOSED.require(op, self.name)
        batches = op.attributes.pop(BATCHES, None)
        if self.scheme == "int8" and batches is None:
            raise CompileError(NEEDS_DATA)
        ranges = take_ranges(op)
        quantizer = _Quantizer(self.scheme, ranges if self.scheme == "int8" else {})
        ops = [each for each in op.walk() if isinstance(each, AtenOp)]
        lookups = [each for each in ops if isinstance(each, aten.Embedding)] if self.embeddings else []
        tables = sum(map(quantizer.table, lookups))
        layers = quantizer.layers(ops)
        erase_dead(list(op.walk()))
        counts = {"layers": sum(layers), "float_layers": layers.count(False), "tables": tables}
        summary: dict[str, Attribute] = {name: IntegerAttr(count, 64) for name, count in counts.items()}
        summary["batches"] = batches or IntegerAttr(0, 64)
        op.attributes[SUMMARY] = DictionaryAttr({"scheme": StringAttr(self.scheme), **summary})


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
                table = b.constant(converted(blob, F16))
                rows = b.aten("embedding", tensor_type(shape(op.result), F16), table, op.indices)
                op.result.replace_all_uses_with(b.cast(rows, dtype(op.result)))
            return True
        if blob not in self._tables:
            self._tables[blob] = rounding.per_channel(data.astype(np.float32, copy=False), 0)
        _set_operand(op, 0, b.cast(dequantize_op(b, self._tables[blob]), dtype(op.weight)))
        return True

    def layers(self, ops: list[AtenOp]) -> list[bool]:
        """For each float layer, whether it was taken. The ops between layers stay on integers where they can."""
        taken = []
        for op in ops:
            if op.name in LAYERS and not quantized_constant(op.weight):
                taken.append(self.layer(op))
            elif op.has_trait(traits.Int8) and self.scheme == "int8" and all(map(type_before, op.operands)):
                self.round_result(op)
        return taken

    def layer(self, op: AtenOp) -> bool:
        blob, b, linear = _stored(op.weight), _before(op), isinstance(op, aten.Linear)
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
    return all(user.name in LAYERS for user in users(value))


def _least_scale(op: AtenOp, source: QInt8, target: QInt8) -> Array | float:
    """A channel that training has all but switched off needs a coarser scale, or its bias would overflow int32."""
    least = 2.0**-30 * target.data.scale / source.data.scale
    if op.bias is None:
        return least
    bias = stored_weight(op.bias, "the bias").array().astype(np.float64)
    return np.maximum(np.abs(bias) / source.data.scale / _BIAS_STEPS, least)
