"""The weights and the example inputs of a .pt2, read as tensors and as nothing else."""

import io
import json
import pickle
from collections.abc import Callable, Container
from functools import cache
from importlib import import_module
from typing import Any

import torch

from ...base.errors import CompileError
from ...base.torch_internals import (
    deserialize_scalar_type,
    deserialize_size,
    deserialize_storage_offset,
    deserialize_stride,
    dict_to_dataclass,
)
from ...base.torch_internals import serde_schema as schema
from .graph import SAVE_AGAIN

Read = Callable[[str], bytes]
"""Gives an entry of the archive."""
Examples = tuple[tuple[Any, ...], dict[str, Any]]


def tensors(read: Read, entries: Container[str], model: str, kind: str) -> dict[str, torch.Tensor]:
    """`kind` is "weights" or "constants"."""
    if (older := f"data/{kind}/{model}.pt") in entries:
        return {name: _tensor(each, name) for name, each in _unpickled(read(older), f"its {kind}").items()}

    @cache  # tied weights share their memory
    def storage(entry: str) -> torch.UntypedStorage:
        data = read(entry)
        return torch.frombuffer(data, dtype=torch.uint8).untyped_storage() if data else torch.UntypedStorage()

    table = json.loads(read(f"data/{kind}/{model}_{kind}_config.json"))
    config: Any = dict_to_dataclass(schema.PayloadConfig, table)
    found = {}
    for name, payload in config.config.items():
        entry = f"data/{kind}/{payload.path_name}"
        if payload.use_pickle:
            found[name] = _tensor(_unpickled(read(entry), name), name)
        else:
            plain = _view(storage(entry), payload.tensor_meta, name)
            found[name] = torch.nn.Parameter(plain, payload.tensor_meta.requires_grad) if payload.is_param else plain
    return found


def example_inputs(data: bytes) -> Examples | None:
    """None if there are none, or if they hold more than tensors and plain containers. Compiling needs none."""
    try:
        found = _unpickled(data, "its example inputs") if data else None
    except CompileError:
        return None
    return found if isinstance(found, tuple) and list(map(type, found)) == [tuple, dict] else None


def _view(storage: torch.UntypedStorage, meta: schema.TensorMeta, name: str) -> torch.Tensor:
    dtype, shape = deserialize_scalar_type(meta.dtype), deserialize_size(meta.sizes)
    if not storage.nbytes():  # a weight that had no data is saved so too, and torch would read it as zeros
        return torch.empty(shape, dtype=dtype, device="cpu" if 0 in shape else "meta")
    strides, offset = (
        deserialize_stride(meta.strides),
        deserialize_storage_offset(meta.storage_offset),
    )
    try:
        return torch.empty(0, dtype=dtype).set_(storage).as_strided(shape, strides, offset)
    except RuntimeError:
        raise CompileError(f"the file is damaged: it holds too little data for {name}") from None


def _unpickled(data: bytes, what: str) -> Any:
    if b"ctorchao." in data:  # pickle's reference to a class of torchao, which tells torch of those that are safe
        import_module("torchao.quantization")
    try:
        return torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError):
        raise _no_tensor(what) from None


def _tensor(value: object, name: str) -> torch.Tensor:
    if not isinstance(value, torch.Tensor):
        raise _no_tensor(name)
    return value


def _no_tensor(what: str) -> CompileError:
    return CompileError(
        f"{what} is pickled as something other than a tensor, and reading that could run code. Put plain tensors in "
        f"its place, {SAVE_AGAIN}; or pass the exported program itself to xdsl_xnnpack.compile"
    )
