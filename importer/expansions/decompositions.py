"""Expansions, written in torch, for ops that torch itself does not expand into anything the runtime has."""

import math
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...base.torch_internals import reference_linspace
from ...dialects.shapes import per_axis
from .table import expands, is_empty, static_sizes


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


@expands("max_pool3d_with_indices")
def _max_pool3d(
    x: Tensor, kernel: list[int], stride: Any = (), padding: Any = (0,), dilation: Any = (1,), ceil_mode: bool = False
) -> tuple[Tensor, Tensor]:
    geometry = [per_axis(each, 3) for each in (kernel, stride or kernel, padding, dilation)]
    values = torch.ops.aten.max_pool3d(x, *geometry, ceil_mode)
    windows = []
    for size, outputs, k, s, p, d in zip(static_sizes(x.shape[-3:]), values.shape[-3:], *geometry):
        rows = [[at for at in range(i * s - p, i * s - p + k * d, d) if 0 <= at < size] for i in range(outputs)]
        windows.append(np.array([row + row[-1:] * (k - len(row)) for row in rows]))
    return values, _indices_of_maxima(x, windows)


def _adaptive_max_pool_by_masks(x: Tensor, outputs: tuple[int, ...]) -> tuple[Tensor, Tensor]:
    """For sizes that vary: one axis at a time from the last, so that the first of equal maxima wins."""
    indices, stride = torch.zeros_like(x, dtype=torch.long), 1
    for axis, out in enumerate(reversed(outputs), 1):
        size, cells = x.shape[-axis], torch.arange(out)[:, None]
        at = torch.arange(size)
        inside = ((at + 1) * out > cells * size) & (at * out < (cells + 1) * size)
        rows = x.movedim(-axis, -1).unsqueeze(-2)
        values, best = (rows if out == 1 else torch.where(inside, rows, -math.inf)).max(-1)
        best = best.maximum(cells[:, 0] * size // out)  # a window of -inf ties with what the mask hides
        indices = (indices.movedim(-axis, -1).gather(-1, best) + best * stride).movedim(-1, -axis)
        x, stride = values.movedim(-1, -axis), stride * size
    return x, indices


def _adaptive_max_pool(count: int, x: Tensor, output_size: list[int]) -> tuple[Tensor, Tensor]:
    sizes, outputs = x.shape[-count:], per_axis(output_size, count)
    if not all(isinstance(size, int) for size in sizes):
        return _adaptive_max_pool_by_masks(x, outputs)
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


expands("adaptive_max_pool2d")(partial(_adaptive_max_pool, 2))
expands("adaptive_max_pool3d")(partial(_adaptive_max_pool, 3))


@expands("embedding_bag.padding_idx")
def _embedding_bag_with_padding(weight: Tensor, *arguments: Any) -> tuple[Tensor, None, None, None]:
    """Here a negative padding_idx counts from the end. In the other forms, -1 means that there is none."""
    *rest, padding = arguments
    rest.append(padding if padding is None or padding >= 0 else padding + weight.shape[0])
    return _embedding_bag(weight, *rest)


@expands("embedding_bag", "_embedding_bag", "_embedding_bag_forward_only")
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
    indices, offsets, count = indices.long(), offsets.long(), indices.shape[0]
    rows, bags = weight.index_select(0, indices), offsets.shape[0] - include_last_offset
    # One spare bag takes the rows that belong to none.
    bag = indices.new_zeros(count + 1).scatter_add(0, offsets[:bags], torch.ones_like(offsets[:bags]))
    bag = bag[:count].cumsum(0) - 1
    padded = padding_idx is not None and padding_idx >= 0
    bag = torch.where(indices == padding_idx, bags, bag) if padded else bag
    counts = indices.new_zeros(bags + 1).scatter_add(0, bag, torch.ones_like(bag))[:bags, None]
    if mode == 2:
        largest = torch.where((torch.arange(bags)[:, None] == bag)[..., None], rows, -math.inf).amax(1)
        return torch.where(counts > 0, largest, 0.0), None, None, None
    if include_last_offset and not padded and weight.dtype is not torch.float64:
        # torch counts rows past the last offset in the last bag, but its fast path leaves them out of the sum.
        bag = torch.where(torch.arange(count) < offsets[-1], bag, bags)
    if per_sample_weights is not None:
        rows = rows * per_sample_weights[:, None]
    sums = rows.new_zeros(bags + 1, rows.shape[1]).index_put([bag], rows, accumulate=True)[:bags]
    return sums / counts.clamp(min=1).to(sums.dtype) if mode == 1 else sums, None, None, None


@expands("native_group_norm")
def _group_norm(
    x: Tensor, weight: Tensor | None, bias: Tensor | None, batch: int, channels: int, area: int, groups: int, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    """torch's own expansion multiplies before it subtracts the mean, which loses digits when the mean is large."""
    variance, mean = torch.var_mean(x.reshape(batch, groups, channels // groups * area), 2, correction=0)
    return torch.ops.aten.group_norm(x, groups, weight, bias, eps), mean, (variance + eps).rsqrt()


@expands("linspace.Tensor_Tensor", "linspace.Tensor_Scalar", "linspace.Scalar_Tensor")
def _linspace(start: Any, end: Any, steps: int, *, dtype: torch.dtype | None = None, **placement: Any) -> Tensor:
    """For integers, torch's kernel cuts the ends first, and counts the middle step from the end."""
    if dtype is None or dtype.is_floating_point or dtype.is_complex or steps < 2:
        return reference_linspace(start, end, steps, dtype=dtype, device="cpu")
    start, end = (each.to(dtype).double() if isinstance(each, Tensor) else int(each) for each in (start, end))
    at, step = torch.arange(steps), (end - start) / (steps - 1)
    return torch.where(at < steps // 2, start + step * at.double(), end - step * (steps - 1 - at).double()).to(dtype)


@expands("native_dropout")
def _dropout(x: Tensor, p: float, train: bool | None) -> tuple[Tensor, Tensor]:
    return torch.ops.aten.dropout(x, p, train is not False).clone(), torch.ones_like(x, dtype=torch.bool)


@expands("log_sigmoid_forward")
def _log_sigmoid(x: Tensor) -> tuple[Tensor, None]:
    return torch.ops.aten.log_sigmoid(x), None


@expands("triu")
def _triu(x: Tensor, diagonal: int = 0) -> Tensor:
    keep = torch.arange(x.shape[-1]) - torch.arange(x.shape[-2])[:, None] >= diagonal
    return torch.where(keep, x, x.new_zeros(()))


@expands("diagonal_scatter")
def _diagonal_scatter(x: Tensor, source: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    result = x.clone()
    result.diagonal(offset, dim1, dim2).copy_(source)
    return result


@expands("addbmm")
def _addbmm(x: Tensor, left: Tensor, right: Tensor, beta: float = 1, alpha: float = 1) -> Tensor:
    return torch.addmm(x, left.transpose(0, 1).flatten(1), right.flatten(0, 1), beta=beta, alpha=alpha)


@expands("upsample_trilinear3d.vec")
def _trilinear(x: Tensor, size: Any, align_corners: bool, factors: Any) -> Tensor:
    """Each plane, and then along depth."""
    resize = torch.ops.aten.upsample_bilinear2d.vec
    batch, channels, depth = x.shape[:3]
    planes = resize(x.flatten(1, 2), size and size[1:], align_corners, factors and factors[1:])
    columns = planes.reshape(batch, channels, depth, planes.shape[2] * planes.shape[3])
    result = resize(columns, size and [size[0], columns.shape[3]], align_corners, factors and [factors[0], 1.0])
    return result.unflatten(3, planes.shape[2:])


@expands("logsumexp")
def _logsumexp(x: Tensor, dim: list[int], keepdim: bool = False) -> Tensor:
    """A clamp keeps an infinite maximum out of the difference, where torch's expansion needs a comparison."""
    x = x if x.is_floating_point() else x.float()
    if is_empty(x):
        return x.sum(dim, keepdim).log()
    limit = torch.finfo(x.dtype).max
    shift = x.amax(dim, True).clamp(-limit, limit)
    total = (x - shift).exp().sum(dim, keepdim)
    return total.log() + shift.reshape(total.shape)


@expands("logaddexp2")
def _logaddexp2(a: Tensor, b: Tensor) -> Tensor:
    return torch.logaddexp(a * math.log(2), b * math.log(2)) / math.log(2)


@expands("signbit")
def _signbit(x: Tensor) -> Tensor:
    """The reciprocal tells the two zeros apart. A NaN counts as positive."""
    return (x < 0) | (x.reciprocal() < 0) if x.is_floating_point() else x < 0


@expands("fmax")
def _fmax(a: Tensor, b: Tensor) -> Tensor:
    return torch.where((a >= b) | (b != b), a, b)


@expands("fmin")
def _fmin(a: Tensor, b: Tensor) -> Tensor:
    return torch.where((a <= b) | (b != b), a, b)


@expands("remainder.Scalar_Tensor")
def _remainder_of_number(number: float, divisor: Tensor) -> Tensor:
    return torch.full((), number, dtype=torch.result_type(number, divisor)) % divisor


@expands("exp2")
def _exp2(x: Tensor) -> Tensor:
    """pow is exact at whole exponents, where exp(x · ln 2) is not."""
    return torch.pow(2.0, x)


@expands("take")
def _take(x: Tensor, index: Tensor) -> Tensor:
    return x.reshape(-1)[index.reshape(-1)].reshape(index.shape)


@expands("bilinear")
def _bilinear(a: Tensor, b: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    rows = torch.nn.functional.linear(b, weight.flatten(0, 1)).unflatten(-1, weight.shape[:2])
    result = (rows * a.unsqueeze(-2)).sum(-1, dtype=a.dtype)
    return result if bias is None else result + bias


@expands("take_along_dim")
def _take_along_dim(x: Tensor, index: Tensor, dim: int | None = None) -> Tensor:
    """Unlike gather, this broadcasts and takes negative indices."""
    if dim is None:
        return _take(x, index.reshape(-1))
    others = torch.broadcast_shapes(*(each.movedim(dim, -1).shape[:-1] for each in (x, index)))
    x, index = (each.movedim(dim, -1).expand(*others, -1).movedim(-1, dim) for each in (x, index))
    return x.gather(dim, torch.where(index < 0, index + x.shape[dim], index))


@expands("hypot")
def _hypot(a: Tensor, b: Tensor) -> Tensor:
    """In doubles, where the square of a float cannot overflow. An infinity wins even over a NaN."""
    length = (a.double().square() + b.double().square()).sqrt().to(torch.result_type(a, b))
    return length.masked_fill(a.isinf() | b.isinf(), torch.inf)


@expands("celu")
def _celu(x: Tensor, alpha: float = 1.0) -> Tensor:
    return torch.ops.aten.elu(x, alpha, 1, 1 / alpha)


@expands("col2im")
def _fold(x: Tensor, size: list[int], kernel: list[int], dilation: Any, padding: Any, stride: Any) -> Tensor:
    """Overlaps and adds the windows along one axis after the other. torch's expansion scatters each element."""
    geometry = list(zip(size, *(per_axis(each, 2) for each in (kernel, dilation, padding, stride))))
    counts = [(n + 2 * p - d * (k - 1) - 1) // s + 1 for n, k, d, p, s in geometry]
    x = x.unflatten(-1, counts).unflatten(-3, (-1, geometry[0][1], geometry[1][1]))
    across = _overlap_add(x.transpose(-3, -2), *geometry[1])  # [..., window's rows, rows of windows, width]
    return _overlap_add(across.movedim(-1, -3), *geometry[0]).mT


def _overlap_add(x: Tensor, size: int, kernel: int, dilation: int, padding: int, stride: int) -> Tensor:
    """[..., kernel, windows] to [..., size]. Pieces of one stride's length do not overlap, and so lie side by side."""
    pad, count = torch.nn.functional.pad, x.shape[-1]
    if dilation > 1:
        x = pad(x.unsqueeze(-2), (0, 0, 0, dilation - 1)).flatten(-3, -2)[..., : dilation * (kernel - 1) + 1, :]
    pieces = -(-x.shape[-2] // stride)
    rows = pad(x, (0, 0, 0, pieces * stride - x.shape[-2])).unflatten(-2, (pieces, stride)).mT.flatten(-2)
    first, *others = (pad(rows[..., at, :], (at * stride, (pieces - 1 - at) * stride)) for at in range(pieces))
    return pad(sum(others, first), (-padding, size + padding - (count + pieces - 1) * stride))


@expands("eye", "eye.m")
def _eye(rows: int, columns: int | None = None, dtype: torch.dtype | None = None, **placement: Any) -> Tensor:
    on_diagonal = torch.arange(rows)[:, None] == torch.arange(rows if columns is None else columns)
    return on_diagonal.to(dtype or torch.get_default_dtype())
