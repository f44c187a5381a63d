"""A convolution as one matrix product, over a copy of each window."""

import itertools
from collections import Counter
from dataclasses import dataclass

from ...dialects import xnnpack
from ...dialects.constants.blob import Blob
from ...dialects.types import Value, shape
from ...ir.builder import Builder
from ..rewrite import producer
from .problem import TO_NHWC, Algorithm, Pair, Problem
from .work import Work, copy_work, product_work, rounded_up

_FEW_CHANNELS = 32


def _span(p: Problem, axis: int) -> int:
    """The padded length that holds all windows, in whole strides."""
    return rounded_up(p.before[axis] + p.image[axis] + p.after(axis), p.stride[axis])


def _runs(p: Problem, axis: int) -> list[tuple[int, int, int]]:
    """With the axis viewed as [steps, stride]: the step, first phase and length of each run of adjacent taps."""
    taps = [divmod(tap * p.dilation[axis], p.stride[axis]) for tap in range(p.kernel[axis])]
    if axis == 0 or p.dilation[axis] > 1:  # only neighbours along the width are neighbours in memory
        return [(step, phase, 1) for step, phase in taps]
    return [(step, 0, len(list(run))) for step, run in itertools.groupby(taps, lambda tap: tap[0])]


def _tiles_exactly(p: Problem) -> bool:
    """Whether the windows neither overlap nor leave gaps, as in a patch embedding."""
    return p.kernel == p.stride and p.dilation == (1, 1)


@dataclass(frozen=True)
class Im2col(Algorithm):
    """Gathers along the width and then along the height, which takes kw + kh slices rather than kw · kh."""

    def work(self, p: Problem) -> Work:
        height, width = _span(p, 0), _span(p, 1)
        work = product_work(p.pixels, p.taps * p.inputs, p.outputs)
        if (height, width) != p.image or p.before != (0, 0):
            rows = p.batch * height * (1 if p.inputs < _FEW_CHANNELS else width)
            work += copy_work("pad", p.batch * height * width * p.inputs, rows)
        if _tiles_exactly(p):
            return work + copy_work("copy", p.pixels * p.taps * p.inputs, p.pixels * p.kernel[0])
        for axis, rows, channels in (
            (1, p.batch * height * p.size[1], p.inputs),
            (0, p.pixels, p.kernel[1] * p.inputs),
        ):
            runs, elements = len(_runs(p, axis)), rows * p.kernel[axis] * channels
            if runs > 1:
                work += copy_work("copy", elements, rows * runs)
            if runs > 1 or p.stride[axis] > 1:
                work += copy_work("copy", elements, rows if axis == 1 and p.stride[1] > 1 else 0, runs)
        return work

    def build(self, b: Builder, p: Problem, x: Value, filter: Blob, bias: Blob | None) -> Value:
        x = _padded(b, *_cropped(b, p, x, 1))
        if not _tiles_exactly(p):
            rows = _along_height(b, p, _along_width(b, p, x))
        elif (source := producer(x, "aten.permute")) and source.dims == TO_NHWC:
            rows, filter = _tiles_of_planes(b, p, source.input), filter.permute((0, 3, 1, 2))
        else:
            grid = b.reshape(x, (shape(x)[0], p.size[0], p.kernel[0], p.size[1], p.kernel[1] * p.inputs))
            rows = b.merge_axes(b.move_axis(grid, 2, 3), 3, 4)
        return _product(b, p, rows, filter, bias)


@dataclass(frozen=True)
class PlanarIm2col(Algorithm):
    """For a stem. With a few channels a pixel is too short to copy quickly, so whole planes of NCHW are gathered."""

    @staticmethod
    def applies(p: Problem) -> bool:
        return p.is_planar and p.groups == 1 and p.inputs <= 8 and p.dilation == (1, 1) and not _tiles_exactly(p)

    def work(self, p: Problem) -> Work:
        planes, rows = p.batch * p.inputs, _span(p, 0)
        along_width, whole = planes * rows * p.kernel[1] * p.size[1], p.pixels * p.taps * p.inputs
        work = product_work(p.pixels, p.taps * p.inputs, p.outputs) + copy_work("pad", planes * rows * _span(p, 1))
        # Slices and their join along each axis, and a transpose. The first transpose replaces the one to NHWC.
        work += copy_work("copy", 2 * along_width, planes * rows * p.kernel[1], nodes=p.kernel[1] + 1)
        return work + copy_work("copy", 2 * whole, nodes=p.kernel[0] + 1) + copy_work("transpose", whole)

    def build(self, b: Builder, p: Problem, x: Value, filter: Blob, bias: Blob | None) -> Value:
        source = producer(x, "aten.permute")
        planes = source.input if source and source.dims == TO_NHWC else b.move_axis(x, 3, 1)
        x, height, width = _cropped(b, p, planes, 2)
        (down, across), batch = p.stride, shape(x)[0]
        grid = (batch, p.inputs, _span(p, 0) // down, down, _span(p, 1) // across, across)
        x = b.permute(b.reshape(b.pad(x, {2: height, 3: width}), grid), (0, 3, 5, 1, 2, 4))
        for axis in (1, 0):
            counts = Counter(tap // p.stride[axis] for tap in range(p.kernel[axis]))
            steps = [b.narrow(b.narrow(x, 1 + axis, 0, n), 4 + axis, step, p.size[axis]) for step, n in counts.items()]
            x = b.cat(steps, 1 + axis)
        return _product(b, p, b.move_axis(b.merge_axes(x, 1, 3), 1, 3), filter, bias)


def _product(b: Builder, p: Problem, rows: Value, filter: Blob, bias: Blob | None) -> Value:
    matrix = b.constant(filter.reshape((p.outputs, p.taps * p.inputs)))
    return b.node(xnnpack.FullyConnected, rows, matrix, bias and b.constant(bias))


def _cropped(b: Builder, p: Problem, x: Value, height_axis: int) -> tuple[Value, Pair, Pair]:
    """x without what no window reads, and the padding that its height and its width then need."""
    amounts = []
    for axis in (0, 1):
        start, before = max(-p.before[axis], 0), max(p.before[axis], 0)
        kept = min(p.image[axis] - start, _span(p, axis) - before)
        x = b.narrow(x, height_axis + axis, start, kept)
        amounts.append((before, _span(p, axis) - before - kept))
    return x, amounts[0], amounts[1]


def _padded(b: Builder, x: Value, height: Pair, width: Pair) -> Value:
    """XNNPACK pads pixel by pixel if it can see the channel axis, which is slow when a pixel is a few floats."""
    channels = shape(x)[3]
    if channels >= _FEW_CHANNELS or not any(height + width):
        return b.pad(x, {1: height, 2: width})
    rows = b.pad(b.merge_axes(x, 2, 3), {1: height, 2: (width[0] * channels, width[1] * channels)})
    return b.split_axis(rows, 2, shape(x)[2] + sum(width), channels)


def _tiles_of_planes(b: Builder, p: Problem, planes: Value) -> Value:
    """The rows straight from NCHW, with one transpose in place of two."""
    grid = b.reshape(planes, (shape(planes)[0], p.inputs, p.size[0], p.kernel[0], p.size[1], p.kernel[1]))
    return b.merge_axes(b.permute(grid, (0, 2, 4, 1, 3, 5)), 3, 5)


def _along_width(b: Builder, p: Problem, x: Value) -> Value:
    batch, height, _, channels = shape(x)
    steps = b.reshape(x, (batch, height, _span(p, 1) // p.stride[1], p.stride[1] * channels))
    runs = [(step, phase * channels, count * channels) for step, phase, count in _runs(p, 1)]
    pieces = [b.narrow(b.narrow(steps, 2, step, p.size[1]), 3, start, length) for step, start, length in runs]
    return b.cat(pieces, 3)


def _along_height(b: Builder, p: Problem, x: Value) -> Value:
    if p.stride[0] == 1:
        return b.cat([b.narrow(x, 1, step, p.size[0]) for step, _, _ in _runs(p, 0)], 3)
    # A stride of rows is one long row, so that each tap is a box in it.
    batch, height, width, channels = shape(x)
    steps = b.reshape(x, (batch, height // p.stride[0], p.stride[0] * width, channels))
    taps = [b.narrow(b.narrow(steps, 1, at, p.size[0]), 2, phase * width, width) for at, phase, _ in _runs(p, 0)]
    return b.cat(taps, 3)
