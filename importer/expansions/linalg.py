"""Elimination and substitution, as loops over rows. Each round touches the whole matrix, so they suit small ones."""

import torch
from torch import Tensor

from ...base.errors import require
from .table import check, expands, for_each, is_empty


def _grid(matrix: Tensor) -> tuple[Tensor, Tensor]:
    """The numbers of the rows and of the columns, ready to broadcast."""
    require(not matrix.is_complex(), "it takes real matrices only")
    return torch.arange(matrix.shape[-2])[:, None], torch.arange(matrix.shape[-1])


def _identity(like: Tensor) -> Tensor:
    rows, columns = _grid(like)
    return (rows == columns).to(like.dtype).expand(like.shape)


def _diagonal(matrix: Tensor) -> Tensor:
    return matrix.diagonal(0, -2, -1)


def _info(failed: Tensor, check_errors: bool, api_name: str) -> Tensor:
    """LAPACK's `info`: the first position that failed, counted from 1, or else 0."""
    info = torch.cat([failed.new_zeros(*failed.shape[:-1], 1), failed], -1).byte().argmax(-1).int()
    if check_errors:
        _check_info(info, api_name)
    return info


@expands("_linalg_check_errors")
def _check_info(info: Tensor, api_name: str, is_matrix: bool = False) -> None:
    check(info == 0, f"{api_name}: the matrix is {'not positive definite' if 'cholesky' in api_name else 'singular'}")


def _swapped(rows: Tensor, k: Tensor, other: Tensor) -> Tensor:
    """Row numbers with two of them exchanged."""
    return torch.where(rows == k, other, torch.where(rows == other, k, rows))


@expands("linalg_lu_factor_ex")
def _lu(a: Tensor, pivot: bool = True, check_errors: bool = False) -> tuple[Tensor, Tensor, Tensor]:
    """Gaussian elimination with partial pivoting. Pivots count from 1, as LAPACK's do."""
    require(pivot, "it needs pivoting")
    (rows, columns), count = _grid(a), torch.sym_min(*a.shape[-2:])
    steps = torch.arange(count)

    def eliminate(k: Tensor, lu: Tensor, pivots: Tensor) -> tuple[Tensor, Tensor]:
        best = torch.where(rows >= k, lu.index_select(-1, k).abs(), -1.0).argmax(-2, keepdim=True)
        lu = lu.gather(-2, _swapped(rows, k, best).expand(lu.shape))
        row = lu.index_select(-2, k)
        head = row.index_select(-1, k)
        factors = lu.index_select(-1, k) / torch.where(head == 0, 1.0, head)
        lower = torch.where(columns > k, lu - factors * row, factors)
        return torch.where((rows > k) & (columns >= k), lower, lu), torch.where(steps == k, best[..., 0] + 1, pivots)

    pivots = torch.zeros(*a.shape[:-2], count, dtype=torch.long)
    lu, pivots = for_each(count, eliminate, a, pivots) if not is_empty(a) else (a.clone(), pivots)
    return lu, pivots.int(), _info(_diagonal(lu) == 0, check_errors, "linalg")


def _permutation(lu: Tensor, pivots: Tensor) -> Tensor:
    """For each row of L · U, the row of the matrix that it is: [..., rows, 1]."""
    rows, _ = _grid(lu)
    order = rows.expand(*pivots.shape[:-1], -1, 1)

    def swap(k: Tensor, order: Tensor) -> tuple[Tensor]:
        return (order.gather(-2, _swapped(rows, k, pivots.index_select(-1, k)[..., None].long() - 1)),)

    return for_each(pivots.shape[-1], swap, order)[0] if not is_empty(pivots) else order


@expands("lu_unpack")
def _unpack(lu: Tensor, pivots: Tensor, unpack_data: bool = True, unpack_pivots: bool = True) -> tuple[Tensor, ...]:
    count, nothing = pivots.shape[-1], lu.new_zeros(0)
    places = (_grid(lu)[0] == _permutation(lu, pivots).mT).to(lu.dtype) if unpack_pivots else nothing
    lower, upper = (lu.tril(-1) + _identity(lu))[..., :count], lu.triu()[..., :count, :]
    return (places, lower, upper) if unpack_data else (places, nothing, nothing)


@expands("linalg_lu")
def _lu_apart(a: Tensor, pivot: bool = True) -> tuple[Tensor, ...]:
    return _unpack(*_lu(a, pivot)[:2])


@expands("linalg_solve_triangular")
def _substitute(a: Tensor, b: Tensor, upper: bool, left: bool = True, unitriangular: bool = False) -> Tensor:
    if not left:
        return _substitute(a.mT, b.mT, not upper, True, unitriangular).mT
    (rows, _), count = _grid(a), a.shape[-1]

    def settle(step: Tensor, x: Tensor) -> tuple[Tensor]:
        k = count - 1 - step if upper else step
        column, row = a.index_select(-1, k), x.index_select(-2, k)
        row = row if unitriangular else row / column.index_select(-2, k)
        return (torch.where(rows < k if upper else rows > k, x - column * row, torch.where(rows == k, row, x)),)

    x = b.expand(*torch.broadcast_shapes(a.shape[:-2], b.shape[:-2]), -1, -1)
    return for_each(count, settle, x)[0] if not is_empty(x) else x.clone()


@expands("triangular_solve")
def _triangular_solve(
    b: Tensor, a: Tensor, upper: bool = True, transpose: bool = False, unitriangular: bool = False
) -> tuple[Tensor, Tensor]:
    x = _substitute(a.mT if transpose else a, b, upper != transpose, True, unitriangular)
    return x, a.expand(*x.shape[:-2], -1, -1).clone()


@expands("linalg_lu_solve")
def _lu_solve(lu: Tensor, pivots: Tensor, b: Tensor, left: bool = True, adjoint: bool = False) -> Tensor:
    if not left:
        return _lu_solve(lu, pivots, b.mT, True, not adjoint).mT
    b = b.expand(*torch.broadcast_shapes(lu.shape[:-2], b.shape[:-2]), -1, -1)
    order = _permutation(lu, pivots).expand(b.shape)
    if not adjoint:
        return _substitute(lu, _substitute(lu, b.gather(-2, order), upper=False, unitriangular=True), upper=True)
    x = _substitute(lu.mT, _substitute(lu.mT, b, upper=False), upper=True, unitriangular=True)
    return x.scatter(-2, order, x)


@expands("_linalg_solve_ex")
def _solve(a: Tensor, b: Tensor, left: bool = True, check_errors: bool = False) -> tuple[Tensor, ...]:
    lu, pivots, info = _lu(a, check_errors=check_errors)
    is_vector = b.dim() == 1 or b.shape == a.shape[:-1]
    x = _lu_solve(lu, pivots, b[..., None] if is_vector else b, left)
    return x[..., 0] if is_vector else x, lu, pivots, info


@expands("linalg_inv_ex")
def _inverse(a: Tensor, check_errors: bool = False) -> tuple[Tensor, Tensor]:
    lu, pivots, info = _lu(a, check_errors=check_errors)
    return _lu_solve(lu, pivots, _identity(a)), info


def _signed_pivots(lu: Tensor, pivots: Tensor) -> Tensor:
    """The factors of the determinant."""
    return torch.where(pivots - 1 == _grid(lu)[1], _diagonal(lu), -_diagonal(lu))


@expands("_linalg_det")
def _determinant(a: Tensor) -> tuple[Tensor, ...]:
    lu, pivots, _ = _lu(a)
    return _signed_pivots(lu, pivots).prod(-1), lu, pivots


@expands("_linalg_slogdet")
def _log_determinant(a: Tensor) -> tuple[Tensor, ...]:
    lu, pivots, _ = _lu(a)
    factors = _signed_pivots(lu, pivots)
    return factors.sign().prod(-1), factors.abs().log().sum(-1), lu, pivots


@expands("linalg_cholesky_ex")
def _cholesky(a: Tensor, upper: bool = False, check_errors: bool = False) -> tuple[Tensor, Tensor]:
    rows, columns = _grid(a)

    def eliminate(k: Tensor, rest: Tensor) -> tuple[Tensor]:
        column = rest.index_select(-1, k)
        column = column / column.index_select(-2, k).sqrt()
        return (torch.where(columns > k, rest - column * column.mT, torch.where(columns == k, column, rest)),)

    source = a.mT if upper else a
    lower = torch.where(rows >= columns, for_each(a.shape[-1], eliminate, source)[0] if not is_empty(a) else a, 0.0)
    return lower.mT if upper else lower, _info(~(_diagonal(lower) > 0), check_errors, "linalg.cholesky")


@expands("cholesky")
def _cholesky_factor(a: Tensor, upper: bool = False) -> Tensor:
    return _cholesky(a, upper, check_errors=True)[0]


@expands("cholesky_solve")
def _cholesky_solve(b: Tensor, factor: Tensor, upper: bool = False) -> Tensor:
    lower = factor.mT if upper else factor
    return _substitute(lower.mT, _substitute(lower, b, upper=False), upper=True)


@expands("cholesky_inverse")
def _cholesky_inverse(factor: Tensor, upper: bool = False) -> Tensor:
    return _cholesky_solve(_identity(factor), factor, upper)
