"""From a model on the Hugging Face hub, or in a folder, to the methods and constants that a runner expects.

This module is light. The others import torch, and all but `recipe` need the optional dependencies.
"""

import os
from pathlib import Path

HUB_PREFIX = "hf:"
TEXT_GENERATION, SPEECH_TO_TEXT, TEXT_TO_TEXT = "text-generation", "speech-to-text", "text-to-text"
SENTENCE_EMBEDDING, TEXT_RANKING, TEXT_CLASSIFICATION = "sentence-embedding", "text-ranking", "text-classification"
IMAGE_EMBEDDING, IMAGE_CLASSIFICATION, OBJECT_DETECTION = "image-embedding", "image-classification", "object-detection"
TASKS = (
    *(TEXT_GENERATION, SPEECH_TO_TEXT, TEXT_TO_TEXT, SENTENCE_EMBEDDING, TEXT_RANKING, TEXT_CLASSIFICATION),
    *(IMAGE_EMBEDDING, IMAGE_CLASSIFICATION, OBJECT_DETECTION),
)
ENCODER, DECODER = "encoder", "text_decoder"
CHUNK = 128
"""The most tokens that a language model reads at once. More would not be quicker, and would take more memory."""
INSTALL_HINT = 'install the optional dependencies, as in pip install "xdsl-xnnpack[recipes]"'


def checkpoint_name(model: object) -> str | None:
    """The name on the hub or the folder, if the model is given as one."""
    if not isinstance(model, str | os.PathLike):
        return None
    text = os.fspath(model)
    if text.startswith(HUB_PREFIX):
        return text.removeprefix(HUB_PREFIX)
    return text if any(Path(text, name).is_file() for name in ("config.json", "modules.json")) else None


def processor_folder(file: Path, task: str) -> Path:
    """Where the tokenizer or processor of a .pte lies. A folder of its own keeps it from replacing another's."""
    takes_text = task in (TEXT_GENERATION, TEXT_TO_TEXT, SENTENCE_EMBEDDING, TEXT_RANKING, TEXT_CLASSIFICATION)
    return file.with_suffix(".tokenizer" if takes_text else ".processor")
