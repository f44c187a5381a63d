"""Whisper's file in the place of its model, under transformers' own decoding: languages, timestamps and any length."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from transformers.modeling_outputs import BaseModelOutput, CausalLMOutput
from transformers.models.whisper.generation_whisper import WhisperGenerationMixin

from ... import recipes
from ...recipes.checkpoint import Checkpoint, quietly
from ..model import Model
from .audio import is_long

Methods = Mapping[str, Callable[..., Any]]
_GREEDY = {"do_sample": False, "num_beams": 1, "use_cache": False, "cache_implementation": None}


class _Encoder(nn.Module):
    """transformers reads its strides. It keeps `encoded` to itself, and gives transformers nothing of use."""

    def __init__(self, methods: Methods):
        super().__init__()
        self.conv1, self.conv2 = nn.Conv1d(1, 1, 1), nn.Conv1d(1, 1, 1, stride=2)
        self._methods, self._features, self._encoded = methods, torch.zeros(0), torch.zeros(0)
        self._held: list[int] = []

    def forward(self, input_features: Tensor, **_: Any) -> Any:
        if not self._features.equal(input_features):  # the first window is also asked for its language
            self._features, self._encoded = input_features, self._methods[recipes.ENCODER](input_features)
            self._held = []
        unused: Any = torch.zeros(1, 1, 1)
        return BaseModelOutput(unused)

    def logits_after(self, tokens: list[int]) -> Tensor:
        """The complement of a token asks for logits without the file's own rules."""
        start = len(self._held) if tokens[:-1] == self._held else 0
        decoder, self._held = self._methods[recipes.DECODER], tokens
        steps = enumerate(tokens[start:], start)
        return [decoder(torch.tensor([[~each]]), self._encoded, torch.tensor([at])) for at, each in steps][-1]


class _Whisper(transformers.PreTrainedModel, WhisperGenerationMixin):
    main_input_name = "input_features"

    def __init__(self, methods: Methods, checkpoint: Checkpoint, context: int):
        super().__init__(transformers.PreTrainedConfig())
        self.config, self.generation_config = copy.copy(checkpoint.config), checkpoint.generation_config()
        self.config.max_target_positions = context
        self.generation_config.max_length = self.generation_config.max_length or context
        self.model = nn.ModuleDict({"encoder": _Encoder(methods)})

    def get_encoder(self, *_: Any, **__: Any) -> Any:
        return self.model["encoder"]

    def forward(
        self, input_features: Any = None, decoder_input_ids: Any = None, encoder_outputs: Any = None, **_: Any
    ) -> Any:
        if encoder_outputs is None:
            self.get_encoder()(input_features)
        return CausalLMOutput(logits=self.get_encoder().logits_after(decoder_input_ids[0].tolist())[None])


def segments(
    model: Model,
    methods: Methods,
    checkpoint: Checkpoint,
    waveform: Tensor,
    language: str | None,
    task: str | None,
    timestamps: bool,
) -> list[dict[str, Any]]:
    """Each has `tokens`, a `start` and an `end`. A window starts after the last whole segment of the one before.

    The spectrogram of a long recording is clipped below its loudest place anywhere, so the extractor makes that.
    """
    if "get_task" not in model.methods:
        raise ValueError("an earlier release wrote this file; for long recordings and languages, compile it again")
    if is_long(model, waveform):
        settings = {"truncation": False, "padding": "longest", "sampling_rate": model.sampling_rate()}
        extractor, timestamps = checkpoint.processor(transformers.AutoFeatureExtractor), True
        features = extractor(waveform.numpy(), **settings, return_tensors="pt").input_features
    else:
        features = methods["forward"](waveform)
    options = {"language": language, "task": task, "return_timestamps": timestamps, "return_segments": True}
    with quietly():
        whisper: Any = _Whisper(methods, checkpoint, model.get_max_context_len())
        return whisper.generate(features, **options, **_GREEDY, return_dict_in_generate=False)["segments"][0]
