"""Each element-wise op as arithmetic on vectors, with torch's results for any numbers."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ...dialects import traits
from ...dialects.aten import AtenOp
from ...dialects.dtypes import BOOL, F32, HALVES, I8, I32, I64, DType
from ...dialects.gen.vectors import RELATIONS
from ...dialects.prim.checks import HIDES_NAN
from ...dialects.types import dtype
from .vectors import Operand, Vector

_FLOAT, _NUMBERS, _BITS, _ALL = (F32,), (F32, I64, I32), (I64, I32, BOOL), (F32, I64, I32, BOOL)


class Formula(NamedTuple):
    function: Callable[..., Vector]
    """Takes the op's arguments in order. Tensors are vectors, in the dtype that the op computes in."""
    dtypes: tuple[DType, ...] = _FLOAT


def apply(op: AtenOp, arguments: list[Operand]) -> Vector:
    def converted(at: int, x: Operand) -> Operand:
        is_condition = op.family == "where" and at == 0
        return x.to(element) if isinstance(x, Vector) and not is_condition else x

    is_comparison = op.has_trait(traits.Predicate) and not op.family.startswith("logical")
    element = dtype(op.input if is_comparison else op.result)
    function: Callable[..., Vector] = _masked_scores if HIDES_NAN in op.attributes else FORMULAS[op.name].function
    return function(*(converted(at, each) for at, each in enumerate(arguments)))


def _masked_scores(scores: Vector, mask: Vector, _: float) -> Vector:
    return mask.compare("eq", -math.inf).select(mask, scores + mask)


def _scaled(x: Vector, alpha: Operand) -> Vector:
    return x if alpha == 1 else x * alpha


def _clamp(x: Vector, low: Operand | None, high: Operand | None) -> Vector:
    x = x if low is None else x.maximum(low)
    return x if high is None else x.minimum(high)


def _gelu(x: Vector, approximate: str) -> Vector:
    if approximate == "none":
        return x * x.apply("normal_cdf")
    scale = 2 * math.sqrt(2 / math.pi)
    return ((x * x).fma(0.044715 * scale, scale) * x).apply("gate", x)


def _expm1(x: Vector) -> Vector:
    """tanh(x / 2) · (eˣ + 1), which loses no digits near 0."""
    return (x * 0.5).apply("tanh") * (x.apply("exp") + 1)


def _log1p(x: Vector) -> Vector:
    """The rounding of 1 + x is measured, and scaled out again."""
    rounded = x + 1
    kept = rounded - 1
    mended = rounded.apply("log") * kept.compare("eq", x).select(x.like(1), x / kept)
    return kept.compare("eq", 0).select(x, mended)


def _elu(x: Vector, alpha: Operand, scale: Operand, input_scale: Operand) -> Vector:
    negative = _scaled(_expm1(_scaled(x, input_scale)), alpha)
    return _scaled(x.compare("gt", 0).select(x, negative), scale)


def _sign(x: Vector) -> Vector:
    return x.compare("gt", 0).to(x.dtype) - x.compare("lt", 0).to(x.dtype)


def _compare(relation: str, x: Vector, other: Operand) -> Vector:
    return x.compare(relation, other)


POWERS: dict[float, Callable[[Vector], Vector]] = {
    2: lambda x: x * x,
    3: lambda x: x * x * x,
    0.5: lambda x: x.apply("sqrt"),
    -0.5: lambda x: 1 / x.apply("sqrt"),
    -1: lambda x: 1 / x,
    -2: lambda x: 1 / (x * x),
}
"""Those that torch computes so too."""
_FUNCTIONS = {name: name for name in ("sqrt", "exp", "log", "tanh", "erf", "sin", "cos", "floor", "ceil", "trunc")}
_BITWISE = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}
_BY_SHORT_NAME = {
    "add.Tensor": Formula(lambda x, y, alpha: x + _scaled(y, alpha), _NUMBERS),
    "sub.Tensor": Formula(lambda x, y, alpha: x - _scaled(y, alpha), _NUMBERS),
    "mul.Tensor": Formula(operator.mul, _NUMBERS),
    "div.Tensor": Formula(operator.truediv),
    "neg": Formula(Vector.__neg__, _NUMBERS),
    "abs": Formula(lambda x: x.apply("absf") if x.dtype is F32 else x.maximum(-x), _NUMBERS),
    "sign": Formula(_sign, _NUMBERS),
    "maximum": Formula(Vector.maximum, _NUMBERS),
    "minimum": Formula(Vector.minimum, _NUMBERS),
    "clamp": Formula(_clamp, _NUMBERS),
    "clamp.Tensor": Formula(_clamp, _NUMBERS),
    "reciprocal": Formula(POWERS[-1]),
    "rsqrt": Formula(POWERS[-0.5]),
    "pow.Tensor_Scalar": Formula(lambda x, exponent: POWERS[exponent](x)),
    **{op: Formula(operator.methodcaller("apply", name)) for op, name in (_FUNCTIONS | {"round": "roundeven"}).items()},
    "log2": Formula(lambda x: x.apply("log") / math.log(2)),
    "log10": Formula(lambda x: x.apply("log") / math.log(10)),
    "log1p": Formula(_log1p),
    "expm1": Formula(_expm1),
    "sigmoid": Formula(lambda x: x.apply("gate", 1)),
    "gelu": Formula(_gelu),
    "hardswish": Formula(lambda x: x * _clamp(x + 3, 0, 6) * (1 / 6)),
    "elu": Formula(_elu),
    "leaky_relu": Formula(lambda x, slope: x.compare("gt", 0).select(x, x * slope)),
    "softshrink": Formula(lambda x, width: x - _clamp(x, -x.like(width), width)),
    **{
        f"{name}.{kind}": Formula(partial(_compare, name), _NUMBERS + HALVES)
        for name in RELATIONS
        for kind in ("Tensor", "Scalar")
    },
    **{f"bitwise_{name}.{kind}": Formula(f, _BITS) for name, f in _BITWISE.items() for kind in ("Tensor", "Scalar")},
    **{f"logical_{name}": Formula(function, _ALL) for name, function in _BITWISE.items()},
    "bitwise_not": Formula(Vector.__invert__, _BITS),
    "logical_not": Formula(Vector.__invert__, _ALL),
    "isnan": Formula(lambda x: x.compare("ne", x)),
    "isinf": Formula(lambda x: x.apply("absf").compare("eq", math.inf)),
    "where.self": Formula(Vector.select, _ALL + HALVES),
    "_to_copy": Formula(lambda x, _: x, (*_ALL, *HALVES, I8)),
}
FORMULAS = {f"aten.{name}": formula for name, formula in _BY_SHORT_NAME.items()}
