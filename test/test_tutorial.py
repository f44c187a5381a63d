"""docs/writing-a-pass.md, followed word for word from an empty folder."""

import os
import re
import runpy
import shlex
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

import xdsl_xnnpack
from xdsl_xnnpack.base.errors import PatternError

PAGE = Path(__file__).parent.parent / "docs" / "writing-a-pass.md"
BLOCKS = re.findall(r"^```(\w+)\n(.*?)^```$", PAGE.read_text("utf-8"), re.DOTALL | re.MULTILINE)
DECLINES, CRASH = (text for language, text in BLOCKS if language == "text")


@pytest.fixture
def packages(tmp_path, monkeypatch):
    """Activates an environment that sees this one's packages and installs into a folder of its own, which it gives."""
    venv.create(root := tmp_path / "env", symlinks=True)
    own = Path(sysconfig.get_path("purelib", "venv", {"base": str(root)}))
    (own / "outer.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})\n")
    for name in ("pip", "xdsl-opt", "lit", "filecheck"):
        script = root / "bin" / name
        script.write_text(f"#!{root / 'bin' / 'python'}\n{Path(sysconfig.get_path('scripts'), name).read_text()}")
        script.chmod(0o755)
    monkeypatch.setenv("PATH", str(root / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_NO_BUILD_ISOLATION", "0")  # pip takes this for the value of `build_isolation`
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    yield own
    for name in ("rsqrt_pass", "plain"):
        sys.modules.pop(name, None)


def shell(line):
    return subprocess.run(line, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def test_the_pass_tutorial(packages, tmp_path, monkeypatch, command, capfd):
    (folder := tmp_path / "folder").mkdir()
    monkeypatch.chdir(folder)

    def output_of(line):
        """What imports torch runs in this process, which has done that already."""
        program, *arguments = shlex.split(line)
        monkeypatch.syspath_prepend(packages)
        monkeypatch.syspath_prepend(folder)
        if program == "python":
            runpy.run_path(*arguments, run_name="__main__")
            return capfd.readouterr().out
        if program == "xdsl-xnnpack":
            code, *streams = command(shlex.join(arguments))
        else:
            done = shell(line)
            code, streams = done.returncode, [done.stdout]
        assert code == 0, (line, *streams)
        return "".join(streams)

    printed = ""
    for language, text in BLOCKS:
        if language == "sh":
            printed += "".join(map(output_of, text.splitlines()))
        elif language != "text":
            (file := Path(text.split()[1])).parent.mkdir(exist_ok=True)
            file.write_text(text)

    assert list(packages.glob("rsqrt_pass-*.dist-info"))
    assert not list(Path(sysconfig.get_path("purelib")).glob("*rsqrt*"))
    assert "aten.sqrt" in Path("model.mlir").read_text()
    for rewritten in ("faster.mlir", "stages/01-use-rsqrt.mlir"):
        assert "aten.rsqrt" in Path(rewritten).read_text() and "aten.sqrt" not in Path(rewritten).read_text()
    assert "PASS: rsqrt-pass :: use_rsqrt.mlir" in printed
    assert DECLINES in printed
    assert re.search(r"use-rsqrt: divide_by_root declines \S+ = aten\.div\.Tensor at \S*export\.py:11", printed)
    assert "the runtime matches eager PyTorch" in printed

    source = Path("rsqrt_pass.py")
    source.write_text(source.read_text().replace("return ", ""))
    with pytest.raises(PatternError) as crash:
        xdsl_xnnpack.compile("model.pt2", passes=[runpy.run_path("rsqrt_pass.py")["UseRsqrt"]()])
    told = "\n".join([str(crash.value), *crash.value.__notes__])
    for line in CRASH.splitlines():
        assert re.search(".*".join(map(re.escape, line.split("..."))), told), told
    replay = shell(told.splitlines()[-1])
    assert replay.returncode and str(crash.value) in replay.stdout
