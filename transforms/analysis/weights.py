"""Recognising a weight, which may be stored shorter than it is used."""

import numpy as np
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ...dialects.constants.blob import Blob
from ...dialects.dtypes import BF16, F16, F32, DType
from ...dialects.prim.constant import blob_of, known
from ...dialects.types import Value, dtype
from ...targets.cpus import has_half_arithmetic
from ..rewrite import Options, producer
from .quantized_constants import quantized_constant

_CASTS = ("aten._to_copy", "xnnpack.convert")
_NEGLIGIBLE = 1e-6
LARGEST_HALF = 65504.0
WAS_HALF = "prim.was_half"
"""On a method: before `widen-half`, each of its layers with f16 weights computed in f16."""


def is_weight(value: Value) -> bool:
    cast = producer(value, *_CASTS)
    return blob_of(cast.input if cast else value) is not None or quantized_constant(value) is not None


def data_of(constant: Value) -> Blob:
    """For a value that a verifier or an earlier guard has shown to be a constant."""
    blob = blob_of(constant)
    assert blob is not None
    return blob


def stored_weight(value: Value, what: str) -> Blob:
    """The data of a filter: in f16 if the model holds it so, which XNNPACK widens when it loads; else as it is used."""
    if quantized := quantized_constant(value):
        return quantized.real()
    cast = producer(value, *_CASTS)
    blob = known(cast.input if cast else value, what)
    short = dtype(value) is F32 and (blob.dtype is F16 or (blob.dtype is BF16 and _fits_f16(blob)))
    return converted(blob, F16 if short else dtype(value))


def computes_in_half(op: Operation, options: Options) -> bool:
    """Whether layers with f16 weights are to compute in f16, in the method that the op is or lies in."""
    if not isinstance(op, FuncOp):
        return (parent := op.parent_op()) is not None and computes_in_half(parent, options)
    wanted = options.precision == "fp16" or (options.precision == "model" and WAS_HALF in op.attributes)
    return wanted and can_compute_in_half(options)


def can_compute_in_half(options: Options) -> bool:
    return has_half_arithmetic(options.target) and options.offers("half_arithmetic")


def converted(blob: Blob, element: DType) -> Blob:
    return blob if blob.dtype is element else Blob.derive(blob.shape, element, lambda a: a.astype(element.numpy), blob)


def is_exact_in_bf16(table: Blob) -> bool:
    return not (table.array().astype(np.float32).view(np.uint32) & 0xFFFF).any()


def coherent_depth(filter: Blob) -> float:
    """How many times its terms a sum can grow, on inputs of one sign: the depth, if a row's weights have one sign.

    For random signs it is about 1. The first axis counts the rows.
    """
    rows = filter.array().reshape(filter.shape[0], -1).astype(np.float32, copy=False)
    with np.errstate(all="ignore"):
        return float(np.nan_to_num(rows.sum(1) ** 2 / np.einsum("ij,ij->i", rows, rows)).max(initial=0))


def _fits_f16(blob: Blob) -> bool:
    """f16 has more digits than bf16 and less range, so only the largest and the tiniest elements can suffer."""
    exact = blob.array().astype(np.float32)
    with np.errstate(all="ignore"):
        return bool(np.abs(exact.astype(np.float16) - exact).max() <= _NEGLIGIBLE * np.abs(exact).max())
