"""The text of numbers, strings and arrays. Everything reads back with the bits that were printed."""

import math
from typing import Any

import numpy as np
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from .. import dtypes
from ..dtypes import DType
from ..sizes import static
from ..types import Layout
from .blob import Array, Blob

_WORDS = {"true": True, "false": False, "inf": math.inf, "nan": math.nan}
_SHORT_FLOATS = (dtypes.F16, dtypes.F32)


class NanBits(int):
    """A NaN with an unusual sign or payload, written `nan(0xFFC00001)`."""


def format_number(number: bool | int | float) -> str:
    if isinstance(number, bool):
        return str(number).lower()
    text = repr(number)
    # MLIR's lexer needs a point before the exponent.
    return text.replace("e", ".0e") if "e" in text and "." not in text else text


def parse_optional_number(parser: AttrParser) -> bool | int | float | None:
    negative = parser.parse_optional_punctuation("-")
    word = parser.parse_optional_keyword_in(_WORDS)
    if word == "nan" and not negative and parser.parse_optional_punctuation("("):
        bits = NanBits(parser.parse_integer(allow_boolean=False, allow_negative=False))
        parser.parse_punctuation(")")
        return bits
    number = parser.parse_optional_number() if word is None else _WORDS[word]
    if not negative:
        return number
    if number is None or isinstance(number, bool):
        parser.raise_error("expected a number after '-'")
    return -number


def print_text(printer: Printer, text: str) -> None:
    """A string with its accents as they are, unless something else in it needs an escape."""
    if text.isprintable() and not {'"', "\\"} & set(text):
        printer.print_string(f'"{text}"')
    else:
        printer.print_string_literal(text)


def parse_optional_text(parser: AttrParser) -> str | None:
    """xDSL takes a string for bytes once it has both an escape and a character beyond ASCII."""
    start, encoded = parser.pos, parser.parse_optional_bytes_literal()
    try:
        return parser.parse_optional_str_literal() if encoded is None else encoded.decode()
    except UnicodeDecodeError:
        parser.raise_error("the string is not UTF-8", start)


def format_array(blob: Blob) -> str:
    """Nested lists, or one element if all are the same. A complex number is a pair in parentheses."""

    def nested(array: Array) -> str:
        if array.ndim:
            return f"[{', '.join(nested(array[i, ...]) for i in range(len(array)))}]"
        if blob.dtype.category == dtypes.COMPLEX:
            return f"({_format_float(np.real(array))}, {_format_float(np.imag(array))})"
        return _format_float(array) if blob.dtype.is_float else format_number(array.item())

    if not blob.size:
        return "[]"
    return nested(blob.array() if blob.splat is None else blob.splat)


def _format_float(element: Array) -> str:
    with np.errstate(invalid="ignore"):  # a signalling NaN
        exact = float(element)
    if math.isnan(exact):
        usual = element.tobytes() == np.array(math.nan, element.dtype).tobytes()
        return "nan" if usual else f"nan(0x{int.from_bytes(element.tobytes(), 'little'):X})"
    short = float(str(element[()])) if dtypes.of_array(element) in _SHORT_FLOATS else exact
    return format_number(short if np.array(short, element.dtype) == element else exact)


def parse_nested(parser: AttrParser) -> Any:
    for delimiter, container in ((parser.Delimiter.SQUARE, list), (parser.Delimiter.PAREN, tuple)):
        items = parser.parse_optional_comma_separated_list(delimiter, lambda: parse_nested(parser))
        if items is not None:
            return container(items)
    return parser.expect(lambda: parse_optional_number(parser), "expected a number or a list")


def to_blob(nested: Any, layout: Layout) -> Blob:
    """The data that `parse_nested` read. Raises ValueError or OverflowError if it does not fit the type."""
    shape, dtype = static(layout.shape), layout.dtype

    def convert(item: Any) -> Array:
        if isinstance(item, list):
            rows = [convert(each) for each in item]
            if len({row.shape for row in rows}) > 1:
                raise ValueError("the rows of the literal differ in length")
            return np.array(rows, dtype.numpy)
        if dtype.category != dtypes.COMPLEX:
            return _element(item, dtype)
        part = dtypes.F32 if dtype is dtypes.C64 else dtypes.F64
        real, imaginary = item if isinstance(item, tuple) else (item, 0.0)
        return np.array([_element(real, part), _element(imaginary, part)]).view(dtype.numpy).reshape(())

    array = convert(nested)
    if array.ndim == 0:
        return Blob.of(np.broadcast_to(array, shape))
    if array.shape != shape and (array.size or math.prod(shape)):
        raise ValueError(f"the literal has shape {list(array.shape)}, the type {list(shape)}")
    return Blob.of(array.reshape(shape))


def _element(number: Any, dtype: DType) -> Array:
    if isinstance(number, tuple) or (isinstance(number, float | NanBits) and not dtype.is_float):
        raise ValueError(f"{number} is not a value of {dtype}")
    if isinstance(number, NanBits):
        element = np.frombuffer(number.to_bytes(dtype.itemsize, "little"), dtype.numpy).reshape(())
        if not math.isnan(element.item()):
            raise ValueError(f"0x{number:X} is not a NaN of {dtype}")
        return element
    if dtype is dtypes.BOOL and number not in (0, 1):
        raise ValueError(f"{number} is not a value of {dtype}")
    return Blob.of(number, dtype).array()
