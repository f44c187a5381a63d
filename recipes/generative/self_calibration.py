"""Calibration data that a language model writes itself, and so is in its own languages and style."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize
from transformers import GenerationConfig, LogitsProcessorList
from transformers.pytorch_utils import Conv1D

from ..checkpoint import quietly
from ..recipe import LanguageModel

_TEXTS, _LENGTH = 48, 32
"""Many short texts side by side are as quick as one pass over them, where a few long ones wait for the weights."""


def language_model(root: nn.Module, model: Any, tokenizer: Any, chunk: int) -> LanguageModel:
    """Paths count from `root`, the module that is exported."""
    head = model.get_output_embeddings()
    linears = {path: each for path, each in root.named_modules() if isinstance(each, nn.Linear | Conv1D)}
    layers = {path: max(map(Tensor.numel, each.parameters())) for path, each in linears.items() if each is not head}
    samples = partial(_samples, root, model, tokenizer, chunk)
    return LanguageModel(model.num_parameters(), layers, samples, partial(_peaks, root, model, [*layers], chunk))


def _samples(
    root: nn.Module, model: Any, tokenizer: Any, chunk: int, watchers: Mapping[str, Callable[[Tensor], None]]
) -> list[tuple[Tensor, ...]]:
    """Each text starts with a random token, and is a call of its own: "auto" sees one row of logits for each call."""
    generator = torch.Generator().manual_seed(0)
    opening = torch.tensor(tokenizer("").input_ids[:1] if tokenizer is not None else [], dtype=torch.long)
    starts = torch.cat([opening.expand(_TEXTS, -1), _common_tokens(model, (_TEXTS, 1), generator)], 1)
    model.generation_config = GenerationConfig(max_length=max(min(_LENGTH, chunk), starts.shape[1] + 1))
    draws = LogitsProcessorList([lambda _, logits: _drawn(logits, generator)])
    with _watched(root, watchers), parametrize.cached(), quietly():
        texts = model.generate(starts, attention_mask=torch.ones_like(starts), logits_processor=draws)
    return [(each, torch.tensor([0])) for each in texts[:, :chunk].split(1)]


def _peaks(root: nn.Module, model: Any, paths: list[str], chunk: int) -> dict[str, float]:
    peaks = dict.fromkeys(paths, 1.0)

    def note(path: str, rows: Tensor) -> None:
        if len(norms := rows.norm(dim=1)) and norms.median() > 0:
            peaks[path] = float(norms.max() / norms.median())

    with _watched(root, {path: partial(note, path) for path in paths}), torch.no_grad(), quietly():
        model(_common_tokens(model, (1, min(_LENGTH, chunk)), torch.Generator().manual_seed(0)))
    return peaks


def _common_tokens(model: Any, shape: tuple[int, int], generator: torch.Generator) -> Tensor:
    """From the front of the vocabulary, where the common ones are."""
    return torch.randint(model.config.get_text_config().vocab_size // 8, shape, generator=generator)


@contextmanager
def _watched(root: nn.Module, watchers: Mapping[str, Callable[[Tensor], None]]) -> Iterator[None]:
    with ExitStack() as hooks:
        for path, watch in watchers.items():
            hooks.enter_context(root.get_submodule(path).register_forward_pre_hook(partial(_show_rows, watch)))
        yield


def _show_rows(watch: Callable[[Tensor], None], module: nn.Module, args: tuple[Tensor, ...]) -> None:
    watch(args[0].flatten(0, -2))


def _drawn(logits: Tensor, generator: torch.Generator) -> Tensor:
    """Logits whose largest is a drawn token. torch's own draw takes a random number for each in the vocabulary."""
    totals = logits.softmax(-1).cumsum(-1)
    tokens = torch.searchsorted(totals, torch.rand(len(logits), 1, generator=generator) * totals[:, -1:])
    return logits.scatter(1, tokens, torch.inf)
