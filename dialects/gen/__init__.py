"""The dialect of generated kernels: groups of tensor ops, the calls that they become, and what their loops need."""

from xdsl.ir import Dialect

from .kernels import Call, Fused, Library
from .vectors import Apply, Compare, Convert, Prefetch, Require, Select

__all__ = ["Apply", "Call", "Compare", "Convert", "Fused", "Gen", "Library", "Prefetch", "Require", "Select"]

Gen = Dialect("gen", [Fused, Call, Library, Compare, Select, Convert, Apply, Prefetch, Require])
