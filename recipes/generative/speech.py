"""Whisper, with its log-mel front end as the method `forward`, which is what ExecuTorch's example calls for it."""

import copy
import math
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoFeatureExtractor, AutoModelForSpeechSeq2Seq
from transformers.modeling_outputs import BaseModelOutput

from ...base.errors import CompileError
from .. import DECODER, ENCODER, SPEECH_TO_TEXT
from ..checkpoint import Checkpoint, quietly
from ..generation_settings import SUPPRESSING, SavedSettings, eos_ids, in_force, refusal, runner_notes
from ..recipe import Continuation, Exportable, Recipe
from ..recordings import read_recording
from ..references import GREEDY
from .encoder_decoder import CHECKED_TOKENS, Decoder, decoder_calls, halves, runner_constants, start_token
from .text_generation import context_within

_CALIBRATED_TOKENS = 32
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


class RuledDecoder(Decoder):
    """With transformers' rules in its logits, so that a runner need only pick the largest.

    The complement of a token, -1 - token, stands for that token and asks for the model's own logits.
    """

    def __init__(self, model: Any, context: int):
        super().__init__(model, context)
        self.register_buffer("rules", None, persistent=False)
        """What is added to the logits at each position. The last but one serves all later ones, and the last is 0."""
        self.start = 0
        """What a 0 at position 0 stands for: the speech runner starts with that, unless the app names a token."""

    def forward(self, token: Tensor, encoded: Tensor, position: Tensor) -> Tensor:
        rules: Any = self.rules
        if rules is None:
            return super().forward(token, encoded, position)
        row = torch.where(token[0] < 0, len(rules) - 1, position.clamp(max=len(rules) - 2))
        token = torch.where((token == 0) & (position == 0), self.start, torch.maximum(token, -1 - token))
        return super().forward(token, encoded, position) + nn.functional.embedding(row, rules)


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
    encoder, decoder, encoded = halves(model, features, context, RuledDecoder)
    decoder.rules, decoder.start = _rules(prompt, generation, config.vocab_size), start_token(generation)
    samples, calls = torch.export.Dim("samples", min=1, max=extractor.n_samples), decoder_calls(generation, encoded)
    count = min(CHECKED_TOKENS, context - len(prompt) - 2)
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
        {
            "forward": [(each,) for each in waveforms],
            ENCODER: [(features,)],
            DECODER: [*calls, (~calls[1][0], *calls[1][1:])],
        },
        partial(_continuations, checkpoint, extractor, waveforms, count),
        generation=generation,
        batches_of_files=partial(_calibration_batches, front_end, encoder, decoder, generation, extractor, context),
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
    """After the prompt, some tokens are never picked."""
    rules, tokens = torch.zeros(len(prompt) + 2, vocabulary), torch.arange(vocabulary)
    for row, allowed in zip(rules, prompt):
        row.fill_(-math.inf)[allowed] = 0
    rules[-2:, torch.isin(tokens, torch.tensor(generation.suppress_tokens or []))] = -math.inf
    rules[-2, torch.isin(tokens, torch.tensor(generation.begin_suppress_tokens or []))] = -math.inf
    return torch.cat([rules, torch.zeros(1, vocabulary)])


@torch.no_grad()
def _calibration_batches(
    front_end: LogMel,
    encoder: nn.Module,
    decoder: RuledDecoder,
    generation: Any,
    extractor: Any,
    context: int,
    files: Sequence[Path],
) -> Iterator[dict[str, tuple[Tensor, ...]]]:
    """The calls that transcribe the start of each window. The spectrogram stays in float, and needs none."""
    decoder = copy.deepcopy(decoder, {id(decoder.model): decoder.model})  # the exported cache has to stay empty
    for file in files:
        for waveform in read_recording(file, extractor.sampling_rate).split(extractor.n_samples):
            features, token = front_end(waveform), torch.tensor([[decoder.start]])
            yield {ENCODER: (features,)}
            encoded = encoder(features)
            for position in torch.arange(min(_CALIBRATED_TOKENS, context)).split(1):
                yield {DECODER: (token, encoded, position)}
                if int(token := decoder(token, encoded, position).argmax(1, keepdim=True)) in eos_ids(generation):
                    break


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
