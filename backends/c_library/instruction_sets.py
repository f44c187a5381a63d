"""A file of kernels that picks its own instructions, so that it builds with no flags and for any CPU."""

import re

from ..generated.program import Variant
from ..generated.units import Unit

_IMPLIED = {"avx2": ("avx", "sse4.2", "sse4.1", "ssse3")}
_ARM_MACROS = {"fp16": "FP16_VECTOR_ARITHMETIC", "i8mm": "MATMUL_INT8"}
_CLANGS_FEATURES = {"fp16": "fullfp16"}
"""Each for where the name is not that of the extension."""


def is_native(architecture: str) -> str:
    """For the preprocessor."""
    return f"defined(__{architecture}__) && !defined(XDSL_PORTABLE)"


def kernels_file(variant: Variant, names: str, is_plainest: bool) -> str:
    """On another kind of CPU, the plainest unit's kernels are compiled for whatever vectors that has."""
    native = f"#if {is_native(variant.unit.architecture)}"
    select, restore = _selecting(variant.unit)
    kernels = [names, f"#define LANES {variant.lanes}", '#include "detail/kernels.h"', "", *variant.definitions()]
    head = [f"// The kernels for CPUs with {variant.unit.needs}{', and for all other kinds' * is_plainest}."]
    head.append("#include <stdint.h>\n")
    if not is_plainest:
        return "\n".join([*head, native, *select, "", *kernels, *restore, "#endif", ""])
    if not select:
        return "\n".join([*head, *kernels])
    return "\n".join([*head, native, *select, "#endif", "", *kernels, native, *restore, "#endif", ""])


def _selecting(unit: Unit) -> tuple[list[str], list[str]]:
    """The lines before and after code for a unit. They stand for its flags."""
    options = [each.removeprefix("-m") for each in unit.flags if each.startswith("-m")]
    if not options:
        return [], []
    for_clang = ",".join(each for option in options for each in _for_clang(option))
    before = [
        "#ifdef __clang__",
        f'#pragma clang attribute push(__attribute__((target("{for_clang}"))), apply_to = function)',
        "// Unlike gcc's pragma, that one leaves the macros as they are.",
        *(line for macro in _macros(options) for line in (f"#undef {macro}", f"#define {macro} 1")),
        "#else",
        f'#pragma GCC target("{",".join(options)}")',
        "#endif",
    ]
    return before, ["#ifdef __clang__", "#pragma clang attribute pop", "#endif"]


def _for_clang(option: str) -> list[str]:
    """Before version 16 it takes no Arm architecture here, but only features."""
    if option.startswith("arch="):
        return [_CLANGS_FEATURES.get(each, each) for each in option.split("+")[1:]]
    return [] if option.startswith("prefer-vector-width") else [option]


def _macros(options: list[str]) -> list[str]:
    features = [each for option in options if "=" not in option for each in (option, *_IMPLIED.get(option, ()))]
    extensions = [each for option in options if option.startswith("arch=") for each in option.split("+")[1:]]
    of_x86 = [f"__{re.sub(r'[.-]', '_', each).upper()}__" for each in features]
    return of_x86 + [f"__ARM_FEATURE_{_ARM_MACROS.get(each, each.upper())}" for each in extensions]
