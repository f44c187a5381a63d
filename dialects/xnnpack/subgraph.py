"""The region that becomes one delegate call."""

from typing import Self

from xdsl.irdl import IRDLOperation, irdl_op_definition, region_def, traits_def, var_result_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import RecursiveMemoryEffect

from ..constant import blob_of
from ..regions import YieldOp, captured, parse_result_types, print_result_types, verify_yield, yielded
from ..shapes import expect
from ..types import Value
from .node import Node
from .quantized import QDInt8, element_of

MAX_EXTERNALS = 4096


@irdl_op_definition
class Yield(YieldOp):
    """Ends a subgraph with the values that leave it."""

    name = "xnnpack.yield"


@irdl_op_definition
class Subgraph(IRDLOperation):
    """Nodes that run as one delegate call. They may use any earlier value."""

    name = "xnnpack.subgraph"

    outs = var_result_def()
    body = region_def("single_block")
    traits = traits_def(RecursiveMemoryEffect())

    @property
    def nodes(self) -> list[Node]:
        return [op for op in self.body.block.ops if isinstance(op, Node)]

    @property
    def inputs(self) -> list[Value]:
        """The values that the call receives. Constants are part of the payload instead."""
        return [value for value in captured(self) if blob_of(value) is None]

    def verify_(self) -> None:
        verify_yield(self, self.body, Yield)
        nodes, outputs = set(self.nodes), yielded(self.body)
        expect(len(nodes) == len(self.body.block.ops) - 1, "a subgraph holds xnnpack nodes only")
        distinct = len(set(outputs)) == len(outputs) and all(value.owner in nodes for value in outputs)
        expect(distinct, "each output must be a distinct result of a node; use xnnpack.copy")
        dynamic = any(isinstance(element_of(value), QDInt8) for value in outputs)
        expect(not dynamic, "a qdint8 tensor cannot leave its subgraph, which holds its scales")
        expect(len(self.inputs) + len(outputs) <= MAX_EXTERNALS, f"a call has at most {MAX_EXTERNALS} arguments")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return cls.create(result_types=parse_result_types(parser), regions=[parser.parse_region()])

    def print(self, printer: Printer) -> None:
        print_result_types(printer, self)
        printer.print_region(self.body)
