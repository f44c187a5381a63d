"""Calling a file's methods for one token after another, as ExecuTorch's runners do."""

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor

from ... import recipes
from ..model import Model


class Stepper:
    """Gives the logits that follow any sequence of tokens, and reads only those that the file's cache lacks."""

    def __init__(
        self,
        read: Callable[[list[int], int], Tensor],
        start: list[int],
        room: int,
        source: Tensor | None,
        rewind: int = recipes.CHUNK - 1,
    ):
        self.start, self.room = start, room
        """The prompt or the token that starts a decoder, and how many new tokens the context holds."""
        self.source = source
        """The tokens or the waveform that an encoder is given."""
        self._read, self._rewind = read, rewind
        self._held: list[int] = []
        self._furthest = 0

    def kept(self, tokens: list[int]) -> int:
        """How many of these need not be read again."""
        position = min(len(self._held), len(tokens) - 1)
        if tokens[:position] != self._held[:position]:
            position = next(at for at in range(position) if tokens[at] != self._held[at])
        return position if self._furthest - position <= self._rewind else 0

    def __call__(self, tokens: list[int]) -> Tensor:
        position = self.kept(tokens)
        self._held = []  # a call that is interrupted leaves the cache in doubt
        logits = self._read(tokens[position:], position)
        self._held, self._furthest = list(tokens), max(self._furthest if position else 0, len(tokens))
        return logits


def after_prompt(model: Model, prompt: list[int]) -> Stepper:
    return _stepper(model, model, prompt, model.get_max_context_len() - len(prompt), None)


def after_encoder(model: Model, features: Callable[[], Tensor], source: Tensor | None) -> Stepper:
    encoded = cache(lambda: model.encoder(features()))

    def decode(tokens: Tensor, position: Tensor) -> Tensor:
        return model.text_decoder(tokens, encoded(), position)

    return _stepper(model, decode, [model.decoder_start_token_id()], model.get_max_context_len(), source)


def _stepper(
    model: Model, call: Callable[[Tensor, Tensor], Tensor], start: list[int], room: int, source: Tensor | None
) -> Stepper:
    most = model.get_max_seq_len() if "get_max_seq_len" in model.methods else 1
    rewind = model.get_max_rewind() if "get_max_rewind" in model.methods else recipes.CHUNK - 1

    def read(tokens: list[int], position: int) -> Tensor:
        starts = range(0, len(tokens), most)
        return [call(torch.tensor([tokens[at : at + most]]), torch.tensor([position + at])) for at in starts][-1]

    return Stepper(read, start, room, source, rewind)
