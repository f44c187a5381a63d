"""sentence-transformers' first steps that only look words up, in the form of its `Transformer` step."""

import copy
from abc import ABC, abstractmethod
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from transformers import PreTrainedConfig, PreTrainedTokenizerFast

from .word_tokenizer import WordTokenizer


class Table(ABC):
    modality_config: ClassVar = {"text": {}}
    tokenizer: Any

    def __init__(self, step: Any, rows: Tensor):
        self._step = step
        self.auto_model: Any = nn.Embedding.from_pretrained(rows.float())
        self.auto_model.config = PreTrainedConfig.from_dict({"vocab_size": len(rows)})

    @abstractmethod
    def cut_at(self, length: int) -> None:
        """For the library's step too, as the length of a `Transformer`'s tokenizer holds for both."""

    @abstractmethod
    def preprocess(self, texts: list[Any], prompt: str = "") -> dict[str, Tensor]: ...


class Static(Table):
    """The mean of the tokens' rows. The library's step takes all texts as one run, and this one padded rows."""

    def __init__(self, step: Any):
        super().__init__(step, step.embedding.weight)
        backend = copy.deepcopy(step.tokenizer)
        backend.post_processor = None  # the library adds no special tokens
        cut = {"model_max_length": backend.truncation["max_length"]} if backend.truncation else {}
        self.tokenizer = PreTrainedTokenizerFast(tokenizer_object=backend, **cut)

    def cut_at(self, length: int) -> None:
        self._step.tokenizer.enable_truncation(length)

    def preprocess(self, texts: list[Any], prompt: str = "") -> dict[str, Tensor]:
        coded = self._step.preprocess(texts, prompt=prompt)
        rows = [*coded["input_ids"].tensor_split(coded["offsets"][1:])]
        parts = {"input_ids": rows, "attention_mask": [*map(torch.ones_like, rows)]}
        return {name: nn.utils.rnn.pad_sequence(each, batch_first=True) for name, each in parts.items()}

    def forward(self, features: dict[str, Any]) -> dict[str, Any]:
        mask = features["attention_mask"].float()
        sums = (mask[:, None] @ self.auto_model(features["input_ids"]))[:, 0]
        return features | {"sentence_embedding": sums / mask.sum(1, keepdim=True).clamp(min=1)}


class _OfWords(Table):
    def __init__(self, step: Any, rows: Tensor, length: int | None):
        super().__init__(step, rows)
        self.tokenizer = step.tokenizer = WordTokenizer(step.tokenizer, length)

    def cut_at(self, length: int) -> None:
        self.tokenizer.model_max_length = self._step.max_seq_length = length

    def preprocess(self, texts: list[Any], prompt: str = "") -> dict[str, Tensor]:
        coded = self.tokenizer([prompt + each for each in texts], truncation=True)
        return {name: nn.utils.rnn.pad_sequence([*map(torch.tensor, x)], batch_first=True) for name, x in coded.items()}


class WordVectors(_OfWords):
    def __init__(self, step: Any):
        super().__init__(step, step.emb_layer.weight, step.max_seq_length)

    def forward(self, features: dict[str, Any]) -> dict[str, Any]:
        return features | {"token_embeddings": self.auto_model(features["input_ids"])}


class BagOfWords(_OfWords):
    """How often each word of the vocabulary occurs, or whether it does, times its weight."""

    def __init__(self, step: Any):
        super().__init__(step, torch.tensor(step.weights)[:, None], None)

    def forward(self, features: dict[str, Any]) -> dict[str, Any]:
        tokens, weights = features["input_ids"], self.auto_model.weight[:, 0]
        counts = torch.zeros(tokens.shape[0], len(weights)).scatter_add(1, tokens, features["attention_mask"].float())
        counts = counts if self._step.cumulative_term_frequency else counts.clamp(max=1)
        return features | {"sentence_embedding": counts * weights}
