"""Where each instruction and node came from, so that a file can be explained and profiled without its model.

An op's handle is the number of its instruction, which the runtime's event trace names. It goes to the debug file, and
into the .pte only if that is asked for, where the runtime ignores it.
"""

import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ..dialects import prim
from ..dialects.prim.checks import EXACT
from ..dialects.xnnpack.subgraph import CUT_FOR_MEMORY
from ..ir.guard_ops import guard_ops
from ..ir.methods import assumptions
from ..ir.summaries import OpReport, describe, running_ops

KEY = "xdsl_xnnpack.debug_info.1"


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
    )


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
        return [*{**vars(replace(info, unchecked=unchecked)), "ops": rows}.values()]

    return {name: fields(each) for name, each in methods.items()}


def from_json(stored: Mapping[str, Sequence[Any]]) -> dict[str, DebugInfo]:
    return {name: DebugInfo([OpReport(*row) for row in rows], *rest) for name, (rows, *rest) in stored.items()}


def serialize(methods: Mapping[str, DebugInfo]) -> bytes:
    return zlib.compress(json.dumps(as_json(methods)).encode())


def deserialize(data: bytes) -> dict[str, DebugInfo]:
    return from_json(json.loads(zlib.decompress(data)))


def without_names(info: DebugInfo) -> DebugInfo:
    ops = [replace(op, module="", file="", line=0) for op in info.ops]
    return replace(info, ops=ops, unchecked=[each.rpartition(" at ")[0] or each for each in info.unchecked])


def _file_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]
