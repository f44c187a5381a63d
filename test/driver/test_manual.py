"""The code in the README, the manual and the examples runs."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", ["README.md", "docs/python-api.md", "docs/writing-a-back-end.md"])
def test_python_blocks(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert blocks(page, "python")
    Path("page.py").write_text("\n".join(blocks(page, "python")))
    runpy.run_path("page.py", run_name="__main__")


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
