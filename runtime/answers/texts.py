"""Labels, scores and vectors for whole texts or pairs."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ...recipes.encoders.coder import WITH_PROMPT, Text
from .opened import Opened

TOP_K = 5
_MOST_TOKENS, _MOST_PADDING = 512, 1 / 16
"""Of a batch. More tokens would leave the cache, and padding costs as much as text."""


def outputs(file: Opened, texts: Sequence[Text], prompt_name: str | None = None, cut: bool = True) -> list[Tensor]:
    """One row for each. Texts of like length share a call, as far as the file takes batches."""
    coder, (_, batch), (_, context) = file.coder, file.sizes(0), file.sizes(1)
    rows = coder.tokens(texts, prompt_name, cut)
    lengths = [len(each["input_ids"]) for each in rows]
    if not min(lengths):
        raise ValueError("the text is empty")
    require_room(max(lengths), context)
    method, more = "forward", ()
    if prompt_name is not None and coder.prompting.lengths:
        method, more = WITH_PROMPT, (torch.tensor([coder.prompting.lengths[prompt_name]]),)
    found: dict[int, Tensor] = {}
    for group in _batches(lengths, batch):
        found.update(
            zip(group, file.methods[method](*coder.padded([rows[at] for at in group], file.input_names), *more))
        )
    return [found[at] for at in range(len(rows))]


def require_room(length: int, context: int) -> None:
    if length > context:
        raise ValueError(
            f"the text has {length:,} tokens, and the file takes {context:,}; "
            "shorten it, or compile with a larger context"
        )


def _batches(lengths: Sequence[int], most: int) -> list[list[int]]:
    groups: list[list[int]] = [[]]
    for at in sorted(range(len(lengths)), key=lengths.__getitem__):
        group = groups[-1]
        tokens = (len(group) + 1) * lengths[at]
        padding = sum(lengths[at] - lengths[each] for each in group)
        if group and (len(group) == most or tokens > _MOST_TOKENS or padding > _MOST_PADDING * tokens):
            groups.append([])
        groups[-1].append(at)
    return groups


def vectors(file: Opened, texts: Sequence[Text], *, prompt_name: str | None = None) -> list[Tensor]:
    return outputs(file, texts, prompt_name)


def scores(file: Opened, pairs: Sequence[Text], *, prompt_name: str | None = None) -> list[Any]:
    """A number for each pair, or a list if the model has several labels."""
    return [each.squeeze(0).tolist() for each in outputs(file, pairs, prompt_name)]


def labels(file: Opened, texts: Sequence[Text], *, top_k: int = TOP_K) -> list[list[dict[str, Any]]]:
    return [best_labels(each, file.config, top_k) for each in outputs(file, texts, cut=False)]


def best_labels(logits: Tensor, config: Any, count: int) -> list[dict[str, Any]]:
    if config.problem_type == "regression":
        chances = logits
    elif config.problem_type == "multi_label_classification" or len(logits) == 1:
        chances = logits.sigmoid()
    else:
        chances = logits.softmax(0)
    return ranked(config.id2label, chances, count)


def ranked(names: Any, chances: Tensor, count: int) -> list[dict[str, Any]]:
    order = chances.argsort(descending=True, stable=True)[:count].tolist()
    return [{"label": names[at], "score": float(chances[at])} for at in order]
