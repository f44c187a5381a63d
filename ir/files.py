"""Writing a file so that a failure leaves the old one in place."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a temporary path beside `path`, and rename it to `path` if the block succeeds."""
    if is_special(Path(path)):
        yield Path(path)
        return
    target = Path(path).resolve()  # a link stays a link
    temporary = target.with_name(f".{secrets.token_hex(6)}.tmp")
    try:
        yield temporary
        temporary.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error
    finally:
        temporary.unlink(missing_ok=True)


def write_bytes(path: str | os.PathLike[str], data: bytes) -> None:
    """Replace a file. On Linux the new one has no name until it is whole, so that not even a kill leaves a part."""
    with replacing(path) as temporary:
        try:
            unnamed = os.open(temporary.parent, os.O_TMPFILE | os.O_WRONLY, 0o666)
            with open(unnamed, "wb") as stream:
                stream.write(data)
                stream.flush()
                os.link(f"/proc/self/fd/{unnamed}", temporary, src_dir_fd=unnamed)  # with a dir_fd, it follows links
        except (AttributeError, OSError):
            temporary.write_bytes(data)


def is_special(path: Path) -> bool:
    """Whether this is a device or a pipe, such as /dev/null, which must be written to and never replaced."""
    return path.exists() and not (path.is_file() or path.is_dir())
