"""Vectors of small integers. A lane of i32 is a word that holds four bytes or two halves, the first one lowest."""

from typing import ClassVar

from xdsl.dialects.builtin import IndexType, IntegerAttr, MemRefType, StringAttr, VectorType, f32, i8, i32, i64
from xdsl.irdl import (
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

DOTS = {"bytes": 3, "unsigned_bytes": 3, "matrices": 3, "halves": 2, "into_halves": 2}
"""With the number of their operands."""
PARTS = ("even_bytes", "odd_bytes", "low_nibbles", "high_nibbles")


@irdl_op_definition
class LoadWords(IRDLOperation):
    """So many words from the bytes at an index on, and zeros in the other lanes. One word fills all lanes."""

    name = "gen.load_words"

    count = prop_def(IntegerAttr.constr(i64))
    base = operand_def(MemRefType.constr(element_type=i8))
    index = operand_def(IndexType)
    result = result_def(VectorType.constr(i32))
    assembly_format = "$count `,` $base `[` $index `]` attr-dict `:` type($base) `,` type($result)"

    def verify_(self) -> None:
        expect(0 < self.count.value.data <= self.result.type.element_count(), "the words must fit the vector")


@irdl_op_definition
class StoreWords(IRDLOperation):
    """All of a vector's words, to the bytes at an index on."""

    name = "gen.store_words"

    words = operand_def(VectorType.constr(i32))
    base = operand_def(MemRefType.constr(element_type=i8))
    index = operand_def(IndexType)
    assembly_format = "$words `,` $base `[` $index `]` attr-dict `:` type($words) `,` type($base)"


@irdl_op_definition
class Dot(IRDLOperation):
    """In each word, the sum of the products of two factors' parts: of `bytes` or `halves`, with a sign.

    For `unsigned_bytes`, those of the first factor have none. `into_halves` is as that, but each half of the result is
    the sum of two products, which must fit it. `matrices` takes four words as two rows of eight bytes, and gives each
    row of the first factor times each of the second. The kinds that sum four products or more add a third operand.
    """

    name = "gen.dot"
    T: ClassVar = VarConstraint("T", VectorType.constr(i32))

    kind = prop_def(StringAttr)
    inputs = var_operand_def(T)
    result = result_def(T)
    traits = traits_def(Pure())
    assembly_format = "$kind `(` $inputs `)` attr-dict `:` type($result)"

    def verify_(self) -> None:
        is_known = DOTS.get(self.kind.data) == len(self.inputs)
        expect(is_known, f"the kind is one of {', '.join(DOTS)}, with its own number of operands")


@irdl_op_definition
class Accumulate(IRDLOperation):
    """Adds `words` or `halves` to a sum, which wraps round. It is done where it stands, and so frees a register."""

    name = "gen.accumulate"
    T: ClassVar = VarConstraint("T", VectorType.constr(i32))

    parts = prop_def(StringAttr)
    total = operand_def(T)
    term = operand_def(T)
    result = result_def(T)
    traits = traits_def(Pure())
    assembly_format = "$parts `,` $total `,` $term attr-dict `:` type($result)"

    def verify_(self) -> None:
        expect(self.parts.data in ("words", "halves"), "it adds words or halves")


@irdl_op_definition
class Unpack(IRDLOperation):
    """Every second byte widened to a half, or one nibble of each byte widened to a byte, with its sign."""

    name = "gen.unpack"
    T: ClassVar = VarConstraint("T", VectorType.constr(i32))

    part = prop_def(StringAttr)
    input = operand_def(T)
    result = result_def(T)
    traits = traits_def(Pure())
    assembly_format = "$part `,` $input attr-dict `:` type($result)"

    def verify_(self) -> None:
        expect(self.part.data in PARTS, f"the part is one of {', '.join(PARTS)}")


@irdl_op_definition
class RoundToByte(IRDLOperation):
    """The nearest i8, and of two the even one, for numbers from -128 to 127. NaN gives 0."""

    name = "gen.round_to_byte"

    input = operand_def(VectorType.constr(f32))
    result = result_def(VectorType.constr(i8))
    traits = traits_def(Pure())
    assembly_format = "$input attr-dict `:` type($input) `to` type($result)"


@irdl_op_definition
class Saturate(IRDLOperation):
    """Four vectors of whole numbers that fit a half, as one of bytes. Each gives the nearest i8, and NaN any."""

    name = "gen.saturate"

    inputs = var_operand_def(VectorType.constr(f32))
    result = result_def(VectorType.constr(i32))
    traits = traits_def(Pure())
    assembly_format = "$inputs attr-dict `:` type($inputs) `to` type($result)"

    def verify_(self) -> None:
        expect(list(self.operand_types) == [VectorType(f32, self.result.type.get_shape())] * 4, "it takes four vectors")
