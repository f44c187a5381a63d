"""Complex numbers as pairs of reals, and Fourier transforms as products with constant matrices."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...dialects.errors import require
from .table import expands, static_sizes

MAX_POINTS = 2048
"""The matrix of a longer transform would take more than 32 MB."""


def _parts(z: Tensor) -> tuple[Tensor, ...]:
    return torch.view_as_real(z).unbind(-1)


@expands("complex")
def _complex(real: Tensor, imaginary: Tensor) -> Tensor:
    return torch.view_as_complex(torch.stack(torch.broadcast_tensors(real, imaginary), -1))


@expands("polar")
def _polar(length: Tensor, angle: Tensor) -> Tensor:
    return _complex(length * angle.cos(), length * angle.sin())


@expands("conj", "_conj", "conj_physical", "_conj_physical")
def _conjugate(z: Tensor) -> Tensor:
    if not z.is_complex():
        return z
    real, imaginary = _parts(z)
    return _complex(real, -imaginary)


@expands("angle")
def _angle(z: Tensor) -> Tensor:
    if z.is_complex():
        return torch.atan2(*_parts(z)[::-1])
    z = z if z.is_floating_point() else z.float()
    return torch.where(z < 0, math.pi, torch.where(z != z, z, 0.0))


def _roots(count: int, rows: int, columns: int, normalization: int, forward: bool) -> np.ndarray[Any, Any]:
    """A corner of the matrix of a transform. `normalization` is 0 for none, 1 for 1 / √n and 2 for 1 / n."""
    require(count <= MAX_POINTS, f"a Fourier transform has at most {MAX_POINTS} points")
    turns = np.outer(np.arange(rows), np.arange(columns)) % count / count
    return np.exp((-2j if forward else 2j) * np.pi * turns) / count ** (normalization / 2)


def _length(x: Tensor, dim: int) -> int:
    return static_sizes([x.shape[dim]], "the length of a Fourier transform")[0]


def _apply(x: Tensor, dim: int, matrix: np.ndarray[Any, Any], to_real: bool = False) -> Tensor:
    """x times a complex matrix along an axis, or the real part of that."""
    x = x.movedim(dim, -1)
    if x.is_complex():
        x = torch.view_as_real(x).flatten(-2)
        matrix = np.stack([matrix, 1j * matrix], 1).reshape(-1, matrix.shape[1])
    result = x @ torch.tensor(matrix.real if to_real else matrix.view(np.float64), dtype=x.dtype)
    return (result if to_real else torch.view_as_complex(result.unflatten(-1, (-1, 2)))).movedim(-1, dim)


@expands("_fft_c2c")
def _complex_to_complex(x: Tensor, dims: list[int], normalization: int, forward: bool) -> Tensor:
    for dim in dims:
        count = _length(x, dim)
        x = _apply(x, dim, _roots(count, count, count, normalization, forward))
    return x


@expands("_fft_r2c")
def _real_to_complex(x: Tensor, dims: list[int], normalization: int, onesided: bool) -> Tensor:
    count = _length(x, dims[-1])
    x = _apply(x, dims[-1], _roots(count, count, count // 2 + 1 if onesided else count, normalization, True))
    return _complex_to_complex(x, dims[:-1], normalization, True)


@expands("_fft_c2r")
def _complex_to_real(x: Tensor, dims: list[int], normalization: int, count: int) -> Tensor:
    """Each frequency stands for its mirror image too, except those that are their own."""
    (count,) = static_sizes([count], "the length of a Fourier transform")
    x = _complex_to_complex(x, dims[:-1], normalization, False).narrow(dims[-1], 0, count // 2 + 1)
    matrix = _roots(count, count // 2 + 1, count, normalization, False)
    matrix[1 : (count + 1) // 2] *= 2
    return _apply(x, dims[-1], matrix, to_real=True)
