"""A .wav file as the waveform that a speech model's file takes."""

import os
import struct
import warnings

import numpy as np
import torch
from scipy.io import wavfile
from scipy.signal import resample_poly

from ...dialects.sizes import largest
from ..model import Model

_UNKNOWN_SIZES = (0x7FFFF000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF)
"""What recorders put in the header if they write to a pipe."""


def waveform_for(model: Model, path: object) -> torch.Tensor:
    """Mono, between -1 and 1, and at the model's sampling rate."""
    if not isinstance(path, str | os.PathLike):
        raise ValueError("a speech model takes the path of a .wav file")
    _require_whole(path)
    try:
        with warnings.catch_warnings(action="ignore"):  # about tags, which it skips
            rate, samples = wavfile.read(path)
    except (ValueError, struct.error, UnboundLocalError, ZeroDivisionError) as error:
        raise ValueError(f"{path} is not a .wav file of plain samples: {error}") from None
    wanted, most = model.sampling_rate(), largest(model.methods["forward"].signature.inputs[0].shape[0])
    if not len(samples):
        raise ValueError(f"{path} holds no samples")
    if len(samples) * wanted > most * rate:
        raise ValueError(
            f"{path} is {len(samples) / rate:.1f} s long, and the model takes {most / wanted:g} s; split it"
        )
    if samples.dtype.kind != "f":
        span = np.iinfo(samples.dtype)
        samples = (samples.astype(np.float64) - span.min) / ((span.max - span.min + 1) / 2) - 1
    mono = samples.reshape(len(samples), -1).mean(1)
    return torch.tensor(resample_poly(mono, wanted, rate), dtype=torch.float32)


def _require_whole(path: str | os.PathLike[str]) -> None:
    """scipy reads as many samples as there are."""
    if not os.path.isfile(path):  # a pipe can be read only once
        return
    with open(path, "rb") as stream:
        kind, long_size = stream.read(12)[:4], None
        while kind in (b"RIFF", b"RIFX", b"RF64") and len(header := stream.read(8)) == 8:
            size, start = int.from_bytes(header[4:], "big" if kind == b"RIFX" else "little"), stream.tell()
            if header[:4] == b"ds64":
                long_size = int.from_bytes(stream.read(16)[8:], "little")
            elif header[:4] == b"data":
                stated, held = long_size or size, os.path.getsize(path) - start
                if held < stated and stated not in _UNKNOWN_SIZES:
                    raise ValueError(f"{path} is cut short: it holds {held:,} of its {stated:,} bytes of samples")
                return
            stream.seek(start + size + size % 2)
