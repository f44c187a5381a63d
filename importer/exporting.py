"""Exporting a module for a user who has not done so."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.export import ExportedProgram
from torch.overrides import TorchFunctionMode

from ..base.errors import CompileError


def exported(
    model: torch.nn.Module, args: Sequence[Any], kwargs: Mapping[str, Any], dynamic_shapes: Any
) -> ExportedProgram:
    try:
        with _LengthsLeftFree() if dynamic_shapes else nullcontext():
            program = torch.export.export(model, tuple(args), dict(kwargs), dynamic_shapes=dynamic_shapes)
    except Exception as error:  # tracing runs the user's code, which may raise anything
        raise CompileError(f"torch.export cannot trace {type(model).__name__}: {error}") from error
    _restore_recurrent_layers(program)
    return program


def _results_of_layers(
    x: Tensor,
    initial: Tensor | list[Tensor],
    weights: list[Tensor],
    has_biases: bool,
    layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
    batch_first: bool,
) -> tuple[Tensor, ...]:
    """Empty tensors for the outputs of all steps and for the final state, laid out as torch's are."""
    state = [initial] if isinstance(initial, Tensor) else initial
    steps, batch = (x.shape[1], x.shape[0]) if batch_first else x.shape[:2]
    outputs = x.new_empty(steps, batch, state[0].shape[-1] * (2 if bidirectional else 1))
    return outputs.transpose(0, 1) if batch_first else outputs, *(each.new_empty(each.shape) for each in state)


def _stand_in(name: str) -> Any:
    """An op that takes the arguments of one of torch's recurrent layers, and is only ever traced."""
    state, results = ("Tensor[]", "Tensor, Tensor, Tensor") if name == "lstm" else ("Tensor", "Tensor, Tensor")
    settings = "bool has_biases, int layers, float dropout, bool train, bool bidirectional, bool batch_first"
    schema = f"(Tensor x, {state} initial, Tensor[] weights, {settings}) -> ({results})"
    torch.library.define(f"xdsl_xnnpack::{name}", schema)
    torch.library.register_fake(f"xdsl_xnnpack::{name}", _results_of_layers)
    return getattr(torch.ops.xdsl_xnnpack, name).default


_STAND_INS = {each: _stand_in(each.__name__) for each in (torch.lstm, torch.gru, torch.rnn_tanh, torch.rnn_relu)}


class _LengthsLeftFree(TorchFunctionMode):
    """torch finds the shapes of a recurrent layer by taking its steps, which fixes their number at the example's."""

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        # For a packed sequence, the fourth argument is the weights.
        if func in _STAND_INS and not kwargs and isinstance(args[3], bool):
            return _STAND_INS[func](*args)
        return func(*args, **(kwargs or {}))


def _restore_recurrent_layers(program: ExportedProgram) -> None:
    originals = {stand_in: getattr(torch.ops.aten, each.__name__).input for each, stand_in in _STAND_INS.items()}
    for module in program.graph_module.modules():
        if isinstance(module, torch.fx.GraphModule):
            standing_in = [node for node in module.graph.nodes if node.target in originals]
            for node in standing_in:
                node.target = originals[node.target]
            if standing_in:
                module.recompile()
