"""Measured time by operator kind, module and source line, from the runtime's own event trace."""

from __future__ import annotations

import os
import statistics
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from torch.export import ExportedProgram
from xdsl.dialects.builtin import ModuleOp

from ..base.errors import CompileError
from ..emitter import Emitted, debug_info
from ..emitter.debug_info import DebugInfo
from ..importer.origins import origin_of
from ..ir.methods import method_named
from ..runtime import kernel_library
from ..runtime.inputs import chosen_method, made_up, one_call
from ..runtime.internals import thread_count
from ..runtime.kernel_library import KernelTime
from ..runtime.model import Model
from ..runtime.pte import Contents, Plan, read_contents, signatures_of
from ..targets.vector_units import units_of_host
from .delegates import nodes_by_instruction
from .eager import Eager
from .generated import times as kernel_times
from .generated.peak import peak_gflops
from .generated.times import KernelRow
from .tabular import module_at, table
from .trace import GENERATED, Event, calls_in
from .wording import counted

UNTRACED = "(not traced)"
_MOST_LINES = 15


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
    """0 for a trace from elsewhere."""
    ms: float
    """The median time of a call, with tracing off. For a trace from elsewhere, the sum of the rows."""
    eager_ms: float | None
    by_kind: list[Row]
    by_module: list[Row]
    by_line: list[Row] = field(default_factory=list)
    by_kernel: list[KernelRow] = field(default_factory=list)
    """Each generated kernel, in the order in which they ran."""
    peak_gflops: float | None = None
    """The rate of bare multiply-adds on as many threads, with the vector unit that those kernels used."""
    peak_note: str = ""
    """How that was measured, or why it was not."""

    def __str__(self) -> str:
        eager = "" if self.eager_ms is None else f"; eager PyTorch takes {self.eager_ms:.3f} ms"
        where = f"on {self.threads} thread{'s' * (self.threads > 1)}" if self.threads else "in the trace"
        tables = *self._table("operator", self.by_kind), *self._table("module", self.by_module)
        lines = [*self._table("line", self.by_line)][: _MOST_LINES + 2]
        return "\n".join([f"{self.method}: {self.ms:.3f} ms a call {where}{eager}", *tables, *lines, *self._kernels()])

    def _kernels(self) -> Iterator[str]:
        if self.by_kernel:
            yield ""
            yield from kernel_times.lines(self.by_kernel, sum(row.ms for row in self.by_kind if row.name != GENERATED))
            yield f"  {self.peak_note}"

    def _table(self, title: str, rows: list[Row]) -> Iterator[str]:
        total, beside = sum(row.ms for row in rows) or 1, any(row.eager_ms is not None for row in rows)
        cells = [[row.name, str(row.count), f"{row.ms:.3f}", f"{row.ms / total:.0%}"] for row in rows]
        for line, row in zip(cells, rows if beside else ()):
            line.append("" if row.eager_ms is None else f"{row.eager_ms:.3f}")
        yield ""
        yield from table((title, "ops", "ms", "share") + ("eager ms",) * beside, cells)


def call_of(file: bytes, method: str | None, inputs: Any, examples: Mapping[str, list[Any]]) -> tuple[str, list[Any]]:
    """The method to measure, and its flat inputs."""
    signature = chosen_method(signatures_of(file), method)
    name = signature.method
    return name, signature.prepare(
        examples.get(name) or made_up(signature) if inputs is None else one_call(inputs, name)
    )


def of_emitted(
    emitted: Emitted, kernels: Path | None, method: str, flat: list[Any], threads: int | None, repeat: int, depth: int
) -> Profile:
    info = debug_info.from_json(debug_info.as_json(emitted.debug_info))[method]  # as the saved file would have it
    return of_file(emitted.program, None, kernels, method, info, flat, threads, repeat, depth)


def beside_eager(
    profile: Profile, program: ExportedProgram, module: ModuleOp, flat: list[Any], repeat: int, depth: int
) -> Profile:
    eager = Eager(program, method_named(module, profile.method))
    eager_ms, modules = _time_eager(eager, flat, profile.threads, repeat, depth)
    rows = {row.name: row for row in profile.by_module}
    rows |= {key: replace(rows.get(key, Row(key, 0, 0)), eager_ms=ms) for key, ms in modules.items()}
    return replace(profile, eager_ms=eager_ms, by_module=list(rows.values()))


def of_file(
    file: str | bytes,
    weights: os.PathLike[str] | None,
    kernels: os.PathLike[str] | None,
    method: str,
    info: DebugInfo | None,
    flat: list[Any],
    threads: int | None,
    repeat: int,
    depth: int,
) -> Profile:
    ms = _time_calls(Model(file, threads, weights, kernels), method, flat, repeat)
    model = Model(file, None, weights, kernels, enable_etdump=True)
    timed = [_times_of_kernels(model, method, flat) for _ in range(repeat + 1)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "events")
        model._loaded.program.write_etdump_result_to_file(str(path), None)
        calls = calls_in(path.read_bytes(), _plan(model._loaded.contents, method), info, {})
    if not (info and info.generated.kernels):
        return replace(_of_calls(method, calls, depth), threads=thread_count(), ms=ms)
    # The runtime sees only whole delegate calls, and the library times each kernel in them.
    others = ([event for event in call if event.kind != GENERATED] for call in calls)
    calls = [[*events, *kernel_times.events(info, times)] for events, times in zip(others, timed)]
    peak, note = _peak(info.generated.units)
    rows = kernel_times.rows(info, timed[1:], kernel_times.are_largest(model.methods[method].signature, flat), peak)
    profile = replace(_of_calls(method, calls, depth), threads=thread_count(), ms=ms)
    return replace(profile, by_kernel=rows, peak_gflops=peak, peak_note=note)


def _times_of_kernels(model: Model, method: str, flat: list[Any]) -> list[KernelTime]:
    with kernel_library.timed(model._loaded.contents.kernels_digest) as times:
        model.methods[method]._execute(flat)
    return times


def _peak(units: Sequence[str]) -> tuple[float | None, str]:
    """A library takes the most capable of its units that the CPU has. A saved file runs with no compiler at hand."""
    unit = [each for each in units_of_host() if each.name in units][-1]
    try:
        peak = peak_gflops(unit, thread_count())
    except CompileError as error:
        return None, f"the CPU's peak was not measured: {error}"
    return peak, f"the peak is {peak:.1f} GFLOP/s: multiply-adds in {unit.name} on {counted(thread_count(), 'thread')}"


def of_trace(pte: bytes, method: str, info: DebugInfo | None, etdump: bytes, depth: int) -> Profile:
    """For a trace from elsewhere, which may be another file's."""
    calls = calls_in(etdump, _plan(read_contents(pte), method), info, nodes_by_instruction(pte, method))
    return _of_calls(method, calls, depth)


def _plan(contents: Contents, method: str) -> Plan:
    return next(each for each in contents.plans if each.name == method)


def _of_calls(method: str, calls: Sequence[Sequence[Event]], depth: int) -> Profile:
    calls = calls[1:] or calls  # the first also allocates
    kinds = _rows(calls, lambda event: event.kind)
    modules = _rows(calls, lambda event: module_at(event.origin.module, depth) if event.origin else UNTRACED)
    lines = _rows(calls, lambda e: f"{e.origin.file}:{e.origin.line}" if e.origin and e.origin.file else UNTRACED)
    return Profile(method, 0, sum(row.ms for row in kinds), None, kinds, modules, lines)


def _rows(calls: Sequence[Sequence[Event]], name_of: Callable[[Event], str]) -> list[Row]:
    """Means over the calls, which may differ in their sizes and branches."""
    counts, times = Counter[str](), defaultdict[str, float](float)
    for event in (event for call in calls for event in call):
        counts[name := name_of(event)] += 1
        times[name] += event.ms
    rows = (Row(name, -(-count // len(calls)), times[name] / len(calls)) for name, count in counts.items())
    return sorted(rows, key=lambda row: -row.ms)


def _time_calls(model: Model, method: str, flat: list[Any], repeat: int) -> float:
    times = []
    for _ in range(repeat + 1):
        start = time.perf_counter()
        model.methods[method]._execute(flat)
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:]) * 1e3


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
