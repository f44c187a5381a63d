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
    dot: str = "bytes"
    """The kind of `gen.dot` that multiplies 8-bit integers most quickly."""
    dot_registers: int = 0
    """How many it needs for products on their way to the sum."""
    multiplies_matrices: bool = False
    """Whether it also has the kind `matrices`, which does twice the work on two rows."""


UNITS = {
    each.name: each
    for each in (
        VectorUnit("avx2", 8, 16, False, 256 << 10, dot="halves", dot_registers=1),
        VectorUnit("avx512", 16, 32, False, 512 << 10, dot="halves", dot_registers=1),
        VectorUnit("neon", 4, 32, True, 256 << 10, dot_registers=3),
    )
}
NEON_FP16 = replace(UNITS["neon"], name="neon_fp16", has_half_arithmetic=True)
"""A module has kernels for it beside those for NEON, if some layer is to compute in f16."""


def units_for(target: str) -> list[VectorUnit]:
    """From the plainest to the most capable. Every Arm CPU runs the kernels for NEON."""
    resolved = cpus.resolve(target)
    return [UNITS["neon"]] if resolved.family == "arm64" else [UNITS[each.name] for each in resolved.profiles]


def with_dot_products(target: str) -> list[VectorUnit]:
    """The further units that a module with integer layers has kernels for, as some of the target's CPUs have them."""
    names = {each.name for each in cpus.resolve(target).profiles}
    with_dot = replace(NEON_FP16, name="neon_dot", dot_registers=0)
    if "i8mm" in names:
        return [with_dot, replace(with_dot, name="neon_i8mm", multiplies_matrices=True)]
    if "neon-dot" in names:
        return [with_dot]
    return [replace(UNITS["avx512"], name="avx512_vnni", dot="unsigned_bytes", dot_registers=0)] * ("avx512" in names)


def units_of_host() -> list[VectorUnit]:
    """Those whose kernels this CPU runs, from the plainest to the most capable."""
    family, (best,) = units_for(cpus.host_family()), units_for("host")
    return family[: family.index(best) + 1]
