"""Which recipe a model gets."""

from collections.abc import Callable
from functools import partial

from transformers.models.auto import modeling_auto as auto

from ..base.errors import CompileError
from . import (
    IMAGE_CLASSIFICATION,
    IMAGE_EMBEDDING,
    OBJECT_DETECTION,
    SENTENCE_EMBEDDING,
    SPEECH_TO_TEXT,
    TASKS,
    TEXT_CLASSIFICATION,
    TEXT_GENERATION,
    TEXT_RANKING,
    TEXT_TO_TEXT,
)
from .checkpoint import Checkpoint
from .encoders import sentence_folder
from .encoders.text import by_sentence_transformers, text_classification
from .generative.encoder_decoder import text_to_text
from .generative.speech import speech_to_text
from .generative.text_generation import text_generation
from .recipe import Recipe
from .vision import vision

_RECIPES: dict[str, Callable[[Checkpoint, int | None], Recipe]] = {
    TEXT_GENERATION: text_generation,
    SPEECH_TO_TEXT: speech_to_text,
    TEXT_TO_TEXT: text_to_text,
    **{task: partial(by_sentence_transformers, task) for task in (SENTENCE_EMBEDDING, TEXT_RANKING)},
    TEXT_CLASSIFICATION: text_classification,
    **{task: partial(vision, task) for task in (IMAGE_EMBEDDING, IMAGE_CLASSIFICATION, OBJECT_DETECTION)},
}
_CLASSES = {
    TEXT_GENERATION: ("AutoModelForCausalLM", auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES),
    SPEECH_TO_TEXT: ("AutoModelForSpeechSeq2Seq", auto.MODEL_FOR_SPEECH_SEQ_2_SEQ_MAPPING_NAMES),
    TEXT_TO_TEXT: ("AutoModelForSeq2SeqLM", auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES),
    TEXT_CLASSIFICATION: ("AutoModelForSequenceClassification", auto.MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING_NAMES),
    IMAGE_CLASSIFICATION: ("AutoModelForImageClassification", auto.MODEL_FOR_IMAGE_CLASSIFICATION_MAPPING_NAMES),
    OBJECT_DETECTION: ("AutoModelForObjectDetection", auto.MODEL_FOR_OBJECT_DETECTION_MAPPING_NAMES),
    IMAGE_EMBEDDING: ("", auto.MODEL_FOR_IMAGE_MAPPING_NAMES),
}
"""For each task, the auto class that remote code would register with, and transformers' classes by type of model."""


def prepare(
    name: str, task: str | None, context: int | None, trust_remote_code: bool, is_to_be_quantized: bool
) -> Recipe:
    checkpoint = Checkpoint(name, trust_remote_code, is_to_be_quantized)
    checkpoint.require_present()
    task = task or _task_of(checkpoint)
    if task in _CLASSES:
        config, (auto_class, classes) = checkpoint.config, _CLASSES[task]
        if config.model_type not in classes and auto_class not in getattr(config, "auto_map", {}):
            raise CompileError(f"transformers has no class for {task} with a {config.model_type} model")
    return _RECIPES[task](checkpoint, context)


def _task_of(checkpoint: Checkpoint) -> str:
    """By the class that the model was saved from."""
    if checkpoint.file("modules.json"):
        return sentence_folder.saved_task(checkpoint)
    config = checkpoint.config
    if config.model_type == "timm_wrapper":
        return IMAGE_CLASSIFICATION if config.num_labels else IMAGE_EMBEDDING
    (saved, *_), remote = config.architectures or ["model"], getattr(config, "auto_map", {})
    for task, (auto_class, classes) in _CLASSES.items():
        known = classes.get(config.model_type, ())
        names = [known] if isinstance(known, str) else known
        if saved in (*names, str(remote.get(auto_class)).rpartition(".")[2]):
            return task
    raise CompileError(
        f"there is no recipe for a {saved}. If it can serve for one of these, name that task: {', '.join(TASKS)}"
    )
