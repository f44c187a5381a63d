"""`run`: from a text, an image or a recording to the answer of a recipe's file."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ... import recipes
from ..generation import generate
from ..model import Model, load
from ..pte import read_file

if TYPE_CHECKING:
    from .opened import Opened

FilePath = str | os.PathLike[str]


class Predictor:
    """A .pte from a recipe, loaded once for many inputs. Calling it takes the inputs and options of `run`.

    One that generates from a text is loaded for each; `Chat` keeps such a file.

    Args:
        tokenizer: the folder of its tokenizer or processor, if that is no longer beside the file.
        weights, threads, kernels: as for `load`.
    """

    def __init__(
        self,
        file: FilePath,
        *,
        tokenizer: FilePath | None = None,
        weights: FilePath | None = None,
        threads: int | None = None,
        kernels: FilePath | None = None,
    ):
        loading: dict[str, Any] = {"weights": weights, "threads": threads, "kernels": kernels}
        self._generate = partial(generate, file, tokenizer=tokenizer, **loading)
        self._path, self._named = Path(file), [Path(each) for each in (tokenizer, weights, kernels) if each]
        self._file = None if _continues_texts(file) else open_with_folder(load(file, **loading), file, tokenizer)

    @property
    def files_read(self) -> list[Path]:
        """The .pte, and its weights, kernels and tokenizer."""
        weights = self._file and self._file.model._loaded.weights
        beside = [self._path.with_suffix(each) for each in (".tokenizer", ".processor", ".ptd")]
        places = filter(None, [self._path, weights, *beside, *self._named])
        return [file for each in places for file in (each, *each.rglob("*")) if file.is_file()]

    def __call__(self, *inputs: Any, **options: Any) -> Any:
        given = {name: each for name, each in options.items() if each is not None and each is not False}
        for name in given.keys() & {"top_k", "max_tokens"}:
            if type(given[name]) is not int or given[name] < 1:
                raise ValueError(f"{name} must be a positive integer, not {given[name]!r}")
        if self._file is None:
            return self._continued(inputs, given)
        from .kinds import answered

        return answered(self._file, inputs, given)

    def from_words(self, words: Sequence[str]) -> list[Any]:
        """The inputs that the words of a command line stand for."""
        if self._file is None:
            return [[*words]] if words[1:] else [*words]
        from .kinds import from_words

        return from_words(self._file, words)

    def _continued(self, inputs: Sequence[Any], options: dict[str, Any]) -> str | list[str]:
        for name in options.keys() - {"max_tokens"}:
            raise ValueError(f"{name} does not apply to a file that generates from a text")
        if len(inputs) != 1:
            raise ValueError(f"the file takes a text, and was given {len(inputs)}")
        (given,) = inputs
        are_several = isinstance(given, list) and all(isinstance(each, str) for each in given)
        texts = ["".join(self._generate(each, **options)) for each in (given if are_several else [given])]
        return texts if are_several else texts[0]


def run(
    file: FilePath,
    *inputs: Any,
    prompt_name: str | None = None,
    top_k: int | None = None,
    threshold: float | None = None,
    language: str | None = None,
    task: str | None = None,
    timestamps: bool = False,
    max_tokens: int | None = None,
    tokenizer: FilePath | None = None,
    weights: FilePath | None = None,
    threads: int | None = None,
    kernels: FilePath | None = None,
) -> Any:
    """Gives the labels, spans, boxes, vectors or text that a .pte from a recipe finds. Bad input raises ValueError.

    Args:
        inputs: a text, an image or the path of a recording; or two, such as a question and a text. A list in the
            place of one gives a result for each of its entries.
        prompt_name: which of an embedder's or a reranker's saved prompts goes before the text.
        top_k: the most labels; 5 by default.
        threshold: the least score of a box; 0.5 by default.
        language, task: for Whisper: a name or a code, and "transcribe" or "translate".
        timestamps: whether a transcript comes with the times of its segments or words.
        max_tokens: for a file that generates from a text or an image.
        tokenizer, weights, threads, kernels: as for `Predictor`.
    """
    predictor = Predictor(file, tokenizer=tokenizer, weights=weights, threads=threads, kernels=kernels)
    of_speech = {"language": language, "task": task, "timestamps": timestamps}
    return predictor(
        *inputs, prompt_name=prompt_name, top_k=top_k, threshold=threshold, max_tokens=max_tokens, **of_speech
    )


def open_with_folder(model: Model, file: FilePath, folder: FilePath | None) -> Opened:
    if "get_task" not in model.methods:
        raise ValueError(f"{file} does not say what it takes; compile it by a recipe, from hf:NAME, with this release")
    try:
        from .opened import Opened
    except ModuleNotFoundError as error:
        raise ValueError(f"{error.name} is missing; {recipes.INSTALL_HINT}") from None
    task = model.get_task()
    return Opened(model, task, Path(folder or recipes.processor_folder(Path(file), task)), model.methods)


def _continues_texts(file: FilePath) -> bool:
    """Told without loading it, which `generate` does."""
    try:
        names = {each.name for each in read_file(Path(file)).plans}
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from None
    return "get_max_context_len" in names and not names & {"sampling_rate", recipes.VISION_ENCODER}
