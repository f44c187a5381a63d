"""The library of a file with generated kernels. It is code, so it is loaded only when the caller names it."""

import ctypes
import hashlib
import platform
import struct
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from .releases import installed_runtime

_ELF_HEADER = struct.Struct("<4s14xH20xQ10xHH2x")
"""The magic, the machine, and the offset, size and number of the section headers, which end the file."""
_MACHINES = {62: "x86-64", 183: "arm64"}
_FAMILIES = {"x86_64": "x86-64", "amd64": "x86-64", "aarch64": "arm64", "arm64": "arm64"}
_FOR_THIS_MACHINE = 'to run the model here, compile it with target="host" (--target host)'
_Observer = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)

_loaded: dict[bytes, ctypes.CDLL] = {}
"""By a hash of the file. None is ever unloaded, as the runtime cannot forget a back end."""


class KernelTime(NamedTuple):
    entry: int
    """The delegate call's position among the file's generated ones."""
    step: int
    """The kernel's position in that call."""
    nanoseconds: int


def register(named: Path | None, digest: str | None, file: str) -> None:
    """Loads the library or folder `named`, for a file whose kernels have that digest, or that has none."""
    if named is None:
        if digest:
            folder = Path(file).with_suffix(".kernels") if file.endswith(".pte") else "NAME.kernels"
            raise ValueError(
                f"{file} has generated kernels, whose library is code and is loaded only if you name it: "
                f'pass kernels="{folder}" (--kernels {folder}), the folder that was saved with it'
            )
        return
    path = library_in(named)
    if digest is None:
        return
    library = _open(path)
    if _digest_of(library) != digest:
        raise ValueError(
            f"{path} does not match {file}: it was generated for another model, or with other options; "
            "name the folder that was saved with this file, or save the model again"
        )
    if not library.xdsl_kernels_supported():
        raise ValueError(f"{path}: this CPU lacks the vector instructions that the kernels use; {_FOR_THIS_MACHINE}")


def library_in(named: Path) -> Path:
    """A folder may have been renamed since it was saved."""
    if not named.is_dir():
        named.open("rb").close()
        return named
    found = sorted(named.glob("lib*.so"))
    if (usual := named / f"lib{named.resolve().stem}.so") in found:
        return usual
    if len(found) != 1:
        raise ValueError(f"{named} holds {'several libraries' if found else 'no library'}; name the library itself")
    return found[0]


@contextmanager
def timed(digest: str | None) -> Iterator[list[KernelTime]]:
    """Collects the time of each kernel of that digest that runs meanwhile."""
    times: list[KernelTime] = []
    observer = _Observer(lambda *observed: times.append(KernelTime(*observed)))
    builds = [each for each in _loaded.values() if _digest_of(each) == digest]  # the runtime may use any of them
    for each in builds:
        each.xdsl_kernels_profile(observer)
    try:
        yield times
    finally:
        for each in builds:
            each.xdsl_kernels_profile(None)


def _open(path: Path) -> ctypes.CDLL:
    """From a private copy: the system would give what it loaded from that path before, and crash if that changed."""
    data = path.read_bytes()
    if (key := hashlib.sha256(data).digest()) not in _loaded:
        _require_loadable(data, path)
        installed_runtime()  # with which it registers
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, f"{key.hex()}.so")
            copy.write_bytes(data)
            try:
                library = ctypes.CDLL(str(copy))
            except OSError as error:
                reason = str(error).removeprefix(f"{copy}: ")
                raise ValueError(f"{path} cannot be loaded from its copy in {Path(folder).parent}: {reason}") from None
        library.xdsl_kernels_digest.restype = ctypes.c_char_p
        _loaded[key] = library
    return _loaded[key]


def _require_loadable(data: bytes, path: Path) -> None:
    """The system's loader says that a library for another machine does not exist, and crashes on a part of one."""
    if data.startswith(b"\x7fELF"):
        _, machine, sections, size, count = _ELF_HEADER.unpack_from(data.ljust(_ELF_HEADER.size, b"\xff"))
        if sections + size * count > len(data):
            raise ValueError(f"{path} is truncated or damaged; save the model again")
        built_for, here = _MACHINES.get(machine, "another processor"), _FAMILIES.get(platform.machine().lower())
        if here and built_for != here:
            raise ValueError(f"{path} is built for {built_for}, and this machine is {here}; {_FOR_THIS_MACHINE}")
    if b"xdsl_kernels_digest" not in data:
        raise ValueError(f"{path} is no library of generated kernels; name the folder that was saved with the .pte")


def _digest_of(library: ctypes.CDLL) -> str:
    return library.xdsl_kernels_digest().decode()
