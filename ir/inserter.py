"""Creating ops at one place in a block, with a location, and with symbolic sizes turned into values."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from xdsl.dialects.builtin import LocationAttr
from xdsl.ir import Attribute, Block, Operation

from ..dialects import aten, prim
from ..dialects.dtypes import DType
from ..dialects.errors import Declined
from ..dialects.prim.constant import Constant
from ..dialects.schema import SchemaOp
from ..dialects.types import IntType, Value, is_tensor, shape, tensor_type, with_shape
from ..dialects.xnnpack import Node
from . import sizes
from .constants.blob import Blob
from .sizes import Call, Dim, Sym, Symbol

OpT = TypeVar("OpT", bound=Operation)
Aten = str | type[aten.AtenOp]
"""An op class, or its name without `aten.`."""


class Inserter:
    def __init__(self, block: Block, before: Operation | None = None, location: LocationAttr | None = None):
        self.block, self.before, self.location = block, before, location
        self.created: list[Operation] = []

    def insert(self, op: OpT) -> OpT:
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
        for value in self._values_in_scope():
            dims = shape(value) if is_tensor(value) else [value.type.data] if isinstance(value.type, IntType) else []
            for index, dim in enumerate(dims):
                if isinstance(dim, Sym) and (form := sizes.linear_form(dim)) and form[0] == atom:
                    found = self.aten("sym_size.int", IntType(dim), value, index) if is_tensor(value) else value
                    found = self._integer("sub", dim - form[2], found, form[2]) if form[2] else found
                    return self._integer("floordiv", whole, found, form[1]) if form[1] != 1 else found
        raise Declined(f"no earlier value has the size {atom}")

    def _values_in_scope(self) -> Iterator[Value]:
        """Inputs come first: asking an intermediate tensor for its size would force it out of its subgraph."""
        places: list[tuple[Block, Operation | None]] = [(self.block, self.before)]
        while (parent := places[0][0].parent_op()) and parent.parent and not places[0][0].args:
            places.insert(0, (parent.parent, parent))
        for block, end in places:
            yield from block.args
            for op in block.ops:
                if op is end:
                    break
                yield from op.results


_PENDING = IntType(None)


def retype(value: Value, type: Attribute) -> None:
    """Change a value's type in place; xDSL's own way makes a new value."""
    value._type = type
