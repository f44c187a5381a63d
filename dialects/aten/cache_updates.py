"""The one kind of index_put that the runtime can do in place: in a cache, or in the rows that a loop stacks."""

from ..dtypes import I64
from ..shapes import replaced
from ..types import Value, dtype, rank, shape
from .op import AtenOp

CHECKED = "prim.indices_not_negative"
"""Marks an index_put whose indices count from the front. Before runtime 1.6, the in-place kernel rejects others."""


def indexed_axis(op: AtenOp) -> tuple[int, Value] | None:
    """The axis and the indices, for an index_put that replaces along one axis with a vector of positions."""
    if op.name != "aten.index_put" or op.accumulate:
        return None
    given = [(dim, each) for dim, each in enumerate(op.indices) if each is not None]
    return given[0] if len(given) == 1 and rank(given[0][1]) == 1 and dtype(given[0][1]) is I64 else None


def is_row_update(op: AtenOp) -> bool:
    if not (found := indexed_axis(op)) or CHECKED not in op.attributes:
        return False
    dim, indices = found
    return shape(op.values) == replaced(shape(op.input), dim, shape(indices)[0])
