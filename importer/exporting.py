"""Exporting a module for a user who has not done so."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
from torch.export import ExportedProgram

from ..base.errors import CompileError


def exported(
    model: torch.nn.Module, args: Sequence[Any], kwargs: Mapping[str, Any], dynamic_shapes: Any
) -> ExportedProgram:
    try:
        with _lengths_left_free() if dynamic_shapes else nullcontext():
            return torch.export.export(model, tuple(args), dict(kwargs), dynamic_shapes=dynamic_shapes)
    except Exception as error:  # tracing runs the user's code, which may raise anything
        raise CompileError(f"torch.export cannot trace {type(model).__name__}: {error}") from error


@contextmanager
def _lengths_left_free() -> Iterator[None]:
    """By default, export fixes the number of steps of an LSTM or a GRU at the example's."""
    from torch.export._patches import register_gru_while_loop_decomposition, register_lstm_while_loop_decomposition

    def forget_kernels() -> None:
        torch.ops.aten.lstm.input._dispatch_cache.clear()
        torch.ops.aten.gru.input._dispatch_cache.clear()

    with register_lstm_while_loop_decomposition(), register_gru_while_loop_decomposition():
        forget_kernels()
        try:
            yield
        finally:
            forget_kernels()
