import copy

import pytest
import torch
from torch import nn

import xdsl_xnnpack
from support import assert_close
from xdsl_xnnpack.driver import dynamo as backend


@pytest.fixture(autouse=True)
def builds(monkeypatch):
    """The results of the compilations that the test caused."""
    results, build = [], backend.build
    monkeypatch.setattr(backend, "build", lambda *args: results.append(build(*args)) or results[-1])
    torch.compiler.reset()
    return results


@torch.no_grad()
def test_changed_weights_are_not_served_stale(builds):
    model, x = nn.Sequential(nn.Linear(32, 32), nn.BatchNorm1d(32)).eval(), torch.randn(4, 32)
    fast = torch.compile(model, backend="xdsl_xnnpack")
    for _ in range(2):
        assert_close(fast(x), model(x))
    assert len(builds) == 1 and [op.op for op in xdsl_xnnpack.CompileResult(builds[0]).report.methods[0].ops] == [
        "xnnpack.fully_connected"
    ]
    for change in (
        lambda: model[0].weight.mul_(2),
        lambda: model[0].weight.data.neg_(),
        lambda: model[0].weight.data[:2].copy_(model[0].weight[:2].flip(0)),
        lambda: model[0].weight.data[:, 1::2].neg_(),
        lambda: model[1].running_mean.numpy().fill(1),
        lambda: setattr(model[0], "bias", nn.Parameter(torch.ones(32))),
    ):
        change()
        assert_close(fast(x), model(x))


def test_a_call_that_needs_gradients(net):
    fast, x = torch.compile(net, backend="xdsl_xnnpack"), torch.randn(4, 16)
    with pytest.raises(RuntimeError, match=r"for inference.*torch.no_grad\(\)"):
        fast(x)
    with torch.inference_mode():
        assert_close(fast(x), net(x))


@torch.no_grad()
def test_sizes_may_change(net, builds):
    fast = torch.compile(net, backend="xdsl_xnnpack", options={"frozen_weights": True, "optimize": "size"})
    for rows in (2, 3, 5, 3):
        x = torch.randn(rows, 16)
        assert_close(fast(x), net(x))
    assert len(builds) == 3


def test_a_written_buffer_changes_in_the_module(counter):
    reference, fast = copy.deepcopy(counter), torch.compile(counter, backend="xdsl_xnnpack")
    for _ in range(3):
        assert_close([fast(torch.ones(3)), counter.total], [reference(torch.ones(3)), reference.total])
