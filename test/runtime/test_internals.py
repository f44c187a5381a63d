"""The private interfaces of ExecuTorch that `load` needs. If one moves in a new version, these tests say which."""

import ctypes
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch import nn

import xdsl_xnnpack
from support import assert_close, tools
from xdsl_xnnpack.runtime import internals, model, releases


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


def test_the_platform_table_has_the_layout_of_the_headers():
    header = (tools.wheel() / "include/executorch/runtime/platform/platform.h").read_text()
    ours = [name for name, _ in internals._PalImpl._fields_]
    assert re.findall(r"pal_\w+_method (\w+) = nullptr;", header)[: len(ours)] == ours


class Picky(nn.Module):
    def forward(self, x):
        torch._assert_async((x > 0).all(), "only positive numbers")
        return (x @ x).relu()


@pytest.fixture(scope="module")
def picky():
    return xdsl_xnnpack.compile(Picky(), (torch.ones(64, 64),)).buffer


def test_a_call_leaves_stderr_alone_and_its_log_out_of_it(picky, capfd):
    loaded, streams = xdsl_xnnpack.load(picky), set()
    sys.setprofile(lambda *event: streams.add(sys.stderr))
    try:
        loaded(torch.ones(64, 64))
        with pytest.raises(RuntimeError, match="forward failed: only positive numbers"):
            loaded(torch.zeros(64, 64))
    finally:
        sys.setprofile(None)
    assert streams == {sys.stderr} and capfd.readouterr().err == ""


def test_other_users_of_the_runtime_still_get_its_log(picky, capfd):
    xdsl_xnnpack.load(picky)
    program = releases.installed_runtime().load_program(picky)
    with pytest.raises(RuntimeError):
        program.load_method("forward").execute([torch.zeros(64, 64)])
    assert re.search(r"\[method.cpp:\d+\] KernelCall failed at instruction", capfd.readouterr().err)


def test_threads_share_a_model_though_some_calls_fail(picky):
    loaded = xdsl_xnnpack.load(picky)

    def outcome(value):
        try:
            return loaded(torch.full((64, 64), float(value))).unique().item()
        except RuntimeError as error:
            return str(error)

    values, interval = [0, 1, 0, 2, 3] * 200, sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            found = list(pool.map(outcome, values))
    finally:
        sys.setswitchinterval(interval)
    assert found == [64 * each**2 or "forward failed: only positive numbers" for each in values]


def test_a_runtime_that_does_not_load_beside_this_torch_is_named(picky, monkeypatch):
    monkeypatch.setitem(sys.modules, "executorch.runtime", None)
    with pytest.raises(ValueError, match=r"executorch 1\.\S+ does not load beside torch 2\..*--upgrade executorch"):
        xdsl_xnnpack.load(picky)
