"""`run`, `eval` and calibration on recordings, against transformers."""

import numpy as np
import pytest
import soundfile
import torch
import transformers as t

import xdsl_xnnpack
from support.families import FAMILIES, whisper
from xdsl_xnnpack.runtime.evaluation.measures import word_error_rate

RATE = 16000


def _recording(path, seconds):
    times = np.arange(int(seconds * RATE)) / RATE
    soundfile.write(path, 0.3 * np.sin(2000 * times * (1 + times)) * np.sin(9 * times), RATE)
    return soundfile.read(path, dtype="float32")[0]


def test_ctc_whole_and_in_pieces(tmp_path):
    FAMILIES["ctc-speech-to-text"]["wav2vec2"](tmp_path / "m")
    result = xdsl_xnnpack.compile(tmp_path / "m", context=120)
    assert result.verify().library == "transformers"
    result.save(tmp_path / "m.pte")
    pipeline, predictor = (
        t.pipeline("automatic-speech-recognition", str(tmp_path / "m")),
        xdsl_xnnpack.Predictor(tmp_path / "m.pte"),
    )
    for seconds, options in ((0.1, {}), (0.5, {"chunk_length_s": 2420 / RATE})):
        expected = pipeline(_recording(tmp_path / "a.flac", seconds), return_timestamps="word", **options)
        assert predictor(tmp_path / "a.flac", timestamps=True) == expected and expected["text"]
    _recording(tmp_path / "short.wav", 0.001)
    with pytest.raises(ValueError, match="is too short"):
        predictor(tmp_path / "short.wav")


@pytest.fixture(scope="module")
def transcriber(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whisper")
    model = whisper(folder / "m", max_new_tokens=10)
    xdsl_xnnpack.compile(folder / "m").save(folder / "m.pte")
    return folder / "m.pte", model, t.AutoFeatureExtractor.from_pretrained(folder / "m")


@pytest.mark.parametrize("seconds", [0.6, 2.7])
@pytest.mark.parametrize("options", [{}, {"language": "french", "task": "translate"}])
def test_whisper_at_any_length(transcriber, seconds, options, tmp_path):
    file, model, extractor = transcriber
    long = {"truncation": False, "padding": "longest"} if seconds > 1 else {}
    features = extractor(_recording(tmp_path / "a.flac", seconds), sampling_rate=RATE, return_tensors="pt", **long)
    (segments,) = model.generate(**features, **options, return_timestamps=True, return_segments=True)["segments"]
    tokenizer = t.AutoTokenizer.from_pretrained(file.parent / "m")
    found = xdsl_xnnpack.run(file, tmp_path / "a.flac", timestamps=True, **options)
    assert found["chunks"] == [
        {
            "text": tokenizer.decode(each["tokens"], skip_special_tokens=True),
            "timestamp": pytest.approx((float(each["start"]), float(each["end"]))),
        }
        for each in segments
    ]
    plain = tokenizer.decode(model.generate(**features, **options)[0], skip_special_tokens=True)
    assert xdsl_xnnpack.run(file, tmp_path / "a.flac", **options) == {"text": plain} and found["text"]
    assert not (long or options) or "".join(xdsl_xnnpack.generate(file, tmp_path / "a.flac", **options)) == plain


def test_a_language_that_the_model_lacks(transcriber, tmp_path, command):
    _recording(tmp_path / "a.wav", 0.1)
    outcome = command(f"run {transcriber[0]} {tmp_path / 'a.wav'} --language de")
    assert outcome.code == 1 and "<|de|> is not supported" in outcome.err


def test_only_position_0_reads_encoded(transcriber):
    file, token = xdsl_xnnpack.load(transcriber[0]), torch.tensor([[~5]])
    one, other = (file.encoder(file(each)) for each in (torch.randn(999), torch.ones(9)))
    first, second, again, anew = (
        file.text_decoder(token, encoded, torch.tensor([at]))
        for encoded, at in ((one, 0), (one, 1), (other, 1), (other, 0))
    )
    assert again.equal(second) and not anew.equal(first)


def test_calibrating_and_evaluating_on_a_folder(transcriber, tmp_path):
    _recording(tmp_path / "a.wav", 0.6)
    (tmp_path / "a.txt").write_text("some words")
    found = xdsl_xnnpack.evaluate(transcriber[0], tmp_path).figures
    assert found["word error rate against the original"] == 0 and found["word error rate against the .txt files"] >= 1
    result = xdsl_xnnpack.compile(transcriber[0].parent / "m", quantize="int8", calibration=tmp_path, context=8)
    assert result.plan.calibration == {"encoder": 1, "text_decoder": 8}


@pytest.mark.parametrize(
    "text, errors", [("The cat, sat down!", 0), ("the cat down", 1), ("oh the dog sat down now", 3), ("", 4)]
)
def test_word_error_rate(text, errors):
    assert word_error_rate([text], ["the cat sat down"]) == errors / 4
