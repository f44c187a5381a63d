"""Calling a file's methods for one token after another, as ExecuTorch's runners do."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from ...runtime.model import Model


class Stepper(NamedTuple):
    first: Callable[[], Tensor]
    """Reads the input, and gives the logits of the first new token."""
    step: Callable[[int, int], Tensor]
    """From a new token and its number among them, the logits of the next."""
    input_tokens: int
    room: int
    """How many new tokens the context holds."""


def after_prompt(model: Model, prompt: Tensor) -> Stepper:
    chunk, length = model.get_max_seq_len(), prompt.shape[1]

    def first() -> Tensor:
        return [model(prompt[:, at : at + chunk], torch.tensor([at])) for at in range(0, length, chunk)][-1]

    def step(token: int, number: int) -> Tensor:
        return model(torch.tensor([[token]]), torch.tensor([length + number]))

    return Stepper(first, step, length, model.get_max_context_len() - length)


def after_encoder(model: Model, source: Callable[[], Tensor], input_tokens: int) -> Stepper:
    encoded: list[Tensor] = []

    def first() -> Tensor:
        encoded.append(model.encoder(source()))
        return step(model.decoder_start_token_id(), -1)

    def step(token: int, number: int) -> Tensor:
        return model.text_decoder(torch.tensor([[token]]), *encoded, torch.tensor([number + 1]))

    return Stepper(first, step, input_tokens, model.get_max_context_len())
