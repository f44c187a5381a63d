"""Speech models such as wav2vec2, which give a letter or a blank for each frame of a waveform."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoFeatureExtractor, AutoModelForCTC, Wav2Vec2FeatureExtractor

from ...base.errors import CompileError
from .. import CTC_SPEECH_TO_TEXT
from ..checkpoint import Checkpoint
from ..recipe import Answer, Exportable, Recipe
from ..recordings import read_recording

DEFAULT_CONTEXT = 1500
"""Frames, which are 30 seconds for wav2vec2."""
_LEAST_FRAMES, _CHECKED_FRAMES = 2, 150
_EPSILON = 1e-7
_NO_MASKING: dict[str, Any] = {"mask_time_prob": 0.0, "mask_feature_prob": 0.0}
"""Only training masks frames, and checkpoints lack the weight for that."""


class OnWaveform(nn.Module):
    def __init__(self, model: Any, normalizes: bool):
        super().__init__()
        self.model, self.normalizes = model, normalizes

    def forward(self, waveform: Tensor) -> Tensor:
        if self.normalizes:
            centred = waveform - waveform.mean()
            waveform = centred * (centred.square().mean() + _EPSILON).rsqrt()
        return self.model(waveform[None]).logits


def ctc_speech_to_text(checkpoint: Checkpoint, context: int | None) -> Recipe:
    """The context is in frames."""
    config, extractor = checkpoint.config, checkpoint.processor(AutoFeatureExtractor)
    if type(extractor) is not Wav2Vec2FeatureExtractor or not hasattr(config, "conv_kernel"):
        raise CompileError(f"its {type(extractor).__name__} is not implemented; the recipe's models read a waveform")
    model = checkpoint.model(AutoModelForCTC, **_NO_MASKING)
    _fold_weight_norms(model)
    least = _samples(config, _LEAST_FRAMES)
    most = _samples(config, (context or DEFAULT_CONTEXT) + 1) - 1
    waveforms = [_noise(count) for count in (min(most, _samples(config, _CHECKED_FRAMES) + 1), least)]
    # torch cannot prove some conditions on the number of frames, and with a named size it would refuse them.
    shapes = ({0: torch.export.Dim.DYNAMIC(min=least, max=most)},)
    return Recipe(
        CTC_SPEECH_TO_TEXT,
        {"forward": Exportable(OnWaveform(model, extractor.do_normalize), (waveforms[0],), shapes)},
        [*filter(None, [checkpoint.tokenizer()]), extractor, config],
        {"sampling_rate": extractor.sampling_rate},
        {"forward": [(each,) for each in waveforms]},
        answers=partial(_answers, checkpoint, extractor, waveforms[0]),
        batches_of_files=partial(_calibration_batches, extractor.sampling_rate, least, most),
    )


def _samples(config: Any, frames: int) -> int:
    """The fewest of which the convolutions make so many frames."""
    for kernel, stride in zip(config.conv_kernel[::-1], config.conv_stride[::-1]):
        frames = (frames - 1) * stride + kernel
    return frames


def _noise(count: int) -> Tensor:
    """On tones, wav2vec2's last attention is so sharp that eager PyTorch is itself 8e-5 from its result in float64."""
    return 0.1 * torch.randn(count, generator=torch.Generator().manual_seed(0))


def _fold_weight_norms(model: Any) -> None:
    for module in list(model.modules()):
        if nn.utils.parametrize.is_parametrized(module, "weight"):
            nn.utils.parametrize.remove_parametrizations(module, "weight")


def _answers(checkpoint: Checkpoint, extractor: Any, waveform: Tensor) -> list[Answer]:
    model = checkpoint.model(AutoModelForCTC, **_NO_MASKING)
    features = extractor(waveform.numpy(), sampling_rate=extractor.sampling_rate, return_tensors="pt")
    return [Answer("transformers", (waveform,), model(**features).logits, "a recording")]


def _calibration_batches(rate: int, least: int, most: int, files: Sequence[Path]) -> Iterator[tuple[Tensor]]:
    for file in files:
        yield from ((each,) for each in read_recording(file, rate).split(most) if len(each) >= least)
