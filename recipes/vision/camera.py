"""An image processor inside the file: its own code is traced, on a frame of one size.

The processor resizes whole numbers, one axis after the other, with weights in fixed point. The same sums are exact in
float32, 15 bits of the weights at a time, and run as matrix products.
"""

import math
from collections.abc import Callable
from functools import cache, reduce
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from ...base.errors import CompileError

Blocks = list[tuple[int, Tensor]]
"""For each product, the first row that it reads, and its weights."""
_ROWS = 32
"""Of the result, in one product. Each reads only the rows that it has weights for."""
_MOST_BITS, _WEIGHT_BITS = 22, 15
_LEVELS = 255
_MOST_LEVELS_OFF = 2.5


class FromCamera(nn.Module):
    def __init__(self, processor: Any, module: nn.Module):
        super().__init__()
        self.module, self.camera = module, _Processing(processor)

    @classmethod
    def checked(cls, processor: Any, module: nn.Module, frame: Tensor, expected: Tensor) -> "FromCamera":
        refusal = f"its {type(processor).__name__} cannot be put into the file"
        whole = cls(processor, module)
        try:
            got = whole.camera(frame)
        except (AttributeError, RuntimeError, TypeError, ValueError) as error:
            raise CompileError(f"{refusal}: {error}") from error
        level = (expected.max() - expected.min()) / _LEVELS
        if got.shape != expected.shape or not (got - expected).abs().max() <= _MOST_LEVELS_OFF * level:
            raise CompileError(f"{refusal}: on tensors it gives other pixel values than on images")
        return whole

    def forward(self, frame: Tensor) -> Any:
        return self.module(self.camera(frame))


class _Processing(nn.Module):
    def __init__(self, processor: Any):
        super().__init__()
        self._processor = processor

    def forward(self, frame: Tensor) -> Tensor:
        """timm's transforms leave an image to Pillow."""
        image, transforms = frame.float().permute(0, 3, 1, 2), getattr(self._processor, "val_transforms", None)
        if transforms:
            *steps, normalize = transforms.transforms  # the last branches on its constants, which cannot be traced
            with _Resizing(like_pillow=True):
                image = reduce(lambda x, step: getattr(step, "forward", step)(x), steps, image)
            return (image / _LEVELS - normalize.mean[:, None, None]) / normalize.std[:, None, None]
        with _Resizing(like_pillow=False):
            return self._processor(images=image, return_tensors="pt", input_data_format="channels_first").pixel_values


class _Resizing(TorchFunctionMode):
    def __init__(self, like_pillow: bool):
        super().__init__()
        self._like_pillow = like_pillow

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        is_resize = func is nn.functional.interpolate and kwargs["mode"] in ("bilinear", "bicubic", "lanczos")
        if not is_resize or not kwargs["antialias"]:
            return func(*args, **(kwargs or {}))
        image = args[0]
        for axis in (-1, -2):
            if image.shape[axis] != kwargs["size"][axis]:
                digits = _weights(image.shape[axis], kwargs["size"][axis], kwargs["mode"], self._like_pillow)
                image = _resized(image.movedim(axis, 0), digits).movedim(0, axis)
        return image


def _resized(image: Tensor, digits: list[Blocks]) -> Tensor:
    """Along the first axis. The second sum is added to the fraction of the first, where float32 has room for it."""
    rows = image.flatten(1)
    high, *low = (torch.cat([x @ rows[first : first + x.shape[1]] for first, x in blocks]) for blocks in digits)
    whole = (high + 0.5).floor()
    if low:
        whole = whole + (high - whole + 0.5 + low[0]).floor()
    return whole.clamp(0, _LEVELS).unflatten(1, image.shape[1:])


@cache
def _weights(before: int, after: int, mode: str, like_pillow: bool) -> list[Blocks]:
    """Their first 15 bits, and any further ones. The eager call that checks a processor makes them."""
    identity = torch.eye(before, dtype=torch.float64)[None, None]
    weights = nn.functional.interpolate(identity, (before, after), mode=mode, antialias=True)[0, 0].T
    bits = _MOST_BITS if like_pillow else min(_MOST_BITS, math.ceil(_WEIGHT_BITS - math.log2(weights.max())) - 1)
    weights = (weights.abs() * 2**bits + 0.5).floor() * weights.sign() / 2**bits
    high = (weights * 2**_WEIGHT_BITS).round() / 2**_WEIGHT_BITS
    used = [each.any(0).nonzero()[:, 0].tolist() for each in weights.split(_ROWS)]
    return [
        [(rows[0], x[:, rows[0] : rows[-1] + 1].float().contiguous()) for rows, x in zip(used, digit.split(_ROWS))]
        for digit in (high, weights - high)
        if digit.any()
    ]
