"""The kinds of op in a kernel, and the stages that they form."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.ir import Operation

from ...dialects import aten, gen, prim, traits, xnnpack
from ...dialects.aten import AtenOp
from ...dialects.types import Value, is_tensor, numel, rank, shape
from ..analysis.axes import order, reduced_axes
from .indices import Coordinates
from .movement import target

INTEGER_LAYERS = (gen.IntegerLinear, gen.IntegerConv2d)
CONVOLUTIONS = (xnnpack.Conv2d, gen.IntegerConv2d)
PRODUCTS = (aten.Linear, aten.Matmul, xnnpack.Conv2d, *INTEGER_LAYERS)
WINDOWS = (xnnpack.DepthwiseConv2d, xnnpack.MaxPool2d, xnnpack.AvgPool2d)
SOFTMAXES = (aten._Softmax, aten._LogSoftmax)
REDUCTIONS = (aten.SumDimIntList, aten.MeanDim, aten.Amax, aten.Amin, aten.AnyDims)
LOOKUPS = (aten.Embedding, aten.IndexSelect, aten.Gather)
JOINS = (aten.Cat, aten.ConstantPadNd)
"""Each operand is computed straight into its part of the result."""
CHEAP = (aten.AddTensor, aten.SubTensor, aten.MulTensor, aten.Neg, aten.Clamp, aten._ToCopy)
FROM_POSITIONS = (aten.Full, aten.ScalarTensor, aten.ArangeStartStep, aten.Tril)

TensorOp = AtenOp | xnnpack.Node | gen.IntegerLayer

HELD = "gen.held"
"""On an op in a kernel: it ends a stage, whose result is kept for the next one a few rows at a time."""
WINOGRAD = "gen.winograd"
"""On a convolution: it is computed by Winograd's algorithm."""
HADAMARD = "gen.hadamard"
"""On a linear layer, while its loops are written: its weight is a Hadamard matrix."""
IN_BYTES = "gen.in_bytes"
"""On a convolution: its filter holds whole numbers that fit i8, and is stored so."""
IN_HALF = "gen.in_half"
"""On a layer: it multiplies and sums in f16, on a CPU that can."""


def is_elementwise(op: Operation) -> bool:
    return isinstance(op, AtenOp) and op.has_trait(traits.Elementwise)


def is_row_reduction(op: Operation) -> bool:
    """Whether it reduces elements that are adjacent in memory, so that vectors run along what it reduces."""
    if not isinstance(op, REDUCTIONS):
        return False
    longer = [dim for dim, size in enumerate(shape(op.input)) if size != 1]
    return not longer or longer[-1] in reduced_axes(op)


def is_root(op: Operation) -> bool:
    """Whether it needs loops of its own. Any other op is an expression in the loops of what uses it."""
    if isinstance(op, REDUCTIONS):
        return not is_row_reduction(op)
    return isinstance(op, (*PRODUCTS, *WINDOWS, *SOFTMAXES, aten.Cumsum))


def keeps_rows(op: Operation, operand: Value) -> bool:
    """Whether each element of the operand goes into one of the result, and neighbours in a row stay neighbours."""
    if isinstance(op, aten.Permute):
        return order(op)[-1] == rank(operand) - 1
    keeps_order = isinstance(op, aten.View | aten.Expand | aten.Clone) or is_elementwise(op)
    return keeps_order and numel(operand) == numel(op.results[0])


def tensors_of(op: Operation) -> list[Value]:
    return [each for each in op.operands if is_tensor(each)]


@dataclass(frozen=True)
class Stage:
    """What one nest of loops computes: at most one root, and the expression that finishes each of its vectors."""

    output: Value
    root: TensorOp | None = None
    path: tuple[tuple[Operation, Value], ...] = ()
    """Ops that lead from the root to the output, each with its operand on that way."""

    @staticmethod
    def of(output: Value) -> Stage:
        seen: set[Value] = set()

        def search(x: Value, path: tuple[tuple[Operation, Value], ...]) -> Stage | None:
            op = x.owner
            if x in seen or not isinstance(op, TensorOp) or (path and HELD in op.attributes):
                return None
            seen.add(x)
            if is_root(op):
                return Stage(output, op, path)
            ways = (search(each, ((op, each), *path)) for each in tensors_of(op) if keeps_rows(op, each))
            return next(filter(None, ways), None)

        return search(output, ()) or Stage(output)

    @property
    def keeps_order(self) -> bool:
        """Whether the output has the root's rows, in their order."""
        assert self.root is not None
        is_permuted = any(isinstance(op, aten.Permute) for op, _ in self.path)
        return not is_permuted and shape(self.output)[-1:] == shape(self.root.result)[-1:]

    @property
    def has_long_epilogue(self) -> bool:
        """Whether it takes more than a few instructions and constants."""
        pending, found = [self.output], set[Operation]()
        while pending:
            op = pending.pop().owner
            if isinstance(op, AtenOp) and op is not self.root and op not in found:
                found.add(op)
                pending += op.operands
        steps = [op for op in found if is_elementwise(op)]
        return len(steps) > 3 or not all(isinstance(op, CHEAP) for op in steps)

    @property
    def earlier(self) -> Stage | None:
        """The stage whose rows the root reads as they are made."""
        x = self.root.input if self.root else None
        while x is not None and isinstance(op := x.owner, Operation) and not isinstance(op, prim.Constant):
            if HELD in op.attributes:
                return Stage.of(x)
            x = op.input if isinstance(op, aten.View) else None
        return None

    def destination(self, at: Coordinates) -> Coordinates:
        """From an element of the root's result to that of the output."""
        for op, operand in self.path:
            at = target(op, operand, at)
        return at
