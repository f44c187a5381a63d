"""Models and options that no recipe takes, and what saving leaves alone."""

import json
from pathlib import Path

import pytest
import transformers as t

import xdsl_xnnpack
from support.checkpoints import LANGUAGE_MODELS, bert_config, byte_tokenizer, saved


@pytest.fixture
def bert(folder):
    saved(folder / "bert", t.AutoModelForMaskedLM, bert_config(), byte_tokenizer())


@pytest.mark.parametrize(
    "arguments, code, message",
    [
        ("hf:./no/such/folder", 1, "no/such/folder: there is no such model on the hub or in a folder"),
        (".", 1, "Is a directory, and it has no config.json"),
        ("bert", 1, "bert: there is no recipe for a BertForMaskedLM"),
        ("bert --task text-classification", 1, "it has no weights for bert.pooler.dense.bias"),
        ("bert --task object-detection", 1, "transformers has no class for object-detection with a bert model"),
        ("bert --task sentence-embedding --context 41", 1, "41 tokens is more than the 40 that the model has"),
        ("bert --context 1", 2, "context must be a number of tokens from 2 to"),
        ("model.pt2 --context 8", 2, "task, context and trust_remote_code are for a model from the hub"),
    ],
)
def test_the_error_names_the_cause(bert, command, arguments, code, message):
    outcome = command(f"compile {arguments} -o out.pte")
    assert outcome.code == code and message in outcome.err and not Path("out.pte").exists()


def test_truncated_weights(folder, command):
    saved(folder / "m", t.AutoModelForCausalLM, LANGUAGE_MODELS["gpt2"]())
    weights = folder / "m/model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100])
    assert "m: its weights cannot be read" in command("compile m").err


def test_code_that_comes_with_a_model_does_not_run_unasked(folder, command):
    (folder / "m").mkdir()
    (folder / "m/own.py").write_text("open('ran', 'w').close()")
    (folder / "m/config.json").write_text(json.dumps({"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}))
    assert "--trust-remote-code" in command("compile m").err and not Path("ran").exists()


def test_saving_replaces_its_own_files_and_no_others(bert):
    result = xdsl_xnnpack.compile("bert", task="sentence-embedding")
    result.save("a.pte")
    Path("a.tokenizer/notes.txt").write_text("the user's")
    result.save("a.pte")
    assert Path("a.tokenizer/tokenizer.json").exists() and Path("a.tokenizer/notes.txt").exists()
    Path("b.tokenizer").mkdir()
    with pytest.raises(xdsl_xnnpack.CompileError, match=r"b\.tokenizer is in the way"):
        result.save("b.pte")
    assert [each.name for each in Path().glob("b.*")] == ["b.tokenizer"]
