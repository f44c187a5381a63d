"""Ops that return values and indices, of which only the values are used."""

from ...dialects import aten
from ...dialects.aten import AtenOp
from ...dialects.types import Value, members
from ..rewrite import PatternPass, Patterns, Rewriter, elements, require

patterns = Patterns()


def _require_values_only(op: AtenOp) -> None:
    require(all(index == 0 for index, _ in elements(op.result)), "the indices are used")


@patterns.on("aten.max_pool2d_with_indices")
def max_pool_without_indices(op: AtenOp, b: Rewriter) -> list[Value]:
    """Any number of getitems may take element 0. A dead one of the indices does not count as a use."""
    _require_values_only(op)
    return [b.aten("max_pool2d", members(op.result.type)[0], **op.arguments())]


@patterns.on("aten.max.dim", "aten.min.dim")
def extremum_without_indices(op: AtenOp, b: Rewriter) -> list[Value]:
    """The values of max.dim are amax, and those of min.dim are amin."""
    _require_values_only(op)
    name = "amax" if isinstance(op, aten.MaxDim) else "amin"
    return [b.aten(name, members(op.result.type)[0], op.input, [op.argument("dim")], op.argument("keepdim"))]


class RemoveGetitem(PatternPass):
    """Turns max_pool2d_with_indices, max.dim and min.dim into max_pool2d, amax and amin where no index is used."""

    name = "remove-getitem"
    patterns = patterns
