"""Calibration batches as calls of a module's methods, and running the interpreter on them."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp

from ...base.errors import CompileError, UsageError
from ...base.torch_internals import tree_leaves, tree_map_only
from ...dialects import prim
from ...dialects.prim.records import SAMPLES, Samples, SamplesAttr
from ...dialects.sizes import bounds
from ...dialects.types import dtype, is_tensor, shape
from ...interpreter.machine import Interceptor, Machine
from ...ir import methods, torch_bridge
from .rounding import Moments


class Call(NamedTuple):
    method: str
    inputs: list[Any]
    number: int
    """Among the calls of its method, from 1."""

    def __str__(self) -> str:
        return f"calibration batch {self.number}" + f" of {self.method}" * (self.method != "forward")


def calls_of(module: ModuleOp, batches: object) -> list[Call]:
    """From the batches of `forward`, or a dict of those by method. A batch `{method: arguments}` goes to that one."""
    by_name = {each.sym_name.data: each for each in methods.methods(module)}
    calls, counts = [], Counter[str]()
    for name, batch in _addressed(batches, list(by_name)):
        counts[name] += 1
        calls.append(Call(name, tree_leaves(batch), counts[name]))
        _require_fitting(by_name[name], calls[-1])
    return calls


def batches_in(path: Path) -> Any:
    """What `torch.save` wrote; or the paragraphs of a .txt, as texts for a recipe. That reads a folder itself."""
    if path.is_dir():
        return [path]
    if path.suffix.lower() != ".txt":
        return torch_bridge.load_inputs(path)
    try:
        return [each.strip() for each in re.split(r"\n\s*\n", path.read_text("utf-8-sig")) if each.strip()]
    except UnicodeDecodeError as error:
        raise CompileError(f"{path}: {error}") from None


def attach(module: ModuleOp, calls: Sequence[Call], moments: Mapping[str, Moments]) -> None:
    """`moments` are those of linear layers, by the paths of their modules, and serve in place of calls."""

    def contents() -> dict[str, Any]:
        with warnings.catch_warnings(action="ignore"):  # torch warns of arrays that are mapped to be read only
            stored = {path: tree_map_only(np.ndarray, torch.from_numpy, list(each)) for path, each in moments.items()}
        return {"batches": [{call.method: call.inputs} for call in calls], "moments": stored}

    module.attributes[SAMPLES] = SamplesAttr(Samples(contents))


def carried_calls(module: ModuleOp) -> list[Call]:
    return calls_of(module, _carried(module).get("batches"))


def carried_moments(module: ModuleOp) -> dict[str, Moments]:
    stored = _carried(module).get("moments", {})
    return {path: Moments(*tree_map_only(torch.Tensor, torch.Tensor.numpy, each)) for path, each in stored.items()}


def _carried(module: ModuleOp) -> dict[str, Any]:
    found = module.attributes.get(SAMPLES)
    return found.data.read() if isinstance(found, SamplesAttr) else {}


def _addressed(batches: Any, names: list[str]) -> Iterator[tuple[str, Any]]:
    if isinstance(batches, Mapping):
        if not batches.keys() <= set(names):
            raise CompileError(
                f"a dict of calibration data has methods for keys ({', '.join(names)}), not {[*batches]}"
            )
        yield from ((name, batch) for name, given in batches.items() for batch in listed(given))
        return
    for batch in listed(batches):
        if isinstance(batch, Mapping) and len(batch) == 1 and batch.keys() <= set(names):
            yield from batch.items()
        elif "forward" in names or len(names) == 1:
            yield "forward" if "forward" in names else names[0], batch
        else:
            example = f"{{{names[0]!r}: batches}}"
            raise CompileError(f"this model has no method `forward`; give the calibration data by method: {example}")


def listed(batches: Any) -> list[Any]:
    """A tensor stands for a list of one batch."""
    if not isinstance(batches, Iterable | None) or isinstance(batches, str | bytes):
        raise UsageError(f"calibration data is a list of batches, or a dict of those by method, not {batches!r}")
    if batches is None or isinstance(batches, torch.Tensor):
        return [] if batches is None else [batches]
    if type(batches) in (list, tuple):
        return list(batches)
    # A generator or a loader may fill the same tensor, or the same container, for each batch.
    return [tree_map_only(torch.Tensor, lambda each: each.detach().clone(), batch) for batch in batches]


def _require_fitting(method: FuncOp, call: Call) -> None:
    """What is measured on inputs that the compiled model would not take could not be trusted."""
    if any(isinstance(each, Path) for each in call.inputs):
        raise CompileError("images and recordings calibrate a model from a recipe; give this one tensors")
    if len(call.inputs) != len(method.args):
        raise CompileError(f"{call} has {len(call.inputs)} inputs, and the model takes {len(method.args)}")
    channels_last = methods.channels_last_inputs(method)
    for value, given in zip(method.args, call.inputs):
        if not is_tensor(value):
            continue
        where = f"input {value.index} of {call}"
        if not isinstance(given, torch.Tensor):
            raise CompileError(f"{where} is a {type(given).__name__}, not a tensor")
        dims = [shape(value)[i] for i in (0, 3, 1, 2)] if value.index in channels_last else list(shape(value))
        fits = given.dim() == len(dims) and all(bounds(d)[0] <= n <= bounds(d)[1] for d, n in zip(dims, given.shape))
        wanted = torch_bridge.to_torch_dtype(dtype(value))
        if not fits or given.dtype != wanted:
            raise CompileError(f"{where} is {given.dtype} {list(given.shape)}, and the model takes {wanted} {dims}")
        if given.isnan().any():
            raise CompileError(f"{where} holds a NaN")


def leading(calls: Sequence[Call], counts: Mapping[str, int]) -> list[Call]:
    """The first calls of each method; all of them if `counts` is empty."""
    return [each for each in calls if not counts or each.number <= counts.get(each.method, 0)]


def has_state(module: ModuleOp) -> bool:
    return any(isinstance(op, prim.WriteState) for op in module.walk())


def outputs_of(machine: Machine, call: Call) -> list[Any]:
    try:
        return machine(*call.inputs, method=call.method)
    except (RuntimeError, IndexError) as error:
        raise CompileError(f"the model fails on {call}: {error}") from error


def observe(module: ModuleOp, calls: Sequence[Call], interceptor: Interceptor) -> None:
    """State passes from each call to the next, whichever their methods."""
    machine = Machine(module, interceptor=interceptor)
    for call in calls:
        outputs_of(machine, call)


def some_indices(count: int, most: int, generator: torch.Generator) -> torch.Tensor:
    return torch.arange(count) if count <= most else torch.randperm(count, generator=generator)[:most]


def row_shares(rows: torch.Tensor) -> torch.Tensor:
    """How much each row's error counts. A transformer's few huge rows are scaled down by its next norm."""
    sizes = rows.square().sum(1)
    return sizes.median().clamp(min=1e-30) / sizes.clamp(min=sizes.median()).clamp(min=1e-30)
