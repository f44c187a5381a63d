"""The passes that take a module to what the emitter needs. The module itself says which they are."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass, PassPipeline
from xdsl.pattern_rewriter import RewritePattern
from xdsl.universe import Universe
from xdsl.utils.arg_spec import ArgSpec
from xdsl.utils.exceptions import ParseError

from ..base.errors import UsageError
from ..dialects.constants import sidecar
from ..dialects.prim.records import SAMPLES
from ..ir import history, settings, stages
from ..targets import backends
from ..targets.options import Options
from .quantization import plans
from .quantization.plans import INTEGER_SCHEMES, ROTATED, QuantizationPlan
from .registry import DECOMPOSING, FINISHING, FUSING, GENERATING, OPTIMIZING, PASSES, WITHOUT_RUNTIME, pass_class
from .rewrite.passes import CompilerPass
from .rewrite.stock import RewritePatternPass
from .steps import Step

IMPORT, QUANTIZE = "import", "quantize"
_FOR_A_PLAN = ("prepare-quantization", "equalize", "calibrate", QUANTIZE)
Pass = ModulePass | RewritePattern | str
ExtraPasses = Sequence[Pass] | Mapping[str, Pass | Sequence[Pass]]
Extras = Mapping[str, Sequence[ModulePass]]
"""The user's passes, by the step that they follow."""


@dataclass(frozen=True)
class Pipeline:
    quantizing: Sequence[Step]
    """For a module whose plan is yet to be applied: the steps that prepare it, and then the one that does that."""
    lowering: Sequence[Step]

    @staticmethod
    def of(module: ModuleOp, extras: Extras | None = None, print_declines: bool = False) -> Pipeline:
        """With a plan the first steps run twice: so that its layers can be found, and then on the quantized model.

        Extra passes follow such a step the first time.
        """
        pending, plan = dict(extras or {}), plans.pending(module)
        phases = _quantizing(module, plan) if plan else [], _lowering(settings.options_of(module))
        _require_among(pending, [each.name for phase in phases for each in phase])

        def step(transform: ModulePass, foreign: bool = False) -> Step:
            if print_declines and isinstance(transform, CompilerPass):
                transform = replace(transform, given=(*transform.given, ("print_declines", True)))
            return Step(transform, foreign)

        def after(name: str) -> list[Step]:
            return [step(each, foreign=True) for each in pending.pop(name, ())]

        steps, count = after(IMPORT), 0
        for each in (*phases[0], *phases[1]):
            steps.append(step(each))
            count = len(steps) if each.name == QUANTIZE else count
            steps += after(each.name)
        return Pipeline(steps[:count], steps[count:])

    @property
    def steps(self) -> list[Step]:
        return [*self.quantizing, *self.lowering]

    def done(self, passes: Sequence[str]) -> int:
        """How many of the steps a module with this history is past. If it took another way, it needs them all."""
        if QUANTIZE in passes:
            passes = passes[passes.index(QUANTIZE) + 1 :]
        first = self.steps[: len(passes)]
        return len(passes) if [each.name for each in first if not each.foreign] == list(passes) else 0

    def history(self, count: int) -> list[str]:
        """That of a module after so many steps."""
        return [each.name for each in self.steps[:count] if not each.foreign]

    def in_float(self) -> Pipeline:
        """Without quantizing, and without the extra passes that expect it."""
        kept = [each for each in self.quantizing if each.name not in ("calibrate", QUANTIZE)]
        return Pipeline((), [*kept, *(each for each in self.lowering if not each.foreign)])


def extras_of(given: ExtraPasses, options: Options) -> Extras:
    """From the option `passes`."""
    by_step = given if isinstance(given, Mapping) else {IMPORT: given}
    _require_among(by_step, [*(each.name for each in _lowering(options)), *_FOR_A_PLAN])
    return {name: _resolved(each if isinstance(each, list | tuple) else [each]) for name, each in by_step.items()}


def _require_among(followed: Iterable[str], steps: Iterable[str]) -> None:
    names = dict.fromkeys([IMPORT, *steps])
    for name in followed:
        if name not in names:
            raise UsageError(f"the pipeline has no stage {name!r}; it has {', '.join(names)}")


def _quantizing(module: ModuleOp, plan: QuantizationPlan) -> list[ModulePass]:
    schemes = plans.schemes_in(plan)
    # A rotation does what equalizing would. `layers` has no say: "auto" fills it in on the equalized model.
    rotates = ROTATED in (plan.scheme, *plan.modules.values())
    has_batches = SAMPLES in module.attributes and bool(plan.calibration)
    needed = {
        "equalize": has_batches and not rotates and not schemes.isdisjoint(INTEGER_SCHEMES),
        "calibrate": plans.has_fixed_scales(plan),
    }
    return _resolved([*DECOMPOSING, *(name for name in _FOR_A_PLAN if needed.get(name, True))])


def _lowering(options: Options) -> list[ModulePass]:
    """XNNPACK's passes come before those of other back ends, which may start from its nodes."""
    if options.emit == "c":
        return _resolved([*DECOMPOSING, *FUSING, *WITHOUT_RUNTIME, *GENERATING])
    of_backends = [each for backend in reversed(backends.in_order(options.backends)) for each in backend.passes]
    fusing, generating = (FUSING, GENERATING) if options.kernels == "generated" else ((), ())
    return _resolved([*DECOMPOSING, *fusing, *OPTIMIZING, *of_backends, *FINISHING, *generating])


def _resolved(passes: Iterable[object]) -> list[ModulePass]:
    return [each for given in passes for each in _resolve(given)]


def _resolve(given: object) -> Sequence[ModulePass]:
    if isinstance(given, ModulePass):
        return [given]
    if isinstance(given, RewritePattern):
        return [RewritePatternPass(given)]
    if not isinstance(given, str):
        raise UsageError(f"a pass is an instance of ModulePass or RewritePattern, or a pass's name, not {given!r}")
    try:
        if given in PASSES:
            return [pass_class(given).from_spec(ArgSpec(given, {}))]
        return PassPipeline.parse_spec(Universe.get_multiverse().all_passes, given).passes
    except (ValueError, ParseError) as error:
        raise UsageError(
            f"cannot use the pass {given!r}: {str(error).strip()}. "
            "Passes are found through the xdsl.universe entry point of installed packages"
        ) from None


@dataclass(frozen=True)
class AtenToXnnpackPipeline(CompilerPass):
    """Runs all passes in order, or those that the IR has not had yet. The result is ready for the `pte` target."""

    name = "aten-to-xnnpack-pipeline"
    tuning_file: str = field(default="", kw_only=True)

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        self.run(op)

    def rewrite(self, module: ModuleOp, options: Options) -> None:
        settings.settle_all(module)
        passes, pipeline = history.take(module), Pipeline.of(module, print_declines=options.print_declines)
        if self.tuning_file:
            from .convolution.timings import Timings

            Timings.read(Path(self.tuning_file)).settle(module, passes)
        for step in pipeline.steps[pipeline.done(passes) :]:
            step.apply(module)
        if sidecar.ATTRIBUTE in module.attributes:
            history.write(module, pipeline.history(len(pipeline.steps)))


@dataclass(frozen=True)
class VerifyStage(ModulePass):
    """Fails unless the IR keeps the contract of a stage."""

    name = "verify-stage"
    stage: Literal["imported", "decomposed", "lowered", "partitioned"]

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        getattr(stages, self.stage.upper()).require(op, self.name)
