"""A language model as ExecuTorch's text runner calls it: `forward(tokens, position)` gives the next token's logits."""

import inspect
from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModelForCausalLM

from ...base.errors import CompileError
from .. import CHUNK, TEXT_GENERATION
from ..checkpoint import Checkpoint
from ..generation_settings import SavedSettings, eos_ids, runner_notes
from ..recipe import Continuation, Exportable, Recipe
from ..references import SENTENCES, greedy, tokens_for
from .attention import Decoding, KVCache, attending
from .decoders import fix_rotary_frequencies, use_cached_attention
from .runner_tokenizer import RunnerTokenizer
from .self_calibration import language_model

DEFAULT_CONTEXT = 2048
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
        self.cache.admit(positions)
        # Without a mask, transformers would search the positions for the starts of packed sequences.
        inputs = {"input_ids": tokens, "position_ids": positions[None], "attention_mask": torch.ones_like(tokens)}
        with attending(Decoding(self.cache, positions)):
            return self.model(**inputs, use_cache=False, **self._only_last).logits[:, -1]


def text_generation(checkpoint: Checkpoint, context: int | None) -> Recipe:
    config, generation = checkpoint.config.get_text_config(), checkpoint.generation_config()
    model = checkpoint.mapped_language_model()
    context = _context(model, context)
    cache = KVCache(context, min(CHUNK, context))
    module, tokenizer = NextToken(model, cache), checkpoint.tokenizer()
    sample = tokens_for(None, "", min(6, context), config.vocab_size)
    use_cached_attention(
        model,
        cache,
        lambda: model(sample, use_cache=False).logits[:, -1],
        lambda: [*map(module, *_steps(sample, 4))][-1],
    )
    cache.clear(torch.float16 if checkpoint.is_to_be_quantized else torch.float32)

    constants = {
        "get_max_seq_len": context,  # with less, the text runner would not stop at a full context
        "get_max_context_len": context,
        "get_vocab_size": config.vocab_size,
        "enable_dynamic_shape": True,
        "use_kv_cache": True,
        "use_sdpa_with_kv_cache": False,
        "get_eos_ids": eos_ids(generation),
        **({} if generation.bos_token_id is None else {"get_bos_id": generation.bos_token_id}),
    }
    prompts = [tokens_for(tokenizer, text, n, config.vocab_size) for text, n in zip(SENTENCES, _prompt_lengths(cache))]
    shapes = {1: torch.export.Dim("length", min=1, max=cache.chunk)}, None
    saved = [] if tokenizer is None else [RunnerTokenizer(tokenizer)]
    return Recipe(
        TEXT_GENERATION,
        {"forward": Exportable(module, (sample, torch.tensor([0])), shapes)},
        [*saved, checkpoint.config, SavedSettings(generation)],
        constants,
        {"forward": list(zip(*_steps(sample, sample.shape[1] - 1)))},
        partial(_continuations, checkpoint, prompts, context),
        partial(_calibration_batches, tokenizer, cache),
        language_model(module, module.model, tokenizer, cache.chunk),
        longest_sequence=context if context > cache.chunk else None,
        generation=generation,
        notes=[*(note for each in saved for note in each.notes()), *runner_notes(generation, set())],
    )


def context_within(asked: int | None, limit: int | None, default: int) -> int:
    if asked and limit and asked > limit:
        raise CompileError(f"a context of {asked:,} tokens is more than the {limit:,} that the model has positions for")
    return asked or min(default, limit or default)


def _steps(tokens: Tensor, chunk: int) -> tuple[list[Tensor], list[Tensor]]:
    """The tokens and the position of each call."""
    return list(tokens.split(chunk, 1)), [torch.tensor([start]) for start in range(0, tokens.shape[1], chunk)]


def _context(model: Any, asked: int | None) -> int:
    positions = getattr(model.config.get_text_config(), "max_position_embeddings", None)
    context = context_within(asked, positions, DEFAULT_CONTEXT)
    if (limit := fix_rotary_frequencies(model)) and asked and asked > limit:
        raise CompileError(f"its rotary encoding changes past {limit:,} tokens; keep the context within that")
    return min(context, limit or context)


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
