"""The file beside a .pte, with what the .pte does not tell those whom it is shipped to: modules, lines and folders."""

import hashlib
import json
import mmap
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from . import debug_info
from .debug_info import DebugInfo

_FORMAT = "xdsl_xnnpack.debug_file.1"
_START = b'{"format": "xdsl_xnnpack.debug_file.'
_PROGRAM_SIZE = struct.Struct("<16xQ")
"""In the extended header of a .pte."""


Origin = tuple[str, str | None]
"""The model of a recipe, as hf:NAME or as the way to it from the folder of the .pte, and its revision."""


class DebugFile(NamedTuple):
    methods: dict[str, DebugInfo]
    weights: str | None
    """The way from the folder of the .pte to its .ptd."""
    origin: Origin | None = None


def beside(pte: Path) -> Path:
    return Path(f"{pte}.debug")


def is_one(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(len(_START)) == _START


def write(pte: bytes, methods: Mapping[str, DebugInfo], weights: str | None, origin: Origin | None = None) -> bytes:
    fields = {"format": _FORMAT, "program": _digest(pte), "weights": weights, "methods": debug_info.as_json(methods)}
    fields |= {"origin": origin} if origin else {}
    return f"{json.dumps(fields)}\n".encode()


def read(file: bytes, pte: bytes | mmap.mmap) -> DebugFile:
    """Raises ValueError unless the file was written with that .pte."""
    try:
        fields = json.loads(file)
        if fields["format"] == _FORMAT and fields["program"] == _digest(pte):
            name, revision = fields.get("origin", (None, None))
            weights, origin = fields["weights"] and str(fields["weights"]), name and (str(name), revision)
            return DebugFile(debug_info.from_json(fields["methods"]), weights, origin)
    except (struct.error, AttributeError, LookupError, RecursionError, TypeError, ValueError):
        raise ValueError("it is damaged, or no debug file") from None
    raise ValueError("it belongs to another .pte")


def _digest(pte: bytes | mmap.mmap) -> str:
    """Of the program alone, which has all the instructions, and is quick to read."""
    (size,) = _PROGRAM_SIZE.unpack_from(pte)
    return hashlib.sha256(pte[:size]).hexdigest()
