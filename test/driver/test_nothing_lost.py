"""No command and no save costs the user a file, its contents or its privacy."""

import json
import os
import shutil
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from torch import nn

import xdsl_xnnpack
from support import assert_close
from xdsl_xnnpack import CompileError
from xdsl_xnnpack.emitter import weights_file
from xdsl_xnnpack.recipes import tokenizer_folder
from xdsl_xnnpack.transforms.convolution.timings import Timings

X = torch.randn(4, 16)


def files():
    return {each: each.read_bytes() for each in Path().rglob("*") if each.is_file()}


def test_no_output_replaces_an_input_or_another_output(folder, command):
    torch.save((X,), "small.inputs.pt")
    torch.save([(X,)], "batches.pt")
    Path("times.json").write_text(json.dumps({"version": 1, "profile": "neon", "cpu": "any"}))
    Path("checkpoint").mkdir()
    Path("checkpoint/config.json").write_text("{}")
    assert not command("compile model.pt2 --quantize int8-dynamic --weights model.ptd --save-plan plan.json").code
    assert not command("import model.pt2 -o 00-import.mlir").code
    (sidecar,) = Path().glob("*.safetensors")
    Path("link").symlink_to("model.pt2")
    os.link("model.pt2", "twin")
    before = files()
    for line in (
        "compile model.pt2 -o link",
        "compile model.pt2 -o twin",
        "compile model.pt2 --quantize plan.json -o plan.json",
        "compile model.pt2 --quantize plan.json --save-plan plan.json",
        "compile model.pt2 --quantize int8 --calibration batches.pt -o batches.pt",
        "compile model.pt2 --target neon --tuning-file times.json -o times.json",
        "compile model.pt2 --verify --inputs small.inputs.pt -o small.inputs.pt",
        f"compile 00-import.mlir -o {sidecar}",
        f"import 00-import.mlir -o {sidecar}",
        "compile checkpoint -o checkpoint/config.json",
        "verify model.pt2 --reproducer model.pt2",
        "verify model.pt2 --inputs small.inputs.pt --reproducer small.mlir",
        "explain model.pt2 --quantize plan.json --html plan.json",
        "run model.pte --inputs small.inputs.pt -o small.inputs.pt",
        "run model.pte -o model.ptd",
    ):
        code, _, error = command(line)
        assert code == 1 and "would replace the input" in error, line
    for line in (
        "compile model.pt2 --quantize int8-dynamic -o new.pte --weights both --save-plan checkpoint/../both",
        "compile model.pt2 -o new.pte --weights new.pte.debug",
        "compile model.pt2 --tune --tuning-file new.pte -o new.pte",
    ):
        code, _, error = command(line)
        assert code == 1 and "two outputs would go to the same file" in error, line
    assert "might replace it" in command("compile 00-import.mlir --dump-ir .").err
    assert files() == before


def test_a_result_spares_the_files_that_it_came_from(folder, monkeypatch):
    xdsl_xnnpack.QuantizationPlan("int8-dynamic").save("plan.json")
    result, before = xdsl_xnnpack.compile({"forward": "model.pt2"}, quantize="plan.json"), files()
    monkeypatch.chdir(folder.parent)
    for name in ("model.pt2", "plan.json"):
        with pytest.raises(CompileError, match=f"would replace the input {name}"):
            result.save(folder / name)
    with pytest.raises(CompileError, match="would replace the input"):
        result.verify(reproducer=folder / "model.pt2")
    monkeypatch.chdir(folder)
    assert files() == before


def test_a_users_file_where_the_debug_file_goes(folder, command):
    Path("model.pte.debug").write_text("notes")
    assert "model.pte.debug is in the way" in command("compile model.pt2").err
    assert not command("compile model.pt2 --no-debug-info").code and Path("model.pte.debug").read_text() == "notes"


def test_private_files_stay_private(folder, net):
    for name in ("a.pte", "a.mlir"):
        Path(name).touch(0o600)
    Path("a.ptd").touch()
    Path("a.ptd").chmod(0o640)
    result = xdsl_xnnpack.compile(net, (X,))
    result.save("a.pte", weights="a.ptd")
    xdsl_xnnpack.save_ir(result.module, "a.mlir")
    modes = {each.suffix: each.stat().st_mode & 0o777 for each in Path().glob("a.*")}
    assert modes == {".pte": 0o600, ".debug": 0o600, ".ptd": 0o640, ".mlir": 0o600, ".safetensors": 0o600}


def test_a_loaded_model_outlives_its_files(folder):
    model, tokens = nn.Sequential(nn.Embedding(400, 16), nn.Linear(16, 4)), torch.tensor([5, 399])
    result = xdsl_xnnpack.compile(model, (tokens,))
    result.save("whole.pte")
    result.save("apart.pte", weights="apart.ptd")
    loaded = [xdsl_xnnpack.load(name) for name in ("whole.pte", "apart.pte")]
    for each in map(Path, ("whole.pte", "apart.pte", "apart.ptd")):
        each.write_bytes(bytes(each.stat().st_size))
    for each in loaded:
        assert_close(each(tokens), model(tokens).detach())


def test_damaged_weights_are_refused_and_then_repaired(folder, net):
    result = xdsl_xnnpack.compile(net, (X,))
    result.save("a.pte", weights="a.ptd")
    whole, row = Path("a.ptd").read_bytes(), net.first.weight[3].detach().numpy().tobytes()
    Path("a.ptd").write_bytes(whole.replace(row, row[::-1]))
    with pytest.raises(ValueError, match=r"a\.ptd: the program's weights are damaged"):
        xdsl_xnnpack.load("a.pte")
    result.save("b.pte", weights="a.ptd")
    assert Path("a.ptd").read_bytes() == whole


def test_a_sidecar_is_not_replaced_and_its_damage_is_found(folder, net):
    _, sidecar = xdsl_xnnpack.save_ir(xdsl_xnnpack.import_model(net, (X,)), "a.mlir")
    with pytest.raises(CompileError, match="would replace the input"):
        xdsl_xnnpack.save_ir(xdsl_xnnpack.import_model("a.mlir"), sidecar)
    sidecar.write_bytes(sidecar.read_bytes()[:-4] + bytes(4))
    with pytest.raises(CompileError, match=r"the sidecar .* is damaged"):
        xdsl_xnnpack.compile("a.mlir")


def overlapping(monkeypatch, owner, name, first, second):
    """Starts `second` when `first` has read the file and is about to write it, and gives it the time to overtake."""
    original, other = getattr(owner, name), threading.Thread(target=second)

    def paused(*arguments):
        monkeypatch.setattr(owner, name, original)
        other.start()
        other.join(0.5)
        return original(*arguments)

    monkeypatch.setattr(owner, name, paused)
    first()
    other.join()


def test_two_saves_into_one_ptd_at_once(folder, monkeypatch):
    models = nn.Linear(16, 8), nn.Linear(16, 8)
    first, second = (xdsl_xnnpack.compile(each, (X,)) for each in models)
    overlapping(monkeypatch, weights_file, "write", lambda: first.save("0.pte", "w"), lambda: second.save("1.pte", "w"))
    for at, model in enumerate(models):
        assert_close(xdsl_xnnpack.load(f"{at}.pte")(X), model(X).detach())
    assert not list(Path().glob(".*"))


def test_two_runs_add_to_one_tuning_file_at_once(folder, monkeypatch):
    def add(layer):
        with Timings.editing(Path("times.json"), "any") as timings:
            timings.layers[layer] = {"Direct()": 1.0}

    overlapping(monkeypatch, Timings, "write", lambda: add("a"), lambda: add("b"))
    assert Timings.read(Path("times.json")).layers.keys() == {"a", "b"}


def test_the_tokenizers_folder_keeps_what_the_user_put_there(folder):
    def save(**contents):
        def save_pretrained(target):
            for name, text in contents.items():
                Path(target, name).write_text(text)

        recipe = SimpleNamespace(companions=[SimpleNamespace(save_pretrained=save_pretrained)])
        with tokenizer_folder.saved_with(recipe, Path("t")):
            pass
        return {each.name: each.read_text() for each in Path("t").iterdir() if not each.suffix}

    save(words="old", template="old")
    Path("t/own").write_text("mine")
    assert save(words="new") == {"words": "new", "own": "mine"}
    with pytest.raises(CompileError, match="own may be your own"):
        save(words="newer", own="theirs")
    Path("t/words").write_text("edited")
    with pytest.raises(CompileError, match="words was edited"):
        save(words="new")
    assert save(other="new") == {"other": "new", "words": "edited", "own": "mine"}


def test_xdsl_opt_spares_its_input(folder):
    from xdsl.xdsl_opt_main import xDSLOptMain

    shutil.copy("model.pt2", "copy")
    with pytest.raises(CompileError, match="would replace the input"):
        xDSLOptMain(args=["model.pt2", "-p", "aten-to-xnnpack-pipeline", "-t", 'pte{path="model.pt2"}']).run()
    assert Path("model.pt2").read_bytes() == Path("copy").read_bytes()


@pytest.mark.parametrize("kept, fault", [(2044, None), (1044, "1,000 of its 2,000"), (1045, "1,001 of its 2,000")])
def test_a_recording_that_is_cut_short(folder, kept, fault):
    from scipy.io import wavfile

    from xdsl_xnnpack.runtime.generation.audio import waveform_for

    speech = {"forward": (nn.Tanh(), (torch.zeros(1000),))}
    model = xdsl_xnnpack.load(xdsl_xnnpack.compile(speech, constant_methods={"sampling_rate": 8000}).buffer)
    wavfile.write("a.wav", 8000, torch.ones(1000, dtype=torch.int16).numpy())
    data = Path("a.wav").read_bytes()[:kept]
    Path("a.wav").write_bytes(data)
    if fault:
        with pytest.raises(ValueError, match=rf"a\.wav is cut short: it holds {fault} bytes"):
            waveform_for(model, "a.wav")
    else:
        Path("piped.wav").write_bytes(data[:40] + b"\xff" * 4 + data[44:])
        assert len(waveform_for(model, "a.wav")) == len(waveform_for(model, "piped.wav")) == 1000
