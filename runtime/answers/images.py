"""Labels, boxes, masks, depths and vectors for images. Places are in the pixels of the image as it was given."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import cosine_similarity

from ... import recipes
from ...recipes.vision.pixels import read_image, upright
from . import texts
from .opened import Opened

Picture = str | os.PathLike[str] | Image.Image
_CORNERS = "xmin", "ymin", "xmax", "ymax"
_CAPTION = "This is a photo of {}."


def image_of(given: object) -> Image.Image:
    if isinstance(given, Image.Image):
        return upright(given)
    if not isinstance(given, str | os.PathLike):
        raise ValueError(f"an image is the path of a file or a PIL image, not a {type(given).__name__}")
    return read_image(given)


def is_image(given: object) -> bool:
    """For a file that takes texts too. A mistyped file name must not be taken for a text."""
    if not isinstance(given, str):
        return True
    return Image.registered_extensions().get(Path(given).suffix.lower()) in Image.OPEN and "\n" not in given


def _outputs(file: Opened, images: Sequence[Picture], method: str = "forward") -> Iterator[tuple[Any, Any]]:
    """With the height and width of each."""
    pixels = file.pixels(method)
    for image in map(image_of, images):
        yield file.methods[method](pixels.given(image)), (image.height, image.width)


def labels(file: Opened, images: Sequence[Picture], *, top_k: int = texts.TOP_K) -> list[list[dict[str, Any]]]:
    return [texts.best_labels(logits[0], file.config, top_k) for logits, _ in _outputs(file, images)]


def vectors(file: Opened, images: Sequence[Picture]) -> list[Tensor]:
    return [features.flatten() for features, _ in _outputs(file, images)]


def boxes(file: Opened, images: Sequence[Picture], *, threshold: float = 0.5) -> list[list[dict[str, Any]]]:
    def of(outputs: dict[str, Tensor], size: tuple[int, int]) -> list[dict[str, Any]]:
        (found,) = file.image_processor.post_process_object_detection(SimpleNamespace(**outputs), threshold, [size])
        return [
            {"score": float(score), "label": file.config.id2label[int(label)], "box": dict(zip(_CORNERS, box))}
            for score, label, box in zip(found["scores"], found["labels"], found["boxes"].int().tolist())
        ]

    return [of(*each) for each in _outputs(file, images)]


def masks(file: Opened, images: Sequence[Picture]) -> list[list[dict[str, Any]]]:
    def of(logits: Tensor, size: tuple[int, int]) -> list[dict[str, Any]]:
        outputs = SimpleNamespace(logits=logits)
        (found,) = file.image_processor.post_process_semantic_segmentation(outputs, target_sizes=[size])
        return [{"label": file.config.id2label[each], "mask": found == each} for each in found.unique().tolist()]

    return [of(*each) for each in _outputs(file, images)]


def depths(file: Opened, images: Sequence[Picture]) -> list[dict[str, Tensor]]:
    def of(outputs: Any, size: tuple[int, int]) -> dict[str, Tensor]:
        named = outputs if isinstance(outputs, dict) else {"predicted_depth": outputs, "field_of_view": None}
        (found,) = file.image_processor.post_process_depth_estimation(SimpleNamespace(**named), [size])
        return {"predicted_depth": found["predicted_depth"]}

    return [of(*each) for each in _outputs(file, images)]


def vectors_of_either(file: Opened, given: Sequence[Any], *, prompt_name: str | None = None) -> list[Tensor]:
    """For a file with an encoder for texts, and perhaps one for images."""
    are_images = [recipes.IMAGE_ENCODER in file.methods and is_image(each) for each in given]
    pictures, words = ([x for x, is_one in zip(given, are_images) if is_one == kind] for kind in (True, False))
    of_images = _outputs(file, pictures, recipes.IMAGE_ENCODER)
    of_texts = iter(texts.outputs(file, words, prompt_name) if words else ())
    return [next(of_images)[0][0] if each else next(of_texts) for each in are_images]


def chosen_labels(
    file: Opened, images: Sequence[Picture], names: Sequence[str], *, top_k: int = texts.TOP_K
) -> list[list[dict[str, Any]]]:
    """A model with a bias judges each label by itself."""
    captions = torch.stack(texts.outputs(file, [_CAPTION.format(each) for each in names]))
    found = []
    for features, _ in _outputs(file, images, recipes.IMAGE_ENCODER):
        logits = cosine_similarity(features, captions) * file.model.logit_scale()
        has_bias = "logit_bias" in file.model.methods
        chances = (logits + file.model.logit_bias()).sigmoid() if has_bias else logits.softmax(0)
        found.append(texts.ranked(names, chances, top_k))
    return found
