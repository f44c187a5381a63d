"""The command, the function and IR from any stage give the same bytes, as the IR carries all that was decided."""

import json
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest
import torch
from torch import nn

import xdsl_xnnpack
from support import assert_close, export, function, run_file
from xdsl_xnnpack import CompileError, compile, import_model, save_ir
from xdsl_xnnpack.decide import search, tuning
from xdsl_xnnpack.targets import cpus

XDSL_OPT = Path(sysconfig.get_path("scripts"), "xdsl-opt")


def image_model():
    convolutions = nn.Conv2d(4, 32, 3), nn.BatchNorm2d(32), nn.ReLU(), nn.Conv2d(32, 32, 3), nn.GELU("tanh")
    return nn.Sequential(*convolutions, nn.Flatten(), nn.Linear(32 * 36, 64), nn.LayerNorm(64), nn.Linear(64, 8)).eval()


def images(count):
    return [torch.randn(1, 4, 10, 10, generator=torch.Generator().manual_seed(seed)) for seed in range(count)]


def stages(folder):
    return sorted(Path(folder).glob("*.mlir"))


def differing(result, files):
    return [each.name for each in files if compile(each).buffer != result.buffer]


@pytest.fixture
def saved(tmp_path, monkeypatch):
    """The working directory, with model.pt2 and batches.pt."""
    monkeypatch.chdir(tmp_path)
    torch.export.save(export(image_model(), images(1)), "model.pt2")
    torch.save(images(8), "batches.pt")


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ("", {}),
        (
            "--target arm64 --runtime 1.4 --optimize size --exact-nonfinite --debug-info",
            dict(target="arm64", runtime="1.4", optimize="size", exact_nonfinite=True, debug_info=True),
        ),
        ("--target arm64 --precision fp16", dict(target="arm64", precision="fp16")),
        ("--quantize int4 --quantize-exclude 8", dict(quantize="int4", quantize_exclude="8")),
        ("--quantize int8 --calibration batches.pt", dict(quantize="int8", calibration=images(8))),
    ],
    ids=["default", "options", "fp16", "int4", "calibrated"],
)
def test_every_way_gives_the_same_bytes(saved, command, flags, keywords):
    result = compile("model.pt2", **keywords)
    assert command(f"compile model.pt2 --dump-ir stages {flags}").code == 0
    assert command(f"import model.pt2 {flags}").code == 0
    assert Path("model.pte").read_bytes() == result.buffer
    shutil.move("stages", "moved")
    assert not differing(result, [Path("model.mlir"), *stages("moved")])
    assert compile(result.module).buffer == result.buffer
    for each in stages("moved")[::8]:
        assert compile(each, **keywords).buffer == result.buffer, "the same options again are no conflict"


def test_what_was_measured_is_not_measured_again(saved, monkeypatch):
    monkeypatch.setattr(search, "_TIMING_SECONDS", 0.01)
    for name, value in {"_LAYER_SECONDS": 0.01, "_MODEL_SECONDS": 0.01, "_LEAST_GAIN": -1e9}.items():
        monkeypatch.setattr(tuning, name, value)
    keywords = dict(quantize="auto", max_error=0.003, calibration=images(8), tune=True, tuning_file="times.json")
    result = compile("model.pt2", dump_ir="stages", **keywords)
    Path("times.json").unlink()
    monkeypatch.setattr(search, "Search", None)
    monkeypatch.setattr(tuning.Tuner, "run", None)
    assert not differing(result, stages("stages")[::5])
    again = compile("stages/00-import.mlir", **keywords)
    assert (again.buffer, again.plan) == (result.buffer, result.plan)


def test_measured_times_ride_with_the_ir(tmp_path):
    program = export(nn.Conv2d(32, 32, 3, padding=1), [torch.randn(1, 32, 12, 12)])
    layer = "batch=1 image=12x12 size=12x12 inputs=32 outputs=32 groups=1 kernel=3x3 stride=1x1 dilation=1x1 before=1x1"

    def times(im2col):
        layers = {f"{layer} is_planar=True": {"Direct()": 100, "Im2col()": im2col}}
        (tmp_path / "t.json").write_text(json.dumps({"version": 1, "profile": "neon", "cpu": "any", "layers": layers}))
        return tmp_path / "t.json"

    result = compile(program, target="neon", tuning_file=times(50), dump_ir=tmp_path / "tuned")
    assert result.buffer != compile(program, target="neon", dump_ir=tmp_path / "plain").buffer
    assert not differing(result, stages(tmp_path / "tuned"))
    for file in (stages(tmp_path / "tuned")[0], stages(tmp_path / "plain")[-1]):
        with pytest.raises(CompileError, match="conflicts with tuning"):
            compile(file, tuning_file=times(200))


def test_constants_keep_their_identity_and_their_sums(tmp_path):
    """Equal weights that are two, a filled one that two methods share, and one that lies transposed in memory."""

    def forward(self, x):
        hidden = (self.norm(x) @ self.transposed) * self.filled
        return (hidden + self.one).erf() * self.twin

    one, norm = torch.randn(96), nn.LayerNorm(128)
    nn.init.normal_(norm.bias)
    parts = dict(norm=norm, transposed=torch.randn(128, 96), filled=torch.full((2, 96), 3.0), one=one, twin=one.clone())
    program = export(function(forward, **parts), [torch.randn(2, 128)])
    result = compile({"a": program, "b": program}, dump_ir=tmp_path)
    assert " alias 1 " in stages(tmp_path)[0].read_text()
    assert not differing(result, stages(tmp_path))


def test_the_host_is_the_one_that_made_the_ir(saved, monkeypatch):
    result = compile("model.pt2", dump_ir="stages")
    other = next(each for each in cpus.FAMILIES[cpus.host_family()] if each != cpus.resolve("host").name)
    monkeypatch.setattr(cpus, "_host", lambda: other)
    again = compile("stages/00-import.mlir")
    assert (again.buffer, again.report.target) == (result.buffer, result.report.target)


@pytest.mark.parametrize(
    ("flag", "named"),
    [
        ("--target host", "target='arm64'"),
        ("--target x86-64", "target='arm64'"),
        ("--runtime 1.4", "runtime='1.5'"),
        ("--optimize speed", "optimize='size'"),
        ("--exact-nonfinite", "exact_nonfinite=False"),
        ("--precision fp16", "precision='model'"),
        ("--no-quantize-embeddings", "quantize_embeddings=True"),
        ("--quantize int4", "a plan of its own"),
        ("--quantize int8-dynamic --calibration batches.pt", "a plan of its own"),
    ],
)
def test_a_flag_that_conflicts_is_an_error(saved, command, flag, named):
    save_ir(compile("model.pt2", target="arm64", optimize="size", quantize="int8-dynamic").module, "last.mlir")
    code, _, err = command(f"compile last.mlir {flag}")
    assert code == 1 and named in err and "conflicts" in err and not Path("last.pte").exists()


def test_imported_ir_takes_any_option_and_lowered_ir_no_scheme(saved):
    save_ir(import_model("model.pt2"), "model.mlir")
    keywords = dict(target="arm64", quantize="int4")
    assert compile("model.mlir", **keywords).buffer == compile("model.pt2", **keywords).buffer
    with pytest.raises(CompileError, match="has been quantized or lowered"):
        compile(compile("model.mlir").module, quantize="int4")


def test_edited_ir_gets_every_pass_again(tmp_path):
    x = torch.randn(4, 8)
    save_ir(compile(function(torch.erf), (x,)).module, path := tmp_path / "model.mlir")
    path.write_text(path.read_text().replace("aten.erf", "aten.silu"))  # which has no kernel
    assert_close(run_file(compile(path).buffer, [(x,)])[0], [nn.functional.silu(x)])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('runtime = "1.5"', 'runtime = "0.1"', "in the module's options, runtime must be one of"),
        ('runtime = "1.5"', "kernel = 3", "unknown option 'kernel'"),
        ('scheme = "int4"', 'scheme = "int3"', "prim.plan is not valid"),
    ],
)
def test_attributes_that_an_edit_broke(saved, old, new, message):
    save_ir(import_model("model.pt2", runtime="1.5", quantize="int4"), path := Path("model.mlir"))
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(CompileError, match=message):
        compile(path)


def test_calibration_data_lies_apart_and_goes_once_it_is_used(saved):
    keywords = dict(quantize="int8", calibration=list(torch.cat(images(9))[:8].split(1)))
    result = compile("model.pt2", dump_ir="stages", **keywords)
    (data,) = Path("stages").glob("calibration.*.pt")
    assert images(9)[8].numpy().tobytes() not in data.read_bytes(), "not what lies beside a view"
    assert [each.suffix for each in save_ir(result.module, "last.mlir")] == [".mlir", ".safetensors"]
    data.unlink()
    with pytest.raises(CompileError, match=r"calibration\.\w+\.pt.*keep that data beside"):
        compile("stages/00-import.mlir")
    assert compile("stages/00-import.mlir", **keywords).buffer == result.buffer


def test_xdsl_opt_goes_on_from_a_stage_and_refuses_a_conflict(saved):
    result = compile("model.pt2", target="arm64", quantize="int8", calibration=Path("batches.pt"), dump_ir="stages")
    Path("other").mkdir()
    (start,) = Path("stages").glob("06-*.mlir")
    subprocess.run([XDSL_OPT, start, "-p", "decompose", "--print-debuginfo", "-o", "other/next.mlir"], check=True)
    shutil.rmtree("stages")
    assert "decompose-var,decompose" in Path("other/next.mlir").read_text()
    assert compile("other/next.mlir").buffer == result.buffer
    whole = [XDSL_OPT, "other/next.mlir", "-t", 'pte{path="model.pte"}', "-p"]
    subprocess.run([*whole, "aten-to-xnnpack-pipeline"], check=True)
    assert Path("model.pte").read_bytes() == result.buffer
    refused = subprocess.run([*whole, "decompose{target=neon}"], capture_output=True, text=True)
    assert refused.returncode and "conflicts with target='neon'" in refused.stderr


def test_the_plan_of_ir_can_be_saved(saved, command):
    save_ir(import_model("model.pt2"), "float.mlir")
    save_ir(import_model("model.pt2", quantize="int4"), "small.mlir")
    assert [command(f"compile {each}.mlir --save-plan plan.json").code for each in ("float", "small")] == [2, 0]
    assert xdsl_xnnpack.QuantizationPlan.load("plan.json") == compile("model.pt2", quantize="int4").plan


def test_the_result_has_the_options_that_counted(saved):
    result = compile(xdsl_xnnpack.import_model("model.pt2", target="arm64"), optimize="size")
    assert (result.options.target, result.options.optimize, result.options.runtime) == ("arm64", "size", "1.5")
