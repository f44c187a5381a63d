"""Picks an algorithm for each convolution: the least time that the file's size limit allows."""

from __future__ import annotations

import heapq
import itertools
from dataclasses import dataclass, replace

from xdsl.ir import Operation

from ...dialects import xnnpack
from ...dialects.blob import Blob
from ...dialects.constant import blob_of, blobs_in, known
from ...dialects.dtypes import F32
from ...dialects.errors import Declined, require
from ...dialects.sizes import bounds, largest, static
from ...dialects.types import Value, dtype, is_encoded, shape
from ..patterns import Options, PatternPass, Patterns, Rewriter, matched
from .cost import Choice, choices, nanoseconds
from .problem import Direct, Problem, moving
from .targets import resolve

patterns = Patterns()

GROWTH, LEAST_ALLOWANCE = 0.35, 8_000_000
"""A file may exceed its weights by this fraction of them, or by this many bytes if that is more."""
_BYTES_PER_NODE = 300
_RESERVE = 0.95
"""The rest of the allowance is left for the program itself and for folded constants."""


def problem_of(node: xnnpack.Convolution) -> Problem:
    matched(dtype(node.input) is F32 and not any(map(is_encoded, (*node.operands, node.result))))
    batch, *image, _ = shape(node.input)
    (height, width), (rows, columns), (top, _, _, left) = static(image), static(shape(node.result)[1:3]), node.padding
    # A varying batch is tuned for the middle of its range, on a logarithmic scale.
    typical = round((max(bounds(batch)[0], 1) * largest(batch)) ** 0.5)
    channels = (node.group_input_channels, node.group_output_channels, node.groups)
    return Problem(
        typical, (height, width), (rows, columns), *channels, node.kernel, node.stride, node.dilation, (top, left)
    )


def _choices(p: Problem, options: Options) -> list[Choice]:
    return choices(p, resolve(options.target), options.exact_nonfinite)


def _filter_and_bias(node: xnnpack.Convolution) -> tuple[Blob, Blob | None]:
    filter = known(node.filter, "the filter")
    return filter.permute((3, 1, 2, 0)) if isinstance(node, xnnpack.DepthwiseConv2d) else filter, blob_of(node.bias)


def _clamped(b: Rewriter, result: Value, node: xnnpack.Convolution) -> Value:
    limits = node.output_min, node.output_max
    return result if limits == (None, None) else b.clamp(result, *limits)


def plan(root: Operation, options: Options) -> dict[xnnpack.Convolution, Choice]:
    """Starts from the quickest choices that grow nothing, and spends the allowance where a byte saves the most time."""
    frontiers: dict[xnnpack.Convolution, list[Choice]] = {}
    for node in root.walk():
        if isinstance(node, xnnpack.Conv2d | xnnpack.DepthwiseConv2d):
            try:
                frontiers[node] = _choices(problem_of(node), options)
            except Declined:
                continue
    chosen = {node: frontier[0] for node, frontier in frontiers.items()}
    allowance = _RESERVE * max(GROWTH * sum(blob.nbytes for blob in set(blobs_in(root))), LEAST_ALLOWANCE)
    steps: list[tuple[float, int, int, xnnpack.Convolution, Choice, Choice]] = []
    tiebreak = itertools.count()

    def size(node: xnnpack.Convolution, choice: Choice) -> int:
        stored = dtype(node.filter) if choice is frontiers[node][0] else F32
        return choice.weights * stored.itemsize + choice.nodes * _BYTES_PER_NODE

    def offer_steps(node: xnnpack.Convolution) -> None:
        now = chosen[node]
        for choice in frontiers[node]:
            if choice.nanoseconds < now.nanoseconds:
                added = size(node, choice) - size(node, now)
                gain = (now.nanoseconds - choice.nanoseconds) / max(added, 1)
                heapq.heappush(steps, (-gain, next(tiebreak), added, node, now, choice))

    for node in chosen if options.optimize == "speed" else ():
        allowance -= chosen[node].nodes * _BYTES_PER_NODE
        offer_steps(node)
    while steps:
        _, _, added, node, start, choice = heapq.heappop(steps)
        if chosen[node] is start and added <= allowance:
            chosen[node], allowance = choice, allowance - added
            offer_steps(node)
    return chosen


@patterns.on(xnnpack.Conv2d, xnnpack.DepthwiseConv2d)
def convolution_by_plan(node: xnnpack.Convolution, b: Rewriter) -> Value:
    """Patches, Winograd, bands, groups apart or blocks of taps, as the cost model chose."""
    if plan not in b.memo:
        b.memo[plan] = plan(b.root, b.options)
    algorithm = matched(b.memo[plan].get(node)).algorithm
    require(algorithm != Direct(), "XNNPACK's own convolution is the quickest")
    return _clamped(b, algorithm.build(b, problem_of(node), node.input, *_filter_and_bias(node)), node)


@patterns.on(xnnpack.ConvTranspose2d)
def transposed_convolution_by_phases(node: xnnpack.ConvTranspose2d, b: Rewriter) -> Value:
    """The outputs at one position modulo the stride are a plain convolution with every stride-th tap, reversed."""
    p, target = problem_of(node), resolve(b.options.target)
    require(p.dilation == (1, 1) and all(k >= s for k, s in zip(p.kernel, p.stride)), "some outputs meet no tap")
    (down, across), channels = p.stride, p.groups * p.outputs
    size = (-(-p.size[0] // down), -(-p.size[1] // across))
    phases: list[tuple[Problem, list[range]]] = []
    for position in itertools.product(range(down), range(across)):
        phase, taps = replace(p, size=size, stride=(1, 1)), []
        for axis, stride in enumerate(p.stride):
            shift, first = divmod(position[axis] + p.before[axis], stride)
            taps.append(range(first, p.kernel[axis], stride))
            phase = phase.along(axis, kernel=len(taps[-1]), before=len(taps[-1]) - 1 - shift)
            require(-phase.before[axis] < p.image[axis], "some outputs meet no input")
        phases.append((phase, taps))
    best = [_choices(phase, b.options)[0] for phase, _ in phases]
    joining = moving("copy", 2 * p.pixels * channels, p.pixels)
    direct = nanoseconds(Direct().work(replace(p, size=p.image)), target.rates)
    split = sum(choice.nanoseconds for choice in best) + nanoseconds(joining, target.rates) * target.caution
    require(split < direct, "XNNPACK's own transposed convolution is the quickest")

    filter, bias = _filter_and_bias(node)
    results = []
    for (phase, taps), choice in zip(phases, best):
        dims = (channels, *phase.kernel, p.inputs)
        part = Blob.derive(dims, filter.dtype, lambda w, t=taps: w[:, t[0][::-1]][:, :, t[1][::-1]], filter)
        results.append(choice.algorithm.build(b, phase, node.input, part, bias))
    rows = [b.cat(results[row * across : (row + 1) * across], 3) for row in range(down)]
    whole = b.reshape(b.cat(rows, 2), (shape(node.input)[0], size[0] * down, size[1] * across, channels))
    return _clamped(b, b.narrow(b.narrow(whole, 1, 0, p.size[0]), 2, 0, p.size[1]), node)


@dataclass(frozen=True)
class ChooseConvolutions(PatternPass):
    """Gives each float convolution the algorithm that the target's cost model expects to be quickest."""

    name = "choose-convolutions"
    patterns = patterns
