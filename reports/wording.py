"""Phrases that several reports and messages share."""

from collections import Counter
from collections.abc import Iterator, Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def in_units(size: int) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= scale:
            return f"{size / scale:.1f} {unit}"
    return f"{size} B"


def in_flops(count: int) -> str:
    return in_units(count).removesuffix("B") + "FLOP"


def limited(lines: Sequence[str], most: int | None, noun: str) -> Iterator[str]:
    yield from lines[:most]
    if most is not None and len(lines) > most:
        yield f"  and {counted(len(lines) - most, f'more {noun}')}; `xdsl-xnnpack explain` lists them all"


def by_reason(ops: Sequence[tuple[str, str, str]], most: int | None) -> Iterator[str]:
    """Each op is its name, a reason and its place. Gives a line for each kind, the most common first."""
    counts = Counter((op, reason) for op, reason, _ in ops)
    first = {(op, reason): place for op, reason, place in reversed(ops)}
    lines = [
        f"  {count} x {op}: {reason} ({'first at ' if count > 1 else ''}{first[op, reason]})"
        for (op, reason), count in counts.most_common()
    ]
    return limited(lines, most, "kind")


def channels_last_note(input: str) -> str:
    return f"input {input} is channels-last, as its example was: pass its data in NHWC order"
