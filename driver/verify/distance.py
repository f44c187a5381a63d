"""How far results are from those expected."""

import math
from collections.abc import Container, Sequence
from typing import Any

import torch

_SMALLEST_SCALE = 1e-6


def distance(got: Any, expected: Any) -> float:
    """The largest difference over the largest finite magnitude. What must be exact and is not gives infinity."""
    if isinstance(expected, float) and isinstance(got, float):
        got, expected = torch.tensor(got), torch.tensor(expected)
    if not (isinstance(got, torch.Tensor) and isinstance(expected, torch.Tensor)):
        return 0.0 if type(got) is type(expected) and got == expected else math.inf
    if (got.shape, got.dtype) != (expected.shape, expected.dtype):
        return math.inf
    if expected.is_complex():
        got, expected = torch.view_as_real(got.resolve_conj()), torch.view_as_real(expected.resolve_conj())
    if not expected.is_floating_point():
        return 0.0 if torch.equal(got, expected) else math.inf
    got, expected = got.double(), expected.double()
    finite = expected.isfinite()
    if not ((got == expected) | (got.isnan() & expected.isnan()) | (finite & got.isfinite())).all():
        return math.inf
    if not finite.any():
        return 0.0
    return float((got - expected)[finite].abs().max() / expected[finite].abs().max().clamp(min=_SMALLEST_SCALE))


def worst(
    got: Sequence[Sequence[Any]], expected: Sequence[Sequence[Any]], ignored: Container[int] = ()
) -> tuple[float, int, int]:
    """The largest distance over the results of several calls, with the call and the result that have it."""
    if list(map(len, got)) != list(map(len, expected)):
        return math.inf, 0, 0
    calls = enumerate(zip(got, expected))
    found = [(distance(*pair), call, index) for call, both in calls for index, pair in enumerate(zip(*both))]
    return max((each for each in found if each[2] not in ignored), key=lambda each: each[0], default=(0.0, 0, 0))
