"""The private interfaces of ExecuTorch that `load` needs. If one moves in a new version, these tests say which."""

import ctypes
import re
import tomllib
from pathlib import Path

import pytest
import torch
from torch import nn

import xdsl_xnnpack
from support import assert_close, tools
from xdsl_xnnpack.runtime import internals, model

ROOT = Path(__file__).parents[2]


def test_the_thread_count_can_be_set():
    for count in (2, 1):
        model._set_threads(count)
        assert internals.thread_count() == count


def test_the_weights_cache_can_be_switched_and_is_put_back():
    assert not internals.weights_cache_enabled()
    with internals.weights_cache(True):
        assert internals.weights_cache_enabled()
        with internals.weights_cache(False):
            assert not internals.weights_cache_enabled()
        assert internals.weights_cache_enabled()
    assert not internals.weights_cache_enabled()


def test_the_option_has_the_layout_of_the_headers():
    header = (tools.wheel() / "include/executorch/runtime/backend/options.h").read_text()
    key, value = (int(re.search(rf"kMaxOption{each}Length = (\d+)", header)[1]) for each in ("Key", "Value"))
    assert re.search(r"variant<\s*bool,", header)
    option = internals._BoolOption
    assert (option.value.offset, option.alternative.offset, ctypes.alignment(option)) == (key, key + value, 4)


def test_load_runs_with_the_cache_on():
    """The cache goes by name alone, so a copy of a file with a changed filter gets the filter of the original."""
    layer, x = nn.Linear(8, 8, bias=False), torch.randn(2, 8)
    buffer, weight = xdsl_xnnpack.compile(layer, (x,)).buffer, layer.weight.detach().numpy()
    changed = buffer.replace(weight.tobytes(), (-weight).tobytes())
    assert_close(xdsl_xnnpack.load(changed)(x), -layer(x))
    original = xdsl_xnnpack.load(buffer)
    assert_close([original(x), xdsl_xnnpack.load(changed)(x)], [layer(x)] * 2)


@pytest.mark.parametrize("name", ["pybindings", "_ZN10executorch"])
def test_no_other_source_file_reaches_inside(name):
    folders = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["package-dir"].values()
    sources = (path for folder in folders for path in (ROOT / folder).rglob("*.py"))
    assert [path for path in sources if name in path.read_text("utf-8")] == [ROOT / "runtime" / "internals.py"]
