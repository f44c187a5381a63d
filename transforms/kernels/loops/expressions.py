"""Any tensor of a kernel at any coordinates: loaded if it lies in memory, and else computed from its operands."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from xdsl.ir import Operation, SSAValue

from ....dialects import aten, prim
from ....dialects.aten import AtenOp
from ....dialects.dtypes import F32, I8, I64
from ....dialects.prim.constant import number_of
from ....dialects.types import Value, dtype, is_tensor, rank
from ...analysis.axes import reduced_axes
from .. import formulas, kinds
from ..indices import Coordinates, Position, largest, of_size, product, stride, unflattened
from ..kinds import Stage
from ..movement import MOVES, broadcast, extents, lookup, replaced, source
from ..quantized.packing import IntegerPacking
from ..schedule import Schedule
from ..vectors import Vector
from .code import Code
from .folds import Fold
from .memory import ONE, Buffer, Lanes, Weights


class Tensors:
    def __init__(self, code: Code):
        self.code = code
        self.buffers: dict[Value, Buffer] = {}
        self.weights: dict[Operation, Weights] = {}
        self.integer_weights: dict[Operation, tuple[IntegerPacking, list[Value]]] = {}
        self._in_registers: dict[Value, Vector] = {}
        self._outermost: int | None = None

    def schedule(self, op: Operation | None) -> Schedule:
        assert op is not None
        return Schedule.of(op, self.code.unit)

    @contextmanager
    def hoisting(self) -> Iterator[None]:
        """Inside, each value is computed in the outermost of the new loops that it can be, as a row's mean must."""
        before, self._outermost = self._outermost, self.code.depth
        yield
        self._outermost = before

    def finish(self, stage: Stage, into: Buffer, at: Coordinates, lanes: Lanes, x: Vector) -> None:
        """Takes a vector of the root's result through the rest of its stage, and stores it."""
        assert stage.root is not None
        self._in_registers[stage.root.result] = x
        at = stage.destination(at)
        into.store(self.code, at, lanes, self._computed(stage.output, at, lanes))
        del self._in_registers[stage.root.result]

    def location(self, x: Value, at: Coordinates) -> tuple[Value, Position]:
        """The memory and the address of an element of a tensor that is only moved or widened from one in memory."""
        while x not in self.buffers:
            op = x.owner
            assert isinstance(op, (*MOVES, aten._ToCopy))
            x, at = op.input, source(op, at)
        return self.buffers[x].memory, self.buffers[x].address(at)

    def read(self, x: Value, at: Coordinates, lanes: Lanes) -> Vector:
        code = self.code
        lanes = lanes if lanes.vary(at) else ONE
        if found := self._in_registers.get(x) or code.recall((x, at)):
            return found
        with nullcontext() if self._outermost is None else code.hoisted(self._depth_for(at, lanes)):
            result = self.buffers[x].load(code, at, lanes) if x in self.buffers else self._computed(x, at, lanes)
            return code.remember((x, at), result)

    def _depth_for(self, at: Coordinates, lanes: Lanes) -> int:
        assert self._outermost is not None
        return max(self.code.depth_of([*at, lanes.count, lanes.first]), self._outermost)

    def _computed(self, x: Value, at: Coordinates, lanes: Lanes) -> Vector:
        op, code = x.owner, self.code
        if x in self._in_registers:
            return self._in_registers[x]
        if isinstance(op, prim.Constant):
            return code.splat(number_of(x), dtype(x))
        assert isinstance(op, AtenOp)
        if isinstance(op, MOVES):
            return self.read(op.input, source(op, at), lanes)
        if isinstance(op, kinds.REDUCTIONS):
            return self._lane_by_lane(x, at, lanes) if lanes.vary(at) else self._of_rows(op, at)
        if isinstance(op, kinds.LOOKUPS):
            return self._looked_up(op, at, lanes)
        if isinstance(op, kinds.FROM_POSITIONS):
            return self._from_positions(op, at, lanes)
        if (whole := self._in_one_step(op, at, lanes)) is not None:
            return whole
        return formulas.apply(op, [self._argument(each, at, lanes) for each in op.arguments().values()])

    def _in_one_step(self, op: AtenOp, at: Coordinates, lanes: Lanes) -> Vector | None:
        """A product with a sigmoid is one division, and one conversion rounds a number that fits a byte."""
        if (
            isinstance(op, aten._ToCopy)
            and dtype(op.result) is I8
            and isinstance(rounding := op.input.owner, aten.Round)
        ):
            return self.read(rounding.input, at, lanes).rounded_to_byte() if _fits_byte(rounding.input) else None
        if not (isinstance(op, aten.MulTensor) and dtype(op.result) is F32):
            return None
        for one, other in (op.operands, op.operands[::-1]):
            if isinstance(one.owner, aten.Sigmoid) and one.has_one_use() and one not in self.buffers:
                x, factor = (self._argument(each, at, lanes).to(F32) for each in (one.owner.input, other))
                return x.apply("gate", factor)
        return None

    def _argument(self, argument: Any, at: Coordinates, lanes: Lanes) -> Any:
        if not isinstance(argument, SSAValue):
            return argument
        return self.read(argument, broadcast(at, argument), lanes) if is_tensor(argument) else number(argument)

    def _lane_by_lane(self, x: Value, at: Coordinates, lanes: Lanes) -> Vector:
        each_lane = (tuple(lanes.of(each, lane) for each in at) for lane in range(largest(lanes.count)))
        with self.hoisting():  # no further than this, as the lanes may not exist in the loops around
            result, *others = (self.read(x, each, ONE) for each in each_lane)
        for lane, other in enumerate(others, 1):
            result = result.insert(other.extract(0), lane)
        return result

    def _of_rows(self, op: AtenOp, at: Coordinates) -> Vector:
        """Vectors run along the reduced axes at the end. Any others are a loop round that."""
        code, fold, dims, over = self.code, Fold.of(op), extents(op.input), reduced_axes(op)
        inner = max((dim + 1 for dim, size in enumerate(dims) if size != 1 and dim not in over), default=0)
        outer = [dim for dim in over if dim < inner]
        origin = element_before(op, at)

        def row(step: Position) -> list[Vector]:
            leading = placed(origin, outer, unflattened(step, [dims[dim] for dim in outer]))[:inner]

            def term(position: Position, lanes: Lanes) -> Vector:
                return self.read(op.input, (*leading, *unflattened(position, dims[inner:])), lanes)

            return [fold.along(code, product(dims[inner:]), term)]

        (partial,) = fold.over(code, product(dims[dim] for dim in outer), 1, row) if outer else row(0)
        return averaged(op, fold.of_lanes(code, partial))

    def _looked_up(self, op: AtenOp, at: Coordinates, lanes: Lanes) -> Vector:
        table, positions = op.operands
        choice, dim, rest = lookup(op, at)
        if lanes.vary(choice):
            return self._lane_by_lane(op.result, at, lanes)
        integer = self.read(positions, choice, ONE).extract(0)
        return self.read(table, replaced(rest, dim, self.code.checked_index(integer, extents(table)[dim])), lanes)

    def _from_positions(self, op: AtenOp, at: Coordinates, lanes: Lanes) -> Vector:
        element = dtype(op.result)
        if isinstance(op, aten.Tril):
            is_kept = self._integers(at[-1] - at[-2], lanes).compare("le", number(op.argument("diagonal")))
            return is_kept.select(self.read(op.input, at, lanes), 0)
        if isinstance(op, aten.ArangeStartStep):
            return self._integers(number(op.argument("start")) + at[0] * number(op.argument("step")), lanes).to(element)
        return self.code.splat(number(op.argument("fill_value" if isinstance(op, aten.Full) else "s")), element)

    def _integers(self, x: Position, lanes: Lanes) -> Vector:
        step = stride(x, lanes.variable)
        start, result = (0, self.code.splat(0, I64)) if step is None else (lanes.of(x, 0), self.code.splat(0, I64))
        for lane in range(largest(lanes.count)):
            offset = lanes.of(x, lane) if step is None else step * lane
            result = result.insert(self.code.splat(offset, I64).extract(0), lane)
        return result + start


def _fits_byte(x: Value) -> bool:
    bounds = [x.owner.argument(name) for name in ("min", "max")] if isinstance(x.owner, aten.Clamp) else [None]
    return dtype(x) is F32 and all(isinstance(each, int | float) and -128 <= each <= 127 for each in bounds)


def number(argument: Any) -> Any:
    """A literal, or the position that an integer from sizes stands for."""
    return of_size(argument.type.data) if isinstance(argument, SSAValue) else argument  # pyright: ignore[reportAttributeAccessIssue]


def element_before(reduction: AtenOp, at: Coordinates) -> Coordinates:
    """The first element of the input that goes into an element of the result."""
    if reduction.keepdim:
        return at
    kept = [dim for dim in range(rank(reduction.input)) if dim not in reduced_axes(reduction)]
    return placed((0,) * rank(reduction.input), kept, at)


def placed(at: Coordinates, dims: list[int], positions: Coordinates) -> Coordinates:
    given = dict(zip(dims, positions))
    return tuple(given.get(dim, each) for dim, each in enumerate(at))


def averaged(reduction: AtenOp, total: Vector) -> Vector:
    if not isinstance(reduction, aten.MeanDim):
        return total
    return total / product(extents(reduction.input)[dim] for dim in reduced_axes(reduction))
