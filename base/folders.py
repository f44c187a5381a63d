"""A folder that is written beside a .pte. Users may keep files of their own in it."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from .errors import CompileError
from .files import write_bytes

_LIST = "written-by-xdsl-xnnpack.txt"
_HEADING = "xdsl-xnnpack replaces these files whenever it saves the .pte beside this folder, unless they were edited.\n"
_ENTRY = re.compile(r"^([0-9a-f]{64})  (.+)$", re.MULTILINE)


@contextmanager
def saved_with(folder: Path, new: Mapping[str, bytes], what: str) -> Iterator[None]:
    """Refuses before the block if a user's file is in the way of `what`, and writes the folder if that succeeds."""
    require_ours(folder, what)
    ours = _replaceable(folder, new) if folder.exists() else set()
    yield
    for name, data in new.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_bytes(folder / name, data)
    for name in ours - new.keys():  # they would be read as part of the new contents
        (folder / name).unlink()
    entries = (f"{_digest(data)}  {name}\n" for name, data in sorted(new.items()))
    write_bytes(folder / _LIST, "".join([_HEADING, *entries]).encode())


def require_ours(folder: Path, what: str) -> None:
    """Raises CompileError if there is something of that name that no save wrote."""
    if (folder.exists() or folder.is_symlink()) and not (folder / _LIST).is_file():
        raise CompileError(f"{folder} is in the way of {what}; move it, or name another file")


def _replaceable(folder: Path, new: Mapping[str, bytes]) -> set[str]:
    """The files that an earlier save wrote, and that nobody has changed since."""
    listed = {name: digest for digest, name in _ENTRY.findall((folder / _LIST).read_text("utf-8", "replace"))}
    ours = set()
    for name, path in files_in(folder).items():
        if name in new or name in listed:
            found = _digest(path.read_bytes())
            if found == listed.get(name) or (name in new and found == _digest(new[name])):
                ours.add(name)
            elif name in new:
                cause = "was edited" if name in listed else "may be your own"
                raise CompileError(f"{path} {cause}, and saving would replace it; move it, or name another file")
    return ours


def files_in(folder: Path) -> dict[str, Path]:
    return {each.relative_to(folder).as_posix(): each for each in sorted(folder.rglob("*")) if each.is_file()}


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
