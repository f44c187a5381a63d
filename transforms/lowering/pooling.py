"""Pooling and bilinear resizing."""

import math

from ...dialects import xnnpack
from ...dialects.aten import AtenOp
from ...dialects.sizes import static
from ...dialects.types import Value, rank, shape
from ..analysis import geometry
from ..analysis.geometry import Geometry
from ..rewrite import Patterns, Rewriter, matched, require, require_f32, require_inexact
from .nhwc import from_nhwc, to_nhwc

patterns = Patterns()


def _overhang(op: AtenOp, g: Geometry, axis: int) -> int:
    """How far the last window of `ceil_mode` reaches past the padding."""
    size, count = shape(op.input)[axis - 2], shape(op.result)[axis - 2]
    if not op.ceil_mode:
        return 0
    if isinstance(size, int) and isinstance(count, int):
        return max(0, (count - 1) * g.stride[axis] + g.reach(axis) - size - 2 * g.before[axis])
    # torch drops a last window that starts in the padding, which would make the overhang depend on the size.
    require(g.before[axis] + g.stride[axis] <= g.reach(axis), "its ceil_mode needs a static size")
    return g.stride[axis] - 1


@patterns.on("aten.max_pool2d")
def max_pool(op: AtenOp, b: Rewriter) -> Value:
    g = geometry.of_pooling(op)
    require_f32(op.input)
    require_inexact(b)
    (top, left), (down, across) = g.before, (_overhang(op, g, 0), _overhang(op, g, 1))
    image, padding = to_nhwc(b, op.input), (top, left + across, top + down, left)
    if g.dilation != (1, 1) and any(padding):
        # A dilated window can lie wholly in the padding, where XNNPACK would read a neighbour instead.
        image, padding = b.pad(image, {1: (top, top + down), 2: (left, left + across)}, -math.inf), (0, 0, 0, 0)
    return from_nhwc(b, b.node(xnnpack.MaxPool2d, image, g.kernel, g.stride, padding, g.dilation), op.result)


@patterns.on("aten.avg_pool2d")
def avg_pool(op: AtenOp, b: Rewriter) -> Value:
    """XNNPACK never counts its own padding, so padding that torch counts is added beforehand."""
    g = geometry.of_pooling(op)
    require_f32(op.input)
    require_inexact(b)
    overhang, divisor = (_overhang(op, g, 0), _overhang(op, g, 1)), op.divisor_override
    counted = g.before if op.count_include_pad or divisor else (0, 0)
    counted_end = [c + (extra if divisor else 0) for c, extra in zip(counted, overhang)]
    image = b.pad(to_nhwc(b, op.input), {1: (counted[0], counted_end[0]), 2: (counted[1], counted_end[1])})
    top, left = (p - c for p, c in zip(g.before, counted))
    bottom, right = (p + extra - c for p, extra, c in zip(g.before, overhang, counted_end))
    pooled = b.node(xnnpack.AvgPool2d, image, g.kernel, g.stride, (top, right, bottom, left))
    return from_nhwc(b, b.scale(pooled, math.prod(g.kernel) / divisor if divisor else 1), op.result)


@patterns.on("aten.upsample_bilinear2d.vec")
def bilinear(op: AtenOp, b: Rewriter) -> Value:
    require_f32(op.input)
    require_inexact(b)
    size = static(shape(op.result)[2:])
    if op.scale_factors and not op.align_corners:
        sizes = zip(static(shape(op.input)[2:]), op.scale_factors, size)
        exact = all(old * factor == new for old, factor, new in sizes)
        require(exact, "XNNPACK takes its scale from the sizes, and torch from the given factor")
    return from_nhwc(b, b.node(xnnpack.ResizeBilinear2d, to_nhwc(b, op.input), size, op.align_corners), op.result)


@patterns.on("aten.prelu")
def prelu_on_image(op: AtenOp, b: Rewriter) -> Value:
    matched(rank(op.input) == 4)
    require_f32(op.input)
    return from_nhwc(b, b.node(xnnpack.Prelu, to_nhwc(b, op.input), op.weight), op.result)
