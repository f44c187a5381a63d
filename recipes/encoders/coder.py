"""From texts to the inputs of a text encoder's file: the saved tokenizer, and what a tokenizer cannot hold."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ..checkpoint import Checkpoint
from .word_tokenizer import WORDS, WordTokenizer

Text = str | tuple[str, str]
Tokens = dict[str, list[int]]
"""What a tokenizer gives for one text or pair."""

PROMPTS, WITHOUT_PROMPT = "prompts.json", "without-prompt"
WITH_PROMPT = "with_prompt"
"""The method of an embedder whose pooling leaves a prompt out. Its last input is the number of those tokens."""
_ROLES = "query", "document"


@dataclass(frozen=True)
class Prompting:
    """The contents of prompts.json."""

    prompts: dict[str, str] = field(default_factory=dict)
    default: str | None = None
    """The name of a default prompt that the tokenizer does not apply by itself."""
    lengths: dict[str, int] = field(default_factory=dict)
    """For `with_prompt`."""
    chat: dict[str, Any] | None = None
    """The keywords of `apply_chat_template`, if each text goes through that."""
    has_typed_content: bool = False
    """Whether the template takes a message's content as a list of parts."""

    def save_pretrained(self, folder: str, /) -> None:
        if any(self.prompts.values()) or self.chat is not None or Path(folder, WITHOUT_PROMPT).exists():
            Path(folder, PROMPTS).write_text(json.dumps(asdict(self), indent=2) + "\n")


@dataclass(frozen=True)
class Coder:
    tokenizer: Any
    prompting: Prompting = field(default_factory=Prompting)
    folder: Path | None = None
    """Where a second tokenizer lies, if the first puts the default prompt before every text."""

    @classmethod
    def read(cls, folder: Path) -> "Coder":
        checkpoint = Checkpoint(str(folder))
        with checkpoint.reading(f"{folder / PROMPTS} cannot be read"):
            prompting = Prompting(**checkpoint.settings(PROMPTS) or {})
        with checkpoint.reading(f"{folder / WORDS} cannot be read"):
            words = checkpoint.settings(WORDS)
            return cls(WordTokenizer.of_saved(words) if words else checkpoint.tokenizer(), prompting, folder)

    @cached_property
    def _without_prompt(self) -> Any:
        is_apart = self.folder and (self.folder / WITHOUT_PROMPT).is_dir()
        return Checkpoint(str(self.folder), subfolder=WITHOUT_PROMPT).tokenizer() if is_apart else self.tokenizer

    def tokens(self, texts: Sequence[Text], prompt_name: str | None = None, cut: bool = True) -> list[Tokens]:
        """With `cut`, a text ends where its library would cut it."""
        prompts, name = self.prompting.prompts, self.prompting.default if prompt_name is None else prompt_name
        if name is not None and name not in prompts:
            raise ValueError(f"the model has no prompt named {name!r}; it has {', '.join(prompts) or 'none'}")
        tokenizer, prompt = (self.tokenizer, "") if name is None else (self._without_prompt, prompts[name])
        if self.prompting.chat is not None:
            return [self._as_chat(each, prompt) for each in texts]
        prompted = [prompt + each if isinstance(each, str) else (prompt + each[0], each[1]) for each in texts]
        coded = tokenizer(prompted, truncation=cut, return_attention_mask=True, verbose=False)
        return [dict(zip(coded, row)) for row in zip(*coded.values())]

    def _as_chat(self, text: Text, prompt: str) -> Tokens:
        """A chat that is too long keeps the template's ending, after which the model answers."""
        parts = [text] if isinstance(text, str) else text
        tokens, most = self._chat(parts, prompt), self.tokenizer.model_max_length
        if len(tokens) > most:
            one, other = (self._chat([filler] * len(parts), prompt)[::-1] for filler in ("0", "1 2"))
            ending = [each for each, _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other))][:most][::-1]
            kept = tokens[-most:] if self.tokenizer.truncation_side == "left" else tokens
            tokens = kept[: most - len(ending)] + ending
        return {"input_ids": tokens, "attention_mask": [1] * len(tokens), "token_type_ids": [0] * len(tokens)}

    def _chat(self, parts: Sequence[str], prompt: str) -> list[int]:
        turns = [("system", prompt)] * bool(prompt) + [*zip(_ROLES if parts[1:] else ["user"], parts)]
        is_typed = self.prompting.has_typed_content
        chat = [{"role": role, "content": [{"type": "text", "text": x}] if is_typed else x} for role, x in turns]
        text = self.tokenizer.apply_chat_template(chat, tokenize=False, **self.prompting.chat or {})
        return self.tokenizer(text, add_special_tokens=False, verbose=False).input_ids

    def padded(self, rows: Sequence[Tokens], names: Sequence[str]) -> tuple[Tensor, ...]:
        """One batch, as the inputs of those names."""
        fillers: Mapping[str, int] = {"input_ids": self.tokenizer.pad_token_id or 0}
        longest, is_left = max(len(each["input_ids"]) for each in rows), self.tokenizer.padding_side == "left"

        def line(name: str, row: Tokens) -> list[int]:
            padding = [fillers.get(name, 0)] * (longest - len(row[name]))
            return padding + row[name] if is_left else row[name] + padding

        return tuple(torch.tensor([line(name, row) for row in rows]) for name in names)
