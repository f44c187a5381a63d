"""From what the user wishes to the attributes of a module: its options, its quantization plan and its measured times.

Trials run on copies. The module's ops stay as they are, so IR from before any pass already holds all that was decided.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from xdsl.dialects.builtin import ModuleOp

from ..base.errors import CompileError
from ..base.progress import Show
from ..dialects.prim.records import RecordAttr
from ..ir import history, settings
from ..ir.methods import longest_sequence, methods
from ..ir.stages import IMPORTED
from ..targets import cpus
from ..transforms.convolution.timings import ALREADY_CHOSEN, CHOOSING, Timings
from ..transforms.pipeline import Extras, Pipeline
from ..transforms.quantization import plans
from .programs import runs_here
from .request import Request

if TYPE_CHECKING:
    from torch.export import ExportedProgram

    from .search import Evidence
    from .tuning import Tuner

_WITHOUT_RECIPE = (
    "this language model was imported without `quantize`, so it lacks its recipe's plan, calibration and f16 cache; "
    "for the file that the model itself compiles to, give `import` that option"
)
_CONFLICT = "leave that option out, or start from the model or from IR that `import` wrote without it"


@dataclass(frozen=True)
class Wishes:
    options: Mapping[str, object]
    """Those that the user named, of the ones that IR carries."""
    request: Request | None
    timings: Timings | None
    """From a tuning file that is only read."""
    tuner: Tuner | None
    """Set if layers are to be timed."""
    extras: Extras
    print_declines: bool


@dataclass(frozen=True)
class Decisions:
    """What the report tells of how they were reached."""

    search: Evidence | None = None
    tuning: str | None = None
    notes: tuple[str, ...] = ()


def decide(
    module: ModuleOp,
    wishes: Wishes,
    programs: Mapping[str, ExportedProgram],
    examples: Callable[[], Mapping[str, list[Any]]],
    show: Show,
) -> Decisions:
    passes = history.of(module)
    given = dict(wishes.options)
    if wishes.request and given.get("precision") == "model":  # which leaves it to the plan
        del given["precision"]
    if "target" in given:
        given["target"] = cpus.pinned(str(given["target"]))
    settings.settle(module, given)
    request = wishes.request if wishes.request and _is_new(wishes.request, module) else None
    if request:
        request.attach(module, programs)

    timings, tuner = wishes.timings, None if Timings.of(module) else wishes.tuner
    if tuner and CHOOSING in passes:
        raise CompileError(ALREADY_CHOSEN)

    evidence = tuning = None
    if request and request.max_error is not None:
        from .search import search

        settings.settle_all(module, pin_host=True)  # the plan is for these
        tried = module if runs_here(settings.options_of(module)) else _with_stock_kernels(module)
        plan, evidence = search(tried, Pipeline.of(tried, wishes.extras), request, show)
        plans.attach(module, plan)
    if tuner:
        settings.settle_all(module, pin_host=True)
        timings, tuning = tuner.run(module, Pipeline.of(module, wishes.extras).steps, examples(), show)
    if timings:
        timings.settle(module, passes)
    came_without_recipe = request and not programs and any(map(longest_sequence, methods(module)))
    return Decisions(evidence, tuning, (_WITHOUT_RECIPE,) if came_without_recipe else ())


def _with_stock_kernels(module: ModuleOp) -> ModuleOp:
    """Trials must run on this machine, and both kinds of kernels compute the same."""
    copy, options = module.clone(), settings.record(module, settings.OPTIONS) or {}
    copy.attributes[settings.OPTIONS] = RecordAttr.of(options | {"kernels": "stock", "emit": "pte"})
    return copy


def _is_new(request: Request, module: ModuleOp) -> bool:
    """False if the module has the plan that this request led to."""
    if plans.carried(module):
        if not request.led_to_plan_of(module):
            raise CompileError(
                f"this IR has a plan of its own, which conflicts with `quantize` or `calibration`; {_CONFLICT}"
            )
        request.restore_samples(module)
        return False
    if plans.SUMMARY in module.attributes or not all(map(IMPORTED.allows, module.walk())):
        raise CompileError(
            f"this IR has been quantized or lowered, which conflicts with quantizing it now; {_CONFLICT}"
        )
    return True
