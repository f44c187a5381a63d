import pytest
import torch

from xdsl_xnnpack.targets import cpus


@pytest.mark.parametrize(
    ("machine", "features", "name"),
    [
        ("x86_64", ["avx2"], "avx2"),
        ("AMD64", ["avx2", "avx512_f"], "avx512"),
        ("aarch64", ["neon"], "neon"),
        ("aarch64", ["neon", "dot"], "neon-dot"),
        ("aarch64", ["neon", "dot", "i8mm"], "i8mm"),
        ("arm64", ["neon", "dot", "i8mm", "sme2"], "sme"),
    ],
)
def test_the_host_is_its_most_capable_profile(monkeypatch, machine, features, name):
    monkeypatch.setattr(cpus.platform, "machine", lambda: machine)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_f": False} | dict.fromkeys(features, True))
    assert cpus.resolve.__wrapped__("host").name == name


def test_all_profiles_rate_the_same_kinds_of_work():
    profiles = [each for family in cpus.FAMILIES for each in cpus.resolve(family).profiles]
    assert {"host", *cpus.FAMILIES, *(each.name for each in profiles)} == set(cpus.TARGET_NAMES)
    assert len({frozenset(each.rates) for each in profiles}) == 1
