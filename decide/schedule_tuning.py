"""Times other schedules for each generated kernel. A kernel is timed in its model, where it meets the real caches."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from ..base.progress import Show
from ..dialects import gen
from ..dialects.gen.kernels import generated_calls
from ..ir.settings import options_of
from ..runtime.child import Child, RuntimeFailure
from ..runtime.inputs import made_up
from ..runtime.pte import signatures_of
from ..runtime.runnable import Runnable
from ..transforms.kernels.schedule import VARIANTS, Variants, assign, units_of
from ..transforms.steps import Step, transformed
from .programs import runnable

_TRIAL_SECONDS = 1.0
Times = dict[str, dict[str, float]]
"""For each kernel, the time of each of its schedules over that of the first."""


def variants_in(module: ModuleOp) -> dict[tuple[int, int], Variants]:
    """Of the kernels that have a choice, by their delegate call and their position in it."""
    units = units_of(module, options_of(module))
    calls = generated_calls(module)
    kernels = (((entry, step), op) for entry, call in enumerate(calls) for step, op in enumerate(call.ops))
    found = {place: Variants.of(op, units) for place, op in kernels if isinstance(op, gen.Fused)}
    return {place: each for place, each in found.items() if len(set(each.names)) > 1}


def measure(
    module: ModuleOp,
    steps: Sequence[Step],
    known: Times,
    examples: Mapping[str, list[Any]],
    deadline: float,
    show: Show,
) -> Iterator[Times]:
    """Gives the new times of each trial. `steps` take the module from before it is scheduled to the end."""
    kernels = variants_in(module)

    def is_missing(variant: int) -> bool:
        return any(each.names[variant] not in known.get(each.key, ()) for each in kernels.values())

    def built(variant: int) -> Runnable:
        trial = module.clone()
        assign(trial, lambda variants: variant)
        return runnable(transformed(lambda: trial, steps))

    if not (missing := list(filter(is_missing, range(1, VARIANTS)))):
        return
    first = built(0)
    inputs = {each.method: examples.get(each.method) or made_up(each) for each in signatures_of(first.buffer).values()}
    with Child() as child:
        for count, variant in enumerate(missing):
            if count and time.monotonic() > deadline:
                return
            show(f"tuning schedules, trial {count + 1} of {len(missing)}")
            try:
                pair = child.time_kernels([first, built(variant)], inputs, _TRIAL_SECONDS)
            except RuntimeFailure:  # the inputs do not suit it
                return
            before, after = (_by_key(kernels, times) for times in pair)
            yield {
                each.key: {each.names[variant]: round(after[each.key] / before[each.key], 3), each.names[0]: 1.0}
                for each in kernels.values()
                if before[each.key] and after[each.key]
            }


def _by_key(kernels: Mapping[tuple[int, int], Variants], times: Mapping[tuple[int, int], float]) -> Counter[str]:
    total: Counter[str] = Counter()
    for place, each in kernels.items():
        total[each.key] += round(times.get(place, 0))
    return total
