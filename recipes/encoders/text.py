"""Embedding, ranking and classifying, on a tokenizer's outputs for one text or pair of any length."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from transformers import AutoModelForSequenceClassification
from transformers.tokenization_utils_base import LARGE_INTEGER

from ...base.errors import CompileError
from .. import TEXT_CLASSIFICATION, TEXT_RANKING
from ..checkpoint import Checkpoint, quietly
from ..generative.text_generation import context_within
from ..recipe import Answer, Exportable, Recipe
from ..references import SENTENCES, tokens_for
from . import sentence_folder
from .sentence_steps import Steps
from .tokenizer import PAIRS, TEXTS, EncoderTokenizer, Text, like_the_library

DEFAULT_CONTEXT, LONGEST_DEFAULT_CONTEXT = 512, 2048
"""For a model that states no length, and for one that takes more but has no max_seq_length.

Memory is planned for masks of the context's square, which is a gigabyte at 8,192.
"""
_LONGEST_CHECK = 2048
_INPUTS = "input_ids", "attention_mask", "token_type_ids"


class _Reference(NamedTuple):
    library: str
    texts: Sequence[Text]
    output: Callable[[Any], Tensor]


class Classifier(nn.Module):
    def __init__(self, model: Any):
        super().__init__()
        self.model = model

    def forward(self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor | None = None) -> Tensor:
        segments = {} if token_type_ids is None else {"token_type_ids": token_type_ids}
        return self.model(input_ids=input_ids, attention_mask=attention_mask, **segments).logits


def by_sentence_transformers(task: str, checkpoint: Checkpoint, context: int | None) -> Recipe:
    """What `encode` gives for a text, or `predict` for a pair."""
    library, takes_pairs = sentence_folder.loaded(checkpoint, task), task == TEXT_RANKING
    model, has_tokenizer = library[0].auto_model, sentence_folder.transformer_of(checkpoint).has_tokenizer
    context = _fit(library.tokenizer, model, context, sentence_folder.saved_length(checkpoint))
    prompt = library.prompts.get(library.default_prompt_name) or ""
    tokenize = partial(library.preprocess, prompt=prompt)
    with checkpoint.reading("sentence-transformers cannot tokenize for it"):
        features = tokenize([PAIRS[0] if takes_pairs else TEXTS[0]])
        saved = (
            like_the_library(library.tokenizer, model.config, tokenize, prompt, takes_pairs) if has_tokenizer else None
        )
    has_segments = "token_type_ids" in features and (takes_pairs or bool(features["token_type_ids"].any()))
    module = Steps(library, features, takes_pairs, saved.fewest_tokens if saved else 1)

    def output(text: Text) -> Tensor:
        method = library.predict if takes_pairs else library.encode
        return method([text], convert_to_tensor=True, show_progress_bar=False).reshape(1, -1)

    reference = _Reference("sentence-transformers", PAIRS if takes_pairs else TEXTS, output)
    return _recipe(task, module, saved, context, _INPUTS[: 2 + has_segments], reference)


def text_classification(checkpoint: Checkpoint, context: int | None) -> Recipe:
    model, tokenizer = checkpoint.model(AutoModelForSequenceClassification), checkpoint.tokenizer()
    context = _fit(tokenizer, model, context)
    has_segments = tokenizer is not None and "token_type_ids" in tokenizer.model_input_names

    def output(text: Text) -> Tensor:
        assert tokenizer is not None
        return model(**tokenizer([text], truncation=True, return_tensors="pt")).logits

    saved = None if tokenizer is None else EncoderTokenizer(tokenizer, model.config)
    reference = _Reference("transformers", (*TEXTS, PAIRS[0]), output)
    return _recipe(TEXT_CLASSIFICATION, Classifier(model), saved, context, _INPUTS[: 2 + has_segments], reference)


def _fit(tokenizer: Any, model: Any, asked: int | None, saved: int = 0) -> int:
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
    table = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    if limit is None or limit < 0:
        return None
    return limit if padding is None else limit - padding - 1


def _recipe(
    task: str, module: Any, saved: EncoderTokenizer | None, context: int, names: Sequence[str], reference: _Reference
) -> Recipe:
    config, tokenizer = module.model.config, saved and saved.tokenizer

    def call(count: int, padding: int) -> tuple[Tensor, ...]:
        tokens = tokens_for(tokenizer, SENTENCES[0], count, config.get_text_config().vocab_size)
        return (tokens, (torch.arange(count)[None] < count - padding).long(), torch.zeros_like(tokens))[: len(names)]

    longest = min(context, _LONGEST_CHECK)
    calls = [call(min(9, context), 0), call(saved.fewest_tokens if saved else 1, 0), call(longest, longest // 3)]
    shapes = ({1: torch.export.Dim("length", min=1, max=context)},) * len(names)
    return Recipe(
        task,
        {"forward": Exportable(module, calls[0], shapes)},
        [saved or config],
        {"get_max_seq_len": context},
        {"forward": calls},
        batches_of=partial(_calibration_batches, tokenizer, names, context),
        answers=saved and partial(_answers, saved, names, context, reference),
    )


def _answers(saved: EncoderTokenizer, names: Sequence[str], context: int, reference: _Reference) -> list[Answer]:
    with quietly():
        tokenizer = saved.reloaded()
        coded = [(text, tokenizer([text], truncation=True, return_tensors="pt")) for text in reference.texts]
        return [
            Answer(reference.library, tuple(each[name] for name in names), reference.output(text))
            for text, each in coded
            if each.input_ids.shape[1] <= min(context, _LONGEST_CHECK)
        ]


def _calibration_batches(
    tokenizer: Any, names: Sequence[str], context: int, texts: Any
) -> Iterator[tuple[Tensor, ...]]:
    if tokenizer is None:
        raise CompileError("it has no tokenizer, so the calibration data cannot be text")
    for text in texts:
        coded = tokenizer(text, truncation=True, max_length=context, return_tensors="pt")
        yield tuple(coded[name] for name in names)
