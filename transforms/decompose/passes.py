"""The pass that applies all decompositions."""

from itertools import filterfalse

from xdsl.dialects.builtin import ModuleOp, StringAttr

from ...ir.refusals import DECLINED
from ...ir.stages import DECOMPOSED
from ..canonicalize import simplify
from ..rewrite import PatternPass, Patterns
from . import (
    activations,
    attention,
    complex_numbers,
    indexing,
    norms,
    products,
    rearranging,
    reductions,
    resizing,
    variance,
    volumes,
)

patterns = Patterns(
    *(each.patterns for each in (complex_numbers, activations, attention, indexing, norms, products)),
    *(each.patterns for each in (rearranging, reductions, resizing, volumes, variance)),
)


class Decompose(PatternPass):
    """Writes activations, norms, attention, padding, resizing and 3-D ops in core ops, and simplifies the result."""

    name = "decompose"
    patterns = Patterns(simplify.patterns, patterns)
    merge = True
    explain = True

    def rewrite(self, module: ModuleOp) -> None:
        super().rewrite(module)
        for op in filterfalse(DECOMPOSED.allows, module.walk()):
            op.attributes[DECLINED] = StringAttr("no decomposition takes it in this form")
