"""A language model as ExecuTorch's text runner calls it: `forward(tokens, position)` gives the next token's logits."""

import functools
import inspect
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode
from transformers import AutoModelForCausalLM

from ...base.errors import CompileError
from .. import CHUNK, TEXT_GENERATION
from ..checkpoint import Checkpoint
from ..generation_settings import SavedSettings, eos_ids, runner_notes
from ..recipe import Continuation, Exportable, Recipe
from ..references import SENTENCES, greedy, tokens_for, unending
from .attention import IMPLEMENTATION, Decoding, KVCache, attending
from .decoders import SPARSE, Unfit, fix_rotary_frequencies, layer_kinds, require_masked_windows, use_cached_attention
from .model_cache import CacheOfFixedSize, CacheOfOneCall, CacheWithKeys
from .runner_tokenizer import RunnerTokenizer
from .self_calibration import language_model

DEFAULT_CONTEXT = 2048
_CHECKED_TOKENS = 16
_LIMITS = "max_position_embeddings", "max_seq_len", "max_target_positions"


class NextToken(nn.Module):
    def __init__(self, model: Any, cache: KVCache, view: type[CacheOfOneCall]):
        super().__init__()
        self.model, self.cache, self._view = model, cache, view
        self._takes = inspect.signature(model.forward).parameters.keys()
        if not self._takes & {"cache", "past_key_values"}:
            raise CompileError(f"{type(model).__name__} takes no cache of transformers' kind, which the recipe needs")

    def forward(self, tokens: Tensor, position: Tensor) -> Tensor:
        positions = position + torch.arange(tokens.shape[1])
        self.cache.admit(positions)
        view, attends_itself = self._view(self.model.config, self.cache, positions), self._view is not CacheOfOneCall
        optional = {"position_ids": positions[None], "logits_to_keep": 1}
        inputs = {name: each for name, each in optional.items() if name in self._takes}
        inputs["cache" if "cache" in self._takes else "past_key_values"] = view
        if not attends_itself:  # some models would make one as long as the whole text
            inputs["attention_mask"] = torch.ones(tokens.shape[:2], dtype=torch.long)
        inputs["inputs_embeds" if tokens.is_floating_point() else "input_ids"] = tokens  # rows, for a model that sees
        with attending(None if attends_itself else Decoding(self.cache, positions)):
            try:
                logits = self.model(use_cache=True, **inputs).logits[:, -1]
            except GuardOnDataDependentSymNode as error:  # for which torch would also print the whole graph
                reason = f"{type(self.model).__name__} branches on its data: {str(error).splitlines()[0]}"
                raise RuntimeError(reason) from None
        view.save()
        return logits


def next_token(model: Any, context: int, chunk: int, sample: Tensor) -> NextToken:
    """With the recipe's attention, which is the quicker, or else with the model's own."""
    expected = functools.cache(partial(_generated, model, sample))

    def checked(cache: KVCache, view: type[CacheOfOneCall], implementation: str) -> NextToken:
        module = NextToken(model, cache, view)
        in_steps = partial(_in_steps, module, sample, expected)
        use_cached_attention(model, cache, lambda: expected()[1], in_steps, implementation)
        return module

    first, second = KVCache(context, chunk), KVCache(context, chunk)
    if SPARSE.intersection(layer_kinds(model)):
        return checked(first, CacheOfFixedSize, "eager")
    try:
        module = checked(first, CacheOfOneCall, IMPLEMENTATION)
    except Unfit:
        module = checked(second, CacheWithKeys if chunk > 1 else CacheOfFixedSize, "eager")
    require_masked_windows(model, context, first.windows)
    return module


def _generated(model: Any, sample: Tensor) -> tuple[Tensor, Tensor]:
    """The token that transformers picks after all but the last of the sample, and the logits of that and the next."""
    result = unending(model, sample[:, :-1], 2, output_logits=True)
    return result.sequences[:, -2:-1], torch.cat(result.logits)


def _in_steps(module: NextToken, sample: Tensor, expected: Callable[[], tuple[Tensor, Tensor]]) -> Tensor:
    """The first call makes the buffers, and leaves a state that position 0 has to clear."""
    module(sample[:, -1:], torch.tensor([0]))
    after_prompt = [*map(module, *_steps(sample[:, :-1], min(3, module.cache.chunk)))][-1]
    return torch.cat([after_prompt, module(expected()[0], torch.tensor([sample.shape[1] - 1]))])


def text_generation(checkpoint: Checkpoint, context: int | None) -> Recipe:
    generation, model = checkpoint.generation_config(), checkpoint.mapped_language_model()
    context = context_of(model, context, DEFAULT_CONTEXT)
    with_chunks_of = partial(_recipe, checkpoint, generation, model, context)
    recipe = with_chunks_of(min(CHUNK, context))
    return (
        replace(recipe, plainer=partial(with_chunks_of, 1)) if recipe.methods["forward"].dynamic_shapes[0] else recipe
    )


def _recipe(checkpoint: Checkpoint, generation: Any, model: Any, context: int, chunk: int) -> Recipe:
    config, tokenizer = checkpoint.config.get_text_config(), checkpoint.tokenizer()
    sample = tokens_for(None, "", min(6, context), config.vocab_size)
    module = next_token(model, context, chunk, sample)
    cache = module.cache
    cache.clear(torch.float16 if checkpoint.is_to_be_quantized else torch.float32)

    constants = {
        "get_max_seq_len": context,  # with less, the text runner would not stop at a full context
        "get_max_context_len": context,
        "get_vocab_size": config.vocab_size,
        "enable_dynamic_shape": True,
        "use_kv_cache": True,
        "use_sdpa_with_kv_cache": False,
        "get_max_rewind": cache.rewind,
        "get_eos_ids": eos_ids(generation),
        **({} if generation.bos_token_id is None else {"get_bos_id": generation.bos_token_id}),
    }
    prompts = [tokens_for(tokenizer, text, n, config.vocab_size) for text, n in zip(SENTENCES, _prompt_lengths(cache))]
    shapes = {1: torch.export.Dim("length", min=1, max=cache.chunk)} if cache.chunk > 1 else None, None
    saved = [] if tokenizer is None else [RunnerTokenizer(tokenizer)]
    return Recipe(
        TEXT_GENERATION,
        {"forward": Exportable(module, (sample[:, : cache.chunk], torch.tensor([0])), shapes)},
        [*saved, checkpoint.config, SavedSettings(generation)],
        constants,
        {"forward": list(zip(*_steps(sample, min(sample.shape[1] - 1, cache.chunk))))},
        partial(_continuations, checkpoint, prompts, context),
        partial(_calibration_batches, tokenizer, cache),
        language_model(module, module.model, tokenizer, context, cache.chunk),
        longest_sequence=context if context > cache.chunk else None,
        generation=generation,
        notes=[*(note for each in saved for note in each.notes()), *runner_notes(generation, set()), *_notes(cache)],
    )


def _notes(cache: KVCache) -> Iterator[str]:
    if cache.states:
        yield "some layers carry state, so a call goes on where the last one ended, or starts at position 0"
    if cache.chunk == 1:
        yield "the file reads a prompt one token after another, which takes as long as writing it"


def context_within(asked: int | None, limit: int | None, default: int) -> int:
    if asked and limit and asked > limit:
        raise CompileError(f"a context of {asked:,} tokens is more than the {limit:,} that the model has positions for")
    return asked or min(default, limit or default)


def _steps(tokens: Tensor, chunk: int) -> tuple[list[Tensor], list[Tensor]]:
    """The tokens and the position of each call."""
    return list(tokens.split(chunk, 1)), [torch.tensor([start]) for start in range(0, tokens.shape[1], chunk)]


def context_of(model: Any, asked: int | None, default: int) -> int:
    """Within the positions that the model has, and those for which its rotary encoding stays as it is."""
    halves = model.config.get_text_config(decoder=True), getattr(model.config, "encoder", None)
    stated = [getattr(each, name, None) or 0 for each in halves for name in _LIMITS]
    context = context_within(asked, min((each for each in stated if each > 0), default=None), default)
    if (limit := fix_rotary_frequencies(model)) and asked and asked > limit:
        raise CompileError(f"its rotary encoding changes past {limit:,} tokens; keep the context within that")
    return min(context, limit or context)


def _prompt_lengths(cache: KVCache) -> list[int]:
    """A prompt of several chunks, which goes round the shortest ring, and then a short one that starts over."""
    long = min(cache.windows, default=0) + cache.chunk + 8
    room = max(cache.context - _CHECKED_TOKENS, 1)
    return [min(long, room), min(5, room)]


def _continuations(checkpoint: Checkpoint, prompts: list[Tensor], context: int) -> list[Continuation]:
    model = checkpoint.model(AutoModelForCausalLM, attn_implementation="eager")
    return [greedy(model, each, min(_CHECKED_TOKENS, context - each.shape[1])) for each in prompts]


def _calibration_batches(tokenizer: Any, cache: KVCache, texts: Any) -> Iterator[tuple[Tensor, Tensor]]:
    if tokenizer is None:
        raise CompileError("it has no tokenizer, so the calibration data cannot be text")
    for text in texts:
        for document in tokenizer(text, return_tensors="pt").input_ids.split(cache.context, 1):
            yield from zip(*_steps(document, cache.chunk)) if document.numel() else ()
