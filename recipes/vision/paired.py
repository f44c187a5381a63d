"""Models such as CLIP and SigLIP, which give texts and images vectors in one space."""

from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoImageProcessor, AutoModel

from ...base.errors import CompileError
from .. import IMAGE_ENCODER, ZERO_SHOT_IMAGE_CLASSIFICATION
from ..checkpoint import Checkpoint
from ..encoders.sentence_folder import transformer_of
from ..encoders.text import INPUTS, Reference, TextEncoder, fitted_context
from ..encoders.tokenizer import TEXTS, EncoderTokenizer
from ..recipe import Recipe
from .one_image import OnPixels, exportable, image_answers, image_batches
from .pixels import Pixels, Size


class TextFeatures(nn.Module):
    def __init__(self, model: Any):
        super().__init__()
        self.model = model

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        return self.model.get_text_features(input_ids=input_ids, attention_mask=attention_mask).pooler_output


class PaddedTextFeatures(nn.Module):
    """For a model that pools its last position. It was trained on texts that are padded to all of them."""

    def __init__(self, model: Any, length: int, pad_token: int, takes_mask: bool):
        super().__init__()
        self.model, self._length, self._pad_token, self._takes_mask = model, length, pad_token, takes_mask

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        mask = self._padded(attention_mask, 0) if self._takes_mask else None
        return self.model.get_text_features(self._padded(input_ids, self._pad_token), mask).pooler_output

    def _padded(self, rows: Tensor, filler: int) -> Tensor:
        whole = rows.new_full((rows.shape[0], self._length), filler)
        return whole.index_copy(1, torch.arange(rows.shape[1]), rows)


def texts_and_images(checkpoint: Checkpoint, context: int | None, batch: int = 1, camera: Size | None = None) -> Recipe:
    checkpoint = transformer_of(checkpoint)
    model, tokenizer = checkpoint.model(AutoModel), checkpoint.tokenizer()
    if tokenizer is None or not all(hasattr(model, each) for each in ("get_text_features", "logit_scale")):
        raise CompileError("the recipe needs a tokenizer, and a model with get_text_features and a logit_scale")
    positions = model.config.get_text_config().max_position_embeddings
    is_padded = _pools_the_padding(model, tokenizer)
    context, takes_mask = fitted_context(tokenizer, model, context), "attention_mask" in tokenizer.model_input_names
    module = TextFeatures(model)
    if is_padded:
        tokenizer.padding_side = "right"
        module = PaddedTextFeatures(model, positions, tokenizer.pad_token_id, takes_mask)

    def output(text: str) -> Tensor:
        coded = tokenizer([text], truncation=True)
        padding = {"padding": "max_length", "max_length": positions} if is_padded else {}
        return model.get_text_features(**tokenizer.pad(coded, **padding, return_tensors="pt")).pooler_output

    encoder = TextEncoder(module, EncoderTokenizer(tokenizer, model.config), INPUTS[:2], context, batch)
    recipe = encoder.recipe(ZERO_SHOT_IMAGE_CLASSIFICATION, Reference("transformers", TEXTS, output))
    scaling = {"logit_scale": float(model.logit_scale.exp())}
    scaling |= {"logit_bias": float(model.logit_bias)} if hasattr(model, "logit_bias") else {}
    pixels = Pixels.of_one_size(checkpoint.processor(AutoImageProcessor), camera)
    on_pixels = OnPixels(model, ("pooler_output",))
    recipe = replace(recipe, constants={**recipe.constants, **scaling})
    return with_images(recipe, on_pixels, pixels, "transformers", lambda image: on_pixels(pixels.values(image)))


def with_images(recipe: Recipe, module: nn.Module, pixels: Pixels, library: str, output: Any) -> Recipe:
    """Adds a method for images to the recipe of a text encoder."""
    of_texts, method = recipe.answers or list, exportable(module, pixels)
    return replace(
        recipe,
        methods={**recipe.methods, IMAGE_ENCODER: method},
        companions=[*recipe.companions, pixels.processor],
        checks={**recipe.checks, IMAGE_ENCODER: [method.example_args]},
        answers=lambda: [*of_texts(), *image_answers(library, output, pixels, IMAGE_ENCODER)],
        batches_of_files=partial(image_batches, pixels, IMAGE_ENCODER),
    )


@torch.no_grad()
def _pools_the_padding(model: Any, tokenizer: Any) -> bool:
    """Whether a token that the mask hides has a say in the features."""
    mask, end = torch.tensor([[1, 1, 0]]), tokenizer("a").input_ids[-1]
    one, other = (TextFeatures(model)(torch.tensor([[end, end, last]]), mask) for last in (0, 1))
    return not torch.allclose(one, other, atol=1e-6)
