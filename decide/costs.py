"""What a layer costs under each scheme: in the file, and in time on a target."""

import json
import math
from collections.abc import Sequence
from functools import cache
from statistics import geometric_mean

from ..targets.cpus import PROFILES, Profile, resolve
from ..transforms.analysis.weights import can_compute_in_half
from ..transforms.convolution.cost import choices
from ..transforms.convolution.problem import Direct, Problem
from ..transforms.convolution.work import copy_work, cost, product_work, times
from ..transforms.quantization.plans import DYNAMIC, DYNAMIC_7, FLOAT, FP16, INT4, ROTATED, STATIC, STATIC_7
from ..transforms.quantization.rounding import GROUP
from ..transforms.quantization.sites import Site
from ..transforms.rewrite import Options

_BYTES_PER_WEIGHT = {FLOAT: 4, FP16: 2, INT4: 0.5 + 2 / GROUP, ROTATED: 0.5}
_DYNAMIC = DYNAMIC, DYNAMIC_7, INT4, ROTATED
_WITH_8_BITS = {STATIC_7: STATIC, DYNAMIC_7: DYNAMIC}
_STREAMING = {"nanoseconds": 0.05, "instructions": 0.3}
"""For each byte of weights, which in a whole model do not stay in the cache: 20 GB/s, or six instructions a ns."""
_MOST_GROWTH = 2
"""About as much larger as the allowance for Winograd lets a filter be."""


@cache
def _ratios(profile: str, kernels: str, scheme: str) -> dict[str, float] | None:
    """The time of a scheme's kernels over that of the float ones, from benchmarks/fit_schemes.py.

    Generated kernels that have not been measured count as XNNPACK's, and 7 bits as 8.
    """
    table = json.loads((PROFILES / "schemes.json").read_bytes())
    own = table.get(f"{profile}, {kernels}", table[profile])
    return own.get(scheme) or own.get(_WITH_8_BITS.get(scheme, scheme))


def gains_from_seven_bits(options: Options) -> bool:
    """Only generated kernels do, on an x86 CPU without VNNI."""
    return options.kernels == "generated" and "avx2" in [each.name for each in resolve(options.target).profiles]


def weight_bytes(site: Site, scheme: str) -> int:
    if site.weight is None:
        return 0
    return min(round(site.weight.size * _BYTES_PER_WEIGHT.get(scheme, 1)), site.weight.nbytes)


def time(site: Site, scheme: str, input: Sequence[int], result: Sequence[int], options: Options) -> float:
    """For one call on these shapes, in the unit of the target's profiles. A lookup in a table counts as free."""
    if site.is_table or site.weight is None or not math.prod(result):
        return 0.0
    target, p = resolve(options.target), _problem(site, result)
    float_choices = choices(p, target, options.exact_nonfinite)[: None if options.optimize == "speed" else 1]
    affordable = [each for each in float_choices if each.weights <= _MOST_GROWTH * p.weights] or float_choices
    in_half = options.precision == FP16 and can_compute_in_half(options)
    is_generated = options.kernels == "generated"

    def on(profile: Profile) -> float:
        streaming, ratios = _STREAMING[profile.unit], _ratios(profile.name, options.kernels, scheme)
        if is_generated:  # they read a weight as it is stored, and transform a filter as they go
            in_float = min(cost(each.algorithm.work(p), profile) for each in float_choices)
            if scheme == FLOAT or (scheme == FP16 and not in_half):
                return in_float + streaming * weight_bytes(site, scheme)
        else:
            in_float = cost(affordable[-1].algorithm.work(p), profile)
            if scheme == FLOAT:
                return in_float + streaming * 4 * affordable[-1].weights
        if ratios is None or (scheme == FP16 and not in_half):  # it is widened as it loads
            return cost(Direct().work(p), profile) + streaming * 4 * p.weights
        product = times(p.groups, product_work(p.pixels, p.taps * p.inputs, p.outputs))
        kernel, work = ("depthwise", Direct().work(p)) if p.is_depthwise else ("product", product)
        rounding = cost(copy_work("arithmetic", math.prod(input), nodes=2), profile) if scheme in _DYNAMIC else 0
        on_integers = ratios.get(kernel, 1) * cost(work, profile) + rounding
        may_use_winograd = is_generated and target.name == "avx2" and not p.is_depthwise and p.taps > 1
        arithmetic = min(on_integers, in_float) if may_use_winograd else on_integers
        return arithmetic + streaming * weight_bytes(site, scheme)

    return geometric_mean(map(on, target.profiles))


def _problem(site: Site, result: Sequence[int]) -> Problem:
    """Anything but a plain convolution on one or two axes counts as the matrix product with as many multiplications."""
    assert site.weight is not None
    g, (first, second, *_) = site.geometry, (*site.weight.shape, 1)
    if g is None or g.transposed or g.count > 2:
        outputs = first if g is None else result[-g.count - 1]
        rows = 1, max(math.prod(result) // outputs, 1)
        return Problem(1, rows, rows, site.weight.size // outputs, outputs)
    batch, (height, width), g = math.prod(result[: -g.count - 1]), (1, *result[-g.count :])[-2:], g.as_2d()
    image = [(n - 1) * g.stride[i] + g.reach(i) - g.before[i] - g.after[i] for i, n in enumerate((height, width))]
    pairs = ((each[0], each[1]) for each in (g.kernel, g.stride, g.dilation, g.before))
    return Problem(batch, (image[0], image[1]), (height, width), second, first // g.groups, g.groups, *pairs)  # pyright: ignore
