"""The benchmark's results as Markdown tables and a chart."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from contenders import EAGER, EXECUTORCH, ONNXRUNTIME, OPENVINO, OURS

Row = dict[str, Any]
_MARKER = "<!-- benchmarks/run.py -->"


@dataclass(frozen=True)
class Results:
    cpu: str
    product_rate: float
    contenders: list[str]
    rows: dict[str, Row]


@dataclass(frozen=True)
class _Column:
    title: str
    value: Callable[[Row], float]
    format: str
    averaged: bool = False


def _table(results: Results, columns: Sequence[_Column]) -> str:
    lines = [["model", *(each.title for each in columns)], ["---", *["---:"] * len(columns)]]
    lines += [[name, *(each.format.format(each.value(row)) for each in columns)] for name, row in results.rows.items()]
    if any(each.averaged for each in columns):
        means = [
            f"**{each.format.format(geometric_mean(map(each.value, results.rows.values())))}**" if each.averaged else ""
            for each in columns
        ]
        lines.append(["geometric mean", *means])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _own(title: str, contender: str, key: str, format: str) -> _Column:
    return _Column(title, lambda row: row[contender][key], format)


def _ratio(title: str, peers: Sequence[str], key: str, format: str = "{:.2f}") -> _Column:
    return _Column(title, lambda row: min(row[each][key] for each in peers) / row[OURS][key], format, averaged=True)


def tables(results: Results) -> str:
    peers = results.contenders[1:]
    best = [_ratio("better of the last two", (ONNXRUNTIME, OPENVINO), "ms")] * ({ONNXRUNTIME, OPENVINO} <= set(peers))
    share = _Column(
        "share of product rate", lambda row: row["gflop"] * 1e3 / row[OURS]["ms"] / results.product_rate, "{:.0%}"
    )
    one = [_own("ms", OURS, "ms", "{:.1f}"), *(_ratio(each, [each], "ms") for each in peers), *best, share]
    two = [_own("ms", OURS, "ms_2_threads", "{:.1f}"), *(_ratio(each, [each], "ms_2_threads") for each in peers)]
    compiling = [_own("seconds", OURS, "compile_s", "{:.2f}"), _own("peak MB", OURS, "compile_mb", "{:.0f}")]
    if EXECUTORCH in peers:
        compiling += [
            _own("ExecuTorch s", EXECUTORCH, "compile_s", "{:.0f}"),
            _own("peak MB", EXECUTORCH, "compile_mb", "{:.0f}"),
        ]
        compiling += [_ratio("times quicker", [EXECUTORCH], "compile_s", "{:.0f}")]
    files = [each for each in (OURS, EXECUTORCH) if each in results.contenders]
    size = [
        _Column("weights", lambda row: row["weights_mb"], "{:.1f}"),
        *(_own(f"{each} file", each, "file_mb", "{:.1f}") for each in files),
    ]
    size += [_own(each, each, "run_mb", "{:.0f}") for each in results.contenders if each != EAGER]
    return "\n\n".join(
        [
            f"Measured on {results.cpu}, where one thread multiplies matrices at {results.product_rate:.0f} GFLOP/s.",
            "### One thread\n\nOur milliseconds, and each peer's time divided by ours. Below 1 is a loss.",
            _table(results, [*one, _own("error", OURS, "error", "{:.0e}")]),
            "### Two threads",
            _table(results, two),
            "### Compiling\n\nFrom an exported program to bytes. Memory is the peak beyond the loaded model.",
            _table(results, compiling),
            "### Size\n\nMegabytes of weights and files, and then the peak memory to load and run the model.",
            _table(results, size),
        ]
    )


def chart(results: Results, path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    colours = {OURS: "#1565c0", ONNXRUNTIME: "#9e9e9e", OPENVINO: "#cfcfcf"}
    rows = sorted(results.rows.items(), key=lambda item: item[1][OURS]["ms"] / item[1][EXECUTORCH]["ms"])
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    axes = figure.subplots()
    for offset, (contender, colour) in enumerate(colours.items(), -1):
        speeds = [row[EXECUTORCH]["ms"] / row[contender]["ms"] for _, row in rows]
        axes.bar([index + offset * 0.27 for index in range(len(rows))], speeds, 0.27, color=colour, label=contender)
    axes.axhline(1, color="#d84315", linewidth=1, label="ExecuTorch's own lowering")
    axes.set_xticks(range(len(rows)), [name for name, _ in rows], rotation=30, horizontalalignment="right")
    axes.set(ylabel="speed relative to ExecuTorch", title="One CPU thread, float32; higher is better")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, ncols=2)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "latency"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None} if path.suffix == ".svg" else None)


def publish(results: Results, docs: Path) -> None:
    page = docs / "performance.md"
    between = re.compile(f"(?<={_MARKER}\n).*(?={_MARKER})", re.DOTALL)
    page.write_text(between.sub(lambda _: f"\n{tables(results)}\n\n", page.read_text("utf-8")), "utf-8")
    chart(results, docs / "latency.svg")
