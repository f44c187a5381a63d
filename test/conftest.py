"""Seeds, and the choice of devices for the tests that run files."""

import random

import pytest
import torch

from support import devices

pytest_plugins = ["support.fixtures"]

torch.set_num_threads(1)


def pytest_addoption(parser):
    choices = list(devices.DEVICES)
    parser.addoption("--device", action="append", choices=choices, help="run only the numeric tests, all on this")


def pytest_generate_tests(metafunc):
    """A test that uses `device`, and names none with the `devices` mark, gets a case for each."""
    if "device" in metafunc.fixturenames:
        named = metafunc.definition.get_closest_marker("devices")
        metafunc.parametrize("device", named.args if named else list(devices.DEVICES), indirect=True)


def pytest_collection_modifyitems(config, items):
    """Keeps each device's share of those cases, drawn with the case's name as the seed."""
    only = config.getoption("device")

    def kept(item):
        name = item.callspec.params.get("device") if hasattr(item, "callspec") else None
        if only:
            return name in only
        if name is None or item.get_closest_marker("devices"):
            return True
        return random.Random(item.nodeid).random() < devices.DEVICES[name].share

    items[:] = filter(kept, items)


@pytest.fixture
def device(request, monkeypatch):
    monkeypatch.setattr(devices, "current", devices.DEVICES[request.param])
    return request.param


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)
