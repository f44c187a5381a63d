"""Writing a function's body: loops, branches and index arithmetic."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from xdsl.dialects import arith, memref, scf, vector
from xdsl.dialects.builtin import FloatAttr, IndexType, IntegerAttr, MemRefType, VectorType, i1, i64
from xdsl.ir import Attribute, Block, Operation, Region

from ....dialects import gen
from ....dialects.dtypes import BOOL, F32, I64, DType
from ....dialects.types import Value
from ....targets.vector_units import VectorUnit
from .. import indices
from ..indices import Extreme, Index, Monomial, Position, Quotient, Variable, bounds, maximum, minimum
from ..vectors import NO_OVERFLOW_FLAGS, Vector

INDEX = IndexType()
_MOST_WORKERS = 1 << 16
_SIGNED_LESS = IntegerAttr(2, i64)


@dataclass
class _Scope:
    block: Block
    known: dict[Hashable, Any] = field(default_factory=dict)


class Code:
    """A loop joins its parent when its body is complete. Until then, what is added to the parent comes before it."""

    def __init__(self, block: Block, unit: VectorUnit):
        self.unit, self.lanes = unit, unit.lanes
        self._scopes = [_Scope(block)]
        self._depths: dict[Variable, int] = {}
        self._types: dict[DType, Attribute] = {}
        self._worker = self.bind(Variable("worker", 0, _MOST_WORKERS), block.args[-2])
        self._workers = self.bind(Variable("workers", 1, _MOST_WORKERS), block.args[-1])

    # Ops

    def op(
        self, op: type[Operation], operands: Sequence[Value], type: Attribute, properties: Mapping[str, Attribute] = {}
    ) -> Value:
        made = op.create(operands=operands, result_types=(type,), properties=properties)
        self._scopes[-1].block.add_op(made)
        return made.results[0]

    def effect(self, op: type[Operation], *operands: Value) -> None:
        self._scopes[-1].block.add_op(op.create(operands=operands))

    def recall(self, key: Hashable) -> Any:
        """What was remembered under a key, if it can be used here."""
        for scope in reversed(self._scopes):
            if key in scope.known:
                return scope.known[key]
        return None

    def remember(self, key: Hashable, value: Any) -> Any:
        self._scopes[-1].known[key] = value
        return value

    @property
    def depth(self) -> int:
        return len(self._scopes) - 1

    def depth_of(self, positions: Iterable[Position]) -> int:
        """Of the outermost scope in which they are all defined."""
        return max((self._depths[each] for x in positions for each in indices.variables(x)), default=0)

    @contextmanager
    def hoisted(self, depth: int) -> Iterator[None]:
        whole, self._scopes = self._scopes, self._scopes[: depth + 1]
        yield
        self._scopes = whole

    # Numbers

    def vector_type(self, element: DType) -> Attribute:
        if element not in self._types:
            self._types[element] = VectorType(element.element, [self.lanes])
        return self._types[element]

    def broadcast(self, scalar: Value, element: DType = F32) -> Vector:
        return Vector(self, self.op(vector.BroadcastOp, [scalar], self.vector_type(element)), element)

    def splat(self, number: float | Index, element: DType = F32) -> Vector:
        if isinstance(number, Index):
            return self.broadcast(self.op(arith.IndexCastOp, [self.index(number)], i64), I64).to(element)
        with np.errstate(over="ignore"):
            if element.is_float:
                number = float(np.float32(number).astype(element.numpy))
            else:
                number = int(bool(number) if element is BOOL else number)
        key = ("splat", repr(number), element.name)
        if not (found := self._scopes[0].known.get(key)):
            value = (FloatAttr if element.is_float else IntegerAttr)(number, element.element)  # pyright: ignore[reportArgumentType, reportCallIssue]
            with self.hoisted(0):
                scalar = self.op(arith.ConstantOp, (), element.element, {"value": value})
                found = self.remember(key, self.broadcast(scalar, element))
        return found

    def first_lanes(self, count: Position) -> Vector:
        """A mask."""
        key = ("mask", count)
        return self.recall(key) or self.remember(
            key, Vector(self, self.op(vector.CreateMaskOp, [self.index(count)], self.vector_type(BOOL)), BOOL)
        )

    def scratch(self, name: str, count: int, element: DType = F32) -> Value:
        """Memory of this worker's own."""
        made = memref.AllocaOp.get(element.element, 64, [max(count, 1)])
        block = self._scopes[0].block
        block.insert_op_before(made, block.first_op) if block.first_op else block.add_op(made)
        made.memref.name_hint = name
        assert isinstance(made.memref.type, MemRefType)
        return made.memref

    # Indices

    def bind(self, variable: Variable, value: Value | None = None) -> Index:
        """From here on the variable has a value. One that differs from lane to lane has none."""
        self._depths[variable] = self.depth
        if value is not None:
            self.remember(variable.index, value)
        return variable.index

    def bind_everywhere(self, variable: Variable) -> None:
        self._depths[variable] = 0

    def checked_index(self, integer: Value, size: Position) -> Index:
        """The call fails unless it is below the size."""
        value = self.op(arith.IndexCastOp, [integer], INDEX)
        self.effect(gen.Require, value, self.index(size))
        return self.bind(Variable.below("position", size), value)

    def index(self, x: Position) -> Value:
        """Each part is computed in the outermost loop that it can be."""
        depth = self.depth_of([x])
        known = self._scopes[depth].known
        if x not in known:
            with self.hoisted(depth):
                known[x] = self._computed(x)
        return known[x]

    def _computed(self, x: Position) -> Value:
        def binary(op: type[Operation], left: Position, right: Position) -> Value:
            flags = NO_OVERFLOW_FLAGS if op in (arith.AddiOp, arith.SubiOp, arith.MuliOp) else {}
            return self.op(op, [self.index(left), self.index(right)], INDEX, flags)

        def lateness(monomial: Monomial) -> int:
            return self.depth_of(atom.index for atom in monomial) if monomial else self.depth + 1

        if isinstance(x, int):
            return self.op(arith.ConstantOp, (), INDEX, {"value": IntegerAttr(x, INDEX)})
        monomial = max(reversed(x.terms), key=lateness)
        coefficient = x.terms[monomial]
        if len(x.terms) > 1:
            last = indices.polynomial([(monomial, coefficient)])
            return (
                binary(arith.AddiOp, x - last, last) if coefficient > 0 else binary(arith.SubiOp, x - last, last * -1)
            )
        if coefficient != 1:
            return binary(arith.MuliOp, Index({monomial: 1}), coefficient)
        if len(monomial) > 1:
            return binary(arith.MuliOp, Index({monomial[:-1]: 1}), monomial[-1].index)
        atom = next(iter(monomial))
        if isinstance(atom, Quotient):
            return binary(arith.DivUIOp, atom.left, maximum(atom.right, 1))
        assert isinstance(atom, Extreme), atom.key
        return binary(arith.MaxSIOp if atom.is_maximum else arith.MinSIOp, atom.left, atom.right)

    # Control flow

    def loop(
        self,
        name: str,
        first: Position,
        end: Position,
        within: Position | None = None,
        carried: list[Vector] | None = None,
    ) -> Iterator[Position]:
        """`for i in code.loop(...)` writes the body once. No i is negative, and each is below `within`.

        `carried` has the values that each round starts with. Put the next round's into it; it ends with the last's.
        """
        if bounds(end - first)[1] <= 0 or within == 0:
            return
        if end - first == 1:
            yield first
            return
        carried = [] if carried is None else carried
        operands = [self.index(first), self.index(end), self.index(1), *(each.value for each in carried)]
        types, elements = [each.value.type for each in carried], [each.dtype for each in carried]
        body = Block(arg_types=[INDEX, *types])
        body.args[0].name_hint = name
        self._scopes.append(_Scope(body))
        extent = end if within is None else within
        low, high = max(bounds(first)[0], 0), min(bounds(end)[1], bounds(extent)[1]) - 1
        carried[:] = (Vector(self, *each) for each in zip(body.args[1:], elements))
        variable = self.bind(Variable(name, low, max(low, high), extent), body.args[0])
        yield int(low) if low == high else variable
        self.effect(scf.YieldOp, *(each.value for each in carried))
        self._scopes.pop()
        made = scf.ForOp.create(operands=operands, result_types=types, regions=[Region(body)])
        self._scopes[-1].block.add_op(made)
        carried[:] = (Vector(self, *each) for each in zip(made.results, elements))

    def less(self, a: Position, b: Position) -> Value:
        return self.op(arith.CmpiOp, [self.index(a), self.index(b)], i1, {"predicate": _SIGNED_LESS})

    @contextmanager
    def only_if(self, condition: Value) -> Iterator[None]:
        self._scopes.append(_Scope(Block()))
        yield
        self.effect(scf.YieldOp)
        body = self._scopes.pop().block
        self._scopes[-1].block.add_op(scf.IfOp.create(operands=[condition], regions=[Region(body), Region()]))

    def share(self, count: Position) -> tuple[Position, Position]:
        """The range of so many tasks that is this worker's."""

        def boundary(worker: Position) -> Position:
            key = ("share", count, worker)
            if not (found := self.recall(key)):
                value = self.index(Quotient(count * worker, self._workers).index)
                found = self.remember(key, self.bind(Variable("share", 0, bounds(count)[1]), value))
            return found

        return boundary(self._worker), boundary(self._worker + 1)

    def shared(self, name: str, outer: Position, inner: Position) -> Iterator[tuple[Position, Position, Position]]:
        """This worker's share of `outer` runs of `inner` tasks: each run that it meets, and its range in that run."""
        first, end = self.share(outer * inner)
        if outer == 1:
            yield 0, first, end
            return
        for run in self.loop(name, first // inner, (end + maximum(inner, 1) - 1) // inner, outer):
            yield run, maximum(first - run * inner, 0), minimum(end - run * inner, inner)
