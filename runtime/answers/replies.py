"""What a language model that sees says about an image."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ... import recipes
from ...recipes.vision.language import QUESTION, embedded, prompt_of
from ..generation import Generation, ends_of
from ..generation.picking import picked
from ..generation.sampling import Sampler
from ..generation.steppers import Stepper
from .images import image_of
from .opened import Opened


def replies(file: Opened, inputs: Sequence[Any], *, max_tokens: int | None = None) -> list[str]:
    """Each input is an image, or an image and a question. Each token is the most likely."""
    tokenizer, settings, found = file.processor.tokenizer, file.checkpoint.generation_config(), []
    for each in inputs:
        stepper = stepper_after(file, prompt_for(file, *each if isinstance(each, tuple) else [each]))
        tokens = picked(file.model, stepper, Sampler(0.0, None, 1.0, None), settings, tokenizer, max_tokens)
        found.append("".join(Generation(tokens, 0, stepper.room, tokenizer, ends_of(file.model, tokenizer))))
    return found


def prompt_for(file: Opened, image: object, question: object = QUESTION) -> Any:
    if not isinstance(question, str):
        raise ValueError(f"a question is a string, not a {type(question).__name__}")
    prompt, context = prompt_of(file.processor, image_of(image), question), file.model.get_max_context_len()
    if (length := prompt.input_ids.shape[1]) >= context:
        raise ValueError(
            f"the image and the question take {length:,} tokens, and the file's context has room for {context - 1:,}; "
            "compile with a larger context"
        )
    return prompt


def stepper_after(file: Opened, prompt: Any) -> Stepper:
    model, rows = file.model, embedded(file.methods, prompt, file.config.image_token_id)

    def read(tokens: list[int], position: int) -> Tensor:
        known = rows[:, position : position + len(tokens)]
        if new := tokens[known.shape[1] :]:
            known = torch.cat([known, file.methods[recipes.TOKEN_EMBEDDING](torch.tensor([new]))], 1)
        return file.methods[recipes.DECODER](known, torch.tensor([position]))

    room = model.get_max_context_len() - rows.shape[1]
    return Stepper(read, prompt.input_ids[0].tolist(), room, None, model.get_max_rewind())
