"""What a gen.call computes, for the interpreter: its function's loops, run on numpy.

A function is turned into Python source with a line for each op. An index is an int, and a vector an array.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from xdsl.dialects import arith, func, memref, scf
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Block, Operation, SSAValue

from ...base.errors import CompileError
from ...dialects import gen, sizes
from ...dialects.types import IntType, dtype, is_tensor, shape
from ...ir import torch_bridge
from . import meanings_of_ops as ops
from .printer_words import kind_of, number_of

_PARALLEL_WORKERS = 3
_UNWRITTEN_INTEGER = 0x55
"""Each byte of a result that has no NaN."""

_Kernel = Callable[..., None]


def run(call: gen.Call, operands: Sequence[Any]) -> list[torch.Tensor]:
    """What the function does not write is NaN."""
    function, lanes = _function_of(call)
    arguments = [_flat(each) if is_tensor(value) else int(each) for value, each in zip(call.inputs, operands)]
    result = np.empty(_result_shape(call, operands), dtype(call.result).numpy)
    memory = result.reshape(-1)
    memory.view(np.uint8).fill(0xFF if dtype(call.result).is_float else _UNWRITTEN_INTEGER)
    arguments.append(_as_stored(memory))
    _check_arguments(function, arguments, lanes)
    kernel = _Translation(lanes).kernel(function)
    workers = _PARALLEL_WORKERS if call.parallel is not None else 1
    with np.errstate(all="ignore"):
        for worker in reversed(range(workers)):  # so that none can count on the work of those before it
            kernel(*arguments, worker, workers)
    if result.dtype == np.float32 and ops.comes_from_unwritten_scratch(memory):
        raise RuntimeError(f"the result of the kernel {call.function} depends on scratch that it has not written")
    if result.dtype == np.bool_ and (memory.view(np.uint8) > 1).any():
        raise RuntimeError(f"the kernel {call.function} leaves a bool that is neither 0 nor 1")
    return [torch_bridge.to_tensor(result)]


def _function_of(call: gen.Call) -> tuple[func.FuncOp, int]:
    module = call.get_toplevel_object()
    tops = module.regions[0].ops if isinstance(module, Operation) and module.regions else ()
    library = next((op for op in tops if isinstance(op, gen.Library)), None)
    if library is None or (function := library.functions.get(call.function)) is None:
        raise CompileError(f"the module has no {gen.Library.name} with the function {call.function}")
    return function, library.lanes.value.data


def _flat(tensor: torch.Tensor) -> ops.Array:
    array = _as_stored(np.ascontiguousarray(torch_bridge.to_array(tensor)).reshape(-1))
    array.flags.writeable = False
    return array


def _as_stored(array: ops.Array) -> ops.Array:
    return array.view(np.int8) if array.dtype == np.bool_ else array


def _result_shape(call: gen.Call, operands: Sequence[Any]) -> tuple[int, ...]:
    symbols: dict[str, int] = {}
    for value, operand in zip(call.inputs, operands):
        size = value.type.data if isinstance(value.type, IntType) else None
        if size is not None and (form := sizes.linear_form(size)):
            symbol, scale, offset = form
            symbols[symbol.name] = (int(operand) - offset) // scale
    dims = [sizes.substitute(each, symbols) for each in shape(call.result)]
    if missing := sizes.symbols(*dims):
        raise CompileError(f"no operand of the call of {call.function} gives the size {missing[0]}")
    return sizes.static(dims)


def _check_arguments(function: func.FuncOp, arguments: Sequence[ops.Array | int], lanes: int) -> None:
    def fits(argument: ops.Array | int, type: Any) -> bool:
        if isinstance(argument, int) or not isinstance(type, MemRefType):
            return isinstance(argument, int) and kind_of(type, lanes) == "index"
        return argument.dtype == ops.DTYPES[kind_of(type.element_type, lanes)] and argument.size <= type.element_count()

    types = function.body.block.arg_types[:-2]
    if len(types) != len(arguments) or not all(map(fits, arguments, types)):
        raise CompileError(f"the call of {function.sym_name.data} does not fit its type, {function.function_type}")


class _Translation:
    """Only names and integers made here go into the source. Constants and functions are its globals."""

    def __init__(self, lanes: int):
        self.lanes = lanes
        self.lines: list[str] = []
        self.names: dict[SSAValue, str] = {}
        self.globals: dict[str, Any] = {}

    def kernel(self, function: func.FuncOp) -> _Kernel:
        self.lines.append(f"def kernel({self.listed(function.args)}):")
        self.block(function.body.block, (), " ")
        exec(compile("\n".join(self.lines), f"<kernel {function.sym_name.data!r}>", "exec"), self.globals)
        return self.globals["kernel"]

    def name(self, value: SSAValue) -> str:
        return self.names.setdefault(value, f"v{len(self.names)}")

    def listed(self, values: Sequence[SSAValue]) -> str:
        return "".join(f"{self.name(each)}, " for each in values)

    def given(self, thing: object) -> str:
        self.globals[name := f"g{len(self.globals)}"] = thing
        return name

    def assign(self, targets: Sequence[SSAValue], values: Sequence[SSAValue], indent: str) -> None:
        self.lines.append(f"{indent}{self.listed(targets)}= {self.listed(values)}" if targets else f"{indent}pass")

    def block(self, block: Block, targets: Sequence[SSAValue], indent: str) -> None:
        for op in block.ops:
            match op:
                case scf.YieldOp() | func.ReturnOp():
                    self.assign(targets, op.operands, indent)
                case scf.ForOp():
                    counter, *carried = op.body.block.args
                    self.assign(carried, op.iter_args, indent)
                    self.lines.append(f"{indent}for {self.name(counter)} in range({self.listed(op.operands[:3])}):")
                    self.block(op.body.block, carried, indent + " ")
                    self.assign(op.results, carried, indent)
                case scf.IfOp():
                    for head, region in zip((f"if {self.name(op.cond)}:", "else:"), op.regions):
                        if region.blocks:
                            self.lines.append(indent + head)
                            self.block(region.block, op.results, indent + " ")
                case arith.ConstantOp():
                    self.names[op.result] = self.given(self.constant(op))
                case gen.Prefetch():
                    pass
                case _:
                    target = f"{self.name(op.results[0])} = " if op.results else ""
                    self.lines.append(indent + target + self.expression(op))

    def constant(self, op: arith.ConstantOp) -> object:
        kind, number = kind_of(op.result.type, self.lanes), number_of(op)
        if kind == "index":
            return number
        scalar = np.array(number).astype(ops.DTYPES[kind.removeprefix("v")])[()]
        return np.full(self.lanes, scalar) if kind[0] == "v" else scalar

    def expression(self, op: Operation) -> str:
        if isinstance(op, memref.AllocaOp):
            element = ops.DTYPES[kind_of(op.memref.type.element_type, self.lanes)]
            return f"{self.given(ops.scratch)}({op.memref.type.element_count()}, {self.given(element)})"
        kind = kind_of(op.results[0].type, self.lanes) if op.results else ""
        if kind == "index" and (sign := ops.SIGNS.get(type(op))):
            return f" {sign} ".join(map(self.name, op.operands))
        return f"{self.given(ops.meaning(op, kind, self.lanes))}({self.listed(op.operands)})"
