"""What ops with regions share: their terminator, their result syntax, and the values that they capture."""

from collections.abc import Sequence
from functools import partial
from typing import Self

from xdsl.ir import Attribute, Block, Operation, Region
from xdsl.irdl import IRDLOperation, region_def, traits_def, var_operand_def, var_result_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import ConstantLike, IsTerminator, Pure, RecursiveMemoryEffect

from .arguments import parse_optional_value, parse_value
from .shapes import expect, expect_results
from .types import Value


class YieldOp(IRDLOperation):
    values = var_operand_def()
    traits = traits_def(IsTerminator(), Pure())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        first, other = partial(parse_optional_value, parser), partial(parse_value, parser)
        return cls.create(operands=parser.parse_optional_undelimited_comma_separated_list(first, other) or [])

    def print(self, printer: Printer) -> None:
        printer.print_string(" " if self.operands else "")
        printer.print_list(self.operands, printer.print_ssa_value)


class DelegateOp(IRDLOperation):
    """Ops that a back end runs as one delegate call."""

    outs = var_result_def()
    body = region_def("single_block")
    traits = traits_def(RecursiveMemoryEffect())

    @classmethod
    def around(cls, ops: Sequence[Operation], terminator: type[YieldOp]) -> Self:
        """For ops that are in no block. Their users outside get its results instead."""
        inside, outputs = set(ops), escaping(ops)
        call = cls.create(result_types=[value.type for value in outputs], regions=[Region(Block(ops))])
        for inner, outer in zip(outputs, call.results):
            inner.replace_uses_with_if(outer, lambda use: use.operation not in inside)
        call.body.block.add_op(terminator.create(operands=outputs))
        return call

    @property
    def backend(self) -> str:
        """The back end's name."""
        return self.dialect_name()

    @property
    def ops(self) -> list[Operation]:
        """Without the terminator."""
        return list(self.body.block.ops)[:-1]

    @property
    def inputs(self) -> list[Value]:
        """The values that are computed outside. Constants are not among them."""
        return [
            each for each in captured(self) if isinstance(each.owner, Block) or not each.owner.has_trait(ConstantLike)
        ]

    @property
    def arguments(self) -> list[Value]:
        """What the call receives."""
        return self.inputs

    @property
    def outputs(self) -> tuple[Value, ...]:
        """The values inside that become its results."""
        return yielded(self.body)

    def verify_outputs(self, remedy: str = "") -> None:
        outputs = self.outputs
        distinct = len(set(outputs)) == len(outputs) and all(value.owner.parent is self.body.block for value in outputs)
        expect(distinct, f"each output must be a distinct result of a node{remedy}")


def escaping(ops: Sequence[Operation]) -> list[Value]:
    """Their results that other ops use."""
    inside = set(ops)
    return [value for op in ops for value in op.results if any(use.operation not in inside for use in value.uses)]


def yielded(region: Region) -> tuple[Value, ...]:
    last = region.block.last_op
    assert last is not None
    return tuple(last.operands)


def verify_yield(op: Operation, region: Region, terminator: type[YieldOp]) -> None:
    expect(not region.block.args, "the region takes no arguments")
    expect(isinstance(region.block.last_op, terminator), f"the region must end with {terminator.name}")
    expect_results(op, [value.type for value in yielded(region)])


def captured(op: Operation) -> list[Value]:
    """The operands of an op and the outside values that its regions use, each once, in order."""
    if not op.regions:
        return list(dict.fromkeys(op.operands))
    ops = list(op.walk())
    inside = {*ops, *op.walk_blocks()}
    return list(dict.fromkeys(value for each in ops for value in each.operands if value.owner not in inside))


def parse_result_types(parser: Parser) -> list[Attribute]:
    if not parser.parse_optional_punctuation("->"):
        return []
    return parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)


def print_result_types(printer: Printer, op: Operation) -> None:
    printer.print_string(" -> " if op.results else "")
    printer.print_list(op.result_types, printer.print_attribute)
    printer.print_string(" ")
