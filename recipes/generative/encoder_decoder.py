"""An encoder and a decoder as ExecuTorch's speech runner calls them, with no state between the two.

`encoder` gives the keys and values that the decoder's layers attend to, so those are computed once for each input. The
caller hands them to each `text_decoder(token, encoded, position)`, and a .pte copies them at position 0.
"""

import inspect
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModelForSeq2SeqLM, Cache
from transformers.modeling_outputs import BaseModelOutput

from ...base.errors import CompileError
from .. import CHUNK, DECODER, ENCODER, TEXT_TO_TEXT
from ..checkpoint import Checkpoint
from ..generation_settings import SavedSettings, eos_ids, runner_notes
from ..recipe import Continuation, Exportable, Recipe
from ..references import SENTENCES, greedy, tokens_for
from .attention import Decoding, KVCache, Recording, attending
from .decoders import use_cached_attention
from .model_cache import CacheOfOneCall, with_encoder
from .text_generation import context_of

DEFAULT_CONTEXT, _LONGEST_DEFAULT = 512, 1024
CHECKED_TOKENS = 16


def _logits(model: Any, hidden: Tensor, tokens: Tensor, positions: Tensor, cache: Cache | None = None) -> Tensor:
    takes_positions = "decoder_position_ids" in inspect.signature(model.forward).parameters
    inputs: dict[str, Any] = {"decoder_input_ids": tokens, "decoder_attention_mask": torch.ones_like(tokens)}
    inputs |= {"decoder_position_ids": positions[None]} if takes_positions else {}
    encoded: Any = hidden
    return model(encoder_outputs=BaseModelOutput(encoded), cache=cache, use_cache=False, **inputs).logits[:, -1]


def _counts_positions(model: Any) -> bool:
    """Whether the decoder has to ask a cache how many tokens came before."""
    is_relative = any(hasattr(each, "has_relative_attention_bias") for each in model.modules())
    return not (is_relative or "decoder_position_ids" in inspect.signature(model.forward).parameters)


class Encoder(nn.Module):
    def __init__(self, model: Any):
        super().__init__()
        self.model = model

    def forward(self, source: Tensor) -> Tensor:
        hidden, zero = self.model.get_encoder()(source).last_hidden_state, torch.zeros(1, dtype=torch.long)
        with attending(recording := Recording()):
            _logits(self.model, hidden, zero[None], zero)
        return torch.cat(recording.found)


class Decoder(nn.Module):
    def __init__(self, model: Any, context: int):
        super().__init__()
        self.model, self.cache = model, KVCache(context, context)  # no rings: a beam search goes back
        self._counts_positions = _counts_positions(model)
        self._width = model.get_encoder().config.get_text_config().hidden_size

    def forward(self, token: Tensor, encoded: Tensor, position: Tensor) -> Tensor:
        unused, positions = torch.zeros(1, 1, self._width), position + torch.arange(token.shape[1])
        view = with_encoder(CacheOfOneCall(None, self.cache, positions)) if self._counts_positions else None
        with attending(Decoding(self.cache, positions, encoded)):
            return _logits(self.model, unused, token, positions, view)


def halves(model: Any, source: Tensor, context: int, kind: type[Decoder] = Decoder) -> tuple[Encoder, Any, Tensor]:
    """The two modules, and what the first makes of the source."""
    encoder, decoder = Encoder(model), kind(model, context)
    tokens, encoded = tokens_for(None, "", min(3, context), model.config.vocab_size), []

    def in_steps() -> Tensor:
        encoded.append(encoder(source))
        return [decoder(each, *encoded, torch.tensor([at])) for at, each in enumerate(tokens.split(1, 1))][-1]

    use_cached_attention(
        model, decoder.cache, lambda: model(source, decoder_input_ids=tokens, use_cache=False).logits[:, -1], in_steps
    )
    decoder.cache.clear()
    return encoder, decoder, encoded[0]


def start_token(generation: Any) -> int:
    for each in (generation.decoder_start_token_id, generation.bos_token_id):
        if isinstance(each, int):
            return each
    raise CompileError("it has no decoder_start_token_id, so transformers cannot generate with it")


def decoder_calls(generation: Any, encoded: Tensor) -> list[tuple[Tensor, ...]]:
    return [(torch.tensor([[start_token(generation)]]), encoded, torch.tensor([at])) for at in range(2)]


def runner_constants(generation: Any, config: Any, context: int) -> dict[str, Any]:
    return {
        "get_max_context_len": context,
        "get_max_rewind": context,
        "get_vocab_size": config.vocab_size,
        "decoder_start_token_id": start_token(generation),
        "get_eos_ids": eos_ids(generation),
    }


def text_to_text(checkpoint: Checkpoint, context: int | None) -> Recipe:
    config, generation, tokenizer = checkpoint.config, checkpoint.generation_config(), checkpoint.tokenizer()
    if not (config.is_encoder_decoder and hasattr(config, "vocab_size")):
        raise CompileError(f"the recipe takes an encoder and a decoder of one vocabulary, not a {config.model_type}")
    model = checkpoint.model(AutoModelForSeq2SeqLM)
    context = context_of(model, context, _default_context(config))
    sources = [tokens_for(tokenizer, text, min(n, context), config.vocab_size) for text, n in zip(SENTENCES, (70, 7))]
    for module in model.modules():
        if getattr(module, "has_relative_attention_bias", False):
            with checkpoint.reading(f"its {type(module).__name__} is not implemented"):
                _tabulate_bias(module, context)
    encoder, decoder, encoded = halves(model, sources[-1], context)
    length, calls = torch.export.Dim("length", min=1, max=context), decoder_calls(generation, encoded)
    chunk = min(CHUNK, context)  # a beam that takes its turn reads all that it does not share in one call
    calls.insert(0, (sources[-1][:, :chunk], encoded, torch.tensor([0])))
    tokens = torch.export.Dim("tokens", min=1, max=chunk)
    return Recipe(
        TEXT_TO_TEXT,
        {
            ENCODER: Exportable(encoder, (sources[-1],), ({1: length},)),
            DECODER: Exportable(decoder, calls[0], ({1: tokens}, {2: length}, None)),
        },
        [*filter(None, [tokenizer]), config, SavedSettings(generation)],
        runner_constants(generation, config, context) | {"get_max_seq_len": chunk},
        {ENCODER: [(each,) for each in sources], DECODER: calls},
        partial(_continuations, checkpoint, sources, min(CHECKED_TOKENS, context)),
        generation=generation,
        notes=runner_notes(generation, set()),
    )


def _default_context(config: Any) -> int:
    """A model with a table of positions was trained on sources that long."""
    return min(getattr(config, "max_position_embeddings", None) or DEFAULT_CONTEXT, _LONGEST_DEFAULT)


def _tabulate_bias(attention: Any, context: int) -> None:
    """T5's bias depends on the distance alone. A lookup saves a logarithm and a dozen integer ops on each pair."""
    table = attention.compute_bias(1, 2 * context - 1, past_seen_tokens=context - 1)[0, :, 0].T.contiguous()
    attention.register_buffer("bias_by_distance", table, persistent=False)

    def compute_bias(queries: int, keys: int, device: object = None, past_seen_tokens: Any = 0) -> Tensor:
        rows = torch.arange(keys) - (torch.arange(queries) + past_seen_tokens - (context - 1))[:, None]
        return nn.functional.embedding(rows, attention.bias_by_distance).permute(2, 0, 1)[None]

    attention.compute_bias = compute_bias


def _continuations(checkpoint: Checkpoint, sources: list[Tensor], count: int) -> list[Continuation]:
    model = checkpoint.model(AutoModelForSeq2SeqLM, attn_implementation="eager")
    return [greedy(model, each, count) for each in sources]
