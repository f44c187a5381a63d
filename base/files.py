"""Writing files so that nothing is lost: not by a failure, not by another process, and not by a slip in a name."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import CompileError

_GROUP_BITS = 0o070


@contextmanager
def replacing(path: str | os.PathLike[str], like: Path | None = None) -> Iterator[Path]:
    """Give a temporary path beside `path`, and rename it to `path` if the block succeeds.

    The file keeps its permissions. A new one gets those of the file `like`, if there is one.
    """
    if is_special(Path(path)):
        yield Path(path)
        return
    target = Path(path).resolve()  # a link stays a link
    temporary = target.with_name(f".{secrets.token_hex(6)}.tmp")
    try:
        yield temporary
        if model := _first_file(target, like):
            _copy_permissions(model, temporary)
        temporary.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error
    finally:
        temporary.unlink(missing_ok=True)


def creation_mode(path: Path, like: Path | None = None) -> int:
    """For the temporary file of `replacing`: nobody else may open it before it has its permissions."""
    return 0o600 if _first_file(path, like) else 0o666


def _first_file(*paths: Path | None) -> Path | None:
    return next((each for each in paths if each and each.is_file()), None)


def _copy_permissions(model: Path, file: Path) -> None:
    shutil.copystat(model, file)  # with its access control list
    os.utime(file)
    wanted, found = model.stat(), file.stat()
    if wanted.st_gid != found.st_gid:
        try:
            os.chown(file, -1, wanted.st_gid)
        except OSError:  # what one group was allowed must not pass to another
            file.chmod(wanted.st_mode & ~_GROUP_BITS)
    if wanted.st_uid != found.st_uid:
        with suppress(OSError):  # only root may
            os.chown(file, wanted.st_uid, -1)


def write_bytes(path: str | os.PathLike[str], data: bytes, like: Path | None = None) -> None:
    """Replace a file. On Linux the new one has no name until it is whole, so that not even a kill leaves a part."""
    with replacing(path, like) as temporary:
        mode = creation_mode(Path(path), like)
        try:
            unnamed = os.open(temporary.parent, os.O_TMPFILE | os.O_WRONLY, mode)
            with open(unnamed, "wb") as stream:
                stream.write(data)
                stream.flush()
                os.link(f"/proc/self/fd/{unnamed}", temporary, src_dir_fd=unnamed)  # with a dir_fd, it follows links
        except (AttributeError, OSError):
            with open(temporary, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
                stream.write(data)


def is_special(path: Path) -> bool:
    """Whether this is a device or a pipe, such as /dev/null, which must be written to and never replaced."""
    return path.exists() and not (path.is_file() or path.is_dir())


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """For reading a file and writing it back, while other processes and threads that do so wait."""
    from filelock import FileLock

    if is_special(path):
        yield
        return
    target = path.resolve()
    if not target.parent.is_dir():  # filelock would make it
        raise FileNotFoundError(2, "its folder does not exist", os.fspath(path))
    lock = target.with_name(f".{target.name}.lock")
    with FileLock(lock):
        try:
            yield
        finally:
            with suppress(OSError):  # whoever waits sees that it is gone, and makes another; Windows removes it later
                lock.unlink()


def require_apart(outputs: Iterable[Path | None], inputs: Iterable[Path | None] = ()) -> None:
    """Raises CompileError if an output is an input or another output, under whatever name or link."""
    read = {_identity(each): each for each in inputs if each}
    written: set[object] = set()
    for output in (each for each in outputs if each and not is_special(each)):
        if (identity := _identity(output)) in read:
            raise CompileError(f"{output}: the output would replace the input {read[identity].name}; name another")
        if identity in written:
            raise CompileError(f"{output}: two outputs would go to the same file; name another for one of them")
        written.add(identity)


def _identity(path: Path) -> object:
    if not path.exists():
        return os.path.normcase(os.path.realpath(path))
    status = path.stat()
    return status.st_dev, status.st_ino
