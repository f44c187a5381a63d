"""A model of sentence-transformers as one module, from tokens to the embedding or the scores."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from .sentence_folder import STATIC
from .static import StaticStep


def first_step(library: Any) -> Any:
    return StaticStep(library[0]) if type(library[0]).__name__ == STATIC else library[0]


class Steps(nn.Module):
    """The library's own steps, but for its pooling, which branches on the mask's values."""

    def __init__(self, library: Any, example: Mapping[str, Any], gives_scores: bool, fewest_tokens: int = 1):
        """`example` is what the library's preprocessing gives. All but its tensors is the same for every text."""
        super().__init__()
        first, later = first_step(library), [*library][1:]
        self.model, self._transformer = first.auto_model, first.forward
        self.steps = nn.ModuleList(_Pooling(each) if type(each).__name__ == "Pooling" else each for each in later)
        self.activation = library.activation_fn if gives_scores else None
        self._width = None if gives_scores else library.truncate_dim
        self._settings = {name: each for name, each in example.items() if not isinstance(each, Tensor)}
        self._has_segments, self._fewest_tokens = "token_type_ids" in example, fewest_tokens

    @property
    def leaves_out_prompts(self) -> bool:
        return any(isinstance(each, _Pooling) and not each.includes_prompt for each in self.steps)

    def forward(self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor | None = None) -> Tensor:
        if self._fewest_tokens > 1:
            torch._assert_async(attention_mask.sum(1).amin() >= self._fewest_tokens, "the text is empty")
        return self._of_text(input_ids, attention_mask, token_type_ids)

    def _of_text(self, input_ids: Tensor, attention_mask: Tensor, segments: Tensor | None, **more: Tensor) -> Tensor:
        if self._has_segments:
            more["token_type_ids"] = torch.zeros_like(input_ids) if segments is None else segments
        return self._result(input_ids=input_ids, attention_mask=attention_mask, **more)

    def _result(self, **inputs: Tensor) -> Tensor:
        features = self._settings | inputs
        for step in (self._transformer, *self.steps):
            features = step(features)
        if self.activation is not None:
            return self.activation(features["scores"])
        return features["sentence_embedding"][:, : self._width]


class StepsWithPrompt(Steps):
    """For any prompt, where the pooling leaves its tokens out."""

    def forward(self, input_ids: Tensor, attention_mask: Tensor, prompt_length: Tensor) -> Tensor:  # type: ignore
        return self._of_text(input_ids, attention_mask, None, prompt_length=prompt_length)


class StepsOnImage(Steps):
    def forward(self, pixel_values: Tensor) -> Tensor:  # type: ignore
        return self._result(pixel_values=pixel_values)


class _Pooling(nn.Module):
    def __init__(self, step: Any):
        super().__init__()
        self.modes = [step.pooling_mode] if isinstance(step.pooling_mode, str) else step.pooling_mode
        self.includes_prompt = step.include_prompt

    def forward(self, features: dict[str, Any]) -> dict[str, Any]:
        hidden, mask = features["token_embeddings"], features["attention_mask"].float()
        places = torch.arange(1, mask.shape[1] + 1) - mask.argmax(1, keepdim=True)  # padding may come first
        if not self.includes_prompt and "prompt_length" in features:
            mask = mask * (places > features["prompt_length"])
        pooled = [_pooled(hidden, mask, places, mode, features.get("token_weights_sum")) for mode in self.modes]
        return features | {"sentence_embedding": torch.cat(pooled, -1)}


def _pooled(hidden: Tensor, mask: Tensor, places: Tensor, mode: str, of_words: Tensor | None) -> Tensor:
    """`places` count the tokens from 1. `of_words` is the sum of the weights of a `WordWeights` step."""
    match mode:
        case "max":
            return hidden.masked_fill(mask[..., None] == 0, -torch.inf).amax(1)
        case "cls":
            return _rows(hidden, mask.argmax(1))
        case "lasttoken":
            return _rows(hidden, (mask * places).argmax(1)) * mask.amax(1, keepdim=True)
        case "mean" | "weightedmean" | "mean_sqrt_len_tokens":
            weights = mask * places if mode == "weightedmean" else mask
            total = (weights.sum(1) if of_words is None else of_words)[:, None].clamp(min=1e-9)
            return (weights[:, None] @ hidden)[:, 0] / (total.sqrt() if mode == "mean_sqrt_len_tokens" else total)
    raise ValueError(f"it pools by {mode}, which the recipe does not implement")


def _rows(hidden: Tensor, places: Tensor) -> Tensor:
    """One of each text."""
    return hidden.flatten(0, 1).index_select(0, places + torch.arange(hidden.shape[0]) * hidden.shape[1])
