"""What outlasts a call: the file of weights, and the layout of the state."""

from typing import NamedTuple

import numpy as np

from ...dialects import prim
from ...dialects.constants.blob import Blob
from ...emitter.segments import Segments, aligned

_MAGIC = b"weights of a C library from xdsl-xnnpack\n"
_WORDS_AT_ONCE = 1 << 20


class StateBuffer(NamedTuple):
    """As in c/calls.h."""

    at: int
    bytes: int
    initial: int


class Data:
    def __init__(self) -> None:
        self._weights = Segments()
        self._weights.add(_MAGIC)
        self.state: dict[str, StateBuffer] = {}
        self.state_bytes = 0

    def weight(self, blob: Blob) -> int:
        """Where it lies in the file."""
        return self._weights.add_blob(blob).offset

    def state_buffer(self, read: prim.ReadState) -> StateBuffer:
        if read.key not in self.state:
            initial = -1 if read.starts_at_zero else self.weight(read.blob)
            self.state[read.key] = StateBuffer(self.state_bytes, read.blob.nbytes, initial)
            self.state_bytes += aligned(read.blob.nbytes)
        return self.state[read.key]

    def file(self) -> bytes:
        return self._weights.stream.getvalue()


def checksum(file: bytes) -> int:
    """As `checksum_of` in c/calls.h."""
    words, total = np.frombuffer(file, "<u4"), 0
    for start in range(0, len(words), _WORDS_AT_ONCE):
        part = words[start : start + _WORDS_AT_ONCE]
        distances = np.uint64(len(words) - start) - np.arange(len(part), dtype=np.uint64)
        total += int((part * distances).sum())
    return total % 2**64
