"""The folder beside a recipe's .pte, with its tokenizer or processor. Users may keep files of their own in it."""

import hashlib
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ..base.errors import CompileError
from ..base.files import write_bytes

if TYPE_CHECKING:
    from .recipe import Recipe

_LIST = "written-by-xdsl-xnnpack.txt"
_HEADING = "xdsl-xnnpack replaces these files whenever it saves the .pte beside this folder, unless they were edited.\n"
_ENTRY = re.compile(r"^([0-9a-f]{64})  (.+)$", re.MULTILINE)


@contextmanager
def saved_with(recipe: "Recipe", folder: Path) -> Iterator[None]:
    """Refuses before the block if a user's file is in the way, and writes the folder if the block succeeds."""
    new = _files_of(recipe)
    ours = _replaceable(folder, new)
    yield
    for name, data in new.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_bytes(folder / name, data)
    for name in ours - new.keys():  # they would be read as part of the new tokenizer
        (folder / name).unlink()
    entries = (f"{_digest(data)}  {name}\n" for name, data in sorted(new.items()))
    write_bytes(folder / _LIST, "".join([_HEADING, *entries]).encode())


def _files_of(recipe: "Recipe") -> dict[str, bytes]:
    from .checkpoint import quietly

    with tempfile.TemporaryDirectory() as temporary, quietly():
        for each in recipe.companions:
            each.save_pretrained(temporary)
        return {name: path.read_bytes() for name, path in _files_in(Path(temporary)).items()}


def _replaceable(folder: Path, new: dict[str, bytes]) -> set[str]:
    """The files that an earlier save wrote, and that nobody has changed since."""
    if not folder.exists():
        return set()
    if not (folder / _LIST).is_file():
        raise CompileError(
            f"{folder} is in the way of the model's tokenizer or processor; move it, or name another file"
        )
    listed = {name: digest for digest, name in _ENTRY.findall((folder / _LIST).read_text("utf-8", "replace"))}
    ours = set()
    for name, path in _files_in(folder).items():
        if name in new or name in listed:
            found = _digest(path.read_bytes())
            if found == listed.get(name) or (name in new and found == _digest(new[name])):
                ours.add(name)
            elif name in new:
                cause = "was edited" if name in listed else "may be your own"
                raise CompileError(f"{path} {cause}, and saving would replace it; move it, or name another file")
    return ours


def _files_in(folder: Path) -> dict[str, Path]:
    return {each.relative_to(folder).as_posix(): each for each in sorted(folder.rglob("*")) if each.is_file()}


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
