"""Latency, compile time, file size and peak memory of our two kinds of file, beside their peers.

    python benchmarks/run.py [--models NAME ...] [--peers NAME ...] [--cache DIR] [--save FILE] [--publish]

Run it with nothing else running. A model is one of the built-in names, torchvision/NAME or timm/NAME.
prepare.py does the slow conversions ahead of time, and presentation.py makes the tables again from saved results.
"""

from __future__ import annotations

import argparse
import importlib
import os
import shutil
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import contenders
import machine
import models
import prepare
import presentation
import torch
from contenders import EAGER, GENERATED, OURS, PTE_FILES
from machine import in_child, median_milliseconds, unless_it_fails, with_peak_memory
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

import xdsl_xnnpack
from xdsl_xnnpack.backends.generated import build_cache
from xdsl_xnnpack.reports.generated.peak import peak_gflops
from xdsl_xnnpack.targets.cpus import resolve
from xdsl_xnnpack.targets.vector_units import units_of_host

Source = Path | torch.nn.Module
Args = tuple[Tensor, ...]
_MOST_ERROR = 1e-3
"""Of the largest output. Another order of float32 sums stays far below this."""
_STARTS = 5


def _flops(example: models.Example) -> int:
    """Of the products and convolutions as the model states them, whoever computes them and however."""
    model, args = example
    # The counter does not see into fused attention, or into oneDNN's LSTM.
    with sdpa_kernel(SDPBackend.MATH), torch.backends.mkldnn.flags(False), FlopCounterMode(display=False) as counter:
        model(*args)
    return counter.get_total_flops()


def _save(program: torch.export.ExportedProgram, kernels: str, file: Path) -> None:
    xdsl_xnnpack.compile(program, kernels=kernels).save(file)


def _empty_the_build_cache(folder: Path) -> None:
    """This process goes on with a new one, that has only the shim's objects, which all models share."""
    shim = list(build_cache.folder().glob("*.o"))
    os.environ["XDG_CACHE_HOME"] = str(folder)
    build_cache.folder().mkdir(parents=True)
    for each in shim:
        shutil.copy(each, build_cache.folder())


def _compile(program: torch.export.ExportedProgram, kernels: str, file: Path) -> dict[str, float]:
    _empty_the_build_cache(file.with_suffix(".cache"))
    start = time.perf_counter()
    _, peak = with_peak_memory(partial(_save, program, kernels, file))
    seconds = time.perf_counter() - start
    shipped = [file, contenders.library_of(file)] if kernels == GENERATED else [file]
    return {"compile_s": seconds, "compile_mb": peak, "file_mb": sum(each.stat().st_size for each in shipped) / 1e6}


def _first_result(name: str, source: Source, args: Args, expected: Tensor) -> dict[str, Any]:
    def load_and_run() -> tuple[contenders.Runner, Any, float]:
        start = time.perf_counter()
        run = contenders.runner(name, source, 1)
        return run, run(*args), time.perf_counter() - start

    (_alive, result, seconds), peak = with_peak_memory(load_and_run)
    difference = torch.as_tensor(result).reshape(expected.shape) - expected
    error = float(difference.abs().max() / expected.abs().max())
    if not error <= _MOST_ERROR:
        return {"failed": f"its result is off by {error:.1e} of the largest output", "wrong": True}
    return {"error": error, "run_mb": peak, "first_ms": seconds * 1e3}


def _start_up(sources: dict[str, Source], args: Args, expected: Tensor) -> dict[str, dict[str, Any]]:
    """Each start has a process of its own, so a peer that crashes loses only its own figures."""

    def start(name: str) -> dict[str, Any]:
        return unless_it_fails(_first_result, name, sources[name], args, expected)

    found = {name: start(name) for name in sources}
    compared = [name for name in PTE_FILES if name in found and "failed" not in found[name]]
    turns = [{name: start(name) for name in compared} for _ in range(_STARTS)]
    for name in compared:
        found[name] |= {key: statistics.median(each[name][key] for each in turns) for key in ("run_mb", "first_ms")}
    return found


def _latencies(sources: dict[str, Source], args: Args, threads: int, seconds: float) -> dict[str, float]:
    runners = {name: partial(contenders.runner(name, source, threads), *args) for name, source in sources.items()}
    return median_milliseconds(runners, seconds)


def measure(name: str, peers: list[str], cache: Path, seconds: float) -> presentation.Row:
    model = prepare.Model(name, cache)
    module, args = model.example
    with torch.no_grad():
        expected = module(*args)
    row: presentation.Row = {each: {} for each in (*OURS, *peers)}
    sources: dict[str, Source] = {EAGER: module} if EAGER in peers else {}

    def standing(names: tuple[str, ...]) -> dict[str, Source]:
        return {each: sources[each] for each in names if each in sources and "failed" not in row[each]}

    for peer, (file, facts) in prepare.files_of(model, peers).items():
        sources[peer], row[peer] = file, facts
    with tempfile.TemporaryDirectory() as scratch:
        for kind in OURS:
            sources[kind] = Path(scratch, f"{kind}.pte")
            row[kind] = unless_it_fails(_compile, model.program, kind, sources[kind])
        for each, facts in _start_up(standing(tuple(row)), args, expected).items():
            row[each] |= facts
        # Only .pte files share a pool. With several in one process, each would spin while the next one runs.
        for key, names, threads in (("ms", tuple(row), 1), ("ms_2_threads", PTE_FILES, 2)):
            for each, milliseconds in in_child(_latencies, standing(names), args, threads, seconds / threads).items():
                row[each][key] = milliseconds
    weights = sum(each.nbytes for each in module.state_dict().values())
    return {"gflop": _flops(model.example) / 1e9, "weights_mb": weights / 1e6, **row}


def _warm_up(peers: list[str]) -> None:
    """Keeps imports and the shim's build out of times and memory peaks."""
    contenders.import_runtimes(peers)
    for each in ("timm", "torchvision", "transformers"):
        importlib.import_module(each)
    with tempfile.TemporaryDirectory() as scratch:
        for kind in OURS:
            _save(models.smallest_program(), kind, Path(scratch, f"{kind}.pte"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    prepare.add_options(parser)
    parser.add_argument("--seconds", type=float, default=3.0, help="least time spent timing a model on one thread")
    parser.add_argument("--save", type=Path, help="the JSON file for the results; by default a new one in the cache")
    presentation.add_options(parser)
    options = parser.parse_args()
    saved = options.save or options.cache / time.strftime("results-%Y%m%d-%H%M%S.json")
    saved.parent.mkdir(parents=True, exist_ok=True)

    prepare.set_up()
    _warm_up(options.peers)
    results = presentation.Results(machine.cpu_name(), resolve("host").name, 0.0, list(options.peers), {})
    for name in options.models:
        start = time.perf_counter()
        results.peak_gflops = max(results.peak_gflops, in_child(peak_gflops, units_of_host()[-1], 1))
        results.rows[name] = in_child(measure, name, options.peers, options.cache, options.seconds)
        results.save(saved)
        print(f"{name} took {time.perf_counter() - start:.0f} s, and is saved in {saved}", file=sys.stderr)
    presentation.present(results, options)


if __name__ == "__main__":
    main()
