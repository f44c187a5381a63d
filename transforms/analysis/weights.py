"""Recognising a weight, which may be stored shorter than it is used."""

import numpy as np

from ...dialects.dtypes import BF16, F16, F32, DType
from ...dialects.prim.constant import blob_of, known
from ...dialects.types import Value, dtype
from ...ir.constants.blob import Blob
from ..rewrite import producer
from .quantized_constants import quantized_constant

_CASTS = ("aten._to_copy", "xnnpack.convert")
_NEGLIGIBLE = 1e-6


def is_weight(value: Value) -> bool:
    cast = producer(value, *_CASTS)
    return blob_of(cast.input if cast else value) is not None or quantized_constant(value) is not None


def stored_weight(value: Value, what: str) -> Blob:
    """The data of a filter: in f16 if the model holds it so, which XNNPACK widens when it loads; else as it is used."""
    if quantized := quantized_constant(value):
        return quantized.real()
    cast = producer(value, *_CASTS)
    blob = known(cast.input if cast else value, what)
    short = dtype(value) is F32 and (blob.dtype is F16 or (blob.dtype is BF16 and _fits_f16(blob)))
    return converted(blob, F16 if short else dtype(value))


def converted(blob: Blob, element: DType) -> Blob:
    return blob if blob.dtype is element else Blob.derive(blob.shape, element, lambda a: a.astype(element.numpy), blob)


def _fits_f16(blob: Blob) -> bool:
    """f16 has more digits than bf16 and less range, so only the largest and the tiniest elements can suffer."""
    exact = blob.array().astype(np.float32)
    with np.errstate(all="ignore"):
        return bool(np.abs(exact.astype(np.float16) - exact).max() <= _NEGLIGIBLE * np.abs(exact).max())
