"""The passes that quantize a float model, after it has been decomposed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from xdsl.context import Context
from xdsl.dialects.builtin import DictionaryAttr, IntegerAttr, ModuleOp, StringAttr
from xdsl.ir import Attribute
from xdsl.passes import ModulePass

from ...dialects import prim
from ...dialects.errors import CompileError
from ...ir.refusals import refuse
from ...ir.stages import DECOMPOSED
from ..canonicalize import simplify
from ..optimize import fold_into_weights
from ..rewrite import PatternPass, Patterns
from . import plans
from .plans import FLOAT, INTEGER_SCHEMES, SCHEMES, STATIC, QuantizationPlan
from .quantizer import quantize
from .ranges import BATCHES, NEEDS_DATA
from .sites import Key, sites
from .weights import Rounder

if TYPE_CHECKING:
    from .samples import Call

SUMMARY = "prim.quantization"
"""On the module: the scheme, and how much it took."""


class PrepareQuantization(PatternPass):
    """Folds batch norms into the weights that are about to be rounded.

    A norm's scale stays out of the layers after it: it would spread the weights that share a scale over a wider range.
    """

    name = "prepare-quantization"
    needs = DECOMPOSED
    patterns = Patterns(simplify.patterns, fold_into_weights.into_layer_before)
    merge = True

    def rewrite(self, module: ModuleOp) -> None:
        super().rewrite(module)
        refuse((op, op.reason) for op in module.walk() if isinstance(op, prim.Unsupported))


@dataclass(frozen=True, kw_only=True)
class PlannedPass(ModulePass):
    """A pass that follows a scheme or a plan, and may look at sample inputs."""

    plan: str = ""
    """The file of a saved plan, in place of a scheme."""
    exclude: tuple[str, ...] = ()
    inputs: str = ""
    """As for `calibrate`."""
    batches: object = field(default=None, repr=False)
    given: object = field(default=None, repr=False)
    """A QuantizationPlan from Python, whose selectors have been checked."""

    def plan_for(self, module: ModuleOp, scheme: str) -> QuantizationPlan:
        DECOMPOSED.require(module, self.name)
        if isinstance(self.given, QuantizationPlan):
            return self.given
        if not self.plan and scheme not in SCHEMES:
            raise CompileError(f"unknown quantization scheme {scheme!r}; the schemes are {', '.join(SCHEMES)}")
        plans.require_matches(self.exclude, plans.module_paths(module))
        plan = QuantizationPlan.load(self.plan) if self.plan else QuantizationPlan(scheme)
        return replace(plan, exclude=[*plan.exclude, *self.exclude])

    def calls(self, module: ModuleOp, plan: QuantizationPlan) -> list[Call]:
        from . import samples

        return samples.leading(samples.calls_of(module, self.batches, self.inputs), plan.calibration)


@dataclass(frozen=True)
class Quantize(PlannedPass):
    """Rounds the weights of f32 layers and tables, and puts quantize and dequantize ops around the layers."""

    name = "quantize"
    scheme: str = ""
    embeddings: bool = True
    moments: object = field(default=None, repr=False)
    """From Python, in place of sample inputs: the Moments of linear layers, by the paths of their modules."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        self.run(op, self.rounder(op))

    def rounder(self, module: ModuleOp) -> Rounder:
        """With sample inputs, it knows what each weight multiplies."""
        plan = self.plan_for(module, self.scheme)
        if isinstance(self.moments, dict):
            found = sites(module)
            calls = Counter(each.path for each in found)
            known = (each for each in found if each.path in self.moments and calls[each.path] == 1)
            return Rounder({each.weight.digest: self.moments[each.path] for each in known if each.weight})
        if not (self.inputs or self.batches is not None) or plans.schemes_in(plan).isdisjoint(INTEGER_SCHEMES):
            return Rounder()
        from . import moments

        layers = [each for each in sites(module) if plans.selected_scheme(plan, each.method, each.path) != FLOAT]
        return Rounder(moments.measure(module, layers, self.calls(module, plan)))

    def run(self, module: ModuleOp, rounder: Rounder) -> dict[Key, str]:
        """Gives the scheme that each layer and table got."""
        plan, found = self.plan_for(module, self.scheme), sites(module)
        batches = module.attributes.pop(BATCHES, None)
        if batches is None and STATIC in plans.schemes_in(plan):
            raise CompileError(NEEDS_DATA)
        taken = quantize(module, plan, rounder, self.embeddings)
        tables = {each.key for each in found if each.is_table}
        module.attributes[SUMMARY] = _summary(plan.scheme, taken, tables, batches or IntegerAttr(0, 64))
        return taken


def _summary(scheme: str, taken: Mapping[Key, str], tables: set[Key], batches: Attribute) -> DictionaryAttr:
    quantized = {key for key, each in taken.items() if each != FLOAT}
    counts = {"layers": quantized - tables, "float_layers": taken.keys() - quantized - tables}
    counts["tables"] = quantized & tables
    numbers = {name: IntegerAttr(len(keys), 64) for name, keys in counts.items()}
    return DictionaryAttr({"scheme": StringAttr(scheme), **numbers, "batches": batches})
