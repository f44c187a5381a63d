"""Whisper, with its log-mel front end as the method `forward`, which is what ExecuTorch's example calls for it."""

import math
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoFeatureExtractor, AutoModelForSpeechSeq2Seq

from ..dialects.errors import CompileError
from . import DECODER, ENCODER, SPEECH_TO_TEXT
from .checkpoint import Checkpoint, quietly
from .encoder_decoder import CHECKED_TOKENS, decoder_calls, halves, runner_constants
from .recipe import Continuation, Exportable, Recipe
from .text_generation import context_within

_DECADES = 8.0
"""How far below its loudest value a spectrogram is clipped."""


class LogMel(nn.Module):
    """A waveform of up to the extractor's length, padded with silence, as [1, bands, frames]."""

    def __init__(self, extractor: Any):
        super().__init__()
        self.samples, self.width, self.hop = extractor.n_samples, extractor.n_fft, extractor.hop_length
        self.window = nn.Buffer(torch.hann_window(self.width), persistent=False)
        self.filters = nn.Buffer(torch.tensor(extractor.mel_filters, dtype=torch.float32), persistent=False)

    def forward(self, waveform: Tensor) -> Tensor:
        padded = torch.zeros(self.samples).index_copy(0, torch.arange(waveform.shape[0]), waveform)
        spectrum = torch.view_as_real(torch.stft(padded, self.width, self.hop, window=self.window, return_complex=True))
        power = spectrum[:, :-1].square().sum(-1)
        levels = (self.filters.T @ power).clamp(min=1e-10).log10()
        return (torch.maximum(levels, levels.max() - _DECADES)[None] + 4) / 4


def speech_to_text(checkpoint: Checkpoint, context: int | None) -> Recipe:
    config, generation = checkpoint.config, checkpoint.generation_config()
    if config.model_type != "whisper":
        raise CompileError(f"the recipe for speech takes Whisper's kind of model, and this is a {config.model_type}")
    context = context_within(context, config.max_target_positions, config.max_target_positions)
    extractor, model = checkpoint.processor(AutoFeatureExtractor), checkpoint.model(AutoModelForSpeechSeq2Seq)
    front_end, waveforms = LogMel(extractor), [_chirp(extractor.n_samples // part) for part in (10, 1)]
    features = front_end(waveforms[0])
    encoder, decoder, encoded = halves(model, features, context)
    decoder.rules = _rules(generation, config.vocab_size)
    samples, calls = torch.export.Dim("samples", min=1, max=extractor.n_samples), decoder_calls(generation, encoded)
    count = min(CHECKED_TOKENS, context - len(decoder.rules))
    return Recipe(
        SPEECH_TO_TEXT,
        {
            "forward": Exportable(front_end, (waveforms[0],), ({0: samples},)),
            ENCODER: Exportable(encoder, (features,)),
            DECODER: Exportable(decoder, calls[0]),
        },
        [*filter(None, [checkpoint.tokenizer()]), extractor, config, generation],
        runner_constants(generation, config, context) | {"sampling_rate": extractor.sampling_rate},
        {"forward": [(each,) for each in waveforms], ENCODER: [(features,)], DECODER: calls},
        partial(_continuations, checkpoint, extractor, waveforms, count),
    )


def _rules(generation: Any, vocabulary: int) -> Tensor:
    """transformers' rules for a transcript without timestamps, so that a runner need only pick the largest logit.

    The first tokens name a language and the task, if the model knows several. Then some tokens are never picked.
    """
    is_multilingual = bool(getattr(generation, "lang_to_id", None))
    prompt = [[*generation.lang_to_id.values()], [generation.task_to_id["transcribe"]]] if is_multilingual else []
    prompt += [[plain]] if (plain := getattr(generation, "no_timestamps_token_id", None)) is not None else []
    rules = torch.zeros(len(prompt) + 2, vocabulary)
    for row, allowed in zip(rules, prompt):
        row.fill_(-math.inf)[allowed] = 0
    rules[-2:, generation.suppress_tokens or []] = -math.inf
    rules[-2, generation.begin_suppress_tokens or []] = -math.inf
    return rules


def _chirp(count: int) -> Tensor:
    steps = torch.arange(count, dtype=torch.float64)
    noise = torch.randn(count, generator=torch.Generator().manual_seed(0))
    return (0.3 * (steps * (0.05 + steps / count / 4)).sin() * (steps / 900).sin()).float() + 0.01 * noise


def _continuations(checkpoint: Checkpoint, extractor: Any, waveforms: list[Tensor], count: int) -> list[Continuation]:
    model, found = checkpoint.model(AutoModelForSpeechSeq2Seq, attn_implementation="eager"), []
    settings = {"max_new_tokens": count, "num_beams": 1, "return_dict_in_generate": True, "output_scores": True}
    for waveform in waveforms:
        with quietly():
            features = extractor(waveform.numpy(), sampling_rate=extractor.sampling_rate, return_tensors="pt")
            result = model.generate(features.input_features, force_unique_generate_call=True, **settings)
        tokens, scores = result.sequences[0, 1:].tolist(), [each[0] for each in result.scores]
        found.append(Continuation(waveform, tokens, [*[None] * (len(tokens) - len(scores)), *scores]))
    return found
