"""A folder of sentence-transformers: its steps and settings are checked by name, and then that library loads it.

The library imports the classes and activations that the folder names, and hands its arguments to other loaders. So
nothing reaches it that is not listed here.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

import torch

from ...base.errors import CompileError
from .. import INSTALL_HINT, SENTENCE_EMBEDDING, TEXT_RANKING
from ..checkpoint import Checkpoint, entries, require_builtin_kernels
from .sentence_listing import ROUTER, Listing, Step, json_object

STATIC, WORD_VECTORS, BAG_OF_WORDS = "StaticEmbedding", "WordEmbeddings", "BoW"
_OF_TRANSFORMERS = "Transformer", "CLIPModel"
_TABLES = {
    STATIC: set(),
    WORD_VECTORS: {"tokenizer_class", "update_embeddings", "max_seq_length"},
    BAG_OF_WORDS: {"vocab", "word_weights", "unknown_word_weight", "cumulative_term_frequency"},
}
"""The steps that read a text with no model of transformers, and their settings."""
_CLASSES = {SENTENCE_EMBEDDING: "SentenceTransformer", TEXT_RANKING: "CrossEncoder"}
_OVERALL = "config_sentence_transformers.json"
_OVERALL_SETTINGS = {
    *("__version__", "model_type", "requirements", "prompts", "default_prompt_name", "similarity_fn_name"),
    *("truncate_dim", "activation_fn", "keep_in_fp32_modules"),
}
_FEATURE_NAMES = "module_input_name", "module_output_name"
_WIDTHS = "embedding_dimension", "word_embedding_dimension"
_POOLINGS = "cls_token", "max_tokens", "mean_tokens", "mean_sqrt_len_tokens", "weightedmean_tokens", "lasttoken"
_STEPS = {
    "Pooling": {*_WIDTHS, "include_prompt", "pooling_mode", *(f"pooling_mode_{each}" for each in _POOLINGS)},
    "WeightedLayerPooling": {*_WIDTHS, "layer_start", "num_hidden_layers"},
    "Dense": {"in_features", "out_features", "bias", "activation_function", "use_residual", *_FEATURE_NAMES},
    "CNN": {"in_embedding_dimension", "in_word_embedding_dimension", "out_channels", "kernel_sizes", "stride_sizes"},
    "WordWeights": {"vocab", "word_weights", "unknown_word_weight"},
    "LSTM": {*_WIDTHS, "hidden_dim", "num_layers", "dropout", "bidirectional"},
    "LayerNorm": {"dimension"},
    "Dropout": {"dropout"},
    "Normalize": {*_FEATURE_NAMES},
    "LogitScore": {"true_token_id", "false_token_id", *_FEATURE_NAMES},
}
"""Those that may follow the first, with their settings."""
_FILES = {"CNN": "cnn_config.json", "LSTM": "lstm_config.json", WORD_VECTORS: "wordembedding_config.json"}
_TRANSFORMER_FILES = [
    f"sentence_{each}_config.json"
    for each in ("bert", "roberta", "distilbert", "camembert", "albert", "xlm-roberta", "xlnet")
]
_TRANSFORMER_SETTINGS = {
    *("transformer_task", "modality_config", "module_output_name", "max_seq_length", "do_lower_case", "unpad_inputs"),
    *("model_args", "model_kwargs", "tokenizer_args", "processor_kwargs", "config_args", "config_kwargs"),
    "processing_kwargs",
    *("query_length", "document_length"),  # only `encode_query` and `encode_document` read these
}
_MODEL_ARGUMENTS = {"dtype", "torch_dtype", "attn_implementation", "add_pooling_layer", "trust_remote_code"}
_ACTIVATIONS = {"activation_function", "activation_fn", "sbert_ce_default_activation_function"}


def saved_task(checkpoint: Checkpoint) -> str:
    saved = json_object(checkpoint, _OVERALL).get("model_type", _CLASSES[SENTENCE_EMBEDDING])
    for task, name in _CLASSES.items():
        if name == saved:
            return task
    raise CompileError(f"there is no recipe for a {saved} of sentence-transformers")


def is_a_reranker(config: Any) -> bool:
    """An older `CrossEncoder` saved no modules.json, and left its mark in the model's configuration."""
    is_marked = any(hasattr(config, each) for each in ("sbert_ce_default_activation_function", "sentence_transformers"))
    is_classifier = any(each.endswith("ForSequenceClassification") for each in config.architectures or ())
    return is_marked and is_classifier and config.num_labels == 1


def transformer_of(checkpoint: Checkpoint) -> Checkpoint:
    """The first step's model, which may have a folder of its own."""
    return _first_folder(checkpoint, Listing.read(checkpoint).steps())


def saved_length(first: Checkpoint) -> int:
    return _transformer_settings(first)[1].get("max_seq_length") or 0


@dataclass(frozen=True)
class Loaded:
    library: Any
    steps: list[Any]
    """The modules that a text goes through, with those of its route in the place of a `Router`."""
    keywords: dict[str, str]
    """What makes `encode` and `preprocess` take that route."""
    first_folder: Checkpoint


def loaded(checkpoint: Checkpoint, task: str, route: str | None) -> Loaded:
    """In float32."""
    listing = Listing.read(checkpoint)
    first = _first_folder(checkpoint, listing.steps(route))
    _require_known(checkpoint, listing)
    if _transformer_settings(first)[1].get(f"{route}_length"):
        raise CompileError(f"it has the setting {route}_length, which the recipe does not implement")
    try:
        import sentence_transformers
    except ModuleNotFoundError as error:
        raise CompileError(f"{error.name} is missing; {INSTALL_HINT}") from None
    kind = getattr(sentence_transformers, _CLASSES[task])
    with checkpoint.reading("sentence-transformers cannot load it"):
        library = kind(
            checkpoint.name,
            device="cpu",
            revision=checkpoint.revision,
            trust_remote_code=checkpoint.trust_remote_code,
            model_kwargs={"dtype": torch.float32},
            model_card_data=kind.model_card_data_class(local_files_only=True),  # or it looks a folder up on the hub
        )
    steps, routers = [], iter(listing.routers)
    for each in library.eval().requires_grad_(False):
        steps += each.sub_modules[next(routers).chosen(route)] if type(each).__name__ == ROUTER else [each]
    if type(steps[0]).__name__ not in _TABLES:
        first.require_weights(steps[0].auto_model)
    return Loaded(library, steps, {"task": route} if route else {}, first)


def _first_folder(checkpoint: Checkpoint, steps: list[Step]) -> Checkpoint:
    return _folder_of(checkpoint, steps[0]) if steps else checkpoint


def _folder_of(checkpoint: Checkpoint, step: Step) -> Checkpoint:
    return replace(checkpoint, subfolder=step.path) if step.path else checkpoint


def _require_known(checkpoint: Checkpoint, listing: Listing) -> None:
    """The library loads every route."""
    if not listing.entries:
        _require_torch_activations("config.json", checkpoint.config.to_dict(), only_paths=True)
        return
    _require_settings(_OVERALL, json_object(checkpoint, _OVERALL), _OVERALL_SETTINGS)
    first, later = listing.by_role()
    for step in first:
        if step.kind in _OF_TRANSFORMERS:
            _require_known_transformer(_folder_of(checkpoint, step))
        else:
            _require_known_step(checkpoint, step, _TABLES)
    for step in later:
        _require_known_step(checkpoint, step, _STEPS)


def _require_known_step(checkpoint: Checkpoint, step: Step, known: Mapping[str, Iterable[str]]) -> None:
    if step.kind not in known:
        raise CompileError(f"it has a {step.kind} step, which the recipe does not implement in that place")
    if step.kind == STATIC:  # which reads no settings
        return
    name = str(PurePosixPath(step.path, _FILES.get(step.kind, "config.json")))
    settings = json_object(checkpoint, name) if step.path or step.kind in _TABLES else {}
    if step.kind == "Pooling" and not settings:
        raise CompileError(f"it lacks {name}, which says how to pool")
    if {*(settings.get("stride_sizes") or ())} - {1} or any(x % 2 == 0 for x in settings.get("kernel_sizes") or ()):
        raise CompileError(f"its {name} changes the number of tokens, which the recipe does not implement")
    splitter = str(settings.get("tokenizer_class"))
    is_plain = splitter.startswith("sentence_transformers.") and splitter.endswith(".WhitespaceTokenizer")
    if step.kind == WORD_VECTORS and not is_plain:
        raise CompileError(f"its {name} has tokenizer_class={splitter}, which the recipe does not implement")
    _require_settings(name, settings, known[step.kind])


def _require_known_transformer(first: Checkpoint) -> None:
    _require_torch_activations("config.json", first.config.to_dict(), only_paths=True)
    name, settings = _transformer_settings(first)
    _require_settings(name, {key: each for key, each in settings.items() if each}, _TRANSFORMER_SETTINGS)
    if unknown := sorted({*(settings.get("processing_kwargs") or ())} - {"chat_template"}):
        raise CompileError(f"its {name} has the setting processing_kwargs for {unknown[0]}, which is not implemented")
    for key in ("model_args", "model_kwargs"):
        _require_settings(f"{key} in {name}", settings.get(key) or {}, _MODEL_ARGUMENTS)
    require_builtin_kernels(settings)


def _transformer_settings(first: Checkpoint) -> tuple[str, Mapping[str, Any]]:
    """With the name of their file."""
    found = ((name, settings) for name in _TRANSFORMER_FILES if (settings := json_object(first, name)))
    return next(found, (_TRANSFORMER_FILES[0], {}))


def _require_settings(where: str, settings: Mapping[str, Any], known: Iterable[str]) -> None:
    if unknown := sorted({key for key in settings if settings[key] is not None} - {*known}):
        raise CompileError(f"its {where} has the setting {unknown[0]}, which the recipe does not implement")
    _require_torch_activations(where, settings)


def _require_torch_activations(where: str, settings: Mapping[str, Any], only_paths: bool = False) -> None:
    """A model's own configuration names its activations by a word, under the same keys."""
    for key, value in entries(settings):
        if key in _ACTIVATIONS and isinstance(value, str) and ("." in value or not only_paths):
            module, _, name = value.rpartition(".")
            home = getattr(getattr(torch.nn, name, None), "__module__", "")
            if module not in ("torch.nn", home) or not (name == "Identity" or home == "torch.nn.modules.activation"):
                raise CompileError(f"its {where} has {key}={value}, which is not one of torch's activations")
