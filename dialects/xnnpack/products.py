"""Matrix products and convolutions."""

from typing import Any, ClassVar

import numpy as np

from ..dtypes import BF16, F16, F32, I32
from ..gen.kernels import Fused
from ..prim.constant import blob_of
from ..schema import schema_op
from ..shapes import expect, limit, matmul, spread, windows
from ..sizes import Dim, Shape, differ
from ..types import Value, dtype, is_encoded, rank, shape
from . import quantized
from .movement import Pad
from .node import Clamping, Node, expect_numbers, expect_ratio
from .quantized import GROUP_MULTIPLE, QBInt4, QCInt4, QCInt8, QDInt8, element_of, grid_of


class Weighted(Clamping):
    """A node whose filter and bias XNNPACK repacks when the model loads.

    A quantized filter comes with its `scales`. Beside a qint8 input the bias is i32, in units of the input's scale
    times the filter's.
    """

    filter: Value
    bias: Value | None
    scales: Value | None

    channel_axis: ClassVar[int] = 0
    """The axis of the filter that counts output channels."""

    def packs(self, position: int) -> bool:
        return position > 0

    def packing(self) -> tuple[object, ...]:
        """The cache tells biases apart by itself only beside an f32 filter; other kernels hide the bias from it."""
        hidden = [self.scales, None if dtype(self.filter) is F32 else self.bias]
        return *super().packing(), *(blob and blob.digest for blob in map(blob_of, hidden))

    def runtime_features(self) -> set[str]:
        return {"half_arithmetic"} if dtype(self.input) is F16 else set()

    def outside(self, x: Value) -> Value:
        """What an operand stands for, if the node is part of a generated kernel."""
        return kernel.outside(x) if isinstance(kernel := self.parent_op(), Fused) else x

    def check_elements(self) -> None:
        if is_encoded(self.filter):
            return self._check_quantized()
        expect(self.scales is None, "only a quantized filter has scales")
        for value in (*self.operands, self.result):
            self.expect_plain(value)
        activations, weights = dtype(self.input), dtype(self.filter)
        limit(dtype(self.result) is activations, "the input and the result must have one element type")
        stored_short = (activations, weights) == (F32, F16) and blob_of(self.outside(self.filter))
        limit(weights is activations or stored_short, "the filter must have the input's type, or be f16 beside f32")
        limit(self.bias is None or dtype(self.bias) is activations, "the bias must have the input's type")

    def check_form(self, input: Any, filter: Any) -> None:
        """Raise unless the node has a kernel for these element types, of which the filter's is quantized."""

    def _check_quantized(self) -> None:
        element, scales = element_of(self.filter), blob_of(self.scales)
        limit(isinstance(element, QCInt8 | QCInt4 | QBInt4), "a quantized filter must be qcint8, qcint4 or qbint4")
        limit(scales and blob_of(self.filter), "a quantized filter and its scales must be constants")
        assert scales is not None
        self.check_form(element_of(self.input), element)
        channels, depth = shape(self.filter)[self.channel_axis], shape(self.filter)[-1]
        if isinstance(element, QBInt4):
            fits = element.data and element.data % GROUP_MULTIPLE == 0 and depth % element.data == 0
            limit(fits, f"a group must be a multiple of {GROUP_MULTIPLE} that divides the row, not {element.data}")
            wanted = (channels, depth // element.data), BF16
        else:
            expect(element.data == self.channel_axis, f"the scales must lie along axis {self.channel_axis}")
            wanted = (channels,), F32
        expect((scales.shape, scales.dtype) == wanted, f"the scales must be {wanted[1]} of shape {list(wanted[0])}")
        limit(isinstance(element, QCInt8) or depth % 2 == 0, "a 4-bit row must have an even length")
        table = scales.array().astype(np.float32)
        smallest, largest = float(table.min()), float(table.max())
        normal = smallest >= quantized.SMALLEST_SCALE and largest <= quantized.LARGEST_SCALE
        limit(normal, "a scale must be a positive normal number")
        source, target = grid_of(self.input), grid_of(self.result)
        if source:
            limit(target and isinstance(element, QCInt8), "a qint8 input needs a qcint8 filter and a qint8 result")
            assert target is not None
            normal = source.scale * smallest >= quantized.SMALLEST_SCALE
            limit(normal, "the bias's scale must be a positive normal number")
            for scale in (largest, smallest):
                ratio = source.scale * scale / target.scale
                expect_ratio("input scale times filter scale over output scale", ratio, -32, 8)
        else:
            limit(dtype(self.result) is F32, "the result must be f32 unless the input is qint8")
        kind = I32 if source else F32
        limit(self.bias is None or dtype(self.bias) is kind, f"the bias must be {kind}")

    def expect_bias(self, channels: Dim) -> None:
        expect(self.bias is None or shape(self.bias) == (channels,), f"the bias must have the shape [{channels}]")


@schema_op
class FullyConnected(Weighted):
    """input [..., K] times filter [N, K] (or [K, N] with transpose_weights), plus bias [N]."""

    name, code = "xnnpack.fully_connected", 2
    signature = (
        f"input: tensor, filter: tensor, bias: tensor? = None, transpose_weights: bool = False, {Clamping.RANGE}, "
        "scales: tensor? = None"
    )
    transpose_weights: bool

    def packing(self) -> tuple[object, ...]:
        return *super().packing(), self.transpose_weights

    def check_form(self, input: Any, filter: Any) -> None:
        limit(not self.transpose_weights, "a quantized filter cannot be transposed")
        if dtype(self.input) is F32:
            limit(not isinstance(filter, QBInt4), "a filter in groups needs a dynamically quantized input")
            limit(self.bias is None, "beside an f32 input, XNNPACK would multiply the bias by the filter's scale")
        else:
            limit(grid_of(self.input) or input == QDInt8(1), "the input must be f32, qint8 or qdint8<axes 1>")

    def infer(self) -> Shape:
        limit(rank(self.filter) == 2, "the filter must be a matrix")
        # The runtime frees a constant filter or bias after loading, although it repacks them only as a pair.
        paired = self.bias is None or (blob_of(self.bias) is None) == (blob_of(self.filter) is None)
        limit(paired, "the filter and the bias must both be constants, or neither")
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

    def packs(self, position: int) -> bool:
        return position == 1

    def packing(self) -> tuple[object, ...]:
        return *super().packing(), self.transpose_b

    def infer(self) -> Shape:
        limit(min(rank(self.input), rank(self.other)) >= 2, "both sides need at least two axes")
        *batch, rows, columns = shape(self.other)
        return matmul(shape(self.input), (*batch, columns, rows) if self.transpose_b else (*batch, rows, columns))


class Convolution(Weighted):
    """Input and result are NHWC. `padding` is [top, right, bottom, left]; the other lists are [height, width]."""

    signature = (
        "input: tensor, filter: tensor, bias: tensor? = None, kernel: int[], stride: int[] = [1, 1], "
        "padding: int[] = [0, 0, 0, 0], dilation: int[] = [1, 1], adjustment: int[] = [0, 0], groups: int = 1, "
        f"group_input_channels: int, group_output_channels: int, {Clamping.RANGE}, scales: tensor? = None"
    )
    kernel: tuple[int, int]
    stride: tuple[int, int]
    padding: tuple[int, int, int, int]
    dilation: tuple[int, int]
    adjustment: tuple[int, int]
    groups: int
    group_input_channels: int
    group_output_channels: int

    def packing(self) -> tuple[object, ...]:
        """The geometry counts only where it chooses the kernel, so that the bands of one image share a filter."""
        choices: list[object] = [self.groups]
        if self.kernel == (1, 1):  # dense, this is a matrix product; XNNPACK may take the padding from a pad node
            choices += [self.stride == (1, 1), any(self.padding), isinstance(self.input.owner, Pad)]
        if isinstance(element_of(self.input), QDInt8):  # made unsigned if all its users are of one kind
            choices += [len({use.operation.name for use in self.input.uses}) == 1]
        return *super().packing(), *choices

    def runtime_features(self) -> set[str]:
        mixed = self.bias is not None and (dtype(self.filter), dtype(self.bias)) == (F16, F32)
        return {"half_filter_with_float_bias"} if mixed else super().runtime_features()

    def check_form(self, input: Any, filter: Any) -> None:
        limit(isinstance(filter, QCInt8), "a convolution's quantized filter must be qcint8")
        limit(grid_of(self.input) or input == QDInt8(3), "the input must be qint8 or qdint8<axes 3>")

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
        limit(all(blob_of(self.outside(x)) for x in self.operands[1:]), "the filter and the bias must be constants")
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

    @property
    def is_pointwise(self) -> bool:
        """XNNPACK turns such a convolution into a fully connected node when it loads."""
        return (self.kernel, self.stride, self.groups) == ((1, 1), (1, 1), 1) and not any(self.padding)

    def runtime_features(self) -> set[str]:
        return Weighted.runtime_features(self) if self.is_pointwise else super().runtime_features()

    def check_form(self, input: Any, filter: Any) -> None:
        super().check_form(input, filter)
        changes_axes = self.is_pointwise and isinstance(input, QDInt8)  # under the input's other users
        limit(not changes_axes, "on qdint8, a 1x1 convolution must be fully_connected")


@schema_op
class DepthwiseConv2d(Convolution):
    """A convolution with one input channel a group, and the filter [1, height, width, groups · multiplier]."""

    name, code = "xnnpack.depthwise_conv2d", 13
    channel_axis = 3

    def check_form(self, input: Any, filter: Any) -> None:
        limit(not isinstance(input, QDInt8), "XNNPACK has no depthwise convolution on a dynamically quantized input")
        super().check_form(input, filter)

    def filter_shape(self) -> Shape:
        expect(self.group_input_channels == 1, "a depthwise group has one input channel")
        return 1, *self.kernel, self.groups * self.group_output_channels


@schema_op
class ConvTranspose2d(Convolution):
    """A transposed convolution with the filter [groups · outputs, height, width, inputs], not flipped."""

    name, code = "xnnpack.conv_transpose2d", 39

    def packing(self) -> tuple[object, ...]:
        """The filter is split into one part for each offset within a stride."""
        return *super().packing(), self.stride, self.dilation

    def check_elements(self) -> None:
        super().check_elements()
        limit(dtype(self.input) is not F16, "the runtime does not load a transposed convolution in f16")

    def output_size(self, size: Dim, axis: int, padding: int) -> Dim:
        limit(self.adjustment[axis] < self.stride[axis], "the adjustment must be below the stride")
        return spread(size, self.kernel[axis], self.stride[axis], padding, self.dilation[axis], self.adjustment[axis])


NODES = [FullyConnected, BatchMatrixMultiply, Conv2d, DepthwiseConv2d, ConvTranspose2d]
