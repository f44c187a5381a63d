"""Measuring the range of each float value on sample inputs."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from xdsl.dialects.builtin import IntegerAttr, ModuleOp
from xdsl.ir import Operation

from ...base.errors import CompileError
from ...dialects import traits
from ...dialects.constants.blob import Array
from ...dialects.dtypes import F32
from ...dialects.prim.constant import blob_of
from ...dialects.regions import yielded
from ...dialects.types import Value, dtype, is_tensor
from ...interpreter import Machine
from ...ir import methods
from ..quantization import samples
from ..quantization.plans import STATIC
from ..quantization.ranges import BATCHES, NEEDS_DATA, Range, mark_ranges
from ..quantization.schemes import PlannedPass
from ..quantization.sites import MOVES, Site, fixed_scales_pay, sites
from ..rewrite import Options, producer

_BINS = 512
_MOST_HISTOGRAMS = 64
_FRACTIONS = np.linspace(1, 0.2, 41)
_CLIPPING_WEIGHT = 4
"""Clipping errs one way, so its errors add up where those of rounding cancel. New inputs also reach further."""


@dataclass(frozen=True)
class Calibrate(PlannedPass):
    """Runs the model on sample inputs, and marks each op with the ranges that round its f32 results best."""

    name = "calibrate"
    inputs: str = ""
    """A list of tuples of arguments, or a dict of such lists by method, saved with torch.save."""

    def rewrite(self, module: ModuleOp, options: Options) -> None:
        if not (calls := self.calls(module, self.plan_for(module, "", default=STATIC))):
            raise CompileError(NEEDS_DATA)
        clipped = _may_be_clipped(module)
        ranges = _measure(module, calls, clipped) if any(map(_is_static, sites(module))) else {}
        for method in methods.methods(module):
            mark_ranges(method, ranges)
        module.attributes[BATCHES] = IntegerAttr(len(calls), 64)


class _Spread:
    """The extremes of a value, and histograms of its elements other than zero, which every grid holds exactly."""

    def __init__(self) -> None:
        self.low, self.high = math.inf, -math.inf
        self._histograms: list[tuple[Array, Array]] = []

    def add(self, tensor: torch.Tensor, with_histogram: bool) -> None:
        low, high = map(float, tensor.aminmax())
        low, high = (-math.inf, math.inf) if math.isnan(low) else (low, high)
        self.low, self.high = min(self.low, low), max(self.high, high)
        if not (with_histogram and high - low < 1e30):
            return
        counts = torch.histc(tensor, _BINS, low, high).double().numpy()
        if low <= 0 <= high and low < high:
            counts[min(int(-low / (high - low) * _BINS), _BINS - 1)] -= tensor.numel() - int(tensor.count_nonzero())
        self._histograms.append((np.linspace(low, high, _BINS), counts.clip(0)))
        if len(self._histograms) > _MOST_HISTOGRAMS:
            self._histograms = [self._merged()]

    def _merged(self) -> tuple[Array, Array]:
        places, counts = map(np.concatenate, zip(*self._histograms))
        low, high = places.min(), places.max()
        return np.linspace(low, high, 2 * _BINS), np.histogram(places, 2 * _BINS, weights=counts)[0]

    def range(self) -> Range:
        """The one with the least squared error, of clipping and of rounding to 256 steps."""
        if not self._histograms or not 0 < self.high - self.low < 1e30:
            return self.low, self.high
        places, counts = self._merged()
        lows, highs = min(self.low, 0) * _FRACTIONS, max(self.high, 0) * _FRACTIONS
        below, above = (lows[:, None] - places).clip(0) ** 2 @ counts, (places - highs[:, None]).clip(0) ** 2 @ counts
        rounding = counts.sum() * ((highs - lows[:, None]) / 255) ** 2 / 12
        errors = _CLIPPING_WEIGHT * (below[:, None] + above) + rounding
        low, high = np.unravel_index(errors.argmin(), errors.shape)
        return max(self.low, float(lows[low])), min(self.high, float(highs[high]))


def _measure(module: ModuleOp, calls: Sequence[samples.Call], clipped: set[Value]) -> dict[Value, Range]:
    spreads: defaultdict[Value, _Spread] = defaultdict(_Spread)

    def observe(values: Sequence[Value], tensors: Sequence[Any]) -> None:
        for value, tensor in zip(values, tensors):
            if is_tensor(value) and dtype(value) is F32 and not blob_of(value) and tensor.numel():
                spreads[value].add(tensor.detach(), value in clipped)

    machine = Machine(module, lambda op, results: observe(op.results, results))
    for call in calls:
        observe(methods.method_named(module, call.method).args, call.inputs)
        samples.outputs_of(machine, call)
    return {value: spread.range() for value, spread in spreads.items()}


def _is_static(site: Site) -> bool:
    return not site.is_table and fixed_scales_pay(site)


def _may_be_clipped(module: ModuleOp) -> set[Value]:
    """The values that may get fixed scales, but for the model's outputs, where the extremes are often the answer."""
    static = {site.op for site in sites(module) if _is_static(site)}
    found: set[Value] = set()
    ops: list[Operation] = list(module.walk())
    for op in ops:
        if op in static:
            found.update((op.operands[0], *op.results))
        elif op.has_trait(traits.Int8) or op.has_trait(traits.Selects):
            found.update(op.results if found.issuperset(op.operands) else ())
    for value in (each for method in methods.methods(module) for each in yielded(method.body)):
        while move := producer(value, *MOVES):
            value = move.input
        found.discard(value)
    return found
