"""Inputs for checking a recipe, and what transformers itself generates from them."""

from itertools import cycle, islice
from typing import Any

import torch
from torch import Tensor
from transformers import EosTokenCriteria, StoppingCriteriaList

from .checkpoint import quietly
from .recipe import Continuation

SENTENCES = (
    "A river starts as rain on a hill, joins other streams on its way down, and ends in the sea. ",
    "The first thing to know about baking bread is that it takes time. ",
)
GREEDY = {
    **{"do_sample": False, "num_beams": 1, "num_return_sequences": 1},
    **{"return_dict_in_generate": True, "output_scores": True},
    **dict.fromkeys(("stop_strings", "max_time", "cache_implementation", "prompt_lookup_num_tokens", "use_mtp")),
}


def tokens_for(tokenizer: Any, text: str, count: int, vocabulary: int) -> Tensor:
    """So many tokens of the text, which is repeated as needed. Without a tokenizer, they are seeded and random."""
    if tokenizer is None:
        return torch.randint(vocabulary, (1, count), generator=torch.Generator().manual_seed(count))
    with quietly():
        return torch.tensor([[*islice(cycle(tokenizer(text * (count // 4 + 1)).input_ids), count)]])


def greedy(model: Any, tokens: Tensor, count: int) -> Continuation:
    result = unending(model, tokens, count)
    return Continuation(tokens, result.sequences[0, -count:].tolist(), [each[0] for each in result.scores], count)


def unending(model: Any, tokens: Tensor, count: int, **more: Any) -> Any:
    """With the model's saved penalties and bans, but with one beam, and past any token that ends a text."""
    never = StoppingCriteriaList([EosTokenCriteria(-1)])  # it takes the place of the model's own
    model.generation_config.pad_token_id = 0  # transformers wants one then, and a single text needs none
    settings = GREEDY | more | {"max_new_tokens": count, "stopping_criteria": never}
    with quietly():
        return model.generate(tokens, attention_mask=torch.ones_like(tokens), **settings)
