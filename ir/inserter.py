"""Creating ops at one place in a block, with a location, and with symbolic sizes turned into values."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from xdsl.dialects.builtin import LocationAttr, TupleType
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, Operation, Region

from ..base.errors import Declined
from ..dialects import aten, prim, sizes
from ..dialects.constants.blob import Blob
from ..dialects.dtypes import DType
from ..dialects.names import unknown_op
from ..dialects.prim.constant import Constant
from ..dialects.schema import SchemaOp
from ..dialects.sizes import Call, Dim, Sym, Symbol
from ..dialects.types import (
    IntType,
    Value,
    dtype,
    is_encoded,
    is_tensor,
    members,
    shape,
    tensor_type,
    tuple_type,
    with_shape,
)
from ..dialects.xnnpack import Node

OpT = TypeVar("OpT", bound=Operation)
Aten = str | type[aten.AtenOp]
"""An op class, or its name without `aten.`."""


class Inserter:
    """It inserts ops before one op, or at the end of a block, and lists them in `created`."""

    def __init__(self, block: Block, before: Operation | None = None, location: LocationAttr | None = None):
        self.block, self.before, self.location = block, before, location
        self.created: list[Operation] = []
        self._around: list[tuple[Block, Operation | None]] = []

    @contextmanager
    def inside(self, block: Block) -> Iterator[None]:
        """Append to a block that is to become a region of an op at the current place."""
        location = self.location
        self._around.append((self.block, self.before))
        self.block, self.before = block, None
        try:
            yield
        finally:
            (self.block, self.before), self.location = self._around.pop(), location

    def with_regions(
        self, op: type[OpT], operands: Sequence[Value], yields: Mapping[Block, Sequence[Value]]
    ) -> Sequence[Value]:
        """Insert a branch or a loop, given its blocks and what each yields. The last of these sets the result types."""
        for block, values in yields.items():
            with self.inside(block):
                self.insert(prim.Yield.create(operands=values))
        types = [value.type for value in [*yields.values()][-1]]
        return self.insert(op.create(operands=operands, result_types=types, regions=[*map(Region, yields)])).results

    def insert(self, op: OpT) -> OpT:
        """Put an op that is in no block at the current place, and give it the current location."""
        if self.location is not None:
            op.location = self.location
        if self.before is None:
            self.block.add_op(op)
        else:
            self.block.insert_op_before(op, self.before)
        self.created.append(op)
        return op

    def create(self, op: type[SchemaOp], types: Sequence[Attribute], /, *positional: Any, **named: Any) -> SchemaOp:
        """Insert an op. Any argument may be or hold a symbolic size."""
        positional = tuple(map(self._materialized, positional))
        return self.insert(op.make(types, *positional, **{k: self._materialized(v) for k, v in named.items()}))

    def aten(self, op: Aten, type: Attribute, /, *positional: Any, **named: Any) -> Value:
        """Insert an aten op by class or by name, with this result type and torch's arguments, and give its result."""
        if isinstance(op, str) and op not in aten.OPS:
            raise unknown_op(op, aten.OPS)
        return self.create(aten.OPS[op] if isinstance(op, str) else op, [type], *positional, **named).result

    def node(
        self, op: type[Node], /, *positional: Any, element: DType | Attribute | None = None, **named: Any
    ) -> Value:
        """Insert an xnnpack node, with the input's element type unless told. Its verifier decides what is legal."""
        node = op.make([tensor_type((), element) if element else _PENDING], *positional, **named)
        self.insert(node)
        dims = node.infer()
        retype(node.result, tensor_type(dims, element) if element else with_shape(node.input, dims))
        node.check_values()
        return node.result

    def constant(self, blob: Blob, type: Attribute | None = None) -> Value:
        """A constant with a blob's data, such as `blob_of(value)` gives. Its type is the blob's unless told."""
        return self.insert(Constant.of(blob, type)).result

    def size(self, dim: Dim) -> Value | int:
        """A symbolic size as a value, computed from the method's inputs where they determine it."""
        if isinstance(dim, int):
            return dim
        total: Dim = 0
        value: Value | int = 0
        for monomial, coefficient in dim.terms:
            term, factor = coefficient, coefficient
            for atom in monomial:
                term = term * Sym((((atom,), 1),))
                factor = self._atom(atom) if factor == 1 else self._integer("mul", term, factor, self._atom(atom))
            total = total + term
            value = factor if value == 0 else self._integer("add", total, value, factor)
        return value

    def _materialized(self, argument: Any) -> Any:
        if isinstance(argument, Sym):
            return self.size(argument)
        return tuple(map(self._materialized, argument)) if isinstance(argument, list | tuple) else argument

    def _integer(self, name: str, result: Dim, a: Value | int, b: Value | int) -> Value:
        return self.create(prim.SCALAR_OPS[name], [IntType(result)], a, b).result

    def _atom(self, atom: Symbol | Call) -> Value:
        whole = Sym((((atom,), 1),))
        if isinstance(atom, Call):
            return self._integer(atom.function, whole, self.size(atom.left), self.size(atom.right))
        for value in self._values_in_scope(innermost_first=sizes.depends_on_data(whole)):
            dims = shape(value) if is_tensor(value) else [value.type.data] if isinstance(value.type, IntType) else []
            for index, dim in enumerate(dims):
                if isinstance(dim, Sym) and (form := sizes.linear_form(dim)) and form[0] == atom:
                    found = self.aten("sym_size.int", IntType(dim), value, index) if is_tensor(value) else value
                    found = self._integer("sub", dim - form[2], found, form[2]) if form[2] else found
                    return self._integer("floordiv", whole, found, form[1]) if form[1] != 1 else found
        raise Declined(f"no earlier value has the size {atom}")

    def _values_in_scope(self, innermost_first: bool) -> Iterator[Value]:
        """Inputs come first: asking an intermediate tensor for its size would force it out of its subgraph."""
        places = [*self._around, (self.block, self.before)]
        while (parent := places[0][0].parent_op()) and parent.parent and not isinstance(parent, FuncOp):
            places.insert(0, (parent.parent, parent))
        for block, end in reversed(places) if innermost_first else places:
            yield from block.args
            for op in block.ops:
                if op is end:
                    break
                yield from op.results


_PENDING = IntType(None)


def retype(value: Value, type: Attribute) -> None:
    """Change a value's type in place; xDSL's own way makes a new value."""
    value._type = type


def substitute_sizes(ops: Iterable[Operation], symbols: Mapping[str, Dim]) -> None:
    """Replace symbols by name in the types of what the ops define."""

    def substituted(type: Attribute) -> Attribute:
        if isinstance(type, TupleType):
            return tuple_type(map(substituted, members(type)))
        if isinstance(type, IntType) and type.data is not None:
            return IntType(sizes.substitute(type.data, symbols))
        if is_tensor(type) and not is_encoded(type):
            return tensor_type((sizes.substitute(dim, symbols) for dim in shape(type)), dtype(type))
        return type

    for op in ops:
        for value in (*op.results, *(each for region in op.regions for each in region.block.args)):
            retype(value, substituted(value.type))
