"""Normalisation layers. Each centres its input before it squares, so that a large mean costs no digits."""

from collections.abc import Sequence

import numpy as np

from ...dialects.aten import AtenOp
from ...dialects.errors import require
from ...dialects.types import Value, dtype, rank, shape
from ..guards import TRAINING
from ..patterns import Patterns, Rewriter

patterns = Patterns()


def _inverse_rms(b: Rewriter, x: Value, over: Sequence[int], eps: float) -> Value:
    return b.unary("rsqrt", b.add(b.mean(b.square(x), over, keepdim=True), eps))


def _centred(b: Rewriter, x: Value, over: Sequence[int], eps: float) -> tuple[Value, Value, Value]:
    """x - mean, the mean, and 1 / sqrt(variance + eps)."""
    mean = b.mean(x, over, keepdim=True)
    centred = b.sub(x, mean)
    return centred, mean, _inverse_rms(b, centred, over, eps)


def _per_channel(b: Rewriter, vector: Value | None, like: Value) -> Value | None:
    return None if vector is None else b.reshape(b.cast(vector, dtype(like)), [-1] + [1] * (rank(like) - 2))


def _last_axes(op: AtenOp) -> range:
    return range(rank(op.input) - len(op.normalized_shape), rank(op.input))


@patterns.on("aten.layer_norm", "aten.native_layer_norm")
def layer_norm(op: AtenOp, b: Rewriter) -> Value | list[Value]:
    centred, mean, inverse = _centred(b, op.input, _last_axes(op), op.eps)
    result = b.affine(b.mul(centred, inverse), op.weight, op.bias)
    return result if op.short_name == "layer_norm" else [result, mean, inverse]


@patterns.on("aten.rms_norm")
def rms_norm(op: AtenOp, b: Rewriter) -> Value:
    eps = float(np.finfo(dtype(op.input).numpy).eps) if op.eps is None else op.eps
    return b.affine(b.mul(op.input, _inverse_rms(b, op.input, _last_axes(op), eps)), op.weight, None)


@patterns.on("aten.group_norm")
def group_norm(op: AtenOp, b: Rewriter) -> Value:
    """Averages over space and then over each group's channels, so that the image is never reshaped."""
    x, space = op.input, range(2, rank(op.input))

    def group_mean(image: Value) -> Value:
        channels = b.mean(image, space, keepdim=True)
        grouped = b.reshape(channels, [shape(x)[0], op.num_groups, shape(x)[1] // op.num_groups])
        return b.reshape(b.expand(b.mean(grouped, [2], keepdim=True), shape(grouped)), shape(channels))

    centred = b.sub(x, group_mean(x))
    inverse = b.unary("rsqrt", b.add(group_mean(b.square(centred)), op.eps))
    return b.affine(centred, b.affine(inverse, _per_channel(b, op.weight, x), None), _per_channel(b, op.bias, x))


@patterns.on("aten.batch_norm", "aten._native_batch_norm_legit_no_training", "aten.instance_norm")
def channel_norm(op: AtenOp, b: Rewriter) -> Value | list[Value | None]:
    x, weight, bias = op.input, _per_channel(b, op.weight, op.input), _per_channel(b, op.bias, op.input)
    if getattr(op, "training", False) or getattr(op, "use_input_stats", False):
        require(op.running_mean is None, TRAINING)
        space = list(range(2, rank(x)))
        centred, _, inverse = _centred(b, x, space if op.short_name == "instance_norm" else [0, *space], op.eps)
        return b.affine(centred, b.affine(inverse, weight, None), bias)
    mean, variance = _per_channel(b, op.running_mean, x), _per_channel(b, op.running_var, x)
    assert mean is not None and variance is not None
    scale = b.div(1.0 if weight is None else weight, b.unary("sqrt", b.add(variance, op.eps)))
    result = b.affine(x, scale, b.sub(0.0 if bias is None else bias, b.mul(mean, scale)))
    return [result, None, None] if op.short_name.startswith("_") else result
