"""A model's files, on the hub or in a folder, through transformers' own loaders."""

import json
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from torch.nn.utils import parametrize
from transformers.utils import cached_file, logging

from ..dialects.errors import CompileError
from ..ir.constants import mapped

_WEIGHTS = "model.safetensors"
_DTYPES = {"F32": torch.float32, "F16": torch.float16, "BF16": torch.bfloat16}


@dataclass(frozen=True)
class Checkpoint:
    name: str
    trust_remote_code: bool = False
    is_to_be_quantized: bool = False

    @cached_property
    def config(self) -> Any:
        with self._reading("there is no such model on the hub or in a folder, or it cannot be read"):
            settings, _ = transformers.PreTrainedConfig.get_config_dict(self.name)
        is_known = settings.get("model_type") in transformers.CONFIG_MAPPING
        if "auto_map" in settings and not (is_known or self.trust_remote_code):
            raise CompileError(
                "its class is not in transformers, but in code that comes with the model. If you have read that code, "
                "let it run with trust_remote_code=True (--trust-remote-code)"
            )
        with self._reading("its configuration cannot be read"):
            config = transformers.AutoConfig.from_pretrained(self.name, trust_remote_code=self.trust_remote_code)
        if getattr(config, "quantization_config", None):
            raise CompileError("its weights are quantized already; compile the float model, with `quantize`")
        return config

    def file(self, name: str) -> Path | None:
        with self._reading(f"its {name} cannot be read"):
            found = cached_file(self.name, name, _raise_exceptions_for_missing_entries=False)
        return Path(found) if found else None

    def settings(self, name: str) -> Any:
        """The contents of a JSON file, or None if there is none."""
        with self._reading(f"its {name} cannot be read"):
            return json.loads(path.read_bytes()) if (path := self.file(name)) else None

    def model(self, auto_class: Any, **keywords: Any) -> Any:
        """In float32."""
        keywords = {"dtype": torch.float32, "trust_remote_code": self.trust_remote_code, **keywords}
        return self._loaded(auto_class, self.name, **keywords)

    def mapped_model(self, auto_class: Any) -> Any:
        """Computes in float32 too, but each weight stays in its file, and is widened whenever it is used."""
        index = self.settings(f"{_WEIGHTS}.index.json")
        paths = [self.file(name) for name in (sorted({*index["weight_map"].values()}) if index else [_WEIGHTS])]
        if self.trust_remote_code or None in paths:
            return _widened(self.model(auto_class, dtype="auto"))
        with self._reading("its weights cannot be read"):
            weights = {key: tensor for path in filter(None, paths) for key, tensor in _mapped_tensors(path)}
            model_class = auto_class._model_mapping[type(self.config)]
        stored = {each.dtype for each in weights.values() if each.dim() > 1}
        dtype = stored.pop() if len(stored) == 1 else torch.float32
        return _widened(self._loaded(model_class, None, config=self.config, state_dict=weights, dtype=dtype))

    def generation_config(self) -> Any:
        if settings := self.settings("generation_config.json"):
            with self._reading("its generation_config.json cannot be read"):
                return transformers.GenerationConfig.from_dict(settings)
        return transformers.GenerationConfig.from_model_config(self.config)

    def tokenizer(self) -> Any:
        """None if the model comes without one, where transformers would make an empty one."""
        if not any(map(self.file, ("tokenizer_config.json", "tokenizer.json", "vocab.json", "vocab.txt"))):
            return None
        return self.processor(transformers.AutoTokenizer)

    def processor(self, auto_class: Any) -> Any:
        with self._reading("its tokenizer or processor cannot be read"):
            return auto_class.from_pretrained(self.name, trust_remote_code=self.trust_remote_code)

    def _loaded(self, model_class: Any, *arguments: Any, needs_pooler: bool = False, **keywords: Any) -> Any:
        with self._reading("its weights cannot be loaded"):
            model, found = model_class.from_pretrained(*arguments, output_loading_info=True, **keywords)
        # transformers fills these with random numbers.
        if missing := sorted(key for key in found["missing_keys"] if needs_pooler or not key.startswith("pooler.")):
            raise CompileError(f"it has no weights for {missing[0]}, which {type(model).__name__} needs")
        return model.eval().requires_grad_(False)

    @contextmanager
    def _reading(self, failure: str) -> Iterator[None]:
        try:
            with quietly():
                yield
        except (OSError, ValueError, KeyError, ImportError, RuntimeError, SafetensorError, struct.error) as error:
            raise CompileError(f"{failure}: {str(error).strip().splitlines()[0]}") from error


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


def _widened(model: Any) -> Any:
    for module in list(model.modules()):
        for name, buffer in list(module.named_buffers(recurse=False)):
            setattr(module, name, buffer.float() if buffer.is_floating_point() else buffer)
        for name, weight in list(module.named_parameters(recurse=False)):
            if weight.dim() < 2:
                weight.data = weight.data.float()
            elif weight.dtype is not torch.float32:
                parametrize.register_parametrization(module, name, _Widen(), unsafe=True)
    return model
