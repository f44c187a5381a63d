"""A sound file as the waveform that a speech model takes."""

import io
import os
import re
from typing import BinaryIO

import soundfile
import torch
from scipy.signal import resample_poly
from torch import Tensor

_UNKNOWN_SIZES = (0x7FFFF000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF)
"""What recorders put in the header if they write to a pipe."""
_BLOCK = 1 << 20


def read_recording(path: str | os.PathLike[str], rate: int) -> Tensor:
    """Mono, between -1 and 1, and at that sampling rate. Raises ValueError for a file that is not whole."""
    with open(path, "rb") as file:
        stream = file if file.seekable() else io.BytesIO(file.read())
        _require_whole(stream, path)
        stream.seek(0)
        try:
            with soundfile.SoundFile(stream) as sound:
                blocks, own_rate = [], sound.samplerate
                while len(block := sound.read(_BLOCK, "float32", always_2d=True)):
                    blocks.append(torch.from_numpy(block.mean(1)))
                if _is_cut_short(sound, sum(map(len, blocks)), stream):
                    raise ValueError(f"{path} is cut short")
        except soundfile.LibsndfileError as error:
            raise ValueError(f"{path} is not a recording that can be read: {error.error_string}") from None
    if not blocks:
        raise ValueError(f"{path} holds no samples")
    if not (samples := torch.cat(blocks)).isfinite().all():
        raise ValueError(f"{path} holds samples that are NaN or infinite")
    return torch.tensor(resample_poly(samples.numpy(), rate, own_rate), dtype=torch.float32)


def _require_whole(stream: BinaryIO, path: object) -> None:
    """From a .wav or an .aiff, soundfile reads as many samples as there are, without a word."""
    kind, long_size = stream.read(12)[:4], None
    while kind in (b"RIFF", b"RIFX", b"RF64", b"FORM") and len(header := stream.read(8)) == 8:
        size, start = int.from_bytes(header[4:], "big" if kind in (b"RIFX", b"FORM") else "little"), stream.tell()
        if header[:4] == b"ds64":
            long_size = int.from_bytes(stream.read(16)[8:], "little")
        elif header[:4] in (b"data", b"SSND"):
            stated, held = long_size or size, stream.seek(0, os.SEEK_END) - start
            if held < stated and stated not in _UNKNOWN_SIZES:
                raise ValueError(f"{path} is cut short: it holds {held:,} of its {stated:,} bytes of samples")
            return
        stream.seek(start + size + size % 2)


def _is_cut_short(sound: soundfile.SoundFile, count: int, stream: BinaryIO) -> bool:
    """For the other formats, by libsndfile's log. An .mp3 knows its length only from a tag in its first frame."""
    if sound.format == "MP3":
        stream.seek(0)
        return count < sound.frames and bool(re.search(rb"(Xing|Info)\0\0\0", stream.read(_BLOCK)))
    sizes = re.findall(r"(?:Data Size|riff) +: (\d+) \(should be (\d+)\)", sound.extra_info)
    is_smaller = any(int(stated) > int(held) and int(stated) not in _UNKNOWN_SIZES for stated, held in sizes)
    return is_smaller or "ended unexpectedly" in sound.extra_info
