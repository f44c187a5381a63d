"""The moments of a large model's layers, taken one layer at a time and kept in a file.

Together they are about half the size of the model. Only those of the layer that is being measured or rounded are in
memory.
"""

import tempfile
from typing import NamedTuple, Self

import numpy as np
from torch import Tensor

from ...base.errors import CompileError
from ...dialects.constants import mapped
from ...dialects.constants.blob import Array
from ..quantization.moments import Sums
from ..quantization.rounding import Moments


class _Stored(NamedTuple):
    rows: float
    mean: Array
    blocks: list[tuple[int, int]]
    """For each block of the covariance, its offset in the file and its width."""


class Layerwise:
    """The file has no name, and lasts as long as the moments that come from it."""

    def __enter__(self) -> Self:
        self._file = tempfile.TemporaryFile(buffering=0)
        self._stored: dict[str, _Stored | None] = {}
        self._last: tuple[Tensor, _Stored | None] | None = None
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()

    def measure(self, path: str, inputs: Tensor) -> None:
        """`inputs` is all that enters the layer. Layers that take one tensor, as a gate and its values do, share."""
        if self._last is None or self._last[0] is not inputs:
            (sums := Sums()).add(inputs.flatten(0, -2))
            found = sums.moments()
            self._last = inputs, found and _Stored(found.rows, found.mean, [*map(self._write, found.covariance)])
        self._stored[path] = self._last[1]

    def _write(self, block: Array) -> tuple[int, int]:
        offset, data = self._file.tell(), block.reshape(-1).view(np.uint8).data
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            raise CompileError(
                f"calibration cannot keep its measurements in {tempfile.gettempdir()}: {error.strerror}. Make room "
                "for half the model's size there, or set TMPDIR to another folder"
            ) from error
        return offset, len(block)

    def moments(self) -> dict[str, Moments]:
        stored = {path: each for path, each in self._stored.items() if each}
        if not stored:
            return {}
        data = mapped.map_stream(self._file)

        def block(offset: int, width: int) -> Array:
            return np.frombuffer(data, np.float32, width * width, offset).reshape(width, width)

        return {
            path: Moments(rows, mean, [block(*each) for each in blocks])
            for path, (rows, mean, blocks) in stored.items()
        }
