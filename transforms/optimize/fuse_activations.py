"""Activations that a model spells out, recognised and done in fewer passes over memory."""

import math

from ...dialects import aten
from ...dialects.aten import AtenOp
from ...dialects.dtypes import F32
from ...dialects.prim.constant import number_of
from ...dialects.types import Value, dtype, rank
from ...ir.stages import DECOMPOSED
from ..decompose.activations import gelu_by_sigmoid
from ..rewrite import PatternPass, Patterns, Rewriter, matched, producer

patterns = Patterns()

_DEEPEST, _MOST_TERMS = 8, 4
Polynomial = dict[tuple[Value, ...], float]
"""Coefficients by product of unknowns, so that any order of a formula's factors looks the same."""


def _expanded(x: Value, depth: int = _DEEPEST, stop: Value | None = None) -> Polynomial:
    if rank(x) == 0 and (number := number_of(x)) is not None:
        return {(): number}
    op = producer(x, "aten.add.Tensor", "aten.mul.Tensor", "aten.div.Tensor") if depth and x is not stop else None
    if op is None or getattr(op, "alpha", 1) != 1:
        return {(x,): 1.0}
    left, right = (_expanded(each, depth - 1, stop) for each in op.operands)
    if isinstance(op, aten.DivTensor):
        return {k: c / right[()] for k, c in left.items()} if list(right) == [()] and right[()] else {(x,): 1.0}
    terms = [*left.items(), *right.items()]
    if isinstance(op, aten.MulTensor):
        terms = [(tuple(sorted(m + n, key=id)), c * d) for m, c in left.items() for n, d in right.items()]
    total: Polynomial = {}
    for key, coefficient in terms:
        total[key] = total.get(key, 0.0) + coefficient
    return total if len(total) <= _MOST_TERMS else {(x,): 1.0}


def _equals(found: Polynomial, wanted: Polynomial) -> bool:
    wanted = {tuple(sorted(key, key=id)): coefficient for key, coefficient in wanted.items()}
    return found.keys() == wanted.keys() and all(math.isclose(found[k], wanted[k], rel_tol=1e-6) for k in wanted)


def _nearby(x: Value, names: tuple[str, ...], depth: int) -> AtenOp | None:
    """The first op with one of the names that x is made from by a few sums and products."""
    if found := producer(x, *names):
        return found
    op = producer(x, "aten.add.Tensor", "aten.mul.Tensor") if depth else None
    return next(filter(None, (_nearby(each, names, depth - 1) for each in op.operands)), None) if op else None


@patterns.on("aten.mul.Tensor")
def recognise_gelu(op: AtenOp, b: Rewriter) -> Value:
    """x · (1 + erf(x / √2)) / 2, and its form with tanh, with the factors in any order."""
    curve = matched(dtype(op.result) is F32 and _nearby(op.result, ("aten.tanh", "aten.erf"), 3))
    for factor in op.operands:
        scaled = producer(factor, "aten.mul.Tensor")
        for x in (factor, *(scaled.operands if scaled else ())):
            if x.type != op.result.type or not _equals(
                _expanded(op.result, stop=x), {(x,): 0.5, (x, curve.result): 0.5}
            ):
                continue
            inner, k = _expanded(curve.input, stop=x), math.sqrt(2 / math.pi)
            if isinstance(curve, aten.Erf) and _equals(inner, {(x,): math.sqrt(0.5)}):
                return b.unary("gelu", x)
            if isinstance(curve, aten.Tanh) and _equals(inner, {(x,): k, (x, x, x): 0.044715 * k}):
                has_node = b.options.offers("approx_gelu")
                return b.aten("gelu", x.type, x, approximate="tanh") if has_node else gelu_by_sigmoid(b, x)
    return matched(None)


@patterns.on("aten.mul.Tensor", "aten.div.Tensor")
def recognise_hardswish(op: AtenOp, b: Rewriter) -> Value:
    """x · clamp(x + 3, 0, 6) / 6, which is what run_decompositions makes of hardswish, or x · hardsigmoid(x)."""
    inner = producer(op.input, "aten.mul.Tensor") if isinstance(op, aten.DivTensor) else op
    upper = matched(dtype(op.result) is F32 and inner and _nearby(inner.result, ("aten.clamp",), 2))
    lower = producer(upper.input, "aten.clamp") if upper.min is None else upper
    matched(lower and lower.min == 0 and upper.max in (1, 6) and (lower is upper or lower.max is None))
    ramp = _expanded(lower.input, 1 if upper.max == 6 else 2)
    (x,) = matched([key for key in ramp if len(key) == 1])[0]
    matched(x.type == op.result.type and _equals(ramp, {(x,): upper.max / 6, (): upper.max / 2}))
    matched(_equals(_expanded(op.result, stop=x), {(x, upper.result): 1 / upper.max}))
    return b.unary("hardswish", x)


class FuseActivations(PatternPass):
    """Finds GELU and hardswish where a model writes out their formulas."""

    name = "fuse-activations"
    needs = DECOMPOSED
    patterns = patterns
