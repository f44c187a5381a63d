"""Sets of patterns, and the passes that apply them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, TypeVar

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern
from xdsl.traits import OpTrait

from ...dialects import aten
from ...dialects.names import require_known
from ...ir.stages import Stage
from ...targets import backends
from ...targets.options import Options
from . import driver
from .passes import CompilerPass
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

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        driver.rewrite_once(self.by_op.get(op.name, ()), op, rewriter)


def _names(op: str | type[Operation] | type[OpTrait]) -> tuple[str, ...]:
    if isinstance(op, str):
        name = f"aten.{op}" if op in aten.OPS else op
        require_known((name,))
        return (name,)
    return aten.having(op) if issubclass(op, OpTrait) else (op.name,)


@dataclass(frozen=True)
class PatternPass(CompilerPass):
    """A pass that applies `patterns` in one sweep, in program order, to new ops too.

    Attributes:
        name: what `xdsl-opt -p` and `--pass` call it.
        patterns: the `Patterns` to apply.
        merge: whether equal ops are merged on the way.
        explain: whether aten ops that stay are marked with the reason, for the report.
        needs: on IR that has not reached this stage, the pass warns.
    """

    patterns: ClassVar[Patterns]
    merge: ClassVar[bool] = False
    explain: ClassVar[bool] = False
    needs: ClassVar[Stage | None] = None
    leaves_claimed: ClassVar[bool] = False
    """Whether aten ops that a back end claims stay as they are."""

    def rewrite(self, module: ModuleOp, options: Options) -> None:
        if self.needs:
            self.needs.advise(module, self.name)
        self.sweep(self.patterns, module, options, merge=self.merge)

    def sweep(self, patterns: Patterns, module: ModuleOp, options: Options, merge: bool = False) -> None:
        claimants = list(map(backends.named, options.backends)) if self.leaves_claimed else []
        driver.sweep(patterns.by_op, module, driver.Run(self.name, options, self.explain), merge, claimants)
