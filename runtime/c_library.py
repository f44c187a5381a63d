"""Calls a model's C library as the runtime would be called, so that `verify` can check the code that ships."""

import ctypes
from ctypes import POINTER, Structure, c_char_p, c_int, c_int64, c_size_t, c_uint64, c_void_p
from functools import partial
from types import SimpleNamespace
from typing import Any

import torch

from .runnable import BuiltLibrary

_TYPES = (None, torch.float32, torch.float64, torch.float16, torch.bfloat16, torch.int64, torch.int32, torch.int16)
_TYPES += (torch.int8, torch.uint8, torch.bool)
"""In the order of xdsl_type."""
_Sizes = c_int64 * 8


# These mirror the types in the library's header.


class _Tensor(Structure):
    _fields_ = (("data", c_void_p), ("bytes", c_size_t), ("type", c_int), ("rank", c_int), ("sizes", _Sizes))


class _Model(Structure):
    _fields_ = (
        *(("weights", c_void_p), ("weights_bytes", c_size_t), ("state", c_void_p), ("state_bytes", c_size_t)),
        *(("workspace", c_void_p), ("workspace_bytes", c_size_t)),
        *(("parallel_for", c_void_p), ("pool", c_void_p), ("workers", c_int)),
        *(("error", c_char_p), ("kernels", c_void_p)),
    )


class _TensorInfo(Structure):
    _fields_ = (
        *(("name", c_char_p), ("type", c_int), ("element_bytes", c_int), ("rank", c_int)),
        *(("least", _Sizes), ("most", _Sizes), ("most_bytes", c_uint64)),
    )


class _Method(Structure):
    _fields_ = (
        *(("name", c_char_p), ("input_count", c_int), ("inputs", POINTER(_TensorInfo))),
        *(("output_count", c_int), ("outputs", POINTER(_TensorInfo))),
        ("call", ctypes.CFUNCTYPE(c_int, POINTER(_Model), POINTER(_Tensor), POINTER(_Tensor))),
    )


class _Library(Structure):
    _fields_ = (
        *((name, c_uint64) for name in ("weights_bytes", "state_bytes", "workspace_bytes", "worker_bytes")),
        *((name, ctypes.CFUNCTYPE(c_int, POINTER(_Model))) for name in ("init", "reset")),
        *(("method_count", c_int), ("methods", POINTER(_Method))),
    )


class LoadedLibrary:
    """Stands in for a `Model`, as far as the child process uses one."""

    def __init__(self, built: BuiltLibrary):
        describe = ctypes.CDLL(str(built.shared_library))[built.entry_point]
        describe.restype = POINTER(_Library)
        self._library = library = describe().contents
        weights = torch.frombuffer(bytearray(built.weights), dtype=torch.uint8)
        self._memory = weights, _room(library.state_bytes), _room(library.workspace_bytes + library.worker_bytes)
        self._model = _Model(*(field for each in self._memory for field in (each.data_ptr(), each.numel())))
        self._require(library.init(self._model))
        self._functions = {each.name.decode(): each for each in library.methods[: library.method_count]}
        self._passing = built.methods
        self.methods = {name: SimpleNamespace(_execute=partial(self._call, name)) for name in built.methods}

    def reset(self) -> None:
        self._require(self._library.reset(self._model))

    def _call(self, name: str, flat: list[Any]) -> list[Any]:
        """Gives the written inputs first."""
        passing, tensors, outputs = self._passing[name], {}, []
        if function := self._functions.get(name):
            for index, info in zip(passing.inputs, function.inputs[: function.input_count]):
                given = (
                    flat[index] if torch.is_tensor(flat[index]) else torch.tensor(flat[index], dtype=_TYPES[info.type])
                )
                in_order = given.permute(0, 2, 3, 1) if index in passing.channels_last else given
                tensors[index] = in_order.clone(memory_format=torch.contiguous_format)
            outputs = self._run(function, list(tensors.values()))
        getters = {
            "input": lambda at: tensors[at].permute(0, 3, 1, 2) if at in passing.channels_last else tensors[at],
            "tensor": lambda at: outputs[at],
            "number": lambda at: outputs[at].item(),
            "fixed": lambda value: value,
        }
        return [getters[kind](detail) for kind, detail in passing.results]

    def _run(self, function: _Method, inputs: list[torch.Tensor]) -> list[torch.Tensor]:
        rooms = [_room(each.most_bytes) for each in function.outputs[: function.output_count]]
        given, outputs = ((_Tensor * len(each))(*map(_described, each)) for each in (inputs, rooms))
        self._require(function.call(self._model, given, outputs))
        return list(map(_filled, rooms, outputs))

    def _require(self, status: int) -> None:
        if status:
            raise RuntimeError(f"{self._model.error.decode()} (status {status})")


def _room(size: int) -> torch.Tensor:
    """Memory that is read before it is written then shows as NaN."""
    return torch.full((size,), 0xFF, dtype=torch.uint8)


def _described(tensor: torch.Tensor) -> _Tensor:
    return _Tensor(tensor.data_ptr(), tensor.nbytes, _TYPES.index(tensor.dtype), tensor.dim(), _Sizes(*tensor.shape))


def _filled(room: torch.Tensor, output: _Tensor) -> torch.Tensor:
    sizes = torch.Size(output.sizes[: output.rank])
    return room.view(_TYPES[output.type])[: sizes.numel()].reshape(sizes).clone()
