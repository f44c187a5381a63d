"""sentence-transformers' `StaticEmbedding`, the mean of a table's rows, in the form of its `Transformer` step."""

import copy
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from transformers import PreTrainedConfig, PreTrainedTokenizerFast


class StaticStep:
    """The library's step takes all texts as one run of tokens. This one takes padded rows, as the other files do."""

    modality_config: ClassVar = {"text": {}}

    def __init__(self, step: Any):
        self._step = step
        self.auto_model: Any = nn.Embedding.from_pretrained(step.embedding.weight.float())
        self.auto_model.config = PreTrainedConfig.from_dict({"vocab_size": step.num_embeddings})
        backend = copy.deepcopy(step.tokenizer)
        backend.post_processor = None  # the library adds no special tokens
        cut = {"model_max_length": backend.truncation["max_length"]} if backend.truncation else {}
        self.tokenizer = PreTrainedTokenizerFast(tokenizer_object=backend, **cut)

    def cut_at(self, length: int) -> None:
        """For the library's step too, as the length of a `Transformer`'s tokenizer holds for both."""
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
