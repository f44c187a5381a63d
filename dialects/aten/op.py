"""What all aten ops share."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from xdsl.ir import Operation
from xdsl.traits import HasFolder

from .. import dtypes, traits
from ..dtypes import DType
from ..schema import SchemaOp
from ..sizes import bounds
from ..types import Value, dtype, rank, shape

OPS: dict[str, type[AtenOp]] = {}
"""Every op by its name without `aten.`. `classes` fills it in."""
BROADCASTING_KERNELS = ("aten.add.Tensor", "aten.sub.Tensor", "aten.mul.Tensor", "aten.div.Tensor", "aten.le.Tensor")
"""Ops whose kernels have fast paths for broadcasting."""
DTYPE_GROUPS: dict[str, tuple[DType, ...]] = {
    "bool": (dtypes.BOOL,),
    "integers": (dtypes.U8, dtypes.I8, dtypes.I16, dtypes.I32, dtypes.I64),
    "floats": (*dtypes.HALVES, dtypes.F32, dtypes.F64),
    "complex": (dtypes.C64, dtypes.C128),
    "any": tuple(each for each in dtypes.ALL if each.scalar_type is not None),
    **{each: (getattr(dtypes, each.upper()),) for each in ("i64", "f16", "bf16", "f32", "f64")},
}


@dataclass(frozen=True)
class Kernel:
    """The runtime's out-variant of an op."""

    name: str
    arguments: tuple[str, ...]
    """What it takes before its outputs: the op's argument names, or literals for what the dialect leaves out."""
    takes: tuple[DType, ...]
    """The dtypes that it accepts for its first tensor."""


class AtenOp(SchemaOp):
    """Any aten op. A type checker lets every field pass on this class, and knows those of each op's own."""

    short_name: ClassVar[str]
    """The name without `aten.`."""
    family: ClassVar[str]
    """torch's name for the op without its overload: `add` for aten.add.Tensor."""
    spatial_rank: ClassVar[int]
    """The 2 of `avg_pool2d`; 0 if the name has none."""
    returns: ClassVar[tuple[str, ...]]
    kernel: ClassVar[Kernel | None]

    @classmethod
    def overload(cls, name: str) -> type[AtenOp]:
        """Another overload of the same op."""
        return OPS[f"{cls.family}.{name}"]

    @property
    def commutes(self) -> bool:
        """Whether the two operands may change places, as those of a sum may unless it has an `alpha`."""
        return self.has_trait(traits.Commutative) or (self.name == "aten.add.Tensor" and self.argument("alpha") == 1)

    def runtime_features(self) -> set[str]:
        if self.name in BROADCASTING_KERNELS and _larger_may_have_fewer_axes(self):
            return {"broadcast_to_higher_rank"}
        return set()

    if TYPE_CHECKING:

        def __getattr__(self, argument: str) -> Any: ...


class FoldsToInput(HasFolder):
    """The folder of a copy, cast or move that changes nothing."""

    @classmethod
    def fold(cls, op: Operation) -> list[Value] | None:
        assert isinstance(op, AtenOp)
        x, result = op.input, op.result
        if op.name == "aten.permute":
            unchanged = [dim % rank(x) for dim in op.dims] == list(range(rank(x)))
        else:
            unchanged = dtype(x) is dtype(result) if op.has_trait(traits.Elementwise) else shape(x) == shape(result)
        return [x] if unchanged else None


def _larger_may_have_fewer_axes(op: AtenOp) -> bool:
    """As in [4, 8] + [1, 1, 8]: the operand with more axes adds only leading ones, and is itself broadcast."""
    short, long = sorted((shape(each) for each in op.operands), key=len) if len(op.operands) == 2 else ((), ())
    added, aligned = long[: len(long) - len(short)], long[len(long) - len(short) :]
    adds_only_ones = bool(added) and all(bounds(dim)[0] <= 1 for dim in added)
    return adds_only_ones and any(dim != other and bounds(dim)[0] <= 1 for dim, other in zip(aligned, short))
