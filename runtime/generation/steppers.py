"""Calling a file's methods for one token after another, as ExecuTorch's runners do."""

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor

from ... import recipes
from ..model import Model


class Stepper:
    """Gives the logits that follow any sequence of tokens, and reads only those that the file's cache lacks."""

    def __init__(self, read: Callable[[list[int], int], Tensor], start: list[int], room: int, source: Tensor | None):
        self.start, self.room = start, room
        """The prompt or the token that starts a decoder, and how many new tokens the context holds."""
        self.source = source
        """The tokens or the waveform that an encoder is given."""
        self._read = read
        self._held: list[int] = []
        self._furthest = 0

    def __call__(self, tokens: list[int]) -> Tensor:
        position = min(len(self._held), len(tokens) - 1)
        if tokens[:position] != self._held[:position]:
            position = next(at for at in range(position) if tokens[at] != self._held[at])
        if self._furthest - position >= recipes.CHUNK:  # a ring no longer holds what it would see
            position = self._furthest = 0
        self._held, self._furthest = list(tokens), max(self._furthest, len(tokens))
        return self._read(tokens[position:], position)


def after_prompt(model: Model, prompt: Tensor) -> Stepper:
    most = model.get_max_seq_len()

    def read(tokens: list[int], position: int) -> Tensor:
        starts = range(0, len(tokens), most)
        return [model(torch.tensor([tokens[at : at + most]]), torch.tensor([position + at])) for at in starts][-1]

    return Stepper(read, prompt[0].tolist(), model.get_max_context_len() - prompt.shape[1], None)


def after_encoder(model: Model, features: Callable[[], Tensor], source: Tensor | None) -> Stepper:
    encoded = cache(lambda: model.encoder(features()))

    def read(tokens: list[int], position: int) -> Tensor:
        steps = enumerate(tokens, position)
        return [model.text_decoder(torch.tensor([[each]]), encoded(), torch.tensor([at])) for at, each in steps][-1]

    return Stepper(read, [model.decoder_start_token_id()], model.get_max_context_len(), source)
