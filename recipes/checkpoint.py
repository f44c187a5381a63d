"""A model's files, on the hub or in a folder, through transformers' own loaders.

Only this module may use a private name of transformers.
"""

import copy
import json
import pickle
import struct
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import torch
import transformers
from torch.nn.utils import parametrize
from transformers.utils import cached_file, logging

from ..base.errors import CompileError
from ..dialects.constants import mapped
from .generation_settings import require_known

_WEIGHTS = "model.safetensors"
_ABSENT = "there is no such model on the hub or in a folder, or it cannot be read"
_BUILTIN_KERNELS = {"eager", "sdpa", "flex_attention", "grouped_mm", "batched_mm"}
_DTYPES = {"F32": torch.float32, "F16": torch.float16, "BF16": torch.bfloat16}


@dataclass(frozen=True)
class Checkpoint:
    name: str
    trust_remote_code: bool = False
    is_to_be_quantized: bool = False
    subfolder: str = ""

    @cached_property
    def config(self) -> Any:
        with self.reading(_ABSENT):
            settings, _ = transformers.PreTrainedConfig.get_config_dict(self.name, subfolder=self.subfolder)
        is_known = settings.get("model_type") in transformers.CONFIG_MAPPING
        if "auto_map" in settings and not (is_known or self.trust_remote_code):
            raise CompileError(
                "its class is not in transformers, but in code that comes with the model. If you have read that code, "
                "let it run with trust_remote_code=True (--trust-remote-code)"
            )
        require_builtin_kernels(settings)
        if self.file("adapter_config.json"):
            raise CompileError("it has an adapter, in adapter_config.json; merge that into the weights, and save them")
        with self.reading("its configuration cannot be read"):
            config = transformers.AutoConfig.from_pretrained(self.name, **self._where)
        if getattr(config, "quantization_config", None):
            raise CompileError("its weights are quantized already; compile the float model, with `quantize`")
        return config

    def require_present(self) -> None:
        with self.reading(_ABSENT):
            _file_if_any(self.name, "config.json")

    @property
    def _where(self) -> dict[str, Any]:
        return {"subfolder": self.subfolder, "trust_remote_code": self.trust_remote_code}

    def file(self, name: str) -> Path | None:
        with self.reading(f"its {name} cannot be read"):
            found = _file_if_any(self.name, name, self.subfolder)
        return Path(found) if found else None

    def settings(self, name: str) -> Any:
        """The contents of a JSON file, or None if there is none."""
        with self.reading(f"its {name} cannot be read"):
            return json.loads(path.read_bytes()) if (path := self.file(name)) else None

    def model(self, auto_class: Any, **keywords: Any) -> Any:
        """In float32."""
        return self._loaded(auto_class, self.name, **self._where, **keywords)

    def mapped_language_model(self) -> Any:
        """Computes in float32 too, but each matrix stays in its file, and is widened whenever it is used."""
        index = None if self.file(_WEIGHTS) else self.settings(f"{_WEIGHTS}.index.json")
        with self.reading("its weights cannot be read"):
            paths = [self.file(name) for name in (sorted({*index["weight_map"].values()}) if index else [_WEIGHTS])]
        if self.trust_remote_code or None in paths or hasattr(self.config, "transformers_weights"):
            return self.model(transformers.AutoModelForCausalLM)
        with self.reading("its weights cannot be read"):
            weights = {key: tensor for path in filter(None, paths) for key, tensor in _mapped_tensors(path)}
            model_class = transformers.MODEL_FOR_CAUSAL_LM_MAPPING[type(self.config)]
        stored = {each.dtype for each in weights.values() if each.dim() > 1}
        narrow: Any = partial(_narrowed, stored.pop() if len(stored) == 1 else torch.float32)
        with torch.nn.modules.module.register_module_parameter_registration_hook(narrow):
            return _widened(self._loaded(model_class, None, config=self.config, state_dict=weights))

    def require_weights(self, model: Any) -> None:
        """For a model that another library has loaded from here, and which does not say what it missed."""
        self._loaded(type(model), self.name, config=copy.deepcopy(model.config), dtype="auto", **self._where)

    def generation_config(self) -> Any:
        """An older model has these settings in its config.json."""
        with self.reading("its settings for generating cannot be read"):
            if (settings := self.settings("generation_config.json")) is None:
                settings = (self.settings("config.json") or {}) | {"_from_model_config": True}
            generation = transformers.GenerationConfig.from_dict(settings)
        require_known(generation)
        if self.trust_remote_code and self.file("custom_generate/generate.py"):
            raise CompileError("it generates by its own custom_generate/generate.py, which the recipe cannot follow")
        return generation

    @property
    def has_tokenizer(self) -> bool:
        """transformers makes an empty one for a model that comes without."""
        return any(map(self.file, ("tokenizer_config.json", "tokenizer.json", "vocab.json", "vocab.txt")))

    def tokenizer(self) -> Any:
        if not self.has_tokenizer:
            return None
        tokenizer = self.processor(transformers.AutoTokenizer)
        tokenizer.init_kwargs.pop("fast_tokenizer_files", None)  # saving it writes none of those
        return tokenizer

    def processor(self, auto_class: Any) -> Any:
        with self.reading("its tokenizer or processor cannot be read"):
            return auto_class.from_pretrained(self.name, **self._where)

    def _loaded(self, model_class: Any, *arguments: Any, needs_pooler: bool = False, **keywords: Any) -> Any:
        keywords = {"dtype": torch.float32, "weights_only": True, "output_loading_info": True, **keywords}
        with self.reading("its weights cannot be loaded"):
            model, found = model_class.from_pretrained(*arguments, **keywords)
        # transformers fills these with random numbers.
        if missing := sorted(key for key in found["missing_keys"] if needs_pooler or not key.startswith("pooler.")):
            raise CompileError(f"it has no weights for {missing[0]}, which {type(model).__name__} needs")
        return model.eval().requires_grad_(False)

    @contextmanager
    def reading(self, failure: str) -> Iterator[None]:
        try:
            with quietly():
                yield
        except CompileError:
            raise
        except pickle.UnpicklingError as error:
            raise CompileError(
                f"{failure}: its pickle holds more than tensors, and reading it could run code. If you trust it, "
                "load it yourself and save it again with save_pretrained"
            ) from error
        except Exception as error:  # a loader raises whatever a wrong value in a file leads it to
            raise CompileError(f"{failure}: {(str(error).strip() or repr(error)).splitlines()[0]}") from error


def _file_if_any(model: str, name: str, subfolder: str = "") -> str | None:
    """Without the private keyword, a file that a model lacks raises the same error as a hub that cannot be reached."""
    return cached_file(model, name, subfolder=subfolder, _raise_exceptions_for_missing_entries=False)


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


def _mapped_tensors(path: Path) -> Iterator[tuple[str, torch.Tensor]]:
    """safetensors' own mapping would keep every page that was ever read. Vectors are small, and are copied."""
    data = mapped.map_file(path)
    (length,) = struct.unpack_from("<Q", data)
    for key, entry in json.loads(data[8 : 8 + length]).items():
        if entry.get("dtype") in _DTYPES:
            dtype, (start, end) = _DTYPES[entry["dtype"]], entry["data_offsets"]
            flat = torch.frombuffer(data, dtype=dtype, offset=8 + length + start, count=(end - start) // dtype.itemsize)
            yield key, flat.view(entry["shape"]) if len(entry["shape"]) > 1 else flat.view(entry["shape"]).clone()


class _Widen(torch.nn.Module):
    def forward(self, weight: torch.Tensor) -> torch.Tensor:
        if not torch.compiler.is_exporting():
            mapped.release_pages()
        return weight.float()


def _narrowed(dtype: torch.dtype, module: torch.nn.Module, name: str, weight: torch.Tensor) -> torch.Tensor | None:
    """transformers gives each weight the type of its empty stand-in. All else is built and loaded in float32."""
    if weight.is_meta and weight.dim() > 1 and weight.dtype is torch.float32 and dtype is not torch.float32:
        return torch.nn.Parameter(weight.to(dtype))
    return None


def _widened(model: Any) -> Any:
    for module in list(model.modules()):
        for name, weight in list(module.named_parameters(recurse=False)):
            if weight.is_floating_point() and weight.dtype is not torch.float32:
                parametrize.register_parametrization(module, name, _Widen(), unsafe=True)
    return model
