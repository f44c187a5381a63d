"""Which recipe a model gets."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from transformers.models.auto import modeling_auto as auto

from ..base.errors import CompileError
from . import (
    BY_SENTENCE_TRANSFORMERS,
    CTC_SPEECH_TO_TEXT,
    DEPTH_ESTIMATION,
    IMAGE_CLASSIFICATION,
    IMAGE_EMBEDDING,
    IMAGE_SEGMENTATION,
    IMAGE_TEXT_TO_TEXT,
    OBJECT_DETECTION,
    OF_ONE_IMAGE,
    QUESTION_ANSWERING,
    SPEECH_TO_TEXT,
    TASKS,
    TEXT_CLASSIFICATION,
    TEXT_GENERATION,
    TEXT_RANKING,
    TEXT_TO_TEXT,
    TOKEN_CLASSIFICATION,
    WITH_A_HEAD,
    ZERO_SHOT_IMAGE_CLASSIFICATION,
)
from .checkpoint import Checkpoint
from .encoders import sentence_folder
from .encoders.ctc import ctc_speech_to_text
from .encoders.text import with_head
from .generative.encoder_decoder import text_to_text
from .generative.speech import speech_to_text
from .generative.text_generation import text_generation
from .recipe import Recipe
from .search import by_sentence_transformers
from .vision.language import image_text_to_text
from .vision.one_image import one_image
from .vision.paired import texts_and_images

_RECIPES: dict[str, Callable[..., Recipe]] = {
    TEXT_GENERATION: text_generation,
    SPEECH_TO_TEXT: speech_to_text,
    TEXT_TO_TEXT: text_to_text,
    CTC_SPEECH_TO_TEXT: ctc_speech_to_text,
    ZERO_SHOT_IMAGE_CLASSIFICATION: texts_and_images,
    IMAGE_TEXT_TO_TEXT: image_text_to_text,
    **{task: partial(by_sentence_transformers, task) for task in BY_SENTENCE_TRANSFORMERS},
    **{task: partial(with_head, task) for task in WITH_A_HEAD},
    **{task: partial(one_image, task) for task in OF_ONE_IMAGE},
}
"""Each takes a checkpoint and a context, and as keywords the options that apply to it."""
_OF_TEXTS_AND_IMAGES = auto.MODEL_FOR_ZERO_SHOT_IMAGE_CLASSIFICATION_MAPPING_NAMES
_CLASSES = {
    TEXT_GENERATION: ("AutoModelForCausalLM", auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES),
    SPEECH_TO_TEXT: ("AutoModelForSpeechSeq2Seq", auto.MODEL_FOR_SPEECH_SEQ_2_SEQ_MAPPING_NAMES),
    TEXT_TO_TEXT: ("AutoModelForSeq2SeqLM", auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES),
    TEXT_CLASSIFICATION: ("AutoModelForSequenceClassification", auto.MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING_NAMES),
    IMAGE_CLASSIFICATION: ("AutoModelForImageClassification", auto.MODEL_FOR_IMAGE_CLASSIFICATION_MAPPING_NAMES),
    OBJECT_DETECTION: ("AutoModelForObjectDetection", auto.MODEL_FOR_OBJECT_DETECTION_MAPPING_NAMES),
    TOKEN_CLASSIFICATION: ("AutoModelForTokenClassification", auto.MODEL_FOR_TOKEN_CLASSIFICATION_MAPPING_NAMES),
    QUESTION_ANSWERING: ("AutoModelForQuestionAnswering", auto.MODEL_FOR_QUESTION_ANSWERING_MAPPING_NAMES),
    CTC_SPEECH_TO_TEXT: ("AutoModelForCTC", auto.MODEL_FOR_CTC_MAPPING_NAMES),
    IMAGE_SEGMENTATION: ("AutoModelForSemanticSegmentation", auto.MODEL_FOR_SEMANTIC_SEGMENTATION_MAPPING_NAMES),
    DEPTH_ESTIMATION: ("AutoModelForDepthEstimation", auto.MODEL_FOR_DEPTH_ESTIMATION_MAPPING_NAMES),
    IMAGE_TEXT_TO_TEXT: ("AutoModelForImageTextToText", auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES),
    ZERO_SHOT_IMAGE_CLASSIFICATION: ("", _OF_TEXTS_AND_IMAGES),
    IMAGE_EMBEDDING: ("", {**auto.MODEL_FOR_IMAGE_MAPPING_NAMES, **_OF_TEXTS_AND_IMAGES}),
}
"""For each task, the auto class that remote code would register with, and transformers' classes by type of model."""


def prepare(
    name: str,
    task: str | None,
    context: int | None,
    trust_remote_code: bool,
    is_to_be_quantized: bool,
    revision: str | None = None,
    **options: Any,
) -> Recipe:
    checkpoint = Checkpoint.named(name, trust_remote_code, is_to_be_quantized, revision)
    checkpoint.require_present()
    task = task or _task_of(checkpoint)
    if task in _CLASSES:
        config, (auto_class, classes) = sentence_folder.transformer_of(checkpoint).config, _CLASSES[task]
        if config.model_type not in classes and auto_class not in getattr(config, "auto_map", {}):
            raise CompileError(f"transformers has no class for {task} with a {config.model_type} model")
    given = {key: each for key, each in options.items() if each is not None}
    for key in given.keys() - inspect.signature(_RECIPES[task]).parameters.keys():
        raise CompileError(f"the recipe for {task} takes no {key}")
    recipe = _RECIPES[task](checkpoint, context, **given)
    source = Path(name).absolute() if Path(name).exists() else name
    return replace(recipe, constants={**recipe.constants, "get_task": task}, source=source, revision=revision)


def _task_of(checkpoint: Checkpoint) -> str:
    """By the class that the model was saved from."""
    if checkpoint.file("modules.json"):
        return sentence_folder.saved_task(checkpoint)
    config = checkpoint.config
    if config.model_type == "timm_wrapper":
        return IMAGE_CLASSIFICATION if config.num_labels else IMAGE_EMBEDDING
    if sentence_folder.is_a_reranker(config):
        return TEXT_RANKING
    (saved, *_), remote = config.architectures or ["model"], getattr(config, "auto_map", {})
    for task, (auto_class, classes) in _CLASSES.items():
        known = classes.get(config.model_type, ())
        names = [known] if isinstance(known, str) else known
        if saved in (*names, str(remote.get(auto_class)).rpartition(".")[2]):
            return task
    raise CompileError(
        f"there is no recipe for a {saved}. If it can serve for one of these, name that task: {', '.join(TASKS)}"
    )
