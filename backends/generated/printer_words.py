"""The words of a kernel's C: its types, its literals, and names that clash with nothing."""

import math
import re
from functools import cache
from pathlib import Path
from typing import cast

import numpy as np
from xdsl.dialects.builtin import (
    BFloat16Type,
    DenseIntOrFPElementsAttr,
    Float16Type,
    Float32Type,
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    VectorType,
)
from xdsl.ir import Attribute, Operation

from ...base.errors import CompileError
from ...dialects import dtypes

HALVES = {str(each): each for each in dtypes.HALVES}
"""By kind. In C their bits are integers."""
PAIR = "vf16x2"
"""The kind of a vector of twice the lanes, which in f16 fill a register."""
IN_MEMORY = ("f32", *HALVES, "i64", "i32", "i8")

C_TYPES = {
    **{"index": "int64_t", "f32": "float", "i64": "int64_t", "i32": "int32_t", "i8": "int8_t", "i1": "int"},
    **{"vf32": "vf32", "vi64": "vi64", "vi32": "vi32", "vi8": "vi8", "vi1": "vi1"},
    **{"f16": "uint16_t", "bf16": "uint16_t", "vf16": "vf16", "vbf16": "vbf16", PAIR: PAIR},
}
"""By kind: the name of an element type, with a v before it for a vector."""

BODY_PREFIX = "loops_of_"

_KEYWORDS = """alignas alignof asm auto bool break case char const constexpr continue default do double else enum extern
false float for goto if inline int long nullptr register restrict return short signed sizeof static static_assert struct
switch thread_local true typedef typeof typeof_unqual union unsigned void volatile while"""
_TAKEN_BY_COMPILERS = "i386 linux main offsetof unix"
_PARAMETERS = "tensors sizes scratch worker workers"


def kind_of(type: Attribute, lanes: int) -> str:
    match type:
        case IndexType():
            return "index"
        case Float32Type():
            return "f32"
        case Float16Type() | BFloat16Type():
            return type.name
        case IntegerType() if type.bitwidth in (1, 8, 32, 64):
            return f"i{type.bitwidth}"
        case VectorType() if type.get_shape() == (lanes,) and not isinstance(type.element_type, IndexType):
            return "v" + kind_of(type.element_type, lanes)
        case VectorType() if type.get_shape() == (2 * lanes,) and isinstance(type.element_type, Float16Type):
            return PAIR
    raise CompileError(f"a kernel of {lanes} lanes cannot hold a {type}")


def number_of(constant: Operation) -> int | float:
    """The value of an arith.constant, which for a vector is the same in each lane."""
    match value := constant.properties["value"]:
        case IntegerAttr() | FloatAttr():
            return value.value.data
        case DenseIntOrFPElementsAttr() if len(set(map(repr, value.get_values()))) == 1:
            return cast(int | float, value.get_values()[0])
    raise CompileError(f"a kernel cannot hold the arith.constant {value}")


def literal(number: int | float, kind: str) -> str:
    if kind == "i1":
        return "1" if number else "0"
    if kind in HALVES:
        return f"{np.array(number, HALVES[kind].numpy).view(np.uint16):#x}"
    if kind != "f32":
        return "INT64_MIN" if number == -(2**63) else str(number)
    if not math.isfinite(number):
        return "F32_NAN" if math.isnan(number) else "F32_INFINITY" if number > 0 else "-F32_INFINITY"
    short = f"{number:.9g}"  # nine digits tell all floats apart
    return f"{short}f" if "." in short or "e" in short else f"{short}.0f"


def check_function_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise CompileError(f"the name of the kernel {name!r} is not a C identifier")
    is_like_a_macro = len(name) > 1 and name.isupper()
    if is_like_a_macro or name in _reserved() or name.startswith(("_", BODY_PREFIX)) or name.endswith("_t"):
        raise CompileError(f"the name of the kernel {name!r} is reserved in its C source")


class Names:
    """The variables of one function. They are in lower case, which leaves capitals to macros."""

    def __init__(self) -> None:
        self.taken = set(_reserved()) - {"worker", "workers"}
        self.counts: dict[str, int] = {}

    def fresh(self, hint: str) -> str:
        name = stem = _stem(hint)
        while name in self.taken:
            self.counts[stem] = count = self.counts.get(stem, 0) + 1
            name = f"{stem}_{count}"
        self.taken.add(name)
        return name


@cache
def _stem(hint: str) -> str:
    stem = re.sub(r"[^a-z0-9_]", "_", hint.lower()).lstrip("_0123456789") or "t"
    return f"{stem}_" if stem.endswith("_t") else stem


@cache
def _reserved() -> frozenset[str]:
    """With all that the headers define or call."""
    headers = Path(__file__).with_name("c").glob("vector*.h")
    code = re.sub(r"//.*", "", "".join(each.read_text("utf-8") for each in headers))
    called = re.findall(r"\w+(?=\()", code)
    of_vectors = re.findall(r"\bv[a-z]*_?b?[fiu]\d+\w*|\bv\w*(?:halves|bytes)|\bword_in_memory", code)
    pasted = [f"{stem}{kind}" for stem in re.findall(r"(\w+_)##kind", code) for kind in IN_MEMORY]
    return frozenset([*f"{_KEYWORDS} {_TAKEN_BY_COMPILERS} {_PARAMETERS}".split(), *called, *of_vectors, *pasted])
