"""Symbolic sizes: integer polynomials over bounded symbols.

A `Sym` behaves like an int as far as its bounds allow. `==` is structural. An ordering that the bounds do not settle,
or a use as a plain int, raises `Declined`, so code written for static shapes declines on its own.
"""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from ..base.errors import Declined

Bounds = tuple[float, float]


@dataclass(frozen=True)
class Symbol:
    name: str
    low: float
    high: float

    @property
    def bounds(self) -> Bounds:
        return self.low, self.high

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Call:
    """A floordiv, min or max that does not simplify to a polynomial."""

    function: str
    left: Dim
    right: Dim

    @property
    def bounds(self) -> Bounds:
        left, right = bounds(self.left), bounds(self.right)
        if self.function != "floordiv":
            pick = min if self.function == "min" else max
            return pick(left[0], right[0]), pick(left[1], right[1])
        if right[0] < 0:
            return -math.inf, math.inf
        corners = [a if math.isinf(a) else a // max(d, 1) for a in left for d in right]
        return min(corners), max(corners)

    def __str__(self) -> str:
        return f"{self.function}({self.left}, {self.right})"


Monomial = tuple[Symbol | Call, ...]


@dataclass(frozen=True)
class Sym:
    """A sum of integer multiples of products of symbols. Never a constant: those are plain ints."""

    terms: tuple[tuple[Monomial, int], ...]

    def __add__(self, other: Dim) -> Dim:
        return _polynomial([*self.terms, *_terms(other)])

    def __mul__(self, other: Dim) -> Dim:
        return _polynomial((tuple(sorted(m + n, key=str)), a * b) for m, a in self.terms for n, b in _terms(other))

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Dim:
        return self * -1

    def __sub__(self, other: Dim) -> Dim:
        return self + other * -1

    def __rsub__(self, other: Dim) -> Dim:
        return self * -1 + other

    def __floordiv__(self, other: Dim) -> Dim:
        return _floordiv(self, other)

    def __rfloordiv__(self, other: Dim) -> Dim:
        return _floordiv(other, self)

    def __mod__(self, other: Dim) -> Dim:
        return self - self // other * other

    def __rmod__(self, other: Dim) -> Dim:
        return other - other // self * self

    def __lt__(self, other: Dim) -> bool:
        return _is_positive(other - self)

    def __le__(self, other: Dim) -> bool:
        return _is_positive(other - self + 1)

    def __gt__(self, other: Dim) -> bool:
        return _is_positive(self - other)

    def __ge__(self, other: Dim) -> bool:
        return _is_positive(self - other + 1)

    def __index__(self) -> int:
        raise Declined(f"the size {self} varies at run time")

    @cached_property
    def bounds(self) -> Bounds:
        low = high = 0
        for monomial, coefficient in self.terms:
            span: Bounds = (coefficient, coefficient)
            for atom in monomial:
                corners = [a * b if a and b else 0 for a in span for b in atom.bounds]
                span = min(corners), max(corners)
            low, high = low + span[0], high + span[1]
        least, most = self._bounds_by_remainder()
        return max(low, least), min(high, most)

    def _bounds_by_remainder(self) -> Bounds:
        """With floordiv(a, k) as (a - r) / k, where r is below k, a cancels in a size such as a % k."""
        for monomial, factor in self.terms if len(symbols(self)) < sum(bool(each) for each, _ in self.terms) else ():
            match monomial:
                case [Call("floordiv", whole, int() as divisor) as quotient]:
                    remainder = symbol(f"remainder of {quotient}", 0, divisor - 1)
                    low, high = bounds((self - _atom(quotient) * factor) * divisor + (whole - remainder) * factor)
                    return low if math.isinf(low) else -(-low // divisor), high if math.isinf(high) else high // divisor
        return -math.inf, math.inf

    def __str__(self) -> str:
        text = ""
        for monomial, coefficient in self.terms:
            factors = [str(abs(coefficient))] if abs(coefficient) != 1 or not monomial else []
            text += (" - " if coefficient < 0 else " + ") + " * ".join([*factors, *map(str, monomial)])
        return text[3:] if text[1] == "+" else "-" + text[3:]

    __repr__ = __str__


Dim = int | Sym
Shape = tuple[Dim, ...]


def symbol(name: str, low: float = 0, high: float = math.inf) -> Sym:
    return _atom(Symbol(name, low, high))


def bounds(dim: Dim) -> Bounds:
    return dim.bounds if isinstance(dim, Sym) else (dim, dim)


def largest(dim: Dim) -> int:
    """An upper bound, for planning memory and weighing costs."""
    high = bounds(dim)[1]
    if math.isinf(high):
        raise Declined(f"the size {dim} has no upper bound")
    return int(high)


def product(dims: Iterable[Dim]) -> Dim:
    result: Dim = 1
    for dim in dims:
        result = result * dim
    return result


def factors(dim: Sym) -> list[Dim]:
    """The parts of a product that vary; a sum is its only factor."""
    return [_atom(each) for each in dim.terms[0][0]] if len(dim.terms) == 1 else [dim]


def static(dims: Iterable[Dim]) -> tuple[int, ...]:
    """The sizes as plain ints; declines if one varies."""
    return tuple(map(operator.index, dims))


def is_static(dims: Iterable[Dim]) -> bool:
    return not any(isinstance(dim, Sym) for dim in dims)


def differ(a: Dim, b: Dim) -> bool:
    """Whether two sizes are unequal for every value of their symbols."""
    low, high = bounds(a - b)
    return low > 0 or high < 0


def minimum(a: Dim, b: Dim) -> Dim:
    low, high = bounds(a - b)
    return a if high <= 0 else b if low >= 0 else _atom(Call("min", *sorted((a, b), key=str)))


def maximum(a: Dim, b: Dim) -> Dim:
    low, high = bounds(a - b)
    return b if high <= 0 else a if low >= 0 else _atom(Call("max", *sorted((a, b), key=str)))


FUNCTIONS: dict[str, Callable[[Dim, Dim], Dim]] = {"floordiv": operator.floordiv, "min": minimum, "max": maximum}


def symbols(*dims: Dim) -> list[Symbol]:
    """The symbols in some sizes, in order of first appearance."""
    found: dict[Symbol, None] = {}
    for atom in (atom for dim in dims for monomial, _ in _terms(dim) for atom in monomial):
        found.update(dict.fromkeys([atom] if isinstance(atom, Symbol) else symbols(atom.left, atom.right)))
    return list(found)


def depends_on_data(dim: Dim) -> bool:
    """As a count of selected elements does. Such symbols start with u."""
    return any(re.fullmatch(r"u\d+", each.name) for each in symbols(dim))


def may_be_empty(dim: Dim) -> bool:
    return bounds(dim)[0] <= 0


def may_be_empty_by_data(dim: Dim) -> bool:
    return may_be_empty(dim) and depends_on_data(dim)


def substitute(dim: Dim, values: Mapping[str, Dim]) -> Dim:
    """Replace symbols by name. Those that `values` lacks stay."""

    def value(atom: Symbol | Call) -> Dim:
        if isinstance(atom, Symbol):
            return values.get(atom.name, _atom(atom))
        return FUNCTIONS[atom.function](substitute(atom.left, values), substitute(atom.right, values))

    return sum((product(map(value, monomial)) * coefficient for monomial, coefficient in _terms(dim)), 0)


def linear_form(dim: Dim) -> tuple[Symbol, int, int] | None:
    """(s, a, b) if the size is a * s + b, from which s can be recovered."""
    terms = dict(_terms(dim))
    offset = terms.pop((), 0)
    match list(terms.items()):
        case [((Symbol() as only,), scale)]:
            return only, scale, offset
    return None


def _terms(dim: Dim) -> tuple[tuple[Monomial, int], ...]:
    if isinstance(dim, Sym):
        return dim.terms
    if not isinstance(dim, int):
        raise Declined("a size that varies at run time meets a fraction")
    return (((), dim),) if dim else ()


def _atom(atom: Symbol | Call) -> Sym:
    return Sym((((atom,), 1),))


def _polynomial(terms: Iterable[tuple[Monomial, int]]) -> Dim:
    total: dict[Monomial, int] = {}
    for monomial, coefficient in terms:
        total[monomial] = total.get(monomial, 0) + coefficient
    kept = [term for term in total.items() if term[1]]
    if not any(monomial for monomial, _ in kept):
        return total.get((), 0)
    return Sym(tuple(sorted(kept, key=lambda term: (-len(term[0]), list(map(str, term[0]))))))


def _is_positive(dim: Dim) -> bool:
    low, high = bounds(dim)
    if low <= 0 < high:
        raise Declined(f"the sign of {dim} is known only at run time")
    return low > 0


def _floordiv(a: Dim, b: Dim) -> Dim:
    if isinstance(b, Sym):
        exact = _exact_quotient(a, b)
        return _atom(Call("floordiv", a, b)) if exact is None else exact
    if b < 0:
        return _floordiv(a * -1, -b)
    # Whole multiples leave the call, so that equal sizes get one spelling: (n + 1) // 2 == (n - 1) // 2 + 1.
    whole = _polynomial((monomial, c // b) for monomial, c in _terms(a))
    rest = _polynomial((monomial, c % b) for monomial, c in _terms(a))
    if isinstance(rest, int):
        return whole
    terms = dict(rest.terms)
    offset = terms.pop((), 0)
    match list(terms.items()):
        case [((Call("floordiv", inner, int() as divisor),), 1)]:
            return whole + _floordiv(inner + offset * divisor, divisor * b)
    return whole + _atom(Call("floordiv", rest, b))


def _exact_quotient(a: Dim, b: Sym) -> Dim | None:
    """a / b by polynomial long division, or None if something remains."""
    lead, scale = b.terms[0]
    quotient: Dim = 0
    while a != 0:
        monomial, coefficient = _terms(a)[0]
        factors = list(monomial)
        if coefficient % scale or any(monomial.count(atom) < lead.count(atom) for atom in lead):
            return None
        for atom in lead:
            factors.remove(atom)
        step = _polynomial([(tuple(factors), coefficient // scale)])
        quotient, a = quotient + step, a - step * b
    return quotient
