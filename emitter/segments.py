"""The data after the program's flatbuffer. Equal bytes are stored once, whoever uses them."""

import hashlib
import io
from typing import NamedTuple

from ..dialects.constants.blob import Blob

ALIGNMENT = 64
SLACK = 16
"""XNNPACK's kernels may read this far past a buffer."""


def aligned(size: int, alignment: int = ALIGNMENT) -> int:
    return -(-size // alignment) * alignment


def padded(size: int, alignment: int = ALIGNMENT) -> int:
    """The room that a constant takes."""
    return aligned(size + SLACK, alignment)


class Span(NamedTuple):
    offset: int
    size: int
    digest: str


class Segments:
    def __init__(self) -> None:
        self.stream = io.BytesIO()
        self.named: dict[str, Span] = {}
        self._by_digest: dict[str, Span] = {}
        self._by_blob: dict[Blob, Span] = {}
        self._has_name: set[Span] = set()

    @property
    def size(self) -> int:
        return self.stream.tell()

    def add(self, data: bytes | memoryview) -> Span:
        digest = _digest(data)
        if digest not in self._by_digest:
            self._by_digest[digest] = self._write(data, digest)
        return self._by_digest[digest]

    def add_blob(self, blob: Blob) -> Span:
        """Computes a derived weight, writes it, and lets it go."""
        if blob not in self._by_blob:
            self._by_blob[blob] = self.add(blob.raw().data)
        return self._by_blob[blob]

    def add_named(self, blob: Blob, packing: tuple[object, ...] = ()) -> str:
        """Stores a constant that XNNPACK packs, and gives its name.

        The weights cache finds a packed copy by name alone, across all files of a process, so the name is a digest of
        all that the copy depends on. It finds the name by the data's address, so no two names share their bytes.
        """
        span = self.add_blob(blob)
        name = _digest("|".join([span.digest, *map(str, packing)]).encode())
        if name not in self.named:
            self.named[name] = self._write(blob.raw().data, span.digest) if span in self._has_name else span
            self._has_name.add(span)
        return name

    def _write(self, data: bytes | memoryview, digest: str) -> Span:
        span = Span(self.size, len(data), digest)
        self.stream.write(data)
        self.stream.write(bytes(padded(len(data)) - len(data)))
        return span


def _digest(data: bytes | memoryview) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
