"""What eager refuses of an op's data and neither its expansion nor its kernel would, as assertions in front of it."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .table import check, expands, requires

# What `torch._check_tensor_all` and its like test.
expands("_is_all_true")(torch.all)
expands("_is_any_true")(torch.any)


@requires("index_copy", "index_add")
def _counts_from_the_front(x: Tensor, dim: int, index: Tensor, *rest: Any, **named: Any) -> None:
    """Both expand into index_put, which would count a negative index from the end."""
    check(index >= 0, "an index is negative")


@requires("pow.Tensor_Scalar")
def _power_is_whole(x: Tensor, exponent: Any) -> None:
    if isinstance(exponent, torch.SymInt) and not (x.is_floating_point() or x.is_complex()):
        check(torch.full((), exponent) >= 0, "pow: an integer is raised to a negative power")


@requires("binary_cross_entropy")
def _compares_probabilities(x: Tensor, target: Tensor, *rest: Any, **named: Any) -> None:
    for name, each in (("input", x), ("target", target)):
        check(_is_fraction(each), f"binary_cross_entropy: the {name} is not between 0 and 1")


@requires("bernoulli")
def _draws_from_probabilities(p: Tensor, **named: Any) -> None:
    check(_is_fraction(p), "bernoulli: a probability is not between 0 and 1")


@requires("bernoulli.Tensor", "bernoulli_.Tensor")
def _fills_from_probabilities(x: Tensor, p: Tensor, **named: Any) -> None:
    _draws_from_probabilities(p)


@requires("normal.float_Tensor", "normal.Tensor_Tensor")
def _has_deviations(mean: Tensor | float, std: Tensor, **named: Any) -> None:
    check(std >= 0, "normal: a standard deviation is negative or NaN")


@requires("multinomial")
def _has_weights(weights: Tensor, *rest: Any, **named: Any) -> None:
    check((weights >= 0) & (weights < torch.inf), "multinomial: a weight is negative, infinite or NaN")
    check((weights > 0).any(-1), "multinomial: all weights are 0")


@requires("quantile", "nanquantile")
def _takes_fractions(x: Tensor, q: Tensor, *rest: Any, **named: Any) -> None:
    check(_is_fraction(q), "quantile: q is not between 0 and 1")


@requires("histc")
def _has_a_range(x: Tensor, bins: int = 100, min: float = 0, max: float = 0) -> None:
    if min == max:
        check(x.abs() < torch.inf, "histc: the range of the input is not finite")


@requires("embedding_bag", "embedding_bag.padding_idx", "_embedding_bag", "_embedding_bag_forward_only")
def _bags_cover_the_indices(weight: Tensor, indices: Tensor, offsets: Tensor, *rest: Any, **named: Any) -> None:
    check((offsets == 0) | (torch.arange(offsets.shape[0]) > 0), "embedding_bag: the first offset is not 0")
    check(offsets <= indices.shape[0], "embedding_bag: an offset is past the last index")


@requires("max_unpool2d", "max_unpool3d")
def _lands_in_its_plane(x: Tensor, indices: Tensor, size: Sequence[int], *rest: Any) -> None:
    check((indices >= 0) & (indices < math.prod(size)), "max_unpool: an index is out of range")


@requires("multi_margin_loss")
def _targets_exist(x: Tensor, target: Tensor, *rest: Any, **named: Any) -> None:
    check((target >= 0) & (target < (x.shape[-1] if x.dim() else 1)), "multi_margin_loss: a target is out of range")


@requires("multilabel_margin_loss_forward")
def _labels_exist(x: Tensor, target: Tensor, *rest: Any, **named: Any) -> None:
    classes = x.shape[-1] if x.dim() else 1
    check((target >= -1) & (target < classes), "multilabel_margin_loss: a target is out of range")


@requires("searchsorted.Tensor", "searchsorted.Scalar")
def _sorter_is_in_range(sequence: Tensor, x: Tensor | float, sorter: Tensor | None = None, **named: Any) -> None:
    if sorter is not None:
        check((sorter >= 0) & (sorter < sequence.shape[-1]), "searchsorted: the sorter is out of range")


@requires("cholesky_inverse")
def _factor_is_regular(factor: Tensor, upper: bool = False) -> None:
    check(factor.diagonal(0, -2, -1) != 0, "cholesky_inverse: the matrix is singular")


def _is_fraction(x: Tensor) -> Tensor:
    return (x >= 0) & (x <= 1)
