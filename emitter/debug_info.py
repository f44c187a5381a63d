"""Where each instruction and node came from, so that a file can be explained and profiled without its model.

An op's handle is the number of its instruction, which the runtime's event trace names. It goes to the debug file, and
into the .pte only if that is asked for, where the runtime ignores it.
"""

import json
import os
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import pairwise
from typing import Any, Literal

from xdsl.dialects.builtin import StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation

from ..dialects import gen, prim
from ..dialects.gen.kernels import generated_calls
from ..dialects.prim.checks import EXACT
from ..dialects.sizes import symbols
from ..dialects.types import is_tensor, shape
from ..dialects.xnnpack.subgraph import CUT_FOR_MEMORY
from ..ir.guard_ops import guard_ops
from ..ir.locations import Origin
from ..ir.methods import assumptions
from ..ir.summaries import OpReport, describe, running_ops

KEY = "xdsl_xnnpack.debug_info.1"


@dataclass(frozen=True)
class Source:
    module: str
    file: str
    line: int

    @staticmethod
    def at(location: Attribute) -> "Source":
        origin = Origin.at(location)
        return Source(origin.module, origin.file, origin.line)

    def __str__(self) -> str:
        return str(Origin("", self.module, self.file.rpartition(f"-packages{os.sep}")[2], self.line))


@dataclass(frozen=True)
class FusedKernel:
    """One call of a generated function."""

    name: str
    ops: list[str]
    sources: list[Source]
    flops: int
    """At the largest sizes."""
    sizes: Literal["fixed", "inputs", "data"]
    """What its sizes follow from."""
    is_guard: bool
    op: int
    """Its position among the method's ops."""
    entry: int
    step: int
    """With `entry`, how the library names it when it is timed."""


@dataclass(frozen=True)
class NotGenerated:
    op: str
    reason: str
    source: Source


@dataclass(frozen=True)
class Generated:
    """What became of a method for which kernels were to be generated."""

    kernels: list[FusedKernel] = field(default_factory=list)
    units: list[str] = field(default_factory=list)
    """The vector units that the library has them for."""
    declined: list[NotGenerated] = field(default_factory=list)
    why_none: str = ""

    def with_sources(self, change: Callable[[Source], Source]) -> "Generated":
        kernels = [replace(each, sources=_distinct([*map(change, each.sources)])) for each in self.kernels]
        declined = [replace(each, source=change(each.source)) for each in self.declined]
        return replace(self, kernels=kernels, declined=declined)

    @staticmethod
    def from_json(stored: Mapping[str, Any]) -> "Generated":
        kernels = [{**each, "sources": [Source(**one) for one in each["sources"]]} for each in stored["kernels"]]
        declined = [NotGenerated(each["op"], each["reason"], Source(**each["source"])) for each in stored["declined"]]
        return Generated([FusedKernel(**each) for each in kernels], stored["units"], declined, stored["why_none"])


@dataclass(frozen=True)
class DebugInfo:
    ops: list[OpReport]
    handles: list[int | None]
    """For each op. A view of fixed size has no instruction."""
    checked_by_load: list[str]
    unchecked: list[str]
    cuts_for_memory: int
    guard_instructions: list[int] = field(default_factory=list)
    """Those that are there for NaN, infinities and extreme values alone."""
    may_fail: bool = False
    """On such values."""
    has_exact_branch: bool = False
    guard_ops: list[int] = field(default_factory=list)
    """The positions in `ops` of those that do that work."""
    generated: Generated = field(default_factory=Generated)

    @property
    def own_ops(self) -> list[OpReport]:
        guards = set(self.guard_ops)
        return [op for at, op in enumerate(self.ops) if at not in guards]


def of_method(method: FuncOp, handles: Mapping[Operation, int]) -> DebugInfo:
    ops, assumed, guards = running_ops(method), assumptions(method), guard_ops(method)
    return DebugInfo(
        list(map(describe, ops)),
        [handles.get(op) for op in ops],
        [each.condition for each in assumed if each.slack is not None],
        [" at ".join(filter(None, (each.condition, each.where))) for each in assumed if each.slack is None],
        sum(CUT_FOR_MEMORY in op.attributes and op not in guards for op in method.walk()),
        _instructions_of(guards, handles),
        any(isinstance(op, prim.Assert) for op in guards),
        any(EXACT in op.attributes for op in guards),
        [at for at, op in enumerate(ops) if op in guards],
        _generated(method, ops, guards),
    )


def _generated(method: FuncOp, ops: Sequence[Operation], guards: set[Operation]) -> Generated:
    module = method.get_toplevel_object()
    assert isinstance(module, Operation)
    units = [op.cpu.data for op in module.regions[0].ops if isinstance(op, gen.Library)]
    delegates = generated_calls(module) if units else []
    positions = {op: (entry, step) for entry, call in enumerate(delegates) for step, op in enumerate(call.body.ops)}
    of_inputs = set(symbols(*(dim for each in method.args if is_tensor(each) for dim in shape(each))))

    def kernel(at: int, call: gen.Call) -> FusedKernel:
        about, sources = call.about.entries, _distinct([*map(Source.at, call.origins)])
        varying = set(symbols(*(dim for each in (*call.inputs, call.result) if is_tensor(each) for dim in shape(each))))
        sizes = "fixed" if not varying else "inputs" if varying <= of_inputs else "data"
        return FusedKernel(
            call.function, about["ops"], sources, about["flops"], sizes, call in guards, at, *positions[call]
        )

    kernels = [kernel(at, op) for at, op in enumerate(ops) if isinstance(op, gen.Call)]
    declined = [
        NotGenerated(describe(op).op, _why_not_generated(op), Source.at(op.location))
        for op in ops
        if _why_not_generated(op) and op not in guards
    ]
    return Generated(kernels, units, declined, _why_not_generated(method))


def _why_not_generated(op: Operation) -> str:
    reason = op.attributes.get(gen.kernels.DECLINED)
    return reason.data if isinstance(reason, StringAttr) else ""


def _distinct(sources: Sequence[Source]) -> list[Source]:
    return [each for each in dict.fromkeys(sources) if each.file or each.module]


def _instructions_of(ops: set[Operation], handles: Mapping[Operation, int]) -> list[int]:
    """An op's instructions are those after the handle before, and up to its own."""
    others = {handle for op, handle in handles.items() if op not in ops}
    spans = pairwise([-1, *sorted(set(handles.values()))])
    return [number for before, last in spans if last not in others for number in range(before + 1, last + 1)]


def as_json(methods: Mapping[str, DebugInfo]) -> dict[str, list[object]]:
    """Without folders, so that it tells nothing of the machine that made it, and does not depend on it."""

    def fields(info: DebugInfo) -> list[object]:
        rows = [[*{**vars(op), "file": _file_name(op.file)}.values()] for op in info.ops]
        places = (each.rpartition(" at ") for each in info.unchecked)
        unchecked = [f"{what}{at}{_file_name(where)}" if at else where for what, at, where in places]
        generated = info.generated.with_sources(lambda each: replace(each, file=_file_name(each.file)))
        stored = {**vars(info), "ops": rows, "unchecked": unchecked, "generated": asdict(generated)}
        if generated == Generated():  # so that earlier releases can read it
            del stored["generated"]
        return [*stored.values()]

    return {name: fields(each) for name, each in methods.items()}


def from_json(stored: Mapping[str, Sequence[Any]]) -> dict[str, DebugInfo]:
    def info(rows: Sequence[Sequence[Any]], *rest: Any) -> DebugInfo:
        fields: list[Any] = [Generated.from_json(each) if isinstance(each, dict) else each for each in rest]
        return DebugInfo([OpReport(*row) for row in rows], *fields)

    return {name: info(*each) for name, each in stored.items()}


def serialize(methods: Mapping[str, DebugInfo]) -> bytes:
    return zlib.compress(json.dumps(as_json(methods)).encode())


def deserialize(data: bytes) -> dict[str, DebugInfo]:
    return from_json(json.loads(zlib.decompress(data)))


def without_names(info: DebugInfo) -> DebugInfo:
    ops = [replace(op, module="", file="", line=0) for op in info.ops]
    unchecked = [each.rpartition(" at ")[0] or each for each in info.unchecked]
    generated = info.generated.with_sources(lambda _: Source("", "", 0))
    return replace(info, ops=ops, unchecked=unchecked, generated=generated)


def _file_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]
