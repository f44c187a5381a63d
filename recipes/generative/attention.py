"""Attention with a KV cache, as an implementation that transformers' own model classes call.

The model runs as if it had no cache, on the new tokens alone. Its request for a mask and its calls for attention arrive
here, in the order of its layers. So the model keeps its own projections, position encodings and rules for masking.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import bidirectional_mask_function, sdpa_mask

from ...base.errors import CompileError

IMPLEMENTATION = "xdsl_xnnpack"
_HIDDEN = torch.finfo(torch.float32).min
"""Each query sees itself, but the compiler cannot prove that, and would guard against a row of only -inf."""
_PLAIN_OPTIONS = {
    *("dropout", "scaling", "softcap", "sliding_window", "is_causal", "position_ids", "cache_position", "use_cache"),
    *("output_attentions", "output_hidden_states", "output_router_logits", "return_dict", "logits_to_keep"),
}
"""What an attention function is handed besides its operands, and is applied here, is in the mask, or has no effect."""

MaskFunction = Callable[..., Tensor]
"""From the batch, the head and the positions of a query and a key, whether the query sees the key."""


class KVCache(nn.Module):
    """Keys and values as [heads, rows, width]. The first call, which must be eager, makes the buffers."""

    def __init__(self, context: int, chunk: int):
        super().__init__()
        self.context, self.chunk = context, chunk
        self.windows: set[int] = set()
        self.end = nn.Buffer(torch.zeros(1, dtype=torch.long), persistent=False)
        """Past the furthest position of this text. Only a model with rings keeps it."""

    @property
    def is_unused(self) -> bool:
        return not hasattr(self, "keys_0")

    def rows(self, window: int | None) -> int:
        """A layer with a window keeps a ring, long enough for all that the queries of one call can see."""
        if window is None or window >= self.context:
            return self.context
        self.windows.add(window)
        return min(window + self.chunk - 1, self.context)

    def admit(self, positions: Tensor) -> None:
        """Fails the call if a ring has lost what it would see, or has room that the context has not."""
        rings = [window for window in self.windows if self.rows(window) < self.context]
        if not rings:
            return
        first, after = positions[:1], positions[-1:] + 1
        end = torch.where(first == 0, 0, self.end)
        is_whole = (end <= self.rows(min(rings))) | (end - first < self.chunk)
        torch._assert_async(is_whole, "a sliding window no longer holds the tokens before this position")
        torch._assert_async((first >= 0) & (after <= self.context), "the position is outside the context")
        self.end.index_copy_(0, torch.zeros(1, dtype=torch.long), torch.maximum(end, after))  # in place

    def buffer(self, name: str, new: Tensor, rows: int) -> Tensor:
        if not hasattr(self, name):
            self.register_buffer(name, new.new_zeros(new.shape[0], rows, new.shape[2]), persistent=False)
        return getattr(self, name)

    def clear(self, dtype: torch.dtype = torch.float32) -> None:
        for name, each in list(self.named_buffers()):
            setattr(self, name, torch.zeros(each.shape, dtype=dtype if each.is_floating_point() else each.dtype))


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
            mask = torch.where(self._sees(zero, zero, self._positions[:, None], self._keys[None]), 0.0, _HIDDEN)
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
        zero = torch.zeros((), dtype=torch.long)
        if not torch.compiler.is_exporting() and sees(zero, zero, zero, zero + 1):
            raise CompileError("its attention is bidirectional, so a cache of earlier tokens would go stale")
        return _Span(self.cache, self.positions, sees, window)

    def attend(self, module: Any, query: Tensor, key: Tensor, value: Tensor, span: Any, **options: Any) -> Tensor:
        _require_known_options(module, options)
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


class Positions:
    """Stands in for transformers' cache, in a layer that asks it how many tokens came before."""

    def get_seq_length(self, *_: object) -> Tensor:
        handler = _ACTIVE.get()
        assert isinstance(handler, Decoding)
        return handler.positions[:1]

    def update(self, keys: Tensor, values: Tensor, *_: object, **__: object) -> tuple[Tensor, Tensor]:
        return keys, values

    def pass_to(self, module: nn.Module, args: Any, keywords: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        return args, keywords | {"cache": self} if _ACTIVE.get() else keywords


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


def _require_known_options(module: Any, options: dict[str, Any]) -> None:
    known = _PLAIN_OPTIONS | ({"position_bias"} if hasattr(module, "has_relative_attention_bias") else set())
    if unknown := sorted(name for name in options.keys() - known if options[name] is not None):
        name = "sinks" if unknown[0] == "s_aux" else unknown[0]
        raise CompileError(f"its attention has {name}, which the recipe does not implement")


def _attention(
    query: Tensor,
    keys: Tensor,
    values: Tensor,
    mask: Tensor | None,
    scaling: float | None = None,
    softcap: float | None = None,
    **_: Any,
) -> Tensor:
    """The queries that share a head of keys become rows of one product, so no key is repeated."""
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
    return sdpa_attention_forward(module, query, key, value, attention_mask, **options)  # an encoder


def _mask(*, mask_function: MaskFunction, local_size: int | None = None, **sizes: Any) -> object:
    if mask_function is bidirectional_mask_function:  # no input has padding
        return None
    if handler := _ACTIVE.get():
        return handler.mask(mask_function, local_size)
    return sdpa_mask(mask_function=mask_function, local_size=local_size, **sizes)


AttentionInterface.register(IMPLEMENTATION, _forward)
AttentionMaskInterface.register(IMPLEMENTATION, _mask)
