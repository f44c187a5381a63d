"""The loop that picks one token after another, under the model's saved settings."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ...recipes.generation_settings import SCORING, SUPPRESSING, in_force
from ..model import Model
from .sampling import Sampler
from .steppers import Stepper

if TYPE_CHECKING:
    from .rules import Rules


def picked(
    model: Model, stepper: Stepper, sampler: Sampler, settings: Any, tokenizer: Any, max_tokens: int | None
) -> Iterator[int]:
    """Settings that cannot be applied raise here, before the first token is asked for."""
    is_speech = "sampling_rate" in model.methods
    opening = model.get_prompt_len() if "get_prompt_len" in model.methods else 0
    limit = min(max_tokens or _saved_limit(settings, stepper, opening, is_speech), stepper.room)
    rules = None
    if limit > opening and in_force(settings) & SCORING - (SUPPRESSING if is_speech else set()):
        from .rules import Rules  # which takes seconds

        start = stepper.start + stepper.start[:1] * opening  # only its length matters, as speech has no beams
        rules = Rules(settings, model.get_vocab_size(), start, stepper.source, limit - opening, tokenizer)
    return _tokens(stepper, sampler, rules, opening, limit)


def _saved_limit(settings: Any, stepper: Stepper, opening: int, is_speech: bool) -> int:
    """A max_length counts the prompt too, except for Whisper."""
    if settings.max_new_tokens or not settings.max_length:
        return opening + (settings.max_new_tokens or stepper.room)
    if is_speech:
        return opening + settings.max_length
    if settings.max_length <= len(stepper.start):
        raise ValueError(f"the prompt fills the model's saved max_length of {settings.max_length:,}; give max_tokens")
    return settings.max_length - len(stepper.start)


def _tokens(stepper: Stepper, sampler: Sampler, rules: "Rules | None", opening: int, limit: int) -> Iterator[int]:
    """The first `opening` tokens are a transcript's language and task, which no rule applies to."""
    if rules and rules.beams > 1 and sampler.is_greedy:
        yield from rules.best_beam(stepper)
        return
    tokens = list(stepper.start)
    for number in range(limit):
        logits, ruling = stepper(tokens), rules if number >= opening else None
        tokens.append(sampler(ruling.scores(tokens, logits) if ruling else logits))
        yield tokens[-1]
        if ruling and ruling.stop_after(tokens):
            return
