"""The ops that training for low precision leaves in a model. They round as eager does, to the last bit."""

import pytest
import torch
from torch import tensor
from torch.ao.quantization import FusedMovingAvgObsFakeQuantize, MovingAveragePerChannelMinMaxObserver

from support import check

X = torch.cat([torch.arange(-12, 12) * 0.125, tensor([-9.0, 9, 0.3, 1e12, -1e12, 1e-12])]).view(3, 10)
SCALES, ZEROS, LEARNED = tensor([0.25, 0.03, 0.5]), tensor([1, -3, 0], dtype=torch.int32), tensor([1.2, -20.0, 2.5])


@pytest.mark.parametrize(
    "model",
    [
        lambda x, s, z, f: torch.fake_quantize_per_tensor_affine(x, 0.25, 1, -8, 7),
        lambda x, s, z, f: torch.fake_quantize_per_tensor_affine(x, s[:1], z[:1], -8, 7),
        lambda x, s, z, f: torch.fake_quantize_per_channel_affine(x, s, z, 0, -8, 7),
        lambda x, s, z, f: torch.fake_quantize_per_channel_affine(x.clamp(-9, 9), s, f, 0, -8, 7),
        lambda x, s, z, f: torch._fake_quantize_learnable_per_tensor_affine(x, s[:1], f[:1], -8, 7, 1.0),
        lambda x, s, z, f: torch._fake_quantize_learnable_per_channel_affine(x, s, f, 0, -8, 7, 1.0),
    ],
    ids=["numbers", "tensors", "channels", "float zero points", "learned", "learned channels"],
)
def test_a_given_grid(model):
    check(model, X, SCALES, ZEROS, LEARNED, tolerance=0, each_pass=False)


_SYMMETRIC = {"dtype": torch.qint8, "quant_min": -128, "quant_max": 127, "qscheme": torch.per_channel_symmetric}


@pytest.mark.parametrize("observes", [False, True])
@pytest.mark.parametrize("options", [{}, {"observer": MovingAveragePerChannelMinMaxObserver, **_SYMMETRIC}])
def test_a_grid_that_an_observer_keeps(options, observes):
    model = FusedMovingAvgObsFakeQuantize(**options)
    model(torch.randn(3, 10))
    model.enable_observer(observes)
    check(model.eval(), torch.randn(3, 10), more=[(torch.randn(3, 10) * 9,)] * 2, each_pass=False)
