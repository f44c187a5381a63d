"""Tuning. What is quickest differs between runs, so tests that expect a choice write the times themselves."""

import json
import subprocess

import pytest
import torch
from torch import nn

import xdsl_xnnpack
from support import assert_close, export, run_file
from xdsl_xnnpack import CompileError
from xdsl_xnnpack.decide import tuning
from xdsl_xnnpack.driver.cli import main
from xdsl_xnnpack.targets.cpus import host_family, resolve

LAYER = "batch=1 image=12x12 size=12x12 inputs=32 outputs=32 groups=1 kernel=3x3 stride=1x1 dilation=1x1 before=1x1 is_planar=True"  # noqa: E501


@pytest.fixture
def program():
    return export(nn.Conv2d(32, 32, 3, padding=1), [torch.randn(1, 32, 12, 12)])


def written(path, times, profile="neon", **more):
    path.write_text(json.dumps({"version": 1, "profile": profile, "cpu": "any", "layers": {LAYER: times}, **more}))
    return path


def layers(result):
    return [op.name for op in result.module.walk() if op.name.endswith(("conv2d", "connected"))]


def test_a_tuned_build_is_right_and_its_file_repeats_it(tmp_path, monkeypatch):
    monkeypatch.setattr(tuning, "_MODEL_SECONDS", 0.01)
    monkeypatch.setattr(tuning, "_HOPELESS", 100)  # so that each layer has candidates, whatever the CPU
    model = nn.Sequential(nn.Conv2d(8, 32, 3, 2), nn.ReLU(), nn.Conv2d(32, 64, 3)).eval()
    x, path = torch.randn(1, 8, 31, 31), tmp_path / "réglage.json"
    short = xdsl_xnnpack.compile(model, (x,), tune=True, tune_seconds=1e-6, tuning_file=path)
    assert "tuned 1 of 2 layers" in str(short.report)
    assert [key.split()[3] for key in json.loads(path.read_bytes())["layers"]] == ["inputs=32"], "the costlier first"

    result = xdsl_xnnpack.compile(model, (x,), tune=True, tuning_file=path)
    assert "tuned 2 of 2 layers" in str(result.report)
    assert_close(run_file(result.buffer, [(x,)])[0], model(x))

    monkeypatch.setattr(tuning, "Child", None)  # nothing is left to measure
    stored = path.read_bytes()
    for tune in (False, True):
        assert xdsl_xnnpack.compile(model, (x,), tune=tune, tuning_file=path).buffer == result.buffer
    assert path.read_bytes() == stored


@pytest.mark.parametrize(("time", "node"), [(90, "fully_connected"), (99, "conv2d")], ids=["quicker", "within noise"])
def test_measured_times_overrule_the_cost_model(program, tmp_path, time, node):
    path = written(tmp_path / "t.json", {"Direct()": 100, "Im2col()": time, "FromALaterRelease()": 1})
    assert layers(xdsl_xnnpack.compile(program, target="neon", tuning_file=path)) == [f"xnnpack.{node}"]


def test_choices_that_do_not_speed_up_the_whole_model_are_dropped(program, tmp_path, monkeypatch):
    slowest_wins = lambda child, p, found: {str(each): 1000 / each.work(p)["node"] for each in found}  # noqa: E731
    monkeypatch.setattr(tuning, "_microseconds", slowest_wins)
    monkeypatch.setattr(tuning.Child, "time", lambda self, files, inputs, seconds: [1.0, 1.1])
    path, plain = tmp_path / "t.json", xdsl_xnnpack.compile(program).buffer
    result = xdsl_xnnpack.compile(program, tune=True, tuning_file=path)
    assert result.buffer == plain and "the cost model's choices stay" in str(result.report)
    path.write_text(path.read_text().replace("false", "true"))
    assert xdsl_xnnpack.compile(program, tuning_file=path).buffer != plain


def test_a_tuning_file_does_not_undo_exact_nonfinite(program, tmp_path):
    path = written(tmp_path / "t.json", {"Direct()": 100, "Winograd(axis=0, points=4, inner=Direct())": 1})
    assert "xnnpack.depthwise_conv2d" in layers(xdsl_xnnpack.compile(program, target="neon", tuning_file=path))
    exact = xdsl_xnnpack.compile(program, target="neon", tuning_file=path, exact_nonfinite=True)
    assert layers(exact) == ["xnnpack.conv2d"]


def test_the_commands_read_a_file_as_an_editor_saves_it(program, tmp_path):
    path = written(tmp_path / "t.json", {"Direct()": 100, "Im2col()": 50})
    wanted = xdsl_xnnpack.compile(program, target="arm64", tuning_file=path)
    path.write_text(path.read_text().replace(", ", ",\n"), encoding="utf-8-sig", newline="\r\n")
    torch.export.save(program, tmp_path / "m.pt2")
    assert main(["compile", str(tmp_path / "m.pt2"), "--target", "arm64", "--tuning-file", str(path)]) == 0
    assert (tmp_path / "m.pte").read_bytes() == wanted.buffer
    xdsl_xnnpack.save_ir(xdsl_xnnpack.import_model(program), tmp_path / "m.mlir")
    command = [
        "xdsl-opt",
        tmp_path / "m.mlir",
        "-p",
        f'aten-to-xnnpack-pipeline{{target="arm64" tuning_file="{path}"}}',
    ]
    assert "xnnpack.fully_connected" in subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("tune", [False, True])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("notes", "this is not a tuning file"),
        ("[1]", "this is not a tuning file"),
        ('{"name": "another tool"}', "this is not a tuning file"),
        ('{"version": 2}', "has version 2; upgrade"),
        ('{"version": 1, "profile": "sme", "cpu": "", "layers": {"a": {"Direct()": 0}}}', "no measurement gives"),
        ('{"version": 1, "profile": "abacus", "cpu": ""}', "measured for the target abacus, and this build is for"),
    ],
)
def test_a_bad_file_is_refused_and_kept(program, tmp_path, text, message, tune):
    (path := tmp_path / "t.json").write_text(text)
    with pytest.raises(CompileError, match=message):
        xdsl_xnnpack.compile(program, tune=tune, tuning_file=path)
    assert path.read_text() == text


def test_bad_requests(program, tmp_path):
    other = "arm64" if host_family() == "x86-64" else "x86-64"
    with pytest.raises(ValueError, match=f"this machine, which is {resolve('host').name}, so it cannot tune for"):
        xdsl_xnnpack.compile(program, tune=True, target=other)
    with pytest.raises(ValueError, match="tune_seconds must be a positive number"):
        xdsl_xnnpack.compile(program, tune=True, tune_seconds=0)
    with pytest.raises(FileNotFoundError, match=r"missing\.json"):
        xdsl_xnnpack.compile(program, tuning_file=tmp_path / "missing.json")


def test_the_default_file_is_in_the_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(tuning.platformdirs, "user_cache_path", lambda *_, **__: tmp_path)
    result = xdsl_xnnpack.compile(nn.ReLU(), (torch.randn(3),), tune=True)
    (path,) = tmp_path.iterdir()
    assert result.report.tuning == f"tuned 0 of 0 layers; the cost model's choices stay; see {path}"
