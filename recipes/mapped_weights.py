"""A model that computes in float32 while its matrices stay in their files, in whatever type they have there."""

import json
import struct
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from ..dialects.constants import mapped

_DTYPES = {"F32": torch.float32, "F16": torch.float16, "BF16": torch.bfloat16, "I32": torch.int32, "I64": torch.int64}
_WIDENED_AT_ONCE = 1 << 20
"""Weights. So many stay in the processor's cache until they have been used."""


def tensors_in(path: Path) -> Iterator[tuple[str, Tensor]]:
    """safetensors' own mapping would keep every page that was ever read. Vectors are small, and are copied."""
    data = mapped.map_file(path)
    (length,) = struct.unpack_from("<Q", data)
    for key, entry in json.loads(data[8 : 8 + length]).items():
        if entry.get("dtype") in _DTYPES:
            dtype, (start, end) = _DTYPES[entry["dtype"]], entry["data_offsets"]
            flat = torch.frombuffer(data, dtype=dtype, offset=8 + length + start, count=(end - start) // dtype.itemsize)
            yield key, flat.view(entry["shape"]) if len(entry["shape"]) > 1 else flat.view(entry["shape"]).clone()


def narrowed(dtype: torch.dtype, module: nn.Module, name: str, weight: Tensor) -> Tensor | None:
    """transformers gives each weight the type of its empty stand-in. All else is built and loaded in float32."""
    if weight.is_meta and weight.dim() > 1 and weight.dtype is torch.float32 and dtype is not torch.float32:
        return nn.Parameter(weight.to(dtype))
    return None


def widened(model: Any) -> Any:
    for module in list(model.modules()):
        if sparing := {nn.Linear: _linear, nn.Embedding: _embedding}.get(type(module)):
            module.forward = partial(sparing, module, module.weight)
        for name, weight in list(module.named_parameters(recurse=False)):
            if weight.is_floating_point() and weight.dtype is not torch.float32:
                parametrize.register_parametrization(module, name, _Widen(), unsafe=True)
    return model


class _Widen(nn.Module):
    def forward(self, weight: Tensor) -> Tensor:
        if not torch.compiler.is_exporting():
            mapped.release_pages()
        return weight.float()


def _linear(module: nn.Linear, stored: Tensor, x: Tensor) -> Tensor:
    """The head of a large model would take a gigabyte if it were widened whole."""
    if torch.compiler.is_exporting():
        return nn.Linear.forward(module, x)
    mapped.release_pages()
    parts = stored.split(max(_WIDENED_AT_ONCE // stored.shape[1], 1))
    product = torch.cat([nn.functional.linear(x, each.float()) for each in parts], -1)
    return product if module.bias is None else product + module.bias


def _embedding(module: nn.Embedding, stored: Tensor, indices: Tensor) -> Tensor:
    return nn.Embedding.forward(module, indices) if torch.compiler.is_exporting() else stored[indices].float()
