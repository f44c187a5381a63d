"""Each generated kernel's time, and how near that comes to what the CPU can do."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ...dialects.sizes import bounds
from ...emitter.debug_info import DebugInfo, FusedKernel
from ...ir.locations import Origin
from ...runtime.kernel_library import KernelTime
from ...runtime.signatures import Signature
from ..tabular import table
from ..trace import GENERATED, Event
from . import ops_of, places

_NOT_COUNTED = "flops are counted for the largest sizes, so a kernel that ran on smaller ones has no rate"


@dataclass(frozen=True)
class KernelRow:
    name: str
    ops: str
    sources: str
    count: int
    ms: float
    gflops: float | None
    """None if the kernel does no arithmetic, or if it is not known how much it did."""
    share_of_peak: float | None
    flops_are_known: bool


def events(info: DebugInfo, call: Sequence[KernelTime]) -> list[Event]:
    """A kernel counts for one of the modules and lines that it came from."""
    kernels = _by_position(info)
    timed = ((info.ops[kernels[each.entry, each.step].op], each.nanoseconds) for each in call)
    return [Event(GENERATED, time / 1e6, Origin("", op.module, op.file, op.line)) for op, time in timed]


def rows(
    info: DebugInfo, calls: Sequence[Sequence[KernelTime]], at_largest: bool, peak_gflops: float | None
) -> list[KernelRow]:
    """From the median time of each kernel, in the order in which they first ran."""
    kernels, runs = _by_position(info), defaultdict[tuple[int, int], list[int]](list)
    for entry, step, nanoseconds in (each for call in calls for each in call):
        runs[entry, step].append(nanoseconds)

    def row(kernel: FusedKernel, times: list[int]) -> KernelRow:
        is_known = not kernel.flops or kernel.sizes == "fixed" or (kernel.sizes == "inputs" and at_largest)
        nanoseconds, count = statistics.median(times), -(-len(times) // len(calls))
        gflops = kernel.flops / nanoseconds if is_known and kernel.flops and nanoseconds else None
        share = gflops / peak_gflops if gflops and peak_gflops else None
        ms = nanoseconds * len(times) / len(calls) / 1e6
        return KernelRow(kernel.name, ops_of(kernel), places(kernel.sources), count, ms, gflops, share, is_known)

    return [row(kernels[position], times) for position, times in runs.items()]


def are_largest(signature: Signature, flat: Sequence[Any]) -> bool:
    axes = (pair for each, given in zip(signature.inputs, flat) if each.shape for pair in zip(each.shape, given.shape))
    return all(size == bounds(dim)[1] for dim, size in axes)


def lines(kernels: Sequence[KernelRow], ms_of_others: float) -> Iterator[str]:
    ms_of_all = ms_of_others + sum(row.ms for row in kernels) or 1

    def cells(row: KernelRow) -> list[str]:
        rate = "" if row.gflops is None else f"{row.gflops:.1f}"
        of_peak = "" if row.share_of_peak is None else f"{row.share_of_peak:.0%}"
        return [row.name, str(row.count), f"{row.ms:.3f}", f"{row.ms / ms_of_all:.0%}", rate, of_peak]

    heading, *body = table(("kernel", "runs", "ms", "share", "GFLOP/s", "of peak"), list(map(cells, kernels)))
    yield heading
    yield from (f"{line.ljust(len(heading))}  {row.ops} ({row.sources})" for line, row in zip(body, kernels))
    if not all(row.flops_are_known for row in kernels):
        yield f"  {_NOT_COUNTED}"


def _by_position(info: DebugInfo) -> dict[tuple[int, int], FusedKernel]:
    return {(each.entry, each.step): each for each in info.generated.kernels}
