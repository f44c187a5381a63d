"""The body of a C function in the making: its statements, and where each value is."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, NamedTuple

from xdsl.ir import Attribute, SSAValue

from ...base.errors import require
from ...dialects import dtypes, sizes
from ...dialects.prim import blob_of
from ...dialects.sizes import Dim, Symbol
from ...dialects.types import Value, dtype, nbytes, numel, shape
from ...emitter import memory
from ..generated.tables import size_expression
from .data import Data
from .interface import dtype_of
from .words import identifier, number, string

_INT64_MAX = 2**63 - 1
_NUMBER_TYPES = {dtypes.BOOL: "int", dtypes.I64: "int64_t", dtypes.F64: "double"}


class Place(NamedTuple):
    """Where a tensor's elements start. A view has the place of its base."""

    region: Literal["input", "weight", "state", "workspace"]
    pointer: str


class Body:
    def __init__(self, data: Data):
        self.data = data
        self.places: dict[Value, Place] = {}
        self.numbers: dict[Value, str] = {}
        self.known: set[Symbol] = set()
        """The sizes that have a value at this point."""
        self._lines: list[str] = []
        self._indent = "  "
        self._variables: list[str] = []
        self._symbols: dict[Symbol, str] = {}
        self._given: set[tuple[Dim, str]] = set()
        self._buffers: dict[Place, memory.Buffer] = {}
        self._names = self._moment = 0

    def finish(self) -> tuple[list[str], int]:
        """The lines, and the bytes of workspace that they take."""
        size = memory.plan(list(self._buffers.values()))
        tensors = (f"char *const {at.pointer} = call->workspace + {each.offset};" for at, each in self._buffers.items())
        return [*(f"  {each}" for each in (*self._variables, *tensors)), *self._lines], size

    # Statements

    def line(self, text: str) -> None:
        self._lines.append(self._indent + text)

    def check(self, condition: str, reason: str, macro: str = "CHECK") -> None:
        self.line(f"{macro}({condition}, {string(reason)});")

    @contextmanager
    def block(self, head: str = "") -> Iterator[None]:
        self.line(f"{head} {{".lstrip())
        outer, known = self._indent, set(self.known)
        self._indent += "  "
        yield
        self._indent, self.known = outer, known
        self.line("}")

    @contextmanager
    def repeated(self, head: str) -> Iterator[None]:
        """A loop of several ops. What one round reads from before the loop, the next needs too."""
        earlier, start = list(self._buffers.values()), self._moment
        with self.block(head):
            yield
        for buffer in earlier:
            if buffer.last >= start:
                buffer.last = max(buffer.last, self._moment)

    def name(self, hint: str | None) -> str:
        """With a number at its end, which no keyword and no function of the headers has."""
        self._names += 1
        return f"{identifier(hint or '').lower().lstrip('0123456789_') or 't'}_{self._names}"

    # Numbers

    def variable(self, value: Value) -> str:
        """A new one for a number that is known at run time."""
        name = self.numbers[value] = self.name(value.name_hint or "n")
        self._variables.append(f"{_NUMBER_TYPES[dtype_of(value.type)]} {name} = 0;")
        return name

    def number(self, argument: Value | float) -> str:
        return self.numbers[argument] if isinstance(argument, SSAValue) else number(argument)

    def size(self, dim: Dim) -> str:
        """As a factor."""
        require(self.knows(dim), "a size depends on the data")
        text = size_expression(dim, self._symbols)
        return f"({text})" if " + " in text else text

    def knows(self, dim: Dim) -> bool:
        return self.known.issuperset(sizes.symbols(dim))

    def solve(self, dim: Dim, actual: str) -> None:
        """Gives the symbol of a size such as 2 * n + 1 its value, if it has none yet."""
        if (form := sizes.linear_form(dim)) and not self.knows(dim):
            symbol, scale, offset = form
            if symbol not in self._symbols:
                self._symbols[symbol] = self.name(symbol.name)
                self._variables.append(f"int64_t {self._symbols[symbol]} = 0;")
            solved = actual if (scale, offset) == (1, 0) else f"({actual} - {offset}) / {scale}"
            self.line(f"{self._symbols[symbol]} = {solved};")
            self.known.add(symbol)
            self._given.add((dim, solved))

    def is_given_by(self, dim: Dim, actual: str) -> bool:
        """Whether the size was set to just this, so that there is no need to compare them."""
        return (dim, actual) in self._given

    def check_bounds(self, dim: Dim, actual: str, reason: str, macro: str = "CHECK") -> None:
        """Memory is planned for the bounds of each size, so nothing may run on one that breaks them."""
        low, high = sizes.bounds(dim)
        tests = [f"{actual} >= {int(low)}"] if low > -_INT64_MAX else []
        tests += [f"{actual} <= {int(high)}"] if high < _INT64_MAX else []
        if tests:
            self.check(" && ".join(tests), reason, macro)

    # Tensors

    def advance(self) -> None:
        """Starts an op. The tensors that one op reads and writes never share memory by accident."""
        self._moment += 1

    def room(self, size: int, hint: str | None) -> Place:
        place = Place("workspace", self.name(hint))
        self._buffers[place] = memory.Buffer(size, self._moment, self._moment)
        return place

    def room_throughout(self, size: int, hint: str) -> Place:
        place = self.room(size, hint)
        self._buffers[place].first, self._buffers[place].last = -1, memory.FOREVER
        return place

    def new(self, value: Value) -> Place:
        self.places[value] = self.room(nbytes(value), value.name_hint)
        return self.places[value]

    def place(self, value: Value) -> Place:
        if value not in self.places and (blob := blob_of(value)):
            self.places[value] = Place("weight", f"((char *)call->model->weights + {self.data.weight(blob)})")
        return self.places[value]

    def pointer(self, tensor: Value | Place) -> str:
        """Keeps the tensor until the present op is done."""
        place = tensor if isinstance(tensor, Place) else self.place(tensor)
        if buffer := self._buffers.get(place):
            buffer.last = max(buffer.last, self._moment)
        return place.pointer

    def element(self, tensor: Value, at: Sequence[str] = ()) -> str:
        """It is broadcast if it has fewer axes than there are coordinates, or an axis of size 1."""
        dims = shape(tensor)
        pairs = reversed(list(zip(reversed(at), reversed(range(len(dims))))))
        strides = ((index, sizes.product(dims[axis + 1 :])) for index, axis in pairs if dims[axis] != 1)
        offset = " + ".join(index if stride == 1 else f"{index} * {self.size(stride)}" for index, stride in strides)
        return f"((any_{dtype(tensor).name} *){self.pointer(tensor)})[{offset or 0}]"

    def copy(self, source: Value | Place, target: Place, type: Attribute) -> None:
        size = self.size(numel(type) * dtype(type).itemsize)
        if (from_pointer := self.pointer(source)) != (to_pointer := self.pointer(target)):
            self.line(f"copy({to_pointer}, {from_pointer}, {size});")

    def assign(self, moves: Sequence[tuple[Value, Place]]) -> None:
        """All at once, since one's new value may be another's old one."""
        targets = {target for _, target in moves}
        sources = [self.place(value) for value, _ in moves]
        for at, (value, target) in enumerate(moves):
            if sources[at] in targets - {target}:
                sources[at] = self.room(nbytes(value), "old")
                self.copy(value, sources[at], value.type)
        for source, (value, target) in zip(sources, moves):
            self.copy(source, target, value.type)
