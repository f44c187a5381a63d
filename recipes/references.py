"""Inputs for checking a recipe, and what transformers itself generates from them."""

from typing import Any

import torch
from torch import Tensor
from transformers import GenerationConfig

from .checkpoint import quietly
from .recipe import Continuation

SENTENCES = (
    "A river starts as rain on a hill, joins other streams on its way down, and ends in the sea. ",
    "The first thing to know about baking bread is that it takes time. ",
)


def tokens_for(tokenizer: Any, text: str, count: int, vocabulary: int) -> Tensor:
    """So many tokens of the text, which is repeated as needed. Without a tokenizer, they are seeded and random."""
    if tokenizer is None:
        return torch.randint(vocabulary, (1, count), generator=torch.Generator().manual_seed(count))
    with quietly():
        return torch.tensor([tokenizer(text * (count // 4 + 1)).input_ids[:count]])


def eos_ids(generation: Any) -> list[int]:
    ends = generation.eos_token_id
    return [] if ends is None else [ends] if isinstance(ends, int) else list(ends)


def greedy(model: Any, tokens: Tensor, count: int) -> Continuation:
    """Without the model's own settings, such as penalties and beams, and past any token that ends a text."""
    start = getattr(model.generation_config, "decoder_start_token_id", None)
    model.generation_config = GenerationConfig(decoder_start_token_id=start)
    with quietly():
        settings = {"max_new_tokens": count, "do_sample": False, "return_dict_in_generate": True, "output_logits": True}
        result = model.generate(tokens, attention_mask=torch.ones_like(tokens), **settings)
    return Continuation(tokens, result.sequences[0, -count:].tolist(), [each[0] for each in result.logits])
