"""The builds of the runtime that the tests run files on. Unless a device says otherwise, the weights cache is on."""

import platform
from dataclasses import dataclass

from xdsl_xnnpack.targets import runtimes

from . import cpp, tools, wheel

_HOST = platform.machine()


@dataclass(frozen=True)
class Wheel:
    """Python, with the file mapped from a path. All methods share their memory, and load before the first call."""

    share: float
    """The part of the numeric tests that run here."""
    cache: bool = True
    other: str | None = None
    """A wheel to take in place of the installed one."""
    runtime: str = runtimes.DEFAULT
    """The version that files are compiled for."""
    target: str = "host"

    def run(self, paths, calls, share_arenas, libraries=()):
        return wheel.run(paths, calls, self.cache, self.other and tools.wheel(self.other), libraries)


@dataclass(frozen=True)
class App:
    """C++, through `Module`. A method loads at its first call, into memory of its own unless `share_arenas` is set."""

    share: float
    flags: tuple[str, ...] = ()
    other: str | None = None
    runtime: str = runtimes.DEFAULT
    cpu: str | None = None
    """An Arm processor to emulate."""

    @property
    def target(self):
        return "arm64" if self.cpu else "host"

    def command(self):
        if not self.cpu:
            return [cpp.runner("g++", tools.wheel(self.other))]
        runner = cpp.runner("aarch64-linux-gnu-g++", tools.wheel("1.5.1-aarch64"))
        return [tools.program(tools.EMULATOR), "-L", "/usr/aarch64-linux-gnu", "-cpu", self.cpu, runner]

    def run(self, paths, calls, share_arenas, libraries=()):
        flags = [*self.flags, *["--share-arenas"] * share_arenas, *(f"--library={each}" for each in libraries)]
        return cpp.run([*self.command(), *flags, *paths], calls)


DEFAULT = "wheel"
DEVICES = {
    "wheel": Wheel(1),
    "no-cache": Wheel(1 / 8, cache=False),
    "app": App(1 / 8),
    "app-mmap": App(1 / 32, ("--mmap",)),
    "app-buffer": App(1 / 32, ("--buffer",)),
    "app-no-cache": App(0, ("--no-cache",)),
    "cortex-a53": App(0, cpu="cortex-a53"),
    "cortex-a76": App(1 / 16, cpu="cortex-a76"),
    "neoverse-n2": App(0, cpu="neoverse-n2"),
    "sme": App(1 / 16, cpu="max"),
    # This wheel has no C++ libraries and no switch for the cache, but it frees named data as if the cache were on.
    "runtime-1.4": Wheel(1 / 32, cache=False, other=f"1.4.0-{_HOST}", runtime="1.4"),
    "runtime-1.5": App(1 / 32, other=f"1.5.1-{_HOST}", runtime="1.5"),
    "runtime-1.6": App(1 / 32, other=f"1.6.0-{_HOST}", runtime="1.6"),
}

current = DEVICES[DEFAULT]
"""Where `run_file` runs. The `device` fixture sets it."""
