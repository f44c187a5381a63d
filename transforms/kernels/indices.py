"""Positions in tensors and in memory: integer polynomials over loop variables and sizes.

Division simplifies by the variables' bounds, and a remainder is `a - a // b * b`. So a position that a reshape takes
apart and a load puts together again comes back as it was, and one can read off whether a vector's lanes are adjacent.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Sequence
from functools import cached_property

from ...dialects import sizes
from ...dialects.sizes import Dim

_serials = itertools.count(1)


class Atom:
    """A factor that is no polynomial. It is never negative, but for an `Extreme`."""

    def __init__(self, key: tuple[object, ...], low: float, high: float, variables: frozenset[Variable]):
        self.key, self.low, self.high, self.variables = key, low, high, variables
        self._hash = hash(key)

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Atom) and self.key == other.key)

    def __hash__(self) -> int:
        return self._hash

    @property
    def index(self) -> Index:
        return Index({(self,): 1})


class Variable(Atom):
    """With `extent`, it is known to be below that."""

    def __init__(self, name: str, low: float, high: float, extent: Position | None = None, serial: int | None = None):
        super().__init__(("variable", name, next(_serials) if serial is None else serial), low, high, frozenset())
        self.name, self.extent, self.variables = name, extent, frozenset([self])

    @staticmethod
    def below(name: str, extent: Position) -> Variable:
        return Variable(name, 0, max(bounds(extent)[1] - 1, 0), extent)

    @staticmethod
    def of(symbol: sizes.Symbol) -> Variable:
        return Variable(symbol.name, symbol.low, symbol.high, serial=0)


class Quotient(Atom):
    def __init__(self, left: Position, right: Position):
        (low, high), (least, most) = bounds(left), bounds(right)
        span = max(low, 0) // max(most, 1), high // max(least, 1)
        super().__init__(("quotient", _key(left), _key(right)), *span, variables(left) | variables(right))
        self.left, self.right = left, right


class Extreme(Atom):
    def __init__(self, is_maximum: bool, left: Position, right: Position):
        low, high = map(max if is_maximum else min, bounds(left), bounds(right))
        super().__init__(
            ("extreme", is_maximum, _key(left), _key(right)), low, high, variables(left) | variables(right)
        )
        self.is_maximum, self.left, self.right = is_maximum, left, right


Monomial = tuple[Atom, ...]


class Index:
    """Never a constant: those are plain ints."""

    def __init__(self, terms: dict[Monomial, int]):
        self.terms = terms

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Index) and self.terms == other.terms

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash(frozenset(self.terms.items()))

    @cached_property
    def variables(self) -> frozenset[Variable]:
        return frozenset[Variable]().union(*(atom.variables for monomial in self.terms for atom in monomial))

    def __add__(self, other: Position) -> Position:
        return self if other == 0 else polynomial([*self.terms.items(), *terms(other).items()])

    def __mul__(self, other: Position) -> Position:
        if isinstance(other, int):
            return self if other == 1 else polynomial((m, c * other) for m, c in self.terms.items())
        pairs = itertools.product(self.terms.items(), other.terms.items())
        return polynomial((tuple(sorted(m + n, key=lambda atom: repr(atom.key))), a * b) for (m, a), (n, b) in pairs)

    __radd__ = __add__
    __rmul__ = __mul__

    def __sub__(self, other: Position) -> Position:
        return self + other * -1

    def __rsub__(self, other: Position) -> Position:
        return self * -1 + other

    def __floordiv__(self, other: Position) -> Position:
        return _by_constant(self, other) if isinstance(other, int) else _by_size(self, other)

    def __rfloordiv__(self, other: int) -> Position:
        return _by_size(other, self)

    def __mod__(self, other: Position) -> Position:
        return self - self // other * other

    def __rmod__(self, other: int) -> Position:
        return other - other // self * self


Position = int | Index
Coordinates = tuple[Position, ...]


def terms(x: Position) -> dict[Monomial, int]:
    return {(): x} if isinstance(x, int) else x.terms


def polynomial(parts: Iterable[tuple[Monomial, int]]) -> Position:
    total: dict[Monomial, int] = {}
    for monomial, coefficient in parts:
        total[monomial] = total.get(monomial, 0) + coefficient
    kept = {monomial: coefficient for monomial, coefficient in total.items() if coefficient}
    return Index(kept) if any(kept) else kept.get((), 0)


def variables(x: Position) -> frozenset[Variable]:
    return frozenset() if isinstance(x, int) else x.variables


def bounds(x: Position) -> tuple[float, float]:
    low = high = 0
    for monomial, coefficient in terms(x).items():
        least = most = coefficient
        for atom in monomial:
            corners = least * atom.low, least * atom.high, most * atom.low, most * atom.high
            least, most = min(corners), max(corners)
        low, high = low + least, high + most
    return low, high


def largest(x: Position) -> int:
    return int(bounds(x)[1])


def minimum(a: Position, b: Position) -> Position:
    low, high = bounds(a - b)
    return a if high <= 0 else b if low >= 0 else Extreme(False, a, b).index


def maximum(a: Position, b: Position) -> Position:
    low, high = bounds(a - b)
    return b if high <= 0 else a if low >= 0 else Extreme(True, a, b).index


def ceil_div(a: Position, b: int) -> Position:
    return (a + (b - 1)) // b


def product(factors: Iterable[Position]) -> Position:
    result: Position = 1
    for each in factors:
        result = result * each
    return result


def substituted(x: Position, variable: Variable, value: Position) -> Position:
    def replaced(atom: Atom) -> Position:
        if variable not in atom.variables:
            return atom.index
        if not isinstance(atom, Quotient | Extreme):
            return value
        left, right = substituted(atom.left, variable, value), substituted(atom.right, variable, value)
        if isinstance(atom, Quotient):
            return left // right
        return maximum(left, right) if atom.is_maximum else minimum(left, right)

    if variable not in variables(x):
        return x
    return sum(product(map(replaced, monomial)) * coefficient for monomial, coefficient in terms(x).items())


def stride(x: Position, variable: Variable) -> Position | None:
    """By how much x grows with each step of the variable, if that is always the same."""
    found: list[tuple[Monomial, int]] = []
    for monomial, coefficient in terms(x).items():
        others = tuple(atom for atom in monomial if atom != variable)
        if len(others) < len(monomial) - 1 or any(variable in atom.variables for atom in others):
            return None
        if len(others) < len(monomial):
            found.append((others, coefficient))
    return polynomial(found)


def of_size(dim: Dim) -> Position:
    def factor(atom: sizes.Symbol | sizes.Call) -> Position:
        if isinstance(atom, sizes.Symbol):
            return Variable.of(atom).index
        left, right = of_size(atom.left), of_size(atom.right)
        return (
            left // right
            if atom.function == "floordiv"
            else {"min": minimum, "max": maximum}[atom.function](left, right)
        )

    if isinstance(dim, int):
        return dim
    return sum(product(map(factor, monomial)) * coefficient for monomial, coefficient in dim.terms)


def flattened(at: Sequence[Position], dims: Sequence[Position]) -> Position:
    """The row-major position of an element."""
    flat: Position = 0
    for position, size in zip(at, dims):
        flat = flat * size + position
    return flat


def unflattened(flat: Position, dims: Sequence[Position]) -> Coordinates:
    found: list[Position] = []
    outer: Position = 0
    for axis, size in enumerate(dims):
        so_far = outer if size == 1 else flat // product(dims[axis + 1 :])
        found.append(so_far - outer * size)
        outer = so_far
    return tuple(found)


def _key(x: Position) -> object:
    if isinstance(x, int):
        return x
    return tuple(sorted(((tuple(atom.key for atom in m), c) for m, c in x.terms.items()), key=repr))


def _by_constant(x: Index, divisor: int) -> Position:
    if divisor == 1:
        return x
    if any(atom.low < 0 for monomial in x.terms for atom in monomial):
        return Quotient(x, divisor).index
    whole = polynomial((monomial, c // divisor) for monomial, c in x.terms.items())
    rest = polynomial((monomial, c % divisor) for monomial, c in x.terms.items())
    low, high = bounds(rest)
    if low // divisor == high // divisor:
        return whole + int(low // divisor)
    # (g·a + r) // (g·d) is a // d if r is below g.
    common = divisor
    for coefficient in sorted((c for monomial, c in terms(rest).items() if monomial), reverse=True):
        if (common := math.gcd(common, coefficient)) == 1:
            break
        if bounds(polynomial((monomial, c % common) for monomial, c in terms(rest).items()))[1] < common:
            return whole + polynomial((monomial, c // common) for monomial, c in terms(rest).items()) // (
                divisor // common
            )
    match list(terms(rest).items()):
        case [((Quotient(right=int() as inner) as quotient,), 1)]:
            return whole + quotient.left // (inner * divisor)
    return whole + Quotient(rest, divisor).index


def _by_size(x: Position, divisor: Index) -> Position:
    """x is not negative."""
    lead, scale = max(divisor.terms.items(), key=lambda term: len(term[0]))
    whole: Position = 0
    for monomial, coefficient in terms(x).items():
        if coefficient % scale == 0 and all(monomial.count(atom) >= lead.count(atom) for atom in lead):
            others = list(monomial)
            for atom in lead:
                others.remove(atom)
            whole += polynomial([(tuple(others), coefficient // scale)])
    rest = x - whole * divisor
    if rest == 0 or (bounds(rest)[0] >= 0 and bounds(divisor - _highest(rest))[0] >= 1):
        return whole
    return Quotient(x, divisor).index


def _highest(x: Position) -> Position:
    """An upper bound in terms of the sizes."""

    def at_most(atom: Atom) -> Position:
        return atom.extent - 1 if isinstance(atom, Variable) and atom.extent is not None else atom.index

    return sum(product(map(at_most, m)) * c if c > 0 else polynomial([(m, c)]) for m, c in terms(x).items())
