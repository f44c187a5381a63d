"""Whisper, with its log-mel front end as the method `forward`, which is what ExecuTorch's example calls for it."""

import math
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoFeatureExtractor, AutoModelForSpeechSeq2Seq
from transformers.modeling_outputs import BaseModelOutput

from ...base.errors import CompileError
from .. import DECODER, ENCODER, SPEECH_TO_TEXT
from ..checkpoint import Checkpoint, quietly
from ..generation_settings import SUPPRESSING, SavedSettings, in_force, refusal, runner_notes
from ..recipe import Continuation, Exportable, Recipe
from ..references import GREEDY
from .encoder_decoder import CHECKED_TOKENS, decoder_calls, halves, runner_constants, start_token
from .text_generation import context_within

_DECADES = 8.0
"""How far below its loudest value a spectrogram is clipped."""
_PLAIN_EXTRACTOR = {"dither": 0, "padding_value": 0, "padding_side": "right"}
_ONE_PASS = GREEDY | {"force_unique_generate_call": True}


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
    _require_plain_transcripts(generation, extractor)
    prompt = _prompt(checkpoint, model)
    front_end, waveforms = LogMel(extractor), [_chirp(extractor.n_samples // part) for part in (10, 1)]
    features = front_end(waveforms[0])
    encoder, decoder, encoded = halves(model, features, context)
    decoder.rules, decoder.start = _rules(prompt, generation, config.vocab_size), start_token(generation)
    samples, calls = torch.export.Dim("samples", min=1, max=extractor.n_samples), decoder_calls(generation, encoded)
    count = min(CHECKED_TOKENS, context - len(decoder.rules))
    return Recipe(
        SPEECH_TO_TEXT,
        {
            "forward": Exportable(front_end, (waveforms[0],), ({0: samples},)),
            ENCODER: Exportable(encoder, (features,)),
            DECODER: Exportable(decoder, calls[0]),
        },
        [*filter(None, [checkpoint.tokenizer()]), extractor, config, SavedSettings(generation)],
        runner_constants(generation, config, context)
        | {"sampling_rate": extractor.sampling_rate, "get_prompt_len": len(prompt)},
        {"forward": [(each,) for each in waveforms], ENCODER: [(features,)], DECODER: calls},
        partial(_continuations, checkpoint, extractor, waveforms, count),
        generation=generation,
        notes=runner_notes(generation, SUPPRESSING),
    )


def _require_plain_transcripts(generation: Any, extractor: Any) -> None:
    for name in ("return_timestamps", "no_speech_threshold"):
        if getattr(generation, name, None):
            raise refusal(generation, name)
    if "num_beams" in in_force(generation):
        raise refusal(generation, "num_beams")
    for name, plain in _PLAIN_EXTRACTOR.items():
        if (value := getattr(extractor, name, None)) != plain:
            raise CompileError(f"its feature extractor has {name}={value!r}, which the recipe does not implement")


def _prompt(checkpoint: Checkpoint, model: Any) -> list[list[int]]:
    """The choices for each token between the start and the transcript: a language, a task, and no timestamps.

    They are those that transformers starts with. Only where it detects the language is there more than one.
    """
    generation, silence = model.generation_config, torch.zeros(1, 1, model.config.d_model)
    with checkpoint.reading("transformers cannot start a transcript with its settings"):
        result = model.generate(encoder_outputs=BaseModelOutput(silence), max_new_tokens=1, **_ONE_PASS)
    prompt = [[each] for each in result.sequences[0, 1:-1].tolist()]
    forced = getattr(generation, "forced_decoder_ids", None) or getattr(model.config, "forced_decoder_ids", None)
    is_forced = forced and forced[0][0] == 1 and forced[0][1] is not None and not getattr(generation, "task", None)
    if hasattr(generation, "lang_to_id") and not (is_forced or getattr(generation, "language", None)):
        prompt[0] = [*generation.lang_to_id.values()]
    return prompt


def _rules(prompt: list[list[int]], generation: Any, vocabulary: int) -> Tensor:
    """So that a runner need only pick the largest logit. After the prompt, some tokens are never picked."""
    rules, tokens = torch.zeros(len(prompt) + 2, vocabulary), torch.arange(vocabulary)
    for row, allowed in zip(rules, prompt):
        row.fill_(-math.inf)[allowed] = 0
    rules[-2:, torch.isin(tokens, torch.tensor(generation.suppress_tokens or []))] = -math.inf
    rules[-2, torch.isin(tokens, torch.tensor(generation.begin_suppress_tokens or []))] = -math.inf
    return rules


def _chirp(count: int) -> Tensor:
    steps = torch.arange(count, dtype=torch.float64)
    noise = torch.randn(count, generator=torch.Generator().manual_seed(0))
    return (0.3 * (steps * (0.05 + steps / count / 4)).sin() * (steps / 900).sin()).float() + 0.01 * noise


def _continuations(checkpoint: Checkpoint, extractor: Any, waveforms: list[Tensor], count: int) -> list[Continuation]:
    model, found = checkpoint.model(AutoModelForSpeechSeq2Seq, attn_implementation="eager"), []
    for waveform in waveforms:
        with quietly():
            features = extractor(waveform.numpy(), sampling_rate=extractor.sampling_rate, return_tensors="pt")
            result = model.generate(features.input_features, max_new_tokens=count, **_ONE_PASS)
        tokens, scores = result.sequences[0, 1:].tolist(), [each[0] for each in result.scores]
        found.append(Continuation(waveform, tokens, [*[None] * (len(tokens) - len(scores)), *scores], count))
    return found
