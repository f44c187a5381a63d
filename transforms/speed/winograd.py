"""Winograd's minimal filtering along one axis. Nested, it gives the usual F(2x2, 3x3) and F(4x4, 3x3).

The polynomials are evaluated at 0, ±1, (±2) and infinity. Each row of the input transform is a short strided
depthwise convolution, which also does the padding and the overlap of tiles. Each point then has a convolution of its
own with one tap along the axis, and a few additions put their results together. All intermediate tensors are a
fraction of the image, so they mostly stay in cache.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...dialects.blob import Blob
from ...dialects.builder import Builder
from ...dialects.dtypes import F32
from ...dialects.types import Value, shape
from .problem import Algorithm, Direct, Problem, Work, moving, times, with_item


@dataclass(frozen=True)
class _Point:
    at: int | None
    """None is infinity."""
    scale: float
    """Of the filter's value at this point."""
    first: int
    step: int
    taps: tuple[int, ...]
    """The row of the input transform: these weights at positions first, first + step, ... of the tile."""


_POINTS = {
    4: (
        _Point(0, 1, 0, 2, (1, -1)),
        _Point(1, 1 / 2, 1, 1, (1, 1)),
        _Point(-1, 1 / 2, 1, 1, (-1, 1)),
        _Point(None, 1, 1, 2, (-1, 1)),
    ),
    6: (
        _Point(0, 1 / 4, 0, 2, (4, -5, 1)),
        _Point(1, -1 / 6, 1, 1, (-4, -4, 1, 1)),
        _Point(-1, -1 / 6, 1, 1, (4, -4, -1, 1)),
        _Point(2, 1 / 24, 1, 1, (-2, -1, 2, 1)),
        _Point(-2, 1 / 24, 1, 1, (2, -1, -2, 1)),
        _Point(None, 1, 1, 2, (4, -5, 1)),
    ),
}
POINT_COUNTS = tuple(_POINTS)


@dataclass(frozen=True)
class Winograd(Algorithm):
    axis: int
    points: int
    inner: Algorithm

    @staticmethod
    def applies(p: Problem, axis: int, points: int) -> bool:
        plain = p.stride[axis] == p.dilation[axis] == 1 and p.before[axis] >= 0 and not p.is_depthwise
        return plain and 3 <= p.kernel[axis] < points and p.image[axis] >= points

    @staticmethod
    def pointwise(p: Problem, axis: int, points: int) -> Problem:
        """What remains to be done at each point."""
        tiles = -(-p.size[axis] // (points - p.kernel[axis] + 1))
        return p.along(axis, image=tiles, size=tiles, kernel=1, before=0)

    def _tile(self, p: Problem) -> int:
        return self.points - p.kernel[self.axis] + 1

    def _transform(self, p: Problem, point: _Point) -> Problem:
        size = self.pointwise(p, self.axis, self.points).image
        depthwise = Problem(p.batch, p.image, size, 1, 1, p.groups * p.inputs)
        before = p.before[self.axis] - point.first
        return depthwise.along(
            self.axis, kernel=len(point.taps), stride=self._tile(p), dilation=point.step, before=before
        )

    def weights(self, p: Problem) -> int:
        transforms = sum(len(point.taps) for point in _POINTS[self.points]) * p.groups * p.inputs
        return self.points * self.inner.weights(self.pointwise(p, self.axis, self.points)) + transforms

    def work(self, p: Problem) -> Work:
        rest, tile = self.pointwise(p, self.axis, self.points), self._tile(p)
        work = times(self.points, self.inner.work(rest))
        for point in _POINTS[self.points]:
            work += Direct().work(self._transform(p, point))
        piece, steps = rest.pixels * p.groups * p.outputs, 4 if self.points == 4 else 2 * tile + 5
        work += moving("arithmetic", steps * piece, nodes=steps)
        copies = 1 + (p.size[self.axis] % tile != 0)
        return work + times(copies, moving("copy", tile * piece, tile * rest.pixels * self.axis))

    def build(self, b: Builder, p: Problem, x: Value, filter: Blob, bias: Blob | None) -> Value:
        axis, points, channels = self.axis, _POINTS[self.points], p.groups * p.inputs
        rest, products = self.pointwise(p, axis, self.points), []
        for point, weights in zip(points, _transformed(filter, axis, points)):
            transform = self._transform(p, point)
            taps = np.tile(np.array(point.taps, np.float32), (channels, 1)).reshape(channels, *transform.kernel, 1)
            column = Direct().build(b, transform, x, Blob.of(taps), None)
            # The product at 1 enters every output once, so it carries the bias.
            products.append(self.inner.build(b, rest, column, weights, bias if point.at == 1 else None))
        joined = b.cat(_outputs(b, products, self._tile(p)), axis + 2)
        size = with_item(p.size, axis, rest.size[axis] * self._tile(p))
        return b.narrow(b.reshape(joined, (shape(x)[0], *size, p.groups * p.outputs)), axis + 1, 0, p.size[axis])


def _transformed(filter: Blob, axis: int, points: tuple[_Point, ...]) -> list[Blob]:
    taps = np.moveaxis(filter.array(), axis + 1, 0).astype(np.float64, order="C")
    powers = np.arange(len(taps))
    rows = [point.scale * (powers == powers[-1] if point.at is None else float(point.at) ** powers) for point in points]
    values = (np.array(rows) @ taps.reshape(len(taps), -1)).astype(np.float32).reshape(len(points), *taps.shape[1:])
    return [Blob.of(np.expand_dims(each, axis + 1), F32) for each in values]


def _outputs(b: Builder, products: list[Value], count: int) -> list[Value]:
    """Output i is the sum of atⁱ · product over the points. Points of opposite sign share their sum and difference."""
    at_zero, *pairs, at_infinity = products
    shared = [(b.add(plus, minus), b.sub(plus, minus)) for plus, minus in zip(pairs[::2], pairs[1::2])]
    outputs = []
    for i in range(count):
        total = shared[0][i % 2]
        if len(shared) > 1:
            total = b.add(b.scale(shared[1][i % 2], 2.0**i), total)
        total = b.add(total, at_zero) if i == 0 else total
        outputs.append(b.add(total, at_infinity) if i == count - 1 else total)
    return outputs
