"""Winograd's minimal filtering along one axis. Nested, it gives the usual F(2x2, 3x3) and F(4x4, 3x3).

The polynomials are evaluated at 0, at one or two pairs ±p, and at infinity. Each row of the input transform is a
short strided depthwise convolution, which also does the padding and the overlap of tiles. Each point then has a
convolution of its own with one tap along the axis, and a few additions put their results together. All intermediate
tensors are a fraction of the image, so they mostly stay in cache.
"""

import math
from dataclasses import dataclass
from functools import cache, reduce

import numpy as np
from numpy.polynomial import polynomial

from ...dialects.constants.blob import Blob
from ...dialects.dtypes import F32
from ...dialects.types import Value, shape
from ...ir.builder import Builder
from .problem import Algorithm, Direct, Problem, with_item
from .work import Work, copy_work, times

_PAIRS = {4: (1.0,), 6: (0.75, 1.5)}
"""By the number of points. The textbook pairs ±1 and ±2 make the largest error four times that of these."""
POINT_COUNTS = tuple(_PAIRS)


@dataclass(frozen=True)
class _Point:
    at: float
    scale: float
    """Of the filter's value at this point."""
    first: int
    step: int
    taps: tuple[float, ...]
    """The row of the input transform: these weights at positions first, first + step, ... of the tile."""


@cache
def _points(count: int) -> list[_Point]:
    """Lagrange interpolation: a point's row holds the polynomial that is zero at all other points."""
    finite, found = [0.0, *(sign * p for p in _PAIRS[count] for sign in (1, -1))], []
    for at in (*finite, math.inf):
        others = [each for each in finite if each != at]
        row = polynomial.polyfromroots(others)
        first, step = (0, 2) if at == 0 else (1, 2) if at == math.inf else (1, 1)
        scale = 1 if at == math.inf else 1 / math.prod(at - each for each in others)
        found.append(_Point(at, scale, first, step, tuple(row[first::step])))
    return found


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
        taps, tile = len(point.taps), self._tile(p)
        return depthwise.along(self.axis, kernel=taps, stride=tile, dilation=point.step, before=before)

    def weights(self, p: Problem) -> int:
        transforms = sum(len(point.taps) for point in _points(self.points)) * p.groups * p.inputs
        return self.points * self.inner.weights(self.pointwise(p, self.axis, self.points)) + transforms

    def work(self, p: Problem) -> Work:
        rest, tile = self.pointwise(p, self.axis, self.points), self._tile(p)
        work = times(self.points, self.inner.work(rest))
        for point in _points(self.points):
            work += Direct().work(self._transform(p, point))
        piece, steps = rest.pixels * p.groups * p.outputs, 4 if self.points == 4 else 4 * tile
        work += copy_work("arithmetic", steps * piece, nodes=steps)
        copies = 1 + (p.size[self.axis] % tile != 0)
        return work + times(copies, copy_work("copy", tile * piece, tile * rest.pixels * self.axis))

    def build(self, b: Builder, p: Problem, x: Value, filter: Blob, bias: Blob | None) -> Value:
        axis, points, channels = self.axis, _points(self.points), p.groups * p.inputs
        rest, products = self.pointwise(p, axis, self.points), []
        shares = _bias_shares(self.points, self._tile(p))
        for point, weights, share in zip(points, _transformed(filter, axis, points), shares):
            transform = self._transform(p, point)
            taps = np.tile(np.array(point.taps, np.float32), (channels, 1)).reshape(channels, *transform.kernel, 1)
            column = Direct().build(b, transform, x, Blob.of(taps), None)
            part = Blob.of(share * bias.array().astype(np.float64), F32) if bias and share else None
            products.append(self.inner.build(b, rest, column, weights, part))
        joined = b.cat(_outputs(b, products, self._tile(p)), axis + 2)
        size = with_item(p.size, axis, rest.size[axis] * self._tile(p))
        return b.narrow(b.reshape(joined, (shape(x)[0], *size, p.groups * p.outputs)), axis + 1, 0, p.size[axis])


@cache
def _bias_shares(count: int, outputs: int) -> list[float]:
    """What multiple of the bias each point's product adds, so that every output gets it once and no pass has to."""
    *finite, _ = (point.at for point in _points(count))
    powers = np.array([[at**i for at in finite] + [i == outputs - 1] for i in range(outputs)])
    return np.linalg.lstsq(powers, np.ones(outputs))[0].tolist()


def _transformed(filter: Blob, axis: int, points: list[_Point]) -> list[Blob]:
    taps = np.moveaxis(filter.array(), axis + 1, 0).astype(np.float64, order="C")
    powers = np.arange(len(taps))
    rows = [point.scale * (powers == powers[-1] if point.at == math.inf else point.at**powers) for point in points]
    values = (np.array(rows) @ taps.reshape(len(taps), -1)).astype(np.float32).reshape(len(points), *taps.shape[1:])
    return [Blob.of(np.expand_dims(each, axis + 1), F32) for each in values]


def _outputs(b: Builder, products: list[Value], count: int) -> list[Value]:
    """Output i is the sum of atⁱ · product over the points. Points of opposite sign share their sum and difference."""
    at_zero, *pairs, at_infinity = products
    shared = [(b.add(plus, minus), b.sub(plus, minus)) for plus, minus in zip(pairs[::2], pairs[1::2])]
    outputs = []
    for i in range(count):
        total = reduce(b.add, [b.scale(both[i % 2], p**i) for both, p in zip(shared, _PAIRS[len(products)])])
        total = b.add(total, at_zero) if i == 0 else total
        outputs.append(b.add(total, at_infinity) if i == count - 1 else total)
    return outputs
