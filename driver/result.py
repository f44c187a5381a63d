"""What `compile` gives."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xdsl.dialects.builtin import ModuleOp

from ..base.errors import UsageError
from ..base.files import require_apart
from ..base.progress import Progress, Show
from ..ir.settings import options_of
from ..targets.options import Options
from ..transforms.quantization import plans
from ..transforms.quantization.plans import QuantizationPlan
from .job import Built
from .saving import save

if TYPE_CHECKING:  # these import torch, which compiling IR does not always need
    from ..reports.profile import Profile
    from ..reports.summary import Report
    from .verify import Verification


class CompileResult:
    """A compiled model, not yet saved."""

    def __init__(self, built: Built):
        self._built, self._source = built, built.job.source

    def __repr__(self) -> str:
        library = self._built.c_library
        return f"<CompileResult of {len(library.weights if library else self.buffer):,} bytes>"

    @property
    def buffer(self) -> bytes:
        """The .pte file."""
        if self._built.c_library:
            raise UsageError("a C library is no single file; `save` writes its folder")
        return self._built.emitted.program

    @property
    def module(self) -> ModuleOp:
        """The IR that the file was written from."""
        return self._built.module

    @property
    def options(self) -> Options:
        """Those that shaped the file, whether they were given, came with the IR or are defaults."""
        return options_of(self.module)

    @property
    def plan(self) -> QuantizationPlan | None:
        """The scheme of each layer, if any was quantized. Passed back as `quantize`, it gives the same file."""
        return plans.carried(self.module)

    @property
    def files_read(self) -> Sequence[Path]:
        """The model's files, and any plan, calibration data and tuning file."""
        return self._source.files

    @property
    def has_example_inputs(self) -> bool:
        """Whether each exported method came with some. Otherwise `verify` and `profile` make up random ones."""
        return self._source.example_inputs().keys() == self._source.programs.keys()

    @cached_property
    def report(self) -> Report:
        """What runs on XNNPACK, what does not, and why. Print it for a summary."""
        from ..reports.c_library import LibraryReport
        from ..reports.summary import report_of

        built, recipe = self._built, self._source.recipe
        report = report_of(self.module, built.emitted.program, built.emitted.debug_info, built.seconds)
        for_runners = recipe.notes if recipe and not built.c_library else ()
        notes = [*report.notes, *for_runners, *built.job.decisions.notes]
        report = replace(report, tuning=built.job.decisions.tuning, notes=notes)
        if built.c_library:
            report = LibraryReport.of(report, built.c_library)
        if built.quantized is None:
            return report
        from ..reports.quantization import with_quantization

        examples = {} if recipe else self._source.example_inputs()  # a recipe's are made up
        return with_quantization(report, built.quantized, examples, self.options)

    def save(self, path: str | os.PathLike[str], weights: str | os.PathLike[str] | None = None) -> list[Path]:
        """Writes the .pte, and beside it its debug file, generated kernels and a tokenizer. Gives what it wrote.

        With `weights`, those go to that .ptd instead. What it holds already stays, so several programs can share it.
        A file that the compile read is never replaced, and if writing fails, a file at `path` stays as it was.

        With `emit="c"`, `path` is the library's folder, and gives it its name.
        """
        return save(self._built, Path(path), None if weights is None else Path(weights))

    def explain(self, depth: int = 2) -> str:
        """The report by module, to so many levels, with every op that is outside XNNPACK."""
        from ..reports.c_library import LibraryReport
        from ..reports.explain import lines

        report = self.report
        return "\n".join(report.lines(None) if isinstance(report, LibraryReport) else lines(report, depth))

    def profile(
        self,
        inputs: Any = None,
        *,
        method: str | None = None,
        threads: int | None = None,
        repeat: int = 10,
        depth: int = 2,
    ) -> Profile:
        """Runs the file in this process, and measures its time by operator kind, module and source line.

        `inputs` is a tuple of arguments; the example inputs by default. Print the result for its tables.
        """
        from ..reports import profile

        if min(repeat, depth) < 1:
            raise ValueError("repeat and depth must be at least 1")
        source, emitted = self._source, self._built.emitted
        name, flat = profile.call_of(emitted.program, method, inputs, source.example_inputs())
        measured = profile.of_emitted(emitted, self._built.runnable.kernels, name, flat, threads, repeat, depth)
        program = source.programs.get(name)
        return profile.beside_eager(measured, program, self.module, flat, repeat, depth) if program else measured

    def verify(
        self,
        inputs: Any = None,
        *,
        tolerance: float | None = None,
        reproducer: str | os.PathLike[str] | None = None,
        progress: Show | None = None,
    ) -> Verification:
        """Runs the file on the stock runtime in a child process, and compares it with eager PyTorch.

        `inputs` is a tuple of arguments, a list of tuples for successive calls, or a dict of either by method; the
        example inputs by default. On a mismatch this raises MismatchError, which names the first pass and op that
        went wrong, and writes the few ops that show it to the .mlir `reproducer` (in a temporary folder by default).
        `progress` is told each step; by default standard error shows them for long work.
        """
        from .verify import verify

        if reproducer:
            require_apart([Path(reproducer), Path(reproducer).with_suffix(".inputs.pt")], self.files_read)
        with nullcontext(progress) if progress else Progress("verifying") as show:
            return verify(self._built, inputs, tolerance, reproducer, show)
