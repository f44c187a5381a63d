"""One call of a back end other than XNNPACK."""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation
from xdsl.irdl import irdl_op_definition, prop_def
from xdsl.parser import Parser
from xdsl.printer import Printer

from ..constants.literals import print_text
from ..regions import DelegateOp, parse_result_types, print_result_types, verify_yield
from .control_flow import Yield


@irdl_op_definition
class Delegate(DelegateOp):
    """Ops that the named back end runs as one delegate call. They may use any earlier value."""

    name = "prim.delegate"

    backend_name = prop_def(StringAttr)

    @classmethod
    def named(cls, backend: str, ops: Sequence[Operation]) -> Self:
        made = cls.around(ops, Yield)
        made.backend_name = StringAttr(backend)
        return made

    @property
    def backend(self) -> str:
        return self.backend_name.data

    def verify_(self) -> None:
        verify_yield(self, self.body, Yield)
        self.verify_outputs()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        properties = {"backend_name": StringAttr(parser.parse_str_literal())}
        types = parse_result_types(parser)
        return cls.create(result_types=types, properties=properties, regions=[parser.parse_region()])

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        print_text(printer, self.backend)
        print_result_types(printer, self)
        printer.print_region(self.body)
