"""A kernel at each level: tensor ops that run as one, a call of a function, and the functions for one kind of CPU."""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects.builtin import ArrayAttr, IntegerAttr, LocationAttr, StringAttr, SymbolRefAttr, UnitAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, BlockArgument, Operation, Region
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsolatedFromAbove, NoTerminator, Pure

from ..arguments import parse_value
from ..prim.control_flow import Yield
from ..prim.records import RecordAttr
from ..regions import DelegateOp, yielded
from ..shapes import expect, expect_results
from ..types import Value

BACKEND = "generated"
DECLINED = "gen.declined"
"""On an op or a method: why no kernel was generated for it."""
SCHEDULE = "gen.schedule"
"""On an op in a kernel: a record of how its loops are tiled, for each kind of CPU."""


@irdl_op_definition
class Fused(IRDLOperation):
    """Tensor ops that run as one kernel. Only the operands and the result lie in memory.

    The block has an argument for each operand. The integers among them are the sizes that vary.
    """

    name = "gen.fused"

    inputs = var_operand_def()
    result = result_def()
    body = region_def("single_block")
    traits = traits_def(Pure(), IsolatedFromAbove())

    @classmethod
    def of(cls, inputs: Sequence[Value], block: Block) -> Self:
        body = Region(block)
        return cls.create(operands=inputs, result_types=[each.type for each in yielded(body)], regions=[body])

    @property
    def ops(self) -> list[Operation]:
        """Without the terminator."""
        return list(self.body.block.ops)[:-1]

    @property
    def output(self) -> Value:
        """The value inside that becomes its result."""
        return yielded(self.body)[0]

    def outside(self, x: Value) -> Value:
        """The operand that a block argument stands for. Any other value is itself."""
        return self.inputs[x.index] if isinstance(x, BlockArgument) else x

    def verify_(self) -> None:
        expect(isinstance(self.body.block.last_op, Yield), f"the region must end with {Yield.name}")
        expect(self.body.block.arg_types == self.operand_types, "the block takes the operands")
        expect_results(self, [each.type for each in yielded(self.body)])

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def binding() -> tuple[Parser.Argument, Value]:
            argument = parser.parse_argument(expect_type=False)
            parser.parse_punctuation("=")
            value = parse_value(parser)
            return argument.resolve(value.type), value

        bindings = parser.parse_comma_separated_list(parser.Delimiter.PAREN, binding)
        parser.parse_punctuation("->")
        type, body = parser.parse_type(), parser.parse_region([argument for argument, _ in bindings])
        return cls.create(operands=[value for _, value in bindings], result_types=[type], regions=[body])

    def print(self, printer: Printer) -> None:
        def print_binding(pair: tuple[Value, Value]) -> None:
            printer.print_block_argument(pair[0], print_type=False)  # pyright: ignore[reportArgumentType]
            printer.print_string(" = ")
            printer.print_ssa_value(pair[1])

        with printer.in_parens():
            printer.print_list(zip(self.body.block.args, self.inputs), print_binding)
        printer.print_string(" -> ")
        printer.print_attribute(self.result.type)
        printer.print_string(" ")
        printer.print_region(self.body, print_entry_block_args=False)


@irdl_op_definition
class Call(IRDLOperation):
    """Runs a function of the module's libraries.

    The function takes a flat memref for each tensor and an index for each integer, in order; then the result's memref;
    and then `worker` and `workers`. It is called once for each worker, in any order or at once, and each writes its own
    share of the result. Only a `parallel` call is worth more than one worker.

    `about` has the names of the fused `ops` and their `flops` at the largest sizes, and `origins` their locations.
    """

    name = "gen.call"

    inputs = var_operand_def()
    result = result_def()
    callee = prop_def(SymbolRefAttr)
    parallel = opt_prop_def(UnitAttr)
    about = prop_def(RecordAttr)
    origins = prop_def(ArrayAttr[Attribute])
    traits = traits_def(Pure())

    @classmethod
    def of(
        cls, callee: str, inputs: Sequence[Value], type: Attribute, ops: Sequence[Operation], flops: int, parallel: bool
    ) -> Self:
        properties: dict[str, Attribute] = {
            "callee": SymbolRefAttr(callee),
            "about": RecordAttr.of({"ops": [op.name for op in ops], "flops": flops}),
            "origins": ArrayAttr[LocationAttr](op.location for op in ops),
        }
        properties |= {"parallel": UnitAttr()} if parallel else {}
        return cls.create(operands=inputs, result_types=[type], properties=properties)

    @property
    def function(self) -> str:
        return self.callee.string_value()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        callee = SymbolRefAttr(parser.parse_symbol_name())
        inputs = parser.parse_comma_separated_list(parser.Delimiter.PAREN, lambda: parse_value(parser))
        parser.parse_punctuation(":")
        type = parser.parse_type()
        properties = {"callee": callee, "origins": ArrayAttr(()), **parser.parse_optional_attr_dict()}
        return cls.create(operands=inputs, result_types=[type], properties=properties)

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_attribute(self.callee)
        with printer.in_parens():
            printer.print_list(self.inputs, printer.print_ssa_value)
        printer.print_string(" : ")
        printer.print_attribute(self.result.type)
        hidden = ("callee",) if printer.print_debuginfo else ("callee", "origins")
        printer.print_op_attributes({name: each for name, each in self.properties.items() if name not in hidden})


@irdl_op_definition
class Library(IRDLOperation):
    """The functions of a module's calls for one kind of CPU, whose vectors have `lanes` elements.

    All libraries of a module have the same names and signatures.
    """

    name = "gen.library"

    cpu = prop_def(StringAttr)
    lanes = prop_def(IntegerAttr)
    body = region_def("single_block")
    traits = traits_def(NoTerminator(), IsolatedFromAbove())

    @classmethod
    def of(cls, cpu: str, lanes: int, body: Region) -> Self:
        return cls.create(properties={"cpu": StringAttr(cpu), "lanes": IntegerAttr(lanes, 64)}, regions=[body])

    @property
    def functions(self) -> dict[str, FuncOp]:
        return {op.sym_name.data: op for op in self.body.block.ops if isinstance(op, FuncOp)}

    def verify_(self) -> None:
        expect(len(self.functions) == len(self.body.block.ops), "a library holds functions with distinct names")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        cpu = parser.parse_str_literal()
        parser.parse_keyword("lanes")
        return cls.of(cpu, parser.parse_integer(allow_boolean=False), parser.parse_region())

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_string_literal(self.cpu.data)
        printer.print_string(f" lanes {self.lanes.value.data} ")
        printer.print_region(self.body)


def generated_calls(module: Operation) -> list[DelegateOp]:
    """In the order of their entries, by which the library, the debug information and tuning name them."""
    methods = (op for op in module.regions[0].block.ops if not isinstance(op, Library))
    return [op for each in methods for op in each.walk() if isinstance(op, DelegateOp) and op.backend == BACKEND]
