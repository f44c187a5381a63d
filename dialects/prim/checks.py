"""Guards against the numbers on which XNNPACK differs from torch: what they measure, and how they are marked."""

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Block, Operation

from ..dtypes import F32
from ..schema import SchemaOp, schema_op
from ..shapes import expect, expect_result
from ..types import dtype, tensor_type
from .control_flow import Cond

ORDINARY = 2.0**48
"""A tensor passes a check if the root of its sum of squares is below this."""

GUARDED = "prim.guarded"
"""On a method: outside its exact branches, no op meets a number on which XNNPACK would differ from torch."""
EXACT = "prim.exact"
"""On a prim.cond: its second region computes the results again, and must give torch's for any numbers."""
KERNELS, MIXED = StringAttr("kernels"), StringAttr("mixed")
"""The values of `EXACT`: whether that region keeps off XNNPACK, or uses the nodes that are always right."""
KEEPS_SUBNORMALS = "prim.keeps_subnormals"
"""On an op in a mixed region: it stays on a kernel, as XNNPACK reads and writes numbers below 1.2e-38 as zero."""
OF_ATTENTION = "prim.of_attention"
"""On a softmax: no mask hides a whole row from it. For a row of -inf all the same, torch gives zeros."""
NOT_NEGATIVE = "prim.not_negative"
"""On the last op of a formula: its result is at least 0, which the ranges of its terms do not show."""
HIDES_NAN = "prim.hides_nan"
"""On the sum of scores and a mask: torch does not read the scores at which the mask is -inf."""


@schema_op
class SumOfSquares(SchemaOp):
    """The sum of the squares of all elements, added up quickly and not closely. It is small only if they all are."""

    name = "prim.sum_of_squares"
    signature = "input: tensor"

    def check(self) -> None:
        expect(dtype(self.input) is F32, "the input must be f32")
        expect_result(self, tensor_type((), F32))


def exactness(block: Block | None) -> StringAttr | None:
    """`KERNELS` or `MIXED` if the block lies in an exact branch."""
    while block is not None and (owner := block.parent_op()) is not None:
        if isinstance(owner, Cond) and EXACT in owner.attributes and block is owner.if_false.block:
            return KERNELS if owner.attributes[EXACT] == KERNELS else MIXED
        block = owner.parent
    return None


def tests_a_measure(op: Operation) -> bool:
    """Whether the op compares a guard's measure with its limit."""
    return op.name == "aten.lt.Scalar" and isinstance(op, SchemaOp) and op.argument("other") == ORDINARY**2


def is_guard(op: Operation) -> bool:
    """Whether the op decides on an exact branch or a failure, or lies in such a branch."""
    return tests_a_measure(op) or EXACT in op.attributes or exactness(op.parent) is not None
