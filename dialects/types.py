"""Tensor and scalar types, and how to read a value's shape and dtype."""

import operator
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from xdsl.dialects.builtin import DYNAMIC_INDEX, NoneAttr, TensorType, TupleType
from xdsl.ir import Attribute, Data, ParametrizedAttribute, SSAValue, TypeAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from . import dtypes
from .dtypes import DType
from .size_syntax import format_sizes, parse_sizes
from .sizes import Dim, Shape, Sym, largest, product

Value = SSAValue[Any]

MAX_SIZE = 2**31 - 1
"""The runtime holds each size of a tensor in 32 bits."""
MAX_BYTES = 32 << 30
"""For one tensor. A file that planned more would load almost nowhere."""


@irdl_attr_definition
class DimsAttr(Data[Shape]):
    """A tensor's encoding: the symbolic size behind each `?`, as in `#aten.dims<n, 2 * n where n in [1, 8]>`."""

    name = "aten.dims"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Shape:
        with parser.in_angle_brackets():
            return parse_sizes(parser)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{format_sizes(self.data)}>")


@irdl_attr_definition
class IntType(Data[Dim | None], TypeAttribute):
    """An integer known at run time: `!aten.int`, or `!aten.int<n + 1 where n in [1, 8]>` if it follows from sizes."""

    name = "aten.int"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Dim | None:
        if not parser.parse_optional_punctuation("<"):
            return None
        dims = parse_sizes(parser)
        if len(dims) != 1:
            parser.raise_error("an integer has one size expression")
        parser.parse_punctuation(">")
        return dims[0]

    def print_parameter(self, printer: Printer) -> None:
        if self.data is not None:
            printer.print_string(f"<{format_sizes([self.data])}>")


@irdl_attr_definition
class FloatType(ParametrizedAttribute, TypeAttribute):
    """A Python float known at run time."""

    name = "aten.float"


@irdl_attr_definition
class BoolType(ParametrizedAttribute, TypeAttribute):
    """A Python bool known at run time."""

    name = "aten.bool"


class EncodedElement(TypeAttribute):
    """An element type, such as a quantized one, that is stored as a plain dtype."""

    @property
    def storage(self) -> DType: ...


class Layout(NamedTuple):
    shape: Shape
    dtype: DType


def tensor_type(dims: Iterable[Dim], element: DType | Attribute) -> TensorType[Any]:
    """The type of a tensor with these sizes."""
    return _tensor_type(tuple(dims), element)


@lru_cache(maxsize=4096)
def _tensor_type(dims: Shape, element: DType | Attribute) -> TensorType[Any]:
    varying = tuple(dim for dim in dims if isinstance(dim, Sym))
    sizes = [DYNAMIC_INDEX if isinstance(dim, Sym) else dim for dim in dims]
    encoding = DimsAttr(varying) if varying else NoneAttr()
    return TensorType(element.element if isinstance(element, DType) else element, sizes, encoding)


def tuple_type(types: Iterable[Any]) -> TupleType:
    return TupleType(tuple(types))


def _type_of(of: Value | Attribute) -> Any:
    """Without isinstance, which is slow on xDSL's abstract classes."""
    return getattr(of, "_type", of)


def layout(of: Value | Attribute) -> Layout:
    """The shape and dtype of a tensor or a tensor type."""
    type = _type_of(of)
    # Patterns ask all the time and attributes hash slowly, so the answer is kept on the immutable type.
    known = type.__dict__.get("_layout")
    if known is None:
        known = type.__dict__["_layout"] = _read_layout(type)
    return known


def _read_layout(type: Attribute) -> Layout:
    if not isinstance(type, TensorType):
        raise VerifyException(f"expected a tensor, not {type}")
    element = type.element_type
    stored = element.storage if isinstance(element, EncodedElement) else dtypes.BY_ELEMENT.get(element)
    if stored is None:
        raise VerifyException(f"torch has no dtype {element}")
    varying = list(type.encoding.data) if isinstance(type.encoding, DimsAttr) else []
    if type.get_shape().count(DYNAMIC_INDEX) != len(varying):
        raise VerifyException(f"{type} needs one size for each `?`, as in #aten.dims<n where n in [1, 8]>")
    return Layout(tuple(varying.pop(0) if dim == DYNAMIC_INDEX else dim for dim in type.get_shape()), stored)


def shape(of: Value | Attribute) -> Shape:
    """A tensor's sizes: an `int` for each fixed one, and a `Sym` for each that varies."""
    return layout(of).shape


def dtype(of: Value | Attribute) -> DType:
    """The dtype in which a tensor's elements are stored. Compare dtypes with `is`."""
    return layout(of).dtype


def rank(of: Value | Attribute) -> int:
    """How many axes a tensor has."""
    return len(layout(of).shape)


def numel(of: Value | Attribute) -> Dim:
    """How many elements a tensor has."""
    return product(layout(of).shape)


def nbytes(of: Value | Attribute) -> int:
    """The most bytes that a tensor can take."""
    dims, element = layout(of)
    return largest(product(map(largest, dims))) * element.itemsize


def is_tensor(of: Value | Attribute) -> bool:
    """False for a number that is known at run time, and for a tuple."""
    return _type_of(of).__class__ is TensorType


def is_encoded(of: Value | Attribute) -> bool:
    """Whether this is a tensor whose stored numbers are not its values."""
    type = _type_of(of)
    return type.__class__ is TensorType and EncodedElement in type.element_type.__class__.__mro__


def with_shape(like: Value, dims: Iterable[Dim]) -> TensorType[Any]:
    """The type of `like` with another shape."""
    return tensor_type(dims, like.type.element_type if is_encoded(like) else dtype(like))


def members(type: Attribute) -> tuple[Attribute, ...]:
    """The types in a tuple, or the one type of anything else."""
    return type.types.data if isinstance(type, TupleType) else (type,)


def axis(dim: Dim, rank: int) -> int:
    """An axis counted from the front. As in torch, rank 0 accepts 0 and -1."""
    dim, limit = operator.index(dim), max(rank, 1)
    if not -limit <= dim < limit:
        raise VerifyException(f"axis {dim} is out of range for rank {rank}")
    return dim % limit
