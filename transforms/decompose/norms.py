"""Normalisation layers. Each centres its input before it squares, so that a large mean costs no digits."""

from collections.abc import Callable, Sequence

import numpy as np

from ...dialects import aten
from ...dialects.aten import AtenOp
from ...dialects.sizes import largest
from ...dialects.types import Value, dtype, rank, shape
from ..rewrite import TRAINING, Patterns, Rewriter, require

patterns = Patterns()

_LONGEST_STEADY_SUM = 4096
"""The mean of more elements than this drifts, and a layer norm centres them twice."""


def _inverse_rms(b: Rewriter, x: Value, over: Sequence[int], eps: float) -> Value:
    return b.unary("rsqrt", b.add(b.mean(b.square(x), over, keepdim=True), eps))


def _standardised(
    b: Rewriter, x: Value, mean_of: Callable[[Value], Value], eps: float, weight: Value | None, bias: Value | None
) -> Value:
    """For statistics over a whole image, and a weight and bias by channel.

    A long sum of large numbers drifts, so what the first mean missed is measured again and goes into the shift.
    """
    centred = b.sub(x, mean_of(x))
    drift = mean_of(centred)
    variance = b.clamp(b.sub(mean_of(b.square(centred)), b.square(drift)), 0)
    scale = b.affine(b.unary("rsqrt", b.add(variance, eps)), weight, None)
    return b.affine(centred, scale, b.sub(0.0 if bias is None else bias, b.mul(drift, scale)))


def _per_channel(b: Rewriter, vector: Value | None, like: Value) -> Value | None:
    return None if vector is None else b.reshape(b.cast(vector, dtype(like)), [-1] + [1] * (rank(like) - 2))


def _last_axes(op: AtenOp) -> range:
    return range(rank(op.input) - len(op.normalized_shape), rank(op.input))


@patterns.on("aten.layer_norm", "aten.native_layer_norm")
def layer_norm(op: AtenOp, b: Rewriter) -> Value | list[Value]:
    mean = b.mean(op.input, _last_axes(op), keepdim=True)
    centred = b.sub(op.input, mean)
    if len(op.normalized_shape) > 1 or largest(op.normalized_shape[0]) > _LONGEST_STEADY_SUM:
        centred = b.sub(centred, b.mean(centred, _last_axes(op), keepdim=True))
    inverse = _inverse_rms(b, centred, _last_axes(op), op.eps)
    result = b.cast(b.affine(b.mul(centred, inverse), op.weight, op.bias), dtype(op.input))
    return result if isinstance(op, aten.LayerNorm) else [result, mean, inverse]


@patterns.on("aten.rms_norm")
def rms_norm(op: AtenOp, b: Rewriter) -> Value:
    eps = float(np.finfo(dtype(op.input).numpy).eps) if op.eps is None else op.eps
    normalized = b.mul(op.input, _inverse_rms(b, op.input, _last_axes(op), eps))
    return b.cast(b.affine(normalized, op.weight, None), dtype(op.result))


@patterns.on("aten.group_norm")
def group_norm(op: AtenOp, b: Rewriter) -> Value:
    """Averages over space and then over each group's channels, so that the image is never reshaped."""
    x, space = op.input, range(2, rank(op.input))

    def group_mean(image: Value) -> Value:
        channels = b.mean(image, space, keepdim=True)
        grouped = b.reshape(channels, [shape(x)[0], op.num_groups, shape(x)[1] // op.num_groups])
        return b.reshape(b.expand(b.mean(grouped, [2], keepdim=True), shape(grouped)), shape(channels))

    return _standardised(b, x, group_mean, op.eps, _per_channel(b, op.weight, x), _per_channel(b, op.bias, x))


@patterns.on("aten.batch_norm", "aten._native_batch_norm_legit_no_training", "aten.instance_norm")
def channel_norm(op: AtenOp, b: Rewriter) -> Value | list[Value | None]:
    x, weight, bias = op.input, _per_channel(b, op.weight, op.input), _per_channel(b, op.bias, op.input)
    if getattr(op, "training", False) or getattr(op, "use_input_stats", False):
        require(op.running_mean is None, TRAINING)
        over = [*([] if isinstance(op, aten.InstanceNorm) else [0]), *range(2, rank(x))]
        return _standardised(b, x, lambda image: b.mean(image, over, keepdim=True), op.eps, weight, bias)
    mean, variance = _per_channel(b, op.running_mean, x), _per_channel(b, op.running_var, x)
    assert mean is not None and variance is not None
    scale = b.div(1.0 if weight is None else weight, b.unary("sqrt", b.add(variance, op.eps)))
    result = b.affine(x, scale, b.sub(0.0 if bias is None else bias, b.mul(mean, scale)))
    return [result, None, None] if len(op.returns) > 1 else result
