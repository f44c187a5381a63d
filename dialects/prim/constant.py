"""The constant op, and the choice between a literal and a sidecar reference when it is printed."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from xdsl.interfaces import HasFolderInterface
from xdsl.ir import Attribute, Data, Operation
from xdsl.irdl import IRDLOperation, irdl_attr_definition, irdl_op_definition, prop_def, result_def, traits_def
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer
from xdsl.traits import ConstantLike, Pure
from xdsl.utils.exceptions import VerifyException

from ...base import xdsl_opt
from ...base.errors import CompileError, Declined
from ..constants import aliases, literals, sidecar
from ..constants.blob import Blob
from ..sizes import static
from ..types import Value, layout, tensor_type


@irdl_attr_definition
class BlobAttr(Data[Blob]):
    """The data of a constant. Only the generic syntax shows it, as `#prim.blob<[1.0, 2.0] : tensor<2xf32>>`."""

    name = "prim.blob"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Blob:
        with parser.in_angle_brackets():
            return _parse(parser)[0]

    def print_parameter(self, printer: Printer) -> None:
        if self.data.stored_as and (folder := xdsl_opt.output_folder()) and not _lies_in(self.data, folder):
            self.data.stored_as = None
            sidecar.spill([self.data], "constant", folder)
        with printer.in_angle_brackets():
            _print(printer, self.data, tensor_type(self.data.shape, self.data.dtype), elide=False)


def _identity(attribute: BlobAttr) -> object:
    """Small constants are equal by their bits. Large ones are never read just to be compared."""
    blob = attribute.data
    return blob.digest if blob.size <= sidecar.LARGEST_LITERAL else blob


setattr(BlobAttr, "__eq__", lambda a, b: isinstance(b, BlobAttr) and _identity(a) == _identity(b))  # noqa: B010
setattr(BlobAttr, "__hash__", lambda a: hash(_identity(a)))  # noqa: B010


@irdl_op_definition
class Constant(IRDLOperation, HasFolderInterface):
    """A tensor known at compile time: a nested list, one number for all elements, or `"sidecar"["key"]`."""

    name = "prim.constant"

    value = prop_def(BlobAttr)
    result = result_def()
    traits = traits_def(Pure(), ConstantLike())

    @classmethod
    def of(cls, blob: Blob, type: Attribute | None = None) -> Self:
        type = type or tensor_type(blob.shape, blob.dtype)
        return cls.create(result_types=[type], properties={"value": BlobAttr(blob)})

    @property
    def blob(self) -> Blob:
        return self.value.data

    def fold(self) -> list[Attribute]:
        return [self.value]

    def verify_(self) -> None:
        if layout(self.result) != (self.blob.shape, self.blob.dtype):
            raise VerifyException(f"the data is not a {self.result.type}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return cls.of(*_parse(parser))

    def print(self, printer: Printer) -> None:
        """A module that has a sidecar keeps its weights out of the text, also those that are not in it yet."""
        top = self.get_toplevel_object()
        module = top if isinstance(top, Operation) else self
        has_sidecar = sidecar.ATTRIBUTE in module.attributes
        folder = xdsl_opt.output_folder() if has_sidecar else None
        if folder and not _lies_in(self.blob, folder):
            store_weights(module, folder)
        elide = bool(printer.diagnostic.op_messages) or (has_sidecar and not sidecar.is_literal(self.blob))
        printer.print_string(" ")
        alias = aliases.to_print(printer, self.blob, lambda: blobs_in(module)) if has_sidecar else 0
        _print(printer, self.blob, self.result.type, elide, alias)


def blob_of(value: Value | None) -> Blob | None:
    """The data of a value that is a constant."""
    return value.owner.blob if value is not None and isinstance(value.owner, Constant) else None


def known(value: Value, what: str) -> Blob:
    """The data of a constant; declines if `what` is computed at run time."""
    blob = blob_of(value)
    if blob is None:
        raise Declined(f"{what} is not a constant")
    return blob


def number_of(value: Value | None) -> Any:
    """The Python number that fills a constant, or None if it is not such a constant."""
    blob = blob_of(value)
    return None if blob is None or blob.splat is None else blob.splat.item()


def blobs_in(root: Operation) -> list[Blob]:
    return [op.blob for op in root.walk() if isinstance(op, Constant)]


def store_weights(module: Operation, folder: Path) -> None:
    """Writes the constants that `folder` lacks to a sidecar there, unless the module has them in its text."""
    marker, blobs = module.attributes.get(sidecar.ATTRIBUTE), blobs_in(module)
    if isinstance(marker, sidecar.SidecarAttr):
        module.attributes[sidecar.ATTRIBUTE] = sidecar.SidecarAttr(replace(marker.data, folder=folder))
        for blob in blobs:
            if not _lies_in(blob, folder):
                blob.stored_as = None
        sidecar.spill(blobs, marker.data.stem, folder)


def _lies_in(blob: Blob, folder: Path) -> bool:
    """Whether text in that folder can name it. A sidecar is named by its contents."""
    return (folder / blob.stored_as[0]).is_file() if blob.stored_as else sidecar.is_literal(blob)


def _print(printer: Printer, blob: Blob, type: Attribute, elide: bool, alias: int = 0) -> None:
    if blob.stored_as:
        literals.print_text(printer, blob.stored_as[0])
        with printer.in_square_brackets():
            printer.print_string_literal(blob.stored_as[1])
    elif isinstance(blob, sidecar.Elided) or (elide and blob.size > sidecar.LARGEST_LITERAL):
        printer.print_string("elided")
    else:
        printer.print_string(literals.format_array(blob))
    printer.print_string(f" alias {alias} : " if alias else " : ")
    printer.print_attribute(type)


def _parse(parser: AttrParser) -> tuple[Blob, Attribute]:
    start = parser.pos
    file, key, nested = literals.parse_optional_text(parser), "", None
    if file is not None:
        with parser.in_square_brackets():
            key = parser.parse_str_literal()
    elif not parser.parse_optional_keyword("elided"):
        nested = literals.parse_nested(parser)
    alias = parser.parse_integer(allow_boolean=False) if parser.parse_optional_keyword("alias") else 0
    parser.parse_punctuation(":")
    type = parser.parse_type()
    try:
        shape, dtype = static(layout(type).shape), layout(type).dtype
        if file is not None:
            blob = sidecar.entry(sidecar.folder_of(parser), file, key, shape, dtype)
        else:
            blob = sidecar.Elided(shape, dtype) if nested is None else literals.to_blob(nested, layout(type))
        return aliases.parsed(parser, blob, alias), type
    except (ValueError, OverflowError, VerifyException, Declined, CompileError) as error:
        parser.raise_error(str(error), start)
