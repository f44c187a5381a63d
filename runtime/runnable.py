"""A .pte in memory, with what it needs to run."""

from pathlib import Path
from typing import NamedTuple


class Runnable(NamedTuple):
    buffer: bytes
    kernels: Path | None = None
    """The library of its generated kernels."""
