"""A recipe's file, with the tokenizer or processor that lies beside it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
import transformers

from ...dialects.sizes import bounds
from ...recipes.checkpoint import Checkpoint
from ...recipes.encoders.coder import Coder
from ...recipes.vision.pixels import Pixels
from ..model import Model


@dataclass(frozen=True)
class Opened:
    model: Model
    task: str
    folder: Path
    methods: Mapping[str, Callable[..., Any]]
    """The file's own, or the float model's that it is to be compared with."""

    @cached_property
    def checkpoint(self) -> Checkpoint:
        if not self.folder.is_dir():
            raise ValueError(f"there is no folder {self.folder}; name the one that was saved with it as `tokenizer`")
        return Checkpoint(str(self.folder))

    @cached_property
    def config(self) -> Any:
        """That of a model with code of its own is read as plain settings, so that none of the code runs."""
        settings = self.checkpoint.settings("config.json") or {}
        is_known = settings.get("model_type") in transformers.CONFIG_MAPPING
        return self.checkpoint.config if is_known else transformers.PreTrainedConfig.from_dict(settings)

    @cached_property
    def coder(self) -> Coder:
        if (coder := Coder.read(Path(self.checkpoint.name))).tokenizer is None:
            raise ValueError(f"there is no tokenizer in {self.folder}; name the folder that has one as `tokenizer`")
        return coder

    @cached_property
    def image_processor(self) -> Any:
        return self.checkpoint.processor(transformers.AutoImageProcessor)

    @cached_property
    def extractor(self) -> Any:
        return self.checkpoint.processor(transformers.AutoFeatureExtractor)

    @cached_property
    def processor(self) -> Any:
        return self.checkpoint.processor(transformers.AutoProcessor)

    def camera(self, method: str) -> Any:
        """The width and the height of its frames, if the method takes such."""
        frame = self.model.methods[method].signature.inputs[0]
        return (frame.shape[2], frame.shape[1]) if frame.dtype is torch.uint8 else None

    def pixels(self, method: str) -> Pixels:
        return Pixels(self.image_processor, self.camera(method))

    @property
    def input_names(self) -> list[str]:
        return [each.name for each in self.model.methods["forward"].signature.inputs]

    def sizes(self, axis: int) -> tuple[int, int]:
        """The least and the most that `forward` takes on an axis of its first input."""
        least, most = bounds(self.model.methods["forward"].signature.inputs[0].shape[axis])
        return int(least), int(most)
