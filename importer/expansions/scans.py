"""Running results along an axis, and scatters that combine what lands on one element."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.fx import GraphModule, Interpreter

from ...base.torch_internals import tree_leaves
from .table import expands, for_each, is_empty, while_loop

_MOST_FACTORS = 1024
"""Each factor of a product in f32 may add 6e-8 to its error. torch multiplies in f64."""

Combine = Callable[[Sequence[Tensor], Sequence[Tensor]], Sequence[Tensor]]


def _running(combine: Combine, dim: int, *tensors: Tensor) -> list[Tensor]:
    """Combines each element with an earlier one, at a distance that doubles in each round."""
    parts, count = [each.movedim(dim, -1) for each in tensors], tensors[0].shape[dim]
    if isinstance(count, int):
        for step in (1 << power for power in range(max(count - 1, 0).bit_length())):
            joined = combine([each[..., :-step] for each in parts], [each[..., step:] for each in parts])
            parts = [torch.cat([each[..., :step], new], -1) for each, new in zip(parts, joined)]
    else:
        at = torch.arange(count)

        def double(step: Tensor, *parts: Tensor) -> list[Tensor]:
            joined = combine([each.index_select(-1, (at - step).clamp(min=0)) for each in parts], parts)
            return [step * 2, *(torch.where(at >= step, new, old) for new, old in zip(joined, parts))]

        _, *parts = while_loop(lambda step, *_: step < count, double, at.new_ones(1), *parts)
    return [each.movedim(-1, dim).clone() for each in parts]


def associative_scan(graph: GraphModule, leaves: Sequence[Tensor], others: Sequence[Any]) -> list[Tensor]:
    """Along the first axis. The graph joins two rows; if it works element by element, it can join all rows at once."""

    def combine(earlier: Sequence[Tensor], later: Sequence[Tensor]) -> list[Tensor]:
        return tree_leaves(Interpreter(graph).run(*earlier, *later, *others, enable_io_processing=False))

    steps = [node.target for node in graph.graph.nodes if node.op not in ("placeholder", "output")]
    is_pointwise = all(torch.Tag.pointwise in getattr(each, "tags", ()) for each in steps)
    if is_pointwise and not others and len({each.dim() for each in leaves}) == 1:
        return _running(combine, 0, *leaves)

    def step(*given: Tensor) -> list[Tensor]:
        totals, (at, *rows) = given[: len(leaves)], given[len(leaves) :]
        joined = [torch.where(at == 0, row, total) for row, total in zip(rows, combine(totals, rows))]
        return [*joined, *joined]

    rows = [torch.arange(leaves[0].shape[0]), *leaves]
    return torch.ops.higher_order.scan(step, [each[0] for each in leaves], rows, ())[len(leaves) :]


def _running_extreme(beats: Any, x: Tensor, dim: int) -> Sequence[Tensor]:
    """As in torch, a NaN wins, and so does the later of equal values."""
    if not x.dim():
        return x.clone(), torch.zeros_like(x, dtype=torch.long)

    def better(earlier: Sequence[Tensor], later: Sequence[Tensor]) -> list[Tensor]:
        wins = beats(later[0], earlier[0]) | (later[0] != later[0])
        return [torch.where(wins, new, old) for old, new in zip(earlier, later)]

    return _running(better, dim, x, torch.arange(x.shape[dim]).expand(x.movedim(dim, -1).shape).movedim(-1, dim))


def _running_total(join: Any, x: Tensor, dim: int, dtype: torch.dtype | None = None) -> Tensor:
    """torch's expansion of cumprod takes memory for the square of the length."""
    x = x.to(dtype or (x.dtype if x.is_floating_point() or x.is_complex() else torch.long), copy=True)
    if not x.dim():
        return x
    is_short = isinstance(x.shape[dim], int) and x.shape[dim] <= _MOST_FACTORS
    wide = x.double() if join is torch.mul and x.dtype is torch.float32 and not is_short else x
    return _running(lambda earlier, later: [join(*earlier, *later)], dim, wide)[0].to(x.dtype)


expands("cummax")(partial(_running_extreme, torch.ge))
expands("cummin")(partial(_running_extreme, torch.le))
expands("cumprod")(partial(_running_total, torch.mul))
expands("logcumsumexp")(partial(_running_total, torch.logaddexp))


@expands("scatter_reduce.two")
def _scatter_reduce(
    x: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, include_self: bool = True
) -> Tensor:
    if is_empty(index):
        return x.clone()
    if not (x.dim() and index.dim() and source.dim()):
        x_row, index, source = torch.atleast_1d(x, index, source)
        return _scatter_reduce(x_row, 0, index, source, reduce, include_self).reshape(x.shape)
    source = source[tuple(slice(size) for size in index.shape)]
    if reduce in ("amax", "amin"):
        return _scatter_extreme(x, dim, index, source, reduce == "amax", include_self)
    start = x if include_self else x.scatter(dim, index, int(reduce == "prod"))
    if reduce == "prod":
        return _scatter_product(start, dim, index, source)
    total = start.scatter_add(dim, index, source)
    if reduce == "sum":
        return total
    counts = torch.full_like(x, include_self).scatter_add(dim, index, torch.ones_like(source)).clamp(min=1)
    return total.div(counts, rounding_mode=None if x.is_floating_point() else "floor")


def _scatter_extreme(x: Tensor, dim: int, index: Tensor, source: Tensor, largest: bool, include_self: bool) -> Tensor:
    """The kernel writes in order, so the winner of each element is put last. topk counts NaN as the largest."""
    keys = source.byte() if source.dtype is torch.bool else source
    keys = keys if largest else -keys if keys.is_floating_point() else ~keys
    order = keys.topk(index.shape[dim], dim, largest=False)[1]
    best = x.scatter(dim, index.gather(dim, order), source.gather(dim, order))
    return torch.where(((x > best) if largest else (x < best)) | (x != x), x, best) if include_self else best


def _scatter_product(x: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    """No two elements of one slice along the axis land on the same place."""

    def multiply(step: Tensor, x: Tensor) -> tuple[Tensor]:
        places = index.index_select(dim, step)
        return (x.scatter(dim, places, x.gather(dim, places) * source.index_select(dim, step)),)

    return for_each(index.shape[dim], multiply, x)[0]


@expands("scatter.reduce", "scatter.value_reduce")
def _scatter_in_older_words(x: Tensor, dim: int, index: Tensor, source: Any, reduce: str) -> Tensor:
    source = source if isinstance(source, Tensor) else x.new_full(index.shape, source)
    return _scatter_reduce(x, dim, index, source, "sum" if reduce == "add" else "prod")


@expands("index_reduce")
def _index_reduce(x: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, include_self: bool = True) -> Tensor:
    if source.dim():
        index = index.expand(source.movedim(dim, -1).shape).movedim(-1, dim)
    return _scatter_reduce(x, dim, index.long(), source, reduce, include_self)


@expands("put")
def _put(x: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    return x.reshape(-1).index_put([index.reshape(-1)], source.reshape(-1), accumulate).reshape(x.shape)
