"""Conditions that many patterns share."""

from ...base.errors import require
from ...dialects.dtypes import F32
from ...dialects.prim.constant import number_of
from ...dialects.types import Value, dtype
from .matching import producer
from .rewriter import Rewriter

TRAINING = "the model is in training mode; call model.eval() before exporting"


def require_f32(value: Value) -> None:
    """For a rewrite that only pays if XNNPACK then takes the result."""
    require(dtype(value) is F32, f"XNNPACK does not do this in {dtype(value)}")


def require_inexact(b: Rewriter) -> None:
    """For a rewrite that relies on the guards: one that differs from torch on NaN, infinities or extreme values."""
    require(not b.is_exact, "XNNPACK differs from torch on NaN and infinity")


def adds_epsilon(value: Value) -> bool:
    """Whether this is a sum with a positive constant, as under the root of a norm. That is never a subnormal number."""
    added = producer(value, "aten.add.Tensor", "xnnpack.add")
    return bool(added) and any((number_of(each) or 0) > 1e-30 for each in added.operands)
