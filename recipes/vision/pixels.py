"""From a picture to what a file takes: the processor's pixel values, or a camera's frame."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor, nn

from ...base.errors import CompileError
from .camera import FromCamera

Size = tuple[int, int]
"""A width and a height."""
_SHAPES = (640, 400), (400, 640), (200, 120)


def read_image(path: str | os.PathLike[str]) -> Image.Image:
    """Upright and in RGB. Raises ValueError for a file that is not a whole image."""
    with open(path, "rb") as file:
        try:
            return upright(Image.open(file))
        except Image.UnidentifiedImageError:
            raise ValueError(f"{path} is not an image that can be read") from None
        except (OSError, SyntaxError, Image.DecompressionBombError) as error:
            raise ValueError(f"{path} is not an image that can be read: {error}") from None


def upright(image: Image.Image) -> Image.Image:
    return ImageOps.exif_transpose(image).convert("RGB")


def made_up_image(size: Size, seed: int = 0) -> Image.Image:
    noise = torch.randint(256, (12, 16, 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(seed))
    return Image.fromarray(noise.numpy()).resize(size)


@dataclass(frozen=True)
class Pixels:
    processor: Any
    camera: Size | None = None

    @classmethod
    def of_one_size(cls, processor: Any, camera: Size | None) -> "Pixels":
        """Without a camera, a processor that keeps an image's proportions is changed, and makes a square."""
        pixels = cls(processor, camera)
        if camera is None and len(shapes := pixels._shapes()) > 1:
            side = min(cls(processor).values(made_up_image(_SHAPES[0])).shape[-2:])
            if getattr(processor, "size", None) is not None:
                processor.size = type(processor.size)(height=side, width=side)
            if getattr(processor, "keep_aspect_ratio", False):
                processor.keep_aspect_ratio = False
            if len(shapes := pixels._shapes()) > 1:
                raise CompileError(f"its processor gives images of {len(shapes)} sizes; name one with `camera`")
        for name, each in processor(images=pixels.examples()[0], return_tensors="pt").items():
            if name != "pixel_values" and not (name.endswith("_mask") and each.all()):
                raise CompileError(f"its processor also gives {name}, which the recipe does not implement")
        return pixels

    def _shapes(self) -> set[torch.Size]:
        return {self.values(made_up_image(each)).shape for each in _SHAPES}

    def examples(self) -> list[Image.Image]:
        return [made_up_image(self.camera or size, seed) for seed, size in enumerate(_SHAPES[:2])]

    def values(self, image: Image.Image) -> Tensor:
        return self.processor(images=image, return_tensors="pt").pixel_values.contiguous()

    def given(self, image: Image.Image) -> Tensor:
        """The file's input. An image of another size than the camera's is stretched to that."""
        return torch.from_numpy(np.array(image.resize(self.camera)))[None] if self.camera else self.values(image)

    def before(self, module: nn.Module) -> nn.Module:
        """From a module of pixel values, one of the file's input."""
        if self.camera is None:
            return module
        image = self.examples()[0]
        return FromCamera.checked(self.processor, module, self.given(image), self.values(image))
