"""Matrix products and convolutions."""

from ..constant import blob_of
from ..dtypes import F16, F32
from ..schema import schema_op
from ..shapes import expect, matmul, spread, windows
from ..sizes import Dim, Shape, differ
from ..types import Value, dtype, rank, shape
from .node import Clamping, Node, expect_numbers


class Weighted(Clamping):
    """A node whose filter and bias XNNPACK repacks when the model loads."""

    filter: Value
    bias: Value | None

    def check_elements(self) -> None:
        for value in (*self.operands, self.result):
            self.expect_plain(value)
        activations, weights = dtype(self.input), dtype(self.filter)
        expect(dtype(self.result) is activations, "the input and the result must have one element type")
        stored_short = (activations, weights) == (F32, F16) and blob_of(self.filter)
        expect(weights is activations or stored_short, "the filter must have the input's type, or be f16 beside f32")
        expect(self.bias is None or dtype(self.bias) is activations, "the bias must have the input's type")

    def expect_bias(self, channels: Dim) -> None:
        expect(self.bias is None or shape(self.bias) == (channels,), f"the bias must have the shape [{channels}]")


@schema_op
class FullyConnected(Weighted):
    """input [..., K] times filter [N, K] (or [K, N] with transpose_weights), plus bias [N]."""

    name, code = "xnnpack.fully_connected", 2
    signature = (
        f"input: tensor, filter: tensor, bias: tensor? = None, transpose_weights: bool = False, {Clamping.RANGE}"
    )
    transpose_weights: bool

    def infer(self) -> Shape:
        expect(rank(self.filter) == 2, "the filter must be a matrix")
        # The runtime frees a constant filter or bias after loading, although it repacks them only as a pair.
        paired = self.bias is None or (blob_of(self.bias) is None) == (blob_of(self.filter) is None)
        expect(paired, "the filter and the bias must both be constants, or neither")
        result = matmul(shape(self.input), shape(self.filter)[:: 1 if self.transpose_weights else -1])
        self.expect_bias(result[-1])
        return result


@schema_op
class BatchMatrixMultiply(Node):
    """input [..., M, K] times other [..., K, N] (or [..., N, K] with transpose_b). Batch axes broadcast."""

    name, code = "xnnpack.batch_matrix_multiply", 37
    signature = "input: tensor, other: tensor, transpose_b: bool = False"
    takes = (F32, F16)
    other: Value
    transpose_b: bool

    def infer(self) -> Shape:
        expect(min(rank(self.input), rank(self.other)) >= 2, "both sides need at least two axes")
        *batch, rows, columns = shape(self.other)
        return matmul(shape(self.input), (*batch, columns, rows) if self.transpose_b else (*batch, rows, columns))


class Convolution(Weighted):
    """Input and result are NHWC. `padding` is [top, right, bottom, left]; the other lists are [height, width]."""

    signature = (
        "input: tensor, filter: tensor, bias: tensor? = None, kernel: int[], stride: int[] = [1, 1], "
        "padding: int[] = [0, 0, 0, 0], dilation: int[] = [1, 1], adjustment: int[] = [0, 0], groups: int = 1, "
        f"group_input_channels: int, group_output_channels: int, {Clamping.RANGE}"
    )
    kernel: tuple[int, int]
    stride: tuple[int, int]
    padding: tuple[int, int, int, int]
    dilation: tuple[int, int]
    adjustment: tuple[int, int]
    groups: int
    group_input_channels: int
    group_output_channels: int

    def filter_shape(self) -> Shape:
        return self.groups * self.group_output_channels, *self.kernel, self.group_input_channels

    def output_size(self, size: Dim, axis: int, padding: int) -> Dim:
        expect(not self.adjustment[axis], "only a transposed convolution has an adjustment")
        return windows(size, self.kernel[axis], self.stride[axis], padding, self.dilation[axis])

    def infer(self) -> Shape:
        for name, least in (("kernel", 1), ("stride", 1), ("dilation", 1), ("adjustment", 0)):
            expect_numbers(name, getattr(self, name), 2, least)
        expect_numbers("padding", self.padding, 4, 0)
        expect(rank(self.input) == 4, "the input must be NHWC")
        expect(all(blob_of(each) for each in self.operands[1:]), "the filter and the bias must be constants")
        expect(shape(self.filter) == self.filter_shape(), f"the filter must have the shape {list(self.filter_shape())}")
        batch, height, width, channels = shape(self.input)
        expect(not differ(channels, self.groups * self.group_input_channels), "the groups do not add up to the input")
        self.expect_bias(outputs := self.groups * self.group_output_channels)
        top, right, bottom, left = self.padding
        return batch, self.output_size(height, 0, top + bottom), self.output_size(width, 1, left + right), outputs


@schema_op
class Conv2d(Convolution):
    """A convolution with the filter [groups · outputs, height, width, inputs]."""

    name, code = "xnnpack.conv2d", 7


@schema_op
class DepthwiseConv2d(Convolution):
    """A convolution with one input channel a group, and the filter [1, height, width, groups · multiplier]."""

    name, code = "xnnpack.depthwise_conv2d", 13

    def filter_shape(self) -> Shape:
        expect(self.group_input_channels == 1, "a depthwise group has one input channel")
        return 1, *self.kernel, self.groups * self.group_output_channels


@schema_op
class ConvTranspose2d(Convolution):
    """A transposed convolution with the filter [groups · outputs, height, width, inputs], not flipped."""

    name, code = "xnnpack.conv_transpose2d", 39

    def output_size(self, size: Dim, axis: int, padding: int) -> Dim:
        expect(self.adjustment[axis] < self.stride[axis], "the adjustment must be below the stride")
        return spread(size, self.kernel[axis], self.stride[axis], padding, self.dilation[axis], self.adjustment[axis])


NODES = [FullyConnected, BatchMatrixMultiply, Conv2d, DepthwiseConv2d, ConvTranspose2d]
