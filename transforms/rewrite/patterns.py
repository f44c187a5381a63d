"""Sets of patterns, and the passes that apply them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, TypeVar

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern
from xdsl.traits import OpTrait

from ...dialects import aten
from ...dialects.names import require_known
from ...ir.stages import Stage
from . import driver
from .options import Options
from .rewriter import Pattern

PatternT = TypeVar("PatternT", bound=Pattern)


class Patterns(RewritePattern):
    """Patterns by op, as one RewritePattern. For one op they are tried in the order in which they were added."""

    def __init__(self, *included: Patterns):
        self.by_op: dict[str, list[Pattern]] = {}
        for patterns in included:
            for name, found in patterns.by_op.items():
                self.by_op[name] = list(dict.fromkeys([*self.by_op.get(name, []), *found]))

    def on(self, *ops: str | type[Operation] | type[OpTrait]) -> Callable[[PatternT], PatternT]:
        """Register a pattern for ops by class or by name (`"aten.relu"`), or for aten ops by trait."""

        def register(pattern: PatternT) -> PatternT:
            for name in (name for op in ops for name in _names(op)):
                self.by_op.setdefault(name, []).append(pattern)
            return pattern

        return register

    def apply(self, root: Operation, options: Options, *, merge: bool = False, explain: bool = False) -> None:
        driver.sweep(self.by_op, root, options, merge, explain)

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        driver.rewrite_once(self.by_op.get(op.name, ()), op, rewriter)


def _names(op: str | type[Operation] | type[OpTrait]) -> tuple[str, ...]:
    if isinstance(op, str):
        name = f"aten.{op}" if op in aten.OPS else op
        require_known((name,))
        return (name,)
    return aten.having(op) if issubclass(op, OpTrait) else (op.name,)


@dataclass(frozen=True)
class PatternPass(Options, ModulePass):
    """A pass that applies `patterns`. It takes the options, as in `{exact_nonfinite=true}`."""

    patterns: ClassVar[Patterns]
    merge: ClassVar[bool] = False
    """Whether equal ops are merged on the way."""
    explain: ClassVar[bool] = False
    """Whether aten ops that stay are marked with the reason."""
    needs: ClassVar[Stage | None] = None
    """On IR that has not reached this stage, the pass warns."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if self.needs:
            self.needs.advise(op, self.name)
        self.rewrite(op)

    def rewrite(self, module: ModuleOp) -> None:
        self.patterns.apply(module, self, merge=self.merge, explain=self.explain)
