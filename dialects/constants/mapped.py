"""Files of weights that are mapped into memory, and of which only the weight that is being read stays resident."""

import mmap
from pathlib import Path
from typing import IO
from weakref import WeakSet

_MAPPINGS: WeakSet[mmap.mmap] = WeakSet()


def map_file(path: Path) -> mmap.mmap:
    with path.open("rb") as stream:
        return map_stream(stream)


def map_stream(stream: IO[bytes]) -> mmap.mmap:
    mapping = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
    _MAPPINGS.add(mapping)
    return mapping


def release_pages() -> None:
    """They stay in the system's file cache, and come back when they are next read."""
    for mapping in list(_MAPPINGS) if hasattr(mmap, "MADV_DONTNEED") else ():
        mapping.madvise(mmap.MADV_DONTNEED)
