"""The folder beside a recipe's .pte, with its tokenizer or processor."""

import tempfile
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from ..base import folders

if TYPE_CHECKING:
    from .recipe import Recipe


def saved_with(recipe: "Recipe", folder: Path) -> AbstractContextManager[None]:
    """Refuses before the block if a user's file is in the way, and writes the folder if the block succeeds."""
    return folders.saved_with(folder, files_of(recipe), "the model's tokenizer or processor")


def files_of(recipe: "Recipe") -> dict[str, bytes]:
    from .checkpoint import quietly

    with tempfile.TemporaryDirectory() as temporary, quietly():
        for each in recipe.companions:
            each.save_pretrained(temporary)
        return {name: path.read_bytes() for name, path in folders.files_in(Path(temporary)).items()}
