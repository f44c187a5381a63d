"""The compilers, emulator and other wheels that `scripts/install-test-tools` provides."""

import os
import shutil
import sys
from importlib.resources import files
from pathlib import Path

import pytest

FOLDER = Path(sys.prefix, "test-tools")
EMULATOR = FOLDER / "qemu" / "bin" / "qemu-execve-aarch64"


def _missing(what):
    message = f"{what} is missing; scripts/install-test-tools installs it"
    (pytest.fail if os.environ.get("REQUIRE_TEST_TOOLS") else pytest.skip)(message)


def program(name):
    return shutil.which(name) or _missing(Path(name).name)


def wheel(name=None):
    """The `executorch` folder of the installed wheel, or of another one such as "1.5.1-aarch64"."""
    if name is None:
        return Path(files("executorch.runtime")).parent
    folder = FOLDER / f"executorch-{name}" / "executorch"
    return folder if folder.is_dir() else _missing(f"the wheel executorch-{name}")
