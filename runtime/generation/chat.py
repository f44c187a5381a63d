"""A conversation with a language model's file, whose cache stays filled from one turn to the next."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from ... import recipes
from ..model import load
from . import Generation, companions, ends_of, require_limit, task_of
from .prompts import in_template, require_room
from .sampling import Sampler
from .steppers import after_prompt
from .stopping import stop_strings


class _Said(NamedTuple):
    """The conversation up to the end of a prompt or a reply."""

    spelt: list[int]
    """As the tokenizer splits its text."""
    read: list[int]
    """As the model has read and written it. A model may spell a word with other tokens than its tokenizer would."""


class Chat:
    """`chat("Hello")` gives the reply piece by piece, and reads only the tokens that the earlier turns did not.

    Args:
        system: the system prompt.
        stop: a reply ends before the first of these strings.
        max_tokens, temperature, top_k, top_p, seed, tokenizer, weights, threads, kernels: as for `generate`.
    """

    def __init__(
        self,
        file: str | os.PathLike[str],
        *,
        system: str | None = None,
        stop: str | Sequence[str] = (),
        max_tokens: int | None = None,
        temperature: float = 0.0,
        top_k: int | None = None,
        top_p: float = 1.0,
        seed: int | None = None,
        tokenizer: str | os.PathLike[str] | None = None,
        weights: str | os.PathLike[str] | None = None,
        threads: int | None = None,
        kernels: str | os.PathLike[str] | None = None,
    ):
        require_limit(max_tokens)
        self._max_tokens, self._stop = max_tokens, stop_strings(stop)
        self._sampler = Sampler(temperature, top_k, top_p, seed)
        self._model = load(file, threads=threads, weights=weights, kernels=kernels)
        if (task := task_of(self._model, file)) != recipes.TEXT_GENERATION:
            raise ValueError(f"a chat takes a language model, and {file} is for {task}")
        self._coder, self._settings = companions(file, task, tokenizer)
        if not self._coder.chat_template:
            raise ValueError("the model has no chat template, so it can only continue a text, with `generate`")
        self._messages = [] if system is None else [{"role": "system", "content": system}]
        self._stepper = after_prompt(self._model, [])
        self._said = [_Said([], [])]
        self._last: tuple[str, Generation] | None = None
        """The text of the last prompt, and the reply to it."""

    @property
    def messages(self) -> list[dict[str, str]]:
        """The conversation so far. A reply that was not read to its end counts as far as it was."""
        reply = [{"role": "assistant", "content": self._last[1].text}] if self._last else []
        return [*map(dict, self._messages), *reply]

    def __call__(self, text: str) -> Generation:
        """A message that does not fit raises ValueError, and leaves the conversation as it was."""
        from .picking import picked

        if not isinstance(text, str):
            raise ValueError(f"a message is a string, not a {type(text).__name__}")
        messages, said = [*self.messages, {"role": "user", "content": text}], [*self._said, *self._reply()]
        prompt = in_template(self._coder, messages)
        spelt = self._spelt(prompt)
        # A template may write earlier turns anew, and leave out their reasoning, for one.
        while spelt[: len(said[-1].spelt)] != said[-1].spelt:
            said.pop()
        tokens = said[-1].read + spelt[len(said[-1].spelt) :]
        require_room(tokens, self._model.get_max_context_len() - 1, "the conversation")
        stepper = self._stepper
        stepper.start, stepper.room = tokens, self._model.get_max_context_len() - len(tokens)
        chosen = picked(self._model, stepper, self._sampler, self._settings, self._coder, self._max_tokens)
        unread, ends = len(tokens) - stepper.kept(tokens), ends_of(self._model, self._coder)
        generation = Generation(chosen, unread, stepper.room, self._coder, ends, self._stop)
        self._messages, self._said, self._last = messages, [*said, _Said(spelt, tokens)], (prompt, generation)
        return generation

    def _reply(self) -> list[_Said]:
        """Nothing if its tokens say more than its text does."""
        if self._last is None:
            return []
        prompt, generation = self._last
        if (tokens := generation.tokens_of_text) is None:
            return []
        return [_Said(self._spelt(prompt + generation.text), self._said[-1].read + tokens)]

    def _spelt(self, text: str) -> list[int]:
        return self._coder(text, add_special_tokens=False, verbose=False).input_ids
