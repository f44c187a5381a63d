"""What a C compiler must be told for each vector unit."""

from typing import NamedTuple


class Unit(NamedTuple):
    name: str
    architecture: str
    needs: str
    """For the message on a CPU that lacks it. c/cpu.h has the test."""
    flags: tuple[str, ...]


# Any recent CPU's model will do. The generic one has clang load ahead, and so spill a tile that fills the registers.
_AVX2 = ("-mavx2", "-mfma", "-mf16c", "-mtune=skylake")
_AVX512 = (*_AVX2, "-mavx512f", "-mavx512dq", "-mavx512vl", "-mavx512bw", "-mprefer-vector-width=512")

UNITS = {
    each.name: each
    for each in (
        Unit("avx2", "x86_64", "AVX2, FMA and F16C", _AVX2),
        Unit("avx512", "x86_64", "AVX-512 F, DQ, VL and BW", _AVX512),
        Unit("avx512_vnni", "x86_64", "AVX-512 with VNNI", (*_AVX512, "-mavx512vnni")),
        Unit("neon", "aarch64", "NEON", ()),
        Unit("neon_fp16", "aarch64", "NEON and f16 arithmetic", ("-march=armv8.2-a+fp16",)),
        Unit("neon_dot", "aarch64", "NEON, f16 arithmetic and dot products", ("-march=armv8.2-a+fp16+dotprod",)),
        Unit("neon_i8mm", "aarch64", "NEON and products of 8-bit matrices", ("-march=armv8.2-a+fp16+dotprod+i8mm",)),
    )
}
"""From the plainest to the most capable."""
