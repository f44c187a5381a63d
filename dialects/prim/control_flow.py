"""Branches and loops. Their regions may use any earlier value."""

from collections.abc import Sequence
from functools import partial
from typing import Self

from xdsl.ir import Region
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    region_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import RecursiveMemoryEffect

from ..arguments import parse_optional_value, parse_value
from ..dtypes import BOOL
from ..regions import YieldOp, parse_result_types, print_result_types, verify_yield, yielded
from ..shapes import expect, expect_results
from ..types import BoolType, Value, dtype, is_tensor, numel


@irdl_op_definition
class Yield(YieldOp):
    """Ends a region of prim.cond, prim.while_loop or prim.delegate."""

    name = "prim.yield"


def _is_flag(value: Value) -> bool:
    return isinstance(value.type, BoolType) or (is_tensor(value) and dtype(value) is BOOL and numel(value) == 1)


def _parse_regions(parser: Parser, keyword: str) -> list[Region]:
    first = parser.parse_region()
    parser.parse_keyword(keyword)
    return [first, parser.parse_region()]


def _print(printer: Printer, op: IRDLOperation, operands: Sequence[Value], keyword: str) -> None:
    printer.print_string(" " if operands else "")
    printer.print_list(operands, printer.print_ssa_value)
    print_result_types(printer, op)
    printer.print_region(op.regions[0])
    printer.print_string(f" {keyword} ")
    printer.print_region(op.regions[1])
    printer.print_op_attributes(op.attributes)


@irdl_op_definition
class Cond(IRDLOperation):
    """torch.cond: runs one of two regions, which may use any earlier value."""

    name = "prim.cond"

    predicate = operand_def()
    outs = var_result_def()
    if_true = region_def("single_block")
    if_false = region_def("single_block")
    traits = traits_def(RecursiveMemoryEffect())

    def verify_(self) -> None:
        expect(_is_flag(self.predicate), "the predicate must be a bool or a tensor with one bool")
        for region in self.regions:
            verify_yield(self, region, Yield)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        predicate, types = parse_value(parser), parse_result_types(parser)
        regions, attributes = _parse_regions(parser, "else"), parser.parse_optional_attr_dict()
        return cls.create(operands=[predicate], result_types=types, regions=regions, attributes=attributes)

    def print(self, printer: Printer) -> None:
        _print(printer, self, [self.predicate], "else")


@irdl_op_definition
class WhileLoop(IRDLOperation):
    """Runs its second region for as long as the first yields true. Both take the carried tensors as arguments.

    Those start as the operands, the second region yields their next values, and the last ones are the results.
    `scan` and `map` are loops that also carry a counter and the rows that they have stacked.
    """

    name = "prim.while_loop"

    initial = var_operand_def()
    outs = var_result_def()
    condition = region_def("single_block")
    body = region_def("single_block")
    traits = traits_def(RecursiveMemoryEffect())

    def verify_(self) -> None:
        expect(all(map(is_tensor, self.initial)), "a loop carries tensors only")
        expect_results(self, self.operand_types)
        for block in (self.condition.block, self.body.block):
            expect(len(block.args) == len(self.initial), "each region takes one argument for each carried tensor")
            expect_results(self, block.arg_types)
            expect(isinstance(block.last_op, Yield), "the region must end with prim.yield")
        flags = yielded(self.condition)
        expect(len(flags) == 1 and _is_flag(flags[0]), "the condition must yield a bool or a tensor with one bool")
        expect_results(self, [value.type for value in yielded(self.body)])

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        first, other = partial(parse_optional_value, parser), partial(parse_value, parser)
        initial = parser.parse_optional_undelimited_comma_separated_list(first, other) or []
        types = parse_result_types(parser)
        regions, attributes = _parse_regions(parser, "do"), parser.parse_optional_attr_dict()
        return cls.create(operands=initial, result_types=types, regions=regions, attributes=attributes)

    def print(self, printer: Printer) -> None:
        _print(printer, self, self.initial, "do")
