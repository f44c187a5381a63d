"""A linear layer or convolution whose weights are plain constants, and how to make a changed copy of one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...dialects import aten, traits
from ...dialects.aten import AtenOp
from ...dialects.constants.blob import Array, Blob
from ...dialects.dtypes import F16, F32
from ...dialects.prim.constant import known
from ...dialects.sizes import Shape
from ...dialects.types import Value, dtype, is_encoded, rank, with_shape
from ..rewrite import Rewriter, matched, producer, require
from . import geometry
from .weights import LARGEST_HALF, converted

LAYERS = ("aten.linear", *aten.having(traits.Convolution))


@dataclass(frozen=True)
class Layer:
    op: AtenOp
    weight: Blob
    bias: Blob | None
    groups: int
    transposed: bool
    channel_axis: int
    """Counted from the end, and the same for the input and the result."""
    is_half: bool = False
    """Whether the weight is stored in f16, and so must a changed one be."""

    @staticmethod
    def of(op: Any, may_be_half: bool = False) -> Layer:
        matched(matched(op).name in LAYERS and not is_encoded(op.weight))
        cast = producer(op.weight, "aten._to_copy") if may_be_half else None
        is_half = bool(cast) and (dtype(cast.input), dtype(op.weight)) == (F16, F32)
        weight = converted(known(cast.input, "the weight"), F32) if cast and is_half else known(op.weight, "the weight")
        bias = op.bias and known(op.bias, "the bias")
        matched(weight.dtype is F32 and rank(op.weight) >= 2 and (bias is None or len(bias.shape) == 1))
        if isinstance(op, aten.Linear):
            return Layer(op, weight, bias, 1, False, -1, is_half)
        g = geometry.of_convolution(op)
        return Layer(op, weight, bias, g.groups, g.transposed, -1 - g.count, is_half)

    @property
    def outputs(self) -> int:
        return self.weight.shape[1] * self.groups if self.transposed else self.weight.shape[0]

    @property
    def inputs(self) -> int:
        return self.weight.shape[0] if self.transposed else self.weight.shape[1] * self.groups

    def scaled(self, factors: Array, of_outputs: bool) -> Blob:
        """The weight with each output channel, or each input channel, multiplied by its factor."""
        first, second = self.weight.shape[:2]
        grouped = (self.groups, first // self.groups, second, -1)
        spread = (self.groups, -1, 1, 1) if of_outputs != self.transposed else (self.groups, 1, -1, 1)
        return self.changed(lambda w: w.reshape(grouped) * factors.reshape(spread))

    def changed(self, change: Callable[[Array], Array], shape: tuple[int, ...] | None = None) -> Blob:
        return Blob.derive(shape or self.weight.shape, F32, change, self.weight)

    def bias_array(self) -> Array:
        return np.zeros(self.outputs, np.float32) if self.bias is None else self.bias.array()

    def rebuilt(self, b: Rewriter, x: Value, weight: Blob, bias: Blob | None, dims: Shape | None = None) -> Value:
        require(not self.is_half or np.abs(weight.array()).max() <= LARGEST_HALF, "the weight would overflow f16")
        stored = b.cast(b.constant(converted(weight, F16) if self.is_half else weight), F32)
        arguments = {**self.op.arguments(), "input": x, "weight": stored, "bias": bias and b.constant(bias)}
        result_type = self.op.result.type if dims is None else with_shape(self.op.result, dims)
        result = b.aten(type(self.op), result_type, **arguments)
        b.created[-1].location = self.op.location
        return result
