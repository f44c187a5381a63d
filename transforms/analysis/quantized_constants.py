"""A constant that the graph holds as integers and dequantizes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from ...base.errors import require
from ...dialects import prim
from ...dialects.constants.blob import Array, Blob
from ...dialects.dtypes import F32, I8
from ...dialects.prim.constant import blob_of
from ...dialects.prim.quantization import Affine, blocked
from ...dialects.sizes import static
from ...dialects.types import Value, rank, tensor_type
from ...ir.builder import Builder


@dataclass(frozen=True)
class QuantizedConstant:
    """All three have one rank. Scales and zero points have one shape, with an entry for each block."""

    values: Blob
    scales: Blob
    zero_points: Blob

    def real(self) -> Blob:
        def compute(*arrays: Array) -> Array:
            values, scales, zero_points = broadcasting(*arrays)
            return (values - zero_points) * scales

        return Blob.derive(self.values.shape, F32, compute, self.values, self.scales, self.zero_points)

    @cached_property
    def centred(self) -> Blob:
        """The values as int8 with a zero point of 0, which XNNPACK's filters need."""
        if self.values.dtype is I8 and not self.zero_points.array().any():
            return self.values
        values, zero_points = broadcasting(self.values.array(), self.zero_points.array())
        moved = values - zero_points
        fits = moved.min() >= -128 and moved.max() <= 127 and not (zero_points % 1).any()
        require(fits, "its weights are not symmetric int8: less their zero point, they leave [-128, 127]")
        return Blob.of(moved.astype(np.int8).reshape(self.values.shape))

    @cached_property
    def fits_four_bits(self) -> bool:
        values = self.centred.array()
        return bool(values.shape[-1] % 2 == 0 and values.min() >= -8 and values.max() <= 7)

    def channel_scales(self, axis: int, count: int) -> Blob:
        """The f32 scale of each of `count` output channels, if the scales vary along `axis` at most."""
        others = [n for dim, n in enumerate(self.scales.shape) if dim != axis]
        require(set(others) <= {1}, f"its weights are not quantized per tensor or along axis {axis}")
        return Blob.of(np.repeat(self.scales.array().reshape(-1), count // self.scales.size), F32)


def broadcasting(values: Array, *tables: Array) -> list[Array]:
    """Data and its tables in f32, in shapes that broadcast."""
    dims, counts = map(static, blocked(values.shape, tables[0].shape))
    return [values.astype(np.float32).reshape(dims), *(each.astype(np.float32).reshape(counts) for each in tables)]


def constant_parameters(op: Affine) -> tuple[Blob, Blob] | None:
    """An op's scales and zero points as tables of one shape, if they are known."""
    given: list[Any] = [blob_of(each) if isinstance(each, SSAValue) else each for each in (op.scale, op.zero_point)]
    if None in given:
        return None
    dims = next((each.shape for each in given if isinstance(each, Blob)), (1,) * rank(op.input))
    blobs = [each if isinstance(each, Blob) else Blob.of(np.broadcast_to(np.float32(each), dims)) for each in given]
    scales, zero_points = blobs
    return scales, zero_points


def quantized_constant(value: Value | None) -> QuantizedConstant | None:
    op = None if value is None else value.owner
    if isinstance(op, prim.Dequantize) and (values := blob_of(op.input)) and (tables := constant_parameters(op)):
        return QuantizedConstant(values, *tables)
    return None


def dequantize_op(b: Builder, constant: QuantizedConstant) -> Value:
    """The other way round: the ops that stand for a quantized constant."""
    tables = constant.scales, constant.zero_points
    scale, zero_point = (b.constant(each) if each.splat is None else each.splat.item() for each in tables)
    type = tensor_type(constant.values.shape, F32)
    return b.create(prim.Dequantize, [type], b.constant(constant.values), scale, zero_point or 0).result
