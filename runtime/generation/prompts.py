"""From a text or a conversation to the tokens that a file is to read."""

from collections.abc import Mapping, Sequence
from typing import Any

from jinja2 import TemplateError


def encoded(tokenizer: Any, prompt: Any, chat: bool, most: int) -> list[int]:
    if isinstance(prompt, str) and not (chat and tokenizer.chat_template):
        tokens = tokenizer(prompt, verbose=False).input_ids
    elif not tokenizer.chat_template:
        raise ValueError("the model has no chat template, so the prompt must be a string")
    else:
        messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
        tokens = tokenizer(in_template(tokenizer, messages), add_special_tokens=False, verbose=False).input_ids
    require_room(tokens, most, "the prompt")
    return tokens


def in_template(tokenizer: Any, messages: Sequence[Mapping[str, str]]) -> str:
    try:
        return tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
    except TemplateError as error:
        raise ValueError(f"the model's chat template refuses these messages: {error}") from None


def require_room(tokens: Sequence[int], most: int, what: str) -> None:
    if not tokens:
        raise ValueError(f"{what} is empty")
    if len(tokens) > most:
        raise ValueError(
            f"{what} has {len(tokens):,} tokens, and the file's context has room for {most:,}; "
            "shorten it, or compile with a larger context"
        )
