"""Nodes that move data without changing it."""

from ..dtypes import I32
from ..schema import schema_op
from ..shapes import concatenated, expect, limit, permuted, viewed
from ..sizes import Shape
from ..types import Value, dtype, rank, shape
from .node import FLOATS_AND_I32, Node, expect_numbers

MAX_CONCATENATED = 5


class Movement(Node):
    takes = FLOATS_AND_I32
    takes_qint8 = True


@schema_op
class Reshape(Movement):
    """The same elements in another shape. One size may be 0, which is inferred on each call."""

    name, code = "xnnpack.reshape", 20
    signature = "input: tensor, new_shape: int[]"
    new_shape: tuple[int, ...]

    def infer(self) -> Shape:
        expect_numbers("new_shape", self.new_shape, len(self.new_shape), 0)
        limit(self.new_shape.count(0) <= 1, "XNNPACK infers only one size of a reshape")
        return viewed(shape(self.input), [size or -1 for size in self.new_shape])


@schema_op
class Transpose(Movement):
    """Axis i of the result is axis perm[i] of the input."""

    name, code = "xnnpack.transpose", 5
    signature = "input: tensor, perm: int[]"
    perm: tuple[int, ...]

    def infer(self) -> Shape:
        limit(self.perm, "a transpose needs an axis")
        return permuted(shape(self.input), self.perm)


@schema_op
class Slice(Movement):
    """A box of `sizes` elements from `offsets` on. A size of -1 runs to the end of its axis."""

    name, code = "xnnpack.slice", 35
    signature = "input: tensor, offsets: int[], sizes: int[]"
    offsets: tuple[int, ...]
    sizes: tuple[int, ...]

    def infer(self) -> Shape:
        dims = shape(self.input)
        limit(dims, "a slice needs an axis")
        expect_numbers("offsets", self.offsets, len(dims), 0)
        expect_numbers("sizes", self.sizes, len(dims), -1)
        for dim, offset, size in zip(dims, self.offsets, self.sizes):
            expect(not isinstance(dim, int) or offset + max(size, 1) <= dim, "the slice leaves the tensor")
        return tuple(dim - offset if size < 0 else size for dim, offset, size in zip(dims, self.offsets, self.sizes))


@schema_op
class Pad(Movement):
    """Adds elements before and after each axis. `value` is a real number, also for a quantized tensor."""

    name, code = "xnnpack.pad", 10
    signature = "input: tensor, before: int[], after: int[], value: float = 0.0"
    before: tuple[int, ...]
    after: tuple[int, ...]
    value: float

    def infer(self) -> Shape:
        limit(rank(self.input), "padding needs an axis")
        expect_numbers("before", self.before, rank(self.input), 0)
        expect_numbers("after", self.after, rank(self.input), 0)
        limit(self.value == 0 or dtype(self.input) is not I32, "XNNPACK pads integers with zero only")
        return tuple(dim + a + b for dim, a, b in zip(shape(self.input), self.before, self.after))


@schema_op
class Concatenate(Movement):
    """Joins two to five tensors along an axis. XN01 has one node for each count."""

    name = "xnnpack.concatenate"
    signature = "inputs: tensor[], axis: int"
    inputs: tuple[Value, ...]
    axis: int

    def infer(self) -> Shape:
        limit(2 <= len(self.inputs) <= MAX_CONCATENATED, f"XNNPACK joins 2 to {MAX_CONCATENATED} tensors")
        expect(0 <= self.axis < rank(self.input), f"axis {self.axis} is out of range")
        return concatenated([shape(each) for each in self.inputs], self.axis)


NODES = [Reshape, Transpose, Slice, Pad, Concatenate]
