"""The attributes in which a module keeps how it is compiled: plain data, and the samples that are to calibrate it."""

import hashlib
import io
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NoReturn, Self

from xdsl.ir import Data
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from ...base import xdsl_opt
from ...base.errors import CompileError
from ...base.files import write_bytes
from ..constants import literals, sidecar

SAMPLES = "prim.samples"


@irdl_attr_definition
class RecordAttr(Data[str]):
    """Named numbers, strings, lists and records, in order: `#prim.record<{target = "arm64"}>`."""

    name = "prim.record"

    @classmethod
    def of(cls, entries: dict[str, Any]) -> Self:
        return cls(json.dumps(entries))

    @property
    def entries(self) -> dict[str, Any]:
        return json.loads(self.data)

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        with parser.in_angle_brackets():
            return json.dumps(dict(parser.parse_comma_separated_list(parser.Delimiter.BRACES, lambda: _entry(parser))))

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            _print(printer, self.entries)


def _entry(parser: AttrParser) -> tuple[str, object]:
    key = parser.parse_optional_identifier()
    if key is None:
        key = parser.expect(lambda: literals.parse_optional_text(parser), "expected a name")
    parser.parse_punctuation("=")
    return key, _value(parser)


def _value(parser: AttrParser) -> object:
    listed = parser.parse_optional_comma_separated_list
    if (items := listed(parser.Delimiter.SQUARE, lambda: _value(parser))) is not None:
        return items
    if (entries := listed(parser.Delimiter.BRACES, lambda: _entry(parser))) is not None:
        return dict(entries)
    if (text := literals.parse_optional_text(parser)) is not None:
        return text
    return parser.expect(lambda: literals.parse_optional_number(parser), "expected a number, string, list or record")


def _print(printer: Printer, value: Any) -> None:
    def print_entry(key: str) -> None:
        if key.isascii() and key.isidentifier():
            printer.print_string(key)
        else:
            literals.print_text(printer, key)
        printer.print_string(" = ")
        _print(printer, value[key])

    match value:
        case dict():
            with printer.in_braces():
                printer.print_list(value, print_entry)
        case list():
            with printer.in_square_brackets():
                printer.print_list(value, lambda item: _print(printer, item))
        case str():
            literals.print_text(printer, value)
        case _:
            printer.print_string(literals.format_number(value))


@dataclass(frozen=True, eq=False)
class Samples:
    """Tensors in plain containers. They are a user's data, so they share no file with the text or the weights."""

    read: Callable[[], dict[str, Any]]
    file: Path | None = None

    def stored_in(self, folder: Path, like: Path | None = None) -> "Samples":
        """The file is named by its contents, and is as private as the file `like`."""
        if self.file and self.file.parent.resolve() == folder.resolve():
            return self
        import torch

        from ...base.torch_internals import tree_map_only

        # A view would be saved with all of the tensor that it shows a part of.
        torch.save(tree_map_only(torch.Tensor, lambda each: each.detach().clone(), self.read()), stream := io.BytesIO())
        file = folder / f"calibration.{hashlib.sha256(stream.getbuffer()).hexdigest()[:8]}.pt"
        write_bytes(file, stream.getvalue(), like=like)
        return Samples(self.read, file)


@irdl_attr_definition
class SamplesAttr(Data[Samples]):
    """The calibration data of a module that is yet to be quantized: `#prim.samples<"calibration.0a1b2c3d.pt">`."""

    name = SAMPLES

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Samples:
        with parser.in_angle_brackets():
            if parser.parse_optional_keyword("elided"):
                return Samples(lambda: _missing("this IR was printed without its calibration data"))
            name = parser.expect(lambda: literals.parse_optional_text(parser), "expected a file's name in quotes")
        if Path(name).name != name:
            parser.raise_error(f"the name {name!r} must not hold a folder")
        file = sidecar.folder_of(parser) / name
        return Samples(cache(lambda: _read(file)), file)

    def print_parameter(self, printer: Printer) -> None:
        folder = xdsl_opt.output_folder()
        file = (self.data.stored_in(folder) if folder else self.data).file
        with printer.in_angle_brackets():
            if file:
                literals.print_text(printer, file.name)
            else:
                printer.print_string("elided")


def _read(file: Path) -> dict[str, Any]:
    import torch

    try:
        data = file.read_bytes()
    except OSError as error:
        _missing(f"cannot read {file}: {error.strerror}")
    if file.name != f"calibration.{hashlib.sha256(data).hexdigest()[:8]}.pt":
        _missing(f"{file} is damaged")
    return torch.load(io.BytesIO(data), weights_only=True)


def _missing(cause: str) -> NoReturn:
    raise CompileError(f"{cause}; keep that data beside the .mlir, or give the same `quantize` and `calibration` again")
