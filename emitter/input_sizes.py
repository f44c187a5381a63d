"""The conditions on a method's input sizes. The runtime itself compares only the number of elements with its bound."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import reduce

from ..dialects import sizes
from ..dialects.sizes import Call, Dim, Symbol
from .values import Values

MESSAGE = "the inputs' sizes are not among those that the model was exported for"


class InputSizes:
    """Emits arithmetic on sizes. Its numbers and flags are indices of values."""

    def __init__(self, values: Values, call: Callable[[str, list[int], int], int]):
        self._values, self._call = values, call
        self._symbols: dict[Symbol, int] = {}

    def flags(self, inputs: Sequence[int], slacks: Sequence[Dim]) -> Iterator[int]:
        """Each flag must be tested before the next is asked for, which may divide by a size.

        `slacks` are sizes that must not be negative.
        """
        tensors = [(index, tensor.shape) for index in inputs if (tensor := self._values.tensor(index))]
        varying = [(index, dims) for index, dims in tensors if not sizes.is_static(dims)]
        axes = [(self._axis(index, axis), dim) for index, dims in varying for axis, dim in enumerate(dims)]
        implied: list[tuple[int, Dim]] = []
        for actual, dim in axes:
            form = sizes.linear_form(dim)
            if not form or form[0] in self._symbols:
                implied.append((actual, dim))
                continue
            symbol, scale, offset = form
            shifted = self._op("sub", actual, self._values.literal(offset)) if offset else actual
            self._symbols[symbol] = shifted if scale == 1 else self._op("floordiv", shifted, self._size(scale))
            yield from self._within(actual, dim)
            implied += [(actual, dim)] * (scale != 1)
        for actual, dim in implied:
            if self._knows(dim):
                yield from self._divisors_are_not_zero(dim)
                yield self._op("eq", actual, self._size(dim))
            else:
                yield from self._within(actual, dim)
        for slack in filter(self._knows, slacks):
            yield from self._divisors_are_not_zero(slack)
            yield self._op("ge", self._size(slack), self._size(0))

    def _knows(self, dim: Dim) -> bool:
        return all(each in self._symbols for each in sizes.symbols(dim))

    def _within(self, actual: int, dim: Dim) -> Iterator[int]:
        low, high = sizes.bounds(dim)
        if low > 0:
            yield self._op("ge", actual, self._size(int(low)))
        if math.isfinite(high):
            yield self._op("le", actual, self._size(int(high)))

    def _divisors_are_not_zero(self, dim: Dim) -> Iterator[int]:
        """The runtime would crash on such a division."""
        terms = () if isinstance(dim, int) else dim.terms
        for call in (atom for monomial, _ in terms for atom in monomial if isinstance(atom, Call)):
            yield from self._divisors_are_not_zero(call.left)
            yield from self._divisors_are_not_zero(call.right)
            if call.function == "floordiv" and not sizes.differ(call.right, 0):
                yield self._op("sym_not", self._op("eq", self._size(call.right), self._size(0)))

    def _axis(self, tensor: int, axis: int) -> int:
        return self._call("aten::sym_size.int", [tensor, self._values.literal(axis)], self._values.variable(0))

    def _size(self, dim: Dim) -> int:
        if isinstance(dim, int):
            return self._values.literal(dim)
        terms: list[int] = []
        for monomial, coefficient in dim.terms:
            factors = [*map(self._atom, monomial), *[self._size(coefficient)] * (coefficient != 1 or not monomial)]
            terms.append(reduce(lambda a, b: self._op("mul", a, b), factors))
        return reduce(lambda a, b: self._op("add", a, b), terms)

    def _atom(self, atom: Symbol | Call) -> int:
        if isinstance(atom, Symbol):
            return self._symbols[atom]
        kernel = atom.function if atom.function == "floordiv" else f"sym_{atom.function}"
        return self._op(kernel, self._size(atom.left), self._size(atom.right))

    def _op(self, kernel: str, *operands: int) -> int:
        """The kernel sets the kind of its result as well as its value."""
        return self._call(f"executorch_prim::{kernel}.Scalar", list(operands), self._values.variable(0))
