"""Reading an image between its pixels: resizing, warping, regions of interest and deformable convolutions."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import linear

from ...base.errors import require
from .table import expands, for_each

_LINEAR, _NEAREST = 0, 1
_ZEROS, _BORDER, _REFLECTION = 0, 1, 2


@expands("_upsample_bicubic2d_aa")
def _bicubic_with_antialiasing(x: Tensor, size: Any, align_corners: bool, *factors: float | None) -> Tensor:
    """One product for each axis, with the weights of a cubic filter that widens as the image shrinks.

    The zeros outside a window would spread NaN and infinity, so an image that holds any is summed tap by tap.
    """
    require(x.is_floating_point(), "torch resizes bytes in fixed point; convert them to floats first")
    vertical, horizontal = (*factors, None, None)[:2]
    across = _cubic_filter(x.shape[-1], size[1], align_corners, horizontal, x.dtype)
    down = _cubic_filter(x.shape[-2], size[0], align_corners, vertical, x.dtype)
    return torch.ops.higher_order.cond(
        x.sum().abs() <= torch.finfo(x.dtype).max,
        lambda: [down.weights @ (x @ across.weights.mT)],
        lambda: [_tap_by_tap(_tap_by_tap(x, across).mT, down).mT.contiguous()],
        (),
    )[0]


class _Filter(NamedTuple):
    weights: Tensor
    """[new size, old size]."""
    starts: Tensor
    ends: Tensor


def _cubic_filter(old: int, new: int, align_corners: bool, factor: float | None, element: torch.dtype) -> _Filter:
    wide = torch.promote_types(element, torch.float32)
    length, count = torch.full((), old, dtype=wide), torch.full((), new, dtype=wide)
    if align_corners:
        scale = torch.where(count > 1, (length - 1) / (count - 1), 0.0)
    else:
        scale = torch.full((), 1 / factor, dtype=wide) if factor else length / count
    centres, width = (torch.arange(new, dtype=wide) + 0.5) * scale, scale.clamp(min=1)
    distance = ((torch.arange(old, dtype=wide) - centres[:, None] + 0.5) / width).abs()
    near, far = distance.clamp(max=1), distance.clamp(1, 2)  # each piece of the filter is 0 at its ends
    weights = ((1.5 * near - 2.5) * near * near + 1) - 0.5 * (far - 1) * (far - 2).square()
    starts, ends = ((centres + reach * width + 0.5).clamp(min=0).minimum(length).long() for reach in (-2, 2))
    return _Filter((weights / weights.sum(-1, keepdim=True)).to(element), starts, ends)


def _tap_by_tap(x: Tensor, filter: _Filter) -> Tensor:
    def add_tap(number: Tensor, total: Tensor) -> tuple[Tensor]:
        places = (filter.starts + number).minimum(filter.ends - 1)
        term = x.index_select(-1, places) * filter.weights.gather(1, places[:, None])[:, 0]
        return (total + torch.where(filter.starts + number < filter.ends, term, 0.0),)

    return for_each((filter.ends - filter.starts).max(), add_tap, x.new_zeros(*x.shape[:-1], filter.ends.shape[0]))[0]


def _neighbours(position: Tensor, size: int, nearest: bool) -> Iterator[tuple[Tensor, Tensor]]:
    """The pixels that a coordinate reads along one axis, with their weights. Those outside the image weigh nothing."""
    low = position.round() if nearest else position.floor()
    shares = [torch.ones_like(low)] if nearest else [low + 1 - position, position - low]
    for offset, share in enumerate(shares):
        inside = (low + offset >= 0) & (low + offset < size)
        yield torch.where(inside, low + offset, 0.0).long(), torch.where(inside, share, 0.0)


def _sampled(images: Tensor, which: Tensor, positions: Sequence[Tensor], nearest: bool = False) -> Tensor:
    """[..., channels], from channels-last images, for positions that broadcast with the images' numbers."""
    _, *sizes, channels = images.shape
    # A row of zeros stands for all that lies outside, so that a weight of 0 never meets an infinite pixel.
    table = torch.cat([images.new_zeros(1, channels), images.reshape(-1, channels)])
    terms = []
    for corner in itertools.product(*(_neighbours(*pair, nearest) for pair in zip(positions, sizes))):
        row, weight = which, math.prod(share for _, share in corner)
        for (pixel, _), size in zip(corner, sizes):
            row = row * size + pixel
        assert isinstance(weight, Tensor)
        terms.append(torch.embedding(table, torch.where(weight == 0, 0, row + 1)) * weight[..., None])
    return sum(terms[1:], terms[0])


@expands("grid_sampler_3d")
def _warp_volume(x: Tensor, grid: Tensor, interpolation: int, padding: int, align_corners: bool) -> Tensor:
    require(interpolation in (_LINEAR, _NEAREST), "torch itself has no cubic sampling of volumes")
    wide, positions = torch.promote_types(x.dtype, torch.float32), []
    for axis, size in enumerate(x.shape[2:]):
        unit = grid[..., 2 - axis].to(wide) + 1
        position = unit / 2 * (size - 1) if align_corners else (unit * size - 1) / 2
        if padding == _REFLECTION:
            span: Any = torch.sym_max(size - 1, 1) if align_corners else size
            first = 0.0 if align_corners else -0.5
            position = first + span - ((position - first).abs() % (2 * span) - span).abs()
        if padding != _ZEROS:  # torch takes NaN for the last place
            position = torch.where(position < size - 1, position.clamp(min=0), size - 1)
        positions.append(position)
    which = torch.arange(x.shape[0]).view(-1, 1, 1, 1)
    return _sampled(x.movedim(1, -1).to(wide), which, positions, interpolation == _NEAREST).movedim(-1, 1).to(x.dtype)


@expands("torchvision::roi_align")
def _roi_align(x: Tensor, rois: Tensor, scale: float, height: int, width: int, ratio: int, aligned: bool) -> Tensor:
    """Each round adds one sample to every cell. With no ratio, a box has about as many as it covers pixels."""
    wide = torch.promote_types(x.dtype, torch.float32)
    images, which = x.movedim(1, -1).to(wide), rois[:, 0].long()[:, None, None]
    corners = rois[:, 1:].to(wide) * scale - (0.5 if aligned else 0.0)
    starts, extents = corners[:, :2], corners[:, 2:] - corners[:, :2]
    cells = (extents if aligned else extents.clamp(min=1)) / torch.tensor([width, height], dtype=wide)
    counts = torch.full_like(cells, ratio) if ratio > 0 else cells.ceil().clamp(min=0)
    most = torch.cat([counts.new_ones(1, 2), counts]).amax(0).long()

    def coordinates(axis: int, sample: Tensor, cell_count: int, size: int) -> Tensor:
        """A sample up to a pixel outside reads the edge. Any other is put where it reads nothing."""
        start, cell, count = (each[:, axis, None] for each in (starts, cells, counts))
        position = start + torch.arange(cell_count, dtype=wide) * cell + (sample.to(wide) + 0.5) * cell / count
        return torch.where((sample < count) & (position >= -1) & (position <= size), position.clamp(0, size - 1), -2.0)

    def add_sample(number: Tensor, total: Tensor) -> tuple[Tensor]:
        down = coordinates(1, number // most[0], height, x.shape[2])[:, :, None]
        across = coordinates(0, number % most[0], width, x.shape[3])[:, None, :]
        return (total + _sampled(images, which, [down, across]),)

    (total,) = for_each(most.prod(), add_sample, images.new_zeros(rois.shape[0], height, width, x.shape[1]))
    return (total / (counts[:, 0] * counts[:, 1]).clamp(min=1)[:, None, None, None]).movedim(-1, 1).to(x.dtype)


@expands("torchvision::deform_conv2d")
def _deformable_convolution(
    x: Tensor, weight: Tensor, offsets: Tensor, mask: Tensor, bias: Tensor, *rest: Any
) -> Tensor:
    """Samples each tap where its offset points, and multiplies those patches by the filter."""
    strides, paddings, dilations, (groups, parts, uses_mask) = rest[0:2], rest[2:4], rest[4:6], rest[6:]
    (batch, channels, *_), (outputs, _, *kernel), size = x.shape, weight.shape, offsets.shape[2:]
    shifts = offsets.reshape(batch, parts, *kernel, 2, *size).permute(4, 0, 5, 6, 2, 3, 1)
    positions = []
    for axis, shape in enumerate([(size[0], 1, kernel[0], 1, 1), (size[1], 1, kernel[1], 1)]):
        taps = torch.arange(size[axis])[:, None] * strides[axis] + torch.arange(kernel[axis]) * dilations[axis]
        positions.append(shifts[axis] + (taps - paddings[axis]).reshape(shape).to(x.dtype))
    images = x.reshape(batch * parts, channels // parts, *x.shape[2:]).movedim(1, -1)
    patches = _sampled(images, torch.arange(batch * parts).view(batch, 1, 1, 1, 1, parts), positions)
    if uses_mask:
        patches = patches * mask.reshape(batch, parts, *kernel, *size).permute(0, 4, 5, 2, 3, 1)[..., None]
    patches = patches.reshape(batch, *size, math.prod(kernel), channels).chunk(groups, -1)
    filters = weight.permute(0, 2, 3, 1).reshape(outputs, -1).chunk(groups)
    products = map(linear, (each.flatten(-2) for each in patches), filters, bias.chunk(groups))
    return torch.cat(list(products), -1).movedim(-1, 1)
