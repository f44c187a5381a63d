"""The attribute that holds one argument of an op, and its text."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from io import StringIO
from typing import Any

from xdsl.ir import Data, SSAValue, TypeAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer

from . import dtypes
from .constants.literals import format_number, parse_optional_number, parse_optional_text, print_text
from .dtypes import DType


@dataclass(frozen=True)
class Slot:
    """Stands for an operand of the op. Only the generic syntax shows it, as `operand 1`."""

    index: int


def _slots(data: Any) -> tuple[int, ...]:
    if isinstance(data, tuple):
        return tuple(index for item in data for index in _slots(item))
    return (data.index,) if isinstance(data, Slot) else ()


class _Literal(Data[Any]):
    @cached_property
    def text(self) -> str:
        return repr(self.data)

    @cached_property
    def slots(self) -> tuple[int, ...]:
        """The indices of the operands that it stands for."""
        return _slots(self.data)

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Any:
        with parser.in_angle_brackets():
            return parse_argument(parser, "expected a literal")

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            print_argument(printer, self.data)


def _compare_by_text(cls: Any) -> None:
    """Python has 1 == 1.0 == True and nan != nan, and torch tells all of these apart from each other."""
    cls.__eq__ = lambda a, b: a is b or (type(a) is type(b) and a.text == b.text)
    cls.__hash__ = lambda a: hash(a.text)


@irdl_attr_definition
class ArgumentAttr(_Literal):
    """None, a number, a string, a dtype, an operand, or a list of these."""

    name = "prim.argument"

    @staticmethod
    def interned(data: Any) -> ArgumentAttr:
        return _interned(repr(data), data)


@lru_cache(maxsize=4096)
def _interned(text: str, data: Any) -> ArgumentAttr:
    return ArgumentAttr(data)


@irdl_attr_definition
class LiteralType(_Literal, TypeAttribute):
    """An input or output that export fixed to one Python value: `!prim.literal<3>`, `!prim.literal<none>`."""

    name = "prim.literal"


_compare_by_text(ArgumentAttr)
_compare_by_text(LiteralType)


def parse_optional_value(parser: Parser) -> SSAValue | None:
    """An operand written without its type, which must therefore be defined already."""
    operand = parser.parse_optional_unresolved_operand()
    if operand is None:
        return None
    if not (values := parser.ssa_values.get(operand.operand_name)):
        parser.raise_error(f"%{operand.operand_name} is used before its definition", operand.span)
    # An index past the last result is resolve_operand's to report.
    return parser.resolve_operand(operand, values[min(operand.index, len(values) - 1)].type)


def parse_value(parser: Parser) -> SSAValue:
    return parser.expect(lambda: parse_optional_value(parser), "expected an operand")


def parse_argument(parser: AttrParser, otherwise: str) -> Any:
    if isinstance(parser, Parser) and (operand := parse_optional_value(parser)) is not None:
        return operand
    parse_item = partial(parse_argument, parser, otherwise)
    items = parser.parse_optional_comma_separated_list(parser.Delimiter.SQUARE, parse_item)
    if items is not None:
        return tuple(items)
    if word := parser.parse_optional_keyword_in(("none", "operand")):
        return None if word == "none" else Slot(parser.parse_integer(allow_negative=False))
    if (number := parse_optional_number(parser)) is not None:
        return number
    if (text := parse_optional_text(parser)) is not None:
        return text
    element = parser.parse_optional_type()
    if element is None or element not in dtypes.BY_ELEMENT:
        parser.raise_error(otherwise)
    return dtypes.BY_ELEMENT[element]


def print_argument(printer: Printer, value: Any) -> None:
    match value:
        case None:
            printer.print_string("none")
        case SSAValue():
            printer.print_ssa_value(value)
        case Slot(index):
            printer.print_string(f"operand {index}")
        case tuple():
            with printer.in_square_brackets():
                printer.print_list(value, lambda item: print_argument(printer, item))
        case str():
            print_text(printer, value)
        case DType():
            printer.print_attribute(value.element)
        case _:
            printer.print_string(format_number(value))


def format_argument(value: Any) -> str:
    """An argument for an error message, with a value shown by its type."""
    if isinstance(value, SSAValue):
        return str(value.type)
    if isinstance(value, tuple):
        return f"[{', '.join(map(format_argument, value))}]"
    print_argument(Printer(text := StringIO()), value)
    return text.getvalue()
