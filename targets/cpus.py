"""The CPUs that a file can be tuned for, and the rates that choices are made by."""

import json
import platform
from dataclasses import dataclass
from functools import cache
from pathlib import Path


@dataclass(frozen=True, eq=False)
class Target:
    name: str
    rates: dict[str, float]
    """Nanoseconds for each kind of work that the algorithms count."""
    caution: float
    """An algorithm replaces XNNPACK's own only if it would win even when this much slower than predicted."""


@cache
def resolve(name: str) -> Target:
    """`host` is x86-64 on such a machine. Any other gets the cautious choices of arm64."""
    if name == "host":
        return resolve("x86-64" if platform.machine().lower() in ("x86_64", "amd64") else "arm64")
    rates = json.loads((Path(__file__).with_name("profiles") / "x86-64.json").read_bytes())["nanoseconds"]
    if name == "x86-64":
        return Target(name, rates, 1.05)
    # Arm has not been timed. The slow kernels belong to one x86 build, so here they are taken to be as quick as its
    # matrix product. What still wins by a wide margin does less arithmetic, which is a gain on any CPU.
    product = rates["product"]
    return Target(name, {**rates, "direct": product, "narrow_product": product, "direct_tap": 2 * product}, 1.4)
