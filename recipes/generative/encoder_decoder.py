"""An encoder and a decoder as ExecuTorch's speech runner calls them, with no state between the two.

`encoder` gives the keys and values that the decoder's layers attend to, so those are computed once for each input. The
caller hands them to each `text_decoder(token, encoded, position)`.
"""

import inspect
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModelForSeq2SeqLM

from ...base.errors import CompileError
from .. import DECODER, ENCODER, TEXT_TO_TEXT
from ..checkpoint import Checkpoint
from ..generation_settings import SavedSettings, eos_ids, runner_notes
from ..recipe import Continuation, Exportable, Recipe
from ..references import SENTENCES, greedy, tokens_for
from .attention import Decoding, KVCache, Recording, attending
from .decoders import use_cached_attention
from .text_generation import context_within

DEFAULT_CONTEXT = 512
CHECKED_TOKENS = 16


def _logits(model: Any, hidden: Tensor, token: Tensor, position: Tensor) -> Tensor:
    takes_positions = "decoder_position_ids" in inspect.signature(model.forward).parameters
    inputs = {"decoder_input_ids": token, "decoder_attention_mask": torch.ones_like(token)}
    inputs |= {"decoder_position_ids": position[None]} if takes_positions else {}
    return model(encoder_outputs=(hidden,), use_cache=False, **inputs).logits[:, -1]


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
        self.register_buffer("rules", None, persistent=False)
        """What is added to the logits at each position. The last row serves all later ones."""
        self.start: int | None = None
        """What a 0 at position 0 stands for: the speech runner starts with that, unless the app names a token."""

    def forward(self, token: Tensor, encoded: Tensor, position: Tensor) -> Tensor:
        if self.start:
            token = torch.where((token == 0) & (position == 0), self.start, token)
        unused = torch.zeros(1, 1, self.model.config.hidden_size)
        with attending(Decoding(self.cache, position, encoded)):
            logits = _logits(self.model, unused, token, position)
        rules: Any = self.rules
        return logits if rules is None else logits + nn.functional.embedding(position.clamp(max=len(rules) - 1), rules)


def halves(model: Any, source: Tensor, context: int) -> tuple[Encoder, Decoder, Tensor]:
    """The two modules, and what the first makes of the source."""
    encoder, decoder = Encoder(model), Decoder(model, context)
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
        "get_vocab_size": config.vocab_size,
        "decoder_start_token_id": start_token(generation),
        "get_eos_ids": eos_ids(generation),
    }


def text_to_text(checkpoint: Checkpoint, context: int | None) -> Recipe:
    config, generation, tokenizer = checkpoint.config, checkpoint.generation_config(), checkpoint.tokenizer()
    if not (config.is_encoder_decoder and hasattr(config, "vocab_size")):
        raise CompileError(f"the recipe takes an encoder and a decoder of one vocabulary, not a {config.model_type}")
    context = context_within(context, getattr(config, "max_position_embeddings", None), DEFAULT_CONTEXT)
    model = checkpoint.model(AutoModelForSeq2SeqLM)
    sources = [tokens_for(tokenizer, text, min(n, context), config.vocab_size) for text, n in zip(SENTENCES, (70, 7))]
    for module in model.modules():
        if getattr(module, "has_relative_attention_bias", False):
            with checkpoint.reading(f"its {type(module).__name__} is not implemented"):
                _tabulate_bias(module, context)
    encoder, decoder, encoded = halves(model, sources[-1], context)
    length, calls = torch.export.Dim("length", min=1, max=context), decoder_calls(generation, encoded)
    return Recipe(
        TEXT_TO_TEXT,
        {
            ENCODER: Exportable(encoder, (sources[-1],), ({1: length},)),
            DECODER: Exportable(decoder, calls[0], (None, {2: length}, None)),
        },
        [*filter(None, [tokenizer]), config, SavedSettings(generation)],
        runner_constants(generation, config, context),
        {ENCODER: [(each,) for each in sources], DECODER: calls},
        partial(_continuations, checkpoint, sources, min(CHECKED_TOKENS, context)),
        generation=generation,
        notes=runner_notes(generation, set()),
    )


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
