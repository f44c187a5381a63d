"""How many steps of its grid a quantized op's result on the runtime is from what its inputs there should give."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...dialects import prim, xnnpack
from ...dialects.constants.blob import Blob
from ...dialects.dtypes import BF16
from ...interpreter.machine import evaluate
from ...interpreter.quantization import dynamic_grid, encoded, rounded_dynamically, unrounded
from ...ir.torch_bridge import to_tensor
from ...transforms.analysis.layers import LAYERS
from ...transforms.analysis.quantized_activations import type_before
from ...transforms.analysis.quantized_constants import quantized_constant
from ...transforms.quantization.sites import geometry_of
from ...transforms.rewrite import producer

_NEAR_A_TIE = 1e-3
_DEVIATIONS = 6


def of_static(
    op: Any, operands: Sequence[Any], own: Tensor, got: Tensor, tolerance: float
) -> tuple[float, float, Tensor]:
    """The distance in steps, how many are allowed, and the runtime's integers."""
    if isinstance(op, xnnpack.Node):
        integers = encoded(op.result, got)
        return _largest(integers.float() - own.float()), 1.0, integers
    steps = unrounded(op, (got, *operands[1:])) if got.is_floating_point() else got
    return _largest(steps - unrounded(op, operands)), _allowed(op) + 256 * tolerance, steps.round().to(own.dtype)


def _allowed(op: prim.Quantize) -> float:
    """From the unrounded value. A layer rounds once, and its bias before; other nodes may round twice, or coarsely."""
    value = op.input
    while clamp := producer(value, "aten.clamp"):
        value = clamp.input
    layer = producer(value, *LAYERS)
    weight, source = layer and quantized_constant(layer.weight), layer and type_before(layer.input)
    if not (weight and source and isinstance(op.scale, float)):
        return 2.0 if producer(value, "aten.upsample_bilinear2d.vec") else 1.5
    return 0.55 + 0.5 * float(weight.scales.array().max()) * source.data.scale / op.scale


def of_dynamic(
    op: Any, operands: Sequence[Tensor], x: Tensor, axes: int, own: Tensor, got: Tensor, tolerance: float
) -> float:
    """The largest difference that rounding does not explain, over the largest result. 0 if there is none."""
    if not (own.numel() and own.isfinite().all() and x.isfinite().all()):  # integers hold no NaN
        return 0.0
    scale, least = float(own.abs().max()) or 1.0, math.inf
    for expected, slack in _readings(op, operands, x, axes, own):
        least = min(least, float(((got - expected).abs() - slack).nan_to_num(math.inf).max()) / scale)
        if least <= tolerance:
            break
    return max(least, 0.0)


def _readings(op: Any, operands: Sequence[Tensor], x: Tensor, axes: int, own: Tensor) -> Iterator[tuple[Tensor, Any]]:
    """Each way in which the layer may run, with what the inputs that lie halfway between two steps leave open."""
    weight, rest = operands[1], list(operands[2:])
    no_bias = [each * 0 if value is op.bias else each for value, each in zip(op.operands[2:], rest)]
    short, g = _with_short_scales(op, weight), None if isinstance(op, xnnpack.Node) else geometry_of(op)

    def rounded(dims: int, channels: int = -1) -> tuple[Tensor, Tensor]:
        rows = x.movedim(channels, -1)
        step, _ = dynamic_grid(rows, dims)
        ties = (((rows / step) % 1 - 0.5).abs() < _NEAR_A_TIE) * step
        slack = evaluate(op, [ties.movedim(-1, channels), short.float().abs(), *no_bias])
        return evaluate(op, [rounded_dynamically(rows, dims).movedim(-1, channels), short, *rest]), slack

    yield rounded(axes)
    yield own, 0.0
    yield (exact := evaluate(op, [x, weight, *rest])), 0.0
    if g and max(g.kernel) == 1:  # a matrix product, with a scale for each pixel
        yield rounded(1, -axes)
    elif g and g.as_2d().kernel[0] == 1:  # it may have become one, with a scale for each window
        variance = evaluate(op, [dynamic_grid(x, axes)[0].expand_as(x) ** 2 / 12, weight**2, *no_bias])
        yield exact, _DEVIATIONS * variance.clamp(min=0).sqrt()


def _with_short_scales(op: Any, weight: Tensor) -> Tensor:
    """XNNPACK holds the scales of groups in bf16."""
    constant = quantized_constant(op.operands[1])
    if constant is None or len(constant.scales.shape) != 2 or constant.scales.shape[1] == 1:
        return weight
    scales = Blob.of(constant.scales.array().astype(np.float32).astype(BF16.numpy))
    return to_tensor(replace(constant, scales=scales).real().array())


def _largest(differences: Tensor) -> float:
    return float(torch.nan_to_num(differences.abs().float(), 0.0).max()) if differences.numel() else 0.0
