"""Resizing, and pooling to a given size."""

import operator

import numpy as np

from ...dialects.aten import AtenOp
from ...dialects.shapes import replaced
from ...dialects.sizes import Dim, is_static, product, static
from ...dialects.types import Value, rank, shape, with_shape
from ..rewrite import Patterns, Rewriter, require
from .rearranging import repeat_elements

patterns = Patterns()


def _spatial_axes(op: AtenOp) -> range:
    return range(rank(op.input) - op.spatial_rank, rank(op.input))


@patterns.on("aten.upsample_nearest1d.vec", "aten.upsample_nearest2d.vec", "aten.upsample_nearest3d.vec")
def nearest(op: AtenOp, b: Rewriter) -> Value:
    x = op.input
    # The last axis goes first, while the tensor is small: its elements are the most costly to repeat.
    for dim, factor in reversed(list(zip(_spatial_axes(op), op.scale_factors or [None] * 3))):
        size, wanted = shape(x)[dim], shape(op.result)[dim]
        times = wanted // size
        if isinstance(times, int) and times * size == wanted and factor in (None, times):
            x = repeat_elements(b, x, dim, times)
        else:
            x = b.take(x, dim, _nearest_positions(*static([size, wanted]), factor))
    return x


def _nearest_positions(size: int, wanted: int, factor: float | None) -> list[int]:
    """torch's own resizing of a ramp. Its rounding depends on the sizes in ways that are best not copied."""
    import torch

    ramp = torch.arange(size, dtype=torch.float32).view(1, 1, size)
    return torch.ops.aten.upsample_nearest1d(ramp, [wanted], factor).view(-1).long().tolist()


@patterns.on("aten.upsample_linear1d.vec")
def linear_as_bilinear(op: AtenOp, b: Rewriter) -> Value:
    x, size, factors = b.unsqueeze(op.input, 2), op.argument("output_size"), op.scale_factors
    type = with_shape(x, replaced(shape(x), 3, shape(op.result)[2]))
    size, factors = size and (1, *size), factors and (1.0, *factors)
    image = b.aten("upsample_bilinear2d.vec", type, x, size, op.align_corners, factors)
    return b.reshape(image, shape(op.result))


@patterns.on("aten.adaptive_avg_pool1d", "aten.adaptive_avg_pool2d", "aten.adaptive_avg_pool3d")
def adaptive_avg_pool(op: AtenOp, b: Rewriter) -> Value:
    x, axes, wanted = op.input, _spatial_axes(op), shape(op.result)
    x = b.mean(x, [dim for dim in axes if wanted[dim] == 1], keepdim=True)
    if shape(x) == wanted:
        return x
    require(is_static([*shape(x)[axes[0] :], *wanted[axes[0] :]]), "its windows vary at run time")
    if all(shape(x)[dim] % wanted[dim] == 0 for dim in axes):
        kernel = [shape(x)[dim] // wanted[dim] for dim in axes]
        return b.aten(f"avg_pool{len(axes)}d", op.result.type, x, kernel)
    for dim in axes:
        x = _uneven_means(b, x, dim, wanted[dim])
    return x


def _uneven_means(b: Rewriter, x: Value, dim: int, wanted: Dim) -> Value:
    size, count = operator.index(shape(x)[dim]), operator.index(wanted)
    if size % count == 0:
        return b.mean(b.split_axis(x, dim, count, size // count), [dim + 1])
    starts, ends = np.arange(count) * size // count, -(-np.arange(1, count + 1) * size // count)
    windows = [b.narrow(x, dim, int(start), int(end - start)) for start, end in zip(starts, ends)]
    return b.cat([b.mean(each, [dim], keepdim=True) for each in windows], dim)


@patterns.on("aten.upsample_nearest1d.vec", "aten.upsample_nearest3d.vec")
@patterns.on("aten.adaptive_avg_pool1d", "aten.adaptive_avg_pool3d")
def varying_sizes_axis_by_axis(op: AtenOp, b: Rewriter) -> Value:
    """With sizes that vary only the 2-D kernels serve. Both ops separate by axis, so each axis is an image's height."""
    x, axes, nearest = op.input, _spatial_axes(op), "scale_factors" in op.parameters
    for index, dim in enumerate(axes):
        dims, wanted = shape(x), shape(op.result)[dim]
        outer, inner = product(dims[:dim]), product(dims[dim + 1 :])
        image, type = b.reshape(x, (1, outer, dims[dim], inner)), with_shape(x, (1, outer, wanted, inner))
        if not nearest:
            image = b.aten("adaptive_avg_pool2d", type, image, [wanted, inner]) if wanted != 1 else b.mean(image, [2])
        elif op.scale_factors:
            image = b.aten("upsample_nearest2d.vec", type, image, None, [op.scale_factors[index], 1.0])
        else:
            image = b.aten("upsample_nearest2d.vec", type, image, [wanted, inner], None)
        x = b.reshape(image, replaced(dims, dim, wanted))
    return x
