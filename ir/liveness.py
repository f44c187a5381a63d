"""Listing ops, and removing those whose results nothing uses."""

from collections.abc import Iterable

from xdsl.ir import Block, Operation
from xdsl.traits import is_side_effect_free

from ..dialects import gen
from ..dialects.prim.constant import Constant
from ..dialects.schema import SchemaOp


def all_ops(root: Operation) -> list[Operation]:
    """As `root.walk()`, whose generator for each op would take a tenth of a compile. Kernels stay closed."""
    found = [root]
    for op in (op for region in root.regions for block in region.blocks for op in block.ops):
        found += all_ops(op) if op.regions and not isinstance(op, gen.Fused | gen.Library) else (op,)
    return found


def is_dead(op: Operation) -> bool:
    for result in op.results:
        if result.first_use is not None:
            return False
    if not op.results:
        return False
    # A random op is not pure, but an unused one has no effect that a caller can see.
    return isinstance(op, SchemaOp | Constant) or is_side_effect_free(op)


def erase_dead(candidates: Iterable[Operation]) -> None:
    """Erase the candidates that are dead, and then whatever only they used."""
    pending = list(candidates)
    while pending:
        op = pending.pop()
        if op.parent is not None and is_dead(op):
            users = op.walk() if op.regions else (op,)
            pending += [value.owner for user in users for value in user.operands if not isinstance(value.owner, Block)]
            op.parent.erase_op(op, safe_erase=False)
