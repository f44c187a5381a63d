"""What all XN01 nodes share: a result that follows from the arguments, and the runtime's limits on values."""

from typing import ClassVar

from ..dtypes import BF16, F16, F32, I32, DType
from ..schema import SchemaOp
from ..shapes import agree, expect, limit
from ..sizes import Shape
from ..types import Value, dtype, is_encoded, rank, shape
from .quantized import Grid, element_of, grid_of

MAX_RANK = 6
FLOATS = (F32, F16, BF16)
FLOATS_AND_I32 = (*FLOATS, I32)


class Node(SchemaOp):
    """One node of an XNNPACK subgraph. Its verifier rejects what the runtime would fail on or get wrong."""

    code: ClassVar[int]
    """The node's place in XN01's union of nodes."""
    equals: ClassVar[str] = ""
    """The aten op that gives the same on the same operands, if any. It lowers to this node, and interprets it."""
    takes: ClassVar[tuple[DType, ...]] = FLOATS
    takes_qint8: ClassVar[bool] = False

    def infer(self) -> Shape:
        """The shape of the result; raises VerifyException for arguments that the runtime does not take."""
        return shape(self.input)

    def packs(self, position: int) -> bool:
        """Whether XNNPACK copies a constant at this operand into a layout of its own when the model loads.

        Any other constant is read where it lies, on every call.
        """
        return False

    def packing(self) -> tuple[object, ...]:
        """All that the packed copy of the second operand depends on, besides that operand's bytes.

        XNNPACK's weights cache shares one copy among all nodes of a process that agree in this. Each item has a
        `str` that is the same in every process.
        """
        return self.name, shape(self.operands[1]), *map(element_of, (*self.operands[:2], self.result))

    def check_grids(self, inputs: list[Grid], result: Grid) -> None:
        """The limits on scales and zero points, when all values are qint8."""
        limit(all(each == result for each in inputs), "operands and result must have one scale and zero point")

    def check_elements(self) -> None:
        if self.takes_qint8 and (result := grid_of(self.result)):
            inputs = [grid for each in self.operands if (grid := grid_of(each))]
            limit(len(inputs) == len(self.operands), "operands and result must have one element type")
            return self.check_grids(inputs, result)
        for value in (*self.operands, *self.results):
            self.expect_plain(value)
            limit(dtype(value) is dtype(self.input), "operands and result must have one element type")

    def expect_plain(self, value: Value) -> None:
        limit(dtype(value) in self.takes and not is_encoded(value), f"XNNPACK does not do this in {dtype(value)}")

    def check(self) -> None:
        expect(len(self.results) == 1, "the node has one result")
        self.check_values()
        expected = self.infer()
        expect(agree(shape(self.result), expected), f"expected the shape {list(expected)}")

    def check_values(self) -> None:
        for value in (*self.operands, *self.results):
            limit(rank(value) <= MAX_RANK, f"XNNPACK's tensors have at most {MAX_RANK} axes")
            limit(0 not in shape(value), "XNNPACK does not take empty tensors")
        self.check_elements()


class Clamping(Node):
    """A node that limits its result to [output_min, output_max]."""

    RANGE = "output_min: float? = None, output_max: float? = None"
    output_min: float | None
    output_max: float | None

    @property
    def output_range(self) -> tuple[float, float]:
        low, high = self.output_min, self.output_max
        return float("-inf") if low is None else low, float("inf") if high is None else high

    def check_values(self) -> None:
        super().check_values()
        low, high = self.output_range
        expect(low <= high, "output_min must not exceed output_max")


def expect_ratio(what: str, ratio: float, lowest: int, highest: int) -> None:
    """Integer kernels hold a ratio of scales in fixed point, and are wrong outside [2^lowest, 2^highest)."""
    fits = 2.0**lowest <= ratio < 2.0**highest * (1 - 1e-6)  # the runtime divides in f32
    limit(fits, f"{what} is {ratio:.3g}, outside XNNPACK's range [2^{lowest}, 2^{highest})")


def expect_numbers(name: str, values: tuple[int, ...], count: int, least: int) -> None:
    fits = len(values) == count and all(isinstance(each, int) and least <= each < 2**32 for each in values)
    limit(fits, f"{name} must be {count} constants of at least {least}")
