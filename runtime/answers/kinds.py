"""What the file of each task takes, and what answers it."""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import torch

from ... import recipes
from ...recipes.checkpoint import quietly
from . import images, replies, spans, speech, texts
from .opened import Opened


class Kind(NamedTuple):
    answer: Callable[..., list[Any]]
    """From the file and several inputs, the result of each. Its keywords are the options that apply."""
    takes: str
    parts: tuple[int, ...] = (1,)
    """How many an input may have. Two are passed as a pair."""
    is_text: bool = False


KINDS = {
    recipes.SENTENCE_EMBEDDING: Kind(texts.vectors, "a text", is_text=True),
    recipes.TEXT_RANKING: Kind(texts.scores, "a query and a text", (2,), is_text=True),
    recipes.TEXT_CLASSIFICATION: Kind(texts.labels, "a text, or two", (1, 2), is_text=True),
    recipes.TOKEN_CLASSIFICATION: Kind(spans.entities, "a text", is_text=True),
    recipes.QUESTION_ANSWERING: Kind(spans.answers, "a question and a text", (2,), is_text=True),
    recipes.SPEECH_TO_TEXT: Kind(speech.transcripts, "a recording"),
    recipes.CTC_SPEECH_TO_TEXT: Kind(speech.ctc_transcripts, "a recording"),
    recipes.IMAGE_EMBEDDING: Kind(images.vectors, "an image"),
    recipes.IMAGE_CLASSIFICATION: Kind(images.labels, "an image"),
    recipes.OBJECT_DETECTION: Kind(images.boxes, "an image"),
    recipes.IMAGE_SEGMENTATION: Kind(images.masks, "an image"),
    recipes.DEPTH_ESTIMATION: Kind(images.depths, "an image"),
    recipes.ZERO_SHOT_IMAGE_CLASSIFICATION: Kind(images.vectors_of_either, "a text, an image, or an image and labels"),
    recipes.IMAGE_TEXT_TO_TEXT: Kind(replies.replies, "an image, or an image and a question", (1, 2)),
}


def kind_of(file: Opened) -> Kind:
    if file.task == recipes.SENTENCE_EMBEDDING and recipes.IMAGE_ENCODER in file.methods:
        return Kind(images.vectors_of_either, "a text or an image")
    if file.task not in KINDS:
        raise ValueError(f"the file is for {file.task}, which this release does not know")
    return KINDS[file.task]


def from_words(file: Opened, words: Sequence[str]) -> list[Any]:
    """On a command line, what follows an input's last part makes that part a list."""
    last = max(kind_of(file).parts) - 1
    if file.task == recipes.ZERO_SHOT_IMAGE_CLASSIFICATION and words[1:] and images.is_image(words[0]):
        last = int(not any(map(images.is_image, words[1:])))
        return [*words[:last], [*words[last:]]]
    return [*words[:last], [*words[last:]]] if words[last + 1 :] else [*words]


def answered(file: Opened, parts: Sequence[Any], options: Mapping[str, Any]) -> Any:
    """A part that is a list asks for a result for each of its entries, and the other part goes with all of them."""
    kind, more = kind_of(file), []
    if file.task == recipes.ZERO_SHOT_IMAGE_CLASSIFICATION and len(parts) == 2:
        kind, more, parts = kind._replace(answer=images.chosen_labels), [_labels(parts[1])], parts[:1]
    if len(parts) not in kind.parts:
        raise ValueError(f"a file for {file.task} takes {kind.takes}, and was given {len(parts)}")
    for name in options.keys() - inspect.signature(kind.answer).parameters.keys():
        raise ValueError(f"{name} does not apply to a file for {file.task}")
    counts = {len(each) for each in parts if isinstance(each, list)}
    if len(counts) > 1 or 0 in counts:
        raise ValueError("a list of inputs is empty" if 0 in counts else "the lists of inputs differ in length")
    columns = [each if isinstance(each, list) else [each] * max(counts, default=1) for each in parts]
    if kind.is_text:
        columns = [[*map(_text, each)] for each in columns]
    with quietly(), torch.no_grad():
        found = kind.answer(file, [*zip(*columns)] if columns[1:] else columns[0], *more, **options)
    if not counts:
        return found[0]
    return torch.stack(found) if isinstance(found[0], torch.Tensor) else found


def _labels(given: object) -> list[str]:
    if not isinstance(given, list) or not given:
        raise ValueError("the labels to choose from are a list of strings")
    return [*map(_text, given)]


def _text(given: object) -> str:
    if not isinstance(given, str):
        hint = "; read the file, and pass its contents" * isinstance(given, os.PathLike)
        raise ValueError(f"a text is a string, not a {type(given).__name__}{hint}")
    try:
        given.encode()
    except UnicodeEncodeError:
        raise ValueError("the text is not valid UTF-8") from None
    return given.removeprefix("\ufeff")
