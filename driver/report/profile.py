"""Measured time by operator kind and by module, from the runtime's own event trace."""

import re
import statistics
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import torch
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ...dialects import xnnpack
from ...dialects.aten import AtenOp
from ...importer.origins import origin_of
from ...ir.locations import Origin
from ...ir.methods import method_named
from ...runtime.internals import thread_count
from ...runtime.model import Model
from ...targets.formats import ETDUMP
from ...targets.formats.tables import Reader
from ..api import CompileResult
from ..eager import Eager
from . import place_of, running_ops
from .tabular import module_at, table

UNTRACED = "(not traced)"

_FAMILIES = {
    **dict.fromkeys(("conv2d", "depthwise_conv2d", "conv_transpose2d", "convolution", "deconvolution"), "product"),
    **dict.fromkeys(("fully_connected", "dynamic_fully_connected", "batch_matrix_multiply"), "product"),
    "static_reshape": "reshape",
    "constant_pad": "pad",
    "square_root": "sqrt",
    "reciprocal_square_root": "rsqrt",
    "max_pooling": "max_pool2d",
    "average_pooling": "avg_pool2d",
    "mean": "global_avg_pool2d",
    "resize_bilinear": "resize_bilinear2d",
    "ceiling": "ceil",
}
"""Where the runtime's name for an operator is not the op's. XNNPACK turns some products into others as it loads."""


@dataclass(frozen=True)
class Row:
    name: str
    count: int
    ms: float
    eager_ms: float | None = None


@dataclass(frozen=True)
class Profile:
    method: str
    threads: int
    ms: float
    """The median time of a call, with tracing off."""
    eager_ms: float | None
    by_kind: list[Row]
    by_module: list[Row]

    def __str__(self) -> str:
        eager = "" if self.eager_ms is None else f"; eager PyTorch takes {self.eager_ms:.3f} ms"
        heading = f"{self.method}: {self.ms:.3f} ms a call on {self.threads} thread{'s' * (self.threads > 1)}{eager}"
        return "\n".join([heading, *self._table("operator", self.by_kind), *self._table("module", self.by_module)])

    def _table(self, title: str, rows: list[Row]) -> Iterator[str]:
        total, beside = sum(row.ms for row in rows) or 1, any(row.eager_ms is not None for row in rows)
        cells = [[row.name, str(row.count), f"{row.ms:.3f}", f"{row.ms / total:.0%}"] for row in rows]
        for line, row in zip(cells, rows if beside else ()):
            line.append("" if row.eager_ms is None else f"{row.eager_ms:.3f}")
        yield ""
        yield from table((title, "ops", "ms", "share") + ("eager ms",) * beside, cells)


class _Event(NamedTuple):
    instruction: int
    kind: str
    is_kernel: bool
    ms: float


def measure(
    result: CompileResult, method: str, flat: list[Any], threads: int | None, repeat: int, depth: int
) -> Profile:
    function = method_named(result.module, method)
    ms = _time_calls(Model(result.buffer, threads), method, flat, repeat)
    threads = thread_count()
    events = _trace(result.buffer, method, flat, repeat)
    kinds = [f"{event.kind} (kernel)" if event.is_kernel else event.kind for event in events]
    modules = [UNTRACED if op is None else module_at(Origin.of(op).module, depth) for op in _ops_of(events, function)]
    eager_ms, eager_modules = None, {}
    if program := result._source.programs.get(method):
        eager_ms, eager_modules = _time_eager(Eager(program, function), flat, threads, repeat, depth)
    return Profile(method, threads, ms, eager_ms, _rows(kinds, events, {}), _rows(modules, events, eager_modules))


def _time_calls(model: Model, method: str, flat: list[Any], repeat: int) -> float:
    times = []
    for _ in range(repeat + 1):
        start = time.perf_counter()
        model.methods[method]._execute(flat)
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:]) * 1e3


def _trace(buffer: bytes, method: str, flat: list[Any], repeat: int) -> list[_Event]:
    """The events of one call, each with its median time."""
    model = Model(buffer, enable_etdump=True)
    _time_calls(model, method, flat, repeat)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "events")
        model._loaded.program.write_etdump_result_to_file(str(path), None)
        data = path.read_bytes()
    dump = Reader(ETDUMP.ETDump, data, 4)  # its size comes first
    calls = [list(_events(block)) for block in dump.run_data if block.name == "Execute"][-repeat:]
    return [same[0]._replace(ms=statistics.median(each.ms for each in same)) for same in zip(*calls)]


def _events(block: Reader) -> Iterator[_Event]:
    for event in filter(None, (each.profile_event for each in block.events)):
        instruction, ms = event.instruction_id, (event.end_time - event.start_time) / 1e6
        if operator := event.delegate_debug_id_str:
            yield _Event(instruction, re.split(r" [(#]", operator)[0], False, ms)
        elif event.name.startswith("native_call_"):
            yield _Event(instruction, event.name.removeprefix("native_call_").partition(".")[0], True, ms)


def _ops_of(events: Sequence[_Event], function: FuncOp) -> list[Operation | None]:
    """Events name only a kind, but keep the order. Where a kind has as many events as ops, they pair up."""
    subgraphs = [op for op in function.walk() if isinstance(op, xnnpack.Subgraph)]
    calls = list(dict.fromkeys(event.instruction for event in events if not event.is_kernel))
    ops: defaultdict[tuple[int | None, str], list[Operation]] = defaultdict(list)
    for instruction, subgraph in zip(calls, subgraphs) if len(calls) == len(subgraphs) else ():
        for node in subgraph.nodes:
            ops[instruction, _family(node.name.removeprefix("xnnpack."))].append(node)
    for op in running_ops(function):
        if place_of(op) == "kernel" and isinstance(op, AtenOp) and op.kernel:
            ops[None, op.kernel.name.partition(".")[0].rstrip("_")].append(op)
    keys = [(None, e.kind.rstrip("_")) if e.is_kernel else (e.instruction, _family(e.kind)) for e in events]
    paired = {key: iter(ops[key]) for key, count in Counter(keys).items() if count == len(ops[key])}
    return [next(paired[key]) if key in paired else None for key in keys]


def _family(name: str) -> str:
    name = name.lower().replace(" ", "_")
    return _FAMILIES.get(name, name)


def _time_eager(eager: Eager, flat: list[Any], threads: int, repeat: int, depth: int) -> tuple[float, dict[str, float]]:
    totals: list[float] = []
    nodes: defaultdict[Any, list[float]] = defaultdict(list)
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        for _ in range(repeat):
            eager(flat, lambda node, _, seconds: nodes[node].append(seconds))
            start = time.perf_counter()
            eager(flat)
            totals.append(time.perf_counter() - start)
    finally:
        torch.set_num_threads(before)
    modules: defaultdict[str, float] = defaultdict(float)
    for node, times in nodes.items():
        modules[module_at(origin_of(node).module, depth)] += statistics.median(times) * 1e3
    return statistics.median(totals) * 1e3, modules


def _rows(names: Sequence[str], events: Sequence[_Event], eager: dict[str, float]) -> list[Row]:
    groups: dict[str, list[float]] = {name: [] for name in (*names, *eager)}
    for name, event in zip(names, events):
        groups[name].append(event.ms)
    rows = (Row(name, len(times), sum(times), eager.get(name)) for name, times in groups.items())
    return sorted(rows, key=lambda row: -row.ms)
