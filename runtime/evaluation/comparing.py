"""Which data a file takes, and what its answers are held against."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import torch

from ... import recipes
from ...base.errors import CompileError
from ...base.progress import Show
from ...recipes import data
from ...recipes.checkpoint import Checkpoint, quietly
from ...recipes.tasks import prepare
from ..answers.kinds import answered, kind_of
from ..answers.opened import Opened
from . import measures, tokens
from .measures import Figures

_MEASURES = {
    recipes.SENTENCE_EMBEDDING: measures.of_vectors,
    recipes.IMAGE_EMBEDDING: measures.of_vectors,
    recipes.ZERO_SHOT_IMAGE_CLASSIFICATION: measures.of_vectors,
    recipes.TEXT_RANKING: measures.of_scores,
    recipes.TEXT_CLASSIFICATION: measures.of_labels,
    recipes.IMAGE_CLASSIFICATION: measures.of_labels,
    recipes.TOKEN_CLASSIFICATION: measures.of_entities,
    recipes.QUESTION_ANSWERING: measures.of_answers,
    recipes.OBJECT_DETECTION: measures.of_boxes,
    recipes.IMAGE_SEGMENTATION: measures.of_masks,
    recipes.DEPTH_ESTIMATION: measures.of_depths,
    **dict.fromkeys(recipes.OF_SPEECH, measures.of_transcripts),
}


class Original(NamedTuple):
    name: str
    revision: str | None
    trust_remote_code: bool


@torch.no_grad()
def compared(file: Opened, original: Original, place: Path, limit: int | None, show: Show) -> tuple[Figures, int, str]:
    """With the number of what was compared, and what that is."""
    inputs, unit = _inputs(file, place)
    show(f"reading {original.name}")
    if file.task not in _MEASURES:
        checkpoint = Checkpoint.named(original.name, original.trust_remote_code, False, original.revision)
        with quietly():
            return *tokens.compared(file, checkpoint, [each for (each,) in inputs], limit, show), "tokens"
    inputs, reference, pairs = inputs[:limit], _in_float(file, original), []
    for at, parts in enumerate(inputs, 1):
        show(f"comparing {at:,} of {len(inputs):,} {unit}")
        try:
            pairs.append([answered(each, parts, {}) for each in (file, reference)])
        except ValueError as error:
            raise ValueError(f"{place}, input {at}: {error}") from None
    got, expected = zip(*pairs)
    figures = _MEASURES[file.task](got, expected)
    if file.task in recipes.OF_SPEECH:
        figures |= _against_transcripts([each.with_suffix(".txt") for (each,) in inputs], got, expected)
    return figures, len(inputs), unit


def _inputs(file: Opened, place: Path) -> tuple[list[tuple[Any, ...]], str]:
    """The parts of each, and what they are called. A tab parts a pair."""
    if file.task not in recipes.OF_TEXT:
        unit, suffixes = ("recordings", data.RECORDINGS) if file.task in recipes.OF_SPEECH else ("images", data.IMAGES)
        inputs: list[tuple[Any, ...]] = [(each,) for each in data.files_in([place], suffixes)]
    elif file.task == recipes.TEXT_GENERATION:
        unit, inputs = "texts", [(data.text_of(each),) for each in data.files_in([place], data.TEXTS)]
    else:
        takes_pairs = file.task in _MEASURES and 2 in kind_of(file).parts
        lines = data.lines_of(data.files_in([place], data.TEXTS))
        inputs = [tuple(each.split("\t", int(takes_pairs))) for each in lines]
        unit = "pairs" if takes_pairs and all(each[1:] for each in inputs) else "texts"
        if file.task in _MEASURES and unit == "texts" and 1 not in kind_of(file).parts:
            raise ValueError(f"each line of {place} must have {kind_of(file).takes}, with a tab between them")
    if recipes.IMAGE_ENCODER in file.methods:
        unit, inputs = "inputs", [(each,) for each in data.files_in([place], data.IMAGES)]
        inputs += [(each,) for each in data.lines_of(data.files_in([place], data.TEXTS))]
    if not inputs:
        raise ValueError(
            f"{place} has no {unit} for {file.task}" + ", in a .txt or a .tsv" * (file.task in recipes.OF_TEXT)
        )
    return inputs, unit


def _in_float(file: Opened, original: Original) -> Opened:
    """The recipe's own modules in eager PyTorch, which `verify` holds against the model's library."""
    takes_image = [name for name in ("forward", recipes.IMAGE_ENCODER) if name in file.methods][-1]
    try:
        with quietly():
            name, revision, trust_remote_code = original
            recipe = prepare(name, file.task, None, trust_remote_code, False, revision, camera=file.camera(takes_image))
    except CompileError as error:
        raise ValueError(f"{original.name}: {error}") from None
    return replace(file, methods={name: each.module for name, each in recipe.methods.items()})


def _against_transcripts(files: Sequence[Path], got: Sequence[Any], expected: Sequence[Any]) -> Figures:
    """If each recording has its true words beside it."""
    if not all(each.is_file() for each in files):
        return {}
    truths = [*map(data.text_of, files)]
    whose = {"word error rate against the .txt files": got, "the same of the original": expected}
    return {name: measures.word_error_rate([x["text"] for x in each], truths) for name, each in whose.items()}
