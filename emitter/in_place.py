"""Which ops can write straight into their operand: a KV cache, the rows that a loop stacks, or any dead temporary."""

from collections.abc import Iterator
from itertools import takewhile

from xdsl.ir import Block, Operation, OpResult

from ..dialects import aten, prim, traits
from ..dialects.aten import AtenOp
from ..dialects.aten.cache_updates import is_row_update
from ..dialects.regions import DelegateOp, yielded
from ..dialects.types import Value


def overwritten(op: Operation) -> Iterator[tuple[Value, Value]]:
    """Each operand that the op's kernel writes to, with the result that it then holds."""
    if isinstance(op, prim.CallKernel):
        yield from zip(op.written, op.results[op.returns :])
    elif isinstance(op, AtenOp) and is_row_update(op):
        yield op.input, op.result


class InPlace:
    def __init__(self, block: Block):
        self._position = {op: index for index, op in enumerate(block.walk(region_first=True))}
        self._before = {new: old for op in self._position for old, new in overwritten(op)}
        self.origins: dict[Value, Value] = {}
        """For each result that needs no memory of its own, the first value in the memory that it takes over."""
        for op in block.ops:
            if isinstance(op, prim.WriteState):
                self._follow_state(op)
        for op in self._position:
            for old, new in overwritten(op):
                if _is_temporary(old) and self._is_last_reader(op, old):
                    self.origins[new] = self._origin(old)
            if isinstance(op, prim.Cond):
                self._follow_branches(op)

    def is_only_passed_on(self, value: Value, result: OpResult) -> bool:
        """Whether a temporary from before a `cond` is from then on only the result of its first branch.

        The result can then have its memory, which the other branch overwrites.
        """
        cond, base = result.op, value
        while isinstance(base, OpResult) and isinstance(base.op, aten.View):
            base = base.op.input
        is_earlier = all(isinstance(each, OpResult) and each.op.parent is cond.parent for each in (value, base))
        if not (is_earlier and _is_temporary(base) and base not in self.origins and value.type == result.type):
            return False
        start = self._position[next(cond.walk(region_first=True))]
        readers = (each for each in _readers(base) if not isinstance(each, aten.SymSizeInt))
        return sum(self._position[each] >= start or isinstance(each, prim.WriteState) for each in readers) == 1

    def _origin(self, value: Value) -> Value:
        return self.origins.get(value, value)

    def _follow_state(self, write: prim.WriteState) -> None:
        """The updates that lead from a buffer to its new value, if nothing reads an older value after them."""
        chain, value = [], write.value
        while value in self._before and value.owner.parent is write.parent:
            chain.append(value)
            value = self._before[value]
        if value is write.state and all(self._is_last_reader(new.owner, self._before[new], write) for new in chain):
            self.origins.update(dict.fromkeys(chain, value))

    def _follow_branches(self, cond: prim.Cond) -> None:
        """One branch updates a tensor, and the other does so too or passes it on."""
        for result, one, other in zip(cond.results, yielded(cond.if_true), yielded(cond.if_false)):
            updated = [each for each in (one, other) if each in self.origins and cond.is_ancestor(each.owner)]
            if updated and self._origin(one) is self._origin(other) and all(each.has_one_use() for each in updated):
                self.origins[result] = self._origin(one)

    def _is_last_reader(self, update: Operation, value: Value, write: prim.WriteState | None = None) -> bool:
        if _runs_again(update, value) or list(update.operands).count(value) != 1:
            return False
        return all(self._is_done(user, update) for user in _readers(value, update, write))

    def _is_done(self, reader: Operation, update: Operation) -> bool:
        """State is written at the method's end, wherever that op stands."""
        earlier = self._position[reader] < self._position[update] and not isinstance(reader, prim.WriteState)
        return earlier or _in_other_branch(reader, update)


def _readers(value: Value, *ignored: Operation | None) -> Iterator[Operation]:
    """The ops that use a value's memory, through views too."""
    for use in value.uses:
        user = use.operation
        if user not in ignored or (isinstance(user, prim.WriteState) and use.index):
            yield user
        if _is_view(user):
            yield from _readers(user.results[0])


def _is_view(op: Operation | Block) -> bool:
    return isinstance(op, aten.View | prim.Subview) or (isinstance(op, AtenOp) and op.has_trait(traits.Reinterprets))


def _is_temporary(value: Value) -> bool:
    """Whether the value's memory is the method's own, and no view of another value's."""
    owner = value.owner
    if isinstance(owner, Block):
        return isinstance(loop := owner.parent_op(), prim.WhileLoop) and owner is loop.body.block
    computes = isinstance(owner, AtenOp | DelegateOp | prim.Cond | prim.WhileLoop | prim.CallKernel)
    return computes and not _is_view(owner)


def _enclosing(op: Operation) -> Iterator[Block]:
    block = op.parent
    while block is not None:
        yield block
        block = block.parent_block()


def _runs_again(update: Operation, value: Value) -> bool:
    """Whether the update is in a loop, and the value comes from outside it."""
    home = value.owner if isinstance(value.owner, Block) else value.owner.parent
    between = takewhile(lambda block: block is not home, _enclosing(update))
    return any(isinstance(block.parent_op(), prim.WhileLoop) for block in between)


def _in_other_branch(one: Operation, other: Operation) -> bool:
    branches = {block.parent_op(): block for block in _enclosing(one) if isinstance(block.parent_op(), prim.Cond)}
    return any(branches.get(block.parent_op(), block) is not block for block in _enclosing(other))
