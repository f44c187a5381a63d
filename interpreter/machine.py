"""A module that can be called, built on xDSL's interpreter."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import ReturnOp
from xdsl.interpreter import Interpreter, InterpreterFunctions, ReturnedValues, impl, impl_terminator, register_impls
from xdsl.ir import Operation

from ..dialects import aten, prim, xnnpack
from ..dialects.types import dtype, is_tensor, shape
from ..ir import methods, sizes, torch_bridge
from . import nodes

Observer = Callable[[Operation, tuple[Any, ...]], None]


class Machine:
    """Calls a module's methods. State persists from call to call, as it does in the runtime."""

    def __init__(self, module: ModuleOp, observer: Observer | None = None):
        """`observer` sees each op with its results."""
        self.module, self.observer = module, observer
        self.state: dict[str, torch.Tensor] = {}

    def __call__(self, *inputs: Any, method: str = "forward") -> list[Any]:
        """Takes and returns what the .pte does: flat inputs; written inputs and then flat outputs."""
        (function,) = (each for each in methods.methods(self.module) if each.sym_name.data == method)
        channels_last = methods.channels_last_inputs(function)
        arguments = tuple(x.permute(0, 2, 3, 1) if i in channels_last else x for i, x in enumerate(inputs))
        interpreter = Interpreter(self.module, listeners=(_Listener(self.observer),) if self.observer else ())
        interpreter.register_implementations(_Functions(self.state))
        with torch.no_grad():
            return list(interpreter.run_ssacfg_region(function.body, arguments))


def interpret(module: ModuleOp, *inputs: Any, method: str = "forward") -> list[Any]:
    """One call, from the initial state."""
    return Machine(module)(*inputs, method=method)


class _Listener(Interpreter.Listener):
    def __init__(self, observer: Observer):
        self.observer = observer

    def did_interpret_op(self, op: Operation, results: tuple[Any, ...]) -> None:
        self.observer(op, results)


Rule = Callable[["_Functions", Interpreter, Any, tuple[Any, ...]], Sequence[Any]]
_RULES: dict[type[Operation], Rule] = {}


def _rule(*ops: type[Operation]) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        _RULES.update(dict.fromkeys(ops, rule))
        return rule

    return register


@_rule(*aten.OPS.values())
def _aten(functions: _Functions, interpreter: Interpreter, op: aten.AtenOp, operands: tuple[Any, ...]) -> Sequence[Any]:
    arguments = op.arguments(operands)
    if isinstance(op, aten.ConstantPadNd) and (grid := xnnpack.grid_of(op.input)):
        arguments["value"] = grid.step_of(arguments["value"])
    return [torch_bridge.call(op.name, arguments)]


@_rule(*xnnpack.NODES)
def _node(
    functions: _Functions, interpreter: Interpreter, op: xnnpack.Node, operands: tuple[Any, ...]
) -> Sequence[Any]:
    return nodes.run(op, operands)


@_rule(*prim.Prim.operations)
def _prim(functions: _Functions, interpreter: Interpreter, op: Any, operands: tuple[Any, ...]) -> Sequence[Any]:
    match op:
        case prim.Constant():
            return [torch_bridge.to_tensor(op.blob.array())]
        case prim.Cond():
            return interpreter.run_ssacfg_region(op.if_true if operands[0] else op.if_false, ())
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
            return [functions.state.get(op.key, operands[0])]
        case prim.WriteState():
            functions.state[op.state.owner.key] = operands[1].clone()  # pyright: ignore[reportAttributeAccessIssue]
            return []
    return nodes.run_prim(op, operands)


@_rule(xnnpack.Subgraph)
def _subgraph(
    functions: _Functions, interpreter: Interpreter, op: xnnpack.Subgraph, operands: tuple[Any, ...]
) -> Sequence[Any]:
    return interpreter.run_ssacfg_region(op.body, ())


class _Functions(InterpreterFunctions):
    def __init__(self, state: dict[str, torch.Tensor]):
        self.state = state


def _checked(rule: Rule) -> Callable[..., tuple[Any, ...]]:
    """Holds each result against its type, so that a pass that writes a wrong type is caught where it did so."""

    def run(
        functions: _Functions, interpreter: Interpreter, op: Operation, operands: tuple[Any, ...]
    ) -> tuple[Any, ...]:
        results = tuple(rule(functions, interpreter, op, operands))
        for value, result in zip(op.results, results):
            if is_tensor(value):
                fits = result.dim() == len(shape(value)) and not any(map(sizes.differ, shape(value), result.shape))
                dynamic = isinstance(xnnpack.element_of(value), xnnpack.QDInt8)  # held as the numbers it stands for
                fits = fits and (dynamic or torch_bridge.from_torch_dtype(result.dtype) is dtype(value))
                interpreter.interpreter_assert(
                    fits, f"{op.name} gives {result.dtype}{list(result.shape)}, not {value.type}"
                )
        return results

    return run


_TERMINATORS = (ReturnOp, prim.Yield, xnnpack.Yield)
for _op, _how in _RULES.items():
    if _op not in _TERMINATORS:
        setattr(_Functions, _op.name, impl(_op)(_checked(_how)))
for _op in _TERMINATORS:
    setattr(_Functions, _op.name, impl_terminator(_op)(lambda _, __, ___, operands: (ReturnedValues(operands), ())))
register_impls(_Functions)
