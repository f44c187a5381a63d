"""The order in which to lower the precision of layers: the most gain for the error first."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..transforms.quantization.plans import FLOAT
from ..transforms.quantization.sites import Key, Site
from . import costs
from .sensitivity import Estimates

_TIME_PER_BYTE = 1e-4
"""Far less than reading a byte takes. Among plans that are as quick, it prefers the smaller file."""


class _Option(NamedTuple):
    squared_error: float
    cost: float
    scheme: str


@dataclass(frozen=True)
class Path:
    """From float to the cheapest plan. Each step gives another scheme to the layers that have one weight."""

    layers: Sequence[Key]
    steps: Sequence[tuple[Sequence[Key], str]]

    def after(self, count: int) -> dict[Key, str]:
        return dict.fromkeys(self.layers, FLOAT) | {key: scheme for keys, scheme in self.steps[:count] for key in keys}


def path_of(free: Sequence[Site], estimates: Estimates, offered: Mapping[Key, set[str]], by_size: bool) -> Path:
    sharing: defaultdict[str, list[Site]] = defaultdict(list)
    for site in free:
        sharing[site.weight.digest if site.weight else ""].append(site)
    steps: list[tuple[float, list[Key], str]] = []
    for group in sharing.values():
        options = []
        for scheme in sorted({FLOAT}.union(set.intersection(*(offered[site.key] for site in group)))):
            each = [estimates[site.key][scheme] for site in group]
            size, time = costs.weight_bytes(group[0], scheme), sum(one.time for one in each)
            cost = size if by_size else time + _TIME_PER_BYTE * size
            options.append(_Option(sum(one.squared_error for one in each), cost, scheme))
        steps += [(price, [site.key for site in group], scheme) for price, scheme in _hull(options)]
    steps.sort(key=lambda step: step[0])
    return Path([site.key for site in free], [(keys, scheme) for _, keys, scheme in steps])


def _hull(options: Sequence[_Option]) -> Iterator[tuple[float, str]]:
    """From float on, the options that are best at some price, each with the squared error that a unit saved costs."""
    (now,) = (each for each in options if each.scheme == FLOAT)
    price = 0.0
    while cheaper := [each for each in options if each.cost < now.cost]:
        prices = {each: (each.squared_error - now.squared_error) / (now.cost - each.cost) for each in cheaper}
        now = min(prices, key=prices.__getitem__)
        price = max(price, prices[now])
        yield price, now.scheme
