"""Which updates of a state buffer can write straight into it, as a KV cache needs."""

from xdsl.ir import Block, Operation

from ..dialects import aten, prim
from ..dialects.aten import AtenOp
from ..dialects.aten.cache_updates import is_row_update
from ..dialects.types import Value


def updates_in_place(block: Block) -> set[Operation]:
    """The index_put ops that lead from a buffer to its new value, if nothing reads an older value after them."""
    position = {op: index for index, top in enumerate(block.ops) for op in top.walk()}
    found: set[Operation] = set()
    for write in block.ops:
        if not isinstance(write, prim.WriteState):
            continue
        chain, value = [], write.value
        while isinstance(value.owner, AtenOp) and value.owner.parent is block and is_row_update(value.owner):
            chain.append(value.owner)
            value = value.owner.input
        if value is write.state and all(_is_last_reader(op, op.input, write, position) for op in chain):
            found.update(chain)
    return found


def _is_last_reader(update: AtenOp, value: Value, write: prim.WriteState, position: dict[Operation, int]) -> bool:
    for use in value.uses:
        user = use.operation
        if use.index == 0 and user in (update, write):
            continue
        if position[user] >= position[update]:
            return False
        if isinstance(user, aten.View) and not _is_last_reader(update, user.results[0], write, position):
            return False
    return True
