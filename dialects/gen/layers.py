"""Layers that multiply and sum 8-bit integers, and give f32."""

from abc import abstractmethod

from ..dtypes import F32, I8
from ..schema import SchemaOp, schema_op
from ..shapes import agree, expect, windows
from ..sizes import Shape, differ, is_static, product, static
from ..types import Value, dtype, rank, shape

SPAN = 32
"""A group of weights, and a row of 4-bit ones, is a multiple of this."""
DEEPEST = 1 << 16
"""No sum of so many products of bytes leaves i32."""

_OPERANDS = "input: tensor, weight: tensor, scales: tensor, bias: tensor, zero_point: int = 0, bits: int = 8"


class IntegerLayer(SchemaOp):
    """(input - zero_point) times (weight · scales), plus the bias. The input's own scale is part of `scales`.

    An input of f32 is first rounded to 8 bits, each row or pixel on a grid of its own. The weight is i8, with the
    outputs along its first axis, and `scales` has a column for each group in a row. It fits `bits`: 8, 7, or for
    a linear layer 4. Fewer are quicker on some CPUs, and 4 take half the room.
    """

    weight: Value
    scales: Value
    bias: Value
    zero_point: int
    bits: int

    @property
    def is_dynamic(self) -> bool:
        return dtype(self.input) is F32

    @property
    def depth(self) -> int:
        return static([product(shape(self.weight)[1:])])[0]

    @property
    def scale_groups(self) -> int:
        return static(shape(self.scales))[1]

    @abstractmethod
    def result_shape(self) -> Shape:
        """It also checks what is particular to the kind of layer."""

    def check(self) -> None:
        expect(len(self.results) == 1, "the op has one result")
        expect(dtype(self.input) in (I8, F32) and dtype(self.weight) is I8, "the input is i8 or f32, and the weight i8")
        expect({dtype(self.scales), dtype(self.bias), dtype(self.result)} == {F32}, "scales, bias and result are f32")
        expect(all(is_static(shape(each)) for each in self.operands[1:]), "the weights have fixed sizes")
        outputs = shape(self.weight)[:1]
        expect(shape(self.bias) == shape(self.scales)[:-1] == outputs, "each output has a bias and a row of scales")
        expect(0 < self.depth <= DEEPEST, f"a sum has from 1 to {DEEPEST} terms")
        is_whole = self.scale_groups == 1 or (self.scale_groups and self.depth % (self.scale_groups * SPAN) == 0)
        expect(is_whole, f"a group is a multiple of {SPAN} that divides the row")
        may_be_nibbles = rank(self.weight) == 2 and self.depth % SPAN == 0
        expect(self.bits in (7, 8) or (self.bits == 4 and may_be_nibbles), f"4 bits need a matrix in spans of {SPAN}")
        zero_points = range(1) if self.is_dynamic else range(-128, 128)
        expect(self.zero_point in zero_points, "only an input of i8 has a zero point, which is an i8")
        expect(agree(shape(self.result), self.result_shape()), "the result does not have the layer's shape")


@schema_op
class IntegerLinear(IntegerLayer):
    """The weight is [outputs, inputs]."""

    name = "gen.integer_linear"
    signature = _OPERANDS

    def result_shape(self) -> Shape:
        fits = rank(self.weight) == 2 and rank(self.input) and not differ(shape(self.input)[-1], self.depth)
        expect(fits, "the weight is a matrix whose rows are as long as the input's")
        return *shape(self.input)[:-1], shape(self.weight)[0]


@schema_op
class IntegerConv2d(IntegerLayer):
    """On an NHWC image that has its padding already. The weight is [groups · outputs, height, width, inputs]."""

    name = "gen.integer_conv2d"
    signature = f"{_OPERANDS}, stride: int[] = [1, 1], dilation: int[] = [1, 1], groups: int = 1"
    stride: tuple[int, int]
    dilation: tuple[int, int]
    groups: int

    @property
    def kernel(self) -> tuple[int, ...]:
        return static(shape(self.weight))[1:3]

    @property
    def group_input_channels(self) -> int:
        return static(shape(self.weight))[3]

    @property
    def group_output_channels(self) -> int:
        return static(shape(self.weight))[0] // self.groups

    @property
    def is_pointwise(self) -> bool:
        return (self.kernel, self.stride, self.groups) == ((1, 1), (1, 1), 1)

    def result_shape(self) -> Shape:
        expect(
            rank(self.input) == rank(self.weight) == 4 and self.scale_groups == 1, "it takes NHWC and one scale a row"
        )
        steps = (*self.stride, *self.dilation, self.groups)
        expect(
            len(self.stride) == len(self.dilation) == 2 and min(steps) > 0, "its steps are pairs of positive numbers"
        )
        expect(not self.is_dynamic or self.kernel == (1, 1), "only a window of one pixel is rounded by the layer")
        (batch, *size, channels), outputs = shape(self.input), static(shape(self.weight))[0]
        fits = outputs % self.groups == 0 and not differ(channels, self.groups * self.group_input_channels)
        expect(fits, "the groups do not add up to the channels")
        return batch, *map(windows, size, self.kernel, self.stride, (0, 0), self.dilation), outputs
