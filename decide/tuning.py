"""Times the candidate algorithms of each layer on this machine's runtime, and keeps the times in a tuning file."""

from __future__ import annotations

import re
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import platformdirs
import torch
from xdsl.dialects.builtin import ModuleOp

from ..base.errors import UsageError
from ..base.progress import Show
from ..emitter import emit
from ..ir.settings import options_of
from ..runtime.child import Child, RuntimeFailure
from ..runtime.inputs import made_up
from ..runtime.pte import signatures_of
from ..targets.cpus import Target, resolve
from ..targets.options import Options
from ..transforms.canonicalize.simplify import Simplify
from ..transforms.convolution.choose import ChooseConvolutions, planned_layers
from ..transforms.convolution.cost import candidates, choices
from ..transforms.convolution.problem import Algorithm, Direct, Problem
from ..transforms.convolution.timings import Timings, layer_key, model_key
from ..transforms.convolution.trial import input_shape, trial
from ..transforms.convolution.work import cost
from ..transforms.kernels.schedule import ScheduleKernels
from ..transforms.lowering.partition import Partition
from ..transforms.lowering.passes import ConvertAtenToXnnpack
from ..transforms.steps import Step, transformed
from . import schedule_tuning
from .programs import runnable

_MOST_CANDIDATES = 10
_HOPELESS = 2.5
"""The cost model is not this far off, so an algorithm that it puts this many times behind the best is not timed."""
_LAYER_SECONDS, _MODEL_SECONDS = 0.2, 2.0
_LEAST_GAIN = 0.01


@dataclass(frozen=True)
class Tuner:
    path: Path
    seconds: float

    @staticmethod
    def checked(path: Path | None, seconds: float, target: str) -> Tuner:
        _require_host_in(target)
        if not 0 < seconds < float("inf"):
            raise UsageError(f"tune_seconds must be a positive number, not {seconds!r}")
        if path is None:
            folder = platformdirs.user_cache_path("xdsl-xnnpack", ensure_exists=True)
            path = (
                folder / f"tuning-{'-'.join(re.findall('[a-z0-9]+', _cpu_name().lower()))}-{resolve('host').name}.json"
            )
        with Timings.editing(path, _cpu_name()):  # what cannot be read or written is refused before the slow work
            return Tuner(path, seconds)

    def run(
        self, imported: ModuleOp, steps: Sequence[Step], examples: Mapping[str, list[Any]], show: Show
    ) -> tuple[Timings, str]:
        """Measures what the file lacks. Gives the times of this model's layers, and a line for the report."""
        at = _position(ScheduleKernels if options_of(imported).emit == "c" else ChooseConvolutions, steps)
        _require_host_in(options_of(imported).target)
        show("tuning: preparing the model")
        module, options = transformed(imported.clone, steps[:at]), options_of(imported)
        deadline, timings = time.monotonic() + self.seconds, Timings.read(self.path)
        target, problems = resolve(options.target), [each for each, _ in planned_layers(module, options).values()]
        layers = {p: found for p in _costliest_first(problems, target) if (found := _shortlist(p, options))[1:]}
        missing = [p for p in layers if not timings.layers.get(layer_key(p), {}).keys() >= set(map(str, layers[p]))]
        key, measured = model_key(problems, options), 0
        if missing or key not in timings.models:
            with Child() as child:
                for p in missing:
                    if measured and time.monotonic() > deadline:
                        break
                    show(f"tuning layer {measured + 1} of {len(missing)}")
                    times, measured = _microseconds(child, p, layers[p]), measured + 1
                    with Timings.editing(self.path, _cpu_name()) as timings:  # an interrupted run keeps what it has
                        timings.layers[layer_key(p)] = times
                        timings.models.pop(key, None)
                show("tuning: timing the whole model")
                is_quicker = _is_quicker(child, module, timings, steps[at:], examples)
                with Timings.editing(self.path, _cpu_name()) as timings:
                    timings.models[key] = is_quicker
        outcome = "the measured choices are quicker" if timings.models[key] else "the cost model's choices stay"
        own = {name: timings.layers[name] for name in map(layer_key, problems) if name in timings.layers}
        found = replace(timings, layers=own, models={key: timings.models[key]}, kernels={})
        parts = [f"tuned {len(layers) - len(missing) + measured} of {len(layers)} layers; {outcome}"]
        if options.kernels == "generated":
            found.settle(module)
            found.kernels, of_kernels = self._schedules(module, steps[at:], examples, deadline, show)
            parts = [of_kernels, *parts[: len(layers)]]
        return found, "; ".join([*parts, f"see {self.path}"])

    def _schedules(
        self, module: ModuleOp, steps: Sequence[Step], examples: Mapping[str, list[Any]], deadline: float, show: Show
    ) -> tuple[schedule_tuning.Times, str]:
        at = _position(ScheduleKernels, steps)
        module, timings = transformed(lambda: module, steps[:at]), Timings.read(self.path)
        for measured in schedule_tuning.measure(module, steps[at:], timings.kernels, examples, deadline, show):
            with Timings.editing(self.path, _cpu_name()) as timings:
                for key, ratios in measured.items():
                    timings.kernels.setdefault(key, {}).update(ratios)
        kernels = {each.key: each for each in schedule_tuning.variants_in(module).values()}
        own = {key: timings.kernels[key] for key in kernels if key in timings.kernels}
        changed = sum(bool(each.quickest(own)) for each in kernels.values())
        return own, f"tuned {len(own)} of {len(kernels)} generated kernels, of which {changed} have a quicker schedule"


def _position(transform: type, steps: Sequence[Step]) -> int:
    return next(at for at, each in enumerate(steps) if isinstance(each.transform, transform) and not each.foreign)


def trial_file(p: Problem, algorithm: Algorithm | None) -> bytes:
    steps = [Step(each()) for each in (Simplify, ConvertAtenToXnnpack, Partition)]
    return emit(transformed(lambda: trial(p, algorithm), steps))


def _require_host_in(target: str) -> None:
    (host,), wanted = resolve("host").profiles, resolve(target)
    if host not in wanted.profiles:
        raise UsageError(f"tuning measures this machine, which is {host.name}, so it cannot tune for {wanted.name}")


def _cpu_name() -> str:
    return str(torch.cpu.get_capabilities()["cpu_name"])


def _costliest_first(problems: Sequence[Problem], target: Target) -> list[Problem]:
    counts = Counter(problems)
    return sorted(counts, key=lambda p: -counts[p] * cost(Direct().work(p), target.profiles[0]))


def _shortlist(p: Problem, options: Options) -> list[Algorithm]:
    """XNNPACK's own, the cost model's choices, and the most promising of the rest: first one of each kind."""
    (host,), target, exact = resolve("host").profiles, resolve(options.target), options.exact_nonfinite
    costs = {each: cost(each.work(p), host) for each in candidates(p, target, exact)}
    promising = sorted((each for each in costs if costs[each] < _HOPELESS * min(costs.values())), key=costs.__getitem__)
    kinds = {re.sub(r"\d+", "", str(each)): each for each in reversed(promising)}.values()
    chosen = dict.fromkeys([Direct(), *(each.algorithm for each in choices(p, target, exact))])
    others = dict.fromkeys([*chosen, *sorted(kinds, key=costs.__getitem__), *promising])
    return list(others)[: max(_MOST_CANDIDATES, len(chosen))]


def _microseconds(child: Child, p: Problem, algorithms: Sequence[Algorithm]) -> dict[str, float]:
    files = [trial_file(p, each) for each in (None, *algorithms)]
    surroundings, *totals = child.time(files, {"forward": [torch.ones(input_shape(p))]}, _LAYER_SECONDS)
    return {str(each): round(max((total - surroundings) * 1e6, 0.1), 1) for each, total in zip(algorithms, totals)}


def _is_quicker(
    child: Child, module: ModuleOp, timings: Timings, steps: Sequence[Step], examples: Mapping[str, list[Any]]
) -> bool:
    """A layer alone finds the caches in another state than it does in the model, so the model has the last word."""
    with_times = module.clone()
    timings.settle(with_times)
    plain, tuned = (runnable(transformed(each.clone, steps)) for each in (module, with_times))
    if plain == tuned:
        return False
    signatures = signatures_of(plain.buffer).values()
    inputs = {each.method: examples.get(each.method) or made_up(each) for each in signatures}
    try:
        before, after = child.time([plain, tuned], inputs, _MODEL_SECONDS)
    except RuntimeFailure:  # the inputs do not suit it, or not again and again, as when a cache fills up
        return False
    return after < before * (1 - _LEAST_GAIN)
