"""Comparing results with eager PyTorch."""

import math

import torch
from torch.utils._pytree import tree_leaves

TOLERANCES = {torch.float32: 2e-5, torch.complex64: 2e-5, torch.float16: 2**-9, torch.bfloat16: 2**-6}
"""f32: a sum of a few thousand terms in another order, or a Winograd tile. Halves: two units in the last place."""
_DOUBLE = 1e-12
_SPECIAL_NUMBERS = ([math.nan], [math.nan], [math.inf], [-math.inf], [math.inf, -math.inf], [1e16, -1e10], [0.0, 1e-40])


def error(got, want):
    """The largest difference over the largest finite magnitude. Anything that must be exact and is not gives inf."""
    got, want = torch.as_tensor(got), torch.as_tensor(want).detach()
    if (got.shape, got.dtype) != (want.shape, want.dtype):
        return math.inf
    if want.is_complex():
        got, want = torch.view_as_real(got), torch.view_as_real(want.resolve_conj())
    if not want.is_floating_point():
        return 0.0 if torch.equal(got, want) else math.inf
    got, want = got.double(), want.double()
    finite = want.isfinite()
    if not ((got == want) | (got.isnan() & want.isnan()) | (finite & got.isfinite())).all():
        return math.inf
    if not finite.any():
        return 0.0
    return float((got - want)[finite].abs().max() / want[finite].abs().max().clamp(min=1e-6))


def with_same_nonfinite(got, want):
    """`got`, with eager's NaN or infinity wherever both have one: which of them stands there is not promised."""
    if not (torch.is_tensor(want) and (want.is_floating_point() or want.is_complex()) and got.shape == want.shape):
        return got
    return torch.where(got.isfinite() | want.isfinite(), got, want)


def spoiled(tensors, random):
    """Copies in which a few floats are NaN, infinite, huge or subnormal."""
    copies = [each.clone() for each in tensors]
    numbers = random.choice(_SPECIAL_NUMBERS)
    for x in copies:
        for _ in range(random.randint(1, 2) if x.is_floating_point() and x.numel() else 0):
            x[tuple(map(random.randrange, x.shape))] = random.choice(numbers)
    return copies


def special_among(tensors):
    return [x[~((x.abs() > 1e-30) & (x.abs() < 1e9))][:4].tolist() for x in tensors if x.is_floating_point()]


def assert_close(got, want, tolerance=None, where=""):
    got, want = tree_leaves(got), tree_leaves(want)
    assert len(got) == len(want), f"{where}: {len(got)} results, expected {len(want)}"
    numbers = [each for each in want if not isinstance(each, str | None)]
    loosest = max([_DOUBLE, *(TOLERANCES.get(torch.as_tensor(each).dtype, 0) for each in numbers)])
    for index, (actual, expected) in enumerate(zip(got, want)):
        if expected is None or isinstance(expected, str):
            assert actual == expected
            continue
        found = error(actual, expected)
        assert found <= (tolerance or loosest), f"{where}: result {index} is off by {found:.3g}\n{actual}\n{expected}"
