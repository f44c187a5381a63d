"""From a model on the Hugging Face hub, or in a folder, to the methods and constants that a runner expects.

This module is light. The others import torch, and all but `recipe` need the optional dependencies.
"""

import os
from pathlib import Path

HUB_PREFIX = "hf:"
ADAPTER, GGUF = "adapter_config.json", ".gguf"
TEXT_GENERATION, SPEECH_TO_TEXT, TEXT_TO_TEXT = "text-generation", "speech-to-text", "text-to-text"
SENTENCE_EMBEDDING, TEXT_RANKING, TEXT_CLASSIFICATION = "sentence-embedding", "text-ranking", "text-classification"
IMAGE_EMBEDDING, IMAGE_CLASSIFICATION, OBJECT_DETECTION = "image-embedding", "image-classification", "object-detection"
TOKEN_CLASSIFICATION, QUESTION_ANSWERING = "token-classification", "question-answering"
IMAGE_SEGMENTATION, DEPTH_ESTIMATION = "image-segmentation", "depth-estimation"
CTC_SPEECH_TO_TEXT, ZERO_SHOT_IMAGE_CLASSIFICATION = "ctc-speech-to-text", "zero-shot-image-classification"
IMAGE_TEXT_TO_TEXT = "image-text-to-text"
BY_SENTENCE_TRANSFORMERS = SENTENCE_EMBEDDING, TEXT_RANKING
WITH_A_HEAD = TEXT_CLASSIFICATION, TOKEN_CLASSIFICATION, QUESTION_ANSWERING
OF_TEXT = TEXT_GENERATION, TEXT_TO_TEXT, *BY_SENTENCE_TRANSFORMERS, *WITH_A_HEAD
OF_SPEECH = SPEECH_TO_TEXT, CTC_SPEECH_TO_TEXT
OF_ONE_IMAGE = IMAGE_EMBEDDING, IMAGE_CLASSIFICATION, OBJECT_DETECTION, IMAGE_SEGMENTATION, DEPTH_ESTIMATION
TASKS = *OF_TEXT, *OF_SPEECH, *OF_ONE_IMAGE, ZERO_SHOT_IMAGE_CLASSIFICATION, IMAGE_TEXT_TO_TEXT
IMAGE_ENCODER, VISION_ENCODER, TOKEN_EMBEDDING = "image_encoder", "vision_encoder", "token_embedding"
ENCODER, DECODER = "encoder", "text_decoder"
CHUNK = 128
"""The most tokens that a language model reads at once. More would not be quicker, and would take more memory."""
INSTALL_HINT = 'install the optional dependencies, as in pip install "xdsl-xnnpack[recipes]"'


def checkpoint_name(model: object) -> str | None:
    """The name on the hub, the folder or the GGUF file, if the model is given as one."""
    if not isinstance(model, str | os.PathLike):
        return None
    text = os.fspath(model)
    if text.startswith(HUB_PREFIX):
        return text.removeprefix(HUB_PREFIX)
    is_folder = any(Path(text, name).is_file() for name in ("config.json", "modules.json", ADAPTER))
    return text if is_folder or text.lower().endswith(GGUF) else None


def processor_folder(file: Path, task: str) -> Path:
    """Where the tokenizer or processor of a .pte lies. A folder of its own keeps it from replacing another's."""
    return file.with_suffix(".tokenizer" if task in OF_TEXT else ".processor")
