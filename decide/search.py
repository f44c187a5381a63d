"""`quantize="auto"`: the quickest or smallest plan whose file is within a bound on the real runtime.

Estimates put the layers in order, and trial files find how far along that order the bound allows.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp

from ..base.errors import CompileError
from ..base.progress import Show
from ..ir.settings import options_of
from ..runtime.child import Child, RuntimeFailure
from ..runtime.inputs import copied
from ..runtime.pte import signatures_of
from ..runtime.runnable import Runnable
from ..targets.cpus import resolve
from ..transforms.pipeline import Pipeline
from ..transforms.quantization import plans
from ..transforms.quantization.plans import (
    DYNAMIC,
    DYNAMIC_7,
    FIXED_SCALES,
    FLOAT,
    FP16,
    INT4,
    ROTATED,
    STATIC,
    STATIC_7,
    QuantizationPlan,
    with_layers,
)
from ..transforms.quantization.quantizer import quantize
from ..transforms.quantization.samples import carried_calls, has_state
from ..transforms.quantization.schemes import Quantize, unselected
from ..transforms.quantization.sites import Key, sites
from ..transforms.steps import Step, transformed
from . import costs
from .errors import interpreted
from .path import Path, path_of
from .programs import runnable
from .request import Request, held_out
from .sensitivity import Estimates, Sensitivity
from .trials import Confirmation, Judge

_MOST_SCORED = 8
_FINEST = 64
"""Bisection stops within this share of a path."""
_NEAR = 2
_TIMING_SECONDS, _TIMING_ERROR = 3.0, 0.01

Schemes = dict[Key, str]


class Evidence(NamedTuple):
    """What a search measured on the way to its plan."""

    confirmation: Confirmation
    estimates: Estimates


def search(module: ModuleOp, pipeline: Pipeline, request: Request, show: Show) -> tuple[QuantizationPlan, Evidence]:
    """For an imported module with its samples, and with a plan that says what to leave alone."""
    *preparing, last = pipeline.quantizing
    plan, calls = plans.carried(module), carried_calls(module)
    assert isinstance(last.transform, Quantize) and plan is not None and request.max_error is not None
    with Child() as child:
        show("auto: preparing the model")
        prepared = transformed(module.clone, preparing)
        model = Sensitivity(prepared, last.transform.rounder(prepared), options_of(module))
        reference = prepared if any(each.foreign for each in preparing) else module
        judge = Judge(calls, interpreted(reference, calls), has_state(prepared), request.metric)
        schemes, evidence = Search(model, plan, pipeline.lowering, judge, request.max_error, child, show).run()
    return with_layers(plan, schemes), evidence


@dataclass
class Search:
    model: Sensitivity
    plan: QuantizationPlan
    later: Sequence[Step]
    judge: Judge
    max_error: float
    child: Child
    show: Show
    _errors: dict[tuple[str, ...], float] = field(default_factory=dict)
    _confirmations: dict[tuple[str, ...], Confirmation] = field(default_factory=dict)
    _last: tuple[Schemes, Runnable] | None = None

    def __post_init__(self) -> None:
        counts = Counter(call.method for call in self.judge.calls)
        quarters = [(counts[call.method] - call.number) // held_out(counts[call.method]) for call in self.judge.calls]
        self._held_out = [at for at, quarter in enumerate(quarters) if quarter == 0]
        self._guiding = [at for at, quarter in enumerate(quarters) if quarter == 1]
        self._free = unselected(sites(self.model.module), self.plan)
        self._by_size = self.model.options.optimize == "size"
        if missing := {site.method for site in self._free if site.weight} - counts.keys():
            raise CompileError(
                f'"auto" has no calibration data for the method {min(missing)}; pass `calibration` as a dict by '
                "method, or name that one in quantize_exclude"
            )

    def run(self) -> tuple[Schemes, Evidence]:
        in_float = dict.fromkeys((site.key for site in self._free), FLOAT)
        if (baseline := self._confirmed(in_float)).worst > self.max_error:
            raise CompileError(
                f"even in float the error on the runtime is {baseline.worst:.3g}, above max_error={self.max_error:g}"
            )
        names = [FP16, DYNAMIC, INT4, ROTATED if self._by_size else STATIC]
        if not self._by_size and costs.gains_from_seven_bits(self.model.options):
            names += [DYNAMIC_7, STATIC_7]
        uniform = {name: self._uniform(name) for name in names}
        offered = {site.key: {each[site.key] for each in uniform.values()} for site in self._free}
        estimates = self._estimates(offered)
        finalists = [(in_float, baseline)]
        for schemes, confirmation in self._candidates(uniform, offered, estimates):
            if all(schemes != each for each, _ in finalists):
                finalists.append((schemes, confirmation))
        schemes, confirmation = self._best(finalists, estimates)
        return schemes, Evidence(confirmation, estimates)

    def _uniform(self, scheme: str) -> Schemes:
        """What each layer gets when all are asked for one scheme."""
        self.show(f"auto: rounding the weights for {scheme}")
        plan = with_layers(self.plan, {site.key: scheme for site in self._free})
        taken = quantize(self.model.module.clone(), plan, self.model.rounder, self.model.options.quantize_embeddings)
        return {site.key: taken[site.key] for site in self._free}

    def _estimates(self, offered: Mapping[Key, set[str]]) -> Estimates:
        schemes = {site.key: {FLOAT, *offered.get(site.key, ())} for site in sites(self.model.module)}
        numbered = sorted(self._guiding, key=lambda at: -self.judge.calls[at].number)
        methods = {call.method for call in self.judge.calls}
        by_method = ([at for at in numbered if self.judge.calls[at].method == name] for name in methods)
        scored = {at for positions in by_method for at in positions[:_MOST_SCORED]}

        def show(done: int) -> None:
            self.show(f"auto: measuring each layer's sensitivity, on batch {done + 1} of {len(scored)}")

        return self.model.measure(schemes, self.judge.calls, scored, show)

    def _candidates(
        self, uniform: Mapping[str, Schemes], offered: Mapping[Key, set[str]], estimates: Estimates
    ) -> Iterator[tuple[Schemes, Confirmation]]:
        """Fixed scales pay only in runs of layers, so there is a path without them too."""
        without = {key: each.difference(FIXED_SCALES) for key, each in offered.items()}
        for each in [offered, without] if without != offered else [offered]:
            yield self._furthest(path_of(self._free, estimates, each, self._by_size))
        if self._can_time() and not self._by_size:  # the cost model may be wrong about this CPU
            yield from self._within_bound(uniform.values())

    def _within_bound(self, candidates: Iterable[Schemes]) -> Iterator[tuple[Schemes, Confirmation]]:
        """The guiding batches are few, so only an error far above the bound rules a plan out."""
        for schemes in candidates:
            is_near = self._error(schemes) <= _NEAR * self.max_error
            if is_near and (found := self._confirmed(schemes)).worst <= self.max_error:
                yield schemes, found

    def _furthest(self, path: Path) -> tuple[Schemes, Confirmation]:
        """If the batches that were kept out reject a plan, the search aims lower by as much as it missed."""
        aim, beyond = self.max_error, len(path.steps) + 1
        while True:
            within, count = 0, beyond - 1
            while beyond - within > max(len(path.steps) // _FINEST, 1):
                within, beyond = (count, beyond) if self._error(path.after(count)) <= aim else (within, count)
                count = (within + beyond) // 2
            confirmation = self._confirmed(schemes := path.after(within))
            if confirmation.worst <= self.max_error or not within:
                return schemes, confirmation
            aim, beyond = self._error(schemes) * max(self.max_error / confirmation.worst, 0.5), within

    def _file(self, schemes: Schemes) -> Runnable:
        def quantized() -> ModuleOp:
            module, embeddings = self.model.module.clone(), self.model.options.quantize_embeddings
            quantize(module, with_layers(self.plan, schemes), self.model.rounder, embeddings)
            return module

        if not (self._last and self._last[0] == schemes):
            self._last = schemes, runnable(transformed(quantized, self.later))
        return self._last[1]

    def _error(self, schemes: Schemes) -> float:
        if (key := tuple(schemes.values())) not in self._errors:
            count = sum(each != FLOAT for each in key)
            self.show(f"auto: trial {len(self._errors) + 1}, with {count} of {len(key)} layers in low precision")
            (self._errors[key],) = self.judge.errors(self.child, self._file(schemes), self._guiding)
        return self._errors[key]

    def _confirmed(self, schemes: Schemes) -> Confirmation:
        if (key := tuple(schemes.values())) not in self._confirmations:
            self.show("auto: confirming a plan")
            file = self._file(schemes)
            self._confirmations[key] = Confirmation.of(self.judge, self.child, file, self._held_out, self.max_error)
        return self._confirmations[key]

    def _can_time(self) -> bool:
        return resolve(self.model.options.target).profiles == resolve("host").profiles

    def _best(
        self, finalists: list[tuple[Schemes, Confirmation]], estimates: Estimates
    ) -> tuple[Schemes, Confirmation]:
        """The smallest of those that are as quick as any."""
        times = [sum(estimates[key][scheme].time for key, scheme in schemes.items()) for schemes, _ in finalists]
        if self._by_size:
            times = [0.0] * len(finalists)
        elif self._can_time() and finalists[1:]:
            times = self._times([each.file for _, each in finalists]) or times
        quickest = (each for each, time in zip(finalists, times) if time <= min(times) * (1 + _TIMING_ERROR))
        return min(quickest, key=lambda each: len(each[1].file.buffer))

    def _times(self, files: Sequence[Runnable]) -> list[float] | None:
        self.show(f"auto: timing {len(files)} plans")
        signatures = signatures_of(files[0].buffer)
        inputs = {name: copied(signatures[name].prepare(flat)) for name, flat, _ in reversed(self.judge.calls)}
        try:
            return self.child.time(files, inputs, _TIMING_SECONDS)
        except RuntimeFailure:  # it cannot be called again and again, as when a cache fills up
            return None
