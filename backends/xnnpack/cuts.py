"""Cuts a long run of nodes into several delegate calls, so that it loads in less memory.

The runtime holds all raw weights of a subgraph until it has packed the last of them. A call costs under a microsecond,
so what matters is where the cut lies: the tensors that cross it are planned, and cannot be reused in place.
"""

from itertools import accumulate

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Operation

from ...dialects import xnnpack
from ...dialects.prim.constant import blob_of
from ...dialects.sizes import may_be_empty, symbols
from ...dialects.types import Value, nbytes, shape
from ...dialects.xnnpack import Node
from ...dialects.xnnpack.quantized import QDInt8, element_of
from ...dialects.xnnpack.subgraph import CUT_FOR_MEMORY

_LEAST_BUDGET, _MOST_PARTS = 4 << 20, 32
"""A part holds this many bytes of raw weights, or more if there would be too many parts."""
_FUSED_AT_LOAD = (xnnpack.Reshape, xnnpack.Pad, xnnpack.Transpose, xnnpack.Square, xnnpack.Convert)
"""XNNPACK may merge such a node with a neighbour, but not across a cut."""
_NEVER = float("inf")


def for_memory(nodes: list[Node]) -> list[list[Node]]:
    weights = [0, *accumulate(_packed_bytes(nodes))]
    budget = max(_LEAST_BUDGET, weights[-1] // _MOST_PARTS)
    if weights[-1] <= budget:
        return [nodes]
    crossing, starts = _crossing_bytes(nodes), [0]
    best = None
    for at in range(1, len(nodes)):
        raw = weights[at] - weights[starts[-1]]
        # A cut must save more than it costs. From half the budget on, the one that the fewest bytes cross is kept.
        if budget // 2 <= raw and crossing[at] < budget and (best is None or crossing[at] <= crossing[best]):
            best = at
        if best is not None and weights[at + 1] - weights[starts[-1]] > budget and weights[best] < weights[at + 1]:
            nodes[best].attributes[CUT_FOR_MEMORY] = UnitAttr()
            starts, best = [*starts, best], None
    return [nodes[start:end] for start, end in zip(starts, [*starts[1:], len(nodes)])]


def _packed_bytes(nodes: list[Node]) -> list[int]:
    """For each node, the constants that it is the first to pack."""
    seen: set[Value] = set()
    sizes = []
    for node in nodes:
        new = {value for position, value in enumerate(node.operands) if node.packs(position) and blob_of(value)} - seen
        seen |= new
        sizes.append(sum(map(nbytes, new)))
    return sizes


def _crossing_bytes(nodes: list[Node]) -> list[float]:
    """For a cut before each node, what the tensors that cross it cost."""
    position: dict[Operation, int] = {node: at for at, node in enumerate(nodes)}
    may_vanish = frozenset().union(*(_emptying(node.result) for node in nodes))
    changes, vetoes = [0] * (len(nodes) + 1), [0] * (len(nodes) + 1)
    for at, node in enumerate(nodes):
        users = [use.operation for use in node.result.uses if use.operation in position]
        last = max((position[user] for user in users), default=at)
        is_fused = isinstance(node, _FUSED_AT_LOAD) or any(isinstance(user, xnnpack.Reshape) for user in users)
        cost = nbytes(node.result) * (3 if is_fused else 1)
        # A part can be skipped when a size is 0 only if all its results vanish with that size.
        veto = isinstance(element_of(node.result), QDInt8) or _emptying(node.result) != may_vanish
        for totals, amount in ((changes, cost), (vetoes, veto)):
            totals[at + 1] += amount
            totals[last + 1] -= amount
    return [_NEVER if vetoed else cost for cost, vetoed in zip(accumulate(changes), accumulate(vetoes))]


def _emptying(value: Value) -> frozenset[object]:
    return frozenset(symbol for dim in shape(value) if may_be_empty(dim) for symbol in symbols(dim))
