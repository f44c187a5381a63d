"""A model's saved penalties, bans, stops and beams, applied by transformers' own `generate` round the file."""

from collections.abc import Callable
from typing import Any

import torch
import transformers
from torch import Tensor
from transformers.modeling_outputs import BaseModelOutput, CausalLMOutput

from ...recipes.checkpoint import quietly
from ...recipes.generation_settings import OF_BEAMS, SCORING, TOKENS

Logits = Callable[[list[int]], Tensor]


class _StandIn(transformers.PreTrainedModel, transformers.GenerationMixin):
    """A model without weights, which asks a function for its logits."""

    def __init__(self, vocabulary: int, is_encoder_decoder: bool, logits: Logits | None):
        settings = {"vocab_size": vocabulary, "is_encoder_decoder": is_encoder_decoder}
        super().__init__(transformers.PreTrainedConfig.from_dict(settings))
        self.anchor = torch.nn.Parameter(torch.zeros(()))  # transformers reads the device from a parameter
        self._logits = logits

    def forward(
        self, input_ids: Any = None, decoder_input_ids: Any = None, encoder_outputs: Any = None, **_: Any
    ) -> Any:
        """In sorted order, each beam has the most in common with the one before it."""
        assert self._logits is not None
        beams = [*map(tuple, (input_ids if decoder_input_ids is None else decoder_input_ids).tolist())]
        found = {beam: self._logits(list(beam)) for beam in sorted({*beams})}
        stacked: Any = torch.stack([found[beam] for beam in beams])
        return CausalLMOutput(logits=stacked)


class Rules:
    """For up to `limit` tokens after `start`. `source` is what an encoder has read, or None if there is no encoder."""

    def __init__(
        self, generation: Any, vocabulary: int, start: list[int], source: Tensor | None, limit: int, tokenizer: Any
    ):
        values = {name: getattr(generation, name) for name in SCORING | OF_BEAMS | TOKENS}
        saved = {name: each for name, each in values.items() if each is not None}
        strings = saved.pop("stop_strings", None)
        stops = [transformers.StopStringCriteria(tokenizer, strings)] if strings and tokenizer is not None else []
        self.beams: int = saved.pop("num_beams", 1)
        self._vocabulary, self._start, self._has_encoder = vocabulary, start, source is not None
        self._keywords = saved | {"max_new_tokens": limit, "use_cache": False}
        self._keywords["stopping_criteria"] = transformers.StoppingCriteriaList(stops)
        if source is None:
            self._keywords["inputs"] = torch.tensor([start])
        else:
            unused: Any = torch.zeros(1, 1, 1)
            self._keywords["inputs"] = unused if source.is_floating_point() else source
            self._keywords["decoder_input_ids"] = torch.tensor([start])
            self._keywords["encoder_outputs"] = BaseModelOutput(unused)
        self._processors, self._criteria = self._generate(None, custom_generate=_prepared)

    def scores(self, tokens: list[int], logits: Tensor) -> Tensor:
        return self._processors(torch.tensor([tokens]), logits.reshape(1, -1).float())[0]

    def stop_after(self, tokens: list[int]) -> bool:
        return bool(self._criteria(torch.tensor([tokens]), None))

    def best_beam(self, logits: Logits) -> list[int]:
        return self._generate(logits, num_beams=self.beams)[0, len(self._start) :].tolist()

    def _generate(self, logits: Logits | None, **more: Any) -> Any:
        with quietly():
            model: Any = _StandIn(self._vocabulary, self._has_encoder, logits)
            return model.generate(**self._keywords, **more)


def _prepared(model: Any, input_ids: Tensor, logits_processor: Any, stopping_criteria: Any, **_: Any) -> Any:
    """In place of a loop: what `generate` has made of the settings."""
    return logits_processor, stopping_criteria
