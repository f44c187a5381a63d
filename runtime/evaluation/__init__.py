"""`evaluate`: how far the answers of a recipe's file lie from those of the model that it came from."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from ... import recipes
from ...base.progress import Show, silent
from ..answers import open_with_folder
from ..model import load
from ..pte import read_debug_file

FilePath = str | os.PathLike[str]


@dataclass(frozen=True)
class Evaluation:
    task: str
    count: int
    unit: str
    """What was counted: tokens, texts, pairs, images or recordings."""
    figures: dict[str, float]

    def __str__(self) -> str:
        width = max(map(len, self.figures))
        lines = (f"  {name:{width}}  {value:.6g}" for name, value in self.figures.items())
        unit = self.unit.removesuffix("s") if self.count == 1 else self.unit
        return "\n".join([f"{self.task}, on {self.count:,} {unit}, beside the original in float32:", *lines])


def evaluate(
    file: FilePath,
    data: FilePath,
    *,
    original: FilePath | None = None,
    revision: str | None = None,
    trust_remote_code: bool = False,
    limit: int | None = None,
    tokenizer: FilePath | None = None,
    weights: FilePath | None = None,
    threads: int | None = None,
    kernels: FilePath | None = None,
    progress: Show = silent,
) -> Evaluation:
    """Runs a .pte from a recipe and its original on your data, and compares them. Bad input raises ValueError.

    Args:
        data: a text file, an image or a recording, or a folder of those.
        original: "hf:NAME" or a folder; by default the model that the debug file beside the .pte names.
        revision, trust_remote_code: as for `compile`.
        limit: the most inputs to take; for a language model, the most tokens.
        tokenizer, weights, threads, kernels: as for `Predictor`.
        progress: a function that is told each step.
    """
    if limit is not None and (type(limit) is not int or limit < 1):
        raise ValueError(f"limit must be a positive integer, not {limit!r}")
    Path(data).stat()
    opened = open_with_folder(load(file, threads=threads, weights=weights, kernels=kernels), file, tokenizer)
    name, saved_revision = _origin(Path(file)) if original is None else (recipes.checkpoint_name(original), None)
    if name is None:
        raise ValueError(f'{original} is neither "hf:NAME" nor the folder of a model')
    from .comparing import Original, compared

    figures, count, unit = compared(
        opened, Original(name, revision or saved_revision, trust_remote_code), Path(data), limit, progress
    )
    return Evaluation(opened.task, count, unit, figures)


def _origin(file: Path) -> tuple[str, str | None]:
    advice = "name it as `original` (--original)"
    try:
        found = read_debug_file(file)
    except ValueError as error:
        raise ValueError(f"the debug file of {file} cannot tell its model, as {error}; {advice}") from None
    if not (found and found.origin):
        raise ValueError(f"no debug file beside {file} tells which model it came from; {advice}")
    name, revision = found.origin
    if name.startswith(recipes.HUB_PREFIX):
        return name.removeprefix(recipes.HUB_PREFIX), revision
    if not (path := file.parent / name).exists():
        raise ValueError(f"the model of {file} is no longer at {path}; {advice}")
    return str(path), None
