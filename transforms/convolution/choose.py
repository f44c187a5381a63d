"""Picks an algorithm for each convolution: the least time that the file's size limit allows."""

import contextlib
import heapq
import itertools
from dataclasses import dataclass, field, replace
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ...base.errors import Declined
from ...dialects import xnnpack
from ...dialects.aten import AtenOp
from ...dialects.constants.blob import Blob
from ...dialects.dtypes import F16, F32
from ...dialects.prim.checks import exactness
from ...dialects.prim.constant import BlobAttr, blob_of, blobs_in
from ...dialects.sizes import Dim, bounds, largest, product, static
from ...dialects.types import Value, dtype, is_encoded, shape
from ...ir.liveness import all_ops
from ...targets.cpus import resolve
from ..analysis.layers import Layer
from ..analysis.weights import computes_in_half, data_of
from ..rewrite import Options, PatternPass, Patterns, Rewriter, matched, per_sweep, require, sole_producer
from .cost import Choice, choices
from .problem import TO_NHWC, Algorithm, Direct, Problem
from .splitting import Widened, widened
from .timings import Timings, model_key
from .work import copy_work, relative_cost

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
    """The rows of a linear layer are the pixels of an image, or single pixels if their number varies."""
    if isinstance(op, xnnpack.Conv2d | xnnpack.DepthwiseConv2d):
        return problem_of(op), op.filter
    layer = Layer.of(op)
    rows = product(shape(layer.op.input)[:-1])
    matched(layer.channel_axis == -1 and layer.op.weight.has_one_use() and min(layer.inputs, layer.outputs) > 1)
    batch, image = (1, (1, rows)) if isinstance(rows, int) else (_typical(rows), (1, 1))
    return Problem(batch, image, image, layer.inputs, layer.outputs), layer.op.weight


def problem_of(node: xnnpack.Convolution) -> Problem:
    matched(dtype(node.input) is F32 and not any(map(is_encoded, (*node.operands, node.result))))
    batch, *image, _ = shape(node.input)
    (height, width), (rows, columns), (top, _, _, left) = static(image), static(shape(node.result)[1:3]), node.padding
    channels = (node.group_input_channels, node.group_output_channels, node.groups)
    geometry = (node.kernel, node.stride, node.dilation, (top, left))
    source = sole_producer(node.input, "aten.permute")
    is_planar = bool(source) and source.dims == TO_NHWC
    return Problem(_typical(batch), (height, width), (rows, columns), *channels, *geometry, is_planar)


def planned_layers(root: Operation, options: Options) -> dict[Operation, tuple[Problem, Value]]:
    """The layers that have a choice of algorithm, each with its filter. The cost model knows f32 kernels alone."""
    found = {}
    for op in all_ops(root):
        if op.name not in _PLANNED or exactness(op.parent):
            continue
        if not (dtype(op.operands[1]) is F16 and computes_in_half(op, options)):
            with contextlib.suppress(Declined):
                found[op] = _problem_and_filter(op)
    return found


def _frontiers(problems: list[Problem], options: Options, timings: Timings | None) -> list[list[Choice]]:
    """By measured times if there are any, unless the whole model was found no quicker with them."""
    choices_of = timings.choices if timings and timings.models.get(model_key(problems, options), True) else choices
    return [choices_of(p, resolve(options.target), options.exact_nonfinite) for p in problems]


def _filter_and_bias(node: xnnpack.Convolution) -> tuple[Blob, Blob | None]:
    filter = data_of(node.filter)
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
    layers = planned_layers(root, options)
    frontiers = dict(zip(layers, _frontiers([problem for problem, _ in layers.values()], options, Timings.of(root))))
    chosen = {node: frontier[0] for node, frontier in frontiers.items()}
    allowance = _RESERVE * max(
        GROWTH * sum(each.data.nbytes for each in set(map(BlobAttr, blobs_in(root)))), LEAST_ALLOWANCE
    )
    steps: list[tuple[float, int, int, Operation, Choice, Choice]] = []
    tiebreak = itertools.count()

    def size(node: Operation, choice: Choice) -> int:
        element = dtype(layers[node][1]) if choice is frontiers[node][0] else F32
        return choice.weights * element.itemsize + choice.nodes * _BYTES_PER_NODE

    def offer_steps(node: Operation) -> None:
        now = chosen[node]
        for choice in frontiers[node]:
            if choice.cost < now.cost:
                added = size(node, choice) - size(node, now)
                gain = (now.cost - choice.cost) / max(added, 1)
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
def linear_on_wide_tiles(op: AtenOp, b: Rewriter) -> Value:
    """A few more output columns, all zero, keep XNNPACK on its fast kernel. So does writing it as a convolution."""
    plan, layer = _planned(b, op), Layer.of(op)
    if not isinstance(plan, Widened):
        filter = layer.weight.reshape((layer.outputs, 1, 1, layer.inputs))
        return plan.build(b, _problem_and_filter(op)[0], op.input, filter, layer.bias)
    weight = b.constant(widened(layer.weight, plan.outputs))
    bias = layer.bias and b.constant(widened(layer.bias, plan.outputs))
    return b.narrow(b.linear(op.input, weight, bias), -1, 0, layer.outputs)


@patterns.on(xnnpack.ConvTranspose2d)
def transposed_convolution_by_phases(node: xnnpack.ConvTranspose2d, b: Rewriter) -> Value:
    """The outputs at one position modulo the stride are a plain convolution with every stride-th tap, reversed."""
    matched(not exactness(b.block))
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
    best = [choices(phase, target, b.options.exact_nonfinite)[0] for phase, _ in phases]
    joining = copy_work("copy", 2 * p.pixels * channels, p.pixels)
    split = sum((choice.algorithm.work(phase) for (phase, _), choice in zip(phases, best)), joining)
    direct = Direct().work(p)  # measured: it visits every tap for every output, also those that meet no input
    require(relative_cost(split, direct, target), "XNNPACK's own transposed convolution is the quickest")

    filter, bias = _filter_and_bias(node)
    results = []
    for (phase, taps), choice in zip(phases, best):
        dims = (channels, *phase.kernel, p.inputs)
        part = Blob.derive(dims, filter.dtype, lambda w, t=taps: w[:, t[0][::-1]][:, :, t[1][::-1]], filter)
        results.append(choice.algorithm.build(b, phase, node.input, part, bias))
    rows = [b.cat(results[row * across : (row + 1) * across], 3) for row in range(down)]
    whole = b.reshape(b.cat(rows, 2), (shape(node.input)[0], size[0] * down, size[1] * across, channels))
    return _finished(b, b.narrow(b.narrow(whole, 1, 0, p.size[0]), 2, 0, p.size[1]), node)


@dataclass(frozen=True)
class ChooseConvolutions(PatternPass):
    """Gives each float convolution the algorithm that is quickest, by the target's cost model or by a tuning file."""

    name = "choose-convolutions"
    patterns = patterns
    tuning_file: str = field(default="", kw_only=True)

    def rewrite(self, module: ModuleOp, options: Options) -> None:
        if self.tuning_file:
            Timings.read(Path(self.tuning_file)).settle(module)
        super().rewrite(module, options)
