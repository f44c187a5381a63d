"""The clean-up that most passes run beside their own patterns."""

from ..rewrite import PatternPass, Patterns
from . import arithmetic, fold_constants, movement, qdq, state

patterns = Patterns(fold_constants.patterns, arithmetic.patterns, state.patterns, movement.patterns, qdq.simplifying)


class Simplify(PatternPass):
    """Folds constants, merges equal ops, drops those that do nothing, and gives movement and arithmetic one form."""

    name = "simplify"
    patterns = patterns
    merge = True
