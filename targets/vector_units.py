"""The vector units that kernels are generated for."""

from dataclasses import dataclass, replace

from . import cpus


@dataclass(frozen=True)
class VectorUnit:
    name: str
    lanes: int
    """Of f32 in one register."""
    registers: int
    multiplies_by_lane: bool
    """Whether a product can take one factor from a lane of a register, and so needs no broadcast."""
    cache_bytes: int
    """What a kernel may fill of one core's second-level cache, on the smaller CPUs that have this unit."""
    has_half_arithmetic: bool = False


UNITS = {
    each.name: each
    for each in (
        VectorUnit("avx2", 8, 16, False, 256 << 10),
        VectorUnit("avx512", 16, 32, False, 512 << 10),
        VectorUnit("neon", 4, 32, True, 256 << 10),
    )
}
NEON_FP16 = replace(UNITS["neon"], name="neon_fp16", has_half_arithmetic=True)
"""A module has kernels for it beside those for NEON, if some layer is to compute in f16."""


def units_for(target: str) -> list[VectorUnit]:
    """From the plainest to the most capable. Every Arm CPU runs the kernels for NEON."""
    resolved = cpus.resolve(target)
    return [UNITS["neon"]] if resolved.family == "arm64" else [UNITS[each.name] for each in resolved.profiles]


def units_of_host() -> list[VectorUnit]:
    """Those whose kernels this CPU runs, from the plainest to the most capable."""
    family, (best,) = units_for(cpus.host_family()), units_for("host")
    return family[: family.index(best) + 1]
