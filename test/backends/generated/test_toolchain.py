"""Finding the compiler, and the cache of what it has built."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata

import pytest
import torch

from support.generated.lookup import Lookup
from xdsl_xnnpack import CompileError
from xdsl_xnnpack.backends.generated import build_cache, library
from xdsl_xnnpack.backends.generated.toolchain import Source, Toolchain


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(build_cache, "folder", lambda: tmp_path / "the caché")
    return build_cache.folder()


def writing(data):
    def build(folder):
        (folder / "made").write_bytes(data)
        return folder / "made"

    return build


def test_a_missing_compiler(monkeypatch):
    def distribution(name):
        raise metadata.PackageNotFoundError(name)

    kernels = Lookup().kernels
    monkeypatch.setattr(metadata, "distribution", distribution)
    with pytest.raises(CompileError, match=r"need a C compiler .* pip install 'xdsl-xnnpack\[kernels\]'"):
        kernels.built()


def test_another_system_gets_the_sources_only(monkeypatch):
    kernels = Lookup().kernels
    monkeypatch.setattr(sys, "platform", "darwin")
    assert "CMakeLists.txt" in kernels.files("model")
    with pytest.raises(CompileError, match=r"only on Linux.*CMakeLists\.txt"):
        kernels.built()


def test_an_error_has_the_compilers_words():
    program = Lookup().kernels.program
    with pytest.raises(CompileError, match=r"(?s)the C compiler failed.*out of luck"):
        Toolchain.find(program.architecture).library([Source("#error out of luck")], program.headers, {})


@pytest.mark.devices("app")
def test_kernels_built_in_parts(monkeypatch, device):
    model, ids = Lookup(), torch.tensor([2, 7])
    whole = model.library
    monkeypatch.setattr(library, "_PART_CHARACTERS", 1)
    assert model.library != whole
    assert torch.equal(model.run((ids,))[0][0], model.expected(ids))


def test_what_is_cached_is_not_built_again(cache):
    path = build_cache.cached("inputs", ".so", writing(b"first"))
    assert build_cache.cached("inputs", ".so", writing(b"second")).read_bytes() == b"first"
    assert list(cache.iterdir()) == [path]


def test_builds_of_one_file_at_once(cache):
    data = bytes(1 << 20)
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda _: build_cache.cached("inputs", ".so", writing(data)).read_bytes(), range(8)))
    assert found == [data] * 8 and len(list(cache.iterdir())) == 1


def test_a_failed_build_leaves_nothing(cache):
    def build(folder):
        writing(b"half")(folder)
        raise OSError(28, "No space left on device")

    with pytest.raises(CompileError, match=r"cannot be built in .*the caché: No space left on device"):
        build_cache.cached("inputs", ".so", build)
    assert not list(cache.iterdir())


def test_the_cache_drops_the_oldest_and_what_a_killed_build_left(cache, monkeypatch):
    oldest, older, used_again = (build_cache.cached(each, ".so", writing(bytes(100))) for each in range(3))
    killed, running = cache / "building-killed", cache / "building-running"
    for folder in (killed, running):
        folder.mkdir()
    for seconds, path in enumerate([killed, used_again, oldest, older]):
        os.utime(path, (seconds, seconds))
    monkeypatch.setattr(build_cache, "MOST_BYTES", 350 + running.stat().st_size)
    build_cache.cached(2, ".so", writing(b""))
    new = build_cache.cached(3, ".so", writing(bytes(100)))
    assert set(cache.iterdir()) == {older, used_again, new, running}
