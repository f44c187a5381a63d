"""Measuring the range of each float value on sample inputs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch.utils._pytree import tree_leaves
from xdsl.context import Context
from xdsl.dialects.builtin import IntegerAttr, ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.passes import ModulePass

from ...dialects.dtypes import F32
from ...dialects.errors import CompileError
from ...dialects.prim.constant import blob_of
from ...dialects.types import Value, dtype, is_tensor, shape
from ...interpreter import Machine
from ...ir import methods, torch_bridge
from ...ir.sizes import bounds
from .ranges import BATCHES, NEEDS_DATA, Range, mark_ranges


@dataclass(frozen=True)
class Calibrate(ModulePass):
    """Runs `forward` on sample inputs, and marks each op with the least and greatest elements of its f32 results."""

    name = "calibrate"
    inputs: str = ""
    """A list of tuples of arguments, saved with torch.save."""
    batches: object = field(default=None, repr=False)
    """The same from Python. A tensor stands for a tuple of one, or for a list of one batch."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        batches: Any = torch_bridge.load_inputs(Path(self.inputs)) if self.inputs else self.batches
        batches = [batches] if isinstance(batches, torch.Tensor) else list(batches if batches is not None else ())
        if not batches:
            raise CompileError(NEEDS_DATA)
        method = _calibrated_method(op)
        mark_ranges(method, _measure(op, method, batches))
        op.attributes[BATCHES] = IntegerAttr(len(batches), 64)


def _measure(module: ModuleOp, method: FuncOp, batches: list[object]) -> dict[Value, Range]:
    ranges: dict[Value, Range] = {}

    def observe(values: Sequence[Value], tensors: Sequence[Any]) -> None:
        for value, tensor in zip(values, tensors):
            if is_tensor(value) and dtype(value) is F32 and not blob_of(value) and tensor.numel():
                low, high = (-math.inf, math.inf) if tensor.isnan().any() else map(float, tensor.aminmax())
                known = ranges.get(value, (low, high))
                ranges[value] = min(known[0], low), max(known[1], high)

    machine = Machine(module, lambda op, results: observe(op.results, results))
    for number, batch in enumerate(batches, 1):
        inputs = _fitting(method, tree_leaves(batch), f"calibration batch {number}")
        observe(method.args, inputs)
        try:
            machine(*inputs, method=method.sym_name.data)
        except (RuntimeError, IndexError) as error:
            raise CompileError(f"the model fails on calibration batch {number}: {error}") from error
    return ranges


def _calibrated_method(module: ModuleOp) -> FuncOp:
    found = methods.methods(module)
    found = [each for each in found if len(found) == 1 or each.sym_name.data == "forward"]
    if not found:
        raise CompileError("calibration batches go to the method `forward`, and this model has none")
    return found[0]


def _fitting(method: FuncOp, inputs: list[Any], what: str) -> list[Any]:
    """Ranges from inputs that the compiled model would not take could not be trusted."""
    if len(inputs) != len(method.args):
        raise CompileError(f"{what} has {len(inputs)} inputs, and the model takes {len(method.args)}")
    channels_last = methods.channels_last_inputs(method)
    for value, given in zip(method.args, inputs):
        if not is_tensor(value):
            continue
        where = f"input {value.index} of {what}"
        if not isinstance(given, torch.Tensor):
            raise CompileError(f"{where} is a {type(given).__name__}, not a tensor")
        dims = [shape(value)[i] for i in (0, 3, 1, 2)] if value.index in channels_last else list(shape(value))
        fits = given.dim() == len(dims) and all(bounds(d)[0] <= n <= bounds(d)[1] for d, n in zip(dims, given.shape))
        wanted = torch_bridge.to_torch_dtype(dtype(value))
        if not fits or given.dtype != wanted:
            raise CompileError(f"{where} is {given.dtype} {list(given.shape)}, and the model takes {wanted} {dims}")
        if given.isnan().any():
            raise CompileError(f"{where} holds a NaN")
    return inputs
