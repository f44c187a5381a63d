"""The most multiply-adds that this CPU does in a second."""

import ctypes
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ...backends.generated.program import fixed_sources
from ...backends.generated.toolchain import Source, Toolchain, processors
from ...backends.generated.units import UNITS
from ...targets.vector_units import VectorUnit

_ROUNDS, _TRIES = 500_000, 25


def peak_gflops(unit: VectorUnit, threads: int) -> float:
    """The threads run at once, as two may share a core. Raises CompileError if there is no C compiler."""
    chains = unit.registers * 3 // 4
    probe = ctypes.CDLL(str(_built(unit, chains))).xdsl_kernels_profile
    probe.argtypes = ctypes.c_int64, ctypes.c_float

    def nanoseconds() -> int:
        """By the thread's own clock, so that other work on the machine does not lower the peak."""
        start = time.thread_time_ns()
        probe(_ROUNDS, 0.001)
        return time.thread_time_ns() - start

    def of_one_thread() -> float:
        return 2 * unit.lanes * chains * _ROUNDS / statistics.median(nanoseconds() for _ in range(_TRIES))

    at_once = min(threads, processors())
    with ThreadPoolExecutor(at_once) as pool:
        rates = [pool.submit(of_one_thread) for _ in range(at_once)]
    return sum(each.result() for each in rates)


def _built(unit: VectorUnit, chains: int) -> Path:
    flags = *UNITS[unit.name].flags, f"-DLANES={unit.lanes}", f"-DCHAINS={chains}"
    source = Source(Path(__file__).with_suffix(".c").read_text("utf-8"), flags)
    return Toolchain.find(UNITS[unit.name].architecture).library([source], fixed_sources(".h"), {})
