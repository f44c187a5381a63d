"""The benchmark's results as Markdown tables and a chart.

    python benchmarks/presentation.py RESULTS.json [MORE.json ...] [--chart FILE] [--publish]

The files are those that run.py saved. Where several have a model, the last one counts.
"""

from __future__ import annotations

import argparse
import json
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from contenders import EAGER, ENGINES, EXECUTORCH, GENERATED, LITERT, OURS, PTE_FILES, STOCK

from xdsl_xnnpack.base.files import write_bytes

Row = dict[str, Any]
"""A model's own figures, and under each contender's name those of that contender."""
DOCS = Path(__file__).parent.parent / "docs"


@dataclass
class Results:
    cpu: str
    profile: str
    peak_gflops: float
    """Of one thread: the highest of the measurements, one before each model."""
    peers: list[str]
    rows: dict[str, Row]

    def save(self, path: Path) -> None:
        write_bytes(path, json.dumps(asdict(self), indent=1).encode())

    @staticmethod
    def read(paths: Sequence[Path]) -> Results:
        first, *others = (Results(**json.loads(each.read_bytes())) for each in paths)
        for path, other in zip(paths[1:], others):
            if (other.cpu, other.profile, set(other.peers)) != (first.cpu, first.profile, set(first.peers)):
                raise ValueError(f"{path} was measured on another CPU or with other peers than {paths[0]}")
            first.rows |= other.rows
            first.peak_gflops = max(first.peak_gflops, other.peak_gflops)
        return first

    def among(self, names: Sequence[str]) -> list[str]:
        return [each for each in names if each in OURS or each in self.peers]


@dataclass(frozen=True)
class _Column:
    title: str
    value: Callable[[Row], float | str]
    """NaN where a contender has no figure."""
    format: str = "{}"
    averaged: bool = False

    def cell(self, row: Row) -> str:
        value = self.value(row)
        return "–" if isinstance(value, float) and math.isnan(value) else self.format.format(value)

    def mean(self, rows: Sequence[Row]) -> str:
        """Over the models that have a figure."""
        values = [float(self.value(row)) for row in rows] if self.averaged else []
        known = [each for each in values if each > 0]
        return f"**{self.format.format(geometric_mean(known))}**" if known else ""


def markdown(titles: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in (titles, ["---", *["---:"] * (len(titles) - 1)], *rows))


def _table(results: Results, columns: Sequence[_Column]) -> str:
    lines = [[name, *(each.cell(row) for each in columns)] for name, row in results.rows.items()]
    if any(each.averaged for each in columns):
        lines.append(["geometric mean", *(each.mean(list(results.rows.values())) for each in columns)])
    return markdown(["model", *(each.title for each in columns)], lines)


def _figure(row: Row, contender: str, key: str) -> float:
    """A contender that failed, or whose result is wrong, has none."""
    return math.nan if "failed" in row[contender] else row[contender].get(key, math.nan)


def _best(row: Row, peers: Sequence[str], key: str) -> str:
    """The one with the lowest figure, or any if none has one."""
    return min(peers, key=lambda each: (math.isnan(figure := _figure(row, each, key)), figure))


def _own(title: str, contender: str, key: str, format: str) -> _Column:
    return _Column(title, lambda row: _figure(row, contender, key), format)


def _ratio(title: str, ours: str, peers: Sequence[str], key: str, format: str = "{:.2f}") -> _Column:
    return _Column(title, lambda row: _figure(row, _best(row, peers, key), key) / _figure(row, ours, key), format, True)


def _over(ours: str, peers: Sequence[str], key: str, format: str = "{:.2f}") -> list[_Column]:
    return [_ratio(f"{ours} over {each}", ours, [each], key, format) for each in peers]


def _speed_columns(results: Results, ours: str) -> list[_Column]:
    def share(row: Row) -> float:
        return row["gflop"] * 1e3 / _figure(row, ours, "ms") / results.peak_gflops

    engines = results.among(ENGINES)
    rivals = results.among([STOCK, EXECUTORCH] if ours == GENERATED else [EXECUTORCH])
    return [
        _own(f"{ours}, ms", ours, "ms", "{:.2f}"),
        *(_ratio(f"over {each}", ours, [each], "ms") for each in rivals),
        *([_ratio("over the best engine", ours, engines, "ms")] if engines else []),
        _Column("share of peak", share, "{:.0%}", averaged=True),
    ]


def _left_out(results: Results) -> list[str]:
    """A sentence for each contender and way of failing."""
    models: dict[str, list[str]] = {}
    for contender in (*OURS, *results.peers):
        for name, row in results.rows.items():
            if "failed" in row[contender]:
                how = "gives a wrong result for" if row[contender].get("wrong") else "cannot convert or run"
                who = f"Our {contender} file" if contender in OURS else contender
                models.setdefault(f"{who} {how}", []).append(name)
    return [f"{what} {', '.join(names)}." for what, names in models.items()]


def one_thread(results: Results) -> str:
    engines = results.among(ENGINES)
    best = f" The best engine is the quickest on each model of {', '.join(engines)}." if engines else ""
    by_peer = [_Column("GFLOP", lambda row: row["gflop"], "{:.2f}")]
    by_peer += [_ratio(each, GENERATED, [each], "ms") for each in results.peers]
    by_peer += [_own(f"error, {each}", each, "error", "{:.0e}") for each in OURS]
    return "\n\n".join(
        [
            f"Measured on {results.cpu}, where one thread's peak is {results.peak_gflops:.0f} GFLOP/s.{best}\n"
            "The share of the peak counts a model's products and convolutions as it states them, the same for each "
            "kind of file.\nWinograd needs fewer multiplications than that, so a share can pass 100%.",
            _table(results, [column for each in OURS for column in _speed_columns(results, each)]),
            "\n".join(["Each peer's time over that of the generated file.", *_left_out(results)]),
            _table(results, by_peer),
        ]
    )


def _two_threads(results: Results) -> list[_Column]:
    def lead_kept(row: Row) -> float:
        one, two = (_figure(row, STOCK, key) / _figure(row, GENERATED, key) for key in ("ms", "ms_2_threads"))
        return two / one

    return [
        *(_own(f"{each}, ms", each, "ms_2_threads", "{:.2f}") for each in OURS),
        *(column for each in OURS for column in _over(each, results.among([EXECUTORCH]), "ms_2_threads")),
        *_over(GENERATED, [STOCK], "ms_2_threads"),
        _Column("that ratio over one thread's", lead_kept, "{:.2f}", averaged=True),
    ]


def _compiling(results: Results) -> list[_Column]:
    compilers = results.among([EXECUTORCH, LITERT])
    return [
        *(_own(f"{each}, seconds", each, "compile_s", "{:.2f}") for each in OURS),
        *(column for each in OURS for column in _over(each, compilers, "compile_s", "{:.1f}")),
        *(_own(f"{each}, MB", each, "compile_mb", "{:.0f}") for each in results.among(PTE_FILES)),
    ]


def _sizes(results: Results) -> list[_Column]:
    files = [_own(f"{each} file", each, "file_mb", "{:.1f}") for each in results.among(PTE_FILES)]
    peaks = [_own(each, each, "run_mb", "{:.0f}") for each in (*OURS, *results.peers) if each != EAGER]
    return [_Column("weights", lambda row: row["weights_mb"], "{:.1f}"), *files, *peaks]


def _start_up(results: Results) -> list[_Column]:
    times = [_own(f"{each}, ms", each, "first_ms", "{:.1f}") for each in results.among(PTE_FILES)]
    return [*times, *(column for each in OURS for column in _over(each, results.among([EXECUTORCH]), "first_ms"))]


def other_tables(results: Results) -> str:
    return "\n\n".join(
        [
            f"### Two threads\n\nThis and the next tables were measured on {results.cpu}.",
            _table(results, _two_threads(results)),
            "### Compiling\n\nFrom an exported program to saved files. For generated kernels that includes building "
            "their C, with only the\nshim in the build cache. Memory is the peak beyond the loaded model, without the "
            "C compiler's.",
            _table(results, _compiling(results)),
            "### Size and start-up\n\nMegabytes of weights and files, and then the peak memory to load and run once "
            "in a new process.\nThe generated file counts with its library.",
            _table(results, _sizes(results)),
            "The time from loading, the library included, to the first result on one thread in a new process.",
            _table(results, _start_up(results)),
        ]
    )


def chart(results: Results, path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    def speed(row: Row, contenders: Sequence[str]) -> float:
        return _figure(row, EXECUTORCH, "ms") / _figure(row, _best(row, contenders, "ms"), "ms")

    engines = results.among(ENGINES)
    bars = [("ours, generated kernels", [GENERATED], "#0d47a1"), ("ours, stock runtime", [STOCK], "#64b5f6")]
    bars += [(f"best of {', '.join(engines)}", engines, "#9e9e9e")] if engines else []
    names = sorted(results.rows, key=lambda name: -speed(results.rows[name], [GENERATED]))
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    axes, width = figure.subplots(), 0.8 / len(bars)
    for place, (label, contenders, colour) in enumerate(bars):
        centres = [index - 0.4 + (place + 0.5) * width for index in range(len(names))]
        axes.bar(centres, [speed(results.rows[name], contenders) for name in names], width, color=colour, label=label)
    axes.axhline(1, color="#d84315", linewidth=1, label="ExecuTorch's own lowering")
    axes.set_xticks(range(len(names)), names, rotation=30, horizontalalignment="right")
    axes.set(ylabel="speed relative to ExecuTorch", title=f"One {results.profile} thread, float32; higher is better")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="upper right")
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


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--chart", type=Path, help="draw the chart into this .svg or .png")
    parser.add_argument("--publish", action="store_true", help="rewrite the tables and the chart in docs/")
    parser.add_argument("--speed-only", action="store_true", help="publish only this CPU's tables for one thread")


def present(results: Results, options: argparse.Namespace) -> None:
    print(one_thread(results), other_tables(results), sep="\n\n")
    if EXECUTORCH not in results.peers and (options.chart or (options.publish and not options.speed_only)):
        raise SystemExit(f"the chart is relative to {EXECUTORCH}, which was not among the peers")
    if options.chart:
        chart(results, options.chart)
    if options.publish:
        publish(results, options.speed_only)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", type=Path, nargs="+")
    add_options(parser)
    options = parser.parse_args()
    try:
        results = Results.read(options.files)
    except (OSError, TypeError, ValueError) as error:
        parser.error(f"the results cannot be read: {error}")
    present(results, options)


if __name__ == "__main__":
    main()
