"""Picks an algorithm for each convolution: the least time that the file's size limit allows."""

import contextlib
import heapq
import itertools
from dataclasses import replace

from xdsl.ir import Operation

from ...dialects import xnnpack
from ...dialects.aten import AtenOp
from ...dialects.dtypes import F32, DType
from ...dialects.errors import Declined
from ...dialects.prim.constant import blob_of, blobs_in, known
from ...dialects.types import Value, dtype, is_encoded, shape
from ...ir.constants.blob import Blob
from ...ir.sizes import Dim, bounds, largest, product, static
from ...targets.cpus import resolve
from ..analysis.layers import Layer
from ..rewrite import Options, PatternPass, Patterns, Rewriter, matched, per_sweep, require, sole_producer
from .cost import Choice, choices, nanoseconds
from .problem import TO_NHWC, Algorithm, Direct, Problem, copy_work
from .splitting import Widened, widened

patterns = Patterns()

GROWTH, LEAST_ALLOWANCE = 0.35, 8_000_000
"""A file may exceed its weights by this fraction of them, or by this many bytes if that is more."""
_PLANNED = (xnnpack.Conv2d.name, xnnpack.DepthwiseConv2d.name, "aten.linear")
_BYTES_PER_NODE = 300
_RESERVE = 0.95
"""The rest of the allowance is left for the program itself and for folded constants."""


def _typical(size: Dim) -> int:
    """A varying size is tuned for the middle of its range, on a logarithmic scale."""
    return round((max(bounds(size)[0], 1) * largest(size)) ** 0.5)


def _problem_and_filter(op: Operation) -> tuple[Problem, Value]:
    """A linear layer is a convolution of single pixels."""
    if isinstance(op, xnnpack.Conv2d | xnnpack.DepthwiseConv2d):
        return problem_of(op), op.filter
    layer = Layer.of(op)
    rows = _typical(product(shape(layer.op.input)[:-1]))
    matched(layer.channel_axis == -1 and layer.op.weight.has_one_use() and min(layer.inputs, layer.outputs) > 1)
    return Problem(rows, (1, 1), (1, 1), layer.inputs, layer.outputs), layer.op.weight


def problem_of(node: xnnpack.Convolution) -> Problem:
    matched(dtype(node.input) is F32 and not any(map(is_encoded, (*node.operands, node.result))))
    batch, *image, _ = shape(node.input)
    (height, width), (rows, columns), (top, _, _, left) = static(image), static(shape(node.result)[1:3]), node.padding
    channels = (node.group_input_channels, node.group_output_channels, node.groups)
    geometry = (node.kernel, node.stride, node.dilation, (top, left))
    source = sole_producer(node.input, "aten.permute")
    is_planar = bool(source) and source.dims == TO_NHWC
    return Problem(_typical(batch), (height, width), (rows, columns), *channels, *geometry, is_planar)


def _choices(p: Problem, options: Options) -> list[Choice]:
    return choices(p, resolve(options.target), options.exact_nonfinite)


def _filter_and_bias(node: xnnpack.Convolution) -> tuple[Blob, Blob | None]:
    filter = known(node.filter, "the filter")
    return filter.permute((3, 1, 2, 0)) if isinstance(node, xnnpack.DepthwiseConv2d) else filter, blob_of(node.bias)


def _finished(b: Rewriter, result: Value, node: xnnpack.Convolution) -> Value:
    """Hands on the node's output range, and any note for the report, such as why it is not quantized."""
    next(op for op in b.created if isinstance(op, xnnpack.Weighted)).attributes.update(node.attributes)
    limits = node.output_min, node.output_max
    return result if limits == (None, None) else b.clamp(result, *limits)


@per_sweep
def _plan(b: Rewriter) -> dict[Operation, Choice]:
    """Starts from the quickest choices that grow nothing, and spends the allowance where a byte saves the most time."""
    root, options = b.root, b.options
    frontiers: dict[Operation, list[Choice]] = {}
    stored: dict[Operation, DType] = {}
    for node in root.walk():
        if node.name in _PLANNED:
            with contextlib.suppress(Declined):
                problem, filter = _problem_and_filter(node)
                frontiers[node], stored[node] = _choices(problem, options), dtype(filter)
    chosen = {node: frontier[0] for node, frontier in frontiers.items()}
    allowance = _RESERVE * max(GROWTH * sum(blob.nbytes for blob in set(blobs_in(root))), LEAST_ALLOWANCE)
    steps: list[tuple[float, int, int, Operation, Choice, Choice]] = []
    tiebreak = itertools.count()

    def size(node: Operation, choice: Choice) -> int:
        element = stored[node] if choice is frontiers[node][0] else F32
        return choice.weights * element.itemsize + choice.nodes * _BYTES_PER_NODE

    def offer_steps(node: Operation) -> None:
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


def _planned(b: Rewriter, op: Operation) -> Algorithm:
    algorithm = matched(_plan(b).get(op)).algorithm
    require(algorithm != Direct(), "XNNPACK's own kernel is the quickest")
    return algorithm


@patterns.on(xnnpack.Conv2d, xnnpack.DepthwiseConv2d)
def convolution_by_plan(node: xnnpack.Convolution, b: Rewriter) -> Value:
    """im2col, Winograd, bands, groups apart or blocks of taps, as the cost model chose."""
    return _finished(b, _planned(b, node).build(b, problem_of(node), node.input, *_filter_and_bias(node)), node)


@patterns.on("aten.linear")
def linear_with_whole_tiles(op: AtenOp, b: Rewriter) -> Value:
    """A few more output columns, all zero, keep XNNPACK on its fast kernel."""
    matched(isinstance(_planned(b, op), Widened))
    layer = Layer.of(op)
    weight, bias = b.constant(widened(layer.weight)), layer.bias and b.constant(widened(layer.bias))
    return b.narrow(b.linear(op.input, weight, bias), -1, 0, layer.outputs)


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
    joining = copy_work("copy", 2 * p.pixels * channels, p.pixels)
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
    return _finished(b, b.narrow(b.narrow(whole, 1, 0, p.size[0]), 2, 0, p.size[1]), node)


class ChooseConvolutions(PatternPass):
    """Gives each float convolution the algorithm that the target's cost model expects to be quickest."""

    name = "choose-convolutions"
    patterns = patterns
