"""A method as a C function: it checks the inputs, runs the ops, and only then writes the outputs and the state."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import NamedTuple

from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, Region

from ...base.errors import CompileError, Declined
from ...dialects import aten, prim, sizes, traits
from ...dialects.aten import AtenOp
from ...dialects.aten.cache_updates import indexed_axis, is_row_update
from ...dialects.regions import DelegateOp, yielded
from ...dialects.sizes import Dim
from ...dialects.types import IntType, Value, dtype, is_tensor, nbytes, numel, shape
from ...emitter.in_place import InPlace
from ...ir import methods
from ...ir.refusals import refuse
from ..generated.entries import Entry
from . import loops, scalars
from .body import Body, Place
from .data import Data
from .interface import Interface, Port
from .words import initializer, string

_NOTE_BYTES = 16
"""What the journal of c/calls.h takes for each row, beside the row."""


class Method(NamedTuple):
    interface: Interface
    lines: list[str]
    """They read `call`, `inputs` and `outputs`, and the descriptions `input_infos` and `output_infos`."""
    workspace_bytes: int


def printed(function: FuncOp, entries: Mapping[DelegateOp, Entry], data: Data) -> Method:
    try:
        printer = _Printer(function, entries, data)
        printer.method()
    except Declined as reason:
        raise CompileError(f"the method {function.sym_name.data} cannot be written in C: {reason}") from None
    return Method(printer.interface, *printer.finish())


class _Printer(Body):
    def __init__(self, function: FuncOp, entries: Mapping[DelegateOp, Entry], data: Data):
        super().__init__(data)
        self.function, self.entries = function, entries
        self.interface = Interface.of(function)
        self.in_place = InPlace(function.body.block).origins
        self.tuples: dict[Value, list[Value]] = {}

    def method(self) -> None:
        self.read_inputs()
        self.start_journal()
        with self.in_chunks() if methods.longest_sequence(self.function) else nullcontext():
            self.check_assumptions()
            self.ops(self.function.body.block)
            self.write_results()
        self.line("return XDSL_OK;")

    # The start and the end of a call

    def read_inputs(self) -> None:
        ports = self.interface.inputs
        if ports:
            self.check("inputs", "the inputs are null", "CHECK_INPUT")
        for at, port in enumerate(ports):
            arguments = f"&inputs[{at}], &input_infos[{at}]"
            self.check(f"input_fits({arguments})", f"the input {port.name} must be {port.form}", "CHECK_INPUT")
            lacks_data = f"the input {port.name} has fewer bytes than its sizes take, or is misaligned"
            self.check(f"input_has_data({arguments})", lacks_data, "CHECK_INPUT")
        axes = [each for at, port in enumerate(ports) for each in self.read_input(at, port)]
        for _, dim, actual in axes:
            self.solve(dim, actual)
        for port, dim, actual in axes:
            if self.knows(dim) and not self.is_given_by(dim, actual):
                reason = f"a size of the input {port.name} does not fit the other sizes that the model was exported for"
                self.check(f"{actual} == {self.size(dim)}", reason, "CHECK_INPUT")

    def read_input(self, at: int, port: Port) -> list[tuple[Port, Dim, str]]:
        """Gives each of its sizes that vary, with the text of its value."""
        if is_tensor(port.value):
            self.places[port.value] = Place("input", f"((char *)inputs[{at}].data)")
            varying = ((axis, dim) for axis, dim in enumerate(port.dims) if not isinstance(dim, int))
            return [(port, dim, f"inputs[{at}].sizes[{axis}]") for axis, dim in varying]
        name = self.variable(port.value)
        self.line(f"{name} = *(any_{port.dtype.name} *)inputs[{at}].data;")
        if (dim := _size_in(port.value)) is None:
            return []
        self.check_bounds(dim, name, f"the input {port.name} is out of its range", "CHECK_INPUT")
        return [(port, dim, name)]

    def check_assumptions(self) -> None:
        for each in methods.assumptions(self.function):
            if each.slack is not None and self.knows(each.slack):
                self.check(f"{self.size(each.slack)} >= 0", f"the inputs must have {each.condition}", "CHECK_INPUT")

    def start_journal(self) -> None:
        size = 0
        for result, origin in self.in_place.items():
            if isinstance(origin.owner, prim.ReadState) and isinstance(op := result.owner, AtenOp):
                dim, _ = indexed_axis(op) or (0, None)
                size += nbytes(op.values) + _NOTE_BYTES * sizes.largest(sizes.product(shape(op.values)[: dim + 1]))
        if size:
            self.line(f"call->journal = {self.room_throughout(size, 'journal').pointer};")

    @contextmanager
    def in_chunks(self) -> Iterator[None]:
        """The body runs on one part of the sequence after another, each at its own position."""
        sequence, position = self.function.args
        whole, first = self.pointer(sequence), self.element(position)
        length, most = self.size(self.interface.inputs[0].dims[1]), sizes.largest(shape(sequence)[1])
        row = math.prod(sizes.static(shape(sequence)[2:])) * dtype(sequence).itemsize
        self.places[sequence] = Place("input", f"({whole} + start * {row})")
        self.new(position)
        with self.repeated(f"for (int64_t start = 0; start < {length}; start += {most})"):
            self.solve(shape(sequence)[1], f"size_min({length} - start, {most})")
            self.line(f"{self.element(position)} = (any_{dtype(position).name})((uint64_t){first} + (uint64_t)start);")
            yield
            self.line("call->journal_bytes = 0;")

    def write_results(self) -> None:
        self.advance()
        ports = self.interface.outputs
        if ports:
            self.check("outputs", "the outputs are null", "CHECK_OUTPUT")
        for at, port in enumerate(ports):
            dims = initializer(map(self.size, port.dims))
            self.line(f"describe_output(&outputs[{at}], &output_infos[{at}], (const int64_t[]){dims});")
        for at, port in enumerate(ports):
            reason = f"{port.name} has too little room; it takes at most {port.most_bytes} bytes"
            self.check(f"has_room(&outputs[{at}], &output_infos[{at}])", reason, "CHECK_OUTPUT")
        for at, port in enumerate(ports):
            if is_tensor(port.value):
                self.copy(port.value, Place("input", f"outputs[{at}].data"), port.value.type)
            else:
                number = f"&(any_{port.dtype.name}){{{self.number(port.value)}}}"
                self.line(f"copy(outputs[{at}].data, {number}, {port.dtype.itemsize});")
        writes = [(op.value, op.state) for op in self.function.body.block.ops if isinstance(op, prim.WriteState)]
        writes += [(value, input) for input, value in self.interface.written.items()]
        self.assign([(value, self.place(target)) for value, target in writes])

    # Ops

    def ops(self, block: Block) -> None:
        for op in list(block.ops)[:-1]:
            self.advance()
            try:
                self.op(op)
            except Declined as reason:
                refuse([(op, str(reason))])

    def op(self, op: Operation) -> None:
        match op:
            case prim.Constant() | prim.Literal() | prim.WriteState():
                pass
            case DelegateOp():
                self.kernels(op)
            case prim.ReadState():
                self.places[op.result] = Place(
                    "state", f"((char *)call->model->state + {self.data.state_buffer(op).at})"
                )
            case prim.Empty():
                self.new(op.result)
            case prim.Assert():
                self.assertion(op)
            case prim.Cond():
                self.branches(op)
            case prim.WhileLoop():
                self.loop(op)
            case prim.ScalarOp():
                scalars.compute(self, op)
                if not self.knows(_size_in(op.result) or 0):
                    self.learn_size(op.result)
            case aten.SymSizeInt():
                self.line(f"{self.variable(op.result)} = {self.size(shape(op.input)[op.dim])};")
            case aten._LocalScalarDense():
                self.line(f"{self.variable(op.result)} = {self.element(op.input)};")
                self.learn_size(op.result)
            case aten.Topk() | aten.MaxDim() | aten.MinDim():
                self.tuples[op.result] = loops.best_along_an_axis(self, op)
            case prim.GetItem():
                self.places[op.result] = self.place(self.tuples[op.input][op.index])
            case AtenOp() if isinstance(op, aten.View) or op.has_trait(traits.Reinterprets):
                self.places[op.result] = self.place(op.input)
            case AtenOp() if is_row_update(op):
                self.update_rows(op)
            case _:
                assert isinstance(op, AtenOp)
                loops.LOOPS[op.family](self, op)

    def learn_size(self, number: Value) -> None:
        """Of a number that comes from the data, and that tensors may have as a size."""
        if (dim := _size_in(number)) is None:
            return
        (low, high), actual = sizes.bounds(dim), self.number(number)
        self.check_bounds(dim, actual, f"a size or position that follows from the data is not from {low} to {high}")
        if self.knows(dim):
            self.check(f"{actual} == {self.size(dim)}", "a size that follows from the data differs from another")
        self.solve(dim, actual)

    def kernels(self, op: DelegateOp) -> None:
        entry, number = self.entries[op], list(self.entries).index(op)
        for result in op.results:
            self.new(result)
        arguments = [*entry.inputs, *op.results]
        tensors = initializer(self.pointer(each) if is_tensor(each) else 0 for each in arguments)
        integers = initializer(0 if is_tensor(each) else self.number(each) for each in entry.inputs)
        workspace = self.room(entry.workspace_bytes, "between_steps").pointer
        with self.block():
            self.line(f"static const int64_t weights_at[] = {initializer(map(self.data.weight, entry.weights))};")
            self.line(f"void *const tensors[] = {tensors};")
            self.line(f"const int64_t integers[] = {integers};")
            self.line(f"CHECK_INDEX(run_steps(call, &entries[{number}], weights_at, tensors, integers, {workspace}));")

    def update_rows(self, op: AtenOp) -> None:
        if op.result in self.in_place:
            self.places[op.result] = self.place(op.input)
        else:
            self.copy(op.input, self.new(op.result), op.input.type)
        found, dims = indexed_axis(op), shape(op.input)
        assert found is not None
        dim, positions = found
        layout = sizes.product(dims[:dim]), dims[dim], sizes.product(dims[dim + 1 :]) * dtype(op.input).itemsize
        target = self.pointer(op.result), str(int(self.place(op.result).region == "state")), *map(self.size, layout)
        rows = self.pointer(positions), self.size(numel(positions)), self.pointer(op.values)
        self.line(f"CHECK_INDEX(put_rows(call, {', '.join([*target, *rows])}));")

    # Control flow

    def flag(self, value: Value) -> str:
        return self.element(value) if is_tensor(value) else self.number(value)

    def assertion(self, op: prim.Assert) -> None:
        flag = op.condition
        if isinstance(flag, bool) or not is_tensor(flag):
            self.check(self.number(flag), op.message)
            return
        each = f"for (int64_t i = 0; i < {self.size(numel(flag))}; ++i)"
        self.line(f"{each} CHECK({self.pointer(flag)}[i], {string(op.message)});")

    def branches(self, op: prim.Cond) -> None:
        """Both leave their results in the same place, and give a value to the sizes in which they differ."""
        for result in op.results:
            if not is_tensor(result):
                self.variable(result)
            elif result not in self.in_place:
                self.new(result)
        with self.block(f"if ({self.flag(op.predicate)})"):
            learned = self.branch(op, op.if_true)
        with self.block("else"):
            learned &= self.branch(op, op.if_false)
        self.known |= learned

    def branch(self, op: prim.Cond, region: Region) -> set[sizes.Symbol]:
        """Gives the sizes that are known at its end."""
        self.ops(region.block)
        self.advance()
        for value, result in zip(yielded(region), op.results):
            if not is_tensor(result):
                self.line(f"{self.number(result)} = {self.number(value)};")
                continue
            for dim, actual in zip(shape(result), shape(value)):
                self.solve(dim, self.size(actual))
            self.copy(value, self.places.setdefault(result, self.place(value)), value.type)
        return set(self.known)

    def loop(self, op: prim.WhileLoop) -> None:
        carried = list(map(self.new, op.results))
        self.assign(list(zip(op.initial, carried)))
        for region in op.regions:
            self.places.update(zip(region.block.args, carried))
        with self.repeated("for (;;)"):
            self.ops(op.condition.block)
            self.advance()
            self.line(f"if (!{self.flag(*yielded(op.condition))}) break;")
            self.ops(op.body.block)
            self.advance()
            self.assign(list(zip(yielded(op.body), carried)))


def _size_in(number: Value) -> Dim | None:
    return number.type.data if isinstance(number.type, IntType) else None
