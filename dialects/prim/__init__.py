"""The prim dialect: constants, tuples, arithmetic on sizes, state, quantization and control flow."""

import math
import operator
from collections.abc import Callable
from typing import Any, ClassVar, Self

from xdsl.dialects.builtin import TupleType
from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, region_def, traits_def, var_result_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import RecursiveMemoryEffect
from xdsl.utils.exceptions import VerifyException

from ...ir.constants.blob import Blob
from ...ir.constants.sidecar import SidecarAttr
from .. import dtypes, shapes
from ..arguments import ArgumentAttr, LiteralType, parse_value
from ..regions import YieldOp, parse_result_types, print_result_types, verify_yield
from ..schema import SchemaOp, schema_op
from ..shapes import expect, expect_result, expect_results
from ..types import BoolType, Value, axis, dtype, is_tensor, members, numel, rank, shape, with_shape
from .constant import BlobAttr, Constant, blob_of, known
from .quantization import ChooseQparams, Dequantize, Quantize

__all__ = ["ChooseQparams", "Constant", "Dequantize", "Prim", "Quantize"]


def _tuple_members(value: Value) -> tuple[Any, ...]:
    expect(isinstance(getattr(value, "type", None), TupleType), "the operand must be a tuple")
    return members(value.type)


@schema_op
class GetItem(SchemaOp):
    """One element of the tuple or list that an op returned."""

    name = "prim.getitem"
    signature = "tuple: any, index: int"
    index: int

    def check(self) -> None:
        types = _tuple_members(self.argument("tuple"))
        expect(-len(types) <= self.index < len(types), f"index {self.index} is out of range for {len(types)} elements")
        expect_result(self, types[self.index])


@schema_op
class ListUnpack(SchemaOp):
    """All elements of a tuple or list."""

    name = "prim.list_unpack"
    signature = "tuple: any"

    def check(self) -> None:
        expect_results(self, _tuple_members(self.argument("tuple")))


@schema_op
class ConstantChunk(SchemaOp):
    """torch.chunk with one result a piece. There may be fewer pieces than `chunks`."""

    name = "prim.constant_chunk"
    signature = "input: tensor, chunks: int = 1, dim: int = 0"
    chunks: int
    dim: int

    def check(self) -> None:
        pieces = shapes.chunked(shape(self.input), self.chunks, self.dim)
        expect_results(self, [with_shape(self.input, piece) for piece in pieces])


@schema_op
class FusedSplitAndSqueeze(SchemaOp):
    """One result for each index along `dim`, without that axis."""

    name = "prim.fused_split_and_squeeze"
    signature = "input: tensor, dim: int = 0"
    dim: int

    def check(self) -> None:
        expect(rank(self.input), "a tensor of rank 0 cannot be split")
        dims = list(shape(self.input))
        count = dims.pop(axis(self.dim, len(dims)))
        expect_results(self, [with_shape(self.input, dims)] * operator.index(count))


@schema_op
class Literal(SchemaOp):
    """The Python value that the result type holds, for outputs that are not tensors."""

    name = "prim.literal"
    signature = ""

    def check(self) -> None:
        expect([type(each) for each in self.result_types] == [LiteralType], "the result must be a !prim.literal")


@schema_op
class ReadState(SchemaOp):
    """A buffer as the previous call left it, or `initial` at first. Methods that use one key share the buffer."""

    name = "prim.read_state"
    signature = "key: str, initial: tensor"
    key: str
    initial: Value

    def check(self) -> None:
        expect(blob_of(self.initial), "the initial value must be a constant")
        expect_result(self, self.initial.type)

    @property
    def blob(self) -> Blob:
        return known(self.initial, "the initial value")

    @property
    def starts_at_zero(self) -> bool:
        """Whether every bit of the initial value is 0, as in memory that was just allocated."""
        return not self.blob.raw().any()


@schema_op
class WriteState(SchemaOp):
    """Makes `value` what the next call reads from the buffer that `state` was read from."""

    name = "prim.write_state"
    signature = "state: tensor, value: tensor"
    pure = False
    state: Value
    value: Value

    @property
    def key(self) -> str:
        assert isinstance(self.state.owner, ReadState)
        return self.state.owner.key

    def check(self) -> None:
        expect(isinstance(self.state.owner, ReadState), "the state must come from prim.read_state")
        expect(
            not isinstance(self.parent_op(), Cond), "a branch cannot write state; yield the value and write it after"
        )
        expect(self.value.type == self.state.type, f"a {self.value.type} cannot replace a {self.state.type}")
        expect_results(self, [])


@schema_op
class Unsupported(SchemaOp):
    """Stands for an op that could not be imported, so that one error can list all that a model really needs."""

    name = "prim.unsupported"
    signature = "op: str, reason: str, inputs: any[] = []"
    op: str
    reason: str


class ScalarOp(SchemaOp):
    """Python arithmetic on numbers that are known at run time, such as sizes."""

    function: ClassVar[Callable[..., Any]]
    kernel: ClassVar[str]

    def check(self) -> None:
        expect(len(self.results) == 1 and not is_tensor(self.result), "the result must be one number")


def _scalar_op(name: str, function: Callable[..., Any], arity: int = 2, kernel: str = "") -> type[ScalarOp]:
    fields = {
        "name": f"prim.{name}",
        "signature": "a: scalar, b: scalar" if arity == 2 else "a: scalar",
        "function": staticmethod(function),
        "kernel": kernel or name,
        "__doc__": f"Python's `{function.__name__.rstrip('_')}` on run-time numbers.",
    }
    return schema_op(type(name.title(), (ScalarOp,), fields))


_OPERATORS = ("add", "sub", "mul", "floordiv", "truediv", "mod", "eq", "lt", "le", "gt", "ge")
_SCALAR_OPS = [
    *(_scalar_op(name, getattr(operator, name)) for name in _OPERATORS),
    *(_scalar_op(each.__name__, each, kernel=f"sym_{each.__name__}") for each in (min, max)),
    *(_scalar_op(each.__name__, each, 1) for each in (operator.neg, math.ceil, round, math.trunc)),
    _scalar_op("float", float, 1, "sym_float"),
    _scalar_op("not", operator.not_, 1, "sym_not"),
]
SCALAR_OPS = {op.name.removeprefix("prim."): op for op in _SCALAR_OPS}


@irdl_op_definition
class Yield(YieldOp):
    """Ends a branch of prim.cond."""

    name = "prim.yield"


@irdl_op_definition
class Cond(IRDLOperation):
    """torch.cond: runs one of two regions, which may use any earlier value."""

    name = "prim.cond"

    predicate = operand_def()
    outs = var_result_def()
    if_true = region_def("single_block")
    if_false = region_def("single_block")
    traits = traits_def(RecursiveMemoryEffect())

    def verify_(self) -> None:
        flag = self.predicate
        if not (isinstance(flag.type, BoolType) or (dtype(flag) is dtypes.BOOL and numel(flag) == 1)):
            raise VerifyException("the predicate must be a bool or a tensor with one bool")
        for region in self.regions:
            verify_yield(self, region, Yield)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        predicate, types = parse_value(parser), parse_result_types(parser)
        if_true = parser.parse_region()
        parser.parse_keyword("else")
        regions, attributes = [if_true, parser.parse_region()], parser.parse_optional_attr_dict()
        return cls.create(operands=[predicate], result_types=types, regions=regions, attributes=attributes)

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_ssa_value(self.predicate)
        print_result_types(printer, self)
        printer.print_region(self.if_true)
        printer.print_string(" else ")
        printer.print_region(self.if_false)
        printer.print_op_attributes(self.attributes)


_VALUE_OPS = (Constant, GetItem, ListUnpack, ConstantChunk, FusedSplitAndSqueeze, Literal)
_OPS = [*_VALUE_OPS, ReadState, WriteState, Quantize, Dequantize, ChooseQparams, Unsupported, Cond, Yield, *_SCALAR_OPS]
Prim = Dialect("prim", _OPS, [ArgumentAttr, BlobAttr, LiteralType, SidecarAttr])
