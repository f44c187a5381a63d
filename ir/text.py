"""IR as files: a .mlir with source locations, and sidecars beside it that hold the weights."""

import io
import os
from collections.abc import Callable
from pathlib import Path

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.universe import Universe
from xdsl.utils.exceptions import DiagnosticException, ParseError

from ..base.errors import CompileError, Declined
from ..base.files import creation_mode, is_special, replacing, require_apart
from ..dialects.constants import sidecar
from ..dialects.constants.blob import Blob
from ..dialects.prim.constant import BlobAttr, Constant, blobs_in
from ..dialects.prim.records import SAMPLES, Samples, SamplesAttr
from .locations import Origin, forget_folders

MAX_TEXT_BYTES = 64 << 20


class _Printer(Printer):
    """xDSL escapes accents, as in a user's path, and then reads such a string back as bytes."""

    def print_string_literal(self, string: str) -> None:
        if string.isprintable() and not {'"', "\\"} & set(string):
            self.print_string(f'"{string}"')
        else:
            super().print_string_literal(string)


class _Parser(Parser):
    def parse_optional_str_literal(self) -> str | None:
        encoded = self.parse_optional_bytes_literal()
        return super().parse_optional_str_literal() if encoded is None else encoded.decode(errors="replace")


def context() -> Context:
    """Knows every dialect that xdsl-opt knows, those of other packages included."""
    made = Context()
    for name, dialect in Universe.get_multiverse().all_dialects.items():
        made.register_dialect(name, dialect)
    for name in ("builtin", "func", "aten", "prim", "xnnpack"):
        made.get_dialect(name)
    return made


def load_ir(path: str | os.PathLike[str]) -> ModuleOp:
    """Parse and verify a .mlir. Its weights are read when they are needed."""
    path = Path(path)
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise CompileError(f"the text is over the limit of {MAX_TEXT_BYTES >> 20} MB; keep weights in a sidecar")
        text = path.read_text(encoding="utf-8-sig")
        if not text.strip():
            raise CompileError("the file is empty")
        module = _Parser(context(), text, str(path)).parse_module()
        check_ir(module)
    except OSError as error:
        raise CompileError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise CompileError(f"{path}: this is not UTF-8 text (byte {error.start})") from None
    except ParseError as error:
        raise CompileError(str(error).strip()) from None
    except RecursionError:
        raise CompileError(f"{path}: the text is nested too deeply") from None
    except (CompileError, Declined, DiagnosticException) as error:
        raise CompileError(f"{path}: {error}") from None
    return module


def check_ir(module: ModuleOp) -> None:
    """Raises CompileError for the first op that is not valid. xDSL's own report would print the whole module."""
    defined: set[Operation | Block] = set()
    for op in module.walk(region_first=True):
        try:
            for value in op.operands:
                block = value.owner if isinstance(value.owner, Block) else value.owner.parent
                if block is None or not block.is_ancestor(op) or not (value.owner is block or value.owner in defined):
                    raise Declined(f"%{value.name_hint or '?'} is used where it is not defined")
            op.verify(verify_nested_ops=False)
        except (DiagnosticException, Declined) as error:
            cause = str(error.__cause__ or error).strip().partition("\n")[0]
            result = f"%{op.results[0].name_hint} = " if op.results and op.results[0].name_hint else ""
            where = f" at {Origin.of(op)}" if Origin.of(op) != Origin() else ""
            raise CompileError(f"{result}{op.name}{where} is not valid: {cause}") from None
        defined.add(op)


def save_ir(module: ModuleOp, path: str | os.PathLike[str]) -> list[Path]:
    """Write a .mlir, and its weights to a sidecar beside it. Gives the files, which can be moved together."""
    return IrWriter(Path(path).stem).write(module, Path(path))


def sidecars_of(module: ModuleOp) -> set[Path]:
    """The files from which it reads its weights and its calibration data."""
    marker, samples = module.attributes.get(sidecar.ATTRIBUTE), module.attributes.get(SAMPLES)
    folder = marker.data.folder if isinstance(marker, sidecar.SidecarAttr) else None
    files = {folder / blob.stored_as[0] for blob in blobs_in(module) if blob.stored_as} if folder else set()
    return files | {samples.data.file} if isinstance(samples, SamplesAttr) and samples.data.file else files


def ir_text(module: ModuleOp) -> str:
    """For reading only: without weights, locations and the module's attributes."""
    copy = _copy(module, sidecar.Home("model"), _elided)
    copy.attributes = {sidecar.ATTRIBUTE: copy.attributes[sidecar.ATTRIBUTE]}
    return _text(copy, locations=False)


class IrWriter:
    """Writes modules to one folder, and each weight once for all of them."""

    def __init__(self, stem: str):
        self._stem = stem
        self._copies: dict[Blob, Blob] = {}
        self._samples: dict[Samples, Samples] = {}

    def write(self, module: ModuleOp, path: Path) -> list[Path]:
        if is_special(path):
            raise CompileError(f"{path}: IR goes to an ordinary file, as its weights are written beside it")
        require_apart([path], sidecars_of(module))
        home = sidecar.Home(self._stem, path.parent)
        copy = _copy(module, home, lambda blob: self._copies.setdefault(blob, _unstored(blob)))
        with replacing(path) as temporary:
            temporary.touch(creation_mode(path))  # so that a bad path is reported before any sidecar is written
            sidecar.spill(blobs_in(copy), self._stem, path.parent, like=path)
            if isinstance(samples := copy.attributes.get(SAMPLES), SamplesAttr):
                stored = self._samples.get(samples.data) or samples.data.stored_in(path.parent, like=path)
                copy.attributes[SAMPLES] = SamplesAttr(self._samples.setdefault(samples.data, stored))
            temporary.write_text(_text(copy, locations=True), encoding="utf-8")
        return [path, *sorted(sidecars_of(copy))]


def _unstored(blob: Blob) -> Blob:
    return Blob(blob.shape, blob.dtype, blob.array)


def _elided(blob: Blob) -> Blob:
    return sidecar.Elided(blob.shape, blob.dtype) if blob.size > sidecar.LARGEST_LITERAL else blob


def _copy(module: ModuleOp, home: sidecar.Home, twin: Callable[[Blob], Blob]) -> ModuleOp:
    """Printing notes on each blob where it went, which must not show in a module that is still being compiled."""
    copy = module.clone()
    forget_folders(copy)
    copy.attributes[sidecar.ATTRIBUTE] = sidecar.SidecarAttr(home)
    for op in copy.walk():
        if isinstance(op, Constant):
            op.value = BlobAttr(twin(op.blob))
    return copy


def _text(module: ModuleOp, locations: bool) -> str:
    stream = io.StringIO()
    _Printer(stream, print_debuginfo=locations).print_op(module)
    return stream.getvalue() + "\n"
