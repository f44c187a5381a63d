"""The arguments of torch's many convolution and pooling ops, in one form."""

from __future__ import annotations

from dataclasses import dataclass

from ...dialects.aten import AtenOp
from ...dialects.aten.verifiers import is_transposed
from ...dialects.shapes import per_axis
from ...dialects.sizes import static
from ...dialects.types import shape

Ints = tuple[int, ...]


@dataclass(frozen=True)
class Geometry:
    """One number for each spatial axis."""

    kernel: Ints
    stride: Ints
    dilation: Ints
    before: Ints
    after: Ints
    output_padding: Ints
    transposed: bool = False
    groups: int = 1

    @property
    def count(self) -> int:
        return len(self.kernel)

    def reach(self, axis: int) -> int:
        """How many input positions a window spans."""
        return self.dilation[axis] * (self.kernel[axis] - 1) + 1

    def as_2d(self) -> Geometry:
        """A sequence is an image of height 1."""
        if self.count == 2:
            return self
        ones, zeros = (self.kernel, self.stride, self.dilation), (self.before, self.after, self.output_padding)
        kernel, stride, dilation = ((1, *each) for each in ones)
        before, after, extra = ((0, *each) for each in zeros)
        return Geometry(kernel, stride, dilation, before, after, extra, self.transposed, self.groups)


def of_convolution(op: AtenOp) -> Geometry:
    kernel = static(shape(op.weight)[2:])
    stride, dilation = per_axis(op.stride, len(kernel)), per_axis(op.dilation, len(kernel))
    transposed = is_transposed(op)
    if op.padding == "same":  # the odd element goes at the end
        total = [d * (k - 1) for k, d in zip(kernel, dilation)]
        before, after = tuple(t // 2 for t in total), tuple(t - t // 2 for t in total)
    else:
        before = after = per_axis([0] if op.padding == "valid" else op.padding, len(kernel))
    extra = per_axis(op.output_padding if transposed else [0], len(kernel))
    return Geometry(kernel, stride, dilation, before, after, extra, transposed, int(op.groups))


def of_pooling(op: AtenOp) -> Geometry:
    lists = (op.kernel_size, op.stride or op.kernel_size, getattr(op, "dilation", [1]), op.padding, op.padding, [0])
    kernel, stride, dilation, before, after, extra = (per_axis(each, op.spatial_rank) for each in lists)
    return Geometry(kernel, stride, dilation, before, after, extra)
