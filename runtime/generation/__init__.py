"""`generate`: text from the file of a language model, a text-to-text model or a speech model."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import torch

from ... import recipes
from ..model import Model, load
from .prompts import encoded
from .sampling import Sampler
from .steppers import after_encoder, after_prompt
from .stopping import before_stop, stop_strings


class Generation(Iterator[str]):
    """The text, piece by piece as it is generated. `"".join(generation)` gives it whole."""

    def __init__(
        self,
        picked: Iterator[int],
        input_tokens: int,
        room: int,
        tokenizer: Any,
        ends: Sequence[int],
        stop: Sequence[str] = (),
    ):
        from .streaming import pieces

        self.input_tokens = input_tokens
        """Those that are read before the first new one."""
        self.text = ""
        """The pieces so far."""
        self.tokens: list[int] = []
        """Those generated so far."""
        self.is_finished = False
        """Whether the model or a stop string has ended the text, rather than a limit."""
        self.tokens_of_text: list[int] | None = None
        """Once the text is whole, the tokens that spell it, unless a stop string has cut it."""
        self.prefill_seconds = self.decode_seconds = 0.0
        """The time to the first token, and that of the others."""
        self._room = room
        self._pieces = self._until(stop, pieces(self._tokens(picked, ends), tokenizer))

    @property
    def is_context_full(self) -> bool:
        return not self.is_finished and len(self.tokens) == self._room

    def __next__(self) -> str:
        piece = next(self._pieces)
        self.text += piece
        return piece

    def __str__(self) -> str:
        first = f"{self.prefill_seconds:.2f} s to the first token"
        if self.input_tokens and self.tokens:
            first = (
                f"{self.input_tokens:,} input tokens at {self.input_tokens / self.prefill_seconds:.0f} tokens a second"
            )
        rate = f" at {(len(self.tokens) - 1) / self.decode_seconds:.1f} tokens a second" if self.tokens[1:] else ""
        return f"{first}; {len(self.tokens):,} generated{rate}"

    def _until(self, stop: Sequence[str], pieces: Iterator[str]) -> Iterator[str]:
        if (yield from before_stop(pieces, stop)):
            self.is_finished = True
        else:
            self.tokens_of_text = self.tokens[:-1] if self.is_finished else self.tokens

    def _tokens(self, picked: Iterator[int], ends: Sequence[int]) -> Iterator[int]:
        start = time.perf_counter()
        for token in picked:
            if self.tokens:
                self.decode_seconds += time.perf_counter() - start
            else:
                self.prefill_seconds = time.perf_counter() - start
            self.tokens.append(token)
            self.is_finished = token in ends
            if self.is_finished:
                return
            yield token
            start = time.perf_counter()


def generate(
    file: str | os.PathLike[str],
    prompt: str | os.PathLike[str] | Sequence[Mapping[str, str]],
    *,
    max_tokens: int | None = None,
    stop: str | Sequence[str] = (),
    temperature: float = 0.0,
    top_k: int | None = None,
    top_p: float = 1.0,
    seed: int | None = None,
    chat: bool = True,
    language: str | None = None,
    task: str | None = None,
    tokenizer: str | os.PathLike[str] | None = None,
    weights: str | os.PathLike[str] | None = None,
    threads: int | None = None,
    kernels: str | os.PathLike[str] | None = None,
) -> Generation:
    """Generate text with a .pte from a recipe. Bad input raises ValueError here, before any text.

    Args:
        prompt: a text; a chat as a list of {"role": ..., "content": ...}; or for a speech model, a recording's path.
        max_tokens: by default the model's saved limit, if any. It also stops at the text's end or a full context.
        stop: the text ends before the first of these strings.
        temperature, top_k, top_p, seed: how tokens are drawn. At a temperature of 0, each is the most likely.
        chat: whether a text goes through the tokenizer's chat template, if there is one.
        language, task: for Whisper, as for `run`. With these, and for a long recording, the text comes at once.
        tokenizer: its folder, with the model's generation_config.json, if that is no longer beside the file.
        weights, threads, kernels: as for `load`.
    """
    require_limit(max_tokens)
    sampler, strings = Sampler(temperature, top_k, top_p, seed), stop_strings(stop)
    model = load(file, threads=threads, weights=weights, kernels=kernels)
    kind = task_of(model, file)
    coder, settings = companions(file, kind, tokenizer)
    if kind == recipes.SPEECH_TO_TEXT:
        with _optional_dependencies():
            from .audio import is_long, waveform_for
        waveform = waveform_for(model, prompt)
        if language or task or is_long(model, waveform):
            if not sampler.is_greedy:
                raise ValueError("a temperature goes with neither a long recording, nor a language or a task")
            folder = Path(tokenizer or recipes.processor_folder(Path(file), kind))
            tokens = islice(_transcript(model, folder, waveform, language, task), max_tokens)
            return Generation(tokens, 0, -1, coder, ends_of(model, coder), strings)
        stepper, input_tokens = after_encoder(model, lambda: model(waveform), waveform), 0
    elif language or task:
        raise ValueError("a language and a task are for a speech model")
    elif kind == recipes.TEXT_TO_TEXT:
        source = torch.tensor([encoded(coder, prompt, chat=False, most=model.get_max_context_len())])
        stepper, input_tokens = after_encoder(model, lambda: source, source), source.shape[1]
    else:
        stepper = after_prompt(model, encoded(coder, prompt, chat, most=model.get_max_context_len() - 1))
        input_tokens = len(stepper.start)
    from .picking import picked

    tokens = picked(model, stepper, sampler, settings, coder, max_tokens)
    return Generation(tokens, input_tokens, stepper.room, coder, ends_of(model, coder), strings)


def _transcript(
    model: Model, folder: Path, waveform: torch.Tensor, language: str | None, task: str | None
) -> list[int]:
    from ...recipes.checkpoint import Checkpoint
    from .transcribing import segments

    found = segments(model, model.methods, Checkpoint(str(folder)), waveform, language, task, timestamps=False)
    return [*(token for each in found for token in each["tokens"].tolist()), *model.get_eos_ids()[:1]]


def require_limit(max_tokens: int | None) -> None:
    if max_tokens is not None and (not isinstance(max_tokens, int) or max_tokens < 1):
        raise ValueError(f"max_tokens must be a positive integer, not {max_tokens!r}")


def ends_of(model: Model, tokenizer: Any) -> Sequence[int]:
    ends = model.get_eos_ids() if "get_eos_ids" in model.methods else [tokenizer.eos_token_id]
    return [ends] if isinstance(ends, int) else ends


def task_of(model: Model, file: object) -> str:
    if model.methods.keys() >= {recipes.ENCODER, recipes.DECODER, "get_max_context_len", "decoder_start_token_id"}:
        return recipes.SPEECH_TO_TEXT if "sampling_rate" in model.methods else recipes.TEXT_TO_TEXT
    if model.methods.keys() >= {"forward", "get_max_seq_len", "get_max_context_len"}:
        return recipes.TEXT_GENERATION
    raise ValueError(f"{file} lacks the methods of a model that generates text; compile one by a recipe, from hf:NAME")


def companions(file: str | os.PathLike[str], task: str, named: str | os.PathLike[str] | None) -> tuple[Any, Any]:
    """The tokenizer, and the model's settings for generating."""
    folder = Path(named or recipes.processor_folder(Path(file), task))
    if not (folder / "tokenizer_config.json").is_file():
        raise ValueError(f"there is no tokenizer in {folder}; name the folder that has the model's as `tokenizer`")
    with _optional_dependencies():
        from ...recipes.checkpoint import Checkpoint
    checkpoint = Checkpoint(str(folder))
    return checkpoint.tokenizer(), checkpoint.generation_config()


@contextmanager
def _optional_dependencies() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise ValueError(f"{error.name} is missing; {recipes.INSTALL_HINT}") from None
