"""The step that quantizes, and what it leaves for the report and for `verify`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from xdsl.dialects.builtin import ModuleOp

from ...runtime.child import Child
from ...transforms.quantization.plans import QuantizationPlan
from ...transforms.quantization.samples import Call, calls_of, has_state
from ...transforms.quantization.schemes import Quantize
from ...transforms.quantization.sites import Key
from ..sources import Source
from ..steps import Pipeline
from .errors import interpreted
from .search import Search, unselected, with_layers
from .sensitivity import Estimates, Sensitivity
from .trials import Confirmation, Judge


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
    confirmation: Confirmation | None = None
    estimates: Estimates | None = None


def quantize(module: ModuleOp, source: Source, pipeline: Pipeline, show: Callable[[str], object]) -> Quantized:
    (*earlier, last), later = pipeline.split()
    step, request = last.transform, pipeline.request
    assert isinstance(step, Quantize) and request is not None
    plan, calls = step.plan_for(module, step.scheme), calls_of(module, request.batches)
    show("quantizing")
    model = Sensitivity(module.clone(), step.rounder(module), pipeline.options)
    confirmation = estimates = None
    if request.max_error is not None:
        with Child() as child:
            reference = module if any(each.foreign for each in earlier) else source.imported()
            judge = Judge(calls, interpreted(reference, calls), has_state(module), request.metric)
            search = Search(model, plan, step.embeddings, later, judge, request.max_error, child, show)
            chosen, confirmation, estimates = search.run()
        plan = with_layers(plan, chosen)
    is_uniform = not (plan.modules or plan.layers or confirmation)
    free = unselected(module, plan)
    schemes = replace(step, given=plan).run(module, model.rounder)
    model.rounder.moments = {}  # they are several times as large as the rounded weights
    plan = with_layers(plan, {site.key: schemes[site.key] for site in free})
    return Quantized(plan, schemes, model, module.clone(), calls, is_uniform, confirmation, estimates)
