"""The steps from imported IR to a file, as a value that can be run again to trace a fault."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args, get_type_hints

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass, PassPipeline
from xdsl.pattern_rewriter import RewritePattern
from xdsl.universe import Universe
from xdsl.utils.exceptions import ParseError

from ..dialects.errors import CompileError
from ..ir.text import check_ir, context
from ..recipes import checkpoint_name
from ..targets import runtimes
from ..transforms import pipeline
from ..transforms.convolution.timings import Timings
from ..transforms.quantization.plans import QuantizationPlan
from ..transforms.quantization.schemes import PlannedPass
from ..transforms.rewrite import Options
from ..transforms.rewrite.stock import RewritePatternPass
from .quantizing.for_recipes import adapted
from .quantizing.request import Request, plan_file, request_of

if TYPE_CHECKING:
    from .sources import Source
    from .tuning import Tuner

IMPORT, QUANTIZE, TUNED = "import", "quantize", "choose-convolutions"
TUNE_SECONDS = 60.0
Pass = ModulePass | RewritePattern | str
ExtraPasses = Sequence[Pass] | Mapping[str, Pass | Sequence[Pass]]
Observer = Callable[[str, ModuleOp], object]
"""Sees the IR after the stage of that name."""


@dataclass(frozen=True)
class Step:
    transform: ModulePass
    foreign: bool = False
    """Whether it came through `passes=`."""

    @property
    def name(self) -> str:
        return self.transform.name

    def apply(self, module: ModuleOp) -> None:
        if not self.foreign:
            return self.transform.apply(Context(), module)
        try:
            self.transform.apply(context(), module)
        except Exception as error:
            error.add_note(f"in the pass {self.name}")
            raise
        try:
            check_ir(module)
        except CompileError as error:
            raise CompileError(f"after the pass {self.name}, {error}") from None


@dataclass(frozen=True)
class Pipeline:
    options: Options
    steps: Sequence[Step]
    tuner: Tuner | None = None
    request: Request | None = None
    """What the user asked of quantization."""
    debug_info: bool | None = None
    """As the keyword of `compile`."""
    files: Sequence[Path] = ()
    """The plan and the tuning file, where they come from files."""

    def following(self, plan: QuantizationPlan) -> Pipeline:
        steps = [
            Step(replace(each.transform, given=plan))
            if isinstance(each.transform, PlannedPass) and not each.foreign
            else each
            for each in self.steps
        ]
        return replace(self, steps=steps)

    def split(self) -> tuple[Sequence[Step], Sequence[Step]]:
        """The steps up to the one that quantizes, if any does, and those after it."""
        count = next((i for i, each in enumerate(self.steps, 1) if each.name == QUANTIZE and not each.foreign), 0)
        return self.steps[:count], self.steps[count:]

    def in_float(self) -> Pipeline:
        """Without quantizing, and without the extra passes that expect it."""
        before, after = self.split()
        kept = [each for each in before if each.name not in ("calibrate", QUANTIZE)]
        return Pipeline(self.options, [*kept, *(each for each in after if not each.foreign)])


def pipeline_of(
    *,
    quantize: object = None,
    calibration: object = None,
    moments: object = None,
    quantize_embeddings: bool = True,
    quantize_exclude: object = (),
    max_error: float | None = None,
    metric: Callable[[Any, Any], Any] | None = None,
    passes: ExtraPasses = (),
    tune: bool = False,
    tune_seconds: float = TUNE_SECONDS,
    tuning_file: str | os.PathLike[str] | None = None,
    debug_info: bool | None = None,
    **keywords: Any,
) -> Pipeline:
    """Checks the keywords of `compile` before any slow work."""
    options = Options(**keywords)
    for name, hint in get_type_hints(Options).items():
        allowed = (False, True) if hint is bool else get_args(hint) or tuple(runtimes.known())
        if getattr(options, name) not in allowed:
            raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}, not {getattr(options, name)!r}")
    if request := request_of(quantize, quantize_exclude, calibration, max_error, metric, options):
        options = replace(options, precision=request.plan.precision)
    tuner, path = None, None if tuning_file is None else Path(tuning_file).absolute()
    if tune:
        from .tuning import Tuner

        tuner = Tuner.checked(path, tune_seconds, options.target)
        path = tuner.path
    elif path:
        Timings.read(path, options.target)
    plan, batches = (request.plan, request.batches) if request else (None, None)
    own = pipeline.passes(options, plan, batches, quantize_embeddings, str(path or ""), moments)
    files = [each for each in (plan_file(quantize), path) if each]
    return Pipeline(options, _with_extra(own, passes), tuner, request, debug_info, files)


def pipeline_for(model: object, **keywords: Any) -> Callable[[Source, Callable[[str], object]], Pipeline]:
    """Checks the keywords now, and leaves what depends on a recipe until the model has been read."""
    if checkpoint_name(model) is None:
        plain = pipeline_of(**keywords)
        return lambda source, show: plain
    may_calibrate = keywords["calibration"] is None and keywords["quantize"] is not None
    request = pipeline_of(**{**keywords, "calibration": [] if may_calibrate else keywords["calibration"]}).request
    batches = request.batches if request and not may_calibrate else None

    def finish(source: Source, show: Callable[[str], object]) -> Pipeline:
        assert source.recipe is not None
        with source.named_in_errors():
            return pipeline_of(**{**keywords, **adapted(source.recipe, keywords["quantize"], batches, show)})

    return finish


def _with_extra(own: list[ModulePass], extra: ExtraPasses) -> list[Step]:
    """A stage that runs twice is followed by its extra passes the first time, on the float model."""
    pending = dict(extra) if isinstance(extra, Mapping) else {IMPORT: extra}
    stages = [IMPORT, *dict.fromkeys(each.name for each in own)]
    for stage in pending:
        if stage not in stages:
            raise ValueError(f"the pipeline has no stage {stage!r}; it has {', '.join(stages)}")

    def after(stage: str) -> list[Step]:
        given = pending.pop(stage, ())
        listed = given if isinstance(given, list | tuple) else [given]
        return [Step(each, foreign=True) for item in listed for each in _resolve(item)]

    steps = after(IMPORT)
    for each in own:
        steps += [Step(each), *after(each.name)]
    return steps


def _resolve(given: object) -> Sequence[ModulePass]:
    if isinstance(given, ModulePass):
        return [given]
    if isinstance(given, RewritePattern):
        return [RewritePatternPass(given)]
    if not isinstance(given, str):
        raise TypeError(f"a pass is an instance of ModulePass or RewritePattern, or a pass's name, not {given!r}")
    try:
        return PassPipeline.parse_spec(Universe.get_multiverse().all_passes, given).passes
    except (ValueError, ParseError) as error:
        raise ValueError(
            f"cannot use the pass {given!r}: {str(error).strip()}. "
            "Passes are found through the xdsl.universe entry point of installed packages"
        ) from None
