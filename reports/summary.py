"""What a compiled model runs where, and why."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import ModuleOp

from ..dialects import prim
from ..dialects.gen.kernels import BACKEND
from ..emitter.debug_info import DebugInfo, Generated
from ..ir.methods import shared_state
from ..ir.settings import options_of
from ..ir.summaries import OUTSIDE_BACKENDS, OpReport
from ..runtime.pte import DELEGATE_CALL, Contents, Plan, read_contents
from ..runtime.signatures import Signature
from ..targets import runtimes
from ..targets.backends import XNNPACK
from ..targets.cpus import resolve
from . import generated
from .wording import by_reason, channels_last_note, counted, in_units

if TYPE_CHECKING:
    from ..decide.errors import OutputError

_MOST_REASONS = 8


@dataclass(frozen=True)
class MethodReport:
    name: str
    delegate_calls: int
    ops: list[OpReport]
    arena_bytes: int
    """Planned memory for inputs, outputs and what passes between calls. XNNPACK's own workspace comes on top."""
    state_bytes: int
    kernels: list[str]
    """The kernels that the model's own work calls. An app must link these, and the `guard_kernels`."""
    non_null_method: str | None = None
    """What Java and Swift call instead, if the method takes a string or None, or gives None."""
    checked_by_load: list[str] = field(default_factory=list)
    """Conditions on the inputs' sizes, beyond their bounds. A call that breaks one fails."""
    unchecked: list[str] = field(default_factory=list)
    """For IR that an older release saved: the model's assertions that nothing checks, each with its line."""
    cuts_for_memory: int = 0
    """How many of the delegate calls only serve to load the weights in parts. Nothing runs between them."""
    channels_last_inputs: list[str] = field(default_factory=list)
    guard_kernels: list[str] = field(default_factory=list)
    """The kernels that only checks and exact branches call. Their work is in no count here, and not among the ops."""
    on_extreme_values: str = ""
    """What a call does on NaN, an infinity or an extreme value, if it checks for those."""
    generated: Generated = field(default_factory=Generated)

    @property
    def linked_kernels(self) -> list[str]:
        return sorted([*self.kernels, *self.guard_kernels])

    @property
    def custom_kernels(self) -> list[str]:
        return [each for each in self.linked_kernels if not each.startswith(("aten::", "executorch_prim::"))]

    def on(self, place: str) -> list[OpReport]:
        return [each for each in self.ops if each.runs_on == place]

    def summary(self, most_reasons: int | None = _MOST_REASONS) -> Iterator[str]:
        inside, outside = self.on(XNNPACK), self.on("kernel")
        calls = counted(self.delegate_calls, "delegate call")
        calls += f" ({counted(self.cuts_for_memory, 'cut')} to load in less memory)" * bool(self.cuts_for_memory)
        usual = XNNPACK, BACKEND, *OUTSIDE_BACKENDS
        places = Counter(each.runs_on for each in self.ops if each.runs_on not in usual)
        others = "".join(f" and {count:,} on {backend}" for backend, count in places.items())
        delegated = f"{counted(len(inside), 'op')} on XNNPACK{others}"
        if fused := self.on(BACKEND):
            delegated = counted(len(fused), "generated kernel") + f" and {delegated}" * bool(inside or others)
        yield f"{self.name}: {delegated} in {calls}, {len(outside) or 'none'} outside"
        yield from _reasons(outside, most_reasons)
        if floats := [each for each in inside if each.reason]:
            yield f"  {counted(len(floats), 'quantized op')} on XNNPACK in float:"
            yield from _reasons(floats, most_reasons)
        yield from self.conditions(most_reasons)
        yield from generated.lines(self.generated, most_reasons)

    def conditions(self, most: int | None = None) -> Iterator[str]:
        yield from (f"  {channels_last_note(name)}" for name in self.channels_last_inputs)
        if self.on_extreme_values:
            yield f"  on NaN, an infinity or an extreme value, a call {self.on_extreme_values}"
        yield from _listed("the call fails unless", self.checked_by_load, most)
        yield from _listed("it assumes, and nothing checks", self.unchecked, most)


@dataclass(frozen=True)
class SharedState:
    """Buffers that several methods have in common."""

    methods: list[str]
    buffers: list[str]
    bytes: int
    starts_at_zero: bool

    def summary(self) -> Iterator[str]:
        names = f"{', '.join(self.methods[:-1])} and {self.methods[-1]}"
        state = f"{counted(len(self.buffers), 'written buffer')} ({in_units(self.bytes)})"
        yield f"{names} share {state}, and fail with an error code unless they share their memory:"
        yield "  Python: use xdsl_xnnpack.load, or Runtime.load_program"
        yield "  C++: give Module share_memory_arenas = true"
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
    constant_methods: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What else to mind, such as what an app must pass to a stock runner."""
    needs_library: bool = False
    """Whether the file calls generated kernels."""

    def __str__(self) -> str:
        return "\n".join([*(line for each in self.methods for line in each.summary()), *self.totals()])

    def totals(self) -> Iterator[str]:
        if self.constant_methods:
            yield f"constant methods: {', '.join(self.constant_methods)}"
        yield from self.notes
        for each in self.shared_state:
            yield from each.summary()
        for method in filter(lambda each: each.non_null_method, self.methods):
            difference = f"it is {method.name} without the string and None inputs and the None outputs"
            yield f"from Java, Kotlin or Swift, call {method.non_null_method}: {difference}"
        if self.needs_library:
            yield "the app must load the library of generated kernels, from the .kernels folder beside the .pte"
        if custom := sorted({kernel for method in self.methods for kernel in method.custom_kernels}):
            yield f"the app must link {counted(len(custom), 'custom kernel')}: {', '.join(custom)}"
        yield from filter(None, (self.quantization, *self.quantization_notes, self.tuning))
        runtime = f", for ExecuTorch {self.runtime} or later" if self.runtime else ""
        build = f", tuned for {self.target}, compiled in {self.seconds:.2f} s" if self.target else ""
        yield f"{in_units(self.file_bytes)}{runtime}{build}"


def report_of(module: ModuleOp, buffer: bytes, infos: dict[str, DebugInfo], seconds: float) -> Report:
    report = report_of_file(replace(read_contents(buffer), debug_info=infos), len(buffer))
    target, shared = resolve(options_of(module).target).name, list(_shared_state(module))
    return replace(report, target=target, seconds=seconds, shared_state=shared)


def report_of_file(contents: Contents, size: int) -> Report:
    """As far as a .pte tells. Without debug information, its methods list no ops."""
    constants = [plan.name for plan in contents.plans if plan.is_constant]
    described = [
        _method_report(each, contents.debug_info.get(each.name)) for each in contents.plans if not each.is_constant
    ]
    runtime, needs_library = contents.runtime or "", bool(contents.kernels_digest)
    return Report("", size, 0.0, described, None, runtime, constant_methods=constants, needs_library=needs_library)


def _method_report(plan: Plan, info: DebugInfo | None) -> MethodReport:
    info, (arena, *state) = info or DebugInfo([], [], [], [], 0), plan.arenas or [0]
    signature, guards = Signature(plan.name, plan.signature), set(info.guard_instructions)
    own = [each for at, each in enumerate(plan.instructions) if at not in guards and not signature.only_checks(at)]
    kernels = set(own) - {"", DELEGATE_CALL}
    outcomes = ["takes a slower, exact branch"] * info.has_exact_branch + ["may fail"] * info.may_fail
    return MethodReport(
        name=plan.name,
        delegate_calls=own.count(DELEGATE_CALL),
        ops=info.own_ops,
        arena_bytes=arena,
        state_bytes=sum(state),
        kernels=sorted(kernels),
        non_null_method=plan.signature.get("non_null"),
        checked_by_load=info.checked_by_load,
        unchecked=info.unchecked,
        cuts_for_memory=info.cuts_for_memory,
        channels_last_inputs=[each.name for each in signature.inputs if each.channels_last],
        guard_kernels=sorted(set(plan.kernels) - kernels),
        on_extreme_values=", or ".join(outcomes),
        generated=info.generated,
    )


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


def _reasons(ops: Sequence[OpReport], most: int | None) -> Iterator[str]:
    return by_reason([(each.op, each.reason, each.where) for each in ops], most)


def _listed(heading: str, lines: Sequence[str], most: int | None) -> Iterator[str]:
    if lines:
        yield f"  {heading}:"
    yield from (f"    {line}" for line in lines[:most])
    if most is not None and len(lines) > most:
        yield f"    and {len(lines) - most} more; `xdsl-xnnpack explain` lists them all"
