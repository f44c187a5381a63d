"""Ops whose result fits f32 where a step of the plain formula would not."""

import pytest
import torch
import torch.nn.functional as F

from support import check

_HUGE = torch.tensor([[3e38, -3e38, 2e38, 3e38, 3e38, -1.0, 0.0, 1e30]] * 2)
_SPREAD = torch.linspace(-1, 2, 160).reshape(2, 80)


@pytest.mark.parametrize("kernels", [None, "generated"])
def test_variance_and_deviation(kernels):
    def body(x, y):
        return *torch.std_mean(x, -1), x.std(-1).log(), y.var(-1)

    scaled = [(_SPREAD * scale, _SPREAD * 2e19) for scale in (1e-30, 1e30, 1e38)]
    check(body, _SPREAD, _SPREAD.clone(), more=scaled, kernels=kernels)


@pytest.mark.parametrize("kernels", [None, "generated"])
def test_scaled_operands(kernels):
    def body(x, y):
        return x.sub(y, alpha=2), x.add(y, alpha=-1.5), F.celu(x, 0.5)

    check(body, _SPREAD[:, :8].clone(), _SPREAD[:, 8:16].clone(), more=[(_HUGE, _HUGE.clone())], kernels=kernels)
