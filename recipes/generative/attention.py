"""Attention with a KV cache, as an implementation that transformers' own model classes call.

The model runs on the new tokens alone. Its request for a mask and its calls for attention arrive
here, in the order of its layers. So the model keeps its own projections, position encodings and rules for masking.
"""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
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
    *("dropout", "scaling", "softcap", "s_aux", "sliding_window", "is_causal", "position_ids", "cache_position"),
    *("output_attentions", "output_hidden_states", "output_router_logits", "return_dict", "logits_to_keep"),
    "use_cache",
}
"""What an attention function is handed besides its operands, and is applied here, is in the mask, or has no effect."""

MaskFunction = Callable[..., Tensor]
"""From the batch, the head and the positions of a query and a key, whether the query sees the key."""


class KVCache(nn.Module):
    """Keys and values as [heads, rows, width], and the state of other layers. The first call, which must be eager,
    makes the buffers.
    """

    def __init__(self, context: int, chunk: int):
        super().__init__()
        self.context, self.chunk = context, chunk
        self.windows: set[int] = set()
        self.states: set[str] = set()
        """The buffers that sum up all earlier tokens, and so cannot go back."""
        self.shared: dict[int, int] = {}
        """For a layer that has no keys and values of its own, the layer whose it takes."""
        self.end = nn.Buffer(torch.zeros(1, dtype=torch.long), persistent=False)
        """Past the furthest position of this text. Only a model with rings or states keeps it."""

    @property
    def is_unused(self) -> bool:
        return all(each is self.end for each in self.buffers())

    @property
    def rewind(self) -> int:
        """How many tokens a call may always go back from the furthest, short of starting anew."""
        has_ring = any(self.rows(window) < self.context for window in self.windows)
        return 0 if self.states else self.chunk - 1 if has_ring else self.context

    def rows(self, window: int | None) -> int:
        """A layer with a window keeps a ring, long enough for all that the queries of one call can see."""
        if window is None or window >= self.context:
            return self.context
        self.windows.add(window)
        return min(window + self.chunk - 1, self.context)

    def admit(self, positions: Tensor) -> None:
        """Fails the call if a ring or a state has lost what it would see, or has room that the context has not."""
        rings = [window for window in self.windows if self.rows(window) < self.context]
        if not (rings or self.states):
            return
        first, after = positions[:1], positions[-1:] + 1
        end = torch.where(first == 0, 0, self.end)
        if self.states:
            torch._assert_async(first == end, "a layer with state goes on where the last call ended, or starts at 0")
        else:
            is_whole = (end <= self.rows(min(rings))) | (end - first < self.chunk)
            torch._assert_async(is_whole, "a sliding window no longer holds the tokens before this position")
        torch._assert_async((first >= 0) & (after <= self.context), "the position is outside the context")
        self.end.index_copy_(0, torch.zeros(1, dtype=torch.long), torch.maximum(end, after))  # in place

    def stored(self, name: str, new: Tensor, rows: int, slots: Tensor, filled: int) -> Tensor:
        """Writes the new rows, and gives all that are filled."""
        if not hasattr(self, name):
            self.register_buffer(name, new.new_zeros(new.shape[0], rows, new.shape[2]), persistent=False)
        buffer = self.get_buffer(name)
        return buffer.index_copy_(1, slots, new.to(buffer.dtype)).narrow(1, 0, filled).float()

    def state(self, name: str, like: Tensor) -> Tensor:
        if name not in self.states:
            self.states.add(name)
            self.register_buffer(name, like.new_zeros(like.shape), persistent=False)
        return self.get_buffer(name)

    def clear(self, dtype: torch.dtype = torch.float32) -> None:
        """`dtype` is that of keys and values. A state keeps its own, as its errors would add up."""
        for name, each in list(self.named_buffers()):
            is_narrowed = each.is_floating_point() and name not in self.states
            setattr(self, name, torch.zeros(each.shape, dtype=dtype if is_narrowed else each.dtype))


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

    def __getitem__(self, index: tuple[slice, ...]) -> "_Span":
        """As a mask [batch, heads, queries, keys] is cut, for layers that only the last queries go through."""
        if len(index) != 4 or any(index[axis] != slice(None) for axis in (0, 1, 3)):
            raise TypeError("it cuts its mask by other axes than that of the queries")
        part = copy.copy(self)
        part._positions, part._masks = self._positions[index[2]], {}
        return part

    def mask(self, group: int) -> Tensor:
        """To be added to scores that have `group` rows for each token."""
        if group not in self._masks:
            zero = self._positions.new_zeros(())
            if not torch.compiler.is_exporting() and self._sees(zero, zero, zero, zero + 1):
                raise CompileError("its attention is bidirectional, so a cache of earlier tokens would go stale")
            mask = torch.where(self._sees(zero, zero, self._positions[:, None], self._keys[None]), 0.0, _HIDDEN)
            self._masks[group] = _for_group(mask, group)
        return self._masks[group]


def _for_group(mask: Tensor, group: int) -> Tensor:
    return mask.index_select(0, torch.arange(mask.shape[0] * group) // group) if group > 1 else mask


@dataclass
class Decoding:
    """One call of a decoder on the tokens at `positions`."""

    cache: KVCache
    positions: Tensor
    encoded: Tensor | None = None
    """For a decoder that attends to an encoder: each layer's keys and then values, as [2 · layers, heads, n, width]."""
    _layers: list[tuple[Tensor, Tensor, Tensor]] = field(default_factory=list)
    """For each so far: its new keys, and all of its keys and values."""
    _cross_layer: int = 0
    _bias: Tensor | None = None

    def mask(self, sees: MaskFunction, window: int | None) -> object:
        return _Span(self.cache, self.positions, sees, window)

    def attend(self, module: Any, query: Tensor, key: Tensor, value: Tensor, span: Any, **options: Any) -> Tensor:
        _require_known_options(module, options)
        if span is None and self.encoded is not None:
            self._cross_layer += 2
            keys, values = self.encoded[self._cross_layer - 2], self.encoded[self._cross_layer - 1]
            return _attention(query, keys, values, None, **options)
        if not isinstance(span, _Span):
            raise NotImplementedError(
                f"{type(module).__name__} takes a mask that transformers' mask functions did not make"
            )
        keys, values = self._stored(key, value, span)
        mask = span.mask(query.shape[1] // key.shape[1])
        if getattr(module, "has_relative_attention_bias", False):  # later layers of a T5 use that of the first
            count, first = self.positions.shape[0], self.positions[:1]
            self._bias = module.compute_bias(count, span.filled, past_seen_tokens=first)[0]
        return _attention(query, keys, values, mask if self._bias is None else mask + self._bias, **options)

    def _stored(self, key: Tensor, value: Tensor, span: _Span) -> tuple[Tensor, Tensor]:
        layer, cache = len(self._layers), self.cache
        if earlier := [at for at, (new, _, _) in enumerate(self._layers) if new is key]:
            cache.shared[layer] = earlier[0]
        if layer in cache.shared:
            _, keys, values = self._layers[cache.shared[layer]]
        else:
            keys = cache.stored(f"keys_{layer}", key[0], span.rows, span.slots, span.filled)
            values = cache.stored(f"values_{layer}", value[0], span.rows, span.slots, span.filled)
        self._layers.append((key, keys, values))
        return keys, values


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
def attending(handler: Decoding | Recording | None) -> Iterator[None]:
    token = _ACTIVE.set(handler)
    try:
        yield
    finally:
        _ACTIVE.reset(token)


def _require_known_options(module: Any, options: dict[str, Any]) -> None:
    known = _PLAIN_OPTIONS | ({"position_bias"} if hasattr(module, "has_relative_attention_bias") else set())
    if unknown := sorted(name for name in options.keys() - known if options[name] is not None):
        raise NotImplementedError(f"its attention has {unknown[0]}, which the recipe does not implement")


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
    (heads, count, width), groups = query.shape[1:], keys.shape[0]
    by_group = query[0].transpose(0, 1).reshape(count, groups, -1).transpose(0, 1).reshape(groups, -1, width)
    scores = (by_group * ((width**-0.5 if scaling is None else scaling) / (softcap or 1))) @ keys.transpose(1, 2)
    scores = scores.tanh() * softcap if softcap else scores
    scores = scores if mask is None else scores + mask
    mixed = scores.softmax(-1) @ values
    if s_aux is not None:  # a sink for each head takes a share of the softmax, and gives nothing
        totals = scores.logsumexp(-1).reshape(groups, count, heads // groups)
        mixed = mixed * (totals - s_aux.reshape(groups, 1, -1)).sigmoid().reshape(groups, -1, 1)
    by_token = mixed.reshape(groups, count, heads // groups * values.shape[2]).transpose(0, 1)
    return by_token.reshape(1, count, heads, values.shape[2]).contiguous()


def _forward(module: Any, query: Tensor, key: Tensor, value: Tensor, attention_mask: Any, **options: Any) -> Any:
    if handler := _ACTIVE.get():
        return handler.attend(module, query, key, value, attention_mask, **options), None
    if options.get("softcap"):  # an encoder, which transformers' function would leave uncapped
        mask = None if attention_mask is None else torch.where(attention_mask[0, 0], 0.0, _HIDDEN)
        mask = None if mask is None else _for_group(mask, query.shape[1] // key.shape[1])
        return _attention(query, key[0], value[0], mask, **options), None
    return sdpa_attention_forward(module, query, key, value, attention_mask, **options)


def _mask(*, mask_function: MaskFunction, local_size: int | None = None, **sizes: Any) -> object:
    if mask_function is bidirectional_mask_function:  # no input has padding
        return None
    if handler := _ACTIVE.get():
        return handler.mask(mask_function, local_size)
    return sdpa_mask(mask_function=mask_function, local_size=local_size, **sizes)


AttentionInterface.register(IMPLEMENTATION, _forward)
AttentionMaskInterface.register(IMPLEMENTATION, _mask)
