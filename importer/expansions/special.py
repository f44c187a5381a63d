"""Special functions, from arithmetic that XNNPACK has where that is exact enough, and else in doubles."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...base.errors import require
from ...base.torch_internals import disable_current_modes, unset_fake_temporarily
from .table import expands

Function = Callable[[Tensor], Tensor]

_HIGHEST_DEGREE = 80
_MIDDLE = 4.0
"""The argument that `_on_half_line` maps to the middle of its interval."""
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730)
_SHIFT = 12
"""From this argument on, the asymptotic series with those numbers is exact in doubles."""


def _in_floats(*names: str, least: torch.dtype = torch.float32) -> Callable[[Function], Function]:
    """Registers a function that takes floats of at least that width, for ops that take any real tensor."""

    def register(function: Function) -> Function:
        @expands(*names)
        def expansion(x: Tensor) -> Tensor:
            require(not x.is_complex(), "it takes real numbers only")
            result = x.dtype if x.is_floating_point() else torch.float32
            return function(x.to(torch.promote_types(result, least))).to(result)

        return function

    return register


@cache
def _coefficients(function: Function, element: torch.dtype) -> list[float]:
    """The Chebyshev series of a smooth function on [-1, 1], as far as a dtype resolves it."""

    def sampled(points: Any) -> Any:
        return function(torch.tensor(points)).numpy()

    with disable_current_modes(), unset_fake_temporarily():
        series = np.polynomial.chebyshev.chebinterpolate(sampled, _HIGHEST_DEGREE)
    negligible = max(torch.finfo(element).eps / 8, 2e-14)
    return np.polynomial.chebyshev.chebtrim(series, negligible * abs(series[0])).tolist()


def _fitted(function: Function, t: Tensor) -> Tensor:
    """Evaluates that series by Clenshaw's recurrence. `function` itself runs at compile time, on torch's kernels."""
    first, *middle, last = _coefficients(function, t.dtype)
    twice, current, later = t * 2, last, 0.0
    for coefficient in reversed(middle):
        current, later = twice * current + (coefficient - later), current
    return t * current + (first - later)


def _on_half_line(x: Tensor) -> Tensor:
    """Maps [0, inf] to [-1, 1]."""
    return 1 - 2 * _MIDDLE / (x + _MIDDLE)


def _from_interval(t: Tensor) -> Tensor:
    return _MIDDLE * (1 + t) / (1 - t)


# The normal distribution


def _flat_erfcx(t: Tensor) -> Tensor:
    x = _from_interval(t)
    return torch.special.erfcx(x) * (1 + 2 * x)


def _erfcx_of_magnitude(x: Tensor) -> Tensor:
    return _fitted(_flat_erfcx, _on_half_line(x.abs())) / (1 + 2 * x.abs())


@_in_floats("special_erfcx")
def _erfcx(x: Tensor) -> Tensor:
    tail = _erfcx_of_magnitude(x)
    return torch.where(x < 0, 2 * x.square().exp() - tail, tail)


@_in_floats("erfc")
def _erfc(x: Tensor) -> Tensor:
    """Not 1 - erf(x), which has no digits left in the tail."""
    tail = _erfcx_of_magnitude(x) * (-x.square()).exp()
    return torch.where(x < 0, 2 - tail, tail)


_LOG_LOW, _LOG_HIGH = math.log(3), math.log(750)
"""The range of log(3 + w), where w = -log(1 - x²), over all that a double can say of a probability."""


def _flat_erfinv(t: Tensor) -> Tensor:
    w = (_LOG_LOW + (t + 1) / 2 * (_LOG_HIGH - _LOG_LOW)).exp() - 3
    x = (-(-w).expm1()).sqrt()
    # Newton's method on log erfc, since the probability itself underflows.
    root, log_tail = w.sqrt(), -w - x.log1p()
    for _ in range(50):
        scaled = torch.special.erfcx(root)
        root = root + (scaled.log() - root.square() - log_tail) * scaled * math.sqrt(math.pi) / 2
    return torch.where(w < 1, x.erfinv(), root) / x / (w + 3).sqrt()


def _inverse_of_erf(x: Tensor, rest: Tensor) -> Tensor:
    """`rest` is 1 - x², which the caller knows to more digits."""
    shifted = 3 - rest.log()
    t = (shifted.log() - _LOG_LOW) * (2 / (_LOG_HIGH - _LOG_LOW)) - 1
    inside = _fitted(_flat_erfinv, t) * shifted.sqrt() * x
    return torch.where(rest > 0, inside, torch.where(rest == 0, x * math.inf, math.nan))


@_in_floats("erfinv")
def _erfinv(x: Tensor) -> Tensor:
    return _inverse_of_erf(x, (1 - x) * (1 + x))


@_in_floats("special_ndtri")
def _ndtri(p: Tensor) -> Tensor:
    return _inverse_of_erf(2 * p - 1, 4 * p * (1 - p)) * math.sqrt(2)


# Modified Bessel functions


def _flat_i0(t: Tensor) -> Tensor:
    x = _from_interval(t)
    return torch.special.i0e(x) * (1 + x).sqrt()


def _flat_i1(t: Tensor) -> Tensor:
    x = _from_interval(t)
    return torch.special.i1e(x) * (1 + x) ** 1.5 / x


@_in_floats("special_i0e")
def _i0e(x: Tensor) -> Tensor:
    return _fitted(_flat_i0, _on_half_line(x.abs())) * (x.abs() + 1).rsqrt()


@_in_floats("special_i1e")
def _i1e(x: Tensor) -> Tensor:
    bounded = x.clamp(-1e30, 1e30)
    return _fitted(_flat_i1, _on_half_line(x.abs())) * (x.abs() + 1).rsqrt() * (bounded / (bounded.abs() + 1))


@_in_floats("i0", "special_modified_bessel_i0")
def _i0(x: Tensor) -> Tensor:
    return _i0e(x) * x.abs().exp()


@_in_floats("special_i1", "special_modified_bessel_i1")
def _i1(x: Tensor) -> Tensor:
    return _i1e(x) * x.abs().exp()


# The gamma function. Its logarithm is a small difference of large terms near 1 and 2, so these work in doubles.


def _series(z: Tensor, coefficients: list[float]) -> Tensor:
    """c₁ / z² + c₂ / z⁴ + ..."""
    inverse, total = z.square().reciprocal(), torch.zeros_like(z)
    for coefficient in reversed(coefficients):
        total = (total + coefficient) * inverse
    return total


@_in_floats("lgamma", least=torch.float64)
def _lgamma(x: Tensor) -> Tensor:
    """Stirling's series, a few steps up the recurrence, and the reflection formula for negative numbers."""
    y = x.abs()
    z, small = y + _SHIFT, y.clamp(max=1e20)
    tail = z * _series(z, [each / (2 * k * (2 * k - 1)) for k, each in enumerate(_BERNOULLI, 1)])
    steps = math.prod((small + step for step in range(1, _SHIFT)), start=small)
    positive = (z - 0.5) * z.log() - z + math.log(2 * math.pi) / 2 + tail - steps.log()
    negative = (math.pi / (y * ((y - y.round()) * math.pi).sin().abs())).log() - positive
    return torch.where(y == math.inf, y, torch.where(x < 0, negative, positive))


@_in_floats("digamma", least=torch.float64)
def _digamma(x: Tensor) -> Tensor:
    y = torch.where(x < 0, 1 - x, x)
    z = y + _SHIFT
    tail = _series(z, [each / (2 * k) for k, each in enumerate(_BERNOULLI, 1)])
    positive = z.log() - 0.5 / z - tail - y.reciprocal() - sum((y + step).reciprocal() for step in range(1, _SHIFT))
    fraction = x - x.round()
    negative = torch.where(fraction == 0, math.nan, positive - math.pi / (fraction * math.pi).tan())
    return torch.where(x < 0, negative, positive)


@expands("polygamma")
def _polygamma(order: int, x: Tensor) -> Tensor:
    require(order == 0, "of the polygamma functions only digamma compiles")
    return x.digamma()
