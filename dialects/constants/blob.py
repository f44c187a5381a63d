"""The immutable data of a constant."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import dtypes
from ..dtypes import DType

Array = NDArray[Any]

_KEPT_BYTES = 1 << 16
_DEEPEST = 12


class Blob:
    """An array, or the way to compute one.

    A large derived weight is computed when it is read and then dropped. A model's weights therefore never exist a
    second time in memory, and a weight that a later pass discards is never computed.
    """

    def __init__(self, shape: Sequence[int], dtype: DType, read: Callable[[], Array], depth: int = 0):
        self.shape, self.dtype = tuple(shape), dtype
        self._read, self._depth = read, depth
        self.stored_as: tuple[str, str] | None = None
        """The sidecar file and key that hold this data, if any does."""

    @staticmethod
    def of(data: ArrayLike, dtype: DType | None = None) -> Blob:
        """Wrap an array without copying it. The caller must not change it afterwards."""
        with np.errstate(over="ignore"):
            array = np.asarray(data, dtype and dtype.numpy)
        return Blob(array.shape, dtypes.of_array(array), lambda: array)

    @staticmethod
    def derive(shape: Sequence[int], dtype: DType, compute: Callable[..., ArrayLike], *sources: Blob) -> Blob:
        """`compute(*arrays of sources)`, reshaped to `shape`."""

        def read() -> Array:
            with np.errstate(all="ignore"):
                return np.asarray(compute(*(source.array() for source in sources)), dtype.numpy).reshape(shape)

        depth = 1 + max((source._depth for source in sources), default=0)
        blob = Blob(shape, dtype, read, depth)
        # Small results are read often, and a long chain may compute a shared source exponentially often.
        small = blob.nbytes <= _KEPT_BYTES and depth == 1
        return Blob.of(read()) if small or depth > _DEEPEST else blob

    @staticmethod
    def compute(shape: Sequence[int], dtype: DType, function: Callable[..., ArrayLike], *sources: Blob) -> Blob:
        """As `derive`, for a function that adds elements up. It gets the data as `dense` gives it."""
        return Blob.derive(shape, dtype, lambda *arrays: function(*map(_dense, arrays)), *sources)

    def array(self) -> Array:
        """The data, in any strides. Do not write to it."""
        return self._read()

    def dense(self) -> Array:
        """The data as a sidecar would give it. A sum's order, and so its rounding, follows the layout in memory."""
        return _dense(self.array())

    def raw(self) -> NDArray[np.uint8]:
        """The bytes in row-major order."""
        return np.ascontiguousarray(self.array()).reshape(-1).view(np.uint8)

    def reshape(self, shape: Sequence[int]) -> Blob:
        return self if tuple(shape) == self.shape else Blob.derive(shape, self.dtype, lambda a: a, self)

    def permute(self, order: Sequence[int]) -> Blob:
        return Blob.derive([self.shape[i] for i in order], self.dtype, lambda a: a.transpose(order), self)

    def slice(self, axis: int, start: int, stop: int, step: int = 1) -> Blob:
        shape = (*self.shape[:axis], len(range(start, stop, step)), *self.shape[axis + 1 :])
        index = (*[slice(None)] * axis, slice(start, stop, step))
        return Blob.derive(shape, self.dtype, lambda a: a[index], self)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @cached_property
    def digest(self) -> str:
        """Names the dtype, shape and bits."""
        digest = hashlib.sha256(f"{self.dtype.name}{self.shape}".encode())
        digest.update(self.raw().data)
        return digest.hexdigest()[:24]

    @cached_property
    def splat(self) -> Array | None:
        """The element, as a rank-0 array, if all elements have the same bits."""
        if not self.size:
            return None
        array = self.array()
        first = np.array(array.flat[0], array.dtype)
        if any(array.strides):
            probes = array.flat[np.linspace(0, self.size - 1, 8, dtype=np.int64)]
            if probes.tobytes() != first.tobytes() * 8 or array.tobytes() != first.tobytes() * self.size:
                return None
        return first


def _dense(array: Array) -> Array:
    return np.require(array, requirements=("C_CONTIGUOUS", "ALIGNED"))
