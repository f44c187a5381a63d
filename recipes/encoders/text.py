"""Models of a tokenizer's outputs for texts or pairs of any length: what their recipes share, and the classifiers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
import transformers
from torch import Tensor, nn
from transformers.tokenization_utils_base import LARGE_INTEGER

from ...base.errors import CompileError
from .. import QUESTION_ANSWERING, TEXT_CLASSIFICATION, TOKEN_CLASSIFICATION
from ..checkpoint import Checkpoint, quietly
from ..generative.text_generation import context_within
from ..recipe import Answer, Exportable, Outputs, Recipe, named_outputs
from ..references import SENTENCES, tokens_for
from .coder import Text
from .tokenizer import PAIRS, TEXTS, EncoderTokenizer

DEFAULT_CONTEXT, LONGEST_DEFAULT_CONTEXT = 512, 2048
"""For a model that states no length, and for one that takes more but has no max_seq_length.

Memory is planned for masks of the context's square, which is a gigabyte at 8,192.
"""
INPUTS = "input_ids", "attention_mask", "token_type_ids"
_LONGEST_CHECK = 2048
_TOLERANCE = 1e-4
_HEADS = {
    TEXT_CLASSIFICATION: ("AutoModelForSequenceClassification", ("logits",), (*TEXTS, PAIRS[0])),
    TOKEN_CLASSIFICATION: ("AutoModelForTokenClassification", ("logits",), TEXTS),
    QUESTION_ANSWERING: ("AutoModelForQuestionAnswering", ("start_logits", "end_logits"), PAIRS),
}


class Reference(NamedTuple):
    library: str
    texts: Sequence[Text]
    output: Callable[[Any], Outputs]


class WithHead(nn.Module):
    def __init__(self, model: Any, outputs: tuple[str, ...]):
        super().__init__()
        self.model, self.outputs = model, outputs

    def forward(self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor | None = None) -> Outputs:
        segments = {} if token_type_ids is None else {"token_type_ids": token_type_ids}
        return named_outputs(self.model(input_ids=input_ids, attention_mask=attention_mask, **segments), self.outputs)


def with_head(task: str, checkpoint: Checkpoint, context: int | None, batch: int = 1) -> Recipe:
    """Logits for a text, for each of its tokens, or for where an answer starts and ends."""
    auto_class, outputs, texts = _HEADS[task]
    model, tokenizer = checkpoint.model(getattr(transformers, auto_class)), checkpoint.tokenizer()
    context = fitted_context(tokenizer, model, context)
    has_segments = tokenizer is not None and "token_type_ids" in tokenizer.model_input_names

    def output(text: Text) -> Outputs:
        assert tokenizer is not None
        return named_outputs(model(**tokenizer([text], truncation=True, return_tensors="pt")), outputs)

    saved = None if tokenizer is None else EncoderTokenizer(tokenizer, model.config)
    encoder = TextEncoder(WithHead(model, outputs), saved, INPUTS[: 2 + has_segments], context, batch)
    return encoder.recipe(task, Reference("transformers", texts, output))


def fitted_context(tokenizer: Any, model: Any, asked: int | None, saved: int = 0) -> int:
    """Gives the file's context. Unless one is asked for, a text is cut where the library cuts it, and nowhere else."""
    positions = _positions(model)
    stated = [positions, None if tokenizer is None else tokenizer.model_max_length]
    length = asked or min((each for each in stated if each and each < LARGE_INTEGER), default=None)
    if tokenizer is not None and length:
        tokenizer.model_max_length = length
    return context_within(asked, positions, min(length or DEFAULT_CONTEXT, max(saved, LONGEST_DEFAULT_CONTEXT)))


def _positions(model: Any) -> int | None:
    """RoBERTa and its kin count their positions from past the padding token's."""
    limit = getattr(model.config.get_text_config(), "max_position_embeddings", None)
    table = getattr(getattr(getattr(model, "base_model", model), "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    if limit is None or limit < 0:
        return None
    return limit if padding is None else limit - padding - 1


@dataclass(frozen=True)
class TextEncoder:
    """A module as the method `forward`, for up to `batch` texts of up to `context` tokens."""

    module: Any
    saved: EncoderTokenizer | None
    names: Sequence[str]
    context: int
    batch: int

    def recipe(self, task: str, reference: Reference) -> Recipe:
        if self.batch > 1:
            self._require_indifference_to_padding()
        calls = self.calls()
        return Recipe(
            task,
            {"forward": Exportable(self.module, calls[0], (self.sizes(),) * len(self.names))},
            [self.saved or self.module.model.config],
            {"get_max_seq_len": self.context},
            {"forward": calls},
            batches_of=self.calibration_batches,
            answers=self.saved and (lambda: self.answers(reference)),
            notes=[*self.saved.notes()] if self.saved else (),
        )

    def sizes(self) -> dict[int, Any]:
        texts = {0: torch.export.Dim("texts", min=1, max=self.batch)} if self.batch > 1 else {}
        return texts | {1: torch.export.Dim("length", min=1, max=self.context)}

    def calls(self) -> list[tuple[Tensor, ...]]:
        longest, short = min(self.context, _LONGEST_CHECK), min(9, self.context)
        calls = [self._call(short, min(2, self.batch)), self._call(self.saved.fewest_tokens if self.saved else 1)]
        full = [self._call(short, self.batch, 1)] if self.batch > 1 else []
        return [*calls, self._call(longest, 1, longest // 3), *full]

    def _call(self, count: int, texts: int = 1, padding: int = 0) -> tuple[Tensor, ...]:
        """The first text is padded."""
        vocabulary = self.module.model.config.get_text_config().vocab_size
        line = tokens_for(self.saved and self.saved.tokenizer, SENTENCES[0], count, vocabulary)
        tokens = torch.cat([line.roll(at) for at in range(texts)])
        mask = torch.ones_like(tokens)
        mask[0, count - padding :] = 0
        return (tokens, mask, torch.zeros_like(tokens))[: len(self.names)]

    def _require_indifference_to_padding(self) -> None:
        """A text's result must not depend on the others in its batch."""
        if self.saved is None:
            return
        with self.saved.reloaded() as coder, torch.no_grad():
            (short,) = coder.tokens(["a b"])
            longer = {name: each + each[-1:] * min(3, self.context - len(each)) for name, each in short.items()}
            try:
                alone, padded = (self.module(*coder.padded(rows, self.names)) for rows in ([short], [short, longer]))
            except ValueError as error:
                raise CompileError(f"it takes no batch: {error}") from error
            is_left = coder.tokenizer.padding_side == "left"
        for one, other in zip(*(each.values() if isinstance(each, dict) else [each] for each in (alone, padded))):
            own = other[:1, -one.shape[1] :] if is_left else other[:1, : one.shape[1]]
            if not (own - one).abs().max() <= _TOLERANCE * one.abs().max():
                raise CompileError("padding changes its result for a text, so it takes no batch")

    def answers(self, reference: Reference, prompt_name: str | None = None) -> list[Answer]:
        assert self.saved is not None
        with quietly(), self.saved.reloaded() as coder:
            coded = [coder.padded([row], self.names) for row in coder.tokens(reference.texts, prompt_name)]
            return [
                Answer(reference.library, inputs, reference.output(text), f"a text of length {inputs[0].shape[1]:,}")
                for text, inputs in zip(reference.texts, coded)
                if inputs[0].shape[1] <= min(self.context, _LONGEST_CHECK)
            ]

    def calibration_batches(self, texts: Sequence[str]) -> Iterator[tuple[Tensor, ...]]:
        if self.saved is None:
            raise CompileError("it has no tokenizer, so the calibration data cannot be text")
        with self.saved.reloaded() as coder:
            coder.tokenizer.model_max_length = min(coder.tokenizer.model_max_length, self.context)
            yield from (coder.padded([row], self.names) for row in coder.tokens(texts))
