"""Sums, maxima and the like over loops."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

from xdsl.dialects.vector import CombiningKindFlag
from xdsl.ir import Operation

from ....dialects import aten
from ....dialects.dtypes import BOOL, F32, DType
from ..indices import Position, Variable, ceil_div, largest, minimum
from ..vectors import Vector
from .code import Code
from .memory import Lanes, vector_at

_LONGEST_RUN = 128
"""A sum's error grows with the terms that are added one after another, so longer ones are summed in blocks."""
_WAYS = 4
"""Independent sums along a row, which hide an addition's latency."""


@dataclass(frozen=True)
class Fold:
    combine: Callable[[Vector, Vector], Vector]
    identity: float
    kind: CombiningKindFlag
    dtype: DType = F32

    @staticmethod
    def of(op: Operation) -> Fold:
        return {aten.Amax: MAXIMUM, aten.Amin: MINIMUM, aten.AnyDims: ANY}.get(type(op), SUM)  # pyright: ignore[reportArgumentType, reportCallIssue]

    def over(self, code: Code, steps: Position, count: int, terms: Callable[[Position], list[Vector]]) -> list[Vector]:
        """`count` results, each of one of the terms of every step."""

        def between(first: Position, end: Position, run: int) -> list[Vector]:
            """The range is cut into blocks of `run` steps."""
            results = [code.splat(self.identity, self.dtype)] * count
            for at in code.loop("step", first, end, ceil_div(steps, run), results):
                if run == 1:
                    parts = terms(at)
                else:
                    inner = run // _LONGEST_RUN
                    parts = between(at * _LONGEST_RUN, minimum((at + 1) * _LONGEST_RUN, ceil_div(steps, inner)), inner)
                results[:] = map(self.combine, results, parts)
            return results

        run = 1
        while self.kind is CombiningKindFlag.ADD and largest(steps) > 2 * run * _LONGEST_RUN:
            run *= _LONGEST_RUN
        return between(0, ceil_div(steps, run), run)

    def along(
        self, code: Code, extent: Position, term: Callable[[Position, Lanes], Vector], most_ways: int = _WAYS
    ) -> Vector:
        """Of an axis, a vector at a time. The lanes are yet to be combined."""
        width, identity = code.lanes, code.splat(self.identity, self.dtype)
        ways = min(most_ways, max(largest(extent) // (2 * width), 1))

        def whole(at: Position) -> Vector:
            return term(*vector_at(code, at * width, width, extent))

        def partial(first: Position, count: Position) -> Vector:
            return code.first_lanes(count).select(term(*vector_at(code, first, count, extent)), identity)

        groups = extent // (ways * width)
        parts = self.over(code, groups, ways, lambda at: [whole(at * ways + way) for way in range(ways)])
        if isinstance(extent, int):
            parts = parts if groups else []
            parts += [whole(at) for at in range(extent // (ways * width) * ways, extent // width)]
            parts += [partial(extent // width * width, extent % width)] if extent % width else []
        else:
            rest = parts[:1]
            for at in code.loop("column", groups * ways, ceil_div(extent, width), carried=rest):
                count = code.bind(Variable("count", 1, width), code.index(minimum(extent - at * width, width)))
                rest[0] = self.combine(rest[0], partial(at * width, count))
            parts[:1] = rest
        while len(parts) > 1:
            parts = [reduce(self.combine, parts[at : at + 2]) for at in range(0, len(parts), 2)]
        return parts[0]

    def of_lanes(self, code: Code, x: Vector) -> Vector:
        """In every lane."""
        return code.broadcast(x.reduce(self.kind), self.dtype)


SUM = Fold(operator.add, 0, CombiningKindFlag.ADD)
MAXIMUM = Fold(Vector.maximum, -math.inf, CombiningKindFlag.MAXIMUMF)
MINIMUM = Fold(Vector.minimum, math.inf, CombiningKindFlag.MINIMUMF)
ANY = Fold(operator.or_, False, CombiningKindFlag.OR, BOOL)
