"""Patterns, and the driver that applies them. A pattern imports all that it needs from here.

A pattern is a function `(op, b) -> replacement`. It builds new ops through `b` and returns the value that replaces
the op's result, or a list for several results or a tuple's elements; one that has replaced other values through
`b.replace` and leaves the op's own returns an empty list. To leave the op alone it declines, through `matched` or
`require`, at any point: the driver removes what it built. Building a node that the runtime cannot take declines too.
Any other exception is a bug, and so is returning None. Both are raised as a PatternError.
"""

from ...base.errors import require
from ...targets.options import Options
from .guards import TRAINING, adds_epsilon, require_f32, require_inexact
from .matching import elements, matched, producer, sole_producer, users
from .passes import CompilerPass
from .patterns import PatternPass, Patterns
from .rewriter import Rewriter, per_sweep, with_operands

__all__ = [
    "TRAINING",
    "CompilerPass",
    "Options",
    "PatternPass",
    "Patterns",
    "Rewriter",
    "adds_epsilon",
    "elements",
    "matched",
    "per_sweep",
    "producer",
    "require",
    "require_f32",
    "require_inexact",
    "sole_producer",
    "users",
    "with_operands",
]
