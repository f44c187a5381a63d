"""Groups the ops that back ends claim into delegate calls, as few as the kernels between them allow."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, OpResult

from ...dialects import gen, prim
from ...dialects.prim.constant import blob_of
from ...dialects.regions import DelegateOp, captured
from ...dialects.types import Value
from ...ir.liveness import erase_dead
from ...ir.methods import methods
from ...ir.settings import backends_of
from ...ir.stages import LOWERED
from ...targets.backends import Backend, claiming
from ..rewrite import CompilerPass, Options
from . import empty_tensors


@dataclass(frozen=True)
class Partition(CompilerPass):
    """Moves kernel calls ahead of or behind what back ends claim, and wraps each run of that in a delegate call."""

    name = "partition"

    def rewrite(self, module: ModuleOp, options: Options) -> None:
        LOWERED.advise(module, self.name)
        backends = backends_of(module)
        for block in list(module.walk_blocks()):
            if not isinstance(block.parent_op(), ModuleOp | DelegateOp | gen.Fused):
                _drop_needless_assertions(block)
                for backend in backends:
                    backend.prepare(block)
                _partition(block, backends)
        for method in methods(module):
            empty_tensors.guard(method)


def _drop_needless_assertions(block: Block) -> None:
    """Those whose condition has folded to true, or was asserted before."""
    asserted: set[Value | bool] = {True}
    for op in [op for op in block.ops if isinstance(op, prim.Assert)]:
        flag = op.condition
        blob = None if isinstance(flag, bool) else blob_of(flag)
        if flag in asserted or (blob and blob.array().all()):
            block.erase_op(op)
            erase_dead([flag.owner] if blob and isinstance(flag, OpResult) else [])
        asserted.add(flag)


def _partition(block: Block, backends: Sequence[Backend]) -> None:
    """Each op runs in the earliest round that its operands allow. A round is its kernels and then its delegate calls.

    A back end's ops share a call if the same data can leave their results empty, so that it can then be skipped.
    """
    *ops, terminator = block.ops
    claims = {op: backend for op in ops if (backend := claiming(op, backends))}
    kinds = {op: (backend, empty_tensors.emptied_by_data(op.results[0])) for op, backend in claims.items()}
    rounds: dict[Operation | Block, int] = {}
    kernels: defaultdict[int, list[Operation]] = defaultdict(list)
    claimed: defaultdict[int, dict[tuple[Backend, object], list[Operation]]] = defaultdict(dict)
    ordered = checked = 0
    for op in ops:
        sources = [value.owner for value in captured(op) if value.owner in rounds]
        at = max((rounds[each] + (each in kinds and kinds[each] != kinds.get(op)) for each in sources), default=0)  # pyright: ignore
        if isinstance(op, prim.Assert):
            checked = max(at, checked)
        elif isinstance(op, prim.WhileLoop | prim.CallKernel | gen.Fused):
            at = max(at, checked)  # it may hang or crash on what an earlier assertion refuses
        if not getattr(op, "pure", True) and not isinstance(op, prim.WriteState | prim.Assert):
            at = ordered = max(at, ordered)  # random ops keep their order
        rounds[op] = at
        if op in kinds:
            claimed[at].setdefault(kinds[op], []).append(op)
        else:
            kernels[at].append(op)
    for op in ops:
        op.detach()
    for at in range(max(rounds.values(), default=0) + 1):
        block.insert_ops_before([op for op in kernels[at] if not isinstance(op, prim.WriteState)], terminator)
        for (backend, _), alike in claimed[at].items():
            block.insert_ops_before(list(backend.delegates(alike)), terminator)
    block.insert_ops_before([op for op in ops if isinstance(op, prim.WriteState)], terminator)
