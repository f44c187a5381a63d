"""Embedders and rerankers: what sentence-transformers' `encode` gives for a text, or its `predict` for a pair."""

from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ..base.errors import CompileError
from . import TEXT_RANKING
from .checkpoint import Checkpoint
from .encoders import sentence_folder
from .encoders.coder import WITH_PROMPT, Prompting, Text
from .encoders.sentence_steps import Steps, StepsOnImage, StepsWithPrompt, exportable
from .encoders.tables import Table
from .encoders.text import INPUTS, Reference, TextEncoder, fitted_context
from .encoders.tokenizer import PAIRS, TEXTS, EncoderTokenizer, like_the_library
from .encoders.word_tokenizer import WordTokenizer
from .recipe import Answer, Exportable, Recipe
from .vision.paired import with_images
from .vision.pixels import Pixels, Size

_LIBRARY = "sentence-transformers"


def by_sentence_transformers(
    task: str,
    checkpoint: Checkpoint,
    context: int | None,
    batch: int = 1,
    camera: Size | None = None,
    route: str | None = None,
) -> Recipe:
    loaded, takes_pairs = exportable(sentence_folder.loaded(checkpoint, task, route)), task == TEXT_RANKING
    library, first, texts = loaded.library, loaded.steps[0], PAIRS if takes_pairs else TEXTS
    own_folder = loaded.first_folder
    if "text" not in first.modality_config and "message" not in first.modality_config:
        raise CompileError("sentence-transformers gives it no text")
    config, preprocess = first.auto_model.config, partial(library.preprocess, **loaded.keywords)
    if isinstance(first, Table):
        config, preprocess = None, first.preprocess
        if context:
            first.cut_at(context)
    context = fitted_context(first.tokenizer, first.auto_model, context, sentence_folder.saved_length(own_folder))
    prompting, saved = _prompting(library, first), None
    with checkpoint.reading("sentence-transformers cannot tokenize for it"):
        features = preprocess([texts[0]], prompt=prompting.prompts.get(prompting.default or "", ""))
        if Steps(loaded, features, takes_pairs).leaves_out_prompts:
            prompting = replace(prompting, lengths=_lengths(preprocess, prompting, texts[0]))
        if isinstance(first.tokenizer, WordTokenizer):
            saved = EncoderTokenizer(first.tokenizer, prompting=prompting)
        elif own_folder.has_tokenizer:
            saved = like_the_library(first.tokenizer, config, preprocess, prompting, takes_pairs)
    has_segments = "token_type_ids" in features and (takes_pairs or bool(features["token_type_ids"].any()))
    if has_segments and prompting.lengths:
        raise CompileError("it has token types, and a pooling that leaves out its prompts, which is not implemented")
    module = Steps(loaded, features, takes_pairs, saved.fewest_tokens if saved else 1)
    encoder = TextEncoder(module, saved, INPUTS[: 2 + has_segments], context, batch)
    method = partial(library.predict if takes_pairs else library.encode, **loaded.keywords)
    reference = Reference(_LIBRARY, texts, partial(_output, method))
    recipe = encoder.recipe(task, reference)
    if saved:
        recipe = replace(recipe, answers=partial(_answers, encoder, reference, prompting))
    if prompting.lengths:
        recipe = _with_any_prompt(recipe, encoder, StepsWithPrompt(loaded, features, takes_pairs))
    if takes_pairs or "image" not in first.modality_config or prompting.chat is not None:
        if camera:
            raise CompileError("its file takes no images, so it has no camera")
        return recipe
    pixels = Pixels.of_one_size(loaded.steps[0].processor.image_processor, camera)
    on_image = StepsOnImage(loaded, preprocess(pixels.examples()[:1]), gives_scores=False)
    return with_images(recipe, on_image, pixels, _LIBRARY, reference.output)


def _output(method: Any, text: Text, prompt_name: str | None = None) -> Tensor:
    return method([text], prompt_name=prompt_name, convert_to_tensor=True, show_progress_bar=False).reshape(1, -1)


def _prompting(library: Any, first: Any) -> Prompting:
    prompts = {name: each or "" for name, each in library.prompts.items()}
    default = library.default_prompt_name if prompts.get(library.default_prompt_name) else None
    if "message" not in first.modality_config:
        return Prompting(prompts, default)
    keywords = dict(first.processing_kwargs.get("chat_template", {}))
    return Prompting(prompts, default, chat=keywords, has_typed_content=first.input_formatter.message_format != "flat")


def _lengths(preprocess: Any, prompting: Prompting, text: Text) -> dict[str, int]:
    """How many tokens the pooling leaves out for each prompt. Empty if `forward` serves for all."""
    prompts = prompting.prompts.items()
    lengths = {name: preprocess([text], prompt=each).get("prompt_length", 0) for name, each in prompts}
    return lengths if any(lengths.values()) else {}


def _with_any_prompt(recipe: Recipe, encoder: TextEncoder, module: StepsWithPrompt) -> Recipe:
    calls = [(*each, torch.tensor([at])) for at, each in enumerate(encoder.calls())]
    sizes = encoder.sizes()

    def batches_of(texts: Any) -> Any:
        for each in encoder.calibration_batches(texts):
            yield from ({"forward": each}, {WITH_PROMPT: (*each, torch.tensor([0]))})

    return replace(
        recipe,
        methods={**recipe.methods, WITH_PROMPT: Exportable(module, calls[0], (sizes, sizes, None))},
        checks={**recipe.checks, WITH_PROMPT: calls},
        batches_of=batches_of,
    )


def _answers(encoder: TextEncoder, reference: Reference, prompting: Prompting) -> list[Answer]:
    """Each text as it comes, and the first with each prompt."""
    found = encoder.answers(reference)
    for name in (name for name, prompt in prompting.prompts.items() if prompt or prompting.default):
        output: Any = reference.output
        for each in encoder.answers(Reference(_LIBRARY, reference.texts[:1], partial(output, prompt_name=name)), name):
            if prompting.lengths:
                each = each._replace(method=WITH_PROMPT, inputs=(*each.inputs, torch.tensor([prompting.lengths[name]])))
            found.append(each._replace(about=f"a text with the prompt {name!r}"))
    return found
