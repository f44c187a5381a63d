"""`compile` exports a module so that the length of a recurrent layer's input may vary."""

import pytest
import torch
from torch import nn
from torch.export import Dim

import xdsl_xnnpack
from support import assert_close, run_file
from xdsl_xnnpack.importer.exporting import exported


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.LSTM(3, 4, 2, proj_size=2, batch_first=True),
        lambda: nn.GRU(3, 4, bidirectional=True),
        lambda: nn.RNN(3, 4, nonlinearity="relu"),
        lambda: nn.RNN(3, 4, bias=False),
    ],
)
def test_the_length_stays_free(make):
    layer, x = make().eval(), torch.randn(5, 5, 3)
    axis = int(layer.batch_first)
    program = exported(layer, (x,), {}, ({axis: Dim("length", min=1, max=9)},))
    calls = [(x.narrow(axis, 0, length).contiguous(),) for length in (1, 4)]
    expected = [layer(*call) for call in calls]
    assert_close([program.module()(*call) for call in calls], expected)
    assert_close(run_file(xdsl_xnnpack.compile(program).buffer, calls), expected)
