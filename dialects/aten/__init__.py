"""The aten dialect: torch's operators with value semantics, one for each line of `ops.txt`.

`aten.OPS["var.correction"]` is an op class, and so is `aten.VarCorrection`.
"""

from difflib import get_close_matches
from typing import TYPE_CHECKING

from xdsl.ir import Dialect
from xdsl.traits import OpTrait

from ..types import BoolType, DimsAttr, FloatType, IntType
from . import classes
from .classes import *  # noqa: F403
from .op import BROADCASTING_KERNELS, DTYPE_GROUPS, OPS, AtenOp, FoldsToInput, Kernel

__all__ = ["BROADCASTING_KERNELS", "DTYPE_GROUPS", "OPS", "Aten", "AtenOp", "FoldsToInput", "Kernel", "having"]
__all__ += classes.__all__

Aten = Dialect("aten", list(OPS.values()), [DimsAttr, IntType, FloatType, BoolType])


def having(trait: type[OpTrait]) -> tuple[str, ...]:
    """The names of the ops that have a trait."""
    return tuple(op.name for op in OPS.values() if op.has_trait(trait))


if not TYPE_CHECKING:  # which would take every name for a class

    def __getattr__(name: str) -> type[AtenOp]:
        overloads = sorted(op.__name__ for op in OPS.values() if op.family == name.lower())
        near = overloads or get_close_matches(name, classes.__all__)
        raise AttributeError(f"aten has no op class {name!r}" + f"; did you mean {' or '.join(near)}?" * bool(near))
