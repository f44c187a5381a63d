"""Which algorithms suit a convolution, and which of them are worth choosing from."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from ...targets.cpus import Target, Tile
from .im2col import Im2col, PlanarIm2col
from .problem import DEPTHWISE_TAPS, FEW_DEPTHWISE_WEIGHTS, Algorithm, Direct, Problem
from .splitting import Bands, Channels, Groups, Indirect, Taps, Widened
from .winograd import POINT_COUNTS, Winograd
from .work import CACHE_ELEMENTS, cost, relative_cost, rounded_up, takes_narrow_kernel

_MOST_GROUPS = 64
_BAND_COUNTS = (2, 3, 5, 10, 25, 50, 125)


def algorithms(p: Problem, tiles: Sequence[Tile], first_axis: int = 0) -> Iterator[Algorithm]:
    """XNNPACK's own comes first. Output channels may be filled up to the width of one of the tiles."""
    yield Direct()
    if p.is_depthwise:
        in_blocks = [each for each in map(Taps, DEPTHWISE_TAPS[-2:]) if each.applies(p)]
        yield from in_blocks
        if p.taps > DEPTHWISE_TAPS[-2] and p.groups * max(DEPTHWISE_TAPS) > FEW_DEPTHWISE_WEIGHTS:
            count = -(-p.groups * max(DEPTHWISE_TAPS) // FEW_DEPTHWISE_WEIGHTS)
            yield from (Channels(rounded_up(-(-p.groups // count), 16), each) for each in (Direct(), *in_blocks))
        return
    if p.groups > 1:
        if p.groups <= _MOST_GROUPS and first_axis == 0:
            yield from map(Groups, algorithms(replace(p, groups=1), tiles))
    elif first_axis == 0:
        for outputs in sorted({rounded_up(p.outputs, t.columns) for t in tiles if takes_narrow_kernel(p.outputs, t)}):
            yield from (Widened(outputs, each) for each in algorithms(replace(p, outputs=outputs), ()))
    if Indirect.applies(p) and tiles:
        yield Indirect()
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
                inner = algorithms(Winograd.pointwise(p, axis, points), (), axis + 1)
                yield from (Winograd(axis, points, each) for each in inner if not isinstance(each, Bands))


@dataclass(frozen=True)
class Choice:
    algorithm: Algorithm
    cost: float
    """In nanoseconds, or in instructions for an Arm target."""
    weights: int
    nodes: int


def _uses_winograd(algorithm: Algorithm) -> bool:
    wraps_it = isinstance(algorithm, Groups | Widened) and _uses_winograd(algorithm.inner)
    return wraps_it or isinstance(algorithm, Winograd)


def candidates(p: Problem, target: Target, exact: bool) -> list[Algorithm]:
    """`exact` rules out Winograd, which spreads a NaN or an infinity over a whole tile."""
    found = algorithms(p, [profile.tile for profile in target.profiles])
    return [each for each in found if not (exact and _uses_winograd(each))]


def choice(p: Problem, algorithm: Algorithm, cost: float) -> Choice:
    return Choice(algorithm, cost, algorithm.weights(p), algorithm.work(p)["node"])


@lru_cache(maxsize=1024)
def choices(p: Problem, target: Target, exact: bool) -> list[Choice]:
    """The frontier by the cost model."""
    own = Direct().work(p)
    own_cost = cost(own, target.profiles[0])
    found = [choice(p, Direct(), own_cost)]
    for algorithm in candidates(p, target, exact)[1:]:
        work = algorithm.work(p)
        if ratio := relative_cost(work, own, target):
            found.append(Choice(algorithm, ratio * own_cost, algorithm.weights(p), work["node"]))
    return frontier(found)


def frontier(found: Iterable[Choice]) -> list[Choice]:
    """From the smallest file to the least time: each choice is quicker than the one before, and has more weights."""
    kept: list[Choice] = []
    for each in sorted(found, key=lambda each: (each.weights, each.cost)):
        if not kept or each.cost < kept[-1].cost:
            kept.append(each)
    return kept
