"""Choosing the integers and scales that stand for float weights and activations."""

import numpy as np

from ...dialects.dtypes import BF16
from ...dialects.xnnpack import QInt8
from ...dialects.xnnpack.quantized import GROUP_MULTIPLE
from ...ir.constants.blob import Array, Blob
from ..analysis.quantized_constants import QuantizedConstant

GROUP = GROUP_MULTIPLE
_TINY = 2.0**-60
"""The scale of a block of zeros."""


def _symmetric(values: Array, scales: Array) -> QuantizedConstant:
    zeros = np.broadcast_to(np.int8(0), scales.shape)
    return QuantizedConstant(Blob.of(values.astype(np.int8)), Blob.of(scales), Blob.of(zeros))


def per_channel(weight: Array, axis: int | None, least_scale: Array | float = 0.0) -> QuantizedConstant:
    """8 bits, with a scale for each index along `axis`, or one in all. The range is [-127, 127]."""
    others = tuple(dim for dim in range(weight.ndim) if dim != axis)
    largest = np.maximum(weight.max(others, keepdims=True), -weight.min(others, keepdims=True))
    least = np.max(least_scale) if axis is None or np.ndim(least_scale) == 0 else np.reshape(least_scale, largest.shape)
    scales = np.maximum(largest / 127, np.maximum(least, _TINY)).astype(np.float32)
    return _symmetric(np.rint(weight / scales), scales)


def per_group(weight: Array) -> QuantizedConstant:
    """4 bits, with a bf16 scale for each 32 weights of a row.

    The scale that just spans a group wastes steps on its largest weight, so it is fitted by least squares to the
    integers of a slightly tighter one.
    """
    # With the groups along the last axis, NumPy reduces whole rows at a time, which is many times quicker.
    groups = np.ascontiguousarray(weight.reshape(-1, GROUP).T)

    def integers(scales: Array) -> Array:
        steps = groups / scales
        return np.clip(np.rint(steps, out=steps), -8, 7, out=steps)

    first = integers(np.maximum(np.maximum(groups.max(0) / 7.4, groups.min(0) / -8.4), _TINY))
    fitted = np.einsum("ij,ij->j", first, groups) / np.maximum(np.einsum("ij,ij->j", first, first), 1)
    scales = np.maximum(fitted, _TINY).astype(BF16.numpy)
    values = integers(scales.astype(np.float32)).astype(np.int8).T.reshape(weight.shape)
    return _symmetric(values, scales.reshape(weight.shape[0], -1))


def spanning(low: float, high: float) -> QInt8:
    """The grid from `low` to `high`, widened to hold 0 exactly."""
    low, high = min(low, 0.0), max(high, 0.0)
    scale = max((high - low) / 255, 2.0**-40) if high > low else 2.0**-8
    return QInt8.of(scale, -128 - round(low / scale))
