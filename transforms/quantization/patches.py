"""An integer convolution as one matrix product over its gathered windows."""

from __future__ import annotations

from ...dialects import xnnpack
from ...dialects.shapes import windows
from ...dialects.sizes import is_static, static
from ...dialects.types import Value, shape
from ..geometry import Geometry
from ..patterns import Options, Rewriter

FORCE = False


def are_faster(image: Value, outputs: int, g: Geometry, options: Options) -> bool:
    if g.groups != 1 or g.dilation != (1, 1):
        return False
    if (g.kernel, g.stride) == ((1, 1), (1, 1)) and not any(g.before + g.after):
        return True
    return FORCE and is_static(shape(image)[1:])


def gather(b: Rewriter, image: Value, g: Geometry) -> Value:
    """[N, H, W, C] as [N, rows, columns, kernel height · kernel width · C], for a convolution without dilation."""
    if (g.kernel, g.stride) == ((1, 1), (1, 1)) and not any(g.before + g.after):
        return image
    batch, (height, width, channels) = shape(image)[0], static(shape(image)[1:])
    (tall, wide), (down, across) = g.kernel, g.stride
    rows, columns = static(
        [windows(n, g.kernel[i], g.stride[i], g.before[i] + g.after[i], 1) for i, n in enumerate((height, width))]
    )
    # Each axis is cut into whole strides, of which a window spans these many.
    spans = -(-tall // down), -(-wide // across)
    sizes = (rows + spans[0] - 1) * down, (columns + spans[1] - 1) * across
    after = [max(0, size - n - before) for size, n, before in zip(sizes, (height, width), g.before)]
    if any((*g.before, *after)):
        image = b.node(xnnpack.Pad, image, (0, *g.before, 0), (0, *after, 0))
    image = b.narrow(b.narrow(image, 1, 0, sizes[0]), 2, 0, sizes[1])
    cells = b.reshape(image, (batch, sizes[0], sizes[1] // across, across * channels))
    pieces = [(b.narrow(cells, 2, i, columns), min(across, wide - i * across)) for i in range(spans[1])]
    lines = b.cat([b.narrow(piece, 3, 0, count * channels) for piece, count in pieces], 3)
    if down == 1:
        return b.cat([b.narrow(lines, 1, i, rows) for i in range(tall)], 3)
    cells = b.split_axis(lines, 1, sizes[0] // down, down)
    pieces = [(b.narrow(cells, 1, i, rows), min(down, tall - i * down)) for i in range(spans[0])]
    stacked = b.cat([b.narrow(piece, 2, 0, count) for piece, count in pieces], 2)
    return b.merge_axes(b.permute(stacked, (0, 1, 3, 2, 4)), 3, 4)
