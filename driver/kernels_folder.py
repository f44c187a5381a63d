"""The folder beside a .pte with generated kernels: their C, a CMakeLists.txt, and the library."""

from __future__ import annotations

import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from ..base import folders
from ..base.files import is_special

if TYPE_CHECKING:
    from ..backends.generated.library import Kernels

_WHAT = "the model's kernels"
HAS_LIBRARY = sys.platform == "linux"
"""Elsewhere only an app's own toolchain builds the sources."""


def beside(pte: Path) -> Path | None:
    """A device or a pipe gets none."""
    return None if is_special(pte) else pte.with_suffix(".kernels")


def require_free(folder: Path) -> None:
    folders.require_ours(folder, _WHAT)


def saved_with(kernels: Kernels, folder: Path) -> AbstractContextManager[None]:
    """Builds the library now, and writes the folder if the block succeeds."""
    require_free(folder)
    library = {kernels.library_name(folder.stem): kernels.built().read_bytes()} if HAS_LIBRARY else {}
    return folders.saved_with(folder, kernels.files(folder.stem) | library, _WHAT)
