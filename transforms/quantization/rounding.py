"""Choosing the integers and scales that stand for float weights and activations."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...dialects.constants.blob import Array, Blob
from ...dialects.dtypes import BF16
from ...dialects.xnnpack import QInt8
from ...dialects.xnnpack.quantized import GROUP_MULTIPLE
from ..analysis.quantized_constants import QuantizedConstant

GROUP = GROUP_MULTIPLE
_TINY = 2.0**-60
"""The scale of a block of zeros."""
_TIGHTENINGS = (0.97, 1.03, 1.09, 1.15, 1.22)
"""The 4-bit scales that are tried, as divisors of the one that just spans a group."""
_STEP, _COMPENSATED_STEP = 0.34, 0.35
"""In standard deviations. The first gives normal numbers the least squared error in 16 steps."""
_STEPS_TO_AN_OUTLIER = (7, 8, 9, 10, 11)
"""A row whose largest weight would lie further out than the last of these takes the one that suits it best."""
_GROUPS_AT_ONCE = 2048
_COLUMNS_AT_ONCE = 64
_DAMPING, _DOUBT = 0.01, 2.5
_LEAST_DAMPING = 1e-6
"""Of the largest variance. Less would be lost in rounding when the covariance is rotated."""


class Moments(NamedTuple):
    """Of the rows of inputs that a weight multiplies."""

    rows: float
    """Infinite once the covariance has been damped for their being few."""
    mean: Array
    covariance: Sequence[Array]
    """The blocks along its diagonal. None for a grouped convolution."""


def per_channel(
    weight: Array, axis: int | None, least_scale: Array | float = 0.0, moments: Moments | None = None, limit: int = 127
) -> QuantizedConstant:
    """8 bits, with a scale for each index along `axis`, or one in all. The range is [-limit, limit]."""
    others = tuple(dim for dim in range(weight.ndim) if dim != axis)
    largest = np.maximum(weight.max(others, keepdims=True), -weight.min(others, keepdims=True))
    least = np.max(least_scale) if axis is None or np.ndim(least_scale) == 0 else np.reshape(least_scale, largest.shape)
    scales = np.maximum(largest / limit, np.maximum(least, _TINY)).astype(np.float32)
    if not (moments and moments.covariance):
        return symmetric(np.rint(weight / scales), scales)
    values = _compensated(weight.reshape(len(weight), -1), scales.reshape(-1, 1), -limit, limit, moments)
    return symmetric(values.reshape(weight.shape), scales)


def per_group(weight: Array, moments: Moments | None = None) -> QuantizedConstant:
    """4 bits, with a bf16 scale for each 32 weights of a row."""
    moments = moments if moments and moments.covariance else None
    variances = np.concatenate([np.diag(each) for each in _damped(moments)]) if moments else np.ones(weight.shape[1])
    step = max(_GROUPS_AT_ONCE * GROUP // weight.shape[1], 1)
    importance = (variances / variances.max()).astype(np.float32)
    scales = np.concatenate([_group_scales(weight[at : at + step], importance) for at in range(0, len(weight), step)])
    wide = scales.astype(np.float32)
    if moments:
        return symmetric(_compensated(weight, wide, -8, 7, moments), scales)
    values = np.rint(weight.reshape(*wide.shape, GROUP) / wide[..., None]).clip(-8, 7)
    return symmetric(values.reshape(weight.shape), scales)


def per_row(weight: Array, moments: Moments | None = None) -> QuantizedConstant:
    """4 bits, with a scale for each row. That suits rows that are bell-shaped, as rotated ones are."""
    moments = moments if moments and moments.covariance else None
    spread = np.sqrt(np.einsum("ij,ij->i", weight, weight, dtype=np.float64) / weight.shape[1])
    # Compensation pushes weights outwards, and a weight that it then clips cannot be made up for.
    scales = np.maximum(spread * (_COMPENSATED_STEP if moments else _STEP), _TINY).astype(np.float32)[:, None]
    has_outlier = np.abs(weight).max(1) > scales[:, 0] * _STEPS_TO_AN_OUTLIER[-1]
    scales[has_outlier] = _scales_with_outliers(weight[has_outlier])
    if moments:
        return symmetric(_compensated(weight, scales, -8, 7, moments), scales)
    return symmetric(np.rint(weight / scales).clip(-8, 7), scales)


def spanning(low: float, high: float) -> QInt8:
    """The grid from `low` to `high`, widened to hold 0 exactly."""
    low, high = min(low, 0.0), max(high, 0.0)
    scale = max((high - low) / 255, 2.0**-40) if high > low else 2.0**-8
    return QInt8.of(scale, -128 - round(low / scale))


def symmetric(values: Array, scales: Array) -> QuantizedConstant:
    zeros = np.broadcast_to(np.int8(0), scales.shape)
    return QuantizedConstant(Blob.of(values.astype(np.int8, order="C", copy=False)), Blob.of(scales), Blob.of(zeros))


def _scales_with_outliers(rows: Array) -> Array:
    candidates = np.stack([np.abs(rows).max(1, keepdims=True) / steps for steps in _STEPS_TO_AN_OUTLIER])
    errors = [
        np.square(np.rint(rows / each).clip(-8, 7) - rows / each).sum(1) / steps**2
        for each, steps in zip(candidates, _STEPS_TO_AN_OUTLIER)
    ]
    return candidates[np.argmin(errors, 0), np.arange(len(rows))]


def _group_scales(weight: Array, importance: Array) -> Array:
    """Each candidate gives integers, to which a scale is fitted by weighted least squares. The best fit wins."""
    # With the groups along the last axis, NumPy reduces whole rows at a time, which is many times quicker.
    groups = np.ascontiguousarray(weight.reshape(-1, GROUP).T)
    weights = np.tile(importance.reshape(-1, GROUP).T, len(weight))
    spanning = np.maximum(np.maximum(groups.max(0) / 7, groups.min(0) / -8), _TINY)
    steps = groups / spanning
    best, explained = np.ones_like(spanning), np.zeros_like(spanning)
    for tightening in _TIGHTENINGS:
        integers = np.rint(steps * tightening).clip(-8, 7)
        weighted = integers * weights
        along, length = np.einsum("ij,ij->j", weighted, steps), np.einsum("ij,ij->j", weighted, integers)
        fitted = along / np.maximum(length, _TINY)
        best, explained = np.where(fitted * along > explained, fitted, best), np.maximum(fitted * along, explained)
    return np.maximum(best * spanning, _TINY).astype(BF16.numpy).reshape(len(weight), -1)


def doubted(moments: Moments) -> Moments:
    """Damped channel by channel, ahead of a rotation. After it, a few huge channels would set the damping of all."""
    variances = [np.diag(each).clip(0) for each in moments.covariance]
    every = np.concatenate(variances)
    floor = max(_DAMPING * np.median(every), _LEAST_DAMPING * every.max()) or 1.0
    doubts = (own * _DOUBT * len(own) / moments.rows + floor for own in variances)
    return Moments(math.inf, moments.mean, [each + np.diag(doubt) for each, doubt in zip(moments.covariance, doubts)])


def _damped(moments: Moments) -> list[Array]:
    """The fewer the rows, the less their correlations are trusted."""
    if moments.rows == math.inf:
        return list(moments.covariance)
    floor = _DAMPING * np.mean([np.diag(each).clip(0).mean() for each in moments.covariance]) or 1.0
    doubts = (np.diag(each).clip(0) * len(each) / moments.rows / 2 for each in moments.covariance)
    return [each + np.diag(doubt + floor) for each, doubt in zip(moments.covariance, doubts)]


def _compensated(weight: Array, scales: Array, low: int, high: int, moments: Moments) -> Array:
    """Rounds column by column, and passes each error on to the columns whose inputs go with that one's (GPTQ).

    With the covariance as A·Aᵀ for an upper triangular A, the output's error is ‖(weight - rounded)·A‖. Column j of
    that product takes the errors of columns up to j alone, so each can be made least in turn.
    """
    columns, steps = np.ascontiguousarray(weight.T), np.ascontiguousarray(scales.T)
    integers, start, group = np.empty(columns.shape, np.int8), 0, len(columns) // len(steps)
    for block in _damped(moments):
        order = np.argsort(-np.diag(block), kind="stable")  # the last columns cannot pass their errors on
        factor = np.linalg.cholesky(block.take(order[::-1], 0).take(order[::-1], 1).astype(np.float64))[::-1, ::-1]
        shares = np.ascontiguousarray((factor / np.diag(factor)).T, np.float32)
        errors = np.empty((len(block), columns.shape[1]), np.float32)
        for first in range(0, len(block), _COLUMNS_AT_ONCE):
            indices = start + order[first : first + _COLUMNS_AT_ONCE]
            targets = columns[indices] + shares[first : first + len(indices), :first] @ errors[:first]
            for at, (index, target) in enumerate(zip(indices, targets), first):
                step = steps[index // group]
                nearest = np.rint((target + shares[at, first:at] @ errors[first:at]) / step)
                chosen = np.minimum(np.maximum(nearest, low), high)  # `clip` takes longer than all the rest
                integers[index], errors[at] = chosen, columns[index] - chosen * step
        start += len(block)
    return integers.T
