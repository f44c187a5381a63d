"""Statements for Python's arithmetic on numbers that are known at run time, such as sizes."""

from ...dialects import prim
from ...targets.c_library import is_float
from .body import Body

_OPERATORS = {"add": "+", "sub": "-", "mul": "*", "eq": "==", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_FORMULAS = {
    **{name: f"{{0}} {symbol} {{1}}" for name, symbol in _OPERATORS.items()},
    **{name: f"integer_{name}({{0}})" for name in ("ceil", "round", "trunc")},
    "floordiv": "floored_quotient({0}, {1})",
    "mod": "floored_remainder({0}, {1})",
    "truediv": "(double){0} / {1}",
    "min": "{1} < {0} ? {1} : {0}",
    "max": "{1} > {0} ? {1} : {0}",
    "neg": "-{0}",
    "float": "{0}",
    "not": "!{0}",
}
_TOO_LARGE = "a number does not fit 64 bits"


def compute(body: Body, op: prim.ScalarOp) -> None:
    """Where Python would raise an error or need more than 64 bits, the call fails."""
    name, arguments = op.name.removeprefix("prim."), list(op.arguments().values())
    texts, result = list(map(body.number, arguments)), body.variable(op.result)
    are_integers = not any(map(is_float, [*arguments, op.result]))
    if are_integers and name in ("add", "sub", "mul", "neg"):
        function, operands = ("sub", ["0", *texts]) if name == "neg" else (name, texts)
        body.check(f"!__builtin_{function}_overflow({', '.join(operands)}, &{result})", _TOO_LARGE)
        return
    if name in ("floordiv", "mod", "truediv"):
        body.check(f"{texts[1]} != 0", "a number is divided by zero")
    if name == "floordiv":
        body.check(f"{texts[0]} != INT64_MIN || {texts[1]} != -1", _TOO_LARGE)
    formula = _FORMULAS[name]
    if name in ("ceil", "round", "trunc"):
        if are_integers:
            formula = "{0}"
        else:
            body.check(f"fits_integer({texts[0]})", _TOO_LARGE)
    body.line(f"{result} = {formula.format(*texts)};")
