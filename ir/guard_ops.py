"""The ops that are there for NaN, infinities and extreme values alone, which reports leave out of their counts."""

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, OpResult, Use

from ..dialects import prim
from ..dialects.prim.checks import is_guard
from ..dialects.regions import DelegateOp, YieldOp


def guard_ops(method: FuncOp) -> set[Operation]:
    """The checks with all that only they need, and the exact branches."""
    found: set[Operation] = set()

    def serves_a_guard(use: Use) -> bool:
        call = use.operation.parent_op()
        if isinstance(use.operation, YieldOp) and isinstance(call, DelegateOp):
            return all(map(serves_a_guard, call.results[use.index].uses))
        return use.operation in found

    for op in method.walk(reverse=True, region_first=True):
        uses = [use for result in op.results for use in result.uses]
        if is_guard(op) or _asserts_a_guard(op) or (uses and all(map(serves_a_guard, uses))):
            found.add(op)
    return found


def _asserts_a_guard(op: Operation) -> bool:
    if not isinstance(op, prim.Assert):
        return False
    while not is_guard(op) and len(op.operands) == 1 and isinstance(source := op.operands[0], OpResult):
        op = source.op
    return is_guard(op)
