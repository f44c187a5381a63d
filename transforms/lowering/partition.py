"""Groups xnnpack nodes into subgraphs, as few as the kernels between them and the memory for loading allow."""

from collections import defaultdict
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, OpResult, Region
from xdsl.passes import ModulePass

from ...dialects import prim, xnnpack
from ...dialects.prim.constant import blob_of
from ...dialects.regions import captured
from ...dialects.types import Value, shape
from ...dialects.xnnpack import Node, Subgraph
from ...dialects.xnnpack.subgraph import MAX_EXTERNALS, large_unpacked_constants
from ...ir.builder import Builder
from ...ir.liveness import erase_dead
from ...ir.methods import methods
from ...ir.sizes import is_static
from ...ir.stages import LOWERED
from . import cuts, empty_tensors


@dataclass(frozen=True)
class Partition(ModulePass):
    """Moves kernel calls ahead of or behind the xnnpack nodes, and wraps each run of nodes in an xnnpack.subgraph."""

    name = "partition"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        LOWERED.advise(op, self.name)
        for block in list(op.walk_blocks()):
            if not isinstance(block.parent_op(), ModuleOp | Subgraph):
                _drop_needless_assertions(block)
                _free_views_at_boundaries(block)
                _partition(block)
        for method in methods(op):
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


def _free_views_at_boundaries(block: Block) -> None:
    """A reshape that enters or leaves a subgraph is a copy inside it, and costs nothing outside."""
    for op in list(block.ops):
        if isinstance(op, xnnpack.Reshape):
            enters = not isinstance(op.input.owner, Node) and not blob_of(op.input)
            leaves = not any(isinstance(use.operation, Node) for use in op.result.uses)
            # A view of varying size is a kernel call, if a cheap one, so it must save a delegate call.
            if (enters or leaves) if is_static(shape(op.input)) else (enters and leaves):
                op.result.replace_all_uses_with(Builder(block, op, op.location).reshape(op.input, shape(op.result)))
                erase_dead([op])


def _partition(block: Block) -> None:
    """Each op runs in the earliest round that its operands allow. A round is its kernels and then its subgraphs.

    Nodes share a subgraph if the same data can leave their results empty, so that it can then be skipped.
    """
    *ops, terminator = block.ops
    kinds = {op: empty_tensors.emptied_by_data(op.result) for op in ops if isinstance(op, Node)}
    rounds: dict[Operation | Block, int] = {}
    kernels: defaultdict[int, list[Operation]] = defaultdict(list)
    nodes: defaultdict[int, dict[object, list[Node]]] = defaultdict(dict)
    ordered = checked = 0
    for op in ops:
        sources = [value.owner for value in captured(op) if value.owner in rounds]
        at = max((rounds[each] + (each in kinds and kinds[each] != kinds.get(op)) for each in sources), default=0)  # pyright: ignore
        if isinstance(op, prim.Assert):
            checked = max(at, checked)
        elif isinstance(op, prim.WhileLoop | prim.CallKernel):
            at = max(at, checked)  # it may hang or crash on what an earlier assertion refuses
        if not getattr(op, "pure", True) and not isinstance(op, prim.WriteState | prim.Assert):
            at = ordered = max(at, ordered)  # random ops keep their order
        rounds[op] = at
        if isinstance(op, Node):
            nodes[at].setdefault(kinds[op], []).append(op)
        else:
            kernels[at].append(op)
    for op in ops:
        op.detach()
    for at in range(max(rounds.values(), default=0) + 1):
        block.insert_ops_before([op for op in kernels[at] if not isinstance(op, prim.WriteState)], terminator)
        parts = [part for alike in nodes[at].values() for part in cuts.for_memory(alike)]
        for group in (group for part in parts for group in _within_limit(part)):
            block.insert_op_before(_wrap(group), terminator)
    block.insert_ops_before([op for op in ops if isinstance(op, prim.WriteState)], terminator)


def _within_limit(nodes: list[Node]) -> list[list[Node]]:
    """Halves a group until each part has few enough inputs and outputs for one call."""
    inside = set(nodes)
    inputs = {value for node in nodes for value in node.operands if value.owner not in inside and not blob_of(value)}
    if len(inputs) + len(large_unpacked_constants(nodes)) + len(_outputs(nodes)) <= MAX_EXTERNALS:
        return [nodes] if nodes else []
    return _within_limit(nodes[: len(nodes) // 2]) + _within_limit(nodes[len(nodes) // 2 :])


def _outputs(nodes: list[Node]) -> list[Value]:
    inside = set(nodes)
    return [value for node in nodes for value in node.results if any(use.operation not in inside for use in value.uses)]


def _wrap(nodes: list[Node]) -> Subgraph:
    inside, outputs = set(nodes), _outputs(nodes)
    subgraph = Subgraph.create(result_types=[value.type for value in outputs], regions=[Region(Block(nodes))])
    for inner, outer in zip(outputs, subgraph.results):
        inner.replace_uses_with_if(outer, lambda use: use.operation not in inside)
    subgraph.body.block.add_op(xnnpack.Yield.create(operands=outputs))
    return subgraph
