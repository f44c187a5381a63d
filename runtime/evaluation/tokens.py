"""A file that generates, beside transformers' model. Both are given the same tokens, and judged on each next one."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers
from torch import Tensor

from ... import recipes
from ...base.errors import CompileError
from ...base.progress import Show
from ...recipes.checkpoint import Checkpoint
from ..answers.opened import Opened
from ..answers.replies import prompt_for, stepper_after
from ..answers.texts import require_room
from .measures import Figures

_WINDOW = 512
"""A language model's text is cut into pieces of at most so many tokens, each of which starts at position 0."""
_LONGEST_REPLY = 64
_GREEDY: dict[str, Any] = {"do_sample": False, "num_beams": 1, "num_return_sequences": 1, "stop_strings": None}


class _Step(NamedTuple):
    token: int
    logits: Tensor
    original_logits: Tensor


def compared(
    file: Opened, checkpoint: Checkpoint, inputs: Sequence[Any], limit: int | None, show: Show
) -> tuple[Figures, int]:
    """With the number of tokens."""
    auto_class, steps_of = _KINDS[file.task]
    try:
        checkpoint.require_present()
        model = checkpoint.model(getattr(transformers, auto_class))
    except CompileError as error:
        raise ValueError(f"{checkpoint.name}: {error}") from None
    rows = []
    for step in islice((step for each in inputs for step in steps_of(file, model, each)), limit):
        show(f"comparing token {len(rows) + 1:,}")
        rows.append(_figures(step))
    if not rows:
        raise ValueError("the data has no token to predict")
    loss, original_loss, divergence, agreement = torch.tensor(rows, dtype=torch.float64).mean(0).tolist()
    figures = {"perplexity": math.exp(loss), "perplexity of the original": math.exp(original_loss)}
    return figures | {"divergence in nats": divergence, "agreement of the best token": agreement}, len(rows)


def _figures(step: _Step) -> list[float]:
    own, wanted = (each.flatten().double().log_softmax(0) for each in (step.logits, step.original_logits))
    if own.shape != wanted.shape:
        raise ValueError(
            f"the file has {len(own):,} tokens and the original {len(wanted):,}, so they are not one model"
        )
    divergence = (wanted.exp() * (wanted - own)).where(wanted.isfinite(), 0).sum()
    return [*map(float, (-own[step.token], -wanted[step.token], divergence, own.argmax() == wanted.argmax()))]


def _along_text(file: Opened, model: Any, text: str) -> Iterator[_Step]:
    """Each piece starts with the token that the tokenizer puts before a text, if any."""
    tokenizer = file.coder.tokenizer
    start = [each for each in tokenizer("").input_ids[:1] if each == tokenizer.bos_token_id]
    tokens = tokenizer(text, add_special_tokens=False, verbose=False).input_ids
    size = min(file.model.get_max_context_len(), _WINDOW) - len(start)
    for first in range(0, len(tokens), size):
        piece = torch.tensor([start + tokens[first : first + size]])
        for at, wanted in enumerate(model(piece, use_cache=False).logits[0, :-1]):
            yield _Step(int(piece[0, at + 1]), file.model(piece[:, at : at + 1], torch.tensor([at])), wanted)


def _along_reply(file: Opened, model: Any, text: str) -> Iterator[_Step]:
    """The reply is the original's greedy one."""
    context, source = file.model.get_max_context_len(), file.coder.tokenizer(text, return_tensors="pt").input_ids
    require_room(source.shape[1], context)
    reply = model.generate(source, max_new_tokens=min(_LONGEST_REPLY, context), **_GREEDY)
    encoded = file.model.encoder(source)
    for at, wanted in enumerate(model(source, decoder_input_ids=reply[:, :-1], use_cache=False).logits[0]):
        logits = file.model.text_decoder(reply[:, at : at + 1], encoded, torch.tensor([at]))
        yield _Step(int(reply[0, at + 1]), logits, wanted)


def _along_description(file: Opened, model: Any, image: Path) -> Iterator[_Step]:
    prompt = prompt_for(file, image)
    stepper, outputs = stepper_after(file, prompt), {"output_logits": True, "return_dict_in_generate": True}
    reply = model.generate(**prompt, max_new_tokens=min(_LONGEST_REPLY, stepper.room), **outputs, **_GREEDY)
    tokens = reply.sequences[0].tolist()
    for at, wanted in enumerate(reply.logits, len(stepper.start)):
        yield _Step(tokens[at], stepper(tokens[:at]), wanted)


_KINDS = {
    recipes.IMAGE_TEXT_TO_TEXT: ("AutoModelForImageTextToText", _along_description),
    recipes.TEXT_GENERATION: ("AutoModelForCausalLM", _along_text),
    recipes.TEXT_TO_TEXT: ("AutoModelForSeq2SeqLM", _along_reply),
}
