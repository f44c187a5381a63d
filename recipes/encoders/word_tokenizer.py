"""The tokenizer of models with a vector for each whole word.

It looks a word up as it stands, then without punctuation, then in lower case, which no tokenizer.json can say.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from transformers import BatchEncoding

WORDS = "words.json"


class WordTokenizer:
    """sentence-transformers' `WhitespaceTokenizer`, with as much of transformers' interface as an encoder uses."""

    padding_side, pad_token_id = "right", 0

    def __init__(self, splitter: Any, model_max_length: int | None):
        self._splitter, self.model_max_length = splitter, model_max_length

    @classmethod
    def of_saved(cls, settings: dict[str, Any]) -> Self:
        from sentence_transformers.sentence_transformer.modules.tokenizer import WhitespaceTokenizer

        splitter = WhitespaceTokenizer(settings["vocab"], settings["stop_words"], settings["do_lower_case"])
        return cls(splitter, settings["model_max_length"])

    def save_pretrained(self, folder: str, /) -> None:
        settings = {
            "do_lower_case": self._splitter.do_lower_case,
            "model_max_length": self.model_max_length,
            "stop_words": sorted(self._splitter.stop_words),
            "vocab": [*self._splitter.vocab],
        }
        Path(folder, WORDS).write_text(json.dumps(settings) + "\n")

    def tokenize(self, text: str, **_: Any) -> list[int]:
        return self._splitter.tokenize(text)[: self.model_max_length]

    def __call__(self, texts: str | Sequence[str], truncation: bool = False, **_: Any) -> BatchEncoding:
        """A text with no known word is one token of padding, as in the library."""
        rows = [
            *map(self.tokenize if truncation else self._splitter.tokenize, [texts] if isinstance(texts, str) else texts)
        ]
        coded = {"input_ids": [x or [0] for x in rows], "attention_mask": [[1] * len(x) or [0] for x in rows]}
        return BatchEncoding({name: each[0] for name, each in coded.items()} if isinstance(texts, str) else coded)
