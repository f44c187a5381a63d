"""torch's symbolic sizes and fake tensors, as the IR's sizes and types."""

import itertools
import math
import operator
from collections.abc import Mapping
from functools import reduce
from typing import Any

import sympy
import torch
from xdsl.ir import Attribute

from ...base.errors import Declined
from ...base.torch_internals import ValueRanges, bound_sympy, int_oo
from ...dialects import sizes
from ...dialects.arguments import LiteralType
from ...dialects.sizes import Dim
from ...dialects.types import BoolType, FloatType, IntType, tensor_type, tuple_type
from ...ir.torch_bridge import from_torch_dtype

_BINARY = {"Add": operator.add, "Mul": operator.mul, "Mod": operator.mod, "Max": sizes.maximum, "Min": sizes.minimum}
_BINARY |= {"FloorDiv": operator.floordiv, "CleanDiv": operator.floordiv, "PythonMod": operator.mod}
_EXACT_DENOMINATOR = 1024
"""A float that is a fraction with at most this denominator multiplies any real size without rounding."""


class Symbols:
    """Converts the sizes of one program. An expression that is no polynomial becomes a symbol of its own."""

    def __init__(self, ranges: Mapping[Any, Any]):
        self._ranges = dict(ranges)
        self.counts: dict[Any, float] = {}
        """For each number of selected elements, the most that there can be."""
        self.least: dict[sizes.Symbol, int] = {}
        """The symbols for whose lowest values the graph is wrong, with the first value for which it is right."""
        self._converted: dict[Any, Dim] = {}
        self._count = 0

    def dim(self, size: int | torch.SymInt) -> Dim:
        return size if isinstance(size, int) else self.convert(size.node.expr, size.node.shape_env)

    def bound_new(self, size: int | torch.SymInt, most: float, replace: bool) -> None:
        """Tighten or replace torch's bound of a size that depends on data, when it first appears."""
        if isinstance(size, torch.SymInt) and size.node.expr.is_Symbol and size.node.expr not in self._converted:
            low, high = sizes.bounds(found := self.dim(size))
            self.counts[size.node.expr] = most
            self._converted[size.node.expr] = sizes.symbol(
                str(found), max(low, 0), most if replace else min(high, most)
            )

    def bound_by(self, slack: Any) -> None:
        """Given that an expression is not negative, bound the sizes in it that have no bound, as parts of a sum."""
        for symbol in slack.free_symbols & self._ranges.keys():
            span, factor = self._ranges[symbol], -slack.coeff(symbol)
            rest = slack + factor * symbol
            known = rest.free_symbols <= self._ranges.keys() - {symbol}
            if known and factor.is_Integer and factor > 0 and math.isinf(_bound(span.upper)):
                most = _bound(bound_sympy(rest, self._ranges).upper)
                if math.isfinite(most):
                    self._ranges[symbol] = ValueRanges(span.lower, most // int(factor))

    def adopt(self, size: int | torch.SymInt, ours: Dim) -> Mapping[str, Dim]:
        """Read a new size that depends on data as the one that an expansion made. Gives that, if its bounds tighten."""
        if isinstance(size, int) or not size.node.expr.is_Symbol or size.node.expr in self._converted:
            return {}
        # torch's lower bound is left aside: it takes nms to keep two boxes at least.
        high, (least, most) = sizes.bounds(self.dim(size))[1], sizes.bounds(ours)
        self.counts[size.node.expr] = most
        form = sizes.linear_form(ours)
        if not (form and form[1:] == (1, 0) and sizes.depends_on_data(ours)):
            self._converted[size.node.expr] = ours
            return {}
        tightened = {form[0].name: sizes.symbol(form[0].name, max(least, 0), min(high, most))}
        self._converted[size.node.expr] = ours
        self._converted = {key: sizes.substitute(dim, tightened) for key, dim in self._converted.items()}
        return tightened

    def new_count(self, low: float, high: float) -> Dim:
        """A size that depends on data, and that torch has no symbol for."""
        self._count += 1
        return sizes.symbol(f"u{self._count - 1}", low, high)

    def identify(self, size: int | torch.SymInt, ours: Dim) -> None:
        """Read the symbols that first appear in a size, such as u0 in 2 * u0, as what follows from our own size."""
        expression: Any = sympy.Integer(size) if isinstance(size, int) else size.node.expr
        factor, rest = expression.as_coeff_Mul()
        if rest.is_Symbol and rest not in self._converted:
            self._converted[expression], self._converted[rest] = ours, ours // int(factor)

    def note_clipping(self, exact: Dim, traced: Dim) -> None:
        """Export takes each size to be 2 or more, and so may not clip a slice to a smaller one."""
        for symbol in sizes.symbols(exact) if exact != traced else ():
            for value in range(int(max(symbol.low, 0)), 2):
                if sizes.differ(*(sizes.substitute(each, {symbol.name: value}) for each in (exact, traced))):
                    self.least[symbol] = max(self.least.get(symbol, 0), value + 1)

    def equate(self, size: int | torch.SymInt, known: int | torch.SymInt) -> None:
        """Read a size, when it first appears, as one that is known to equal it."""
        if isinstance(size, torch.SymInt) and isinstance(known, torch.SymInt) and not size.node.expr.is_Symbol:
            self._converted.setdefault(size.node.expr, self.dim(known))

    def holds(self, condition: Any) -> bool:
        """Whether a condition on the inputs' sizes is true near both ends of their ranges. torch rules out 0 and 1."""
        choices = []
        for symbol in (free := list(condition.free_symbols)):
            span = self._ranges.get(symbol)
            low = max(_bound(span.lower), 2) if span else 2
            high = min(_bound(span.upper), 1 << 20) if span else 1 << 20
            choices.append({sympy.Integer(n) for n in (low, min(low + 1, high), max(high - 1, low), high)})
        trials = itertools.islice(itertools.product(*choices), 256)
        try:
            return all(condition.xreplace(dict(zip(free, values))) for values in trials)
        except ZeroDivisionError:
            return False

    def type_of(self, example: Any) -> Attribute:
        match example:
            case torch.Tensor():
                if example.layout is not torch.strided or example.is_nested:
                    raise Declined("only dense tensors are supported")
                return tensor_type(map(self.dim, example.shape), from_torch_dtype(example.dtype))
            case torch.SymInt():
                return IntType(self.dim(example))
            case torch.SymFloat():
                return FloatType()
            case torch.SymBool():
                return BoolType()
            case list() | tuple():
                return tuple_type(map(self.type_of, example))
            case None | bool() | int() | float() | str():
                return LiteralType(example)
        raise Declined(f"a {type(example).__name__} is not a tensor or a number")

    def convert(self, expression: Any, environment: Any) -> Dim:
        if expression not in self._converted:
            self._converted[expression] = self._structure(expression, environment)
        return self._converted[expression]

    def _structure(self, expression: Any, environment: Any) -> Dim:
        kind, operands = type(expression).__name__, expression.args
        if isinstance(expression, sympy.Integer):
            return int(expression)
        if kind in _BINARY and all(each.is_integer for each in operands):
            return reduce(_BINARY[kind], (self.convert(each, environment) for each in operands))
        if kind in ("Pow", "PowByNatural") and isinstance(operands[1], sympy.Integer) and operands[1] > 0:
            return sizes.product([self.convert(operands[0], environment)] * int(operands[1]))
        if kind in ("TruncToInt", "FloorToInt"):
            factor, rest = operands[0].as_coeff_Mul()
            numerator, denominator = float(factor).as_integer_ratio()
            if type(rest).__name__ == "ToFloat" and numerator > 0 and denominator <= _EXACT_DENOMINATOR:
                return self.convert(rest.args[0], environment) * numerator // denominator
        span = self._ranges.get(expression) or environment.bound_sympy(expression)
        letter = "u" if any(environment.is_unbacked_symint(each) for each in expression.free_symbols) else "s"
        self._count += 1
        return sizes.symbol(f"{letter}{self._count - 1}", _bound(span.lower), _bound(span.upper))


def _bound(number: Any) -> float:
    """torch also spells infinity as a number near the end of int64."""
    if number in (int_oo, sympy.oo, -int_oo, -sympy.oo) or abs(number) >= 1 << 62:
        return math.inf if number > 0 else -math.inf
    return int(number)
