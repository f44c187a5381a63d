"""What training for low precision leaves in a model: floats that are rounded to a grid and stay floats."""

from typing import Any

import torch
from torch import Tensor

from ...base.errors import require
from .table import check, expands, is_empty

_LEAST_SCALE = 6.1e-5
"""An observer widens its range until the scale is a normal number in f16."""


def _rounded(x: Tensor, scale: Tensor, zero: Tensor | int, low: int, high: int) -> tuple[Tensor, Tensor]:
    """The nearest point of the grid, and whether that needed no clipping. As in torch, NaN becomes the lowest point.

    A zero point that is a float is added before rounding, and an integer after.
    """
    scale = scale.float()
    scaled = (x if x.dtype is torch.float64 else x.float()) * scale.reciprocal()
    is_float = isinstance(zero, Tensor) and zero.is_floating_point()
    steps = (scaled + zero).round() if is_float else scaled.round() + zero
    clipped = torch.where(steps >= low, steps, low).clamp(max=high)
    return ((clipped.float() - zero) * scale).to(x.dtype), clipped == steps


@expands("fake_quantize_per_tensor_affine_cachemask")
def _by_numbers(x: Tensor, scale: float, zero: int, low: int, high: int) -> tuple[Tensor, Tensor]:
    return _rounded(x, torch.full((), scale, dtype=torch.float32), zero, low, high)


@expands("_fake_quantize_per_tensor_affine_cachemask_tensor_qparams")
def _if_enabled(x: Tensor, scale: Tensor, zero: Tensor, enabled: Tensor, low: int, high: int) -> tuple[Tensor, Tensor]:
    (rounded, inside), is_on = (
        _rounded(x, scale.reshape(()), zero.reshape(()).int(), low, high),
        enabled.reshape(()) != 0,
    )
    return torch.where(is_on, rounded, x), inside | ~is_on


@expands("fake_quantize_per_tensor_affine.tensor_qparams")
def _by_tensors(x: Tensor, scale: Tensor, zero: Tensor, low: int, high: int) -> Tensor:
    return _rounded(x, scale.reshape(()), zero.reshape(()).int(), low, high)[0]


@expands("fake_quantize_per_channel_affine_cachemask")
def _by_channel(x: Tensor, scale: Tensor, zero: Tensor, axis: int, low: int, high: int) -> tuple[Tensor, Tensor]:
    if not zero.is_floating_point():
        check((zero >= low) & (zero <= high), "fake_quantize: a zero point is outside the grid")
    along_axis = (-1, *[1] * (x.dim() - 1 - axis))
    return _rounded(x, scale.reshape(along_axis), zero.reshape(along_axis), low, high)


@expands("fake_quantize_per_channel_affine")
def _by_channel_without_mask(x: Tensor, scale: Tensor, zero: Tensor, axis: int, low: int, high: int) -> Tensor:
    return _by_channel(x, scale, zero, axis, low, high)[0]


@expands("_fake_quantize_learnable_per_tensor_affine")
def _learned(x: Tensor, scale: Tensor, zero: Tensor, low: int, high: int, grad_factor: float = 1.0) -> Tensor:
    return _by_tensors(x, scale[0], zero[0].round().clamp(low, high), low, high)


@expands("_fake_quantize_learnable_per_channel_affine")
def _learned_by_channel(
    x: Tensor, scale: Tensor, zero: Tensor, axis: int, low: int, high: int, grad_factor: float = 1.0
) -> Tensor:
    return _by_channel(x, scale, zero.round().clamp(low, high).int(), axis, low, high)[0]


def _grid(least: Tensor, most: Tensor, low: int, high: int, symmetric: bool) -> tuple[Tensor, Tensor]:
    """The scale and the zero point that torch's fused observer chooses for a range."""
    steps, is_centred = high - low, (least < 0) & (most > 0) & symmetric
    below, above = steps // 2 + 1, steps // 2
    widest = torch.maximum(-least / below, most / above).double()
    least = torch.where(is_centred, (widest * -below).float(), least).clamp(max=0).double()
    most = torch.where(is_centred, (widest * above).float(), most).clamp(min=0).double()
    scale = ((most - least) / steps).float()
    scale = torch.where(scale.double() * torch.finfo(torch.float32).max < 1, 0.1, scale)  # it has no reciprocal
    zero = (low - least / scale.double()).round().clamp(low, high)
    return scale.clamp(min=_LEAST_SCALE), torch.where(is_centred, round((low + high) / 2), zero).int()


@expands("_fused_moving_avg_obs_fq_helper_functional")
def _observed(
    x: Tensor,
    observes: Tensor,
    rounds: Tensor,
    least: Tensor,
    most: Tensor,
    scale: Tensor,
    zero: Tensor,
    rate: float,
    low: int,
    high: int,
    axis: int,
    per_channel: bool = False,
    symmetric: bool = False,
) -> tuple[Tensor, ...]:
    """Moves a running range towards the input's, and rounds to a grid over it. A flag switches each step."""
    require(not is_empty(least), "its observer has seen no data; call the model before exporting it")
    observes, rounds = observes.reshape(()) != 0, rounds.reshape(()) != 0
    rows = x.movedim(axis, 0).reshape(x.shape[axis], -1) if per_channel else x.reshape(1, -1)

    def moved(old: Tensor, seen: Tensor) -> Tensor:
        seen = seen.reshape(old.shape).to(old.dtype)
        return torch.where(observes, torch.where(old.isinf(), seen, old + rate * (seen - old)), old)

    least, most = moved(least, rows.amin(1)), moved(most, rows.amax(1))
    chosen = _grid(least, most, low, high, symmetric)
    scale, zero = (torch.where(rounds, new.to(old.dtype), old) for new, old in zip(chosen, (scale, zero)))
    spread = (-1, *[1] * (x.dim() - 1 - axis % x.dim())) if per_channel else ()
    rounded, inside = _rounded(x, scale.reshape(spread), zero.reshape(spread), low, high)
    return torch.where(rounds, rounded, x), inside | ~rounds, least, most, scale, zero


@expands("_fused_moving_avg_obs_fq_helper")
def _observed_in_place(x: Tensor, observes: Tensor, rounds: Tensor, *rest: Any) -> tuple[Tensor, Tensor]:
    result, inside, *updated = _observed(x, observes, rounds, *rest)
    for buffer, new in zip(rest, updated):
        buffer.copy_(new)
    return result, inside


expands("fused_moving_avg_obs_fake_quant")(lambda *arguments: _observed_in_place(*arguments)[0])
