"""Layers with state, shared keys, sinks and sparse attention; models that attend or count positions by themselves."""

import pytest
import torch
import transformers as t

import xdsl_xnnpack
from support import assert_close, run_file
from support.checkpoints import END, VOCABULARY, byte_tokenizer, saved
from xdsl_xnnpack import CompileError
from xdsl_xnnpack.recipes.tasks import prepare

_TOKENS = dict(vocab_size=VOCABULARY, bos_token_id=END, eos_token_id=END, pad_token_id=END + 1)
_BODY = dict(_TOKENS, hidden_size=32, num_hidden_layers=2, initializer_range=0.2)
_DECODER = dict(_BODY, intermediate_size=32, num_attention_heads=4, num_key_value_heads=2, head_dim=8)
_WINDOWS = dict(sliding_window=8, layer_types=["sliding_attention", "full_attention"])
_ONE_WINDOW = dict(num_hidden_layers=1, sliding_window=8, layer_types=["sliding_attention"])
_LINEAR = dict(linear_key_head_dim=8, linear_value_head_dim=8, linear_num_key_heads=2, linear_num_value_heads=4)
_SHARING = dict(num_hidden_layers=4, layer_types=_WINDOWS["layer_types"] * 2, num_kv_shared_layers=2)
_PER_LAYER = dict(global_head_dim=16, vocab_size_per_layer_input=VOCABULARY, hidden_size_per_layer_input=8)
_LATENT = dict(kv_lora_rank=8, q_lora_rank=8, qk_rope_head_dim=4, qk_nope_head_dim=4, v_head_dim=8, index_head_dim=8)
_HALVES = {
    f"{half}_{name}": size
    for half in ("encoder", "decoder")
    for name, size in (("layers", 1), ("attention_heads", 2), ("ffn_dim", 16))
}
_TRANSLATOR = dict(_TOKENS, **_HALVES, d_model=16, init_std=0.3, decoder_start_token_id=END, max_position_embeddings=40)

WITH_STATE = {
    "lfm2": lambda: t.Lfm2Config(**_DECODER, layer_types=["conv", "full_attention"]),
    "mamba": lambda: t.MambaConfig(**_BODY | {"num_hidden_layers": 1}, state_size=4),
    "mamba2": lambda: t.Mamba2Config(**_BODY, state_size=4, num_heads=4, head_dim=16, n_groups=2, chunk_size=8),
    "qwen3_5": lambda: t.Qwen3_5TextConfig(**_DECODER, **_LINEAR, layer_types=["linear_attention", "full_attention"]),
}
WITH_KEYS_ALONE = {
    "gemma4": lambda: t.Gemma4TextConfig(**_DECODER | _WINDOWS | _SHARING, **_PER_LAYER),
    "gpt_oss": lambda: t.GptOssConfig(**_DECODER, **_WINDOWS, num_local_experts=2, num_experts_per_tok=1),
    "bloom": lambda: t.BloomConfig(**_TOKENS, hidden_size=32, n_layer=1, n_head=4, initializer_range=0.2),
    "deepseek_v32": lambda: t.DeepseekV32Config(
        **_BODY | {"num_hidden_layers": 1},
        **_LATENT,
        intermediate_size=32,
        num_attention_heads=2,
        num_key_value_heads=2,
        index_topk=8,
    ),
}
WITH_AN_ENCODER = {
    "marian": lambda: t.MarianConfig(**_TRANSLATOR, forced_eos_token_id=None),
    "m2m_100": lambda: t.M2M100Config(**_TRANSLATOR | {"pad_token_id": 1}),
    "bart": lambda: t.BartConfig(**_TRANSLATOR, forced_eos_token_id=END),
    "t5gemma": lambda: t.T5GemmaConfig(
        encoder=(half := _DECODER | _ONE_WINDOW | {"attn_logit_softcapping": 0.5}), decoder=half, vocab_size=VOCABULARY
    ),
}


def _cases(families, slow):
    return [pytest.param(each, marks=[pytest.mark.large] * (each in slow)) for each in families]


def _logits(result, tokens, starts):
    calls = [(tokens[:, start:end], torch.tensor([start])) for start, end in zip(starts, [*starts[1:], None])]
    return torch.cat([logits for (logits,) in run_file(result.buffer, calls)])


@pytest.mark.parametrize("family", _cases(WITH_STATE, slow={"mamba2"}))
def test_a_state_goes_on_or_starts_anew_and_cannot_go_back(family, tmp_path):
    model = saved(tmp_path, t.AutoModelForCausalLM, WITH_STATE[family]())
    result, tokens = xdsl_xnnpack.compile(tmp_path, context=24), torch.randint(END, (1, 24))
    assert result.verify().same_tokens == 32 and "some layers carry state" in str(result.report)
    assert ("one token after another" in str(result.report)) == (family != "lfm2")
    file, expected = xdsl_xnnpack.load(result.buffer), model(tokens, use_cache=False).logits.detach()
    assert file.get_max_rewind() == 0
    assert_close(file(tokens[:, :9], torch.tensor([0])), expected[:, 8])
    for position in (8, 10):
        with pytest.raises(RuntimeError, match="goes on where the last call ended"):
            file(tokens[:, :1], torch.tensor([position]))
    assert_close(file(tokens[:, 9:], torch.tensor([9])), expected[:, -1])
    with pytest.raises(RuntimeError, match="outside the context"):
        file(tokens[:, :1], torch.tensor([24]))


@pytest.mark.devices("app")
@pytest.mark.parametrize("family", WITH_KEYS_ALONE)
def test_other_kinds_of_attention(device, family, tmp_path):
    model = saved(tmp_path, t.AutoModelForCausalLM, WITH_KEYS_ALONE[family]())
    result, tokens = xdsl_xnnpack.compile(tmp_path, context=160), torch.randint(END, (1, 150))
    expected = model(tokens, use_cache=False).logits[0, [4, 147, 148, 149]].detach()
    assert_close(_logits(result, tokens, [0, 5, 148, 149]), expected)


def test_shared_keys_are_stored_once(tmp_path):
    saved(tmp_path, t.AutoModelForCausalLM, WITH_KEYS_ALONE["gemma4"]())
    cache = prepare(str(tmp_path), None, 160, False, False).methods["forward"].module.cache
    rows = {name: each.shape[1] for name, each in cache.named_buffers() if name != "end"}
    assert rows == {"keys_0": 135, "values_0": 135, "keys_1": 160, "values_1": 160}


def test_a_quantized_hybrid_with_generated_kernels(tmp_path):
    """It is saved as the released ones are: with a part that sees, and in bf16."""
    vision = dict(depth=1, hidden_size=16, intermediate_size=16, num_heads=2, out_hidden_size=32)
    config = t.Qwen3_5Config(text_config=WITH_STATE["qwen3_5"]().to_dict(), vision_config=vision)
    saved(tmp_path, t.AutoModelForImageTextToText, config, dtype=torch.bfloat16)
    result = xdsl_xnnpack.compile(tmp_path, task="text-generation", context=24, quantize="int4", kernels="generated")
    assert "int4-rotated" in {each.scheme for each in result.report.layers}
    assert result.verify().quantized_nodes


@pytest.mark.parametrize("family", _cases(WITH_AN_ENCODER, slow={"m2m_100", "bart"}))
def test_a_decoder_that_counts_positions_with_beams(family, tmp_path):
    model = saved(tmp_path, t.AutoModelForSeq2SeqLM, WITH_AN_ENCODER[family](), byte_tokenizer())
    model.generation_config.update(num_beams=3, no_repeat_ngram_size=2, suppress_tokens=[1, END + 1])
    model.generation_config.save_pretrained(tmp_path)
    result = xdsl_xnnpack.compile(tmp_path, context=40)
    assert result.verify().same_tokens == 32
    result.save(tmp_path / "m.pte")
    list(generation := xdsl_xnnpack.generate(tmp_path / "m.pte", "A short source.", max_tokens=10))
    expected = model.generate(**byte_tokenizer()("A short source.", return_tensors="pt"), max_new_tokens=10)
    assert generation.tokens == expected[0, 1:].tolist()


@pytest.mark.parametrize(
    "config, message",
    [
        (lambda: t.RwkvConfig(**_BODY), "RwkvForCausalLM takes no cache of transformers' kind"),
        (
            lambda: t.RecurrentGemmaConfig(**_DECODER | {"num_hidden_layers": 3}),
            "RecurrentGemmaForCausalLM cannot .* its recurrent layers are not implemented",
        ),
        (
            lambda: t.MoshiConfig(**_BODY, num_attention_heads=4, ffn_dim=32, sliding_window=8),
            "MoshiForCausalLM has a window of 8 tokens that is not in its mask",
        ),
        (lambda: t.Gemma2Config(**_DECODER, is_causal=False), "its attention is bidirectional"),
    ],
)
def test_what_the_cache_cannot_serve_is_refused_by_name(config, message, tmp_path):
    saved(tmp_path, t.AutoModelForCausalLM, config())
    with pytest.raises(CompileError, match=message):
        xdsl_xnnpack.compile(tmp_path, task="text-generation", context=24)
