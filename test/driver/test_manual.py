"""The code in the README and the manual runs, and the wheel holds what it needs."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", ["README.md", "docs/python-api.md"])
def test_python_blocks(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert blocks(page, "python")
    Path("page.py").write_text("\n".join(blocks(page, "python")))
    runpy.run_path("page.py", run_name="__main__")


def test_the_pass_tutorial(tmp_path, monkeypatch, command, capfd):
    page = "docs/writing-a-pass.md"
    monkeypatch.chdir(tmp_path)
    for block in blocks(page, "python"):
        Path(block.split()[1]).write_text(block)
    ((group, entries),) = tomllib.loads(blocks(page, "toml")[0])["project"]["entry-points"].items()
    installed = tmp_path / "rsqrt_pass-1.dist-info"
    installed.mkdir()
    (installed / "METADATA").write_text("Name: rsqrt-pass\nVersion: 1\n")
    (installed / "entry_points.txt").write_text(f"[{group}]\n" + "".join(f"{k} = {v}\n" for k, v in entries.items()))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    for line in "".join(blocks(page, "sh")).splitlines():
        program, *arguments = shlex.split(line)
        if program == "python":
            runpy.run_path(*arguments, run_name="__main__")
        elif program == "xdsl-opt":
            subprocess.run([Path(sysconfig.get_path("scripts"), program), *arguments], check=True)
        else:
            assert command(shlex.join(arguments)).code == 0
    assert "aten.sqrt" in Path("model.mlir").read_text()
    for rewritten in ("faster.mlir", "stages/01-use-rsqrt.mlir"):
        assert "aten.rsqrt" in Path(rewritten).read_text() and "aten.sqrt" not in Path(rewritten).read_text()
    runpy.run_path("use.py")
    assert "the runtime matches eager PyTorch" in capfd.readouterr().out


def test_the_wheel_holds_every_source_file_under_one_name(tmp_path):
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    expected = set()
    for package, name in settings["package-dir"].items():
        copy = shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__", ".*"))
        expected |= {Path(*package.split("."), file.relative_to(copy)) for file in copy.rglob("*") if file.is_file()}
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tmp_path)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation"]
    subprocess.run(build, cwd=tmp_path, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("dist/*.whl")
    assert {Path(name) for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == expected


@pytest.mark.large
@pytest.mark.parametrize(
    "line, expected",
    [
        ("embed_sentences.py", r"1\.000 .*\de-0[6-9]  How do I"),
        ("generate_text.py --check", "all 32 tokens equal eager PyTorch's"),
        ("generate_text.py --quantize int4", r"(?s)quantized to int4.*compiler.*decode: .* tokens a second"),
    ],
)
def test_examples(line, expected):
    done = subprocess.run([sys.executable, *line.split()], cwd=ROOT / "examples", capture_output=True, text=True)
    assert done.returncode == 0 and re.search(expected, done.stdout), done.stdout + done.stderr
