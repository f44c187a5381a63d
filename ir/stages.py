"""The contract of each stage of the pipeline: which ops may appear in it."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

from xdsl.ir import Operation

from ..dialects import prim, traits, xnnpack
from ..dialects.aten import AtenOp
from ..dialects.errors import CompileError
from .liveness import all_ops
from .locations import Origin
from .refusals import DECLINED


@dataclass(frozen=True)
class Stage:
    name: str
    reached_by: str
    allows: Callable[[Operation], bool]

    def complaint(self, root: Operation, user: str) -> str | None:
        """What `user`, such as a pass, has to say about IR that is not of this stage."""
        op = next((op for op in all_ops(root) if not self.allows(op)), None)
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


def _is_lowered(op: Operation) -> bool:
    """Each op is an xnnpack node or has an instruction of the runtime."""
    if isinstance(op, AtenOp):
        return bool(op.kernel) or op.has_trait(traits.Reinterprets)
    return not isinstance(op, _WITHOUT_INSTRUCTION) and (_is_imported(op) or op.dialect_name() == "xnnpack")


def _is_partitioned(op: Operation) -> bool:
    """Besides, each node is in a subgraph."""
    return isinstance(op.parent_op(), xnnpack.Subgraph) if isinstance(op, xnnpack.Node) else _is_lowered(op)


_QDQ = (prim.Quantize, prim.Dequantize, prim.ChooseQparams)
_WITHOUT_INSTRUCTION = (*_QDQ, prim.ConstantChunk, prim.FusedSplitAndSqueeze, prim.SumOfSquares, prim.Unsupported)

IMPORTED = Stage("imported", "the importer", _is_imported)
DECOMPOSED = Stage("decomposed", "decompose", _is_decomposed)
LOWERED = Stage("lowered", "convert-aten-to-xnnpack and legalize-kernels", _is_lowered)
PARTITIONED = Stage("partitioned", "aten-to-xnnpack-pipeline", _is_partitioned)
