"""Complex numbers as pairs of reals, and Fourier transforms as products with constant matrices."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import statically_known_true

from ...base.errors import require
from .table import expands, static_sizes

_LONGEST_PRODUCT = 1024
"""A longer transform is made of shorter ones. This one's matrix takes 4 to 16 MB."""
_LONGEST_VARYING = 2048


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


def _times(z: Tensor, factors: np.ndarray[Any, Any]) -> Tensor:
    real, imaginary = _parts(z)
    cos, sin = (torch.tensor(each, dtype=real.dtype) for each in (factors.real, factors.imag))
    return _complex(real * cos - imaginary * sin, real * sin + imaginary * cos)


def _padded(z: Tensor, count: int) -> Tensor:
    """Cut or filled with zeros to a length."""
    return torch.view_as_complex(torch.nn.functional.pad(torch.view_as_real(z), (0, 0, 0, count - z.shape[-1])))


def _transform(x: Tensor, normalization: int, forward: bool) -> Tensor:
    """Along the last axis. A long one is a grid: its columns are transformed, turned, and then its rows."""
    if not isinstance(count := x.shape[-1], int):
        return _varying_transform(x, normalization, forward)
    if count <= _LONGEST_PRODUCT:
        return _apply(x, -1, _roots(count, count, count, normalization, forward))
    rows = max(each for each in range(1, math.isqrt(count) + 1) if count % each == 0)
    if rows == 1:
        return _transform_by_chirps(x, normalization, forward)
    columns = _transform(x.unflatten(-1, (rows, -1)).mT, 0, forward)
    turned = _times(columns, _roots(count, count // rows, rows, normalization, forward))
    return _transform(turned.mT, 0, forward).mT.flatten(-2)


def _varying_transform(x: Tensor, normalization: int, forward: bool) -> Tensor:
    """Its matrix is computed on each call. The positions' products, less whole turns, are exact in integers."""
    count = x.shape[-1]
    fits = statically_known_true(count <= _LONGEST_VARYING)
    require(fits, f"the length of a Fourier transform must be static, or at most {_LONGEST_VARYING}")
    real, imaginary = _parts(x) if x.is_complex() else (x, None)
    positions, length = torch.arange(count), torch.scalar_tensor(count, dtype=torch.long)
    turns = (positions[:, None] * positions).remainder(length).to(real.dtype) / length.to(real.dtype)
    angles, size = turns * ((-2 if forward else 2) * math.pi), length.to(real.dtype) ** (normalization / 2)
    cos, sin = angles.cos() / size, angles.sin() / size
    if imaginary is None:
        return _complex(real @ cos, real @ sin)
    return _complex(real @ cos - imaginary @ sin, real @ sin + imaginary @ cos)


def _transform_by_chirps(x: Tensor, normalization: int, forward: bool) -> Tensor:
    """Bluestein's way for a prime length: a convolution with a chirp, by transforms of a power of two."""
    count = _length(x, -1)
    size = 1 << (2 * count - 2).bit_length()
    chirp = np.exp((-1j if forward else 1j) * np.pi * (np.arange(count) ** 2 % (2 * count)) / count)
    response = np.fft.fft(np.concatenate([chirp, np.zeros(size - 2 * count + 1), chirp[:0:-1]]).conj())
    z = x if x.is_complex() else _complex(x, torch.zeros_like(x))
    spectrum = _times(_transform(_padded(_times(z, chirp), size), 0, True), response)
    return _times(_padded(_transform(spectrum, 2, False), count), chirp / count ** (normalization / 2))


@expands("_fft_c2c")
def _complex_to_complex(x: Tensor, dims: list[int], normalization: int, forward: bool) -> Tensor:
    for dim in dims:
        x = _transform(x.movedim(dim, -1), normalization, forward).movedim(-1, dim)
    return x


@expands("_fft_r2c")
def _real_to_complex(x: Tensor, dims: list[int], normalization: int, onesided: bool) -> Tensor:
    count = x.shape[dims[-1]]
    kept = count // 2 + 1 if onesided else count
    if not isinstance(count, int) or count > _LONGEST_PRODUCT:
        x = _complex_to_complex(x, dims[-1:], normalization, True).narrow(dims[-1], 0, kept)
    else:
        x = _apply(x, dims[-1], _roots(count, count, kept, normalization, True))
    return _complex_to_complex(x, dims[:-1], normalization, True)


@expands("_fft_c2r")
def _complex_to_real(x: Tensor, dims: list[int], normalization: int, count: int) -> Tensor:
    """Each frequency stands for its mirror image too, except those that are their own."""
    (count,) = static_sizes([count], "the length of an inverse real Fourier transform")
    x = _complex_to_complex(x, dims[:-1], normalization, False).narrow(dims[-1], 0, count // 2 + 1)
    weights = np.ones(count // 2 + 1, complex)
    weights[1 : (count + 1) // 2] = 2
    if count > _LONGEST_PRODUCT:
        whole = _padded(_times(x.movedim(dims[-1], -1), weights), count)
        return _parts(_transform(whole, normalization, False))[0].movedim(-1, dims[-1])
    matrix = _roots(count, count // 2 + 1, count, normalization, False) * weights[:, None]
    return _apply(x, dims[-1], matrix, to_real=True)
