"""What ops with regions share: their terminator, their result syntax, and the values that they capture."""

from functools import partial
from typing import Self

from xdsl.ir import Attribute, Operation, Region
from xdsl.irdl import IRDLOperation, traits_def, var_operand_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsTerminator, Pure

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
