"""Composite ops, written in the core ops that XNNPACK or a kernel can run."""

from dataclasses import dataclass

from .. import decompose_var, simplify
from ..patterns import PatternPass, Patterns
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
    volumes,
)

patterns = Patterns(
    *(each.patterns for each in (complex_numbers, activations, attention, indexing, norms, products)),
    *(each.patterns for each in (rearranging, reductions, resizing, volumes, decompose_var)),
)


@dataclass(frozen=True)
class Decompose(PatternPass):
    """Writes activations, norms, attention, padding, resizing and 3-D ops in core ops, and simplifies the result."""

    name = "decompose"
    patterns = Patterns(simplify.patterns, patterns)
    merge = True
    explain = True
