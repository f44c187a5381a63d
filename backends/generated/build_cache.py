"""Built files in the user's cache folder, each named by a digest of all that went into it.

A file is built aside and renamed when it is whole. So there are no locks to inherit or to leave behind, and two
processes that need the same file at once both build it.
"""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import platformdirs

from ...base.errors import CompileError

MOST_BYTES = 256 << 20
_IN_USE_SECONDS = 3600
"""What was touched more recently may be about to be linked or loaded, or still be building."""
_UNFINISHED = "building-"


def folder() -> Path:
    return platformdirs.user_cache_path("xdsl-xnnpack") / "kernels"


def cached(inputs: object, suffix: str, build: Callable[[Path], Path]) -> Path:
    """`build` gets an empty folder, and gives the file that it made there. `inputs` count by their repr."""
    path = folder() / f"{hashlib.sha256(repr(inputs).encode()).hexdigest()[:32]}{suffix}"
    if os.path.isfile(path):
        with suppress(OSError):  # a cache that cannot be written still serves
            os.utime(path)
        return path
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=_UNFINISHED, dir=path.parent) as scratch:
            build(Path(scratch)).replace(path)
    except OSError as error:
        raise CompileError(f"the kernels cannot be built in {path.parent}: {error.strerror or error}") from None
    _trim(path.parent)
    return path


def _trim(cache: Path) -> None:
    """Removes what killed builds left, and the files that were used longest ago."""
    found: list[tuple[float, int, str]] = []
    for each in os.scandir(cache):
        with suppress(OSError):  # another process may be trimming too
            found.append((each.stat().st_mtime, each.stat().st_size, each.name))
    total, now = 0, time.time()
    for used, size, name in sorted(found, reverse=True):
        total += size
        if now - used < _IN_USE_SECONDS:
            continue
        if name.startswith(_UNFINISHED):
            shutil.rmtree(cache / name, ignore_errors=True)
        elif total > MOST_BYTES:
            with suppress(OSError):
                (cache / name).unlink()
