"""Interval arithmetic in f32, with infinities and NaN."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

LARGEST, SMALLEST_NORMAL = float(np.finfo(np.float32).max), float(np.finfo(np.float32).tiny)
_OVERFLOWS = LARGEST * (1 + 2.0**-25)
_CANCELLATION = 2.0**-24
"""A sum that is not zero is at least this fraction of its smallest term."""


class Range(NamedTuple):
    """What the elements of a tensor can be. A bound of infinity means that they can be infinite."""

    low: float = -math.inf
    high: float = math.inf
    nan: bool = True
    gap: float = 0.0
    """No element but zero has a smaller magnitude."""

    @property
    def magnitude(self) -> float:
        return max(-self.low, self.high)

    @property
    def least(self) -> float:
        """The least magnitude of an element that is not zero."""
        return max(self.gap, self.low, -self.high)

    @property
    def has_zero(self) -> bool:
        return self.low <= 0 <= self.high

    def is_within(self, limit: float) -> bool:
        return not self.nan and self.magnitude <= limit

    def join(self, other: Range) -> Range:
        gap = min(self.least, other.least)
        return Range(min(self.low, other.low), max(self.high, other.high), self.nan or other.nan, gap)

    def clamp(self, low: float, high: float) -> Range:
        return self.maximum(exactly(low)).minimum(exactly(high))

    def maximum(self, other: Range) -> Range:
        return self.join(other)._replace(low=max(self.low, other.low))

    def minimum(self, other: Range) -> Range:
        return self.join(other)._replace(high=min(self.high, other.high))

    def negate(self) -> Range:
        return Range(-self.high, -self.low, self.nan, self.gap)

    def absolute(self) -> Range:
        return Range(max(self.low, -self.high, 0.0), self.magnitude, self.nan, self.gap)

    def add(self, other: Range) -> Range:
        opposed = (self.high, other.low) == (math.inf, -math.inf) or (other.high, self.low) == (math.inf, -math.inf)
        low, high = self.low + other.low, self.high + other.high
        return rounded(low, high, self.nan or other.nan or opposed, min(self.least, other.least) * _CANCELLATION)

    def multiply(self, other: Range) -> Range:
        corners = [a * b if a and b else 0.0 for a in self[:2] for b in other[:2]]
        undefined = (self.has_zero and other.magnitude == math.inf) or (other.has_zero and self.magnitude == math.inf)
        return rounded(min(corners), max(corners), self.nan or other.nan or undefined, self.least * other.least)

    def square(self) -> Range:
        return self.absolute().apply(lambda x: x * x)._replace(gap=self.least * self.least)

    def reciprocal(self) -> Range:
        gap = 1 / self.magnitude if self.magnitude else math.inf
        return Range(nan=self.nan, gap=gap) if self.has_zero else rounded(1 / self.high, 1 / self.low, self.nan, gap)

    def total(self, count: float) -> Range:
        """The sum of up to so many elements."""
        whole = self.join(self.multiply(exactly(count)))
        return Range(whole.low, whole.high, whole.add(whole).nan, self.least * _CANCELLATION)

    def apply(self, increasing: Callable[[float], float], start: float = -math.inf) -> Range:
        """Through a function that grows from `start` on, and gives NaN below that."""
        low, high = (increasing(max(each, start)) for each in self[:2])
        return rounded(low, high, self.nan or self.low < start)


UNKNOWN = Range()


def exactly(number: float) -> Range:
    return UNKNOWN if math.isnan(number) else rounded(number, number, False, abs(number) or math.inf)


def within(limit: float) -> Range:
    return Range(-limit, limit, False)


def rounded(low: float, high: float, nan: bool, gap: float = 0.0) -> Range:
    """Rounding keeps the order of numbers, so the rounded bounds hold for the rounded results."""
    low, high = -math.inf if math.isnan(low) else _to_f32(low), math.inf if math.isnan(high) else _to_f32(high)
    return Range(low, high, nan, 0.0 if math.isnan(gap) else gap)


def _to_f32(number: float) -> float:
    return float(np.float32(number)) if abs(number) < _OVERFLOWS else math.copysign(math.inf, number)
