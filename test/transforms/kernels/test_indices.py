"""Positions against plain integers: whatever is simplified, bounded or read off must hold at every point."""

import operator
import random

import pytest

from xdsl_xnnpack.transforms.kernels import indices
from xdsl_xnnpack.transforms.kernels.indices import Extreme, Quotient, Variable

_NUMBERS = (1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 24, 49)


def value_of(x, point):
    """As a kernel computes it, whose division has no sign."""

    def of_atom(atom):
        if not isinstance(atom, Quotient | Extreme):
            return point[atom]
        left, right = value_of(atom.left, point), value_of(atom.right, point)
        if isinstance(atom, Extreme):
            return max(left, right) if atom.is_maximum else min(left, right)
        assert left >= 0
        return left // max(right, 1)

    return sum(indices.product(map(of_atom, monomial)) * scale for monomial, scale in indices.terms(x).items())


class Space(random.Random):
    """Sizes, loop variables below them, and some points. A draw is a position with its true value at each point."""

    def __init__(self, seed):
        super().__init__(seed)
        self.sizes = [Variable(name, self.randint(1, 3), self.randint(4, 20)) for name in "nm"]
        self.loops = [Variable.below("i", self.extent()) for _ in range(3)]
        self.points = [self._point() for _ in range(12)]

    def extent(self):
        size, number = self.choice(self.sizes).index, self.choice(_NUMBERS)
        return self.choice((number, number, size, size * number, size + number, size * self.sizes[0].index))

    def _point(self):
        def between(low, high):
            return self.choice((low, high, self.randint(low, high)))

        point = {size: between(size.low, size.high) for size in self.sizes}
        return point | {each: between(0, value_of(each.extent, point) - 1) for each in self.loops}

    def values(self, x):
        return [value_of(x, point) for point in self.points]

    def draw(self, depth):
        if not depth:
            x = self.choice((*(each.index for each in self.loops), self.extent()))
            return x, self.values(x)
        (x, xs), (y, ys), extent = self.draw(depth - 1), self.draw(self.randrange(depth)), self.extent()
        extents = self.values(extent)
        match self.randrange(7):
            case 0 | 1:
                return x * extent + y, [a * b + c for a, b, c in zip(xs, extents, ys)]
            case 2 | 3 | 4:
                divide = self.choice((operator.floordiv, operator.mod))
                return divide(x, extent), list(map(divide, xs, extents))
            case 5:
                return indices.minimum(x, y), list(map(min, xs, ys))
        return indices.maximum(x - y, 0), [max(a - b, 0) for a, b in zip(xs, ys)]


def drawn(count=400):
    for seed in range(count):
        space = Space(seed)
        yield space, *space.draw(1 + seed % 3)


def test_arithmetic_gives_what_integers_do_within_its_bounds():
    for space, x, values in drawn(1500):
        low, high = indices.bounds(x)
        assert space.values(x) == values
        assert low <= min(values) and max(values) <= high


def test_a_stride_is_what_each_step_adds():
    strides = 0
    for space, x, values in drawn():
        for loop in space.loops:
            if (step := indices.stride(x, loop)) is not None:
                strides += step != 0
                for point, value in zip(space.points, values):
                    assert value == value_of(x, point | {loop: 0}) + point[loop] * value_of(step, point)
    assert strides > 50


def test_substituting_is_evaluating_at_another_point():
    for space, x, _ in drawn():
        loop = space.loops[0]
        other = space.draw(1)[0] % loop.extent
        moved = [point | {loop: value_of(other, point)} for point in space.points]
        assert space.values(indices.substituted(x, loop, other)) == [value_of(x, point) for point in moved]


@pytest.mark.parametrize("rank", range(1, 5))
def test_a_position_that_is_taken_apart_comes_back(rank):
    for space in map(Space, range(60)):
        dims = [space.extent() for _ in range(rank)]
        flat = Variable.below("flat", indices.product(dims))
        at = indices.unflattened(flat.index, dims)
        assert flat.high == 0 or indices.flattened(at, dims) == flat.index
        for point in space.points:
            point[flat] = rest = space.randrange(value_of(flat.extent, point))
            for position, size in zip(at[::-1], dims[::-1]):
                rest, expected = divmod(rest, value_of(size, point))
                assert value_of(position, point) == expected
