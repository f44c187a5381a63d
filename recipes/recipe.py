"""What a recipe makes of a model."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import torch

from ..base.progress import Show

Outputs = torch.Tensor | dict[str, torch.Tensor]


def named_outputs(result: Mapping[str, Any], names: Sequence[str]) -> Outputs:
    """Of one of transformers' models. One alone needs no name."""
    return {name: result[name] for name in names} if names[1:] else result[names[0]]


class Exportable(NamedTuple):
    module: torch.nn.Module
    example_args: tuple[torch.Tensor, ...]
    dynamic_shapes: Any = None


class Saveable(Protocol):
    def save_pretrained(self, save_directory: str, /) -> object: ...


class Continuation(NamedTuple):
    """What transformers generates greedily from one input."""

    given: torch.Tensor
    """The prompt's or the source's tokens, or a waveform."""
    tokens: list[int]
    """For an encoder and a decoder, without the token that starts the decoder."""
    scores: Sequence[torch.Tensor | None]
    """The logits that each token was picked from, after penalties. None for the tokens that start a transcript."""
    limit: int
    """The most tokens that it was asked for, past those that start a transcript."""


class Answer(NamedTuple):
    """What the model's own library gives for one text, pair, image or recording."""

    library: str
    inputs: tuple[torch.Tensor, ...]
    """From the tokenizer or processor that goes beside the file."""
    output: Outputs
    about: str
    """What the input was, for a message."""
    method: str = "forward"


class LanguageModel(NamedTuple):
    """What it takes to quantize one with no data from the user."""

    layers: dict[str, int]
    """The number of weights of each linear layer but the head, by its path."""
    written: Callable[[int, Show], torch.Tensor]
    """So many short texts that the model samples, as [texts, tokens]."""
    read: Callable[[torch.Tensor, Mapping[str, Callable[[torch.Tensor], None]]], None]
    """Takes such texts through one layer after another. Each function sees all that enters the layer at its path."""
    calls: Callable[[torch.Tensor], list[tuple[torch.Tensor, ...]]]
    """The same texts as calls of the file."""
    peaks: Callable[[], dict[str, float]]
    """For each of `layers`, the norm of the largest row that enters it on a short text, over that of the median one."""


@dataclass(frozen=True)
class Recipe:
    task: str
    methods: Mapping[str, Exportable]
    companions: Sequence[Saveable]
    """The tokenizer or processor and the configurations, which go beside the file."""
    constants: Mapping[str, Any] = field(default_factory=dict)
    checks: Mapping[str, list[tuple[torch.Tensor, ...]]] = field(default_factory=dict)
    """Successive calls of each method for `verify`, at several lengths."""
    continuations: Callable[[], Sequence[Continuation]] | None = None
    """For a model that generates. It loads transformers' model anew, and runs it in float32 as it comes."""
    batches_of: Callable[[Sequence[str]], Iterable[Any]] | None = None
    """Turns calibration data that is given as text into calls."""
    language_model: LanguageModel | None = None
    longest_sequence: int | None = None
    """If `forward` is to take more tokens than it is exported for, which the file then reads in chunks."""
    generation: Any = None
    """The saved `GenerationConfig` of a model that generates."""
    answers: Callable[[], Sequence[Answer]] | None = None
    """For a model that does not generate."""
    batches_of_files: Callable[[Sequence[Path]], Iterable[Any]] | None = None
    """Turns calibration data that is given as images or recordings into calls."""
    plainer: "Callable[[], Recipe] | None" = None
    """A slower recipe with no size that varies, for a model that torch cannot export as this one has it."""
    notes: Sequence[str] = ()
    """For the report: what an app has to pass to a stock runner."""
    source: str | Path = ""
    """The model's name on the hub, or its place on disk."""
    revision: str | None = None
