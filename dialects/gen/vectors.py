"""What loops need beyond xDSL's own ops, whose comparisons, selections and casts take scalars only."""

from typing import ClassVar

from xdsl.dialects.builtin import IndexType, MemRefType, StringAttr, VectorType, f32, i1
from xdsl.irdl import (
    AnyAttr,
    IRDLOperation,
    VarConstraint,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import Pure

from ..shapes import expect

RELATIONS = ("eq", "ne", "lt", "le", "gt", "ge")
FUNCTIONS = {"gate": 2, "normal_cdf": 1, "decay": 1}
"""With the number of their operands."""


@irdl_op_definition
class Compare(IRDLOperation):
    """Compares two vectors lane by lane, as C does: with a NaN only `ne` holds, and integers have a sign."""

    name = "gen.compare"
    T: ClassVar = VarConstraint("T", AnyAttr())

    relation = prop_def(StringAttr)
    lhs = operand_def(T)
    rhs = operand_def(T)
    result = result_def(VectorType.constr(i1))
    traits = traits_def(Pure())
    assembly_format = "$relation `,` $lhs `,` $rhs attr-dict `:` type($lhs) `->` type($result)"

    def verify_(self) -> None:
        expect(self.relation.data in RELATIONS, f"the relation is one of {', '.join(RELATIONS)}")


@irdl_op_definition
class Select(IRDLOperation):
    """In each lane, `if_true` where the mask is set and `if_false` elsewhere."""

    name = "gen.select"
    T: ClassVar = VarConstraint("T", AnyAttr())

    mask = operand_def(VectorType.constr(i1))
    if_true = operand_def(T)
    if_false = operand_def(T)
    result = result_def(T)
    traits = traits_def(Pure())
    assembly_format = "$mask `,` $if_true `,` $if_false attr-dict `:` type($mask) `,` type($result)"


@irdl_op_definition
class Convert(IRDLOperation):
    """A vector in another element type, as torch casts: towards zero, and to i1 by testing against zero.

    A bool is i1 in a register and i8 in memory. f16 and bf16 go only to and from f32, which is rounded to the nearest.
    """

    name = "gen.convert"

    input = operand_def(VectorType)
    result = result_def(VectorType)
    traits = traits_def(Pure())
    assembly_format = "$input attr-dict `:` type($input) `to` type($result)"


@irdl_op_definition
class Apply(IRDLOperation):
    """A function of each f32 lane that is quicker whole than from the ops of the math dialect.

    `gate` takes x and a factor, and gives the factor times the sigmoid of x. `normal_cdf` is what GELU multiplies by.
    `decay` is eˣ for an x that is not positive, and gives 0 in place of most subnormal numbers.
    """

    name = "gen.apply"
    T: ClassVar = VarConstraint("T", VectorType.constr(f32))

    function = prop_def(StringAttr)
    inputs = var_operand_def(T)
    result = result_def(T)
    traits = traits_def(Pure())
    assembly_format = "$function `(` $inputs `)` attr-dict `:` type($result)"

    def verify_(self) -> None:
        is_known = FUNCTIONS.get(self.function.data) == len(self.inputs)
        expect(is_known, f"the function is one of {', '.join(FUNCTIONS)}, with its own number of operands")


@irdl_op_definition
class Prefetch(IRDLOperation):
    """Asks for an element to be brought into the cache. It may lie outside the memref."""

    name = "gen.prefetch"

    base = operand_def(MemRefType)
    index = operand_def(IndexType)
    assembly_format = "$base `[` $index `]` attr-dict `:` type($base)"


@irdl_op_definition
class Require(IRDLOperation):
    """Ends the function and fails the call, unless an index lies in [0, size)."""

    name = "gen.require_in_range"

    index = operand_def(IndexType)
    size = operand_def(IndexType)
    assembly_format = "$index `,` $size attr-dict"
