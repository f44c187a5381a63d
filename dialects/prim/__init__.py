"""The prim dialect: constants, tuples, arithmetic on sizes, state, quantization and control flow."""

import math
import operator
from collections.abc import Callable
from typing import Any, ClassVar

from xdsl.dialects.builtin import TupleType
from xdsl.ir import Dialect, SSAValue

from .. import shapes
from ..arguments import ArgumentAttr, LiteralType, format_argument
from ..constants.blob import Blob
from ..constants.sidecar import SidecarAttr
from ..dtypes import BOOL
from ..schema import Parameter, SchemaOp, schema_op
from ..shapes import expect, expect_result, expect_results
from ..sizes import Dim, Sym, is_static, largest
from ..types import BoolType, Value, axis, dtype, is_tensor, members, numel, rank, shape, with_shape
from .checks import SumOfSquares
from .constant import BlobAttr, Constant, blob_of, known
from .control_flow import Cond, WhileLoop, Yield
from .delegate import Delegate
from .quantization import ChooseQparams, Dequantize, Quantize
from .records import RecordAttr, SamplesAttr

__all__ = ["ChooseQparams", "Cond", "Constant", "Delegate", "Dequantize", "Prim", "Quantize", "SumOfSquares"]
__all__ += ["WhileLoop", "Yield", "blob_of"]


def _tuple_members(value: Value) -> tuple[Any, ...]:
    expect(isinstance(getattr(value, "type", None), TupleType), "the operand must be a tuple")
    return members(value.type)


@schema_op
class GetItem(SchemaOp):
    """One element of the tuple or list that an op returned."""

    name = "prim.getitem"
    signature = "tuple: any, index: int"
    tuple: Value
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
    tuple: Value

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
class Empty(SchemaOp):
    """A tensor with no elements: one of its sizes is 0 whenever this op runs."""

    name = "prim.empty"
    signature = "size: int[]"
    size: tuple[Dim, ...]

    def check(self) -> None:
        expect(len(self.results) == 1 and shapes.agree(shape(self.result), self.size), "the result must have that size")


@schema_op
class Subview(SchemaOp):
    """The elements of a tensor from a row-major position on, in a new shape. It shares the tensor's memory."""

    name = "prim.subview"
    signature = "input: tensor, offset: int, size: int[]"
    offset: int
    size: tuple[Dim, ...]

    def check(self) -> None:
        expect(is_static([*shape(self.input), self.offset]), "the input's sizes and the offset must be fixed")
        expect(len(self.results) == 1 and shapes.agree(shape(self.result), self.size), "the result must have that size")
        expect_result(self, with_shape(self.input, shape(self.result)))
        end = self.offset + math.prod(map(largest, shape(self.result)))
        expect(self.offset >= 0 and end <= numel(self.input), "it may reach outside the input")


@schema_op
class CallKernel(SchemaOp):
    """A custom op, as a call of its out variant, which the app must link.

    `op` and `kernel` are torch's names of the two. The results are what it returns, and then the new values of the
    arguments at the positions `writes`.
    """

    name = "prim.call_kernel"
    signature = "op: str, kernel: str, inputs: any?[], kinds: str[], writes: int[] = []"
    pure = False
    op: str
    kernel: str
    inputs: tuple[Any, ...]
    kinds: tuple[str, ...]
    """The type of each argument, as in `int[]?`."""
    writes: tuple[int, ...]

    def check(self) -> None:
        expect(len(self.kinds) == len(self.inputs), "each argument needs a kind")
        for parameter, value in zip(self.kernel_parameters, self.inputs):
            expect(parameter.accepts(value), f"expected {parameter}, not {format_argument(value)}")
        expect(all(0 <= each < len(self.inputs) for each in self.writes), "it writes to an argument that it lacks")
        expect(len(self.results) > len(self.writes) and all(map(is_tensor, self.results)), "it must return tensors")
        expect_results(self, [*self.result_types[: self.returns], *(each.type for each in self.written)])

    @property
    def kernel_parameters(self) -> list[Parameter]:
        return [Parameter.parse(f"argument{index}: {kind}") for index, kind in enumerate(self.kinds)]

    @property
    def returns(self) -> int:
        return len(self.results) - len(self.writes)

    @property
    def written(self) -> list[Value]:
        return [self.inputs[position] for position in self.writes]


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
        in_region = isinstance(self.parent_op(), Cond | WhileLoop)
        expect(not in_region, "a branch or a loop cannot write state; yield the value and write it after")
        expect(self.value.type == self.state.type, f"a {self.value.type} cannot replace a {self.state.type}")
        expect_results(self, [])


@schema_op
class Assert(SchemaOp):
    """Fails the call, and leaves the state as it was, unless a bool or every element of a bool tensor is true.

    The message ships in the file, so it names no source file and no module.
    """

    name = "prim.assert"
    signature = "condition: any, message: str"
    pure = False
    condition: Value | bool
    message: str

    def check(self) -> None:
        flag = self.condition
        if isinstance(flag, SSAValue):
            is_flag = dtype(flag) is BOOL if is_tensor(flag) else isinstance(flag.type, BoolType)
        else:
            is_flag = isinstance(flag, bool)
        expect(is_flag, "the condition must be a bool or a tensor of bools")
        expect_results(self, [])


@schema_op
class Unsupported(SchemaOp):
    """Stands for an op that could not be imported, so that one error can list all that a model really needs."""

    name = "prim.unsupported"
    signature = "op: str, reason: str, inputs: any[] = []"
    op: str
    reason: str
    inputs: tuple[Any, ...]


class ScalarOp(SchemaOp):
    """Python arithmetic on numbers that are known at run time, such as sizes."""

    function: ClassVar[Callable[..., Any]]
    kernel: ClassVar[str]
    a: float | Sym
    b: float | Sym
    """Only the ops that take two numbers have it."""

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


_VALUE_OPS = (Constant, GetItem, ListUnpack, ConstantChunk, FusedSplitAndSqueeze, Literal, Empty, Subview)
_OPS = [*_VALUE_OPS, ReadState, WriteState, Quantize, Dequantize, ChooseQparams, CallKernel, Unsupported]
_OPS += [Assert, SumOfSquares, Cond, WhileLoop, Delegate, Yield, *_SCALAR_OPS]
Prim = Dialect("prim", _OPS, [ArgumentAttr, BlobAttr, LiteralType, RecordAttr, SamplesAttr, SidecarAttr])
