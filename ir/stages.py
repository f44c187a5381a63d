"""The contract of each stage of the pipeline: which ops may appear in it."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

from xdsl.ir import Operation

from ..base.errors import CompileError
from ..dialects import gen, prim, traits
from ..dialects.aten import AtenOp
from ..dialects.regions import DelegateOp
from ..targets.backends import claiming
from .liveness import all_ops
from .locations import Origin
from .refusals import DECLINED
from .settings import backends_of


@dataclass(frozen=True)
class Stage:
    name: str
    reached_by: str
    allows: Callable[[Operation], bool]
    allows_claimed: bool = False
    """Whether any op may appear that a back end claims."""

    def complaint(self, root: Operation, user: str) -> str | None:
        """What `user`, such as a pass, has to say about IR that is not of this stage."""
        backends = backends_of(root) if self.allows_claimed else ()
        op = next((op for op in all_ops(root) if not (self.allows(op) or claiming(op, backends))), None)
        need = f"{user} needs {self.name} IR"
        return op and f"{need}, and {op.name} at {Origin.of(op)} is not; run {self.reached_by} first"

    def advise(self, root: Operation, user: str) -> None:
        """For a pass that is still right on earlier IR, but misses rewrites there."""
        if complaint := self.complaint(root, user):
            warnings.warn(complaint, stacklevel=2)

    def require(self, root: Operation, user: str) -> None:
        if complaint := self.complaint(root, user):
            raise CompileError(complaint)


def _is_imported(op: Operation) -> bool:
    """Only aten and prim ops, in functions."""
    return op.dialect_name() in ("aten", "prim", "func", "builtin")


def _is_decomposed(op: Operation) -> bool:
    """An aten op is a core op, or has a kernel, or says why it could not be decomposed."""
    return not isinstance(op, AtenOp) or bool(op.kernel) or op.has_trait(traits.Core) or DECLINED in op.attributes


def _is_partitioned(op: Operation) -> bool:
    """Each op is part of a delegate call, or has an instruction of the runtime."""
    if isinstance(op, DelegateOp | gen.Library) or isinstance(op.parent_op(), DelegateOp):
        return True
    if isinstance(op, AtenOp):
        return bool(op.kernel) or op.has_trait(traits.Reinterprets)
    return _is_imported(op) and not isinstance(op, _WITHOUT_INSTRUCTION)


_QDQ = (prim.Quantize, prim.Dequantize, prim.ChooseQparams)
_WITHOUT_INSTRUCTION = (*_QDQ, prim.ConstantChunk, prim.FusedSplitAndSqueeze, prim.SumOfSquares, prim.Unsupported)

IMPORTED = Stage("imported", "the importer", _is_imported)
DECOMPOSED = Stage("decomposed", "decompose", _is_decomposed, allows_claimed=True)
LOWERED = Stage("lowered", "convert-aten-to-xnnpack and legalize-kernels", _is_partitioned, allows_claimed=True)
PARTITIONED = Stage("partitioned", "aten-to-xnnpack-pipeline", _is_partitioned)
