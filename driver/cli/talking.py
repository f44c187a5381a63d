"""The commands `generate` and `chat`, which print a text while it comes."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from ...base.progress import Progress

if TYPE_CHECKING:
    from ...runtime.generation import Generation
    from ...runtime.generation.chat import Chat


def stream(generation: Generation, progress: Progress) -> None:
    for number, piece in enumerate(generation):
        progress.end()
        print(piece if number else piece.lstrip(" "), end="", flush=True)
    print(flush=True)
    progress.end()
    print(f"{generation}{'; the context is full' * generation.is_context_full}", file=sys.stderr)


def converse(chat: Chat, progress: Progress) -> None:
    """Each line of standard input is a turn. Someone at a terminal may try again after a message that is refused."""
    progress.end()
    for line in filter(None, map(str.strip, _lines())):
        try:
            stream(chat(line), progress)
        except ValueError as error:
            if not sys.stdin.isatty():
                raise
            print(f"xdsl-xnnpack: error: {error}", file=sys.stderr)


def _lines() -> Iterator[str]:
    with suppress(EOFError):
        while True:
            yield input("> " if sys.stdin.isatty() else "").removeprefix("\ufeff")
