"""Between torch's channels-first tensors and XNNPACK's NHWC images."""

from ...dialects.shapes import replaced
from ...dialects.types import Value, rank, shape
from ..rewrite import Rewriter


def to_nhwc(b: Rewriter, x: Value, spatial_axes: int = 2) -> Value:
    """Adds the batch axis if it is missing, and a height of 1 to a sequence."""
    channels_last = b.move_axis(b.with_rank(x, spatial_axes + 2), 1, -1)
    return channels_last if spatial_axes == 2 else b.unsqueeze(channels_last, 1)


def from_nhwc(b: Rewriter, image: Value, like: Value, spatial_axes: int = 2) -> Value:
    channels_last = image if spatial_axes == 2 else b.reshape(image, replaced(shape(image), 1))
    result = b.move_axis(channels_last, -1, 1)
    return result if rank(result) == rank(like) else b.reshape(result, shape(like))
