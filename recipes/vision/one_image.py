"""Models of one image: labels, boxes, a label or a depth for each place, or a vector."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from ...base.errors import CompileError
from .. import DEPTH_ESTIMATION, IMAGE_CLASSIFICATION, IMAGE_EMBEDDING, IMAGE_SEGMENTATION, OBJECT_DETECTION
from ..checkpoint import Checkpoint
from ..recipe import Answer, Exportable, Outputs, Recipe, named_outputs
from .pixels import Pixels, Size, read_image

_KINDS = {
    IMAGE_EMBEDDING: ("AutoModel", ("pooler_output",)),
    IMAGE_CLASSIFICATION: ("AutoModelForImageClassification", ("logits",)),
    OBJECT_DETECTION: ("AutoModelForObjectDetection", ("logits", "pred_boxes")),
    IMAGE_SEGMENTATION: ("AutoModelForSemanticSegmentation", ("logits",)),
    DEPTH_ESTIMATION: ("AutoModelForDepthEstimation", ("predicted_depth", "field_of_view")),
}
"""The auto class of each task, and the outputs that the file gives if the model does."""


class OnPixels(nn.Module):
    """A model of images and texts gives the features of the image."""

    def __init__(self, model: Any, outputs: tuple[str, ...]):
        super().__init__()
        self.model, self.outputs = model, outputs

    def forward(self, pixel_values: Tensor) -> Outputs:
        result = getattr(self.model, "get_image_features", self.model)(pixel_values=pixel_values)
        if not (names := [name for name in self.outputs if result.get(name) is not None]):
            raise CompileError(f"{type(self.model).__name__} gives no {self.outputs[0]}")
        return named_outputs(result, names)


def one_image(task: str, checkpoint: Checkpoint, context: int | None, camera: Size | None = None) -> Recipe:
    if context is not None:
        raise CompileError("it takes images, so it has no context")
    auto_class, outputs = _KINDS[task]
    pixels = Pixels.of_one_size(checkpoint.processor(transformers.AutoImageProcessor), camera)
    module = OnPixels(checkpoint.model(getattr(transformers, auto_class), needs_pooler=True), outputs)
    return Recipe(
        task,
        {"forward": exportable(module, pixels)},
        [pixels.processor, checkpoint.config],
        answers=partial(image_answers, "transformers", lambda image: module(pixels.values(image)), pixels, "forward"),
        batches_of_files=partial(image_batches, pixels, "forward"),
    )


def exportable(module: nn.Module, pixels: Pixels) -> Exportable:
    return Exportable(pixels.before(module), (pixels.given(pixels.examples()[0]),))


@torch.no_grad()
def image_answers(library: str, output: Any, pixels: Pixels, method: str) -> list[Answer]:
    return [Answer(library, (pixels.given(each),), output(each), "an image", method) for each in pixels.examples()]


def image_batches(pixels: Pixels, method: str, files: Sequence[Path]) -> Iterator[dict[str, tuple[Tensor]]]:
    return ({method: (pixels.given(read_image(each)),)} for each in files)
