"""XNNPACK rewrites and frees constants by their id, so only some users may share one."""

import pytest
import torch
import torch.nn.functional as F

from support import check, function

pytestmark = pytest.mark.usefixtures("device")


def test_one_constant_in_every_role():
    def forward(m, x, batch):
        return x + m.c, x * m.c, m.c @ x, m.c @ (x + 1), F.linear(x, m.c), batch @ m.stack, (batch + 1) @ m.stack

    model = function(forward, c=torch.randn(64, 64), stack=torch.randn(2, 64, 64))
    check(model, torch.randn(64, 64), torch.randn(2, 3, 64), kernels=())
