"""Which scale and shift for each input channel leave some layers the least rounding error."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ...dialects.constants.blob import Array
from ...ir.torch_bridge import to_tensor
from ..analysis.layers import Layer
from ..quantization.rounding import GROUP
from ..quantization.samples import row_shares

_MOST_OUTPUTS = 256
_WIDEST_SCALE = 32.0
_QUIETEST = 0.5
"""A channel that was all but silent on the samples may not be so later, and is taken to have this share of the mean."""
_LEAST_GAIN, _GAIN_FOR_AN_OP = 0.95, 0.7
"""The most that may be left of the squared error: for any change, and again for each op that it adds to the model."""
_WEIGHT_ERROR_FACTOR = 4
"""A weight errs alike in every row, so its errors add up where attention or pooling averages those of the inputs."""


class Rows(NamedTuple):
    """Some of a layer's inputs as [rows, channels], and each channel's extremes over all of them."""

    some: Tensor
    low: Tensor
    high: Tensor


class Weights(NamedTuple):
    peaks: Tensor
    """The largest magnitude among the taps, as [groups, some outputs, inputs]."""
    energies: Tensor
    """For each input channel, the sum of its squared weights over those outputs."""
    taps: int
    four_bits: bool

    @staticmethod
    def of(layer: Layer, four_bits: bool) -> Weights:
        weight = to_tensor(layer.weight.dense())
        weight = weight.reshape(layer.groups, -1, weight.shape[1], weight[0, 0].numel())
        weight = weight[:, :: -(-weight.shape[1] // _MOST_OUTPUTS)]
        return Weights(weight.abs().amax(3), weight.square().sum((1, 3)).flatten(), weight.shape[3], four_bits)

    def error(self, scales: Tensor, input_step: Tensor, variances: Tensor) -> float:
        """The variance that rounding adds to the results, over their own; times 12."""
        groups, outputs, inputs = self.peaks.shape
        block, levels = (GROUP, 7.5) if self.four_bits else (inputs, 127)
        steps = (self.peaks * scales.reshape(groups, 1, -1)).reshape(groups, outputs, -1, block).amax(3) / levels
        moved = (variances / scales**2).reshape(groups, 1, -1, block).sum(3)
        of_weights = (steps**2 * moved).sum() * self.taps * (1 if self.four_bits else _WEIGHT_ERROR_FACTOR)
        of_inputs = input_step**2 * (self.energies * scales**2).sum()
        return float((of_weights + of_inputs) / (self.energies * variances).sum().clamp(min=1e-30))


def best(
    rows: Rows, layers: Sequence[Weights], by_row: bool, scale_ops: int, shift_ops: int | None
) -> tuple[Array, Array | None] | None:
    """None if nothing gains enough. `by_row` says whether each row gets a step of its own.

    `scale_ops` and `shift_ops` are how many ops each would add to the model; None rules a shift out.
    """
    extremes = torch.stack([rows.low, rows.high])
    shares = row_shares(rows.some) if by_row else torch.ones(len(rows.some))
    shares = shares / shares.sum()
    mean = shares @ rows.some
    variances = shares @ (rows.some - mean).square()

    def error(scales: Tensor, shifts: Tensor | float) -> float:
        x = ((rows.some if by_row else extremes) - shifts) / scales
        x = x if by_row else x.reshape(1, -1)
        spans = x.amax(1).clamp(min=0) - x.amin(1).clamp(max=0)
        step = (spans.square() * shares).sum().sqrt() / 255
        return sum(each.error(scales, step, variances) for each in layers)

    least, found = error(torch.ones_like(variances), 0.0) * _LEAST_GAIN, None
    for shifts, ops in [(None, 0), *([] if shift_ops is None else [(mean, shift_ops)])]:
        shift = 0.0 if shifts is None else shifts
        for scales in _candidates((shares @ (rows.some - shift).square()).sqrt(), extremes - shift, layers):
            if (charged := error(scales, shift) / _GAIN_FOR_AN_OP ** (scale_ops + ops)) < least:
                least, found = charged, (scales.numpy(), None if shifts is None else shifts.numpy())
    return found


def _candidates(typical: Tensor, extremes: Tensor, layers: Sequence[Weights]) -> Iterator[Tensor]:
    """Powers of a channel's size, over powers of its weights' size."""

    def relative(sizes: Tensor) -> Tensor:
        return (sizes / sizes.mean().clamp(min=1e-30)).clamp(min=_QUIETEST)

    weights = relative(torch.stack([relative(each.energies) for each in layers]).mean(0).sqrt())
    for sizes in (relative(typical), relative(extremes.abs().amax(0))):
        for of_inputs, of_weights in ((0.25, 0), (0.25, 0.25), (0.5, 0), (0.5, 0.25), (0.5, 0.5), (0.75, 0.25)):
            scales = sizes**of_inputs / weights**of_weights
            yield (scales / scales.median()).clamp(1 / _WIDEST_SCALE, _WIDEST_SCALE)
