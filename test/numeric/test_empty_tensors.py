"""Ops on no rows at all: because a mask selects none, or because the caller passes none."""

import pytest
import torch
import torch.nn.functional as F
from torch.export import Dim

import xdsl_xnnpack
from support import assert_close, devices, export, run_file

pytestmark = pytest.mark.usefixtures("device")

FILTER, TABLE = torch.randn(2, 2, 3, 3), torch.randn(5, 4)
ROW_BY_ROW = [
    lambda x: F.conv2d(x, FILTER.to(x.dtype), padding=1),
    lambda x: F.conv2d(x, FILTER[:, :1].to(x.dtype), groups=2),
    lambda x: F.conv_transpose2d(x, FILTER.to(x.dtype)),
    lambda x: (F.max_pool2d(x, 2), F.max_pool2d(x, 3, return_indices=True), F.avg_pool2d(x, 2)),
    lambda x: (
        F.adaptive_avg_pool2d(x, 3),
        F.interpolate(x, scale_factor=2),
        F.interpolate(x, (8, 8), mode="bilinear"),
    ),
    lambda x: (F.linear(x, TABLE.to(x.dtype)), x @ x.mT, F.layer_norm(x, [4]), F.group_norm(x, 2)),
    lambda x: (x.softmax(0), x.softmax(-1), x.log_softmax(0), x.log_softmax(-1)),
    lambda x: (torch.cat([x, x], 1), F.pad(x, (1, 1, 1, 1), "reflect"), x.flip(0), x.tril(), x.unfold(2, 2, 1)),
    lambda x: (x.transpose(0, 3).amax(0), x.transpose(0, 1).var(2)),
    lambda x: (x.amax(1), x.max(1), x.argmax(1), x.prod(1), x.cumsum(0), x.topk(1, 1), x.sort(0)),
    lambda x: (x.gather(1, (x > 0).long()), x.scatter_add(1, (x > 0).long(), x), TABLE[(x > 0).long()], x[x > 0]),
]
ACROSS_ROWS = [
    lambda x: (x.sum(0), x.sum(), x.mean(0), x.norm(dim=0), x.prod(0), (x > 0).any(0)),
    lambda x: (F.pad(x, (0, 0, 0, 0, 0, 0, 1, 1), value=2.0), torch.cat([x + 1, x.new_ones(1, 2, 4, 4)]) * 2),
]
ONLY_SELECTED = [
    lambda x: (x.flatten(1).T @ x.flatten(1), (x + 1)[1:] * 2, (x + 1)[:2] * 2),
    lambda x: x.repeat(1, 1, 1, 50).sum(),
    lambda x: F.conv2d(x, FILTER.to(x.dtype)).softmax(0).sum(0),
]


def agrees(function, calls, shapes=None):
    program, device = export(function, calls[0], shapes), devices.current
    buffer = xdsl_xnnpack.compile(program, runtime=device.runtime, target=device.target).buffer
    assert_close(run_file(buffer, calls), [function(*call) for call in calls], 2e-5)  # kernels resize doubles in floats


@pytest.mark.parametrize("element", [torch.float32, torch.float64])
@pytest.mark.parametrize("function", ROW_BY_ROW + ACROSS_ROWS + ONLY_SELECTED)
def test_a_mask_selects_nothing(function, element):
    x, masks = torch.randn(3, 2, 4, 4, dtype=element), ([1, 0, 1], [0, 0, 0], [0, 1, 0], [0, 0, 0], [1, 1, 1])
    agrees(lambda x, mask: function(x[mask]), [(x, torch.tensor(mask).bool()) for mask in masks])


@pytest.mark.parametrize("element", [torch.float32, torch.float64])
@pytest.mark.parametrize("function", ROW_BY_ROW + ACROSS_ROWS)
def test_the_caller_passes_nothing(function, element):
    x = torch.randn(3, 2, 4, 4, dtype=element)
    agrees(function, [(x[:count],) for count in (3, 0, 1, 0)], [{0: Dim("n", max=5)}])
