"""Where one subgraph ends and the next begins."""

from collections.abc import Iterator

from xdsl.ir import Block

from ...dialects import xnnpack
from ...dialects.prim.constant import blob_of
from ...dialects.regions import escaping
from ...dialects.sizes import is_static
from ...dialects.types import shape
from ...dialects.xnnpack import Node, Subgraph
from ...dialects.xnnpack.subgraph import MAX_EXTERNALS, large_unpacked_constants
from ...ir.builder import Builder
from ...ir.liveness import erase_dead
from . import cuts


def free_views_at_boundaries(block: Block) -> None:
    """A reshape that enters or leaves a subgraph is a copy inside it, and costs nothing outside."""
    for op in list(block.ops):
        if isinstance(op, xnnpack.Reshape):
            enters = not isinstance(op.input.owner, Node) and not blob_of(op.input)
            leaves = not any(isinstance(use.operation, Node) for use in op.result.uses)
            # A view of varying size is a kernel call, if a cheap one, so it must save a delegate call.
            if (enters or leaves) if is_static(shape(op.input)) else (enters and leaves):
                op.result.replace_all_uses_with(Builder(block, op, op.location).reshape(op.input, shape(op.result)))
                erase_dead([op])


def around(nodes: list[Node]) -> Iterator[Subgraph]:
    """As few as the memory for loading and the limit on a call's arguments allow."""
    for part in cuts.for_memory(nodes):
        for group in _within_limit(part):
            yield Subgraph.around(group, xnnpack.Yield)


def _within_limit(nodes: list[Node]) -> list[list[Node]]:
    """Halves a group until each part has few enough inputs and outputs for one call."""
    inside = set(nodes)
    inputs = {value for node in nodes for value in node.operands if value.owner not in inside and not blob_of(value)}
    if len(inputs) + len(large_unpacked_constants(nodes)) + len(escaping(nodes)) <= MAX_EXTERNALS:
        return [nodes] if nodes else []
    return _within_limit(nodes[: len(nodes) // 2]) + _within_limit(nodes[len(nodes) // 2 :])
