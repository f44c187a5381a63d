"""Attention with a KV cache, as an implementation that transformers' own model classes call.

The model runs as if it had no cache, on the new tokens alone. Its request for a mask and its calls for attention arrive
here, in the order of its layers. So the model keeps its own projections, position encodings and rules for masking.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import bidirectional_mask_function

from ..dialects.errors import CompileError

IMPLEMENTATION = "xdsl_xnnpack"
_TOLERANCE = 1e-3

MaskFunction = Callable[..., Tensor]
"""From the batch, the head and the positions of a query and a key, whether the query sees the key."""


class KVCache(nn.Module):
    """Keys and values as [heads, rows, width]. The first call, which must be eager, makes the buffers."""

    def __init__(self, context: int, chunk: int):
        super().__init__()
        self.context, self.chunk = context, chunk
        self.windows: set[int] = set()

    def rows(self, window: int | None) -> int:
        """A layer with a window keeps a ring, long enough for all that the queries of one call can see."""
        if window is None or window >= self.context:
            return self.context
        self.windows.add(window)
        return min(window + self.chunk - 1, self.context)

    def buffer(self, name: str, new: Tensor, rows: int) -> Tensor:
        if not hasattr(self, name):
            self.register_buffer(name, new.new_zeros(new.shape[0], rows, new.shape[2]), persistent=False)
        return getattr(self, name)

    def clear(self, dtype: torch.dtype = torch.float32) -> None:
        for name, each in list(self.named_buffers()):
            setattr(self, name, torch.zeros(each.shape, dtype=dtype))


class _Span:
    """What the layers that share a mask have in common: the rows that they write and read, and what they see there."""

    def __init__(self, cache: KVCache, positions: Tensor, sees: MaskFunction, window: int | None):
        self.rows, self._sees, self._positions = cache.rows(window), sees, positions
        last, is_ring = positions[-1:], self.rows < cache.context
        self.slots = positions % self.rows if is_ring else positions
        self.filled: Any = ((last + 1).clamp(max=self.rows) if is_ring else last + 1).item()
        torch._check(self.filled >= 1)
        torch._check(self.filled <= self.rows)
        rows = torch.arange(self.filled)
        self._keys = last - (last - rows) % self.rows if is_ring else rows
        self._masks: dict[int, Tensor] = {}

    def mask(self, group: int) -> Tensor:
        """To be added to scores that have `group` rows for each token."""
        if group not in self._masks:
            zero = self._positions.new_zeros(())
            mask = torch.where(self._sees(zero, zero, self._positions[:, None], self._keys[None]), 0.0, -math.inf)
            self._masks[group] = (
                mask.index_select(0, torch.arange(mask.shape[0] * group) // group) if group > 1 else mask
            )
        return self._masks[group]


@dataclass
class Decoding:
    """One call of a decoder on the tokens at `positions`."""

    cache: KVCache
    positions: Tensor
    encoded: Tensor | None = None
    """For a decoder that attends to an encoder: each layer's keys and then values, as [2 · layers, heads, n, width]."""
    _layer: int = 0
    _cross_layer: int = 0
    _bias: Tensor | None = None

    def mask(self, sees: MaskFunction, window: int | None) -> object:
        return _Span(self.cache, self.positions, sees, window)

    def attend(self, module: Any, query: Tensor, key: Tensor, value: Tensor, span: Any, **options: Any) -> Tensor:
        if span is None and self.encoded is not None:
            self._cross_layer += 2
            keys, values = self.encoded[self._cross_layer - 2], self.encoded[self._cross_layer - 1]
            return _attention(query, keys, values, None, **options)
        if not isinstance(span, _Span):
            raise CompileError(f"{type(module).__name__} takes a mask that transformers' mask functions did not make")
        self._layer += 1
        keys, values = self._stored("keys", key[0], span), self._stored("values", value[0], span)
        mask = span.mask(query.shape[1] // key.shape[1])
        if getattr(module, "has_relative_attention_bias", False):  # later layers of a T5 use that of the first
            count, first = self.positions.shape[0], self.positions[:1]
            self._bias = module.compute_bias(count, span.filled, past_seen_tokens=first)[0]
        return _attention(query, keys, values, mask if self._bias is None else mask + self._bias, **options)

    def _stored(self, kind: str, new: Tensor, span: _Span) -> Tensor:
        buffer = self.cache.buffer(f"{kind}_{self._layer - 1}", new, span.rows)
        return buffer.index_copy_(1, span.slots, new.to(buffer.dtype)).narrow(1, 0, span.filled).float()


class Recording:
    """Runs a decoder only for the keys and values that it makes of the encoder's output. The rest is dead code."""

    def __init__(self) -> None:
        self.found: list[Tensor] = []

    def mask(self, sees: MaskFunction, window: int | None) -> object:
        return self

    def attend(self, module: Any, query: Tensor, key: Tensor, value: Tensor, span: Any, **options: Any) -> Tensor:
        self.found += [key, value] if span is None else []
        return query.transpose(1, 2)


_ACTIVE: ContextVar[Decoding | Recording | None] = ContextVar("attention", default=None)


@contextmanager
def attending(handler: Decoding | Recording) -> Iterator[None]:
    token = _ACTIVE.set(handler)
    try:
        yield
    finally:
        _ACTIVE.reset(token)


def _attention(
    query: Tensor,
    keys: Tensor,
    values: Tensor,
    mask: Tensor | None,
    scaling: float | None = None,
    softcap: float | None = None,
    s_aux: Tensor | None = None,
    **_: Any,
) -> Tensor:
    """The queries that share a head of keys become rows of one product, so no key is repeated."""
    if s_aux is not None:
        raise CompileError("its attention has sinks, which the recipe does not implement")
    (heads, count, width), groups = query.shape[1:], keys.shape[0]
    by_group = query[0].transpose(0, 1).reshape(count, groups, -1).transpose(0, 1).reshape(groups, -1, width)
    scores = (by_group * ((width**-0.5 if scaling is None else scaling) / (softcap or 1))) @ keys.transpose(1, 2)
    scores = scores.tanh() * softcap if softcap else scores
    mixed = (scores if mask is None else scores + mask).softmax(-1) @ values
    by_token = mixed.reshape(groups, count, heads // groups * values.shape[2]).transpose(0, 1)
    return by_token.reshape(1, count, heads, values.shape[2])


def _forward(module: Any, query: Tensor, key: Tensor, value: Tensor, attention_mask: Any, **options: Any) -> Any:
    if handler := _ACTIVE.get():
        return handler.attend(module, query, key, value, attention_mask, **options), None
    return sdpa_attention_forward(module, query, key, value, None, **options)  # an encoder, whose input has no padding


def _mask(*, mask_function: MaskFunction, local_size: int | None = None, **_: Any) -> object:
    handler = _ACTIVE.get()
    return (
        handler.mask(mask_function, local_size)
        if handler and mask_function is not bidirectional_mask_function
        else None
    )


AttentionInterface.register(IMPLEMENTATION, _forward)
AttentionMaskInterface.register(IMPLEMENTATION, _mask)


def use_cached_attention(model: Any, plain: Callable[[], Tensor], in_steps: Callable[[], Tensor]) -> None:
    """Switches the model over, if it then gives the same logits in steps as it did at once.

    It does not if it carries anything else from token to token, as state-space layers do.
    """
    refusal = f"{type(model).__name__} does not get all that it knows of earlier tokens from transformers' attention"
    with torch.no_grad():
        model.set_attn_implementation("eager")
        expected = plain()
        try:
            for each in model.modules():  # the stacks of a T5 have configurations of their own
                getattr(each, "set_attn_implementation", str)(IMPLEMENTATION)
            error = (in_steps() - expected).abs().max() / expected.abs().max()
        except (AttributeError, RuntimeError, TypeError, ValueError) as failure:
            raise CompileError(f"{refusal}, which the recipe needs: {failure}") from failure
    if not error <= _TOLERANCE:
        raise CompileError(f"{refusal}, which the recipe needs: with a cache, its logits are off by {error:.2g}")
