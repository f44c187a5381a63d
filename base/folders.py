"""A folder that a save writes, such as one beside a .pte. Users may keep files of their own in it."""

import hashlib
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from .errors import CompileError
from .files import write_bytes

_LIST = "written-by-xdsl-xnnpack.txt"
_HEADING = "xdsl-xnnpack replaces these files whenever it saves the model again, unless they were edited.\n"
_ENTRY = re.compile(r"^([0-9a-f]{64})  (.+)$", re.MULTILINE)


@contextmanager
def saved_with(folder: Path, new: Mapping[str, bytes], what: str) -> Iterator[None]:
    """Refuses before the block if a user's file is in the way of `what`, and writes the folder if that succeeds."""
    require_ours(folder, what)
    ours = _replaceable(folder, new) if folder.exists() else set()
    yield
    _write(folder, new, ours)


def save(folder: Path, new: Mapping[str, bytes], what: str) -> None:
    """For a folder that goes with no file. A new one appears only once it is whole, and an empty one is filled."""
    if is_empty(folder):
        _write(folder, {}, set())  # from here on it is ours, whatever fails
    if folder.exists() or folder.is_symlink():
        require_ours(folder, what)
        return _write(folder, new, _replaceable(folder, new))
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as temporary:
        _write(whole := Path(temporary, "folder"), new, set())
        whole.rename(folder)


def is_empty(folder: Path) -> bool:
    return folder.is_dir() and not any(folder.iterdir())


def _write(folder: Path, new: Mapping[str, bytes], ours: set[str]) -> None:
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
