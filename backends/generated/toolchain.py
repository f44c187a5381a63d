"""Building a library for Linux with the clang and the linker in the ziglang wheel.

The library links against nothing, not even libc, whose functions it finds in the process that loads it. Zig would
otherwise build a libc and a libc++ of its own, which takes a minute.
"""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from ...base.errors import CompileError
from .build_cache import cached

_COMMON = ("-O2", "-g0", "-fPIC", "-fvisibility=hidden", "-fno-stack-protector", "-fno-sanitize=all")
_C = ("-std=gnu11", "-ffreestanding", "-fbuiltin", "-ffp-contract=on", "-fno-math-errno", "-fno-strict-aliasing")
_CXX = (
    *("-std=c++17", "-w", "-DNDEBUG", "-fno-exceptions", "-fno-rtti", "-ffunction-sections"),
    *("-DC10_USING_CUSTOM_GENERATED_MACROS", "-DET_USE_THREADPOOL", "-DXDSL_KERNELS_PREBUILT"),
    # With the first, a std::variant lies in memory as it does in libstdc++, which the runtime is built with.
    *("-D_LIBCPP_ABI_VARIANT_INDEX_TYPE_OPTIMIZATION", "-D_LIBCPP_VERBOSE_ABORT(...)=__builtin_trap()"),
)
_BASELINE = {"x86_64": ("-march=x86-64", "-mtune=generic"), "aarch64": ("-march=armv8-a",)}
_EXPORTS = ("xdsl_kernels_profile", "xdsl_kernels_digest", "xdsl_kernels_supported")
_LINK = ("-shared", "--strip-all", "--gc-sections", "--eh-frame-hdr", "-znow", "-znodelete", "-znoexecstack")
_SHIM_HEADERS = ("buffers.h", "delegate.h", "spin_lock.h", "tables.h", "threads.h", "weights.h")


class Source(NamedTuple):
    text: str
    flags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Toolchain:
    architecture: str
    zig: Path
    runtime_headers: Path
    versions: tuple[str, str]

    @staticmethod
    def find(architecture: str) -> "Toolchain":
        if sys.platform != "linux":
            raise CompileError(
                "the library of generated kernels is built only on Linux; "
                "here, build the sources in NAME.kernels with their CMakeLists.txt"
            )
        zig, zig_version = _installed("ziglang", "ziglang/zig", "a C compiler", "'xdsl-xnnpack[kernels]'")
        headers, version = _installed("executorch", "executorch/include", "the runtime's headers", "executorch")
        return Toolchain(architecture, zig, headers, (zig_version, version))

    def library(
        self,
        sources: Sequence[Source],
        headers: Mapping[str, str],
        shim: Mapping[str, str],
        exports: Sequence[str] = _EXPORTS,
    ) -> Path:
        """A shared library in the cache, from C `sources` and the C++ files of the `shim`."""

        def build(folder: Path) -> Path:
            _write(folder, {**headers, "exports": f"{{ global: {'; '.join(exports)}; local: *; }};"})
            with ThreadPoolExecutor(processors()) as pool:
                objects = [pool.submit(self._shim_object, name, text, headers) for name, text in shim.items()]
                objects += [pool.submit(self._object, folder, f"{at}.c", each) for at, each in enumerate(sources)]
            inputs = [os.fspath(each.result()) for each in objects]
            self._run(folder, "ld.lld", *_LINK, "--version-script=exports", "-o", "library.so", *inputs)
            return folder / "library.so"

        return cached((self._settings, sources, headers, shim, exports), ".so", build)

    @property
    def _settings(self) -> object:
        return self.architecture, self.versions, _COMMON, _C, _CXX, _BASELINE, _LINK

    def _object(self, folder: Path, name: str, source: Source) -> Path:
        """`zig clang` is clang itself. It starts sooner than `zig cc`, and keeps no cache of its own."""
        _write(folder, {name: source.text})
        target = f"--target={self.architecture}-linux-gnu", *_BASELINE[self.architecture]
        includes = "-nostdinc", "-isystem", os.fspath(self.zig.with_name("lib") / "include")
        self._run(folder, "clang", *target, *includes, *_COMMON, *_C, *source.flags, "-c", name, "-o", f"{name}.o")
        return folder / f"{name}.o"

    def _shim_object(self, name: str, text: str, headers: Mapping[str, str]) -> Path:
        files = {name: text, **{each: headers[each] for each in _SHIM_HEADERS}}

        def build(folder: Path) -> Path:
            _write(folder, files)
            target = "-target", f"{self.architecture}-linux-gnu", "-mcpu=baseline"
            c10 = self.runtime_headers / "executorch/runtime/core/portable_type/c10"
            includes = f"-I{self.runtime_headers}", f"-I{c10}", f"-ffile-prefix-map={self.runtime_headers}=."
            self._run(folder, "c++", *target, *includes, *_COMMON, *_CXX, "-c", name, "-o", "shim.o")
            return folder / "shim.o"

        return cached((self._settings, files), ".o", build)

    def _run(self, folder: Path, *arguments: str) -> None:
        # Without the user's environment, where a variable such as CPATH would change what is built.
        environment = {name: os.fspath(folder) for name in ("ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR", "TMPDIR")}
        try:
            done = subprocess.run(
                [self.zig, *arguments], cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True
            )
        except OSError as error:
            raise CompileError(f"the C compiler {self.zig} cannot be started: {error.strerror}") from None
        if done.returncode:
            log = done.stderr.decode(errors="replace").strip()[:4000]
            raise CompileError(f"the C compiler failed on the generated kernels (exit code {done.returncode}):\n{log}")


def processors() -> int:
    return len(os.sched_getaffinity(0))


def _installed(package: str, path: str, what: str, requirement: str) -> tuple[Path, str]:
    """A file of a package, and the package's version, without importing it."""
    try:
        distribution = metadata.distribution(package)
        if (found := Path(str(distribution.locate_file(path))).absolute()).exists():
            return found, distribution.version
    except metadata.PackageNotFoundError:
        pass
    raise CompileError(f"generated kernels need {what} from the package {package}: pip install {requirement}")


def _write(folder: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, "utf-8")
