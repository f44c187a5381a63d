"""Sets of patterns, and the passes that apply them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Concatenate, ParamSpec, Protocol, TypeVar, overload

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern

from ...dialects import aten
from ...dialects.names import OpKind, names_of
from ...ir.stages import Stage
from ...targets import backends
from ...targets.options import Options
from . import driver
from .passes import CompilerPass
from .rewriter import Pattern, Replacement, Rewriter

PatternT = TypeVar("PatternT", bound=Pattern)
OpT = TypeVar("OpT", bound=Operation, covariant=True)
ReplacementT = TypeVar("ReplacementT", bound=Replacement)
P = ParamSpec("P")


class _Register(Protocol[OpT]):
    """A decorator for a pattern that takes these ops. It forgets them again, so that another may stand above it."""

    def __call__(
        self, pattern: Callable[Concatenate[OpT, Rewriter, P], ReplacementT], /
    ) -> Callable[Concatenate[Any, Rewriter, P], ReplacementT]: ...


class Patterns(RewritePattern):
    """Patterns by op, as one RewritePattern. For one op they are tried in the order in which they were added."""

    def __init__(self, *included: Patterns):
        self.by_op: dict[str, list[Pattern]] = {}
        for patterns in included:
            for name, found in patterns.by_op.items():
                self.by_op[name] = list(dict.fromkeys([*self.by_op.get(name, []), *found]))

    @overload
    def on(self, *ops: type[OpT]) -> _Register[OpT]: ...
    @overload
    def on(self, *ops: OpKind) -> Callable[[PatternT], PatternT]: ...
    def on(self, *ops: OpKind) -> Callable[[Any], Any]:
        """Register a pattern for ops by class (`aten.Relu`) or by name (`"aten.relu"`), or for aten ops by trait.

        Given classes, a type checker holds the pattern's annotation against them.
        """
        names = names_of(tuple(f"aten.{op}" if op in aten.OPS else op for op in ops))

        def register(pattern: Pattern) -> Pattern:
            for name in names:
                self.by_op.setdefault(name, []).append(pattern)
            return pattern

        return register

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        driver.rewrite_once(self.by_op.get(op.name, ()), op, rewriter)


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

    def run(self, module: ModuleOp) -> None:
        if self.needs:
            self.needs.advise(module, self.name)
        super().run(module)

    def rewrite(self, module: ModuleOp, options: Options) -> None:
        self.sweep(self.patterns, module, options, merge=self.merge)

    def sweep(self, patterns: Patterns, module: ModuleOp, options: Options, merge: bool = False) -> None:
        claimants = list(map(backends.named, options.backends)) if self.leaves_claimed else []
        driver.sweep(patterns.by_op, module, driver.Run(self.name, options, self.explain), merge, claimants)
