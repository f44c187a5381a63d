"""Loading the library of generated kernels, on a module whose kernels are written by hand."""

import re
import shutil
from pathlib import Path

import pytest
import torch

from support import assert_close
from support.generated.lookup import MOST, Lookup
from xdsl_xnnpack import CompileError, load
from xdsl_xnnpack.driver.formats import PteTarget
from xdsl_xnnpack.ir.text import context
from xdsl_xnnpack.runtime import kernel_library
from xdsl_xnnpack.targets.cpus import host_family

IDS = torch.tensor([3, 299, 0])


def saved(name="model.pte", **fields):
    lookup = Lookup(**{"target": "host", **fields})
    PteTarget(name).emit(context(), lookup.module, None)
    return lookup


@pytest.fixture
def lookup(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return saved()


def test_the_folder_or_the_library_is_named(lookup):
    shutil.copytree("model.kernels", "renamed é")
    for kernels in ("model.kernels", Path("model.kernels/libmodel.so"), "renamed é"):
        assert_close(load("model.pte", kernels=kernels)(IDS)[0], lookup.expected(IDS))


def test_a_library_is_never_loaded_unasked(lookup, monkeypatch, command):
    monkeypatch.setattr(kernel_library, "_open", lambda path: pytest.fail("it was loaded"))
    with pytest.raises(ValueError, match=r'only if you name it: pass kernels="model.kernels"'):
        load("model.pte")
    assert "--kernels model.kernels" in command("profile model.pte").err
    assert command("run model.pte --kernels generated").code == 2
    assert "5 generated kernels" in command("explain model.pte --kernels model.kernels").out


def test_a_library_that_is_rebuilt_loads_anew_and_the_old_one_still_runs(lookup):
    first, old_file = load("model.pte", kernels="model.kernels"), Path("model.pte").read_bytes()
    wider = saved(width=7)
    second = load("model.pte", kernels="model.kernels")
    with pytest.raises(ValueError, match=r"libmodel.so does not match the buffer.*save the model again"):
        load(old_file, kernels="model.kernels")
    Path("model.kernels/libmodel.so").write_bytes(b"")
    assert_close(first(IDS)[0], lookup.expected(IDS))
    assert_close(second(IDS)[0], wider.expected(IDS))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data[: len(data) // 2], "is truncated or damaged"),
        (lambda data: data[:10], "is truncated or damaged"),
        (lambda data: b"text", "is no library of generated kernels"),
        (
            lambda data: data[:18] + bytes([183 if host_family() == "x86-64" else 62]) + data[19:],
            r'is built for \S+, and this machine is .*target="host"',
        ),
    ],
    ids=["half", "header", "text", "architecture"],
)
def test_a_library_that_cannot_load_is_refused(lookup, change, message):
    library = Path("model.kernels/libmodel.so")
    library.write_bytes(change(library.read_bytes()))
    with pytest.raises(ValueError, match=f"libmodel.so {message}"):
        load("model.pte", kernels="model.kernels")


def test_a_folder_without_a_library_is_refused(lookup, command):
    assert "missing: No such file" in command("run model.pte --kernels missing").err
    assert "holds no library" in command("run model.pte --kernels .").err


def test_a_cpu_without_the_features_is_refused(lookup, monkeypatch):
    library = kernel_library._open(Path("model.kernels/libmodel.so"))
    monkeypatch.setattr(library, "xdsl_kernels_supported", lambda: 0)
    with pytest.raises(ValueError, match=r'this CPU lacks the vector instructions.*target="host"'):
        load("model.pte", kernels="model.kernels")


def test_only_the_largest_sizes_give_a_share_of_the_peak(lookup, command):
    def profile(count):
        torch.save((torch.zeros(count, dtype=torch.int64),), "inputs.pt")
        return command("profile model.pte --kernels model.kernels --inputs inputs.pt --repeat 1").out

    with_share = r"^  lookup +1 +[\d.]+ +\d+% +[\d.]+ +\d+%"
    assert re.search(with_share, largest := profile(MOST), re.MULTILINE) and "has no rate" not in largest
    assert not re.search(with_share, smaller := profile(2), re.MULTILINE) and "has no rate" in smaller


def test_saving_spares_what_the_user_wrote(lookup):
    before = Path("model.pte").read_bytes()
    Path("model.kernels/notes.txt").write_text("mine")
    Path("model.kernels/program.c").write_text("edited")
    with pytest.raises(CompileError, match=r"program\.c was edited"):
        saved(width=7)
    assert Path("model.pte").read_bytes() == before
    Path("model.kernels/program.c").unlink()
    Path("model.kernels").rename("other.kernels")
    saved("other.pte")
    assert [each.name for each in Path("other.kernels").glob("*.so")] == ["libother.so"]
    assert Path("other.kernels/notes.txt").read_text() == "mine"

    Path("mine.kernels").mkdir()
    with pytest.raises(CompileError, match=r"mine\.kernels is in the way of the model's kernels"):
        saved("mine.pte")
    assert not Path("mine.pte").exists()
