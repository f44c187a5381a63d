"""A convolution as sizes alone, and what every algorithm for one provides."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from ...dialects import xnnpack
from ...dialects.constants.blob import Blob
from ...dialects.types import Value
from ...ir.builder import Builder
from .work import Work, copy_work, product_work, times

Pair = tuple[int, int]
T = TypeVar("T")

TO_NHWC = (0, 2, 3, 1)
DEPTHWISE_TAPS = (3, 4, 9, 25)
"""The sizes of XNNPACK's depthwise kernels. It runs a larger one as a general convolution, one channel at a time."""
FEW_DEPTHWISE_WEIGHTS = 6000
"""Up to so many weights, they and one window of the image stay in the first-level cache from pixel to pixel."""


def with_item(pair: tuple[T, T], axis: int, item: T) -> tuple[T, T]:
    return (item, pair[1]) if axis == 0 else (pair[0], item)


@dataclass(frozen=True)
class Problem:
    """Pairs are (height, width). Output i reads from input i · stride - before on; what lies outside is zero."""

    batch: int
    image: Pair
    size: Pair
    inputs: int
    outputs: int
    """Like `inputs`, the channels of one group."""
    groups: int = 1
    kernel: Pair = (1, 1)
    stride: Pair = (1, 1)
    dilation: Pair = (1, 1)
    before: Pair = (0, 0)
    """Negative where the first elements are not read."""
    is_planar: bool = False
    """Whether the image is a transposed NCHW tensor."""

    def along(self, axis: int, **changes: int) -> Problem:
        """A copy with some pairs changed on one axis."""
        changed: dict[str, Any] = {name: with_item(getattr(self, name), axis, item) for name, item in changes.items()}
        return replace(self, is_planar=False, **changed)

    def after(self, axis: int) -> int:
        """The padding that the last window needs; negative where the last elements are not read."""
        reach = (self.size[axis] - 1) * self.stride[axis] + (self.kernel[axis] - 1) * self.dilation[axis] + 1
        return reach - self.before[axis] - self.image[axis]

    @property
    def taps(self) -> int:
        return self.kernel[0] * self.kernel[1]

    @property
    def pixels(self) -> int:
        return self.batch * self.size[0] * self.size[1]

    @property
    def weights(self) -> int:
        return self.groups * self.outputs * self.taps * self.inputs

    @property
    def is_depthwise(self) -> bool:
        return self.inputs == self.outputs == 1

    @property
    def is_product(self) -> bool:
        """XNNPACK turns such a convolution into a matrix product by itself."""
        return (self.kernel, self.stride, self.groups) == ((1, 1), (1, 1), 1) and self.image == self.size


class Algorithm(ABC):
    """One way to compute a convolution. A filter is [groups · outputs, height, width, inputs]."""

    @abstractmethod
    def work(self, p: Problem) -> Work: ...

    @abstractmethod
    def build(self, b: Builder, p: Problem, x: Value, filter: Blob, bias: Blob | None) -> Value: ...

    def weights(self, p: Problem) -> int:
        """How many filter elements the file then holds."""
        return p.weights


@dataclass(frozen=True)
class Direct(Algorithm):
    """XNNPACK's own convolution."""

    def work(self, p: Problem) -> Work:
        if p.is_product:
            return product_work(p.pixels, p.inputs, p.outputs)
        if p.is_depthwise and p.taps <= max(DEPTHWISE_TAPS):
            taps = next(size for size in DEPTHWISE_TAPS if size >= p.taps)
            outputs = p.pixels * p.groups
            work = copy_work("depthwise", outputs, p.pixels) + Counter(depthwise_tap=outputs * taps)
            return work + Counter(depthwise_reload=outputs * taps * (p.groups * taps > FEW_DEPTHWISE_WEIGHTS))
        return times(p.groups, product_work(p.pixels, p.inputs, p.outputs, p.taps, nodes=0)) + Counter(node=1)

    def build(self, b: Builder, p: Problem, x: Value, filter: Blob, bias: Blob | None) -> Value:
        padding = []
        for axis in (0, 1):
            # Elements past the last window can stay, as long as they do not make room for one more.
            start, cut = max(-p.before[axis], 0), -p.after(axis) if -p.after(axis) >= p.stride[axis] else 0
            x = b.narrow(x, axis + 1, start, p.image[axis] - start - cut) if start or cut else x
            padding.append((max(p.before[axis], 0), max(p.after(axis), 0)))
        (top, bottom), (left, right) = padding
        depthwise = p.inputs == 1 and p.groups > 1
        return b.node(
            xnnpack.DepthwiseConv2d if depthwise else xnnpack.Conv2d,
            x,
            b.constant(filter.permute((3, 1, 2, 0)) if depthwise else filter),
            bias and b.constant(bias),
            kernel=p.kernel,
            stride=p.stride,
            padding=(top, right, bottom, left),
            dilation=p.dilation,
            groups=p.groups,
            group_input_channels=p.inputs,
            group_output_channels=p.outputs,
        )
