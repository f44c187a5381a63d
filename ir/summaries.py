"""What a report says of one op of lowered IR."""

import os
from dataclasses import dataclass

from xdsl.dialects.builtin import StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation
from xdsl.traits import IsTerminator

from ..dialects import aten, prim
from ..dialects.prim.constant import blob_of
from ..dialects.regions import DelegateOp
from ..dialects.sizes import largest
from ..dialects.types import dtype, is_tensor, members, nbytes, shape
from ..targets.backends import XNNPACK
from .locations import Origin
from .refusals import DECLINED, why_declined

OUTSIDE_BACKENDS = ("kernel", "view", "size")


@dataclass(frozen=True)
class OpReport:
    op: str
    runs_on: str
    """A back end's name, or one of `OUTSIDE_BACKENDS`. A view moves no data; `size` is arithmetic on sizes."""
    reason: str
    """Why it is not on XNNPACK; for an op on XNNPACK, why it is not quantized."""
    module: str
    file: str
    line: int
    result: str
    result_bytes: int
    weight_bytes: int

    @property
    def where(self) -> str:
        """A library's file is named from its package on."""
        return str(Origin("", self.module, self.file.rpartition(f"-packages{os.sep}")[2], self.line))


def running_ops(method: FuncOp) -> list[Operation]:
    """All but those that only hold, name or pass on values."""
    of_prim = prim.ScalarOp | prim.CallKernel | prim.Subview
    ops = (op for op in method.walk() if not op.regions and not op.has_trait(IsTerminator))
    return [op for op in ops if op.dialect_name() != "prim" or isinstance(op, of_prim)]


def place_of(op: Operation) -> str:
    if isinstance(call := op.parent_op(), DelegateOp):
        return call.backend
    if isinstance(op, prim.ScalarOp | aten.SymSizeInt):
        return "size"
    return "view" if isinstance(op, aten.View | prim.Subview) else "kernel"


def describe(op: Operation) -> OpReport:
    place, origin, declined = place_of(op), Origin.of(op), op.attributes.get(DECLINED)
    inside = declined.data if place == XNNPACK and isinstance(declined, StringAttr) else ""
    tensors = [type for result in op.results for type in members(result.type) if is_tensor(type)]
    weights = {blob for blob in map(blob_of, op.operands) if blob is not None}
    reason, result = why_declined(op) if place == "kernel" else inside, ", ".join(map(type_text, tensors))
    sizes = sum(map(nbytes, tensors)), sum(blob.nbytes for blob in weights)
    name = op.op if isinstance(op, prim.CallKernel) else op.name
    return OpReport(name, place, reason, origin.module, origin.file, origin.line, result, *sizes)


def type_text(type: Attribute) -> str:
    dims = (str(dim) if isinstance(dim, int) else f"<={largest(dim)}" for dim in shape(type))
    return f"{dtype(type)}[{', '.join(dims)}]"
