"""The .ptd file: weights by name, outside any program. A name is a digest, so equal names hold equal weights."""

import struct
import zlib
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from ..targets.formats import FT01
from ..targets.formats.tables import Reader, Table, serialize
from .segments import aligned

_HEADER = struct.Struct("<4sIQQQQ8x")
"""After the root's offset and the identifier. It is a multiple of 16 bytes long, which keeps the rest aligned."""
_PAGE = 4096
CHECKSUM_KEY = "xdsl_xnnpack.weights_crc32"
"""In a .pte: the checksum of what it needs from its .ptd. The runtime would compute with damaged weights."""


class Entry(NamedTuple):
    data: memoryview
    place: object
    """Entries with the same place share their bytes."""
    layout: Table | None = None
    """For a tensor of the program. What XNNPACK packs has none."""

    def equals(self, other: "Entry | None") -> bool:
        if other is None or _values(self.layout) != _values(other.layout):
            return False
        return np.array_equal(np.frombuffer(self.data, np.uint8), np.frombuffer(other.data, np.uint8))


def _values(layout: Table | None) -> list[list[int]] | None:
    return layout and [np.ravel(layout.values[name]).tolist() for name in layout.type.fields]


def checksum(entries: Mapping[str, Entry], keys: Iterable[str]) -> bytes:
    total = 0
    for key in sorted(keys):
        total = zlib.crc32(entries[key].data, total)
    return total.to_bytes(4, "little")


def write(entries: Mapping[str, Entry]) -> bytes:
    parts: list[bytes | memoryview] = []
    offsets: dict[object, int] = {}
    size = 0
    for entry in entries.values():
        if entry.place not in offsets:
            offsets[entry.place], size = size, size + aligned(len(entry.data))
            parts += [entry.data, bytes(aligned(len(entry.data)) - len(entry.data))]
    numbered = enumerate(entries.items())
    table = FT01.FlatTensor(
        segments=[FT01.DataSegment(offset=offsets[each.place], size=len(each.data)) for each in entries.values()],
        named_data=[
            FT01.NamedData(key=key, segment_index=at, tensor_layout=each.layout) for at, (key, each) in numbered
        ],
    )
    flatbuffer, start = serialize(table, b"FT01"), 8 + _HEADER.size
    base = aligned(len(flatbuffer) + _HEADER.size, _PAGE)
    root = struct.pack("<I", int.from_bytes(flatbuffer[:4], "little") + _HEADER.size)
    header = _HEADER.pack(b"FH01", _HEADER.size - 8, start, len(flatbuffer) - 8, base, size)
    return b"".join([(root + flatbuffer[4:8] + header + flatbuffer[8:]).ljust(base, b"\0"), *parts])


def read(file: bytes | memoryview) -> dict[str, Entry]:
    """Raises ValueError unless the bytes are a whole .ptd."""
    if bytes(file[4:12]) != b"FT01FH01":
        raise ValueError("this is not a .ptd file")
    try:
        *_, base, size = _HEADER.unpack_from(file, 8)
        table, data, entries = Reader(FT01.FlatTensor, file), memoryview(file)[base : base + size], {}
        segments = [(each.offset, each.offset + each.size) for each in table.segments]
        if len(data) < max((end for _, end in segments), default=0):
            raise IndexError
        for each in table.named_data:
            (start, end), stored = segments[each.segment_index], each.tensor_layout
            layout = stored and FT01.TensorLayout(**{name: getattr(stored, name) for name in stored.type.fields})
            entries[each.key] = Entry(data[start:end], (start, end), layout)
    except (struct.error, LookupError, TypeError, ValueError):
        raise ValueError("the file is truncated or damaged") from None
    return entries
