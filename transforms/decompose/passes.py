"""The pass that applies the decompositions of every other file in this folder."""

from importlib import import_module
from itertools import filterfalse
from pathlib import Path
from pkgutil import iter_modules

from xdsl.dialects.builtin import ModuleOp, StringAttr

from ...ir.refusals import DECLINED
from ...ir.stages import DECOMPOSED
from ..canonicalize import simplify
from ..rewrite import Options, PatternPass, Patterns

_FAMILIES = [each.name for each in iter_modules([str(Path(__file__).parent)]) if each.name != "passes"]
_FAMILIES.sort(key=lambda name: name != "complex_numbers")  # the others expect real numbers
patterns = Patterns(*(import_module(f".{name}", __package__).patterns for name in _FAMILIES))


class Decompose(PatternPass):
    """Writes activations, norms, attention, padding, resizing and 3-D ops in core ops, and simplifies the result."""

    name = "decompose"
    patterns = Patterns(simplify.patterns, patterns)
    merge = True
    explain = True
    leaves_claimed = True

    def rewrite(self, module: ModuleOp, options: Options) -> None:
        super().rewrite(module, options)
        for op in filterfalse(DECOMPOSED.allows, module.walk()):
            op.attributes[DECLINED] = StringAttr("no decomposition takes it in this form")
