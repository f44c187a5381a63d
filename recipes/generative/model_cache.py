"""What a model is handed as transformers' cache: it tells the position, and keeps state in the recipe's buffers."""

from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache, EncoderDecoderCache

from .attention import KVCache


class CacheOfOneCall(DynamicCache):
    """Keys and values pass through, as the recipe's attention function stores them.

    The state of a convolution or a recurrence is read as zeros at position 0, so a text needs no reset. The first
    call, which must be eager, finds none and makes the buffers.
    """

    def __init__(self, config: Any, buffers: KVCache, positions: Tensor):
        super().__init__(config=config)
        for layer in self.layers:  # they only tell their kinds. A model may copy one, which a traced tensor would stop
            for name in [name for name, each in vars(layer).items() if isinstance(each, Tensor)]:
                delattr(layer, name)
        self._buffers, self._positions = buffers, positions
        self._states: dict[str, Tensor] = {}

    def get_seq_length(self, layer_idx: int = 0) -> Any:
        return self._positions[0]

    def get_mask_sizes(self, query_length: int, layer_idx: int) -> tuple[int, int]:
        return query_length, 0

    def update(self, key_states: Tensor, value_states: Tensor, layer_idx: int, *_: Any, **__: Any) -> Any:
        return key_states, value_states

    def has_previous_state(self, layer_idx: int | None = None, state_idx: int | None = None) -> bool:
        return bool(self._buffers.states)

    def increase_count(self, layer_idx: int, state_idx: int) -> None:
        pass

    def get_conv_state(self, layer_idx: int, state_idx: int = 0) -> Tensor | None:
        return self._state(f"conv_{layer_idx}_{state_idx}")

    def update_conv_state(self, conv_states: Tensor, layer_idx: int, state_idx: int = 0, **sizes: Any) -> Tensor:
        """Gives the earlier inputs and the new ones, and keeps the last."""
        name = f"conv_{layer_idx}_{state_idx}"
        if (earlier := self._state(name)) is None:
            earlier = conv_states.new_zeros(*conv_states.shape[:-1], sizes["conv_kernel_size"])
        whole = torch.cat([earlier, conv_states], -1)
        self._states[name] = whole.narrow(-1, conv_states.shape[-1], earlier.shape[-1])
        return whole

    def get_recurrent_state(self, layer_idx: int, state_idx: int = 0) -> Tensor | None:
        return self._state(f"recurrent_{layer_idx}_{state_idx}")

    def update_recurrent_state(self, recurrent_states: Any, layer_idx: int, state_idx: int = 0, **_: Any) -> Tensor:
        self._buffers.chunk = 1  # only transformers' step for one token has no loop over the length
        self._states[f"recurrent_{layer_idx}_{state_idx}"] = recurrent_states
        return recurrent_states

    def _state(self, name: str) -> Tensor | None:
        """A copy, which a layer may write in place."""
        if name not in self._states and name in self._buffers.states:
            self._states[name] = torch.where(self._positions[0] == 0, 0, self._buffers.get_buffer(name))
        return self._states.get(name)

    def save(self) -> None:
        for name, state in self._states.items():
            self._buffers.state(name, state).copy_(state)


class CacheWithKeys(CacheOfOneCall):
    """For a model that attends by its own code, which gets all keys and values so far. A window has no ring here."""

    def __init__(self, config: Any, buffers: KVCache, positions: Tensor):
        super().__init__(config, buffers, positions)
        self._filled: Any = (positions[-1] + 1).item()
        torch._check(self._filled >= 1)
        torch._check(self._filled >= positions.shape[0])
        torch._check(self._filled <= buffers.context)

    def get_seq_length(self, layer_idx: int = 0) -> Any:
        return self._filled - self._positions.shape[0]

    def get_mask_sizes(self, query_length: int, layer_idx: int) -> tuple[int, int]:
        return self._filled, 0

    def update(self, key_states: Tensor, value_states: Tensor, layer_idx: int, *_: Any, **__: Any) -> Any:
        return self._stored(f"keys_{layer_idx}", key_states), self._stored(f"values_{layer_idx}", value_states)

    def _stored(self, name: str, new: Tensor) -> Tensor:
        return self._buffers.stored(name, new[0], self._buffers.context, self._positions, self._filled)[None]


class CacheOfFixedSize(CacheOfOneCall):
    """For sparse attention, which picks a fixed number of keys by their summaries, and needs to know among how many.

    It gets every row, as from transformers' static cache, and hides those past the position itself.
    """

    def __init__(self, config: Any, buffers: KVCache, positions: Tensor):
        super().__init__(config, buffers, positions)
        buffers.chunk = 1

    def get_mask_sizes(self, query_length: int, layer_idx: int) -> tuple[int, int]:
        return self._buffers.context, 0

    def update(self, key_states: Tensor, value_states: Tensor, layer_idx: int, *_: Any, **__: Any) -> Any:
        rows, news = self._buffers.context, {f"keys_{layer_idx}": key_states, f"values_{layer_idx}": value_states}
        return tuple(
            self._buffers.stored(name, new[0], rows, self._positions, rows)[None] for name, new in news.items()
        )

    def get_compression_tail(self, layer_idx: int, name: str = "indexer") -> Tensor | None:
        return self._state(f"tail_{layer_idx}_{name}")

    def update_compressed_states(
        self,
        states: Tensor,
        layer_idx: int,
        attention_mask: Tensor,
        query_length: int,
        group_size: int = 1,
        name: str = "indexer",
        tail: Tensor | None = None,
        groups: Tensor | None = None,
    ) -> Tensor:
        """`states` sum up each group of tokens, and `tail` has the tokens of the one that is not yet full."""
        if tail is not None:
            self._states[f"tail_{layer_idx}_{name}"] = tail
        rows = -(-self._buffers.context // group_size)
        return self._buffers.stored(f"groups_{layer_idx}_{name}", states, rows, self._positions // group_size, rows)


class _Forgetful(DynamicCache):
    def update(self, key_states: Tensor, value_states: Tensor, layer_idx: int, *_: Any, **__: Any) -> Any:
        return key_states, value_states


def with_encoder(cache: CacheOfOneCall) -> EncoderDecoderCache:
    """The keys and values of the encoder's output are an argument of the decoder, so none is kept."""
    return EncoderDecoderCache(cache, _Forgetful())
