"""The step that quantizes, and what it leaves for the report and for `verify`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from ..base.progress import Show
from ..ir.settings import options_of
from ..transforms.quantization import plans
from ..transforms.quantization.plans import QuantizationPlan
from ..transforms.quantization.samples import Call, carried_calls
from ..transforms.quantization.schemes import Quantize
from ..transforms.quantization.sites import Key
from ..transforms.steps import Step
from .search import Evidence
from .sensitivity import Estimates, Sensitivity
from .trials import Confirmation


@dataclass(frozen=True)
class Quantized:
    plan: QuantizationPlan
    schemes: Mapping[Key, str]
    """What each layer and table got."""
    model: Sensitivity
    """Just before the step."""
    module: ModuleOp
    """Just after it."""
    calls: Sequence[Call]
    is_uniform: bool
    """Whether one scheme was asked for."""
    confirmation: Confirmation | None
    estimates: Estimates | None


def quantize(module: ModuleOp, step: Step, evidence: Evidence | None, show: Show) -> Quantized:
    plan, before, calls = plans.carried(module), module.clone(), carried_calls(module)
    assert isinstance(step.transform, Quantize) and plan is not None
    schemes, rounder = step.transform.outcome(module, show)
    model, is_uniform = Sensitivity(before, rounder, options_of(module)), not (plan.modules or plan.layers or evidence)
    confirmation, estimates = evidence or (None, None)
    return Quantized(plan, schemes, model, module.clone(), calls, is_uniform, confirmation, estimates)
