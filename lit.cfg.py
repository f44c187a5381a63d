"""Configuration for `lit test`. A lit test is a .mlir file, or a .py file whose name does not start with `test_`."""

import os
import sys
import tempfile
from pathlib import Path

import lit.formats

config = globals()["config"]
root = Path(__file__).parent

config.name = "xdsl-xnnpack"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".py"]
config.test_source_root = str(root)
config.test_exec_root = str(root / "build" / "lit")
config.excludes = [
    "support",
    "Inputs",
    "callers",
    "printing.py",
    "conftest.py",
    "__init__.py",
    *(each.name for each in root.glob("test/**/test_*.py")),
]
config.environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
config.environment["PYTHONPATH"] = str(root / "test")
config.environment["HOME"] = os.environ.get("HOME", tempfile.gettempdir())
config.substitutions += [
    ("%python", sys.executable),
    (
        "XDSL_ROUNDTRIP",
        "xdsl-opt %s --split-input-file --print-op-generic | xdsl-opt --split-input-file | filecheck %s",
    ),
]
config.recursiveExpansionLimit = 2
