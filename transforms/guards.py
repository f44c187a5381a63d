"""Conditions that many patterns share."""

from ..dialects.dtypes import F32
from ..dialects.errors import require
from ..dialects.types import Value, dtype
from .patterns import Rewriter

TRAINING = "the model is in training mode; call model.eval() before exporting"


def require_f32(value: Value) -> None:
    """For a rewrite that only pays if XNNPACK then takes the result."""
    require(dtype(value) is F32, f"XNNPACK does not do this in {dtype(value)}")


def require_inexact(b: Rewriter) -> None:
    require(not b.options.exact_nonfinite, "XNNPACK differs from torch on NaN and infinity")
