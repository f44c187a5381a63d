"""Choosing what is quantized, and how: exclusions, schemes by module, and saved plans."""

import json

import pytest
import torch
from torch import nn

import xdsl_xnnpack
from support import assert_close, export, run_file
from xdsl_xnnpack import CompileError, QuantizationPlan


class Filterbank(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("bands", torch.rand(32, 32))

    def forward(self, x):
        return (x.square() @ self.bands).log()


class Pointwise(nn.Conv1d):
    pass


class Speech(nn.Module):
    def __init__(self):
        super().__init__()
        self.früh, self.mix, self.head = Filterbank(), Pointwise(8, 8, 1), nn.Linear(32, 32)
        self.blocks = nn.Sequential(nn.Linear(32, 32), nn.GELU(), nn.Linear(32, 32))

    def forward(self, x):
        features = self.früh(x)
        return features, self.head(self.head(self.blocks(self.mix(features))).tanh())


ALL = {"früh", "mix", "blocks.0", "blocks.2", "head", "head#2"}
BATCHES = [torch.randn(1, 8, 32, generator=torch.Generator().manual_seed(seed)) for seed in range(8)]


@pytest.fixture(scope="module")
def program():
    return export(Speech().eval(), (BATCHES[0],))


def schemes(result):
    return {each.name: each.scheme for each in result.report.layers}


@pytest.mark.parametrize(
    ("exclude", "in_float"),
    [
        ("früh", {"früh"}),
        (["blocks"], {"blocks.0", "blocks.2"}),
        (["*.2", "forward:head"], {"blocks.2", "head", "head#2"}),
        (Filterbank, {"früh"}),
        ([nn.Conv1d], {"mix"}),
        (["Filterbank", nn.Sequential], {"früh", "blocks.0", "blocks.2"}),
        (Speech, ALL),
        ("forward", ALL),
    ],
)
def test_exclusions(program, exclude, in_float):
    result = xdsl_xnnpack.compile(program, quantize="int8-dynamic", quantize_exclude=exclude)
    assert schemes(result) == {name: "float" if name in in_float else "int8-dynamic" for name in ALL}


def test_an_excluded_front_end_is_exact(program):
    result = xdsl_xnnpack.compile(program, quantize="int8", calibration=BATCHES, quantize_exclude=Filterbank)
    assert_close(run_file(result.buffer, [(BATCHES[0],)])[0][0], program.module()(BATCHES[0])[0])
    features, rest = result.report.output_errors
    assert features.error < 1e-6 < rest.error and "output 1 of forward" in str(result.report)


def test_a_method_can_be_left_out():
    programs = {name: export(nn.Linear(8, 8), (torch.ones(1, 8),)) for name in ("encode", "decode")}
    result = xdsl_xnnpack.compile(programs, quantize="int8-dynamic", quantize_exclude="encode")
    assert [(each.method, each.scheme) for each in result.report.layers] == [
        ("encode", "float"),
        ("decode", "int8-dynamic"),
    ]


def test_schemes_by_module_of_which_the_most_specific_counts(program):
    by_module = {"blocks.2": "fp16", "blocks": "int4", "*": "int8-dynamic", Filterbank: "float"}
    result = xdsl_xnnpack.compile(program, quantize=by_module)
    assert schemes(result) == dict.fromkeys(ALL, "int8-dynamic") | {
        "früh": "float",
        "blocks.0": "int4",
        "blocks.2": "fp16",
    }
    assert "5 of 6 layers (3 int8-dynamic, 1 int4, 1 fp16)" in result.report.quantization


@pytest.mark.parametrize("scheme", ["int8", "int4"])
def test_a_saved_plan_gives_the_same_bytes_and_can_be_edited(program, scheme, tmp_path):
    first = xdsl_xnnpack.compile(program, quantize=scheme, calibration=BATCHES, quantize_exclude=Filterbank)
    first.plan.save(path := tmp_path / "plan.json")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert xdsl_xnnpack.compile(program, quantize=path, calibration=BATCHES).buffer == first.buffer
    plan = QuantizationPlan.load(path)
    plan.layers["forward"]["head#2"] = "float"
    edited = xdsl_xnnpack.compile(program, quantize=plan, calibration=BATCHES)
    assert schemes(edited) == schemes(first) | {"head#2": "float"}
    with pytest.raises(CompileError, match="made with calibration data"):
        xdsl_xnnpack.compile(program, quantize=plan)


@pytest.mark.parametrize(
    ("keywords", "kind", "message"),
    [
        ({"quantize": "int4", "quantize_exclude": "block"}, CompileError, "'block' matches no .*did you mean 'blocks'"),
        ({"quantize": "int4", "quantize_exclude": nn.LSTM}, CompileError, "LSTM' matches no method, module or class"),
        ({"quantize": "int4", "quantize_exclude": [3]}, TypeError, "a module's path or class"),
        ({"quantize_exclude": "head"}, ValueError, "an exclusion needs a scheme"),
        ({"quantize": {"head": "int3"}}, ValueError, "the scheme of head must be one of"),
        ({"quantize": {"tail": "int4"}}, CompileError, "'tail' matches no"),
        ({"quantize": QuantizationPlan(layers={"forward": {"head#3": "int4"}})}, CompileError, "'head#3' of forward"),
        ({"quantize": "int4", "max_error": 0.1}, ValueError, 'go with quantize="auto"'),
        ({"quantize": "auto", "calibration": BATCHES, "max_error": 0}, ValueError, "max_error must be a positive"),
        ({"quantize": "auto", "calibration": BATCHES, "metric": abs}, ValueError, "max_error must be a positive"),
        ({"quantize": False}, ValueError, "quantize must be one of"),
        ({"precision": "fp8"}, ValueError, "precision must be one of"),
    ],
)
def test_bad_requests_name_the_cause(program, keywords, kind, message):
    with pytest.raises(kind, match=message):
        xdsl_xnnpack.compile(program, **keywords)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "Expecting property name"),
        ("[]", '"version": 1'),
        (json.dumps({"version": 1, "layer": {}}), "unknown key 'layer'"),
        (json.dumps({"version": 1, "layers": {"head": "int4"}}), "layers must map each method"),
    ],
)
def test_a_damaged_plan_is_refused(text, message, tmp_path):
    (path := tmp_path / "plan.json").write_text(text)
    with pytest.raises(CompileError, match=f"plan.json: cannot read a quantization plan.*{message}"):
        QuantizationPlan.load(path)


def test_from_the_command_line(program, folder, command):
    torch.export.save(program, "speech.pt2")
    how = "--quantize int8-dynamic --quantize-module blocks int4 --quantize-exclude Filterbank"
    assert command(f"compile speech.pt2 {how} --save-plan plan.json").code == 0
    assert command("compile speech.pt2 --quantize plan.json -o again.pte").code == 0
    assert (folder / "again.pte").read_bytes() == (folder / "speech.pte").read_bytes()
    rows = [line.split() for line in command("explain speech.pt2 --quantize plan.json").out.splitlines()]
    assert [row[1] for row in rows if row[:1] == ["blocks.0"]][-1] == "int4"


def test_a_scheme_that_is_slower_than_float_is_said_to_be():
    def report(rows):
        return str(
            xdsl_xnnpack.compile(nn.Linear(512, 512), (torch.ones(rows, 512),), quantize="int4", target="avx2").report
        )

    assert "slower than in float" in report(256) and "slower than in float" not in report(1)
