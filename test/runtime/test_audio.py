"""A sound file of any kind gives its samples, unless some are missing."""

import os

import numpy as np
import pytest
import soundfile
import torch
from torch import nn

import xdsl_xnnpack
from xdsl_xnnpack.runtime.generation.audio import waveform_for

RAMP = np.arange(-100, 100) / 128
"""Exact in 8 bits."""


@pytest.fixture(scope="module")
def model():
    compiled = xdsl_xnnpack.compile(nn.Tanh(), (torch.zeros(1000),), constant_methods={"sampling_rate": 8000})
    return xdsl_xnnpack.load(compiled.buffer)


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "FLOAT"])
@pytest.mark.parametrize("layout", [{"format": "WAV"}, {"format": "WAVEX"}, {"format": "RF64"}, {"endian": "BIG"}])
def test_whole_and_cut(model, layout, subtype, tmp_path):
    soundfile.write(path := tmp_path / "é.wav", np.stack([RAMP, RAMP], 1), 8000, subtype, **layout)
    assert waveform_for(model, path).tolist() == RAMP.tolist()
    path.write_bytes(path.read_bytes()[:-8])
    with pytest.raises(ValueError, match="is cut short"):
        waveform_for(model, path)


@pytest.mark.parametrize("suffix", ["flac", "aiff", "au", "w64", "ogg", "mp3"])
def test_other_formats_whole_and_cut(model, suffix, tmp_path):
    tone = 0.5 * np.sin(np.arange(40000) / 9)
    soundfile.write(path := tmp_path / f"a.{suffix}", tone, 8000)
    assert np.abs(waveform_for(model, path).numpy() - tone).mean() < 0.02  # the last two are lossy
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(ValueError, match=r"is cut short|is not a recording"):
        waveform_for(model, path)


def test_from_a_pipe(model, tmp_path):
    soundfile.write(path := tmp_path / "a.wav", RAMP, 8000)
    reading, writing = os.pipe()
    with open(reading, "rb"):
        with open(writing, "wb") as pipe:
            pipe.write(path.read_bytes())
        assert waveform_for(model, f"/dev/fd/{reading}").tolist() == RAMP.tolist()


@pytest.mark.parametrize(
    ("kept", "message"), [(0, "is not a recording"), (20, "is not a recording"), (44, "holds no samples")]
)
def test_without_samples(model, kept, message, tmp_path):
    soundfile.write(path := tmp_path / "a.wav", RAMP[:0], 8000)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(ValueError, match=message):
        waveform_for(model, path)
