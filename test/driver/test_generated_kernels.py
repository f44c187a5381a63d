"""What a user sees with kernels="generated". test/runtime/test_kernel_library.py has the errors of loading."""

import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
import torch
from torch import nn
from transformers import AutoModelForCausalLM
from xdsl.dialects import arith
from xdsl.passes import ModulePass

from support import assert_close, checkpoints
from xdsl_xnnpack import CompileError, MismatchError, compile, load
from xdsl_xnnpack.backends.generated import toolchain
from xdsl_xnnpack.decide import schedule_tuning, search, tuning
from xdsl_xnnpack.targets.cpus import host_family

GENERATED = {"kernels": "generated"}
ELSEWHERE = "arm64" if host_family() == "x86-64" else "x86-64"
HERE = Path(__file__).name


class Mixed(nn.Module):
    """Two generated kernels, with an op between them that only the runtime has."""

    def __init__(self):
        super().__init__()
        self.first, self.last = nn.Linear(16, 32), nn.Linear(32, 8)

    def forward(self, x):
        return self.last(self.first(x).relu().topk(32).values)


@dataclass(frozen=True)
class BreakRelu(ModulePass):
    name = "break-relu"

    def apply(self, ctx, op):
        for each in [each for each in op.walk() if isinstance(each, arith.MaximumfOp)]:
            each.result.replace_all_uses_with(each.lhs)


@pytest.fixture
def x():
    return torch.randn(4, 16)


@pytest.fixture
def mixed(tmp_path, monkeypatch, x):
    """Also as model.pt2, in the working directory."""
    monkeypatch.chdir(tmp_path)
    torch.export.save(torch.export.export(model := Mixed().eval(), (x,)), "model.pt2")
    return model


@pytest.fixture
def no_compiler(monkeypatch):
    def distribution(name, real=toolchain.metadata.distribution):
        return real("not-installed" if name == "ziglang" else name)

    monkeypatch.setattr(toolchain.metadata, "distribution", distribution)


def contents(folder):
    return {each.name: each.read_bytes() for each in Path(folder).iterdir()}


def test_a_saved_model_runs_with_its_folder(mixed, x):
    result = compile(mixed, (x,), **GENERATED)
    assert Path("m.kernels") in result.save("m.pte", weights="m.ptd")
    assert {"libm.so", "CMakeLists.txt", "program.c"} <= contents("m.kernels").keys()
    assert_close(load("m.pte", kernels="m.kernels")(x), mixed(x))


def test_the_folder_is_written_when_nothing_is_generated(mixed, x):
    assert "no kernels are generated for it: " in str(compile(mixed, (x,), target="sme", **GENERATED).report)
    result, x = compile(torch.nn.Tanh(), (x.double(),), **GENERATED), x.double()
    assert not result.report.needs_library
    result.save("m.pte")
    assert Path("m.kernels/libm.so").is_file()
    assert torch.equal(load("m.pte", kernels="m.kernels")(x), load("m.pte")(x))


def test_the_commands_show_each_kernel_with_its_lines(mixed, command):
    code, out, _ = command("compile model.pt2 --kernels generated --verify")
    assert code == 0 and "2 generated kernels" in out and "wrote model.kernels" in out
    assert "output: float32[4, 8]" in command("run model.pte --kernels model.kernels").out
    for line in ("explain model.pte", "explain model.pt2 --kernels generated --html page.html"):
        assert re.search(rf"linear.*kFLOP \(\S*{HERE}:\d+ in first", text := command(line).out)
        assert re.search(r"not generated, .*\n  1 x aten.topk: ", text)
    assert '"fused": "linear' in Path("page.html").read_text()
    assert HERE not in command("explain model.pte --json").out

    for line in ("profile model.pte --kernels model.kernels", "profile model.pt2 --kernels generated"):
        profile = json.loads(command(f"{line} --json --repeat 2").out)
        first, last = profile["by_kernel"]
        assert "in first" in first["sources"] and "in last" in last["sources"]
        assert first["share_of_peak"] == pytest.approx(first["gflops"] / profile["peak_gflops"])
        assert {row["name"]: row["count"] for row in profile["by_kind"]}["generated kernels"] == 2


def test_ir_of_each_stage_gives_the_same_file_and_sources(mixed, command):
    assert command("compile model.pt2 --kernels generated --dump-ir stages").code == 0
    shutil.move("stages", "moved")
    Path("again").mkdir()
    for stage in sorted(Path("moved").glob("*.mlir")):
        compile(stage).save("again/model.pte")
        assert Path("again/model.pte").read_bytes() == Path("model.pte").read_bytes(), stage.name
        assert contents("again/model.kernels") == contents("model.kernels"), stage.name


def test_nothing_that_is_written_names_a_folder(mixed, x, command):
    compile(mixed, (x,), dump_ir="stages", debug_info=True, **GENERATED).save("m.pte")
    assert command("explain model.pt2 --kernels generated --html page.html").code == 0
    files = [Path("page.html"), *Path().glob("m.pte*"), *Path("m.kernels").iterdir(), *Path("stages").iterdir()]
    assert not [each for each in files if bytes(Path(__file__).parent) in each.read_bytes()]


def test_verify_names_the_kernel_whose_loops_are_wrong(mixed, x):
    result = compile(mixed, (x,), passes={"lower-kernels-to-loops": BreakRelu()}, **GENERATED)
    finding = (
        r"(?s)arises in lower-kernels-to-loops.*first wrong op: aten.relu.*first wrong kernel: \w+, of aten.linear"
    )
    with pytest.raises(MismatchError, match=finding):
        result.verify(reproducer="small.mlir")


def test_kernels_for_another_machine_are_saved_and_not_run(mixed, command):
    code, _, err = command(f"verify model.pt2 --kernels generated --target {ELSEWHERE}")
    assert code == 1 and f"cannot run kernels that are generated for {ELSEWHERE}" in err
    assert command(f"compile model.pt2 --kernels generated --target {ELSEWHERE}").code == 0
    assert f"is built for {ELSEWHERE}" in command("run model.pte --kernels model.kernels").err


def test_a_missing_compiler_is_told_early_and_loses_nothing(mixed, x, no_compiler, command):
    Path("model.pte").write_text("old")
    code, _, err = command("compile model.pt2 --kernels generated --dump-ir stages")
    assert code == 1 and "pip install" in err and not Path("stages").exists()
    assert command("explain model.pt2 --kernels generated").code == 0
    with pytest.warns(UserWarning, match="need a C compiler"):
        result = compile(mixed, (x,), **GENERATED)
    with pytest.raises(CompileError, match="need a C compiler"):
        result.save("model.pte")
    assert Path("model.pte").read_text() == "old" and not Path("model.kernels").exists()


def test_a_folder_in_the_way_is_told_before_compiling(mixed, command):
    Path("model.kernels").mkdir()
    code, _, err = command("compile model.pt2 --kernels generated --dump-ir stages")
    assert code == 1 and "model.kernels is in the way" in err and not Path("stages").exists()


def test_a_language_model_generates_its_own_tokens(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    config = checkpoints.LANGUAGE_MODELS["llama"]()
    config.num_hidden_layers = 1
    checkpoints.saved(tmp_path / "llama", AutoModelForCausalLM, config, checkpoints.byte_tokenizer())
    code, out, err = command("compile llama --context 32 --kernels generated --verify")
    assert code == 0 and "generated kernels" in out and re.search(r"picks (\d+) of transformers' \1 ", out), err
    assert command("generate llama.pte Hello --max-tokens 4 --kernels llama.kernels").code == 0
    assert "--kernels llama.kernels" in command("generate llama.pte Hello").err


def test_torch_compile(mixed, x):
    with torch.no_grad():
        assert_close(torch.compile(mixed, backend="xdsl_xnnpack", options=GENERATED)(x), mixed(x))


def test_tuning_times_schedules_and_a_tuning_file_chooses_among_them(monkeypatch, tmp_path):
    monkeypatch.setattr(tuning, "_MODEL_SECONDS", 0)
    monkeypatch.setattr(schedule_tuning, "_TRIAL_SECONDS", 0)
    model, x, file = nn.Linear(40, 72), torch.randn(30, 40), tmp_path / "times.json"
    tuned = compile(model, (x,), tune=True, tuning_file=file, **GENERATED)
    assert tuned.report.tuning.startswith("tuned 1 of 1 generated kernels")
    assert compile(model, (x,), tuning_file=file, **GENERATED).buffer == tuned.buffer

    def with_ratio_of_others(ratio):
        data = json.loads(file.read_text())
        ((key, measured),) = data["kernels"].items()
        data["kernels"][key] = dict.fromkeys(measured, ratio)
        file.write_text(json.dumps(data))
        return compile(model, (x,), tuning_file=file, **GENERATED)

    plain, other = compile(model, (x,), **GENERATED), with_ratio_of_others(0.5)
    assert with_ratio_of_others(0.99).buffer == plain.buffer != other.buffer
    other.verify()


@pytest.mark.parametrize("target", ["host", ELSEWHERE])
def test_a_search_that_ends_in_float_has_generated_kernels(mixed, x, target, monkeypatch):
    monkeypatch.setattr(search, "_TIMING_SECONDS", 0)
    batches = [torch.randn_like(x) for _ in range(4)]
    result = compile(mixed, (x,), quantize="auto", calibration=batches, max_error=1e-5, target=target, **GENERATED)
    assert len(result.report.methods[0].generated.kernels) == 2
