"""The one way through the compiler: import, decide, run the passes, emit."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute

from ..base.progress import Show
from ..decide.for_recipes import adapted
from ..decide.phase import Decisions, Wishes, decide
from ..decide.programs import has_loops, kernels_of, require_compiler, runnable, runs_here
from ..decide.request import plan_file, request_of
from ..emitter import Emitted, emit_parts
from ..ir import history, settings
from ..ir.settings import IN_IR
from ..runtime.runnable import Runnable
from ..transforms.convolution.timings import Timings
from ..transforms.pipeline import IMPORT, Pipeline, extras_of
from ..transforms.steps import leave_reproducer
from .dumps import Observer
from .options import CompileOptions
from .sources import ONE_AT_A_TIME, Source, collector_paused, require_plannable_inputs

if TYPE_CHECKING:
    from ..backends.c_library.library import Library
    from ..backends.generated.library import Kernels
    from ..decide.outcome import Quantized


def wishes_of(options: CompileOptions) -> Wishes:
    """Reads and checks what the options name, before any slow work."""
    request = request_of(
        options.quantize, options.quantize_exclude, options.calibration, options.max_error, options.metric, options
    )
    tuning_file = None if options.tuning_file is None else Path(options.tuning_file).absolute()
    stated = {name: getattr(options, name) for name in IN_IR if name in options.given}
    if options.tune or (request and request.max_error is not None and runs_here(options)):  # both run trials
        require_compiler(options)
    timings = tuner = None
    if options.tune:
        from ..decide.tuning import Tuner  # which imports torch

        tuner = Tuner.checked(tuning_file, options.tune_seconds, options.target)
    elif tuning_file:
        timings = Timings.read(tuning_file)
    return Wishes(stated, request, timings, tuner, extras_of(options.passes, options), options.print_declines)


def files_named(options: CompileOptions) -> list[Path]:
    """Those that the options have the compiler read."""
    calibration = options.calibration if isinstance(options.calibration, os.PathLike) else None
    return [Path(each).absolute() for each in (plan_file(options.quantize), calibration, options.tuning_file) if each]


@dataclass(frozen=True)
class Job:
    """A model for which all has been decided. It can be run again, to trace a fault."""

    source: Source
    attributes: Mapping[str, Attribute]
    """Those of the module: its options, its plan and so on."""
    pipeline: Pipeline
    done: int
    """How many of the steps the source is past."""
    decisions: Decisions

    def start(self) -> ModuleOp:
        """A new module at each call."""
        module = self.source.imported()
        module.attributes = dict(self.attributes)
        return module


@dataclass(frozen=True)
class Built:
    job: Job
    module: ModuleOp
    emitted: Emitted
    """For a C library too: reports and traces of faults run its kernels on the runtime."""
    c_library: Library | None
    quantized: Quantized | None
    seconds: float

    @cached_property
    def kernels(self) -> Kernels | None:
        return kernels_of(self.module)

    @property
    def runnable(self) -> Runnable:
        """Builds the library, if the file calls one. Raises ValueError if this machine could not run that."""
        self.require_runs_here()
        return runnable(self.module, self.emitted.program)

    def require_runs_here(self) -> None:
        options = settings.options_of(self.module)
        if has_loops(self.module) and not runs_here(options):
            raise ValueError(
                f"this machine cannot run kernels that are generated for {options.target}; "
                'to try the model here, compile it with target="host" (--target host)'
            )


def decided(source: Source, module: ModuleOp, wishes: Wishes, show: Show) -> Job:
    """Gives the source's module what the user wished for, and whatever has to be measured for that."""
    if source.recipe and wishes.request:
        wishes = replace(wishes, request=adapted(source.recipe, wishes.request, show))
    with collector_paused():
        decisions = decide(module, wishes, source.programs, source.example_inputs, show)
    pipeline = Pipeline.of(module, wishes.extras, wishes.print_declines)
    done = pipeline.done(history.take(module))
    return Job(source, dict(module.attributes), pipeline, done, decisions)


def build(source: Source, wishes: Wishes, observers: Sequence[Observer], show: Show) -> Built:
    with ONE_AT_A_TIME, source.named_in_errors():
        began = time.perf_counter()
        show(IMPORT)
        with collector_paused():
            module = source.imported()
        require_plannable_inputs(module)
        job = decided(source, module, wishes, show)
        settings.settle_all(module, pin_host=True)
        return run(replace(job, attributes=dict(module.attributes)), module, observers, show, began)


def run(job: Job, module: ModuleOp, observers: Sequence[Observer], show: Show, began: float) -> Built:
    """`module` is the job's start. The time that the observers take is not counted."""
    pipeline, steps, quantized = job.pipeline, job.pipeline.steps, None

    def observe(name: str, count: int) -> None:
        nonlocal began
        if observers:
            paused = time.perf_counter()
            history.write(module, pipeline.history(count))
            for observer in observers:
                observer(name, module)
            module.attributes.pop(history.HISTORY, None)
            began += time.perf_counter() - paused

    with collector_paused():
        observe(IMPORT, job.done)
        for at, step in enumerate(steps[job.done :], job.done):
            show(f"[{at + 1}/{len(steps)}] {step.name}")
            try:
                if at + 1 == len(pipeline.quantizing):
                    from ..decide.outcome import quantize  # which imports torch

                    quantized = quantize(module, step, job.decisions.search, show)
                else:
                    step.apply(module)
            except Exception as error:
                leave_reproducer(error, job.start, steps[job.done : at], step)
                raise
            observe(step.name, at + 1)
        show("emit")
        c_library = _c_library(module)
        emitted = emit_parts(module, bool(settings.options_of(module).debug_info))
        if job.decisions.search and runs_here(settings.options_of(module)):
            job.decisions.search.confirmation.require_of(runnable(module, emitted.program))
        history.write(module, pipeline.history(len(steps)))
    return Built(job, module, emitted, c_library, quantized, time.perf_counter() - began)


def _c_library(module: ModuleOp) -> Library | None:
    if settings.options_of(module).emit != "c":
        return None
    from ..backends.c_library.library import Library

    return Library.of(module)
