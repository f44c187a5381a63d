"""The memory plan: tensors whose lifetimes do not overlap share space."""

import bisect
from dataclasses import dataclass

from .segments import SLACK, aligned

ACTIVATIONS, STATE, KEPT = 1, 2, 3
"""The arenas. State has its own, with one layout for all methods, so that they can share it. An input that a method
keeps between calls lies in the third, which `Module` never shares."""
FOREVER = 1 << 62


@dataclass(eq=False)
class Buffer:
    size: int
    first: int
    last: int
    """The instructions that first write and last read it."""
    arena: int = ACTIVATIONS
    offset: int = 0


def plan(buffers: list[Buffer]) -> int:
    """Gives each buffer an offset, and returns the size of the arena.

    One sweep in order of birth, with the smallest gap that fits, so the time is about linear in the program.
    """
    live: list[Buffer] = []
    top = 0
    for buffer in sorted(buffers, key=lambda each: (each.first, -each.size)):
        live = [each for each in live if each.last >= buffer.first]
        size, end, best = aligned(buffer.size), 0, None
        for each in live:
            gap = each.offset - end
            if size <= gap and (best is None or gap < best[0]):
                best = gap, end
            end = each.offset + aligned(each.size)
        buffer.offset = end if best is None else best[1]
        top = max(top, buffer.offset + size)
        if size:
            bisect.insort(live, buffer, key=lambda each: each.offset)
    return top + SLACK
