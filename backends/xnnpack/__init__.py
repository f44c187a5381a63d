"""XNNPACK as a back end: it runs the nodes of the xnnpack dialect, from an XN01 payload."""

from collections.abc import Iterable, Sequence
from typing import Any

from xdsl.ir import Block, Operation

from ...dialects import xnnpack
from ...dialects.regions import DelegateOp
from ...targets.backends import XNNPACK, Backend, NamedData
from . import subgraphs


class Xnnpack(Backend):
    name = XNNPACK
    runtime_id = "XnnpackBackend"
    dialect = xnnpack.Xnnpack
    passes = (
        "lower-quantized-ops",
        "lower-image-ops",
        "sink-transposes",
        "fold-permutations",
        "share-weights",
        "choose-convolutions",
        "convert-aten-to-xnnpack",
        "fuse-quantization",
        "narrow-to-half",
    )

    def claims(self, op: Operation) -> bool:
        return isinstance(op, xnnpack.Node)

    def prepare(self, block: Block) -> None:
        subgraphs.free_views_at_boundaries(block)

    def delegates(self, ops: list[Operation]) -> Iterable[DelegateOp]:
        return subgraphs.around([op for op in ops if isinstance(op, xnnpack.Node)])

    def payload(self, call: DelegateOp, data: NamedData) -> bytes:
        from .payload import payload

        assert isinstance(call, xnnpack.Subgraph)
        return payload(call, data)

    def run(self, op: Operation, operands: Sequence[Any]) -> Sequence[Any]:
        from .meanings import run  # which imports torch

        assert isinstance(op, xnnpack.Node)
        return run(op, operands)
