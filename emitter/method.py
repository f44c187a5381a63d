"""One function as an execution plan: its values, its instructions and its memory."""

import ast
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from typing import Any

from xdsl.dialects.builtin import TupleType
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Attribute, Block, Operation, OpResult, Region, SSAValue

from ..base.errors import CompileError
from ..dialects import aten, prim, traits
from ..dialects.aten import AtenOp
from ..dialects.aten.cache_updates import indexed_axis, is_row_update
from ..dialects.constants.blob import Blob
from ..dialects.dtypes import BOOL, DType
from ..dialects.prim.constant import BlobAttr
from ..dialects.regions import DelegateOp, YieldOp, yielded
from ..dialects.schema import Parameter
from ..dialects.sizes import Dim, is_static, largest
from ..dialects.types import Value, dtype, is_tensor, members, shape
from ..ir import methods
from ..ir.liveness import all_ops
from ..ir.locations import Origin
from ..targets import backends
from ..targets.formats import ET12
from ..targets.formats.tables import Table
from . import input_sizes, memory
from .assembler import Assembler
from .in_place import InPlace
from .nulls import is_null_input
from .segments import SLACK
from .shared import Shared
from .values import Tensor

_INLINE = 0
_TRUE = Blob.of(True)


class Method(Assembler):
    def __init__(self, function: FuncOp, shared: Shared):
        super().__init__()
        self.name, self.shared = function.sym_name.data, shared
        self.delegate_calls: list[DelegateOp] = []
        self.handles: dict[Operation, int] = {}
        """For each op and node that has one, its last instruction."""
        self._indices: dict[Value, Any] = {}
        block = function.body.block
        self._in_place = InPlace(block)
        self._origins = self._in_place.origins
        self._destinations: dict[Value, int] = {}
        self._assertions_ahead = sum(isinstance(op, prim.Assert) for op in all_ops(function))
        self._undo: list[Callable[[], int]] = []
        """For each write to state so far, what emits the instruction that takes it back."""
        channels_last = methods.channels_last_inputs(function)
        self.inputs = [self._input(value, value.index in channels_last) for value in block.args]
        arguments, is_in_chunks = self.inputs, methods.longest_sequence(function)
        if is_in_chunks:
            self.inputs = [self._new(each, first=-1) for each in methods.passed_types(function)]
        self._kept: memory.Buffer | None = None
        if (kept := methods.kept_input(function)) is not None:
            self.inputs = self._with_unplanned(kept)
        self._check_input_sizes([each.slack for each in methods.assumptions(function) if each.slack is not None])
        if kept is not None:
            self._copy_at_start(self.inputs[kept], arguments[kept], self.inputs[-1])
        for value, index in zip(block.args, self.inputs):
            if value.index in channels_last:
                self._indices[value] = self._view(index, value.type)
        with self._in_chunks(arguments, largest(shape(block.args[0])[1])) if is_in_chunks else nullcontext():
            self._block(block)
            self.outputs = [self._index(value) for value in yielded(function.body)]
            self._write_state([op for op in block.ops if isinstance(op, prim.WriteState)])
        for index in self.outputs:
            self._keep(index, memory.FOREVER)
        self.arena_size = memory.plan(self._buffers)

    def table(
        self, payloads: list[int], key_of: Callable[[Tensor], str | None], non_null_name: str | None = None
    ) -> Table:
        """With `non_null_name`, the plan has that name, and none of the null inputs and outputs."""
        omitted = {index for index in self.inputs + self.outputs if non_null_name and self.values.is_null(index)}
        kernels = (name.partition(".") for name in self.operators)
        references = (ET12.BackendDelegateDataReference(location=_INLINE, index=each) for each in payloads)
        ids = (backends.named(call.backend).runtime_id for call in self.delegate_calls)
        instructions = [ET12.Instruction(instr_args=each) for each in self._instructions]
        return ET12.ExecutionPlan(
            name=non_null_name or self.name,
            container_meta_type=ET12.ContainerMetadata(encoded_inp_str="", encoded_out_str=""),
            values=self.values.tables(key_of, self.shared.tripwire(self.name)),
            inputs=[index for index in self.inputs if index not in omitted],
            outputs=[index for index in self.outputs if index not in omitted],
            chains=[ET12.Chain(inputs=(), outputs=(), instructions=instructions)],
            operators=[ET12.Operator(name=name, overload=overload) for name, _, overload in kernels],
            delegates=[
                ET12.BackendDelegate(id=id, processed=each, compile_specs=[]) for id, each in zip(ids, references)
            ],
            non_const_buffer_sizes=[0, self.arena_size, *self._further_arenas()],
        )

    def _further_arenas(self) -> list[int]:
        state = self.shared.arena_sizes(self.name)
        return state if self._kept is None else [*(state or [SLACK]), self._kept.size + SLACK]

    # Values

    def _input(self, value: Value, channels_last: bool) -> int:
        """Inputs are planned, so the runtime copies them in. XNNPACK could read past the end of a caller's buffer."""
        if is_null_input(value.type):
            return self._indices.setdefault(value, self.values.variable(None))
        index = self._indices[value] = self._new(value.type, first=-1)
        if channels_last and (tensor := self.values.tensor(index)):
            tensor.shape, tensor.channels_last = tuple(tensor.shape[i] for i in (0, 3, 1, 2)), True
        return index

    def _with_unplanned(self, at: int) -> list[int]:
        """The inputs, of which the kept one stays in the caller's memory. The body reads the method's own copy."""
        tensors = [self.values.tensor(each) for each in self.inputs]
        own, position = tensors[at] if 0 <= at < len(tensors) - 1 else None, tensors[-1] if tensors else None
        if not (own and own.buffer and not own.channels_last and position and position.shape == (1,)):
            raise CompileError(f"{methods.KEEPS_INPUT} of {self.name} needs a tensor at {at}, and a position [1] last")
        self._buffers.remove(own.buffer)
        self._kept, own.buffer.arena = own.buffer, memory.KEPT
        return [*self.inputs[:at], self.values.add(Tensor(own.shape, own.dtype)), *self.inputs[at + 1 :]]

    def _copy_at_start(self, given: int, own: int, position: int) -> None:
        """At position 0, and in the first call. A number among the values lasts from call to call."""
        zero, has_copy = self.values.literal(0), self.values.variable(0)
        self._keep(position, len(self._instructions))
        place = self._call("aten::_local_scalar_dense", [position], self.values.variable(0))
        product = self._call("executorch_prim::mul.Scalar", [place, has_copy], self.values.variable(0))
        with self._only_if(self._call("executorch_prim::eq.Scalar", [product, zero], self.values.variable(False))):
            self._copy(given, own)
            self._call("executorch_prim::add.Scalar", [zero, self.values.literal(1)], has_copy)

    def _result(self, value: Value) -> int:
        """Where the next instruction puts a value: straight into the result of a branch that ends with it."""
        return self._destinations.pop(value) if value in self._destinations else self._new(value.type)

    def _writable(self, operand: Value, result: Value) -> int:
        """The operand for a kernel to write to, or a copy if its old contents are still needed."""
        index = self._index(operand)
        return index if result in self._origins else self._copy(index, self._new(operand.type))

    def _index(self, value: Value) -> int:
        """A value that the next instruction reads."""
        if value not in self._indices:
            assert isinstance(value.owner, prim.Constant)
            self._indices[value] = self._constant(value.owner.blob)
        self._keep(self._indices[value], len(self._instructions))
        return self._indices[value]

    def _constant(self, blob: Blob) -> int:
        data = self.shared.constants.setdefault(BlobAttr(blob), len(self.shared.constants) + 1)
        return self.values.add(Tensor(blob.shape, blob.dtype, data=data))

    def _argument(self, argument: Any, parameter: Parameter | None = None) -> int:
        if isinstance(argument, SSAValue):
            return self._index(argument)
        if isinstance(argument, tuple):
            kind = parameter.kind if parameter else "int"
            items = [self._argument(each) for each in argument] if kind in ("int", "tensor") else list(argument)
            return self.values.list_of(kind, items, bool(parameter and parameter.optional_items))
        if isinstance(argument, DType):
            argument = argument.scalar_type
        if parameter and parameter.kind == "float" and argument is not None:
            argument = float(argument)
        return self.values.literal(argument)

    def _state(self, op: prim.ReadState) -> int:
        """Loading a method writes the initial bytes of its state, over whatever another method has stored there.

        So state that methods share has none. The arena starts as zeros, and the first call copies any other value in.
        """
        blob, shared = op.blob, self.shared
        buffer = shared.state_buffer(op.key, blob.nbytes)
        if op.key not in shared.keys_of_several_methods:
            data = shared.initial_state.setdefault(BlobAttr(blob), len(shared.initial_state) + 1)
            return self.values.add(Tensor(blob.shape, blob.dtype, buffer, data))
        shared.sharers.setdefault(self.name)
        state = self.values.add(Tensor(blob.shape, blob.dtype, buffer))
        if not op.starts_at_zero:
            is_set = self.values.add(Tensor((), BOOL, shared.state_buffer((op.key, "is set"), 1)))
            with self._unless(is_set):
                self._copy(self._index(op.initial), state)
                self._copy(self._constant(_TRUE), is_set)
        return state

    def _view(self, source: int, type: Attribute, size: tuple[Any, ...] | None = None) -> int:
        """A static view is a second tensor at the same address, with no instruction."""
        base = self.values.tensor(source)
        assert base is not None
        dims = shape(type)
        if is_static(dims) and is_static(base.shape) and base.planned:
            return self.values.add(base.viewed(dims, base.dtype))
        if size is None:
            axes = map(self.values.literal, (0, 2, 3, 1))
            sizes = [self._call("aten::sym_size.int", [source, axis], self.values.variable(0)) for axis in axes]
            listed = self.values.list_of("int", sizes)
        else:
            listed = self._argument(size)
        view = self.values.add(Tensor(dims, base.dtype, base.buffer, planned=False))
        return self._call("executorch_prim::et_view.default", [source, listed], view)

    def _reinterpreted(self, source: int, op: AtenOp) -> int:
        """The same bytes under another dtype, which needs an address that is known now."""
        if (base := self.values.tensor(source)) and not base.planned:
            source = self._copy(source, self._new(op.input.type))
        base = self.values.tensor(source)
        assert base is not None
        return self.values.add(base.viewed(shape(op.result), dtype(op.result)))

    def _subview(self, source: int, op: prim.Subview) -> int:
        """`empty` sets the sizes of a tensor, and leaves its memory as it is."""
        if (base := self.values.tensor(source)) and not (base.planned and base.buffer):
            source = self._copy(source, self._new(op.input.type))
        base = self.values.tensor(source)
        assert base is not None
        view = self.values.add(base.viewed(shape(op.result), base.dtype, op.offset * base.dtype.itemsize))
        return view if is_static(shape(op.result)) else self._resize(view, op.argument("size"))

    # Instructions

    def _resize(self, tensor: int, size: tuple[Any, ...]) -> int:
        return self._call("aten::empty.out", [self._argument(size), self.values.literal(None), tensor], tensor)

    def _block(self, block: Block) -> None:
        for op in block.ops:
            if not isinstance(op, prim.Constant | prim.WriteState | ReturnOp | YieldOp):
                count = len(self._instructions)
                self._indices.update(zip(op.results, self._op(op)))
                for each in (op.ops if isinstance(op, DelegateOp) else [op]) if self._instructions[count:] else ():
                    self.handles[each] = len(self._instructions) - 1

    def _op(self, op: Operation) -> list[Any]:
        """Emits an op, and gives the index of each result; a list of them for a tuple."""
        match op:
            case DelegateOp():
                return self._delegate(op)
            case AtenOp() if isinstance(op, aten.View):
                return [self._view(self._index(op.input), op.result.type, op.argument("size"))]
            case AtenOp() if op.has_trait(traits.Reinterprets) and is_static(shape(op.input)):
                return [self._reinterpreted(self._index(op.input), op)]
            case AtenOp() if is_row_update(op):
                return [self._update_rows(op)]
            case AtenOp() if op.kernel:
                return [self._kernel(op)]
            case prim.GetItem() if isinstance(op.argument("index"), int):
                return [self._indices[op.input][op.index]]
            case prim.ListUnpack():
                return self._indices[op.input]
            case prim.ScalarOp():
                arguments = [self._argument(each) for each in op.arguments().values()]
                return [self._call(f"executorch_prim::{op.kernel}.Scalar", arguments, self._new(op.result.type))]
            case prim.Literal():
                return [self._new(op.result.type)]
            case prim.ReadState():
                return [self._state(op)]
            case prim.Assert():
                self._assert(op)
                return []
            case prim.Cond():
                return self._cond(op)
            case prim.WhileLoop():
                return self._loop(op)
            case prim.CallKernel():
                return self._custom(op)
            case prim.Empty():
                return [self._resize(self._result(op.result), op.argument("size"))]
            case prim.Subview():
                return [self._subview(self._index(op.input), op)]
        raise CompileError(f"{op.name} at {Origin.of(op)} cannot be emitted")

    def _delegate(self, call: DelegateOp) -> list[int]:
        inputs, outputs = list(map(self._index, call.arguments)), list(map(self._result, call.results))
        self._instructions.append(ET12.DelegateCall(delegate_index=len(self.delegate_calls), args=inputs + outputs))
        self.delegate_calls.append(call)
        return outputs

    def _kernel(self, op: AtenOp) -> Any:
        """An out-variant takes its arguments, its outputs, and a slot for what it returns: the outputs again."""
        assert op.kernel is not None
        given = op.arguments()
        values = [given[name] if name in given else ast.literal_eval(name) for name in op.kernel.arguments]
        arguments = list(map(self._argument, values, map(op.parameters.get, op.kernel.arguments)))
        is_tuple = isinstance(op.result.type, TupleType)
        outputs = list(map(self._new, members(op.result.type))) if is_tuple else [self._result(op.result)]
        if op.returns in (("int",), ("scalar",)):
            return self._call(f"aten::{op.kernel.name}", arguments, outputs[0])
        returned = outputs[0] if is_tensor(op.result) else self.values.list_of("tensor", outputs)
        self._call(f"aten::{op.kernel.name}", arguments + outputs, returned)
        return outputs[0] if is_tensor(op.result) else outputs

    def _update_rows(self, op: AtenOp) -> int:
        target = self._writable(op.input, op.result)

        def put(rows: int) -> int:
            self._keep(rows, len(self._instructions))
            indices = self._argument(op.indices, op.parameters["indices"])
            return self._call("aten::index_put_", [target, indices, rows, self.values.literal(False)], target)

        if self._may_be_undone(target) and (found := indexed_axis(op)):
            old = self._new(op.values.type)
            self._call("aten::index_select.out", [target, *map(self._argument, found), old], old)
            self._undo.append(partial(put, old))
        self._keep(target, len(self._instructions))
        return put(self._index(op.values))

    def _custom(self, op: prim.CallKernel) -> list[int]:
        written = list(map(self._writable, op.written, op.results[op.returns :]))
        for value, index in zip(op.written, written):
            if self._may_be_undone(index):
                self._undo.append(partial(self._copy, self._copy(index, self._new(value.type)), index))
        arguments = list(map(self._argument, op.inputs, op.kernel_parameters))
        for position, index in zip(op.writes, written):
            arguments[position] = index
            self._keep(index, len(self._instructions))
        outputs = list(map(self._new, op.result_types[: op.returns]))
        returned = outputs[0] if op.returns == 1 else self.values.list_of("tensor", outputs)
        self._call(op.kernel.replace(".", "::", 1), arguments + outputs, returned)
        return outputs + written

    # Control flow

    def _check_input_sizes(self, slacks: list[Dim]) -> None:
        with ExitStack() as refusal:
            with ExitStack() as tests:
                for flag in input_sizes.InputSizes(self.values, self._call).flags(self.inputs, slacks):
                    tests.enter_context(self._only_if(flag))
                if not self._instructions:
                    return
                refusal.enter_context(self._only_if(self.values.literal(False)))
            self._fail(input_sizes.MESSAGE)

    def _may_be_undone(self, target: int) -> bool:
        """Whether a write in place changes state, and an assertion may still fail the call."""
        tensor = self.values.tensor(target)
        return bool(self._assertions_ahead and tensor and tensor.buffer and tensor.buffer.arena == memory.STATE)

    def _assert(self, op: prim.Assert) -> None:
        self._assertions_ahead -= 1
        with self._unless(self._argument(op.condition)):
            for undo in reversed(self._undo):
                undo()
            self._fail(op.message)

    def _cond(self, op: prim.Cond) -> list[int]:
        """Both branches leave their results in the same tensors. A jump on a constant false is unconditional."""
        results = list(map(self._result_of_cond, op.results, yielded(op.if_true)))
        with ExitStack() as second_branch:
            with self._only_if(self._index(op.predicate)):
                self._branch(op.if_true, results)
                second_branch.enter_context(self._only_if(self.values.literal(False)))
            self._branch(op.if_false, results)
        return [self._index(value) if own is None else own for value, own in zip(yielded(op.if_true), results)]

    def _result_of_cond(self, result: OpResult, if_true: Value) -> int | None:
        if result in self._origins:
            return None
        is_free = self._in_place.is_only_passed_on(if_true, result)
        return self._index(if_true) if is_free else self._new(result.type)

    def _branch(self, region: Region, results: list[int | None]) -> None:
        moves = [(value, result) for value, result in zip(yielded(region), results) if result is not None]
        own = [(value, result) for value, result in moves if value.owner.parent is region.block and value.has_one_use()]
        self._destinations.update(own)
        self._block(region.block)
        for value, result in moves:
            self._keep(result, len(self._instructions))
            if (source := self._index(value)) != result:
                self._copy(source, result)

    def _loop(self, op: prim.WhileLoop) -> list[int]:
        carried = [self._copy(self._index(each), self._new(type)) for each, type in zip(op.initial, op.result_types)]
        start, earlier = len(self._instructions), list(self._buffers)
        for region in op.regions:
            self._indices.update(zip(region.block.args, carried))
        self._block(op.condition.block)
        with self._only_if(self._index(*yielded(op.condition))):
            self._block(op.body.block)
            self._assign(zip(carried, map(self._index, yielded(op.body))))
            self._jump_back(self.values.literal(False), start)
        for index in carried:
            self._keep(index, start)
        for buffer in earlier:  # what one round reads, the next needs too
            if buffer.last >= start:
                buffer.last = max(buffer.last, len(self._instructions))
        return carried

    @contextmanager
    def _in_chunks(self, arguments: list[int], most: int) -> Iterator[None]:
        """Repeats the instructions that the `with` block adds, on each chunk of the inputs in turn."""
        (chunk, position), (whole, first), literal = arguments, self.inputs, self.values.literal
        for index in self.inputs:
            self._keep(index, memory.FOREVER)
        length = self._call("aten::sym_size.int", [whole, literal(1)], self.values.variable(0))
        start = self._call("executorch_prim::add.Scalar", [literal(0), literal(0)], self.values.variable(0))
        again = len(self._instructions)
        end = self._call("executorch_prim::add.Scalar", [start, literal(most)], self.values.variable(0))
        self._call("aten::slice_copy.Tensor_out", [whole, literal(1), start, end, literal(1), chunk], chunk)
        self._call("aten::add.Scalar_out", [first, start, literal(1), position], position)
        for index in (chunk, position):
            self._keep(index, len(self._instructions))
        yield
        self._call("executorch_prim::add.Scalar", [end, literal(0)], start)
        is_done = self._call("executorch_prim::ge.Scalar", [start, length], self.values.variable(False))
        self._jump_back(is_done, again)

    def _write_state(self, writes: list[prim.WriteState]) -> None:
        # A caller may hold an output across calls, so none may be the state itself.
        self.outputs = [self._rescued(index, self.shared.state.values()) for index in self.outputs]
        self._assign((self._index(op.state), self._index(op.value)) for op in writes)
