"""Calibration batches as calls of a module's methods, and running the interpreter on them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch.utils._pytree import tree_leaves, tree_map_only
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp

from ...dialects import prim
from ...dialects.errors import CompileError
from ...dialects.types import dtype, is_tensor, shape
from ...interpreter.machine import Interceptor, Machine
from ...ir import methods, torch_bridge
from ...ir.sizes import bounds


class Call(NamedTuple):
    method: str
    inputs: list[Any]
    number: int
    """Among the calls of its method, from 1."""

    def __str__(self) -> str:
        return f"calibration batch {self.number}" + f" of {self.method}" * (self.method != "forward")


def calls_of(module: ModuleOp, batches: object, path: str = "") -> list[Call]:
    """From the batches of `forward`, or a dict of those by method. A batch `{method: arguments}` goes to that one."""
    by_name = {each.sym_name.data: each for each in methods.methods(module)}
    calls, counts = [], Counter[str]()
    for name, batch in _addressed(torch_bridge.load_inputs(Path(path)) if path else batches, list(by_name)):
        counts[name] += 1
        calls.append(Call(name, tree_leaves(batch), counts[name]))
        _require_fitting(by_name[name], calls[-1])
    return calls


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
        raise TypeError(f"calibration data is a list of batches, or a dict of those by method, not {batches!r}")
    if batches is None or isinstance(batches, torch.Tensor):
        return [] if batches is None else [batches]
    if type(batches) in (list, tuple):
        return list(batches)
    # A generator or a loader may fill the same tensor, or the same container, for each batch.
    return [tree_map_only(torch.Tensor, lambda each: each.detach().clone(), batch) for batch in batches]


def _require_fitting(method: FuncOp, call: Call) -> None:
    """What is measured on inputs that the compiled model would not take could not be trusted."""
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
