"""Tokens as text, while they are still being generated."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from tokenizers.decoders import DecodeStream


def pieces(tokens: Iterable[int], tokenizer: Any) -> Iterator[str]:
    """A character can span tokens, so a piece waits until it is whole."""
    decoded = partial(tokenizer.decode, skip_special_tokens=True, clean_up_tokenization_spaces=False)
    if not tokenizer.is_fast:  # it is not built on the tokenizers library
        yield from filter(None, [decoded(list(tokens))])
        return
    stream, added = DecodeStream(skip_special_tokens=True), set(tokenizer.added_tokens_decoder)
    waiting: list[int] = []
    for token in tokens:
        if token in added and not decoded([token, token]):  # transformers hides more, such as Whisper's timestamps
            continue
        waiting.append(token)
        try:
            piece = stream.step(tokenizer.backend_tokenizer, token)
        except Exception:  # of no narrower class: a stray byte has spoilt the bytes of characters that are already out
            piece, stream = decoded(waiting), DecodeStream([token], skip_special_tokens=True)
        if piece:
            yield piece
            waiting = []
    yield from filter(None, [decoded(waiting)])
