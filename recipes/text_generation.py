"""A language model as ExecuTorch's text runner calls it: `forward(tokens, position)` gives the next token's logits."""

import inspect
from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModelForCausalLM

from ..dialects.errors import CompileError
from . import TEXT_GENERATION
from .attention import Decoding, KVCache, attending, use_cached_attention
from .checkpoint import Checkpoint
from .recipe import Continuation, Exportable, Recipe
from .references import SENTENCES, eos_ids, greedy, tokens_for
from .self_calibration import language_model

DEFAULT_CONTEXT = 2048
CHUNK = 128
"""The most tokens in one call. More would not be quicker, and would take more memory."""
_CHECKED_TOKENS = 16


class NextToken(nn.Module):
    def __init__(self, model: Any, cache: KVCache):
        super().__init__()
        self.model, self.cache = model, cache
        self._only_last = (
            {"logits_to_keep": 1} if "logits_to_keep" in inspect.signature(model.forward).parameters else {}
        )

    def forward(self, tokens: Tensor, position: Tensor) -> Tensor:
        positions = position + torch.arange(tokens.shape[1])
        # Without a mask, transformers would search the positions for the starts of packed sequences.
        inputs = {"input_ids": tokens, "position_ids": positions[None], "attention_mask": torch.ones_like(tokens)}
        with attending(Decoding(self.cache, positions)):
            return self.model(**inputs, use_cache=False, **self._only_last).logits[:, -1]


def text_generation(checkpoint: Checkpoint, context: int | None) -> Recipe:
    config = checkpoint.config.get_text_config()
    context = context_within(context, getattr(config, "max_position_embeddings", None), DEFAULT_CONTEXT)
    model, cache = checkpoint.mapped_model(AutoModelForCausalLM), KVCache(context, min(CHUNK, context))
    _fix_rotary_frequencies(model, context)
    module, tokenizer = NextToken(model, cache), checkpoint.tokenizer()
    sample = tokens_for(None, "", min(6, context), config.vocab_size)
    use_cached_attention(
        model, lambda: model(sample, use_cache=False).logits[:, -1], lambda: [*map(module, *_steps(sample, 4))][-1]
    )
    cache.clear(torch.float16 if checkpoint.is_to_be_quantized else torch.float32)

    generation = checkpoint.generation_config()
    constants = {
        "get_max_seq_len": cache.chunk,
        "get_max_context_len": context,
        "get_vocab_size": config.vocab_size,
        "enable_dynamic_shape": True,
        "use_kv_cache": True,
        "use_sdpa_with_kv_cache": False,
        **({"get_eos_ids": ends} if (ends := eos_ids(generation)) else {}),
        **({} if generation.bos_token_id is None else {"get_bos_id": generation.bos_token_id}),
    }
    prompts = [tokens_for(tokenizer, text, n, config.vocab_size) for text, n in zip(SENTENCES, _prompt_lengths(cache))]
    shapes = {1: torch.export.Dim("length", min=1, max=cache.chunk)}, None
    return Recipe(
        TEXT_GENERATION,
        {"forward": Exportable(module, (sample, torch.tensor([0])), shapes)},
        [*filter(None, [tokenizer]), checkpoint.config, generation],
        constants,
        {"forward": list(zip(*_steps(sample, sample.shape[1] - 1)))},
        partial(_continuations, checkpoint, prompts, context),
        partial(_calibration_batches, tokenizer, cache),
        language_model(module, module.model, tokenizer, cache.chunk),
    )


def context_within(asked: int | None, limit: int | None, default: int) -> int:
    if asked and limit and asked > limit:
        raise CompileError(f"a context of {asked:,} tokens is more than the {limit:,} that the model has positions for")
    return asked or min(default, limit or default)


def _steps(tokens: Tensor, chunk: int) -> tuple[list[Tensor], list[Tensor]]:
    """The tokens and the position of each call."""
    return list(tokens.split(chunk, 1)), [torch.tensor([start]) for start in range(0, tokens.shape[1], chunk)]


def _fix_rotary_frequencies(model: Any, context: int) -> None:
    """Some encodings change their frequencies once a text passes the original length. Below it, they are plain."""
    for module in model.modules():
        kind = getattr(module, "rope_type", None)
        if kind in ("dynamic", "longrope"):
            original = (
                module.config.rope_parameters.get("original_max_position_embeddings") if kind == "longrope" else 0
            )
            if context > (limit := original or module.original_max_seq_len):
                raise CompileError(f"its rotary encoding changes past {limit:,} tokens; keep the context within that")
            module.rope_type = "default"


def _prompt_lengths(cache: KVCache) -> list[int]:
    """A prompt of several chunks, which goes round the shortest ring, and then a short one that starts over."""
    long = min(cache.windows, default=0) + cache.chunk + 8
    room = max(cache.context - _CHECKED_TOKENS, 1)
    return [min(long, room), min(5, room)]


def _continuations(checkpoint: Checkpoint, prompts: list[Tensor], context: int) -> list[Continuation]:
    model = checkpoint.model(AutoModelForCausalLM, attn_implementation="eager")
    return [greedy(model, each, min(_CHECKED_TOKENS, context - each.shape[1])) for each in prompts]


def _calibration_batches(tokenizer: Any, cache: KVCache, texts: Any) -> Iterator[tuple[Tensor, Tensor]]:
    if tokenizer is None:
        raise CompileError("it has no tokenizer, so the calibration data cannot be text")
    for text in texts:
        for document in tokenizer(text, return_tensors="pt").input_ids.split(cache.context, 1):
            yield from zip(*_steps(document, cache.chunk)) if document.numel() else ()
