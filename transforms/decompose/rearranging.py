"""Ops that only rearrange elements, as views, permutes, slices and cats."""

import operator

from ...dialects import aten
from ...dialects.aten import AtenOp
from ...dialects.shapes import replaced, slice_bounds
from ...dialects.sizes import Dim, Sym, bounds, maximum, static
from ...dialects.types import Value, axis, dtype, numel, rank, shape
from ..analysis.axes import padding_by_axis, window
from ..rewrite import Patterns, Rewriter, matched, require, require_f32

patterns = Patterns()

_PADDING_MODES = {"reflect": "reflection_pad", "replicate": "replication_pad"}
MAX_PIECES = 64
"""A rearrangement that needs more slices than this is left to a kernel."""


def repeat_elements(b: Rewriter, x: Value, dim: int, times: Dim) -> Value:
    """Each element along an axis, `times` times in a row."""
    dim = axis(dim, rank(x))
    return b.merge_axes(b.expand(b.unsqueeze(x, dim + 1), replaced(shape(x), dim, shape(x)[dim], times)), dim, dim + 1)


@patterns.on("aten.pad")
def pad_by_mode(op: AtenOp, b: Rewriter) -> Value:
    x = op.input
    if op.mode == "constant":
        value = op.value or 0
        value = value if dtype(x).is_float else int(value)
        return b.aten("constant_pad_nd", op.result.type, x, op.argument("pad"), value)
    if op.mode in _PADDING_MODES:
        return b.aten(f"{_PADDING_MODES[op.mode]}{len(op.pad) // 2}d", op.result.type, x, op.argument("pad"))
    for dim, (before, after) in padding_by_axis(op.pad, rank(x)).items():
        x, before, after = _cropped(b, x, dim, before, after)
        x = b.cat([b.narrow(x, dim, shape(x)[dim] - before, before), x, b.narrow(x, dim, 0, after)], dim)
    return x


def _cropped(b: Rewriter, x: Value, dim: int, before: Dim, after: Dim) -> tuple[Value, Dim, Dim]:
    """Applies negative amounts of padding, and gives those that remain."""
    start, stop = maximum(-before, 0), maximum(-after, 0)
    return b.narrow(x, dim, start, maximum(shape(x)[dim] - start - stop, 0)), maximum(before, 0), maximum(after, 0)


@patterns.on("aten.constant_pad_nd")
def negative_padding_as_slices(op: AtenOp, b: Rewriter) -> Value:
    matched(any(bounds(amount)[0] < 0 for amount in op.pad) or not any(op.pad))
    x, amounts = op.input, {}
    for dim, (before, after) in padding_by_axis(op.pad, rank(x)).items():
        x, *amounts[dim] = _cropped(b, x, dim, before, after)
    result = b.pad(x, {dim: tuple(pair) for dim, pair in amounts.items()}, op.value)
    return result if 0 not in shape(x) else b.full(shape(op.result), op.value, dtype(x))


@patterns.on(*(f"aten.{mode}{count}d" for mode in _PADDING_MODES.values() for count in (1, 2, 3)))
def edge_padding(op: AtenOp, b: Rewriter) -> Value:
    x = op.input
    for dim, amounts in padding_by_axis(op.padding, rank(x)).items():
        size, (before, after) = shape(x)[dim], map(operator.index, amounts)
        middle = _cropped(b, x, dim, before, after)[0]
        if isinstance(op, aten.ReflectionPad1d | aten.ReflectionPad2d | aten.ReflectionPad3d):
            require(before + after <= MAX_PIECES or isinstance(size, int), "the padding is too wide")
            sides = [_picked(b, x, dim, each) for each in (range(before, 0, -1), [size - 2 - i for i in range(after)])]
        else:
            edges = ((0, max(before, 0)), (size - 1, max(after, 0)))
            sides = [b.expand(b.narrow(x, dim, at, 1), replaced(shape(x), dim, count)) for at, count in edges]
        x = b.cat([sides[0], middle, sides[1]], dim)
    return x


def _picked(b: Rewriter, x: Value, dim: int, positions: range | list[Dim]) -> Value:
    if isinstance(shape(x)[dim], Sym) and positions:
        return b.cat([b.narrow(x, dim, at, 1) for at in positions], dim)
    return b.take(x, dim, list(map(operator.index, positions)))


@patterns.on("aten.slice.Tensor")
def strided_slice(op: AtenOp, b: Rewriter) -> Value:
    """Views the axis as [length, step] and keeps the first column."""
    x, (dim, start, length, step) = op.input, window(op)
    matched(step > 1)
    if length == 1:
        return b.narrow(x, dim, start, 1)
    require_f32(x)
    size, span = operator.index(shape(x)[dim]), operator.index(length) * step
    if span > size:
        x, size = b.pad(x, {dim: (0, start + span - size)}), start + span
    first = min(operator.index(start), size - span)
    return b.select(b.split_axis(b.narrow(x, dim, first, span), dim, length, step), dim + 1, start - first)


@patterns.on("aten.slice_scatter")
def strided_slice_scatter(op: AtenOp, b: Rewriter) -> Value:
    """Views the rest of the axis as [length, step], and joins the new first column to the others."""
    x, dim, step = op.input, axis(op.dim, rank(op.input)), operator.index(op.step)
    matched(step > 1 and 0 not in shape(op.src))
    require_f32(x)
    size, length, start = static([shape(x)[dim], shape(op.src)[dim], slice_bounds(shape(x)[dim], op.start, None)[0]])
    end = min(start + length * step, size)
    old = b.pad(b.narrow(x, dim, start, end - start), {dim: (0, start + length * step - end)})
    others = b.narrow(b.split_axis(old, dim, length, step), dim + 1, 1, step - 1)
    new = b.merge_axes(b.cat([b.unsqueeze(b.cast(op.src, dtype(x)), dim + 1), others], dim + 1), dim, dim + 1)
    return b.cat(
        [b.narrow(x, dim, 0, start), b.narrow(new, dim, 0, end - start), b.narrow(x, dim, end, size - end)], dim
    )


@patterns.on("aten.flip")
def flip(op: AtenOp, b: Rewriter) -> Value:
    x = op.input
    require_f32(x)
    for dim in op.dims if rank(x) else ():
        x = _reversed(b, x, axis(dim, rank(x)))
    return x


def _reversed(b: Rewriter, x: Value, dim: int) -> Value:
    """A long axis is reversed as a grid, by rows and by columns, which takes far fewer slices."""
    size = operator.index(shape(x)[dim])
    rows = max((n for n in range(2, 9) if size % n == 0 and n < size), default=1)
    if size <= 8 or rows == 1:
        return b.take(x, dim, range(size - 1, -1, -1))
    flat = b.split_axis(x, dim, rows, size // rows)
    return b.merge_axes(_reversed(b, _reversed(b, flat, dim), dim + 1), dim, dim + 1)


@patterns.on("aten.roll")
def roll(op: AtenOp, b: Rewriter) -> Value:
    x = op.input if op.dims else b.reshape(op.input, [numel(op.input)])
    for dim, shift in zip(op.dims or (0,), op.shifts):
        size = operator.index(shape(x)[dim])
        cut = size - operator.index(shift) % size
        x = b.cat([b.narrow(x, dim, cut, size - cut), b.narrow(x, dim, 0, cut)], dim)
    return b.reshape(x, shape(op.result))


@patterns.on("aten.repeat")
def repeat(op: AtenOp, b: Rewriter) -> Value:
    x = b.with_rank(op.input, len(op.repeats))
    for dim, times in enumerate(op.repeats):
        if shape(x)[dim] == 1:
            x = b.expand(x, replaced(shape(x), dim, times))
        elif isinstance(times, int) and times <= 5:
            x = b.cat([x] * times, dim)
        else:
            x = b.merge_axes(b.expand(b.unsqueeze(x, dim), replaced(shape(x), dim, times, shape(x)[dim])), dim, dim + 1)
    return x


@patterns.on("aten.repeat_interleave.self_int")
def repeat_interleave(op: AtenOp, b: Rewriter) -> Value:
    flat = op.dim is None or not rank(op.input)
    return repeat_elements(b, b.reshape(op.input, [numel(op.input)]) if flat else op.input, op.dim or 0, op.repeats)


@patterns.on("aten.unfold")
def unfold(op: AtenOp, b: Rewriter) -> Value:
    x, size, step = op.input, op.size, op.step
    if not rank(x):
        return b.reshape(x, shape(op.result))
    require_f32(x)
    dim = axis(op.dimension, rank(x))
    count = operator.index(shape(op.result)[dim])
    if size == step:
        windows = b.split_axis(b.narrow(x, dim, 0, count * size), dim, count, size)
    elif count <= size:
        require(count <= MAX_PIECES, "it has too many windows")
        windows = b.stack([b.narrow(x, dim, i * step, size) for i in range(count)], dim)
    else:
        require(size <= MAX_PIECES, "its windows are too long")
        windows = b.stack([b.narrow(x, dim, i, count, step) for i in range(size)], dim + 1)
    return b.move_axis(windows, dim + 1, -1)


@patterns.on("aten.pixel_shuffle")
def pixel_shuffle(op: AtenOp, b: Rewriter) -> Value:
    (*batch, channels, height, width), r = shape(op.input), op.upscale_factor
    blocks = b.reshape(op.input, (*batch, channels // (r * r), r, r, height, width))
    return b.reshape(b.move_axis(b.move_axis(blocks, -3, -1), -4, -3), shape(op.result))


@patterns.on("aten.pixel_unshuffle")
def pixel_unshuffle(op: AtenOp, b: Rewriter) -> Value:
    (*batch, channels, height, width), r = shape(op.input), op.downscale_factor
    blocks = b.reshape(op.input, (*batch, channels, height // r, r, width // r, r))
    return b.reshape(b.move_axis(b.move_axis(blocks, -3, -4), -1, -3), shape(op.result))


@patterns.on("aten.channel_shuffle")
def channel_shuffle(op: AtenOp, b: Rewriter) -> Value:
    grouped = b.split_axis(op.input, 1, op.groups, shape(op.input)[1] // op.groups)
    return b.merge_axes(b.move_axis(grouped, 1, 2), 1, 2)
