"""The recipes for speech, text to text, embeddings and classification."""

import json
import wave

import numpy as np
import pytest
import torch
import transformers as t

import xdsl_xnnpack
from support import assert_close, run_file
from support.checkpoints import END, VOCABULARY, bert_config, byte_tokenizer, saved
from support.families import whisper
from xdsl_xnnpack.recipes.tasks import prepare


@pytest.mark.devices("app")
def test_t5_for_two_inputs_in_a_row(device, tmp_path):
    sizes = dict(vocab_size=VOCABULARY, d_model=16, d_kv=8, d_ff=16, num_heads=2, num_layers=2)
    config = t.T5Config(**sizes, decoder_start_token_id=END + 1, eos_token_id=END, initializer_factor=3.0)
    model = saved(tmp_path, t.AutoModelForSeq2SeqLM, config, byte_tokenizer())
    result = xdsl_xnnpack.compile(tmp_path, context=80)
    assert result.verify().same_tokens == 32 and not result.report.shared_state

    sources, tokens = [torch.randint(END, (1, n)) for n in (80, 1)], torch.randint(END, (1, 3))
    encoded = run_file(result.buffer, [("encoder", (each,)) for each in sources])
    calls = [("text_decoder", (tokens[:, [at]], each, torch.tensor([at]))) for (each,) in encoded for at in range(3)]
    expected = torch.cat([model(each, decoder_input_ids=tokens).logits[0] for each in sources])
    assert_close(torch.cat([each for (each,) in run_file(result.buffer, calls)]), expected.detach())

    result.save(tmp_path / "t5.pte")
    list(generation := xdsl_xnnpack.generate(tmp_path / "t5.pte", "abc", max_tokens=5))
    assert (
        generation.tokens
        == model.generate(**byte_tokenizer()("abc", return_tensors="pt"), max_new_tokens=5)[0, 1:].tolist()
    )


def _write_wave(path, samples, rate):
    with wave.open(str(path), "wb") as file:
        file.setparams((samples.shape[1], 2, rate, 0, "NONE", ""))
        file.writeframes((samples * 32768).astype("<i2").tobytes())


def _whisper(folder, **settings):
    return whisper(folder, **settings), t.AutoFeatureExtractor.from_pretrained(folder)


@pytest.mark.parametrize(
    "settings, prompt",
    [
        ({}, [[251, 252], [253], [257]]),
        ({"language": "french", "task": "translate"}, [[252], [249], [257]]),
        ({"task": "translate"}, [[251, 252], [249], [257]]),
        ({"forced_decoder_ids": [[1, 251], [2, 249]]}, [[251], [249], [257]]),
        ({"forced_decoder_ids": None}, [[251, 252], [257]]),
    ],
)
def test_a_transcript_starts_as_the_saved_settings_say(tmp_path, settings, prompt):
    _whisper(tmp_path, **settings)
    rules = prepare(str(tmp_path), None, None, False, False).methods["text_decoder"].module.rules
    assert [row.isfinite().nonzero().flatten().tolist() for row in rules[:-3]] == prompt


@pytest.mark.parametrize("settings", [{"return_timestamps": True}, {"num_beams": 2}])
def test_whisper_is_refused_with(tmp_path, settings):
    _whisper(tmp_path, **settings)
    with pytest.raises(xdsl_xnnpack.CompileError, match=f"have {next(iter(settings))}="):
        xdsl_xnnpack.compile(tmp_path)


def test_whisper_from_a_waveform(tmp_path, command):
    model, extractor = _whisper(tmp_path, language="fr", no_repeat_ngram_size=1)
    result = xdsl_xnnpack.compile(tmp_path)
    verification = result.verify()
    assert verification.same_tokens == verification.tokens > 8
    result.save(tmp_path / "w.pte")
    file = xdsl_xnnpack.load(tmp_path / "w.pte")
    encoded, texts = file.encoder(file(torch.randn(99))), [[first, 252, 253, 257] for first in (0, 250)]
    logits = [
        [file.text_decoder(torch.tensor([[x]]), encoded, torch.tensor([at])) for at, x in enumerate(each)]
        for each in texts
    ]
    assert torch.equal(logits[0][-1], logits[1][-1]), "the speech runner's default start token is not replaced"

    def tone(rate, seconds=0.5):
        times = np.arange(int(rate * seconds))[:, None] / rate
        return 0.3 * np.sin(2 * np.pi * 440 * times) * np.sin(2 * np.pi * times)

    _write_wave(tmp_path / "plain.wav", tone(16000), 16000)
    _write_wave(tmp_path / "stéréo.wav", tone(44100) * [1.5, 0.5], 44100)
    features = extractor(np.trunc(tone(16000)[:, 0] * 32768) / 32768, sampling_rate=16000, return_tensors="pt")
    expected = model.generate(features.input_features, max_new_tokens=4, return_dict_in_generate=True).sequences[0, 1:]
    for name in ("plain.wav", "stéréo.wav"):
        list(generation := xdsl_xnnpack.generate(tmp_path / "w.pte", tmp_path / name, max_tokens=7))
        assert generation.tokens == expected.tolist()
    assert "is not a recording" in command(f"generate {tmp_path / 'w.pte'} {tmp_path / 'config.json'}").err


def test_embeddings_are_pooled_as_the_folder_says_at_any_length(tmp_path):
    model = saved(tmp_path, t.AutoModel, bert_config())
    steps = [("Transformer", ""), ("Pooling", "1_Pooling"), ("Normalize", "2_Normalize")]
    home = "sentence_transformers.models"
    (tmp_path / "modules.json").write_text(
        json.dumps([{"name": kind, "type": f"{home}.{kind}", "path": at} for kind, at in steps])
    )
    (tmp_path / "1_Pooling").mkdir()
    flags = ("cls_token", "max_tokens", "mean_tokens", "mean_sqrt_len_tokens", "weightedmean_tokens", "lasttoken")
    settings = {"word_embedding_dimension": 64} | {f"pooling_mode_{each}": True for each in flags}
    (tmp_path / "1_Pooling/config.json").write_text(json.dumps(settings))
    result = xdsl_xnnpack.compile(f"hf:{tmp_path}")
    for length, padding in ((1, 0), (7, 2), (40, 0)):
        tokens, count = torch.randint(VOCABULARY, (1, length)), length - padding
        rows, ramp = model(tokens[:, :count]).last_hidden_state[0].detach(), torch.arange(1.0, count + 1)
        pooled = rows[0], rows.amax(0), rows.mean(0), rows.sum(0) / count**0.5, ramp @ rows / ramp.sum(), rows[-1]
        ((got,),) = run_file(result.buffer, [(tokens, (torch.arange(length)[None] < count).long())])
        assert_close(got, torch.nn.functional.normalize(torch.cat(pooled)[None]))


def test_a_classifier_takes_what_its_tokenizer_gives(tmp_path):
    tokenizer = byte_tokenizer(model_input_names=["input_ids", "token_type_ids", "attention_mask"])
    model = saved(tmp_path, t.AutoModelForSequenceClassification, bert_config(num_labels=3), tokenizer)
    xdsl_xnnpack.compile(tmp_path).save(tmp_path / "m.pte")
    coded = t.AutoTokenizer.from_pretrained(tmp_path / "m.tokenizer")(
        "one", "two " * 20, truncation=True, return_tensors="pt"
    )
    got = xdsl_xnnpack.load(tmp_path / "m.pte")(coded.input_ids, coded.attention_mask, coded.token_type_ids)
    assert_close(got, model(**coded).logits.detach())
