"""The region that becomes one delegate call."""

from collections.abc import Iterable
from typing import Self

from xdsl.ir import Operation
from xdsl.irdl import irdl_op_definition
from xdsl.parser import Parser
from xdsl.printer import Printer

from ..dtypes import F16
from ..prim.constant import blob_of
from ..regions import DelegateOp, YieldOp, parse_result_types, print_result_types, verify_yield, yielded
from ..shapes import expect
from ..types import Value, dtype, nbytes
from .node import Node
from .quantized import QDInt8, element_of

MAX_EXTERNALS = 4096
CUT_FOR_MEMORY = "cut_for_memory"
"""Marks the first node of a subgraph that could have been part of the one before."""
FOR_PLAIN_NEON = "xnnpack.for_plain_neon"
"""Marks a method whose f16 constants must load on a CPU without f16 arithmetic."""
_LARGEST_INLINE = 256
"""In bytes. A smaller constant takes less room inside each payload that reads it than as an argument of the call."""


def has_half_constant(op: Operation) -> bool:
    return isinstance(op, Node) and any(blob_of(value) and dtype(value) is F16 for value in op.operands)


def large_unpacked_constants(nodes: Iterable[Node]) -> list[Value]:
    """The constants that are best passed to the call like inputs, so that the file holds each once."""
    unpacked = (value for node in nodes for position, value in enumerate(node.operands) if not node.packs(position))
    return [value for value in dict.fromkeys(unpacked) if blob_of(value) and nbytes(value) > _LARGEST_INLINE]


@irdl_op_definition
class Yield(YieldOp):
    """Ends a subgraph with the values that leave it."""

    name = "xnnpack.yield"


@irdl_op_definition
class Subgraph(DelegateOp):
    """Nodes that run as one delegate call. They may use any earlier value."""

    name = "xnnpack.subgraph"

    @property
    def nodes(self) -> list[Node]:
        return [op for op in self.body.block.ops if isinstance(op, Node)]

    @property
    def arguments(self) -> list[Value]:
        """What the call receives: the inputs, and the large unpacked constants for which there is room."""
        inputs, constants = self.inputs, large_unpacked_constants(self.nodes)
        room = MAX_EXTERNALS - len(inputs) - len(self.results)
        return inputs + sorted(constants, key=nbytes, reverse=True)[:room]

    def verify_(self) -> None:
        verify_yield(self, self.body, Yield)
        nodes, outputs = set(self.nodes), yielded(self.body)
        expect(len(nodes) == len(self.body.block.ops) - 1, "a subgraph holds xnnpack nodes only")
        self.verify_outputs("; use xnnpack.copy")
        dynamic = any(isinstance(element_of(value), QDInt8) for value in outputs)
        expect(not dynamic, "a qdint8 tensor cannot leave its subgraph, which holds its scales")
        expect(len(self.inputs) + len(outputs) <= MAX_EXTERNALS, f"a call has at most {MAX_EXTERNALS} arguments")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return cls.create(result_types=parse_result_types(parser), regions=[parser.parse_region()])

    def print(self, printer: Printer) -> None:
        print_result_types(printer, self)
        printer.print_region(self.body)
