"""The text of symbolic sizes: `n, 2 * n + 1 where n in [2, 256]`."""

import math
from collections.abc import Sequence

from xdsl.parser import AttrParser

from . import sizes
from .sizes import Dim


def format_sizes(dims: Sequence[Dim]) -> str:
    ranges = ", ".join(f"{s.name} in [{s.low}, {s.high}]" for s in sizes.symbols(*dims))
    return ", ".join(map(str, dims)) + (f" where {ranges}" if ranges else "")


def parse_sizes(parser: AttrParser) -> tuple[Dim, ...]:
    dims = parser.parse_comma_separated_list(parser.Delimiter.NONE, lambda: _sum(parser))
    ranges: dict[str, Dim] = {}
    if parser.parse_optional_keyword("where"):
        ranges = dict(parser.parse_comma_separated_list(parser.Delimiter.NONE, lambda: _range(parser)))
    for unknown in sizes.symbols(*dims):
        if unknown.name not in ranges:
            parser.raise_error(f"the size {unknown} needs a range, as in `where {unknown} in [1, 8]`")
    return tuple(sizes.substitute(dim, ranges) for dim in dims)


def _range(parser: AttrParser) -> tuple[str, Dim]:
    name = parser.parse_identifier()
    parser.parse_keyword("in")
    with parser.in_square_brackets():
        low = _bound(parser)
        parser.parse_punctuation(",")
        high = _bound(parser)
    if low > high:
        parser.raise_error(f"the range of {name} is empty")
    return name, sizes.symbol(name, low, high)


def _bound(parser: AttrParser) -> float:
    sign = -1 if parser.parse_optional_punctuation("-") else 1
    return sign * (math.inf if parser.parse_optional_keyword("inf") else parser.parse_integer())


def _sum(parser: AttrParser) -> Dim:
    total = _product(parser)
    while sign := parser.parse_optional_punctuation("+") or parser.parse_optional_punctuation("-"):
        total = total + _product(parser) * (1 if sign == "+" else -1)
    return total


def _product(parser: AttrParser) -> Dim:
    result = _factor(parser)
    while parser.parse_optional_punctuation("*"):
        result = result * _factor(parser)
    return result


def _factor(parser: AttrParser) -> Dim:
    if parser.parse_optional_punctuation("-"):
        return -_factor(parser)
    if (number := parser.parse_optional_integer(allow_boolean=False)) is not None:
        return number
    name = parser.parse_identifier()
    if name not in sizes.FUNCTIONS:
        return sizes.symbol(name, -math.inf)
    with parser.in_parens():
        left = _sum(parser)
        parser.parse_punctuation(",")
        right = _sum(parser)
    if name == "floordiv" and right == 0:
        parser.raise_error("a size is divided by zero")
    return sizes.FUNCTIONS[name](left, right)
