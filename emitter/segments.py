"""The data after the program's flatbuffer. Equal bytes are stored once, whoever uses them."""

from __future__ import annotations

import hashlib
import io
from typing import NamedTuple

from ..dialects.blob import Blob

ALIGNMENT = 64
SLACK = 16
"""XNNPACK's kernels may read this far past a buffer."""


def aligned(size: int) -> int:
    return -(-size // ALIGNMENT) * ALIGNMENT


class Span(NamedTuple):
    offset: int
    size: int
    key: str
    """A digest of the bytes. XNNPACK's weight cache, where a build has one, goes by this name across models."""


class Segments:
    def __init__(self) -> None:
        self.stream = io.BytesIO()
        self._by_key: dict[str, Span] = {}
        self._by_blob: dict[Blob, Span] = {}

    @property
    def size(self) -> int:
        return self.stream.tell()

    def add(self, data: bytes | memoryview) -> Span:
        key = hashlib.sha256(data).hexdigest()[:32]
        if key not in self._by_key:
            self._by_key[key] = Span(self.size, len(data), key)
            self.stream.write(data)
            self.stream.write(bytes(aligned(len(data) + SLACK) - len(data)))
        return self._by_key[key]

    def add_blob(self, blob: Blob) -> Span:
        """Computes a derived weight, writes it, and lets it go."""
        if blob not in self._by_blob:
            self._by_blob[blob] = self.add(blob.raw().data)
        return self._by_blob[blob]
