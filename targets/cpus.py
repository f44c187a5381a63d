"""The CPUs that a file can be tuned for. There is a profile for each family of XNNPACK's kernels."""

import json
import platform
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple, get_args

TargetName = Literal["host", "x86-64", "arm64", "avx2", "avx512", "neon", "neon-dot", "i8mm", "sme"]
TARGET_NAMES: tuple[str, ...] = get_args(TargetName)
FAMILIES = {"x86-64": ("avx2", "avx512"), "arm64": ("neon", "neon-dot", "i8mm", "sme")}
"""Each from the plainest member to the most capable."""
PROFILES = Path(__file__).with_name("profiles")


class Tile(NamedTuple):
    """The part of a matrix product that one call of XNNPACK's kernel computes."""

    rows: int
    columns: int
    narrow_columns: int
    """Of the slower kernel that XNNPACK takes if that leaves fewer columns unused."""


@dataclass(frozen=True, eq=False)
class Profile:
    name: str
    feature: str | None
    """What a CPU needs to run these kernels, in the words of `torch.cpu.get_capabilities`."""
    tile: Tile
    unit: Literal["nanoseconds", "instructions"]
    rates: dict[str, float]
    """The cost of each kind of work that the algorithms count."""
    error: float
    """A predicted gain below this fraction may be none."""


@dataclass(frozen=True, eq=False)
class Target:
    name: str
    family: str
    profiles: tuple[Profile, ...]
    """The CPUs that every choice must suit."""


@cache
def profile(name: str) -> Profile:
    data = json.loads((PROFILES / f"{name}.json").read_bytes())
    return Profile(name, data["feature"], Tile(**data["tile"]), data["unit"], data["rates"], data["error"])


@cache
def resolve(name: str) -> Target:
    name = pinned(name).removeprefix("host:")
    (family,) = (family for family, members in FAMILIES.items() if name in (family, *members))
    return Target(name, family, tuple(map(profile, FAMILIES.get(name, [name]))))


def pinned(name: str) -> str:
    """`host` with what it stands for here, as in `host:avx2`, so that IR means the same on another machine."""
    return f"host:{_host()}" if name == "host" else name


def is_pinned(name: object) -> bool:
    return name in [f"host:{member}" for members in FAMILIES.values() for member in members]


def are_alike(one: str, other: str) -> bool:
    """Whether two targets give the same files."""
    return resolve(one).name == resolve(other).name and is_for_arm(one) == is_for_arm(other)


def host_family() -> str:
    return "x86-64" if platform.machine().lower() in ("x86_64", "amd64") else "arm64"


def is_for_arm(name: str) -> bool:
    """Only a target that is named counts: a file for the `host` may be copied to any processor."""
    return name in ("arm64", *FAMILIES["arm64"])


def has_half_arithmetic(name: str) -> bool:
    """Whether some member has. As a file for the `host` may be copied to any processor, that is taken to have none."""
    return is_for_arm(name) and name != "neon"


def includes_plain_neon(name: str) -> bool:
    """A file for the `host` may be copied to any processor."""
    return name in ("arm64", "neon") or name.startswith("host")


def _host() -> str:
    """torch reads the features with the same library as XNNPACK, so the two agree."""
    import torch

    features, (plainest, *others) = torch.cpu.get_capabilities(), FAMILIES[host_family()]
    return next((name for name in reversed(others) if features.get(profile(name).feature or "")), plainest)
