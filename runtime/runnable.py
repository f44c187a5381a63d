"""A .pte in memory, or a model's C library, with what it needs to run."""

from pathlib import Path
from typing import Any, Literal, NamedTuple


class Runnable(NamedTuple):
    buffer: bytes
    kernels: Path | None = None
    """The library of its generated kernels."""


class Passing(NamedTuple):
    """How a method's flat inputs and results map to the tensors of its C function."""

    inputs: list[int]
    channels_last: set[int]
    results: list[tuple[Literal["input", "tensor", "number", "fixed"], Any]]
    """Each with the index of a flat input or of an output, or with its value."""


class BuiltLibrary(NamedTuple):
    shared_library: Path
    entry_point: str
    weights: bytes
    methods: dict[str, Passing]
