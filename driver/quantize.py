"""Quantizing a float model in one step, on the IR: nothing is traced again, and only f32 layers are touched."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils._pytree import tree_leaves
from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ..dialects import prim
from ..dialects.dtypes import F32
from ..dialects.errors import CompileError
from ..dialects.types import Value, dtype, is_tensor, shape
from ..interpreter import Machine
from ..ir import methods, torch_bridge
from ..ir.refusals import refuse
from ..ir.sizes import bounds
from ..transforms.pipeline import STAGES, passes
from ..transforms.quantization.schemes import SCHEMES, Range, apply_scheme, fold_before_rounding
from ..transforms.rewrite.patterns import Options


@dataclass(frozen=True)
class QuantizationReport:
    """What was quantized, and how far the results moved on the example inputs, if there were any."""

    scheme: str
    layers: int
    float_layers: int
    """Linear layers and convolutions that keep their float weights."""
    tables: int
    calibration_batches: int
    cosine: float | None
    """The lowest cosine similarity between a float result and the quantized one."""
    error: float | None
    """The largest difference, relative to the float result's largest magnitude."""

    def __str__(self) -> str:
        total = self.layers + self.float_layers
        text = f"quantized to {self.scheme}: {self.layers} of {total} layer{'s' * (total != 1)}"
        if self.tables:
            text += f", {self.tables} embedding table{'s' * (self.tables != 1)}"
        if self.calibration_batches:
            text += f", calibrated on {self.calibration_batches} batch{'es' * (self.calibration_batches != 1)}"
        if self.cosine is not None:
            text += f"\nagainst the float model on the example inputs: cosine {self.cosine:.4f}, error {self.error:.2g}"
        return text


def quantize(
    module: ModuleOp,
    scheme: str,
    *,
    calibration: Iterable[Any] | None = None,
    example_inputs: Mapping[str, Sequence[Any]] | None = None,
    embeddings: bool = True,
    options: Options | None = None,
) -> QuantizationReport:
    """Rewrite freshly imported IR in place.

    `calibration` holds batches for `forward`, each a tensor or a tuple of arguments. `example_inputs` gives flat
    inputs by method, on which the error is measured. `options` are those that the pipeline will get.
    """
    if scheme not in SCHEMES:
        raise CompileError(f"unknown quantization scheme {scheme!r}; the schemes are {', '.join(SCHEMES)}")
    if scheme == "int8" and calibration is None:
        raise CompileError(_NEEDS_DATA)
    if scheme != "int8" and calibration is not None:
        raise CompileError(f'the scheme "{scheme}" uses no calibration data; only "int8" does')
    options = options or Options()
    for step in passes(options)[: STAGES.index("fold-into-weights")]:
        step.apply(Context(), module)
    fold_before_rounding(module, options)
    refuse((op, op.reason) for op in module.walk() if isinstance(op, prim.Unsupported))
    ranges, batches = ({}, 0) if calibration is None else _calibrate(module, calibration)
    before = _results(module, example_inputs or {})
    counts = apply_scheme(module, scheme, ranges, embeddings)
    return QuantizationReport(scheme, *counts, batches, *_distance(before, _results(module, example_inputs or {})))


_NEEDS_DATA = (
    'the scheme "int8" needs calibration data: pass some batches of real inputs as `calibration`, '
    'or use "int8-dynamic", which needs none'
)


def _calibrate(module: ModuleOp, batches: Iterable[Any]) -> tuple[dict[Value, Range], int]:
    """The least and the greatest element that each f32 value took, and the number of batches."""
    ranges: dict[Value, Range] = {}

    def observe(values: Sequence[Value], tensors: Sequence[Any]) -> None:
        for value, tensor in zip(values, tensors):
            if is_tensor(value) and dtype(value) is F32 and tensor.numel():
                low, high = (-math.inf, math.inf) if tensor.isnan().any() else map(float, tensor.aminmax())
                known = ranges.get(value, (low, high))
                ranges[value] = min(known[0], low), max(known[1], high)

    def observer(op: Operation, results: tuple[Any, ...]) -> None:
        if not isinstance(op, prim.Constant):
            observe(op.results, results)

    method, machine, count = _calibrated_method(module), Machine(module, observer), 0
    for count, batch in enumerate([batches] if isinstance(batches, torch.Tensor) else batches, 1):
        inputs = _fitting(method, tree_leaves(batch), f"calibration batch {count}")
        observe(method.args, inputs)
        try:
            machine(*inputs, method=method.sym_name.data)
        except (RuntimeError, IndexError) as error:
            raise CompileError(f"the model fails on calibration batch {count}: {error}") from error
    if not count:
        raise CompileError(_NEEDS_DATA)
    return ranges, count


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


def _results(module: ModuleOp, inputs: Mapping[str, Sequence[Any]]) -> list[torch.Tensor]:
    """The float results of one call of each method, from the initial state."""
    results = (each for name, given in inputs.items() for each in Machine(module)(*given, method=name))
    return [each for each in results if isinstance(each, torch.Tensor) and each.is_floating_point()]


def _distance(before: list[torch.Tensor], after: list[torch.Tensor]) -> tuple[float | None, float | None]:
    cosines, errors = [], []
    for old, new in zip(before, after):
        if old.shape != new.shape:  # the size depends on the data
            continue
        finite = old.isfinite()
        old, new = old[finite].double(), new[finite].nan_to_num().double()
        if old.any():
            cosines.append(float(torch.cosine_similarity(old, new, 0, 1e-300)))
            errors.append(float((old - new).abs().max() / old.abs().max()))
    return min(cosines, default=None), max(errors, default=None)
