"""Decides where a module needs checks, and what happens when one does not pass. Nothing is changed here.

The ops that rely on a check run at once, with it, so that a check cuts no subgraph. If it has not passed, their results
are thrown away: the call fails, or an exact branch computes them again.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation

from ...dialects import aten, prim
from ...dialects.aten import AtenOp
from ...dialects.aten.cache_updates import is_row_update
from ...dialects.dtypes import COMPLEX, INTEGER
from ...dialects.prim.constant import blob_of
from ...dialects.regions import captured, yielded
from ...dialects.sizes import depends_on_data, symbols
from ...dialects.types import Value, dtype, is_encoded, is_tensor, members, shape
from ...ir.liveness import all_ops
from ..analysis.intervals import LARGEST, Range, within
from ..analysis.ranges import MODERATE, Ranges, may_hide_a_row
from ..rewrite import users
from . import hazards, placement, repairs
from .costs import is_cheap_to_repeat
from .hazards import Check, Need

Carrier = str | Value
"""What holds numbers from one round to the next: the key of a state, or an argument of a loop's body."""
_LOCAL = (Need.SMALL_ANGLE, Need.NOT_TINY)
"""Sound finite inputs can break these needs, and the harm is that one op's alone."""


@dataclass
class Branch:
    checks: list[Check] = field(default_factory=list)
    ops: list[Operation] = field(default_factory=list)
    """Those whose results count only if the checks pass."""
    underflowing: set[Operation] = field(default_factory=set)
    """The exact branch computes these too, on kernels."""
    end: Operation | None = None
    """The op before which the choice is made."""


@dataclass
class Plan:
    assertions: list[Check] = field(default_factory=list)
    branches: list[Branch] = field(default_factory=list)
    repairs: dict[Operation, list[Range]] = field(default_factory=dict)
    """The ranges of the operands of each op that may need one."""


def plan(methods: list[FuncOp], never_fails: bool) -> Plan:
    """Every carrier is first taken to stay moderate. One for which that does not follow is given up, until none is."""
    unbounded: set[Carrier] = set()
    ranges = Ranges()
    while True:
        ranges.known.clear()
        planner = _Planner(ranges, frozenset(unbounded))
        for method in methods:
            planner.policy = _Policy.of(method, never_fails)
            planner.walk(method.body.block)
        if planner.unbounded <= unbounded:
            return planner.plan
        unbounded |= planner.unbounded


@dataclass
class _Policy:
    """What a method does when a check does not pass."""

    gives_results: bool
    """Else it fails: the last resort, for a model that never looks at NaN and whose exact branch would cost much."""
    is_small: bool
    has_state: bool
    """Then a row that the model's own mask hides wholly fails the call, as its NaN would stay in the state."""

    @staticmethod
    def of(method: FuncOp, never_fails: bool) -> _Policy:
        ops = all_ops(method)[1:]
        has_state = any(isinstance(op, prim.ReadState) for op in ops)
        is_quantized = any(isinstance(op, prim.Quantize | prim.ChooseQparams) for op in ops)
        is_small = not (has_state or is_quantized) and is_cheap_to_repeat(ops)
        means_them = any(map(hazards.tests_for_special_values, ops))
        means_them |= not has_state and any(map(hazards.fills_in_special_values, ops))
        return _Policy(never_fails or is_small or means_them, is_small, has_state)


class _Planner:
    policy: _Policy

    def __init__(self, ranges: Ranges, unbounded: frozenset[Carrier]):
        self.plan, self.ranges = Plan(), ranges
        self._given_up = unbounded
        self.unbounded: set[Carrier] = set()

    def walk(self, block: Block) -> list[Range]:
        """Gives the ranges of what the block yields."""
        walk = _BlockWalk(self, block)
        for op in block.ops:
            walk.visit(op)
        assert block.last_op is not None
        found = list(map(self.ranges, block.last_op.operands))
        self.ranges.known.update(walk.before_assertions)
        return found

    def follow(self, op: Operation) -> None:
        """Finds the ranges of an op's results."""
        known = self.ranges.known
        if isinstance(op, prim.Cond):
            one, other = (self.walk(region.block) for region in op.regions)
            known.update(zip(op.results, map(Range.join, one, other)))
        elif isinstance(op, prim.WhileLoop):
            carriers = op.body.block.args
            for carrier, first, *others in zip(carriers, op.initial, op.condition.block.args, op.results):
                self._carry(carrier, first, [carrier, *others])
            self.walk(op.condition.block)
            for carrier, value, found in zip(carriers, yielded(op.body), self.walk(op.body.block)):
                self._require_moderate(carrier, value, found)
        elif isinstance(op, prim.ReadState):
            self._carry(op.key, op.initial, [op.result])
        elif isinstance(op, prim.WriteState):
            self._require_moderate(op.key, op.value, self.ranges(op.value))
        else:
            self.ranges.visit(op)

    def _carry(self, carrier: Carrier, first: Value, holders: Iterable[Value]) -> None:
        if dtype(first).is_float and carrier not in self._given_up and self.ranges(first).is_within(MODERATE):
            self.ranges.known.update(dict.fromkeys(holders, within(MODERATE)))

    def _require_moderate(self, carrier: Carrier, value: Value, found: Range) -> None:
        if dtype(value).is_float and not found.is_within(MODERATE):
            self.unbounded.add(carrier)


class _BlockWalk:
    def __init__(self, planner: _Planner, block: Block):
        self.planner, self.plan, self.ranges, self.policy = planner, planner.plan, planner.ranges, planner.policy
        self._block = block
        self.before_assertions: dict[Value, Range] = {}
        self._branch = Branch()
        self._before_branch: dict[Value, Range] = {}
        self._tentative: set[Value] = set()
        """The values whose ranges hold only if the open branch's checks pass."""
        self._settled: set[Operation] = set()
        # One check on an input spares those on all that follows from it.
        for x in block.args if isinstance(block.parent_op(), FuncOp) else ():
            if is_tensor(x) and dtype(x).is_float and (layer := self._layers_reached.get(x)):
                self._check(Check(x, Need.NUMBER if isinstance(layer, prim.Quantize) else Need.ORDINARY, layer))

    def visit(self, op: Operation) -> None:
        if isinstance(op, prim.Constant | aten.SymSizeInt):
            return
        if self._is_tentative(op) and not self._may_run_early(op):
            self._close(op)
        checks = list(hazards.unmet(op, self.ranges))
        if self._meets_own_mask(op, checks):
            self.policy.gives_results = True
        after = any(placement.is_best_checked_after(op, check.value) for check in checks)
        for check in () if after else checks:
            self._check(check)
        after = after or self._is_sum_before_a_layer(op)
        if op.name in repairs.BY_OP and not after:
            self.plan.repairs[op] = list(map(self.ranges, op.operands))
        self.planner.follow(op)
        if after:
            self._check(Check(op.results[0], Need.ORDINARY, op))
        if self._is_tentative(op) or (op.results and op.results[0] in self._tentative):
            self._branch.ops.append(op)
            self._tentative.update(op.results)

    @cached_property
    def _layers_reached(self) -> dict[Value, Operation]:
        return placement.layers_reached(self._block)

    def _is_sum_before_a_layer(self, op: Operation) -> bool:
        """Then the check that the layer needs in any case, moved up to the sum, saves the sum's repair."""
        if not (isinstance(op, aten.SumDimIntList | aten.MeanDim) and hazards.is_computed_in_f32(op.input)):
            return False
        return not self.ranges(op.input).is_within(LARGEST) and op.result in self._layers_reached

    def _is_tentative(self, op: Operation) -> bool:
        return bool(self._tentative) and (op.next_op is None or not self._tentative.isdisjoint(captured(op)))

    def _meets_own_mask(self, op: Operation, checks: list[Check]) -> bool:
        """Whether its own constants, such as -inf or -1e30, may reach a layer, or hide a padded query's whole row."""

        def is_masked(x: Value) -> bool:
            return not self.ranges(x).nan and self.ranges(x).high <= MODERATE

        if isinstance(op, aten._Softmax):
            return not self.policy.has_state and is_masked(op.input) and may_hide_a_row(op, self.ranges)
        return any(need is Need.ORDINARY and (blob_of(x) or is_masked(x)) for x, need, _ in checks)

    def _check(self, check: Check) -> None:
        x, op = check.value, check.op
        if check.need.is_met(before := self.ranges(x)):
            return
        has_results = self.policy.gives_results and isinstance(op, AtenOp)
        if check.need in _LOCAL and not (self.policy.is_small or self._is_tentative(op)):
            # Where a zero would give an infinity to a layer and so fail the call, that layer's check is enough.
            if has_results or check.need is Need.SMALL_ANGLE or op.results[0] not in self._layers_reached:
                self.plan.branches.append(Branch([check], [op], self._underflowing(check), op.next_op))
                self._settled.add(op)
            return
        if has_results:
            self._branch.checks.append(check)
            self._branch.underflowing |= self._underflowing(check)
            self._before_branch.setdefault(x, before)
            self._tentative.add(x)
        else:
            self.plan.assertions.append(check)
            self.before_assertions.setdefault(x, before)
        self.ranges.known[x] = check.need.narrowed(before)

    def _underflowing(self, check: Check) -> set[Operation]:
        if check.need is not Need.NOT_TINY:
            return set()
        return {check.op, *hazards.underflowing(check, self.ranges)} - self._settled

    def _may_run_early(self, op: Operation) -> bool:
        """Whether wrong operands can do no harm: no failure, no change of state, no size that follows from them."""
        if takes_members(op):
            return True
        if not (isinstance(op, AtenOp) and op.pure) or is_row_update(op):
            return False
        if any(_is_integers(each) for each in op.operands if each in self._tentative):
            return False
        types = members(op.result.type)
        if not all(is_tensor(each) and not is_encoded(each) and dtype(each).category != COMPLEX for each in types):
            return False
        is_taken_apart = is_tensor(op.result) or all(map(takes_members, users(op.result)))
        return is_taken_apart and not _makes_a_size(op)

    def _close(self, end: Operation) -> None:
        branch, self._branch = self._branch, Branch()
        self.ranges.known.update(self._before_branch)
        self._before_branch, self._tentative = {}, set()
        for op in branch.ops:
            self.ranges.visit(op)
        if branch.ops:
            branch.end = end
            self.plan.branches.append(branch)
            self._settled.update(branch.ops)


def _is_integers(x: Value) -> bool:
    return is_tensor(x) and dtype(x).category == INTEGER


def takes_members(op: Operation) -> bool:
    """Whether it only takes fixed members out of a tuple."""
    return isinstance(op, prim.GetItem | prim.ListUnpack) and len(op.operands) == 1


def _makes_a_size(op: AtenOp) -> bool:
    dims = [dim for type in members(op.result.type) for dim in shape(type) if depends_on_data(dim)]
    if not dims:
        return False
    types = [type for value in op.operands for type in members(value.type) if is_tensor(type)]
    given = {symbol for type in types for dim in shape(type) for symbol in symbols(dim)}
    return any(not given.issuperset(symbols(dim)) for dim in dims)
