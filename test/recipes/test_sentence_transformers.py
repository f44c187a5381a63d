"""Embedders and rerankers, from the saved tokenizer on, against `encode` and `predict`."""

import json
import shutil
from pathlib import Path

import pytest
import sentence_transformers as st
import torch
import transformers as t
from sentence_transformers.sentence_transformer import modules
from torch import nn

import xdsl_xnnpack
from support import assert_close, run_file
from support.checkpoints import LANGUAGE_MODELS, bert_config, byte_tokenizer, edit, saved, word_tokenizer
from xdsl_xnnpack import CompileError, MismatchError

TEXTS = ["Über the Hill", "a<end>b", " the", "Longer than any context here. " * 9]
SETTINGS, OVERALL = "sentence_bert_config.json", "config_sentence_transformers.json"


def _embedder(folder, *steps, tokenizer=None, config=None, pooling=None, **settings):
    saved(folder / "plain", t.AutoModel, config or bert_config(), tokenizer or byte_tokenizer(model_max_length=24))
    steps = modules.Transformer(str(folder / "plain")), pooling or modules.Pooling(64), *steps
    st.SentenceTransformer(modules=list(steps), device="cpu", **settings).save(str(folder / "m"), None, False)
    return folder / "m"


def _in_an_app(result, folder, texts, **tokenizing):
    result.save(folder / "out.pte")
    tokenizer = t.AutoTokenizer.from_pretrained(folder / "out.tokenizer")
    names = [each.name for each in xdsl_xnnpack.load(result.buffer).methods["forward"].signature.inputs]
    coded = [tokenizer([each], truncation=True, return_tensors="pt", **tokenizing) for each in texts]
    return torch.cat([got for (got,) in run_file(result.buffer, [tuple(map(each.get, names)) for each in coded])])


def _encoded(folder, texts):
    library = st.SentenceTransformer(str(folder), device="cpu", local_files_only=True)
    return torch.cat([library.encode([each], convert_to_tensor=True) for each in texts])


def test_steps_case_prompt_length_and_width(tmp_path):
    """A tokenizer class that builds its own normalizer, and a prompt that is left out of the pooling."""
    pooling = modules.Pooling(64, modules.Pooling.POOLING_MODES, include_prompt=False)
    steps = modules.Dense(384, 20), modules.LayerNorm(20), modules.Normalize()
    settings = dict(prompts={"query": "Find: "}, default_prompt_name="query", truncate_dim=12)
    folder = _embedder(tmp_path, *steps, tokenizer=word_tokenizer(model_max_length=24), pooling=pooling, **settings)
    edit(folder / SETTINGS, do_lower_case=True)
    result = xdsl_xnnpack.compile(folder)
    assert_close(_in_an_app(result, tmp_path, [*TEXTS, ""]), _encoded(folder, [*TEXTS, ""]))
    assert json.loads((tmp_path / "out.tokenizer/tokenizer.json").read_bytes())["truncation"]["max_length"] == 24
    assert not any(str(tmp_path) in each.read_text() for each in (tmp_path / "out.tokenizer").rglob("*.*"))
    assert result.verify().library == "sentence-transformers"

    result._source.recipe.companions[0].tokenizer.backend_tokenizer.normalizer = None
    with pytest.raises(MismatchError, match="the file differs from sentence-transformers"):
        result.verify()


def test_a_prompt_whose_last_space_joins_the_text(tmp_path):
    tokenizer = byte_tokenizer(merges=[("Ġ", "a")], model_max_length=24)
    folder = _embedder(tmp_path, tokenizer=tokenizer, prompts={"query": "find: "}, default_prompt_name="query")
    result = xdsl_xnnpack.compile(folder)
    assert_close(_in_an_app(result, tmp_path, TEXTS), _encoded(folder, TEXTS))
    with pytest.raises(RuntimeError, match="the text is empty"):
        xdsl_xnnpack.load(result.buffer)(*torch.zeros(2, 1, 1, dtype=torch.long))


def test_a_weighted_mean_after_padding(tmp_path):
    tokenizer, pooling = byte_tokenizer(padding_side="left", model_max_length=24), modules.Pooling(64, "weightedmean")
    config = LANGUAGE_MODELS["llama"]()
    config.num_hidden_layers = 1
    folder = _embedder(tmp_path, tokenizer=tokenizer, config=config, pooling=pooling)
    got = _in_an_app(xdsl_xnnpack.compile(folder), tmp_path, TEXTS, padding="max_length")
    assert_close(got, _encoded(folder, TEXTS))


def test_a_language_model_is_pooled_by_its_last_token(tmp_path):
    config = LANGUAGE_MODELS["llama"]()
    config.num_hidden_layers, config.max_position_embeddings = 1, 600
    saved(tmp_path / "m", t.AutoModelForCausalLM, config, byte_tokenizer())
    result, texts = xdsl_xnnpack.compile(tmp_path / "m", task="sentence-embedding"), ["short", "past 512 tokens" * 50]
    assert_close(_in_an_app(result, tmp_path, texts), _encoded(tmp_path / "m", texts))


def test_a_reranker_gives_what_predict_does(tmp_path):
    saved(tmp_path / "plain", t.AutoModelForSequenceClassification, bert_config(num_labels=1), word_tokenizer())
    library = st.CrossEncoder(str(tmp_path / "plain"), device="cpu", max_length=24, local_files_only=True)
    library.save(str(tmp_path / "m"), None, False)
    result, pairs = xdsl_xnnpack.compile(tmp_path / "m"), [(TEXTS[0], each) for each in TEXTS]
    assert_close(_in_an_app(result, tmp_path, pairs)[:, 0], library.predict(pairs, convert_to_tensor=True))


@pytest.fixture(scope="module")
def plain_embedder(tmp_path_factory):
    return _embedder(tmp_path_factory.mktemp("embedder"), modules.Dense(64, 8, activation_function=nn.GELU()))


@pytest.mark.parametrize(
    "file, settings, message",
    [
        (OVERALL, {"model_type": "SparseEncoder"}, "no recipe for a SparseEncoder"),
        (OVERALL, {"whitening": True}, "has the setting whitening"),
        (OVERALL, {"model_type": "CrossEncoder", "activation_fn": "torch.seed"}, "activation_fn=torch.seed"),
        ("1_Pooling/config.json", {"pooling_mode_median": True}, "has the setting pooling_mode_median"),
        ("2_Dense/config.json", {"activation_function": "own.Tanh"}, "activation_function=own.Tanh"),
        (SETTINGS, {"processing_kwargs": {"text": {"max_length": 3}}}, "has the setting processing_kwargs"),
        (SETTINGS, {"model_args": {"weights_only": False}}, "has the setting weights_only"),
        (SETTINGS, {"config_args": {"attn_implementation": "some/kernel"}}, "attn_implementation=some/kernel"),
        ("config.json", {"num_hidden_layers": 3}, "it has no weights for encoder.layer.2"),
        ("adapter_config.json", {}, "it has an adapter"),
    ],
)
def test_what_is_not_known_is_refused_by_name(plain_embedder, tmp_path, file, settings, message):
    edit(shutil.copytree(plain_embedder, tmp_path / "m") / file, **settings)
    with pytest.raises(CompileError, match=message):
        xdsl_xnnpack.compile(tmp_path / "m")


def test_a_step_from_the_folder_is_not_imported(plain_embedder, folder, monkeypatch):
    listed = shutil.copytree(plain_embedder, folder / "m") / "modules.json"
    steps = json.loads(listed.read_text())
    listed.write_text(json.dumps([steps[0], steps[1] | {"type": "own.Pooling"}]))
    (folder / "m/own.py").write_text("open('ran', 'w').close()")
    monkeypatch.syspath_prepend(folder / "m")
    with pytest.raises(CompileError, match=r"has a own\.Pooling step"):
        xdsl_xnnpack.compile("m")
    assert not Path("ran").exists()
