"""Conditions that many patterns share."""

from ...dialects.dtypes import F32
from ...dialects.errors import require
from ...dialects.prim.constant import number_of
from ...dialects.types import Value, dtype
from ...targets import cpus
from .matching import producer
from .rewriter import Rewriter

TRAINING = "the model is in training mode; call model.eval() before exporting"


def require_f32(value: Value) -> None:
    """For a rewrite that only pays if XNNPACK then takes the result."""
    require(dtype(value) is F32, f"XNNPACK does not do this in {dtype(value)}")


def require_inexact(b: Rewriter) -> None:
    require(not b.options.exact_nonfinite, "XNNPACK differs from torch on NaN and infinity")


def is_for_arm(b: Rewriter) -> bool:
    return cpus.is_for_arm(b.options.target)


def require_inexact_or_arm(b: Rewriter) -> None:
    """For a node whose x86 kernels alone differ from torch on NaN and infinity."""
    if not is_for_arm(b):
        require_inexact(b)


def adds_epsilon(value: Value) -> bool:
    """Whether this is a sum with a positive constant, as under the root of a norm. That is never a subnormal number."""
    added = producer(value, "aten.add.Tensor", "xnnpack.add")
    return bool(added) and any((number_of(each) or 0) > 1e-30 for each in added.operands)
