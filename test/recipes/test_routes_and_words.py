"""Embedders with a `Router`, and those that read whole words, from the text on, against `encode`."""

import json

import pytest
import sentence_transformers as st
import torch
from sentence_transformers.sentence_transformer import modules

import xdsl_xnnpack
from support import assert_close
from support.checkpoints import edit
from support.families import FAMILIES, WORDS
from xdsl_xnnpack import CompileError

TEXTS = ["The river, the RAIN and time.", "bread bread (sea) time", "École", "the a unknown", "hill"]
PROMPTS = {"query": "find: "}


def _require_like_encode(folder, keywords, **options):
    result = xdsl_xnnpack.compile(folder / "m", batch=8, **options)
    result.save(folder / "m.pte")
    library, predictor = (
        st.SentenceTransformer(str(folder / "m"), device="cpu"),
        xdsl_xnnpack.Predictor(folder / "m.pte"),
    )
    for name in (None, "query"):
        expected = library.encode(TEXTS, prompt_name=name, convert_to_tensor=True, **keywords)
        assert_close(predictor(TEXTS, prompt_name=name), expected)
    assert result.verify().library == "sentence-transformers"


@pytest.mark.parametrize("family", ["word vectors with an LSTM", "bag of words"])
def test_whole_words(family, tmp_path):
    FAMILIES["sentence-embedding"][family](tmp_path / "m")
    _require_like_encode(tmp_path, {}, context=64)


def test_a_word_that_counts_once(tmp_path):
    steps = [modules.BoW(WORDS, {"bread": -2.0}, cumulative_term_frequency=False)]
    st.SentenceTransformer(modules=steps, device="cpu", prompts=PROMPTS).save(str(tmp_path / "m"), None, False)
    _require_like_encode(tmp_path, {})


@pytest.mark.parametrize("route", [None, "query"])
def test_a_file_takes_one_route(route, tmp_path):
    FAMILIES["sentence-embedding"]["Router"](tmp_path / "m")
    _require_like_encode(tmp_path, {"task": route} if route else {}, route=route)


def test_a_router_after_the_pooling(tmp_path):
    words = modules.WordEmbeddings(modules.tokenizer.WhitespaceTokenizer(WORDS), torch.randn(len(WORDS), 8))
    router = modules.Router.for_query_document([modules.Dense(8, 4)], [modules.Dense(8, 4)])
    library = st.SentenceTransformer(modules=[words, modules.Pooling(8), router], device="cpu", prompts=PROMPTS)
    library.save(str(tmp_path / "m"), None, False)
    _require_like_encode(tmp_path, {"task": "query"}, route="query")


def test_what_a_router_may_not_have(tmp_path):
    FAMILIES["sentence-embedding"]["Router"](tmp_path)
    with pytest.raises(CompileError, match=r"no route 'image'; name one .*: query, document"):
        xdsl_xnnpack.compile(tmp_path, route="image")
    with pytest.raises(CompileError, match="it has no Router step"):
        xdsl_xnnpack.compile(tmp_path / "plain", task="sentence-embedding", route="query")
    saved = json.loads((file := tmp_path / "router_config.json").read_text())
    for settings, message in [
        ({"types": saved["types"] | {"query_0_StaticEmbedding": "own.Table"}}, r"has a own\.Table step"),
        ({"types": saved["types"] | {"more": "sentence_transformers.Anything"}}, "more, which is on no route"),
        ({"parameters": {"route_mappings": {"(None, 'text')": "query"}}}, "route_mappings"),
        ({"parameters": {"allow_empty_key": False}}, "no default route"),
    ]:
        edit(file, **saved | settings)
        with pytest.raises(CompileError, match=message):
            xdsl_xnnpack.compile(tmp_path)
