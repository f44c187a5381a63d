"""Hinge losses. Eager counts a term only if it is above 0, so a NaN counts as nothing; torch's expansions keep it."""

import torch
from torch import Tensor

from .table import expands

_NONE, _MEAN = 0, 1


def _reduced(losses: Tensor, reduction: int, is_batch: bool) -> Tensor:
    if reduction == _NONE and is_batch:
        return losses
    return losses.mean() if reduction == _MEAN else losses.sum()


@expands("multi_margin_loss")
def _one_class(
    x: Tensor, target: Tensor, p: float = 1, margin: float = 1, weight: Tensor | None = None, reduction: int = _MEAN
) -> Tensor:
    rows, chosen = torch.atleast_2d(x), target.reshape(-1, 1)
    terms = margin - rows.gather(1, chosen) + rows
    counts = (terms > 0) & (torch.arange(rows.shape[1]) != chosen)
    terms = terms if p == 1 else terms * terms
    terms = terms if weight is None else terms * weight.reshape(-1)[chosen]
    return _reduced(torch.where(counts, terms, 0).mean(1), reduction, target.dim() > 0)


@expands("multilabel_margin_loss_forward")
def _several_classes(x: Tensor, target: Tensor, reduction: int) -> tuple[Tensor, Tensor]:
    """A row's labels end at its first -1."""
    rows, labels = torch.atleast_2d(x, target)
    is_listed = (labels < 0).cumsum(1) == 0
    is_label = ((labels[:, :, None] == torch.arange(rows.shape[1])) & is_listed[:, :, None]).any(1)
    terms = 1 - rows.gather(1, labels.clamp(min=0))[:, :, None] + rows[:, None]
    counts = (terms > 0) & is_listed[:, :, None] & ~is_label[:, None]
    losses = torch.where(counts, terms, 0).sum((1, 2)) / rows.shape[1]
    return _reduced(losses, reduction, x.dim() > 1), is_label.to(x.dtype).reshape(target.shape)
