"""The page of `explain --html`: one file, whose script builds everything from JSON, so that names stay text."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from string import Template
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation

from ..dialects import prim
from ..dialects.prim.checks import EXACT
from ..dialects.regions import DelegateOp, yielded
from ..dialects.types import Value, is_tensor
from ..ir.guard_ops import guard_ops
from ..ir.locations import portable
from ..ir.methods import methods
from ..ir.summaries import running_ops, type_text
from ..ir.text import ir_text
from .generated import ops_of, places
from .summary import MethodReport, Report


class Stages:
    """Collects the IR after each pass. One that changed nothing has no text."""

    def __init__(self) -> None:
        self.entries: list[dict[str, Any]] = []
        self._last = ""

    def __call__(self, name: str, module: ModuleOp) -> None:
        text, count = ir_text(module), sum(len(running_ops(method)) for method in methods(module))
        self.entries.append({"name": name, "ops": count, "text": None if text == self._last else text})
        self._last = text


def render(title: str, module: ModuleOp, report: Report, stages: Stages) -> str:
    data = {
        "title": title,
        "totals": list(report.totals()),
        "methods": [_method(method, described) for method, described in zip(methods(module), report.methods)],
        "layers": list(map(asdict, report.layers)),
        "stages": stages.entries,
    }
    html, style, script = (Path(__file__).with_suffix(f".{kind}").read_text("utf-8") for kind in ("html", "css", "js"))
    # With no `<` in it, the data cannot close its script element.
    return Template(html).substitute(style=style, script=script, data=json.dumps(data).replace("<", "\\u003c"))


def _method(method: FuncOp, report: MethodReport) -> dict[str, Any]:
    generated = report.generated.with_sources(lambda each: replace(each, file=portable(each.file)))
    report = replace(report, generated=generated)
    return {**asdict(report), "summary": next(report.summary()), "ops": _graph(method, report)}


def _graph(method: FuncOp, report: MethodReport) -> list[dict[str, Any]]:
    """Inputs, ops and outputs in order, each with the positions of those that feed it."""
    nodes = [_end("input", value.name_hint or str(value.index), value, []) for value in method.args]
    positions: dict[Operation | Value, int] = {value: value.index for value in method.args}
    guards = guard_ops(method)
    subgraphs = [op for op in method.walk() if isinstance(op, DelegateOp) and op not in guards]
    calls: dict[Operation | None, int] = {op: number for number, op in enumerate(subgraphs, 1)}

    def sources(value: Value) -> list[int]:
        op = value.owner
        if value in positions or op in positions:
            return [positions[value if isinstance(op, Block) else op]]
        if isinstance(op, Block):  # what a loop carries
            return sources(op.parent_op().operands[value.index])  # pyright: ignore
        if EXACT in op.attributes:
            return sources(yielded(op.regions[0])[op.results.index(value)])  # pyright: ignore[reportArgumentType]
        regions = [op.body] if isinstance(op, prim.WhileLoop) else op.regions
        inner = [yielded(region)[op.results.index(value)] for region in regions]  # pyright: ignore[reportArgumentType]
        return [position for each in (*op.operands, *inner) for position in sources(each)]

    ops = running_ops(method)
    described = dict(zip((op for op in ops if op not in guards), report.ops))
    fused = {ops[each.op]: each for each in report.generated.kernels}
    for op in method.walk():
        if isinstance(op, prim.ReadState):
            positions[op] = len(nodes)
            nodes.append(_end("state", op.key, op.result, []))
        elif isinstance(op, prim.WriteState):
            nodes.append(_end("new state", op.key, op.value, sources(op.value)))
        elif op in described:
            feeds = sorted({position for value in op.operands for position in sources(value)})
            positions[op] = len(nodes)
            nodes.append({**asdict(described[op]), "from": feeds, "call": calls.get(op.parent_op())})
            nodes[-1]["file"] = portable(described[op].file)
            if kernel := fused.get(op):
                nodes[-1] |= {"op": kernel.name, "fused": ops_of(kernel), "sources": places(kernel.sources)}
    return nodes + [_end("output", str(i), value, sources(value)) for i, value in enumerate(yielded(method.body))]


def _end(kind: str, name: str, value: Value, feeds: list[int]) -> dict[str, Any]:
    result = type_text(value.type) if is_tensor(value) else str(value.type)
    return {"op": f"{kind} {name}", "runs_on": "end", "result": result, "from": feeds, "module": "", "file": ""}
