"""Large constants live in a safetensors file beside the IR text, keyed by a digest of their contents."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file
from xdsl.ir import Data
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from ...base.errors import CompileError
from ...base.files import creation_mode, replacing
from ..dtypes import DType
from . import literals
from .blob import Array, Blob

ATTRIBUTE = "prim.weights"
LARGEST_LITERAL = 64
"""Constants with more elements than this go to the sidecar."""
_DIGEST = re.compile("[0-9a-f]{24}")


@dataclass(frozen=True)
class Home:
    """Where a module's sidecars go: files whose names start with `stem`, in `folder` if it has one yet."""

    stem: str
    folder: Path | None = field(default=None, compare=False)
    source: Path | None = field(default=None, compare=False)
    """The file that the module was read from."""


@irdl_attr_definition
class SidecarAttr(Data[Home]):
    """Marks a module whose large constants are printed as references: `#prim.sidecar<"model">`."""

    name = "prim.sidecar"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Home:
        with parser.in_angle_brackets():
            stem = parser.expect(lambda: literals.parse_optional_text(parser), "expected a name in quotes")
        if Path(stem).name != stem:
            parser.raise_error(f"the sidecar name {stem!r} must not hold a folder")
        return Home(stem, folder_of(parser), Path(parser.lexer.input.name).absolute())

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            literals.print_text(printer, self.data.stem)


def folder_of(parser: AttrParser) -> Path:
    """The folder of the file being parsed; the working directory for standard input."""
    return Path(parser.lexer.input.name).absolute().parent


class Elided(Blob):
    """Stands for a weight in IR that is meant to be read, not compiled."""

    def __init__(self, shape: tuple[int, ...], dtype: DType):
        super().__init__(shape, dtype, _no_data)


def _no_data() -> NoReturn:
    ways = "`xdsl-opt -o`, the pass write-sidecar, `xdsl-xnnpack import` or `save_ir`"
    raise CompileError(f"this IR was printed without its weights; write it with {ways}")


def is_literal(blob: Blob) -> bool:
    """Whether the text alone says all that is known of a constant."""
    small = isinstance(blob, Elided) or blob.size <= LARGEST_LITERAL
    return small or (blob.stored_as is None and blob.splat is not None)


def store(blobs: Iterable[Blob], path: Path, like: Path | None = None) -> None:
    """Write `blobs` to the sidecar `path`, and note on each where it is. It is as private as the file `like`."""
    blobs = list(blobs)
    with replacing(path, like) as temporary:
        temporary.touch(creation_mode(path, like))
        mode = temporary.stat().st_mode  # safetensors would leave the file readable by its owner alone
        try:
            save_file({blob.digest: _storable(blob) for blob in blobs}, temporary)
        except SafetensorError as error:
            raise OSError(None, str(error)) from error
        temporary.chmod(mode)
    for blob in blobs:
        blob.stored_as = path.name, blob.digest


def spill(blobs: Iterable[Blob], stem: str, folder: Path, like: Path | None = None) -> None:
    """Store those blobs that no sidecar holds yet. The file is named by its contents, so none is overwritten."""
    fresh = [blob for blob in blobs if blob.stored_as is None and not is_literal(blob)]
    if not fresh:
        return
    contents = hashlib.sha256("".join(sorted({blob.digest for blob in fresh})).encode()).hexdigest()
    store(fresh, folder / f"{stem}.{contents[:8]}.safetensors", like)


def entry(folder: Path, file: str, key: str, shape: tuple[int, ...], dtype: DType) -> Blob:
    """A constant that is read from its sidecar when a pass needs the data."""
    path = (folder / file).resolve()
    if not path.is_relative_to(folder.resolve()):
        raise CompileError(f"the sidecar {file!r} lies outside the folder of the file that names it")

    checked: set[tuple[int, int]] = set()

    def read() -> Array:
        try:
            status = path.stat()
            version = status.st_ino, status.st_mtime_ns
            stored = _open(path, *version).get_tensor(key)
            if _is_native(dtype) and (stored.dtype, stored.shape) != (dtype.numpy, shape):
                raise ValueError(f"{key} is {stored.dtype} {list(stored.shape)}, not {dtype.name} {list(shape)}")
            array = stored.reshape(-1).view(dtype.numpy).reshape(shape)
            if version not in checked and _DIGEST.fullmatch(key) and Blob(shape, dtype, lambda: array).digest != key:
                raise ValueError(f"the data of {key} is damaged")
            checked.add(version)
            return array
        except OSError as error:
            cause = error.strerror or error
            raise CompileError(f"cannot read the sidecar {path}: {cause}; keep it beside the .mlir") from error
        except (SafetensorError, ValueError) as error:
            raise CompileError(f"the sidecar {path} does not match the IR that names it: {error}") from error

    blob = Blob(shape, dtype, read)
    blob.stored_as = file, key
    return blob


@lru_cache(maxsize=8)
def _open(path: Path, inode: int, modified: int) -> Any:
    """The inode and the time are part of the key, so that a replaced file is opened anew."""
    return safe_open(path, "numpy")


def _storable(blob: Blob) -> Array:
    return np.ascontiguousarray(blob.array()) if _is_native(blob.dtype) else blob.raw()


def _is_native(dtype: DType) -> bool:
    """safetensors' NumPy side lacks bf16, 8-bit floats and complex numbers; those are stored as bytes."""
    return not dtype.is_extension and dtype.numpy.kind != "c"
