"""Parts of a text: entities, and the answer to a question. A long text is read in windows that overlap."""

import copy
import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .opened import Opened
from .stand_in import StandIn

_LONGEST_ANSWER = 15
"""In tokens."""
_OVERLAP = 4
"""Windows share this part of their length."""


def entities(file: Opened, texts: Sequence[str]) -> list[list[dict[str, Any]]]:
    from transformers import TokenClassificationPipeline  # which takes seconds

    class Pipeline(TokenClassificationPipeline):
        def check_model_type(self, supported_models: Any) -> None:
            """A stand-in is none of them."""

    tokenizer = _windowing(file)
    model = StandIn(file.config, lambda **coded: file.methods["forward"](*map(coded.get, file.input_names)))
    stride = (tokenizer.model_max_length - tokenizer.num_special_tokens_to_add()) // _OVERLAP
    settings = {"aggregation_strategy": "simple", "stride": stride, "device": "cpu"}
    pipeline: Any = Pipeline(model=model, tokenizer=tokenizer, **settings)
    found = [pipeline(text) if text.strip() else [] for text in texts]
    return [[entity | {"score": float(entity["score"])} for entity in each] for each in found]


def answers(file: Opened, pairs: Sequence[tuple[str, str]]) -> list[dict[str, Any]]:
    tokenizer = _windowing(file)
    return [_answer(file, tokenizer, *each) for each in pairs]


def _windowing(file: Opened) -> Any:
    tokenizer = copy.copy(file.coder.tokenizer)
    if not tokenizer.is_fast:
        raise ValueError(f"a {type(tokenizer).__name__} does not tell where in a text its tokens lie")
    tokenizer.model_max_length = file.sizes(1)[1]
    return tokenizer


def _answer(file: Opened, tokenizer: Any, question: str, text: str) -> dict[str, Any]:
    asked, context = len(tokenizer(question, verbose=False, add_special_tokens=False).input_ids), file.sizes(1)[1]
    room = context - asked - tokenizer.num_special_tokens_to_add(pair=True)
    if not asked or not tokenizer(text, verbose=False, add_special_tokens=False).input_ids:
        raise ValueError(f"the {'text to search' if asked else 'question'} is empty")
    if room < _OVERLAP:
        raise ValueError(f"the question has {asked:,} tokens, and leaves no room for the text in {context:,}")
    side = int(tokenizer.padding_side == "right")  # a model that pads on the left has the question last
    parts, truncation = ((question, text), "only_second") if side else ((text, question), "only_first")
    coded = tokenizer(*parts, truncation=truncation, stride=room // _OVERLAP, return_overflowing_tokens=True)
    candidates = []
    for at, window in enumerate(coded.encodings):
        logits = file.methods["forward"](*(torch.tensor([coded[name][at]]) for name in file.input_names))
        is_text = torch.tensor([each == side for each in window.sequence_ids])
        is_first = torch.tensor([each == tokenizer.cls_token_id for each in window.ids])
        score, first, last = _best_span(logits["start_logits"][0], logits["end_logits"][0], is_text, is_first)
        candidates.append((score, *_in_words(window, first, last, side)))
    score, start, end = max(candidates)
    return {"answer": text[start:end], "score": score, "start": start, "end": end}


def _best_span(starts: Tensor, ends: Tensor, is_text: Tensor, is_first: Tensor) -> tuple[float, int, int]:
    """The first token stands for no answer, and takes its share of the chances."""
    start, end = (each.where(is_text | is_first, -math.inf).softmax(0) for each in (starts, ends))
    allowed = torch.outer(is_text, is_text).triu().tril(_LONGEST_ANSWER - 1)
    chances = torch.outer(start, end).where(allowed, -1)
    return float(chances.max()), *divmod(int(chances.argmax()), len(starts))


def _in_words(window: Any, first: int, last: int, side: int) -> tuple[int, int]:
    """The characters of the whole words that those tokens belong to."""
    start, end = (window.word_to_chars(window.token_to_word(each), side) for each in (first, last))
    return start[0], end[1]
