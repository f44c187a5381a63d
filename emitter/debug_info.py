"""Where each instruction and node came from, so that a file can be explained and profiled without its model.

An op's handle is the number of its instruction, which the runtime's event trace names. The runtime ignores all this.
"""

import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ..dialects.xnnpack.subgraph import CUT_FOR_MEMORY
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


def of_method(method: FuncOp, handles: Mapping[Operation, int]) -> DebugInfo:
    ops, assumed = running_ops(method), assumptions(method)
    return DebugInfo(
        list(map(describe, ops)),
        [handles.get(op) for op in ops],
        [each.condition for each in assumed if each.slack is not None],
        [" at ".join(filter(None, (each.condition, each.where))) for each in assumed if each.slack is None],
        sum(CUT_FOR_MEMORY in op.attributes for op in method.walk()),
    )


def serialize(methods: Mapping[str, DebugInfo]) -> bytes:
    """Without folders: a file that ships tells nothing of the machine that made it, and does not depend on it."""

    def fields(info: DebugInfo) -> Sequence[object]:
        rows = [[*{**vars(op), "file": _file_name(op.file)}.values()] for op in info.ops]
        places = (each.rpartition(" at ") for each in info.unchecked)
        unchecked = [f"{what}{at}{_file_name(where)}" if at else where for what, at, where in places]
        return [*{**vars(replace(info, unchecked=unchecked)), "ops": rows}.values()]

    return zlib.compress(json.dumps({name: fields(each) for name, each in methods.items()}).encode())


def deserialize(data: bytes) -> dict[str, DebugInfo]:
    stored = json.loads(zlib.decompress(data))
    return {name: DebugInfo([OpReport(*row) for row in rows], *rest) for name, (rows, *rest) in stored.items()}


def _file_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]
