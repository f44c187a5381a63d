"""Pooling and resizing of NHWC images."""

from ..dtypes import F16, F32, I32
from ..schema import schema_op
from ..shapes import expect, expect_results, limit, reduced, windows
from ..sizes import Shape
from ..types import rank, shape, tensor_type
from .node import Clamping, Node, expect_numbers, expect_ratio
from .quantized import Grid

_WINDOW = "input: tensor, window: int[], stride: int[] = [1, 1], padding: int[] = [0, 0, 0, 0]"


def _pooled(
    image: Shape, window: tuple[int, ...], stride: tuple[int, ...], padding: tuple[int, ...], dilation: tuple[int, ...]
) -> Shape:
    expect(len(image) == 4, "the input must be NHWC")
    for name, values in (("window", window), ("stride", stride), ("dilation", dilation)):
        expect_numbers(name, values, 2, 1)
    expect_numbers("padding", padding, 4, 0)
    top, right, bottom, left = padding
    return image[0], *map(windows, image[1:3], window, stride, (top + bottom, left + right), dilation), image[3]


class Pooling(Clamping):
    """`padding` is [top, right, bottom, left]; the other lists are [height, width]."""

    takes = (F32, F16)
    window: tuple[int, int]
    stride: tuple[int, int]
    padding: tuple[int, int, int, int]
    dilation: tuple[int, int] = (1, 1)

    def infer(self) -> Shape:
        return _pooled(shape(self.input), self.window, self.stride, self.padding, self.dilation)


@schema_op
class MaxPool2d(Pooling):
    """The largest element of each window. Padding never wins."""

    name, code = "xnnpack.max_pool2d", 14
    signature = f"{_WINDOW}, dilation: int[] = [1, 1], {Clamping.RANGE}"
    takes_qint8 = True


@schema_op
class AvgPool2d(Pooling):
    """The mean of each window. Padding is not counted."""

    name, code = "xnnpack.avg_pool2d", 11
    signature = f"{_WINDOW}, {Clamping.RANGE}"


@schema_op
class GlobalAvgPool2d(Clamping):
    """The mean over the two axes before the last one. It is XN01's only reduction."""

    name, code = "xnnpack.global_avg_pool2d", 19
    signature = f"input: tensor, keep_dims: bool = False, {Clamping.RANGE}"
    takes = (F32, F16)
    takes_qint8 = True
    keep_dims: bool

    def check_grids(self, inputs: list[Grid], result: Grid) -> None:
        expect_ratio("the input's scale over the result's", inputs[0].scale / result.scale, -8, 8)

    def infer(self) -> Shape:
        count = rank(self.input)
        limit(count >= 3, "the input needs at least three axes")
        return reduced(shape(self.input), (count - 3, count - 2), self.keep_dims)


@schema_op
class ArgmaxPool2d(Node):
    """The largest element of windows that do not overlap, and its column-major position inside the window."""

    name, code = "xnnpack.argmax_pool2d", 21
    signature = "input: tensor, window: int[], padding: int[] = [0, 0, 0, 0]"
    takes = (F32,)
    window: tuple[int, int]
    padding: tuple[int, int, int, int]

    def infer(self) -> Shape:
        limit(self.window != (1, 1), "the window must hold more than one element")
        return _pooled(shape(self.input), self.window, self.window, self.padding, (1, 1))

    def check_elements(self) -> None:
        self.expect_plain(self.input)

    def check(self) -> None:
        self.check_values()
        expect_results(self, [tensor_type(self.infer(), F32), tensor_type(self.infer(), I32)])


@schema_op
class ResizeBilinear2d(Node):
    """Bilinear resizing to a fixed [height, width], as torch does it when given a size."""

    name, code = "xnnpack.resize_bilinear2d", 9
    signature = "input: tensor, size: int[], align_corners: bool = False"
    takes = (F32, F16)
    takes_qint8 = True
    size: tuple[int, int]
    align_corners: bool

    def infer(self) -> Shape:
        expect(rank(self.input) == 4, "the input must be NHWC")
        expect_numbers("size", self.size, 2, 1)
        return shape(self.input)[0], *self.size, shape(self.input)[3]


NODES = [MaxPool2d, AvgPool2d, GlobalAvgPool2d, ArgmaxPool2d, ResizeBilinear2d]
