"""Writes into part of a tensor, such as a cache, in the form that the runtime can do in place."""

from ...dialects import prim
from ...dialects.aten import AtenOp
from ...dialects.aten.cache_updates import CHECKED, indexed_axis
from ...dialects.dtypes import I64
from ...dialects.shapes import slice_bounds
from ...dialects.sizes import Dim
from ...dialects.types import Value, axis, dtype, rank, shape
from ..rewrite import Patterns, Rewriter, matched, producer

patterns = Patterns()


def is_state(x: Value) -> bool:
    while update := producer(x, "aten.index_put"):
        x = update.input
    return isinstance(x.owner, prim.ReadState)


def non_negative(b: Rewriter, indices: Value, size: Dim) -> Value:
    """Python's negative indices, counted from the front."""
    return b.where(b.compare("lt", indices, 0), b.add(indices, size), indices, dtype(indices))


@patterns.on("aten.slice_scatter")
def slice_of_state_as_rows(op: AtenOp, b: Rewriter) -> Value:
    """`cache[:, at : at + n] = new`, which would otherwise copy the whole cache."""
    x, dim = op.input, axis(op.dim, rank(op.input))
    matched(is_state(x) and shape(op.src) != shape(x))
    start = slice_bounds(shape(x)[dim], op.start, None)[0]
    positions = b.add(b.mul(b.arange(shape(op.src)[dim]), op.step), b.tensor(start, I64))
    return b.put_rows(x, dim, positions, op.src)


@patterns.on("aten.index_put")
def index_put_as_rows(op: AtenOp, b: Rewriter) -> Value:
    """That kernel copies whole rows, where the general one computes an address for each element."""
    matched(CHECKED not in op.attributes)
    dim, indices = matched(indexed_axis(op))
    matched(rank(op.values) <= rank(op.input))
    shifted = b.add(indices, shape(op.input)[dim])
    # From runtime 1.6 the kernel counts from the end too. An index that is too low stays as it is, and fails the call.
    from_the_front = b.where(b.compare("lt", shifted, 0), indices, shifted, I64)
    positions = b.where(b.compare("lt", indices, 0), from_the_front, indices, I64)
    return b.put_rows(op.input, dim, positions, op.values)
