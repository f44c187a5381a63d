"""Comparing a compiled file on the runtime with the model that it came from."""

import math
import time
from dataclasses import replace
from typing import Any

from ...base.progress import Show, silent
from ...decide.phase import Decisions
from ...runtime.child import Child
from ..job import Built, run
from ..sources import ONE_AT_A_TIME
from .bisection import Reproducer
from .library import with_library
from .outputs import Verification, compare_outputs
from .shipped import shipped

__all__ = ["Verification", "verify"]


def verify(built: Built, inputs: Any, tolerance: float | None, reproducer: Reproducer, show: Show) -> Verification:
    if tolerance is not None and not 0 <= tolerance < math.inf:
        raise ValueError(f"the tolerance must be a number such as 1e-3, not {tolerance!r}")
    job, recipe = built.job, built.job.source.recipe
    with Child() as child:
        # The quantized reference has the faults of these passes too.
        if any(each.foreign or each.name == "equalize" for each in job.pipeline.quantizing[job.done :]):
            verify(_in_float(built), inputs, tolerance, reproducer, show)
        given = (recipe.checks or None) if recipe and inputs is None else inputs
        verification = compare_outputs(built, given, tolerance, reproducer, child, show)
        if recipe is None:
            return verification
        with job.source.named_in_errors():
            return with_library(verification, recipe, shipped(built), built.quantized is None, child, show)


def _in_float(built: Built) -> Built:
    job = replace(built.job, pipeline=built.job.pipeline.in_float(), decisions=Decisions())
    with ONE_AT_A_TIME, job.source.named_in_errors():
        return run(job, job.start(), (), silent, time.perf_counter())
