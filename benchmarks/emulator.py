"""Instructions that the stock runtime executes on an emulated Arm CPU. Needs scripts/install-test-tools."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).parent.parent / "test"))

from support import cpp, devices

CPUS = {"neon": "cortex-a53", "neon-dot": "cortex-a76", "i8mm": "neoverse-n2", "sme": "max"}
"""The CPU of qemu that stands for each profile."""


def build_runner() -> None:
    """`instructions` does so itself, but not safely from several threads at once."""
    devices.App(0, cpu=CPUS["neon"]).command()


def instructions(
    profile: str, calls: Sequence[tuple[bytes, Sequence[Any]]], libraries: Sequence[Path] = ()
) -> list[tuple[int, list[Any]]]:
    """For each file and its inputs, the count and the outputs of a second call of `forward` on one thread."""
    with tempfile.TemporaryDirectory() as folder:
        plugin, log = Path(folder, "plugin.so"), Path(folder, "log")
        source = Path(__file__).with_name("native") / "count_instructions.c"
        subprocess.run(["gcc", "-O2", "-shared", "-fPIC", source, "-o", plugin], check=True)
        paths = [Path(folder, f"{index}.pte") for index in range(len(calls))]
        for path, (file, _) in zip(paths, calls):
            path.write_bytes(file)
        emulator, *arguments = devices.App(0, cpu=CPUS[profile]).command()
        flags = "--mark", *(f"--library={each}" for each in libraries)
        command = [emulator, "-plugin", f"{plugin},log={log}", *arguments, *flags, *paths]
        outputs = cpp.run(command, [(i, "forward", inputs) for i, (_, inputs) in enumerate(calls) for _ in range(2)])
        counts = list(map(int, log.read_text().split()))  # two marks for each call
    return list(zip(counts[3::4], outputs[1::2]))
