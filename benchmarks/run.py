"""Latency, compile time, file size and peak memory, beside ExecuTorch, LiteRT, eager, ONNX Runtime and OpenVINO.

    python benchmarks/run.py [--models NAME ...] [--cache DIR] [--publish]

Run it with nothing else running. A model is one of the built-in names, torchvision/NAME or timm/NAME.
"""

from __future__ import annotations

import argparse
import json
import logging
import multiprocessing
import statistics
import tempfile
import time
import warnings
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import contenders
import machine
import models
import presentation
import torch
from contenders import EAGER, EXECUTORCH, FILES, LITERT, OURS
from machine import in_child, median_milliseconds, with_peak_memory
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from xdsl_xnnpack.targets.cpus import resolve

_TURNS = 7


def _convert(contender: str, program: torch.export.ExportedProgram, path: Path) -> None:
    if contender == LITERT:
        facts = {"compile_s": contenders.convert_with_litert(program, path)}
    else:
        start = time.perf_counter()
        data, peak = with_peak_memory(partial(contenders.convert, contender, program))
        facts = {"compile_s": time.perf_counter() - start, "compile_mb": peak, "file_mb": len(data) / 1e6}
        path.write_bytes(data)
    Path(f"{path}.json").write_text(json.dumps(facts))


def _taking_turns(names: list[str], example: models.Example, folder: Path, seconds: float) -> dict[str, Any]:
    model, args = example
    runners = {name: partial(contenders.runner(name, model, folder, 1), *args) for name in names}
    with torch.no_grad():
        expected = model(*args)
    errors = {
        name: (torch.as_tensor(run()) - expected).abs().max() / expected.abs().max() for name, run in runners.items()
    }
    return {
        name: {"ms": ms, "error": float(errors[name])} for name, ms in median_milliseconds(runners, seconds).items()
    }


def _alone(name: str, example: models.Example, folder: Path, turns: Connection) -> None:
    """Two threads, in a process with no other pool. Reports what loading took, and then times a burst on each turn."""
    model, args = example

    def load_and_run() -> tuple[contenders.Runner, float]:
        start = time.perf_counter()
        run = partial(contenders.runner(name, model, folder, 2), *args)
        run()
        return run, time.perf_counter() - start

    (run, seconds), peak = with_peak_memory(load_and_run)
    turns.send({"run_mb": peak, "first_ms": seconds * 1e3})
    while seconds := turns.recv():
        turns.send(median_milliseconds({name: run}, seconds, least=1)[name])


def _on_two_threads(names: list[str], example: models.Example, folder: Path, seconds: float) -> dict[str, Any]:
    pipes, found = {}, {}
    for name in names:
        pipes[name], other_end = multiprocessing.Pipe()
        multiprocessing.get_context("fork").Process(target=_alone, args=(name, example, folder, other_end)).start()
        other_end.close()
        found[name] = pipes[name].recv()
    samples: dict[str, list[float]] = {name: [] for name in names}
    for name in names * _TURNS:
        time.sleep(0.03)  # the last pool spins for a while
        pipes[name].send(seconds / _TURNS / len(names))
        samples[name].append(pipes[name].recv())
    for pipe in pipes.values():
        pipe.send(0)
    return {name: {**found[name], "ms_2_threads": statistics.median(samples[name])} for name in names}


def measure(name: str, names: list[str], folder: Path, seconds: float) -> dict[str, Any]:
    model, args = example = models.build(name)
    program = torch.export.export(model, args)
    # The counter does not see into fused attention, or into oneDNN's LSTM.
    with sdpa_kernel(SDPBackend.MATH), torch.backends.mkldnn.flags(False), FlopCounterMode(display=False) as counter:
        model(*args)
    folder.mkdir(parents=True, exist_ok=True)
    row: dict[str, Any] = {each: {} for each in names}
    for each in set(names) - {EAGER}:
        path = folder / FILES[each]
        if each == OURS or not Path(f"{path}.json").exists():
            in_child(_convert, each, program, path)
        row[each] |= json.loads(Path(f"{path}.json").read_text())
    names = [each for each in names if each == EAGER or row[each]["compile_s"]]
    for measurement in (_taking_turns, _on_two_threads):
        for each, facts in in_child(measurement, names, example, folder, seconds).items():
            row[each] |= facts
    weights = sum(each.nbytes for each in model.state_dict().values())
    return {"gflop": counter.get_total_flops() / 1e9, "weights_mb": weights / 1e6, **row}


def product_rate(folder: Path) -> float:
    """GFLOP/s of a matrix product that fits the kernel and the cache well: the most that a model could reach."""
    layer, x = torch.nn.Linear(256, 512), torch.randn(1200, 256)
    folder.joinpath(FILES[OURS]).write_bytes(contenders.convert(OURS, torch.export.export(layer, (x,))))
    run = partial(contenders.runner(OURS, layer, folder, 1), x)
    return 2 * len(x) * layer.weight.numel() / median_milliseconds({OURS: run}, 1.0)[OURS] / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--models", nargs="+", default=list(models.MODELS))
    parser.add_argument("--peers", nargs="*", default=contenders.ALL[1:], choices=contenders.ALL[1:])
    parser.add_argument("--seconds", type=float, default=3.0, help="least time spent timing a model")
    parser.add_argument("--cache", type=Path, help="keep the peers' files and compile times here between runs")
    parser.add_argument("--publish", action="store_true", help="rewrite the tables and the chart in docs/")
    parser.add_argument("--speed-only", action="store_true", help="publish only this CPU's table for one thread")
    options = parser.parse_args()

    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    machine.stock_runtime()
    names = [OURS, *options.peers]
    for each in {OURS, EXECUTORCH} & set(names):  # keeps imports out of compile times
        contenders.convert(each, torch.export.export(torch.nn.Linear(2, 2), (torch.ones(1, 2),)))
    for module in (
        "onnxruntime",
        "openvino",
        "ai_edge_litert.interpreter",
        "timm",
        "transformers",
    ):  # and out of memory peaks
        __import__(module)
    with tempfile.TemporaryDirectory() as scratch:
        rate, rows = in_child(product_rate, Path(scratch)), {}
        for name in options.models:
            rows[name] = in_child(measure, name, names, (options.cache or Path(scratch)) / name, options.seconds)
            print(json.dumps({"model": name, **rows[name]}), flush=True)
    results = presentation.Results(machine.cpu_name(), resolve("host").name, rate, names, rows)
    print(presentation.one_thread(results), presentation.other_tables(results), sep="\n\n")
    if options.publish:
        presentation.publish(results, options.speed_only)


if __name__ == "__main__":
    main()
