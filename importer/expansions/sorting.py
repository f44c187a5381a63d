"""Sorting, and what follows from it: ranks, searches, distinct values and counts."""

import math
from typing import Any

import torch
from torch import Tensor

from .table import expands, for_each, is_empty


@expands("sort", "sort.stable")
def _sort(x: Tensor, dim: int = -1, descending: bool = False, stable: bool | None = None) -> tuple[Tensor, Tensor]:
    """A full top-k. That leaves ties in any order, so a second one, over (run of equal values, index), settles them."""
    if x.dim() == 0 or is_empty(x):
        return x.clone(), torch.zeros_like(x, dtype=torch.long)
    count = x.shape[dim]
    values, indices = (x.byte() if x.dtype is torch.bool else x).topk(count, dim, descending)
    before = _shifted(values, dim)
    changes = (values != before) & ((values == values) | (before == before))
    keys = changes.long().cumsum(dim) * count + indices
    return values.to(x.dtype), keys.topk(count, dim, False)[0] % count


def _shifted(x: Tensor, dim: int) -> Tensor:
    """Each element's predecessor along an axis. The first is its own."""
    return x.index_select(dim, (torch.arange(x.shape[dim]) - 1).clamp(min=0))


@expands("median.dim")
def _median(x: Tensor, dim: int, keepdim: bool = False) -> tuple[Tensor, Tensor]:
    """The lower middle of the sorted values, or the first NaN."""
    if x.dim() == 0:
        return _sort(x)
    values, indices = (each.narrow(dim, (x.shape[dim] - 1) // 2, 1) for each in _sort(x, dim))
    if x.is_floating_point():
        has_nan, first_nan = x.isnan().byte().max(dim, keepdim=True)
        values, indices = torch.where(has_nan > 0, math.nan, values), torch.where(has_nan > 0, first_nan, indices)
    return (values, indices) if keepdim else (values.squeeze(dim), indices.squeeze(dim))


@expands("median")
def _median_of_all(x: Tensor) -> Tensor:
    return _median(x.reshape(-1), 0)[0]


@expands("kthvalue")
def _kthvalue(x: Tensor, k: int, dim: int = -1, keepdim: bool = False) -> tuple[Tensor, ...]:
    if x.dim() == 0:
        return _sort(x)
    return tuple(each.narrow(dim, k - 1, 1) if keepdim else each.select(dim, k - 1) for each in _sort(x, dim))


@expands("isin.Tensor_Tensor")
def _isin(x: Tensor, members: Tensor, assume_unique: bool = False, invert: bool = False) -> Tensor:
    found = (x[..., None] == members.reshape(-1)).any(-1)
    return ~found if invert else found


@expands("searchsorted.Tensor")
def _searchsorted(
    sequence: Tensor, x: Tensor, out_int32: bool = False, right: bool = False, side: Any = None, sorter: Any = None
) -> Tensor:
    """The count of elements that come before, which does not depend on their order."""
    row, value = sequence if sequence.dim() == 1 else sequence[..., None, :], x[..., None]
    stays_behind = row > value if right or side == "right" else row >= value
    return (~stays_behind).sum(-1).to(torch.int32 if out_int32 else torch.long)


@expands("searchsorted.Scalar")
def _search_for_number(sequence: Tensor, number: float, **options: Any) -> Tensor:
    return _searchsorted(sequence, torch.full((), number, dtype=torch.result_type(sequence, number)), **options)


@expands("bucketize.Tensor")
def _bucketize(x: Tensor, boundaries: Tensor, **options: Any) -> Tensor:
    return _searchsorted(boundaries, x, **options)


@expands("nanmedian.dim")
def _median_of_numbers(x: Tensor, dim: int, keepdim: bool = False) -> tuple[Tensor, ...]:
    if x.dim() == 0:
        return _sort(x)
    middle = ((x == x).sum(dim, keepdim=True) - 1).clamp(min=0) // 2  # NaNs sort last
    return tuple(
        each.gather(dim, middle) if keepdim else each.gather(dim, middle).squeeze(dim) for each in _sort(x, dim)
    )


@expands("nanmedian")
def _median_of_all_numbers(x: Tensor) -> Tensor:
    return _median_of_numbers(x.reshape(-1), 0)[0]


def _starts_run(x: Tensor, dim: int) -> Tensor:
    """Whether each element differs from its predecessor, or has none."""
    is_first = (torch.arange(x.shape[dim]) == 0).view(-1, *[1] * (x.dim() - 1 - dim % x.dim()))
    return (x != _shifted(x, dim)) | is_first


@expands("mode")
def _mode(x: Tensor, dim: int = -1, keepdim: bool = False) -> tuple[Tensor, ...]:
    """The least of the most frequent values, and its last position."""
    if x.dim() == 0:
        return _sort(x)
    values, indices = _sort(x, dim)
    runs = _starts_run(values, dim).long().cumsum(dim) - 1
    lengths = torch.zeros_like(runs).scatter_add(dim, runs, torch.ones_like(runs))
    last = lengths.cumsum(dim).gather(dim, lengths.argmax(dim, keepdim=True)) - 1
    return tuple(
        each.gather(dim, last) if keepdim else each.gather(dim, last).squeeze(dim) for each in (values, indices)
    )


def _runs(x: Tensor, dim: int | None, ordered: bool, wants_inverse: bool, wants_counts: bool) -> tuple[Tensor, ...]:
    """Equal neighbours as one, after sorting if `ordered`. Also the run of each element, and the runs' lengths."""
    slices = x.reshape(-1) if dim is None else x.movedim(dim, 0)
    count = slices.shape[0]
    rows, order = slices.reshape(count, math.prod(slices.shape[1:])), torch.arange(count)
    if ordered and not is_empty(rows):
        order = _row_order(rows)
    starts = _starts_run(rows.index_select(0, order), 0).any(1)
    runs, firsts = starts.long().cumsum(0) - 1, starts.nonzero()[:, 0]
    distinct = slices.index_select(0, order.index_select(0, firsts))
    inverse = runs.scatter(0, order, runs).reshape(x.shape if dim is None else (count,))
    lengths = torch.zeros_like(runs).scatter_add(0, runs, torch.ones_like(runs)).index_select(0, runs[firsts])
    nothing = runs.new_zeros(0)
    return distinct.movedim(0, dim or 0), inverse if wants_inverse else nothing, lengths if wants_counts else nothing


def _row_order(rows: Tensor) -> Tensor:
    """Lexicographic, by stable sorts from the last column to the first."""
    if rows.shape[1] == 1:
        return _sort(rows[:, 0])[1]

    def by_column(step: Tensor, order: Tensor) -> tuple[Tensor]:
        column = rows.index_select(1, rows.shape[1] - 1 - step)[:, 0]
        return (order.index_select(0, _sort(column.index_select(0, order))[1]),)

    return for_each(rows.shape[1], by_column, torch.arange(rows.shape[0]))[0]


@expands("_unique2")
def _unique(x: Tensor, sorted: bool = True, return_inverse: bool = False, return_counts: bool = False) -> Any:
    return _runs(x, None, True, return_inverse or return_counts, return_counts)


@expands("unique_dim")
def _unique_slices(x: Tensor, dim: int, sorted: bool = True, inverse: bool = False, counts: bool = False) -> Any:
    return _runs(x, dim, True, True, True)


@expands("unique_consecutive")
def _unique_neighbours(x: Tensor, inverse: bool = False, counts: bool = False, dim: int | None = None) -> Any:
    return _runs(x, dim, False, inverse or dim is not None, counts or dim is not None)


@expands("unique_dim_consecutive")
def _unique_neighbouring_slices(x: Tensor, dim: int, inverse: bool = False, counts: bool = False) -> Any:
    return _runs(x, dim, False, True, True)


@expands("nonzero_static")
def _first_nonzeros(x: Tensor, size: int, fill_value: int = -1) -> Tensor:
    chosen = (x != 0).reshape(-1)
    places = torch.where(chosen, chosen.long().cumsum(0) - 1, size).clamp(max=size)  # a spare place takes the rest
    flat = places.new_full((size + 1,), -1).scatter(0, places, torch.arange(chosen.shape[0]))[:size, None]
    strides = [math.prod(x.shape[axis + 1 :]) for axis in range(x.dim())]
    if not strides or is_empty(x):
        return flat.new_full((size, x.dim()), fill_value)
    return torch.where(flat < 0, fill_value, torch.cat([flat // s % n for s, n in zip(strides, x.shape)], 1))


@expands("histc")
def _histogram(x: Tensor, bins: int = 100, min: float = 0, max: float = 0) -> Tensor:
    x = x.reshape(-1)
    low, high = x.new_full((), min), x.new_full((), max)
    if min == max and not is_empty(x):
        low, high = x.amin(), x.amax()
    low, high = low - (low == high).to(x.dtype), high + (low == high).to(x.dtype)
    places = ((x - low) * bins / (high - low)).long().clamp(max=bins - 1)
    places = torch.where((x >= low) & (x <= high), places, bins)
    return places.new_zeros(bins + 1).scatter_add(0, places, torch.ones_like(places))[:bins].to(x.dtype)


@expands("bincount")
def _bincount(x: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Tensor:
    x = x.long()
    bins: Any = torch.cat([x.new_full((1,), minlength), x + 1]).max().item()
    torch._check(bins >= 0)
    if weights is not None and weights.dtype is not torch.float32:
        weights = weights.double()
    amounts = torch.ones_like(x) if weights is None else weights
    return amounts.new_zeros(bins).scatter_add(0, x, amounts)
