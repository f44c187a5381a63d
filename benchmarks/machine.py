"""The machine that the benchmarks run on, and the stock runtime on it."""

from __future__ import annotations

import ctypes
import multiprocessing
import statistics
import time
import timeit
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import cpuinfo
import torch

from xdsl_xnnpack.runtime import internals
from xdsl_xnnpack.targets.cpus import resolve

T = TypeVar("T")


def cpu_name() -> str:
    info = cpuinfo.get_cpu_info()
    masked = " with AVX-512 hidden" if "avx512f" in info["flags"] and resolve("host").name == "avx2" else ""
    return f"{info['brand_raw']} (family {info.get('family', '?')}){masked}"


def stock_runtime(threads: int = 1) -> None:
    """The pool must be sized before anything is loaded."""
    if internals.thread_count() != threads:
        internals.set_thread_count(threads)
    torch.set_num_threads(threads)


def load_forward(file: Path | bytes, threads: int = 1) -> Callable[[Sequence[Any]], Any]:
    """`forward` on the stock runtime, with XNNPACK's weights cache on as in an app."""
    from executorch.runtime import Runtime

    stock_runtime(threads)
    program = Runtime.get().load_program(file)
    with internals.weights_cache(True):
        method = program.load_method("forward")
    return lambda inputs, _alive=program: method.execute(inputs)


def in_child(function: Callable[..., T], *args: Any) -> T:
    """Calls a function in a fork, which has thread pools and a memory peak of its own."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(target=lambda: sender.send(function(*args)))
    process.start()
    sender.close()
    try:
        return receiver.recv()
    finally:
        process.join()


def unless_it_fails(function: Callable[..., dict[str, Any]], *args: Any) -> dict[str, Any]:
    """As `in_child`, but an exception or a crash gives its reason under `failed`."""

    def caught() -> dict[str, Any]:
        try:
            return function(*args)
        except Exception as error:
            return {"failed": f"{type(error).__name__}: {error}"[:300]}

    try:
        return in_child(caught)
    except EOFError:
        return {"failed": "it crashed"}


def with_peak_memory(function: Callable[[], T]) -> tuple[T, float]:
    """A function's result, and how many megabytes the process grew by at most while it ran. Linux only."""

    def megabytes(field: str) -> float:
        return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) * 1024 / 1e6

    ctypes.CDLL(None).malloc_trim(0)  # or memory that was freed earlier would be reused unseen
    Path("/proc/self/clear_refs").write_text("5")
    before = megabytes("VmRSS")
    return function(), megabytes("VmHWM") - before


def median_milliseconds(runners: Mapping[str, Callable[[], Any]], seconds: float, least: int = 5) -> dict[str, float]:
    """The runners take turns, so that a change in the machine's speed hits all alike."""
    samples: dict[str, list[float]] = {name: [] for name in runners}
    deadline = time.perf_counter() + seconds
    while time.perf_counter() < deadline or min(map(len, samples.values())) < least:
        for name, run in runners.items():
            if len(runners) > 1:
                run()  # the runner before has emptied the caches
            samples[name].append(timeit.timeit(run, number=1) * 1e3)
    return {name: statistics.median(times) for name, times in samples.items()}
