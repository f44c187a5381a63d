"""The benchmark's results as Markdown tables and a chart."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from contenders import EAGER, EXECUTORCH, LITERT, ONNXRUNTIME, OPENVINO, OURS

Row = dict[str, Any]
DOCS = Path(__file__).parent.parent / "docs"


@dataclass(frozen=True)
class Results:
    cpu: str
    profile: str
    product_rate: float
    contenders: list[str]
    rows: dict[str, Row]


@dataclass(frozen=True)
class _Column:
    title: str
    value: Callable[[Row], float]
    format: str
    averaged: bool = False


def markdown(titles: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in (titles, ["---", *["---:"] * (len(titles) - 1)], *rows))


def _table(results: Results, columns: Sequence[_Column]) -> str:
    """A peer that cannot convert a model has no figure for it, and its mean is over the others."""
    cells = [
        ["fails" if math.isnan(value := each.value(row)) else each.format.format(value) for each in columns]
        for row in results.rows.values()
    ]
    lines = [[name, *line] for name, line in zip(results.rows, cells)]
    means = [f"**{each.format.format(_mean(results, each))}**" if each.averaged else "" for each in columns]
    return markdown(["model", *(each.title for each in columns)], [*lines, ["geometric mean", *means]])


def _mean(results: Results, column: _Column) -> float:
    return geometric_mean(value for value in map(column.value, results.rows.values()) if not math.isnan(value))


def _figure(row: Row, contender: str, key: str) -> float:
    return row[contender].get(key) or math.nan


def _own(title: str, contender: str, key: str, format: str) -> _Column:
    return _Column(title, lambda row: _figure(row, contender, key), format)


def _ratio(title: str, peers: Sequence[str], key: str, format: str = "{:.2f}") -> _Column:
    return _Column(title, lambda row: min(_figure(row, each, key) for each in peers) / row[OURS][key], format, True)


def one_thread(results: Results) -> str:
    peers = results.contenders[1:]
    best = [_ratio("better of the last two", (ONNXRUNTIME, OPENVINO), "ms")] * ({ONNXRUNTIME, OPENVINO} <= set(peers))
    share = _Column(
        "share of product rate", lambda row: row["gflop"] * 1e3 / row[OURS]["ms"] / results.product_rate, "{:.0%}"
    )
    columns = [_own("ms", OURS, "ms", "{:.2f}"), *(_ratio(each, [each], "ms") for each in peers), *best, share]
    where = f"Measured on {results.cpu}, where one thread multiplies matrices at {results.product_rate:.0f} GFLOP/s."
    return f"{where}\n\n{_table(results, [*columns, _own('error', OURS, 'error', '{:.0e}')])}"


def other_tables(results: Results) -> str:
    peers = results.contenders[1:]
    two = [_own("ms", OURS, "ms_2_threads", "{:.2f}"), *(_ratio(each, [each], "ms_2_threads") for each in peers)]
    compilers = [each for each in peers if each in (EXECUTORCH, LITERT)]
    compiling = [
        _own("seconds", OURS, "compile_s", "{:.2f}"),
        *(_ratio(each, [each], "compile_s", "{:.0f}") for each in compilers),
    ]
    files = [each for each in (OURS, EXECUTORCH) if each in results.contenders]
    compiling += [_own(f"{each}, MB", each, "compile_mb", "{:.0f}") for each in files]
    size = [_Column("weights", lambda row: row["weights_mb"], "{:.1f}")]
    size += [_own(f"{each} file", each, "file_mb", "{:.1f}") for each in files]
    size += [_own(each, each, "run_mb", "{:.0f}") for each in results.contenders if each != EAGER]
    size += [_ratio("ExecuTorch's time to the first result", [EXECUTORCH], "first_ms")] * (EXECUTORCH in peers)
    return "\n\n".join(
        [
            f"### Two threads\n\nThis and the next tables were measured on {results.cpu}.",
            _table(results, two),
            "### Compiling\n\nFrom an exported program to bytes. Memory is the peak beyond the loaded model.",
            _table(results, compiling),
            "### Size and start-up\n\nMegabytes of weights and files, and then the peak memory to load and run once.",
            _table(results, size),
        ]
    )


def chart(results: Results, path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    colours = {OURS: "#1565c0", LITERT: "#616161", ONNXRUNTIME: "#9e9e9e", OPENVINO: "#cfcfcf"}
    rows = sorted(results.rows.items(), key=lambda item: item[1][OURS]["ms"] / item[1][EXECUTORCH]["ms"])
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    axes = figure.subplots()
    for offset, (contender, colour) in enumerate(colours.items()):
        speeds = [row[EXECUTORCH]["ms"] / _figure(row, contender, "ms") for _, row in rows]
        axes.bar([index + offset * 0.2 - 0.3 for index in range(len(rows))], speeds, 0.2, color=colour, label=contender)
    axes.axhline(1, color="#d84315", linewidth=1, label="ExecuTorch's own lowering")
    axes.set_xticks(range(len(rows)), [name for name, _ in rows], rotation=30, horizontalalignment="right")
    axes.set(ylabel="speed relative to ExecuTorch", title=f"One {results.profile} thread, float32; higher is better")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, ncols=2)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "latency"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None} if path.suffix == ".svg" else None)


def replace_section(name: str, text: str, file: str = "performance.md") -> None:
    """What stands between two comments with this name."""
    page, marker = DOCS / file, re.escape(f"<!-- {name} -->")
    between = re.compile(f"(?<={marker}\n).*(?={marker})", re.DOTALL)
    page.write_text(between.sub(lambda _: f"\n{text}\n\n", page.read_text("utf-8")), "utf-8")


def publish(results: Results, speed_only: bool) -> None:
    name, page = f"benchmarks/run.py on {results.profile}", DOCS / "performance.md"
    if name not in (text := page.read_text("utf-8")):
        section = f"### One thread, {results.profile}\n\n<!-- {name} -->\n<!-- {name} -->\n\n"
        page.write_text(text.replace("## Results\n\n", f"## Results\n\n{section}"), "utf-8")
    replace_section(name, one_thread(results))
    if not speed_only:
        replace_section("benchmarks/run.py", other_tables(results))
        chart(results, DOCS / "latency.svg")
