"""Which large constants of a text are one and the same, so that IR compiles alike before and after it is saved.

Passes never compare the data of large constants: two are equal only if they are one Blob. In text, those that name one
entry of a sidecar are one, and each literal is its own. Where that would be untrue, a constant has `alias N`, and is
one with just those of the same data and number.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from xdsl.parser import AttrParser
from xdsl.printer import Printer

from . import sidecar
from .blob import Blob

T = TypeVar("T")


def to_print(printer: Printer, blob: Blob, all_blobs: Callable[[], Sequence[Blob]]) -> int:
    """0 stands for no alias."""
    return _kept_on(printer, lambda: _numbered(all_blobs())).get(blob, 0)


def parsed(parser: AttrParser, blob: Blob, alias: int) -> Blob:
    if isinstance(blob, sidecar.Elided) or not (blob.stored_as or alias):
        return blob
    return _kept_on(parser, dict[object, Blob]).setdefault((_data_key(blob), alias), blob)


def _numbered(blobs: Sequence[Blob]) -> dict[Blob, int]:
    uses = Counter(
        each for each in blobs if each.size > sidecar.LARGEST_LITERAL and not isinstance(each, sidecar.Elided)
    )
    alike: defaultdict[object, list[Blob]] = defaultdict(list)
    for blob, count in uses.items():
        if blob.stored_as or (count > 1 and sidecar.is_literal(blob)):
            alike[_data_key(blob)].append(blob)
    return {blob: at + (not blob.stored_as) for each in alike.values() for at, blob in enumerate(each)}


def _data_key(blob: Blob) -> object:
    return blob.stored_as or blob.digest, blob.shape, blob.dtype


def _kept_on(reader_or_writer: Any, make: Callable[[], T]) -> T:
    """One value for a whole text. xDSL gives an op's syntax no other place for it."""
    if not hasattr(reader_or_writer, "constant_aliases"):
        reader_or_writer.constant_aliases = make()
    return reader_or_writer.constant_aliases
