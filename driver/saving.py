"""Writing what a compile gives: the .pte, a .ptd if asked for, and a recipe's tokenizer or processor."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ..dialects.errors import CompileError
from ..emitter import emit, emit_apart, weights_file
from ..ir.files import is_special, write_bytes
from ..recipes import processor_folder

if TYPE_CHECKING:
    from .api import CompileResult

_MARK = "written-by-xdsl-xnnpack.txt"


def companion_folder(result: CompileResult, path: Path) -> Path | None:
    recipe = result._source.recipe
    return processor_folder(path, recipe.task) if recipe and not is_special(path) else None


def save(result: CompileResult, path: Path, weights: Path | None) -> None:
    with _companions(result, companion_folder(result, path)):
        write_bytes(path, result.buffer if weights is None else _save_weights(result, path, weights))


def _save_weights(result: CompileResult, path: Path, weights: Path) -> bytes:
    """Gives the program. The .ptd comes first and only grows, so each program that relied on it still can."""
    if weights.resolve() == path.resolve():
        raise CompileError(f"{path}: the program and its weights need a file each")
    try:
        held = weights_file.read(weights.read_bytes()) if weights.is_file() and weights.stat().st_size else {}
    except ValueError as error:
        raise CompileError(f"{weights}: {error}, and it would be replaced; name another") from None
    if emit(result.module, result._pipeline.debug_info) != result.buffer:
        raise CompileError("the model's weights or the IR have changed since the compile; compile it again")
    name = Path(os.path.relpath(weights, path.parent)).as_posix()
    program, needed = emit_apart(result.module, result._pipeline.debug_info, name)
    if not (held and held.keys() >= needed.keys()):
        write_bytes(weights, weights_file.write(held | {key: each for key, each in needed.items() if key not in held}))
    return program


@contextmanager
def _companions(result: CompileResult, folder: Path | None) -> Iterator[None]:
    """They are written first, and take their place if the block succeeds. An older folder of theirs goes whole."""
    if folder is None or (recipe := result._source.recipe) is None:
        yield
        return
    from ..recipes.checkpoint import quietly

    if folder.exists() and not (folder / _MARK).is_file():
        raise CompileError(
            f"{folder} is in the way of the model's tokenizer or processor; move it, or name another file"
        )
    with tempfile.TemporaryDirectory(".tmp", ".", folder.parent) as temporary, quietly():
        (new := Path(temporary, "new")).mkdir()
        for each in recipe.companions:
            each.save_pretrained(str(new))
        (new / _MARK).write_text("xdsl-xnnpack replaces this folder whenever it saves the .pte beside it.\n")
        yield
        if folder.exists():
            folder.rename(Path(temporary, "old"))
        new.rename(folder)
