"""Small models, a folder with a saved one, and the command line, for the tests of the API and the commands."""

import gc
import shlex
from typing import NamedTuple

import pytest
import torch
from torch import nn

from xdsl_xnnpack.driver.cli import main
from xdsl_xnnpack.runtime import model
from xdsl_xnnpack.runtime.child import Child


class Gate(nn.Module):
    def forward(self, x):
        return x.tanh()  # the gate's line


class Net(nn.Module):
    """Layers on XNNPACK, and one op that is not."""

    def __init__(self):
        super().__init__()
        self.first, self.gate, self.last = nn.Linear(16, 32), Gate(), nn.Linear(32, 8)

    def forward(self, x):
        return self.last(self.gate(self.first(x).relu())).argmax(1), self.last(self.gate(self.first(-x)))


class Counter(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.full((3,), 10.0))

    def forward(self, x):
        self.total.add_(x)
        return self.total * 2


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture(scope="module")
def one_thread():
    """Other tests fork, which a thread pool would not survive."""
    model._set_threads(1)
    yield
    gc.collect()


@pytest.fixture
def net():
    return Net().eval()


@pytest.fixture
def counter():
    return Counter()


@pytest.fixture(scope="session")
def _saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "model.pt2"
    torch.manual_seed(0)
    torch.export.save(torch.export.export(Net().eval(), (torch.randn(4, 16),)), path)
    return path.read_bytes()


@pytest.fixture
def folder(tmp_path, monkeypatch, _saved):
    """The working directory, which holds Net as model.pt2."""
    (tmp_path / "model.pt2").write_bytes(_saved)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def command(capfd):
    """Runs xdsl-xnnpack in this process."""

    def run(line):
        capfd.readouterr()
        try:
            code = main(shlex.split(line))
        except SystemExit as exit:
            code = exit.code
        return Outcome(code, *capfd.readouterr())

    return run


@pytest.fixture(scope="session")
def _child():
    with Child() as child:
        yield child


@pytest.fixture
def one_child(_child, monkeypatch):
    """`verify` and the searches share one child process, as starting one takes longer than most tests."""
    monkeypatch.setattr(Child, "__enter__", lambda self: _child)
    monkeypatch.setattr(Child, "__exit__", lambda self, *exception: None)
