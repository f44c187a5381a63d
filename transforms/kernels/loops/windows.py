"""Depthwise convolutions and pools, a row at a time. Each input vector is loaded once for all outputs of a tile."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ....dialects import xnnpack
from .. import kinds
from ..indices import Position, ceil_div, maximum, minimum
from ..kinds import Stage
from ..movement import extents
from ..schedule import LINE
from ..vectors import Vector
from .expressions import Tensors
from .memory import Buffer, Lanes, vectors_along

_SMALL_IMAGE = 16
"""In pixels of a side."""
_LONGEST_UNROLLED = 16
"""More taps in a row than this are a loop, where no padding cuts them short."""


class WindowLoops:
    def __init__(self, t: Tensors, stage: Stage, into: Buffer):
        op = stage.root
        assert isinstance(op, kinds.WINDOWS)
        self.t, self.code, self.stage, self.into, self.op = t, t.code, stage, into, op
        self.kernel = op.kernel if isinstance(op, xnnpack.DepthwiseConv2d) else op.window
        self.before = op.padding[0], op.padding[3]
        self.size, self.outputs = extents(op.input)[1:3], extents(op.result)

    def reach(self, dim: int) -> int:
        return (self.kernel[dim] - 1) * self.op.dilation[dim] + 1

    def start(self, dim: int, output: Position) -> Position:
        """The first input of a window, which may lie in the padding."""
        return output * self.op.stride[dim] - self.before[dim]

    def taps(self, dim: int, output: Position) -> tuple[Position, Position]:
        """The range of those that meet the image."""
        start, step = self.start(dim, output), self.op.dilation[dim]
        if not (self.before[dim] or self.op.padding[2 - dim]):
            return 0, self.kernel[dim]
        first, end = ceil_div(maximum(0 - start, 0), step), ceil_div(maximum(self.size[dim] - start, 0), step)
        return first, minimum(end, self.kernel[dim])

    def whole(self) -> None:
        code = self.code
        is_small = all(isinstance(each, int) and each <= _SMALL_IMAGE for each in self.size)
        for image, first, end in code.shared("image", *self.outputs[:2]):
            if is_small and code.lanes >= LINE:
                self._by_channels(image, first, end)
                continue
            for y in code.loop("y", first, end, self.outputs[1]):
                self.row(image, y)

    def row(self, image: Position, y: Position) -> None:
        for xs, is_inside in self._tiles():
            for channel, lanes in vectors_along(self.code, self.outputs[3]):
                self._finish(image, y, xs, is_inside, channel, lanes)

    def _by_channels(self, image: Position, first: Position, end: Position) -> None:
        """All rows for one line of channels, so that each is still in the first-level cache for the next."""
        for channel, lanes in vectors_along(self.code, self.outputs[3]):
            for y in self.code.loop("y", first, end, self.outputs[1]):
                for xs, is_inside in self._tiles():
                    self._finish(image, y, xs, is_inside, channel, lanes)

    def _finish(
        self, image: Position, y: Position, xs: list[Position], is_inside: bool, channel: Position, lanes: Lanes
    ) -> None:
        for x, total in zip(xs, self._tile(image, y, xs, is_inside, channel, lanes)):
            if isinstance(self.op, xnnpack.AvgPool2d):
                (top, bottom), (left, right) = self.taps(0, y), self.taps(1, x)
                total = total / ((bottom - top) * (right - left))
            self.t.finish(self.stage, self.into, (image, y, x, channel), lanes, total)

    def _tiles(self) -> Iterator[tuple[list[Position], bool]]:
        """The outputs of each, and whether they are known to meet no padding. Those at the ends are written out."""
        code, width, size = self.code, self.outputs[2], self.t.schedule(self.op).rows
        if not isinstance(width, int) or not isinstance(self.size[1], int):
            is_inside = not any(self.op.padding[1::2])
            whole = width // size if is_inside else 0
            for tile in code.loop("tile", 0, whole):
                yield [tile * size + x for x in range(size)], True
            for x in code.loop("x", whole * size, width):
                yield [x], is_inside
            return
        tiles = [range(x, min(x + size, width)) for x in range(0, width, size)]
        everything = (0, self.kernel[1])
        inside = [
            at for at, xs in enumerate(tiles) if len(xs) == size and all(self.taps(1, x) == everything for x in xs)
        ]
        for at, xs in enumerate(tiles):
            if at not in inside:
                yield list(xs), False
            elif at == inside[0]:
                for tile in code.loop("tile", at, inside[-1] + 1):
                    yield [tile * size + x for x in range(size)], True

    def _tile(
        self, image: Position, y: Position, xs: list[Position], is_inside: bool, channel: Position, lanes: Lanes
    ) -> list[Vector]:
        code, op = self.code, self.op
        is_convolution = isinstance(op, xnnpack.DepthwiseConv2d)
        own_channel = channel // op.group_output_channels if isinstance(op, xnnpack.DepthwiseConv2d) else channel

        def weight(tap: Position) -> Vector:
            return self.t.weights[op].load(code, 0, tap, lanes.of(channel, 0))

        def add(row: Position, meetings: list[tuple[int, Position]]) -> None:
            """Each meeting is of an output and a tap."""
            taps = dict.fromkeys(tap for _, tap in meetings if is_convolution)
            weights = {tap: weight(row * self.kernel[1] + tap) for tap in taps}
            by_input: dict[Position, list[tuple[int, Position]]] = {}
            for at, tap in meetings:
                by_input.setdefault(self.start(1, xs[at]) + tap * op.dilation[1], []).append((at, tap))
            for column, its_meetings in by_input.items():
                x = self.t.read(op.input, (image, self.start(0, y) + row * op.dilation[0], column, own_channel), lanes)
                for at, tap in its_meetings:
                    if is_convolution:
                        sums[at] = x.fma(weights[tap], sums[at])
                    else:
                        sums[at] = sums[at].maximum(x) if isinstance(op, xnnpack.MaxPool2d) else sums[at] + x

        bias = self.t.weights[op].bias(code, 0, lanes.of(channel, 0)) if is_convolution else None
        sums = [bias or code.splat(-math.inf if isinstance(op, xnnpack.MaxPool2d) else 0)] * len(xs)
        spans = [(0, self.kernel[1]) if is_inside else self.taps(1, x) for x in xs]
        for row in code.loop("tap", *self.taps(0, y), self.kernel[0], sums):
            if self.kernel[1] <= _LONGEST_UNROLLED and all(isinstance(each, int) for span in spans for each in span):
                add(row, [(at, tap) for at, span in enumerate(spans) for tap in range(*span)])  # pyright: ignore[reportArgumentType]
                continue
            for span in dict.fromkeys(spans):
                for tap in code.loop("tap", *span, self.kernel[1], sums):
                    add(row, [(at, tap) for at, each in enumerate(spans) if each == span])
        return sums
