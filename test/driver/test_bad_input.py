"""One message that names the file and the cause, and the old output left as it was."""

import re
import resource
import signal
from pathlib import Path

import pytest
import torch
from torch import nn

from support import export
from xdsl_xnnpack.importer import program
from xdsl_xnnpack.ir.text import MAX_TEXT_BYTES


@pytest.fixture
def refused(folder, command):
    def check(line, message):
        Path("out").write_text("old")
        before = set(folder.iterdir())
        code, out, err = command(f"{line} -o out")
        assert (code, out) == (1, "") and err.startswith("xdsl-xnnpack: error: ") and "Traceback" not in err
        assert re.search(message, err, re.DOTALL), err
        assert Path("out").read_text() == "old" and set(folder.iterdir()) == before

    return check


@pytest.fixture
def text(folder, command):
    assert command("import model.pt2").code == 0
    return Path("model.mlir").read_text()


def _save(model, *args):
    torch.export.save(export(model, args), "bad.pt2")


@pytest.mark.parametrize(
    "make, cause",
    [
        (lambda path: None, "No such file"),
        (lambda path: path.mkdir(), "Is a directory"),
        (lambda path: path.touch(), "the file is empty"),
        (lambda path: path.write_text("hello"), "this is not a .pt2"),
        (lambda path: path.write_bytes(Path("model.pt2").read_bytes()[:3000]), "truncated"),
        (lambda path: torch.save(nn.Linear(2, 2).state_dict(), path), "state_dict"),
        (lambda path: torch.jit.trace(nn.ReLU(), torch.ones(2)).save(str(path)), "TorchScript"),
        (lambda path: _save(nn.Dropout(), torch.ones(2)), r"dropout.*training mode; call model.eval\(\)"),
        (lambda path: _save(nn.BatchNorm1d(2), torch.ones(3, 2)), "training mode"),
        (lambda path: _save(nn.Linear(2, 2, device="meta"), torch.ones(2, device="meta")), "meta tensor"),
    ],
)
def test_wrong_pt2(refused, make, cause):
    make(Path("bad.pt2"))
    refused("compile bad.pt2", f"bad.pt2: .*{cause}")


def test_wrong_pte_and_inputs(refused, command):
    refused("run missing.pte", "missing.pte: No such file")
    refused("run model.pt2", "model.pt2: this is not a .pte file; compile it first")
    command("compile model.pt2")
    refused("compile model.pte", "model.pte: this is a compiled .pte")
    refused("run model.pte --method decode", "model.pte: there is no method decode; the model has forward")
    refused("run model.pte --inputs model.pte", "model.pte: cannot read tensors")


def test_wrong_outputs(folder, command):
    for output, cause in [("model.pt2", "replace the input"), ("no/where", "folder does not exist"), (".", "a folder")]:
        code, _, err = command(f"compile model.pt2 -o {output}")
        assert code == 1 and cause in err


@pytest.mark.parametrize("verb", ["compile", "import"])
def test_no_room_for_the_output(refused, verb):
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        refused(f"{verb} model.pt2", "out: .*too large")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def test_wrong_sidecars(refused, text, folder):
    (sidecar,) = folder.glob("*.safetensors")
    data = sidecar.read_bytes()
    key = re.search(r'safetensors"\["(\w+)"', text)[1]
    for damaged in (data[:-8], data.replace(key.encode(), key[::-1].encode()), data.replace(b"F32", b"I32")):
        sidecar.unlink()
        sidecar.write_bytes(damaged)
        sidecar.rename("moved").rename(sidecar)
        refused("compile model.mlir", f"model.mlir: the sidecar .*{sidecar.name} does not match")
    sidecar.unlink()
    refused("compile model.mlir", f"model.mlir: cannot read the sidecar .*{sidecar.name}: No such file")


def test_a_sidecar_cannot_lie_outside_the_folder(refused, text, folder):
    (sidecar,) = folder.glob("*.safetensors")
    Path("inner").mkdir()
    Path("inner/link").symlink_to(sidecar)
    for name in (f"../{sidecar.name}", str(sidecar), "link"):
        Path("inner/model.mlir").write_text(text.replace(sidecar.name, name))
        refused("compile inner/model.mlir", "inner/model.mlir:3.*lies outside the folder")


def test_wrong_ir(refused, text):
    lines = text.splitlines()
    gate = next(index for index, line in enumerate(lines) if "aten.tanh" in line)
    for wrong, cause in [
        ("", "bad.mlir: the file is empty"),
        ("builtin.module {}", "no function"),
        (text[: len(text) // 2], r"bad.mlir:\d+"),
        (text.replace("aten.tanh", "aten.tanhh"), "aten.tanhh"),
        (text.replace("dim = 1", "dim = 5"), "aten.argmax .*not valid: axis 5 is out of range"),
        ("\n".join([*lines[:2], lines[gate], *lines[2:gate], *lines[gate + 1 :]]), "bad.mlir"),
        (re.sub(r'"[^"]*safetensors"\["\w+"\]', "elided", text), "printed without its weights"),
        ("builtin.module {" * 5000, "nested too deeply"),
    ]:
        Path("bad.mlir").write_text(wrong)
        refused("compile bad.mlir", cause)
    Path("bad.mlir").write_text(text, encoding="utf-16")
    refused("compile bad.mlir", "bad.mlir: this is not UTF-8")


def test_limits(refused, text, monkeypatch):
    monkeypatch.setattr(program, "MAX_NODES", 5)
    refused("compile model.pt2", "model.pt2: .*the limit is 5")
    with open("huge.mlir", "wb") as huge:
        huge.truncate(MAX_TEXT_BYTES + 1)
    refused("compile huge.mlir", "huge.mlir: the text is over the limit of 64 MB")


def test_ir_as_other_editors_save_it(command, text):
    command("compile model.mlir --no-debug-info")
    accented = "// modèle réglé\n" + text.replace('"gate"', '"porte_fermée"')
    Path("saved.mlir").write_text(accented, encoding="utf-8-sig", newline="\r\n")
    assert command("compile saved.mlir --no-debug-info").code == 0
    assert Path("saved.pte").read_bytes() == Path("model.pte").read_bytes()
    command("import saved.mlir -o again.mlir")
    assert "porte_fermée" in Path("again.mlir").read_text()
    Path("escaped.mlir").write_text(text.replace('"gate"', '"porte_ferm\\C3\\A9e"'))  # as xdsl-opt prints it
    for name in ("saved", "again", "escaped"):
        assert "porte_fermée" in command(f"explain {name}.mlir").out
