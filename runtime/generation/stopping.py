"""Ending a text at a string, while it is still coming in pieces."""

from collections.abc import Generator, Iterable, Sequence


def stop_strings(given: str | Sequence[str]) -> tuple[str, ...]:
    strings = (given,) if isinstance(given, str) else tuple(given)
    if not all(isinstance(each, str) and each for each in strings):
        raise ValueError(f"each stop string must be a string that is not empty, and these are {given!r}")
    return strings


def before_stop(pieces: Iterable[str], strings: Sequence[str]) -> Generator[str, None, bool]:
    """Holds back what may be the start of one of the strings. Returns whether one came."""
    held = ""
    for piece in pieces:
        held += piece
        if found := [at for each in strings if (at := held.find(each)) >= 0]:
            yield from filter(None, [held[: min(found)]])
            return True
        starts = (at for at in range(len(held)) if any(each.startswith(held[at:]) for each in strings))
        safe = next(starts, len(held))
        yield from filter(None, [held[:safe]])
        held = held[safe:]
    yield from filter(None, [held])
    return False
