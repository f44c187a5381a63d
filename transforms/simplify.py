"""The clean-up that most passes run beside their own patterns."""

from dataclasses import dataclass

from . import arithmetic, fold_constants, movement, state
from .patterns import PatternPass, Patterns
from .quantization import moving

patterns = Patterns(fold_constants.patterns, arithmetic.patterns, state.patterns, movement.patterns, moving.simplifying)


@dataclass(frozen=True)
class Simplify(PatternPass):
    """Folds constants, merges equal ops, drops those that do nothing, and gives movement and arithmetic one form."""

    name = "simplify"
    patterns = patterns
    merge = True
