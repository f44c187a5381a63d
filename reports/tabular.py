"""Rows as aligned text."""

from collections.abc import Iterator, Sequence


def table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """The first column is a name; the others are numbers."""
    widths = [max(map(len, column)) for column in zip(heading, *rows)]
    for name, *numbers in (heading, *rows):
        yield "  ".join(["", name.ljust(widths[0]), *map(str.rjust, numbers, widths[1:])]).rstrip()


def module_at(path: str, depth: int) -> str:
    """A module's path cut to `depth` levels. A list of layers at the cut keeps its index."""
    parts = path.split(".")
    is_list = depth < len(parts) and parts[depth].isdecimal() and not parts[depth - 1].isdecimal()
    return ".".join(parts[: depth + is_list]) or "(top level)"
