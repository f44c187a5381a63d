"""A model of sentence-transformers as one module, from tokens to the embedding or the scores."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from .sentence_folder import BAG_OF_WORDS, STATIC, WORD_VECTORS, Loaded
from .tables import BagOfWords, Static, WordVectors


def exportable(loaded: Loaded) -> Loaded:
    """With stand-ins for the steps that branch on the mask's values, or do their work while tokenizing."""
    own = {STATIC: Static, WORD_VECTORS: WordVectors, BAG_OF_WORDS: BagOfWords, "Pooling": _Pooling, "LSTM": _Lstm}
    return replace(loaded, steps=[own[name](x) if (name := type(x).__name__) in own else x for x in loaded.steps])


class Steps(nn.Module):
    def __init__(self, loaded: Loaded, example: Mapping[str, Any], gives_scores: bool, fewest_tokens: int = 1):
        """`example` is what the library's preprocessing gives. All but its tensors is the same for every text."""
        super().__init__()
        library, (first, *later) = loaded.library, loaded.steps
        self.model, self._transformer, self.steps = first.auto_model, first.forward, nn.ModuleList(later)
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


class _Lstm(nn.Module):
    """The library packs the texts. Here the backward direction reads each one reversed, so that padding comes last."""

    def __init__(self, step: Any):
        super().__init__()
        suffixes = ["", "_reverse"][: 1 + step.bidirectional]
        self.layers: Any = nn.ModuleList(
            nn.ModuleList(_one_direction(step.encoder, f"l{at}{each}") for each in suffixes)
            for at in range(step.num_layers)
        )

    def forward(self, features: dict[str, Any]) -> dict[str, Any]:
        hidden, mask = features["token_embeddings"], features["attention_mask"]
        lengths, places = mask.sum(1, keepdim=True).clamp(min=1), torch.arange(mask.shape[1])
        mirrored = (lengths - 1 - places).clamp(min=0)

        def reverse(rows: Tensor) -> Tensor:
            return rows.gather(1, mirrored[..., None].expand_as(rows))

        for onward, *backward in self.layers:
            hidden = torch.cat([onward(hidden)[0], *(reverse(each(reverse(hidden))[0]) for each in backward)], -1)
        return features | {"token_embeddings": hidden * (places < lengths)[..., None]}


def _one_direction(whole: nn.LSTM, suffix: str) -> nn.LSTM:
    weights = {f"{x}_l0": getattr(whole, f"{x}_{suffix}") for x in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")}
    layer = nn.LSTM(weights["weight_ih_l0"].shape[1], whole.hidden_size, batch_first=True)
    layer.load_state_dict(weights)
    return layer.eval().requires_grad_(False)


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
