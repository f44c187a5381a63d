"""A recording as the waveform that a speech model's file takes."""

import os

import torch

from ...dialects.sizes import largest
from ...recipes.recordings import read_recording
from ..model import Model


def waveform_for(model: Model, path: object) -> torch.Tensor:
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"a recording is the path of a sound file, not a {type(path).__name__}")
    return read_recording(path, model.sampling_rate())


def is_long(model: Model, waveform: torch.Tensor) -> bool:
    """Whether it takes more than one call."""
    return len(waveform) > largest(model.methods["forward"].signature.inputs[0].shape[0])
