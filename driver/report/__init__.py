"""What a compiled model runs where, and why."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation

from ...dialects import aten, prim, xnnpack
from ...dialects.aten import AtenOp
from ...dialects.prim.constant import blob_of
from ...dialects.types import dtype, is_tensor, members, nbytes, shape
from ...dialects.xnnpack.subgraph import CUT_FOR_MEMORY
from ...ir.locations import Origin
from ...ir.methods import assumptions, methods, shared_state
from ...ir.refusals import DECLINED, why_declined
from ...ir.sizes import largest
from ...runtime.pte import Plan, read_plans
from ...targets import runtimes
from ...targets.cpus import resolve
from ...transforms.rewrite import Options

if TYPE_CHECKING:
    from ..quantizing.errors import OutputError

Place = Literal["xnnpack", "kernel", "view", "size"]
_MOST_REASONS = 8


@dataclass(frozen=True)
class OpReport:
    op: str
    runs_on: Place
    """A view shares its input's memory, and `size` is arithmetic on sizes. Neither touches a tensor's data."""
    reason: str
    """Why it is not on XNNPACK; for an op on XNNPACK, why it is not quantized."""
    module: str
    file: str
    line: int
    result: str
    result_bytes: int
    weight_bytes: int

    @property
    def where(self) -> str:
        """A library's file is named from its package on."""
        return str(Origin("", self.module, self.file.rpartition(f"-packages{os.sep}")[2], self.line))


@dataclass(frozen=True)
class MethodReport:
    name: str
    delegate_calls: int
    ops: list[OpReport]
    arena_bytes: int
    """Planned memory for inputs, outputs and what passes between calls. XNNPACK's own workspace comes on top."""
    state_bytes: int
    kernels: list[str]
    """The kernels that an app must link."""
    non_null_method: str | None = None
    """What Java and Swift call instead, if the method takes a string or None, or gives None."""
    checked_by_load: list[str] = field(default_factory=list)
    """Conditions on the inputs' sizes, beyond their bounds. `load` checks them; an app must do so itself."""
    unchecked: list[str] = field(default_factory=list)
    """The model's assertions that nothing checks, each with its line."""
    cuts_for_memory: int = 0
    """How many of the delegate calls only serve to load the weights in parts. Nothing runs between them."""

    @property
    def custom_kernels(self) -> list[str]:
        return [each for each in self.kernels if not each.startswith(("aten::", "executorch_prim::"))]

    def on(self, place: Place) -> list[OpReport]:
        return [each for each in self.ops if each.runs_on == place]

    def summary(self, most_reasons: int | None = _MOST_REASONS) -> Iterator[str]:
        inside, outside = self.on("xnnpack"), self.on("kernel")
        calls = counted(self.delegate_calls, "delegate call")
        calls += f" ({counted(self.cuts_for_memory, 'cut')} to load in less memory)" * bool(self.cuts_for_memory)
        yield f"{self.name}: {counted(len(inside), 'op')} on XNNPACK in {calls}, {len(outside) or 'none'} outside"
        yield from _reasons(outside, most_reasons)
        if floats := [each for each in inside if each.reason]:
            yield f"  {counted(len(floats), 'quantized op')} on XNNPACK in float:"
            yield from _reasons(floats, most_reasons)
        yield from self.conditions(most_reasons)

    def conditions(self, most: int | None = None) -> Iterator[str]:
        yield from _listed("it is right only if (`load` checks this, and an app must too)", self.checked_by_load, most)
        yield from _listed("it assumes, and nothing checks", self.unchecked, most)


@dataclass(frozen=True)
class SharedState:
    """Buffers that several methods have in common."""

    methods: list[str]
    buffers: list[str]
    bytes: int
    starts_at_zero: bool
    """Otherwise, loading one of the methods writes the initial values again."""

    def summary(self) -> Iterator[str]:
        first = "" if self.starts_at_zero else ", and load every method before calling any"
        names = f"{', '.join(self.methods[:-1])} and {self.methods[-1]}"
        state = f"{counted(len(self.buffers), 'written buffer')} ({in_units(self.bytes)})"
        yield f"{names} share {state}, and are silently wrong unless they share their memory:"
        yield f"  Python: use xdsl_xnnpack.load; or Runtime.load_program{first}"
        yield f"  C++: give Module share_memory_arenas = true{first}"
        yield "  Java, Kotlin and Swift cannot: compile one method, or pass the tensors from one method to the next"


@dataclass(frozen=True)
class LayerReport:
    """A layer or an embedding table of a model that was quantized here. All but its name and scheme are estimates."""

    method: str
    name: str
    scheme: str
    sensitivity: float
    """The error of the outputs if only this layer were quantized: by its scheme, or to 8 bits if that is a float."""
    weight_bytes: int
    time_share: float
    """Of the time of all layers, by the target's cost model."""
    speedup: float
    """Over the same layer in float."""


@dataclass(frozen=True)
class Report:
    target: str
    file_bytes: int
    seconds: float
    """From the exported program to the bytes of the file."""
    methods: list[MethodReport]
    quantization: str | None
    runtime: str = runtimes.DEFAULT
    """The oldest version of ExecuTorch that runs the file. It may be older than the one that was asked for."""
    shared_state: list[SharedState] = field(default_factory=list)
    tuning: str | None = None
    quantization_notes: list[str] = field(default_factory=list)
    output_errors: list[OutputError] = field(default_factory=list)
    layers: list[LayerReport] = field(default_factory=list)

    def __str__(self) -> str:
        return "\n".join([*(line for each in self.methods for line in each.summary()), *self.totals()])

    def totals(self) -> Iterator[str]:
        for each in self.shared_state:
            yield from each.summary()
        for method in filter(lambda each: each.non_null_method, self.methods):
            difference = f"it is {method.name} without the string and None inputs and the None outputs"
            yield f"from Java, Kotlin or Swift, call {method.non_null_method}: {difference}"
        if custom := sorted({kernel for method in self.methods for kernel in method.custom_kernels}):
            yield f"the app must link {counted(len(custom), 'custom kernel')}: {', '.join(custom)}"
        yield from filter(None, (self.quantization, *self.quantization_notes, self.tuning))
        audience = f"for ExecuTorch {self.runtime} or later, tuned for {self.target}"
        yield f"{in_units(self.file_bytes)}, {audience}, compiled in {self.seconds:.2f} s"


def report_of(
    module: ModuleOp,
    buffer: bytes,
    options: Options,
    seconds: float,
    quantization: str | None,
    tuning: str | None = None,
) -> Report:
    described = list(map(_method_report, methods(module), read_plans(buffer)))
    target, runtime = resolve(options.target).name, runtimes.oldest_for(module).name
    return Report(target, len(buffer), seconds, described, quantization, runtime, list(_shared_state(module)), tuning)


def _method_report(method: FuncOp, plan: Plan) -> MethodReport:
    calls = sum(isinstance(op, xnnpack.Subgraph) for op in method.walk())
    ops, (arena, *state) = list(map(describe, running_ops(method))), plan.arenas
    checked = [each.condition for each in assumptions(method) if each.slack is not None]
    unchecked = [
        " at ".join(filter(None, (each.condition, each.where))) for each in assumptions(method) if each.slack is None
    ]
    kernels, twin = sorted(plan.kernels), plan.signature["non_null"]
    cuts = sum(CUT_FOR_MEMORY in op.attributes for op in method.walk())
    return MethodReport(plan.name, calls, ops, arena, sum(state), kernels, twin, checked, unchecked, cuts)


def _shared_state(module: ModuleOp) -> Iterator[SharedState]:
    """One entry for each set of methods that have written buffers in common."""
    written = {op.key for op in module.walk() if isinstance(op, prim.WriteState)}
    groups: defaultdict[tuple[str, ...], list[prim.ReadState]] = defaultdict(list)
    for reads in shared_state(module):
        read = next(iter(reads.values()))
        if read.key in written:
            groups[tuple(method.sym_name.data for method in reads)].append(read)
    for names, reads in groups.items():
        keys, size = [each.key for each in reads], sum(each.blob.nbytes for each in reads)
        yield SharedState(list(names), keys, size, all(each.starts_at_zero for each in reads))


def running_ops(method: FuncOp) -> list[Operation]:
    return [op for op in method.walk() if isinstance(op, xnnpack.Node | AtenOp | prim.ScalarOp | prim.CallKernel)]


def place_of(op: Operation) -> Place:
    if isinstance(op, xnnpack.Node):
        return "xnnpack"
    if isinstance(op, prim.ScalarOp | aten.SymSizeInt):
        return "size"
    return "view" if isinstance(op, aten.View) else "kernel"


def describe(op: Operation) -> OpReport:
    place, origin, declined = place_of(op), Origin.of(op), op.attributes.get(DECLINED)
    inside = declined.data if place == "xnnpack" and isinstance(declined, StringAttr) else ""
    tensors = [type for result in op.results for type in members(result.type) if is_tensor(type)]
    weights = {blob for blob in map(blob_of, op.operands) if blob is not None}
    reason, result = why_declined(op) if place == "kernel" else inside, ", ".join(map(type_text, tensors))
    sizes = sum(map(nbytes, tensors)), sum(blob.nbytes for blob in weights)
    name = op.op if isinstance(op, prim.CallKernel) else op.name
    return OpReport(name, place, reason, origin.module, origin.file, origin.line, result, *sizes)


def type_text(type: Attribute) -> str:
    dims = (str(dim) if isinstance(dim, int) else f"<={largest(dim)}" for dim in shape(type))
    return f"{dtype(type)}[{', '.join(dims)}]"


def _reasons(ops: Sequence[OpReport], most: int | None) -> Iterator[str]:
    counts = Counter((each.op, each.reason) for each in ops)
    first = {(each.op, each.reason): each for each in reversed(ops)}
    for (op, reason), count in counts.most_common(most):
        yield f"  {count} x {op}: {reason} ({'first at ' if count > 1 else ''}{first[op, reason].where})"
    if most is not None and len(counts) > most:
        yield f"  and {counted(len(counts) - most, 'more kind')}; `xdsl-xnnpack explain` lists them all"


def _listed(heading: str, lines: Sequence[str], most: int | None) -> Iterator[str]:
    if lines:
        yield f"  {heading}:"
    yield from (f"    {line}" for line in lines[:most])
    if most is not None and len(lines) > most:
        yield f"    and {len(lines) - most} more; `xdsl-xnnpack explain` lists them all"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def in_units(size: int) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= scale:
            return f"{size / scale:.1f} {unit}"
    return f"{size} B"
