"""A .wav file as the waveform that a speech model's file takes."""

import io
import os
from typing import BinaryIO

import soundfile
import torch
from scipy.signal import resample_poly

from ...dialects.sizes import largest
from ..model import Model

_UNKNOWN_SIZES = (0x7FFFF000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF)
"""What recorders put in the header if they write to a pipe."""


def waveform_for(model: Model, path: object) -> torch.Tensor:
    """Mono, between -1 and 1, and at the model's sampling rate."""
    if not isinstance(path, str | os.PathLike):
        raise ValueError("a speech model takes the path of a .wav file")
    wanted, most = model.sampling_rate(), largest(model.methods["forward"].signature.inputs[0].shape[0])
    with open(path, "rb") as file:
        stream = file if file.seekable() else io.BytesIO(file.read())
        _require_whole_wave(stream, path)
        stream.seek(0)
        try:
            with soundfile.SoundFile(stream) as sound:
                count, rate = sound.frames, sound.samplerate
                if count * wanted > most * rate:
                    lengths = f"is {count / rate:.1f} s long, and the model takes {most / wanted:g} s"
                    raise ValueError(f"{path} {lengths}; split it")
                samples = sound.read(count, always_2d=True)
        except soundfile.LibsndfileError as error:
            raise ValueError(f"{path} is not a .wav file that can be read: {error.error_string}") from None
    if not len(samples):
        raise ValueError(f"{path} holds no samples")
    return torch.tensor(resample_poly(samples.mean(1), wanted, rate), dtype=torch.float32)


def _require_whole_wave(stream: BinaryIO, path: object) -> None:
    """soundfile reads as many samples as there are, without a word."""
    kind, long_size = stream.read(12)[:4], None
    if kind not in (b"RIFF", b"RIFX", b"RF64"):
        raise ValueError(f"{path} is not a .wav file")
    while len(header := stream.read(8)) == 8:
        size, start = int.from_bytes(header[4:], "big" if kind == b"RIFX" else "little"), stream.tell()
        if header[:4] == b"ds64":
            long_size = int.from_bytes(stream.read(16)[8:], "little")
        elif header[:4] == b"data":
            stated, held = long_size or size, stream.seek(0, os.SEEK_END) - start
            if held < stated and stated not in _UNKNOWN_SIZES:
                raise ValueError(f"{path} is cut short: it holds {held:,} of its {stated:,} bytes of samples")
            return
        stream.seek(start + size + size % 2)
