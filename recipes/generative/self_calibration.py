"""Calibration data that a language model writes itself, and so is in its own languages and style."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers import GenerationConfig, LogitsProcessorList
from transformers.pytorch_utils import Conv1D

from ...base.progress import Countdown, Show
from ..checkpoint import quietly
from ..recipe import LanguageModel
from .decoders import attend_by

_LENGTH = 32
"""Many short texts side by side are as quick as one pass over them, where a few long ones wait for the weights."""


def language_model(root: nn.Module, model: Any, tokenizer: Any, context: int, chunk: int) -> LanguageModel:
    """Paths count from `root`, the module that is exported. It takes up to `chunk` tokens in a call."""
    head, length = model.get_output_embeddings(), min(_LENGTH, context)
    linears = {path: each for path, each in root.named_modules() if isinstance(each, nn.Linear | Conv1D)}
    layers = {path: max(map(Tensor.numel, each.parameters())) for path, each in linears.items() if each is not head}
    written, read = partial(_written, model, tokenizer, length), partial(_read, root, model)
    return LanguageModel(layers, written, read, partial(_calls, chunk), partial(_peaks, root, model, [*layers], length))


def _written(model: Any, tokenizer: Any, length: int, count: int, show: Show) -> Tensor:
    """Each text starts with a random token."""
    generator = torch.Generator().manual_seed(0)
    opening = torch.tensor(tokenizer("").input_ids[:1] if tokenizer is not None else [], dtype=torch.long)
    starts = torch.cat([opening.expand(count, -1), _common_tokens(model, (count, 1), generator)], 1)
    steps = max(length - starts.shape[1], 1)
    countdown = Countdown(show, "sampling calibration text from the model", steps)

    def draw(_: Tensor, logits: Tensor) -> Tensor:
        countdown.advance()
        return _drawn(logits, generator)

    model.generation_config = GenerationConfig(max_new_tokens=steps)
    attend_by(model, "eager")
    with quietly():
        texts = model.generate(
            starts, attention_mask=torch.ones_like(starts), logits_processor=LogitsProcessorList([draw])
        )
    return texts[:, :length]


def _read(root: nn.Module, model: Any, texts: Tensor, watchers: Mapping[str, Callable[[Tensor], None]]) -> None:
    attend_by(model, "eager")
    with ExitStack() as hooks, torch.no_grad(), quietly():
        for path, watch in watchers.items():
            hooks.enter_context(root.get_submodule(path).register_forward_pre_hook(partial(_show_input, watch)))
        if (head := model.get_output_embeddings()) is not None:  # the logits of all tokens would take gigabytes
            hooks.enter_context(head.register_forward_pre_hook(lambda _, args: args[0][:, -1:]))
        model(texts, use_cache=False)


def _show_input(watch: Callable[[Tensor], None], module: nn.Module, args: tuple[Tensor, ...]) -> None:
    watch(args[0])


def _calls(chunk: int, texts: Tensor) -> list[tuple[Tensor, ...]]:
    """Each text is a call of its own, as "auto" sees one row of logits for each call."""
    starts = range(0, texts.shape[1], chunk)
    return [(text[None, at : at + chunk], torch.tensor([at])) for text in texts for at in starts]


def _peaks(root: nn.Module, model: Any, paths: list[str], length: int) -> dict[str, float]:
    peaks = dict.fromkeys(paths, 1.0)

    def note(path: str, rows: Tensor) -> None:
        if len(norms := rows.norm(dim=-1).flatten()) and norms.median() > 0:
            peaks[path] = float(norms.max() / norms.median())

    text = _common_tokens(model, (1, length), torch.Generator().manual_seed(0))
    _read(root, model, text, {path: partial(note, path) for path in paths})
    return peaks


def _common_tokens(model: Any, shape: tuple[int, int], generator: torch.Generator) -> Tensor:
    """From the front of the vocabulary, where the common ones are."""
    return torch.randint(model.config.get_text_config().vocab_size // 8, shape, generator=generator)


def _drawn(logits: Tensor, generator: torch.Generator) -> Tensor:
    """Logits whose largest is a drawn token. torch's own draw takes a random number for each in the vocabulary."""
    totals = logits.softmax(-1).cumsum(-1)
    tokens = torch.searchsorted(totals, torch.rand(len(logits), 1, generator=generator) * totals[:, -1:])
    return logits.scatter(1, tokens, torch.inf)
