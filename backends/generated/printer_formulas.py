"""The C of each op that only computes, by the kinds of its values. The functions are those of c/vectors.h."""

from typing import NamedTuple

from xdsl.dialects import arith, math, vector
from xdsl.ir import Operation

from ...dialects import gen
from .printer_words import HALVES

LOOSE, SUM, PRODUCT, ATOM = range(4)
"""How tightly an expression binds."""


class Formula(NamedTuple):
    template: str
    binds: int = ATOM
    needs: tuple[int, ...] = (LOOSE,) * 4
    """How tightly each operand must bind to do without parentheses."""


def _infix(sign: str, binds: int) -> Formula:
    return Formula(f"{{}} {sign} {{}}", binds, (binds, binds + 1) if binds else (SUM, SUM))


def _call(function: str, operands: int) -> Formula:
    return Formula(f"{function}({', '.join(['{}'] * operands)})")


_INTEGERS = ("i64", "i32", "i8")
_NUMBERS = ("f32", *_INTEGERS, "i1")
_ELEMENTS = (*_NUMBERS, *HALVES)
_SIGNS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_ON_FLOATS = {arith.AddfOp: ("+", SUM), arith.SubfOp: ("-", SUM), arith.MulfOp: ("*", PRODUCT)}
_ON_FLOATS |= {arith.DivfOp: ("/", PRODUCT)}
_ON_INTEGERS = {arith.AddiOp: "add", arith.SubiOp: "sub", arith.MuliOp: "mul", arith.MinSIOp: "min"}
_ON_INTEGERS |= {arith.MaxSIOp: "max"}
_ON_BITS = {arith.AndIOp: "&", arith.OrIOp: "|", arith.XOrIOp: "^"}
_MATH = {
    **{math.AbsFOp: "vabs", math.SqrtOp: "vsqrt", math.ExpOp: "vexp", math.LogOp: "vlog", math.TanhOp: "vtanh"},
    **{math.ErfOp: "verf", math.SinOp: "vsin", math.CosOp: "vcos", math.FloorOp: "vfloor", math.CeilOp: "vceil"},
    **{math.TruncOp: "vtrunc", math.RoundEvenOp: "vroundeven"},
}


def suffix(element: str) -> str:
    """Of a function's name. Those for f32 have none."""
    return "" if element == "f32" else f"_{element}"


BY_RESULT: dict[tuple[type[Operation], str], Formula] = {
    (arith.AddiOp, "index"): Formula("{} + {}", SUM, (SUM, SUM)),
    (arith.SubiOp, "index"): _infix("-", SUM),
    (arith.MuliOp, "index"): _infix("*", PRODUCT),
    (arith.DivUIOp, "index"): _call("index_quotient", 2),
    (arith.MinSIOp, "index"): _call("index_min", 2),
    (arith.MaxSIOp, "index"): _call("index_max", 2),
    (arith.IndexCastOp, "index"): Formula("(int64_t){}", PRODUCT, (ATOM,)),
    (arith.IndexCastOp, "i64"): Formula("(int64_t){}", PRODUCT, (ATOM,)),
    (arith.IndexCastOp, "i32"): Formula("(int32_t){}", PRODUCT, (ATOM,)),
    (arith.NegfOp, "vf32"): Formula("-{}", PRODUCT, (ATOM,)),
    (arith.MaximumfOp, "vf32"): _call("vmax", 2),
    (arith.MinimumfOp, "vf32"): _call("vmin", 2),
    (gen.RoundToByte, "vi8"): _call("vround_to_byte", 1),
    (gen.Saturate, "vi32"): _call("vsaturate", 4),
    (vector.FMAOp, "vf32"): _call("vfma", 3),
    **{(op, "vf32"): _infix(*how) for op, how in _ON_FLOATS.items()},
    **{(op, "vf32"): _call(function, 1) for op, function in _MATH.items()},
    **{(op, f"v{each}"): _call(f"v{verb}_{each}", 2) for op, verb in _ON_INTEGERS.items() for each in _INTEGERS},
    **{
        (op, kind): _infix(sign, LOOSE)
        for op, sign in _ON_BITS.items()
        for kind in ("i1", "vi1", "vi8", "vi32", "vi64")
    },
    **{(gen.Select, f"v{each}"): _call(f"vselect{suffix(each)}", 3) for each in _ELEMENTS},
    **{(vector.BroadcastOp, f"v{each}"): _call(f"vsplat{suffix(each)}", 1) for each in _ELEMENTS},
}

FUNCTIONS = {name: _call(f"v{name}", operands) for name, operands in gen.vectors.FUNCTIONS.items()}

WITH_A_BOUND: dict[type[Operation], Formula] = {
    arith.MaximumfOp: _call("vat_least", 2),
    arith.MinimumfOp: _call("vat_most", 2),
}
"""For a right operand that is known not to be NaN."""

COMPARISONS: dict[tuple[str, str], Formula] = {
    **{(f"s{name}" if name[0] in "lg" else name, "index"): _infix(sign, LOOSE) for name, sign in _SIGNS.items()},
    **{(name, kind): _infix(sign, LOOSE) for name, sign in _SIGNS.items() for kind in ("vf32", "vi32")},
    **{(name, "vi64"): Formula(f"vconvert({{}} {sign} {{}}, vi1)", ATOM, (SUM, SUM)) for name, sign in _SIGNS.items()},
    # Bytes would compare into chars, which Arm widens without their sign.
    **{
        (name, "vi8"): Formula(f"vconvert({{}}, vi32) {sign} vconvert({{}}, vi32)", LOOSE)
        for name, sign in _SIGNS.items()
    },
    # A lane that is set holds -1.
    **{(name, "vi1"): Formula(f"-{{}} {sign} -{{}}", LOOSE, (ATOM, ATOM)) for name, sign in _SIGNS.items()},
}
"""By the relation and the kind of the operands."""

REDUCTIONS = {
    ("add", "vf32"): _call("vsum", 1),
    ("maximumf", "vf32"): _call("vlargest", 1),
    ("minimumf", "vf32"): _call("vsmallest", 1),
    ("or", "vi1"): _call("vany", 1),
}


def _conversion(source: str, target: str) -> Formula:
    if source == target:
        return Formula("{}", ATOM, (ATOM,))
    if (source, target) == ("vi8", "vi1"):
        return Formula("vconvert({}, vi32) != 0", LOOSE)
    if target == "vi1":
        return Formula("vconvert({} != 0, vi1)", ATOM, (SUM,))
    if source == "vi1":
        return Formula(f"vconvert(-{{}}, {target})", ATOM, (ATOM,))
    if source == "vf32":
        return _call(f"vto_{target[1:]}", 1)
    return Formula(f"vconvert({{}}, {target})")


CONVERSIONS = {
    **{(f"v{one}", f"v{other}"): _conversion(f"v{one}", f"v{other}") for one in _NUMBERS for other in _NUMBERS},
    **{(f"v{each}", "vf32"): _call(f"vfrom_{each}", 1) for each in HALVES},
    **{("vf32", f"v{each}"): _call(f"vto_{each}", 1) for each in HALVES},
}
"""By the kinds of the operand and the result."""
