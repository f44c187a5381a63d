"""Sentence embeddings and text classification, on a tokenizer's outputs for one text of any length."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModel, AutoModelForSequenceClassification

from ..dialects.errors import CompileError
from . import SENTENCE_EMBEDDING, TEXT_CLASSIFICATION
from .checkpoint import Checkpoint
from .recipe import Exportable, Recipe
from .references import SENTENCES, tokens_for
from .text_generation import context_within

DEFAULT_CONTEXT = 512
_POOLINGS = {
    "cls": "cls_token",
    "max": "max_tokens",
    "mean": "mean_tokens",
    "mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "weightedmean": "weightedmean_tokens",
    "lasttoken": "lasttoken",
}
"""sentence-transformers' names for them, in its order, and those of the flags that its older files have."""


class Embedder(nn.Module):
    def __init__(self, model: Any, poolings: Sequence[str], normalizes: bool):
        super().__init__()
        self.model, self.poolings, self.normalizes = model, poolings, normalizes

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        hidden = self.model(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state
        pooled = torch.cat([_pooled(hidden, attention_mask.float(), each) for each in self.poolings], -1)
        return nn.functional.normalize(pooled) if self.normalizes else pooled


def _pooled(hidden: Tensor, mask: Tensor, pooling: str) -> Tensor:
    if pooling == "max":
        return hidden.masked_fill(mask[..., None] == 0, -1e9).amax(1)
    weights = mask * torch.arange(1, mask.shape[1] + 1) if pooling in ("weightedmean", "lasttoken") else mask
    if pooling in ("cls", "lasttoken"):
        return hidden[0].index_select(0, weights.argmax(1))
    total = weights.sum(1, keepdim=True).clamp(min=1e-9)
    return (weights[:, None] @ hidden)[:, 0] / (total.sqrt() if pooling == "mean_sqrt_len_tokens" else total)


class Classifier(nn.Module):
    def __init__(self, model: Any):
        super().__init__()
        self.model = model

    def forward(self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor | None = None) -> Tensor:
        segments = {} if token_type_ids is None else {"token_type_ids": token_type_ids}
        return self.model(input_ids=input_ids, attention_mask=attention_mask, **segments).logits


def sentence_embedding(checkpoint: Checkpoint, context: int | None) -> Recipe:
    """With the steps that sentence-transformers lists for the model, or else with its default, the mean."""
    steps = {each["type"].rpartition(".")[2]: each["path"] for each in checkpoint.settings("modules.json") or ()}
    if unknown := sorted(steps.keys() - {"Transformer", "Pooling", "Normalize"}):
        raise CompileError(f"its modules.json has a {unknown[0]} step, which the recipe does not implement")
    settings = (
        checkpoint.settings(f"{steps['Pooling']}/config.json") if "Pooling" in steps else {"pooling_mode": "mean"}
    )
    if not settings:
        raise CompileError(f"it lacks {steps['Pooling']}/config.json, which says how to pool")
    named = settings.get("pooling_mode") or [
        key for key, flag in _POOLINGS.items() if settings.get(f"pooling_mode_{flag}")
    ]
    poolings = [named] if isinstance(named, str) else named
    if not poolings or not _POOLINGS.keys() >= set(poolings):
        raise CompileError(f"it pools by {poolings}, and the recipe knows {', '.join(_POOLINGS)}")
    usual = (checkpoint.settings("sentence_bert_config.json") or {}).get("max_seq_length") or DEFAULT_CONTEXT
    module = Embedder(checkpoint.model(AutoModel), poolings, "Normalize" in steps)
    return _recipe(SENTENCE_EMBEDDING, checkpoint, module, context, usual)


def text_classification(checkpoint: Checkpoint, context: int | None) -> Recipe:
    module = Classifier(checkpoint.model(AutoModelForSequenceClassification))
    return _recipe(TEXT_CLASSIFICATION, checkpoint, module, context, DEFAULT_CONTEXT)


def _recipe(task: str, checkpoint: Checkpoint, module: Any, context: int | None, usual: int) -> Recipe:
    config, tokenizer = checkpoint.config, checkpoint.tokenizer()
    context = context_within(context, _positions(module.model), usual)
    names = ["input_ids", "attention_mask"]
    if task == TEXT_CLASSIFICATION and tokenizer is not None and "token_type_ids" in tokenizer.model_input_names:
        names.append("token_type_ids")
    if tokenizer is not None:
        tokenizer.model_max_length = context  # so that `truncation=True` fits a text to the file

    def call(count: int, padding: int) -> tuple[Tensor, ...]:
        tokens = tokens_for(tokenizer, SENTENCES[0], count, config.vocab_size)
        return (tokens, (torch.arange(count)[None] < count - padding).long(), torch.zeros_like(tokens))[: len(names)]

    calls = [call(min(9, context), 0), call(1, 0), call(context, context // 3)]
    shapes = ({1: torch.export.Dim("length", min=1, max=context)},) * len(names)
    return Recipe(
        task,
        {"forward": Exportable(module, calls[0], shapes)},
        [*filter(None, [tokenizer]), config],
        {"get_max_seq_len": context},
        {"forward": calls},
        batches_of=partial(_calibration_batches, tokenizer, names),
    )


def _positions(model: Any) -> int | None:
    """RoBERTa and its kin count their positions from past the padding token's."""
    limit = getattr(model.config, "max_position_embeddings", None)
    table = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    return limit if limit is None or padding is None else limit - padding - 1


def _calibration_batches(tokenizer: Any, names: list[str], texts: Any) -> Iterator[tuple[Tensor, ...]]:
    if tokenizer is None:
        raise CompileError("it has no tokenizer, so the calibration data cannot be text")
    for text in texts:
        coded = tokenizer(text, truncation=True, return_tensors="pt")
        yield tuple(coded[name] for name in names)
