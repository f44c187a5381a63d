"""What a pattern builds with."""

from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from xdsl.ir import Attribute, Operation

from ...dialects.schema import SchemaOp
from ...dialects.types import Value
from ...ir.builder import Builder
from .options import Options

P = ParamSpec("P")
T = TypeVar("T")
Replacement = Value | Sequence[Value | None] | None
Pattern = Callable[[Any, "Rewriter"], Replacement]
"""Its op is of whichever classes it was registered for."""


class Rewriter(Builder):
    """A builder that inserts before the matched op, with its location."""

    def __init__(self, op: Operation, options: Options, analyses: dict[object, Any]):
        assert op.parent is not None
        super().__init__(op.parent, op, op.location)
        self.options, self._analyses = options, analyses
        self.replacements: list[tuple[Value, Value]] = []

    @property
    def root(self) -> Operation:
        """The module."""
        root = self.block.get_toplevel_object()
        assert isinstance(root, Operation)
        return root

    def replace(self, old: Value, new: Value) -> None:
        """Also replace a value other than the matched op's, if the pattern succeeds. `new` must precede its users."""
        self.replacements.append((old, new))


def per_sweep(analysis: Callable[Concatenate[Rewriter, P], T]) -> Callable[Concatenate[Rewriter, P], T]:
    """Computes a function once for each list of arguments, and keeps the result until the sweep ends."""

    @wraps(analysis)
    def cached(b: Rewriter, /, *args: P.args, **keywords: P.kwargs) -> T:
        if (key := (analysis, *args, *keywords.items())) not in b._analyses:
            b._analyses[key] = analysis(b, *args, **keywords)
        return b._analyses[key]

    return cached


def with_operands(b: Builder, op: SchemaOp, type: Attribute, operands: Iterable[Value]) -> Value:
    """The same op on other operands."""
    return b.insert(op.create(operands=list(operands), result_types=[type], properties=op.properties)).result
