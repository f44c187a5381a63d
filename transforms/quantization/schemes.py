"""The passes that quantize a float model, after it has been decomposed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from xdsl.dialects.builtin import DictionaryAttr, IntegerAttr, ModuleOp, StringAttr
from xdsl.ir import Attribute

from ...base.errors import CompileError
from ...base.progress import Show, silent
from ...dialects import prim
from ...dialects.prim.records import SAMPLES
from ...ir.refusals import refuse
from ...ir.settings import options_of
from ...ir.stages import DECOMPOSED
from ..canonicalize import simplify
from ..optimize import fold_into_weights
from ..rewrite import CompilerPass, Options, PatternPass, Patterns
from . import plans
from .plans import FLOAT, INTEGER_SCHEMES, SCHEMES, QuantizationPlan
from .quantizer import quantize
from .ranges import BATCHES, NEEDS_DATA
from .sites import Key, Site, sites
from .weights import Rounder

if TYPE_CHECKING:
    from .samples import Call


class PrepareQuantization(PatternPass):
    """Folds batch norms into the weights that are about to be rounded.

    A norm's scale stays out of the layers after it: it would spread the weights that share a scale over a wider range.
    """

    name = "prepare-quantization"
    needs = DECOMPOSED
    patterns = Patterns(simplify.patterns, fold_into_weights.into_layer_before)
    merge = True

    def rewrite(self, module: ModuleOp, options: Options) -> None:
        super().rewrite(module, options)
        refuse((op, op.reason) for op in module.walk() if isinstance(op, prim.Unsupported))


@dataclass(frozen=True, kw_only=True)
class PlannedPass(CompilerPass):
    """A pass that follows a plan and may look at sample inputs: the module's, or those that its arguments name."""

    plan: str = ""
    """The file of a saved plan, in place of a scheme."""
    exclude: tuple[str, ...] = ()
    inputs: str = ""
    """As for `calibrate`."""

    def plan_for(self, module: ModuleOp, scheme: str, default: str = "") -> QuantizationPlan:
        DECOMPOSED.require(module, self.name)
        carried = plans.pending(module)
        if carried and not (scheme or self.plan or self.exclude):
            return carried
        scheme = scheme or default
        if not self.plan and scheme not in SCHEMES:
            raise CompileError(f"unknown quantization scheme {scheme!r}; the schemes are {', '.join(SCHEMES)}")
        plans.require_matches(self.exclude, plans.module_paths(module))
        plan = QuantizationPlan.load(self.plan) if self.plan else QuantizationPlan(scheme)
        plan = replace(plan, exclude=[*plan.exclude, *self.exclude])
        if carried and replace(plan, calibration=carried.calibration, precision=carried.precision) != carried:
            raise CompileError(f"this IR has a plan of its own, which conflicts with the arguments of {self.name}")
        return carried or plan

    def calls(self, module: ModuleOp, plan: QuantizationPlan) -> list[Call]:
        from . import samples

        if not self.inputs:
            return samples.leading(samples.carried_calls(module), plan.calibration)
        return samples.leading(samples.calls_of(module, samples.batches_in(Path(self.inputs))), plan.calibration)


class Outcome(NamedTuple):
    schemes: dict[Key, str]
    """What each layer and table got."""
    rounder: Rounder


@dataclass(frozen=True)
class Quantize(PlannedPass):
    """Rounds the weights of f32 layers and tables, and puts quantize and dequantize ops around the layers."""

    name = "quantize"
    scheme: str = ""
    embeddings: bool = True

    def rewrite(self, module: ModuleOp, options: Options) -> None:
        self.outcome(module)

    def rounder(self, module: ModuleOp) -> Rounder:
        """With sample inputs, or moments that were taken from some, it knows what each weight multiplies."""
        plan = self.plan_for(module, self.scheme)
        if not (self.inputs or SAMPLES in module.attributes) or plans.schemes_in(plan).isdisjoint(INTEGER_SCHEMES):
            return Rounder()
        from . import moments, samples

        found = sites(module)
        if by_path := samples.carried_moments(module):
            calls = Counter(each.path for each in found)
            known = (each for each in found if each.path in by_path and calls[each.path] == 1)
            return Rounder({each.weight.digest: by_path[each.path] for each in known if each.weight})
        layers = [each for each in found if plans.selected_scheme(plan, each.method, each.path) != FLOAT]
        return Rounder(moments.measure(module, layers, self.calls(module, plan)))

    def outcome(self, module: ModuleOp, show: Show = silent) -> Outcome:
        """Quantizes the module, and leaves it with a plan that names each layer's scheme."""
        plan, found, rounder = self.plan_for(module, self.scheme), sites(module), self.rounder(module)
        batches = module.attributes.pop(BATCHES, None)
        if batches is None and plans.has_fixed_scales(plan):
            raise CompileError(NEEDS_DATA)
        free = unselected(found, plan)
        taken = quantize(module, plan, rounder, self.embeddings and options_of(module).quantize_embeddings, show)
        rounder.moments = {}  # they are several times as large as the rounded weights
        tables = {each.key for each in found if each.is_table}
        module.attributes.pop(SAMPLES, None)
        plans.attach(module, plans.with_layers(plan, {site.key: taken[site.key] for site in free}))
        module.attributes[plans.SUMMARY] = _summary(plan.scheme, taken, tables, batches or IntegerAttr(0, 64))
        return Outcome(taken, rounder)


def unselected(found: Iterable[Site], plan: QuantizationPlan) -> list[Site]:
    """Those whose scheme no selector of the plan gives."""
    return [site for site in found if plans.selected_scheme(plan, site.method, site.path) is None]


def _summary(scheme: str, taken: Mapping[Key, str], tables: set[Key], batches: Attribute) -> DictionaryAttr:
    quantized = {key for key, each in taken.items() if each != FLOAT}
    counts = {"layers": quantized - tables, "float_layers": taken.keys() - quantized - tables}
    counts["tables"] = quantized & tables
    numbers = {name: IntegerAttr(len(keys), 64) for name, keys in counts.items()}
    return DictionaryAttr({"scheme": StringAttr(scheme), **numbers, "batches": batches})
