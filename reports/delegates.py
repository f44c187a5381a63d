"""Whether the operators that XNNPACK traced can be those of a delegate call in a file."""

import struct
from collections import Counter
from collections.abc import Iterable

from ..dialects import xnnpack
from ..targets.formats import ET12, XN01
from ..targets.formats.tables import Reader

_FAMILIES = {
    **dict.fromkeys(("conv2d", "depthwise_conv2d", "conv_transpose2d", "convolution", "deconvolution"), "product"),
    **dict.fromkeys(("fully_connected", "dynamic_fully_connected", "batch_matrix_multiply"), "product"),
    "static_reshape": "reshape",
    "static_slice": "slice",
    "constant_pad": "pad",
    "square_root": "sqrt",
    "reciprocal_square_root": "rsqrt",
    "max_pooling": "max_pool2d",
    "average_pooling": "avg_pool2d",
    "mean": "global_avg_pool2d",
    "resize_bilinear": "resize_bilinear2d",
    "ceiling": "ceil",
    "sine": "sin",
    "cosine": "cos",
    "leakyrelu": "leaky_relu",
}
"""Where the runtime's name for an operator is not the op's. XNNPACK turns some products into others as it loads."""
_KEPT = ("product", "softmax", "max_pool2d", "avg_pool2d", "resize_bilinear2d")
"""XNNPACK neither adds nor drops these."""
_FUNCTIONS = ("sigmoid", "tanh", "gelu", "elu", "leaky_relu", "hardswish", "exp", "log", "sin", "cos", "floor", "ceil")
"""Nor these, but that on integers they become a table."""
_TABLE = "invalid_unary_op"
_NEVER_ADDED = (("add", "subtract"), ("multiply", "divide"), ("sqrt", "rsqrt"), ("abs",), ("prelu",), ("pad",))
"""It may drop these, or turn one into the other."""
_GRAPH_OFFSET = struct.Struct("<10xI")


def family(name: str) -> str:
    name = name.removeprefix("xnnpack.").lower().replace(" ", "_")
    return _FAMILIES.get(name, name)


def nodes_by_instruction(pte: bytes, method: str) -> dict[int, Counter[str]]:
    """The families of the nodes of each call of XNNPACK. Other compilers' payloads lie elsewhere, and are left out."""
    names = {node.code: family(node.name) for node in xnnpack.NODES if hasattr(node, "code")}
    program = Reader(ET12.Program, pte)
    plan = next(each for each in program.execution_plan if each.name == method)
    delegates, payloads, found = plan.delegates, program.backend_delegate_data, {}
    for number, call in enumerate(each.instr_args for chain in plan.chains for each in chain.instructions):
        delegate = delegates[call.delegate_index] if call.type is ET12.DelegateCall else None
        if delegate and delegate.id == "XnnpackBackend" and not delegate.processed.location:
            payload = payloads[delegate.processed.index].data
            graph = Reader(XN01.XNNGraph, payload, *_GRAPH_OFFSET.unpack_from(payload))
            found[number] = Counter(names.get(node.xnode_union_type, "") for node in graph.xnodes)
    return found


def can_come_from(operators: Iterable[str], nodes: Counter[str]) -> bool:
    traced = Counter(map(family, operators))
    if any(traced[each] != nodes[each] for each in _KEPT):
        return False
    if any(traced[each] > nodes[each] or (traced[each] < nodes[each] and not traced[_TABLE]) for each in _FUNCTIONS):
        return False
    return all(any(map(nodes.get, kinds)) for kinds in _NEVER_ADDED if any(map(traced.get, kinds)))
