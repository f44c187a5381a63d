"""Convolutions in terms of others: cut by rows, groups, channels or taps, or brought onto a quicker kernel."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from ...dialects.constants.blob import Blob
from ...dialects.shapes import replaced
from ...dialects.sizes import product, static
from ...dialects.types import Value, shape
from ...ir.builder import Builder
from .problem import Algorithm, Direct, Problem
from .work import Work, copy_work, times


def _joining(count: int, elements: int, rows: int) -> Work:
    """A node joins at most five tensors, so more are copied again at each level of a tree."""
    return times(1 + (count > 5) + (count > 25), copy_work("copy", elements, rows))


@dataclass(frozen=True)
class Bands(Algorithm):
    """A few output rows at a time, so that the inner algorithm's temporaries stay in cache."""

    count: int
    inner: Algorithm

    def _bands(self, p: Problem) -> list[tuple[int, Problem]]:
        """Each band's first input row, and its problem."""
        found, rows = [], -(-p.size[0] // self.count)
        for top in range(0, p.size[0], rows):
            band = p.along(0, size=min(rows, p.size[0] - top), before=p.before[0] - top * p.stride[0])
            first = max(-band.before[0], 0)
            image = p.image[0] - first + min(band.after(0), 0)
            found.append((first, band.along(0, image=image, before=band.before[0] + first)))
        return found

    def applies(self, p: Problem) -> bool:
        return all(band.image[0] > 0 for _, band in self._bands(p))

    def work(self, p: Problem) -> Work:
        bands = Counter(band for _, band in self._bands(p))
        work = _joining(bands.total(), p.pixels * p.groups * p.outputs, 0)
        for band, count in bands.items():
            cut = copy_work("copy", p.batch * band.image[0] * band.image[1] * p.groups * p.inputs)
            work += times(count, self.inner.work(band) + cut)
        return work

    def build(self, b: Builder, p: Problem, x: Value, filter: Blob, bias: Blob | None) -> Value:
        bands = self._bands(p)
        results = [self.inner.build(b, each, b.narrow(x, 1, at, each.image[0]), filter, bias) for at, each in bands]
        return b.cat(results, 1)


@dataclass(frozen=True)
class Groups(Algorithm):
    """Each group by itself, as only an ungrouped convolution can be a matrix product."""

    inner: Algorithm

    def weights(self, p: Problem) -> int:
        return p.groups * self.inner.weights(replace(p, groups=1))

    def work(self, p: Problem) -> Work:
        pixels = p.batch * p.image[0] * p.image[1]
        each = self.inner.work(replace(p, groups=1)) + copy_work("copy", pixels * p.inputs, pixels)
        return times(p.groups, each) + _joining(p.groups, p.pixels * p.groups * p.outputs, p.pixels * p.groups)

    def build(self, b: Builder, p: Problem, x: Value, filter: Blob, bias: Blob | None) -> Value:
        results, filter = [], Blob.of(filter.array())
        for group in range(p.groups):
            rows, part = (0, group * p.outputs, (group + 1) * p.outputs), b.narrow(x, 3, group * p.inputs, p.inputs)
            weights = filter.slice(*rows), bias and bias.slice(*rows)
            results.append(self.inner.build(b, replace(p, groups=1), part, *weights))
        return b.cat(results, 3)


@dataclass(frozen=True)
class Channels(Algorithm):
    """A wide depthwise convolution, so many channels at a time."""

    width: int
    inner: Algorithm

    def _parts(self, p: Problem) -> list[tuple[int, Problem]]:
        return [(at, replace(p, groups=min(self.width, p.groups - at))) for at in range(0, p.groups, self.width)]

    def work(self, p: Problem) -> Work:
        parts, pixels = self._parts(p), p.batch * p.image[0] * p.image[1]
        work = _joining(len(parts), p.pixels * p.groups, p.pixels * len(parts))
        for _, part in parts:
            work += self.inner.work(part) + copy_work("copy", pixels * part.groups, pixels)
        return work

    def build(self, b: Builder, p: Problem, x: Value, filter: Blob, bias: Blob | None) -> Value:
        results = []
        for at, part in self._parts(p):
            rows = (0, at, at + part.groups)
            weights = filter.slice(*rows), bias and bias.slice(*rows)
            results.append(self.inner.build(b, part, b.narrow(x, 3, at, part.groups), *weights))
        return b.cat(results, 3)


@dataclass(frozen=True)
class Taps(Algorithm):
    """A large depthwise kernel as a sum of blocks, each of which fits one of XNNPACK's depthwise kernels."""

    most: int

    def _blocks(self, p: Problem) -> list[tuple[int, int, Problem]]:
        """Each block's first row and column in the kernel, and its problem."""
        width = -(-p.kernel[1] // -(-p.kernel[1] // self.most))
        height, found = self.most // width, []
        for top in range(0, p.kernel[0], height):
            for left in range(0, p.kernel[1], width):
                block = p.along(0, kernel=min(height, p.kernel[0] - top), before=p.before[0] - top * p.dilation[0])
                block = block.along(1, kernel=min(width, p.kernel[1] - left), before=p.before[1] - left * p.dilation[1])
                # On a small image, a block may see nothing but padding.
                if all(-block.image[i] < min(block.before[i], 0) + min(block.after(i), 0) for i in (0, 1)):
                    found.append((top, left, block))
        return found

    def applies(self, p: Problem) -> bool:
        return p.is_depthwise and p.taps > self.most and bool(self._blocks(p))

    def work(self, p: Problem) -> Work:
        extra = copy_work("arithmetic", p.pixels * p.groups) + copy_work("copy", p.pixels * p.groups)
        return sum((Direct().work(block) + extra for _, _, block in self._blocks(p)), Counter())

    def build(self, b: Builder, p: Problem, x: Value, filter: Blob, bias: Blob | None) -> Value:
        terms = []
        for top, left, block in self._blocks(p):
            part = filter.slice(1, top, top + block.kernel[0]).slice(2, left, left + block.kernel[1])
            terms.append(Direct().build(b, block, x, part, None if terms else bias))
        return reduce(b.add, terms)


def widened(blob: Blob, count: int, axis: int = 0) -> Blob:
    """A filter or bias with zeros for more channels, up to `count`."""
    amounts = [(0, count - size if dim == axis else 0) for dim, size in enumerate(blob.shape)]
    return Blob.derive(static(replaced(blob.shape, axis, count)), blob.dtype, lambda a: np.pad(a, amounts), blob)


@dataclass(frozen=True)
class Widened(Algorithm):
    """With whole tiles of output channels, which keeps XNNPACK on its fast kernel. The surplus is sliced off."""

    outputs: int
    inner: Algorithm

    def weights(self, p: Problem) -> int:
        return self.inner.weights(replace(p, outputs=self.outputs))

    def work(self, p: Problem) -> Work:
        return self.inner.work(replace(p, outputs=self.outputs)) + copy_work("copy", p.pixels * p.outputs, p.pixels)

    def build(self, b: Builder, p: Problem, x: Value, filter: Blob, bias: Blob | None) -> Value:
        weights = widened(filter, self.outputs), bias and widened(bias, self.outputs)
        return b.narrow(self.inner.build(b, replace(p, outputs=self.outputs), x, *weights), 3, 0, p.outputs)


@dataclass(frozen=True)
class Indirect(Algorithm):
    """A matrix product on XNNPACK's convolution kernel, which does not turn to narrow tiles for a ragged width.

    XNNPACK makes a product of a 1x1 convolution unless it has a stride, so one row of pixels is given an idle one.
    """

    def _row(self, p: Problem) -> Problem:
        pixels = p.size[0] * p.size[1]
        return Problem(p.batch, (1, pixels), (1, pixels), p.inputs, p.outputs, stride=(2, 1))

    @staticmethod
    def applies(p: Problem) -> bool:
        return p.is_product and p.size != (1, 1)

    def work(self, p: Problem) -> Work:
        """One of the two reshapes is taken to be a copy."""
        return Direct().work(self._row(p)) + copy_work("copy", p.pixels * min(p.inputs, p.outputs))

    def build(self, b: Builder, p: Problem, x: Value, filter: Blob, bias: Blob | None) -> Value:
        row, leading = self._row(p), shape(x)[:-1]
        rows = b.reshape(x, (product(leading) // row.size[1], *row.size, p.inputs))
        return b.reshape(Direct().build(b, row, rows, filter, bias), (*leading, p.outputs))
