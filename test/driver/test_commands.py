import json
import os
import pty
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import torch

import xdsl_xnnpack
from support import assert_close

ERASE_LINE_ABOVE = b"\x1b[1A\x1b[2K"
SCRIPTS = Path(sysconfig.get_path("scripts"))


def test_help_and_version_import_nothing_slow():
    code = """if True:
        import contextlib, sys
        from xdsl_xnnpack.driver.cli import main
        for line in (["--help"], ["--version"], ["compile", "--help"], ["compile", "missing.pt2"]):
            with contextlib.suppress(SystemExit):
                main(line)
        assert not {"torch", "xdsl", "numpy"} & sys.modules.keys()
    """
    out = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout
    assert "exit codes" in out and "xdsl-xnnpack 0." in out and "--dump-ir" in out


def test_compiling_on_a_terminal_shows_progress_and_no_noise_and_imports_no_executorch(folder):
    code = "import sys; from xdsl_xnnpack.driver.cli import main; sys.exit(main() or 'executorch' in sys.modules)"
    reader, terminal = pty.openpty()
    command = [sys.executable, "-c", code, "compile", "model.pt2"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, text=True) as process:
        os.close(terminal)
        shown = b""
        with pytest.raises((OSError, EOFError)):
            while chunk := os.read(reader, 4096):
                shown += chunk
            raise EOFError
        out = process.stdout.read()
    os.close(reader)
    assert process.returncode == 0 and out.endswith("wrote model.pte\n")
    assert b"reading model.pt2" in shown and shown.count(b"\n") == 1 and shown.endswith(ERASE_LINE_ABOVE)


def test_compile_and_run(folder, command):
    code, out, err = command("compile model.pt2")
    assert (code, err) == (0, "") and "in 1 delegate call, 1 outside" in out
    x = torch.randn(4, 16)
    torch.save((x,), "in.pt")
    code, out, err = command("run model.pte --inputs in.pt -o out.pt --repeat 3")
    assert (code, err) == (0, "") and "output[1]: float32[4, 8]" in out and "median of 3" in out
    assert_close(torch.load("out.pt"), torch.export.load("model.pt2").module()(x))
    assert "forward(x: float32[4, 16]), on random inputs" in command("run model.pte").out


def test_an_output_that_is_a_pipe_or_a_link_stays_one(folder, command):
    os.mkfifo("pipe")
    Path("link").symlink_to("real.pte")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        assert [command(f"compile model.pt2 -o {name}").code for name in ("pipe", "link")] == [0, 0]
        assert pipe.read() == Path("real.pte").read_bytes()
    assert Path("pipe").is_fifo() and Path("link").is_symlink()
    assert "ordinary file" in command("import model.pt2 -o pipe").err


def test_imported_ir_can_be_moved_and_keeps_its_lines(folder, command):
    Path("a").mkdir()
    assert command("import model.pt2 -o a/modèle.mlir").code == 0
    shutil.move("a", "b")
    assert len(list(Path("b").iterdir())) == 2 and Path("b/modèle.mlir").stat().st_size < 8000
    assert "fixtures.py:" in command("compile b/modèle.mlir").out
    assert Path("b/modèle.pte").read_bytes() == xdsl_xnnpack.compile("model.pt2").buffer


def test_every_dumped_stage_compiles_to_a_right_file(folder, command):
    assert command("compile model.pt2 --dump-ir stages").code == 0
    assert Path("model.pte").read_bytes() == xdsl_xnnpack.compile("model.pt2").buffer
    stages, x = sorted(Path("stages").glob("*.mlir")), torch.randn(4, 16)
    assert stages[0].name == "00-import.mlir" and stages[-1].name.endswith("-partition.mlir")
    expected = xdsl_xnnpack.load("model.pte")(x)
    for stage in stages:
        assert_close(xdsl_xnnpack.load(xdsl_xnnpack.compile(stage).buffer)(x), expected, where=stage.name)


def test_xdsl_opt_puts_sidecars_beside_its_output(folder):
    for name in "ab":
        Path(name).mkdir()
    expected = xdsl_xnnpack.compile("model.pt2").buffer
    for line in ("model.pt2 -o a/model.mlir", "a/model.mlir -p remove-getitem -o b/other.mlir"):
        subprocess.run([SCRIPTS / "xdsl-opt", "--print-debuginfo", *line.split()], check=True)
    shutil.rmtree("a")
    subprocess.run([SCRIPTS / "xdsl-opt", "--print-debuginfo", "b/other.mlir", "-o", "b/again.mlir"], check=True)
    assert Path("b/again.mlir").read_text() == Path("b/other.mlir").read_text()
    assert len(list(Path("b").glob("*.safetensors"))) == 1 and not list(folder.glob("*.safetensors"))
    assert xdsl_xnnpack.compile("b/again.mlir").buffer == expected


def test_explain(folder, command):
    out = command("explain model.pt2").out
    assert "aten.argmax -> i64[4]: XNNPACK has no such operator" in out and "\n  aten::argmax.out\n" in out
    assert [line.split()[:3] for line in out.splitlines() if line.startswith("  gate")] == [["gate", "2", "0"]]
    (method,) = json.loads(command("explain model.pt2 --json").out)["methods"]
    assert [op["op"] for op in method["ops"] if op["runs_on"] == "kernel"] == ["aten.argmax"]
    assert method["arena_bytes"] >= 4 * 16 * 4


def test_profile_traces_time_to_modules(folder, command):
    profile = json.loads(command("profile model.pt2 --json --repeat 2").out)
    kinds, modules = ({row["name"]: row for row in profile[key]} for key in ("by_kind", "by_module"))
    assert (kinds["Fully Connected"]["count"], kinds["argmax (kernel)"]["count"]) == (4, 1)
    assert [modules[name]["count"] for name in ("gate", "last")] == [2, 2] and modules["last"]["eager_ms"] > 0
    assert "eager PyTorch takes" in command("profile model.pt2 --repeat 1").out


@pytest.mark.parametrize(
    "line",
    [
        "",
        "compile",
        "compile model.pt2 --target sparc",
        "compile model.pt2 --quantize int3",
        "compile model.pt2 --pass nothing",
        "compile model.pt2 --tolerance 1e-3",
        "verify model.pt2 --tolerance nan",
        "run model.pte --threads 0",
    ],
)
def test_bad_usage(folder, command, line):
    code, out, err = command(line)
    assert (code, out) == (2, "") and "error: " in err


def test_printing_ir_writes_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.export.save(torch.export.export(torch.nn.Linear(64, 64), (torch.ones(1, 64),)), "layer.pt2")
    printed = subprocess.run([SCRIPTS / "xdsl-opt", "layer.pt2"], check=True, capture_output=True, text=True).stdout
    assert "prim.constant elided" in printed and "elided" in str(xdsl_xnnpack.import_model("layer.pt2"))
    assert [path.name for path in tmp_path.iterdir()] == ["layer.pt2"]

    command = [SCRIPTS / "xdsl-opt", "layer.pt2", "-p", "write-sidecar"]
    Path("layer.mlir").write_bytes(subprocess.run(command, check=True, capture_output=True).stdout)
    assert xdsl_xnnpack.compile("layer.mlir").buffer
