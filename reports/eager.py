"""An exported graph on torch's own kernels, called as the compiled file is and with no effect on the user's model."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, OutputKind
from torch.fx import Interpreter, Node
from xdsl.dialects.func import FuncOp

from ..dialects import prim
from ..ir import methods
from ..runtime.inputs import copied

NodeObserver = Callable[[Node, Any, float], None]
"""Sees each node with its result and the seconds that it took."""


class Eager:
    """State persists from call to call."""

    def __init__(self, program: ExportedProgram, method: FuncOp):
        self._program, self._written = program, methods.written_inputs(method)
        state = {op.key for op in method.walk() if isinstance(op, prim.ReadState)}
        stored = {**program.state_dict, **program.constants}
        # A buffer is copied even if the compiler saw no write to it, as that may be the fault.
        tensors = {name: each for name, each in stored.items() if isinstance(each, torch.Tensor)}
        mutable = [each for name, each in tensors.items() if name in state or not isinstance(each, torch.nn.Parameter)]
        copies = {id(each): each.detach().clone() for each in mutable}
        self._stored = {name: copies.get(id(each), each) for name, each in stored.items()}

    def __call__(self, flat: Sequence[Any], observer: NodeObserver | None = None) -> list[Any]:
        """Written inputs, and then the flat outputs."""
        signature, module = self._program.graph_signature, self._program.graph_module
        inputs = copied(flat)
        remaining, by_name, arguments = iter(inputs), {}, []
        for spec in signature.input_specs:
            is_given = spec.kind is InputKind.USER_INPUT
            arguments.append(next(remaining) if is_given else self._stored.get(spec.target or ""))
            by_name[spec.arg.name if is_given else spec.target] = arguments[-1]
        with torch.no_grad():
            results = _Observed(module, observer).run(*arguments) if observer else module(*arguments)
            pairs = list(zip(signature.output_specs, results))
            outputs = copied([result for spec, result in pairs if spec.kind is OutputKind.USER_OUTPUT])
            writes = [(spec.target, result.clone()) for spec, result in pairs if spec.target and spec.target in by_name]
            for target, result in writes:
                by_name[target].copy_(result)
        return [*(inputs[index] for index in self._written), *outputs]


class _Observed(Interpreter):
    def __init__(self, module: torch.nn.Module, observer: NodeObserver):
        super().__init__(module)
        self._observer = observer

    def run_node(self, n: Node) -> Any:
        if n.op != "call_function":
            return super().run_node(n)
        args, kwargs = self.fetch_args_kwargs_from_env(n)
        start = time.perf_counter()
        result = self.call_function(n.target, args, kwargs)
        self._observer(n, result, time.perf_counter() - start)
        return result
