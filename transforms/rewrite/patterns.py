"""Patterns, and the one driver that applies them.

A pattern is a function `(op, b) -> replacement`. It builds new ops through `b` and returns the value that replaces
the op's result, or a list for several results or a tuple's elements. To leave the op alone it raises `Declined`, at
any point: the driver removes what it built. A new xnnpack node that does not verify declines in the same way.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, TypeVar

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, StringAttr, TupleType
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.utils.exceptions import VerifyException

from ...dialects import aten, prim
from ...dialects.errors import CompileError, Declined, require
from ...dialects.schema import SchemaOp
from ...dialects.shapes import compatible
from ...dialects.types import Value
from ...ir.builder import Builder
from ...ir.inserter import retype
from ...ir.liveness import erase_dead
from ...ir.locations import Origin
from ...targets import runtimes

DECLINED = "declined"
"""The attribute that says why the last pattern that could have taken an op did not."""
_REWRITES_PER_OP, _SPARE_REWRITES = 200, 50_000
"""Past this budget, two patterns are taken to be undoing each other."""

Replacement = Value | Sequence[Value | None] | None
Pattern = Callable[[Any, "Rewriter"], Replacement]
PatternT = TypeVar("PatternT", bound=Pattern)


@dataclass(frozen=True)
class Options:
    """The keywords of `compile` that passes obey."""

    exact_nonfinite: bool = False
    target: Literal["host", "x86-64", "arm64"] = "host"
    optimize: Literal["speed", "size"] = "speed"
    runtime: str = field(default=runtimes.DEFAULT, kw_only=True)
    """The oldest version of ExecuTorch that the file must run on."""

    def offers(self, feature: str) -> bool:
        """Whether that version has a feature that `targets/executorch` lists."""
        return feature in runtimes.named(self.runtime).features


class Rewriter(Builder):
    """A builder that inserts before the matched op, with its location."""

    def __init__(self, op: Operation, options: Options, memo: dict[Any, Any]):
        assert op.parent is not None
        super().__init__(op.parent, op, op.location)
        self.options = options
        self.memo = memo
        """What patterns have learnt during this pass, under keys of their own."""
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


class Patterns:
    """Patterns by op. For one op they are tried in the order in which they were added."""

    def __init__(self, *included: Patterns):
        self.by_op: dict[str, list[Pattern]] = {}
        for patterns in included:
            for name, found in patterns.by_op.items():
                self.by_op[name] = list(dict.fromkeys([*self.by_op.get(name, []), *found]))

    def on(self, *ops: str | type[Operation]) -> Callable[[PatternT], PatternT]:
        """Register a pattern for op classes, or for aten ops by name (`"aten.relu"`)."""

        def register(pattern: PatternT) -> PatternT:
            for op in ops:
                name = aten.OPS[op.removeprefix("aten.")].name if isinstance(op, str) else op.name
                self.by_op.setdefault(name, []).append(pattern)
            return pattern

        return register

    def apply(self, root: Operation, options: Options, *, merge: bool = False, explain: bool = False) -> None:
        """One sweep in program order, which visits new ops too. Dead ops go at once, so that use counts are exact."""
        erase_dead(root.walk())
        order = _Order(root)
        pending = list(order.position)[::-1]
        budget = _REWRITES_PER_OP * len(pending) + _SPARE_REWRITES
        memo: dict[Any, Any] = {}
        while pending:
            op = pending.pop()
            if op.parent is None:
                continue
            if merge and (twin := order.merge(op)):
                # A slice that has lost a sibling may now be the last user of its source.
                pending += [twin] if twin.name == "aten.slice.Tensor" else []
                continue
            reason = None
            for pattern in self.by_op.get(op.name, ()):
                b = Rewriter(op, options, memo)
                try:
                    _commit(op, b, pattern(op, b))
                except (Declined, VerifyException) as declined:
                    reason = str(declined) or reason
                    if b.created:
                        erase_dead(b.created)
                    continue
                pending += order.add(b.created)
                if (budget := budget - 1) < 0:
                    raise CompileError(
                        f"the pattern {pattern.__name__} rewrites {op.name} at {Origin.of(op)} endlessly"
                    )
                break
            else:
                if explain and reason and isinstance(op, aten.AtenOp):
                    op.attributes[DECLINED] = StringAttr(reason)


class _Order:
    """Merges equal ops. That needs to know which of two comes first, which xDSL finds by walking the block."""

    def __init__(self, root: Operation):
        self.position = {op: index for index, op in enumerate(root.walk())}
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
        if not (isinstance(op, prim.Constant) or (isinstance(op, SchemaOp) and op.pure)):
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


def _commit(op: Operation, b: Rewriter, replacement: Replacement) -> None:
    if isinstance(replacement, SSAValue):
        b.replace(op.results[0], replacement)
    elif replacement is not None:
        whole = len(op.results) == 1 and isinstance(op.results[0].type, TupleType)
        olds = elements(op.results[0]) if whole else list(enumerate(op.results))
        for index, old in olds:
            new = replacement[index]
            require(new is not None, f"its result {index} is used")
            assert new is not None
            b.replace(old, new)
    fresh = set(b.created)
    for old, new in b.replacements:
        assert compatible(old.type, new.type), f"a pattern on {op.name} replaced a {old.type} by a {new.type}"
        if new.type is not old.type and new.owner in fresh and not isinstance(new.owner, prim.Constant):
            retype(new, old.type)  # keeps torch's spelling of symbolic sizes
        hint = new.name_hint
        old.replace_all_uses_with(new)
        if new.owner not in fresh:
            new.name_hint = hint
    erase_dead([*b.created, op, *(old.owner for old, _ in b.replacements if not isinstance(old.owner, Block))])


def elements(tuple: Value) -> list[tuple[int, Value]]:
    """The used values that are taken out of a tuple, with their indices. Declines if it is used in another way."""
    found: list[tuple[int, Value]] = []
    for use in tuple.uses:
        user = use.operation
        if isinstance(user, prim.GetItem):
            require(isinstance(user.index, int), "the index is known only at run time")
            found.append((user.index % len(tuple.type.types), user.result))
        else:
            require(isinstance(user, prim.ListUnpack), "the tuple is used whole")
            found += enumerate(user.results)
    return [(index, value) for index, value in found if value.first_use is not None]


def producer(value: Value | None, *names: str) -> Any:
    """The op that makes a value, if it has one of these names; else None."""
    return value.owner if value is not None and getattr(value.owner, "name", None) in names else None


def sole_producer(value: Value | None, *names: str) -> Any:
    """Likewise, if nothing but one op uses the value."""
    return producer(value, *names) if value is not None and len(users(value)) == 1 else None


def users(value: Value) -> list[Any]:
    return list(dict.fromkeys(use.operation for use in value.uses))


def why_declined(op: Operation) -> str:
    reason = op.attributes.get(DECLINED)
    return reason.data if isinstance(reason, StringAttr) else "XNNPACK has no such operator"


def matched(found: Any) -> Any:
    """Decline without a reason: the op is not of the form that the pattern looks for."""
    if not found:
        raise Declined
    return found


def with_operands(b: Builder, op: SchemaOp, type: Any, operands: Iterable[Value]) -> Value:
    """The same op on other operands."""
    return b.insert(op.create(operands=list(operands), result_types=[type], properties=op.properties)).result


@dataclass(frozen=True)
class PatternPass(Options, ModulePass):
    """A pass that applies `patterns`. It takes the options, as in `{exact_nonfinite=true}`."""

    patterns: ClassVar[Patterns]
    merge: ClassVar[bool] = False
    """Whether equal ops are merged on the way."""
    explain: ClassVar[bool] = False
    """Whether aten ops that stay are marked with the reason."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        self.patterns.apply(op, self, merge=self.merge, explain=self.explain)
