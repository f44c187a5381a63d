"""The clean-up that most passes run beside their own patterns."""

from dataclasses import dataclass

from . import arithmetic, fold_constants, movement
from .patterns import PatternPass, Patterns

patterns = Patterns(fold_constants.patterns, arithmetic.patterns, movement.patterns)


@dataclass(frozen=True)
class Simplify(PatternPass):
    """Folds constants, merges equal ops, drops those that do nothing, and gives movement and arithmetic one form."""

    name = "simplify"
    patterns = patterns
    merge = True
