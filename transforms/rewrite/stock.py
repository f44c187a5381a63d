"""A plain xDSL RewritePattern as a pass."""

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, UnknownLoc
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, PatternRewriterListener, PatternRewriteWalker, RewritePattern

from ...base.errors import CompileError
from .driver import bug


class RewritePatternPass(ModulePass, RewritePattern):
    """Applies a pattern with xDSL's own driver. An op that it inserts gets the location of the op that it matched."""

    name = "rewrite-pattern"

    def __init__(self, pattern: RewritePattern):
        self.pattern, self.matching = pattern, list[Operation]()
        vars(self)["name"] = type(pattern).__name__

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        listener = PatternRewriterListener(operation_insertion_handler=[self._locate])
        try:
            PatternRewriteWalker(self, listener=listener).rewrite_module(op)
        except CompileError:
            raise
        except Exception as error:
            raise bug(f"the pattern {self.name}", self.matching[0], error) from error

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        self.matching[:] = [op]
        self.pattern.match_and_rewrite(op, rewriter)

    def _locate(self, new: Operation) -> None:
        if isinstance(new.location, UnknownLoc):
            new.location = self.matching[0].location
