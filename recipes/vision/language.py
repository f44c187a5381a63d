"""A language model that sees, as ExecuTorch's multimodal runner calls it.

`token_embedding` and `vision_encoder` give rows of one width, and `text_decoder(embeddings, position)` reads either.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import Tensor, nn
from transformers import AutoModelForImageTextToText, AutoProcessor

from ...base.errors import CompileError
from .. import CHUNK, DECODER, IMAGE_TEXT_TO_TEXT, TOKEN_EMBEDDING, VISION_ENCODER
from ..checkpoint import Checkpoint, quietly
from ..generation_settings import SavedSettings, eos_ids, runner_notes
from ..generative.decoders import attend_by
from ..generative.runner_tokenizer import RunnerTokenizer
from ..generative.text_generation import DEFAULT_CONTEXT, context_of, next_token
from ..recipe import Answer, Exportable, Recipe
from ..references import SENTENCES, tokens_for
from .pixels import made_up_image, read_image

QUESTION = "Describe this image."
_CHECKED_TOKENS = 4
_TOLERANCE = 1e-4
_KNOWN_INPUTS = {"input_ids", "attention_mask", "pixel_values", "pixel_attention_mask", "mm_token_type_ids"}


def prompt_of(processor: Any, image: Image.Image, text: str, **options: Any) -> Any:
    """What the processor makes of a user's turn."""
    if has_template := bool(processor.chat_template):
        turn = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": text}]}
        text = processor.apply_chat_template([turn], add_generation_prompt=True)
    elif processor.image_token not in text:
        text = f"{processor.image_token}\n{text}"
    has_start = has_template and text.startswith(processor.tokenizer.bos_token or "\0")
    return processor(text=text, images=image, add_special_tokens=not has_start, return_tensors="pt", **options)


def tiles_of(prompt: Any) -> Sequence[Tensor]:
    """The inputs of `vision_encoder`. A processor may cut an image into several."""
    if not prompt.get("pixel_attention_mask", torch.ones(1)).all():
        raise ValueError("the processor pads this image, which the file cannot take")
    return prompt.pixel_values.flatten(0, -4).contiguous().split(1)


def embedded(methods: Any, prompt: Any, image_token: int) -> Tensor:
    """The prompt's rows, with those of the image in the places of its token."""
    rows = methods[TOKEN_EMBEDDING](prompt.input_ids).clone()
    of_image = torch.cat([methods[VISION_ENCODER](each)[0] for each in tiles_of(prompt)])
    if len(of_image) != (places := prompt.input_ids == image_token).sum():
        raise ValueError(f"the prompt has {int(places.sum()):,} places for the image's {len(of_image):,} rows")
    rows[places] = of_image
    return rows


class _OfModel(nn.Module):
    def __init__(self, model: Any):
        super().__init__()
        self.model = model


class TokenEmbedding(_OfModel):
    def forward(self, tokens: Tensor) -> Tensor:
        return self.model.get_input_embeddings()(tokens)


class VisionEncoder(_OfModel):
    def forward(self, pixel_values: Tensor) -> Tensor:
        base = self.model.base_model
        if hasattr(base, "connector"):  # its get_image_features first drops tiles of only zeros, as many as there are
            return base.connector(base.vision_model(pixel_values=pixel_values).last_hidden_state)
        (features,) = self.model.get_image_features(pixel_values=pixel_values).pooler_output
        return features.reshape(1, -1, features.shape[-1])


def image_text_to_text(checkpoint: Checkpoint, context: int | None) -> Recipe:
    config, generation = checkpoint.config, checkpoint.generation_config()
    processor, model = checkpoint.processor(AutoProcessor), checkpoint.model(AutoModelForImageTextToText)
    if config.is_encoder_decoder or not hasattr(config, "image_token_id"):
        raise CompileError(f"a {config.model_type} has no token that stands for an image, which the recipe needs")
    context, vocabulary = context_of(model, context, DEFAULT_CONTEXT), config.get_text_config().vocab_size
    with checkpoint.reading("its processor cannot make a prompt"):
        prompt = _example(processor, context)
    if unknown := sorted(prompt.keys() - _KNOWN_INPUTS):
        raise CompileError(f"its processor also gives {unknown[0]}, which the multimodal runner cannot pass")
    attend_by(model, "eager")
    with torch.no_grad():
        expected = model(**prompt, use_cache=False).logits[:, -1]
    sample = tokens_for(None, "", min(6, context), min(vocabulary, config.image_token_id) or vocabulary)
    decoder = next_token(model, context, min(CHUNK, context), sample)
    modules = {TOKEN_EMBEDDING: TokenEmbedding(model), VISION_ENCODER: VisionEncoder(model), DECODER: decoder}
    _require_same_logits(modules, prompt, expected)
    cache, rows, tile = decoder.cache, modules[TOKEN_EMBEDDING](sample), tiles_of(prompt)[0]
    cache.clear(torch.float16 if checkpoint.is_to_be_quantized else torch.float32)
    steps = [*_steps(rows, min(rows.shape[1] - 1, cache.chunk))]
    lengths = {1: torch.export.Dim("length", min=1, max=cache.chunk)} if cache.chunk > 1 else None
    saved = RunnerTokenizer(processor.tokenizer)
    return Recipe(
        IMAGE_TEXT_TO_TEXT,
        {
            TOKEN_EMBEDDING: Exportable(
                modules[TOKEN_EMBEDDING], (sample,), ({1: torch.export.Dim("n", min=1, max=context)},)
            ),
            VISION_ENCODER: Exportable(modules[VISION_ENCODER], (tile,)),
            DECODER: Exportable(decoder, (rows[:, : cache.chunk], torch.tensor([0])), (lengths, None)),
        },
        [processor, saved, config, SavedSettings(generation)],
        {
            **dict.fromkeys(("get_max_seq_len", "get_max_context_len"), context),
            **{"get_vocab_size": vocabulary, "get_eos_ids": eos_ids(generation), "get_max_rewind": cache.rewind},
            **{"enable_dynamic_shape": True, "use_kv_cache": True, "use_sdpa_with_kv_cache": False},
            **({} if generation.bos_token_id is None else {"get_bos_id": generation.bos_token_id}),
        },
        {TOKEN_EMBEDDING: [(sample,)], VISION_ENCODER: [(tile,)], DECODER: steps},
        longest_sequence=context if context > cache.chunk else None,
        generation=generation,
        answers=partial(_answers, checkpoint, prompt),
        batches_of_files=partial(_calibration_batches, modules, processor, context),
        notes=[*saved.notes(), *runner_notes(generation, set())],
    )


def _example(processor: Any, context: int) -> Any:
    """With one tile, which is quick, and with more tokens than one chunk if the context has room."""
    options = {"do_image_splitting": False} if hasattr(processor.image_processor, "do_image_splitting") else {}
    for text in (SENTENCES[0] * 6, "What?"):
        prompt = prompt_of(processor, made_up_image((640, 400)), text, **options)
        if (length := prompt.input_ids.shape[1] + _CHECKED_TOKENS) <= context:
            return prompt
    raise CompileError(f"an image and a word take {length:,} tokens, which is more than the context of {context:,}")


def _steps(rows: Tensor, chunk: int) -> Iterator[tuple[Tensor, Tensor]]:
    return ((rows[:, at : at + chunk], torch.tensor([at])) for at in range(0, rows.shape[1], chunk))


@torch.no_grad()
def _require_same_logits(modules: dict[str, Any], prompt: Any, expected: Tensor) -> None:
    """The runner's decoder cannot tell an image's rows from a text's."""
    decoder = modules[DECODER]
    refusal = f"{type(decoder.model).__name__} treats an image otherwise than as rows in the text"
    try:
        rows = embedded(modules, prompt, decoder.model.config.image_token_id)
        logits = [decoder(*each) for each in _steps(rows, decoder.cache.chunk)][-1]
    except (AttributeError, RuntimeError, TypeError, ValueError) as error:
        raise CompileError(f"{refusal}: {error}") from error
    if not (error := (logits - expected).abs().max() / expected.abs().max()) <= _TOLERANCE:
        raise CompileError(f"{refusal}: that way its logits are off by {error:.2g}")


def _answers(checkpoint: Checkpoint, prompt: Any) -> list[Answer]:
    """The rows that enter transformers' first layer, and its logits on a prompt and the tokens that it then picks."""
    model = checkpoint.model(AutoModelForImageTextToText, attn_implementation="eager")
    with quietly():
        result = model(**prompt, use_cache=True, output_hidden_states=True)
    rows, is_image = result.hidden_states[0], prompt.input_ids == model.config.image_token_id
    tile, length = tiles_of(prompt)[0], rows.shape[1]
    found = [
        Answer("transformers", (prompt.input_ids[~is_image][None],), rows[~is_image][None], "a text", TOKEN_EMBEDDING),
        Answer(
            "transformers", (tile,), rows[is_image][None].chunk(len(tiles_of(prompt)), 1)[0], "an image", VISION_ENCODER
        ),
        Answer("transformers", (rows, torch.tensor([0])), result.logits[:, -1], "a prompt", DECODER),
    ]
    for at in range(length, length + _CHECKED_TOKENS):
        token = result.logits[:, -1:].argmax(-1)
        result = model(input_ids=token, cache=result.cache, use_cache=True, output_hidden_states=True)
        inputs = result.hidden_states[0], torch.tensor([at])
        found.append(Answer("transformers", inputs, result.logits[:, -1], f"the token at {at:,}", DECODER))
    return found


@torch.no_grad()
def _calibration_batches(
    modules: dict[str, Any], processor: Any, context: int, files: Sequence[Path]
) -> Iterator[dict[str, tuple[Tensor, ...]]]:
    decoder = modules[DECODER]
    for file in files:
        prompt = prompt_of(processor, read_image(file), QUESTION)
        rows = embedded(modules, prompt, decoder.model.config.image_token_id)[:, :context]
        yield {TOKEN_EMBEDDING: (prompt.input_ids[:, :context],)}
        yield from ({VISION_ENCODER: (each,)} for each in tiles_of(prompt))
        yield from ({DECODER: each} for each in _steps(rows, decoder.cache.chunk))
