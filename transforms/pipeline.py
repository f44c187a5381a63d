"""The passes that take imported IR to what the emitter needs."""

from dataclasses import dataclass, field
from typing import Literal

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ..ir import stages
from .quantization.plans import INTEGER_SCHEMES, ROTATED, STATIC, QuantizationPlan, schemes_in
from .registry import PIPELINE, pass_class
from .rewrite import Options

STAGES = tuple(PIPELINE)
_BEFORE_ROUNDING = STAGES[: STAGES.index("guard-special-values")]


def passes(
    options: Options,
    scheme: str | QuantizationPlan | None = None,
    calibration: object = None,
    embeddings: bool = True,
    tuning_file: str = "",
    moments: object = None,
) -> list[ModulePass]:
    """With a scheme the first stages run twice: so that its layers can be found, and then on the quantized model."""
    keywords = {name: getattr(options, name) for name in Options.__dataclass_fields__}
    plan = QuantizationPlan(scheme) if isinstance(scheme, str) else scheme
    planned = {"given": plan, "batches": calibration}
    arguments: dict[str, dict[str, object]] = {
        "equalize": planned,
        "calibrate": planned,
        "quantize": {**planned, "embeddings": embeddings, "moments": moments},
        "choose-convolutions": {"tuning_file": tuning_file},
    }
    classes = map(pass_class, [*(_quantizing(plan, calibration is not None) if plan else ()), *STAGES])
    return [each(**keywords if issubclass(each, Options) else {}, **arguments.get(each.name, {})) for each in classes]


def _quantizing(plan: QuantizationPlan, has_samples: bool) -> list[str]:
    schemes = schemes_in(plan)
    # A rotation does what equalizing would. `layers` has no say: "auto" fills it in on the equalized model.
    rotates = ROTATED in (plan.scheme, *plan.modules.values())
    equalize = ["equalize"] * (has_samples and not rotates and not schemes.isdisjoint(INTEGER_SCHEMES))
    return [*_BEFORE_ROUNDING, "prepare-quantization", *equalize, *["calibrate"] * (STATIC in schemes), "quantize"]


@dataclass(frozen=True)
class AtenToXnnpackPipeline(Options, ModulePass):
    """Runs all passes in order. The result is ready for the `pte` target."""

    name = "aten-to-xnnpack-pipeline"
    tuning_file: str = field(default="", kw_only=True)

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for each in passes(self, tuning_file=self.tuning_file):
            each.apply(ctx, op)


@dataclass(frozen=True)
class VerifyStage(ModulePass):
    """Fails unless the IR keeps the contract of a stage."""

    name = "verify-stage"
    stage: Literal["imported", "decomposed", "lowered", "partitioned"]

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        getattr(stages, self.stage.upper()).require(op, self.name)
