"""Which decoders the recipes' cache can serve, and switching one over to it."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor, nn
from transformers import DynamicCache

from ...base.errors import CompileError
from .attention import IMPLEMENTATION, KVCache

_LAYER_LISTS = "layer_types", "layers_block_type", "block_types"
_WITH_KEYS = {"full_attention", "sliding_attention", "chunked_attention", "attention", "moe", "mlp"}
_WITH_STATE = {"conv", "mamba", "linear_attention", "hybrid", "hybrid_sliding"}
SPARSE = {"indexed_attention", "compressed_sparse_attention", "heavily_compressed_attention"}
_TOLERANCE = 1e-4
_FAILURES = AssertionError, AttributeError, LookupError, RuntimeError, TypeError, ValueError


class Unfit(CompileError):
    """For this implementation of attention. Another may do."""


def use_cached_attention(
    model: Any,
    cache: KVCache,
    plain: Callable[[], Tensor],
    in_steps: Callable[[], Tensor],
    implementation: str = IMPLEMENTATION,
) -> None:
    """Switches the model over, and refuses it after all if it then gives other logits than `plain` did before."""
    kinds = [kind for kind in layer_kinds(model) if kind not in _WITH_KEYS | SPARSE]
    if unknown := [kind for kind in kinds if kind not in _WITH_STATE]:
        raise _refusal(model, f"its {unknown[0]} layers are not implemented")
    with torch.no_grad():
        try:
            attend_by(model, "eager")
            expected = plain()
            attend_by(model, implementation)
            error = (in_steps() - expected).abs().max() / expected.abs().max()
        except _FAILURES as failure:
            raise _refusal(model, str(failure)) from failure
    if cache.is_unused:
        raise _refusal(model, "none of its layers uses it")
    # Small weights could hide such a layer from a comparison of logits.
    if not cache.states and (carrying := kinds + _carrying_modules(model)):
        raise _refusal(model, f"its {carrying[0]} layers keep their state elsewhere")
    if not error <= _TOLERANCE:
        raise _refusal(model, f"with it, its logits are off by {error:.2g}")


def require_masked_windows(model: Any, context: int, masked: set[int]) -> None:
    """Some models leave a window to transformers' cache, which drops old keys between calls but not within one."""
    windows = {getattr(layer, "sliding_window", context) for layer in DynamicCache(config=model.config).layers}
    if (window := min(windows - masked, default=context)) < context:
        raise CompileError(
            f"{type(model).__name__} has a window of {window:,} tokens that is not in its mask, so its logits depend "
            "on how a text is split into calls; keep the context within that"
        )


def layer_kinds(model: Any) -> list[str]:
    config = model.config.get_text_config(decoder=True)
    return [kind for name in _LAYER_LISTS for kind in getattr(config, name, None) or ()]


def attend_by(model: Any, implementation: str) -> None:
    for each in model.modules():  # the stacks of a T5 have configurations of their own
        getattr(each, "set_attn_implementation", str)(implementation)


def _carrying_modules(model: Any) -> list[str]:
    stacks = [each for each in model.get_decoder().children() if isinstance(each, nn.ModuleList)]
    layers = [each for stack in stacks for each in stack.modules()]
    return [kind.__name__ for kind in (nn.Conv1d, nn.RNNBase) if any(isinstance(each, kind) for each in layers)]


def _refusal(model: Any, reason: str) -> Unfit:
    return Unfit(f"{type(model).__name__} cannot keep its earlier tokens in the recipe's cache: {reason}")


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
