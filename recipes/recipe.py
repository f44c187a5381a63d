"""What a recipe makes of a model."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import torch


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
    """What the model's own library gives for one text or pair."""

    library: str
    inputs: tuple[torch.Tensor, ...]
    """From the tokenizer that goes beside the file."""
    output: torch.Tensor


class LanguageModel(NamedTuple):
    """What it takes to quantize one with no data from the user."""

    parameters: int
    layers: dict[str, int]
    """The number of weights of each linear layer but the head, by its path."""
    samples: Callable[[Mapping[str, Callable[[torch.Tensor], None]]], list[tuple[torch.Tensor, ...]]]
    """Calls on text that the model writes. The functions see the rows that enter the layers at those paths."""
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
    batches_of: Callable[[Sequence[str]], Iterable[tuple[torch.Tensor, ...]]] | None = None
    """Turns calibration data that is given as text into calls."""
    language_model: LanguageModel | None = None
    longest_sequence: int | None = None
    """If `forward` is to take more tokens than it is exported for, which the file then reads in chunks."""
    generation: Any = None
    """The saved `GenerationConfig` of a model that generates."""
    answers: Callable[[], Sequence[Answer]] | None = None
    """For a model of a text or a pair of them."""
    notes: Sequence[str] = ()
    """For the report: what an app has to pass to a stock runner."""
