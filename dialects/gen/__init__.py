"""The dialect of generated kernels: groups of tensor ops, the calls that they become, and what their loops need."""

from xdsl.ir import Dialect

from .kernels import Call, Fused, Library
from .layers import IntegerConv2d, IntegerLayer, IntegerLinear
from .vectors import Apply, Compare, Convert, Prefetch, Require, Select
from .words import Accumulate, Dot, LoadWords, RoundToByte, Saturate, StoreWords, Unpack

__all__ = [
    "Accumulate",
    "Apply",
    "Call",
    "Compare",
    "Convert",
    "Dot",
    "Fused",
    "Gen",
    "IntegerConv2d",
    "IntegerLayer",
    "IntegerLinear",
    "Library",
    "LoadWords",
    "Prefetch",
    "Require",
    "RoundToByte",
    "Saturate",
    "Select",
    "StoreWords",
    "Unpack",
]

_OF_TENSORS = [Fused, Call, Library, IntegerLinear, IntegerConv2d]
_OF_VECTORS = [Compare, Select, Convert, Apply, Prefetch, Require]
_OF_WORDS = [LoadWords, StoreWords, Dot, Accumulate, Unpack, RoundToByte, Saturate]
Gen = Dialect("gen", [*_OF_TENSORS, *_OF_VECTORS, *_OF_WORDS])
