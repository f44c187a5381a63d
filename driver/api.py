"""`compile` and its result."""

from __future__ import annotations

import os
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from xdsl.dialects.builtin import ModuleOp

from ..emitter import emit_parts
from ..emitter.debug_info import DebugInfo
from ..ir.files import require_apart
from ..ir.methods import channels_last_inputs, methods
from ..recipes import checkpoint_name
from ..targets import runtimes
from ..targets.cpus import TargetName
from .dumps import dumper
from .progress import Progress
from .sources import ONE_AT_A_TIME, Source, collector_paused, require_plannable_inputs, source_of
from .steps import IMPORT, TUNE_SECONDS, TUNED, ExtraPasses, Observer, Pipeline, pipeline_for

if TYPE_CHECKING:
    from ..transforms.quantization.plans import QuantizationPlan
    from .quantizing.outcome import Quantized
    from .report import Report
    from .report.profile import Profile
    from .verify import Verification


@dataclass(frozen=True, eq=False, repr=False)
class CompileResult:
    buffer: bytes
    """The .pte file."""
    module: ModuleOp
    """The IR that the file was written from."""
    _source: Source
    _pipeline: Pipeline
    _seconds: float
    _debug_info: dict[str, DebugInfo]
    _quantized: Quantized | None = None
    _tuning: str | None = None

    def __repr__(self) -> str:
        return f"<CompileResult of {len(self.buffer):,} bytes>"

    @property
    def _files_read(self) -> list[Path]:
        return [*self._source.files, *self._pipeline.files]

    def save(self, path: str | os.PathLike[str], weights: str | os.PathLike[str] | None = None) -> None:
        """Write the .pte, and beside it its debug file and a recipe's tokenizer.

        With `weights`, those go to that .ptd instead. What it holds already stays, so several programs can share it.
        A file that the compile read is never replaced, and if writing fails, a file at `path` stays as it was.
        """
        from .saving import save

        save(self, Path(path), None if weights is None else Path(weights))

    def explain(self, depth: int = 2) -> str:
        """The report by module, to so many levels, with every op that is outside XNNPACK."""
        from .report.explain import lines

        return "\n".join(lines(self.report, depth))

    def profile(
        self,
        inputs: Any = None,
        *,
        method: str | None = None,
        threads: int | None = None,
        repeat: int = 10,
        depth: int = 2,
    ) -> Profile:
        """Run the file in this process, and measure its time by operator kind, module and source line.

        `inputs` is a tuple of arguments; the example inputs by default. Print the result for its tables.
        """
        from .report.profile import of_result

        return of_result(self, inputs, method, threads, repeat, depth)

    @property
    def plan(self) -> QuantizationPlan | None:
        """The scheme of each layer, if any was quantized. Passed back as `quantize`, it gives the same file."""
        return self._quantized.plan if self._quantized else None

    @cached_property
    def report(self) -> Report:
        """What runs on XNNPACK, what does not, and why. Print it for a summary."""
        from .report import report_of

        options = self._pipeline.options
        report = report_of(self.module, self.buffer, self._debug_info, options, self._seconds, self._tuning)
        report = replace(report, notes=list(self._source.recipe.notes)) if self._source.recipe else report
        if self._quantized is None:
            return report
        from .report.quantization import with_quantization

        examples = {} if self._source.recipe else self._source.example_inputs()  # a recipe's are made up
        return with_quantization(report, self._quantized, examples, options)

    def verify(
        self,
        inputs: Any = None,
        *,
        tolerance: float | None = None,
        reproducer: str | os.PathLike[str] | None = None,
        progress: Callable[[str], object] | None = None,
    ) -> Verification:
        """Run the file on the stock runtime in a child process, and compare it with eager PyTorch.

        `inputs` is a tuple of arguments, a list of tuples for successive calls, or a dict of either by method; the
        example inputs by default. On a mismatch this raises MismatchError, which names the first pass and op that
        went wrong, and writes the few ops that show it to the .mlir `reproducer` (in a temporary folder by default).
        `progress` is told each step; by default a terminal shows them.
        """
        from ..runtime.child import Child
        from .verify import verify
        from .verify.library import with_library

        if reproducer:
            require_apart([Path(reproducer), Path(reproducer).with_suffix(".inputs.pt")], self._files_read)
        with nullcontext(progress) if progress else Progress("verifying") as show, Child() as child:
            # The quantized reference has the faults of these passes too.
            if any(each.foreign or each.name == "equalize" for each in self._pipeline.split()[0]):
                in_float = build(self._source, self._pipeline.in_float())
                in_float.verify(inputs, tolerance=tolerance, reproducer=reproducer, progress=show)
            start, recipe = self._quantized.module if self._quantized else None, self._source.recipe
            given = (recipe.checks or None) if recipe and inputs is None else inputs
            verification = verify(
                self._source, start, self._pipeline, self.buffer, given, tolerance, reproducer, child, show
            )
            if recipe is None:
                return verification
            with self._source.named_in_errors():
                return with_library(verification, recipe, self.buffer, start is None, child, show)


def compile(
    model: Any,
    example_args: tuple[Any, ...] | None = None,
    example_kwargs: Mapping[str, Any] | None = None,
    *,
    dynamic_shapes: Any = None,
    task: str | None = None,
    context: int | None = None,
    trust_remote_code: bool = False,
    constant_methods: Mapping[str, Any] | None = None,
    exact_nonfinite: bool = False,
    target: TargetName = "host",
    optimize: Literal["speed", "size"] = "speed",
    runtime: str = runtimes.DEFAULT,
    precision: Literal["model", "fp16", "fp32"] = "model",
    quantize: str | Mapping[str | type, str] | QuantizationPlan | os.PathLike[str] | None = None,
    calibration: Any = None,
    quantize_embeddings: bool = True,
    quantize_exclude: str | type | Sequence[str | type] = (),
    max_error: float | None = None,
    metric: Callable[[Any, Any], Any] | None = None,
    tune: bool = False,
    tune_seconds: float = TUNE_SECONDS,
    tuning_file: str | os.PathLike[str] | None = None,
    passes: ExtraPasses = (),
    dump_ir: str | os.PathLike[str] | None = None,
    debug_info: bool | None = None,
) -> CompileResult:
    """Compile a model to a .pte for the stock ExecuTorch runtime, or raise CompileError.

    Args:
        model: an ExportedProgram; an nn.Module, with `example_args`; the path of a .pt2 or .mlir; IR from
            `import_model`; a dict of methods, each a program, a .pt2 or a pair (module, example_args); or a model of
            transformers or timm, as "hf:NAME" on the hub or as a folder, which a recipe wraps.
        example_args, example_kwargs, dynamic_shapes: as for torch.export.export. Each dynamic size needs a maximum.
        task, context: for a recipe, what the model is to do, if its class does not tell, and the most tokens.
        trust_remote_code: let a recipe run the Python files that come with a model.
        constant_methods: further methods, by name, that only give these numbers, strings, tensors or lists of them.
        exact_nonfinite: by default a call gives eager's numbers or fails. With this it never fails because of NaN, an
            infinity or an extreme value, at the cost of a larger or slower file.
        target: the processor that the file is tuned for: this one, a family ("x86-64", "arm64") or a member of one.
        optimize: "size" leaves out rewrites that make weights larger.
        runtime: the oldest version of ExecuTorch that the file must run on: "1.4", "1.5" or "1.6".
        precision: "fp16" stores a float model's weights in 16 bits, and computes in them where the target can. An f16
            model does so by default, unless this is "fp32".
        quantize: a scheme ("int8-dynamic", "int8", "int4", "int4-rotated", "fp16"); "auto", for the quickest mix within
            `max_error`; a dict of schemes by module; or a plan, or the path of a saved one.
        calibration: batches of real inputs, or a dict of those by method. "int8" and "auto" need them. For a recipe
            that takes text, a list of strings serves.
        quantize_embeddings: whether tables take part.
        quantize_exclude: what stays float, as module paths, globs of them, module classes or methods.
        max_error, metric: for "auto". The error is the root mean square of the difference from the float outputs, over
            theirs; or else the mean over the batches of `metric(outputs, float_outputs)`.
        tune, tune_seconds: time each layer's algorithms on this machine, the costliest first, for about so long.
        tuning_file: where the times are kept; by default in the user's cache. Without `tune`, the file is only read,
            which repeats a tuned build.
        passes: further passes or rewrite patterns. A list runs first, on the float model; a dict maps a stage to what
            follows it.
        dump_ir: a folder that receives the IR after each pass.
        debug_info: where each op's module and line go, for `explain` and `profile` on the .pte. By default only to a
            file that `save` writes beside it; with True into the .pte too, for all who get it; with False nowhere.
    """
    pipeline = pipeline_for(
        model,
        exact_nonfinite=exact_nonfinite,
        target=target,
        optimize=optimize,
        runtime=runtime,
        precision=precision,
        quantize=quantize,
        quantize_exclude=quantize_exclude,
        max_error=max_error,
        metric=metric,
        calibration=calibration,
        quantize_embeddings=quantize_embeddings,
        tune=tune,
        tune_seconds=tune_seconds,
        tuning_file=tuning_file,
        passes=passes,
        debug_info=debug_info,
    )
    is_slow = tune or calibration is not None or checkpoint_name(model) is not None
    with Progress("exporting") if is_slow else nullcontext(_silent) as show:
        source = source_of(
            model, example_args, example_kwargs, dynamic_shapes, task, context, trust_remote_code, quantize is not None
        )
        source, steps = source.with_constants(constant_methods), pipeline(source, show)
        observers = [] if dump_ir is None else [dumper(Path(dump_ir), [*source.files, *steps.files])]
        result = build(source, steps, observers, show)
    if source.ir is None:  # IR states its layouts
        _warn_of_layouts(result.module)
    return result


def _warn_of_layouts(module: ModuleOp) -> None:
    from .report import channels_last_note

    for method in methods(module):
        for index in sorted(channels_last_inputs(method)):
            note = channels_last_note(method.args[index].name_hint or f"#{index}")
            warnings.warn(f"{note}; for NCHW order, export with example.contiguous()", stacklevel=3)


def import_model(
    model: Any,
    example_args: tuple[Any, ...] | None = None,
    example_kwargs: Mapping[str, Any] | None = None,
    *,
    dynamic_shapes: Any = None,
    task: str | None = None,
    context: int | None = None,
    trust_remote_code: bool = False,
) -> ModuleOp:
    """The aten IR of anything that `compile` takes, before any pass."""
    source = source_of(model, example_args, example_kwargs, dynamic_shapes, task, context, trust_remote_code)
    with source.named_in_errors():
        return source.imported(keep_unsupported=False)


def _silent(activity: str) -> None:
    pass


def build(
    source: Source, pipeline: Pipeline, observers: Sequence[Observer] = (), show: Callable[[str], object] = _silent
) -> CompileResult:
    def finished(stage: str) -> None:
        nonlocal start
        paused = time.perf_counter()
        for observer in observers:
            observer(stage, module)
        start += time.perf_counter() - paused

    quantized = tuning = None
    with ONE_AT_A_TIME, source.named_in_errors(), collector_paused():
        start = time.perf_counter()
        show(IMPORT)
        module = source.imported()
        require_plannable_inputs(module)
        finished(IMPORT)
        if pipeline.request:
            pipeline = pipeline.following(pipeline.request.plan_for(module, source.programs))
        quantizing, _ = pipeline.split()
        for at, step in enumerate(pipeline.steps):
            show(f"[{at + 1}/{len(pipeline.steps)}] {step.name}")
            if pipeline.tuner and step.name == TUNED and not step.foreign:
                rest = [each.transform for each in pipeline.steps[at:]]
                tuning = pipeline.tuner.run(module, rest, source.example_inputs(), show)
            if quantizing and step is quantizing[-1]:
                from .quantizing.outcome import quantize

                quantized = quantize(module, source, pipeline, show)
            else:
                step.apply(module)
            finished(step.name)
        show("emit")
        buffer, debug_info, _ = emit_parts(module, bool(pipeline.debug_info))
        if quantized and quantized.confirmation:
            quantized.confirmation.require_of(buffer)
    return CompileResult(buffer, module, source, pipeline, time.perf_counter() - start, debug_info, quantized, tuning)
