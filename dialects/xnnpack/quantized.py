"""The quantized element types, named as in XNNPACK.

An activation's scale and zero point are in its type. A filter's type says how its scales are laid out, and the table
itself is the `scales` operand of the node: as a constant it goes to the sidecar like any other.
"""

from __future__ import annotations

from typing import Any, ClassVar, NamedTuple

import numpy as np
from xdsl.ir import Attribute, Data
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from ..constants.literals import format_number, parse_optional_number
from ..dtypes import I8, DType
from ..shapes import limit
from ..types import EncodedElement, Value

SMALLEST_SCALE, LARGEST_SCALE = 2.0**-126, float(np.finfo(np.float32).max)
GROUP_MULTIPLE = 32


class Grid(NamedTuple):
    """The 256 real numbers that an int8 tensor can hold."""

    scale: float
    zero_point: int

    def step_of(self, real: float) -> int:
        """The integer that stands for a number."""
        return round(min(max(real / self.scale, -128 - self.zero_point), 127 - self.zero_point)) + self.zero_point


class Quantized(EncodedElement):
    @property
    def storage(self) -> DType:
        return I8


@irdl_attr_definition
class QInt8(Data[Grid], Quantized):
    """int8 with one scale and zero point: `!xnnpack.qint8<0.05, -128>`."""

    name = "xnnpack.qint8"

    @staticmethod
    def of(scale: float, zero_point: int) -> QInt8:
        """The scale is rounded to f32, as the file holds it."""
        limit(SMALLEST_SCALE <= scale <= LARGEST_SCALE, "a scale must be a positive normal f32")
        limit(zero_point in range(-128, 128), "the zero point must be an int8")
        return QInt8(Grid(float(np.float32(scale)), int(zero_point)))

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Grid:
        with parser.in_angle_brackets():
            scale = parse_optional_number(parser)
            if not isinstance(scale, float):
                parser.raise_error("expected a scale, such as 0.5")
            parser.parse_punctuation(",")
            return cls.of(scale, parser.parse_integer()).data

    def print_parameter(self, printer: Printer) -> None:
        shortest = float(str(np.float32(self.data.scale)))
        printer.print_string(f"<{format_number(shortest)}, {self.data.zero_point}>")


class _Counted(Data[int], Quantized):
    """A type with one labelled number."""

    label: ClassVar[str] = "axis"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> int:
        with parser.in_angle_brackets():
            parser.parse_keyword(cls.label)
            return parser.parse_integer(allow_negative=False)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.label} {self.data}>")


@irdl_attr_definition
class QDInt8(_Counted):
    """int8 whose scale and zero point are chosen on each call, over so many last axes: `!xnnpack.qdint8<axes 1>`."""

    name = "xnnpack.qdint8"
    label: ClassVar[str] = "axes"


@irdl_attr_definition
class QCInt8(_Counted):
    """An int8 filter with one f32 scale for each index along an axis: `!xnnpack.qcint8<axis 0>`."""

    name = "xnnpack.qcint8"


@irdl_attr_definition
class QCInt4(_Counted):
    """Likewise with values in [-8, 7], which the file packs two to a byte: `!xnnpack.qcint4<axis 0>`."""

    name = "xnnpack.qcint4"


@irdl_attr_definition
class QBInt4(_Counted):
    """A 4-bit matrix with one bf16 scale for each group within a row: `!xnnpack.qbint4<group 32>`."""

    name = "xnnpack.qbint4"
    label: ClassVar[str] = "group"


TYPES: list[type[Attribute]] = [QInt8, QDInt8, QCInt8, QCInt4, QBInt4]


def element_of(value: Value) -> Any:
    return value.type.element_type


def grid_of(value: Value) -> Grid | None:
    """The grid of a qint8 tensor."""
    return element.data if isinstance(element := element_of(value), QInt8) else None


def packed(values: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """4-bit values as XNNPACK reads them: plus 8, with the even index of each pair in the low half of a byte."""
    shifted = (values + 8).view(np.uint8)
    return shifted[..., 0::2] | (shifted[..., 1::2] << 4)
