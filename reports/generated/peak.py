"""The most multiply-adds that this CPU does in a second."""

import ctypes
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ...backends.generated.program import fixed_sources
from ...backends.generated.toolchain import Source, Toolchain
from ...backends.generated.units import UNITS
from ...targets.vector_units import VectorUnit

_ROUNDS = 2_000_000
"""Some 10 ms, beside which waking a thread hardly counts."""
_TRIES = 7


def peak_gflops(unit: VectorUnit, threads: int) -> float:
    """The threads run at once, as two may share a core. Raises CompileError if there is no C compiler."""
    chains = unit.registers * 3 // 4
    probe = ctypes.CDLL(str(_built(unit, chains))).xdsl_kernels_profile
    probe.argtypes = ctypes.c_int64, ctypes.c_float

    def seconds(pool: ThreadPoolExecutor) -> float:
        start = time.perf_counter()
        list(pool.map(probe, [_ROUNDS] * threads, [0.001] * threads))
        return time.perf_counter() - start

    with ThreadPoolExecutor(threads) as pool:
        least = min(seconds(pool) for _ in range(_TRIES))
    return 2 * unit.lanes * chains * _ROUNDS * threads / least / 1e9


def _built(unit: VectorUnit, chains: int) -> Path:
    flags = *UNITS[unit.name].flags, f"-DLANES={unit.lanes}", f"-DCHAINS={chains}"
    source = Source(Path(__file__).with_suffix(".c").read_text("utf-8"), flags)
    return Toolchain.find(UNITS[unit.name].architecture).library([source], fixed_sources(".h"), {})
