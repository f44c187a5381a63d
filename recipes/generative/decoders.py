"""Which decoders the recipes' cache can serve, and switching one over to it."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor, nn

from ...base.errors import CompileError
from .attention import IMPLEMENTATION, KVCache, Positions

_LAYER_LISTS = "layer_types", "layers_block_type", "block_types"
_LAYER_TYPES = {"full_attention", "sliding_attention", "chunked_attention", "attention", "moe", "mlp"}
_TOLERANCE = 1e-4


def require_attention_only(model: Any) -> None:
    """By the kinds of its layers, as small weights could hide one from a comparison of logits."""
    config, decoder = model.config.get_text_config(decoder=True), model.get_decoder()
    kinds = [kind for name in _LAYER_LISTS for kind in getattr(config, name, None) or () if kind not in _LAYER_TYPES]
    layers = [each for stack in decoder.children() if isinstance(stack, nn.ModuleList) for each in stack.modules()]
    kinds += [kind.__name__ for kind in (nn.Conv1d, nn.RNNBase) if any(isinstance(each, kind) for each in layers)]
    if kinds:
        raise CompileError(f"{_refusal(model)}, which the recipe needs: its {kinds[0]} layers are not implemented")


def use_cached_attention(
    model: Any, cache: KVCache, plain: Callable[[], Tensor], in_steps: Callable[[], Tensor]
) -> None:
    """Switches the model over, and refuses it after all if it then gives other logits in steps than it did at once."""
    require_attention_only(model)
    with torch.no_grad():
        model.set_attn_implementation("eager")
        expected = plain()
        try:
            for each in model.modules():  # the stacks of a T5 have configurations of their own
                getattr(each, "set_attn_implementation", str)(IMPLEMENTATION)
                if getattr(each, "attn_temperature_tuning", False):
                    each.register_forward_pre_hook(Positions().pass_to, with_kwargs=True)
            error = (in_steps() - expected).abs().max() / expected.abs().max()
        except (AttributeError, RuntimeError, TypeError, ValueError) as failure:
            raise CompileError(f"{_refusal(model)}, which the recipe needs: {failure}") from failure
    if cache.is_unused:
        raise CompileError(f"{_refusal(model)}, which the recipe needs: none of its layers calls it")
    if not error <= _TOLERANCE:
        raise CompileError(
            f"{_refusal(model)}, which the recipe needs: with a cache, its logits are off by {error:.2g}"
        )


def _refusal(model: Any) -> str:
    return f"{type(model).__name__} does not get all that it knows of earlier tokens from transformers' attention"


def fix_rotary_frequencies(model: Any) -> int | None:
    """Some encodings change their frequencies once a text passes a length, which this gives. Until then they stay."""
    limits = []
    for module in model.modules():
        if kinds := getattr(module, "rope_type", None):
            limits += _changes(module)
            is_by_layer = isinstance(kinds, dict)
            module.rope_type = {key: _fixed(each) for key, each in kinds.items()} if is_by_layer else _fixed(kinds)
    return min(limits, default=None)


def _fixed(kind: str) -> str:
    return "default" if "dynamic" in kind or kind == "longrope" else kind


def _changes(module: Any) -> Iterator[int]:
    kinds = module.rope_type
    for layer_type, kind in kinds.items() if isinstance(kinds, dict) else [(None, kinds)]:
        if kind == "longrope":
            parameters = module.config.rope_parameters
            yield (parameters[layer_type] if layer_type else parameters)["original_max_position_embeddings"]
        elif "dynamic" in kind:
            yield module.original_max_seq_len
