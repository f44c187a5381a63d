"""The versions of ExecuTorch that a file can be compiled for, and what each offers.

Each version is a file in `executorch/` that lists the features it adds: a node, a kernel, or the mending of a fault.
An op names the features that it needs in `runtime_features`.
"""

from __future__ import annotations

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # the command line lists the versions before it imports xDSL
    from xdsl.ir import Operation

DEFAULT = "1.5"


@dataclass(frozen=True)
class Runtime:
    name: str
    features: dict[str, str]
    """With a description of each. Those of all earlier versions are among them."""

    def obstacle(self, op: Operation) -> str | None:
        """Why this version cannot run an op, or None if it can."""
        for feature in _needs(op) - self.features.keys():
            first = next(each for each in known().values() if feature in each.features)
            return f"runtime {self.name} cannot run {first.features[feature]}; runtime {first.name} can"
        return None


def release(version: str) -> tuple[int, ...]:
    """The major and minor number of a version such as 1.5.1."""
    return tuple(map(int, version.split(".")[:2]))


@cache
def known() -> dict[str, Runtime]:
    """By name, oldest first."""
    found: dict[str, Runtime] = {}
    features: dict[str, str] = {}
    for path in sorted(Path(__file__).with_name("executorch").glob("*.toml"), key=lambda path: release(path.stem)):
        features = features | tomllib.loads(path.read_text("utf-8"))["adds"]
        found[path.stem] = Runtime(path.stem, features)
    return found


def named(name: str) -> Runtime:
    if not isinstance(name, str) or name not in known():
        raise ValueError(f"runtime must be one of {', '.join(map(repr, known()))}, not {name!r}")
    return known()[name]


def oldest_for(root: Operation) -> Runtime:
    """The first version that runs every op within `root`."""
    needed = {feature for op in root.walk() for feature in _needs(op)}
    return next(each for each in known().values() if needed <= each.features.keys())


def _needs(op: Operation) -> set[str]:
    return getattr(op, "runtime_features", set)()
