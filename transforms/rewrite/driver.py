"""Applying patterns: in one sweep of our own, or to one op under any of xDSL's drivers.

xDSL's greedy driver tries every pattern on every op, which would take several times as long as the patterns do.
"""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from xdsl.dialects.builtin import StringAttr, TupleType
from xdsl.ir import Block, Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter

from ...base.errors import CompileError, Declined, PatternError, require
from ...dialects import aten, prim
from ...dialects.shapes import RuntimeLimit, compatible
from ...dialects.types import Value
from ...ir.inserter import retype
from ...ir.liveness import all_ops, erase_dead
from ...ir.locations import Origin
from ...ir.refusals import DECLINED
from ...ir.settings import options_of
from ...targets.backends import Backend, claiming
from ...targets.options import Options
from . import declines
from .matching import elements
from .rewriter import Pattern, Replacement, Rewriter

_REWRITES_PER_OP, _SPARE_REWRITES = 200, 50_000
"""Past this budget, two patterns are taken to be undoing each other."""


@dataclass(frozen=True)
class Run:
    """One application of some patterns."""

    pass_name: str
    options: Options
    explain: bool = False
    analyses: dict[object, Any] = field(default_factory=dict)


def sweep(
    by_op: Mapping[str, Sequence[Pattern]], root: Operation, run: Run, merge: bool, claimants: Sequence[Backend]
) -> None:
    """Visits each op in program order, and new ops too. Dead ops go at once, so that use counts are exact."""
    ops = all_ops(root)
    erase_dead(ops)
    order, pending = _Order(ops), ops[::-1]
    budget = _REWRITES_PER_OP * len(ops) + _SPARE_REWRITES
    while pending:
        op = pending.pop()
        if op.parent is None:
            continue
        if merge and (twin := order.merge(op)):
            # A slice that has lost a sibling may now be the last user of its source.
            pending += [twin] if isinstance(twin, aten.SliceTensor) else []
            continue
        if op.name not in by_op or (claimants and isinstance(op, aten.AtenOp) and claiming(op, claimants)):
            continue
        if not (b := _first_match(by_op[op.name], op, run)):
            continue
        fresh = set(b.created)
        for old, new in b.replacements:
            hint = new.name_hint
            old.replace_all_uses_with(new)
            new.name_hint = new.name_hint if new.owner in fresh else hint
        erase_dead([*b.created, op, *(old.owner for old, _ in b.replacements if not isinstance(old.owner, Block))])
        pending += order.add(b.created)
        if (budget := budget - 1) < 0:
            raise CompileError(f"the patterns of {run.pass_name} rewrite {op.name} at {Origin.of(op)} endlessly")


def rewrite_once(patterns: Iterable[Pattern], op: Operation, rewriter: PatternRewriter) -> None:
    """For xDSL's drivers, which must hear of each change, and which erase what is left dead."""
    if b := _first_match(patterns, op, Run("a pass", options_of(_module_of(op)))):
        for each in b.created:
            rewriter.handle_operation_insertion(each)
        for old, new in b.replacements:
            rewriter.replace_all_uses_with(old, new)
        if not any(each.uses for each in op.results):
            rewriter.erase(op)


def _module_of(op: Operation) -> Operation:
    return _module_of(parent) if (parent := op.parent_op()) else op


def _first_match(patterns: Iterable[Pattern], op: Operation, run: Run) -> Rewriter | None:
    """The new ops and the replacements of the first pattern that does not decline."""
    reason, b = "", Rewriter(op, run.options, run.analyses)
    for pattern in patterns:
        try:
            _record(op, b, pattern(op, b))
            return b
        except (Declined, RuntimeLimit) as declined:
            reason = str(declined) or reason
            if run.options.print_declines:
                print(f"{run.pass_name}: {declines.describe(pattern, op, declined)}", file=sys.stderr)
            if b.created or b.replacements or b.before is not op or b.location is not op.location:
                erase_dead(b.created)
                b = Rewriter(op, run.options, run.analyses)
        except CompileError:
            raise
        except Exception as error:
            raise bug(f"the pattern {pattern.__name__} of {run.pass_name}", op, error) from error
    if run.explain and reason and isinstance(op, aten.AtenOp):
        op.attributes[DECLINED] = StringAttr(reason)
    return None


def bug(culprit: str, op: Operation, error: Exception) -> PatternError:
    return PatternError(f"{culprit} failed on {op.name} at {Origin.of(op)}: {type(error).__name__}: {error}")


def _record(op: Operation, b: Rewriter, replacement: Replacement) -> None:
    """Adds what a pattern returned to its replacements, and checks their types."""
    if isinstance(replacement, SSAValue):
        b.replace(op.results[0], replacement)
    elif not isinstance(replacement, Sequence):
        raise TypeError(f"it returned {replacement!r}; return the new value, or decline through `matched` or `require`")
    elif not replacement:
        require(b.replacements, "it replaced nothing")
    else:
        whole = len(op.results) == 1 and isinstance(op.results[0].type, TupleType)
        olds: Iterable[tuple[int, Value]] = elements(op.results[0]) if whole else enumerate(op.results)
        for index, old in olds:
            new = replacement[index]
            require(new is not None, f"its result {index} is used")
            assert new is not None
            b.replace(old, new)
    fresh = set(b.created)
    for old, new in b.replacements:
        assert compatible(old.type, new.type), f"it replaced a {old.type} by a {new.type}"
        if new.type is not old.type and new.owner in fresh and not isinstance(new.owner, prim.Constant):
            retype(new, old.type)  # keeps torch's spelling of symbolic sizes


class _Order:
    """Eliminates common subexpressions. xDSL would walk the block to learn which of two ops comes first."""

    def __init__(self, ops: list[Operation]):
        self.position = {op: index for index, op in enumerate(ops)}
        """A new op has the position of the op that it was put before."""
        self._seen: dict[object, Operation] = {}

    def add(self, created: list[Operation]) -> list[Operation]:
        """Gives the ops that are still alive, last first."""
        alive = [op for op in reversed(created) if op.parent is not None]
        for op in alive:
            following = op.next_op
            while following is not None and following not in self.position:
                following = following.next_op
            self.position[op] = len(self.position) if following is None else self.position[following]
        return alive

    def merge(self, op: Operation) -> Operation | None:
        """Replace an op by an equal one in its block that was visited before, and give that one."""
        if not (getattr(op, "pure", False) or op.name == prim.Constant.name):
            return None
        key = (op.name, op.parent, *op._operands, *op.properties.items())
        twin = self._seen.setdefault(key, op)
        if twin is op or twin.parent is None or (twin.result_types, twin._operands) != (op.result_types, op._operands):
            self._seen[key] = op
            return None
        if self._precedes(op, twin):
            twin.parent.insert_op_before(twin.parent.detach_op(twin), op)
            self.position[twin] = self.position[op]
        for old, new in zip(op.results, twin.results):
            old.replace_all_uses_with(new)
        erase_dead([op])
        return twin

    def _precedes(self, op: Operation, other: Operation) -> bool:
        if (position := self.position[op]) != self.position[other]:
            return position < self.position[other]
        later = op.next_op
        while later is not None and later is not other and self.position.get(later) == position:
            later = later.next_op
        return later is other
