"""The text of `xdsl-xnnpack explain`."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from ..dialects.gen.kernels import BACKEND
from . import generated
from .summary import MethodReport, OpReport, Report
from .tabular import module_at, table
from .wording import counted, in_units


def lines(report: Report, depth: int, has_ops: bool = True) -> Iterator[str]:
    for method in report.methods:
        if has_ops:
            yield next(method.summary())
            yield from method.conditions()
            yield from _by_module(method, depth)
        else:
            yield f"{method.name}: {counted(method.delegate_calls, 'delegate call')}; no debug information says more"
        if listed := list(generated.lines(method.generated, None)):
            yield from ("\ngenerated kernels:", *listed)
        yield from _by_line("outside XNNPACK", method.on("kernel"))
        yield from _by_line("on XNNPACK, but in float", [op for op in method.on("xnnpack") if op.reason])
        state = f" and {in_units(method.state_bytes)} of state" if method.state_bytes else ""
        planned = f"{in_units(method.arena_bytes)}{state}"
        yield f"\nplanned memory: {planned}, besides XNNPACK's workspace and packed weights\n"
    yield from _by_sensitivity(report)
    kernels = sorted({kernel for method in report.methods for kernel in method.linked_kernels})
    needed = f"{counted(len(kernels), 'kernel')}:" if kernels else "no kernel"
    yield f"an app must link the XNNPACK backend and {needed}"
    yield from (f"  {kernel}" for kernel in kernels)
    yield ""
    yield from report.totals()


def _by_module(method: MethodReport, depth: int) -> Iterator[str]:
    groups: defaultdict[str, list[OpReport]] = defaultdict(list)
    for op in method.ops:
        groups[module_at(op.module, depth)].append(op)
    columns = {BACKEND: "generated"} if method.on(BACKEND) else {}
    columns |= {"xnnpack": "on XNNPACK", "kernel": "outside"}
    rows = []
    for name, ops in groups.items():
        places = Counter(op.runs_on for op in ops)
        weights, largest = sum(op.weight_bytes for op in ops), max(op.result_bytes for op in ops)
        rows.append((name, *(str(places[each]) for each in columns), in_units(weights), in_units(largest)))
    yield ""
    yield from table(("module", *columns.values(), "weights", "largest result"), rows)


def _by_sensitivity(report: Report) -> Iterator[str]:
    rows = []
    for each in sorted(report.layers, key=lambda each: -each.sensitivity):
        name = f"{each.method}:{each.name}" if report.methods[1:] else each.name
        time = f"{each.time_share:.1%}", f"{each.speedup:.2f}"
        rows.append((name, each.scheme, f"{each.sensitivity:.2g}", in_units(each.weight_bytes), *time))
    if rows:
        yield from table(("layer", "scheme", "sensitivity", "weights", "share of time", "speedup"), rows)
        yield ""


def _by_line(heading: str, ops: list[OpReport]) -> Iterator[str]:
    groups: defaultdict[tuple[str, int], list[OpReport]] = defaultdict(list)
    for op in ops:
        groups[op.file, op.line].append(op)
    if groups:
        yield f"\n{heading}:"
    for group in groups.values():
        others = len({op.module for op in group}) - 1
        yield f"  {group[0].where}" + (f" and {counted(others, 'other module')}" if others else "")
        for (op, result, reason), count in Counter((op.op, op.result, op.reason) for op in group).items():
            yield f"    {f'{count} x ' if count > 1 else ''}{op} -> {result}: {reason}"
