"""Hinge losses, in which eager counts a NaN as no loss."""

import pytest
import torch
import torch.nn.functional as F

from support import check


@pytest.mark.parametrize("reduction", ["none", "mean"])
def test_a_score_of_nan_adds_nothing(reduction):
    def losses(x, labels):
        one = F.multi_margin_loss(x, labels[:, 0], p=2, weight=torch.arange(4.0), reduction=reduction)
        return one, F.multilabel_margin_loss(x, labels, reduction=reduction)

    x, labels = torch.randn(3, 4), torch.tensor([[3, 0, -1, 1], [1, 1, 2, -1], [2, -1, 0, 0]])
    check(losses, x, labels, more=[(x.index_fill(1, torch.tensor(2), torch.nan), labels)], each_pass=False)
