"""Integer convolutions on few channels, made quicker by moving neighbours along the width into the channels.

XNNPACK's x86 kernels read eight channels at a time, so on an RGB image they multiply five zeros for every three
pixel values. With more channels they are as quick as a matrix product, and gathering whole patches only adds copies.
"""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files

import numpy as np

from ...dialects.constants.blob import Blob
from ...dialects.shapes import windows
from ...dialects.sizes import is_static, static
from ...dialects.types import Value, shape
from ...ir.builder import Builder
from ...targets.cpus import Target
from ..analysis.geometry import Geometry
from ..convolution.work import rounded_up

_TILE = 8
_ERROR = 0.05
"""A predicted gain below this fraction may be none."""


@dataclass(frozen=True)
class Plan:
    """One way to run an ungrouped convolution of a [height, width, channels] image."""

    name: str
    image: tuple[int, ...]
    outputs: int
    geometry: Geometry
    """Of the node, which sees `pixels` neighbours as one."""
    pixels: int = 1
    zero_taps: int = 0
    """How many taps of zero go before the filter's first, to align it with the stride."""
    gathered: Geometry | None = None
    """The original, if the neighbours overlap and must be copied."""

    def work(self, size: tuple[int, ...]) -> Counter[str]:
        """For one image with a result of this height and width."""
        (tall, wide), channels = self.geometry.kernel, self.pixels * self.image[2]
        results = size[0] * size[1] * rounded_up(self.outputs, _TILE)
        work = Counter(product=results * tall * wide * rounded_up(channels, _TILE), tap=results * tall * wide)
        if self.gathered:
            rows = self.image[0] * size[1]
            work.update(copy=rows * channels, copy_row=rows * -(-self.pixels // self.gathered.stride[1]))
        return work + Counter(result=results)

    def apply(self, b: Builder, image: Value, filter: Blob) -> tuple[Value, Blob]:
        """The image and the [outputs, height, width, inputs] filter for the node."""
        if self.pixels == 1:
            return image, filter
        (height, width, channels), (tall, wide) = self.image, self.geometry.kernel
        zeros = [(0, 0), (0, 0), (self.zero_taps, wide * self.pixels - self.zero_taps - filter.shape[2]), (0, 0)]
        dims = (self.outputs, tall, wide, self.pixels * channels)
        filter = Blob.derive(dims, filter.dtype, lambda taps: np.pad(taps, zeros), filter)
        if self.gathered:
            return _gather(b, image, self.gathered), filter
        return b.reshape(image, (shape(image)[0], height, width // self.pixels, self.pixels * channels)), filter


def _size(image: tuple[int, ...], g: Geometry) -> tuple[int, ...]:
    padding = [before + after for before, after in zip(g.before, g.after)]
    return static(list(map(windows, image, g.kernel, g.stride, padding, g.dilation)))


def _along_width(g: Geometry, kernel: int, before: int, after: int) -> Geometry:
    kernels, strides = (g.kernel[0], kernel), (g.stride[0], 1)
    return replace(g, kernel=kernels, stride=strides, before=(g.before[0], before), after=(g.after[0], after))


def plans(image: tuple[int, ...], outputs: int, g: Geometry) -> Iterator[Plan]:
    """XNNPACK's own way comes first."""
    yield Plan("direct", image, outputs, g)
    if g.kernel[1] == 1 or g.dilation[1] != 1:
        return
    stride, columns = g.stride[1], _size(image, g)[1]
    if stride > 1 and image[1] % stride == 0:  # each stride of pixels becomes one, without a copy
        zero_taps = -g.before[1] % stride
        kernel, before = -(-(zero_taps + g.kernel[1]) // stride), (zero_taps + g.before[1]) // stride
        if (after := columns - 1 + kernel - before - image[1] // stride) >= 0:
            yield Plan("strides", image, outputs, _along_width(g, kernel, before, after), stride, zero_taps)
    yield Plan("im2col", image, outputs, _along_width(g, 1, 0, 0), g.kernel[1], gathered=g)


@cache
def rates() -> dict[str, float]:
    """Nanoseconds for each kind of work on x86-64, from benchmarks/fit_integer_convolutions.py."""
    return json.loads(files("xdsl_xnnpack.targets").joinpath("profiles/avx2-int8.json").read_bytes())["nanoseconds"]


def quickest(image: Value, outputs: int, g: Geometry, target: Target) -> Plan | None:
    """None where nothing has been measured: on Arm, with groups, and on an image whose size varies."""
    if target.family != "x86-64" or g.groups > 1 or not is_static(shape(image)[1:]):
        return None
    dims = static(shape(image)[1:])

    def time(plan: Plan) -> float:
        nanoseconds = sum(amount * rates()[kind] for kind, amount in plan.work(_size(dims, g)).items())
        return nanoseconds * (1 if plan.pixels == 1 else 1 + _ERROR)

    return min(plans(dims, outputs, g), key=time)


def _gather(b: Builder, image: Value, g: Geometry) -> Value:
    """[N, H, W, C] as [N, H, columns, kernel width · C]. The width is cut into strides, so that no slice has a step."""
    height, width, channels = dims = static(shape(image)[1:])
    wide, stride, columns = g.kernel[1], g.stride[1], _size(dims, g)[1]
    span = -(-wide // stride)
    length = (columns + span - 1) * stride
    padded = b.narrow(b.pad(image, {2: (g.before[1], max(length - width - g.before[1], 0))}), 2, 0, length)
    cells = b.reshape(padded, (shape(image)[0], height, length // stride, stride * channels))
    taps = [min(stride, wide - step * stride) for step in range(span)]
    return b.cat([b.narrow(b.narrow(cells, 2, step, columns), 3, 0, n * channels) for step, n in enumerate(taps)], 3)
