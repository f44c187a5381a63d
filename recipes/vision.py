"""Models of one image, on the pixel values that their processor gives."""

from typing import Any

import torch
from PIL import Image
from torch import Tensor, nn
from transformers import AutoImageProcessor, AutoModel, AutoModelForImageClassification, AutoModelForObjectDetection

from ..base.errors import CompileError
from . import IMAGE_CLASSIFICATION, IMAGE_EMBEDDING, OBJECT_DETECTION
from .checkpoint import Checkpoint
from .recipe import Exportable, Recipe

_KINDS = {
    IMAGE_EMBEDDING: (AutoModel, ("pooler_output",)),
    IMAGE_CLASSIFICATION: (AutoModelForImageClassification, ("logits",)),
    OBJECT_DETECTION: (AutoModelForObjectDetection, ("logits", "pred_boxes")),
}


class OnPixels(nn.Module):
    def __init__(self, model: Any, outputs: tuple[str, ...]):
        super().__init__()
        self.model, self.outputs = model, outputs

    def forward(self, pixel_values: Tensor) -> Tensor | dict[str, Tensor]:
        result = self.model(pixel_values=pixel_values)
        return {name: result[name] for name in self.outputs} if self.outputs[1:] else result[self.outputs[0]]


def vision(task: str, checkpoint: Checkpoint, context: int | None) -> Recipe:
    if context is not None:
        raise CompileError("it takes images, so it has no context")
    auto_class, outputs = _KINDS[task]
    processor = checkpoint.processor(AutoImageProcessor)
    wide, tall = _pixels(processor, 400, 640), _pixels(processor, 640, 400)
    if wide.shape != tall.shape:  # it keeps an image's proportions, and the file has one size
        processor.size = type(processor.size)(height=min(wide.shape[2:]), width=min(wide.shape[2:]))
    module = OnPixels(checkpoint.model(auto_class, needs_pooler=True), outputs)
    return Recipe(
        task, {"forward": Exportable(module, (_pixels(processor, 400, 640),))}, [processor, checkpoint.config]
    )


def _pixels(processor: Any, height: int, width: int) -> Tensor:
    noise = torch.randint(256, (12, 16, 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
    image = Image.fromarray(noise.numpy()).resize((width, height))
    return processor(images=image, return_tensors="pt").pixel_values.contiguous()
