"""The folder of a model's C library."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from ..base import folders
from ..base.errors import CompileError

if TYPE_CHECKING:
    from ..backends.c_library.library import Library
    from ..recipes.recipe import Recipe

_WHAT = "the model's C library"


def require_free(folder: Path) -> None:
    """The folders that lead to it are made as needed."""
    name = _name_of(folder)
    if not name or not name.isprintable() or any(each in name for each in ('"', "\\", "??")):
        raise CompileError(f"no C file can include a header named {name + '.h'!r}; name another folder")
    if not (nearest := next(each for each in folder.absolute().parents if each.exists())).is_dir():
        raise CompileError(f"{nearest} is not a folder, so it cannot hold {_WHAT}")
    if not folders.is_empty(folder):
        folders.require_ours(folder, _WHAT)


def save(library: Library, recipe: Recipe | None, folder: Path) -> None:
    from ..backends.c_library.folder import files

    require_free(folder)
    companions = _companions(recipe) if recipe else {}
    folders.save(folder, files(library, _name_of(folder)) | companions, _WHAT)


def _name_of(folder: Path) -> str:
    return os.path.basename(os.path.abspath(folder))


def _companions(recipe: Recipe) -> dict[str, bytes]:
    """The tokenizer or processor, in a folder of that name."""
    from ..recipes import processor_folder, tokenizer_folder

    kind = processor_folder(Path("model"), recipe.task).suffix.lstrip(".")
    return {f"{kind}/{name}": data for name, data in tokenizer_folder.files_of(recipe).items()}
