"""A module that can be called, built on xDSL's interpreter."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, ClassVar

import torch
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import ReturnOp
from xdsl.interpreter import Interpreter, InterpreterFunctions, ReturnedValues, impl, impl_terminator, register_impls
from xdsl.ir import Operation
from xdsl.traits import IsTerminator

from ..base.errors import AssertionFailed, CompileError
from ..dialects import aten, gen, prim, sizes, xnnpack
from ..dialects.regions import DelegateOp
from ..dialects.types import dtype, is_tensor, shape
from ..ir import methods, torch_bridge
from ..ir.settings import backends_of
from ..targets import backends
from ..targets.backends import Backend
from . import quantization

Values = tuple[Any, ...]
Observer = Callable[[Operation, Values], None]
Interceptor = Callable[[Operation, Values, Values], Sequence[Any] | None]


class Machine:
    """Calls a module's methods. State persists from call to call, as it does in the runtime."""

    def __init__(self, module: ModuleOp, observer: Observer | None = None, interceptor: Interceptor | None = None):
        """`observer` sees each op with its results. `interceptor` sees its operands too, and may give other results."""
        self.module, self.observer, self.interceptor = module, observer, interceptor
        self.records_gradients = False
        self.state: dict[str, torch.Tensor] = {}

    def __call__(self, *inputs: Any, method: str = "forward") -> list[Any]:
        """Takes and returns what the .pte does: flat inputs; written inputs and then flat outputs."""
        function = methods.method_named(self.module, method)
        if methods.longest_sequence(function):
            (sequence, position), step = inputs, sizes.largest(shape(function.args[0])[1])
            if (length := sequence.shape[1]) > step:
                starts = range(0, length, step)
                return [self(sequence[:, at : at + step], position + at, method=method) for at in starts][-1]
        channels_last = methods.channels_last_inputs(function)
        arguments = tuple(x.permute(0, 2, 3, 1) if i in channels_last else x for i, x in enumerate(inputs))
        interpreter = Interpreter(self.module, listeners=(_Listener(self.observer),) if self.observer else ())
        state = dict(self.state)  # a call that fails changes nothing
        interpreter.register_implementations(_functions(*backends_of(self.module))(state, self.interceptor))
        with torch.set_grad_enabled(self.records_gradients):
            results = list(interpreter.run_ssacfg_region(function.body, arguments))
        self.state.update(state)
        return results


def interpret(module: ModuleOp, *inputs: Any, method: str = "forward") -> list[Any]:
    """One call, from the initial state."""
    return Machine(module)(*inputs, method=method)


def evaluate(op: Operation, operands: Sequence[Any]) -> Any:
    """The result of one op that has neither regions nor state."""
    return _functions(*backends.in_order(()))({}, None).results(Interpreter(ModuleOp([])), op, tuple(operands))[0]


class _Listener(Interpreter.Listener):
    def __init__(self, observer: Observer):
        self.observer = observer

    def did_interpret_op(self, op: Operation, results: Values) -> None:
        self.observer(op, results)


class _Functions(InterpreterFunctions):
    by_dialect: ClassVar[dict[str, Backend]]

    def __init__(self, state: dict[str, torch.Tensor], interceptor: Interceptor | None):
        self.state, self.interceptor = state, interceptor

    def checked(self, interpreter: Interpreter, op: Operation, operands: Values) -> Values:
        """Holds each result against its type, so that a pass that writes a wrong type is caught where it did so."""
        results = tuple(self.results(interpreter, op, operands))
        for value, result in zip(op.results, results):
            if is_tensor(value):
                fits = result.dim() == len(shape(value)) and not any(map(sizes.differ, shape(value), result.shape))
                dynamic = isinstance(xnnpack.element_of(value), xnnpack.QDInt8)  # held as the numbers it stands for
                if not (fits and (dynamic or torch_bridge.from_torch_dtype(result.dtype) is dtype(value))):
                    interpreter.raise_error(f"{op.name} gives {result.dtype}{list(result.shape)}, not {value.type}")
        others = self.interceptor(op, operands, results) if self.interceptor else None
        return results if others is None else tuple(others)

    def results(self, interpreter: Interpreter, op: Operation, operands: Values) -> Sequence[Any]:
        match op:
            case aten.AtenOp():
                arguments = op.arguments(operands)
                if isinstance(op, aten.ConstantPadNd) and (grid := xnnpack.grid_of(op.input)):
                    arguments["value"] = grid.step_of(arguments["value"])
                return [torch_bridge.call(op.name, arguments)]
            case DelegateOp():
                return interpreter.run_ssacfg_region(op.body, ())
            case gen.Fused():
                return interpreter.run_ssacfg_region(op.body, operands)
            case prim.Constant():
                return [torch_bridge.to_tensor(op.blob.dense())]
            case prim.Cond():
                return interpreter.run_ssacfg_region(op.if_true if operands[0] else op.if_false, ())
            case prim.WhileLoop():
                while interpreter.run_ssacfg_region(op.condition, operands)[0]:
                    operands = interpreter.run_ssacfg_region(op.body, operands)
                return operands
            case prim.CallKernel():
                return torch_bridge.call_custom(op.op, op.arguments(operands)["inputs"], op.writes)
            case prim.Empty():
                return [
                    torch.empty(op.arguments(operands)["size"], dtype=torch_bridge.to_torch_dtype(dtype(op.result)))
                ]
            case prim.Subview():
                size = op.arguments(operands)["size"]
                return [operands[0].flatten().narrow(0, op.offset, math.prod(size)).reshape(size)]
            case prim.GetItem():
                return [operands[0][op.arguments(operands)["index"]]]
            case prim.ListUnpack():
                return operands[0]
            case prim.ConstantChunk():
                return operands[0].chunk(op.chunks, op.dim)
            case prim.FusedSplitAndSqueeze():
                return operands[0].unbind(op.dim)
            case prim.Literal():
                return [op.result.type.data]
            case prim.ScalarOp():
                return [op.function(*op.arguments(operands).values())]
            case prim.ReadState():
                return [self.state.get(op.key, operands[0])]
            case prim.WriteState():
                self.state[op.key] = operands[1].detach().clone()
                return []
            case prim.SumOfSquares():
                return [operands[0].square().sum()]
            case prim.Assert():
                if not torch.as_tensor(op.arguments(operands)["condition"]).all():
                    raise AssertionFailed(op.message)
                return []
            case prim.Unsupported():
                raise CompileError(f"{op.op} cannot be interpreted: {op.reason}")
            case prim.Quantize() | prim.Dequantize() | prim.ChooseQparams():
                return quantization.run(op, operands)
            case gen.IntegerLayer():
                return [quantization.integer_layer(op, *operands)]
        return self.by_dialect[op.dialect_name()].run(op, operands)


@cache
def _functions(*used: Backend) -> type[_Functions]:
    """With an implementation for each op of aten, of prim and of these back ends."""
    dialects = [aten.Aten, prim.Prim, *(each.dialect for each in used if each.dialect)]
    members: dict[str, object] = {"by_dialect": {each.dialect.name: each for each in used if each.dialect}}
    layers = gen.IntegerLinear, gen.IntegerConv2d
    for op in dict.fromkeys((ReturnOp, *layers, *(op for dialect in dialects for op in dialect.operations))):
        if op.has_trait(IsTerminator):
            members[op.name] = impl_terminator(op)(lambda _, __, ___, values: (ReturnedValues(values), ()))
        else:
            members[op.name] = impl(op)(_Functions.checked)
    return register_impls(type("Functions", (_Functions,), members))
