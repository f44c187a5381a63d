"""What an algorithm does, counted by kind, and what that costs on a target."""

from collections import Counter
from statistics import geometric_mean
from typing import NamedTuple

from ...targets.cpus import Profile, Target, Tile

CACHE_ELEMENTS = 128 << 10
"""About as many floats as a core's own cache holds."""
_NODE_HANDICAP = {"nanoseconds": 1500, "instructions": 4000}
"""Charged for each node beyond its run time on one thread: it also costs loading and waking threads."""


class Product(NamedTuple):
    """Its cost depends on the tile of the CPU's kernel."""

    rows: int
    depth: int
    columns: int
    taps: int
    """For XNNPACK's convolution kernel, which follows a pointer for each; 0 for a plain matrix product."""


Work = Counter[str | Product]


def rounded_up(count: int, unit: int) -> int:
    return -(-count // unit) * unit


def times(count: int, work: Work) -> Work:
    return Counter({kind: count * amount for kind, amount in work.items()})


def copy_work(kind: str, elements: int, rows: int = 0, nodes: int = 1) -> Work:
    """`nodes` passes that write `elements` in all, in `rows` contiguous runs."""
    spilled = elements if elements > nodes * CACHE_ELEMENTS else 0
    return Counter({kind: elements, f"{kind}_row": rows, "beyond_cache": spilled, "node": nodes})


def product_work(rows: int, depth: int, columns: int, taps: int = 0, nodes: int = 1) -> Work:
    return Counter({Product(rows, depth, columns, taps): 1, "node": nodes})


def takes_narrow_kernel(columns: int, tile: Tile) -> bool:
    """XNNPACK's rule for a matrix product. Its convolution takes that kernel only for less than one tile."""
    unused = -columns % tile.columns
    fits_better = -columns % tile.narrow_columns < unused and unused * 100 > columns
    return tile.narrow_columns < tile.columns and (columns < tile.columns or fits_better)


def amounts(work: Work, tile: Tile) -> Counter[str]:
    """The work in the kinds that a profile has rates for."""
    total: Counter[str] = Counter()
    for kind, count in work.items():
        for name, amount in _in_tiles(kind, tile).items() if isinstance(kind, Product) else [(kind, 1)]:
            total[name] += count * amount
    return total


def _in_tiles(p: Product, tile: Tile) -> dict[str, int]:
    narrow = takes_narrow_kernel(p.columns, tile) and (not p.taps or p.columns < tile.columns)
    outputs = rounded_up(p.rows, tile.rows) * rounded_up(p.columns, tile.narrow_columns if narrow else tile.columns)
    kind, depth = ("narrow_" if narrow else "") + ("direct" if p.taps else "product"), p.depth * max(p.taps, 1)
    return {
        kind: outputs * depth,
        "direct_tap": outputs * p.taps,
        "direct_row": p.rows * p.taps,
        "product_input": p.rows * depth,
        "product_output": outputs,
        "weight": depth * p.columns,
    }


def cost(work: Work, profile: Profile) -> float:
    """In the profile's unit."""
    running = sum(amount * profile.rates[kind] for kind, amount in amounts(work, profile.tile).items() if amount)
    return running + work["node"] * _NODE_HANDICAP[profile.unit]


def relative_cost(new: Work, old: Work, target: Target) -> float | None:
    """The cost of `new` over that of `old`. None unless, beyond its profile's error, some CPU gains and none loses."""
    ratios = {profile: cost(new, profile) / cost(old, profile) for profile in target.profiles}
    gains = any(ratio * (1 + profile.error) < 1 for profile, ratio in ratios.items())
    loses = any(ratio > 1 + profile.error for profile, ratio in ratios.items())
    mean = geometric_mean(ratios.values())
    return mean if gains and not loses and mean < 1 else None
