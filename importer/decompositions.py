"""Expansions, written in torch, for ops that torch itself does not expand into anything the runtime has."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..dialects.errors import require
from ..dialects.shapes import per_axis

DECOMPOSITIONS: dict[str, Callable[..., Any]] = {}


def _expands(*names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        DECOMPOSITIONS.update(dict.fromkeys((f"aten.{name}" for name in names), function))
        return function

    return register


def _static(sizes: Sequence[Any]) -> list[int]:
    require(all(isinstance(size, int) for size in sizes), "its spatial sizes must be static")
    return list(sizes)


@_expands("sort", "sort.stable")
def _sort(x: Tensor, dim: int = -1, descending: bool = False, stable: bool | None = None) -> tuple[Tensor, Tensor]:
    """A full top-k. That leaves ties in any order, so a second one, over (run of equal values, index), settles them."""
    if x.dim() == 0 or x.numel() == 0:
        return x.clone(), torch.zeros_like(x, dtype=torch.long)
    count = x.shape[dim]
    values, indices = (x.byte() if x.dtype is torch.bool else x).topk(count, dim, descending)
    before = torch.cat([values.narrow(dim, 0, 1), values], dim).narrow(dim, 0, count)
    changes = (values != before) & ((values == values) | (before == before))
    keys = changes.long().cumsum(dim) * count + indices
    return values.to(x.dtype), keys.topk(count, dim, False)[0] % count


@_expands("median.dim")
def _median(x: Tensor, dim: int, keepdim: bool = False) -> tuple[Tensor, Tensor]:
    """The lower middle of the sorted values, or the first NaN."""
    if x.dim() == 0:
        return _sort(x)
    values, indices = (each.narrow(dim, (x.shape[dim] - 1) // 2, 1) for each in _sort(x, dim))
    if x.is_floating_point():
        has_nan, first_nan = x.isnan().byte().max(dim, keepdim=True)
        values, indices = torch.where(has_nan > 0, math.nan, values), torch.where(has_nan > 0, first_nan, indices)
    return (values, indices) if keepdim else (values.squeeze(dim), indices.squeeze(dim))


@_expands("median")
def _median_of_all(x: Tensor) -> Tensor:
    return _median(x.reshape(-1), 0)[0]


@_expands("kthvalue")
def _kthvalue(x: Tensor, k: int, dim: int = -1, keepdim: bool = False) -> tuple[Tensor, ...]:
    return tuple(each.narrow(dim, k - 1, 1) if keepdim else each.select(dim, k - 1) for each in _sort(x, dim))


def _indices_of_maxima(x: Tensor, windows: list[np.ndarray[Any, Any]]) -> Tensor:
    """Pooling indices, given for each spatial axis the positions [output, window] that its windows cover."""
    count, sizes = len(windows), x.shape[-len(windows) :]
    table = np.zeros((1,) * 2 * count, np.int64)
    for axis, positions in enumerate(windows):
        spread = [1] * 2 * count
        spread[axis], spread[count + axis] = positions.shape
        table = table * sizes[axis] + positions.reshape(spread)
    outputs = table.shape[:count]
    flat = torch.tensor(table.reshape(-1))
    candidates = x.flatten(-count).index_select(x.dim() - count, flat).unflatten(-1, (math.prod(outputs), -1))
    starts = torch.arange(math.prod(outputs)) * candidates.shape[-1]
    return flat[candidates.argmax(-1) + starts].unflatten(-1, outputs)


@_expands("max_pool3d_with_indices")
def _max_pool3d(
    x: Tensor, kernel: list[int], stride: Any = (), padding: Any = (0,), dilation: Any = (1,), ceil_mode: bool = False
) -> tuple[Tensor, Tensor]:
    geometry = [per_axis(each, 3) for each in (kernel, stride or kernel, padding, dilation)]
    values = torch.ops.aten.max_pool3d(x, *geometry, ceil_mode)
    windows = []
    for size, outputs, k, s, p, d in zip(_static(x.shape[-3:]), values.shape[-3:], *geometry):
        rows = [[at for at in range(i * s - p, i * s - p + k * d, d) if 0 <= at < size] for i in range(outputs)]
        windows.append(np.array([row + row[-1:] * (k - len(row)) for row in rows]))
    return values, _indices_of_maxima(x, windows)


def _adaptive_max_pool(count: int, x: Tensor, output_size: list[int]) -> tuple[Tensor, Tensor]:
    sizes, outputs = _static(x.shape[-count:]), per_axis(output_size, count)
    if all(size % out == 0 for size, out in zip(sizes, outputs)):
        pool = torch.ops.aten.max_pool2d_with_indices if count == 2 else _max_pool3d
        return pool(x, [size // out for size, out in zip(sizes, outputs)])
    windows, values = [], x
    for axis, (size, out) in enumerate(zip(sizes, outputs), x.dim() - count):
        spans = [range(i * size // out, -(-(i + 1) * size // out)) for i in range(out)]
        # Short windows repeat their last element, which changes neither a maximum nor its first position.
        width = max(map(len, spans))
        windows.append(np.array([[*span, *[span[-1]] * (width - len(span))] for span in spans]))
        values = torch.cat([values.narrow(axis, span.start, len(span)).amax(axis, True) for span in spans], axis)
    return values, _indices_of_maxima(x, windows)


_expands("adaptive_max_pool2d")(partial(_adaptive_max_pool, 2))
_expands("adaptive_max_pool3d")(partial(_adaptive_max_pool, 3))


@_expands("embedding_bag", "embedding_bag.padding_idx", "_embedding_bag", "_embedding_bag_forward_only")
def _embedding_bag(
    weight: Tensor,
    indices: Tensor,
    offsets: Tensor,
    scale_grad_by_freq: bool = False,
    mode: int = 0,
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = -1,
) -> tuple[Tensor, None, None, None]:
    """mode is 0 for sum, 1 for mean and 2 for max. The other three results only serve training."""
    rows, bags = weight.index_select(0, indices.long()), offsets.shape[0] - include_last_offset
    bag = (torch.arange(indices.shape[0])[:, None] >= offsets.long()).long().sum(1) - 1
    if padding_idx is not None and padding_idx >= 0:
        bag = torch.where(indices == padding_idx, bags, bag)
    member = torch.arange(bags)[:, None] == bag
    counts = member.long().sum(1, keepdim=True)
    if mode == 2:
        largest = torch.where(member[..., None], rows, -math.inf).amax(1)
        return torch.where(counts > 0, largest, 0.0), None, None, None
    if per_sample_weights is not None:
        rows = rows * per_sample_weights[:, None]
    # One spare bag takes the rows that belong to none.
    sums = rows.new_zeros(bags + 1, rows.shape[1]).index_put([bag], rows, accumulate=True)[:bags]
    return sums / counts.clamp(min=1).to(sums.dtype) if mode == 1 else sums, None, None, None


@_expands("native_group_norm")
def _group_norm(
    x: Tensor, weight: Tensor | None, bias: Tensor | None, batch: int, channels: int, area: int, groups: int, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    """torch's own expansion multiplies before it subtracts the mean, which loses digits when the mean is large."""
    variance, mean = torch.var_mean(x.reshape(batch, groups, -1), 2, correction=0)
    return torch.ops.aten.group_norm(x, groups, weight, bias, eps), mean, (variance + eps).rsqrt()


@_expands("native_dropout")
def _dropout(x: Tensor, p: float, train: bool | None) -> tuple[Tensor, Tensor]:
    return torch.ops.aten.dropout(x, p, train is not False).clone(), torch.ones_like(x, dtype=torch.bool)


@_expands("log_sigmoid_forward")
def _log_sigmoid(x: Tensor) -> tuple[Tensor, None]:
    return torch.ops.aten.log_sigmoid(x), None


@_expands("triu")
def _triu(x: Tensor, diagonal: int = 0) -> Tensor:
    keep = torch.arange(x.shape[-1]) - torch.arange(x.shape[-2])[:, None] >= diagonal
    return torch.where(keep, x, x.new_zeros(()))
