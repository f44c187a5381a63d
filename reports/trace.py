"""The runtime's event trace (an ETDump), with each event traced back to its op through the file's debug information."""

import re
import struct
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

from ..dialects.gen.kernels import BACKEND
from ..emitter.debug_info import DebugInfo
from ..ir.locations import Origin
from ..ir.summaries import OpReport
from ..runtime.pte import DELEGATE_CALL, Plan
from ..targets.formats import ETDUMP
from ..targets.formats.tables import Reader
from .delegates import can_come_from, family

GENERATED = "generated kernels"
_KERNEL_PREFIX = "native_call_"


class Event(NamedTuple):
    kind: str
    ms: float
    origin: Origin | None


class _Step(NamedTuple):
    """One instruction as it ran."""

    number: int
    called: str
    """Empty for arithmetic on sizes and for views, which the trace does not name."""
    ms: float
    operators: list[tuple[str, float]]
    """XNNPACK's, if it was built to time them."""


def calls_in(etdump: bytes, plan: Plan, info: DebugInfo | None, nodes: Mapping[int, Counter[str]]) -> list[list[Event]]:
    """The events of each call of a method.

    A trace does not name methods, so those calls count that fit its plan, and the `nodes` of its delegate calls.
    """
    if etdump[8:10] != b"ED":
        raise ValueError("this is not an ETDump")
    if len(etdump) < (stated := 4 + int.from_bytes(etdump[:4], "little")):
        raise ValueError(f"the ETDump is truncated: it holds {len(etdump):,} of its {stated:,} bytes")
    try:
        dump = Reader(ETDUMP.ETDump, etdump, 4)  # its size comes first
        runs = [list(_steps(block)) for block in dump.run_data if block.name == "Execute"]
    except (struct.error, LookupError, TypeError, ValueError):
        raise ValueError("the ETDump is truncated or damaged") from None
    called = dict(enumerate(each.rpartition("::")[2].partition(".")[0] for each in plan.instructions))
    last = max((number for number, name in called.items() if name), default=0)
    has_jumps = "" in plan.instructions

    def fits(step: _Step) -> bool:
        name, operators = called.get(step.number), [kind for kind, _ in step.operators]
        if operators and step.number in nodes and not can_come_from(operators, nodes[step.number]):
            return False
        return name == step.called if step.called else name not in (None, DELEGATE_CALL)

    fitting = [run for run in runs if run and all(map(fits, run))]
    if not (fitting := [run for run in fitting if has_jumps or run[-1].number == last]):
        raise ValueError(
            f"none of its {len(runs)} calls is one of this file's method {plan.name}; it is another's trace"
        )
    ops: defaultdict[int | None, list[OpReport]] = defaultdict(list)
    for op, handle in zip(info.ops, info.handles) if info else ():
        ops[handle].append(op)
    named = ((step._replace(called=called[step.number]) for step in run) for run in fitting)
    return [[event for step in run for event in _events(step, ops[step.number])] for run in named]


def _steps(block: Reader) -> Iterator[_Step]:
    """An event is logged when it ends, so what ran within an instruction comes before it."""
    operators, kernel = [], ""
    for event in filter(None, (each.profile_event for each in block.events)):
        ms = (event.end_time - event.start_time) / 1e6
        if operator := event.delegate_debug_id_str:
            operators.append((re.split(r" [(#]", operator)[0], ms))
        elif event.name.startswith(_KERNEL_PREFIX):
            kernel = event.name.removeprefix(_KERNEL_PREFIX).rpartition("::")[2].partition(".")[0]
        elif event.name in ("OPERATOR_CALL", "DELEGATE_CALL"):
            called = DELEGATE_CALL if event.name == "DELEGATE_CALL" else kernel
            yield _Step(event.instruction_id, called, ms, operators)
            operators, kernel = [], ""


def _events(step: _Step, ops: Sequence[OpReport]) -> Iterator[Event]:
    """XNNPACK's events name only a kind, but keep the order. Where a kind has as many events as nodes, they pair up."""
    if any(op.runs_on == BACKEND for op in ops):
        yield Event(GENERATED, step.ms, _common(ops))
    elif not step.operators:
        yield Event(step.called if step.called == DELEGATE_CALL else f"{step.called} (kernel)", step.ms, _common(ops))
    nodes: defaultdict[str, list[OpReport]] = defaultdict(list)
    for op in ops:
        nodes[family(op.op)].append(op)
    families = [family(kind) for kind, _ in step.operators]
    paired = {each: iter(nodes[each]) for each in set(families) if families.count(each) == len(nodes[each])}
    for (kind, ms), each in zip(step.operators, families):
        yield Event(kind, ms, _common([next(paired[each])] if each in paired else nodes[each] or ops))


def _common(ops: Sequence[OpReport]) -> Origin | None:
    """The innermost module that holds them all, and their line if they have only one."""
    places = {(op.file, op.line) for op in ops}
    levels = zip(*(op.module.split(".") for op in ops))
    module = ".".join(names[0] for names in takewhile(lambda names: len(set(names)) == 1, levels))
    return Origin("", module, *places.pop()) if len(places) == 1 else Origin("", module) if module else None
