"""A model's files, on the hub or in a folder, through transformers' own loaders.

Only this module may use a private name of transformers.
"""

import copy
import json
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import torch
import transformers
from transformers.models.auto import modeling_auto as auto
from transformers.utils import cached_file, logging

from ..base.errors import CompileError
from . import ADAPTER, GGUF, adapters, load_failures, mapped_weights
from .generation_settings import require_known

_WEIGHTS = "model.safetensors"
_OF_A_TOKENIZER = "tokenizer_config.json", "tokenizer.json", "vocab.json", "vocab.txt"
_OF_A_PROCESSOR = "preprocessor_config.json", "processor_config.json"
_ABSENT = "there is no such model on the hub or in a folder, or it cannot be read"
_BUILTIN_KERNELS = {"eager", "sdpa", "flex_attention", "grouped_mm", "batched_mm"}


@dataclass(frozen=True)
class Checkpoint:
    name: str
    trust_remote_code: bool = False
    is_to_be_quantized: bool = False
    subfolder: str = ""
    revision: str | None = None
    gguf: str | None = None
    """The one file in `name` that holds the whole model, if it comes as that."""

    @classmethod
    def named(cls, name: str, trust_remote_code: bool, is_to_be_quantized: bool, revision: str | None) -> Self:
        """A GGUF file is named by its path, or as OWNER/MODEL/FILE on the hub."""
        path, gguf = Path(name), None
        if revision is not None and path.exists():
            raise CompileError("a revision is for a model on the hub, and this one is on disk")
        if name.lower().endswith(GGUF) and not path.is_dir():
            is_on_hub = not (path.is_absolute() or path.parent.is_dir()) and len(path.parts) > 2
            if not (is_on_hub or path.is_file()):
                raise CompileError("there is no such file; one on the hub is named as hf:OWNER/MODEL/FILE.gguf")
            parts = name.split("/", 2)
            name, gguf = ("/".join(parts[:2]), parts[2]) if is_on_hub else (str(path.absolute().parent), path.name)
        return cls(name, trust_remote_code, is_to_be_quantized, revision=revision, gguf=gguf)

    @cached_property
    def config(self) -> Any:
        config = self._base.config if self._base and not self._own_file("config.json") else self._own_config()
        if self._adapter and (trained := adapters.trained_class(self._adapter, config.model_type)):
            config.architectures = [trained]
        if self.gguf:  # which names no class
            tables = auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES, auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES
            config.architectures = [each[config.model_type] for each in tables if config.model_type in each]
        return config

    def _own_config(self) -> Any:
        with self.reading("it is no GGUF file that transformers can read" if self.gguf else _ABSENT):
            settings, _ = transformers.PreTrainedConfig.get_config_dict(self.name, **self._where)
        is_known = settings.get("model_type") in transformers.CONFIG_MAPPING
        if "auto_map" in settings and not (is_known or self.trust_remote_code):
            raise CompileError(
                "its class is not in transformers, but in code that comes with the model. If you have read that code, "
                "let it run with trust_remote_code=True (--trust-remote-code)"
            )
        require_builtin_kernels(settings)
        with self.reading("its configuration cannot be read"):
            config = transformers.AutoConfig.from_pretrained(self.name, **self._where)
        if getattr(config, "quantization_config", None) and not self.gguf:
            raise CompileError("its weights are quantized already; compile the float model, with `quantize`")
        return config

    @cached_property
    def _adapter(self) -> dict[str, Any] | None:
        if (path := self._own_file(ADAPTER)) is None:
            return None
        with self.reading(f"its {ADAPTER} cannot be read"):
            settings = dict(json.loads(path.read_bytes()))
        adapters.require_mergeable(settings)
        return settings

    @cached_property
    def _base(self) -> "Checkpoint | None":
        """The model that an adapter was trained on. It stands in for each file that the adapter lacks."""
        if self._adapter is None:
            return None
        if not (name := self._adapter.get("base_model_name_or_path")):
            raise CompileError(f"its {ADAPTER} has no base_model_name_or_path")
        base = Checkpoint(name, self.trust_remote_code, revision=self._adapter.get("revision"))
        try:
            base.require_present(may_be_adapter=False)
        except CompileError as error:
            raise CompileError(f"its base model {name}: {error}") from error
        return base

    def require_present(self, may_be_adapter: bool = True) -> None:
        with self.reading(_ABSENT):
            found = _file_if_any(self.name, self.gguf or "config.json", revision=self.revision)
        if self.gguf and not found:
            raise CompileError(f"{self.name} has no file {self.gguf}")
        if not may_be_adapter and self._own_file(ADAPTER):
            raise CompileError("it has an adapter itself; merge that into its weights, and save them")

    @property
    def _where(self) -> dict[str, Any]:
        where = {"subfolder": self.subfolder, "revision": self.revision, "trust_remote_code": self.trust_remote_code}
        return where | ({"gguf_file": self.gguf} if self.gguf else {})

    def file(self, name: str) -> Path | None:
        return self._own_file(name) or (self._base.file(name) if self._base else None)

    def _own_file(self, name: str) -> Path | None:
        """What lies beside a GGUF file need not belong to it."""
        with self.reading(f"its {name} cannot be read"):
            found = None if self.gguf else _file_if_any(self.name, name, self.subfolder, self.revision)
        return Path(found) if found else None

    def settings(self, name: str) -> Any:
        """The contents of a JSON file, or None if there is none."""
        with self.reading(f"its {name} cannot be read"):
            return json.loads(path.read_bytes()) if (path := self.file(name)) else None

    def model(self, auto_class: Any, **keywords: Any) -> Any:
        """In float32, and with any adapter merged."""
        if self._base:
            keywords |= self._base._where | {"config": copy.deepcopy(self.config)}
            base = self._loaded(auto_class, self._base.name, **keywords)
            with self.reading("its adapter cannot be merged"):
                model = adapters.merged(base, self.name, subfolder=self.subfolder or None, revision=self.revision)
            return model.eval().requires_grad_(False)
        if self.gguf:
            keywords["quantization_config"] = transformers.GgufConfig(dequantize=True)
        return self._loaded(auto_class, self.name, **self._where, **keywords)

    def mapped_language_model(self) -> Any:
        """Computes in float32 too, but each matrix stays in its file, and is widened whenever it is used."""
        if self._base or self.gguf:
            return self.model(transformers.AutoModelForCausalLM)
        index = None if self.file(_WEIGHTS) else self.settings(f"{_WEIGHTS}.index.json")
        with self.reading("its weights cannot be read"):
            paths = [self.file(name) for name in (sorted({*index["weight_map"].values()}) if index else [_WEIGHTS])]
        if self.trust_remote_code or None in paths or hasattr(self.config, "transformers_weights"):
            return self.model(transformers.AutoModelForCausalLM)
        with self.reading("its weights cannot be read"):
            weights = {key: tensor for path in filter(None, paths) for key, tensor in mapped_weights.tensors_in(path)}
            model_class: Any = transformers.MODEL_FOR_CAUSAL_LM_MAPPING[type(self.config)]
        is_text_part = model_class.config_class is self.config.sub_configs.get("text_config")
        config = copy.deepcopy(self.config.get_text_config() if is_text_part else self.config)
        stored = {each.dtype for each in weights.values() if each.dim() > 1 and each.is_floating_point()}
        narrow: Any = partial(mapped_weights.narrowed, stored.pop() if len(stored) == 1 else torch.float32)
        with torch.nn.modules.module.register_module_parameter_registration_hook(narrow):
            return mapped_weights.widened(self._loaded(model_class, None, config=config, state_dict=weights))

    def require_weights(self, model: Any) -> None:
        """For a model that another library has loaded from here, and which does not say what it missed."""
        self._loaded(type(model), self.name, config=copy.deepcopy(model.config), dtype="auto", **self._where)

    def generation_config(self) -> Any:
        """An older model has these settings in its config.json."""
        with self.reading("its settings for generating cannot be read"):
            if (settings := self.settings("generation_config.json")) is None:
                settings = self.config.to_diff_dict() if self.gguf else self.settings("config.json") or {}
                settings |= {"_from_model_config": True}
            generation = transformers.GenerationConfig.from_dict(settings)
        require_known(generation)
        if self.trust_remote_code and self.file("custom_generate/generate.py"):
            raise CompileError("it generates by its own custom_generate/generate.py, which the recipe cannot follow")
        return generation

    @property
    def has_tokenizer(self) -> bool:
        """transformers makes an empty one for a model that comes without."""
        return bool(self.gguf) or any(map(self.file, _OF_A_TOKENIZER))

    def tokenizer(self) -> Any:
        if not self.has_tokenizer:
            return None
        tokenizer = self.processor(transformers.AutoTokenizer)
        for name in ("fast_tokenizer_files", "gguf_file"):  # saving it writes none of those
            tokenizer.init_kwargs.pop(name, None)
        return tokenizer

    def processor(self, auto_class: Any) -> Any:
        files = _OF_A_TOKENIZER if auto_class is transformers.AutoTokenizer else _OF_A_PROCESSOR
        if self._base and not any(map(self._own_file, files)):
            return self._base.processor(auto_class)
        with self.reading("its tokenizer or processor cannot be read"):
            return auto_class.from_pretrained(self.name, **self._where)

    def _loaded(self, model_class: Any, *arguments: Any, needs_pooler: bool = False, **keywords: Any) -> Any:
        keywords = {"dtype": torch.float32, "weights_only": True, "output_loading_info": True, **keywords}
        with self.reading("its weights cannot be loaded"):
            model, found = model_class.from_pretrained(*arguments, **keywords)
        # transformers fills these with random numbers.
        lacking = (key for key in found["missing_keys"] if not adapters.brings(self._adapter or {}, key))
        if missing := sorted(key for key in lacking if needs_pooler or not key.startswith("pooler.")):
            raise CompileError(f"it has no weights for {missing[0]}, which {type(model).__name__} needs")
        return model.eval().requires_grad_(False)

    @contextmanager
    def reading(self, failure: str) -> Iterator[None]:
        try:
            with quietly():
                yield
        except CompileError:
            raise
        except Exception as error:  # a loader raises whatever a wrong value in a file leads it to
            raise CompileError(load_failures.reason(failure, error)) from error


def _file_if_any(model: str, name: str, subfolder: str = "", revision: str | None = None) -> str | None:
    """Without the private keyword, a file that a model lacks raises the same error as a hub that cannot be reached."""
    return cached_file(model, name, subfolder=subfolder, revision=revision, _raise_exceptions_for_missing_entries=False)


def entries(settings: object) -> Iterator[tuple[str, object]]:
    """The keys and values of a JSON object, at every depth."""
    for key, value in settings.items() if isinstance(settings, Mapping) else ():
        yield str(key), value
        yield from entries(value)


def require_builtin_kernels(settings: object) -> None:
    """transformers takes any other name for code that it is to fetch from the hub."""
    for key, value in entries(settings):
        if "attn_implementation" in key or "experts_implementation" in key:
            for name in value.values() if isinstance(value, Mapping) else [value]:
                if isinstance(name, str) and name not in _BUILTIN_KERNELS:
                    raise CompileError(f"it has the setting {key}={name}, which needs code from outside transformers")


@contextmanager
def quietly() -> Iterator[None]:
    """Without transformers' progress bars and advice."""
    level, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    with warnings.catch_warnings(action="ignore"):
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            yield
        finally:
            logging.set_verbosity(level)
            if had_bars:
                logging.enable_progress_bar()
