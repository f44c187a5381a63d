"""`generate` under the settings that a model has saved, against transformers' own."""

import pytest
import torch
import transformers as t

import xdsl_xnnpack
from support.checkpoints import END, LANGUAGE_MODELS, VOCABULARY, byte_tokenizer, edit, saved
from xdsl_xnnpack import CompileError

PENALTIES = {"repetition_penalty": 1.5, "suppress_tokens": [*range(100, 200)]}
PROMPT = "The cat, the cat"


def _t5():
    sizes = dict(vocab_size=VOCABULARY, d_model=16, d_kv=8, d_ff=16, num_heads=2, num_layers=1)
    return t.T5Config(**sizes, decoder_start_token_id=END + 1, eos_token_id=END, initializer_factor=3.0)


@pytest.fixture(scope="module", params=["decoder", "encoder and decoder"])
def compiled(request, tmp_path_factory):
    """The settings lie beside the file, so one compile serves for all."""
    folder = tmp_path_factory.mktemp("settings")
    is_t5 = request.param != "decoder"
    kind = (t.AutoModelForSeq2SeqLM, _t5()) if is_t5 else (t.AutoModelForCausalLM, LANGUAGE_MODELS["gpt2"]())
    model = saved(folder, *kind, byte_tokenizer())
    edit(folder / "generation_config.json", temperature=0.7, **PENALTIES)  # transformers would not save this again
    result = xdsl_xnnpack.compile(folder, context=48)
    result.save(folder / "m.pte")
    return folder, model, result, (folder / "m.tokenizer/generation_config.json").read_text()


def test_verify_and_the_report_know_of_them(compiled):
    result = compiled[2]
    assert result.verify().same_tokens == 32
    assert "`generate` applies the saved repetition_penalty, suppress_tokens" in str(result.report)


@pytest.mark.parametrize(
    "settings",
    [
        {"max_new_tokens": 12},
        {"max_length": 22, "repetition_penalty": None, "no_repeat_ngram_size": 2, "encoder_repetition_penalty": 1.3},
        {"max_new_tokens": 9, "forced_bos_token_id": 0, "forced_eos_token_id": 5, "bad_words_ids": [[0, 3]]},
        {"max_new_tokens": 9, "sequence_bias": [[[END], 99.0]], "min_new_tokens": 4, "begin_suppress_tokens": [1]},
        {"max_new_tokens": 9, "sequence_bias": [[[64], 99.0]], "stop_strings": ["aaa"]},
        {"max_new_tokens": 5, "num_beams": 2},
        {"max_new_tokens": 9, "num_beams": 3, "length_penalty": 2.0, "early_stopping": True},
    ],
    ids=lambda settings: [*settings][-1],
)
def test_the_tokens_are_those_of_transformers(compiled, settings):
    folder, model, _, as_saved = compiled
    (path := folder / "m.tokenizer/generation_config.json").write_text(as_saved)
    edit(path, **settings)
    tokenizer = byte_tokenizer()
    coded, start = tokenizer(PROMPT, return_tensors="pt"), 1 if model.config.is_encoder_decoder else len(PROMPT)
    expected = model.generate(**coded, tokenizer=tokenizer, **PENALTIES | settings)[0, start:]
    list(generation := xdsl_xnnpack.generate(folder / "m.pte", PROMPT))
    assert generation.tokens == expected.tolist() and not generation.is_context_full


@pytest.mark.parametrize(
    "file, settings, message",
    [
        ("generation_config.json", {"guidance_scale": 2.0}, "guidance_scale=2.0"),
        ("generation_config.json", {"penalty_alpha": 0.6, "top_k": 4}, "penalty_alpha=0.6"),
        ("config.json", {"token_healing": True}, "token_healing=True"),
        ("config.json", {"attn_implementation": "some/kernel"}, "attn_implementation=some/kernel"),
    ],
)
def test_what_is_not_known_is_refused_by_name(tmp_path, file, settings, message):
    saved(tmp_path, t.AutoModelForCausalLM, LANGUAGE_MODELS["gpt2"]())
    if file == "config.json":
        (tmp_path / "generation_config.json").unlink()
    edit(tmp_path / file, **settings)
    with pytest.raises(CompileError, match=message):
        xdsl_xnnpack.compile(tmp_path)


class _Opens:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return open, (self.path, "w")


def test_pickled_weights_run_no_code(tmp_path):
    model = saved(tmp_path, t.AutoModelForCausalLM, LANGUAGE_MODELS["gpt2"]())
    (tmp_path / "model.safetensors").unlink()
    torch.save(model.state_dict() | {"more": _Opens(tmp_path / "ran")}, tmp_path / "pytorch_model.bin")
    with pytest.raises(CompileError, match="its pickle holds more than tensors"):
        xdsl_xnnpack.compile(tmp_path)
    assert not (tmp_path / "ran").exists()
