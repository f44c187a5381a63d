"""The cost model: which algorithms suit a convolution, and how long each would take."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from ...targets.cpus import Target
from .im2col import Im2col, PlanarIm2col
from .problem import CACHE_ELEMENTS, Algorithm, Direct, Problem, Work, takes_narrow_kernel
from .splitting import Bands, Groups, Taps, Widened
from .winograd import POINT_COUNTS, Winograd

_MOST_GROUPS = 64
_NODE_HANDICAP = 2000
"""Nanoseconds charged for each node beyond its run time on one thread: it also costs loading and waking threads."""
_BAND_COUNTS = (2, 3, 5, 10, 25, 50, 125)


def algorithms(p: Problem, first_axis: int = 0) -> Iterator[Algorithm]:
    yield Direct()
    if p.is_depthwise:
        yield from filter(lambda taps: taps.applies(p), [Taps()])
        return
    if p.groups > 1:
        if p.groups <= _MOST_GROUPS and first_axis == 0:
            yield from map(Groups, algorithms(replace(p, groups=1)))
    elif first_axis == 0 and takes_narrow_kernel(p.outputs):
        yield from map(Widened, algorithms(Widened.problem(p)))
    if p.groups == 1 and not p.is_product:
        yield Im2col()
        if PlanarIm2col.applies(p):
            yield PlanarIm2col()
        copied = p.pixels * p.taps * p.inputs
        for count in _BAND_COUNTS:
            bands = Bands(count, Im2col())
            if count <= p.size[0] and copied // count > CACHE_ELEMENTS // 4 and bands.applies(p):
                yield bands
    for axis in range(first_axis, 2):
        for points in POINT_COUNTS:
            if Winograd.applies(p, axis, points):
                inner = algorithms(Winograd.pointwise(p, axis, points), axis + 1)
                yield from (Winograd(axis, points, each) for each in inner if not isinstance(each, Bands))


def nanoseconds(work: Work, rates: Mapping[str, float]) -> float:
    return sum(amount * rates[kind] for kind, amount in work.items() if amount)


@dataclass(frozen=True)
class Choice:
    algorithm: Algorithm
    nanoseconds: float
    weights: int
    nodes: int


def _uses_winograd(algorithm: Algorithm) -> bool:
    wraps_it = isinstance(algorithm, Groups | Widened) and _uses_winograd(algorithm.inner)
    return wraps_it or isinstance(algorithm, Winograd)


@lru_cache(maxsize=1024)
def choices(p: Problem, target: Target, exact: bool) -> list[Choice]:
    """From the smallest file to the least time: each choice is quicker than the one before, and has more weights.

    `exact` rules out Winograd, which spreads a NaN or an infinity over a whole tile.
    """
    found = []
    for algorithm in algorithms(p):
        if not (exact and _uses_winograd(algorithm)):
            work = algorithm.work(p)
            time = nanoseconds(work, target.rates) + work["node"] * _NODE_HANDICAP
            caution = 1 if algorithm == Direct() else target.caution
            found.append(Choice(algorithm, time * caution, algorithm.weights(p), work["node"]))
    frontier: list[Choice] = []
    for choice in sorted(found, key=lambda each: (each.weights, each.nanoseconds)):
        if not frontier or choice.nanoseconds < frontier[-1].nanoseconds:
            frontier.append(choice)
    return frontier
