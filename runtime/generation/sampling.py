"""Picking a token from logits."""

import math

import torch
from torch import Tensor


class Sampler:
    def __init__(self, temperature: float, top_k: int | None, top_p: float, seed: int | None):
        if not 0 <= temperature < math.inf:
            raise ValueError(f"the temperature must be 0 or a positive number, not {temperature!r}")
        if top_k is not None and (not isinstance(top_k, int) or top_k < 1):
            raise ValueError(f"top_k must be a positive integer, not {top_k!r}")
        if not 0 < top_p <= 1:
            raise ValueError(f"top_p must be above 0 and at most 1, not {top_p!r}")
        self._temperature, self._top_k, self._top_p = temperature, top_k, top_p
        self.is_greedy = not temperature
        self._generator = torch.Generator()
        self._generator.manual_seed(self._generator.seed() if seed is None else seed)

    def __call__(self, logits: Tensor) -> int:
        logits = logits.flatten()
        if self.is_greedy:
            return int(logits.argmax())
        tokens = torch.arange(len(logits))
        if self._top_k or self._top_p < 1:
            logits, tokens = logits.topk(min(self._top_k or len(logits), len(logits)))
        chances = ((logits.double() - logits.max()) / self._temperature).softmax(0)
        chances = chances * (chances.cumsum(0) - chances < self._top_p)
        return int(tokens[torch.multinomial(chances, 1, generator=self._generator)])
